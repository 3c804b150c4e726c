"""The viewer's pages on runs: the report, the latest results of a run in progress, and the review screen."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from digline.analysis.labels import answers_at, doubtful_places, judged_places
from digline.core import CaseResult, InputError, Run
from digline.core.values import UNFINISHED, StoredRun, digest
from digline.report import document as doc
from digline.report.render.html.blocks import Elements
from digline.report.render.html.case_list import case_node
from digline.report.render.html.nodes import Node, el
from digline.report.render.html.page import header
from digline.report.render.html.review import review_page
from digline.report.render.html.served.cases import PagedCases
from digline.report.render.html.served.frame import Address, framed, reference
from digline.report.sections.cases.listing import all_cases
from digline.report.sections.cases.review import card_of
from digline.report.sections.contents import document_of
from digline.report.sections.report import Report, TargetRun
from digline.report.sections.trend import verdict_of
from digline.report.words.language import moment, numeral, tr, tr_n, tr_stored
from digline.report.words.phrases import target_of
from digline.report.words.verdicts import SHOWN_STATUSES, status_word

_ROUND = 100
"""How many answers of each queue the review screen holds."""


class ReportPage:
    """A report whose cases come a page at a time.

    Args:
        report: What it is about.
        address: Makes its links.
        has_baseline: Whether to offer a comparison with the baseline.
        document: What to show in place of the whole report.

    Attributes:
        html: The page.
        cases: Its cases.
    """

    cases: PagedCases

    def __init__(
        self, report: Report, address: Address, has_baseline: bool, document: doc.Document | None = None
    ) -> None:
        document, elements = document or document_of(report), Elements()
        summary, ids = document.summary, [reference(run) for run in report.runs]
        assert summary is not None
        content, place = [header(document, summary, elements)], 0
        for block in doc.shown_in(doc.Medium.PAGE, document.blocks):
            if isinstance(block, doc.Cases):
                self.cases, place = PagedCases(block, elements), len(content)
            else:
                content += elements.of([block], depth=0)
        content.insert(place, self.cases.section())  # Its menus need the links of all the other sections.
        cases = address("cases", id=ids, compare=1 if report.comparisons else None)
        tabs = _tabs(report, ids, address, has_baseline)
        self.html = framed(f"{summary.title}: {summary.answer}", address, content, *tabs, cases=cases)


class _Unranked(Report):
    """Runs whose cases stand side by side, though their figures cannot be contrasted."""

    def __init__(self, runs: Sequence[Run]) -> None:
        super().__init__(runs[0])
        self.runs, self.is_one_run = runs, False
        names = (f"{target_of(run)} ({run.id})" for run in runs)
        self.targets = [TargetRun(index, name, name, runs[index]) for index, name in enumerate(names)]


def unranked_page(runs: Sequence[Run], why: str, address: Address) -> ReportPage:
    """The answers of runs side by side, with the reason `why` there is no report on them."""
    report = _Unranked(runs)
    summary = doc.Summary(runs[0].suite, "neutral", tr("Side by side, with no ranking"), tr_stored(why))
    return ReportPage(report, address, False, doc.Document(all_cases(report), summary))


def _tabs(report: Report, ids: Sequence[str], address: Address, has_baseline: bool) -> Iterator[Node]:
    views = {tr("Results") if len(ids) == 1 else tr("Side by side"): False, tr("Against the baseline"): True}
    for title, is_compared in views.items():
        if has_baseline or not is_compared:
            current = "page" if is_compared == bool(report.comparisons) else None
            yield el("a.tab", title, href=address("run", id=ids, compare=is_compared or None), aria_current=current)
    for target in report.targets:
        rules = chain(target.run.assertions, (rule for result in target.run.outline for rule in result.rules))
        if any(rule.judge for rule in rules):
            title = tr("Review answers") if len(ids) == 1 else tr("Review {name}", name=target.letter)
            yield el("a.action", title, href=address("review", id=reference(target.run)))


def so_far_page(stored: StoredRun, counts: Mapping[str, int], latest: Sequence[CaseResult], address: Address) -> str:
    """A run's `latest` results: while it is running, or while the whole report on a large one is being made."""
    elements, name, is_finished = Elements(), reference(stored), stored.status != UNFINISHED
    found = {status: counts[status] for status in SHOWN_STATUSES if counts.get(status)}
    total = tr_n("{n} case", "{n} cases", sum(found.values()))
    if is_finished:
        verdict, detail = verdict_of(stored), tr("{cases}. The whole report is on its way.", cases=total)
    else:
        verdict = doc.Span(tr("Not finished: {cases} so far", cases=total), "neutral")
        detail = tr("This page follows the run. If it was interrupted, repeat its command with --resume.")
    badges = tuple(doc.Span(f"{status_word(status)}: {numeral(count)}", status) for status, count in found.items())
    summary = doc.Summary(stored.suite, verdict.style, verdict.text, detail, [doc.Tally(found), badges])
    document = doc.Document((), summary, about=[stored.id, moment(stored.started)])
    report = Report(Run(suite=stored.suite, id=stored.id, audit=stored.audit, results=latest))
    (listed,) = all_cases(report)
    cases = el(
        "section id=cases",
        el("h2", tr("The latest results")),
        el("p.muted", tr("The page holds still while one of them is open.")),
        *(case_node(listed.entry(place), elements) for place in range(listed.count)),
    )
    content = [header(document, summary, elements), cases if latest else None]
    following = {"whole": "whole=1"} if is_finished else {"refresh": address("run", id=name)}
    return framed(f"{stored.suite}: {summary.answer}", address, content, **following)


def review_of(run: Run, number: int, address: Address) -> str:
    """The review screen for round `number`, counted from 0, of a run's judged answers."""
    end, name = _ROUND * (number + 1), reference(run)
    by_assertion = judged_places(run)
    drawn, doubtful = {}, {}
    for assertion, places in by_assertion.items():
        if cards := list(map(card_of, answers_at(run, places[end - _ROUND : end]))):
            drawn[assertion] = cards
        rest = answers_at(run, doubtful_places(run, places[end:])[:_ROUND])
        if cards := [card_of(answer, is_random=False) for answer in rest]:
            doubtful[tr("{name}: answers that the judge was unsure of", name=assertion)] = cards
    if not drawn:
        none = tr("Run {run} has no answers that a judge graded.", run=run.id)
        raise InputError(tr("Run {run} has no more answers that a judge graded.", run=run.id) if number else none)
    has_more = any(len(places) > end for places in by_assertion.values())
    saving = {
        "server": address("labels", id=name),
        "storage": digest([run.tenant, run.suite]),
        "back": address("run", id=name),
        "results": address("run", id=name) + "#agreement",
        "more": address("review", id=name, round=number + 1) if has_more else None,
    }
    return "".join(review_page(run.suite, drawn | doubtful, saving))
