"""Any value as JSON data, as text and as a fingerprint."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Mapping, Set
from enum import Enum
from functools import cache
from numbers import Real
from typing import Any

from digline.core.values.built_in import is_built_in

_MAX_DEPTH = 100
_MAX_OBJECT_DEPTH = 16
_MAX_BITS = 14_000
"""Python refuses to write or read a whole number of more than 4,300 digits in decimal."""
_SCALARS = (str, float, type(None))
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,}")


@cache
def _defaults(kind: type) -> tuple[tuple[str, Any], ...]:
    """Each field, and the value at which it is left out: never, for a dataclass of the user's."""
    ours = is_built_in(kind)
    return tuple(
        (field.name, (field.default_factory() if callable(field.default_factory) else field.default) if ours else ...)
        for field in dataclasses.fields(kind)
    )


def _outermost(value: Any, within: tuple[int, ...] = ()) -> Any:
    """A value that JSON has no form for, as one that it has. What it holds is left as it is."""
    kind = type(value)
    if hasattr(kind, "__dataclass_fields__"):
        return {
            name: item
            for name, default in _defaults(kind)  # type: ignore[arg-type]
            if (item := getattr(value, name, default)) is not default
            and (type(item) is not type(default) or item != default)
        }
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return sorted(value, key=lambda item: repr(plain(item, within)))
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, re.Pattern):
        return [value.pattern, value.flags]
    for method in ("model_dump", "tolist"):  # pydantic and numpy
        if hasattr(kind, method):
            return getattr(value, method)()
    text = str(value)
    return _by_state(value, text, within) if _ADDRESS.search(text) else text


def _by_state(value: Any, text: str, within: tuple[int, ...]) -> str:
    """An object that prints as its address, with a fingerprint of its attributes, which may hold a key, instead."""
    if len(within) > _MAX_OBJECT_DEPTH:
        return _ADDRESS.sub("", text)
    state = plain(object.__getstate__(value), (*within, id(value)))
    return _ADDRESS.sub(f" {digest(state)[:12]}", text)


def is_missing(value: Any) -> bool:
    """Whether it stands for no value: `None`, NaN, or pandas' NA or NaT."""
    if value is None or isinstance(value, str):
        return value is None
    return (isinstance(value, Real) and value != value) or type(value).__name__ in ("NAType", "NaTType")


compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_outermost).encode


def plain(value: Any, within: tuple[int, ...] = ()) -> Any:
    """`value` as JSON data. digline's own values leave out the fields that hold their default."""
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, int):
        return value if value.bit_length() <= _MAX_BITS else hex(value)
    if id(value) in within or len(within) > _MAX_DEPTH:
        return "<contains itself, or is nested too deeply>"
    within = (*within, id(value))
    if isinstance(value, (list, tuple)):
        return [plain(item, within) for item in value]
    if isinstance(value, dict):
        return {key if isinstance(key, str) else as_text(key): plain(item, within) for key, item in value.items()}
    return plain(_outermost(value, within), within)


def as_text(value: Any) -> str:
    if type(value) is str:
        return value
    data = plain(value.value if isinstance(value, Enum) else value)
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


def as_bytes(value: Any, errors: str = "replace") -> bytes:
    """`value` as compact JSON in UTF-8. `errors` says what becomes of half a surrogate pair, which that cannot hold."""
    try:
        text = compact(value)
    except (TypeError, ValueError, RecursionError):  # A key that is not text, or a value that contains itself.
        text = compact(plain(value))
    return text.encode(errors=errors)


def digest(value: Any) -> str:
    """A fingerprint that survives storing and loading. The order of a mapping's keys counts."""
    return hashlib.blake2b(as_bytes(value), digest_size=12).hexdigest()


def paragraphs(*parts: str | None) -> str:
    """The parts that are not empty, with a blank line between them."""
    return "\n\n".join(filter(None, parts))
