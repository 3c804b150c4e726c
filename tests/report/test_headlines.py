"""Every format tells the same truth."""

import io
import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from junitparser import JUnitXml
from rich.console import Console

from digline.analysis import audit, compare, diff
from digline.core import Accuracy, Case, Contains, PiiAbsent, Response, Suite, ToolCall, redact
from digline.core.values import Bill, PerimeterRecord, Reached, Refusal, Spend, blind_spot, noting
from digline.report import status_of, to_html, to_json, to_junit, to_markdown, to_terminal
from digline.run import execute
from report_samples import HOSTILE, rulings_audit
from scored_runs import PASS, numbered, run_of, stated


def terminal(subject, comparisons=(), verbose=False):
    console = Console(file=io.StringIO(), width=400)
    for line in to_terminal(subject, comparisons, verbose=verbose):
        console.print(line)
    return console.file.getvalue()


def headline(subject, form):
    """What a reader sees first."""
    if form == "terminal":
        return next(line for line in terminal(subject).splitlines() if line.startswith("s: "))
    if form == "markdown":
        return " ".join(to_markdown(subject).split("\n\n")[:2])
    if form == "junit":
        (suite,) = JUnitXml.fromstring(to_junit(subject).encode())
        return next(item.value for item in suite.properties() if item.name == "summary")
    if form == "html":
        return to_html(subject).partition("<h1>")[2].partition("</div>")[0]
    return to_json(subject)["summary"]


every_headline = pytest.mark.parametrize("form", ["terminal", "markdown", "junit", "json", "html"])
every_text = pytest.mark.parametrize("write", [terminal, to_markdown, to_junit])

BLOCKED = PerimeterRecord(
    ("127.0.0.1",),
    enforced=True,
    blocked=("127.0.0.2:80",),
    unobserved=("Native code is not watched.",),
    hosts=(Reached("127.0.0.1:8000", 4),),
    refusals=(Refusal("127.0.0.2:80", "c0", 3),),
)
REACHED = PerimeterRecord(("127.0.0.1",), outside=("127.0.0.3:80",), hosts=(Reached("127.0.0.3:80", 2, inside=False),))


@every_headline
def test_a_new_check_that_fails_is_counted(form):
    found = compare(run_of([PASS] * 50, others=[Contains("zzz", name="fresh")]), run_of([PASS] * 50))
    assert "no baseline has accepted" in headline(found, form)
    assert "The new check fresh fails in 50 cases" in headline(found, form)
    assert "✅" not in to_markdown(found) and status_of([found]) == "fail"


@every_headline
def test_a_failure_beside_an_error_is_counted_as_a_failure(form):
    run = run_of([[0], [1], [1]], others=[stated("judge", numbered([[None], [None], [1]]))])
    assert "Of 3 cases, 1 failed, 1 could not be judged, 1 passed" in headline(run, form)
    assert run.counts == to_json(run)["counts"] == {"fail": 1, "error": 1, "pass": 1, "ungraded": 0}


def test_and_it_is_listed_as_one():
    run = run_of([[0]], others=[stated("judge", numbered([[None]]))])
    assert "### Failed\n\n- **`c0`**" in to_markdown(run) and "FAIL c0" in terminal(run)
    assert JUnitXml.fromstring(to_junit(run).encode()).failures == 1 and to_json(run)["failed"] == ["c0"]


@every_headline
@pytest.mark.parametrize("compared", [False, True])
@pytest.mark.parametrize(
    ("record", "words"),
    [
        (BLOCKED, "Blocked at the perimeter: 127.0.0.2:80"),
        (REACHED, "Reached outside the perimeter: 127.0.0.3:80"),
        (noting(PerimeterRecord(("127.0.0.1",)), blind_spot("program", "curl")), "connections were not watched: curl"),
    ],
)
def test_the_headline_names_what_happened_at_the_perimeter(form, compared, record, words):
    run = redact(replace(run_of([PASS]), perimeter=record))
    assert words in headline(compare(run, run_of([PASS])) if compared else run, form)


@every_text
def test_the_perimeters_statement_survives_redaction(write):
    text = write(redact(replace(run_of([PASS]), perimeter=BLOCKED)))
    for words in ("allows 127.0.0.1", "127.0.0.1:8000", "3 times, in the case c0", "Native code"):
        assert words in text


@pytest.mark.parametrize("write", [terminal, to_markdown, to_junit, to_html])
def test_the_statement_does_not_cover_what_a_host_inside_passes_on(write):
    def statement(hosts=(), called=()):
        record = PerimeterRecord(("127.0.0.1",), enforced=True, sealed=True, hosts=hosts)
        return write(redact(replace(run_of([PASS]), perimeter=record, hosts=called)))

    assert "pass on is not covered" in statement(hosts=BLOCKED.hosts)
    assert "pass on is not covered" in statement(called=("127.0.0.1:8000",))
    assert "pass on" not in statement()


def test_a_short_screen_gives_every_reason_and_the_gates_finding_once():
    def run(answer):
        checks = [Contains("one", name="first"), Contains("two", name="second")]
        return execute(Suite("s", [Case("a"), Case("b")], checks), lambda case: answer)

    text = terminal(compare(run("no"), run("one two")))
    assert text.count("went from pass to fail") == 1 and text.count("does not contain") == 4


def test_many_falls_need_no_confirming():
    words = headline(compare(run_of([[0]] * 12 + [[1]] * 27 + [[0]]), run_of([[1]] * 39 + [[0]])), "json")
    assert "no need to confirm 12 cases" in words and "unconfirmed" not in words


@pytest.mark.parametrize("compared", [False, True])
def test_a_short_screen_names_each_targets_failed_checks_the_strict_first(compared):
    suite = Suite("s", [Case("c")], [Contains("ok"), PiiAbsent()])
    good, one, other = (execute(suite, lambda case, text=text: text) for text in ("ok", "no", "bob@example.com"))
    runs = [replace(one, spec="a"), replace(other, spec="b")]
    text = terminal(diff(*runs), [compare(run, good) for run in runs if compared])
    assert "FAIL a: contains in c\nFAIL b: pii_absent (strict) in c; contains in c\n" in text


def test_a_comments_command_gives_the_same_figures():
    run = execute(Suite("s", [Case("c", metadata={"my key": "a"})], [Contains("ok")]), lambda case: "ok")
    found = diff(replace(run, id="one"), replace(run, id="two"), by="my key", errors="wrong")
    assert "digline report one two --by 'my key' --errors wrong" in to_markdown(found)


def test_the_perimeter_is_in_the_json():
    data = json.loads(json.dumps(to_json(replace(run_of([PASS]), perimeter=BLOCKED))))["perimeter"]
    assert (data["allowed"], data["enforced"], data["outside"], data["blocked"]) == (
        ["127.0.0.1"],
        True,
        [],
        ["127.0.0.2:80"],
    )
    assert data["hosts"] == [{"host": "127.0.0.1:8000", "connections": 4, "inside": True, "calls": 0}]
    assert data["refusals"] == [{"what": "127.0.0.2:80", "case": "c0", "times": 3}]
    assert to_json(run_of([PASS]))["perimeter"] is None


@pytest.mark.parametrize("write", [terminal, to_markdown, to_junit, to_html])
def test_no_list_of_hosts_is_called_complete(write):
    assert "saw the data" not in write(run_of([PASS])) + write(replace(run_of([PASS]), perimeter=REACHED))
    assert "127.0.0.3:80" in write(replace(run_of([PASS]), perimeter=REACHED))


def test_hostile_names_at_the_perimeter_stay_text():
    record = PerimeterRecord((HOSTILE,), True, (HOSTILE,), (HOSTILE,), (HOSTILE,), (Reached(HOSTILE),), (), (HOSTILE,))
    run = replace(run_of([PASS]), perimeter=record)
    assert "\x1b" not in terminal(run) and "<script>" not in to_markdown(run).replace("\\<", "")
    assert JUnitXml.fromstring(to_junit(run).encode()).failures == 1


@every_headline
def test_a_run_compared_with_itself_and_a_partial_run_say_so(form):
    run = run_of([PASS] * 3)
    assert "compared with itself" in headline(compare(run, redact(run)), form)
    assert "itself" not in headline(compare(run, run_of([PASS] * 3)), form)
    partial = replace(run_of([PASS]), partial=True)
    assert "partial run" in headline(partial, form) and "partial run" in headline(compare(partial, run), form)


@pytest.mark.parametrize("write", [terminal, to_markdown, to_junit, to_html, lambda item: json.dumps(to_json(item))])
def test_the_baselines_date_and_commit_are_shown(write):
    baseline = replace(run_of([PASS]), id="", started=datetime(2026, 3, 4, tzinfo=UTC), commit="abc1234")
    text = write(compare(run_of([PASS]), baseline))
    assert "2026-03-04" in text and "abc1234" in text


def test_json_cuts_no_list_short_and_the_terminal_does():
    found = compare(run_of([[1]] * 2 + [[None]] * 8), run_of([[1]] * 30))
    text = json.dumps(to_json(found))
    assert " more" not in text and "c29" in text and to_json(found)["newly_erroring"] == [f"c{n}" for n in range(2, 10)]
    assert "and 15 more" in terminal(found)


@every_text
def test_each_sample_has_its_own_input_and_context(write):
    outputs = iter(["ok", "wrong one", "wrong two"])

    async def target(case):
        output = next(outputs)
        return Response(output, input=f"asked for {output}", context=[f"found for {output}"])

    text = write(execute(Suite("s", [Case("c")], [Contains("ok")], samples=3), target))
    parts = ["asked for wrong one", "found for wrong one", "asked for wrong two", "found for wrong two"]
    assert sorted(parts, key=text.index) == parts and "for ok" not in text


@every_text
def test_a_failing_conversation_is_shown_with_its_tool_calls(write):
    call = {"id": "1", "type": "function", "function": {"name": "find_user", "arguments": '{"id": 7}'}}
    messages = [
        {"role": "user", "content": "Hello there"},
        {"role": "assistant", "content": "How can I help"},
        {"role": "user", "content": "Who is seven"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "row seven"},
        {"role": "assistant", "content": "It is anna@example.com"},
    ]
    replies = {
        "whole": Response.from_messages(messages),
        "calls": Response("bob@example.com", tool_calls=[ToolCall("send_mail", {}, error="no such box")]),
    }
    run = execute(Suite("s", [Case(name) for name in replies], [PiiAbsent()]), lambda case: replies[case.id])
    parts = [
        "Hello there",
        "How can I help",
        "Who is seven",
        "find_user(",
        "row seven",
        "It is anna",
        "send_mail(",
        "no such box",
    ]
    assert sorted(parts, key=write(run).index) == parts
    assert not any(part in write(redact(run)) for part in parts)


def test_scores_by_assertion_and_by_group():
    def fields(number):
        return {"group": ["easy", "hard", None][number // 2], "assertions": [Contains("c0")] if number < 2 else []}

    run = run_of([[1], [0.8], [0.2], [None], [0.6]], fields=fields)
    data = to_json(run)
    assert data["assertions"] == [
        {"name": "score", "graded": 4, "passed": 3, "errors": 1, "mean": pytest.approx(0.65)},
        {"name": "contains", "graded": 2, "passed": 1, "errors": 0, "mean": 0.5},
    ]
    groups = [(item["name"], item["graded"], item["passed"], item["assertions"][0]["mean"]) for item in data["groups"]]
    assert groups == [("easy", 2, 1, 0.9), ("hard", 1, 0, 0.2), (None, 1, 1, 0.6)]
    for text in (terminal(run, verbose=True), to_markdown(run)):
        assert "3 of 4 (75%)" in text and "0.650" in text and text.index("hard") < text.index("easy")
    assert to_json(redact(run))["groups"] == [] and to_json(redact(run))["assertions"] == data["assertions"]


@every_text
def test_the_simulated_users_cost_is_on_the_bill(write):
    run = replace(run_of([PASS]), bill=Bill(Spend(), Spend(), Spend(7, 0.25)))
    assert "7 calls, $0.25" in write(run).replace("\\", "") and to_json(run)["cost"]["user"] == {
        "calls": 7,
        "usd": 0.25,
        "unanswered": 0,
    }


class TestSeveralTargets:
    def targets(self, *rows):
        return [replace(run_of(each), spec=name, experiment="e") for name, each in zip("abc", rows, strict=False)]

    def test_the_answer_is_the_worst_of_them(self):
        good, bad = [[1], [1]], [[1], [0]]
        runs = self.targets(good, bad, [[1], [None]])
        comparisons = [
            compare(run, baseline) for run, baseline in zip(runs, self.targets(good, good, good), strict=True)
        ]
        text = to_markdown(diff(*runs), comparisons)
        assert text.startswith("## ❌ s: Worse") and "#### b: Worse" in text and "- c: Cannot tell." in text
        assert terminal(diff(*runs), comparisons).splitlines()[-1].startswith("s: Worse.")
        suites = JUnitXml.fromstring(to_junit(diff(*runs), comparisons).encode())
        assert [(item.name, item.failures, bool(item.errors)) for item in suites] == [
            ("s on a", 0, False),
            ("s on b", 1, False),
            ("s on c", 0, True),
        ]

    def test_without_baselines_each_has_its_own_gate(self):
        side_by_side = diff(*self.targets([[1], [1]], [[1], [0]]))
        assert to_markdown(side_by_side).startswith("## ❌ s: Failed") and "`c1`** b" in to_markdown(side_by_side)
        assert [item.failures for item in JUnitXml.fromstring(to_junit(side_by_side).encode())] == [0, 1]

    def test_an_audits_second_target_is_not_hidden_behind_its_first(self):
        runs = rulings_audit(20).runs
        baselines = [runs[0], replace(runs[0], spec=runs[1].spec), runs[2]]
        comparisons = [compare(run, baseline) for run, baseline in zip(runs, baselines, strict=True)]
        assert to_markdown(audit(*runs), comparisons).startswith("## ❌ rulings: Worse")
        suites = JUnitXml.fromstring(to_junit(audit(*runs), comparisons).encode())
        assert [bool(item.failures) for item in suites] == [False, True, False]


@st.composite
def any_run(draw, samples):
    size = draw(st.integers(1, 3))
    marks = st.sampled_from([1, 1, 1, 1, 0.7, 0, None, ("ungraded",)])
    rows = st.lists(st.lists(marks, min_size=samples, max_size=samples), min_size=size, max_size=size)
    whole = [Accuracy("score", threshold=0.6, strict=draw(st.booleans()))] if draw(st.booleans()) else []
    run = run_of(draw(rows), others=[stated("other", numbered(draw(rows)), strict=draw(st.booleans()))], whole=whole)
    oddities = [{}, {}, {"partial": True}, {"audit": "a"}, {"stopped": "No money."}, {"perimeter": BLOCKED}]
    return replace(run, **draw(st.sampled_from(oddities)) | draw(st.sampled_from([*oddities, {"perimeter": REACHED}])))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.sampled_from([1, 3]).flatmap(lambda samples: st.tuples(any_run(samples), any_run(samples))), st.booleans())
def test_junit_and_markdown_agree_with_the_exit_code(runs, unpaired):
    comparison = compare(*runs, unpaired=unpaired)
    for subject in (runs[0], comparison, comparison.redacted()):
        xml, status = JUnitXml.fromstring(to_junit(subject).encode()), status_of([subject])
        assert status == ("fail" if xml.failures else "error" if xml.errors else "pass")
        sign = to_markdown(subject).split()[1]
        assert (sign == "❌") == (status == "fail") and (sign != "✅" or status == "pass")
