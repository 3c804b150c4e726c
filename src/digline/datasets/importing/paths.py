"""The paths of `--map` and the conditions of `--where`, as functions of a row."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import jmespath
from jmespath import functions
from jmespath.exceptions import JMESPathError

from digline.core import InputError
from digline.core.values import did_you_mean
from digline.datasets.formats import cells
from digline.datasets.formats.names import column_name
from digline.datasets.formats.values import Bare, ClassLabel, data
from digline.datasets.importing.options import python_list, text_of
from digline.datasets.importing.source import has_fields

_ONLY_THE_FIRST_SEES_THE_ROW = frozenset(
    {"subexpression", "index_expression", "projection", "value_projection", "filter_projection", "pipe"}
)
_PLAIN_CONDITION = re.compile(r"""([^=!<>&|'`"(]+?)\s*(!?=)\s*(?![='`"])((?:(?!&&|\|\|).)*)""")


class _Functions(functions.Functions):
    """JMESPath's functions, and `split`."""

    @functions.signature({"types": []}, {"types": ["string"]})
    def _func_split(self, text: Any, separator: str) -> Any:
        """The parts of a text. A list is split already, also where a cell holds it."""
        if not isinstance(text, str):
            return text
        return json.loads(text) if cells.is_json(text, "[]") else python_list(text) or text.split(separator)


_OPTIONS = jmespath.Options(custom_functions=_Functions())


class FieldPath:
    """A column's heading, a list of headings such as `[Option 1, Option 2]`, or else a JMESPath.

    A file's own fields are found in any letter case.

    Attributes:
        fields: The file's fields that it reads.
        columns: Those that it takes whole.
    """

    def __init__(self, text: str, fields: Sequence[str], option: str, *, may_be_absent: bool = False) -> None:
        self._option = option
        self._known = {column_name(name): name for name in fields} | {name: name for name in fields}
        self._read: Callable[[Mapping[str, Any]], Any]
        listed = text[1:-1].split(",") if text.startswith("[") and text.endswith("]") else []
        if heading := self._heading(text):
            self.fields = self.columns = [heading]
            self._read = lambda row: row.get(heading)
        elif listed and all(map(self._heading, listed)):
            self.fields = self.columns = [self._heading(name) for name in listed]
            self._read = lambda row: [row.get(name) for name in self.fields]
        else:
            self.columns = []
            self._compile(text, fields, may_be_absent)

    def __call__(self, row: Mapping[str, Any]) -> Any:
        try:
            return self._read(row)
        except (JMESPathError, TypeError, ValueError) as error:
            cause = str(error).partition("\n")[0][:200]
            raise InputError(
                f"{self._option} does not fit the file's values ({cause}). "
                "A sheet's cells are text, so compare one as to_number(year) > `2000`."
            ) from None

    def _heading(self, name: str) -> str:
        return self._known.get(name.strip()) or self._known.get(column_name(name), "")

    def _compile(self, text: str, fields: Sequence[str], may_be_absent: bool) -> None:
        has = has_fields(fields)
        try:
            expression = jmespath.compile(text)
        except (JMESPathError, RecursionError):
            hint = did_you_mean(text, fields)
            raise InputError(f"{self._option} is neither a column nor a JMESPath.{hint} {has}") from None
        headings = {name: self._heading(name) for name in _fields_in(expression.parsed)}
        for name, heading in headings.items():
            if not heading and not may_be_absent:
                raise InputError(f"{self._option} names {name!r}, which no row has.{did_you_mean(name, fields)} {has}")
        self.fields = [heading for heading in headings.values() if heading]

        def read(row: Mapping[str, Any]) -> Any:
            values = {name: _as_json(cells.nested(row.get(heading))) for name, heading in headings.items()}
            return expression.search(values, _OPTIONS)

        self._read = read


def unused_fields(fields: Sequence[str], paths: Mapping[str, FieldPath]) -> list[str]:
    """Those of a file's fields that none of the paths reads."""
    used = {heading for path in paths.values() for heading in path.fields}
    return [heading for heading in fields if heading not in used]


def _fields_in(node: Any) -> Iterator[str]:
    """The fields of the row itself that a parsed JMESPath reads."""
    if not isinstance(node, dict) or node["type"] == "expref":
        return
    if node["type"] == "field":
        yield node["value"]
    for child in node["children"][:1] if node["type"] in _ONLY_THE_FIRST_SEES_THE_ROW else node["children"]:
        yield from _fields_in(child)


def condition(text: str, fields: Sequence[str]) -> Callable[[Mapping[str, Any]], bool]:
    """`FIELD=VALUE` or `FIELD!=VALUE`, which compare text, or else a JMESPath such as `level == 'hard'`."""
    option = f"--where {text}"
    if plain := _PLAIN_CONDITION.fullmatch(text.strip()):
        path, wants_equal, value = FieldPath(plain[1], fields, option), plain[2] == "=", plain[3]
        return lambda row: (value in _spellings(path(row))) == wants_equal
    path = FieldPath(text, fields, option)
    return lambda row: _is_true(path({name: _as_json(row.get(name), resolve=True) for name in path.fields}))


def _spellings(value: Any) -> set[str]:
    if isinstance(value, list):
        return {spelling for item in value for spelling in _spellings(item)}
    if isinstance(value, int | float):  # Also a boolean, or a class by its number or its name.
        return {str(value), text_of(value)}
    return {"" if value is None else str(value).strip()}


def _as_json(value: Any, resolve: bool = False) -> Any:
    """JMESPath's functions know a list, a mapping and a text only by their exact types.

    With `resolve`, a class is its name and unquoted YAML is what it stands for, as a condition compares them.
    """
    if isinstance(value, dict):
        return {key: _as_json(item, resolve) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_json(item, resolve) for item in value]
    if resolve and isinstance(value, ClassLabel | Bare):
        return data(value)
    return str(value) if isinstance(value, Bare) else value


def _is_true(value: Any) -> bool:
    """By JMESPath's rule, in which 0 is true."""
    return value is not None and value is not False and value not in ("", [], {})
