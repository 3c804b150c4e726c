"""An exact test of whether failures became more common, and how several tests share one false-alarm rate."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import comb, erfc, sqrt
from typing import NamedTuple, TypeVar

K = TypeVar("K")

_MOST_COUNTED_EXACTLY = 300
"""With more cases than this that both passed and failed, the normal curve is as good."""
_ROUNDING = 1e-12


class Tally(NamedTuple):
    """One case's answers and its failures, in the baseline and in the run. A failure counts `weight` times."""

    answers_before: int
    failed_before: int
    answers_after: int
    failed_after: int
    weight: int = 1


@dataclass(frozen=True, slots=True)
class Test:
    """A one-sided p-value, and the `smallest` that any shuffle of the same results between the runs would give."""

    p: float
    smallest: float = 0.0


def more_failures(tallies: Iterable[Tally]) -> Test:
    """The chance of this many failures or more in the run, if each case's answers were shuffled between the runs.

    This is the exact form of the Cochran-Mantel-Haenszel test. With one case it is Fisher's, and with one answer
    a side it is McNemar's.
    """
    mixed = Counter(
        tally
        for tally in tallies
        if tally.weight and 0 < tally.failed_before + tally.failed_after < tally.answers_before + tally.answers_after
    )
    seen = sum(tally.weight * tally.failed_after * times for tally, times in mixed.items())
    if not mixed:
        return Test(1.0, 1.0)
    if mixed.total() > _MOST_COUNTED_EXACTLY:
        return Test(_by_the_normal_curve(mixed, seen))

    import numpy as np

    chances = np.ones(1)
    for tally, times in mixed.items():
        own = _chances(tally)
        weighted = np.zeros(tally.weight * (len(own) - 1) + 1)
        weighted[:: tally.weight] = own
        for _ in range(times):
            chances = np.convolve(chances, weighted)
    return Test(min(1.0, float(chances[seen:].sum())), float(chances[-1]))


def _chances(tally: Tally) -> list[float]:
    """For each number of the case's failures, the chance that so many fall in the run."""
    old, new, failed = tally.answers_before, tally.answers_after, tally.failed_before + tally.failed_after
    ways = comb(old + new, failed)
    return [comb(new, late) * comb(old, failed - late) / ways for late in range(min(new, failed) + 1)]


def _by_the_normal_curve(mixed: Mapping[Tally, int], seen: int) -> float:
    mean = variance = 0.0
    for tally, times in mixed.items():
        answers, failed = tally.answers_before + tally.answers_after, tally.failed_before + tally.failed_after
        share = tally.answers_after / answers
        mean += times * tally.weight * failed * share
        variance += times * tally.weight**2 * failed * share * (1 - share) * (answers - failed) / (answers - 1)
    half_a_step = max(tally.weight for tally in mixed) / 2
    return erfc((seen - half_a_step - mean) / sqrt(2 * variance)) / 2


def at_least(number: int, chances: Iterable[float]) -> float:
    """The chance that at least `number` of some independent events happen, given the chance of each."""
    exactly = [1.0] + [0.0] * (number - 1)
    for chance in chances:
        exactly = [same * (1 - chance) + fewer * chance for same, fewer in zip(exactly, [0.0, *exactly], strict=False)]
    return max(0.0, 1 - sum(exactly))


def can_reach(tests: Iterable[Test], rate: float) -> bool:
    """Whether any of the tests could raise an alarm at this rate."""
    return any(test.smallest <= rate + _ROUNDING for test in tests)


def significant(tests: Mapping[K, Test], rate: float) -> set[K]:
    """The tests that raise an alarm, such that any does so by mistake at most `rate` of the time.

    It is Holm's correction with Tarone's: a test that could never reach its share of the rate takes none.
    """
    found: set[K] = set()
    while True:
        left = {key: test for key, test in tests.items() if key not in found}
        each = rate / _sharers([test.smallest for test in left.values()], rate)
        alarms = {key for key, test in left.items() if test.p <= each + _ROUNDING}
        if not alarms:
            return found
        found |= alarms


def _sharers(smallest: Sequence[float], rate: float) -> int:
    """Tarone's divisor: the least n such that at most n tests could have a p-value of `rate` / n or less."""
    ordered = sorted(smallest)
    shares = 1
    while shares < len(ordered) and ordered[shares] <= rate / shares + _ROUNDING:
        shares += 1
    return shares
