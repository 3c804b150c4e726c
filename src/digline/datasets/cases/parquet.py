"""The rows of a table, such as a Parquet file or a DataFrame, as the entries that a JSON file would hold."""

from collections.abc import Callable, Iterator, Mapping, Set
from typing import Any

from digline.datasets.formats.names import column_name
from digline.datasets.formats.records import Entry, Records
from digline.datasets.formats.values import ClassLabel, Location, Struct

_FREE_FORM = frozenset({"expected", "vars", "metadata", "state"})
MERGED = (
    "is a struct with a null in it, which could be an option with no description or another row's option. "
    "Store the column as JSON text, or the options as a map."
)


def as_fields(records: Records, fields: Set[str], readers: Mapping[str, Callable[[str], Any]]) -> None:
    """Leaves a field unset where it is null, and reads one that is stored as text as a sheet's cell would be."""
    _report_merged_options(records)
    for entry in records.entries:
        for column, value in list(entry.value.items()):
            name = column_name(column)
            if name not in fields:
                continue
            if name != "id" and (value is None or (value == "" and name in readers)):
                del entry.value[column]
            elif name in readers and isinstance(value, str):
                entry.value[column] = records.read(entry, (column,), readers[name], value)
            else:
                entry.value[column] = _without_nulls(name, value)


def _without_nulls(name: str, value: Any) -> Any:
    """A struct has every key that any row has, so a null in one stands for a key that this row lacks."""
    if name in _FREE_FORM or name == "criteria":
        return value
    if isinstance(value, Struct):
        return {key: _without_nulls(key, item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(name, item) for item in value]
    return value.name if isinstance(value, ClassLabel) else value


def _report_merged_options(records: Records) -> None:
    found = [(entry, location, criteria) for entry in records.entries for location, criteria in _options_in(entry)]
    for entry, location, criteria in found:
        if len(found) > 1 and is_merged(criteria):
            records.report(entry, location, MERGED)


def is_merged(criteria: Any) -> bool:
    return isinstance(criteria, Struct) and len(criteria) > 2 and None in criteria.values()


def _options_in(entry: Entry) -> Iterator[tuple[Location, Any]]:
    if isinstance(decision := entry.value.get("decision"), dict):
        yield ("decision", "criteria"), decision.get("criteria")
    if isinstance(decisions := entry.value.get("decisions"), list):
        for index, decision in enumerate(decisions):
            if isinstance(decision, dict):
                yield ("decisions", index, "criteria"), decision.get("criteria")
