"""The viewer's first page: each suite, with its trend and its runs."""

from collections.abc import Mapping, Sequence

from digline.core.values import UNFINISHED, History, StoredRun
from digline.report.document import Span, Tally
from digline.report.render.html.blocks import Elements, folding
from digline.report.render.html.nodes import Node, el
from digline.report.render.html.served.frame import Address, framed, reference
from digline.report.render.html.texts import inline
from digline.report.sections.trend import has_errors, suite_trend, verdict_of
from digline.report.words.headlines import short_commit
from digline.report.words.language import moment, numeral, tr, tr_n
from digline.report.words.phrases import money

_FIRST_RUNS = 6


def home_page(runs: Sequence[StoredRun], history: History, generated: Mapping[str, StoredRun], address: Address) -> str:
    """`runs` are all that are stored, newest first, `history` those that a trend may draw, and `generated` the files
    of model-written cases."""
    suites: dict[tuple[str, str], list[StoredRun]] = {}
    for run in runs:
        suites.setdefault((run.tenant, run.suite), []).append(run)
    content = [_suite(own, history, address) for own in suites.values()]
    if generated:
        content.append(_generated(generated, address))
    if not content:
        advice = el("p.detail", tr("Run a suite in this folder with “digline run”, and it will appear here."))
        content = [el("div.answer.neutral", el("h1", tr("There are no runs yet")), advice)]
    chosen = el("a.action id=compare hidden=", tr("Set side by side"), data_address=address("run"))
    return framed("digline", address, [*content, chosen], refresh=address(""))


def _suite(runs: Sequence[StoredRun], history: History, address: Address) -> Node:
    first, elements = runs[0], Elements()
    earlier = [run for run in history.runs if (run.tenant, run.suite) == (first.tenant, first.suite)]
    tenant = inline(first.tenant, "bdi.tag") if first.tenant != "default" else None
    title = el("h2", inline(first.suite), " ", tenant, " ", el("small", tr_n("{n} run", "{n} runs", len(runs))))
    rows = folding(runs, _FIRST_RUNS, lambda some: el("ul.runs", *(_row(run, elements, address) for run in some)))
    hint = el("p.muted.small", tr("Tick runs to set their answers side by side.")) if len(runs) > 1 else None
    return el("section", title, el("div.card", rows, hint, *elements.of(suite_trend(earlier))))


def _row(run: StoredRun, elements: Elements, address: Address) -> Node:
    is_finished, name = run.status != UNFINISHED, reference(run)
    tick = el("input type=checkbox", value=name, aria_label=run.id) if is_finished else el("span")
    link = el("a", moment(run.started), href=address("run", id=name, compare=1 if run.gate else None))
    about = [run.id, short_commit(run.commit) if run.commit else "", run.environment * (run.environment != "dev")]
    graded = sum(run.counts.get(status, 0) for status in ("pass", "fail", "error"))
    passed = tr("{part} of {whole} passed", part=numeral(run.counts.get("pass", 0)), whole=numeral(graded))
    tags = {
        tr("Baseline"): run.is_baseline,
        tr("Judged again"): run.rejudged_from,
        tr("Partial"): run.partial,
        tr("Errors"): has_errors(run),
    }
    return el(
        "li",
        tick,
        el("div.when", link, el("small", " · ".join(filter(None, about)))),
        el(
            "div.who",
            inline(run.spec or run.model),
            el("div.marks", *(el("span.tag", tag) for tag in tags if tags[tag])),
        ),
        el("div.outcome", *elements.words(verdict_of(run) if is_finished else Span(tr("Not finished"), "neutral"))),
        el("div.passed", passed if graded else None, *elements.of([Tally(dict(reversed(run.counts.items())))])),
        el("div.cost.muted", money(run.bill.usd) if is_finished and run.bill.usd else None),
    )


def _generated(files: Mapping[str, StoredRun], address: Address) -> Node:
    """Each file comes with the run that began it."""
    links = (el("a", inline(file), href=address("review", id=reference(run))) for file, run in files.items())
    rows = (el("p", link, " ", el("span.muted", tr("Keep or drop each of its cases."))) for link in links)
    return el("section", el("h2", tr("Generated cases")), el("div.card", *rows))
