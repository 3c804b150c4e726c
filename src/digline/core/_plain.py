"""Any value as JSON data, as text and as a fingerprint."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping, Set
from enum import Enum
from functools import cache
from typing import Any

_MAX_DEPTH = 64
_SCALARS = frozenset({str, int, float, bool, type(None)})

compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


@cache
def _defaults(kind: type) -> tuple[tuple[str, Any], ...]:
    """Each field, and the value at which it is left out: never, for a dataclass of the user's."""
    ours = kind.__module__.startswith("digline.")
    return tuple(
        (field.name, (field.default_factory() if callable(field.default_factory) else field.default) if ours else ...)
        for field in dataclasses.fields(kind)
    )


def plain(value: Any, within: tuple[int, ...] = ()) -> Any:
    """`value` as JSON data. digline's own values leave out the fields that hold their default."""
    kind = type(value)
    if kind in _SCALARS:
        return value
    if id(value) in within or len(within) > _MAX_DEPTH:
        return "<contains itself, or is nested too deeply>"
    within = (*within, id(value))
    if isinstance(value, list | tuple):
        return [plain(item, within) for item in value]
    if hasattr(kind, "__dataclass_fields__"):
        data = {}
        for name, default in _defaults(kind):  # type: ignore[arg-type]
            item = getattr(value, name, default)
            if item is not default and (type(item) is not type(default) or item != default):
                data[name] = plain(item, within)
        return data
    if isinstance(value, dict | Mapping):
        return {str(key): plain(item, within) for key, item in value.items()}
    if isinstance(value, Set):
        return sorted((plain(item, within) for item in value), key=repr)
    if isinstance(value, Enum):
        return plain(value.value, within)
    for method in ("model_dump", "tolist"):  # pydantic and numpy
        if hasattr(kind, method):
            return plain(getattr(value, method)(), within)
    return str(value)


def as_text(value: Any) -> str:
    data = plain(value)
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


def as_bytes(data: Any) -> bytes:
    """JSON data as compact UTF-8. Half a surrogate pair, which UTF-8 cannot hold, becomes `?`."""
    return compact(data).encode(errors="replace")


def digest(value: Any) -> str:
    """A fingerprint that survives storing and loading. The order of a mapping's keys counts."""
    return hashlib.blake2b(as_bytes(plain(value)), digest_size=12).hexdigest()
