"""A score's move is drawn and listed as a move only if both runs measured the same thing."""

import json
import re
from dataclasses import replace

import pytest

from audit_samples import printed
from digline.core import Case, Check, Contains, Equals, Suite
from digline.report import to_html, to_json
from digline.report.render.html.served import Address, home_page
from digline.store._about import as_finished
from digline.workspace import Workspace


def hello(case):
    return "hello"


def other(case):
    return "hello"


def suite(size=2, expected="hello", own="h", shared="h"):
    cases = [Case(f"c{number}", expected=expected, assertions=[Contains(own, name="own")]) for number in range(size)]
    return Suite("s", cases, [Equals(), Contains(shared, name="shared")])


def breaks(run, past):
    """By its title, the labels on each chart whose line is broken."""
    found = {}
    for chart in to_html(run, history=past).partition('id="trend"')[2].split("</svg>")[:-1]:
        if len(re.findall('points="', chart)) > 1:
            title = re.search(r"(\w+) over time", chart)[1]
            found[title] = ", ".join(re.findall("Another model|Cases changed|Check edited|Errors", chart))
    return found


def last_row(subject):
    return " ".join(re.split(r"\d{8}-\S+", printed(subject, width=120))[-1].partition("* The check")[0].split())


def every_chart(label):
    return dict.fromkeys(("equals", "shared", "own"), label)


@pytest.mark.parametrize(
    ("edited", "target", "broken", "row"),
    [
        (suite(), hello, {}, "pass 2/2 1.000 1.000 1.000"),
        (suite(own="e"), hello, every_chart("Cases changed"), "cases pass 2/2 1.000 1.000 1.000"),
        (suite(shared="e"), hello, {"shared": "Check edited"}, "check* pass 2/2 1.000 1.000* 1.000"),
        (suite(expected="bye"), hello, every_chart("Cases changed"), "cases fail 0/2 0.000 1.000 1.000"),
        (suite(size=3), hello, every_chart("Cases changed"), "cases pass 3/3 1.000 1.000 1.000"),
        (suite(), other, every_chart("Another model"), "other model pass 2/2 1.000 1.000 1.000"),
        (replace(suite(), cases=suite().cases[::-1]), hello, {}, "pass 2/2 1.000 1.000 1.000"),
    ],
)
def test_what_changed_is_marked_in_the_trend_and_the_history(tmp_path, edited, target, broken, row):
    space = Workspace(tmp_path)
    space.run(suite(), hello)
    (run,) = space.run(edited, target)
    assert breaks(run, space.history()) == broken
    table = to_html(run, history=space.history()).partition("with their commits")[2].partition("</table>")[0]
    assert re.findall("Another model|Cases changed|Check edited", table) == list(broken.values())
    assert last_row(space.history()) == f"{row} unknown"


def test_a_name_that_comes_to_stand_for_another_model_is_a_change(tmp_path):
    space = Workspace(tmp_path)
    runs = [space.run(suite(), hello)[0] for _ in range(3)]

    def answered_as(*names):
        moved = (replace(run, target=replace(run.target, resolved=own)) for run, own in zip(runs, names, strict=True))
        return replace(space.history(), runs=tuple(map(as_finished, space.history().runs, moved)))

    assert breaks(runs[-1], answered_as(("may",), (), ("june",))) == every_chart("Another model")
    assert breaks(runs[-1], answered_as(("may",), (), ("may",))) == {}


def test_an_earlier_releases_summary_differs_only_in_what_it_recorded(tmp_path):
    space = Workspace(tmp_path)
    runs = [space.run(suite(size), hello)[0] for size in (2, 2, 3)]
    first, second, third = space.history().runs
    first = replace(first, graded_by={}, cases_digest="")
    assert breaks(runs[1], replace(space.history(), runs=(first, second))) == {}
    assert breaks(runs[2], replace(space.history(), runs=(first, third))) == every_chart("Cases changed")


def test_no_fingerprint_in_a_summary_is_shown(tmp_path):
    space = Workspace(tmp_path)
    runs = [space.run(suite(expected=key), hello)[0] for key in ("1", "2")]
    past = space.history()
    shown = json.dumps(to_json(past)) + to_html(runs[-1], history=past) + repr(past)
    assert not [mark for run in past.runs for mark in (run.cases_digest, *run.graded_by.values()) if mark in shown]


@pytest.mark.parametrize(("samples", "passed"), [(1, "2/4, 2 errors"), (3, "2/4, too many errors")])
def test_errors_show_in_cases_that_fail_another_check(tmp_path, samples, passed):
    class Flaky:
        calls = None

        def __call__(self, response, case):
            if Flaky.calls is not None and case.id < "c2" and case.id not in Flaky.calls:
                Flaky.calls.append(case.id)
                raise RuntimeError("The judge is down.")
            return case.id >= "c2"

    space, checks = Workspace(tmp_path), [Check(Flaky(), name="flaky"), Equals()]
    cases = [Case(f"c{number}", expected="hello" if number > 1 else "bye") for number in range(4)]
    space.run(Suite("s", cases, checks, samples=samples), hello)
    Flaky.calls = []
    (run,) = space.run(Suite("s", cases, checks, samples=samples), hello)
    past = space.history()
    assert list(found := breaks(run, past)) == ["flaky"] and "Errors" in found["flaky"]
    assert passed in last_row(past) and passed in last_row(list(past.runs))
    assert home_page(past.runs, past, {}, Address("token")).count('class="tag">Errors') == 1
