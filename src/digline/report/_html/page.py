"""One self-contained page, which asks nothing of the network."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from digline.analysis import Audit, Comparison, Diff
from digline.core import Run
from digline.core._values.plain import compact
from digline.report import _findings, _words
from digline.report._html.case_list import CaseList, letter
from digline.report._html.case_view import check_name
from digline.report._html.figure_helpers import FIGURE_HELPERS
from digline.report._html.links import cases_link
from digline.report._html.targets import names_of
from digline.report._language import tr, tr_n
from digline.report._outcome import Subject, notes, outcome, redaction_note, runs_of, target_of

if TYPE_CHECKING:
    from jinja2 import Environment

_KINDS = {Run: "run", Comparison: "comparison", Audit: "audit", Diff: "diff"}
_PAGE = 25
"""The cases in view at first, and all that a reader without JavaScript gets."""


def to_html(subject: Subject, comparisons: Sequence[Comparison] = (), **extras: object) -> str:
    """The answer, the bill and the hosts, then the cases with the failures first, then the settings.

    Args:
        subject: What to report on.
        comparisons: Each of its runs against its baseline.
        extras: What else the figures draw on. The templates get it as the mapping `extras`.
    """
    if isinstance(subject, Run) and comparisons:
        subject = comparisons[0]
    if isinstance(subject, Comparison):
        comparisons = [subject]
    runs, cases = runs_of(subject), CaseList(subject)
    facets = cases.facets()
    numbers = {facet: number for number, facet in enumerate(facets)}
    data = {
        "page": _PAGE,
        "nodes": cases.nodes.table,
        "cases": [[item.node, int(item.problem), *(numbers[facet] for facet in item.facets)] for item in cases.entries],
    }
    style, script = _asset("report.css") + _asset("figures.css"), _asset("report.js")
    kind = _KINDS[type(subject)]
    return (
        _environment()
        .get_template(f"{kind}.html")
        .render(
            subject=subject,
            runs=runs,
            kind=kind,
            comparisons=comparisons,
            extras=extras,
            case_count=len(cases.entries),
            outcome=outcome(subject, comparisons, names_of(subject)),
            redacted=redaction_note(runs),
            notes=list(notes(runs)),
            entries=cases.entries,
            menus=[(name, value, numbers[name, value], count) for (name, value), count in facets.items()],
            first_cases=_trusted(
                "\n".join(cases.nodes.html(entry.node, opened=entry.problem) for entry in cases.entries[:_PAGE])
            ),
            page=_PAGE,
            # Without a "<" nothing in the data can end its script element or open a comment.
            data=_trusted(compact(data).replace("<", "\\u003c")),
            style=_trusted(style),
            script=_trusted(script),
            policy=_trusted(
                f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; "
                "base-uri 'none'; form-action 'none'"
            ),
        )
    )


def _asset(name: str) -> str:
    return (files("digline.report._html") / "templates" / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return "sha256-" + b64encode(sha256(source.encode()).digest()).decode()


def _trusted(markup: str) -> str:
    from markupsafe import Markup

    return Markup(markup)


def _printable(value: Any) -> Any:
    return _words.inert(value) if isinstance(value, str) and not hasattr(value, "__html__") else value


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    environment = Environment(
        loader=FunctionLoader(_asset),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(
        FIGURE_HELPERS,
        words=_words,
        findings=_findings,
        tr=tr,
        tr_n=tr_n,
        cases_link=cases_link,
        letter=letter,
        check_name=check_name,
        target_of=target_of,
    )
    return environment
