"""The rows of a Parquet file or a DataFrame as JSON data, with the class names that Hugging Face stores."""

import datetime
import json
import math
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

from digline.core import InputError
from digline.datasets.formats.files import MAX_RECORDS, check_unpacked
from digline.datasets.formats.records import Entry, Records
from digline.datasets.formats.values import ClassLabel, Struct

_ROWS_AT_ONCE = 256


def parquet_rows(path: Path, is_whole: bool = False) -> Iterator[Entry]:
    """Each row in turn. A null field is `None`, and the value of a `ClassLabel` column is a `ClassLabel`.

    The limits on a file's size hold if it `is_whole`, that is, kept in memory.
    """
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise InputError(
            f"{path}: reading Parquet needs pyarrow. Install it: pip install 'digline-eval[parquet]'"
        ) from None
    try:
        with path.open("rb") as stream, ParquetFile(stream) as file:
            schema, size, number = file.schema_arrow, 0, 0
            if len(set(schema.names)) < len(schema.names):
                raise InputError(f"{path}: has two columns of one name. Rename or remove one.")
            if is_whole and file.metadata.num_rows > MAX_RECORDS:
                raise InputError(f"{path}: holds more than {MAX_RECORDS:,} rows. Split it into several files.")
            classes = _class_names(schema.metadata or {})
            names = [name for name in schema.names if not name.startswith("__index_level_")]  # Not pandas' row numbers.
            for batch in file.iter_batches(_ROWS_AT_ONCE, use_threads=False):
                size += batch.nbytes
                if is_whole:
                    check_unpacked(path, size)
                for row in _as_written(batch).to_pylist():
                    number += 1
                    yield Entry(
                        number, f"row {number}", {name: _as_data(row[name], classes.get(name)) for name in names}
                    )
    except InputError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"{path}: cannot be read as Parquet ({cause}). Download or export it again.") from None


def _as_written(batch: Any) -> Any:
    """A float32 as its shortest decimal, so that 0.1 stays 0.1, and times to the microsecond, as Python has them."""
    import pyarrow as arrow

    def changed(kind: Any, in_place_of_float32: Any) -> Any:
        def inner(field: Any) -> Any:
            return field.with_type(changed(field.type, in_place_of_float32))

        if arrow.types.is_struct(kind):
            return arrow.struct(list(map(inner, kind)))
        if arrow.types.is_map(kind):
            return arrow.map_(kind.key_field, inner(kind.item_field))
        if isinstance(kind, arrow.ListType | arrow.LargeListType | arrow.FixedSizeListType):
            item = inner(kind.value_field)
            return kind if item == kind.value_field else arrow.large_list(item)
        if getattr(kind, "unit", None) == "ns":
            if arrow.types.is_timestamp(kind):
                return arrow.timestamp("us", kind.tz)
            return arrow.duration("us") if arrow.types.is_duration(kind) else arrow.time64("us")
        return in_place_of_float32 if arrow.types.is_float32(kind) else kind

    columns = [
        column.cast(changed(column.type, arrow.string()), safe=False).cast(changed(column.type, arrow.float64()))
        for column in batch.columns
    ]
    return arrow.RecordBatch.from_arrays(columns, batch.schema.names)


def _class_names(metadata: Mapping[bytes, bytes]) -> dict[str, tuple[str, ...]]:
    """The names of the classes of each column that holds a `ClassLabel`, or a list of them."""
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"].items()
    except (KeyError, ValueError, TypeError, AttributeError):
        return {}
    found = {}
    for column, feature in features:
        if isinstance(feature, list) and feature:
            feature = feature[0]
        if isinstance(feature, dict):
            feature = feature.get("feature", feature)
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel" and feature.get("names"):
            found[column] = tuple(map(str, feature["names"]))
    return found


def _as_data(value: Any, classes: tuple[str, ...] | None = None) -> Any:
    """A value that a table's library gives, as JSON data."""
    if hasattr(value, "tolist"):  # numpy's arrays and numbers.
        value = value.tolist()
    match value:
        case str() | bool() | None:
            return value
        case int() if classes:
            # Hugging Face marks a row that has no label with -1.
            return None if value == -1 else ClassLabel(value, classes)
        case float():
            return None if math.isnan(value) else value
        case dict():
            return Struct({key: _as_data(item) for key, item in value.items()})
        case [tuple(), *_]:  # A map.
            return {str(key): _as_data(item) for key, item in value}
        case list():
            return [_as_data(item, classes) for item in value]
        case datetime.datetime() if value.tzinfo is None and value.time() == datetime.time():
            return value.date().isoformat()
        case datetime.date() | datetime.time():
            return value.isoformat()
        case Decimal() | UUID() | datetime.timedelta():
            return str(value)
    return value


def read_frame(frame: Any, records: Records) -> Records:
    """Fills `records` from a pandas or Polars DataFrame. A missing value is `None`, and a named index is a column.

    The library is never imported.
    """
    if hasattr(frame, "to_dicts"):
        rows = frame.to_dicts()
    elif hasattr(frame, "notna") and hasattr(frame, "columns"):
        if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
            frame = frame.reset_index(named)
        if not frame.columns.is_unique:
            raise InputError(f"{records.file}: has two columns of one name. Rename or remove one.")
        rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    else:
        raise TypeError(f"Cases come from a file's path or a DataFrame, got {type(frame).__name__}.")
    for number, row in enumerate(rows, 1):
        records.entries.append(Entry(number, f"row {number}", {str(name): _as_data(row[name]) for name in row}))
    records.keep_mappings()
    return records
