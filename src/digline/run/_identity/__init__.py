"""Telling whether the user's own code has changed."""

from digline.run._identity.fingerprint import Identity, identify

__all__ = ["Identity", "identify"]
