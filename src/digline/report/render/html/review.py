"""The review screen. It is the same page in the viewer and as a file: only where it saves the labels differs."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

from digline.report import document as doc
from digline.report.render.html.blocks import Elements
from digline.report.render.html.from_markdown import from_markdown
from digline.report.render.html.nodes import Node, el, markup
from digline.report.render.html.page import data_script, page
from digline.report.render.html.texts import inline, quoted
from digline.report.sections.cases.review import Card
from digline.report.words.language import current, tr
from digline.report.words.phrases import inert

_ASSETS = ("report.css", "cases.css", "review.css", "review.html", "words.js", "keeping.js", "review.js")


def review_page(title: str, queues: Mapping[str, Iterable[Card]], saving: Mapping[str, Any]) -> Iterator[str]:
    """The page, a card at a time.

    Args:
        title: What is under review, such as the suite's name.
        queues: The cards in the order in which they are shown, by the titles that the reviewer chooses from.
        saving: Where labels go. With `file`, the page keeps them in the browser and saves a file that starts with
            those fields. With `server`, it posts each to that address, and may link `back` and to `more` cards.
            `words` replaces the text of the screen's elements, by their ids.
    """
    data = chain([{"title": inert(title), "notice": current().notice, **saving}], _data(queues))
    return page(tr("Review: {title}", title=title), _ASSETS, map(data_script, data), may_connect="server" in saving)


def _data(queues: Mapping[str, Iterable[Card]]) -> Iterator[dict[str, Any]]:
    for title, cards in queues.items():
        yield {"queue": inert(title)}
        for card in cards:
            criterion = markup(quoted([card.criterion], is_data=False))
            yield {"subject": card.subject, "criterion": criterion, "html": markup(_card(card))}


class _Turns(Elements):
    """Shows what the assistant said earlier in a conversation as Markdown too."""

    def _block(self, block: doc.Block, depth: int) -> Node | None:
        node = super()._block(block, depth)
        if node and isinstance(block, doc.Item) and block.kind == "turn" and isinstance(block.blocks[-1], doc.Quote):
            text = "".join(map(doc.text_of, block.blocks[-1].pieces))
            node[-1] = from_markdown(text) or node[-1]
        return node


def _card(card: Card) -> Node:
    elements, formatted = _Turns(), from_markdown(card.answer)
    written = quoted([card.answer], is_data=False) if card.answer.strip() else el("p.muted", tr("(empty)"))
    as_written = el("details.source", el("summary", tr("Show it as it was written")), written)
    answer = el("div.reply", el("div.label", tr("Answer")), *([formatted, as_written] if formatted else [written]))
    case = el("p.muted.small", tr("Case"), " ", inline(card.subject["case_id"], "bdi.id"))
    return el("div", *elements.of(card.asked), answer, *elements.of(card.references), case)
