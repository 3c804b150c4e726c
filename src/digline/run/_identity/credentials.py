"""Recognising keys, so that renewing one does not count as a change.

A value that is wrongly taken for a key could change unnoticed, so a name such as `KEY` or `password` is not enough.
"""

import os
import re
from collections.abc import Callable

_SURELY = re.compile(
    r"(?:api[_-]?key|authorization|(?:access|api|auth|bearer|session)[_-]token|client_secret|secret_(?:access_)?key)$",
    re.IGNORECASE,
)
_PERHAPS = re.compile(r"(?:^|[_-])(?:key|token|secret|password|auth|credentials)$", re.IGNORECASE)
_TOKEN = re.compile(r"sk-[\w-]+|(?=\D*\d)[\w.+/=~-]{16,}", re.ASCII)


def is_key(name: object, value: object) -> bool:
    """Whether the variable, attribute or entry `name` holds a credential."""
    if not isinstance(name, str) or not isinstance(value, str):
        return False
    if _SURELY.search(name):
        return True
    return bool(_PERHAPS.search(name)) and (bool(_TOKEN.fullmatch(value)) or value in _environment_keys())


def is_key_header(value: object) -> bool:
    """Whether `value` is a header with a credential, as HTTP clients keep one: its name first and its value last."""
    if type(value) is not tuple or len(value) not in (2, 3) or not all(isinstance(item, str | bytes) for item in value):
        return False
    name, *_, text = (item.decode("latin-1") if isinstance(item, bytes) else item for item in value)
    return ("-" in name or name.lower() == "authorization") and is_key(name, text)


def without_keys() -> Callable[[str], str]:
    """A function that takes the environment's keys out of a text, such as a URL or a header."""
    keys = sorted((key for key in _environment_keys() if _TOKEN.fullmatch(key)), key=len, reverse=True)

    def hide(text: str) -> str:
        for key in keys:
            text = text.replace(key, "<key>")
        return text

    return hide


def _environment_keys() -> list[str]:
    return [value for name, value in os.environ.items() if _SURELY.search(name) or _PERHAPS.search(name)]
