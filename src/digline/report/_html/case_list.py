"""The page's list of cases: their order, their one-line summaries and what they can be filtered by."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from digline.analysis import Audit, Comparison
from digline.core import CaseResult
from digline.core._values.case import SEVERITIES
from digline.report._findings import STATUS_WORDS, movements, question, rules_of, shifted, shifts_by_case, status_of
from digline.report._html.case_view import CaseView, check_name
from digline.report._html.links import series
from digline.report._html.nodes import Node, Nodes
from digline.report._outcome import Subject, runs_of, target_of
from digline.report._words import brief

_STATUSES = list(STATUS_WORDS)
_AUDIT_WORDS = {**STATUS_WORDS, "pass": "Right", "fail": "Wrong"}

Facet = tuple[str, str]
"""A filter's name and one of its values."""


class Entry(NamedTuple):
    """`rank` orders the list. `problem` marks a failure, an error or a regression, which printing must not lose."""

    rank: tuple[int, ...]
    problem: bool
    node: Node
    facets: Sequence[Facet]


def letter(index: int) -> str:
    """What stands for a target where its name would not fit."""
    return chr(ord("A") + index) if index < 26 else str(index + 1)


class CaseList:
    """`entries` are in reading order: regressions, failures by severity, errors, then the rest."""

    def __init__(self, subject: Subject) -> None:
        self.nodes = Nodes()
        self._view = CaseView(self.nodes)
        self._runs = runs_of(subject)
        self._rules = [rules_of(run) for run in self._runs]
        self._is_audit = isinstance(subject, Audit)
        self._words = _AUDIT_WORDS if self._is_audit else STATUS_WORDS
        contrasts = subject.contrasts if isinstance(subject, Audit) else ()
        self._disputed = {case_id for item in contrasts for case_id in item.disagreements}
        compared = subject if isinstance(subject, Comparison) else None
        self._moved = movements(compared) if compared else {}
        self._worse = shifts_by_case(compared.regressions if compared else ())
        self._noise = shifts_by_case(compared.within_noise if compared else ())
        self._before = {result.case_id: result for result in compared.baseline.results} if compared else {}
        rows: dict[str, dict[int, CaseResult]] = {}
        for index, run in enumerate(self._runs):
            for result in run.results:
                rows.setdefault(result.case_id, {})[index] = result
        self.entries = sorted(map(self._entry, rows.values()), key=lambda entry: entry.rank)

    def facets(self) -> dict[Facet, int]:
        """How many cases each filter's value matches, with the values in the order of their menus."""
        counts = Counter(facet for entry in self.entries for facet in entry.facets)
        known = [("status", word) for word in self._words.values()] + [("severity", s) for s in reversed(SEVERITIES)]
        return {facet: counts[facet] for facet in (*known, *sorted(counts)) if counts[facet]}

    def _entry(self, row: dict[int, CaseResult]) -> Entry:
        el, first = self.nodes, next(iter(row.values()))
        case_id, asked = first.case_id, question(first)
        statuses = {index: status_of(result) for index, result in row.items()}
        worst = min(map(_STATUSES.index, statuses.values()))
        group, moved = first.case.group if first.case else None, self._moved.get(case_id)
        severity = first.severity or ("medium" if self._is_audit else None)
        summary = el(
            "summary",
            el("span.marks", *(self._mark(index, status) for index, status in statuses.items())),
            el("span.title", el("bdi.id", case_id), asked.gist and el("span.gist dir=auto", brief(asked.gist, 140))),
            el(
                "span.tags",
                moved and el("span.tag.worse" if case_id in self._worse else "span.tag", moved),
                group and el("bdi.tag", group),
                severity and el(f"span.tag.{severity}", f"{severity} severity"),
            ),
        )
        body = el("div.body", *self._shifts(case_id), *self._view.question(first, asked), *self._results(row))
        facets = [("status", self._words[status]) for status in statuses.values()]
        facets += [("check", check_name(name)) for name in self._unmet(row)]
        others = {"severity": severity, "category": group, "change": moved, "disagree": self._disagree(row) and "yes"}
        facets += [(name, value) for name, value in others.items() if value]
        problem = worst <= _STATUSES.index("error") or case_id in self._worse
        rank = (case_id not in self._worse, worst, -SEVERITIES.index(severity or "medium") if problem else 0)
        return Entry(rank, problem, el("details.case", summary, body), list(dict.fromkeys(facets)))

    def _mark(self, index: int, status: str) -> Node:
        el = self.nodes
        if len(self._runs) == 1:
            return self._view.badge(status, self._words[status])
        return el(f"span.badge.{status}", letter(index), el("span.unseen", f": {self._words[status]}. "))

    def _unmet(self, row: dict[int, CaseResult]) -> Iterator[str]:
        for result in row.values():
            yield from (verdict.name for verdict in result.verdicts if verdict.status in ("fail", "error"))
            yield from (shift.assertion for shift in self._worse.get(result.case_id, ()))

    def _disagree(self, row: dict[int, CaseResult]) -> bool:
        """The audit's contrasts cover graded questions. Targets can also differ on one with no answer key."""
        verdicts = [result.verdicts[0] for result in row.values() if result.verdicts]
        choices = {str(verdict.metadata["choice"]) for verdict in verdicts if "choice" in verdict.metadata}
        return len(choices) > 1 or next(iter(row.values())).case_id in self._disputed

    def _shifts(self, case_id: str) -> Iterator[Node]:
        lines = [shifted(shift) for shift in self._worse.get(case_id, ())]
        lines += [f"{shifted(shift)} Noise can explain that." for shift in self._noise.get(case_id, ())]
        if lines:
            yield self._view.field("Since the baseline", *(self.nodes("p", line) for line in lines))

    def _results(self, row: dict[int, CaseResult]) -> Iterator[Node]:
        el, view = self.nodes, self._view
        if len(self._runs) > 1 and not all(result.skipped for result in row.values()):
            yield el("div.panels", *(self._panel(index, result) for index, result in row.items()))
            return
        index, result = next(iter(row.items()))
        run, before = self._runs[index], self._before.get(result.case_id)
        yield from view.answers(result)
        # The baseline's answers stay out of a report whose own were withheld.
        if before and result.responses and result.case_id in self._moved:
            yield from view.answers(before, "Baseline answer")
        yield view.field(
            "Skipped" if result.skipped else "Checks", view.checks(result, run, self._rules[index], before)
        )

    def _panel(self, index: int, result: CaseResult) -> Node:
        el, view, run = self.nodes, self._view, self._runs[index]
        title = el("div.model", el(f"span.letter.{series(index)}", letter(index)), el("bdi", target_of(run)))
        return el("div.panel", title, *view.answers(result), view.checks(result, run, self._rules[index], None))
