"""One target's score, pass rate, cost and latency, beside those of others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, fsum

from digline.analysis._intervals import Estimate, share_of, totals
from digline.analysis._matching import Match
from digline.core import Run, Verdict

Verdicts = Mapping[str, Mapping[str, Verdict]]
"""A run's verdicts, by assertion and then by case. Ungraded ones are absent."""


@dataclass(frozen=True, slots=True)
class AssertionFigures:
    """One target on one assertion.

    Attributes:
        name: The assertion's name.
        graded: How many cases it passed or failed.
        passed: How many it passed.
        errors: How many could not be judged.
        mean: The mean score of the graded ones.
        pass_rate: The share of them that passed, with its 95% interval.
    """

    name: str
    graded: int
    passed: int
    errors: int
    mean: float | None
    pass_rate: Estimate | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Figures:
    """One target on the cases put to all. A figure is `None` where it is unknown or has no basis.

    Attributes:
        target: Its name.
        graded: The cases that failed an assertion, or passed them all.
        passed: Those that passed.
        errors: The cases with an assertion that could not be judged, and none that failed.
        score: The mean over the graded cases of each one's mean score.
        pass_rate: `passed` as a share of `graded`, with its 95% interval.
        assertions: The same for each assertion, also over the cases that other targets skipped.
        cost_usd: The target's side of the run's bill.
        cost_per_answer_usd: What an answer cost to make. Neither errors nor the cache make it smaller.
        latency_median_ms: How long the middle answer took.
        latency_p95_ms: How long 95% of the answers took at most.
    """

    target: str
    graded: int
    passed: int
    errors: int
    score: float | None
    pass_rate: Estimate | None
    assertions: Sequence[AssertionFigures]
    cost_usd: float | None
    cost_per_answer_usd: float | None
    latency_median_ms: float | None
    latency_p95_ms: float | None


def verdicts_of(run: Run, common: Match) -> Verdicts:
    found: dict[str, dict[str, Verdict]] = {name: {} for name in common.assertions}
    for result in run.outline:
        if result.case_id in common.cases:
            for verdict in result.verdicts:
                if verdict.name in found and verdict.status != "ungraded":
                    found[verdict.name][result.case_id] = verdict
    return found


def figures(name: str, run: Run, verdicts: Verdicts, common: Match) -> Figures:
    by_case: dict[str, list[Verdict]] = {}
    for found in verdicts.values():
        for case_id, verdict in found.items():
            if case_id in common.put_to_all:
                by_case.setdefault(case_id, []).append(verdict)
    passes: dict[str, bool] = {}
    scores = []
    for case_id, own in by_case.items():
        statuses = {verdict.status for verdict in own}
        if "fail" in statuses or "error" not in statuses:
            passes[case_id] = "fail" not in statuses
            scores.append(_mean([verdict.score for verdict in own if verdict.score is not None]) or 0.0)
    cost, latencies = _cost_and_latencies(run, common)
    return Figures(
        target=name,
        graded=len(passes),
        passed=sum(passes.values()),
        errors=len(by_case) - len(passes),
        score=_mean(scores),
        pass_rate=_pass_rate(passes, common),
        assertions=[_assertion(assertion, found, common) for assertion, found in verdicts.items()],
        cost_usd=run.bill.target.usd if run.bill.target else None,
        cost_per_answer_usd=cost,
        latency_median_ms=percentile(latencies, 0.5),
        latency_p95_ms=percentile(latencies, 0.95),
    )


def percentile(ordered: Sequence[float], share: float) -> float | None:
    """By nearest rank."""
    return ordered[ceil(share * len(ordered)) - 1] if ordered else None


def _mean(values: Sequence[float]) -> float | None:
    return fsum(values) / len(values) if values else None


def _pass_rate(passes: Mapping[str, bool], common: Match) -> Estimate | None:
    clusters = totals((common.clusters.get(case_id, case_id), passed) for case_id, passed in passes.items())
    return share_of(clusters) if clusters else None


def _assertion(name: str, verdicts: Mapping[str, Verdict], common: Match) -> AssertionFigures:
    passes = {case_id: item.status == "pass" for case_id, item in verdicts.items() if item.status != "error"}
    mean = _mean([verdict.score for verdict in verdicts.values() if verdict.score is not None])
    errors = len(verdicts) - len(passes)
    return AssertionFigures(name, len(passes), sum(passes.values()), errors, mean, _pass_rate(passes, common))


def _cost_and_latencies(run: Run, common: Match) -> tuple[float | None, list[float]]:
    costs: list[float | None] = []
    latencies = []
    for result in run.results:
        if result.case_id in common.put_to_all:
            for response in filter(None, result.responses):
                costs.append(response.cost_usd)
                if response.latency_ms is not None:
                    latencies.append(response.latency_ms)
    known = [cost for cost in costs if cost is not None]
    cost = _mean(known) if costs and len(known) == len(costs) else billed_per_answer(run)
    return cost, sorted(latencies)


def billed_per_answer(run: Run) -> float | None:
    """For answers that do not say what they cost. The bill is of no use where some of them came free."""
    spend = run.bill.target
    if spend is None or spend.usd is None or not spend.calls or run.cache_hits or run.rejudged_from:
        return None
    answers = 0
    for result in run.outline:
        graded = [verdict for verdict in result.verdicts if verdict.status != "error"]
        if graded and not result.skipped:
            answers += max(1, run.samples - min(verdict.errored for verdict in graded))
    return spend.usd / answers if answers else None
