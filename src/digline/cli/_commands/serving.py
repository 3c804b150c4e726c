"""`digline view` and `mcp`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from digline.cli._commands.options import Locale
from digline.cli._exit_codes import FINE


def view(
    port: Annotated[
        int | None, Option(min=0, max=65535, metavar="N", help="The port. Default: 7342, or any free one.")
    ] = None,
    no_open: Annotated[bool, Option("--no-open", help="Print the address, and open no browser.")] = False,
    locale: Locale = "en",
) -> int:
    """Browse the runs, and label their answers, in a browser on this machine."""
    from digline.cli._client import workspace
    from digline.view import serve

    serve(workspace(), port, open_browser=not no_open, locale=locale)
    return FINE


def mcp(folder: Annotated[Path, Argument(metavar="[FOLDER]", help="The project's folder.")] = Path()) -> int:
    """Serve the stored runs, redacted and read-only, to a coding agent over stdio."""
    from digline.mcp import serve
    from digline.workspace import Workspace

    serve(Workspace(folder))
    return FINE
