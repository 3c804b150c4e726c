"""`digline mcp`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from digline.cli._exit_codes import FINE


def mcp(folder: Annotated[Path, Argument(metavar="[FOLDER]", help="The project's folder.")] = Path()) -> int:
    """Serve the stored runs, redacted and read-only, to a coding agent over stdio."""
    from digline.mcp import serve
    from digline.workspace import Workspace

    serve(Workspace(folder))
    return FINE
