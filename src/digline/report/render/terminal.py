"""A document in a terminal: the details, then the bill, and last the verdict.

Text is never parsed as markup, and each line of a user's or a model's text is indented, so none passes for digline's.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from io import StringIO
from itertools import groupby, zip_longest

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.text import Text

from digline.report import document as doc
from digline.report.words.language import numeral
from digline.report.words.phrases import brief, inert, percent

_STYLES = {
    "pass": "green",
    "accepted": "green",
    "added": "green",
    "fail": "red",
    "removed": "red strike",
    "alert": "bold red",
    "alarm": "bold red",
    "error": "yellow",
    "qualified": "yellow",
    "caution": "yellow",
    "name": "bold",
    "target": "bold",
    "strong": "bold",
    "muted": "dim",
    "legend": "dim",
    "ungraded": "dim",
}
_LONGEST_SENTENCE = 2000
_LONGEST_CELL = 120
_LONGEST_WORD = 40
_WIDEST_LABEL = 28
_MARGIN = re.compile(r" *\S.{0,27}?  +| +")
"""A field's label with the space after it, or else a line's indent."""
_WIDEST_TITLES, _WIDEST_CELLS = 24, 14
"""A wider title of a row, or other cell, wraps between its words before its column goes on in another table."""


def draw(document: doc.Document, verbose: bool) -> Iterator[RenderableType]:
    """The lines and tables of a document, for a `rich` console: one short screen, unless it is `verbose`."""
    summary, medium = document.summary, doc.Medium.VERBOSE if verbose else doc.Medium.SCREEN
    parts = [list(_blocks(document.blocks, medium)), list(_blocks(document.account, medium))]
    if summary:
        verdict = f"{brief(summary.title)}: {summary.answer.removesuffix('.')}."
        last = Text.assemble((inert(verdict), f"bold {_STYLES.get(summary.tone, '')}"))
        last.append(f" {brief(summary.detail, _LONGEST_SENTENCE)}".rstrip())
        parts.append([*_blocks(summary.blocks, medium), last])
    items = [item for part in parts for item in (*part, Text())]
    stretches = [list(group) for is_blank, group in groupby(items, lambda item: item == Text()) if not is_blank]
    for number, stretch in enumerate(stretches):
        if number:
            yield Text()
        yield from (_Hanging(item) if isinstance(item, Text) else item for item in stretch)


def plain_lines(blocks: Iterable[doc.Block], medium: doc.Medium = doc.Medium.SCREEN) -> list[str]:
    """Blocks as text with no colour, in lines that are never wrapped."""
    text = StringIO()
    console = Console(file=text, width=200, color_system=None)
    for item in _blocks(blocks, medium):
        console.print(item, soft_wrap=True)
    return [line for line in text.getvalue().split("\n") if line]


def _blocks(
    blocks: Iterable[doc.Block], medium: doc.Medium, indent: str = "", marker: doc.Span | None = None
) -> Iterator[RenderableType]:
    shown = doc.shown_in(medium, blocks)
    for are_fields, group in groupby(shown, lambda block: isinstance(block, doc.Field | doc.Folded)):
        if are_fields:
            yield from _fields([block for block in group if isinstance(block, doc.Field | doc.Folded)], medium, indent)
        else:
            for block in group:
                yield from _block(block, medium, indent, marker)


def _block(block: doc.Block, medium: doc.Medium, indent: str, marker: doc.Span | None) -> Iterator[RenderableType]:
    is_short = medium is doc.Medium.SCREEN
    match block:
        case str() | doc.Span() | doc.Target() | tuple():
            yield _line(block, indent, marker)
        case doc.Note():
            yield Text.assemble(indent, _words(block.words), style=_STYLES[block.kind])
        case doc.Section():
            yield from _section(block, medium, indent)
        case doc.Item():
            title = _line(block.title, indent, marker)
            title.no_wrap = block.kind == "line"
            yield title
            yield from _blocks(block.blocks, medium, indent + "  ")
        case doc.Listing():
            items, total = doc.first_of(block, block.first if is_short else None)
            yield from _blocks(items, medium, indent, marker)
            yield from _more(total - len(items), indent)
        case doc.Table() if block.rows:
            shown = replace(block, rows=block.rows[: block.first]) if is_short else block
            yield _Fitted(shown if is_short else replace(shown, spare=()))
            yield from _more(len(block.rows) - len(shown.rows), indent)
        case doc.Columns():
            for column in block.blocks:
                yield Text()
                yield from _blocks([column], medium, indent)
        case doc.Quote():
            text = Text(indent)
            for piece in block.pieces:
                words, style = (piece, "") if isinstance(piece, str) else (piece.text, _STYLES.get(piece.style, ""))
                text.append(inert(words).replace("\n", f"\n{indent}"), style)
            yield text
        case doc.Pictures():
            yield from (Text.assemble(indent, ("[a picture]", "dim")) for _ in block.urls)
        case doc.Bars():
            for label, share in block.shares:
                yield Text.assemble(indent, f"{percent(share):>5} ", _words(label))


def _section(section: doc.Section, medium: doc.Medium, indent: str) -> list[RenderableType]:
    lines = list(_blocks(section.blocks, medium, indent, section.marker))
    if not lines or section.marker:
        return lines
    heading = [Text.assemble(indent, _words(section.title), style="bold")] if section.title else []
    return [Text(), *heading, *lines, Text()]


def _fields(fields: Sequence[doc.Field | doc.Folded], medium: doc.Medium, indent: str) -> Iterator[RenderableType]:
    """Labels in one column, and their values in another. A value that has labels of its own starts on a new line."""
    labels = [_words(item.label if isinstance(item, doc.Field) else item.title) for item in fields]
    margin = indent + " " * (
        max((label.cell_len for label in labels if label.cell_len <= _WIDEST_LABEL), default=0) + 2
    )
    for label, item in zip(labels, fields, strict=True):
        start, blocks = Text.assemble(indent, label, style="dim"), list(doc.shown_in(medium, item.blocks))
        if label.cell_len > _WIDEST_LABEL or (blocks and isinstance(blocks[0], doc.Item | doc.Folded | doc.Field)):
            yield start
            yield from _blocks(blocks, medium, indent + "  ")
        elif lines := list(_blocks(blocks, medium, margin)):
            first = lines[0]
            yield from (Text.assemble(start, first[start.cell_len :]),) if isinstance(first, Text) else (start, first)
            yield from lines[1:]


def _line(words: doc.Words, indent: str, marker: doc.Span | None) -> Text:
    start = (f"{marker.text} ", f"bold {_STYLES.get(marker.style, '')}") if marker else ""
    return Text.assemble(indent, start, _words(words))


def _words(words: doc.Words | doc.Cell, limit: int = _LONGEST_SENTENCE) -> Text:
    return Text(" ").join(
        Text.assemble((brief(span.text, limit), _STYLES.get(span.style, "")), mark)
        for span, mark in doc.without_layout(words)
    )


def _more(number: int, indent: str) -> Iterator[Text]:
    if number:
        yield Text.assemble(indent, (f"… and {numeral(number)} more; the report has them all.", "dim"))


def _cells(table: doc.Table) -> list[list[Text]]:
    return [[_words(cell, _LONGEST_CELL) for cell in row] for row in (table.headings, *table.rows)]


def _span(widths: Sequence[int]) -> int:
    """The width of a table whose columns have these."""
    return sum(widths) + 2 * (len(widths) - 1)


@dataclass
class _Hanging:
    """Text whose lines are indented where they wrap, or cut if it is `no_wrap`. `soft_wrap` leaves them whole."""

    text: Text

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in self.text.split(allow_blank=True):
            if self.text.no_wrap and not options.no_wrap:
                line.truncate(options.max_width, overflow="ellipsis")
            if options.no_wrap or line.cell_len <= options.max_width:
                yield line
                continue
            margin = _MARGIN.match(line.plain)
            width = min(margin.end() if margin else 2, options.max_width // 2)
            for number, part in enumerate(line[width:].wrap(console, options.max_width - width)):
                part.rstrip()
                yield (Text(" " * width) if number else line[:width]) + part


@dataclass
class _Fitted:
    """A table in a console. If that is too narrow, spare columns are left out, and the rest go on in another table."""

    table: doc.Table

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        table, left_out = self.table, []
        for heading in self.table.spare:
            if heading in table.headings and _span(self._unbroken_widths(table)) > options.max_width:
                table = doc.with_columns(table, [at for at, own in enumerate(table.headings) if own != heading])
                left_out.append(heading)
        widths = [width + 2 for width in self._least_widths(table)]
        for number, part in enumerate(doc.split_table(table, widths, options.max_width + 2)):
            fitted = self._widths(part, options.max_width)
            headings, *rows = _cells(part)
            if number:
                yield Text()
            yield from self._lines(headings, fitted, console, "bold")
            yield Text("─" * _span(fitted))
            for row in rows:
                yield from self._lines(row, fitted, console)
        if left_out:
            yield _Hanging(Text(f"A wider terminal, or --json, also shows: {', '.join(left_out)}.", style="dim"))

    @staticmethod
    def _lines(row: Sequence[Text], widths: Sequence[int], console: Console, style: str = "") -> Iterator[Text]:
        wrapped = [cell.wrap(console, width) for cell, width in zip(row, widths, strict=True)]
        for pieces in zip_longest(*wrapped, fillvalue=Text()):
            line = Text(style=style)
            for piece, width in zip(pieces, widths, strict=True):
                piece.rstrip()
                line.append_text(piece).append(" " * (width + 2 - piece.cell_len))
            line.rstrip()
            yield line

    def _widths(self, table: doc.Table, room: int) -> list[int]:
        """Each column is as wide as its cells, less what it takes to fit. Those with the most to spare give it."""
        widths = [max(cell.cell_len for cell in column) for column in zip(*_cells(table), strict=True)]
        least = self._least_widths(table)
        for _ in range(_span(widths) - room):
            widths[max(range(len(widths)), key=lambda place: widths[place] - least[place])] -= 1
        return [max(width, 1) for width in widths]

    def _least_widths(self, table: doc.Table) -> list[int]:
        if table.layout == "records":
            return self._unbroken_widths(table)
        return self._unbroken_widths(table, _WIDEST_TITLES, _WIDEST_CELLS)

    @staticmethod
    def _unbroken_widths(table: doc.Table, titles: int = _LONGEST_CELL, others: int = _LONGEST_CELL) -> list[int]:
        """Those at which only headings wrap, and rows' `titles` and `others` that are wider than these."""
        widths = []
        for place, column in enumerate(zip(*_cells(table), strict=True)):
            word = max((cell_len(word) for cell in column for word in cell.plain.split()), default=0)
            whole = max(cell.cell_len for cell in column[1:])
            widths.append(max(min(word, _LONGEST_WORD), min(whole, others if place else titles)))
        return widths
