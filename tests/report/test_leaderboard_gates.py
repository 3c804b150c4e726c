"""A rank does not hide that a run failed its own gate."""

import csv
from dataclasses import replace

import pytest

from audit_samples import right_on
from digline.analysis.ranking import leaderboard
from digline.core import Verdict
from digline.core.values import PerimeterRecord
from digline.report.formats import leaderboard_text
from report_samples import plain_run

HOST = "private.example.com:443"


def written(*runs):
    board = leaderboard(runs)
    sheet, *pages = (leaderboard_text(board, format, "en") for format in ("csv", "html", "markdown"))
    return [(row["status"], row["why_not_passed"]) for row in csv.DictReader(sheet.splitlines())], pages


@pytest.mark.parametrize(
    ("fault", "status", "why"),
    [
        ({"perimeter": PerimeterRecord(blocked=(HOST,))}, "fail", "Blocked at the perimeter"),
        ({"perimeter": PerimeterRecord(outside=(HOST,))}, "fail", "Reached outside the perimeter"),
        ({"stopped": f"{HOST} is down."}, "error", "Stopped early"),
        ({"verdicts": (Verdict("fail", 0.0, name="recall"),)}, "fail", "Fell short on recall"),
        ({"verdicts": (Verdict("error", name="recall"),)}, "error", "Errors"),
    ],
)
def test_the_reason_is_in_every_format_and_names_no_host(fault, status, why):
    good = plain_run({"a": "ok", "b": "ok"})
    rows, pages = written(replace(good, spec="first", **fault), replace(good, spec="second"))
    assert sorted(rows) == [(status, why), ("pass", "")]
    for page in pages:
        assert why in page and HOST not in page and ("left its perimeter" in page) == ("perimeter" in fault)


def test_a_failure_counts_even_in_a_case_that_is_not_ranked():
    rows, _ = written(plain_run({"a": "ok", "b": "no"}), plain_run({"a": "ok"}))
    assert sorted(rows) == [("fail", "1 failed case"), ("pass", "")]


def test_an_audits_wrong_answers_fail_no_gate():
    rows, pages = written(*(replace(right_on(right, f"m{right}"), audit=True) for right in (3, 2)))
    assert rows == [("pass", "")] * 2 and not any("did not pass" in page for page in pages)
