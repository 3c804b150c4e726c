"""`digline labels`, `agreement`, `align` and `causes`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from digline.cli._client import after_side_runs, is_stdout, refuse_without_judge, users_output_aside, workspace
from digline.cli._commands.options import Force, Json, Locale, RunName, SuiteName, Tenant, taking
from digline.cli._output import FileOutput, present, say, say_how_to_commit
from digline.options import SIDE_OPTIONS

SHEET = Path("labels.csv")


def labels(
    run: RunName = None,
    suite: SuiteName = None,
    tenant: Tenant = None,
    size: Annotated[int, Option(min=1, metavar="N", help="How many answers to draw for each assertion.")] = 100,
    assertion: Annotated[str | None, Option(metavar="NAME", help="Only this assertion's answers.")] = None,
    out: Annotated[Path, Option(metavar="FILE", help="A .csv sheet, or an .html page to review in.")] = SHEET,
    locale: Locale = "en",
    force: Force = False,
) -> None:
    """Write a sample of judged answers for a person to label."""
    space = workspace()
    runs = space.load_all(run, suite=suite, tenant=tenant)
    if is_stdout(out):
        FileOutput().write(str(space.labels(runs, size=size, assertion=assertion)))
    else:
        space.labels(runs, out=out, size=size, assertion=assertion, locale=locale, force=force)
        if out.suffix.lower() in (".html", ".htm"):
            say(f"Wrote {out}. A reviewer opens it in a browser and saves a file. Then: digline agreement FILE")
        else:
            say(
                f"Wrote {out}. Put pass or fail in each `label` and any reason in `note`, then: digline agreement {out}"
            )


def agreement(
    sheet: Annotated[
        Path | None,
        Argument(
            metavar="[FILE]",
            help="A reviewer's sheet or saved file, or any file of case ids and labels. Default: the stored labels.",
        ),
    ] = None,
    run: Annotated[
        str | None,
        Option("--run", metavar="RUN", help="The run whose verdicts to check. Default: the latest."),
    ] = None,
    assertion: Annotated[str | None, Option(metavar="NAME", help="Only this assertion.")] = None,
    suite: SuiteName = None,
    tenant: Tenant = None,
    json: Json = False,
) -> None:
    """Check a judge against people's labels, and suggest its threshold."""
    present(workspace().agreement(sheet, run=run, assertion=assertion, suite=suite, tenant=tenant), json)


@taking(SIDE_OPTIONS)
def align(
    suite: Annotated[Path, Argument(metavar="SUITE", help="The suite's file.")],
    assertion: Annotated[str, Option(metavar="NAME", help="The assertion whose judge to align.")],
    out: Annotated[Path, Option(metavar="FILE", help="The text file to write the guidelines to.")],
    run: Annotated[
        str | None, Option("--run", metavar="RUN", help="The run that was labelled. Default: the suite's latest.")
    ] = None,
    force: Force = False,
    json: Json = False,
    **options: Any,
) -> int:
    """Write guidelines for a judge from people's labels, and test them on other labels."""
    with users_output_aside():
        found = workspace().align(suite, assertion=assertion, out=out, run=run, force=force, **options)
    present(found, json)
    say_how_to_commit(found.file and out.expanduser(), json)
    return after_side_runs(found.runs, json)


@taking(SIDE_OPTIONS)
def causes(
    run: RunName = None,
    suite: SuiteName = None,
    tenant: Tenant = None,
    judge: Annotated[
        str | None, Option(metavar="SPEC", help="Have this model name the causes and assign the cases.")
    ] = None,
    json: Json = False,
    **options: Any,
) -> int:
    """Group a run's failures by their cause."""
    if judge is None:
        refuse_without_judge(**options)
    space = workspace()
    found = space.causes(space.load(run, suite=suite, tenant=tenant), judge=judge, **options)
    present(found, json)
    return after_side_runs(found.runs, json)
