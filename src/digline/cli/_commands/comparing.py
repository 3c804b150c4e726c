"""`digline promote`, `compare`, `diff` and `thresholds`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from digline.cli._client import after_side_runs, refuse_without_judge, workspace
from digline.cli._commands.options import Json, RunName, SuiteName, Tenant, Verbose, taking
from digline.cli._exit_codes import FINE, exit_code
from digline.cli._output import present, say, show_json
from digline.options import SIDE_OPTIONS

if TYPE_CHECKING:
    from digline.core import Run
    from digline.workspace import Workspace

_MOST_NAMED = 10
_ACCEPTED = {
    "regressions": "Regressions accepted",
    "failures": "Failures accepted",
    "strict": "Not accepted, since a strict check always gates",
}


def promote(
    run: RunName = None,
    case: Annotated[
        list[str] | None,
        Option(metavar="ID", help="Put only this case in the baseline. The run may be partial. Repeatable."),
    ] = None,
    suite: SuiteName = None,
    tenant: Tenant = None,
    json: Json = False,
) -> None:
    """Make a run the baseline, or accept single cases of it."""
    space, cases = workspace(), case or []
    runs = space.load_all(run, suite=suite, tenant=tenant)
    accepted = [_accepted(space, item, cases) for item in runs]
    paths = [path.relative_to(space.root) for path in space.promote(*runs, case=cases)]
    promoted = list(zip(runs, paths, accepted, strict=True))
    if json:
        show_json({"baselines": [{"run": item.id, "path": str(path), **found} for item, path, found in promoted]})
        return
    for item, path, found in promoted:
        for kind, names in found.items():
            if names:
                more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
                say(f"{_ACCEPTED[kind]}: {', '.join(names[:_MOST_NAMED])}{more}.")
        if cases:
            say(f"The baseline now has {', '.join(cases)} from run {item.id}, and all else as it was. Commit {path}")
            continue
        words = {"fail": "failed", "pass": "passed", "ungraded": "ungraded", "skipped": "skipped"}
        counts = Counter("skipped" if result.skipped else result.status for result in item.outline)
        tally = ", ".join(f"{counts[status]:,} {word}" for status, word in words.items() if counts[status])
        say(f"Run {item.id} ({tally}) is now the baseline. Commit {path}")


def _accepted(space: "Workspace", run: "Run", cases: list[str]) -> dict[str, list[str]]:
    """What promoting the run, or these cases of it, means for later comparisons, as `CASE (ASSERTION)`."""
    from digline.core import InputError

    try:
        shifts = space.compare(run, space.baseline(run)).regressions
    except InputError:  # There is no baseline yet, or `promote` will say what is wrong with it.
        shifts = []
    fell = [(shift.case_id, shift.assertion) for shift in shifts if shift.drop > 0]
    failed: list[tuple[str | None, str]] = [(None, item.name) for item in run.verdicts if item.status == "fail"]
    for result in run.outline:
        failed += [(result.case_id, item.name) for item in result.verdicts if item.status == "fail"]
    strict = dict.fromkeys((case_id, verdict.name) for case_id, verdict in run.strict_failures())
    found = {
        "regressions": [item for item in fell if item not in strict],
        "failures": [item for item in failed if item not in strict],
        "strict": list(strict),
    }
    return {
        kind: [f"{case_id or 'the whole run'} ({name})" for case_id, name in items if not cases or case_id in cases]
        for kind, items in found.items()
    }


@taking(["false_alarm_rate", "unpaired"])
def compare(
    run: RunName = None,
    other: Annotated[
        str | None, Argument(metavar="[BASELINE]", help="The run to compare it with. Default: its baseline.")
    ] = None,
    suite: SuiteName = None,
    tenant: Tenant = None,
    json: Json = False,
    verbose: Verbose = False,
    **options: Any,
) -> int:
    """Say whether a run is worse than its baseline."""
    from digline.report import to_json
    from digline.workspace import Runs

    space = workspace()
    runs = space.load_all(run, suite=suite, tenant=tenant, current=True)
    others = None if other is None else space.load_all(other, tenant=tenant)
    comparisons = space.compare_all(runs, others, **options)
    if json and runs[0].experiment:
        show_json({"targets": [to_json(comparison) for comparison in comparisons]})
    elif len(comparisons) > 1:
        present(Runs(item.run for item in comparisons).overview(), json, comparisons, verbose=verbose)
    else:
        present(comparisons[0], json, verbose=verbose)
    return exit_code(comparisons)


@taking([*SIDE_OPTIONS, "by", "errors"])
def diff(
    runs: Annotated[
        list[str] | None,
        Argument(metavar="[RUN]...", help="Runs, experiments or audits over the same cases. Default: the latest."),
    ] = None,
    suite: SuiteName = None,
    tenant: Tenant = None,
    judge: Annotated[
        str | None, Option(metavar="SPEC", help="Have this model say which of two runs, OLD and NEW, answers better.")
    ] = None,
    criterion: Annotated[str | None, Option(metavar="TEXT", help="What makes an answer better, for --judge.")] = None,
    json: Json = False,
    verbose: Verbose = False,
    **options: Any,
) -> int:
    """Set runs side by side, and say which differences are more than chance. It never gates."""
    from digline.core import InputError
    from digline.report import to_json
    from digline.workspace import Runs

    space, by, errors = workspace(), options.pop("by"), options.pop("errors")
    found = space.load_all(runs, suite=suite, tenant=tenant)
    if len(found) < 2:
        raise InputError("A diff needs two runs or more. Name another; see `digline list`.")
    overview = Runs(found, by=by, errors=errors).overview()
    if judge is None:
        refuse_without_judge(criterion=criterion, **options)
        present(overview, json, verbose=verbose or bool(by), gates=False)
        return FINE
    if len(found) > 2 or criterion is None:
        raise InputError("Pairwise judging is: digline diff OLD NEW --judge SPEC --criterion TEXT")
    preference = space.pairwise(*found, judge=judge, criterion=criterion, **options)
    if json:
        show_json(to_json(overview, gates=False) | to_json(preference))
    else:
        if verbose or by:
            present(overview, json, verbose=True, gates=False)
            say("")
        present(preference, json, verbose=verbose)
    return after_side_runs(preference.runs, json)


def thresholds(
    runs: Annotated[
        list[str] | None,
        Argument(metavar="[RUN]...", help="Audits, or runs of one pack. Default: the latest."),
    ] = None,
    max_error: Annotated[
        float, Option(metavar="SHARE", help="The share of the trusted answers that may be wrong.")
    ] = 0.05,
    confidence: Annotated[float, Option(metavar="SHARE", help="How sure the guarantee is.")] = 0.95,
    suite: SuiteName = None,
    tenant: Tenant = None,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Find the probability at which to trust each target, and what a cheap one saves before a dear one."""
    from digline import analysis

    found = workspace().load_all(runs, suite=suite, tenant=tenant)
    present(analysis.thresholds(*found, max_error=max_error, confidence=confidence), json, verbose=verbose)
