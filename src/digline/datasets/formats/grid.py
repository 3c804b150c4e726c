"""A sheet's cells before any row is taken for the header: reading CSV and TSV, and finding the header."""

import csv
import re
from collections.abc import Sequence, Set
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from digline.datasets.formats.files import MAX_BYTES, read_text
from digline.datasets.formats.names import column_name
from digline.datasets.formats.records import Entry, Problem

_SEPARATOR_LINE = re.compile(r'"?sep=([^\w" ])"?[,;\t ]*', re.IGNORECASE)
ROWS_SEARCHED = 30
_LONGEST_HEADING = 100


class Grid(NamedTuple):
    """Every row, empty ones too, as a list of trimmed texts. A workbook has no `separator`."""

    file: str
    rows: list[Entry]
    separator: str | None
    problems: list[Problem]


def read_csv(path: Path, known: Set[str], errors: str = "strict") -> Grid:
    """The cells of a CSV or TSV file. It stops at broken quoting, with a problem, as no later row can be trusted."""
    lines = read_text(path, errors).split("\n")
    separators = "\t,;" if path.suffix.lower() == ".tsv" else ",;\t"
    hidden = 0
    if declared := _SEPARATOR_LINE.fullmatch(lines[0]):
        separators, hidden, lines = declared[1], 1, lines[1:]
    separator = _find_separator(lines, separators, known)
    grid = Grid(str(path), [], separator, [])
    reader = _csv_rows(lines, separator)
    line, number = 1 + hidden, 1
    try:
        for cells in reader:
            rows = _whole_rows(lines[line - 1 - hidden : reader.line_num], cells) if separator == "\t" else [cells]
            for at, row in enumerate(rows):
                grid.rows.append(Entry(line + at, _place(line + at, number + at), [cell.strip() for cell in row]))
            line, number = reader.line_num + 1 + hidden, number + len(rows)
    except csv.Error as error:
        if "end of data" in str(error):
            cause = "has an unclosed quote"
        else:
            cause = f"has an unclosed quote, or text after a closing quote on line {reader.line_num + hidden}"
        message = f'{cause}. Put the whole cell in quotes, and write a quote inside it as "".'
        grid.problems.append(Problem(line, _place(line, number), "", message))
    return grid


def _place(line: int, number: int) -> str:
    """`line` is where a row starts in the file, and `number` is what a spreadsheet shows beside it."""
    return f"line {line}" if line == number else f"line {line} (row {number})"


def _whole_rows(lines: list[str], cells: list[str]) -> list[list[str]]:
    """The lines of a TSV file that were read as one row of `cells`, as rows of their own if each has every column.

    Many such files quote nothing, so a quotation mark that opens one text and another that ends a later one are text.
    """
    rows = [line.split("\t") for line in lines]
    are_whole = len(rows) > 1 and len(cells) > 1 and all(len(row) == len(cells) or not any(row) for row in rows)
    return rows if are_whole else [cells]


def _csv_rows(lines: Sequence[str], separator: str) -> Any:
    """A `csv.reader` that refuses broken quoting and takes a cell of any length."""
    # The limit belongs to the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    return csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True)


def _find_separator(lines: Sequence[str], separators: str, known: Set[str]) -> str:
    """The separator that gives the most known columns, then the most even rows. The first wins a tie."""

    def merit(separator: str) -> tuple[int, int, int]:
        rows: list[list[str]] = []
        with suppress(csv.Error):  # It is reported when the table is read.
            rows.extend(islice(_csv_rows(lines, separator), ROWS_SEARCHED))
        at = header_row(rows, known)
        header = rows[at] if at < len(rows) else []
        even = sum(len(row) == len(header) for row in rows[at:]) if len(header) > 1 else 0
        return count_known(header, known), even, _filled(header)

    return max(separators, key=merit)


def header_row(rows: list[list[str]], known: Set[str]) -> int:
    """The first row with text, unless a later one shows it to be a title.

    A header names every column, so a row of data is never wider than it, whatever words the data holds.
    """
    used = [at for at, row in enumerate(rows) if _filled(row)]
    if not used:
        return len(rows)
    best, widest = used[0], _filled(rows[used[0]])
    for at in used[1:]:
        if _filled(rows[at]) > widest:
            names = count_known(rows[at], known)
            # One known name may be a word in the data, so the rows above must then look like a title too.
            if names > count_known(rows[best], known) and (names > 1 or widest == 1 or at - 1 not in used):
                best = at
            widest = _filled(rows[at])
    if best == used[0] and not count_known(rows[best], known):
        # With no known name to go by, a title is lone cells above an empty row. One bare word may be a heading.
        wide = next((at for at in used if _filled(rows[at]) > 1), best)
        if wide > best and wide - 1 not in used and (len(rows[best]) > 1 or " " in rows[best][0].strip()):
            return wide
    return best


def _filled(row: list[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def count_known(row: list[str], known: Set[str]) -> int:
    return len({column_name(cell) for cell in row if len(cell) <= _LONGEST_HEADING} & set(known))
