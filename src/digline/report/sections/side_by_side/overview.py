"""The ranking: each target's figures, by assertion and by field, and its quality against its cost."""

from collections.abc import Callable, Iterator, Sequence
from math import isclose

from digline.analysis import Audit, Diff
from digline.analysis.ranking import AssertionRate, Figures
from digline.analysis.stats import NO_VALUE, Slice, in_order
from digline.report.axes import amount_axis, share_axis
from digline.report.document import (
    Block,
    Columns,
    Intervals,
    Link,
    Medium,
    Note,
    Plot,
    Point,
    Section,
    Series,
    Span,
    Table,
    Target,
    Words,
    only,
)
from digline.report.sections.side_by_side.headline import costs_differ
from digline.report.sections.side_by_side.wording import decimal, is_about_questions, joined, part_of, table_of
from digline.report.words.language import numeral, tr
from digline.report.words.phrases import duration, money, percent, unit_price, with_interval


def intervals(diff: Diff, targets: Sequence[Target]) -> Section:
    """Each target's pass rate with its interval, as a chart."""
    guides = [card.majority for card in diff.scorecards] if isinstance(diff, Audit) else [None] * len(targets)
    rows = [(target, diff.targets[target.index].pass_rate, guides[target.index]) for target in targets]
    if is_about_questions(diff):
        legend = tr(
            "The mark is the share of right answers. The band is where the true share probably lies (a 95% interval)."
        )
    else:
        legend = tr(
            "The mark is the share of the cases that passed. "
            "The band is where the true share probably lies (a 95% interval)."
        )
    guide = tr("The dashed line is what always giving the commonest answer would get.") if any(guides) else ""
    return only(Medium.PAGE, Intervals(rows), Note((legend, guide)))


def ranking(diff: Diff, targets: Sequence[Target]) -> Section:
    """A row for each target."""
    rows = [_row(diff, target) for target in targets]
    blocks: list[Block] = [table_of(rows, first=None, spare=[tr("Median latency"), tr("Score")])]
    if len(targets) > 1 and any(item.graded < diff.cases for item in diff.targets):
        blocks.append(Note(tr("The ranking is on what every target was asked, and counts an error as a failure.")))
    if any(run.samples > 1 for run in diff.runs):
        blocks.append(Note(tr("With samples, each case counts by the share of its answers that passed.")))
    return Section(tr("Side by side") if len(targets) > 1 else tr("Figures"), blocks, id="side-by-side")


def _row(diff: Diff, target: Target) -> dict[str, Words]:
    item, of_questions = diff.targets[target.index], is_about_questions(diff)
    row: dict[str, Words] = {
        tr("Target"): (target, Span(_tag(diff, target.name), "tag")),
        tr("Right") if of_questions else tr("Passed"): part_of(item.passed, item.graded),
        tr("Accuracy (95% interval)") if of_questions else tr("Pass rate (95% interval)"): with_interval(
            item.pass_rate
        ),
    }
    if any(each.pass_rate and not isclose(each.score or 0.0, each.pass_rate.value) for each in diff.targets):
        row[tr("Score")] = decimal(item.score)
    if isinstance(diff, Audit):
        card = diff.scorecards[target.index]
        row[tr("Brier score")] = decimal(card.calibration.brier if card.calibration else None)
        row[tr("Unreadable")] = numeral(card.unreadable) if card.choices_known else "–"
        row[tr("Changed when shuffled")] = changed_when_shuffled(diff, target.index) or "–"
    row[tr("Errors")] = numeral(item.errors)
    row[tr("Not run")] = numeral(diff.runs[target.index].not_run)
    row[tr("Cost per answer")] = unit_price(item.cost_per_answer_usd)
    row[tr("Median latency")] = duration(item.latency_median_ms)
    return row


def changed_when_shuffled(audit: Audit, index: int) -> Span | None:
    """How many of one target's answers changed with the options' order, if it was asked in two orders."""
    changed, asked = audit.answers[index].changed_when_shuffled(), audit.scorecards[index].shuffle_asked
    link = Link({"target": index}, changed, tr("Changed when shuffled")) if changed else None
    return Span(part_of(len(changed), asked), link=link) if asked else None


def _tag(diff: Diff, name: str) -> str:
    if name in diff.disqualified:
        return ""
    if name == diff.cheapest and costs_differ(diff):
        return tr("Recommended")
    return tr("Best") if list(diff.contenders) == [name] and any(item.decided for item in diff.contrasts) else ""


def by_target(corner: str, rows: Sequence[tuple[Words, Sequence[Words]]], targets: Sequence[Target]) -> Table:
    """A column for each of `targets`. Each row is a title, and a cell for each run in the order of the runs."""
    body = [[title, *(cells[target.index] for target in targets)] for title, cells in rows]
    return Table([corner, *targets], body, first=40, layout="targets")


def breakdowns(diff: Diff, targets: Sequence[Target]) -> Iterator[Section]:
    """The figures of each assertion, if there are several, and then the pass rate by each field."""
    if len(diff.marks.by_assertion) > 1:
        each = zip(*(item.assertions for item in diff.targets), strict=True)
        rows = [(found[0].name, [_assertion_cell(item) for item in found]) for found in each]
        yield Section(tr("Score and pass rate by assertion"), [by_target(tr("Assertion"), rows, targets)], id="scores")
    usual = {"group": tr("group"), "category": tr("category"), "language": tr("language"), "type": tr("type")}
    for field in diff.targets[0].by:
        slices, name = [item.by[field] for item in diff.targets], usual.get(field, field)
        rows = [
            (tr("(none)") if value == NO_VALUE else value, [_slice_cell(found.get(value)) for found in slices])
            for value in in_order({value for found in slices for value in found})
        ]
        title = (
            tr("Accuracy by {field}", field=name)
            if is_about_questions(diff)
            else tr("Pass rate by {field}", field=name)
        )
        yield Section(title, [by_target(name[:1].upper() + name[1:], rows, targets)])


def _assertion_cell(item: AssertionRate) -> str:
    if item.pass_rate is None:
        return "–"
    rate, graded = percent(item.pass_rate.value), numeral(item.graded)
    return tr("{score}, {rate} of {graded}", score=decimal(item.mean), rate=rate, graded=graded)


def _slice_cell(cell: Slice | None) -> str:
    return tr("{part} of {whole}", part=percent(cell.accuracy.value), whole=numeral(cell.graded)) if cell else "–"


def tradeoff(diff: Diff, targets: Sequence[Target]) -> Section:
    """Quality against cost, or against latency where the costs do not tell the targets apart."""
    if blocks := list(_against(diff, targets, tr("Cost per answer"), lambda item: item.cost_per_answer_usd, money)):
        return Section(tr("Quality against cost"), blocks, media=Medium.PAGE)
    if blocks := list(_against(diff, targets, tr("Median latency"), _latency, duration)):
        blocks.append(Note(tr("Cost is not drawn: it is not known to differ between the targets.")))
    return Section(tr("Quality against latency"), blocks, media=Medium.PAGE)


def _latency(item: Figures) -> float | None:
    """In whole milliseconds, as the axis labels it."""
    return item.latency_median_ms and round(item.latency_median_ms)


def _against(
    diff: Diff,
    targets: Sequence[Target],
    title: str,
    amount_of: Callable[[Figures], float | None],
    label: Callable[[float], str],
) -> Iterator[Block]:
    """Nothing, unless the amount tells some targets apart."""
    points = {}
    for target in targets:
        rate, amount = diff.targets[target.index].pass_rate, amount_of(diff.targets[target.index])
        if rate is not None and amount is not None:
            points[target.index] = Point(amount, rate.value, interval=(rate.low, rate.high))
    if len({label(point.x) for point in points.values()}) < 2:
        return
    drawn = sorted((target for target in targets if target.index in points), key=lambda target: points[target.index].x)
    quality = tr("Accuracy") if is_about_questions(diff) else tr("Pass rate")
    plot = Plot(
        tr("Each target's quality against what its answers take. A table of the figures follows."),
        amount_axis([point.x for point in points.values()], label),
        share_axis([end for point in points.values() for end in point.interval or ()], percent),
        [Series([points[target.index]], target) for target in drawn],
        across_title=title,
        up_title=quality,
        lettered=True,
    )
    rows: list[list[Words]] = [[one, percent(points[one.index].y), label(points[one.index].x)] for one in drawn]
    yield Columns([plot, Table([tr("Target"), quality, title], rows, None)])
    notes = [tr("Higher and further left is better. Each line is a 95% interval.")]
    if missing := [target.short for target in targets if target.index not in points]:
        notes.append(tr("Not drawn, since a figure is unknown: {names}.", names=joined(missing)))
    if plot.across.is_logarithmic:
        notes.append(tr("The horizontal axis is logarithmic."))
    yield Note(tuple(notes))
