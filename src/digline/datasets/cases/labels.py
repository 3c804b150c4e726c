"""People's labels of a run's answers, from a file of case ids and labels."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from digline.core import InputError
from digline.core.values import did_you_mean
from digline.datasets.formats.names import column_name, id_text
from digline.datasets.formats.reading import read_records
from digline.datasets.formats.records import Records
from digline.datasets.formats.values import shown, shown_all

ID_COLUMNS = ("case_id", "case", "id", "name")
LABEL_COLUMNS = ("label", "human_label", "human", "person", "mark", "grade", "passed", "pass", "correct", "verdict")
_KNOWN = frozenset({*ID_COLUMNS, *LABEL_COLUMNS, "assertion"})
_PASSES = ("pass", "passed", "p", "yes", "y", "true", "1", "1.0", "ok", "good", "correct", "right")
_FAILS = ("fail", "failed", "f", "no", "n", "false", "0", "0.0", "bad", "incorrect", "wrong")
_MARKS = dict.fromkeys(_PASSES, True) | dict.fromkeys(_FAILS, False)
_SUGGESTIONS = 10


class Labels(NamedTuple):
    """What a file says.

    Attributes:
        passed: Whether people passed an answer, by case id and by assertion, which is `None` if the file names none.
        unlabelled: How many rows have no label, by assertion. Those that name none are under "".
        elsewhere: How many rows are of cases that a partial run left out.
    """

    passed: dict[tuple[str, str | None], bool]
    unlabelled: Counter[str]
    elsewhere: int


def mark_of(label: object) -> bool | None:
    """Whether a label says pass, or `None` if it says neither pass nor fail."""
    return _MARKS.get(id_text(label).lower().rstrip("."))


def load_labels(path: Path, case_ids: Collection[str], assertions: Sequence[str], *, partial: bool) -> Labels:
    """Read a file in any of the formats of cases. Raises one `InputError` that lists every row that cannot be used.

    Args:
        path: The file. A row has a case's id and a label, and may name an assertion. Other columns are ignored.
        case_ids: The run's cases.
        assertions: The names that a row may give.
        partial: Whether the run has only some of the suite's cases, so that an unknown id is no mistake.
    """
    records = read_records(Path(path), Records(str(path), "label", "id"), _KNOWN)
    columns = _columns(records.fields, path)
    known = {id_text(case_id): case_id for case_id in case_ids}
    passed: dict[tuple[str, str | None], bool] = {}
    unlabelled: Counter[str] = Counter()
    elsewhere = 0
    for given in records.entries:
        row = {field: id_text(given.value.get(column)) for field, column in columns.items()}
        entry, mark, assertion = given._replace(value=row), mark_of(row["label"]), row.get("assertion") or None
        if not row["label"]:
            unlabelled[assertion or ""] += 1
        elif mark is None:
            records.report(entry, (), f"has the label {shown(row['label'])}. Write pass or fail, or leave it empty.")
        elif row["id"] not in known and partial:
            elsewhere += 1
        elif row["id"] not in known:
            hint = _hint(row["id"], known) if len(records.problems) < _SUGGESTIONS else ""
            records.report(
                entry, (), f"has an id that no case of the run has. Correct it, or name another --run.{hint}"
            )
        elif assertion is not None and assertion not in assertions:
            records.report(entry, (), f"names the assertion {shown(assertion)}, but there are {', '.join(assertions)}.")
        elif passed.setdefault((known[row["id"]], assertion), mark) != mark:
            records.report(entry, (), "gives the other label than an earlier row for the same case. Keep one.")
    records.raise_problems()
    return Labels(passed, unlabelled, elsewhere)


def _hint(case_id: str, known: Collection[str]) -> str:
    if case_id.isdigit() and (padded := [name for name in known if name.lstrip("0") == case_id.lstrip("0")]):
        return f" A spreadsheet may have dropped the zeros of {padded[0]!r}: format the column as text."
    return did_you_mean(case_id, known)


def _columns(headings: Sequence[str], path: Path) -> dict[str, str]:
    """The column that holds each of `id`, `label` and, if there is one, `assertion`."""
    present = {column_name(heading): heading for heading in headings}
    ids = [name for name in ID_COLUMNS if name in present]
    labels = ["label"] if "label" in present else [name for name in LABEL_COLUMNS if name in present]
    found = shown_all(present, 12)
    if not ids:
        raise InputError(f"{path} has no column of case ids, only {found}. Name it `case_id`.")
    if not labels:
        raise InputError(f"{path} has no column of labels, only {found}. Name it `label`.")
    if len(labels) > 1:
        raise InputError(f"{path}: {labels[0]!r} and {labels[1]!r} could each be the label. Rename one to `label`.")
    columns = {"id": present[ids[0]], "label": present[labels[0]]}
    return columns | {"assertion": present["assertion"]} if "assertion" in present else columns
