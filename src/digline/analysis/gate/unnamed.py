"""Matching cases that have no ids.

They are named by position, which an inserted row changes. So they are matched by their *mark*, a short fingerprint
of the question.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import replace

from digline.analysis.stats.sentences import Sentence, sentence
from digline.core import Run


def matched_by_question(baseline: Run, run: Run) -> Run:
    """The baseline with each unnamed case under the id that it has in `run`.

    One that is gone keeps its id, with "(baseline)" after it if another case has that now.
    """
    if not any(result.is_unnamed for result in baseline.outline) or _has_the_same_rows(run, baseline):
        return baseline
    before, now = _marks(baseline), _marks(run)
    if not before or not now:
        return baseline
    ids = _same_questions(before, now)
    if not run.partial:
        # A reworded row is matched by position alone, which is too little evidence to accept its failure.
        failed, failing = _failures(baseline), _failures(run)
        ids |= {old: new for old, new in _reworded(before, now, ids).items() if not failed[old] & failing[new]}
    for old in [case_id for case_id in before if case_id not in ids and case_id in now]:
        ids[old] = f"{old} (baseline)"
        while ids[old] in before:
            ids[old] += " (baseline)"
    moved = {old: new for old, new in ids.items() if old != new}
    if not moved:
        return baseline
    # A case's digest covers its id, so it says nothing of one that has moved.
    results = [
        replace(result, case_id=moved[result.case_id], digest="") if result.case_id in moved else result
        for result in baseline.results
    ]
    return replace(baseline, results=tuple(results), cases_fingerprint="")


def unmatched(run: Run, baseline: Run) -> Iterator[Sentence]:
    """A gap, if unnamed rows were added, removed or edited and their marks do not say which."""
    ids_before, ids = ({result.case_id for result in side.outline if result.is_unnamed} for side in (baseline, run))
    if not ids_before or not ids or _has_the_same_rows(run, baseline):
        return
    before, now = Counter(_marks(baseline).values()), Counter(_marks(run).values())
    is_same = run.has_same_cases(baseline)
    is_unclear = is_same is False or (is_same is None and ids_before != ids and not run.partial)
    if before and now:
        counts_differ = not run.partial and any(before[mark] != now[mark] for mark in before.keys() & now.keys())
        is_unclear = counts_differ or (is_unclear and _order_matters(baseline))
    if is_unclear or (is_same is False and _an_edited_row_still_fails(run, baseline)):
        yield sentence("Cases without ids have changed, and cannot all be matched. Give them ids, and promote again.")
    elif is_same is None and _a_failing_row_is_ambiguous(run, baseline):
        yield sentence("A failing case without an id cannot be told from one that passed. Give them ids.")


def _failures(run: Run) -> dict[str, frozenset[str]]:
    """The assertions that each unnamed case fails."""
    return {
        result.case_id: frozenset(verdict.name for verdict in result.verdicts if verdict.status == "fail")
        for result in run.outline
        if result.is_unnamed
    }


def _an_edited_row_still_fails(run: Run, baseline: Run) -> bool:
    """Whether an edited row fails as before. It may now be another case, whose failure nobody has accepted."""
    failed, failing = _failures(baseline), _failures(run)
    return any(failed[row] & failing[row] for row in run.edited_since(baseline) if row in failed and row in failing)


def _a_failing_row_is_ambiguous(run: Run, baseline: Run) -> bool:
    """Whether a row fails an assertion that, of the baseline's rows with its mark, some failed and others passed."""
    failed, failing = _failures(baseline), _failures(run)
    alike: defaultdict[str, list[frozenset[str]]] = defaultdict(list)
    for case_id, mark in _marks(baseline).items():
        alike[mark].append(failed[case_id])
    disputed = {mark: frozenset.union(*rows) - frozenset.intersection(*rows) for mark, rows in alike.items()}
    return any(failing[case_id] & disputed.get(mark, frozenset()) for case_id, mark in _marks(run).items())


def _order_matters(baseline: Run) -> bool:
    """Whether rows with one mark scored differently, so that swapping them would hide a fall."""
    marks = _marks(baseline)
    scores = {
        (marks[result.case_id], tuple(verdict.score for verdict in result.verdicts))
        for result in baseline.outline
        if result.case_id in marks
    }
    return len(scores) > len(set(marks.values()))


def _has_the_same_rows(run: Run, baseline: Run) -> bool:
    """Whether the runs' fingerprints show that they have the same rows, so that no case need be read."""
    return len(run.outline) == len(baseline.outline) and bool(run.has_same_cases(baseline))


def _marks(run: Run) -> dict[str, str]:
    """The mark of each unnamed case's question. It is empty if redaction by an earlier release left none."""
    marks = {result.case_id: result.mark_question() for result in run.results if result.is_unnamed}
    return marks if all(marks.values()) else {}


def _same_questions(before: Mapping[str, str], now: Mapping[str, str]) -> dict[str, str]:
    """Today's id for each earlier case whose question is still asked. Repeats of a question pair up in order."""
    asking: defaultdict[str, deque[str]] = defaultdict(deque)
    for case_id, mark in now.items():
        asking[mark].append(case_id)
    return {case_id: asking[mark].popleft() for case_id, mark in before.items() if asking[mark]}


def _reworded(before: Mapping[str, str], now: Mapping[str, str], ids: Mapping[str, str]) -> dict[str, str]:
    """Today's id for each question that was edited: it is gone, and a new one stands in its place."""
    gone, new = _between(before, ids), _between(now, {case_id: case_id for case_id in ids.values()})
    return {
        old: case_id
        for previous, rows in gone.items()
        if len(rows) == len(new.get(previous, ()))
        for old, case_id in zip(rows, new[previous], strict=True)
    }


def _between(rows: Mapping[str, str], ids: Mapping[str, str]) -> dict[str, list[str]]:
    """The rows that are not in `ids`, under today's id of the last row before them that is."""
    found: dict[str, list[str]] = {}
    previous = ""
    for case_id in rows:
        if case_id in ids:
            previous = ids[case_id]
        else:
            found.setdefault(previous, []).append(case_id)
    return found
