"""An audit's figures as rows of text, with a column for each target."""

from collections.abc import Callable, Iterator

from digline.analysis import Audit
from digline.analysis._scorecard import Calibration, Scorecard, Slice
from digline.report._audit_words import coverage
from digline.report._words import duration, money, percent, plural, with_interval

Row = tuple[str, list[str]]

_ASKED_BY = {"questions": "native"}


def _calibrated(show: Callable[[Calibration], str]) -> Callable[[Scorecard], str | None]:
    return lambda card: show(card.calibration) if card.calibration else None


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in counts.items())


def _asked_by(card: Scorecard) -> str:
    ways = {_ASKED_BY.get(way, way): number for way, number in card.asked_by.items()}
    return next(iter(ways)) if len(ways) == 1 else _counts(ways)


_FIGURES: dict[str, Callable[[Scorecard], str | None]] = {
    "Accuracy (95% interval)": lambda card: with_interval(card.accuracy),
    "Right": lambda card: f"{card.right:,} of {card.graded:,}",
    "Commonest answer gets": lambda card: None if card.majority is None else percent(card.majority),
    "Wrong": lambda card: f"{card.wrong:,}",
    "Unreadable": lambda card: f"{card.unreadable:,}" if card.confusion else None,
    "Errors": lambda card: f"{card.errors:,}",
    "Ungraded": lambda card: f"{card.ungraded:,}",
    "Skipped": lambda card: f"{card.skipped:,}" if card.skipped else None,
    "Failures by severity": lambda card: _counts(dict(card.failures_by_severity)),
    "Open scenarios passed": lambda card: f"{card.open_passed:,} of {card.open_judged:,}" if card.open_judged else None,
    "Macro-F1": lambda card: None if card.macro_f1 is None else f"{card.macro_f1:.3f}",
    "Asked by": _asked_by,
    "Brier score (0 to 2)": _calibrated(lambda found: f"{found.brier:.3f}"),
    "Log loss": _calibrated(lambda found: f"{found.log_loss:.3f}"),
    "Calibration error": _calibrated(lambda found: f"{found.ece:.3f}"),
    "Changed when shuffled": lambda card: (
        f"{card.shuffle_changed:,} of {card.shuffle_asked:,} ({percent(card.shuffle_changed / card.shuffle_asked)})"
        if card.shuffle_asked
        else None
    ),
    "Latency (median, 95th)": lambda card: (
        None
        if card.latency_median_ms is None
        else f"{duration(card.latency_median_ms)}, {duration(card.latency_p95_ms)}"
    ),
    "Cost": lambda card: money(card.cost_usd),
    "Cost per right answer": lambda card: money(card.cost_per_right_usd) if card.right else None,
}


def figure_rows(audit: Audit) -> Iterator[Row]:
    """A row that no target has a figure for is left out."""
    for title, figure in _FIGURES.items():
        cells = [figure(card) for card in audit.scorecards]
        if any(cells):
            yield title, [cell or "–" for cell in cells]


def slice_rows(audit: Audit, by: str) -> Iterator[Row]:
    """Accuracy `by_category` or `by_language`. One slice alone would repeat the total."""
    slices: list[dict[str, Slice]] = [getattr(card, by) for card in audit.scorecards]
    names = sorted({name for found in slices for name in found})
    for name in names if len(names) > 1 else ():
        cells = [found.get(name) for found in slices]
        yield name, [f"{percent(cell.accuracy.value)} of {cell.graded:,}" if cell else "–" for cell in cells]


def calibration_notes(audit: Audit) -> Iterator[str]:
    for card in audit.scorecards:
        if (found := card.calibration) is None:
            continue
        sentences = [f"{card.target}: {coverage(found)}."]
        if found.answers < card.graded:
            sentences.append(f"Only {found.answers:,} of its {card.graded:,} graded answers have probabilities.")
        if found.zeros:
            times = plural(found.zeros, "time")
            sentences.append(f"It gave the accepted option probability 0 {times}; log loss counts that as 1e-15.")
        yield " ".join(sentences)
