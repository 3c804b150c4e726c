"""The two loaders, and the choice of a reader by a file's extension."""

from collections.abc import Callable, Set
from os import PathLike
from pathlib import Path
from typing import Any

from digline.core import Case, InputError
from digline.datasets import _sheet
from digline.datasets._formats.files import MAX_RECORDS, check_file, read_text
from digline.datasets._formats.json_files import read_json, read_json_lines
from digline.datasets._formats.records import Records
from digline.datasets._formats.table import Table, scan_table


def load_pack(path: str | PathLike[str]) -> list[Case]:
    """A pack's scenarios as cases, in the file's order. A scenario that cannot be run is a suspended case.

    Raises one `InputError` that lists every problem in the file.
    """
    from digline.datasets._pack import pack_cases

    return pack_cases(_read(Path(path), "scenario", "name", _sheet.PACK_COLUMNS, _sheet.add_scenarios))


def load_cases(path: str | PathLike[str], *, judge: Any = None, claim_judge: Any = None) -> list[Case]:
    """One case for each row or entry. Names of `Case` fields fill those fields, and the rest go to `vars`.

    Without ids, the cases are `row-1`, `row-2` and so on. Raises one `InputError` that lists every problem.

    Args:
        path: The file. Paths under `images` are relative to it.
        judge: The judge of the cases' own `assertions` that ask for a score, such as `correctness`.
        claim_judge: The judge of those that count claims, such as `faithfulness`.
    """
    from digline.datasets._cases import FIELDS, add_rows, plain_cases

    return plain_cases(_read(Path(path), "case", "id", FIELDS, add_rows), Path(path).parent, judge, claim_judge)


def _read(path: Path, noun: str, key: str, columns: Set[str], add_rows: Callable[[Table, Records], None]) -> Records:
    check_file(path)
    records = Records(str(path), noun, key)
    match path.suffix.lower():
        case ".json":
            read_json(read_text(path), records)
        case ".jsonl" | ".ndjson":
            read_json_lines(read_text(path), records)
        case ".yaml" | ".yml":
            from digline.datasets._formats.yaml_files import read_yaml

            read_yaml(read_text(path), records)
        case ".csv" | ".tsv":
            table, faults = scan_table(path, columns)
            records.problems += faults
            add_rows(table, records)
        case _:
            raise InputError(
                f"{path}: the extension does not say what format this is. "
                "Use .json, .jsonl, .ndjson, .yaml, .yml, .csv or .tsv."
            )
    if len(records.entries) > MAX_RECORDS:
        raise InputError(f"{path}: holds more than {MAX_RECORDS:,} {noun}s. Split it into several files.")
    if not records.entries and not records.problems:
        raise InputError(f"{path}: holds no {noun}s. Add at least one.")
    return records
