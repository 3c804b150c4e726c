"""A benchmark's file as rows, each a mapping of its fields under the names that the file gives them."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

from digline.core import InputError
from digline.datasets.formats import cells
from digline.datasets.formats.files import MAX_RECORDS, check_file, read_lines
from digline.datasets.formats.grid import ROWS_SEARCHED, Grid
from digline.datasets.formats.json_files import read_json_lines
from digline.datasets.formats.names import column_name
from digline.datasets.formats.reading import read_entries
from digline.datasets.formats.records import Entry, Records
from digline.datasets.formats.table import SHEETS, WORKBOOKS, add_rows_as_typed, read_grid, table_of
from digline.datasets.formats.values import shown, shown_all
from digline.datasets.importing.layouts import FIELDS, LAYOUTS, Layout, recognised

_FORMS = [form for layout in LAYOUTS.values() for form in layout.forms]
_KNOWN_COLUMNS = {*FIELDS, *(name for form in _FORMS for name in form.known_fields if len(name) > 1)}


class Source(Records):
    """A benchmark's rows. It `is_cut_short` if broken quoting hides the later ones."""

    is_cut_short = False

    @property
    def layout(self) -> str | None:
        """The name of the layout that is recognised."""
        return recognised([row.value for row in self.entries])

    def top_level(self, value: Any) -> list[Any]:
        """Also takes a mapping of rows by their ids, and a list of rows in a wrapper such as `{"data": [...]}`."""
        if not isinstance(value, dict) or not value:
            return super().top_level(value)
        if repeated := getattr(value, "repeated", None):
            raise InputError(f"{self.file}: has the key {json.dumps(repeated[0])} more than once. Remove one.")
        if all(isinstance(row, dict) for row in value.values()):
            for key, row in value.items():
                row.setdefault("id", key)
            return list(value.values())
        lists = [item for item in value.values() if isinstance(item, list) and item and isinstance(item[0], dict)]
        return lists[0] if len(lists) == 1 else super().top_level(value)


def read_source(path: Path, own: Layout, columns: Sequence[str] | None, sheet: str | None) -> Source:
    """Rows that cannot be read are left out, and are among the source's problems.

    Args:
        path: The file.
        own: The user's mapping, whose columns help to find a sheet's header.
        columns: The columns of a sheet that has no header.
        sheet: The name of a workbook's sheet.
    """
    check_file(path)
    if sheet is not None and path.suffix.lower() not in WORKBOOKS:
        raise InputError(f"{path}: is not a workbook, so it has no sheets. Leave --sheet out.")
    source = Source(str(path), "row", "")
    if path.suffix.lower() in SHEETS:
        known = _KNOWN_COLUMNS | {
            column_name(name) for text in own.paths.values() for name in text.strip("[]").split(",")
        }
        grid = read_grid(path, known, sheet)
        if not columns and (columns := _mmlu_columns(grid)):
            grid = grid._replace(rows=list(dropwhile(_is_title, grid.rows)))
        source.is_cut_short = grid.separator is not None and bool(grid.problems)
        add_rows_as_typed(table_of(grid, source, known, columns, skip_unnamed=True), source)
    elif columns:
        raise InputError(f"{path}: names its own fields. --columns is for a CSV file or a workbook with no header.")
    elif path.suffix.lower() == ".json" and _is_json_lines(path):
        read_json_lines(read_lines(path), source)
    else:
        read_entries(path, source)
    source.keep_mappings()
    return source


def has_fields(fields: Sequence[str]) -> str:
    """A sentence for an error that is about a field which the file lacks."""
    return f"The file has the fields {shown_all(fields)}."


def _is_json_lines(path: Path) -> bool:
    """Hugging Face's `to_json` writes JSON Lines under the extension `.json`."""
    lines = [line.strip() for _, line in islice(read_lines(path), 2)]
    return len(lines) == 2 and all(line.startswith("{") and line.endswith("}") for line in lines)


def _is_title(row: Entry) -> bool:
    return not any(row.value[2:])


def _mmlu_columns(grid: Grid) -> Sequence[str] | None:
    """MMLU's own files have no header. From the first row on, they have six cells, of which the last is A to D."""
    columns = ("question", "A", "B", "C", "D", "answer")
    rows = [row.value for row in grid.rows[:ROWS_SEARCHED] if not _is_title(row)]
    fits = [
        len(cells) >= len(columns) and cells[len(columns) - 1] in columns[1:-1] and not any(cells[len(columns) :])
        for cells in rows
    ]
    return columns if fits and fits[0] and sum(fits) > len(fits) / 2 else None


def unnest(source: Source, path: str) -> None:
    """Makes a row of each item of a nested list, for `--each`.

    An item has its own fields and those of all that it is inside. Of two with one name, it has the inner one.
    """
    steps = [column_name(step) for step in re.sub(r"\[\*?\]", "", path).split(".")]
    fields = set(map(column_name, source.fields))
    if steps[0] not in fields and steps[1:] and steps[1] in fields:
        del steps[0]  # The wrapper around the file's rows, which is gone already.
    if steps[0] not in fields:
        raise InputError(f"--each {path} names {steps[0]!r}, which no row has. {has_fields(source.fields)}")
    # Each row's position makes room for its items, so that problems stay in the file's order.
    source.problems = [problem._replace(position=problem.position * MAX_RECORDS) for problem in source.problems]
    rows, source.entries = source.entries, []
    for row in rows:
        row = row._replace(position=row.position * MAX_RECORDS)
        try:
            items = list(_items(row.value, row.value, steps))
        except ValueError as error:
            source.report(row, (), f"{error} Correct it, or check --each.")
            continue
        source.entries += [Entry(row.position + n, f"{row.place}, item {n}", item) for n, item in enumerate(items, 1)]
    source.keep_mappings()


def _items(row: dict[str, Any], inner: dict[str, Any], steps: Sequence[str]) -> Iterator[dict[str, Any]]:
    """`row` has the fields so far, and `inner` those of the innermost level."""
    if not steps:
        yield row
        return
    key = next((key for key in inner if column_name(key) == steps[0]), None)
    if key is None:
        raise ValueError(f"has no {steps[0]!r}.")
    value, rest = cells.nested(inner[key]), {name: item for name, item in row.items() if name != key}
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, dict):
            raise ValueError(f"has {shown(item)} under {key!r}, where a mapping of fields is needed.")
        yield from _items(rest | item, item, steps[1:])
