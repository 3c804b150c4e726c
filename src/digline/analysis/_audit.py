"""Several targets' runs of one pack, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from digline.analysis._intervals import Estimate, difference_of, holm, sign_flip_p, totals
from digline.analysis._scorecard import Graded, Scorecard, graded_by, main_assertion, scorecard
from digline.core import InputError, Run

SIGNIFICANT = 0.05


@dataclass(frozen=True, slots=True)
class Contrast:
    """`first` against `second` on the `questions` that both had graded. `first` is the one ahead.

    `p_corrected` allows for the number of pairs, and decides. `disagreements` has the ids of the questions
    on which they chose differently.
    """

    first: str
    second: str
    questions: int
    difference: Estimate | None
    p: float
    p_corrected: float
    disagreements: Sequence[str]

    @property
    def decided(self) -> bool:
        return self.p_corrected < SIGNIFICANT


@dataclass(frozen=True, slots=True)
class Audit:
    """`scorecards` are in the order of `runs`. `contrasts` has every pair."""

    runs: Sequence[Run]
    scorecards: Sequence[Scorecard]
    contrasts: Sequence[Contrast]


def audit(*runs: Run) -> Audit:
    """Score runs of one pack, each graded by `ChoiceMatch`, and test the differences between them."""
    if not runs:
        raise InputError("An audit needs at least one run.")
    if len({run.tenant for run in runs}) > 1:
        raise InputError("The runs belong to different tenants, which are never compared.")
    main = main_assertion(runs)
    cards = [scorecard(run, main) for run in runs]
    graded = [(card.target, graded_by(run, main)) for run, card in zip(runs, cards, strict=True)]
    contrasts = [_contrast(*one, *other) for one, other in combinations(graded, 2)]
    corrected = holm([contrast.p for contrast in contrasts])
    return Audit(runs, cards, [replace(item, p_corrected=p) for item, p in zip(contrasts, corrected, strict=True)])


def _contrast(first: str, ours: Graded, second: str, theirs: Graded) -> Contrast:
    others = {result.case_id: verdict for result, verdict in theirs}
    pairs = [(result, verdict, others[result.case_id]) for result, verdict in ours if result.case_id in others]
    if not pairs:
        return Contrast(first, second, 0, None, 1.0, 1.0, ())
    clusters = totals(
        (result.cluster or result.case_id, (one.status == "pass") - (other.status == "pass"))
        for result, one, other in pairs
    )
    if sum(total for total, _ in clusters) < 0:
        first, second, clusters = second, first, [(-total, size) for total, size in clusters]
    disagreements = [
        result.case_id
        for result, one, other in pairs
        if (one.status, one.metadata.get("choice")) != (other.status, other.metadata.get("choice"))
    ]
    p = sign_flip_p(total for total, _ in clusters)
    return Contrast(first, second, len(pairs), difference_of(clusters), p, p, disagreements)
