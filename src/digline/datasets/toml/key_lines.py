"""The line of each key in a TOML file, which `tomllib` does not tell.

`tomllib` reads a copy of the file in which each value is the number of its line. A list gets its own line as a first
item, and a table with a heading gets it under one more key.
"""

import re
import tomllib
from bisect import bisect_left
from typing import Any

from digline.datasets.formats.values import Location

_TEXT = r'"(?:\\.|[^"\\\n])*+"' + r"|'[^'\n]*+'"
_LONG_TEXT = r'"""(?:\\.|[^\\])*?"{3,5}' + r"|'''.*?'{3,5}"
_KEY = rf"(?:{_TEXT}|[\w. \t-])++"
_COMMENT = r"#[^\n]*+"
# A list within a list may look like a heading, but a comma or a bracket follows it.
_HEADING = rf"^[ \t]*(?:\[{_KEY}\]|\[\[{_KEY}\]\])(?!(?:\s|{_COMMENT})*+[,\]])"
_SHORT_VALUE = _TEXT + r"|\{\s*\}|[\w+-][\w+:. -]*"
_TOKEN = re.compile(
    rf"(?P<heading>{_HEADING})|(?P<list>\[)|{_LONG_TEXT}|(?P<kept>{_COMMENT}|(?=\S){_KEY}=)|{_SHORT_VALUE}",
    re.DOTALL | re.MULTILINE,
)


def key_lines(text: str) -> dict[Location, int]:
    """The line on which each table, key and item of a list begins. `text` must be valid TOML."""
    line_ends = [found.start() for found in re.finditer("\n", text)]
    lines: dict[Location, int] = {}

    def with_its_line(token: re.Match[str]) -> str:
        line = bisect_left(line_ends, token.start()) + 1
        copies = {"heading": f'{token[0]}\n"\\u0000" = {line}', "list": f"[{line},", "kept": token[0]}
        return copies.get(token.lastgroup or "", str(line))

    def note(location: Location, value: Any) -> None:
        if isinstance(value, int):
            for length in range(1, len(location) + 1):
                lines.setdefault(location[:length], value)
        elif isinstance(value, dict):
            for key, item in value.items():
                note((*location, key), item)
        else:  # A list of [[tables]] has no added first item.
            for index, item in enumerate(value, -1 if isinstance(value[0], int) else 0):
                note((*location, index), item)

    note((), tomllib.loads(_TOKEN.sub(with_its_line, text)))
    return lines
