"""The choice of a reader by a file's extension."""

from collections.abc import Callable, Set
from pathlib import Path

from digline.core import InputError
from digline.datasets.formats.files import check_file, read_lines, read_text
from digline.datasets.formats.json_files import read_json, read_json_lines
from digline.datasets.formats.parquet import parquet_rows
from digline.datasets.formats.records import Records
from digline.datasets.formats.table import SHEETS, Table, add_rows_as_typed, read_grid, table_of


def read_records(
    path: Path, records: Records, known: Set[str], add_rows: Callable[[Table, Records], None] = add_rows_as_typed
) -> Records:
    """Fills `records` from a file in any format.

    Args:
        path: The file.
        records: Takes the entries and the problems.
        known: Column names that help to find a sheet's header.
        add_rows: Makes entries of a sheet's rows.
    """
    check_file(path)
    if path.suffix.lower() in SHEETS:
        add_rows(table_of(read_grid(path, known), records, known), records)
    else:
        read_entries(path, records)
    records.keep_mappings()
    return records


def read_entries(path: Path, records: Records) -> None:
    """Fills `records` from a file that is not a sheet."""
    match path.suffix.lower():
        case ".json":
            read_json(read_text(path), records)
        case ".jsonl" | ".ndjson":
            read_json_lines(read_lines(path), records)
        case ".yaml" | ".yml":
            from digline.datasets.formats.yaml_files import read_yaml

            read_yaml(read_text(path), records)
        case ".parquet":
            records.entries = list(parquet_rows(path, is_whole=True))
        case _:
            raise InputError(
                f"{path}: the extension does not say what format this is. "
                "Use .json, .jsonl, .ndjson, .yaml, .yml, .csv, .tsv, .xlsx or .parquet."
            )
