"""A value as one line of JSON, with its long texts kept once in a file of their own.

Three objects stand for something else in such a line:

- `{"$text": ADDRESS}` is the text at that address in the file of texts.
- `{"$join": [...]}` is texts joined, as a prompt is of a document and a question.
- `{"$pairs": [[KEY, VALUE], ...]}` is a mapping that has one of these three keys itself.
"""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zlib import crc32

from digline.calls.journal.lines import LineFile, read_line
from digline.core.values import as_bytes, plain

if TYPE_CHECKING:
    from pydantic import TypeAdapter

LONG = 200
"""The length from which a text is worth an address."""

_PROMPT_KEYS = ("input", "content", "prompt")
"""The fields whose text is mostly the same from one case to the next, and is stored passage by passage."""

_MOST_PARTS = 256
"""How many other texts are looked for in a text, which bounds the time that it takes."""

_LINES_IN_A_PASSAGE = 8

_MARKS = frozenset({"$text", "$join", "$pairs"})

_SHORT_LINE = 2_000
_LONG_TEXT_OR_MARK = re.compile(rb'"(?:\$|[^"]{%d})' % LONG)

Piece = str | dict[str, Any]


def json_line(value: Any) -> bytes:
    """A value as a line of JSON. Half a surrogate pair, which UTF-8 cannot hold, is written as JSON's own escape."""
    return as_bytes(value, "backslashreplace") + b"\n"


def pack(value: Any, texts: LineFile, beside: Any = None) -> bytes:
    """`value` as a line, with its long texts put in `texts`.

    Args:
        value: What to store.
        texts: Where long texts go.
        beside: A value whose texts may be part of this one's, as a case's are of its reply's.
    """
    # Many runs have no long text, and need no walk. Where there are some, trying this first would be wasted.
    if texts.is_empty:
        line = json_line(value)
        if len(line) < _SHORT_LINE and not _LONG_TEXT_OR_MARK.search(line):
            return line
    data = plain(value)
    found = _LongTexts(data)
    if beside is not None:
        found.visit(plain(beside))
    return json_line(_Packer(texts, found).packed(data))


def unpack(line: bytes, texts: Path) -> Any:
    """The JSON data that `pack` was given. Raises `ValueError` or `OSError` if a text cannot be read."""
    if b'{"$' not in line:
        return json.loads(line)
    known: dict[str, str] = {}

    def restore(mapping: dict[str, Any]) -> Any:
        if "$text" in mapping:
            address = mapping["$text"]
            if address not in known:
                known[address] = json.loads(read_line(texts, address))
            return known[address]
        if "$join" in mapping:
            text = "".join(mapping["$join"])
            return known.setdefault(text, text)  # Samples of a case share their prompt, in memory too.
        return dict(mapping["$pairs"]) if "$pairs" in mapping else mapping

    return json.loads(line, object_hook=restore)


@cache
def adapter_for(shape: Any) -> "TypeAdapter[Any]":
    """What checks JSON against a type, and builds a value of it. pydantic is slow to import, so it is done here."""
    from pydantic import TypeAdapter

    return TypeAdapter(shape)


class _LongTexts:
    """The long texts in JSON data: `prompts`, and `others`."""

    def __init__(self, data: Any) -> None:
        self.others: dict[str, None] = {}
        self.prompts: dict[str, None] = {}
        self.visit(data)

    def visit(self, data: Any, key: str = "") -> None:
        if isinstance(data, str):
            if len(data) >= LONG:
                (self.prompts if key in _PROMPT_KEYS else self.others)[data] = None
        elif isinstance(data, dict):
            for name, item in data.items():
                is_message_text = key == "content" and name == "text"
                self.visit(item, key if is_message_text else name)
        elif isinstance(data, list):
            for item in data:
                self.visit(item, key)


class _Packer:
    """Puts one value's long texts in the file."""

    def __init__(self, texts: LineFile, found: _LongTexts) -> None:
        self._texts = texts
        self._others = found.others
        self._longest_first = sorted(found.others | found.prompts, key=len, reverse=True)[:_MOST_PARTS]
        self._done: dict[str, list[Piece]] = {}

    def packed(self, data: Any) -> Any:
        if isinstance(data, str) and len(data) >= LONG:
            pieces = self._pieces(data)
            return pieces[0] if len(pieces) == 1 else {"$join": pieces}
        if isinstance(data, list):
            return [self.packed(item) for item in data]
        if isinstance(data, dict):
            mapping = {key: self.packed(item) for key, item in data.items()}
            return mapping if _MARKS.isdisjoint(mapping) else {"$pairs": list(mapping.items())}
        return data

    def _pieces(self, text: str) -> list[Piece]:
        if text not in self._done:
            self._done[text] = list(self._new_pieces(text))
        return self._done[text]

    def _new_pieces(self, text: str) -> Iterator[Piece]:
        parts = [part for part in self._longest_first if len(part) < len(text) and _holds(text, part)]
        will_be_cut = parts or text not in self._others
        if will_be_cut and (address := self._texts.find(json_line(text))):
            yield {"$text": address}
            return
        for stretch, is_part in _cut_around(text, parts):
            if is_part:
                yield from self._pieces(stretch)
            elif text in self._others:
                yield self._stored(stretch)
            else:
                yield from map(self._stored, _passages(stretch))

    def _stored(self, text: str) -> Piece:
        return {"$text": self._texts.put(json_line(text))} if len(text) >= LONG else text


def _holds(text: str, part: str) -> bool:
    # A search studies all of what it looks for before it starts, and the beginning rules out most texts.
    return part[:LONG] in text and part in text


def _cut_around(text: str, parts: Iterable[str]) -> list[tuple[str, bool]]:
    """`text` in stretches, each with whether it is one of `parts`."""
    stretches = [(text, False)]
    for part in parts:
        finer: list[tuple[str, bool]] = []
        for stretch, is_part in stretches:
            first, *others = [stretch] if is_part else stretch.split(part)
            finer.append((first, is_part))
            for other in others:
                finer += [(part, True), (other, False)]
        stretches = finer
    return stretches


def _passages(text: str) -> Iterator[str]:
    """`text` in runs of lines. A line alone decides whether a run ends with it, so what two prompts have in common,
    such as their instructions, is cut alike in both."""
    lines: list[str] = []
    for line in text.splitlines(keepends=True):
        if len(line) >= LONG and lines:
            yield "".join(lines)
            lines = []
        lines.append(line)
        if len(line) >= LONG or crc32(line.encode(errors="replace")) % _LINES_IN_A_PASSAGE == 0:
            yield "".join(lines)
            lines = []
    if lines:
        yield "".join(lines)
