"""The table of marks: what each target earned on each case.

Every pass rate, contrast, ranking and recommendation about targets side by side is computed from it.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, zip_longest
from math import nan

from digline.analysis.stats.breakdown import Slice
from digline.analysis.stats.intervals import Array, Clusters, Estimate, share_of
from digline.core import CaseResult, Run, Verdict
from digline.core.values import meets

_Graded = tuple[tuple[bool, ...], float | None]
"""Whether each judged answer to a case passed, and the case's score. An error has no answers and no score."""


@dataclass(frozen=True, slots=True, eq=False)
class Marks:
    """One target's row of the table, on one assertion or on all together. Each array has an entry for each case.

    Attributes:
        clusters: The cases' ids in order, each with the number of its cluster.
        groups: Those numbers as an array.
        passed: The share of the case's judged answers that passed. NaN if it was not graded.
        earned: The share of all its answers that passed, so that an error earns nothing. NaN if it was not asked.
        scores: Its score. NaN if it was not graded.
        is_error: Whether it could not be judged.
        errors_are_wrong: Whether errors count as failures in `passed` and `scores` too.
    """

    clusters: Mapping[str, int]
    groups: Array
    passed: Array
    earned: Array
    scores: Array
    is_error: Array
    errors_are_wrong: bool

    @property
    def is_asked(self) -> Array:
        """Whether each case was graded or is an error."""
        return self.earned >= 0

    @property
    def is_graded(self) -> Array:
        """Whether each case has a mark in `passed`."""
        return self.passed >= 0

    def ids(self, where: Array) -> list[str]:
        """The ids of the cases for which `where` is true."""
        return list(compress(self.clusters, where.tolist()))

    def summarise(self, marks: Array, where: "Array | slice" = slice(None)) -> Slice | None:
        """The figures of `passed` or `earned`, over the cases at `where` that have a mark. `None` if none has."""
        marks, groups = marks[where], self.groups[where]
        marks, groups = marks[marks >= 0], groups[marks >= 0]
        if not len(marks):
            return None
        right = round(float(marks.sum()), 9)
        return Slice(len(marks), int(right) if right.is_integer() else right, share_of(Clusters.of(marks, groups)))

    def pass_rate(self) -> Estimate | None:
        """The mean of `passed` with its 95% interval, or `None` if nothing was graded."""
        found = self.summarise(self.passed)
        return found.accuracy if found else None


@dataclass(frozen=True, slots=True, eq=False)
class MarkTable:
    """Several targets' marks, each in the order of the runs.

    Attributes:
        overall: The marks that rank the targets. An answer passes if it passes every assertion.
        by_assertion: The marks on each assertion, over the cases that have it.
    """

    overall: Sequence[Marks]
    by_assertion: Mapping[str, Sequence[Marks]]


def put_to_all(rows: Sequence[Marks]) -> Array:
    """Whether each case was asked of every target, leaving aside a target that was asked none."""
    import numpy as np

    asked = [row.is_asked for row in rows if row.is_asked.any()] or [rows[0].is_asked]
    return np.asarray(np.all(asked, axis=0))


def answers_passing(run: Run, result: CaseResult, verdict: Verdict) -> tuple[bool, ...]:
    """Whether each of a case's judged answers passed an assertion. It uses only what redaction leaves."""
    if verdict.score is None:
        return ()
    if run.samples == 1:  # Any repeats are the judge's.
        return (True,) if verdict.status == "pass" else (False,)
    if len(set(verdict.samples)) > 1 and (rule := run.rule_of(result, verdict)):
        return tuple(meets(score, rule.threshold) for score in verdict.samples)
    return (verdict.status == "pass",) * (len(verdict.samples) or 1)  # A check may set a status whatever its score.


def read_marks(
    runs: Sequence[Run],
    assertions: Sequence[str],
    clusters: Mapping[str, int],
    errors_are_wrong: bool,
    no_key: Mapping[str, Collection[str]] | None = None,
) -> MarkTable:
    """The table for some assertions, over the cases that at least one of them is about.

    A target that fails has an error under every assertion, also under one that had nothing to grade the case by.
    Such an error costs it nothing. A case that a stopped run did not get to, or did not finish, has no mark.

    Args:
        runs: One for each target.
        assertions: The names of the assertions.
        clusters: The ids of the cases, each with the number of its cluster.
        errors_are_wrong: Whether an error counts as a failure.
        no_key: For an assertion, cases that are known to have nothing that it could grade them by.
    """
    verdicts: dict[str, list[dict[str, _Graded]]] = {name: [{} for _ in runs] for name in assertions}
    ungraded = {name: set((no_key or {}).get(name, ())) for name in assertions}
    not_run: list[set[str]] = [set() for _ in runs]
    for place, run in enumerate(runs):
        row = {name: columns[place] for name, columns in verdicts.items()}
        for result in run.outline:
            for verdict in result.verdicts:
                if verdict.name not in row or result.skipped:
                    continue
                if verdict.status == "ungraded":
                    ungraded[verdict.name].add(result.case_id)
                elif verdict.not_run:
                    not_run[place].add(result.case_id)
                elif result.case_id in clusters:
                    row[verdict.name][result.case_id] = answers_passing(run, result, verdict), verdict.score
    for name, columns in verdicts.items():
        for case_id in ungraded[name]:
            if not any(own[case_id][0] for own in columns if case_id in own):
                for own in columns:
                    own.pop(case_id, None)

    by_assertion = {name: _rows(runs, columns, clusters, errors_are_wrong) for name, columns in verdicts.items()}
    if len(assertions) == 1:
        return MarkTable(by_assertion[assertions[0]], by_assertion)
    together = [_together([each[place] for each in verdicts.values()], not_run[place]) for place in range(len(runs))]
    return MarkTable(_rows(runs, together, clusters, errors_are_wrong), by_assertion)


def _together(assertions: Sequence[Mapping[str, _Graded]], not_run: Collection[str]) -> dict[str, _Graded]:
    """One target's cases over all the assertions. A case that fails one in every answer has failed, errors or not."""
    by_case: dict[str, list[_Graded]] = {}
    for own in assertions:
        for case_id, graded in own.items():
            if case_id not in not_run:
                by_case.setdefault(case_id, []).append(graded)
    found: dict[str, _Graded] = {}
    for case_id, each in by_case.items():
        passes = tuple(map(all, zip_longest(*(passes for passes, _ in each), fillvalue=True)))
        scores = [score for _, score in each if score is not None]
        is_error = not scores or (len(scores) < len(each) and any(passes))
        found[case_id] = ((), None) if is_error else (passes, sum(scores) / len(scores))
    return found


def _rows(
    runs: Sequence[Run], graded: Sequence[Mapping[str, _Graded]], clusters: Mapping[str, int], errors_are_wrong: bool
) -> list[Marks]:
    import numpy as np

    if max(map(len, graded)) < len(clusters):
        asked = set().union(*graded)
        clusters = {case_id: number for case_id, number in clusters.items() if case_id in asked}
    groups, rows = np.fromiter(clusters.values(), int), []
    for run, own in zip(runs, graded, strict=True):
        # Most cases were graded like many others, so each kind is worked out once.
        kinds: dict[_Graded | None, int] = {}
        kind_of = [kinds.setdefault(case, len(kinds)) for case in map(own.get, clusters)]
        tallies = [(sum(kind[0]), len(kind[0]), kind[1]) if kind else (nan, nan, nan) for kind in kinds]
        right, judged, scores = np.array(tallies, float).reshape(-1, 3)[np.array(kind_of, int)].T
        is_error, earned = judged == 0, right / np.maximum(run.samples, judged)
        passed = earned if errors_are_wrong else right / np.where(is_error, nan, judged)
        if errors_are_wrong:
            scores[is_error] = 0
        rows.append(Marks(clusters, groups, passed, earned, scores, is_error, errors_are_wrong))
    return rows
