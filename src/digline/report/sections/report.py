"""What a report's sections are made from: the runs, what their targets are called, and their baselines."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from digline.analysis import Audit, Comparison, Diff
from digline.analysis.findings import Causes, Preference
from digline.analysis.gate import deciding, status_of
from digline.core import Run
from digline.core.values import STATUSES, History
from digline.report.document import Link, Span, Target
from digline.report.words.headlines import Headline, comparison_headline, run_headline
from digline.report.words.phrases import plain_names, short_names, target_of

if TYPE_CHECKING:
    from digline.report.sheets import MarkedSheet

Subject = Run | Comparison | Diff
_MOST_WITH_LONG_NAMES = 3


@dataclass(frozen=True)
class TargetRun(Target):
    """One target of a report, with its run.

    Attributes:
        run: Its run.
        comparison: That run against its baseline, if it was compared.
        promoted: The run that its baseline was made from, which has the answers. A redacted run has none.
    """

    run: Run
    comparison: Comparison | None = None
    promoted: Run | None = None

    @cached_property
    def headline(self) -> Headline:
        """Its own verdict in words."""
        return comparison_headline(self.comparison) if self.comparison else run_headline(self.run)

    @cached_property
    def tone(self) -> str:
        """`pass`, `fail` or `error`, as its own exit code would be."""
        return status_of([self.comparison or self.run])

    @property
    def badge(self) -> Span:
        """Its own verdict in a few words. A green with a reservation is not shown as a green."""
        return Span(self.headline.answer, "error" if self.headline.qualified else self.tone)


class Report:
    """What to report on.

    Args:
        subject: A run, a comparison, or several targets side by side.
        comparisons: Each of its runs against its baseline.
        history: The stored runs, for the trend.
        promoted: The runs that the baselines were made from.
        agreement: For each run whose answers people have labelled, what that says of its judges.
        gates: Whether an exit code follows from it. If not, the verdict on several targets is only their ranking.

    Attributes:
        subject: The run, or the targets side by side.
        runs: The subject's runs.
        targets: Each run's target, in the same order.
        findings: The causes of their failures, or a judge's preference between them. Set it to have them shown.
        is_audit: Whether the cases are an audit's questions, and the targets its models.
        is_one_run: Whether the subject is a run or its comparison, with nothing side by side.
    """

    def __init__(
        self,
        subject: Subject,
        comparisons: Sequence[Comparison] = (),
        history: History | None = None,
        promoted: Sequence[Run] = (),
        agreement: Sequence["MarkedSheet"] = (),
        gates: bool = True,
    ) -> None:
        if isinstance(subject, Comparison):
            comparisons = [subject]
            subject = subject.run
        self.subject, self.comparisons, self.history = subject, comparisons, history
        self.agreement, self.gates, self._promoted = agreement, gates, promoted
        self.findings: Sequence[Causes | Preference] = ()
        self.runs = subject.runs if isinstance(subject, Diff) else [comparisons[0].run if comparisons else subject]
        self.is_audit, self.is_one_run = isinstance(subject, Audit), isinstance(subject, Run)
        full = [item.target for item in subject.targets] if isinstance(subject, Diff) else [target_of(subject)]
        names = plain_names(full) if len(full) <= _MOST_WITH_LONG_NAMES else short_names(full)
        by_id = {run.id: run for run in promoted if run.id}
        self.targets = []
        for index, (name, run, part) in enumerate(zip(full, self.runs, deciding(self.runs, comparisons), strict=True)):
            compared = part if isinstance(part, Comparison) else None
            earlier = by_id.get(compared.baseline.id) if compared and not run.redacted else None
            self.targets.append(TargetRun(index, name, names[name], run, compared, earlier))

    @property
    def every_run(self) -> list[Run]:
        """Its own runs, their baselines, and the runs that those were made from."""
        return [*self.runs, *(item.baseline for item in self.comparisons), *self._promoted]

    def worst_first(self) -> list[TargetRun]:
        """The targets that failed, then those in error, then the greens with a reservation, then the rest."""
        return sorted(self.targets, key=lambda target: (STATUSES.index(target.tone), not target.headline.qualified))

    def who(self, target: TargetRun) -> TargetRun | str:
        """The target, to start a sentence with, if there are several. Otherwise nothing."""
        return target if len(self.targets) > 1 else ""

    def link(self, target: TargetRun, **filters: str) -> Link:
        """A link to those of one target's cases that match the filters."""
        return Link({**filters, "target": target.index if len(self.targets) > 1 else None})
