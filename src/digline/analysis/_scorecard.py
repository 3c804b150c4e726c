"""One target's figures in an audit."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, fsum

from digline.analysis._intervals import Estimate, share_of, totals
from digline.core import Case, CaseResult, Run, Verdict
from digline.core._checks.choice import choice_of
from digline.core._checks.pack import OPEN
from digline.core._values.calibration import WORST_LOG_LOSS, Bin, Forecast, calibration_error, forecast, reliability
from digline.core._values.case import SEVERITIES

COVERAGE_STEPS = tuple(step / 100 for step in (*range(0, 100, 5), 99))


@dataclass(frozen=True, slots=True)
class Slice:
    """The graded questions of one category or language."""

    graded: int
    right: int
    accuracy: Estimate


@dataclass(frozen=True, slots=True)
class Coverage:
    """Answering only at `threshold` or more, it answers `coverage` of the questions with this `accuracy`."""

    threshold: float
    coverage: float
    accuracy: float


@dataclass(frozen=True, slots=True)
class Calibration:
    """Over the `answers` graded ones that have probabilities. `zeros` gave the accepted options none at all."""

    answers: int
    brier: float
    log_loss: float
    zeros: int
    ece: float
    bins: Sequence[Bin]
    coverage: Sequence[Coverage]


@dataclass(frozen=True, slots=True, kw_only=True)
class Scorecard:
    """`accuracy` is over the graded closed questions, with unreadable answers as wrong ones; in a pack that
    has none, it is over the judged open scenarios. A figure is `None` where it has no basis. After
    redaction many have none, and unreadable answers count as `wrong`.

    `confusion` counts (accepted option, choice) pairs. `majority` is the accuracy of always giving the
    commonest accepted answer. `shuffle_changed` of the `shuffle_asked` choices changed with the options' order.
    """

    target: str
    right: int
    wrong: int
    unreadable: int
    ungraded: int
    errors: int
    skipped: int
    accuracy: Estimate | None
    clusters: int
    majority: float | None
    macro_f1: float | None
    failures_by_severity: Mapping[str, int]
    by_category: Mapping[str, Slice]
    by_language: Mapping[str, Slice]
    confusion: Mapping[tuple[str, str | None], int]
    calibration: Calibration | None
    asked_by: Mapping[str, int]
    open_passed: int
    open_judged: int
    shuffle_asked: int
    shuffle_changed: int
    latency_median_ms: float | None
    latency_p95_ms: float | None
    cost_usd: float | None
    cost_per_right_usd: float | None

    @property
    def graded(self) -> int:
        return self.right + self.wrong + self.unreadable


Graded = list[tuple[CaseResult, Verdict]]


def graded_by(run: Run, name: str | None) -> Graded:
    return [
        (result, verdict)
        for result in run.results
        for verdict in result.verdicts
        if verdict.name == name and verdict.score is not None
    ]


def main_assertion(runs: Sequence[Run]) -> str | None:
    """The assertion that accuracy is about."""
    closed = next((rule.name for rule in runs[0].assertions if rule.kind in ("ChoiceMatch", "ClosedQuestions")), None)
    verdicts = (verdict for run in runs for result in run.results for verdict in result.verdicts)
    return closed if any(item.name == closed and item.score is not None for item in verdicts) else OPEN


def scorecard(run: Run, main: str | None) -> Scorecard:
    graded, judged = graded_by(run, main), graded_by(run, OPEN)
    failed = [(result, verdict) for result, verdict in graded if verdict.status == "fail"]
    unreadable = sum(verdict.metadata.get("choice", "") is None for _, verdict in failed)
    right = len(graded) - len(failed)
    skipped = sum(result.skipped for result in run.results)
    outcomes = [(result.status, result.severity) for result in run.results]
    statuses = Counter(status for status, _ in outcomes)
    severities = Counter(severity or "medium" for status, severity in outcomes if status == "fail")
    confusion = Counter(choice_pairs(graded))
    responses = [response for result in run.results for response in result.responses if response]
    latencies = sorted(response.latency_ms for response in responses if response.latency_ms is not None)
    shuffles = list(_shuffles(run))
    return Scorecard(
        target=run.spec or run.target.name,
        right=right,
        wrong=len(failed) - unreadable,
        unreadable=unreadable,
        ungraded=statuses["ungraded"] - skipped,
        errors=statuses["error"],
        skipped=skipped,
        accuracy=_slice(graded).accuracy if graded else None,
        clusters=len({result.cluster or result.case_id for result, _ in graded}),
        majority=_majority(graded),
        macro_f1=_macro_f1(confusion),
        failures_by_severity={level: severities[level] for level in reversed(SEVERITIES) if severities[level]},
        by_category=_slices(graded, lambda case: case.group),
        by_language=_slices(graded, lambda case: case.metadata.get("language")),
        confusion=confusion,
        calibration=_calibration(list(_forecasts(graded))),
        asked_by=Counter(
            str(response.metadata.get("asked_by", "its own code" if response.decision else "text"))
            for result, _ in graded
            for response in result.responses
            if response and (response.metadata or not run.redacted)
        ),
        open_passed=sum(verdict.status == "pass" for _, verdict in judged),
        open_judged=len(judged),
        shuffle_asked=len(shuffles),
        shuffle_changed=sum(shuffles),
        latency_median_ms=latencies[ceil(0.5 * len(latencies)) - 1] if latencies else None,
        latency_p95_ms=latencies[ceil(0.95 * len(latencies)) - 1] if latencies else None,
        cost_usd=run.bill.target.usd if run.bill.target else None,
        cost_per_right_usd=_cost_per_right(graded, right),
    )


def _cost_per_right(graded: Graded, right: int) -> float | None:
    """From what the graded answers cost to make, so that neither the cache nor shuffling moves it."""
    costs = [response and response.cost_usd for result, _ in graded for response in result.responses[:1] or [None]]
    return fsum(cost or 0.0 for cost in costs) / right if right and None not in costs else None


def _slice(graded: Graded) -> Slice:
    clusters = totals((result.cluster or result.case_id, verdict.status == "pass") for result, verdict in graded)
    return Slice(len(graded), sum(total for total, _ in clusters), share_of(clusters))


def _slices(graded: Graded, name_of: Callable[[Case], object]) -> dict[str, Slice]:
    groups: dict[str, Graded] = {}
    for item in graded:
        name = item[0].case and name_of(item[0].case)
        groups.setdefault(str(name or ""), []).append(item)
    return {} if groups.keys() <= {""} else {name or "(none)": _slice(groups[name]) for name in sorted(groups)}


def _accepted(result: CaseResult) -> Sequence[str]:
    return (result.case and result.case.decision and result.case.decision.accepted) or ()


def choice_pairs(graded: Graded) -> Iterator[tuple[str, str | None]]:
    """Where several options are accepted, the one that was chosen counts as the truth, or else the first."""
    for result, verdict in graded:
        if (accepted := _accepted(result)) and "choice" in verdict.metadata:
            choice = verdict.metadata["choice"]
            yield (choice if choice in accepted else accepted[0]), choice


def _majority(graded: Graded) -> float | None:
    """Questions with other options are another task, with a commonest answer of their own."""
    decisions = [result.case.decision for result, _ in graded if result.case and result.case.decision]
    if not graded or len(decisions) < len(graded):
        return None
    commonest: dict[frozenset[str], int] = {}
    times = Counter((frozenset(item.criteria), key) for item in decisions for key in item.accepted or ())
    for (task, _), number in times.items():
        commonest[task] = max(number, commonest.get(task, 0))
    return sum(commonest.values()) / len(graded)


def _macro_f1(confusion: Mapping[tuple[str, str | None], int]) -> float | None:
    """Over every option key that was accepted or chosen. An unreadable answer is a miss, not a class."""
    appearances: Counter[str | None] = Counter()
    for (truth, choice), times in confusion.items():
        appearances[truth] += times
        appearances[choice] += times
    scores = [2 * confusion.get((key, key), 0) / times for key, times in appearances.items() if key is not None]
    return fsum(scores) / len(scores) if scores else None


def _forecasts(graded: Graded) -> Iterator[Forecast]:
    for result, _ in graded:
        for response in result.responses:
            if response and (found := forecast(response.decision, _accepted(result) or None)):
                yield found


def _calibration(forecasts: Sequence[Forecast]) -> Calibration | None:
    if not forecasts:
        return None
    bins = reliability(forecasts)
    tops, right = sorted(item.top for item in forecasts), sorted(item.top for item in forecasts if item.right)
    coverage = []
    for threshold in COVERAGE_STEPS:
        kept, kept_right = (len(found) - bisect_left(found, threshold - 1e-9) for found in (tops, right))
        if kept:
            coverage.append(Coverage(threshold, kept / len(tops), kept_right / kept))
    return Calibration(
        answers=len(forecasts),
        brier=fsum(item.brier for item in forecasts) / len(forecasts),
        log_loss=fsum(item.log_loss for item in forecasts) / len(forecasts),
        zeros=sum(item.log_loss >= WORST_LOG_LOSS for item in forecasts),
        ece=calibration_error(bins),
        bins=bins,
        coverage=coverage,
    )


def _shuffles(run: Run) -> Iterator[bool]:
    """For each question that was asked twice and read both times, whether the choice changed."""
    for result in run.results:
        if result.shuffled and result.case and result.case.decision and (first := result.responses[0]):
            choices = {choice_of(response, result.case.decision) for response in (first, result.shuffled)}
            if None not in choices:
                yield len(choices) > 1
