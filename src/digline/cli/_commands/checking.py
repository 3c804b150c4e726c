"""`digline check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from digline.cli._commands.options import Json
from digline.cli._exit_codes import FINE


def check(file: Annotated[Path, Argument(metavar="FILE", help="A pack or a suite.")], json: Json = False) -> int:
    """List every problem in a pack or suite, with no request."""
    from digline.cli._client import users_output_aside, workspace
    from digline.cli._output import say, show_json

    with users_output_aside():
        found = workspace().check(file)
    if json:
        show_json(
            {"status": "valid", "problems": [], "cases": found.cases, "skipped": found.skipped, "notes": found.notes}
        )
        return FINE
    by_reason: dict[str, list[str]] = {}
    for case_id, why in found.skipped.items():
        by_reason.setdefault(why, []).append(case_id)
    for why, ids in by_reason.items():
        others = f" and {len(ids) - 3:,} more" if len(ids) > 3 else ""
        say(f"Will be skipped: {', '.join(ids[:3])}{others}: {why}")
    for note in found.notes:
        say(f"Note: {note}")
    skipped = f"; {len(found.skipped):,} will be skipped" if found.skipped else ""
    say(f"{file} is valid: {found.summary}{skipped}.")
    return FINE
