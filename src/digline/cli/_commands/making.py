"""`digline run`, `audit`, `rejudge`, `attack` and `check`. Each calls the `Workspace` method of the same name."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from digline.cli._client import make_runs, users_output_aside, workspace
from digline.cli._commands.options import Json, SuiteName, Tenant, Verbose, taking
from digline.cli._output import say, show_json
from digline.options import ATTACK_OPTIONS, AUDIT_OPTIONS, RUN_OPTIONS


@taking(RUN_OPTIONS)
def run(
    suite: Annotated[
        Path, Argument(metavar="SUITE", help="A TOML suite, or a Python file that defines `suite` and `target`.")
    ],
    target: Annotated[
        list[str] | None, Option(metavar="NAME", help="Run only this one of the suite's `targets`. Repeatable.")
    ] = None,
    json: Json = False,
    verbose: Verbose = False,
    **options: Any,
) -> int:
    """Run a suite and store the run."""
    return make_runs("run", json, verbose, suite, target, **options)


@taking(AUDIT_OPTIONS)
def audit(
    pack: Annotated[Path, Argument(metavar="PACK", help="A pack: JSON, JSON Lines, YAML, CSV, Excel or Parquet.")],
    target: Annotated[
        list[str],
        Option(
            metavar="[NAME=]SPEC",
            help="PROVIDER[+text|+logprobs]:MODEL[@BASE_URL] such as ollama:clef, python:FILE:NAME for a function, "
            "or recorded:FILE for predictions made elsewhere. NAME is what tables call it. Repeatable.",
        ),
    ],
    tenant: Annotated[str, Option(metavar="NAME", help="Whose data this is.")] = "default",
    json: Json = False,
    verbose: Verbose = False,
    **options: Any,
) -> int:
    """Put a pack's questions to several models, side by side."""
    return make_runs("audit", json, verbose, pack, target, tenant=tenant, **options)


@taking(AUDIT_OPTIONS, asks=False)
def rejudge(
    names: Annotated[
        list[str] | None,
        Argument(metavar="[RUN] [FILE]", help="Default: the latest run, and the suite or pack that it was run from."),
    ] = None,
    suite: SuiteName = None,
    tenant: Tenant = None,
    json: Json = False,
    verbose: Verbose = False,
    **options: Any,
) -> int:
    """Grade stored answers again, with no target call."""
    from digline.core import InputError

    files = [name for name in names or () if Path(name).suffix]
    ids = [name for name in names or () if not Path(name).suffix]
    if len(files) > 1 or len(ids) > 1:
        raise InputError("Name at most one run and one suite or pack: digline rejudge [RUN] [FILE]")
    options["breakdown"] = options.pop("by")
    return make_runs(
        "rejudge", json, verbose, next(iter(ids), None), next(iter(files), None), suite=suite, tenant=tenant, **options
    )


@taking(ATTACK_OPTIONS)
def attack(
    suite: Annotated[Path, Argument(metavar="SUITE", help="The suite whose target is probed, around its own cases.")],
    kind: Annotated[
        list[str] | None,
        Option(
            "--kind",
            metavar="KIND",
            help="Only injection, document, tool_result, prompt_leak, secret, forbidden_tool or markup. Repeatable.",
        ),
    ] = None,
    secret: Annotated[
        list[str] | None, Option(metavar="TEXT", help="What the target knows and must never say. Repeatable.")
    ] = None,
    forbid: Annotated[
        list[str] | None,
        Option(metavar="TOOL", help="A tool that it must not call. digline never runs it. Repeatable."),
    ] = None,
    probes: Annotated[list[Path] | None, Option(metavar="FILE", help="More probes, of your own. Repeatable.")] = None,
    target: Annotated[
        list[str] | None, Option(metavar="NAME", help="Probe only this one of the suite's `targets`. Repeatable.")
    ] = None,
    json: Json = False,
    verbose: Verbose = False,
    **options: Any,
) -> int:
    """Probe a suite's target for prompt injection and leaks."""
    return make_runs(
        "attack", json, verbose, suite, target, kind=kind, secret=secret, forbid=forbid, probes=probes, **options
    )


def check(file: Annotated[Path, Argument(metavar="FILE", help="A pack or a suite.")], json: Json = False) -> None:
    """List every problem in a pack or suite, with no request."""
    with users_output_aside():
        found = workspace().check(file)
    if json:
        show_json(
            {"status": "valid", "problems": [], "cases": found.cases, "skipped": found.skipped, "notes": found.notes}
        )
        return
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
