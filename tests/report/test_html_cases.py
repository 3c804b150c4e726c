"""What the HTML report holds of a case. The list's behaviour in a browser is in tests/live."""

import io
import re
import shutil
import tracemalloc
from dataclasses import replace
from html import unescape
from itertools import count
from random import Random

import pytest

from case_samples import agent_reply, answered, closed_audit, picture, varied_run
from digline.core import (
    Case,
    Check,
    Contains,
    Decision,
    Disclosure,
    EveryTurn,
    NotContains,
    Response,
    Suite,
    ToolCall,
    ToolNotCalled,
    ToolPrecedes,
    redact,
)
from digline.core.values import Bill, Spend
from digline.report import to_html
from digline.run import execute
from digline.targets import DecisionTarget, ProviderTarget
from digline.testing import FakeModel
from digline.workspace import Workspace
from report_samples import HOSTILE

MARKER = "zq7marker"


def case_text(page, case_id):
    """One case as a reader without JavaScript gets it."""
    cases = page.partition('<div id="list">')[2].partition('<button id="more"')[0].split('<details class="case"')
    markup = next(case for case in cases if re.search(f'class="id"[^>]*>{re.escape(case_id)}<', case))
    return " ".join(unescape(re.sub("<[^>]*>", " ", markup.partition(">")[2])).split())


def in_order(text, *parts):
    return re.search(".*?".join(map(re.escape, parts)), text) is not None


def test_a_failed_check_shows_as_failed_beside_an_error():
    run = answered([(Case("a"), "no")], [Contains("ok", name="ok"), Check(lambda response, case: 1 / 0, name="broken")])
    assert in_order(case_text(to_html(run), "a"), "Failed a Also an error", "Failed ok", "Could not be judged broken")


def test_each_sample_has_its_own_input_and_context():
    numbers = count(1)

    def target(case):
        number = next(numbers)
        return Response(f"reply {number}", input=f"input {number}", context=["common", f"passage {number}"])

    suite = Suite(name="s", cases=[Case("a", {"q": "Why?"})], assertions=[Contains("reply 2")], samples=2)
    text = case_text(to_html(execute(suite, target, concurrency=1)), "a")
    assert in_order(
        text,
        "Question Why? Context 1 common",
        "Sample 1 of 2 Failed Input input 1 Context 2 passage 1 Answer reply 1",
        "Sample 2 of 2 Passed Input input 2 Context 2 passage 2 Answer reply 2",
    )
    assert text.count("common") == 1


def test_a_case_s_own_assertion_is_shown_with_its_own_threshold():
    def case(name, threshold):
        return Case(name, assertions=[Check(lambda response, case: 0.4, threshold=threshold, name="own")]), "ok"

    page = to_html(answered([case("a", 0.6), case("b", 0.8)]))
    assert "score 0.40, needs 0.6" in case_text(page, "a")
    assert "score 0.40, needs 0.8" in case_text(page, "b")


def test_a_question_is_shown_when_a_passage_holds_it_too():
    run = answered([(Case("a", {"q": "Is it free?"}, context=["Is it free? Yes."]), "no")])
    assert "Question Is it free? Context" in case_text(to_html(run), "a")


def test_tool_calls_that_the_transcript_lacks_are_shown():
    run = answered([(Case("a", prompt="Go."), "no")])
    reply = Response("no", tool_calls=[ToolCall("pay", {}, error="Declined.")])
    run = replace(run, results=[replace(run.results[0], responses=(reply,))])
    assert "Tool calls Tool call pay {} Tool error pay Declined." in case_text(to_html(run), "a")


def test_a_picture_is_stored_once():
    page = to_html(answered([(Case(str(number), prompt="See."), agent_reply()) for number in range(45)]))
    assert page.count(picture()) == 1


@pytest.mark.parametrize(
    "url",
    [
        "https://example.invalid/lamp.png",
        "data:image/svg+xml;base64,PHN2Zy8+",
        "data:text/html;base64,PGI+",
        'data:image/png;base64,AAAA" onerror="x',
    ],
)
def test_any_other_picture_is_left_out(url):
    page = to_html(answered([(Case("a", prompt="See."), agent_reply(url=url))]))
    assert url.partition('"')[0] not in page
    assert "A picture that is not shown" in case_text(page, "a")


def test_hostile_text_in_a_conversation_adds_no_element():
    def tags(said):
        page = to_html(answered([(Case("a", prompt="See."), agent_reply(said))]))
        return re.findall(r"<[\w/!]+", page)

    assert tags(HOSTILE) == tags("w" * len(HOSTILE))


@pytest.mark.parametrize("released", [Disclosure(), Disclosure(reasons=True, metadata=True)])
def test_a_redacted_page_holds_nothing_of_a_conversation(released):
    run = answered([(Case("a", prompt="See."), agent_reply(MARKER))])
    assert MARKER in to_html(run)
    page = to_html(redact(run, released))
    assert MARKER not in page
    assert picture() not in page


def test_every_type_of_closed_question_reads_well():
    page = to_html(closed_audit())
    assert "Expected yes" in case_text(page, "upheld")
    assert in_order(case_text(page, "urgency"), "lowest level to the highest", "low 10% medium 30% high chosen")
    assert in_order(case_text(page, "harms"), "fraud accepted 20%", "Missed fraud Chosen, but not accepted arson")
    assert in_order(case_text(page, "topic"), "topic-3 chosen accepted 62%", "14 less likely options", "topic-19 2%")


def test_the_header_has_the_simulated_user_s_cost():
    run = varied_run()
    page = to_html(replace(run, user=run.target, bill=Bill(Spend(), Spend(), Spend(3, 0.25))))
    assert in_order(" ".join(page.split()), "Cost of the simulated user", "3 calls, $0.25")


SUITE = """
from random import Random
from digline.core import Case, Contains, Suite

def target(case):
    return Random(case.id).randbytes(4_000).hex(" ", 4) + "😀"

suite = Suite("large", [Case(str(number)) for number in range(600)], [Contains("ok")])
"""


def test_a_stored_run_s_page_is_written_without_holding_its_answers(tmp_path):
    (tmp_path / "suite.py").write_text(SUITE, encoding="utf-8")
    space = Workspace(tmp_path)
    space.run("suite.py")
    space.report(out=(stream := io.StringIO()))
    tracemalloc.start()
    try:
        path = space.report(out="report.html")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert path.read_text(encoding="utf-8") == stream.getvalue()
    assert Random("599").randbytes(4_000).hex(" ", 4) in stream.getvalue()
    # With an emoji in each, the answers alone take four times the file's size.
    assert peak < 2 * path.stat().st_size


def test_results_of_parallel_calls_to_one_tool_follow_their_calls():
    calls = [{"id": city, "type": "function", "function": {"name": "weather", "arguments": "{}"}} for city in "ab"]
    messages = [
        {"role": "user", "content": "Both?"},
        {"role": "assistant", "content": None, "tool_calls": calls},
        {"role": "tool", "tool_call_id": "b", "content": "Rain"},
        {"role": "tool", "tool_call_id": "a", "content": "Sun"},
        {"role": "assistant", "content": "no"},
    ]
    text = case_text(to_html(answered([(Case("a"), Response.from_messages(messages))])), "a")
    assert "Result of call 1 weather Sun Call 2, parallel to 1 weather {} Result of call 2 weather Rain" in text


def test_the_reply_that_failed_is_marked():
    messages = [{"role": role, "content": text} for role, text in zip(["user", "assistant"] * 3, "abcXef", strict=True)]
    turns = [Response(text) for text in "bXf"]
    reply = replace(Response.from_messages(messages), turns=turns)
    text = case_text(to_html(answered([(Case("a"), reply)], [EveryTurn(NotContains("X", name="clean"))])), "a")
    assert re.findall(r"Assistant, turn (\d) \w+ failed", text) == ["2"]


def test_the_call_that_failed_a_check_is_marked_though_the_case_has_calls_of_its_own():
    def called(*names):
        calls = [{"id": name, "type": "function", "function": {"name": name, "arguments": "{}"}} for name in names]
        results = [{"role": "tool", "tool_call_id": name, "content": "Done."} for name in names]
        return [{"role": "assistant", "content": None, "tool_calls": calls}, *results]

    history = [{"role": "user", "content": "Hi."}, *called("greet"), {"role": "user", "content": "Refund it."}]
    new = [*called("refund"), *called("look", "wipe"), *called("refund"), {"role": "assistant", "content": "Bye."}]
    checks = [ToolPrecedes("look", "refund", name="order"), ToolNotCalled("wipe", name="safe")]
    run = answered([(Case("a", messages=history), Response.from_messages(history + new))], checks)
    marked = re.findall(r"[Cc]all (\d)(?:, parallel to \d)? (\w+) (\w+) failed", case_text(to_html(run), "a"))
    assert marked == [("2", "refund", "order"), ("4", "wipe", "safe")]


def test_a_question_is_shown_when_a_passage_equals_it():
    run = answered([(Case("a", {"q": "Is it free?"}, context=["Is it free?"]), "no")])
    assert "Question Is it free? Context" in case_text(to_html(run), "a")


def test_a_comparison_shows_the_promoted_run_s_answer_unless_it_is_redacted_or_gone(tmp_path):
    space = Workspace(tmp_path)

    def run(days, question):
        suite = Suite("s", [Case("a", {"q": "When?"})], [Contains("30")])
        return space.run(suite, lambda case: Response(f"Return it within {days} days.", input=question))[0]

    space.promote(old := run(f"30 {MARKER}", "Be kind. When?"))
    new = run(14, "Be brief. When?")
    page = space.report(new, compare=True)
    assert f"Baseline answer Return it within 30 {MARKER} days." in case_text(page, "a")
    assert re.findall("<(del|ins)[^>]*>([^<]*) <", page) == [
        ("del", f"30 {MARKER}"),
        ("ins", "14"),
        ("del", "kind."),
        ("ins", "brief."),
    ]
    assert MARKER not in space.report(new, compare=True, redacted=True)
    assert MARKER not in space.report(redact(new, Disclosure(outputs=True)), compare=True)
    shutil.rmtree(tmp_path / ".digline" / "default" / "runs" / old.id)
    assert "Baseline answer It is not stored here." in case_text(space.report(new, compare=True), "a")


@pytest.mark.parametrize("role", [ProviderTarget, DecisionTarget])
def test_a_models_system_prompt_is_shown_and_never_released(role):
    case = Case("c", {"shop": "Acme"}, decision=Decision("Guilty?", {"yes": None, "no": None}, ["yes"]))
    released = Disclosure(inputs=True, outputs=True, reasons=True, metadata=True)
    suite = Suite("s", [case], [Contains("yes")], disclosure=released)
    run = execute(suite, role(FakeModel("yes"), system="Work for {shop}."))
    assert "Work for Acme." in to_html(run) and "Work for" not in repr(redact(run).results)


@pytest.mark.parametrize("check", [NotContains("secret"), EveryTurn(Contains("fine"))])
def test_the_turn_that_a_reason_names_is_the_one_marked_after_supplied_turns(check):
    def target(case):
        said = case.messages[-1]["content"]
        return Response("A secret." if said == "Third." else "All fine.", reasoning=f"About {said}")

    history = [("user", "First."), ("assistant", "Old."), ("user", "Second.")]
    case = Case("c", messages=[{"role": role, "content": said} for role, said in history], follow_ups=["Third.", "End"])
    text = case_text(to_html(execute(Suite("s", [case], [check]), target)), "c")
    assert f"Assistant, turn 3 {check.name} failed A secret." in text
    assert "Turn 3 of 4" in text and "Reasoning in turn 3 About Third." in text


def test_a_late_result_stands_under_its_own_call():
    def asking(*ids):
        return {"role": "assistant", "tool_calls": [{"id": key, "function": {"name": "look"}} for key in ids]}

    a, b, c = ({"role": "tool", "tool_call_id": key, "content": f"Found {key}."} for key in "abc")
    reply = Response.from_messages([asking("a", "b"), a, asking("c"), b, c, {"role": "assistant", "content": "Done."}])
    text = case_text(to_html(execute(Suite("s", [Case("c", prompt="Go")], [Contains("x")]), lambda case: reply)), "c")
    assert "Result of call 2 look Found b." in text and "Result of call 3 look Found c." in text
