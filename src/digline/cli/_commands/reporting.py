"""`digline report` and `redact`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from digline.cli._commands.options import (
    By,
    Compare,
    ErrorHandling,
    Errors,
    FalseAlarmRate,
    Force,
    Locale,
    Out,
    RunName,
    SuiteName,
    Tenant,
    Unpaired,
)
from digline.cli._exit_codes import FINE


class Format(StrEnum):
    html = "html"
    markdown = "markdown"
    junit = "junit"
    csv = "csv"


def report(
    runs: Annotated[
        list[str] | None,
        Argument(metavar="[RUN]...", help="A run, or several over the same cases, by id or file. Default: the latest."),
    ] = None,
    suite: SuiteName = None,
    tenant: Tenant = None,
    format: Annotated[
        Format | None, Option(metavar="html|markdown|junit|csv", help="Default: by the ending of --out, else html.")
    ] = None,
    leaderboard: Annotated[
        bool,
        Option(
            "--leaderboard",
            help="Write only the ranking, to publish. CSV implies it. Default runs: each target's latest.",
        ),
    ] = False,
    compare: Compare = False,
    against: Annotated[str | None, Option(metavar="RUN", help="Compare with this run instead.")] = None,
    false_alarm_rate: FalseAlarmRate = 0.05,
    unpaired: Unpaired = False,
    by: By = None,
    errors: Errors = ErrorHandling.exclude,
    redacted: Annotated[bool, Option("--redacted", help="Leave out all payload.")] = False,
    locale: Locale = "en",
    out: Out = None,
    force: Force = False,
) -> int:
    """Write a report on a run, a comparison, an audit or several runs side by side."""
    from digline.cli._client import is_stdout, workspace
    from digline.cli._output import FileOutput, say
    from digline.core import InputError

    space = workspace()
    is_gate = compare or unpaired or against is not None
    # HTML goes to a file and the others to standard output, unless --out says otherwise.
    to_stdout = is_stdout(out) or (out is None and format not in (None, Format.html))
    if leaderboard or format == Format.csv or (format is None and out is not None and out.suffix.lower() == ".csv"):
        if is_gate or by or redacted:
            raise InputError(
                "A leaderboard holds the ranking alone, with no case. "
                "Leave out --compare, --against, --unpaired, --by and --redacted."
            )
        file = out or Path("digline-leaderboard.html")
        space.leaderboard(
            *(space.load_all(name, suite=suite, tenant=tenant) for name in runs or ()),
            out=FileOutput() if to_stdout else file,
            format=format,
            suite=suite,
            tenant=tenant,
            locale=locale,
            force=force,
        )
        if not to_stdout:
            say(f"Wrote {file}. It holds the leaderboard, and no case.")
        return FINE
    names: list[str | None] = [*runs] if runs else [None]
    found = [run for name in names for run in space.load_all(name, suite=suite, tenant=tenant, current=True)]
    options: dict[str, Any] = {
        "format": format,
        "compare": compare,
        "against": None if against is None else space.load_all(against, tenant=tenant),
        "false_alarm_rate": false_alarm_rate,
        "unpaired": unpaired,
        "redacted": redacted,
        "by": by,
        "errors": errors.value,
        "locale": locale,
    }
    if to_stdout:
        space.report(*found, out=FileOutput(), **options)
        return FINE
    path = out or Path("digline-report.redacted.html" if redacted else "digline-report.html")
    space.report(*found, out=path, force=force, **options)
    if redacted or all(run.redacted for run in found):
        say(f"Wrote {path}.")
    else:
        say(f"Wrote {path}. It holds the run's inputs and outputs; --redacted leaves them out.")
    return FINE


def redact(
    run: RunName = None, suite: SuiteName = None, tenant: Tenant = None, out: Out = None, force: Force = False
) -> int:
    """Write a run without its payload, to send to someone else."""
    from dataclasses import asdict

    from digline.cli._client import is_stdout, workspace
    from digline.cli._output import say, write_file_text

    space = workspace()
    runs = space.load_all(run, suite=suite, tenant=tenant)
    if is_stdout(out):
        write_file_text(space.redact(runs))
        return FINE
    path = out or Path(f"{runs[0].id}.redacted.json")
    space.redact(runs, path, force=force)
    released = [name for name, is_released in asdict(runs[0].disclosure).items() if is_released]
    held = f"The suite's Disclosure releases: {', '.join(released)}." if released else "It holds no payload."
    say(f"Wrote {path}. {held} `digline report` and `digline compare` read it.")
    return FINE
