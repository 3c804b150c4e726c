"""Whole outputs. After a change that is meant, run this file with `--snapshot-update` and read the difference."""

import io
from dataclasses import replace
from datetime import UTC, datetime
from html.parser import HTMLParser

import pytest
from rich.console import Console
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

import case_samples
from digline.analysis import audit, compare, diff
from digline.core import redact
from digline.report import to_html, to_markdown, to_terminal
from digline.report.extracts import case_detail
from figure_samples import crossed_run
from report_samples import rulings_audit, support_comparison, support_run


class TextFile(SingleFileSnapshotExtension):
    _write_mode = WriteMode.TEXT
    _file_extension = file_extension = "txt"  # Syrupy 5 renamed it.


def steady(run, name="run"):
    """The run without what differs from one time or machine to the next."""
    results = [
        replace(result, responses=tuple(item and replace(item, latency_ms=250.0) for item in result.responses))
        for result in run.results
    ]
    return replace(
        run, id=name, started=datetime(2026, 3, 4, 5, 6, tzinfo=UTC), seconds=2.0, commit=None, results=results
    )


def against(comparison, name="run"):
    return compare(steady(comparison.run, name), steady(comparison.baseline, f"before-{name}"))


def variants():
    comparisons = [against(item, item.run.spec) for item in case_samples.variants()[1]]
    return diff(*(item.run for item in comparisons)), comparisons


SUBJECTS = {
    "run": lambda: (steady(support_run()),),
    "worse": lambda: (against(support_comparison()),),
    "not-worse": lambda: (compare(steady(support_run(good=True)), steady(support_run(good=True), "before")),),
    "agent": lambda: (steady(case_samples.varied_run()),),
    "redacted-perimeter": lambda: (redact(steady(crossed_run())),),
    "variants": variants,
    "audit": lambda: (audit(*(steady(run, f"run{n}") for n, run in enumerate(rulings_audit(8, 60).runs))),),
}


def terminal(subject, comparisons=(), verbose=False):
    console = Console(file=io.StringIO(), width=80, color_system=None, legacy_windows=False)
    for item in to_terminal(subject, comparisons, verbose=verbose):
        console.print(item)
    return "".join(line.rstrip() + "\n" for line in console.file.getvalue().splitlines())


class PageText(HTMLParser):
    """What a reader without JavaScript gets, with a line for each paragraph, row or field."""

    def __init__(self, page):
        super().__init__()
        self.text = ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        if tag == "wbr":
            return
        is_line = tag in ("h1", "h2", "h3", "h4", "p", "li", "tr", "summary", "footer", "div")
        self.text += "\n" if is_line else " | " if tag == "td" else " "

    def handle_data(self, text):
        if not self.cdata_elem or self.cdata_elem == "title":
            self.text += text


def page(subject, comparisons=(), **options):
    lines = (" ".join(line.split()) for line in PageText(to_html(subject, comparisons, **options)).text.splitlines())
    return "".join(line + "\n" for line in lines if line)


@pytest.fixture
def expected(snapshot):
    return snapshot.use_extension(TextFile)


@pytest.mark.parametrize("write", [terminal, to_markdown, page], ids=["terminal", "markdown", "page"])
@pytest.mark.parametrize("name", SUBJECTS)
def test_report(name, write, expected):
    assert write(*SUBJECTS[name]()) == expected


@pytest.mark.parametrize("name", ["worse", "audit"])
def test_verbose(name, expected):
    assert terminal(*SUBJECTS[name](), verbose=True) == expected


def test_italian_page(expected):
    assert page(against(support_comparison()), locale="it") == expected


def test_one_case(expected):
    assert terminal([case_detail(steady(case_samples.varied_run()), "agent")]) == expected
