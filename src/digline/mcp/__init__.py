"""`digline mcp`: stored runs for a coding agent. It needs the `mcp` extra."""

from digline.mcp._server import serve

__all__ = ["serve"]
