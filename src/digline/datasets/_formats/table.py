"""A CSV or TSV file, as a spreadsheet saves it or a person types it, to rows of text."""

import csv
import re
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from digline.core import InputError
from digline.datasets._formats.files import check_file, read_text
from digline.datasets._formats.header import ROWS_SEARCHED, count_known, csv_rows, find_header
from digline.datasets._formats.names import column_name
from digline.datasets._formats.records import Problem

_SEPARATOR_LINE = re.compile(r'"?sep=([^\w" ])"?[,;\t ]*', re.IGNORECASE)


class Row(NamedTuple):
    """`line` is where the row starts in the file, and `number` is what a spreadsheet shows beside it."""

    line: int
    number: int
    cells: dict[str, str]

    @property
    def place(self) -> str:
        return _place(self.line, self.number)


class Table(NamedTuple):
    """`columns` maps each normalised name to its heading as typed, in the file's order."""

    columns: dict[str, str]
    header_line: int
    rows: list[Row]


def read_table(path: str | PathLike[str], known_columns: Iterable[str], errors: str = "strict") -> Table:
    """The rows below the header, without the empty ones. Every row has every column, as trimmed text.

    Column names are lower-cased, with `_` for spaces and hyphens. `known_columns` helps to find the header and the
    separator, and none of them has to be present. Raises one `InputError` that lists every malformed row.
    """
    check_file(Path(path))
    table, problems = scan_table(Path(path), known_columns, errors)
    if problems:
        raise InputError(*(message for _, message in sorted(problems)))
    return table


def scan_table(path: Path, known_columns: Iterable[str], errors: str = "strict") -> tuple[Table, list[Problem]]:
    """As `read_table`, but returns the sound rows along with the problems of the others."""
    lines = read_text(path, errors).split("\n")
    separators, hidden = "\t,;" if path.suffix.lower() == ".tsv" else ",;\t", 0
    if declared := _SEPARATOR_LINE.fullmatch(lines[0]):
        separators, hidden, lines = declared[1], 1, lines[1:]
    known = {column_name(name) for name in known_columns}
    separator, rows_above = find_header(lines, separators, known)

    problems: list[Problem] = []

    def report(line: int, number: int, message: str) -> None:
        problems.append((line, f"{path}, {_place(line, number)}: {message}"))

    found = []
    for line, number, cells in _split(lines, separator, hidden):
        if isinstance(cells, str):
            report(line, number, cells)
        elif number > rows_above and any(cells):
            found.append((line, number, cells))
    if not found or (problems and problems[0][0] < found[0][0]):
        raise InputError(*[message for _, message in problems] or [f"{path}: is empty. Add a header and some rows."])

    (header_line, header_number, headings), *body = found
    names = [column_name(heading) for heading in headings]
    named = max(at for at, name in enumerate(names, 1) if name)
    for name in dict.fromkeys(name for name in names if name and names.count(name) > 1):
        report(header_line, header_number, f"has the column {name!r} more than once. Rename or remove one.")

    # One row with a spare empty cell may have been shifted by a stray separator. All rows alike have not.
    widths = {named, len(names)}
    if len(body) > 1 and len({len(cells) for _, _, cells in body}) == 1 and len(body[0][2]) > named:
        widths.add(len(body[0][2]))
    unnamed = [at for at, name in enumerate(names) if not name]
    unrecognised = known.isdisjoint(names)
    rows = []
    for line, number, cells in body:
        if len(cells) not in widths or any(cells[len(names) :]):
            report(line, number, _uneven(len(cells), len(names), header_line, separator))
        elif cells == headings:
            report(line, number, "repeats the header. Delete this row.")
        elif unrecognised and number <= ROWS_SEARCHED and count_known(cells, known) > 1:
            advice = "If it is the header, delete the rows above it."
            report(line, number, f"looks more like the header than line {header_line} does. {advice}")
        else:
            for at in [at for at in unnamed if at < len(cells) and cells[at]]:
                unnamed.remove(at)
                advice = "Name the column or delete it; if the header is a title, delete that."
                report(line, number, f"column {at + 1} has a value but no name on line {header_line}. {advice}")
            row = dict(zip(names, cells, strict=False))
            row.pop("", None)
            rows.append(Row(line, number, row))
    columns = {name: heading for name, heading in zip(names, headings, strict=True) if name}
    return Table(columns, header_line, rows), problems


def _split(lines: list[str], separator: str, hidden: int) -> Iterator[tuple[int, int, list[str] | str]]:
    """Each row's line, number and cells. Broken quoting ends it with a message, as no later row can be trusted."""
    reader = csv_rows(lines, separator)
    line, number = 1 + hidden, 1
    try:
        for cells in reader:
            yield line, number, [cell.strip() for cell in cells]
            line, number = reader.line_num + 1 + hidden, number + 1
    except csv.Error as error:
        if "end of data" in str(error):
            cause = "has an unclosed quote"
        else:
            cause = f"has an unclosed quote, or text after a closing quote on line {reader.line_num + hidden}"
        yield line, number, f'{cause}. Put the whole cell in quotes, and write a quote inside it as "".'


def _uneven(cells: int, columns: int, header_line: int, separator: str) -> str:
    if cells < columns:
        advice = f"Add a {separator!r} for each empty cell, and put a cell that holds a line break in quotes."
    else:
        advice = f"Put a cell that holds {separator!r} in quotes; if line {header_line} is a title, delete it."
    return f"has {cells} cell{'s' * (cells != 1)}, but the header on line {header_line} has {columns}. {advice}"


def _place(line: int, number: int) -> str:
    return f"line {line}" if line == number else f"line {line} (row {number})"
