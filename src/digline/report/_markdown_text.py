"""Markdown in which other people's text stays text, and which fits in a comment."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from digline.report._language import numeral, tr
from digline.report._words import brief

T = TypeVar("T")

_MOST_BYTES = 58_000
"""GitHub allows 65,536 characters. What is left is for the headings and counts of sections that no longer fit."""
_MOST_BYTES_OF_COUNTS = 4_000
_MOST_BYTES_IN_A_SECTION = 24_000

_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|^[-+=#]|#$")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# GitHub finds mentions, references, addresses and emoji in the rendered text, where a backslash is gone.
_AUTOMATIC = re.compile(r"(?<=@)|(?<=#)(?=\d)|(?<=:)(?=//|[\w+-]+:)|(?<=www)(?=\.)|(?<=\bgh)(?=-\d)", re.IGNORECASE)
_ZERO_WIDTH_SPACE = "\u200b"


def prose(text: str, limit: int = 600) -> str:
    """One line that renders as itself, in a paragraph, a list or a table."""
    line = _AUTOMATIC.sub(_ZERO_WIDTH_SPACE, brief(text, limit))
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", line))


def code(text: str, limit: int = 300) -> str:
    """One line as a code span. Not for a table, where a bar would still end the cell."""
    line = brief(text, limit)
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    padding = " " if len(fence) > 1 else ""
    return f"{fence}{padding}{line}{padding}{fence}" if line else tr("(empty)")


def table_row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(prose(cell, 120) for cell in cells) + " |"


class Comment:
    """Blocks of Markdown. A section that does not fit says how many of its items are missing."""

    def __init__(self) -> None:
        self._blocks: list[str] = []
        self._room = _MOST_BYTES

    def add(self, block: str) -> None:
        self._blocks.append(block)
        self._room -= len(block.encode()) + 2

    def section(self, title: str, items: Sequence[T], show: Callable[[T], str], most: int = 30, head: str = "") -> None:
        """`head` goes above the first item, if any fits."""
        if not items or self._room < -_MOST_BYTES_OF_COUNTS:
            return
        if title:
            self.add(f"### {prose(title, 200)}")
        lines: list[str] = []
        room = min(self._room, _MOST_BYTES_IN_A_SECTION) - len(head.encode())
        for line in map(show, items[:most]):
            room -= len(line.encode()) + 1
            if room < 0:
                break
            lines.append(line)
        if lines:
            self.add(head + "\n".join(lines))
        if missing := len(items) - len(lines):
            self.add(tr("… and {n} more; see the HTML report.", n=numeral(missing)))

    def bullets(self, title: str, sentences: Sequence[str]) -> None:
        self.section(title, sentences, lambda sentence: f"- {prose(sentence)}")

    def table(self, title: str, head: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        self.section(title, rows, table_row, head=f"{table_row(head)}\n|{' --- |' * len(head)}\n")

    def __str__(self) -> str:
        return "\n\n".join(self._blocks) + "\n"
