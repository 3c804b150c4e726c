"""Making cases of a file's entries, whose keys are `Case` fields or variables."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from digline.core import Case
from digline.datasets.cases.assertions import AssertionReader
from digline.datasets.cases.parquet import as_fields
from digline.datasets.cases.pictures import picture_path
from digline.datasets.cases.schema import CaseFields, free_fields, validated
from digline.datasets.formats import cells
from digline.datasets.formats.names import column_name
from digline.datasets.formats.records import Entry, Records
from digline.datasets.formats.table import Table, report_artifacts

FIELDS = frozenset(CaseFields.__annotations__)

CELL_READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("vars", "metadata", "decision", "messages", "assertions"), cells.from_json),
    **dict.fromkeys(("context", "documents"), cells.passages),
    "follow_ups": cells.lines,
}
_LISTS_IN_TEXT: dict[str, Callable[[str], Any]] = {"images": cells.lines, "relevant": cells.ids}


def add_rows(table: Table, records: Records) -> None:
    """Makes an entry of each row of a sheet. An empty cell leaves a field unset, but is an empty variable."""
    records.field_name = lambda location: " ".join(
        [f"column {table.columns.get(str(location[0]), location[0])!r}"]
        + [part for part in location[1:] if isinstance(part, str)]
    )
    report_artifacts(table, records)
    for row in table.rows:
        value = {name: cell for name, cell in row.value.items() if cell or name == "id" or name not in FIELDS}
        records.entries.append(row._replace(value=value))
    as_fields(records, FIELDS, CELL_READERS)


def plain_cases(
    records: Records, folder: Path, judge: Any, claim_judge: Any, read_judge: Callable[..., Any] | None = None
) -> list[Case]:
    """The entries as cases. `read_judge` is that of `AssertionReader`, with the entry as its first argument."""
    has_ids = any("id" in _sorted_keys(tuple(entry.value))[0] for entry in records.entries)
    cases = []
    for number, entry in enumerate(records.entries, 1):
        keys, others, twins = _sorted_keys(tuple(entry.value))
        for key in twins:
            records.report(entry, (key,), f"is a second spelling of {column_name(key)!r}. Keep one.")
        given = {field: entry.value[key] for field, key in keys.items()}
        if has_ids:
            records.claim_name(entry._replace(value=given))
        else:
            given["id"] = f"row-{number}"
        _read_lists_in_text(given, entry, records)
        fields = validated(CaseFields, given, entry, records)
        variables = free_fields(others, entry, records)
        if isinstance(own := given.get("vars"), dict):
            for name in (name for name in others if name in own):
                records.report(entry, (name,), "is also given in vars. Keep one.")
        if given.get("assertions") is not None:
            own_judge = partial(read_judge, entry) if read_judge else None
            reader = AssertionReader(partial(records.report, entry), judge, claim_judge, read_judge=own_judge)
            fields["assertions"] = reader.read(given["assertions"], "assertions")
        if fields.get("images"):
            find = partial(picture_path, folder=folder)
            fields["images"] = [records.read(entry, ("images",), find, name) for name in fields["images"]]
        if not records.problems:
            fields["id"] = fields["id"].strip()
            fields["vars"] = (fields.get("vars") or {}) | variables
            fields["metadata"] = fields.get("metadata") or {}
            cases.append(Case(**fields))
    records.raise_problems()
    return cases


def _read_lists_in_text(given: dict[str, Any], entry: Entry, records: Records) -> None:
    """Split `images` and `relevant` where they are text, in a file of any format."""
    if isinstance(given.get("relevant"), bool):
        records.report(entry, ("relevant",), "is true or false, but must list ids. If it is a variable, rename it.")
    for name, read in _LISTS_IN_TEXT.items():
        if isinstance(given.get(name), str) and (text := given.pop(name).strip()):
            given[name] = records.read(entry, (name,), read, text)


@lru_cache(maxsize=256)
def _sorted_keys(keys: tuple[str, ...]) -> tuple[dict[str, str], list[str], list[str]]:
    """The key that fills each field, the keys that are variables, and those that name a field again."""
    fields: dict[str, str] = {}
    others, twins = [], []
    for key in keys:
        if (name := column_name(key)) not in FIELDS:
            others.append(key)
        elif fields.setdefault(name, key) != key:
            twins.append(key)
    return fields, others, twins
