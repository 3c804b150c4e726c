"""The loaders of packs and of cases."""

from os import PathLike
from pathlib import Path
from typing import Any

from digline.core import Case
from digline.datasets import _columns, _sheet
from digline.datasets._formats.reading import read_records
from digline.datasets._formats.records import Records


def load_pack(path: str | PathLike[str]) -> list[Case]:
    """A pack's scenarios as cases, in the file's order. A scenario that cannot be run is a suspended case.

    A scenario with `decisions` gives a case for each, named `scenario/id`.

    Args:
        path: A JSON, JSON Lines, YAML, CSV, TSV, Excel or Parquet file. Its pictures must be within its folder.

    Raises:
        InputError: It lists every problem in the file.
    """
    from digline.datasets._pack import pack_cases

    path = Path(path)
    records = read_records(path, Records(str(path), "scenario", "name"), _sheet.PACK_COLUMNS, _sheet.add_scenarios)
    if path.suffix.lower() == ".parquet":
        _columns.as_scenarios(records)
    return pack_cases(records, path.parent)


def load_cases(path: str | PathLike[str], *, judge: Any = None, claim_judge: Any = None) -> list[Case]:
    """One case for each row or entry. Names of `Case` fields fill those fields, and the rest go to `vars`.

    Without ids, the cases are `row-1`, `row-2` and so on.

    Args:
        path: A file in any of a pack's formats. Paths under `images` are relative to it.
        judge: The judge of the cases' own `assertions` that ask for a score, such as `correctness`.
        claim_judge: The judge of those that count claims, such as `faithfulness`.

    Raises:
        InputError: It lists every problem in the file.
    """
    from digline.datasets._cases import CELL_READERS, FIELDS, add_rows, plain_cases

    path = Path(path)
    records = read_records(path, Records(str(path), "case", "id"), FIELDS, add_rows)
    if path.suffix.lower() == ".parquet":
        _columns.as_fields(records, FIELDS, CELL_READERS)
    return plain_cases(records, path.parent, judge, claim_judge)
