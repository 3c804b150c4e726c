"""Runs' rows as a CSV, JSON Lines or Parquet file, in chunks, so that only a few rows are in memory at once."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import PurePath
from typing import Any

from digline.core import CaseResult, InputError, Run, Verdict

Row = Mapping[str, Any]

_NUMBER_COLUMNS = frozenset({"score", "probability", "cost_usd", "latency_ms"})

_ROW_GROUP_CHARACTERS = 1_000_000
_ROW_GROUP_ROWS = 10_000
_EXCEL_CELL_LIMIT = 32_767

_FORMULA = re.compile(r"\s*[-+=@＝＋－＠]")

# A sheet opened with the wrong separator starts cells inside the text, so those places count too.
_BEFORE_INNER_FORMULA = re.compile(r"[\n\r;\t](?=[ \"]*(?:[=@＝＠]|[-+](?! \w)))")


def exported(rows: Iterable[Row], name: str, note: Callable[[str], None]) -> Iterator[bytes]:
    """The content of a file of these rows. Raises `InputError` at once if it cannot be made.

    Args:
        rows: What `Run.rows` gives.
        name: The file's name, whose ending decides the format.
        note: Is told what a reader of the file should know.
    """
    match PurePath(name).suffix.lower():
        case ".csv":
            return _csv(_columns(), rows, note)
        case ".jsonl":
            return map(_json_line, rows)
        case ".parquet" if find_spec("pyarrow") is None:
            raise InputError("Parquet needs pyarrow: pip install 'digline-eval[parquet]'. Or export .csv or .jsonl.")
        case ".parquet":
            return _parquet(rows)
    raise InputError(f"An export is a .csv, .jsonl or .parquet file, got {name!r}. Give it one of those endings.")


def _columns() -> list[str]:
    """Those of any row. A run with no rows has them too."""
    return list(next(Run(suite="", results=[CaseResult("", (Verdict("pass"),))]).rows()))


def _utf8(text: str) -> bytes:
    return text.encode(errors="replace")


def csv_text(rows: Sequence[Row]) -> str:
    """A small table, whose columns are those of its first row."""
    return b"".join(_csv(list(rows[0]), rows, lambda note: None)).decode()


def _csv(columns: Sequence[str], rows: Iterable[Row], note: Callable[[str], None]) -> Iterator[bytes]:
    """With a byte-order mark, by which Excel knows UTF-8."""
    guarded = lru_cache(maxsize=16)(_without_formulas)  # A case's rows have the same input and output.
    too_long = 0
    yield _utf8("\ufeff") + _csv_line(columns)
    for row in rows:
        cells = [guarded(value) if isinstance(value, str) else value for value in row.values()]
        too_long += sum(isinstance(cell, str) and len(cell) > _EXCEL_CELL_LIMIT for cell in cells)
        yield _csv_line(cells)
    if too_long:
        note(
            f"Note: {too_long:,} cells have more than {_EXCEL_CELL_LIMIT:,} characters. They are whole in the file, "
            "but Excel spills such a cell into the rows below it."
        )


def _without_formulas(text: str) -> str:
    """`text` with an apostrophe before whatever a spreadsheet could run."""
    guarded = _BEFORE_INNER_FORMULA.sub(r"\g<0>'", text)
    return f"'{guarded}" if _FORMULA.match(text) else guarded


def _csv_line(cells: Iterable[Any]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return _utf8(line.getvalue())


def _json_line(row: Row) -> bytes:
    text = json.dumps(row, ensure_ascii=False)
    for separator in "\x85\u2028\u2029":  # Some readers take these for the end of a line.
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return _utf8(text) + b"\n"


def _parquet(rows: Iterable[Row]) -> Iterator[bytes]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema([(name, pa.float64() if name in _NUMBER_COLUMNS else pa.string()) for name in _columns()])
    sink = io.BytesIO()
    with pq.ParquetWriter(sink, schema, compression="zstd", write_statistics=sorted(_NUMBER_COLUMNS)) as writer:
        for group in _row_groups(rows):
            writer.write_table(pa.Table.from_pylist(group, schema))
            yield sink.getvalue()
            sink.seek(0)  # The writer counts its own place in the file.
            sink.truncate()
    yield sink.getvalue()


def _row_groups(rows: Iterable[Row]) -> Iterator[list[Row]]:
    group: list[Row] = []
    size = 0
    for row in rows:
        group.append({name: _utf8(value) if isinstance(value, str) else value for name, value in row.items()})
        size += sum(len(value) for value in row.values() if isinstance(value, str))
        if size >= _ROW_GROUP_CHARACTERS or len(group) >= _ROW_GROUP_ROWS:
            yield group
            group, size = [], 0
    if group:
        yield group
