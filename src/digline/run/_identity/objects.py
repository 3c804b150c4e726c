"""Objects in a case whose text does not show all that they hold, such as a long table or one with its own `repr`."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import PurePath
from typing import Any

from digline.core import Case
from digline.run._identity.fingerprint import identify
from digline.run._identity.parts import SHOWN_WHOLE

_ALL_IN_ITS_TEXT = (str, bytes, int, float, type(None), PurePath, SHOWN_WHOLE)


class CaseObjects:
    """Fingerprints each object once, before any function has been given it and could change it."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, str]] = {}

    def fingerprints(self, case: Case) -> list[str]:
        """One for each such object in the case. Most cases have none."""
        found = []
        for value in _objects(case):
            if id(value) not in self._known:
                self._known[id(value)] = value, identify([value]).current
            found.append(self._known[id(value)][1])
        return found


def _objects(case: Case) -> Iterator[Any]:
    values: list[Any] = [case.vars, case.expected, case.metadata]
    seen: set[int] = set()
    while values:
        value = values.pop()
        if isinstance(value, _ALL_IN_ITS_TEXT) or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, dict):
            values += value.values()
        elif isinstance(value, list | tuple):
            values += value
        elif is_dataclass(type(value)):
            values += [getattr(value, field.name, None) for field in fields(value)]
        else:
            yield value
