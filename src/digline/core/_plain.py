"""Any value as JSON data, as text and as a fingerprint."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping, Set
from functools import cache
from typing import Any

_MAX_DEPTH = 64
_SCALARS = frozenset({str, int, float, bool, type(None)})

compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


@cache
def _defaults(kind: type) -> tuple[tuple[str, Any], ...]:
    return tuple(
        (
            field.name,
            field.default if field.default_factory is dataclasses.MISSING else field.default_factory(),
        )
        for field in dataclasses.fields(kind)
    )


def plain(value: Any, depth: int = 0) -> Any:
    """`value` as JSON data. A dataclass leaves out the fields that hold their default."""
    kind = type(value)
    if kind in _SCALARS:
        return value
    depth += 1
    if depth > _MAX_DEPTH:
        return f"<nested deeper than {_MAX_DEPTH} levels>"
    if isinstance(value, list | tuple):
        return [plain(item, depth) for item in value]
    if hasattr(kind, "__dataclass_fields__"):
        data = {}
        for name, default in _defaults(kind):  # type: ignore[arg-type]
            item = getattr(value, name)
            if item is not default and (type(item) is not type(default) or item != default):
                data[name] = plain(item, depth)
        return data
    if isinstance(value, dict | Mapping):
        return {str(key): plain(item, depth) for key, item in value.items()}
    if isinstance(value, Set):
        return sorted((plain(item, depth) for item in value), key=repr)
    for method in ("model_dump", "tolist"):  # pydantic and numpy
        if hasattr(kind, method):
            return plain(getattr(value, method)(), depth)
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
