"""The runs that one command makes or names."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from digline.analysis import Comparison, Diff, audit, compare, diff
from digline.analysis.ranking import Errors, check_same_cases
from digline.core import InputError, Run, redact


class Runs(tuple[Run, ...]):
    """A tuple with one run for each target.

    Attributes:
        comparisons: Each run against its baseline, if they were run with `compare=True`. Otherwise empty.
        baselines: What they were compared with: the run that each baseline was made from, where that is still stored.
        by: The fields that `overview` breaks its figures down by.
        errors: Whether `overview` leaves errors out, or counts them as wrong. See `digline.analysis.audit`.
    """

    comparisons: Sequence[Comparison]
    baselines: Sequence[Run]
    by: str | Sequence[str] | None
    errors: Errors

    def __new__(
        cls,
        runs: Iterable[Run],
        comparisons: Sequence[Comparison] = (),
        *,
        baselines: Sequence[Run] = (),
        by: str | Sequence[str] | None = None,
        errors: Errors = "exclude",
    ) -> "Runs":
        made = super().__new__(cls, runs)
        made.comparisons, made.baselines, made.by, made.errors = tuple(comparisons), tuple(baselines), by, errors
        return made

    def __repr__(self) -> str:
        shown = (f"<Run {run.id} of {run.spec or run.suite}: {run.status}>" for run in self)
        return f"Runs({', '.join(shown)})"

    def _repr_html_(self) -> str:
        return "".join(run._repr_html_() for run in self)

    def rows(self) -> Iterator[dict[str, Any]]:
        """A flat mapping for each target, case and assertion, as `pandas.DataFrame(runs.rows())` takes them."""
        for run in self:
            yield from run.rows()

    def redacted(self) -> "Runs":
        """The runs without their payload. Those with different answer keys are refused first, while that shows."""
        check_same_cases(self)
        return Runs(map(redact, self))

    def overview(self) -> Run | Diff:
        """What a report on them is about: audits' runs scored, other targets side by side, or else the one run."""
        if all(run.audit for run in self):
            return audit(*self, by=self.by, errors=self.errors, baselines=self.baselines or None)
        if len(self) > 1 or self[0].experiment or self.by or self.errors != "exclude":
            return diff(*self, by=self.by, errors=self.errors)
        return self[0]


def only(runs: Sequence[Run], why: str) -> Run:
    """The one run. If there are several, `why` starts the message that asks for one."""
    if len(runs) > 1:
        choices = "; ".join(f"{run.id} ({run.spec})" for run in runs)
        kind = "audit" if runs[0].audit else "experiment"
        raise InputError(f"{why}, and this {kind} has {len(runs)}. Name one: {choices}.")
    return runs[0]


def compared(runs: Sequence[Run], baselines: Sequence[Run], rate: float, unpaired: bool) -> list[Comparison]:
    """Each run against its baseline, at this false-alarm `rate`. With no baselines there are no comparisons."""
    pairs = zip(runs, baselines, strict=False)
    return [compare(run, baseline, false_alarm_rate=rate, unpaired=unpaired) for run, baseline in pairs]


def counterparts(runs: Sequence[Run], others: Sequence[Run]) -> list[Run]:
    """For each run, the one among `others` that it is compared with: the only one, or that of the same target."""
    if len(runs) == len(others) == 1:
        return list(others)
    by_name = {other.spec: other for other in others}
    for run in runs:
        if run.spec not in by_name:
            kind = "audit" if others[0].audit else "experiment"
            raise InputError(f"The other {kind} has no run of {run.spec or run.target.name}. Name two single runs.")
    return [by_name[run.spec] for run in runs]
