"""Finds the top-level JSON objects in a model's prose."""

import json
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

Fields: TypeAlias = tuple[tuple[str, object], ...]
"""An object as its pairs, duplicates kept. Nested objects are tuples too, and arrays are lists."""

# Integers are read as floats so that one of any length costs linear time and at worst becomes infinity.
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_int=float, strict=False)

# A brace opens an object when a key, a comment or the end of the text follows; `{customer}` is prose.
_START = re.compile(r"""\{\s*+(?:(?:"[^"\n]*+"|'[^'\n]*+'|“[^“”\n]*+”|\w++)\s*+:|/[/*]|(?:["']\w*+["']?\s*+)?\Z)""")
_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\]|\\.)*+"?)"""
    r"""|(?<=[{\[,:])\s*+'(?P<single>(?:[^'\\]|\\.)*+)'?"""
    r"|(?P<comma>,(?=\s*+[}\]]))|(?P<literal>\b(?:True|False|None)\b)|(?P<open>\{)|(?P<close>\})",
    re.DOTALL,
)
_SINGLE_QUOTED = re.compile(r'\\.|"', re.DOTALL)
_REQUOTED = {"\\'": "'", '"': '\\"'}
_LITERALS = {"True": "true", "False": "false", "None": "null"}


class Piece(NamedTuple):
    """A stretch of text. Only an `object` has fields."""

    kind: Literal["prose", "object", "malformed", "unfinished"]
    text: str
    fields: Fields = ()


def decode_object(text: str) -> Fields | None:
    """The fields of `text` if it is exactly one JSON object, else `None`."""
    try:
        value, end = _DECODER.raw_decode(text)
    except (ValueError, RecursionError):
        return None
    return value if end == len(text) and isinstance(value, tuple) else None


def split_objects(text: str) -> Iterator[Piece]:
    """Split `text` into prose and top-level objects, never looking inside one that is broken.

    Trailing commas, raw newlines and Python's quoting and literals are accepted. Nothing else is repaired.
    """
    position = 0
    while start := _START.search(text, position):
        yield Piece("prose", text[position : start.start()])
        rewritten = _as_json(text, start.start())
        if rewritten is None:
            yield Piece("unfinished", text[start.start() :])
            return
        source, position = rewritten
        fields = decode_object(source)
        yield Piece("malformed" if fields is None else "object", text[start.start() : position], fields or ())
    yield Piece("prose", text[position:])


def _as_json(text: str, position: int) -> tuple[str, int] | None:
    """The object at `position` in JSON's spelling, and where it ends; `None` if it never does."""
    parts: list[str] = []
    depth = 0
    for token in _TOKEN.finditer(text, position):
        match token.lastgroup:
            case "single":
                body = _SINGLE_QUOTED.sub(lambda m: _REQUOTED.get(m[0], m[0]), token["single"])
                spelling = f'"{body}"'
            case "literal":
                spelling = _LITERALS[token[0]]
            case "comma":
                spelling = " "
            case kind:
                depth += (kind == "open") - (kind == "close")
                spelling = token[0]
        parts += (text[position : token.start()], spelling)
        position = token.end()
        if depth == 0:
            return "".join(parts), position
    return None
