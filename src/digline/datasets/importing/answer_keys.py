"""From a row's label to its accepted options.

A label may be a key, an option's text, a boolean, a position or a class. Which one is settled for the whole file,
because a single row can fit several by chance.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from digline.core import InputError
from digline.datasets.cases.decisions import YES_NO, YES_NO_OR_DIGIT
from digline.datasets.formats import cells
from digline.datasets.formats.names import folded
from digline.datasets.formats.values import ClassLabel, shown, shown_all
from digline.datasets.importing.options import Options, text_of, whole_number

_MARKS = {"0": False, "1": True, "false": False, "true": True}


class Labelled(NamedTuple):
    label: Any
    options: Options


Reader = Callable[[Any, Options], list[str]]
"""Gives the keys that a label names, and none for a label that marks its row as unlabelled. Raises `ValueError`."""


def labels_in(value: Any, is_multi: bool, options: Options | None = None) -> list[Any]:
    """The labels in a row's value. A cell may list several."""
    if isinstance(value, str) and (text := value.strip()):
        is_one = options is not None and bool(_by_key(text, options) or _by_text(text, options))
        if not is_one and (is_multi or cells.is_json(text, "[]")):
            value = cells.several(text)
    return [label for label in (value if isinstance(value, list) else [value]) if text_of(label)]


def _marks(value: Any) -> list[bool | None]:
    """Each item of a list, or of a cell such as `[0 1 1]` or `0|1|1`. One that is no mark is `None`."""
    items = re.findall(r"[^\s,;|\[\]'\"]+", value) if isinstance(value, str) else value
    return [_MARKS.get(folded(str(item)).removesuffix(".0")) for item in items] if isinstance(items, list) else []


def marked_keys(mask: Any, options: Options) -> list[str] | None:
    """The keys of the options that a mask such as `[0, 1, 1, 0]` marks. `None` for a row that has no label."""
    if mask in (None, "", "[]") or (isinstance(mask, list) and all(item in (None, -1) for item in mask)):
        return None
    if not is_like_a_mask(mask, options):
        raise ValueError(f"is not a 0 or a 1 for each of the {len(options.texts)} options. Correct the row.")
    return [key for (key, text), mark in zip(options.texts.items(), _marks(mask), strict=True) if mark and text != ""]


def is_like_a_mask(value: Any, options: Options) -> bool:
    """Whether it has a 0 or a 1 for each option."""
    marks = _marks(value)
    return len(marks) == len(options.texts) and None not in marks


def are_booleans(labels: Sequence[Any]) -> bool:
    return bool(labels) and all(folded(text_of(label)) in YES_NO for label in labels)


def read_boolean(label: Any, options: Options) -> list[str]:
    text = folded(text_of(label))
    number = whole_number(text)
    if number == -1:
        return []
    if answer := YES_NO_OR_DIGIT.get(text if number is None else str(number)):
        return [answer]
    raise ValueError(f"is {shown(text_of(label))}, which is neither yes nor no. Correct it, or map the options.")


def are_numbers(rows: Sequence[Labelled]) -> bool:
    """Whether the labels are plain whole numbers. A stray other label does not change what the rest are."""
    numbers = sum(_position(row.label) is not None and not isinstance(row.label, ClassLabel) for row in rows)
    return numbers > 0.9 * len(rows) or (numbers > 1 and numbers == len(rows) - 1)


def choose_reader(rows: Sequence[Labelled], index_base: int | None, label_is: str | None) -> Reader:
    """How to read every label of a file. Raises `InputError` where that would take a guess."""
    if rows and all(isinstance(row.label, ClassLabel) for row in rows):
        if index_base == 1:
            raise InputError("The labels are a ClassLabel, which counts from 0. Leave --index-base out.")
        return _class_reader(rows)
    if index_base is not None:
        return partial(_read_position, index_base)
    if label_is is not None:
        return partial(_read, _by_text if label_is == "text" else _by_key)
    if are_numbers(rows):
        return _number_reader(rows)
    complete = [find for find in (_by_key, _by_text) if _fits_all(find, rows)]
    if len(complete) == 1 or (complete and all(row.options.are_keyed for row in rows)):
        return partial(_read, complete[0])
    return _read_key_or_text


def _class_reader(rows: Sequence[Labelled]) -> Reader:
    names_are_numbers = all(whole_number(name) is not None for name in rows[0].label.names)
    if _fits_all(_by_key, rows):
        return partial(_read, _by_key)
    if not names_are_numbers and _fits_all(_by_text, rows):
        return partial(_read, _by_text)
    return partial(_read_position, 0)


def _number_reader(rows: Sequence[Labelled]) -> Reader:
    numbered = [(number, row.options) for row in rows if (number := _position(row.label)) not in (None, -1)]
    if all(row.options.are_keyed for row in rows) and any(_by_key(row.label, row.options) for row in rows):
        return partial(_read, _by_key)
    if not numbered:
        return partial(_read_position, 0)  # Every row is marked as unlabelled.
    bases = [base for base in (0, 1) if all(0 <= n - base < len(options.texts) for n, options in numbered)]
    as_text = sum(bool(_by_text(row.label, row.options)) for row in rows)
    if not bases and as_text > len(rows) / 2:
        return partial(_read, _by_text)
    low, high = min(number for number, _ in numbered), max(number for number, _ in numbered)
    or_text = ", or --label-is text if a label is the option's own text" if as_text else ""
    raise InputError(
        f"The labels are numbers from {low} to {high}, and where they count from is never guessed. "
        f"Add --index-base 0 if the first option is 0, or --index-base 1 if it is 1{or_text}."
    )


def _fits_all(find: Reader, rows: Sequence[Labelled]) -> bool:
    return all(find(*row) for row in rows)


def _position(label: Any) -> int | None:
    return int(label) if isinstance(label, ClassLabel) else whole_number(text_of(label))


def _read_position(base: int, label: Any, options: Options) -> list[str]:
    number = _position(label)
    if number is None:
        raise ValueError(f"is {shown(text_of(label))}, which is not a position. Correct it, or leave --index-base out.")
    if number == -1:
        return []
    if not 0 <= number - base < len(options.texts):
        last = len(options.texts) - 1 + base
        raise ValueError(f"is {number}, but the options count from {base} to {last}. Check it, and --index-base.")
    key, text = list(options.texts.items())[number - base]
    if text == "":
        raise ValueError(f"is {number}, and that option is empty. Fill it in.")
    return [key]


def _read(find: Reader, label: Any, options: Options) -> list[str]:
    if keys := find(label, options):
        return keys
    if find is _by_key:
        keys_listed = shown_all(options.criteria())
        raise ValueError(f"is {shown(text_of(label))}, which is no option's key. Use one of: {keys_listed}.")
    raise ValueError(f"is {shown(text_of(label))}, which is no option's text. Correct it.")


def _read_key_or_text(label: Any, options: Options) -> list[str]:
    by_key, by_text = _by_key(label, options), _by_text(label, options)
    text = shown(text_of(label))
    if by_key and by_text and by_key != by_text:
        raise ValueError(f"is {text}, the key of one option and the text of another. Add --label-is key, or text.")
    if not by_key and not by_text:
        raise ValueError(f"is {text}, which is neither the key nor the text of an option. Correct it.")
    return by_key or by_text


def _by_key(label: Any, options: Options) -> list[str]:
    text = text_of(label)
    keys = {key: key for key in options.criteria()}
    # (A), A) and A. are the key A, and 2.0 is the key 2.
    number = whole_number(text) if "." in text else None
    bare = text.removeprefix("(").rstrip(").") if number is None else str(number)
    return _matching(text, keys) or _matching(bare, keys)


def _by_text(label: Any, options: Options) -> list[str]:
    return _matching(text_of(label), {key: text for key, text in options.criteria().items() if text})


def _matching(label: str, candidates: dict[str, str]) -> list[str]:
    """The keys of the candidates that equal the label: exactly, or else in any case, or else as a yes or a no."""
    if exact := [key for key, text in candidates.items() if text == label]:
        return exact
    word = folded(label)
    alike = [key for key, text in candidates.items() if folded(text) == word]
    if not alike and word in YES_NO:
        alike = [key for key, text in candidates.items() if YES_NO.get(folded(text)) == YES_NO[word]]
    return alike if len(alike) == 1 else []
