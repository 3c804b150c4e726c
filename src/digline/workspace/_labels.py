"""The part of `Workspace` that checks a judge against a person's marks."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

from digline.analysis import agreement
from digline.core import InputError, Run
from digline.report._agreement import Marked, MarkedSheet
from digline.report._label_sheet import Item, judged_items, to_sheet
from digline.report._words import brief, plural
from digline.workspace._archive import File, RunLike
from digline.workspace._browsing import Browsing

if TYPE_CHECKING:
    from digline.datasets._formats.table import Table

_MARKS = dict.fromkeys(("pass", "passed", "p", "yes", "y", "true", "1", "ok"), True) | dict.fromkeys(
    ("fail", "failed", "f", "no", "n", "false", "0"), False
)
_ITEM = re.compile(r"run/([^/]+)/\w+")


class Labelling(Browsing):
    """Sheets of answers for a person to mark."""

    def labels(
        self, *runs: RunLike, out: File | None = None, size: int = 100, assertion: str | None = None
    ) -> Path | str:
        """Draw judged answers for a person to mark, as CSV. Gives the file, or without `out` the text.

        Args:
            runs: By default, the latest run or experiment.
            out: The file to write. One that holds marks already is never overwritten.
            size: How many answers to draw for each assertion.
            assertion: Only this assertion's answers.
        """
        items = _drawn(self._every(runs), size, assertion)
        if out is None:
            return to_sheet(items)
        path = self._file(out)
        if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
            raise InputError("The sheet is written as CSV, which any spreadsheet opens. End --out in .csv.")
        if path.is_file() and path.stat().st_size and any(row.cells["label"] for row in _read(path).rows):
            raise InputError(f"{path} already holds labels. Choose another --out, or delete it.")
        written = self._write(path, [to_sheet(items).encode(errors="replace")])
        self._note(f"Drew {plural(len(items), 'answer')}.")
        return written

    def agreement(self, sheet: File, *, suite: str | None = None, tenant: str | None = None) -> MarkedSheet:
        """How far each judge agrees with the marks in a sheet that `labels` wrote.

        Args:
            sheet: The marked sheet, which names its own runs.
            suite: Look for them only among this suite's.
            tenant: Look only among this tenant's.
        """
        path = self._file(sheet)
        table = _read(path)
        names = sorted({match[1] for row in table.rows if (match := _ITEM.fullmatch(row.cells["item"]))})
        every = [item for name in names for item in judged_items(self.load(name, suite=suite, tenant=tenant))]
        known = {item.id: item for item in every}
        marks = _marks(path, table, known)
        judged, findings = _by_assertion(every), []
        for name, items in _by_assertion(known[item] for item in marks).items():
            pairs = [(_passed(item), marks[item.id]) for item in items]
            found = agreement(pairs, passed=sum(map(_passed, judged[name])), judged=len(judged[name]))
            findings.append(Marked(name, found, [item for item in items if _passed(item) != marks[item.id]]))
        return MarkedSheet(names, sum(not row.cells["label"] for row in table.rows), findings)


def _by_assertion(items: Iterable[Item]) -> dict[str, list[Item]]:
    groups: dict[str, list[Item]] = {}
    for item in items:
        groups.setdefault(item.rule.name, []).append(item)
    return groups


def _read(sheet: Path) -> "Table":
    from digline.datasets._formats.table import read_table

    # Only the ASCII columns are read back, so whichever code page Excel saved the others in does no harm.
    table = read_table(sheet, ("label", "item", "case", "assertion", "output"), errors="replace")
    if missing := [name for name in ("label", "item") if name not in table.columns]:
        raise InputError(f"{sheet} has no {missing[0]!r} column. Keep the columns that `digline labels` wrote.")
    return table


def _drawn(runs: Sequence[Run], size: int, assertion: str | None) -> list[Item]:
    groups = _by_assertion(item for run in runs for item in judged_items(run))
    if not groups:
        raise InputError(f"Run {runs[0].id} has no answer that a judge graded, so there is nothing to label.")
    if assertion not in (None, *groups):
        raise InputError(f"No judged assertion is named {assertion!r}; there are {', '.join(groups)}.")
    draw = Random(runs[0].id)
    return [
        item
        for name, group in groups.items()
        if assertion in (None, name)
        for item in draw.sample(group, min(size, len(group)))
    ]


def _marks(sheet: Path, table: "Table", known: Mapping[str, Item]) -> dict[str, bool]:
    marks: dict[str, bool] = {}
    problems = []
    for row in (row for row in table.rows if row.cells["label"]):
        item, mark = row.cells["item"], _MARKS.get(row.cells["label"].lower().rstrip("."))
        if mark is None:
            problems.append(
                f"{sheet}, {row.place}: the label {brief(row.cells['label'], 40)!r} must be pass, fail or empty."
            )
        elif item not in known:
            problems.append(f"{sheet}, {row.place}: its `item` was edited, or the run's answer has changed since.")
        elif marks.setdefault(item, mark) != mark:
            problems.append(f"{sheet}, {row.place}: an earlier row gives the same item the other label. Keep one.")
    if problems or not marks:
        raise InputError(*problems or [f"{sheet} has no labels yet. Put pass or fail in its `label` column."])
    return marks


def _passed(item: Item) -> bool:
    return item.verdict.status == "pass"
