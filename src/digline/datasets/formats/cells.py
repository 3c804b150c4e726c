"""Parsing a sheet's cells as flags, lists or JSON."""

import json
import re
from typing import Any

from digline.datasets.formats.json_files import Decoder
from digline.datasets.formats.names import folded
from digline.datasets.formats.values import Repeats, repeats, shown

_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_JSON_LIST = re.compile(r"""\[\s*(?:["'{].*["'}]\s*)?\]""", re.DOTALL)
_LIST_OF_MAPPINGS = re.compile(r"\[\s*(?:\{|\]$)")
_OPTION = re.compile(r"(.*?)\s*:(?:\s+(.*))?")


def flag(cell: str) -> bool | str:
    """A boolean, or the cell itself if it is not one."""
    return _FLAGS.get(folded(cell), cell)


def from_json(cell: str) -> Any:
    try:
        value = Decoder()(cell)
    except json.JSONDecodeError as error:
        raise ValueError(f"is not valid JSON ({error.msg}). Write it as JSON, or rename the column.") from None
    for _, key in repeats(value):
        raise ValueError(f"has the key {shown(key)} more than once. Rename or remove one.")
    return value


def passages(cell: str) -> Any:
    """A JSON list, or else the whole cell as one item."""
    return from_json(cell) if _JSON_LIST.fullmatch(cell) else [cell]


def lines(cell: str) -> Any:
    """A JSON list, or else one item for each line."""
    return from_json(cell) if _JSON_LIST.fullmatch(cell) else _parts(cell, "\n")


def ids(cell: str) -> Any:
    """A JSON list, or else ids on lines or between `|`. A comma or semicolon could be either part of an id or not."""
    if cell.startswith("[") and cell.endswith("]"):
        return from_json(cell)
    found = choices(cell)
    if len(found) == 1 and re.search("[,;]", cell):
        raise ValueError(
            f"is {shown(cell)}, which could be one id or several. "
            'Put | between ids, or write a JSON list such as ["a", "b"].'
        )
    return found


def choices(cell: str) -> Any:
    """A JSON list, or else one item for each line or, in a cell of one line, between `|`."""
    if is_json(cell, "[]"):
        return from_json(cell)
    return _parts(cell, "\n" if "\n" in cell else "|")


def several(cell: str) -> list[Any]:
    """As `choices`, and also between commas or semicolons. It is for items that are then checked against options."""
    items = choices(cell)
    if len(items) == 1 and items[0] == cell.strip():
        return _parts(cell.replace(";", ","), ",")
    return list(items)


def options(cell: str) -> dict[str, Any]:
    """A JSON mapping, a JSON list of keys, or else `key` or `key: description` for each choice."""
    if is_json(cell, "{}"):
        return dict(from_json(cell))
    if is_json(cell, "[]"):
        pairs = [(key if isinstance(key, str) else json.dumps(key), None) for key in from_json(cell)]
    else:
        pairs = [_option(item) for item in choices(cell)]
    criteria = dict(pairs)
    return criteria if len(criteria) == len(pairs) else Repeats(pairs)


def _option(item: str) -> tuple[str, Any]:
    found = _OPTION.fullmatch(item) if ":" in item else None
    return (found[1], found[2]) if found else (item, None)


def is_json(cell: str, brackets: str) -> bool:
    """Whether the cell is valid JSON within these two brackets."""
    if cell[:1] + cell[-1:] != brackets:
        return False
    try:
        json.loads(cell)
    except (ValueError, RecursionError):
        return False
    return True


def _parts(cell: str, separator: str) -> list[str]:
    return [part for piece in cell.split(separator) if (part := piece.strip())]


def nested(value: Any) -> Any:
    """A mapping or a list of mappings that a cell holds as JSON. Any other value is left as it is."""
    if isinstance(value, str) and (is_json(value, "{}") or (_LIST_OF_MAPPINGS.match(value) and is_json(value, "[]"))):
        return json.loads(value)
    return value
