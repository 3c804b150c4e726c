"""A model's Markdown as elements. None of its markup reaches the page, so it can load nothing and link nowhere."""

from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from digline.report.render.html.nodes import Child, Node, el
from digline.report.render.html.texts import direction
from digline.report.words.language import tr

_LONGEST = 50_000
"""A longer text is shown as it was written, since parsing it could take seconds."""
_TAGS = {"p", "ul", "ol", "li", "blockquote", "hr", "em", "strong", "s", "table", "thead", "tbody", "tr", "th", "td"}
# A link's definition would be hidden from the reader, so that rule is off too.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")


def from_markdown(text: str) -> Node | None:
    """The formatted text, or `None` if it has no formatting. A link or a picture is its words and its address."""
    if len(text) > _LONGEST:
        return None
    tree = SyntaxTreeNode(_PARSER.parse(text))
    if all(node.type in ("root", "paragraph", "inline", "text", "softbreak") for node in tree.walk()):
        return None
    return el(f"div.markdown dir={direction(text)}", *_children(tree))


def _children(parent: SyntaxTreeNode) -> Iterator[Child]:
    for node in parent.children:
        match node.type:
            case "inline":
                yield from _children(node)
            case "softbreak" | "hardbreak":
                yield el("br")
            case "code_inline":
                yield el("code", node.content)
            case "fence" | "code_block":
                yield el("pre.code dir=ltr", node.content)
            case "heading":
                yield el("h4", *_children(node))
            case "link":
                yield el("span", el("u", *_children(node)), el("small", f" ({node.attrs['href']})"))
            case "image":
                yield el("span.tag", tr("Picture, not loaded:"), " ", *_children(node), f" ({node.attrs['src']})")
            case _ if node.tag in _TAGS:
                yield el(node.tag, *_children(node), start=node.attrs.get("start"))
            case _:
                yield node.content
