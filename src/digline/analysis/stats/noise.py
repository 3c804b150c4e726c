"""Telling a real drop from noise, for one assertion whose verdicts have repeats."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import comb, fsum, sqrt
from statistics import NormalDist, fmean, median

from digline.analysis.stats.exact import Tally, Test, at_least, more_failures
from digline.analysis.stats.intervals import POWER, ROUNDING, t_quantile

WIDE_GAP = 0.5
"""Two scores this far apart are as good as a pass and a fail."""

_NORMAL = NormalDist()


@dataclass(slots=True)
class Pair:
    """One case's repeats in the baseline and in the run.

    Attributes:
        change: The later mean less the earlier.
        squares: The squared distances of the repeats from their own run's mean, added up.
        freedom: The degrees of freedom of `squares`.
        scale: The variance of `change`, over the variance of one repeat.
    """

    before: Sequence[float]
    after: Sequence[float]
    change: float = 0.0
    squares: float = 0.0
    freedom: int = 0
    scale: float = 0.0

    def __post_init__(self) -> None:
        old, new = fsum(self.before) / len(self.before), fsum(self.after) / len(self.after)
        self.change = new - old if abs(new - old) > ROUNDING else 0.0
        squares = sum([(x - old) ** 2 for x in self.before]) + sum([(x - new) ** 2 for x in self.after])
        self.squares = squares if squares > ROUNDING**2 else 0.0
        self.freedom = len(self.before) + len(self.after) - 2
        self.scale = 1 / len(self.before) + 1 / len(self.after)

    @property
    def could_flip(self) -> bool:
        """Whether a shuffle of its repeats could give a steady flip: all high in the baseline, and all low now."""
        both = [*self.before, *self.after]
        high, low = max(both), min(both)
        return high - low >= WIDE_GAP and (both.count(high), both.count(low)) == (len(self.before), len(self.after))


class Noise:
    """What the repeats of one assertion show of its noise, and which drops stand out from it.

    Args:
        pairs: Each case's repeats.
        answers_vary: Whether only the judging was repeated, so that the repeats do not show the target's own noise.
    """

    def __init__(self, pairs: Sequence[Pair], answers_vary: bool = False) -> None:
        self.pairs = pairs
        self._answers_vary = answers_vary
        self._moved = [(index, pair) for index, pair in enumerate(pairs) if pair.change or pair.squares]
        self._able = [(index, pair) for index, pair in self._moved if pair.could_flip]
        self._flipped = [index for index, pair in self._able if pair.change < 0 and not pair.squares]
        squares, freedom = fsum(pair.squares for pair in pairs), sum(pair.freedom for pair in pairs)
        # Cases with no variance are left out, or a judge's steady full marks would hide its noise on the others.
        self._freedom = sum(pair.freedom for pair in pairs if pair.squares) or freedom
        self._pooled = squares / self._freedom
        self._scale = fsum(pair.scale for pair in pairs) / len(pairs)
        self._binary = all(x in (0, 1) for pair in pairs for side in (pair.before, pair.after) for x in side)
        changes = [pair.change for pair in pairs]
        self.mean_change = fsum(changes) / len(pairs)
        between = fsum((change - self.mean_change) ** 2 for change in changes) / max(1, len(pairs) - 1)
        # A few cases can agree by chance, and must not seem steadier than their own repeats are.
        self._mean_error = sqrt(max(between, squares / freedom * self._scale) / len(pairs))
        self._mean_freedom = len(pairs) - 1 or freedom
        if answers_vary and len(pairs) >= 8 and not self._binary:
            middle = median(changes)
            typical = (1.4826 * median(abs(change - middle) for change in changes)) ** 2 / self._scale
            if typical > 2 * self._pooled:
                self._pooled, self._freedom = typical, len(pairs) // 3

    @property
    def moved(self) -> int:
        """How many cases have scores that are not all the same."""
        return len(self._moved)

    @property
    def is_pass_or_fail(self) -> bool:
        """Whether every repeat is an answer of its own that scored 0 or 1, so that only failures need be counted."""
        return self._binary and not self._answers_vary

    def can_single_out(self, rate: float) -> bool:
        """Whether any shuffle of one case's repeats between the runs would be significant at this rate."""
        if not self._binary or self._able:
            return self.moved > 0
        return any(_fisher(_tally(pair)).smallest <= rate for _, pair in self._moved)

    def mean_p(self) -> float:
        """One-sided, from a paired t-test over the cases."""
        return _below(self.mean_change, self._mean_error, self._mean_freedom)

    @property
    def flips_are_steady(self) -> bool:
        """Whether every case that `could_flip` did flip. Any other shows that a steady flip may be chance."""
        return len(self._flipped) == len(self._able)

    def broken(self, rate: float, flip_rate: float) -> set[int]:
        """The cases that dropped by more than noise explains. `rate` is the chance of naming any by mistake.

        `flip_rate` is the whole suite's allowance for a steady flip that stands alone. By chance that is
        likeliest with one case that is a coin toss, which must then fall the same way in every repeat.
        """
        each = rate / max(1, len(self._moved))
        fell = [(index, pair) for index, pair in self._moved if pair.change < 0]
        if self._binary and self._pooled:  # Too coarse for a t-test.
            found = {index for index, pair in fell if _fisher(_tally(pair)).p <= each}
        else:
            least = t_quantile(1 - each, self._freedom) * sqrt(self._pooled)
            found = {
                index
                for index, pair in fell
                if -pair.change > least * sqrt(pair.scale) and self._case_p(pair) <= each
                if pair.squares or (pair.before[0], pair.after[0]) not in self._waverings
            }
        alone = all(0.5 ** (pair.freedom + 2) <= flip_rate for _, pair in self._able)
        return found.union(self._flipped) if alone or self._too_many_flips(rate) else found

    @cached_property
    def _waverings(self) -> set[tuple[float, float]]:
        """The highest and lowest score of each case's repeats in one run.

        If another case wavers between two scores, a steady move between them is not left to the t-test.
        """
        return {(max(side), min(side)) for _, pair in self._moved for side in (pair.before, pair.after)}

    def _too_many_flips(self, rate: float) -> bool:
        """Whether more cases went from always high to always low than the others' flakiness explains."""
        chances = [1 / comb(pair.freedom + 2, len(pair.before)) for _, pair in self._able]
        return bool(self._flipped) and at_least(len(self._flipped), chances) <= rate

    def _case_p(self, pair: Pair) -> float:
        """From the larger of the case's own variance and the pooled one."""
        own = pair.squares / pair.freedom if pair.freedom else 0.0
        return _below(pair.change, sqrt(max(own, self._pooled) * pair.scale), self._case_freedom(own, pair.freedom))

    def _case_freedom(self, own: float, own_freedom: int) -> float:
        """The more a case's own variance stands out, the less the other cases say about it."""
        return min(self._freedom, own_freedom / (1 - self._pooled / own) ** 2) if own > self._pooled else self._freedom

    def detectable_mean(self, rate: float) -> float:
        return (t_quantile(1 - rate, self._mean_freedom) + _NORMAL.inv_cdf(POWER)) * self._mean_error

    def detectable_case(self, rate: float, flip_rate: float) -> float | None:
        """`None` where the checks are so flaky that one broken case would not stand out."""
        if not (self._binary and self._pooled) and (drop := self._detectable_score(rate)) <= 1:
            return drop
        first = self.pairs[0]
        steady = [pair for _, pair in self._moved if pair.change != -1]
        trial = Noise([Pair([1.0] * len(first.before), [0.0] * len(first.after)), *steady])
        return 1.0 if 0 in trial.broken(rate, flip_rate) else None

    def _detectable_score(self, rate: float) -> float:
        from scipy.special import chdtri

        # The drop that a case must show depends on its own variance, so power is averaged over that.
        freedom = max(pair.freedom for pair in self.pairs)
        ratios = [float(chdtri(freedom, (step + 0.5) / 20)) / freedom for step in range(20)]
        each = rate / min(len(self.pairs), len(self._moved) + 1)
        bars = [
            t_quantile(1 - each, self._case_freedom(ratio * self._pooled, freedom)) * sqrt(max(1, ratio))
            for ratio in ratios
        ]
        tenths = bisect_left(range(10_000), POWER, key=lambda size: fmean(_NORMAL.cdf(size / 10 - bar) for bar in bars))
        return tenths / 10 * sqrt(self._pooled * self._scale)


def _below(change: float, error: float, freedom: float) -> float:
    """The one-sided p-value of a t-test."""
    from scipy.special import stdtr

    if not error:
        return 0.0 if change < -ROUNDING else 1.0
    return float(stdtr(freedom, change / error))


def _tally(pair: Pair) -> Tally:
    return Tally(len(pair.before), pair.before.count(0), len(pair.after), pair.after.count(0))


@lru_cache(maxsize=1024)
def _fisher(tally: Tally) -> Test:
    return more_failures([tally])
