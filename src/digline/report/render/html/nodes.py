"""HTML elements as data. They are written as markup, or packed as JSON from which the page builds the cases in view."""

from functools import lru_cache
from hashlib import sha256
from html import escape
from typing import Any

from digline.report.words.language import tr
from digline.report.words.phrases import inert

Node = list[Any]
"""An element: its tag, and then its children, each a text or an element.

Text directly inside an element that has `dir` is a user's or a model's, and only that is searched. The one child of an
`img` is its `data:` URL.
"""
Child = Node | str | None
_Tag = str | tuple[str, tuple[tuple[str, object], ...]]

_WORTH_SHARING = 40
_WORTH_NOT_REPEATING = 400
_MOST_REMEMBERED = 50_000
_VOID = ("br", "hr", "input", "meta", "wbr")


def el(tag: str, /, *children: Child, **attributes: object) -> Node:
    """An element.

    Args:
        tag: Its name and classes, and any attributes that digline itself chose, such as `p.text dir=ltr`.
        children: What it holds. Those that are `None` or empty are left out.
        attributes: Any other attributes, with `_` for `-`. Those that are `None` are left out.
    """
    return [(tag, tuple(attributes.items())) if attributes else tag, *filter(None, children)]


@lru_cache(maxsize=1024)
def attributes_of(tag: _Tag) -> dict[str, str]:
    """An element's attributes, with its name under `tag`."""
    text, given = (tag, ()) if isinstance(tag, str) else tag
    selector, *fixed = text.split()
    name, *classes = filter(None, selector.split("."))
    found = {"tag": name, "class": " ".join(classes)} if classes else {"tag": name}
    found |= dict(item.split("=") for item in fixed)
    return found | {key.replace("_", "-"): inert(str(value)) for key, value in given if value is not None}


def markup(node: Node | str, written: set[str] | None = None) -> str:
    """An element as HTML.

    With `written`, which collects them, a long text is given whole only the first time, and pictures are left out.
    """
    if isinstance(node, str):
        if written is not None and len(node) >= _WORTH_NOT_REPEATING:
            if node in written:
                return markup(tr("{start}… (in full further up)", start=node[:120]))
            written.add(node)
        return escape(inert(node), quote=False)
    tag = attributes_of(node[0])
    if tag["tag"] == "img" and written is None:
        return f'<img src="{escape(node[1])}" alt="{escape(tr("A picture in this case"))}">'
    if tag["tag"] == "img":
        return markup(el("p.muted", tr("A picture, which needs JavaScript.")))
    opening = " ".join([tag["tag"], *(f'{key}="{escape(value)}"' for key, value in tag.items() if key != "tag")])
    if tag["tag"] in _VOID:
        return f"<{opening}>"
    return f"<{opening}>{''.join([markup(child, written) for child in node[1:]])}</{tag['tag']}>"


class Packer:
    """Turns elements into JSON data in which a long text, such as a document or a picture, occurs once.

    A tag becomes its number in `tags`, and a long text its number among all that `take_texts` has given. Only digests
    of the texts are kept, and only of those met lately, so the memory does not grow with the page.
    """

    def __init__(self) -> None:
        self._tags: dict[_Tag, int] = {}
        self._recent: dict[bytes, int] = {}
        self._older: dict[bytes, int] = {}
        self._new_texts: list[str] = []
        self._text_count = 0

    @property
    def tags(self) -> list[dict[str, str]]:
        """Each tag so far, as its attributes and its name under `tag`."""
        return [attributes_of(tag) for tag in self._tags]

    def take_texts(self) -> list[str]:
        """The long texts that are new since the last call."""
        texts, self._new_texts = self._new_texts, []
        return texts

    def pack(self, node: Node) -> Node:
        packed = node.copy()
        packed[0] = self._tags.setdefault(node[0], len(self._tags))
        for place in range(1, len(node)):
            child = node[place]
            if isinstance(child, list):
                packed[place] = self.pack(child)
            elif len(child) >= _WORTH_SHARING:
                packed[place] = self._number(child)
            elif not child.isprintable():
                packed[place] = inert(child)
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
