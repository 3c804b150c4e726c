"""One function for each format, which takes any result. Each imports only the code that it needs."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from digline.analysis import Comparison, Diff, Thresholds
from digline.analysis.findings import Alignment, Causes, Generated, Preference
from digline.analysis.ranking import Leaderboard
from digline.core import Run
from digline.core.values import History, Pruned, StoredRun
from digline.report.document import Document
from digline.report.extracts.cases import CaseDetail
from digline.report.sections.report import Report, Subject
from digline.report.words.language import chunks_in, language

if TYPE_CHECKING:
    from rich.console import RenderableType


def to_html(
    subject: Subject, comparisons: Sequence[Comparison] = (), *, history: History | None = None, locale: str = "en"
) -> str:
    """One page that needs no other file and makes no request.

    Args:
        subject: What to report on.
        comparisons: For several targets, each one's run against its baseline.
        history: What `Workspace.history` gives, to draw each target's runs up to this one.
        locale: The language of the report's own words, figures and dates: `en` or `it`.
    """
    return "".join(report_chunks(Report(subject, comparisons, history), "html", locale))


def to_markdown(subject: Subject, comparisons: Sequence[Comparison] = (), *, locale: str = "en") -> str:
    """A comment for a pull request. The arguments are those of `to_html`."""
    return "".join(report_chunks(Report(subject, comparisons), "markdown", locale))


def to_junit(subject: Subject, comparisons: Sequence[Comparison] = (), *, locale: str = "en") -> str:
    """JUnit XML, for a CI server. The arguments are those of `to_html`."""
    return "".join(report_chunks(Report(subject, comparisons), "junit", locale))


def report_chunks(report: Report, format: str, locale: str) -> Iterator[str]:
    """A report as `html`, `markdown` or `junit`. A page, which holds every answer, comes a piece at a time."""
    from digline.report.junit import junit_of
    from digline.report.render import html, markdown
    from digline.report.sections.contents import document_of, whole_report_command

    def chunks() -> Iterator[str]:
        if format == "html":
            yield from html.draw(document_of(report))
        elif format == "markdown":
            yield markdown.draw(document_of(report), closing=whole_report_command(report))
        else:
            yield junit_of(report)

    return chunks_in(locale, chunks())


def leaderboard_text(board: Leaderboard, format: str, locale: str) -> str:
    """A leaderboard as `html`, `markdown` or `csv`."""
    from digline.report.render import html, markdown
    from digline.report.sections.side_by_side.leaderboard import leaderboard_document, leaderboard_rows
    from digline.report.sheets.export import csv_text

    with language(locale):
        if format == "csv":
            return csv_text(leaderboard_rows(board))
        document = leaderboard_document(board)
        return "".join(html.draw(document)) if format == "html" else markdown.draw(document)


def to_json(subject: object, comparisons: Sequence[Comparison] = (), *, gates: bool = True) -> dict[str, Any]:
    """The object that `--json` prints.

    Args:
        subject: What a method of `Workspace` or a function of `digline.analysis` gave.
        comparisons: Each of its runs against its baseline.
        gates: As for `to_terminal`, whose verdict `summary` opens with.
    """
    from digline.report.json.runs import comparison_json
    from digline.report.sections.summary import summary

    data = _json_of(subject)
    for entry, comparison in zip(data.get("targets", [data]), comparisons, strict=False):
        entry["comparison"] = comparison_json(comparison)
        entry["summary"] = entry["comparison"]["summary"]
    if isinstance(subject, Diff):
        verdict = summary(Report(subject, comparisons, gates=gates))
        if verdict.tone != "neutral":
            data["summary"] = f"{verdict.answer}. {data['summary']}"
    return data


def _json_of(subject: object) -> dict[str, Any]:
    from digline.report.json.findings import findings_json
    from digline.report.json.runs import comparison_json, run_json
    from digline.report.json.stored import cases_json, listing_json, pruned_json
    from digline.report.sections.side_by_side.as_json import diff_json, thresholds_json
    from digline.report.sections.side_by_side.confusion import labels_json
    from digline.report.sheets.agreement import MarkedSheet, sheet_json

    match subject:
        case Run():
            return run_json(subject) | {"labels": labels_json(subject)}
        case Comparison():
            return comparison_json(subject) | ({"target": subject.run.spec} if subject.run.spec else {})
        case Diff():
            return diff_json(subject)
        case Thresholds():
            return thresholds_json(subject)
        case Preference() | Causes() | Alignment() | Generated():
            return findings_json(subject)
        case MarkedSheet():
            return sheet_json(subject)
        case list() if all(isinstance(item, StoredRun) for item in subject):
            return listing_json(subject)
        case History():
            return listing_json(subject.runs)
        case Pruned():
            return pruned_json(subject)
        case list() if all(isinstance(item, CaseDetail) for item in subject):
            return cases_json(subject)
    raise TypeError(f"There is no JSON form of a {type(subject).__name__}.")


def to_terminal(
    subject: object, comparisons: Sequence[Comparison] = (), *, verbose: bool = False, gates: bool = True
) -> Iterator["RenderableType"]:
    """The lines and tables that the command line prints, for a `rich` console.

    Args:
        subject: As for `to_json`.
        comparisons: Each of its runs against its baseline.
        verbose: Whether to give every failed case and table, in place of one short screen.
        gates: Whether an exit code follows from it. If not, the verdict on several targets is only their ranking.
    """
    from digline.report.render import terminal
    from digline.report.sections.contents import document_of

    if isinstance(subject, Subject):
        return terminal.draw(document_of(Report(subject, comparisons, gates=gates)), verbose)
    return terminal.draw(_document_of(subject), verbose)


def account_lines(run: Run) -> list[str]:
    """A run's bill, hosts, notes and perimeter as plain text, for the summary of another program."""
    from digline.report.render.terminal import plain_lines
    from digline.report.sections.contents import document_of

    return plain_lines(document_of(Report(run)).account)


def _document_of(subject: object) -> Document:
    from digline.report.sections import agreement, findings, stored
    from digline.report.sections.cases.view import shown_case
    from digline.report.sections.side_by_side.thresholds import thresholds_document
    from digline.report.sheets import MarkedSheet

    match subject:
        case Thresholds():
            return thresholds_document(subject)
        case Preference() | Causes() | Alignment() | Generated():
            return findings.document_of(subject)
        case MarkedSheet():
            return agreement.agreement(subject)
        case list() if all(isinstance(item, StoredRun) for item in subject):
            return Document(stored.listing(subject))
        case History():
            return Document(stored.history_tables(subject))
        case Pruned():
            return Document(stored.pruning(subject))
        case list() if all(isinstance(item, CaseDetail) for item in subject):
            return Document(shown_case(subject))
    raise TypeError(f"There is no terminal form of a {type(subject).__name__}.")
