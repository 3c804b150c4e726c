"""Telling whether a user's own function has changed, so that its old answers are not reused."""

import hashlib
import inspect
import re
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import partial
from logging import Handler, Logger
from pathlib import PurePath
from types import (
    BuiltinMethodType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any
from uuid import UUID

from digline.calls._role import Role
from digline.core import Case, Suite
from digline.core._values.run import Actor
from digline.run._identity.own_code import Source, codes, imported, is_own, source_of

_SHOWN_WHOLE = date | time | timedelta | Decimal | Fraction | Enum | UUID | complex | range | bytearray
_NOT_BEHAVIOUR = re.compile(r"^_|(?:^|_)(?:key|token|secret|password|auth|credentials|headers)$")
"""Attributes of a library's object that are its own business, or that change when a key is renewed."""


def name_of(function: Any) -> str:
    while isinstance(function, partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def actor_of(callee: Any) -> Actor:
    return callee._actor() if isinstance(callee, Role) else Actor(name_of(callee), fingerprint(callee))


def fingerprint(function: Any) -> str:
    """Covers its source, and the user's own functions, classes, modules and values that it names.

    Of a library's object it sees the public attributes. It cannot see what the function reads as it
    runs: a file, the environment or a service.
    """
    hashed = hashlib.blake2b(digest_size=12)
    # Holding each value keeps its id from being used again by a later one.
    seen: dict[int, Any] = {}
    pending = [function]
    while pending:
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
    if isinstance(value, Suite | Case | Logger | Handler):
        return  # A case is fingerprinted with the call that it is for, and logging changes no answer.
    if isinstance(value, dict | MappingProxyType):
        yield from list(value.items())
    elif isinstance(value, list | tuple | deque):
        yield from list(value)
    elif isinstance(value, set | frozenset):
        yield from sorted(ascii(item) for item in value if isinstance(item, str | int | float | tuple | _SHOWN_WHOLE))
    elif isinstance(value, _SHOWN_WHOLE):
        yield from (repr(value), type(value))
    elif isinstance(value, re.Pattern):
        yield from (value.pattern, value.flags)
    elif isinstance(value, Source):
        yield from value.parts()
    elif isinstance(value, partial):
        yield from (value.func, value.args, value.keywords)
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, BuiltinMethodType):
        yield from (value.__name__, value.__self__)
    elif isinstance(value, FunctionType):
        yield from _function_parts(value)
    elif isinstance(value, ModuleType):
        yield _public(vars(value)) if is_own(getattr(value, "__file__", None)) else value.__name__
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
        if not isinstance(value, Role):
            yield _attributes(value)


def _attributes(value: Any) -> dict[str, Any]:
    """Read without running a property, which could do anything."""
    try:
        found = dict(object.__getattribute__(value, "__dict__"))
    except AttributeError:
        found = {}
    for kind in type(value).__mro__:
        for name, slot in vars(kind).items() if "__slots__" in vars(kind) else ():
            if isinstance(slot, MemberDescriptorType):
                with suppress(AttributeError):
                    found[name] = slot.__get__(value)
    if _is_own_class(type(value)):
        return found
    return {name: item for name, item in found.items() if not _NOT_BEHAVIOUR.search(str(name))}


def _function_parts(function: FunctionType) -> Iterator[Any]:
    code = function.__code__
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The variable is not set yet.
            if is_own(code.co_filename) or callable(cell.cell_contents):
                yield cell.cell_contents
    if not is_own(code.co_filename):
        yield from (function.__qualname__, getattr(function, "__wrapped__", None))
        return
    yield from (source_of(code), function.__defaults__, function.__kwdefaults__, *imported(code))
    names = (name for inner in codes(code) for name in inner.co_names)
    yield {name: function.__globals__[name] for name in names if name in function.__globals__}


def _is_own_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return not kind.__module__.startswith("digline_") and is_own(getattr(module, "__file__", None))


def _public(names: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in names.items() if not name.startswith("__")}
