"""Telling whether the user's own code has changed."""
