"""One sheet of an Excel workbook, as the text that it would have in a CSV file."""

import datetime
import posixpath
import re
import zipfile
import zlib
from collections.abc import Set
from decimal import Decimal
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import python_calamine as calamine

from digline.core import InputError
from digline.core.values import did_you_mean
from digline.datasets.formats.files import check_unpacked
from digline.datasets.formats.grid import ROWS_SEARCHED, Grid, count_known
from digline.datasets.formats.records import Entry, Problem

MAX_CELLS = 20_000_000

_REFERENCE = re.compile(r"([A-Z]{1,3})([0-9]{1,9})")
_NUMBER_FORMAT = re.compile(
    r"(?=[#0])[#,]*(?P<whole>0*)(?:\.(?P<decimals>0*)#*)?(?P<percent>(?:\\? )?%)?(?:_.)?(?:;.*)?"
)
_BUILT_IN_FORMATS = {"2": "0.00", "9": "0%", "10": "0.00%"}
_DAMAGE = (calamine.CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError, OSError, EOFError)


def read_workbook(path: Path, known: Set[str], sheet: str | None = None) -> Grid:
    """The named sheet or else the only visible one with data. Among several, the only one with a `known` column."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_unpacked(path, sum(member.file_size for member in archive.infolist()))
            with calamine.CalamineWorkbook.from_path(path) as book:
                grids = {name: _grid(path, archive, book, name) for name in _candidates(path, book, sheet)}
    except _DAMAGE as error:
        raise InputError(
            f"{path}: cannot be read as an Excel workbook ({error}). Save it again as .xlsx with no password, "
            "or as 'CSV UTF-8'."
        ) from None
    filled = {name: grid for name, grid in grids.items() if grid.problems or any(any(row.value) for row in grid.rows)}
    if not filled:
        raise InputError(f"{path}: is empty. Add a header and some rows.")
    likely = [grid for grid in filled.values() if _has_known_column(grid, known)] or list(filled.values())
    if len(likely) > 1:
        raise InputError(
            f"{path}: has several sheets with data: {', '.join(map(repr, filled))}. "
            "Hide all but one, or give `digline import` its name with --sheet."
        )
    return likely[0]


def _candidates(path: Path, book: calamine.CalamineWorkbook, wanted: str | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    if wanted is None:
        return [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
    names = [sheet.name for sheet in sheets]
    if wanted not in names:
        choices = ", ".join(map(repr, names))
        raise InputError(f"{path}: has no sheet {wanted!r}.{did_you_mean(wanted, names)} Use one of: {choices}.")
    return [wanted]


def _has_known_column(grid: Grid, known: Set[str]) -> bool:
    return any(count_known(row.value, known) for row in grid.rows[:ROWS_SEARCHED])


def _grid(path: Path, archive: zipfile.ZipFile, book: calamine.CalamineWorkbook, name: str) -> Grid:
    problems, formats = _inspect(path, archive, name)
    sheet = book.get_sheet_by_name(name)
    rows = [
        [_text(value, formats.get((number, column))) for column, value in enumerate(row, 1)]
        for number, row in enumerate(sheet.to_python(skip_empty_area=False), 1)
    ]
    # A cell that is merged down, such as a passage beside its questions, belongs to each of its rows.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and any(row):
                row[left] = rows[top][left]
    return Grid(str(path), [Entry(number, f"row {number}", row) for number, row in enumerate(rows, 1)], None, problems)


def _text(value: Any, number_format: re.Match[str] | None) -> str:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | float) and number_format:
        return _formatted(Decimal(f"{value:.15g}"), number_format)
    if isinstance(value, float):
        # Excel keeps 15 digits.
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else f"{value:.15g}"
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value).replace("\r\n", "\n").strip()


def _formatted(value: Decimal, number_format: re.Match[str]) -> str:
    """A number with the percent sign and the zeros that the sheet shows. It is never rounded."""
    percent = (number_format["percent"] or "").replace("\\", "")
    whole, _, decimals = f"{abs(value * 100 if percent else value).normalize():f}".partition(".")
    decimals = decimals.ljust(len(number_format["decimals"] or ""), "0")
    digits = f"{whole.zfill(len(number_format['whole']))}.{decimals}".removesuffix(".")
    return f"{'-' if value < 0 else ''}{digits}{percent}"


def _number_formats(archive: zipfile.ZipFile) -> dict[str, re.Match[str]]:
    """The styles that show a number as a percentage or with more zeros, by their own numbers."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    own = {item.get("numFmtId", ""): item.get("formatCode", "") for item in styles.iterfind("{*}numFmts/{*}numFmt")}
    codes = [
        (_BUILT_IN_FORMATS | own).get(style.get("numFmtId", ""), "") for style in styles.iterfind("{*}cellXfs/{*}xf")
    ]
    return {str(at): found for at, code in enumerate(codes) if (found := _NUMBER_FORMAT.fullmatch(code))}


def _inspect(
    path: Path, archive: zipfile.ZipFile, sheet: str
) -> tuple[list[Problem], dict[tuple[int, int], re.Match[str]]]:
    """The failed and uncalculated formulas, which calamine reads as empty, and number formats by row and column.

    calamine also allocates the whole rectangle of a sheet, so one stray value far out is refused here first.
    """
    problems, formats, styles = [], {}, _number_formats(archive)
    height = width = 0
    with archive.open(_member(archive, sheet)) as xml:
        for _, element in ElementTree.iterparse(xml):
            tag = element.tag.rpartition("}")[2]
            if tag == "row":
                element.clear()
            if tag != "c" or not len(element) or not (found := _REFERENCE.fullmatch(element.get("r", ""))):
                continue
            row, column = int(found[2]), _column_number(found[1])
            height, width = max(height, row), max(width, column)
            if number_format := styles.get(element.get("s", "0")):
                formats[row, column] = number_format
            if fault := _formula_fault(element):
                problems.append(Problem(row, f"cell {found[0]}", "", fault))
    if height * width > MAX_CELLS:
        raise InputError(
            f"{path}: the sheet {sheet!r} spans {height:,} rows and {width:,} columns, more than {MAX_CELLS:,} cells. "
            "Delete any stray value far from the table, or split the file."
        )
    return problems, formats


def _formula_fault(cell: ElementTree.Element) -> str | None:
    parts = {child.tag.rpartition("}")[2]: child.text for child in cell}
    if cell.get("t") == "e":
        return f"holds the spreadsheet error {(parts.get('v') or '')[:10]}. Retype it as text."
    if "f" in parts and not parts.get("v") and cell.get("t") != "str":
        return "holds a formula that was never calculated. Open the file in a spreadsheet and save it, or type a value."
    return None


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


def _member(archive: zipfile.ZipFile, name: str) -> str:
    """The file within the archive that holds a sheet."""
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    links = {sheet.get("name"): value for sheet in sheets for key, value in sheet.items() if key.endswith("}id")}
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {relation.get("Id"): relation.get("Target", "") for relation in relations}
    return posixpath.normpath(posixpath.join("/xl", targets[links[name]])).lstrip("/")
