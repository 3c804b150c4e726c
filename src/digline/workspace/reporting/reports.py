"""Which report to write, and on what."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from digline.analysis.findings import Causes, Preference, causes_as_assigned, preference_of
from digline.analysis.gate import matched_by_question
from digline.core import InputError, Run
from digline.core.values import UNFINISHED
from digline.report.sections import Report
from digline.store import Store, StoredRun
from digline.workspace._runs import Runs
from digline.workspace.labelling.agreement import against_labels
from digline.workspace.side.causes import AssignCauses
from digline.workspace.side.pairwise import Pairwise

_REPORT_FORMATS = {"html": ".html", "markdown": ".md", "junit": ".xml"}
_LEADERBOARD_FORMATS = {"html": ".html", "markdown": ".md", "csv": ".csv"}


def format_of(given: str | None, out: object, is_leaderboard: bool = False) -> str:
    """The format that was given, or else the one that the ending of the file `out` stands for."""
    kind, formats = ("leaderboard", _LEADERBOARD_FORMATS) if is_leaderboard else ("report", _REPORT_FORMATS)
    if given is not None and given not in formats:
        raise InputError(f"A {kind}'s format is {_one_of(formats)}, got {given!r}.")
    path = Path(out) if isinstance(out, str | PathLike) else Path()
    by_ending = {"": "html", ".htm": "html"} | {ending: name for name, ending in formats.items()}
    found = given or by_ending.get(path.suffix.lower())
    if found is None:
        raise InputError(
            f"A {kind} is {_one_of(formats.values())}, so rename {path.name} or give --format. "
            "For a PDF, print the HTML from a browser."
        )
    return found


def _one_of(names: Iterable[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} or {last}"


def latest_of_each_target(store: Store, suite: str | None, tenant: str | None) -> list[StoredRun]:
    """Of the latest run's suite and environment, each target's latest run that went through all the cases."""
    stored, was_named = store.runs(tenant), suite is not None
    if suite is None and len({run.tenant for run in stored}) == 1:
        suite = stored[-1].suite
    newest = store.find(None, tenant, suite)
    store.check_current(newest, was_named=was_named)
    last = newest[0]
    latest = {
        run.spec or run.model: run
        for run in store.runs(last.tenant, last.suite)
        if run.environment == last.environment and run.is_whole
    }
    if not latest:
        raise InputError(f"No run of {last.suite!r} went through all its cases. Name the runs to rank.")
    return list(latest.values())


def report_on(store: Store, runs: Runs, format: str = "html", redacted: bool = False) -> Report:
    """What the sections of a report on these runs and their comparisons are made from, in this format."""
    found, comparisons = list(runs), runs.comparisons
    labelled = [against_labels([run], store.labels(run)) for run in found if format != "junit"]
    if redacted:  # The whole runs were compared, so redaction cannot change the verdict.
        labelled = [sheet.redacted() for sheet in labelled]
        comparisons = [comparison.redacted() for comparison in comparisons]
        found = list(runs.redacted())
        found = [comparison.run for comparison in comparisons] or found
    earlier = [comparison.baseline for comparison in comparisons]
    if not redacted and (format == "html" or found[0].audit):
        earlier = list(map(matched_by_question, map(store.with_answers, earlier), found))
    runs = Runs(found, baselines=earlier, by=runs.by, errors=runs.errors)
    # On a page, an audit of one target keeps its own figures, which show its calibration before and after.
    keeps_figures = runs.by or runs.errors != "exclude" or (format == "html" and runs[0].audit)
    subject = comparisons[0] if len(comparisons) == 1 and not keeps_figures else runs.overview()
    suites = dict.fromkeys((run.tenant, run.suite) for run in runs if run.id)
    history = store.history([run for tenant, suite in suites for run in store.runs(tenant, suite)])
    report = Report(subject, comparisons, history, earlier, labelled)
    report.findings = _findings_about(runs, store) if format == "html" else ()
    return report


def _findings_about(runs: Sequence[Run], store: Store) -> list[Causes | Preference]:
    """One run's causes, as a model last named them, or two runs' latest pairwise judging."""
    if any(run.redacted or not run.started for run in runs):
        return []
    since = max(run.started for run in runs if run.started)  # A run that was resumed later has other answers.
    by_id = {run.id: run for run in runs}
    latest = {
        stored.purpose: stored
        for stored in store.runs(runs[0].tenant, side_runs=True)
        if set(stored.about) == set(by_id) and stored.started >= since and stored.status != UNFINISHED
    }
    if stored := latest.get(Pairwise.purpose):
        return [preference_of(store.load(stored), *(by_id[run_id] for run_id in stored.about))]
    if stored := latest.get(AssignCauses.purpose):
        return [causes_as_assigned(runs[0], [store.load(stored)])]
    return []
