"""A verdict, and how repeats fold into one."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from math import fsum
from typing import Any, Literal, get_args

from digline.core.values.validation import is_mapping, meets, unit

Status = Literal["fail", "error", "pass", "ungraded"]
STATUSES: tuple[Status, ...] = get_args(Status)
"""The worst first. A failed check is evidence, so it outranks an error beside it."""
FieldOutcome = Literal["right", "missing", "wrong", "surplus", "invented"]


@dataclass(frozen=True, slots=True)
class Verdict:
    """One assertion's finding.

    Attributes:
        status: `pass` or `fail`; `error` if it could not be judged; `ungraded` if there was nothing to grade.
        score: From 0 to 1, and by default 1 for a pass and 0 for a failure. The other two have none.
        reason: Why, in words.
        metadata: Details, such as the choice that was read.
        samples: If it was folded from repeats, the scores of those that were judged.
        name: The assertion's name.
        errored: How many repeats were errors, and so were left out.
        repeats: Each repeat's own verdict.
        fields: From `Fields`, whether each field was `right`, `missing`, `wrong`, `surplus` (a value where none was
            expected) or `invented` (the output made up its very name), in each repeat.
        not_run: Whether it is an error only because the run stopped before it got this far.
    """

    status: Status
    score: float | None = None
    reason: str = ""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    samples: tuple[float, ...] = ()
    _: KW_ONLY
    name: str = ""
    errored: int = 0
    repeats: "tuple[Verdict, ...]" = ()
    fields: Mapping[str, tuple[FieldOutcome, ...]] = field(default_factory=dict)
    not_run: bool = False

    def __post_init__(self) -> None:
        if self.status in ("pass", "fail"):
            score = float(self.status == "pass") if self.score is None else unit(self.score, "A verdict's score")
        elif self.status in STATUSES:
            score = None
        else:
            raise ValueError(f"A verdict's status must be one of {', '.join(STATUSES)}, got {self.status!r}.")
        if not isinstance(self.reason, str) or not is_mapping(self.metadata):
            raise TypeError("A verdict's reason must be text, and its metadata a mapping.")
        object.__setattr__(self, "score", score)


def field_verdicts(verdict: Verdict) -> dict[str, Verdict]:
    """By field, a verdict on it alone, named like `fields.total`. It passes if the field was right in every repeat."""
    found = {}
    for name, outcomes in verdict.fields.items():
        scores = tuple(float(outcome == "right") for outcome in outcomes)
        status: Status = "pass" if all(scores) else "fail"
        samples = scores if len(scores) > 1 else ()
        found[name] = Verdict(status, fsum(scores) / len(scores), samples=samples, name=f"{verdict.name}.{name}")
    return found


def worst(verdicts: Iterable[Verdict]) -> Status:
    """The first of `STATUSES` that any of them has. It is `ungraded` if there are none."""
    found = [verdict.status for verdict in verdicts]
    for status in STATUSES:
        if status in found:
            return status
    return "ungraded"


def fold(
    repeats: Sequence[Verdict], threshold: float, min_agreement: float | None, strict: bool = False, each: int = 1
) -> Verdict:
    """Fold repeats to their mean. Errored ones are left out, and most must have been judged.

    With `strict`, one failure is enough to fail. `each` is how many repeats of its own each of these stands for.
    """
    if len(repeats) == 1:
        return repeats[0]
    errors = [verdict for verdict in repeats if verdict.status == "error"]
    judged = [verdict for verdict in repeats if verdict.score is not None]
    samples = tuple(verdict.score for verdict in judged if verdict.score is not None)
    tally = Counter(verdict.status for verdict in judged)
    fields: dict[str, tuple[FieldOutcome, ...]] = {}
    for verdict in judged:
        for name, outcomes in verdict.fields.items():
            fields[name] = (*fields.get(name, ()), outcomes[0])

    def folded(status: Status, reason: str, score: float | None = None) -> Verdict:
        return Verdict(
            status,
            score,
            reason,
            next((verdict.metadata for verdict in repeats if verdict.status == status), {}),
            samples,
            name=repeats[0].name,
            errored=each * len(errors) + sum(verdict.errored for verdict in repeats if verdict.status != "error"),
            repeats=tuple(repeats),
            fields={} if score is None else fields,
            not_run=status == "error" and bool(errors) and all(verdict.not_run for verdict in errors),
        )

    if strict and tally["fail"]:
        failures = [verdict for verdict in judged if verdict.status == "fail"]
        said = f"It is strict, and failed {len(failures)} of {len(repeats)} times. {_reasons(failures)}"
        return folded("fail", said, fsum(samples) / len(samples))
    if len(errors) == len(repeats):
        return folded("error", _reasons(errors))
    if 2 * len(errors) >= len(repeats) or 0 < 2 * len(judged) <= len(repeats):
        missing = len(repeats) - len(judged)
        return folded("error", f"{missing} of {len(repeats)} repeats could not be judged. {_reasons(repeats)}")
    if not judged:
        return folded("ungraded", _reasons(repeats))
    if min_agreement is not None and not meets(max(tally.values()) / len(judged), min_agreement):
        return folded(
            "error",
            f"The repeats disagree: {tally['pass']} passed and {tally['fail']} failed, "
            f"and min_agreement is {min_agreement:.2g}. {_reasons(judged)}",
        )
    mean = samples[0] if len(set(samples)) == 1 else fsum(samples) / len(samples)
    # A check may set a status whatever its score, so repeats that all agree keep theirs.
    status = judged[0].status if len(tally) == 1 else "pass" if meets(mean, threshold) else "fail"
    return folded(status, _reasons(sorted(judged, key=lambda verdict: verdict.status != status)), mean)


def passing_samples(verdict: Verdict, threshold: float) -> tuple[int, int]:
    """How many of the repeats that were folded into a verdict passed, and how many were judged.

    It uses only what redaction leaves. A verdict that is an error, or ungraded, has none.
    """
    if verdict.score is None:
        return 0, 0
    if len(set(verdict.samples)) > 1:
        return sum(meets(score, threshold) for score in verdict.samples), len(verdict.samples)
    judged = len(verdict.samples) or 1  # A check may set a status whatever its score.
    return (judged if verdict.status == "pass" else 0), judged


def _reasons(verdicts: Iterable[Verdict]) -> str:
    return " | ".join(dict.fromkeys(verdict.reason for verdict in verdicts if verdict.reason))
