"""Several targets in the terminal: their figures, the differences that are more than chance, and which to choose."""

from collections.abc import Iterator
from math import isclose

from rich.console import RenderableType

from digline.analysis import Diff
from digline.report._audit_table import slice_rows
from digline.report._contrast_words import MOST_PAIRS_IN_WORDS, contrast, listed
from digline.report._diff_words import assertion_cells, diff_headline, ranked, target_rows
from digline.report._language import tr, tr_n
from digline.report._terminal.run import MOST_SHOWN, heading, line
from digline.report._terminal.tables import caveat_lines, filled, first_slices, rest_in_json
from digline.report._words import brief

_MOST_ASSERTIONS_ACROSS = 4


def diff_lines(diff: Diff) -> Iterator[RenderableType]:
    yield filled(_target_rows(diff))
    yield from _by_assertion(diff)
    yield from _by_field(diff)
    yield from _differences(diff)
    yield line()
    yield from caveat_lines(diff.caveats)
    yield line((f"{brief(diff.runs[0].suite)}: {diff_headline(diff)}", "bold"))


def _target_rows(diff: Diff) -> list[list[str]]:
    """Where every score is the pass rate again, as with one check that passes or fails, it gets no column."""
    rows = list(target_rows(diff))
    if all(item.pass_rate and isclose(item.score or 0.0, item.pass_rate.value) for item in diff.targets):
        return [[target, *rest] for target, _score, *rest in rows]
    return rows


def _by_assertion(diff: Diff) -> Iterator[RenderableType]:
    cells = {item.target: assertion_cells(item) for item in ranked(diff)}
    names = list(dict.fromkeys(name for found in cells.values() for name in found))
    if len(names) < 2:
        return
    yield from heading(tr("Score and pass rate by assertion"))
    for start in range(0, min(len(names), MOST_SHOWN), _MOST_ASSERTIONS_ACROSS):
        shown = names[start : start + _MOST_ASSERTIONS_ACROSS]
        rows = [[target, *(found.get(name, "–") for name in shown)] for target, found in cells.items()]
        yield filled([[tr("Target"), *(brief(name, 40) for name in shown)], *rows])
    yield from rest_in_json(len(names), MOST_SHOWN)


def _by_field(diff: Diff) -> Iterator[RenderableType]:
    targets = ranked(diff)
    for field in targets[0].by:
        if rows := slice_rows([item.by[field] for item in targets]):
            yield from heading(tr("Pass rate by {field}", field=brief(field, 60)))
            body = ([title, *cells] for title, cells in first_slices(field, rows))
            yield filled([["", *(item.target for item in targets)], *body])


def _differences(diff: Diff) -> Iterator[RenderableType]:
    if not diff.contrasts:
        return
    yield from heading(tr("Between targets"))
    is_short = len(diff.contrasts) <= MOST_PAIRS_IN_WORDS
    with_best = [item for item in diff.contrasts if diff.best in (item.first, item.second)]
    shown = list(diff.contrasts) if is_short else [item for item in with_best if item.decided]
    shown.sort(key=lambda item: (not item.decided, item.first != diff.best, item.p))
    for item in shown[:MOST_SHOWN]:
        yield line((f"  {brief(item.assertion, 60)}: ", "dim"), contrast(item, of_cases=True))
    yield from rest_in_json(len(shown), MOST_SHOWN)
    if not is_short:
        told_apart = {diff.best, *(item.first for item in shown), *(item.second for item in shown)}
        compared = {name for item in with_best if item.difference is not None for name in (item.first, item.second)}
        if level := [item.target for item in ranked(diff) if item.target in compared - told_apart]:
            yield line("  ", tr("Too close to call against {best}: {names}.", best=diff.best, names=listed(level)))
        if others := sum(item.decided for item in diff.contrasts) - len(shown):
            sentence = tr_n(
                "Among the others, {n} difference is more than chance; --json has it.",
                "Among the others, {n} differences are more than chance; --json has them.",
                others,
            )
            yield line("  ", sentence)
    if shown:
        yield line("  ", (tr("Each range is the 95% interval of the difference."), "dim"))
    if len(diff.contrasts) > 1:
        yield line("  ", (tr("The tests are corrected for the number of pairs and assertions."), "dim"))
