"""The runs that one command makes or names."""

from collections.abc import Iterable, Sequence

from digline.analysis import Audit, Comparison, Diff, audit, diff
from digline.core import InputError, Run


class Runs(tuple[Run, ...]):
    """A tuple with one run for each target.

    Attributes:
        comparisons: Each run against its baseline, if they were run with `compare=True`. Otherwise empty.
    """

    comparisons: Sequence[Comparison]

    def __new__(cls, runs: Iterable[Run], comparisons: Sequence[Comparison] = ()) -> "Runs":
        made = super().__new__(cls, runs)
        made.comparisons = tuple(comparisons)
        return made

    def overview(self) -> Run | Audit | Diff:
        """What a report on them is about: audits' runs scored, other targets side by side, or else the one run."""
        if all(run.audit for run in self):
            return audit(*self)
        if len(self) > 1 or self[0].experiment:
            return diff(*self)
        return self[0]


def only(runs: Sequence[Run], why: str) -> Run:
    if len(runs) > 1:
        choices = "; ".join(f"{run.id} ({run.spec})" for run in runs)
        kind = "audit" if runs[0].audit else "experiment"
        raise InputError(f"{why}, and this {kind} has {len(runs)}. Name one: {choices}.")
    return runs[0]
