"""The cases' markup as a table in which each distinct text and element occurs once.

A document that many questions share is therefore stored once, and the page builds only the cases in view.
"""

from html import escape
from typing import Any

from digline.report._findings import LONG
from digline.report._words import inert

Node = int
Child = Node | str | None


class Nodes:
    """`table` holds texts, tags as `{"tag": name, attribute: value}`, and elements as `[tag, *children]`.

    An element refers to earlier rows by their number.
    """

    def __init__(self) -> None:
        self.table: list[Any] = []
        self._rows: dict[str | tuple[int, ...], Node] = {}
        self._tags: dict[str, Node] = {}
        self._written: set[Node] = set()

    def __call__(self, tag: str, *children: Child) -> Node:
        """An element, from a tag such as `p.text.long tabindex=0`. Children that are `None` or empty are left out."""
        row = [self._tags.get(tag) or self._tag(tag)]
        for child in children:
            if isinstance(child, int):
                row.append(child)
            elif child:
                row.append(self._row(child))
        return self._row(tuple(row))

    def _row(self, key: str | tuple[int, ...]) -> Node:
        node = self._rows.get(key)
        if node is None:
            node = self._rows[key] = len(self.table)
            self.table.append(inert(key) if isinstance(key, str) else key)
        return node

    def _tag(self, tag: str) -> Node:
        if tag not in self._tags:
            selector, *attributes = tag.split()
            name, *classes = selector.split(".")
            self._tags[tag] = len(self.table)
            row = {"tag": name, "class": " ".join(classes), **dict(item.split("=") for item in attributes)}
            self.table.append({key: value for key, value in row.items() if value})
        return self._tags[tag]

    def html(self, node: Node, opened: bool = False) -> str:
        """For a reader without JavaScript. A long text is written out only the first time."""
        row = self.table[node]
        if isinstance(row, str):
            if len(row) >= LONG and node in self._written:
                return f"{escape(row[:120])}… (in full further up)"
            self._written.add(node)
            return escape(row)
        tag = self.table[row[0]]
        attributes = "".join(f' {key}="{escape(value)}"' for key, value in tag.items() if key != "tag")
        return f"<{tag['tag']}{attributes}{' open' * opened}>{''.join(map(self.html, row[1:]))}</{tag['tag']}>"
