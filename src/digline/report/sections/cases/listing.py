"""The list of every case: their order, their one-line summaries, and what they can be filtered by."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from digline.analysis import Audit, Diff
from digline.analysis.choices import Answered
from digline.core import CaseResult
from digline.core.values import SEVERITIES
from digline.report.document import Block, CaseEntry, Cases, Drops, Facet, Menu, Span
from digline.report.sections.cases.changes import Change, Changes, change_words
from digline.report.sections.cases.view import CaseView, TargetResult
from digline.report.sections.report import Report
from digline.report.words.language import tr
from digline.report.words.phrases import brief, severity_words
from digline.report.words.verdicts import SHOWN_STATUSES, apart, check_name, status_of, status_word

UNREADABLE = " "
"""The value of `chosen` for an answer that named no option. No option's key can be blank."""
_LONGEST_GIST = 140

_Facets = dict[int | None, Sequence[Facet]]
_Row = Sequence[int | None]
"""A case's place in each target's results."""


def all_cases(report: Report) -> Iterator[Cases]:
    """Regressions first, then failures and errors by severity, then the rest."""
    entries = _Entries(report)
    legend: list[Block] = []
    if len(report.targets) > 1:
        badges = [Span(entries.status_words[status], status) for status in ("pass", "fail", "error")]
        legend = [tuple(report.targets), (*badges, Span(tr("Not graded or skipped"), "ungraded"))]
    title = tr("Questions") if report.is_audit else tr("Cases")
    menus = _menus(report, entries.status_words)
    yield Cases(title, legend, len(entries.rows), entries.entry, entries.problems, menus, entries.facets)


def _menus(report: Report, status_words: dict[str, str]) -> list[Menu]:
    names = {str(target.index): f"{target.letter} {target.short}" for target in report.targets}
    pairs = {"any": tr("Any two")}
    for one, other in combinations(names, 2):
        pairs[f"{one}-{other}"] = tr("{one} and {other}", one=names[one], other=names[other])
    checks = {rule.name: check_name(rule.name) for run in report.runs for rule in run.assertions}
    return [
        Menu("target", tr("Model") if report.is_audit else tr("Target"), names, linked=len(names) == 1),
        Menu("status", tr("Status"), status_words),
        Menu("change", tr("Since the baseline"), change_words()),
        Menu("check", tr("Check not met"), checks),
        Menu("pair", tr("Disagreement between"), pairs),
        Menu("shuffled", tr("Order of the options"), {"changed": tr("Changed when shuffled")}),
        Menu("severity", tr("Severity"), {severity: severity_words()[severity] for severity in reversed(SEVERITIES)}),
        Menu("group", tr("Category") if report.is_audit else tr("Group")),
        Menu("accepted", tr("Accepted"), linked=True),
        Menu("chosen", tr("Chosen"), {UNREADABLE: tr("unreadable")}, linked=True),
    ]


class _Entries:
    """The order comes from the runs' outlines. A case's results are read only when its entry is asked for."""

    def __init__(self, report: Report) -> None:
        self._report, self._targets = report, report.targets
        self.status_words = {status: status_word(status) for status in SHOWN_STATUSES}
        if report.is_audit:
            self.status_words |= {"pass": tr("Right"), "fail": tr("Wrong")}
        self._change_words, self._severity_words = change_words(), severity_words()
        self._changes = [Changes(item.comparison, item.promoted) if item.comparison else None for item in self._targets]
        self._disputes = _disputes(report)
        rows: dict[str, list[int | None]] = {}
        for target in self._targets:
            for place, result in enumerate(target.run.outline):
                rows.setdefault(result.case_id, [None] * len(self._targets))[target.index] = place
        by_rank: dict[tuple[bool, bool, int, int], list[_Row]] = {}
        for row in rows.values():
            by_rank.setdefault(self._rank(row), []).append(tuple(row))
        self.rows = [row for rank in sorted(by_rank) for row in by_rank[rank]]
        self.problems = sum(len(found) for (is_fine, *_), found in by_rank.items() if not is_fine)

    def _rank(self, row: _Row) -> tuple[bool, bool, int, int]:
        """Whether it is no problem, whether it is no regression, its worst status, and how mild its severity is."""
        found = [(index, self._targets[index].run.outline[at]) for index, at in enumerate(row) if at is not None]
        is_worse = any((own := self._changes[index]) and result.case_id in own.regressions for index, result in found)
        status = min(SHOWN_STATUSES.index(status_of(result)) for _, result in found)
        if not is_worse and status > SHOWN_STATUSES.index("error"):
            return True, True, status, 0
        return False, not is_worse, status, -SEVERITIES.index(found[0][1].severity or "medium")

    def facets(self) -> Iterator[tuple[str, _Facets, Drops]]:
        outlines = [target.run.outline for target in self._targets]
        for row in self.rows:
            found = self._found(row, outlines)
            yield found[0].result.case_id, self._all_facets(found), _drops(found)

    def _found(self, row: _Row, results: Sequence[Sequence[CaseResult]]) -> list[TargetResult]:
        found = []
        for target, changes, own, at in zip(self._targets, self._changes, results, row, strict=True):
            if at is not None:
                result = own[at]
                found.append(TargetResult(target, result, changes.of(result) if changes else Change()))
        return found

    def _all_facets(self, found: Sequence[TargetResult]) -> _Facets:
        facets: _Facets = {item.target.index: list(self._facets(item)) for item in found}
        return facets | {None: list(self._shared_facets(found))}

    def entry(self, place: int) -> CaseEntry:
        found = self._found(self.rows[place], [target.run.results for target in self._targets])
        is_several = len(self._targets) > 1
        view, statuses = CaseView(found, is_several), [status_of(item.result) for item in found]
        return CaseEntry(
            id=found[0].result.case_id,
            marks=[
                (item.target if is_several else None, Span(self.status_words[status], status))
                for item, status in zip(found, statuses, strict=True)
            ],
            gist=brief(view.gist, _LONGEST_GIST),
            tags=list(self._tags(found)),
            blocks=view.blocks(),
            is_problem=place < self.problems,
            facets=self._all_facets(found),
            drops=_drops(found),
        )

    def _tags(self, found: Sequence[TargetResult]) -> Iterator[tuple[int | None, Span]]:
        for item in found:
            change, target = item.change, item.target
            labels = [self._change_words[kind] for kind in change.kinds if kind != "dropped"]
            if change.drops:
                labels.append(tr("Fell by {drop}", drop=apart(max(change.drops.values()), 0)[0]))
            answered = self._answered(item)
            shuffled = [tr("Changed when shuffled")] if answered and answered.shuffle_changed else []
            if len(self._targets) > 1:
                labels = [f"{target.letter}: {label}" for label in labels[:1] + shuffled]
            else:
                labels += shuffled
                if item.result.status == "fail" and item.result.has_error:
                    labels.append(tr("Also an error"))
            for number, label in enumerate(labels):
                yield target.index, Span(label, "alert" if change.regressions and number == 0 else "tag")
        first = found[0].result
        if first.case and first.case.group:
            yield None, Span(first.case.group, "group")
        if first.severity:
            yield None, Span(tr("{level} severity", level=self._severity_words[first.severity]), "tag")

    def _facets(self, item: TargetResult) -> Iterator[Facet]:
        """What holds for one target."""
        yield from (("target", str(item.target.index)), ("status", status_of(item.result)))
        yield from (("change", kind) for kind in item.change.kinds)
        yield from (("check", verdict.name) for verdict in item.result.verdicts if verdict.status in ("fail", "error"))
        yield from (("check", shift.assertion) for shift in item.change.regressions)
        if answered := self._answered(item):
            if answered.shuffle_changed:
                yield "shuffled", "changed"
            if answered.judged and answered.key:
                yield from (("accepted", key) for key in answered.key.accepted or ())
                yield from (("chosen", choice or UNREADABLE) for choice in answered.choices)

    def _shared_facets(self, found: Sequence[TargetResult]) -> Iterator[Facet]:
        """What holds whichever target is looked at. Targets can also choose differently where there is no key."""
        first = found[0].result
        unkeyed = [
            (item.target.index, answered.choice)
            for item in found
            if (answered := self._answered(item)) and answered.status == "ungraded" and answered.choices
        ]
        pairs = [*self._disputes.get(first.case_id, ())]
        if not isinstance(self._report.subject, Diff):  # With no contrast between them, their statuses must tell.
            differing = (two for two in combinations(found, 2) if two[0].result.status != two[1].result.status)
            pairs += [f"{one.target.index}-{other.target.index}" for one, other in differing]
        pairs += [f"{one[0]}-{other[0]}" for one, other in combinations(unkeyed, 2) if one[1] != other[1]]
        yield from (("pair", pair) for pair in ([*pairs, "any"] if pairs else ()))
        if first.severity or self._report.is_audit:
            yield "severity", first.severity or "medium"
        if first.case and first.case.group:
            yield "group", first.case.group

    def _answered(self, item: TargetResult) -> Answered | None:
        if not isinstance(self._report.subject, Audit):
            return None
        return self._report.subject.answers[item.target.index].questions.get(item.result.case_id)


def _drops(found: Sequence[TargetResult]) -> Drops:
    return {item.target.index: item.change.drops for item in found if item.change.drops}


def _disputes(report: Report) -> dict[str, list[str]]:
    """By case id, the pairs of targets that disagree on it, such as `0-2`."""
    places = {target.name: target.index for target in report.targets}
    found: dict[str, list[str]] = {}
    for contrast in report.subject.contrasts if isinstance(report.subject, Diff) else ():
        pair = "-".join(map(str, sorted((places[contrast.first], places[contrast.second]))))
        for case_id in contrast.disagreements:
            found.setdefault(case_id, []).append(pair)
    return found
