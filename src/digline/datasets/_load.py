"""The loaders of packs and of cases."""

import shlex
from os import PathLike
from pathlib import Path
from typing import Any

from digline.core import Case, InputError
from digline.datasets.cases.parquet import as_fields
from digline.datasets.formats.names import column_name
from digline.datasets.formats.parquet import read_frame
from digline.datasets.formats.reading import read_records
from digline.datasets.formats.records import Records
from digline.datasets.importing.layouts import Layout
from digline.datasets.importing.source import read_source
from digline.datasets.packs.sheet import PACK_COLUMNS, add_scenarios, as_scenarios


def load_pack(path: str | PathLike[str]) -> list[Case]:
    """A pack's scenarios as cases, in the file's order. A scenario that cannot be run is a suspended case.

    A scenario with `decisions` gives a case for each, named `scenario/id`.

    Args:
        path: A JSON, JSON Lines, YAML, CSV, TSV, Excel or Parquet file. Its pictures must be within its folder.

    Raises:
        InputError: It lists every problem in the file.
    """
    from digline.datasets.packs.scenarios import pack_cases

    path = Path(path)
    records = Records(str(path), "scenario", "name")
    try:
        read_records(path, records, PACK_COLUMNS, add_scenarios)
        if path.suffix.lower() == ".parquet":
            as_scenarios(records)
        return pack_cases(records, path.parent)
    except InputError as error:
        if any(isinstance(entry.value, dict) and "name" in entry.value for entry in records.entries):
            raise
        raise _with_the_way_to_import(path, error) from None


def _with_the_way_to_import(path: Path, error: InputError) -> InputError:
    """A file with no names is most likely a benchmark as it is published."""
    try:
        source = read_source(path, Layout(), None, None)
    except InputError:
        return error
    out = "imported.jsonl" if path.name == "pack.jsonl" else "pack.jsonl"
    command = f"digline import {shlex.quote(str(path))}"
    if layout := source.layout:
        return InputError(f"{path}: has the {layout} layout, and is not a pack yet. Make one: {command} --out {out}")
    if {"name", "decision", "test_prompt"} & set(map(column_name, source.fields)):
        return error
    advice = f"If this is a benchmark as it is published, `{command}` makes a pack from it."
    return InputError(*error.problems[:-1], f"{error.problems[-1]} {advice}")


def load_cases(path: str | PathLike[str] | Any, *, judge: Any = None, claim_judge: Any = None) -> list[Case]:
    """One case for each row or entry. Names of `Case` fields fill those fields, and the rest go to `vars`.

    Without ids, the cases are `row-1`, `row-2` and so on. A comparison matches them by what they ask.

    Args:
        path: A file in any of a pack's formats, or a pandas or Polars DataFrame. Paths under `images` are relative to
            the file, or else to the working directory.
        judge: The judge of the cases' own `assertions` that ask for a score, such as `correctness`.
        claim_judge: The judge of those that count claims, such as `faithfulness`.

    Raises:
        InputError: It lists every problem in the file.
    """
    from digline.datasets.cases.rows import CELL_READERS, FIELDS, add_rows, plain_cases

    if not isinstance(path, str | PathLike):
        records = read_frame(path, Records("DataFrame", "case", "id"))
        as_fields(records, FIELDS, CELL_READERS)
        return plain_cases(records, Path.cwd(), judge, claim_judge)
    path = Path(path)
    records = read_records(path, Records(str(path), "case", "id"), FIELDS, add_rows)
    if path.suffix.lower() == ".parquet":
        as_fields(records, FIELDS, CELL_READERS)
    return plain_cases(records, path.parent, judge, claim_judge)
