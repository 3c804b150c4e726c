"""The cases' markup as data, from which the page builds only the cases in view."""

from functools import cache
from hashlib import sha256
from html import escape
from typing import Any

from digline.report._findings import LONG
from digline.report._language import tr
from digline.report._words import inert

Node = list[Any]
"""An element: its tag, such as `p.text dir=ltr`, and then its children, each a text or an element.

Text directly inside an element that has `dir` is a user's or a model's, and only that is searched. The one child of an
`img` is its `data:` URL.
"""
Child = Node | str | None

_WORTH_SHARING = 40
_MOST_REMEMBERED = 50_000


def el(tag: str, *children: Child) -> Node:
    """An element. Children that are `None` or empty are left out."""
    return [tag, *filter(None, children)]


@cache
def _parsed(tag: str) -> dict[str, str]:
    selector, *attributes = tag.split()
    name, *classes = selector.split(".")
    found = {"tag": name, "class": " ".join(classes), **dict(item.split("=") for item in attributes)}
    return {key: value for key, value in found.items() if value}


class Packer:
    """Turns elements into JSON data in which a long text, such as a document or a picture, occurs once.

    A tag becomes its number in `tags`, and a long text its number among all that `take_texts` has given. Only digests
    of the texts are kept, and only of those met lately, so the memory does not grow with the page.
    """

    def __init__(self) -> None:
        self._tags: dict[str, int] = {}
        self._recent: dict[bytes, int] = {}
        self._older: dict[bytes, int] = {}
        self._new_texts: list[str] = []
        self._text_count = 0

    @property
    def tags(self) -> list[dict[str, str]]:
        """Each tag so far, as its attributes and its name under `tag`."""
        return [_parsed(tag) for tag in self._tags]

    def take_texts(self) -> list[str]:
        """The long texts that are new since the last call."""
        texts, self._new_texts = self._new_texts, []
        return texts

    def pack(self, node: Node) -> Node:
        packed: Node = [self._tags.setdefault(node[0], len(self._tags))]
        for child in node[1:]:
            if isinstance(child, list):
                packed.append(self.pack(child))
            elif len(child) < _WORTH_SHARING:
                packed.append(inert(child))
            else:
                packed.append(self._number(child))
        return packed

    def _number(self, text: str) -> int:
        key = sha256(text.encode(errors="surrogatepass")).digest()[:16]
        number = self._recent.get(key, self._older.get(key))
        if number is None:
            number = self._text_count
            self._text_count += 1
            self._new_texts.append(inert(text))
        if len(self._recent) >= _MOST_REMEMBERED:
            self._older, self._recent = self._recent, {}
        self._recent[key] = number
        return number


class StaticMarkup:
    """Elements as HTML, for a reader without JavaScript. A long text is written out only the first time."""

    def __init__(self) -> None:
        self._written: set[str] = set()

    def of(self, node: Node | str, opened: bool = False) -> str:
        if isinstance(node, str):
            return escape(inert(self._once(node)))
        tag = _parsed(node[0])
        if tag["tag"] == "img":
            return self.of(el("p.muted", tr("A picture, which needs JavaScript.")))
        attributes = [f'{key}="{escape(value)}"' for key, value in tag.items() if key != "tag"]
        if opened:
            attributes.append("open")
        return f"<{' '.join([tag['tag'], *attributes])}>{''.join(map(self.of, node[1:]))}</{tag['tag']}>"

    def _once(self, text: str) -> str:
        if len(text) < LONG:
            return text
        if text in self._written:
            return tr("{start}… (in full further up)", start=text[:120])
        self._written.add(text)
        return text
