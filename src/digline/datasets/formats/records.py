"""A file's entries, whatever its format, and the problems found in them.

A fault that many rows share is said once, with its count.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from digline.core import InputError
from digline.core.values import first_few
from digline.datasets.formats.files import MAX_RECORDS
from digline.datasets.formats.names import id_text
from digline.datasets.formats.values import Location, repeats, shown

_VALUES = re.compile(r"""(?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d+""")
_MOST_ALIKE = 5


class Problem(NamedTuple):
    """One fault.

    Attributes:
        position: Its line or entry number, to sort by.
        place: That position in words, such as `line 3 ('theft')`.
        field: The field or column, if the fault is in one.
        message: What is wrong, and the next step. It continues a sentence that starts with the place.
    """

    position: int
    place: str
    field: str
    message: str


def input_error(file: object, problems: Iterable[Problem]) -> InputError:
    """One error that lists the problems in the file's order."""
    alike: dict[tuple[str, str], list[Problem]] = {}
    for problem in sorted(problems, key=lambda problem: problem.position):
        kind = re.sub(r"\[\d+\]", "", problem.field), _VALUES.sub("", problem.message)
        alike.setdefault(kind, []).append(problem)
    groups = sorted((group for many in alike.values() for group in _grouped(many)), key=lambda group: group[0].position)
    return InputError(*(_text(file, group) for group in groups))


def _grouped(alike: list[Problem]) -> list[list[Problem]]:
    """Problems that differ only in the values that they name stay apart while they are few."""
    same: dict[tuple[str, str], list[Problem]] = {}
    for problem in alike:
        same.setdefault((problem.field, problem.message), []).append(problem)
    return list(same.values()) if len(same) <= _MOST_ALIKE else [alike]


def _text(file: object, group: Sequence[Problem]) -> str:
    first, *others = group
    text = ", ".join(part for part in (str(file), first.place, first.field) if part) + f": {first.message}"
    if others:
        text += f" This occurs {len(group):,} times: also at {first_few([problem.place for problem in others])}."
    return text


class Entry(NamedTuple):
    """A row or an item of a file. `position` and `place` say where it is, as those of a `Problem` do."""

    position: int
    place: str
    value: Any


def dotted(location: Location) -> str:
    """A field's path. Items of a list count from 1."""
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).removeprefix(".")


@dataclass
class Records:
    """A file's entries and their problems. `noun` is what an entry is called, and `key` is the field that names one."""

    file: str
    noun: str
    key: str
    entries: list[Entry] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    field_name: Callable[[Location], str] = dotted
    _named: dict[str, Entry] = field(default_factory=dict)

    def report(self, entry: Entry, location: Location, message: str) -> None:
        name = entry.value.get(self.key) if isinstance(entry.value, dict) else None
        place = f"{entry.place} ({shown(name)})" if name and isinstance(name, str | int) else entry.place
        self.problems.append(Problem(entry.position, place, self.field_name(location) if location else "", message))

    def read(self, entry: Entry, location: Location, read: Callable[[Any], Any], value: Any) -> Any:
        """`read(value)`. If that raises `ValueError`, its message is reported and the result is `None`."""
        try:
            return read(value)
        except ValueError as error:
            self.report(entry, location, str(error))
            return None

    def report_repeated_keys(self) -> None:
        for entry in self.entries:
            for location, key in repeats(entry.value):
                self.report(entry, location, f"has the key {shown(key)} more than once. Rename or remove one.")

    def claim_name(self, entry: Entry) -> None:
        """Reports an entry whose name an earlier one has."""
        name = entry.value.get(self.key)
        if isinstance(name, str | int) and (name := id_text(name)):
            first = self._named.setdefault(name, entry)
            if first is not entry:
                advice = f"Give each {self.noun} its own {self.key}."
                self.report(entry, (self.key,), f"is repeated: {first.place} has the same {self.key}. {advice}")

    def keep_mappings(self) -> None:
        """Reports and drops the entries that are not mappings. Raises `InputError` if none is left, or too many."""
        if len(self.entries) > MAX_RECORDS:
            raise InputError(f"{self.file}: holds more than {MAX_RECORDS:,} {self.noun}s. Split it into several files.")
        for entry in self.entries:
            if not isinstance(entry.value, dict):
                self.report(entry, (), f"is {shown(entry.value)}. Write each {self.noun} as a mapping of its fields.")
        self.entries = [entry for entry in self.entries if isinstance(entry.value, dict)]
        if not self.entries:
            self.raise_problems()
            raise InputError(f"{self.file}: holds no {self.noun}s. Add at least one.")

    @property
    def fields(self) -> list[str]:
        """Every field that any entry has."""
        return list(dict.fromkeys(key for entry in self.entries for key in entry.value))

    def top_level(self, value: Any) -> list[Any]:
        """A whole file's value, which must be a list."""
        if isinstance(value, list):
            return value
        if value is None:
            return []
        lists = [key for key, item in value.items() if isinstance(item, list)] if isinstance(value, dict) else []
        if lists and self.key not in value:
            advice = f"Remove the wrapper around {shown(lists[0])}."
        else:
            advice = "Write a list, even for a single one."
        raise InputError(f"{self.file}: must be a list of {self.noun}s, but is {shown(value)}. {advice}")

    def raise_problems(self) -> None:
        if self.problems:
            raise input_error(self.file, self.problems)
