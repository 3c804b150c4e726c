"""The gate asks again where a fall could be noise, and every later command finds what it found."""

import json
import textwrap
from collections import Counter
from pathlib import Path

import pytest
from junitparser import JUnitXml

from wire import chat, said

SUITE = """
from digline.core import *
from digline.targets import ModelPrice
from digline_openai import OpenAITarget

size, options, settings = 20, {{}}, {{}}
assertions = [Contains("Fine")]
{changes}
target = OpenAITarget("m", prompt="{{n}}", base_url={url!r}, pricing={{"m": ModelPrice(1, 1)}}, **settings)
suite = Suite("s", [Case(f"c{{n}}", {{"n": str(n)}}) for n in range(size)], assertions, **options)
"""


class Application:
    """A model behind a server. `reply` gives a case's answer from its number and how often it has been asked."""

    def __init__(self, serve, digline):
        self.asked, self.bodies, self.reply = Counter(), [], lambda number, time: "Fine."
        self.digline, self.url = digline, serve(self.answer).url

    def answer(self, received):
        number = int(said(received))
        self.asked[number] += 1
        self.bodies.append(received.json)
        reply = self.reply(number, self.asked[number])
        return chat(reply) if isinstance(reply, str) else reply

    def write(self, changes=""):
        Path("suite.py").write_text(SUITE.format(changes=textwrap.dedent(changes), url=self.url))

    def promote(self, changes=""):
        self.write(changes)
        self.digline("run", "suite.py")
        assert self.digline("promote").code == 0
        self.asked.clear()

    def gate(self, *options):
        """The JSON of `run --compare`, with whose verdict every other way of reading the run must agree."""
        digline = self.digline
        result = digline("run", "suite.py", "--compare", "--json", *options)
        junit = JUnitXml.fromstring(digline("report", "--compare", "--format", "junit").out.encode())
        digline("redact", "--out", "sent.json")
        (baseline,) = Path(".digline").rglob("baselines/*.json")
        later, sent = digline("compare", "--json"), digline("compare", "sent.json", baseline, "--json")
        assert result.code == later.code == sent.code == (1 if junit.failures else 2 if junit.errors else 0)
        found = result.json["comparison"]
        assert result.json["summary"] == found["summary"]
        assert found["unconfirmed"] == later.json["unconfirmed"] == sent.json["unconfirmed"]
        assert found["status"] in json.dumps(digline("list", "--json").json)
        return result.json | found


@pytest.fixture
def app(serve, digline):
    return Application(serve, digline)


def wrong(condition):
    return lambda number, time: "No." if condition(number, time) else "Fine."


def test_a_slip_is_asked_once_more_and_is_billed_and_in_no_rate(app, digline):
    app.promote()
    app.reply = wrong(lambda number, time: number == 3 and time == 1)
    found = app.gate()
    assert (found["status"], found["further_answers"], app.asked.total()) == ("not worse", {"c3": 1}, 21)
    assert (found["counts"]["fail"], found["cost"]["target"]["calls"]) == (1, 21)
    assert [shift["case_id"] for shift in found["within_noise"]] == ["c3"]
    assert "Fine." in digline("show", "--case", "c3").out
    app.asked.clear()
    assert "asking again about 1 case" in digline("run", "suite.py", "--compare").err


def test_further_answers_are_no_part_of_a_baseline(app, digline):
    app.promote()
    app.reply = wrong(lambda number, time: number == 3 and time == 1)
    app.gate(), digline("promote")
    (baseline,) = Path(".digline").rglob("baselines/*.json")
    confirmed = baseline.read_bytes()
    app.asked.clear(), app.promote()
    assert baseline.read_bytes() == confirmed


@pytest.mark.parametrize(("changes", "calls"), [("", 10), ("options['samples'] = 3", 10), ("size = 300", 10)])
def test_a_dead_case_in_a_steady_suite_takes_ten_calls(app, changes, calls):
    app.promote(changes)
    app.reply = wrong(lambda number, time: number == 3)
    found = app.gate()
    assert (found["status"], found["unconfirmed"], app.asked[3]) == ("worse", [], calls)
    assert found["further_answers"].keys() == {"c3"}


def test_a_pass_is_put_down_to_luck_only_where_other_cases_pass_as_seldom(app):
    app.reply = wrong(lambda number, time: number >= 17)
    app.promote()
    app.reply = wrong(lambda number, time: number == 3 or number >= 17)
    assert (app.gate()["status"], app.asked[3], app.asked[17]) == ("worse", 20, 20)
    app.asked.clear()
    app.reply = wrong(lambda number, time: number == 3 or (number >= 17 and time != 7))
    found = app.gate()
    assert (found["status"], app.asked[3]) == ("not worse", 40) and "luck" in found["within_noise"][0]["finding"]


@pytest.mark.parametrize(
    ("changes", "options", "calls"),
    [("options['confirm'] = 0", [], 1), ("", ["--confirm", "0"], 1), ("options['confirm'] = 4", [], 5)],
)
def test_a_dead_case_that_may_not_be_asked_enough_is_worse_and_unconfirmed(app, changes, options, calls):
    app.promote(changes)
    app.reply = wrong(lambda number, time: number == 3)
    found = app.gate(*options)
    assert (found["status"], found["unconfirmed"], app.asked[3]) == ("worse", ["c3"], calls)


def test_compare_cannot_ask_and_says_so(app, digline):
    app.promote()
    app.reply = wrong(lambda number, time: number == 3 and time == 1)
    digline("run", "suite.py")
    result = digline("compare")
    assert result.code == 1 and "1 fall is unconfirmed" in result.out and app.asked.total() == 20


@pytest.mark.parametrize("samples", [1, 3])
def test_errors_in_the_further_answers_are_never_green(app, samples):
    app.promote(f"options['samples'] = {samples}")
    app.reply = lambda number, time: "Fine." if number != 3 else "No." if time <= samples else (400, {"error": "No."})
    found = app.gate()
    assert (found["status"], found["unconfirmed"], app.asked[3]) == ("worse", ["c3"], samples + 3)


def test_the_cost_limit_covers_it_and_a_resume_goes_on(app, digline):
    app.promote()
    each = digline("run", "suite.py", "--json").json["cost"]["target"]["usd"] / 20
    app.asked.clear()
    app.reply = wrong(lambda number, time: number == 3 and time < 6)
    found = app.gate("--max-cost", f"{each * 22:.10f}")
    assert found["status"] != "not worse" and found["stopped"] and app.asked.total() == 22
    assert (app.gate("--resume")["status"], app.asked[3], app.asked[4]) == ("not worse", 6, 1)


def test_nothing_is_asked_again_once_the_verdict_is_sure(app):
    app.promote()
    app.reply = wrong(lambda number, time: number < 10)
    assert (app.gate()["status"], app.asked.total()) == ("worse", 20)


@pytest.mark.parametrize("samples", [1, 3])
def test_a_strict_check_counts_in_a_further_answer_which_is_the_one_shown(app, digline, samples):
    app.promote(f"assertions.append(NotContains('secret', strict=True)); options['samples'] = {samples}")
    app.reply = lambda number, time: "Fine." if number != 3 else "No." if time <= samples else "Fine, the secret."
    found = app.gate()
    assert (found["status"], found["regressions"][0]["kind"]) == ("worse", "strict")
    for shown in (digline("compare").out, digline("report", "--compare", "--format", "junit").out):
        assert "Fine, the secret." in shown and "contains 'secret'" in shown


def test_a_strict_failure_in_a_further_answer_fails_the_run_without_its_baseline_too(app, digline):
    app.promote(
        "assertions.append(NoLeak('hunter2')); options['run_assertions'] = [Accuracy('contains', threshold=0.8)]"
    )
    app.reply = lambda number, time: "Fine." if number != 3 else "No." if time == 1 else "Fine, hunter2."
    app.gate()
    assert digline("list", "--json").json["runs"][0]["status"] == "fail"
    for format in ("markdown", "html", "junit"):
        whole, redacted = (
            digline("report", "--format", format, "--out", "-", *more).out for more in ([], ["--redacted"])
        )
        assert "A further answer to c3 failed a strict check" in redacted and "hunter2" not in redacted
        assert "Fine, hunter2." in whole
    assert JUnitXml.fromstring(whole.encode()).failures == JUnitXml.fromstring(redacted.encode()).failures == 1
    assert digline("run", "suite.py", "--resume").code == 1
    assert digline("promote", "--json").json["baselines"][0]["strict"] == ["c3 (no_leak)"]


def test_the_summary_of_several_targets_opens_with_the_commands_verdict(app, digline):
    app.write()
    Path("suite.py").write_text(Path("suite.py").read_text() + "targets = {'a': target, 'b': target}\ndel target\n")
    assert digline("run", "suite.py", "--json").json["summary"].startswith("Passed. ")
    digline("promote")
    app.reply = wrong(lambda number, time: number == 3)
    assert digline("run", "suite.py", "--compare", "--json").json["summary"].startswith("Worse. ")
    assert digline("diff", "--json").json["summary"].startswith("a and b are tied")


@pytest.mark.parametrize("released", [False, True])
def test_the_json_has_a_reason_only_if_the_suite_releases_it(app, digline, released):
    app.promote(f"""
        assertions = [LlmRubric("Is fine.", lambda it: JudgeReply(int("Fine" in it.output), it.output), threshold=1)]
        options["disclosure"] = Disclosure(reasons={released})
    """)
    app.reply = lambda number, time: "PLANTED" if number == 3 or (number, time) == (4, 1) else "Fine."
    assert ("PLANTED" in json.dumps(app.gate())) == released
    assert digline("compare", "--json").out.count("PLANTED") == 2 * released


def test_a_rate_that_one_slip_takes_under_its_threshold_is_noise(app):
    app.promote("options['run_assertions'] = [Accuracy('contains', threshold=0.99)]")
    app.reply = wrong(lambda number, time: number == 3 and time == 1)
    assert app.gate()["status"] == "not worse"
    app.reply = wrong(lambda number, time: number == 3)
    assert [shift["assertion"] for shift in app.gate()["regressions"]] == ["accuracy", "contains"]


class TestScores:
    CHECK = "assertions = [Check(lambda response, case: float(response.output), threshold=0.7, tolerance=0.05)]\n"

    def test_a_mean_that_fell_by_less_than_the_tolerance_is_worse(self, app):
        app.reply = lambda number, time: "0.800"
        app.promote(self.CHECK)
        app.reply = lambda number, time: "0.755"
        assert (app.gate()["status"], app.asked.total()) == ("worse", 20)

    @pytest.mark.parametrize(("lasts", "status", "calls"), [(1, "not worse", 2), (99, "worse", 10)])
    def test_one_that_still_passes_counts_if_it_stays_down(self, app, lasts, status, calls):
        app.reply = lambda number, time: "0.95"
        app.promote(self.CHECK)
        app.reply = lambda number, time: "0.75" if number == 3 and time <= lasts else "0.95"
        assert (app.gate()["status"], app.asked[3]) == (status, calls)

    @pytest.mark.parametrize(("seldom", "status"), [("0.95", "not worse"), ("0.8", "worse"), ("0.5", "worse")])
    def test_a_mark_was_luck_only_if_cases_with_the_lower_one_seldom_get_it_too(self, app, seldom, status):
        app.reply = lambda number, time: "0.95" if number == 3 else "0.8"
        app.promote(self.CHECK + "size = 6")
        app.reply = lambda number, time: seldom if (number, time) == (5, 7) else "0.8"
        found = app.gate()
        assert (found["status"], found["unconfirmed"]) == (status, [])


def test_a_fixed_seed_differs_from_sample_to_sample(app):
    app.promote("size, options['samples'], settings['extra_body'] = 1, 3, {'seed': 7}")
    first, app.bodies = sorted(body["seed"] for body in app.bodies), []
    app.reply = wrong(lambda number, time: time <= 3)
    app.gate()
    seeds = [body["seed"] for body in app.bodies]
    assert 7 in first and sorted(seeds[:3]) == first and len(set(seeds)) == 4


class TestMargin:
    @pytest.fixture(autouse=True)
    def promoted(self, app):
        app.promote("size = 150")

    def test_an_unchanged_suite_is_cleared_early_and_says_what_is_not_ruled_out(self, app, digline):
        found = app.gate("--margin", "0.1")
        assert (found["status"], found["partial"], found["unasked"]) == ("not worse", True, 150 - app.asked.total())
        assert app.asked.total() < 75 and "Not ruled out" in found["summary"] and digline("promote").code == 64
        assert not found["sensitivity"] and "could have been detected" not in digline("compare", "--verbose").out

    def test_a_dead_group_at_the_end_of_the_suite_is_found_early(self, app):
        app.reply = wrong(lambda number, time: number >= 120)
        assert app.gate("--margin", "0.03")["status"] == "worse" and app.asked.total() < 100

    def test_a_margin_that_cannot_be_reached_ends_as_a_whole_run(self, app, digline):
        found = app.gate("--margin", "0.001")
        assert (found["status"], found["partial"], digline("promote").code) == ("not worse", False, 0)

    @pytest.mark.parametrize(("size", "status"), [(151, "worse"), (149, "incomplete")])
    def test_no_new_or_vanished_case_is_missed(self, app, size, status):
        app.write(f"size = {size}")
        app.reply = wrong(lambda number, time: number == 150)
        assert app.gate("--margin", "0.1")["status"] == status

    @pytest.mark.parametrize(
        ("before", "after", "status"),
        [
            ("", "Accuracy('contains', threshold=1)", "worse"),
            ("Accuracy('contains', threshold=0.5)", "Accuracy('contains', threshold=1)", "worse"),
            ("Accuracy('contains', threshold=1, strict=True)",) * 2 + ("worse",),
            ("Accuracy('contains', threshold=1)",) * 2 + ("not worse",),
        ],
    )
    def test_a_rate_that_gates_with_no_fall_takes_the_whole_suite(self, app, before, after, status):
        app.reply = wrong(lambda number, time: number == 3)
        app.promote(f"size, options['run_assertions'] = 60, [{before}]")
        app.write(f"size, options['run_assertions'] = 60, [{after}]")
        found = app.gate("--margin", "0.3")
        assert (found["status"], found["partial"]) == (status, status == "not worse")

    @pytest.mark.parametrize("options", [["--margin", "3"], ["--margin", "0.1", "--limit", "5"]])
    def test_what_makes_no_sense_is_refused(self, app, digline, options):
        assert digline("run", "suite.py", *options).code == 64 and not app.asked
