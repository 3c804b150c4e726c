"""A document's blocks as HTML elements."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import repeat
from math import ceil
from typing import TypeVar
from urllib.parse import urlencode

from digline.report import document as doc
from digline.report.render.html import charts
from digline.report.render.html.nodes import Child, Node, el
from digline.report.render.html.texts import inline, picture, quoted
from digline.report.words.language import numeral, tr
from digline.report.words.phrases import inert, percent

T = TypeVar("T")

_TAGS = {
    "strong": "b",
    "muted": "span.muted",
    "small": "small",
    "tag": "span.tag",
    "alert": "span.tag.worse",
    "accepted": "b.accepted",
    **{status: f"span.badge.{status}" for status in ("pass", "fail", "error", "ungraded", "skipped", "neutral")},
}
_TAGS_OF_USERS_TEXT = {
    "name": "bdi.name",
    "key": "bdi.key",
    "quote": "bdi",
    "group": "bdi.tag",
    "added": "ins",
    "removed": "del",
}
_PAGE = doc.Medium.PAGE
_NOTES = {"legend": "p.muted.small", "caution": "p.caution", "alarm": "p.alarm"}
_MOST_TARGETS_ACROSS = 8
_MOST_COLUMNS_ON_A_PHONE = 4
_WIDEST_PLAIN_MATRIX = 10


class Elements:
    """Turns blocks into elements.

    Attributes:
        selections: Each link so far that names its cases. Its place in this list is `set` in the page's address.
    """

    def __init__(self) -> None:
        self.selections: list[doc.Link] = []
        self._numbers: dict[tuple[int, str], int] = {}  # Links to the very same list share a place.

    def of(self, blocks: Iterable[doc.Block], depth: int = 1) -> list[Node]:
        """`depth` is how many sections are around the blocks. A section with none around it is a card."""
        return [node for block in doc.shown_in(_PAGE, blocks) if (node := self._block(block, depth))]

    def words(self, words: doc.Words) -> list[Child]:
        """A sentence, as the children of an element."""
        if isinstance(words, str):
            return [words]
        if isinstance(words, doc.Span) and words.text:
            return [self._span(words)]
        children: list[Child] = []
        for part in doc.parts_of(words):
            children += [" ", charts.target_name(part) if isinstance(part, doc.Target) else self._span(part)]
        return children[1:]

    def _span(self, span: doc.Span) -> Child:
        node: Child = span.text
        if span.style in _TAGS_OF_USERS_TEXT:
            node = inline(span.text, _TAGS_OF_USERS_TEXT[span.style])
        elif span.style:
            node = el(_TAGS[span.style], span.text)
        if span.link:
            return el("a", node, href=self._address(span.link), title=span.hint or None)
        return el("span", node, title=span.hint) if span.hint else node

    def _address(self, link: doc.Link) -> str:
        filters = {name: inert(str(value)) for name, value in link.filters.items() if value is not None}
        if link.ids is not None:
            number = self._numbers.setdefault((id(link.ids), link.title), len(self.selections))
            filters["set"] = str(number)
            if number == len(self.selections):
                self.selections.append(link)
        return "#" + (urlencode(filters) or "cases")

    def _block(self, block: doc.Block, depth: int) -> Node | None:
        match block:
            case doc.Field():
                label, content = el("div.label", *self.words(block.label)), self.of(block.blocks, depth)
                return el("div.field", label, el("div.content", *content)) if content else None
            case doc.Quote():
                pieces = [piece if isinstance(piece, str) else self._span(piece) or "" for piece in block.pieces]
                return quoted(pieces, block.is_data)
            case doc.Item():
                tag = f"div.item.{block.kind}" + ("" if block.target is None else f" data-target={block.target}")
                return el(tag, el("div.check", *self.words(block.title)), *self.of(block.blocks, depth))
            case str() | doc.Span() | doc.Target() | tuple():
                return el("p", *self.words(block))
            case doc.Note():
                return el(_NOTES[block.kind], *self.words(block.words))
            case doc.Folded():
                tag, content = "details.source" + (" open=" if block.is_open else ""), self.of(block.blocks, depth)
                return el(tag, el("summary", *self.words(block.title)), *content) if content else None
            case doc.Section():
                return self._section(block, depth)
            case doc.Listing():
                return folding(list(block.items), block.first, lambda items: self._list(items, depth))
            case doc.Table():
                return folding(block.rows, block.first, lambda rows: self._tables(replace(block, rows=rows)))
            case doc.Columns():
                columns = self.of(block.blocks, depth)
                return el("div.columns.narrow" if block.narrow else "div.columns", *columns) if columns else None
            case doc.Pictures():
                return el("div.pictures", *map(picture, block.urls))
            case doc.Bars():
                return el("ul.bars", *(self._bar(label, share) for label, share in block.shares))
            case doc.Tally():
                return charts.tally(block)
            case doc.Intervals():
                return charts.intervals(block)
            case doc.Plot():
                return charts.plot(block)
        raise TypeError(f"A page has no place for a {type(block).__name__} here.")

    def _section(self, section: doc.Section, depth: int) -> Node | None:
        content = self.of(section.blocks, depth + 1)
        if not content:
            return None
        heading = el(f"h{min(depth + 2, 4)}", *self.words(section.title)) if section.title else None
        if depth:
            return el("div.part", heading, *content, id=section.id or None)
        return el("section", heading, el("div.card", *content), id=section.id or None)

    def _list(self, items: Sequence[doc.Words | doc.Item], depth: int) -> Node:
        if isinstance(items[0], doc.Item):
            return el("div.items", *self.of(items, depth))
        return el("ul.sentences", *(el("li", node) for node in self.of(items, depth)))

    def _bar(self, label: doc.Words, share: float) -> Node:
        meter = el(f"meter value={share:.2f} aria-hidden=true")
        return el("li", el("span", *self.words(label)), meter, el("span", percent(share)))

    def _tables(self, table: doc.Table) -> Node:
        across = len(table.headings) - 1
        if table.layout == "matrix":
            return self._table(table, "matrix.dense" if across > _WIDEST_PLAIN_MATRIX else "matrix")
        if table.layout != "targets":
            classes = "rows.records" if table.layout == "records" else "rows"
            return self._table(table, classes + ".wide" * (across > _MOST_COLUMNS_ON_A_PHONE))
        in_each = ceil(across / ceil(across / _MOST_TARGETS_ACROSS))
        classes = "figures.few" if across <= _MOST_COLUMNS_ON_A_PHONE else "figures.many"
        return el("div", *(self._table(part, classes) for part in doc.split_table(table, [0] + [1] * across, in_each)))

    def _table(self, table: doc.Table, classes: str) -> Node:
        head = el("thead", el("tr", *(self._cell(heading, "th scope=col") for heading in table.headings)))
        # On a phone the rows of a wide table stack, and each cell then shows its own heading.
        labels = [doc.text_of(heading) if classes.endswith(".wide") else None for heading in table.headings[1:]]
        rows = (
            el("tr", self._cell(title, "th scope=row"), *map(self._cell, cells, repeat("td"), labels))
            for title, *cells in table.rows
        )
        return el("div.scroll tabindex=0", el(f"table.{classes}", head, el("tbody", *rows)))

    def _cell(self, cell: doc.Words | doc.Cell, tag: str, label: str | None = None) -> Node:
        if not isinstance(cell, doc.Cell):
            return el(tag, _breakable(el("bdi", *self.words(cell))), data_label=label)
        return el(f"td.{cell.tone}.shade{cell.shade}" + ".outlined" * cell.is_outlined, *self.words(cell.words))


def _breakable(node: Node) -> Node:
    """An element whose names may break after an underscore, so that a narrow column does not split their words."""
    children: list[Child] = []
    for child in node[1:]:
        if isinstance(child, str):
            pieces = re.split(r"(?<=_)(?=[^\W_])", child)
            children += [part for piece in pieces for part in (el("wbr"), piece)][1:]
        else:
            children.append(_breakable(child))
    return [node[0], *children]


def folding(items: Sequence[T], first: int | None, draw: Callable[[Sequence[T]], Node]) -> Node | None:
    """The first items, and the rest in a fold, unless those are too few to be worth one."""
    if first is None or len(items) <= first + 2:
        return draw(items) if items else None
    summary = el("summary", tr("Show the other {n}", n=numeral(len(items) - first)))
    return el("div", draw(items[:first]), el("details.source.rest", summary, draw(items[first:])))
