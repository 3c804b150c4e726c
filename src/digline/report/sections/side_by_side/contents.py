"""Which sections a report on several targets has, and in what order."""

from collections.abc import Iterator, Sequence

from digline.analysis import Audit, Diff
from digline.report.document import Block, Medium, Note, Section, Target
from digline.report.sections.side_by_side import overview, questions
from digline.report.sections.side_by_side.calibration import calibration
from digline.report.sections.side_by_side.caveats import caveat_notes
from digline.report.sections.side_by_side.confusion import by_label
from digline.report.sections.side_by_side.pairs import between_targets
from digline.report.sections.side_by_side.scorecards import before_and_after, closed_figures
from digline.report.sections.side_by_side.thresholds import trust
from digline.report.sections.side_by_side.wording import best_first
from digline.report.words.language import tr


def side_by_side(diff: Diff, targets: Sequence[Target]) -> Iterator[Block]:
    """All the sections, in order. `targets` are in the order of the runs."""
    ranked = best_first(diff, targets)
    if isinstance(diff, Audit):
        names = {target.name: target.short for target in targets}
        changes = [" ".join(before_and_after(item, names[item.target])) for item in diff.since_baseline]
        yield Section(tr("Since the baseline"), changes, id="since-baseline")
        yield Section("", questions.each_question(diff, ranked), media=Medium.VERBOSE)
    yield overview.ranking(diff, ranked)
    yield Section("", _details(diff, ranked), media=Medium.DETAILED)
    if isinstance(diff, Audit):
        yield questions.wrong_labels(diff)


def _details(diff: Diff, targets: Sequence[Target]) -> Iterator[Block]:
    yield overview.tradeoff(diff, targets)
    yield between_targets(diff, targets)
    if isinstance(diff, Audit):
        yield closed_figures(diff, targets)
        yield from calibration(diff, targets)
        yield Section(tr("When to trust each model"), trust(diff, targets), id="thresholds", media=Medium.PAGE)
    yield from overview.breakdowns(diff, targets)
    yield from by_label(diff, targets)


def beside_verdict(diff: Diff, targets: Sequence[Target]) -> Iterator[Block]:
    """What was left out, and on the page, each target's pass rate as a chart."""
    yield from caveat_notes(diff.caveats)
    if isinstance(diff, Audit) and any(run.partial for run in diff.runs):
        yield Note(tr("This audit asked only some of the pack's questions."))
    yield overview.intervals(diff, best_first(diff, targets))
