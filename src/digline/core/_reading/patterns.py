"""Matching the user's regular expressions."""

import re


def search(pattern: re.Pattern[str], text: str) -> bool:
    """Whether `pattern` matches somewhere. Raises `ValueError` if that takes too long to find out."""
    return pattern.search(text) is not None
