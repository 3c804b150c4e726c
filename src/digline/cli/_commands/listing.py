"""`digline list`, `history`, `show`, `export` and `prune`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from digline.cli._client import workspace
from digline.cli._commands.options import Force, Json, RunName, SuiteName, Tenant
from digline.cli._output import present, say


def list_runs(suite: SuiteName = None, tenant: Tenant = None, json: Json = False) -> None:
    """List the stored runs, newest first."""
    present(workspace().runs(suite=suite, tenant=tenant, side_runs=True), json)


def history(suite: SuiteName = None, tenant: Tenant = None, json: Json = False) -> None:
    """Show each suite's scores, cost and gate over time."""
    present(workspace().history(suite=suite, tenant=tenant), json)


def show(
    case: Annotated[str, Option(metavar="ID", help="The case to show.")],
    run: RunName = None,
    suite: SuiteName = None,
    tenant: Tenant = None,
    json: Json = False,
) -> None:
    """Show one case of a run in full."""
    space = workspace()
    present(space.show(space.load_all(run, suite=suite, tenant=tenant), case=case), json)


def export(
    out: Annotated[Path, Option(metavar="FILE", help="The .csv, .jsonl or .parquet file to write.")],
    run: RunName = None,
    suite: SuiteName = None,
    tenant: Tenant = None,
    failed: Annotated[bool, Option("--failed", help="Only the cases that failed.")] = False,
    as_cases: Annotated[bool, Option("--as-cases", help="Write the cases themselves, as a .jsonl cases file.")] = False,
    force: Force = False,
) -> None:
    """Write a run as a table, with a row for each case and assertion, or as a file of cases."""
    space = workspace()
    runs = space.load_all(run, suite=suite, tenant=tenant, current=True)
    space.export(runs, out=out, failed=failed, as_cases=as_cases, force=force)
    if all(found.redacted for found in runs):
        say(f"Wrote {out}.")
    else:
        held = "cases" if as_cases else "inputs and outputs"
        say(f"Wrote {out}. It holds the {held} of run {runs[0].experiment or runs[0].id}.")


def prune(
    keep: Annotated[
        int, Option(min=0, metavar="N", help="How many whole runs to keep of each environment and target.")
    ],
    suite: SuiteName = None,
    tenant: Tenant = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would be removed, and remove nothing.")] = False,
    json: Json = False,
) -> None:
    """Remove older runs, but never a baseline's or an unfinished one."""
    present(workspace().prune(keep, suite=suite, tenant=tenant, dry_run=dry_run), json)
