"""A sheet, as a spreadsheet saves it or a person types it, to rows of text under their headings."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from digline.core import InputError
from digline.datasets.formats.files import check_file
from digline.datasets.formats.grid import ROWS_SEARCHED, Grid, count_known, header_row, read_csv
from digline.datasets.formats.names import column_name, folded
from digline.datasets.formats.records import Entry, Problem, Records, input_error

WORKBOOKS = (".xlsx", ".xlsm")
SHEETS = (".csv", ".tsv", *WORKBOOKS)

_FORMULA_ERRORS = frozenset({"#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!"})
_TOTALS = frozenset({"total", "totals", "grand total", "sum"})
_FIGURE = re.compile(r"[-+\d\s.,%]*")


class Table(NamedTuple):
    """Rows under their headings.

    Attributes:
        columns: Each normalised name and its heading as typed, in the file's order.
        header: The row of headings. Its position is 0 if the file has none.
        rows: The rows that are not empty. The value of each has every column's cell, by its normalised name.
    """

    columns: dict[str, str]
    header: Entry
    rows: list[Entry]


def read_table(path: str | PathLike[str], known_columns: Iterable[str], errors: str = "strict") -> Table:
    """The rows below the header, without the empty ones. Every row has every column, as trimmed text.

    Column names are lower-cased, with `_` for spaces and hyphens. `known_columns` helps to find the header and the
    separator, and none of them has to be present. Raises one `InputError` that lists every malformed row.
    """
    check_file(Path(path))
    known = {column_name(name) for name in known_columns}
    records = Records(str(path), "row", "")
    table = table_of(read_grid(Path(path), known, errors=errors), records, known)
    records.raise_problems()
    return table


def read_grid(path: Path, known: Set[str], sheet: str | None = None, errors: str = "strict") -> Grid:
    """The cells of a CSV or TSV file, or of one sheet of a workbook."""
    if path.suffix.lower() in WORKBOOKS:
        from digline.datasets.formats.workbook import read_workbook

        return read_workbook(path, known, sheet)
    return read_csv(path, known, errors)


def table_of(
    grid: Grid, records: Records, known: Set[str], headings: Sequence[str] | None = None, *, skip_unnamed: bool = False
) -> Table:
    """The sound rows.

    Args:
        grid: The cells.
        records: Takes the problems of the other rows.
        known: Column names that help to find the header.
        headings: The columns of a file that has no header.
        skip_unnamed: Leave out a column with no heading, such as the row numbers that pandas saves.
    """
    header, body = _header_and_body(grid, known, headings)
    names = [column_name(heading) for heading in header.value]
    table = Table({name: typed for name, typed in zip(names, header.value, strict=True) if name}, header, [])
    records.problems += grid.problems
    for name, times in Counter(names).items():
        if name and times > 1:
            records.report(header, (), f"has the column {name!r} more than once. Rename or remove one.")
    widths = _sound_widths(names, body)
    unnamed = set() if skip_unnamed else {at for at, name in enumerate(names) if not name}
    may_be_a_title = headings is None and known.isdisjoint(names)
    last_searched = grid.rows[:ROWS_SEARCHED][-1].position
    for row in body:
        cells = row.value
        if len(cells) not in widths or any(cells[len(names) :]):
            records.report(row, (), _uneven(len(cells), header, grid.separator))
        elif cells == header.value:
            records.report(row, (), "repeats the header. Delete this row.")
        elif may_be_a_title and row.position <= last_searched and count_known(cells, known) > 1:
            advice = "If it is the header, delete the rows above it."
            records.report(row, (), f"looks more like the header than {header.place} does. {advice}")
        else:
            for at in sorted(at for at in unnamed if at < len(cells) and cells[at]):
                unnamed.remove(at)
                advice = "Name the column or delete it; if the header is a title, delete that."
                records.report(row, (), f"column {at + 1} has a value but no name on {header.place}. {advice}")
            table.rows.append(
                row._replace(value={name: cell for name, cell in zip(names, cells, strict=False) if name})
            )
    return table


def _header_and_body(grid: Grid, known: Set[str], headings: Sequence[str] | None) -> tuple[Entry, list[Entry]]:
    rows_above = header_row([row.value for row in grid.rows[:ROWS_SEARCHED]], known) if headings is None else 0
    rows = [row for row in grid.rows[rows_above:] if any(row.value)]
    if grid.problems and (not rows or grid.problems[0].position < rows[0].position):
        raise input_error(grid.file, grid.problems)
    if not rows:
        raise InputError(f"{grid.file}: is empty. Add a header and some rows.")
    if headings is None:
        return rows[0], rows[1:]
    return Entry(0, "", list(headings)), rows


def _sound_widths(names: list[str], body: list[Entry]) -> set[int]:
    """How many cells a row may have. Spare cells point to a stray separator, unless every row has as many."""
    named = max((at for at, name in enumerate(names, 1) if name), default=0)
    widths = {named, len(names)}
    found = {len(row.value) for row in body}
    if len(body) > 1 and len(found) == 1 and min(found) > named:
        widths |= found
    return widths


def _uneven(width: int, header: Entry, separator: str | None) -> str:
    cells, columns = "1 cell" if width == 1 else f"{width} cells", len(header.value)
    if not header.position:
        return f"has {cells}, but {columns} columns are named. Correct the row, or the names."
    if width < columns:
        advice = f"Add a {separator!r} for each empty cell, and put a cell that holds a line break in quotes."
    else:
        advice = f"Put a cell that holds {separator!r} in quotes; if {header.place} is a title, delete it."
    return f"has {cells}, but the header on {header.place} has {columns}. {advice}"


def add_rows_as_typed(table: Table, records: Records) -> None:
    """Make each row an entry, with its cells under their headings as they were typed."""
    report_artifacts(table, records)
    for row in table.rows:
        records.entries.append(row._replace(value={table.columns[name]: cell for name, cell in row.value.items()}))


def report_artifacts(table: Table, records: Records) -> None:
    """Reports failed formulas and a row of totals, which would otherwise be sent to a model."""
    for row in table.rows:
        for name, cell in row.value.items():
            if len(cell) < 8 and cell in _FORMULA_ERRORS:
                message = f"holds the spreadsheet error {cell}. Retype it as text."
                records.problems.append(Problem(row.position, row.place, f"column {table.columns[name]!r}", message))
    if len(table.rows) > 1 and len(table.columns) > 1:
        last = table.rows[-1]
        words = [cell for cell in last.value.values() if not _FIGURE.fullmatch(cell)]
        if len(words) == 1 and folded(words[0]).rstrip(":") in _TOTALS:
            message = "looks like a row of totals. Delete it or, if it is not, move it up."
            records.report(last._replace(value=None), (), message)
