"""One target's score, pass rate, cost and latency, beside those of others."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import compress
from math import ceil
from statistics import fmean

from digline.analysis.stats.breakdown import NO_VALUE, Slice, in_order, values_of
from digline.analysis.stats.intervals import Array, Estimate
from digline.analysis.stats.marks import Marks, MarkTable, put_to_all
from digline.core import CaseResult, Run
from digline.core.values import total


@dataclass(frozen=True, slots=True)
class AssertionRate:
    """One target on one assertion.

    Attributes:
        name: The assertion's name.
        graded: How many cases it passed or failed.
        passed: How many it passed. With samples, a case counts by the share of its answers that did.
        errors: How many could not be judged.
        mean: The mean score of the graded ones.
        pass_rate: The share of them that passed, with its 95% interval.
    """

    name: str
    graded: int
    passed: float
    errors: int
    mean: float | None
    pass_rate: Estimate | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Figures:
    """One target on the cases put to all. A figure is `None` where it is unknown or has no basis.

    Attributes:
        target: Its name.
        graded: The cases that failed an assertion, or passed them all.
        passed: Those that passed. With samples, a case counts by the share of its answers that did.
        errors: The cases with an assertion that could not be judged, and none that failed. With `errors="wrong"`
            they are among the graded too.
        score: The mean over the graded cases of each one's mean score.
        pass_rate: `passed` as a share of `graded`, with its 95% interval.
        on_all: The pass rate where an error earns nothing. It ranks the targets.
        assertions: The figures of each assertion, also over the cases that other targets skipped.
        by: For each field, the pass rate for each of its values, also over those cases. It has the fields that were
            asked for, and then the group (in an audit, the category, language and type) where that varies.
        cost_usd: The target's side of the run's bill or, if no call was made, what its answers record as their cost.
        cost_per_answer_usd: What an answer cost to make. Neither errors nor the cache make it smaller.
        latency_median_ms: How long the middle answer took.
        latency_p95_ms: How long 95% of the answers took at most.
    """

    target: str
    graded: int
    passed: float
    errors: int
    score: float | None
    pass_rate: Estimate | None
    on_all: Slice | None
    assertions: Sequence[AssertionRate]
    by: Mapping[str, Mapping[str, Slice]]
    cost_usd: float | None
    cost_per_answer_usd: float | None
    latency_median_ms: float | None
    latency_p95_ms: float | None


class Payload:
    """The little that the figures need of a run's cases and answers. Its results are added one at a time.

    Attributes:
        run: The run.
        cases_by_value: For each of the `fields`, the ids of the cases that have each value.
    """

    def __init__(self, run: Run, fields: Sequence[str]) -> None:
        self.run = run
        self.cases_by_value: dict[str, dict[str, list[str]]] = {field: {} for field in fields}
        self._case_ids: list[str] = []
        self._costs: list[float | None] = []
        self._latencies: list[float | None] = []

    def add(self, result: CaseResult) -> None:
        """Keep the case's values, and each answer's cost and latency."""
        for field, cases in self.cases_by_value.items():
            for value in values_of(result.case, field) or (NO_VALUE,):
                cases.setdefault(value, []).append(result.case_id)
        for response in result.responses:
            if response is not None:
                self._case_ids.append(result.case_id)
                self._costs.append(response.cost_usd)
                self._latencies.append(response.latency_ms)

    def cost(self) -> float | None:
        """What all the answers cost. Recorded or rejudged ones are on no bill, and were not free for that."""
        spend = self.run.bill.target
        if spend is not None and not spend.calls and not spend.priced_usd and self._costs:
            return total(self._costs)
        return spend.usd if spend else None

    def usage(self, cases: Set[str]) -> tuple[float | None, list[float]]:
        """What an answer to one of these cases cost, if that is known, and how long each took, the quickest first."""
        is_kept = list(map(cases.__contains__, self._case_ids))
        costs = list(compress(self._costs, is_kept))
        known = [cost for cost in costs if cost is not None]
        latencies = sorted([latency for latency in compress(self._latencies, is_kept) if latency is not None])
        if costs and len(known) == len(costs):
            return fmean(known), latencies
        others = self.run.outline if len(cases) < len(self.run.outline) else ()
        if any(result.case_id not in cases and result.status != "ungraded" for result in others):
            return None, latencies  # The run's own figures cover other cases too, which may be far dearer.
        recorded = self.run.cost_per_answer_usd
        return (_billed_per_answer(self.run) if recorded is None else recorded), latencies


def _billed_per_answer(run: Run) -> float | None:
    """For answers that do not say what they cost. The bill is of no use where some of them came free, or in an
    audit, which may have asked each question again with its options shuffled."""
    spend = run.bill.target
    if spend is None or spend.usd is None or not spend.calls or run.cache_hits or run.rejudged_from or run.audit:
        return None
    answers = 0
    for result in run.outline:
        graded = [verdict for verdict in result.verdicts if verdict.status != "error"]
        if graded and not result.skipped:
            answers += max(1, run.samples - min(verdict.errored for verdict in graded))
    return spend.usd / answers if answers else None


def figures(
    names: Sequence[str],
    table: MarkTable,
    payloads: Sequence[Payload],
    cases_by_value: Mapping[str, Mapping[str, Sequence[str]]],
) -> list[Figures]:
    """Each target's figures. `cases_by_value` has the fields to break the pass rate down by."""
    import numpy as np

    shared, first = put_to_all(table.overall), table.overall[0]
    shared_ids = set(first.ids(shared))
    place_of = {case_id: place for place, case_id in enumerate(first.clusters)}
    places = {
        field: {
            value: np.array([place_of[key] for key in cases[value] if key in place_of], int)
            for value in in_order(cases)
        }
        for field, cases in cases_by_value.items()
    }
    found = []
    for index, (name, marks, payload) in enumerate(zip(names, table.overall, payloads, strict=True)):
        graded = marks.summarise(marks.passed, shared)
        cost, latencies = payload.usage(shared_ids)
        found.append(
            Figures(
                target=name,
                graded=graded.graded if graded else 0,
                passed=graded.right if graded else 0,
                errors=int(marks.is_error[shared].sum()),
                score=_mean_score(marks, shared),
                pass_rate=graded.accuracy if graded else None,
                on_all=marks.summarise(marks.earned, shared),
                assertions=[_assertion(assertion, rows[index]) for assertion, rows in table.by_assertion.items()],
                by={field: _breakdown(marks, values) for field, values in places.items()},
                cost_usd=payload.cost(),
                cost_per_answer_usd=cost,
                latency_median_ms=_percentile(latencies, 0.5),
                latency_p95_ms=_percentile(latencies, 0.95),
            )
        )
    return found


def _assertion(name: str, marks: Marks) -> AssertionRate:
    errors = int(marks.is_error.sum())
    if (found := marks.summarise(marks.passed)) is None:
        return AssertionRate(name, 0, 0, errors, None, None)
    return AssertionRate(name, found.graded, found.right, errors, _mean_score(marks, marks.is_asked), found.accuracy)


def _breakdown(marks: Marks, places: Mapping[str, Array]) -> dict[str, Slice]:
    return {value: found for value, where in places.items() if (found := marks.summarise(marks.passed, where))}


def _mean_score(marks: Marks, where: Array) -> float | None:
    scores = marks.scores[where & marks.is_graded]
    return fmean(scores.tolist()) if len(scores) else None


def _percentile(ordered: Sequence[float], share: float) -> float | None:
    """By nearest rank."""
    return ordered[ceil(share * len(ordered)) - 1] if ordered else None
