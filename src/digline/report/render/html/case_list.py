"""The page's list of cases: the first few as markup, and all of them as data for the script."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from digline.report import document as doc
from digline.report.render.html.blocks import Elements
from digline.report.render.html.nodes import Child, Node, Packer, el
from digline.report.render.html.texts import inline
from digline.report.words.language import numeral, tr
from digline.report.words.phrases import inert

_FIRST_PAGE = 25
"""The cases in view at first, and all that a reader without JavaScript gets."""
_CASES_IN_A_BATCH = 20


class CaseList:
    """Reads each case once. A case's facets are stored as numbers, which the menus in the last batch explain."""

    def __init__(self, cases: doc.Cases, elements: Elements) -> None:
        self._cases, self._elements = cases, elements
        self._rest = ((entry, case_node(entry, elements)) for entry in map(cases.entry, range(cases.count)))
        self._first = list(islice(self._rest, _FIRST_PAGE))
        self._numbers: dict[doc.Facet, int] = {}

    def section(self) -> Node:
        """The heading, the controls and the first cases. The script adds the menus."""
        orders = el("option", tr("Worst first"), value=""), el("option value=drop", tr("Largest drop first"))
        sort = el("div", el("label for=sort", tr("Order")), el("select id=sort name=sort autocomplete=off", *orders))
        first = ([node[0] + " open=", *node[1:]] if entry.is_problem else node for entry, node in self._first)
        return cases_section(self._cases, self._elements, [sort], self._status(), first)

    def batches(self) -> Iterator[dict[str, Any]]:
        """The script's data, a few cases at a time with their new long texts. The last batch has all else."""
        sets: dict[str, list[doc.Facet]] = {}
        for number, link in enumerate(self._elements.selections):
            for case_id in link.ids or ():
                sets.setdefault(case_id, []).append(("set", str(number)))
        packer, entries = Packer(), chain(self._first, self._rest)
        while batch := list(islice(entries, _CASES_IN_A_BATCH)):
            cases = [self._data(entry, sets.get(entry.id, [])) | {"node": packer.pack(node)} for entry, node in batch]
            yield {"cases": cases, "texts": packer.take_texts()}
        menus = every_menu(self._cases, self._elements)
        yield {"tags": packer.tags, "menus": list(map(self._menu, menus)), "firstPage": _FIRST_PAGE}

    def _status(self) -> Iterator[Node | str]:
        total, unseen = self._cases.count, self._cases.problems - _FIRST_PAGE
        if not total:
            yield tr("There are none.")
        if total > _FIRST_PAGE:
            yield tr("Showing the first {shown} of {total}.", shown=_FIRST_PAGE, total=numeral(total)) + " "
            if unseen > 0:
                yield tr("Further down: {n} with a failure, an error or a regression.", n=numeral(unseen)) + " "
            yield el("noscript", tr("The rest need JavaScript."))

    def _data(self, entry: doc.CaseEntry, sets: Sequence[doc.Facet]) -> dict[str, Any]:
        parts = []
        for index, facets in entry.facets.items():
            if index is not None:
                parts.append({"target": index, "facets": self._numbered(facets)})
                if drops := entry.drops.get(index):
                    parts[-1]["drops"] = [[inert(name), round(drop, 6)] for name, drop in drops.items()]
        shared = self._numbered([*entry.facets[None], *sets])
        return {"id": inert(entry.id), "problem": int(entry.is_problem), "facets": shared, "parts": parts}

    def _numbered(self, facets: Sequence[doc.Facet]) -> list[int]:
        return [self._numbers.setdefault(facet, len(self._numbers)) for facet in dict.fromkeys(facets)]

    def _menu(self, menu: doc.Menu) -> dict[str, Any]:
        """Each option is its value, its label and its facet's number, which is `None` if no case has it."""
        values = dict.fromkeys([*menu.labels, *sorted(value for name, value in self._numbers if name == menu.name)])
        options = [
            [inert(value), inert(menu.labels.get(value, value)), self._numbers.get((menu.name, value))]
            for value in values
        ]
        return {"name": menu.name, "title": menu.title, "options": options, "linked": menu.linked}


def cases_section(
    cases: doc.Cases, elements: Elements, controls: Iterable[Node], status: Iterable[Child], first: Iterable[Node]
) -> Node:
    """The heading, the search and the other `controls`, a line of `status`, and the `first` cases."""
    search = el("input id=search name=q type=search dir=auto autocomplete=off", placeholder=tr('words, or "a phrase"'))
    labelled = el("div.search", el("label for=search", tr("Search")), search)
    return el(
        "section id=cases tabindex=-1",
        el("h2", cases.title),
        *elements.of(cases.legend),
        el("div id=filters role=search hidden=", labelled, *controls),
        el("p.applied", el("span id=applied"), el("button id=clear type=button hidden=", tr("Clear"))),
        el("p.muted id=shown role=status", *status),
        el("div id=list", *first),
        el("button id=more type=button hidden=", tr("Show more")),
    )


def case_node(entry: doc.CaseEntry, elements: Elements, is_open: bool = False) -> Node:
    """One case: a line that opens to show all of it."""
    marks = []
    for target, status in entry.marks:
        if target:
            unseen = el("span.unseen", f": {status.text}. ")
            marks.append(el(f"span.badge.{status.style} data-target={target.index}", target.letter, unseen))
        else:
            marks.append(el(f"span.badge.{status.style}", status.text))
    words = elements.words
    tags = (el("span" if index is None else f"span data-target={index}", *words(tag)) for index, tag in entry.tags)
    title = el("span.title", inline(entry.id, "bdi.id"), inline(entry.gist, "span.gist") if entry.gist else None)
    summary = el("summary", el("span.marks", *marks), title, el("span.tags", *tags))
    return el("details.case" + " open=" * is_open, summary, el("div.body", *elements.of(entry.blocks)))


def every_menu(cases: doc.Cases, elements: Elements) -> list[doc.Menu]:
    """The cases' own filters, and one for the links that `elements` has made to particular cases."""
    titles = {str(number): link.title for number, link in enumerate(elements.selections)}
    return [*cases.menus, doc.Menu("set", tr("Counted in the figures"), titles, linked=True)]
