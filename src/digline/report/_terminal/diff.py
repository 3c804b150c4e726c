"""Several targets in the terminal: their figures, the differences that are more than chance, and which to choose."""

from collections.abc import Iterator

from rich.console import RenderableType

from digline.analysis import Diff
from digline.report._contrast_words import contrast
from digline.report._diff_words import assertion_cells, diff_headline, ranked, target_rows
from digline.report._terminal.run import MOST_SHOWN, heading, line, more
from digline.report._terminal.tables import MOST_PAIRS_IN_WORDS, filled
from digline.report._words import brief, plural

_MOST_ASSERTIONS_ACROSS = 4


def diff_lines(diff: Diff) -> Iterator[RenderableType]:
    yield filled(target_rows(diff))
    yield from _by_assertion(diff)
    yield from _differences(diff)
    yield line()
    for note in diff.notes:
        yield line(("Note   ", "yellow"), brief(note, 600))
    yield line((f"{brief(diff.runs[0].suite)}: {diff_headline(diff)}", "bold"))


def _by_assertion(diff: Diff) -> Iterator[RenderableType]:
    cells = {item.target: assertion_cells(item) for item in ranked(diff)}
    names = list(dict.fromkeys(name for found in cells.values() for name in found))
    if len(names) < 2:
        return
    yield from heading("Score and pass rate by assertion")
    for start in range(0, min(len(names), MOST_SHOWN), _MOST_ASSERTIONS_ACROSS):
        shown = names[start : start + _MOST_ASSERTIONS_ACROSS]
        rows = [[target, *(found.get(name, "–") for name in shown)] for target, found in cells.items()]
        yield filled([["Target", *(brief(name, 40) for name in shown)], *rows])
    yield from more(len(names), "assertions")


def _differences(diff: Diff) -> Iterator[RenderableType]:
    if not diff.contrasts:
        return
    yield from heading("Between targets")
    is_short = len(diff.contrasts) <= MOST_PAIRS_IN_WORDS
    shown = [item for item in diff.contrasts if item.decided or is_short]
    shown.sort(key=lambda item: (not item.decided, item.first != diff.best, item.p))
    for item in shown[:MOST_SHOWN]:
        yield line((f"  {brief(item.assertion, 60)}: ", "dim"), contrast(item, "case"))
    yield from more(len(shown), "differences that are more than chance")
    if undecided := len(diff.contrasts) - len(shown):
        yield line(f"  Too close to call: {undecided:,} of {plural(len(diff.contrasts), 'comparison')}.")
    if len(diff.contrasts) > 1:
        yield line(("  The tests are corrected for the number of pairs and assertions.", "dim"))
