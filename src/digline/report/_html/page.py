"""One self-contained page, which asks nothing of the network."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from digline.analysis import Audit, Comparison
from digline.core._values.plain import compact
from digline.report import _audit_table, _audit_words, _contrast_words, _findings, _headlines, _words
from digline.report._html.case_list import CaseList, letter
from digline.report._html.case_view import check_name
from digline.report._html.confusion import option_sets
from digline.report._outcome import Subject, notes, outcome, redaction_note, runs_of, target_of

if TYPE_CHECKING:
    from jinja2 import Environment

_PAGE = 25
"""The cases in view at first, and all that a reader without JavaScript gets."""


def to_html(subject: Subject) -> str:
    """The answer, the bill and the hosts, then the cases with the failures first, then the settings."""
    runs, cases = runs_of(subject), CaseList(subject)
    facets = cases.facets()
    numbers = {facet: number for number, facet in enumerate(facets)}
    data = {
        "page": _PAGE,
        "nodes": cases.nodes.table,
        "cases": [[item.node, int(item.problem), *(numbers[facet] for facet in item.facets)] for item in cases.entries],
    }
    style, script = _asset("report.css"), _asset("report.js")
    kind = "audit" if isinstance(subject, Audit) else "comparison" if isinstance(subject, Comparison) else "run"
    return (
        _environment()
        .get_template(f"{kind}.html")
        .render(
            subject=subject,
            runs=runs,
            outcome=outcome(subject),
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
        words=_words,
        headlines=_headlines,
        audit_words=_audit_words,
        contrast_words=_contrast_words,
        findings=_findings,
        tables=_audit_table,
        letter=letter,
        check_name=check_name,
        option_sets=option_sets,
        target_of=target_of,
    )
    return environment
