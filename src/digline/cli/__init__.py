"""The `digline` command."""

from digline.cli._main import main

__all__ = ["main"]
