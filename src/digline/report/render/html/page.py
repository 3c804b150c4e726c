"""One self-contained page, which asks nothing of the network."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from html import escape
from importlib.resources import files

from digline.core.values import compact
from digline.report import document as doc
from digline.report.render.html.blocks import Elements
from digline.report.render.html.case_list import CaseList
from digline.report.render.html.nodes import Node, el, markup
from digline.report.words.language import current, tr

STYLES = ("report.css", "cases.css", "figures.css")
TEMPLATE = re.compile(r'\btr\("(?P<in_script>[^"]+)"|\{\{(?P<in_markup>[^{}]+)\}\}')
"""Finds digline's own words in an asset: `tr("…")` in a script, and `{{…}}` in markup."""
_SCRIPTS = ("words.js", "nodes.js", "search.js", "filters.js", "list.js", "print.js")


def draw(document: doc.Document) -> Iterator[str]:
    """The page, a piece at a time. The cases are read as the pieces are asked for, so only a few are in memory."""
    summary = document.summary
    assert summary is not None
    assets = (*STYLES, *_SCRIPTS) if document.has_cases else STYLES
    return page(f"{summary.title}: {summary.answer}", assets, _body(document, summary))


def _body(document: doc.Document, summary: doc.Summary) -> Iterator[str]:
    elements, cases = Elements(), None
    yield f"<main>\n{markup(header(document, summary, elements))}\n"
    for block in doc.shown_in(doc.Medium.PAGE, document.blocks):
        if isinstance(block, doc.Cases):
            cases = CaseList(block, elements)
            yield markup(cases.section(), written=set()) + "\n"
        else:
            yield from (markup(node) + "\n" for node in elements.of([block], depth=0))
    credit = tr("Written by digline. This file is complete in itself and contacts no server.")
    yield markup(el("footer.muted", f"{credit} {current().notice}".strip())) + "\n</main>\n"
    if cases:
        yield from map(data_script, cases.batches())


def page(title: str, assets: Sequence[str], body: Iterable[str], *, may_connect: bool = False) -> Iterator[str]:
    """A whole page around `body`. Its policy allows these files of `assets/`, embedded pictures and nothing else.

    With `may_connect`, the script may also send requests to the server that the page came from.
    """
    style, script, fixed = (_joined(assets, ending) for ending in ("css", "js", "html"))
    policy = (
        f"default-src 'none'; img-src data:; style-src '{_hash(style)}'; script-src '{_hash(script)}'; "
        "base-uri 'none'; form-action 'none'" + ("; connect-src 'self'" if may_connect else "")
    )
    yield (
        f'<!doctype html>\n<html lang="{current().code}">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta name="color-scheme" content="light dark">\n'
        f"{markup(el('title', title))}\n<style>{style}</style>\n</head>\n<body>\n{fixed}"
    )
    yield from body
    yield (f"<script>{script}</script>\n" if script else "") + "</body>\n</html>\n"


def data_script(data: object) -> str:
    """JSON for the page's script. Without a "<", nothing in it can end its element or open a comment."""
    return '<script class="data" type="application/json">' + compact(data).replace("<", "\\u003c") + "</script>\n"


def header(document: doc.Document, summary: doc.Summary, elements: Elements) -> Node:
    """What the report is about, its verdict, and its account."""
    about = [el("b", el("bdi", summary.title)), *(el("bdi", fact) for fact in document.about)]
    detail = el("p.detail", summary.detail) if summary.detail else None
    return el(
        "header",
        el("p.about", *about, el("a", tr("Go to the cases"), href="#cases") if document.has_cases else None),
        el(f"div.answer.{summary.tone}", el("h1", summary.answer), detail, *elements.of(summary.blocks)),
        el("div.account", *account) if (account := elements.of(document.account)) else None,
    )


def _joined(assets: Sequence[str], ending: str) -> str:
    """The assets of one kind, one after another, with their words in the page's language."""
    folder = files("digline.report.render.html") / "assets"
    text = "".join((folder / name).read_text(encoding="utf-8") for name in assets if name.endswith(ending))
    return TEMPLATE.sub(_translated, text)


def _translated(found: re.Match[str]) -> str:
    template = found["in_script"] or found["in_markup"]
    words = current().texts.get(template) or template
    return f"tr({compact(words)}" if found["in_script"] else escape(words)


def _hash(source: str) -> str:
    return "sha256-" + b64encode(sha256(source.encode()).digest()).decode()
