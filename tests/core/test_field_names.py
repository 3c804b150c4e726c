"""Which of the keys that `Fields` graded survive redaction."""

import json
from dataclasses import replace

import pytest

from digline.core import Case, Disclosure, Fields, NoLeak, Suite, redact
from digline.core.values import FurtherAnswer
from digline.run import execute
from digline.workspace import Workspace


def run_of(expected, added=None):
    """A run whose answers are right, but for the keys that `added` has for a case's number."""
    cases = [Case(str(number), {"n": number}, {"total": 1, **keys}) for number, keys in enumerate(expected)]

    def target(case):
        number = case.vars["n"]
        return json.dumps({"total": 1, **expected[number], **(added or {}).get(number, {})})

    return execute(Suite("s", cases, [Fields(), NoLeak("STAFF-77")]), target)


def names(run, **released):
    return [set(result.verdicts[0].fields) for result in redact(run, Disclosure(**released)).results]


def test_an_invented_key_is_output_however_common():
    run = run_of([{}] * 4, {number: {"rossi": 1} for number in range(4)})
    assert names(run) == names(run, inputs=True) == [{"total"}] * 4
    assert names(run, outputs=True) == [{"total", "rossi"}] * 4


def test_a_value_too_many_does_not_hide_an_expected_key():
    assert names(run_of([{"vat": None}] * 2, {0: {"vat": 1}, 1: {"vat": 2}})) == [{"total", "vat"}] * 2


def test_no_key_travels_from_a_case_that_leaked():
    run = run_of([{}] * 3, {0: {"STAFF-77": 1}})
    assert names(run, inputs=True, outputs=True) == [set(), {"total"}, {"total"}]
    leaked, clean = (result.verdicts for result in run.results[:2])
    further = (FurtherAnswer("0", clean), FurtherAnswer("1", leaked), FurtherAnswer("1", clean))
    assert [bool(item.verdicts[0].fields) for item in redact(replace(run, further=further)).further] == [0, 0, 1]


@pytest.mark.parametrize(
    ("key", "times", "travels"),
    [("diabetes", 3, False), ("Ada Quill", 7, False), ("a@b.example", 8, False), ("vat", 4, True), ("Due on", 8, True)],
)
def test_an_expected_key_is_input_unless_it_is_of_the_format(key, times, travels):
    run = run_of([{key: 1}] * times + [{}] * (8 - times))
    assert (key in names(run)[0]) == (key in names(run, outputs=True)[0]) == travels
    assert key in names(run, inputs=True)[0]


def test_a_few_cases_do_not_make_a_key_common(tmp_path):
    run = run_of([{}] * 100 + [{"Ada Quill": 1}] * 2)
    assert names(replace(run, results=run.results[100:], partial=True)) == [set(), set()]
    space = Workspace(tmp_path)
    for cases in ((), ["100", "101"]):
        space.promote(run, case=cases)
        [baseline] = tmp_path.rglob("baselines/*.json")
        assert "Quill" not in baseline.read_text() and baseline.read_text().count('"total"') == 102
