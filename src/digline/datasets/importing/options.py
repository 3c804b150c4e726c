"""A row's options, in whichever shape they are published. Every `ValueError` follows the name of the field."""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from string import ascii_uppercase
from typing import Any, NamedTuple

from digline.core import InputError
from digline.datasets.formats import cells
from digline.datasets.formats.names import folded
from digline.datasets.formats.values import ClassLabel, shown

MOST_DISTINCT = 255

_WHOLE = re.compile(r"([-+]?[0-9]{1,9})(?:\.0+)?")
_PYTHON_TEXT = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
# pandas writes a list to a CSV file as Python prints it, and an array without the commas.
_PYTHON_LIST = re.compile(rf"\[(?:(?:{_PYTHON_TEXT})[,\s]*+)++\]")
_NUMBER = re.compile(r"[-+]?[0-9]+(?:\.[0-9]+)?")


class Options(NamedTuple):
    """A question's options.

    Attributes:
        texts: By key. A text is `None` where the key says it all, and empty where the file has no option there.
        are_keyed: Whether the file or the user gave the keys, which are otherwise A, B, C and so on.
    """

    texts: dict[str, str | None]
    are_keyed: bool

    def criteria(self) -> dict[str, str | None]:
        return {key: text for key, text in self.texts.items() if text != ""}


def text_of(value: Any) -> str:
    """A single value as trimmed text, which is empty for a null."""
    if isinstance(value, ClassLabel):
        return value.name
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, dict | list | bytes):
        what = "binary data" if isinstance(value, bytes) else shown(value)
        raise ValueError(f"is {what}, where one text is needed. Map a path that leads to text.")
    return "" if value is None else str(value).strip()


def whole_number(text: str) -> int | None:
    found = _WHOLE.fullmatch(text)
    return int(found[1]) if found else None


def keyed(keys: Iterable[str]) -> Options:
    return _checked([(key, None) for key in keys], are_keyed=True)


def options_of(value: Any) -> Options:
    """From a list of texts, a mapping by key, labels beside texts as in ARC, or a cell that holds any of those."""
    if isinstance(value, str):
        value = from_cell(value.strip())
    if isinstance(value, dict) and isinstance(value.get("label"), list) and isinstance(value.get("text"), list):
        if len(value["label"]) != len(value["text"]):
            raise ValueError(f"has {len(value['label'])} labels for {len(value['text'])} texts. Correct the row.")
        return _with_keys(zip(value["label"], value["text"], strict=True))
    if isinstance(value, dict):
        return _with_keys(value.items())
    if not isinstance(value, list):
        raise ValueError(f"is {shown(value)}, not a list of options. Map a list, or columns as options=[a,b,c].")
    if value and all(isinstance(item, dict) and {"label", "text"} <= item.keys() for item in value):
        return _with_keys((item["label"], item["text"]) for item in value)
    return lettered(value, map(_letter, range(len(value))))


def lettered(texts: Iterable[Any], letters: Iterable[str]) -> Options:
    return _checked([(key, text_of(text)) for key, text in zip(letters, texts, strict=True)], are_keyed=False)


def python_list(cell: str) -> list[str] | None:
    """The texts of a list that pandas wrote to a cell."""
    if _PYTHON_LIST.fullmatch(cell):
        with suppress(ValueError, SyntaxError):
            return [ast.literal_eval(text) for text in re.findall(_PYTHON_TEXT, cell)]
    return None


def from_cell(cell: str) -> Any:
    if cells.is_json(cell, "[]") or cells.is_json(cell, "{}"):
        return cells.from_json(cell)
    if listed := python_list(cell):
        return listed
    if cell[:1] + cell[-1:] in ("[]", "{}") and "|" not in cell:
        raise ValueError("is in brackets, but is not a list of texts. Write it as JSON, or put | between the options.")
    return cells.choices(cell)


def _with_keys(pairs: Iterable[tuple[Any, Any]]) -> Options:
    pairs = list(pairs)
    # BIG-bench and TruthfulQA map each option's text to 1 or 0, which would show a model the answer.
    if all(isinstance(text, int | float) and text in (0, 1) for _, text in pairs) and pairs:
        raise ValueError(
            "holds scores, not the options' texts. "
            "Use --map 'options=keys(scores)' --map 'accepted=values(scores)' --label-is mask."
        )
    return _checked([(text_of(key), text_of(text)) for key, text in pairs], are_keyed=True)


def _checked(items: list[tuple[str, str | None]], are_keyed: bool) -> Options:
    options = Options(dict(items), are_keyed)
    if len(options.texts) < len(items):
        raise ValueError("has two options with one key. Correct one.")
    if len(options.criteria()) < 2:
        raise ValueError("has fewer than two options. Give at least two (in one cell, with | between them).")
    return options


def _letter(position: int) -> str:
    """A to Z, then AA, AB and so on."""
    before, last = divmod(position, len(ascii_uppercase))
    return (_letter(before - 1) if before else "") + ascii_uppercase[last]


def distinct(labels: Iterable[Any], are_ordered: bool) -> Options:
    """The labels that occur, sorted, so that an option's place says nothing about the rows."""
    found: dict[str, str] = {}
    for label in labels:
        if isinstance(label, ClassLabel):
            return keyed(label.names)
        text = text_of(label)
        number = whole_number(text) if "." in text else None
        text = text if number is None else str(number)
        if (first := found.setdefault(folded(text), text)) != text:
            raise InputError(f"The labels {shown(first)} and {shown(text)} differ only in spelling. Use one of them.")
    names = list(found.values())
    if not 2 <= len(names) <= MOST_DISTINCT:
        raise InputError(
            f"--options distinct needs from 2 to {MOST_DISTINCT} different labels, and the file has {len(names):,}. "
            "Check --map accepted=, or list the options, as in --options yes,no."
        )
    if "-1" in names and {"0", "1"} <= set(names):
        raise InputError(
            "The label -1 could be a class, or mark a row with no label. List the options, as in --options=-1,0,1, "
            "and leave out unlabelled rows with --where."
        )
    if all(map(_NUMBER.fullmatch, names)):
        return keyed(sorted(names, key=float))
    if are_ordered:
        raise InputError("Levels have an order, which the labels do not give. List them, as in --options low,mid,high.")
    return keyed(sorted(names, key=folded))
