"""A user's or a model's text and pictures as elements."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from digline.report.render.html.nodes import Node, el
from digline.report.words.language import tr

_SCROLLS_AT_CHARACTERS = 1500
_SCROLLS_AT_LINES = 20
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]")
_LETTER = re.compile(r"[^\W\d_]")
_RIGHT_TO_LEFT_SHARE = 0.4
"""Less than half, since Arabic and Hebrew borrow Latin names far more often than the reverse."""
_PICTURE = re.compile(r"data:image/(png|jpeg|gif|webp);base64,[A-Za-z0-9+/]+={0,2}")


def direction(text: str) -> str:
    """`rtl` or `ltr`, by the share of the words. A browser goes by the first letter alone."""
    if text.isascii() or not _RIGHT_TO_LEFT.search(text):
        return "ltr"
    words = [word for word in text.split() if _LETTER.search(word)]
    right_to_left = sum(1 for word in words if _RIGHT_TO_LEFT.search(word))
    return "rtl" if right_to_left > _RIGHT_TO_LEFT_SHARE * len(words) else "ltr"


def inline(text: str, tag: str = "bdi") -> Node:
    """A short text among the page's own words."""
    return el(f"{tag} dir={direction(text)}", text)


def quoted(pieces: Sequence[Node | str], is_data: bool) -> Node:
    """A text of any length, in pieces that are stored apart. JSON runs left to right whatever it holds."""
    own = "".join([piece for piece in pieces if isinstance(piece, str)])
    tag = "p.text.code" if is_data else "p.text"
    if len(own) > _SCROLLS_AT_CHARACTERS or own.count("\n") > _SCROLLS_AT_LINES:
        tag += ".long tabindex=0"
    if own.isascii() or not _RIGHT_TO_LEFT.search(own) or (is_data and own.startswith(("{", "["))):
        return el(f"{tag} dir=ltr", *pieces)
    return el(f"{tag} dir={direction(own)}", *_by_direction(pieces))


def _by_direction(pieces: Sequence[Node | str]) -> Iterable[Node]:
    """Lines that run the same way, together. A line with no letter follows the one before it."""
    parts: list[tuple[str, Node | str]] = []
    way, starts_a_line = direction(next(piece for piece in pieces if isinstance(piece, str))), True
    for piece in pieces:
        if not isinstance(piece, str):
            parts.append((way, piece))
            continue
        lines = []
        for line in piece.splitlines(keepends=True):
            if starts_a_line and _LETTER.search(line):
                way, starts_a_line = direction(line), False
            lines.append((way, line))
            starts_a_line = starts_a_line or line.endswith("\n")
        parts += [(key, "".join(line for _, line in same)) for key, same in groupby(lines, key=lambda item: item[0])]
    for key, same in groupby(parts, key=lambda item: item[0]):
        yield el(f"span.lines dir={key}", *(part for _, part in same))


def picture(url: str) -> Node:
    """Only a picture that is in the page itself, in a format that cannot hold a script, is shown."""
    if _PICTURE.fullmatch(url):
        return el("img", url)
    return el("p.muted", tr("A picture that is not shown, as it is not an embedded PNG, JPEG, GIF or WebP."))
