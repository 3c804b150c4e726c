"""Baselines: one for each tenant, suite and named target, meant for git.

A baseline names no run, so that the same results give the same file. `_promotions` keeps the link.
"""

import errno
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from digline.core import InputError, Run, redact
from digline.core.values import Bill, did_you_mean, digest, redacted_results
from digline.store._files import NewerFormat, write_atomically
from digline.store._run_files import read_run, run_chunks


def baseline_name(suite: str, spec: str | None) -> str:
    """The name of a baseline's file. One with characters replaced gets a fingerprint, so that no two are the same."""
    name = suite if spec is None else f"{suite}--{spec}"
    safe = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")[:80]
    if safe == name:
        return f"{safe}.json"
    return f"{safe}.{digest([suite, spec])[:8]}.json"


def next_baseline(path: Path, run: Run, case_ids: Sequence[str]) -> Run:
    """The baseline that promoting a run, or only these cases of it, would put at `path`.

    Raises `InputError` for a run that later runs must not be measured against, and for a file that must be kept.
    """
    if not case_ids and (why := _why_not_promotable(run)):
        raise InputError(f"Run {run.id} cannot become the baseline: {why}.")
    earlier = _replaceable(path, run) if path.exists() else None
    if not case_ids:
        return _fingerprinted(run)
    if earlier is None:
        raise InputError(f"There is no baseline for {run.suite!r} to put a case in. Promote a whole run first.")
    return _with_cases(earlier, run, case_ids)


def _why_not_promotable(run: Run) -> str | None:
    errors = len(run.errored) + sum(verdict.status == "error" for verdict in run.verdicts)
    if run.tenant in ("", "..") or Path(run.tenant).name != run.tenant:  # A run's file may come from anyone.
        return f"its tenant, {run.tenant!r}, is not a folder's name"
    if run.purpose:
        return f"it is a side run ({run.purpose}), which tested no target"
    if run.breached:
        return "its perimeter was breached. Mend the cause, then run it again"
    if run.partial:
        return "it is partial, with only some of the suite's cases. Run the whole suite, or name cases with --case"
    if run.stopped:
        return "it stopped early, so results are missing. Finish it with --resume"
    if errors:
        return f"it has {errors} {'error' if errors == 1 else 'errors'}. Mend the cause, then redo them with --resume"
    if too_many := run.too_many_errors:
        name, (lost, total) = next(iter(too_many.items()))
        return f"{lost} of the {total} repeats of {name} were errors. Mend the cause, then redo them with --resume"
    if run.cache_hits:
        return f"{run.cache_hits} of its replies came from the cache. Run it again without --cache"
    if any(len(result.verdicts) != len(run.assertions) + len(result.rules) for result in run.outline):
        return "results are missing from it. Run it again"
    if run.status == "ungraded":
        return "it graded nothing"
    return None


def _with_cases(baseline: Run, run: Run, case_ids: Sequence[str]) -> Run:
    """`baseline` with these cases' results from `run`, and all else as it was. Raises `InputError` if they do not fit.

    The file's header does not change, so that git can merge two branches that promote different cases.
    """
    from digline.analysis.gate import matched_by_question  # Listing runs should not load the statistics.

    places = {result.case_id: place for place, result in enumerate(run.outline)}
    if unknown := next((case_id for case_id in case_ids if case_id not in places), None):
        raise InputError(f"Run {run.id} has no case {unknown!r}." + did_you_mean(unknown, list(places)))
    chosen = tuple(run.results[places[case_id]] for case_id in dict.fromkeys(case_ids))
    part = replace(run, results=chosen, partial=False, verdicts=())
    if why := _why_not_promotable(part) or _why_not_alike(run, baseline):
        raise InputError(f"These cases of run {run.id} cannot go into the baseline: {why}.")
    baseline = matched_by_question(baseline, run)
    results = list(baseline.results)
    ids = [result.case_id for result in results]
    are_the_same = run.has_same_cases(baseline)
    for result in redacted_results(run, chosen):
        if result.case_id in ids:
            place = ids.index(result.case_id)
            is_covered = are_the_same and not results[place].skipped
            results[place] = replace(result, promoted_alone=not is_covered)
        else:
            # At the end, the new cases of two branches would always conflict.
            place = int(digest(result.case_id), 16) % max(1, len(ids))
            ids.insert(place, result.case_id)
            results.insert(place, replace(result, promoted_alone=True))
    return replace(_fingerprinted(baseline), results=results)


def _why_not_alike(run: Run, baseline: Run) -> str | None:
    """A baseline records one way of asking and grading for all its cases, so a run's cases must share it."""

    def terms(each: Run) -> dict[str, object]:
        rules = [
            (rule.name, rule.kind, rule.threshold, rule.repeats, rule.settings, rule.judge and rule.judge.name)
            for rule in redact(replace(each, results=())).assertions
        ]
        return {
            "environment": each.environment,
            "number of samples": each.samples,
            "disclosure": each.disclosure,
            "list of assertions": sorted(rules, key=repr),
        }

    ours, theirs = terms(run), terms(baseline)
    different = next((name for name in ours if ours[name] != theirs[name]), None)
    return different and f"the run's {different} is not the baseline's. Promote a whole run"


def _fingerprinted(run: Run) -> Run:
    """The run with the one fingerprint of its cases, which its results no longer give once they are redacted."""
    return replace(run, cases_fingerprint=run.cases_fingerprint or run.fingerprint_cases())


def _replaceable(path: Path, run: Run) -> Run:
    """The baseline at `path`. Raises `InputError` unless it can be read, and is of this run's suite."""
    try:
        earlier = read_run(path)
    except NewerFormat:
        raise
    except InputError as error:
        raise InputError(f"{error} It was not overwritten: to promote run {run.id}, delete it first.") from None
    if earlier.suite != run.suite:
        raise InputError(
            f"{path} is the baseline of another suite, {earlier.suite!r}. To promote run {run.id}, move it first."
        )
    return earlier


@contextmanager
def new_baseline(run: Run, path: Path, scratch: Path) -> Iterator[Path]:
    """Gives the baseline's file while it is still in `scratch`, and then moves it to `path`.

    A killed process thus leaves nothing in a folder that git tracks.
    """
    for leftover in (*scratch.glob(".*.part"), *path.parent.glob(".*.json.*.part")):
        leftover.unlink(missing_ok=True)
    draft = scratch / "baseline.json"
    write_atomically(draft, _chunks(run), private=False)
    yield draft
    path.parent.mkdir(exist_ok=True)
    try:
        draft.replace(path)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        write_atomically(path, _chunks(run), private=False)  # The baselines are on another file system.


def _chunks(run: Run) -> Iterator[bytes]:
    """The run redacted, and without what differs between two runs that gave the same results."""
    safe = redact(replace(run, results=()))
    stable = replace(
        safe,
        id="",
        started=None,
        seconds=None,
        commit=None,
        experiment="baseline" if safe.experiment else None,
        rejudged_from=None,
        confirm=0,
        further=(),
        margin=None,
        hosts=(),
        warnings=(),
        judging_warnings=(),
        perimeter=None,
        bill=safe.bill if safe.disclosure.judging_bill else Bill(),
        cost_per_answer_usd=None,
    )
    return run_chunks(stable, "baseline", redacted_results(run))
