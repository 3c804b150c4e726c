"""95% intervals and tests for shares, where observations may come in clusters."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import erfc, fsum, gcd, inf, sqrt
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from numpy.typing import NDArray

Array: TypeAlias = "NDArray[Any]"
"""A numpy array. numpy is imported where it is used, so that a command that needs no statistics starts without it."""

Z = 1.959963984540054
POWER = 0.8
"""How often a difference must be found, for it to count as detectable."""
ROUNDING = 1e-9
"""Scores that are nearer than this are equal."""
_NEARLY_ZERO = 1e-12
_NEARLY_NORMAL = 300
_STEPS = 120
_MOST_FLIPPED_EXACTLY = 200


@dataclass(frozen=True, slots=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def t_quantile(share: float, freedom: float) -> float:
    """The value that this share of Student's distribution lies below."""
    if freedom >= _NEARLY_NORMAL:  # Fisher's expansion is good to six digits here, and scipy is slow to import.
        z = NormalDist().inv_cdf(share)
        return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)

    from scipy.special import stdtrit

    return float(stdtrit(freedom, share)) if freedom > 0 else inf


def wilson(share: float, size: float) -> Estimate:
    """Wilson's interval for a `share` of `size` independent observations."""
    if size <= 0:
        return Estimate(share, 0.0, 1.0)
    pull = Z * Z / size
    centre = (share + pull / 2) / (1 + pull)
    reach = sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
    return Estimate(share, max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach)))


class Clusters(NamedTuple):
    """Observations in groups that are independent of each other: the sum of each group, and its size."""

    sums: Array
    sizes: Array

    @classmethod
    def of(cls, values: Array, groups: Array) -> "Clusters":
        """From each observation's value, and the number of its group."""
        import numpy as np

        sizes = np.bincount(groups)
        return cls(np.bincount(groups, values)[sizes > 0], sizes[sizes > 0])

    @classmethod
    def by_name(cls, observations: Iterable[tuple[str, float]]) -> "Clusters":
        """From the name of each observation's group, and its value."""
        import numpy as np

        names, values = zip(*observations, strict=True)
        return cls.of(np.array(values, float), np.unique(names, return_inverse=True)[1])

    @property
    def size(self) -> int:
        """How many observations there are."""
        return int(self.sizes.sum())

    @property
    def mean(self) -> float:
        """The mean of the observations."""
        return float(self.sums.sum()) / self.size

    def spread(self, centre: float) -> float:
        """The sum of the squares of how far each group is from having this mean."""
        return float(((self.sums - centre * self.sizes) ** 2).sum())

    def variance_of_mean(self) -> float:
        """The cluster-robust estimate. It needs two groups or more."""
        groups = len(self.sizes)
        return groups / (groups - 1) * self.spread(self.mean) / self.size**2

    def effective_size(self, variance: float) -> float:
        """How many independent observations they are worth, given the variance of a single one."""
        groups, size = len(self.sizes), self.size
        if groups == size:
            return size
        if groups == 1:
            return 0
        if variance < _NEARLY_ZERO:  # Nothing shows how alike a group's members are, so assume the worst.
            return size**2 / int((self.sizes**2).sum())
        return variance / max(self.variance_of_mean(), variance / size) * (Z / t_quantile(0.975, groups - 1)) ** 2


def share_of(clusters: Clusters) -> Estimate:
    """Wilson's interval, at the number of independent observations that the clusters are worth."""
    share = clusters.mean
    return wilson(share, clusters.effective_size(share * (1 - share)))


def difference_of(clusters: Clusters) -> Estimate:
    """The mean of paired differences from -1 to 1.

    As in Agresti and Min's interval, half a pair is added to each cell, so that it never has no width.
    """
    groups, size, value = len(clusters.sizes), clusters.size, clusters.mean
    centre = value * size / (size + 2)
    spread = clusters.spread(centre) + 1 + 2 * centre**2
    if groups == size:
        reach = Z * sqrt(spread) / (size + 2)
    elif groups == 1:
        reach = inf
    else:
        reach = t_quantile(0.975, groups - 1) * sqrt(spread * groups / (groups - 1)) / (size + 2)
    return Estimate(value, max(-1.0, min(value, centre - reach)), min(1.0, max(value, centre + reach)))


def mean_difference(clusters: Clusters) -> Estimate:
    """The mean of paired differences of scores, with Student's interval on the cluster-robust variance."""
    groups, value = len(clusters.sizes), clusters.mean
    if groups == 1:
        return Estimate(value, -1.0, 1.0)
    reach = t_quantile(0.975, groups - 1) * sqrt(clusters.variance_of_mean())
    return Estimate(value, max(-1.0, value - reach), min(1.0, value + reach))


def upper_bound(differences: Array, groups: Array, risk: float) -> float:
    """A bound that the true mean of paired differences, each at most 1, exceeds only `risk` of the time.

    It is a score bound, like Wilson's. The variance is taken at the bound itself, as if the missing difference came
    from unseen cases that differ by 1. So a few cases on which two targets agree do not show that they are equal.
    """
    mean, variance = float(differences.mean()), float(differences.var())
    size = Clusters.of(differences, groups).effective_size(variance)
    if size <= 0.5:
        return 1.0
    half = 0.5 / size  # The continuity correction: half a case that differs by 1 is taken as seen.
    mean, variance = mean + half * (1 - mean), (1 - half) * (variance + half * (1 - mean) ** 2)
    if (room := 1 - mean) < _NEARLY_ZERO:
        return 1.0
    pull = NormalDist().inv_cdf(1 - risk) ** 2 / size
    # The share `w` of unseen cases solves (w * room)² = pull * (1 - w) * (variance + w * room²).
    a, b, c = room**2 * (1 + pull), pull * (room**2 - variance), pull * variance
    return mean + room * (b + sqrt(b * b + 4 * a * c)) / (2 * a)


def sign_flip_p(sums: Iterable[float]) -> float:
    """The two-sided p-value of clusters' sums of paired differences, if each is as likely to have the other sign.

    For whole numbers it is exact, and with one pair to a cluster it is McNemar's exact test. Others are rounded to
    steps of the largest, which keeps the test valid, and where there are many the normal curve is used.
    """
    signed = [total for total in sums if abs(total) > ROUNDING]
    if all(total == int(total) for total in signed):
        return _exact_sign_flip_p([int(total) for total in signed])
    if len(signed) > _MOST_FLIPPED_EXACTLY:
        return erfc(abs(fsum(signed)) / sqrt(2 * fsum(total * total for total in signed)))
    step = max(map(abs, signed)) / _STEPS
    steps = [round(total / step) or (1 if total > 0 else -1) for total in signed]
    divisor = gcd(*steps)
    return _exact_sign_flip_p([total // divisor for total in steps])


def _exact_sign_flip_p(signed: Sequence[int]) -> float:
    import numpy as np

    chances = np.ones(1)
    for size, times in Counter(map(abs, signed)).items():
        log_factorials = np.log(np.arange(times + 1).clip(1)).cumsum()
        spaced = np.zeros(size * times + 1)
        spaced[::size] = np.exp(log_factorials[-1] - log_factorials - log_factorials[::-1] - times * np.log(2))
        chances = np.convolve(chances, spaced)
    gained = sum(total for total in signed if total > 0)
    lost = gained - sum(signed)
    return min(1.0, 2 * float(chances[: min(gained, lost) + 1].sum()))


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values corrected for their number."""
    corrected, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        corrected[index] = highest
    return corrected
