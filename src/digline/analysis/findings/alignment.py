"""What guidelines do to a judge's agreement with labels that they were not written from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from digline.analysis.labels.agreement import agreement
from digline.analysis.stats.intervals import Clusters, Estimate, difference_of, sign_flip_p
from digline.core import Run
from digline.core.values import digest


@dataclass(frozen=True)
class Alignment:
    """Guidelines for a judge, and how it agrees with people without and with them.

    Attributes:
        assertion: The check whose judge they are for.
        guidelines: Their text, or `None` if the model wrote none.
        file: Where they were written.
        learned_from: How many labels they could be written from.
        held_out: How many other labels the figures are of.
        before: The judge's agreement with those, as the suite has it now. `None` if none could be judged.
        after: Its agreement with the guidelines.
        gain: The difference, answer by answer.
        improved: Whether every held-out answer was judged, the gain is more than chance, and so is the agreement.
        beats_chance: Whether the judge with the guidelines agrees more than chance would, by its kappa.
        runs: The side runs that wrote and tried the guidelines. They have the reasons and the bill.
    """

    assertion: str
    guidelines: str | None
    file: PurePath | None
    learned_from: int
    held_out: int = 0
    before: Estimate | None = None
    after: Estimate | None = None
    gain: Estimate | None = None
    improved: bool = False
    beats_chance: bool = False
    runs: Sequence[Run] = field(default=(), repr=False)


def is_held_out(case_id: str) -> bool:
    """Half of all cases are, and always the same ones, so that aligning again never learns from them."""
    return int(digest(["held out", case_id])[:8], 16) % 2 == 0


def measured(blank: Alignment, trial: Run, labels: Mapping[str, bool]) -> Alignment:
    """`blank` with its figures.

    Args:
        blank: The guidelines.
        trial: A side run in which each answer has two verdicts, without and with them. Answers to one case share a
            cluster.
        labels: Whether people passed each answer, by its id in `trial`.
    """
    judged = [result for result in trial.outline if all(verdict.score is not None for verdict in result.verdicts)]
    if not judged:
        return blank
    before, after = (
        agreement((result.verdicts[at].status == "pass", labels[result.case_id]) for result in judged) for at in (0, 1)
    )
    gains = []
    for result in judged:
        was_right, is_right = ((verdict.status == "pass") == labels[result.case_id] for verdict in result.verdicts)
        gains.append((result.cluster or result.case_id, is_right - was_right))
    clusters = Clusters.by_name(gains)
    gain = difference_of(clusters)
    # Guidelines that only make the judge give the commonest label also gain, and have taught it nothing.
    tells_apart = after.kappa is not None and after.kappa.low > 0
    improved = trial.status == "pass" and tells_apart and gain.low > 0 and sign_flip_p(clusters.sums) <= 0.05
    figures = replace(blank, held_out=len(judged), before=before.agreement, after=after.agreement, gain=gain)
    return replace(figures, improved=improved, beats_chance=tells_apart)
