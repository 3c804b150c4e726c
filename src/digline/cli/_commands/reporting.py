"""`digline report`, `redact`, `view` and `mcp`, which show stored runs to others."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from digline.cli._client import is_stdout, workspace
from digline.cli._commands.options import Force, Locale, Out, RunName, SuiteName, Tenant, taking
from digline.cli._output import FileOutput, say
from digline.options import Options


@taking(["compare", "false_alarm_rate", "unpaired", "by", "errors"])
def report(
    runs: Annotated[
        list[str] | None,
        Argument(metavar="[RUN]...", help="A run, or several over the same cases, by id or file. Default: the latest."),
    ] = None,
    suite: SuiteName = None,
    tenant: Tenant = None,
    format: Annotated[
        str | None, Option(metavar="html|markdown|junit|csv", help="Default: by the ending of --out, else html.")
    ] = None,
    leaderboard: Annotated[
        bool,
        Option(
            "--leaderboard",
            help="Write only the ranking, to publish. CSV implies it. Default runs: each target's latest.",
        ),
    ] = False,
    against: Annotated[str | None, Option(metavar="RUN", help="Compare with this run instead.")] = None,
    redacted: Annotated[bool, Option("--redacted", help="Leave out all payload.")] = False,
    locale: Locale = "en",
    out: Out = None,
    force: Force = False,
    **options: Any,
) -> None:
    """Write a report on a run, a comparison, an audit or several runs side by side."""
    from digline.core import InputError

    space = workspace()
    # HTML goes to a file and the others to standard output, unless --out says otherwise.
    to_stdout = is_stdout(out) or (out is None and format not in (None, "html"))
    if leaderboard or format == "csv" or (format is None and out is not None and out.suffix.lower() == ".csv"):
        if Options(**options).given(options) or against is not None or redacted:
            raise InputError(
                "A leaderboard holds the ranking alone, with no case. "
                "Leave out --compare, --against, --false-alarm-rate, --unpaired, --by, --errors and --redacted."
            )
        file = out or Path("digline-leaderboard.html")
        space.leaderboard(
            *(space.load_all(name, suite=suite, tenant=tenant, current=True) for name in runs or ()),
            out=FileOutput() if to_stdout else file,
            format=format,
            suite=suite,
            tenant=tenant,
            locale=locale,
            force=force,
        )
        if not to_stdout:
            say(f"Wrote {file}. It holds the leaderboard, and no case.")
        return
    found = space.load_all(runs, suite=suite, tenant=tenant, current=True)
    file = out or Path("digline-report.redacted.html" if redacted else "digline-report.html")
    space.report(
        found,
        out=FileOutput() if to_stdout else file,
        format=format,
        against=None if against is None else space.load_all(against, tenant=tenant),
        redacted=redacted,
        locale=locale,
        force=force,
        **options,
    )
    if to_stdout:
        return
    if redacted or all(run.redacted for run in found):
        say(f"Wrote {file}.")
    else:
        say(f"Wrote {file}. It holds the run's inputs and outputs; --redacted leaves them out.")


def redact(
    run: RunName = None, suite: SuiteName = None, tenant: Tenant = None, out: Out = None, force: Force = False
) -> None:
    """Write a run without its payload, to send to someone else."""
    space = workspace()
    runs = space.load_all(run, suite=suite, tenant=tenant, current=True)
    if is_stdout(out):
        FileOutput().write(space.redact(runs))
        return
    path = out or Path(f"{runs[0].id}.redacted.json")
    space.redact(runs, path, force=force)
    released = [name for name, is_released in asdict(runs[0].disclosure).items() if is_released]
    held = f"The suite's Disclosure releases: {', '.join(released)}." if released else "It holds no payload."
    say(f"Wrote {path}. {held} `digline report` and `digline compare` read it.")


def view(
    port: Annotated[
        int | None, Option(min=0, max=65535, metavar="N", help="The port. Default: 7342, or any free one.")
    ] = None,
    no_open: Annotated[bool, Option("--no-open", help="Print the address, and open no browser.")] = False,
    locale: Locale = "en",
) -> None:
    """Browse the runs, and label their answers, in a browser on this machine."""
    from digline.view import serve

    serve(workspace(), port, open_browser=not no_open, locale=locale)


def mcp(folder: Annotated[Path, Argument(metavar="[FOLDER]", help="The project's folder.")] = Path()) -> None:
    """Serve the stored runs, redacted and read-only, to a coding agent over stdio."""
    from digline.mcp import serve
    from digline.workspace import Workspace

    serve(Workspace(folder))
