"""The viewer's search. It finds what `assets/search.js` finds in a report's file, so change the two together."""

import re
import unicodedata
from collections.abc import Iterator, Sequence, Set

from digline.report.render.html.nodes import Node, attributes_of
from digline.report.words.phrases import inert

_TERM = re.compile('["“”„«]([^"“”»]*)["“”»]?|([^\\s"“”„«]+)')
_IGNORED = re.compile(
    "[\u00ad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed\u200b-\u200f]"
)
"""Accents, Arabic and Hebrew vowels, and invisible marks. Other scripts' marks make a different word."""
_ALIKE = str.maketrans(
    {"ß": "ss", "ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "\u0131": "i", "ς": "\u03c3"}
    | {"\u0671": "\u0627", "\u0649": "\u064a", "\u2019": "'", "\u2018": "'"}
)
_NOT_VOICED = "(?![\u3099\u309a])"
"""A voiced kana is split into a letter and a mark, and is another letter than the one without it."""


def terms_of(query: str) -> list[re.Pattern[str]]:
    """A pattern for each word and each "phrase"."""
    terms = (_plain(phrase or word).split() for phrase, word in _TERM.findall(query))
    return [re.compile(r"\s+".join(map(re.escape, words)) + _NOT_VOICED) for words in terms if words]


def holds(case: Node, terms: Sequence[re.Pattern[str]], targets: Set[str]) -> bool:
    """Whether users' and models' text in a case has every term. Any `targets` are the only ones whose text counts."""
    texts = [_plain(inert(text)) for text in _texts(case, targets)]
    return all(any(map(term.search, texts)) for term in terms)


def _plain(text: str) -> str:
    return _IGNORED.sub("", unicodedata.normalize("NFKD", text).lower()).translate(_ALIKE)


def _texts(node: Node, targets: Set[str]) -> Iterator[str]:
    attributes = attributes_of(node[0])
    if targets and "data-target" in attributes and attributes["data-target"] not in targets:
        return
    for child in node[1:]:
        if not isinstance(child, str):
            yield from _texts(child, targets)
        elif "dir" in attributes:
            yield child
