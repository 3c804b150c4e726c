"""What the gate finds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from digline.analysis.stats.sentences import sentence

ShiftKind = Literal["drop", "flip", "strict", "new"]


@dataclass(frozen=True, slots=True)
class Shift:
    """An assertion's score before and after.

    Attributes:
        assertion: The assertion's name.
        case_id: The case, or `None` for a finding about the whole run.
        before: The baseline's score. It is `None` if the baseline did not grade this.
        after: This run's score.
        finding: Why it counts, in words.
        reason: The later verdict's own reason.
        kind: `flip` from pass to fail, `drop` in the score, `strict` for the failure of a strict assertion
            that the baseline did not pass either, or `new` for a failure that the baseline has no grade for.
        cases: For a finding about the whole run, the cases whose score fell, with the largest drop first.
        unconfirmed: Whether it would take more answers than the run has to tell it from noise.
    """

    assertion: str
    case_id: str | None
    before: float | None
    after: float
    finding: str
    reason: str = ""
    kind: ShiftKind = "drop"
    cases: Sequence[str] = ()
    unconfirmed: bool = False

    @property
    def key(self) -> tuple[str | None, str]:
        """Its case's id and its assertion's name."""
        return self.case_id, self.assertion

    @property
    def fell(self) -> bool:
        """Whether it is a fall from the baseline, as opposed to a failure that gates by itself."""
        return self.kind in ("flip", "drop")

    @property
    def drop(self) -> float:
        """By how much the score fell."""
        return 0.0 if self.before is None else self.before - self.after


@dataclass(frozen=True, slots=True)
class Sensitivity:
    """The smallest drop in one assertion that would be caught four times in five.

    Attributes:
        assertion: The assertion's name.
        repeats: Whether its noise could be measured.
        mean: The drop in the mean over cases, or `None` if no such drop would be caught.
        one_case: The drop in one case, likewise. Without repeats it is the tolerance.
    """

    assertion: str
    repeats: bool
    mean: float | None
    one_case: float | None


@dataclass(slots=True)
class Findings:
    """What a gate has found so far. `Comparison` explains the fields."""

    regressions: list[Shift] = field(default_factory=list)
    within_noise: list[Shift] = field(default_factory=list)
    sensitivity: list[Sensitivity] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    compared: int = 0


FLIPPED = sentence("went from pass to fail")
FELL = sentence("fell by more than noise explains")
