"""A TOML suite's cases: in files, in logs, or written in the suite."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from digline import datasets
from digline.core import Case, InputError, Response
from digline.core.values import as_text, did_you_mean
from digline.datasets.cases.rows import plain_cases
from digline.datasets.formats.records import Entry, Problem, Records
from digline.datasets.formats.values import Location
from digline.datasets.toml.document import MISPLACED, Document
from digline.datasets.toml.keys import SUITE_KEYS
from digline.datasets.toml.roles import read_judge

_NEVER_VARIABLES = SUITE_KEYS.keys() - {"name", "user", "version", "target", "assertions"}


class _InlineRecords(Records):
    """Reports to the document. An entry's position is its place in `cases`."""

    def __init__(self, document: Document) -> None:
        super().__init__(str(document.path), "case", "id")
        self.document = document

    def report(self, entry: Entry, location: Location, message: str) -> None:
        self.document.report(("cases", entry.position, *location), message)
        self.problems.append(Problem(entry.position, entry.place, "", message))

    def read_judge(self, entry: Entry, given: Any, location: Location, claims: bool) -> Any:
        return read_judge(self.document, given, ("cases", entry.position, *location), claims)

    def raise_problems(self) -> None:
        pass


def read_cases(document: Document, top: Mapping[str, Any], judges: Mapping[str, Any]) -> list[Case]:
    """The cases that can be read, from `cases` and then from `conversations`."""
    cases: list[Case] = []
    inline = _InlineRecords(document)
    logs: list[Path] = []
    for key in ("cases", "conversations"):
        given = top.get(key, [])
        for position, item in enumerate(given if isinstance(given, list) else [given]):
            location = (key, position) if isinstance(given, list) else (key,)
            if isinstance(item, dict):
                inline.entries.append(Entry(position, f"case {position + 1}", item))
            elif (path := document.file(item, location)) and key == "cases":
                cases += _loaded(document, location, partial(datasets.load_cases, path, **judges))
            elif path:
                logs.append(path)
    if logs:  # They are read together, since a batch's results or a span's messages may be in another file.
        cases += _loaded(document, ("conversations",), partial(datasets.load_conversations, logs))
    for entry in inline.entries:
        for key in _NEVER_VARIABLES & entry.value.keys():
            inline.report(entry, (key,), f"{MISPLACED} If it is a variable, write vars.{key}.")
    return cases + plain_cases(inline, document.folder, judges["judge"], judges["claim_judge"], inline.read_judge)


def _loaded(document: Document, location: Location, load: Callable[[], list[Case]]) -> list[Case]:
    try:
        return load()
    except InputError as error:
        document.report_others(location, error)
        return []


def with_answers(document: Document, cases: Sequence[Case], column: str, location: Location) -> list[Case]:
    """The cases, each with its variable `column` as its recorded answer."""
    lacking = [case for case in cases if case.vars.get(column) is None and not case.suspended and not case.recorded]
    if lacking:
        suggestion = did_you_mean(column, map(str, lacking[0].vars))
        which = "no case has" if len(lacking) == len(cases) else f"the case {lacking[0].id!r} lacks"
        document.report(location, f"names the column {column!r}, which {which}.{suggestion}")
    return [case if case.vars.get(column) is None else _answered(case, column) for case in cases]


def _answered(case: Case, column: str) -> Case:
    variables = dict(case.vars)
    answer = variables.pop(column)
    return replace(case, vars=variables, recorded=Response(answer if isinstance(answer, dict) else as_text(answer)))
