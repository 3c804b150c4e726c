"""JSON and JSON Lines to entries."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from digline.core import InputError
from digline.datasets.formats.files import TOO_DEEP
from digline.datasets.formats.records import Entry, Problem, Records
from digline.datasets.formats.values import Repeats

_LONG = 1_000


class Decoder:
    """Decodes JSON, and notes the repeated keys that `json` would drop without a word."""

    def __init__(self) -> None:
        self.saw_repeats = False
        self._long_texts: dict[str, str] = {}
        self._decode = json.JSONDecoder(object_pairs_hook=self._mapping).decode

    def _mapping(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping = dict(pairs)
        if len(mapping) == len(pairs):
            for key, value in pairs:
                if type(value) is list:
                    value[:] = map(self._held_once, value)
                elif type(value) is str and len(value) >= _LONG:
                    mapping[key] = self._held_once(value)
            return mapping
        self.saw_repeats = True
        return Repeats(pairs)

    def _held_once(self, value: Any) -> Any:
        """A document that many entries repeat takes its memory once."""
        return self._long_texts.setdefault(value, value) if type(value) is str and len(value) >= _LONG else value

    def __call__(self, text: str) -> Any:
        """Raises `JSONDecodeError` for bad syntax, and a plain `ValueError` past a limit."""
        try:
            return self._decode(text)
        except json.JSONDecodeError:
            raise
        except RecursionError:
            raise ValueError(TOO_DEEP) from None
        except ValueError:
            raise ValueError("holds a number with too many digits. Put it in quotes.") from None


def read_json(text: str, records: Records) -> None:
    decode = Decoder()
    try:
        whole = decode(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{records.file}, line {error.lineno}, column {error.colno}: {json_fault(error)}") from None
    except ValueError as error:
        raise InputError(f"{records.file}: {error}") from None
    values = records.top_level(whole)
    records.entries = [Entry(number, f"{records.noun} {number}", value) for number, value in enumerate(values, 1)]
    if decode.saw_repeats:
        records.report_repeated_keys()


def read_json_lines(numbered: Iterator[tuple[int, str]], records: Records) -> None:
    lines = list(islice(numbered, 2))
    first = lines[0][1].strip()
    if first == "{" or (first.startswith("[") and (len(lines) == 1 or not first.endswith("]"))):
        raise InputError(
            f"{records.file}, line {lines[0][0]}: starts a JSON array or an object of several lines, but JSON Lines "
            f"has one {records.noun} on each line. Write it so, or save a list as a .json file."
        )
    decode = Decoder()
    for number, line in chain(lines, numbered):
        try:
            records.entries.append(Entry(number, f"line {number}", decode(line)))
        except json.JSONDecodeError as error:
            records.problems.append(Problem(number, f"line {number}, column {error.colno}", "", json_fault(error)))
        except ValueError as error:
            records.problems.append(Problem(number, f"line {number}", "", str(error)))
    if decode.saw_repeats:
        records.report_repeated_keys()


def json_fault(error: json.JSONDecodeError) -> str:
    """What is wrong with the syntax, and how to mend it."""
    before, after = error.doc[max(0, error.pos - 200) : error.pos].rstrip(), error.doc[error.pos : error.pos + 200]
    if after.startswith(("//", "/*", "#")):
        advice = "JSON has no comments: delete this one."
    elif (before.endswith(",") and after.startswith(("]", "}"))) or "trailing comma" in error.msg or after == ",":
        advice = "Delete the comma after the last item."
    elif after.startswith(("'", "“", "”", "‘", "„")):
        advice = 'Use straight double quotes (").'
    elif error.msg == "Extra data":
        advice = "A .json file holds one list, and a .jsonl file one object on each line."
    elif "control character" in error.msg:
        advice = "Close the quote, or write a line break as \\n and a tab as \\t."
    elif "escape" in error.msg:
        advice = "Write a backslash as \\\\."
    elif not after.strip() or "Unterminated" in error.msg:
        advice = "The text ends too early: close its quotes and brackets."
    else:
        advice = f"Check the commas, quotes and brackets before {after[:20]!r}."
    return f"is not valid JSON ({error.msg.removesuffix(' at')}). {advice}"
