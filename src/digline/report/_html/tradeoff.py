"""Quality against cost, or against latency where the costs do not tell the targets apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from digline.analysis import Audit, Diff
from digline.analysis._intervals import Estimate
from digline.report._contrast_words import listed
from digline.report._html.axes import Axis, amount_axis, share_axis
from digline.report._html.targets import Target, targets_of
from digline.report._language import tr
from digline.report._words import duration, money, percent

_LETTER_WIDTH, _LETTER_HEIGHT = 0.042, 0.06
"""The room that a target's letter takes, as a share of the chart."""


class Point(NamedTuple):
    """One target's quality, and what an answer takes: its cost or its latency, as a number and in words."""

    target: Target
    quality: Estimate
    amount: float
    shown: str


@dataclass(frozen=True, slots=True)
class Tradeoff:
    """A chart of quality against what an answer takes.

    Attributes:
        title: Its heading.
        across_title: What the horizontal axis measures.
        across: The horizontal axis.
        up: The vertical axis.
        points: The targets that can be drawn.
        notes: What was left out, and why.
    """

    title: str
    across_title: str
    across: Axis
    up: Axis
    points: Sequence[Point]
    notes: Sequence[str]

    def letters(self) -> list[tuple[Target, float, float]]:
        """Where each target's letter goes, from 0 to 1: beside its point, and clear of the other points and letters."""
        places = [(self.across.place(point.amount), self.up.place(point.quality.value)) for point in self.points]
        taken, found = list(places), []
        for point, (x, y) in zip(self.points, places, strict=True):
            step = _LETTER_WIDTH if x < 0.7 else -_LETTER_WIDTH
            while any(abs(x - x2) < 0.9 * _LETTER_WIDTH and abs(y - y2) < _LETTER_HEIGHT for x2, y2 in taken):
                x += step
            taken.append((x, y))
            found.append((point.target, x, y))
        return found


def tradeoff(subject: Audit | Diff) -> Tradeoff | None:
    """`None` if neither their costs nor their latencies tell the targets apart."""
    if isinstance(subject, Audit):
        figures = [(card.accuracy, card.cost_per_answer_usd, card.latency_median_ms) for card in subject.scorecards]
    else:
        figures = [(item.pass_rate, item.cost_per_answer_usd, item.latency_median_ms) for item in subject.targets]
    targets = targets_of(subject)
    by_cost = _points(targets, [(quality, cost) for quality, cost, _ in figures], money)
    if _differ(by_cost):
        return _chart(tr("Quality against cost"), tr("Cost per answer"), targets, by_cost, money, [])
    by_latency = _points(targets, [(quality, latency) for quality, _, latency in figures], duration)
    if not _differ(by_latency):
        return None
    why = tr("Cost is not drawn: it is not known to differ between the targets.")
    return _chart(tr("Quality against latency"), tr("Median latency"), targets, by_latency, duration, [why])


def _points(
    targets: Sequence[Target], figures: Sequence[tuple[Estimate | None, float | None]], label: Callable[[float], str]
) -> list[Point]:
    return [
        Point(target, quality, amount, label(amount))
        for target, (quality, amount) in zip(targets, figures, strict=True)
        if quality is not None and amount is not None
    ]


def _differ(points: Sequence[Point]) -> bool:
    return len({point.shown for point in points}) > 1


def _chart(
    title: str,
    across_title: str,
    targets: Sequence[Target],
    points: Sequence[Point],
    label: Callable[[float], str],
    notes: list[str],
) -> Tradeoff:
    across = amount_axis([point.amount for point in points], label)
    up = share_axis([end for point in points for end in (point.quality.low, point.quality.high)], percent)
    drawn = {point.target.index for point in points}
    if missing := [target.short for target in targets if target.index not in drawn]:
        notes.append(tr("Not drawn, since a figure is unknown: {names}.", names=listed(missing)))
    if across.is_logarithmic:
        notes.append(tr("The horizontal axis is logarithmic."))
    return Tradeoff(title, across_title, across, up, points, notes)
