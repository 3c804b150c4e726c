"""Telling a real drop from noise, for one assertion whose verdicts have repeats."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, fsum, sqrt
from statistics import NormalDist, fmean, median

from digline.analysis._intervals import t_below, t_quantile

ROUNDING = 1e-9
POWER = 0.8
"""How often a drop must be caught to count as detectable."""

_NORMAL = NormalDist()


@dataclass(slots=True)
class Pair:
    """One case's repeats in the baseline and in the run."""

    before: Sequence[float]
    after: Sequence[float]
    change: float = 0.0
    squares: float = 0.0

    def __post_init__(self) -> None:
        old, new = fsum(self.before) / len(self.before), fsum(self.after) / len(self.after)
        self.change = new - old if abs(new - old) > ROUNDING else 0.0
        squares = sum([(x - old) ** 2 for x in self.before]) + sum([(x - new) ** 2 for x in self.after])
        self.squares = squares if squares > ROUNDING**2 else 0.0

    @property
    def freedom(self) -> int:
        return len(self.before) + len(self.after) - 2

    @property
    def scale(self) -> float:
        """The variance of `change`, over the variance of one repeat."""
        return 1 / len(self.before) + 1 / len(self.after)


class Noise:
    """With `answers_vary`, only the judging was repeated, so the repeats do not show the target's own noise."""

    def __init__(self, pairs: Sequence[Pair], answers_vary: bool = False) -> None:
        self.pairs = pairs
        self._freedom = sum(pair.freedom for pair in pairs)
        self._pooled = fsum(pair.squares for pair in pairs) / self._freedom
        self._scale = fsum(pair.scale for pair in pairs) / len(pairs)
        self._binary = all(x in (0, 1) for pair in pairs for side in (pair.before, pair.after) for x in side)
        changes = [pair.change for pair in pairs]
        self.mean_change = fsum(changes) / len(pairs)
        between = fsum((change - self.mean_change) ** 2 for change in changes) / max(1, len(pairs) - 1)
        # A few cases can agree by chance, and must not seem steadier than their own repeats are.
        self._mean_error = sqrt(max(between, self._pooled * self._scale) / len(pairs))
        self._mean_freedom = len(pairs) - 1 or self._freedom
        if answers_vary and len(pairs) >= 8 and not self._binary:
            middle = median(changes)
            typical = (1.4826 * median(abs(change - middle) for change in changes)) ** 2 / self._scale
            if typical > 2 * self._pooled:
                self._pooled, self._freedom = typical, len(pairs) // 3

    @property
    def moved(self) -> bool:
        return any(pair.change or pair.squares for pair in self.pairs)

    def mean_p(self) -> float:
        """One-sided, from a paired t-test over the cases."""
        return _below(self.mean_change, self._mean_error, self._mean_freedom)

    def broken(self, rate: float) -> list[int]:
        """The cases that dropped by more than noise explains. `rate` is the chance of naming any by mistake."""
        if self._binary and self._pooled:
            return self._broken_checks(rate)
        least = t_quantile(1 - rate / len(self.pairs), self._freedom) * sqrt(self._pooled)
        return [
            index
            for index, pair in enumerate(self.pairs)
            if -pair.change > least * sqrt(pair.scale) and self._case_p(pair) <= rate / len(self.pairs)
        ]

    def _case_p(self, pair: Pair) -> float:
        """From the larger of the case's own variance and the pooled one."""
        own = pair.squares / pair.freedom if pair.freedom else 0.0
        return _below(pair.change, sqrt(max(own, self._pooled) * pair.scale), self._case_freedom(own, pair.freedom))

    def _case_freedom(self, own: float, own_freedom: int) -> float:
        """The more a case's own variance stands out, the less the other cases say about it."""
        return min(self._freedom, own_freedom / (1 - self._pooled / own) ** 2) if own > self._pooled else self._freedom

    def _broken_checks(self, rate: float) -> list[int]:
        """Pass-or-fail repeats are too coarse for a t-test, so these are exact. A case is broken if Fisher's
        test says so, or if more cases went from always passing to always failing than flakiness explains."""
        from scipy.special import bdtrc

        mixed = [(index, pair) for index, pair in enumerate(self.pairs) if pair.change or pair.squares]
        found = {index for index, pair in mixed if pair.change < 0 and _fisher(pair) <= rate / len(mixed)}
        # The cases whose passes could all have fallen in the baseline, and those where they did.
        able = [(index, pair) for index, pair in mixed if sum(pair.before) + sum(pair.after) == len(pair.before)]
        flipped = [index for index, pair in able if pair.change == -1]
        if flipped:
            repeats = min(pair.freedom for _, pair in able) + 2
            chance = max(1 / comb(pair.freedom + 2, len(pair.before)) for _, pair in able)
            alone = len(flipped) == len(able) and 0.5**repeats <= rate
            if alone or bdtrc(len(flipped) - 1, len(able), chance) <= rate:
                found.update(flipped)
        return sorted(found)

    def detectable_mean(self, rate: float) -> float:
        return (t_quantile(1 - rate, self._mean_freedom) + _NORMAL.inv_cdf(POWER)) * self._mean_error

    def detectable_case(self, rate: float) -> float | None:
        """`None` where the checks are so flaky that one broken case would not stand out."""
        if self._binary and self._pooled:
            first = self.pairs[0]
            steady = [pair for pair in self.pairs if pair.change != -1]
            trial = Noise([Pair([1.0] * len(first.before), [0.0] * len(first.after)), *steady])
            return 1.0 if 0 in trial.broken(rate) else None
        from scipy.special import chdtri

        # The drop that a case must show depends on its own variance, so power is averaged over that.
        freedom = max(pair.freedom for pair in self.pairs)
        ratios = [float(chdtri(freedom, (step + 0.5) / 20)) / freedom for step in range(20)]
        bars = [
            t_quantile(1 - rate / len(self.pairs), self._case_freedom(ratio * self._pooled, freedom))
            * sqrt(max(1, ratio))
            for ratio in ratios
        ]
        tenths = bisect_left(range(10_000), POWER, key=lambda size: fmean(_NORMAL.cdf(size / 10 - bar) for bar in bars))
        drop = tenths / 10 * sqrt(self._pooled * self._scale)
        return drop if drop <= 1 else None


def _below(change: float, error: float, freedom: float) -> float:
    if not error:
        return 0.0 if change < -ROUNDING else 1.0
    return t_below(change / error, freedom)


def _fisher(pair: Pair) -> float:
    """The chance that so few of the passes fall in the later run."""
    old, new = len(pair.before), len(pair.after)
    passes = round(sum(pair.before) + sum(pair.after))
    ways = sum(comb(new, late) * comb(old, passes - late) for late in range(round(sum(pair.after)) + 1))
    return ways / comb(old + new, passes)
