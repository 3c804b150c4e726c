"""A report's cases, a page at a time. Only those that are shown, or searched, are read from the store."""

import time
from collections.abc import Mapping
from typing import Any

from digline.report import document as doc
from digline.report.render.html.blocks import Elements
from digline.report.render.html.case_list import case_node, cases_section, every_menu
from digline.report.render.html.nodes import Node, el, markup
from digline.report.render.html.served.search import holds, terms_of
from digline.report.words.language import numeral, tr
from digline.report.words.phrases import inert

_PAGE_SIZE = 25
_SEARCH_SECONDS = 2.0

_Parts = tuple[frozenset[doc.Facet], ...]
"""For each of a case's targets, the filters' values that it has."""


class PagedCases:
    """Filters cases by the same address as the report's file does, such as `status=fail&check=polite`."""

    def __init__(self, cases: doc.Cases, elements: Elements) -> None:
        self._cases, self._elements = cases, elements
        self._ids: list[str] = []
        self._parts: list[_Parts] = []
        self._drops: dict[int, doc.Drops] = {}
        alike: dict[_Parts, _Parts] = {}  # Most cases have the same values as many others, and then share them.
        for case_id, facets, drops in cases.facets():
            if drops:
                self._drops[len(self._ids)] = drops
            shared = facets[None]
            parts = tuple(frozenset((*own, *shared)) for target, own in facets.items() if target is not None)
            self._ids.append(case_id)
            self._parts.append(alike.setdefault(parts, parts))
        self._kinds = list(alike)

    def section(self) -> Node:
        """The heading and the filters. The script asks for the first page."""
        present = {facet for parts in self._kinds for part in parts for facet in part}
        present |= {("set", str(number)) for number in range(len(self._elements.selections))}
        menus = (_menu(menu, present) for menu in every_menu(self._cases, self._elements))
        return cases_section(self._cases, self._elements, menus, status=(), first=())

    def page(self, view: Mapping[str, str]) -> dict[str, Any]:
        """The `html` of the cases that match, a `status` that counts them, and `next`: the `from` of the next page."""
        places = self._matching(view)
        if view.get("sort") == "drop":
            places.sort(key=lambda place: -_largest(self._drops.get(place, {}), view.get("target")))
        terms = terms_of(view.get("q", ""))
        targets = {index for index in (view.get("target", ""), *view.get("pair", "").split("-")) if index.isdecimal()}
        start = int(view["from"]) if view.get("from", "").isdecimal() else 0
        nodes: list[Node] = []
        deadline = time.monotonic() + _SEARCH_SECONDS
        while start < len(places) and len(nodes) < _PAGE_SIZE and not (terms and time.monotonic() > deadline):
            entry = self._cases.entry(places[start])
            node = case_node(entry, self._elements, is_open=entry.is_problem or "case" in view)
            if not terms or holds(node, terms, targets):
                nodes.append(node)
            start += 1
        slots = {"shown": numeral(start), "matching": numeral(len(places)), "total": numeral(len(self._ids))}
        if terms:
            status = tr("Searched {shown} of {matching}.", **slots)
        elif len(places) < len(self._ids):
            status = tr("Showing {shown} of {matching} that match, out of {total}.", **slots)
        else:
            status = tr("Showing {shown} of {total}.", **slots)
        return {"html": "".join(map(markup, nodes)), "status": status, "next": start if start < len(places) else None}

    def _matching(self, view: Mapping[str, str]) -> list[int]:
        """The places of the cases of which one target meets every filter."""
        wanted = {(menu.name, view[menu.name]) for menu in self._cases.menus if view.get(menu.name)}
        pair = {("target", index) for index in view.get("pair", "").split("-") if index.isdecimal()}
        kinds = {
            parts
            for parts in self._kinds
            for part in parts
            if wanted <= {(name, inert(value)) for name, value in part} and (not pair or pair & part)
        }
        places = [place for place, parts in enumerate(self._parts) if parts in kinds]
        if view.get("set"):
            links = {str(number): link for number, link in enumerate(self._elements.selections)}
            ids = set(links[view["set"]].ids or ()) if view["set"] in links else set()
            places = [place for place in places if self._ids[place] in ids]
        return [place for place in places if inert(self._ids[place]) == view["case"]] if "case" in view else places


def _largest(drops: doc.Drops, target: str | None) -> float:
    return max((max(own.values()) for index, own in drops.items() if target in (None, str(index))), default=0)


def _menu(menu: doc.Menu, present: set[doc.Facet]) -> Node:
    """One that only a link sets, or that no case has a value for, is hidden while it is not set."""
    own = {value for name, value in present if name == menu.name}
    values = [value for value in dict.fromkeys([*menu.labels, *sorted(own)]) if value in own]
    options = (el("option", menu.labels.get(value, value), value=value) for value in values)
    select = el("select autocomplete=off", el("option", tr("All"), value=""), *options, name=menu.name)
    return el("label.spare" if menu.linked or not values else "label", menu.title, select)
