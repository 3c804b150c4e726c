"""A report as data. The modules in `sections/` yield these blocks, and those in `render/` draw them.

All text here is plain: each renderer escapes it for its own medium. Blocks may be given as generators, so that a
renderer computes nothing that it does not draw. A document is therefore drawn once.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from enum import Flag, auto
from itertools import islice, zip_longest
from typing import Literal

from digline.analysis.stats import Estimate
from digline.report.axes import Axis


class Medium(Flag):
    """Where a block is drawn.

    A terminal gets one short `SCREEN`, or more with `VERBOSE`. Markdown gets a comment, and the page everything.
    """

    SCREEN = auto()
    VERBOSE = auto()
    MARKDOWN = auto()
    PAGE = auto()
    TERMINAL = SCREEN | VERBOSE
    TEXT = TERMINAL | MARKDOWN
    FILES = MARKDOWN | PAGE
    DETAILED = VERBOSE | FILES
    ALL = TERMINAL | FILES


@dataclass(frozen=True, slots=True)
class Link:
    """The cases that a figure counts. On the page, following it lists them.

    Attributes:
        filters: What the page's address can hold, as the manual lists it, such as `{"status": "fail", "target": 0}`.
            A filter that is `None` is left out.
        ids: Exactly these cases, for a count that no filter describes.
        title: What the page calls `ids` while it lists them.
    """

    filters: Mapping[str, str | int | None] = field(default_factory=dict)
    ids: Collection[str] | None = None
    title: str = ""


@dataclass(slots=True)
class Span:
    """A few words with a style.

    Attributes:
        text: The words.
        style: `name` for an id or a check's name, `key` for an option, `quote` for a user's or a model's words,
            `strong`, `muted`, `small` for an explanation that only the page has room for, `tag` for a label, `alert`
            for a grave one, `group` for a case's group, `accepted` for a right option, and `added` or `removed` in a
            difference. A status (`pass`, `fail`, `error`, `ungraded`, `skipped`, `neutral`) makes a badge.
        link: The cases that it leads to.
        hint: What the page shows when the pointer rests on it.
    """

    text: str
    style: str = ""
    link: Link | None = None
    hint: str = ""


@dataclass(frozen=True)
class Target:
    """A target's name. The page draws it with its letter and colour.

    Attributes:
        index: Its place among the report's runs.
        name: Its full name.
        short: What the report calls it.
    """

    index: int
    name: str
    short: str

    @property
    def letter(self) -> str:
        """What stands for it where its name would not fit."""
        return chr(ord("A") + self.index) if self.index < 26 else str(self.index + 1)


Words = str | Span | Target | tuple[str | Span | Target, ...]
"""A sentence, a title or a cell. The parts of a tuple are set apart by spaces, and empty ones are left out."""


@dataclass(frozen=True, slots=True)
class Note:
    """A sentence set apart: a `legend` in small print, a `caution`, or an `alarm`."""

    words: Words
    kind: Literal["legend", "caution", "alarm"] = "legend"


@dataclass(slots=True)
class Section:
    """Blocks under a heading. One with no blocks is not drawn, and one inside another gets a subheading.

    Attributes:
        title: The heading. With none, the blocks belong to what is around them.
        blocks: What it holds.
        id: What the page's address calls it.
        media: Where it is drawn.
        marker: A word such as `FAIL`. The terminal starts each entry with it instead of printing the heading, so
            that a log can be searched for it.
    """

    title: Words
    blocks: Iterable["Block"]
    _: KW_ONLY
    id: str = ""
    media: Medium = Medium.ALL
    marker: Span | None = None


def only(media: Medium, *blocks: "Block") -> Section:
    """Blocks that are drawn only in some media."""
    return Section("", blocks, media=media)


@dataclass(slots=True)
class Folded:
    """Details that the page shows on request, and in print. Other `media`, if they are named, show them at once."""

    title: Words
    blocks: Iterable["Block"]
    _: KW_ONLY
    is_open: bool = False
    media: Medium = Medium.PAGE


@dataclass(slots=True)
class Field:
    """A label, with its value beside it."""

    label: Words
    blocks: Sequence["Block"]


@dataclass(slots=True)
class Item:
    """A line with details under it, such as a failed case or a turn of a conversation.

    Attributes:
        title: The line.
        blocks: The details.
        kind: How the page frames it: `panel`, `sample`, `repeat`, `turn`, `user`, `call`, `result` or `failed`.
            A terminal cuts the title of a `line` to its width.
        target: The index of the one target that it is about. The page hides it while another is chosen.
    """

    title: Words
    blocks: Sequence["Block"] = ()
    kind: str = ""
    target: int | None = None


@dataclass(frozen=True, slots=True)
class Listing:
    """A list of sentences or items.

    Attributes:
        items: Its entries.
        first: How many a reader needs at first, or `None` for all. The page folds the rest, and a short screen
            counts them. Markdown has as many as fit.
        total: How many there are, if `items` is a generator that should not be read to its end.
    """

    items: Iterable[Words | Item]
    first: int | None = 10
    total: int | None = None


@dataclass(frozen=True, slots=True)
class Cell:
    """A matrix's cell, coloured by its `tone` (`pass` or `fail`) as deeply as its `shade`, from 0 to 3."""

    words: Words
    tone: str = ""
    shade: int = 0
    is_outlined: bool = False


@dataclass(frozen=True, slots=True)
class Table:
    """Rows that each start with their title. One with no rows is not drawn.

    Attributes:
        headings: A heading for each column. Columns that do not fit go on in another table.
        rows: The rows.
        first: As for a `Listing`.
        layout: `targets` has a column for each target, and `matrix` has `Cell`s. `records` never breaks a cell, so
            that an id can be copied.
        spare: The headings of the columns that a short screen leaves out, first to last, to keep a row on one line.
    """

    headings: Sequence[Words]
    rows: Sequence[Sequence[Words | Cell]]
    first: int | None = 20
    layout: Literal["rows", "targets", "matrix", "records"] = "rows"
    spare: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Columns:
    """Blocks that stand side by side where there is room. `narrow` ones are small charts or matrices."""

    blocks: Sequence["Block"]
    narrow: bool = False


@dataclass(slots=True)
class Quote:
    """A user's or a model's text, whole.

    Attributes:
        pieces: The text. What cases share is a piece of its own, so that a page stores it once. A `Span` marks a
            difference, or stands for a long passage that is shown elsewhere.
        is_data: Whether it is a tool's arguments or result.
    """

    pieces: Sequence[str | Span]
    is_data: bool = False


@dataclass(frozen=True, slots=True)
class Pictures:
    """A case's pictures, as URLs."""

    urls: Sequence[str]


@dataclass(frozen=True, slots=True)
class Bars:
    """A bar for each label, as long as its share from 0 to 1."""

    shares: Sequence[tuple[Words, float]]


@dataclass(frozen=True, slots=True)
class Tally:
    """One bar that is divided among the statuses, by their `counts`. Only the page draws it."""

    counts: Mapping[str, int]


@dataclass(frozen=True, slots=True)
class Intervals:
    """Each target's share with its confidence interval, and a dashed line at a share to beat. Only on the page."""

    rows: Sequence[tuple[Target, Estimate | None, float | None]]


@dataclass(frozen=True, slots=True)
class Point:
    """A mark in a `Plot`.

    Attributes:
        x: Its value on the horizontal axis.
        y: Its value on the vertical one.
        size: Its size, where 1 is the usual.
        interval: The ends of a vertical line through it.
        tone: The status that gives it its shape and colour, in a series that has no target.
        hint: What the page shows when the pointer rests on it.
    """

    x: float
    y: float
    size: float = 1.0
    interval: tuple[float, float] | None = None
    tone: str = "neutral"
    hint: str = ""


@dataclass(frozen=True, slots=True)
class Series:
    """Points that a line joins, in the colour and shape of their `target`."""

    points: Sequence[Point]
    target: Target | None = None


@dataclass(frozen=True, slots=True)
class Plot:
    """A line or scatter chart. Only the page draws it, so a `Table` should give its figures.

    Attributes:
        description: What it shows, for a reader who cannot see it.
        across: The horizontal axis.
        up: The vertical axis.
        series: What is drawn.
        across_title: What the horizontal axis measures. With none, its labels stand upright, to fit many.
        up_title: What the vertical axis measures.
        lettered: Whether each point has its target's letter beside it. Otherwise several targets get a legend.
        diagonal: Whether to draw the line on which both values are equal.
        guides: Labelled vertical lines, by their value on the horizontal axis.
    """

    description: str
    across: Axis
    up: Axis
    series: Sequence[Series]
    _: KW_ONLY
    across_title: str = ""
    up_title: str = ""
    lettered: bool = False
    diagonal: bool = False
    guides: Mapping[float, str] = field(default_factory=dict)


Facet = tuple[str, str]
"""A filter's name and one of its values, as the page's address has them."""
Facets = Mapping[int | None, Sequence[Facet]]
Drops = Mapping[int, Mapping[str, float]]


@dataclass(slots=True)
class CaseEntry:
    """One case in the list of `Cases`.

    Attributes:
        id: The case's id.
        marks: Each status as a badge, with its target if the report has several.
        gist: Its question in short.
        tags: Its labels, each with the index of the target that it is about, if it is about one.
        blocks: What it shows when it is opened.
        is_problem: Whether it is a failure, an error or a regression, which no filter may hide without saying so.
        facets: The filters' values that it has: under a target's index, or under `None` if they hold for all.
        drops: For a target's index, by how much each check's score fell since the baseline.
    """

    id: str
    marks: Sequence[tuple[Target | None, Span]]
    gist: str
    tags: Sequence[tuple[int | None, Span]]
    blocks: Sequence["Block"]
    is_problem: bool
    facets: Facets
    drops: Drops


@dataclass(frozen=True, slots=True)
class Menu:
    """A filter of the list of cases.

    Attributes:
        name: Its name in the page's address.
        title: Its name for the reader.
        labels: What its values are called, in order. Any other value that a case has is shown as it is, after these.
        linked: Whether it is in view only while a link has set it.
    """

    name: str
    title: str
    labels: Mapping[str, str] = field(default_factory=dict)
    linked: bool = False


@dataclass(frozen=True, slots=True)
class Cases:
    """Every case, the worst first, with search and filters. Only the page draws it.

    Attributes:
        title: The heading.
        legend: What stands above the list.
        count: How many cases there are.
        entry: Reads the case at a place from the store, so that any page of them can be had alone.
        problems: How many of them are problems. Those come first.
        menus: The filters.
        facets: Gives each entry's `id`, `facets` and `drops`, in order, without reading any from the store.
    """

    title: str
    legend: Sequence["Block"]
    count: int
    entry: Callable[[int], CaseEntry]
    problems: int
    menus: Sequence[Menu]
    facets: Callable[[], Iterable[tuple[str, Facets, Drops]]]


Block = (
    Words | Note | Section | Folded | Field | Item | Listing | Table | Columns | Quote | Pictures | Bars | Tally
    | Intervals | Plot | Cases
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Summary:
    """The verdict of a report. It opens a file, and ends what the terminal prints.

    Attributes:
        title: What it is about, such as the suite's name.
        tone: `pass`, `fail`, `error`, or `neutral` where nothing was gated. A green with a reservation is `qualified`.
        answer: The verdict in a few words.
        detail: The sentences that explain it.
        blocks: What must be read with it.
    """

    title: str
    tone: str
    answer: str
    detail: str = ""
    blocks: Sequence[Block] = ()


@dataclass(frozen=True, slots=True)
class Document:
    """A whole report.

    Attributes:
        blocks: Its sections, in order.
        summary: Its verdict, if it has one.
        account: What the runs cost and reached. It stands next to the verdict.
        about: What the page says above the verdict, such as the kind of report and its date.
        has_cases: Whether its blocks include the list of `Cases`.
    """

    blocks: Iterable[Block]
    summary: Summary | None = None
    account: Iterable[Block] = ()
    about: Sequence[str] = ()
    has_cases: bool = True


_IN_SOME_MEDIA = (Section, Folded)
_VERDICTS = ("pass", "fail", "error")


def parts_of(words: Words) -> list[Span | Target]:
    """The parts of a sentence that are not empty."""
    found: list[Span | Target] = []
    for part in words if isinstance(words, tuple) else (words,):
        if isinstance(part, Target) or (part.text if isinstance(part, Span) else part):
            found.append(Span(part) if isinstance(part, str) else part)
    return found


def text_of(words: Words) -> str:
    """A sentence without its styles."""
    return " ".join(part.short if isinstance(part, Target) else part.text for part in parts_of(words))


def without_layout(words: Words | Cell) -> Iterator[tuple[Span, str]]:
    """A sentence for a medium that has no badges or small print: each part, with the punctuation that follows it."""
    parts = parts_of(words.words if isinstance(words, Cell) else words)
    spans = [Span(part.short, "target") if isinstance(part, Target) else part for part in parts]
    spans = [span for span in spans if span.style != "small"]
    is_about_targets = bool(spans) and spans[0].style == "target"
    for span, following in zip_longest(spans, spans[1:]):
        is_label = span.style in ("target", "name", *_VERDICTS)
        introduces = is_label and following and following.style in ("", "quote", *_VERDICTS)
        text = f"({span.text})" if span.style in ("tag", "group", "accepted") else span.text
        is_listed = following and span.style == following.style == "target"
        mark = "." if is_about_targets and span.style in _VERDICTS else ":"
        yield Span(text, span.style), mark if introduces else "," if is_listed else ""


def shown_in(medium: Medium, blocks: Iterable[Block]) -> Iterator[Block]:
    """The blocks that belong in a medium. A section with neither a title nor an id gives way to its own blocks."""
    for block in blocks:
        if not isinstance(block, _IN_SOME_MEDIA):
            if block:
                yield block
        elif medium in block.media:
            is_a_frame = isinstance(block, Section) and not (block.title or block.id or block.marker)
            yield from shown_in(medium, block.blocks) if is_a_frame else (block,)


def first_of(listing: Listing, most: int | None) -> tuple[list[Words | Item], int]:
    """At most `most` of a listing's entries, and how many it has in all."""
    if listing.total is not None:
        return list(islice(listing.items, most)), listing.total
    items = list(listing.items)
    return items[:most], len(items)


def split_table(table: Table, widths: Sequence[int], room: int) -> list[Table]:
    """Tables that each fit in `room`, given each column's width. Every one starts with the rows' titles."""
    groups: list[list[int]] = [[0]]
    for place in range(1, len(widths)):
        if len(groups[-1]) > 1 and sum(widths[at] for at in (*groups[-1], place)) > room:
            groups.append([0])
        groups[-1].append(place)
    return [with_columns(table, group) for group in groups]


def with_columns(table: Table, places: Sequence[int]) -> Table:
    """The table with only the columns at these places."""
    rows = [[row[at] for at in places] for row in table.rows]
    return replace(table, headings=[table.headings[at] for at in places], rows=rows)
