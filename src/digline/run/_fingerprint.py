"""Telling whether a user's own function has changed, so that its old answers are not reused."""

import hashlib
import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from digline.calls._role import Role
from digline.core import Case, Suite
from digline.core._run import Actor

_MOST_VALUES = 200_000


def name_of(function: Any) -> str:
    while isinstance(function, partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def actor_of(callee: Any) -> Actor:
    return callee._actor() if isinstance(callee, Role) else Actor(name_of(callee), fingerprint(callee))


def fingerprint(function: Any) -> str:
    """Covers its source, and the user's own functions, classes, modules and values that it names.

    It cannot see what the function reads as it runs: a file, the environment or a service.
    """
    hashed = hashlib.blake2b(digest_size=12)
    # Holding each value keeps its id from being used again by a later one.
    seen: dict[int, Any] = {}
    pending = [function]
    for _ in range(_MOST_VALUES):
        if not pending:
            break
        value = pending.pop()
        if isinstance(value, str | bytes | int | float | PurePath | None):
            hashed.update(ascii(value).encode())
        elif id(value) not in seen:
            seen[id(value)] = value
            pending += reversed(list(_parts(value)))
    return hashed.hexdigest()


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, Role):
        yield repr([value._actor(), *(model._route() for model in value._models())])
    if isinstance(value, Suite | Case):
        return  # A case is fingerprinted with the call that it is for.
    if isinstance(value, dict):
        yield from list(value.items())
    elif isinstance(value, list | tuple):
        yield from list(value)
    elif isinstance(value, set | frozenset):
        yield from sorted(item for item in value if isinstance(item, str))
    elif isinstance(value, partial):
        yield from (value.func, value.args, value.keywords)
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, FunctionType):
        yield from _function_parts(value)
    elif isinstance(value, ModuleType):
        yield _public(vars(value)) if _is_own(getattr(value, "__file__", None)) else value.__name__
    elif isinstance(value, type):
        yield value.__name__
        if _is_own_class(value):
            yield from (value.__bases__, _public(vars(value)), vars(value).get("__call__"), vars(value).get("__init__"))
    elif isinstance(value, staticmethod | classmethod):
        yield value.__func__
    elif isinstance(value, property):
        yield value.fget
    else:
        yield from (type(value), inspect.getattr_static(value, "__wrapped__", None))
        if not isinstance(value, Role) and _is_own_class(type(value)):
            yield getattr(value, "__dict__", None)


def _function_parts(function: FunctionType) -> Iterator[Any]:
    code = function.__code__
    if not _is_own(code.co_filename):
        yield from (function.__qualname__, getattr(function, "__wrapped__", None))
        return
    yield from (_source(code), function.__defaults__, function.__kwdefaults__)
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The variable is not set yet.
            yield cell.cell_contents
    yield {name: function.__globals__[name] for name in _names(code) if name in function.__globals__}


def _is_own_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return not kind.__module__.startswith("digline_") and _is_own(getattr(module, "__file__", None))


def _public(names: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in names.items() if not name.startswith("__")}


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _source(code: CodeType) -> Any:
    """Source is the same on every Python version. A lambda's is its whole line, so its bytecode stands in."""
    if code.co_name != "<lambda>":
        try:
            return inspect.getsource(code)
        except OSError:
            pass
    return (
        code.co_code,
        code.co_names,
        [_source(item) if isinstance(item, CodeType) else item for item in code.co_consts],
    )


@cache
def _is_own(file: str | None) -> bool:
    if file is None or file.startswith("<frozen"):
        return False
    path = Path(file)
    libraries = (Path(inspect.__file__).parent, Path(__file__).parents[1])
    return not ({"site-packages", "dist-packages"} & set(path.parts) or any(map(path.is_relative_to, libraries)))
