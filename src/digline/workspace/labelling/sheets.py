"""Answers for a person to label, as a sheet or a page, and the labels that come back."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest
from pathlib import Path

from digline.analysis.labels import JudgedAnswer, answers_at, judged_places
from digline.core import InputError, Run
from digline.core.values import Label, digest, newer_format, paragraphs
from digline.datasets.cases import ID_COLUMNS, LABEL_COLUMNS, mark_of
from digline.datasets.formats import Table, read_table
from digline.report.sheets import item_id
from digline.report.words import brief
from digline.store import validated

PAGES = (".html", ".htm")
_NOT_SHEETS = (".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".parquet")
_NOTE_COLUMNS = ("note", "notes", "comment", "comments")
_ITEM = re.compile(r"run/([^/]+)/\w+")
_FORMAT = 1
_SAVED_BY_A_PAGE = re.compile(rb'\W*"kind":\s*"labels"')


@dataclass(frozen=True)
class ReturnedLabels:
    """What a reviewer sent back: `labels` of the answers of some `runs`, and each check's `unlabelled` rows."""

    runs: Sequence[str]
    labels: Sequence[Label]
    unlabelled: Mapping[str, int] = field(default_factory=dict)
    format: int = _FORMAT


def draw_answers(runs: Sequence[Run], size: int, assertion: str | None) -> dict[str, list[JudgedAnswer]]:
    """By assertion, the first `size` judged answers in the random order. Several runs take turns."""
    if len({(run.tenant, run.suite) for run in runs}) > 1:
        raise InputError("These runs are of different suites, and labels are kept by suite. Draw from one at a time.")
    places = [judged_places(run) for run in runs]
    found = {}
    for name in dict.fromkeys(name for own in places for name in own):
        turns = zip_longest(*(answers_at(run, own.get(name, ())) for run, own in zip(runs, places, strict=True)))
        found[name] = list(islice((answer for turn in turns for answer in turn if answer), size))
    if not any(found.values()):
        raise InputError(f"Run {runs[0].id} has no answer that a judge graded, so there is nothing to label.")
    if assertion not in (None, *found):
        raise InputError(f"No judged assertion is named {assertion!r}; there are {', '.join(found)}.")
    return {name: answers for name, answers in found.items() if answers and assertion in (None, name)}


def offline_page(runs: Sequence[Run], answers: dict[str, list[JudgedAnswer]]) -> Iterator[str]:
    """The review screen as one file, which saves what `saved_by_a_page` reads."""
    from digline.report.render.html import card_of, review_page

    ids = [run.id for run in runs]
    queues = {name: map(card_of, own) for name, own in answers.items()}
    file = {"kind": "labels", "format": _FORMAT, "runs": ids}
    yield from review_page(runs[0].suite, queues, {"file": file, "storage": digest([runs[0].suite, ids])})


def saved_by_a_page(path: Path) -> ReturnedLabels | None:
    """What a file holds, if the offline page saved it."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        if not _SAVED_BY_A_PAGE.match(file.read(100)):
            return None
    try:
        found = validated(ReturnedLabels, json.loads(path.read_bytes()))
        if not found.runs:
            raise ValueError
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{path} is damaged. Ask the reviewer to save it again from the page.") from None
    if found.format > _FORMAT:
        raise newer_format(path, found.format, _FORMAT)
    if not any(label.mark for label in found.labels):
        raise InputError(f"{path} has no labels yet. Label some answers in the page, and save it again.")
    # The reviewer's clock may be ahead, and must not outrank labels that are given here later.
    saved = path.stat().st_mtime
    return replace(found, labels=[replace(label, time=min(label.time, saved)) for label in found.labels])


def check_replaceable(path: Path, force: bool) -> None:
    """Refuse a place for a new sheet that is no CSV file, or that holds somebody's marks or notes."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError("The sheet is written as CSV, which any spreadsheet opens. End --out in .csv.")
    if force or not path.is_file() or not path.stat().st_size:
        return
    table = _with_its_columns(path, _table(path))
    if has_marks(table) or any(_note(row.value) for row in table.rows):
        raise InputError(f"{path} already holds labels or notes. Choose another --out, or add --force to replace it.")


def own_sheet(path: Path) -> Table | None:
    """The file's rows, if `labels` wrote it. Such a sheet is of single answers, which case ids cannot stand for."""
    if path.suffix.lower() in _NOT_SHEETS:
        return None
    table = _table(path)
    has_items = any(_ITEM.fullmatch(row.value.get("item", "")) for row in table.rows)
    is_ours = has_items or {"case", "assertion", "criterion", "output"} <= table.columns.keys()
    return _with_its_columns(path, table) if is_ours else None


def has_marks(table: Table) -> bool:
    return any(row.value["label"] for row in table.rows)


def runs_in(table: Table) -> list[str]:
    """The ids of the runs whose answers a sheet holds."""
    return sorted({match[1] for row in table.rows if (match := _ITEM.fullmatch(row.value["item"]))})


def marked_in(sheet: Path, table: Table, runs: Sequence[Run]) -> ReturnedLabels:
    """The labels and notes in a sheet of the answers of `runs`. The sheet's name stands for its reviewer.

    An empty row that was drawn before a labelled one is a skip, with no time, so that it replaces no label.
    """
    known = _answers(runs, {row.value["item"] for row in table.rows})
    marks: dict[str, bool] = {}
    notes: dict[str, str] = {}
    unlabelled: Counter[str] = Counter()
    problems = []
    for row in table.rows:
        item, mark, place = row.value["item"], mark_of(row.value["label"]), f"{sheet}, {row.place}"
        notes[item] = paragraphs(notes.get(item, ""), _note(row.value))
        if "\N{REPLACEMENT CHARACTER}" in notes[item]:
            problems.append(f"{place}: some letters of the note cannot be read. Save the sheet as CSV UTF-8.")
        elif not row.value["label"]:
            unlabelled[known[item].rule.name if item in known else ""] += 1
        elif mark is None:
            problems.append(f"{place}: the label {brief(row.value['label'], 40)!r} must be pass, fail or empty.")
        elif item not in known:
            problems.append(f"{place}: its `item` was edited, or the run's answer has changed since.")
        elif marks.setdefault(item, mark) != mark:
            problems.append(f"{place}: an earlier row gives the same item the other label. Keep one.")
    if problems or not marks:
        raise InputError(*problems or [f"{sheet} has no labels yet. Put pass or fail in its `label` column."])
    labels, begun, saved = [], set(), sheet.stat().st_mtime
    for item, answer in reversed(known.items()):
        if item in marks:
            begun.add((answer.run.id, answer.rule.name))
        was_reached = (answer.run.id, answer.rule.name) in begun
        if was_reached or notes[item]:
            label = Label(
                case_id=answer.result.case_id,
                assertion=answer.rule.name,
                answer=answer.fingerprint,
                reviewer=sheet.name,
                mark="skip" if was_reached else "",
                note=notes[item],
                drawn_from=answer.source,
            )
            labels.append(
                replace(label, mark="pass" if marks[item] else "fail", time=saved) if item in marks else label
            )
    return ReturnedLabels([run.id for run in runs], labels, unlabelled)


def _note(row: Mapping[str, str]) -> str:
    return paragraphs(*(row.get(name, "") for name in _NOTE_COLUMNS))


def _answers(runs: Iterable[Run], items: set[str]) -> dict[str, JudgedAnswer]:
    every = (answer for run in runs for places in judged_places(run).values() for answer in answers_at(run, places))
    return dict(islice(((item, answer) for answer in every if (item := item_id(answer)) in items), len(items)))


def _table(sheet: Path) -> Table:
    # Excel may save in a code page. Of what is read back, that can harm only a note, which `marked_in` checks.
    return read_table(sheet, (*ID_COLUMNS, *LABEL_COLUMNS, "item", "assertion", "output"), errors="replace")


def _with_its_columns(sheet: Path, table: Table) -> Table:
    if missing := [name for name in ("label", "item") if name not in table.columns]:
        raise InputError(f"{sheet} has no {missing[0]!r} column. Keep the columns that `digline labels` wrote.")
    return table
