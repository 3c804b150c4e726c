"""Whether one sample's mean is lower than another's, where observations may come in clusters."""

from math import ceil, erfc, fsum, log, sqrt
from statistics import NormalDist

from digline.analysis.stats.exact import Test
from digline.analysis.stats.intervals import POWER, ROUNDING, Array, Clusters

_SHUFFLES = 9999
_MOST_SHUFFLED = 2000
"""With more clusters than this in each sample, the normal curve is as good as a permutation test."""
_PLAINLY_CHANCE = 0.25
"""A p-value over this by the normal curve is not worth refining."""


def lower_mean(before: Clusters, after: Clusters) -> Test:
    """The chance of a mean `after` this low or lower, if whole clusters were shuffled between the two samples.

    For single passes and failures that is Fisher's exact test. Otherwise it is a seeded permutation test.
    """
    drawn, every = len(after.sums), len(before.sums) + len(after.sums)
    if before.size + after.size == every and {*before.sums, *after.sums} <= {0, 1}:
        from scipy.stats import hypergeom

        passes = hypergeom(every, int(before.sums.sum() + after.sums.sum()), drawn)
        return Test(float(passes.cdf(after.sums.sum())), float(passes.pmf(passes.support()[0])))
    residuals = _residuals(before, after)
    error = _standard_error(residuals, drawn)
    if error <= ROUNDING:
        return Test(1.0, 1.0)
    seen = fsum(residuals[-drawn:])
    p = erfc(-seen / error / sqrt(2)) / 2
    if p > _PLAINLY_CHANCE or min(every - drawn, drawn) > _MOST_SHUFFLED:
        return Test(p)
    return Test(_permutation_p(residuals, drawn, seen))


def _residuals(before: Clusters, after: Clusters) -> Array:
    """How far each cluster's sum is from what the common mean would give it. They add up to 0."""
    import numpy as np

    both = Clusters(np.append(before.sums, after.sums), np.append(before.sizes, after.sizes))
    return both.sums - both.mean * both.sizes


def _standard_error(residuals: Array, drawn: int) -> float:
    """Of the sum of `drawn` residuals, taken at random."""
    every = len(residuals)
    return sqrt(fsum(residuals**2) * drawn * (every - drawn) / (every * (every - 1)))


def _permutation_p(residuals: Array, drawn: int, seen: float) -> float:
    import numpy as np

    values, random = np.sort(residuals), np.random.default_rng(0)
    if 2 * drawn > len(values):  # Drawing the smaller sample is quicker, and its sum is the other's negative.
        values, drawn = -values, len(values) - drawn
    if len(values) <= 500:
        sums = random.permuted(np.tile(values, (_SHUFFLES, 1)), axis=1)[:, :drawn].sum(axis=1)
    else:
        sums = np.array([random.choice(values, drawn, replace=False, shuffle=False).sum() for _ in range(_SHUFFLES)])
    return (1 + int((sums <= seen + ROUNDING).sum())) / (1 + _SHUFFLES)


def detectable_drop(before: Clusters, after: Clusters, rate: float) -> float | None:
    """About the smallest drop in the mean that would be caught four times in five, or `None` if none would be."""
    drawn = len(after.sums)
    error = _standard_error(_residuals(before, after), drawn) * (1 / before.size + 1 / after.size)
    quantile = NormalDist().inv_cdf
    drop = (quantile(1 - rate) + quantile(POWER)) * error
    # Where every score is the same the error is 0, and still it takes some failures to stand out.
    share = drawn / (len(before.sums) + drawn)
    failures = ceil(log(rate) / log(share))
    drop = max(drop, (failures + quantile(POWER) * sqrt(failures)) / drawn)
    return drop if drop <= 1 else None
