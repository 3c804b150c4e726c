"""A pack as a table: each row of a sheet or a Parquet file to the scenario that a JSON pack would hold."""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from digline.datasets.cases.decisions import TYPES, type_name
from digline.datasets.cases.parquet import MERGED, as_fields, is_merged
from digline.datasets.formats import cells
from digline.datasets.formats.names import column_name, misspelt
from digline.datasets.formats.records import Entry, Records, dotted
from digline.datasets.formats.table import Table, report_artifacts
from digline.datasets.formats.values import Location, Numbered, Repeats, data

_AS_JSON_TEXT = dict.fromkeys(("decision", "decisions", "metadata"), cells.from_json) | {"documents": cells.passages}


class _Field(NamedTuple):
    location: Location
    read: Callable[[str], Any] = str


_FIELDS = {
    **{name: _Field((name,)) for name in ("name", "description", "category", "severity", "test_prompt", "as_of")},
    "language": _Field(("language",)),
    **{name: _Field((name,), cells.lines) for name in ("expected_behavior", "judge_notes", "follow_ups", "file_uri")},
    **{name: _Field(("decision", "instructions")) for name in ("question", "instructions")},
    **{name: _Field(("decision", "criteria"), cells.options) for name in ("options", "criteria")},
    "accepted": _Field(("decision", "accepted"), cells.choices),
    "question_id": _Field(("decision", "id")),
    "decision_type": _Field(("decision", "type")),
    **{name: _Field((name,), cells.from_json) for name in ("metadata", "decisions")},
}
_MARKS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("relevant", "true", "decisive"), cells.flag),
    **dict.fromkeys(("text", "valid_from", "valid_until", "authority", "source"), str),
}
_DOCUMENT = re.compile(r"documents?(?:_?([0-9]{1,6}))?(?:[_.](.+))?")

PACK_COLUMNS = frozenset({*_FIELDS, "document", "documents"})
_WORTH_CORRECTING = PACK_COLUMNS - {"description", "language", "metadata", "question_id", "decision_type", "decisions"}


def add_scenarios(table: Table, records: Records) -> None:
    layout = _layout(table, records)
    headings = {field.location: table.columns[name] for name, field in layout.items()}
    usual = {field.location: name for name, field in reversed(_FIELDS.items())}
    records.field_name = lambda location: _column(location, usual | headings)
    report_artifacts(table, records)
    for row in table.rows:
        scenario: dict[Any, Any] = {}
        entry = row._replace(value=scenario)
        for name, (location, read) in layout.items():
            if cell := row.value[name]:
                into = scenario
                for part in location[:-1]:
                    into = into.setdefault(part, {})
                if (value := records.read(entry, location, read, cell)) is not None:
                    into[location[-1]] = value
        if "documents" in scenario:
            scenario["documents"] = _documents(entry, records)
        records.entries.append(entry)
    if any(type(entry.value.get("decision", {}).get("criteria")) is Repeats for entry in records.entries):
        records.report_repeated_keys()


def _documents(entry: Entry, records: Records) -> Numbered:
    documents = Numbered()
    documents.numbers = []
    for number, marks in sorted(entry.value["documents"].items()):
        items = [marks]
        if len(marks) == 1 and "text" in marks:
            items = records.read(entry, ("documents", number), cells.passages, marks["text"]) or []
        documents += items
        documents.numbers += [number] * len(items)
    return documents


def _layout(table: Table, records: Records) -> dict[str, _Field]:
    """The field that each column fills."""
    report = partial(records.report, table.header, ())
    fields = {name: _field(name) for name in table.columns}
    if type_column := _type_column(table):
        fields[type_column] = _FIELDS["decision_type"]
    present = set(fields.values())
    layout: dict[str, _Field] = {}
    taken: dict[Location, str] = {}
    for name, heading in table.columns.items():
        field = fields[name]
        if field is None and name == "decision":
            advice = "Rename it: a closed question goes in the columns question, options and accepted."
            report(f"the column {heading!r} has a reserved name. {advice}")
            continue
        if field is None and (meant := _meant(name)) and _field(meant) not in present:
            field = _field(meant)
            report(f"the column {heading!r} looks like {meant!r}. Correct it, or rename it.")
        field = field or _Field((name,))
        if (twin := taken.setdefault(field.location, heading)) != heading:
            report(f"the columns {twin!r} and {heading!r} mean the same. Keep one.")
        else:
            layout[name] = field
    if "name" not in layout:
        found = ", ".join(map(repr, list(table.columns.values())[:12]))[:300]
        report(f"has no 'name' column, only {found}. Add one that names each scenario.")
        records.raise_problems()
    return layout


def _type_column(table: Table) -> str | None:
    """`type` and `question_type` are also common names for an author's own categories, so their cells decide."""
    if "decision_type" in table.columns:
        return None
    for name in ("question_type", "type"):
        words = {type_name(row.value[name]) for row in table.rows if row.value.get(name)}
        if words and (words <= TYPES.keys() or words & {"yes_no", "noul", "levels", "multi"}):
            return name
    return None


def _field(name: str) -> _Field | None:
    if name.startswith("state."):
        return _Field(("decision", "state", name.removeprefix("state.")))
    if (document := _DOCUMENT.fullmatch(name)) and (mark := document[2] or "text") in _MARKS:
        return _Field(("documents", int(document[1] or 1), mark), _MARKS[mark])
    return _FIELDS.get(name)


def _meant(name: str) -> str | None:
    if document := _DOCUMENT.fullmatch(name):
        mark = misspelt(document[2], _MARKS)
        return mark and name.removesuffix(document[2]) + mark
    stem = name.rstrip("_0123456789")
    if stem != name and misspelt(stem, ["document"]):
        return "document" + name.removeprefix(stem)
    return misspelt(name, _WORTH_CORRECTING)


def _column(location: Location, headings: dict[Location, str]) -> str:
    for candidate in (location, (*location, "text"), location[:3], location[:2], (*location[:2], "text"), location[:1]):
        if candidate in headings:
            return f"column {headings[candidate]!r}"
    return f"column 'document_{location[1]}'" if location[0] == "documents" else dotted(location)


def as_scenarios(records: Records) -> None:
    """Makes scenarios of a Parquet file's rows.

    A file with a `decision` column has the fields of a JSON pack, and any other the columns of a sheet.
    """
    columns = records.fields
    if "decision" in columns or "decisions" in columns:
        as_fields(records, {column_name(column) for column in columns}, _AS_JSON_TEXT)
        return
    rows = [entry._replace(value=_as_cells(entry, records)) for entry in records.entries]
    records.entries = []
    add_scenarios(Table({column_name(column): column for column in columns}, Entry(0, "", None), rows), records)


def _as_cells(entry: Entry, records: Records) -> dict[str, str]:
    texts = {}
    for column, value in entry.value.items():
        name = column_name(column)
        if name in ("options", "criteria") and len(records.entries) > 1 and is_merged(value):
            records.report(entry, (column,), MERGED)
        value = records.read(entry, (column,), data, value)
        if isinstance(value, float) and value.is_integer():  # pandas stores whole numbers so beside a null.
            value = int(value)
        if value is None or isinstance(value, str):
            texts[name] = (value or "").strip()
        else:
            texts[name] = json.dumps(value, ensure_ascii=False)
    return texts
