"""One target against another, case by case."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import ceil, sqrt
from statistics import NormalDist
from typing import Literal, NamedTuple

from digline.analysis.stats.intervals import (
    POWER,
    ROUNDING,
    Clusters,
    Estimate,
    difference_of,
    holm,
    mean_difference,
    sign_flip_p,
)
from digline.analysis.stats.marks import Marks, MarkTable, put_to_all

ALL_ASSERTIONS = "(all)"
"""The `assertion` of a contrast of the pass rate over several assertions."""
SIGNIFICANT = 0.05

Measure = Literal["pass_rate", "score"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Contrast:
    """Two targets on the cases put to all.

    Attributes:
        first: The one ahead, where an error earns nothing.
        second: The other.
        assertion: The assertion's name, or `(all)` for the pass rate over several.
        measure: Whether `difference` is one of pass rates or of scores.
        questions: How many cases were graded for both.
        difference: `first` less `second` on those. It is negative if `first` is ahead only by the other's errors.
        p: The two-sided p-value of `difference`, for this pair alone.
        p_with_errors: That of the lead of `first` with its errors counted against it, or 1 if no lead is left.
        p_corrected: The larger of the two, allowing for the number of tests. It decides.
        errors: For `first` and for `second`, how many cases were errors where the other was graded.
        questions_needed: About how many cases in all would show a difference of this size four times in five.
            `None` if it is decided, if there is none, or if errors are what leaves it open.
        disagreements: The ids of the cases where their usual verdicts or, in an audit, their choices differ.
        all_disagreements: False if redaction removed the choices, so that two different wrong ones look alike.
    """

    first: str
    second: str
    assertion: str
    measure: Measure
    questions: int = 0
    difference: Estimate | None = None
    p: float = 1.0
    p_with_errors: float = 1.0
    p_corrected: float = 1.0
    errors: tuple[int, int] = (0, 0)
    questions_needed: int | None = None
    disagreements: Sequence[str] = ()
    all_disagreements: bool = True

    @property
    def decided(self) -> bool:
        """Whether the difference is more than chance."""
        return self.p_corrected < SIGNIFICANT

    @property
    def open_for_errors(self) -> bool:
        """Whether `first` has a clear lead on the cases graded for both, which its errors keep from being a win."""
        is_ahead = self.difference is not None and self.difference.value > 0
        return is_ahead and self.p < SIGNIFICANT <= self.p_with_errors


class _Test(NamedTuple):
    """A contrast that is still to be made, of the targets at two places in `rows`."""

    assertion: str
    measure: Measure
    rows: Sequence[Marks]
    pair: tuple[int, int]


def contrasts(names: Sequence[str], table: MarkTable) -> list[Contrast]:
    """Test every pair: first on the pass rate that ranks them, and then on each assertion.

    The tests of that pass rate get half of the significance level, so that many assertions cannot drown them. The
    tests of single assertions and of scores share the other half. Holm's correction applies within each half.
    """
    pairs = list(combinations(range(len(names)), 2))
    is_alone = len(table.by_assertion) == 1
    overall = next(iter(table.by_assertion)) if is_alone else ALL_ASSERTIONS
    main, others = [_Test(overall, "pass_rate", table.overall, pair) for pair in pairs], []
    for name, rows in table.by_assertion.items():
        for pair in pairs:
            if not is_alone and all(rows[place].is_asked.any() for place in pair):
                others.append(_Test(name, "pass_rate", rows, pair))
            if any((abs(rows[place].scores - rows[place].passed) > ROUNDING).any() for place in pair):
                others.append(_Test(name, "score", rows, pair))
    families = [tests for tests in (main, others) if tests]
    found: dict[tuple[str, tuple[int, int]], list[Contrast]] = {}
    for tests in families:
        made = [_contrast(names, test, SIGNIFICANT / len(families) / len(tests)) for test in tests]
        for test, item, p in zip(tests, made, holm([item.p_corrected for item in made]), strict=True):
            item = replace(item, p_corrected=min(1.0, p * len(families)))
            if item.decided or item.open_for_errors:
                item = replace(item, questions_needed=None)
            found.setdefault((test.assertion, test.pair), []).append(item)
    return [item for both in found.values() for item in _telling(both)]


def _telling(measures: Sequence[Contrast]) -> Iterator[Contrast]:
    """Of one pair's pass rate and score on an assertion, the clearer one, or each that names a different winner."""
    winners = {item.first: item for item in reversed(measures) if item.decided}
    yield from reversed(winners.values()) if winners else [min(measures, key=lambda item: item.p)]


def _contrast(names: Sequence[str], test: _Test, level: float) -> Contrast:
    """A paired test at about this significance `level`. Its `p_corrected` is not corrected yet."""
    import numpy as np

    shared, by_score = put_to_all(test.rows), test.measure == "score"
    rows = [test.rows[place] for place in test.pair]
    marks = [row.scores if by_score else row.passed for row in rows]
    earned = [np.where(row.is_error, 0, row.scores) if by_score else row.earned for row in rows]
    leads = [float(np.nansum((one - other)[shared])) for one, other in (earned, marks)]
    ahead = int(next((lead for lead in leads if abs(lead) > ROUNDING), 0) < 0)
    first, second = rows[ahead], rows[1 - ahead]
    both, theirs = shared & first.is_graded & second.is_graded, shared & first.is_asked & second.is_graded
    found = Contrast(
        first=names[test.pair[ahead]],
        second=names[test.pair[1 - ahead]],
        assertion=test.assertion,
        measure=test.measure,
        errors=(int((theirs & ~both).sum()), int((shared & first.is_graded & second.is_asked & ~both).sum())),
    )
    if not both.any():
        return found
    gaps = Clusters.of((marks[ahead] - marks[1 - ahead])[both], first.groups[both])
    at_worst = Clusters.of((earned[ahead] - marks[1 - ahead])[theirs], first.groups[theirs])
    p = _p_value(gaps)
    p_with_errors = p if np.array_equal(gaps.sums, at_worst.sums) else _p_value(at_worst)
    p_with_errors = p_with_errors if at_worst.mean > ROUNDING else 1.0
    return replace(
        found,
        questions=gaps.size,
        difference=mean_difference(gaps) if by_score else difference_of(gaps),
        p=p,
        p_with_errors=p_with_errors,
        p_corrected=max(p, p_with_errors),
        questions_needed=_questions_needed(gaps, level),
        disagreements=first.ids(both & ((first.passed > 0.5) != (second.passed > 0.5))),
    )


def _p_value(gaps: Clusters) -> float:
    return sign_flip_p(gaps.sums[gaps.sums != 0].tolist())


def _questions_needed(gaps: Clusters, level: float) -> int | None:
    """Connor's sample size for a paired test, with clusters' sums in place of pairs, rounded up to two digits."""
    mean, size = gaps.mean, gaps.size
    if len(gaps.sizes) < 2 or mean <= ROUNDING:
        return None
    if_equal, as_seen = gaps.spread(0) / size, gaps.spread(mean) / size
    quantile = NormalDist().inv_cdf
    needed = ((quantile(1 - level / 2) * sqrt(if_equal) + quantile(POWER) * sqrt(as_seen)) / mean) ** 2
    # The exact test is a little stricter than the normal curve. This is the usual continuity correction.
    needed += 2 * if_equal * size / float(abs(gaps.sums).sum()) / mean
    whole = max(ceil(needed), size + 1)
    step: int = 10 ** max(0, len(str(whole)) - 2)
    return ceil(whole / step) * step
