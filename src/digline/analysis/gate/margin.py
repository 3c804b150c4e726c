"""Stopping a run early, by a test that stays valid however often it looks.

Each case is a bet. If the claim that is bet against is true, the wealth reaches 1 / rate at most `rate` of the time,
whenever one looks (Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting").
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import fsum
from typing import Literal

from digline.analysis.gate.rows import is_a_budget, shuffled
from digline.analysis.gate.shifts import Findings, Shift
from digline.analysis.stats.sentences import digits, sentence
from digline.core import CaseResult, Run, Verdict
from digline.core.values import Rule, meets

STAKES = (0.05, 0.15, 0.35, 0.6, 0.85)
"""The wealth is split between these. Small stakes suit a noisy suite, and large ones a steady suite."""
WORSE_SHARE = 0.2
"""How much of the false-alarm rate stopping as worse takes. The rest of the gate still follows."""
OWN_CHECKS = "(own checks)"
"""The name under which the cases' own assertions are measured together."""


@dataclass(slots=True)
class _Bet:
    """A bet that the mean of some values, none of them under -1, is over 0."""

    parts: list[float] = field(default_factory=lambda: [1.0] * len(STAKES))

    @property
    def wealth(self) -> float:
        return sum(self.parts) / len(STAKES)

    def take(self, value: float) -> None:
        self.parts = [part * (1 + stake * value) for part, stake in zip(self.parts, STAKES, strict=True)]


@dataclass(slots=True)
class _Measure:
    """One assertion's pass rate or mean score, over the `size` cases that the baseline graded."""

    size: int
    seen: int = 0
    before: float = 0.0
    after: float = 0.0
    is_clear: bool = False
    fell: _Bet = field(default_factory=_Bet)
    held: _Bet = field(default_factory=_Bet)

    def take(self, before: float, after: float, margin: float, rate: float) -> None:
        """Add one case to the bet that the measure `fell`, and to the bet that it `held` within the margin."""
        change = after - before
        self.fell.take(-change)
        if not self.is_clear:
            # What the cases that are left would have to average, for the whole suite to have fallen by the margin.
            needed = max(-0.5, (-margin * self.size - (self.after - self.before)) / (self.size - self.seen))
            self.held.take((change - needed) / (1 + needed))
        self.seen, self.before, self.after = self.seen + 1, self.before + before, self.after + after
        is_whole = self.seen == self.size and self.before - self.after < margin * self.size
        self.is_clear = self.is_clear or is_whole or self.held.wealth >= 1 / rate


class MarginTest:
    """Takes the baseline's cases in a seeded order, until the run is sure to be worse or to be within the margin.

    Args:
        baseline: What the run is compared with.
        rules: The run's assertions, without its cases' own.
        samples: The run's. Their number moves a pass rate, so if the baseline has another, only means are measured.
        margin: The fall in a pass rate or a mean that is to be ruled out.
        rate: How often at most such a fall is cleared.

    Attributes:
        order: The baseline's cases, as they are to be asked.
        outcome: `worse`, `clear`, or `None` while it is neither.
    """

    def __init__(self, baseline: Run, rules: Sequence[Rule], samples: int, margin: float, rate: float) -> None:
        self._margin, self._rate = margin, rate
        self._names = {rule.name for rule in rules}
        self._budgets = {rule.name for rule in rules if is_a_budget(rule)}
        self._kinds = ("mean", "passes") if samples == baseline.samples else ("mean",)
        self._earlier = {result.case_id: result.verdicts for result in baseline.outline}
        self.order = shuffled(self._earlier)
        self._waiting = deque(self.order)
        sizes = Counter(name for verdicts in self._earlier.values() for name in self._pairs(verdicts, verdicts))
        self._measures = {(name, kind): _Measure(size) for name, size in sizes.items() for kind in self._kinds}
        self.outcome: Literal["worse", "clear"] | None = None
        # An audit's minimum accuracy is held against the cases that were asked. Other run-level assertions are not.
        self._may_clear = baseline.audit or all(self._covers(rule, baseline) for rule in baseline.run_assertions)

    def take(self, results: Mapping[str, CaseResult]) -> None:
        """Test these results in the seeded order, until the outcome is known or the next case is not among them."""
        while self.outcome is None and self._waiting and self._waiting[0] in results:
            case_id = self._waiting.popleft()
            for name, pairs in self._pairs(self._earlier[case_id], results[case_id].verdicts).items():
                for kind in self._kinds:
                    before, after = (_mean(side, kind) for side in zip(*pairs, strict=True))
                    self._measures[name, kind].take(before, after, self._margin, self._rate)
            # The mean of several bets' wealth is one bet, so they need no correction.
            wealth = [measure.fell.wealth for _, measure in self._may_alarm()]
            if wealth and sum(wealth) / len(wealth) >= 1 / (self._rate * WORSE_SHARE):
                self.outcome = "worse"
            elif self._may_clear and self._measures and all(measure.is_clear for measure in self._measures.values()):
                self.outcome = "clear"

    def regression(self) -> Shift:
        """What fell, once the outcome is `worse`."""
        name, measure = max(self._may_alarm(), key=lambda item: item[1].fell.wealth)
        finding = sentence("fell by more than noise explains, over the first {n} cases", n=digits(measure.seen))
        return Shift(name, None, measure.before / measure.seen, measure.after / measure.seen, finding)

    def _covers(self, rule: Rule, baseline: Run) -> bool:
        """Whether ruling out the margin also settles a run-level assertion.

        That takes a plain `Accuracy`, which is a pass rate, and one that no smaller fall could take under its
        threshold. `Recall`, a group's rate or a Brier score can collapse while every pass rate holds.
        """
        if rule.family != "Accuracy" or rule.by_group or (rule.over, "passes") not in self._measures:
            return False
        passed = [item.score or 0.0 for item in baseline.verdicts if item.name == rule.name and item.status == "pass"]
        return all(meets(score - self._margin, rule.threshold) for score in passed)

    def _may_alarm(self) -> Iterator[tuple[str, _Measure]]:
        """The measures that can show a run to be worse. A budget's mean cannot, as it moves with the server's load."""
        for (name, kind), measure in self._measures.items():
            if kind == "passes" or name not in self._budgets:
                yield name, measure

    def _pairs(self, old: Sequence[Verdict], new: Sequence[Verdict]) -> dict[str, list[tuple[Verdict, Verdict]]]:
        """One case's verdicts that have a score on both sides, by what they are measured under."""
        before = {verdict.name: verdict for verdict in old if verdict.score is not None}
        pairs = defaultdict(list)
        for verdict in new:
            if verdict.score is not None and verdict.name in before:
                pairs[verdict.name if verdict.name in self._names else OWN_CHECKS].append(
                    (before[verdict.name], verdict)
                )
        return pairs


def add_margin_findings(findings: Findings, run: Run, baseline: Run, rate: float) -> None:
    """For a run that stopped at its margin, add the regression that it found, or a gap if it shows too little."""
    test = MarginTest(baseline, run.assertions, run.samples, run.margin or 0.0, rate)
    test.take({result.case_id: result for result in run.outline})
    findings.sensitivity.clear()  # Any drop may lie in a case that was not asked.
    if test.outcome is None:
        margin = digits(run.margin or 0.0, "g")
        findings.gaps.append(sentence("This run has too few cases to rule out a fall of {margin}.", margin=margin))
    elif test.outcome == "worse" and test.regression().key not in [shift.key for shift in findings.regressions]:
        findings.regressions.append(test.regression())


def _mean(verdicts: Sequence[Verdict], kind: str) -> float:
    return fsum(item.status == "pass" if kind == "passes" else item.score or 0.0 for item in verdicts) / len(verdicts)
