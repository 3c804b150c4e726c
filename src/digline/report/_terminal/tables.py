"""Tables in the terminal."""

from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import RenderableType
from rich.table import Table

from digline.analysis._contrasts import Contrast
from digline.report._contrast_words import pair_grid, short_names
from digline.report._terminal.run import line
from digline.report._words import brief

MOST_PAIRS_IN_WORDS = 6


def table(*titles: str) -> Table:
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for title in titles:
        made.add_column(line(title), overflow="fold")
    return made


def filled(rows: Iterable[Sequence[str]]) -> Table:
    """A table whose first row is its headings, and whose first column has names, kept whole if they can be."""
    titles, *body = rows
    made = table(*titles)
    made.columns[0].min_width = min(24, max((len(row[0]) for row in body), default=0))
    for row in body:
        made.add_row(*map(line, row))
    return made


def grid_lines(targets: Sequence[str], contrasts: Sequence[Contrast]) -> Iterator[RenderableType]:
    """Every pair at a glance. The columns are numbered, since names would not fit."""
    numbers = [str(number) for number in range(1, len(targets) + 1)]
    rows = zip(numbers, short_names(targets), pair_grid(targets, contrasts), strict=True)
    yield filled([["", *numbers], *([f"{number} {brief(name, 60)}", *cells] for number, name, cells in rows)])
