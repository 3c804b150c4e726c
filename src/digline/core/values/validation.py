"""Checking the numbers and texts that a user passes as arguments."""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from numbers import Integral, Real

Ratio = float | str
"""A number from 0 to 1, which may be written as `"2/3"`."""


def is_number(value: object) -> bool:
    return type(value) in (float, int) or (isinstance(value, Real) and not isinstance(value, bool))


def is_mapping(value: object) -> bool:
    """The first test only saves time: asking an abstract class is slow, and every value of every case is checked."""
    return type(value) is dict or isinstance(value, Mapping)


def unit(value: float, what: str) -> float:
    if not is_number(value) or not 0 <= value <= 1:
        raise ValueError(f"{what} must be a number from 0 to 1, got {value!r}.")
    return float(value)


def ratio(value: Ratio, what: str) -> float:
    if isinstance(value, str):
        try:
            value = float(Fraction(value.replace(" ", "")))
        except (ValueError, ZeroDivisionError):
            raise ValueError(f'{what} must be a number or a ratio such as "2/3", got {value!r}.') from None
    return unit(value, what)


def amount(value: float, what: str) -> float:
    if not is_number(value) or not 0 <= value < math.inf:
        raise ValueError(f"{what} must be a finite number, 0 or more, got {value!r}.")
    return float(value)


def count(value: int, what: str, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or value < least:
        raise ValueError(f"{what} must be a whole number, {least} or more, got {value!r}.")
    return int(value)


def meets(score: float, threshold: float) -> bool:
    """Allows for rounding: the mean of three 0.7s meets 0.7."""
    return score >= threshold - 1e-12


def texts(value: Iterable[str], what: str) -> tuple[str, ...]:
    """A tuple of strings. One string is one item, not its characters."""
    items = (value,) if isinstance(value, str) else tuple(value)
    for item in items:
        if not isinstance(item, str):
            raise ValueError(f"{what} must hold only text, got {item!r}.")
    return items


def ids(value: Iterable[str | int], what: str) -> tuple[str, ...]:
    """A tuple of ids as text, so that the number 7 and "7" are one id."""
    items = (value,) if isinstance(value, str | int) else value
    return texts([str(item) if is_whole(item) else item for item in items], what)  # type: ignore[misc]


def is_whole(value: object) -> bool:
    return hasattr(value, "__index__") and not isinstance(value, bool)


def not_blank(value: object, what: str) -> None:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{what} must be text that is not blank, got {value!r}.")
