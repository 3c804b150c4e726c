"""Comparing an output with what a check looks for."""

import unicodedata
from typing import Any


def composed(text: str) -> str:
    """`text` in Unicode's composed form."""
    return unicodedata.normalize("NFC", text)


def contains(text: str, needle: str, case_sensitive: bool = True) -> bool:
    """Whether a reader would find `needle` in `text`."""
    return _folded(needle, case_sensitive) in _folded(text, case_sensitive)


def same(left: Any, right: Any, case_sensitive: bool = True) -> bool:
    """Equality of text or of JSON data, where `true` is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[key], right[key], case_sensitive) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(same(a, b, case_sensitive) for a, b in zip(left, right, strict=True))
    if isinstance(left, str) and isinstance(right, str):
        return _folded(left, case_sensitive) == _folded(right, case_sensitive)
    return bool(isinstance(left, bool) == isinstance(right, bool) and left == right)


def count_words(text: str) -> int:
    """Raises `ValueError` where words cannot be counted."""
    return len(text.split())


def _folded(text: str, case_sensitive: bool) -> str:
    return composed(text if case_sensitive else text.casefold())
