"""Raw values from the file readers, such as unquoted YAML, and their conversion to JSON data."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from digline.core.values import excerpt
from digline.datasets.formats.files import MAX_DEPTH, TOO_DEEP

Location = tuple[str | int, ...]

_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
# YAML 1.2's core schema, less what would be lost as JSON data: leading zeros, infinities and NaN stay text.
_NUMBER = re.compile(
    r"(?P<whole>[-+]?(?:0|[1-9][0-9]{0,999})|0o[0-7]{1,999}|0x[0-9a-fA-F]{1,800})"
    r"|[-+]?(?:\.[0-9]+|(?:0|[1-9][0-9]*)(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
)


class Bare(str):
    """An unquoted YAML scalar. It is the text that was typed wherever text is wanted."""

    __slots__ = ()

    def resolved(self) -> str | bool | int | float:
        if self in _BOOLEANS:
            return _BOOLEANS[self]
        if number := _NUMBER.fullmatch(self):
            if number["whole"]:
                return int(self, 0)
            if math.isfinite(value := float(self)):
                return value
        return str(self)


class Repeats(dict[str, Any]):
    """A mapping in which the file gave some keys more than once."""

    def __init__(self, pairs: Sequence[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]


class Struct(dict[str, Any]):
    """A Parquet struct. It has a null for every key that only other rows have."""


class ClassLabel(int):
    """The number of a class in a Hugging Face data set. `names` has the name of every class."""

    names: tuple[str, ...]

    def __new__(cls, number: int, names: tuple[str, ...]) -> "ClassLabel":
        label = super().__new__(cls, number)
        label.names = names
        return label

    @property
    def name(self) -> str:
        return self.names[self] if 0 <= self < len(self.names) else str(int(self))


class Numbered(list[Any]):
    """A row's documents. `numbers` has the number of each one's column, since empty cells are left out."""

    numbers: list[int]


def repeats(value: Any, location: Location = ()) -> Iterator[tuple[Location, str]]:
    """Each repeated key within `value`, with the location of its mapping."""
    if isinstance(value, Repeats):
        yield from ((location, key) for key in value.repeated)
    if isinstance(value, dict | list) and len(location) <= MAX_DEPTH:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from repeats(item, (*location, key))


def data(value: Any, depth: int = 0) -> Any:
    """A free-form value as JSON data of its own. Raises `ValueError` for one that cannot be."""
    kind = type(value)
    if kind is str:
        return value
    if kind is Bare:
        return value.resolved()
    if kind is ClassLabel:
        return value.name
    if kind is bytes:
        raise ValueError("holds binary data. Remove the column, or save each picture as a file and give its path.")
    if kind is float and not math.isfinite(value):
        raise ValueError(f"holds {value}, which is not a finite number. Write null, or put it in quotes.")
    if not isinstance(value, dict | list):
        return value
    if depth >= MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    if isinstance(value, list):
        return [data(item, depth + 1) for item in value]
    return {key: data(item, depth + 1) for key, item in value.items()}


def shown(value: Any) -> str:
    """A value as a message names it."""
    if isinstance(value, str):
        return excerpt(str(value), 60)
    if isinstance(value, dict | list):
        return "a list" if isinstance(value, list) else "a mapping"
    return "null" if value is None else str(value).lower()[:60]


def shown_all(values: Iterable[Any], most: int = 30) -> str:
    """The first values, as a message lists them."""
    return ", ".join(map(shown, islice(values, most)))
