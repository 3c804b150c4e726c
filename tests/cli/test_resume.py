import errno
import signal
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest

from digline.store._journal import Journal
from wire import chat, error, said, script, target_and_judge, verdict


def asked(server):
    """What was asked since the last look."""
    found = Counter((got.json["model"], said(got).rpartition("Question ")[2]) for got in server.received)
    server.received.clear()
    return found


@pytest.fixture
def stalled(write_suite, server):
    """A run in another process that has had 20 calls answered and has 4 in flight."""
    write_suite(size=30)
    places, stuck, release = threading.Semaphore(20), threading.Semaphore(0), threading.Event()

    def answer(got):
        if not places.acquire(blocking=False):
            stuck.release()
            release.wait(60)
        return target_and_judge(got)

    server.answer = answer
    command = [sys.executable, "-m", "digline", "run", "suite.py", "--concurrency", "4"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert all(stuck.acquire(timeout=30) for _ in range(4))
        server.answer = target_and_judge
        yield process
        process.kill()
        release.set()


def test_after_a_kill_only_the_calls_in_flight_are_repeated(digline, server, stalled):
    assert "still running" in digline("run", "suite.py", "--resume").err
    stalled.kill(), stalled.wait()
    assert "unfinished" in digline("list").out and "has not finished" in digline("promote").err
    with next(Path(".digline").rglob("journal.jsonl")).open("ab") as journal:
        journal.write(b'{"key":"torn","case":"c')
    result = digline("run", "suite.py", "--resume", "--json")
    assert (result.code, result.json["counts"]["pass"]) == (0, 30)
    sides = result.json["cost"].values()
    assert [(side["calls"], side["usd"]) for side in sides] == [(30, 0.3)] * 2
    assert sum(side["unanswered"] for side in sides) == 4
    assert Counter(asked(server).values()) == {1: 56, 2: 4}
    assert digline("run", "suite.py", "--resume", "--json").json["cost"] == result.json["cost"]
    assert not server.received and len(digline("list", "--json").json["runs"]) == 1


def test_list_shows_what_a_killed_run_has_cost(digline, stalled):
    stalled.kill(), stalled.wait()
    (listed,) = digline("list", "--json").json["runs"]
    sides = listed["cost"].values()
    calls = sum(side["calls"] for side in sides)
    assert calls and sum(side["unanswered"] for side in sides) == 4
    assert f"${calls / 100:.2f} + 4 unanswered" in digline("list").out


def test_list_tells_cases_that_were_never_asked_from_errors(digline, write_suite, server):
    write_suite(size=6)
    server.answer = script(error(400), chat("Question 1"), verdict(), chat("Question 2"), verdict())
    made = digline("run", "suite.py", "--concurrency", 1, "--max-cost", 0.04, "--json").json
    (listed,) = digline("list", "--json").json["runs"]
    assert (made["counts"]["error"], made["not_run"]) == (listed["counts"]["error"], listed["not_run"]) == (4, 3)
    assert "2/2, 1 error, 3 not run" in digline("list").out
    assert "1 could not be judged, 2 passed, 3 not run" in digline("report", "--redacted", "--format", "markdown").out


def test_a_check_whose_judge_was_never_asked_is_not_run(digline, write_suite, server):
    write_suite(size=1)
    result = digline("run", "suite.py", "--max-cost", 0.01)
    assert len(server.received) == 1 and "Of 1 case, 1 not run." in result.out and "ERROR" not in result.out


def test_ctrl_c_says_how_to_resume_and_a_second_run_does_not_collide(digline, server, stalled):
    assert digline("run", "suite.py").code == 0
    stalled.send_signal(signal.SIGINT)
    assert stalled.wait(20) == 130
    assert "--resume" in stalled.stderr.read()
    assert [run["status"] for run in digline("list", "--json").json["runs"]] == ["pass", "unfinished"]


def test_resuming_a_finished_run_redoes_only_its_errors_and_keeps_the_bill_whole(digline, write_suite, server):
    write_suite(size=4)
    server.answer = script(
        chat("Question 0"), chat("Turnips."), error(400), chat("Question 2"), verdict(0), chat("Question 3"), verdict()
    )
    assert digline("run", "suite.py", "--concurrency", 1, "--json").json["counts"]["error"] == 2
    server.answer, _ = target_and_judge, asked(server)
    result = digline("run", "suite.py", "--resume", "--json")
    assert asked(server) == {("judge", "0"): 1, ("m", "1"): 1, ("judge", "1"): 1}
    assert (result.json["counts"]["fail"], result.json["cost"]["judge"]["calls"]) == (1, 5)


@pytest.mark.parametrize(
    ("changes", "calls"),
    [
        ("cases[1] = Case('c1', {'q': 'Question 9'})", {"m": 1, "judge": 1}),
        ("target = OpenAITarget('m', prompt='Now: {q}', base_url=URL)", {"m": 3, "judge": 3}),
        ("target = OpenAITarget('other', prompt='{q}', base_url=URL)", {"other": 3}),
        ("target = OpenAITarget('m', prompt='{q}', base_url=URL, temperature=1)", {"m": 3}),
        ("assertions = [LlmRubric('Is brief.', judge, threshold=0.7)]", {"judge": 3}),
        ("assertions = [LlmRubric('Is polite.', judge, threshold=0.9)]; cases.reverse()", {}),
    ],
)
def test_nothing_is_reused_for_what_changed(digline, write_suite, server, changes, calls):
    digline("run", "suite.py"), asked(server)
    write_suite(changes)
    assert digline("run", "suite.py", "--resume").code == 0
    assert Counter(model for model, _ in asked(server).elements()) == calls


FUNCTION = """
    GREETING = {greeting!r}
    def helper(): return GREETING
    def target(case):
        with open("calls", "a") as log: log.write("x")
        return Response(helper(), cost_usd=1)
    assertions = [Contains({needle!r})]
"""


def test_a_functions_answers_are_reused_until_its_module_changes(digline, write_suite):
    write_suite(FUNCTION.format(greeting="Hello", needle="Hello"))
    digline("run", "suite.py")
    assert digline("run", "suite.py", "--resume", "--json").json["cost"]["target"] == {
        "calls": 3,
        "usd": 3,
        "unanswered": 0,
    }
    assert Path("calls").read_text() == "xxx"
    write_suite(FUNCTION.format(greeting="Bye", needle="Hell"))
    result = digline("run", "suite.py", "--resume", "--json")
    assert (result.code, result.json["cost"]["target"]) == (1, {"calls": 6, "usd": 6, "unanswered": 0})


@pytest.mark.parametrize(
    ("setup", "answer"),
    [
        ("import string; T = string.Template('WORD')", "T.substitute()"),
        ("import re; T = re.compile('WORD')", "T.pattern"),
        ("import enum; T = enum.Enum('T', {'A': 'WORD'}).A", "T.value"),
        ("import types; T = types.SimpleNamespace(text='WORD')", "T.text"),
        ("import dataclasses; T = dataclasses.make_dataclass('T', ['text'], slots=True)('WORD')", "T.text"),
        ("T = 'WORD'.format", "T()"),
        ("T = [0] * 300_000 + ['WORD']", "T[-1]"),
    ],
)
def test_a_change_is_seen_wherever_a_function_keeps_it(digline, write_suite, setup, answer):
    def resumed(word, *options):
        target = f"def target(case): return Response({answer}, cost_usd=1)"
        write_suite(f"{setup.replace('WORD', word)}\n{target}\nassertions = [Contains('Hello')]", size=1)
        result = digline("run", "suite.py", "--json", *options)
        return result.code, result.json["cost"]["target"]["calls"]

    assert [resumed("Hello"), resumed("Hello", "--resume"), resumed("Go away", "--resume")] == [(0, 1), (0, 1), (1, 2)]


def test_a_change_is_seen_in_a_module_that_a_function_imports_as_it_runs(digline, write_suite):
    write_suite("def target(case):\n    import lazy_app\n    return lazy_app.TEXT\nassertions = [Contains('Hello')]")
    Path("lazy_app.py").write_text("from lazy_words import TEXT")
    Path("lazy_words.py").write_text("TEXT = 'Hello'")
    assert digline("run", "suite.py").code == 0
    assert "reusing 3" in digline("run", "suite.py", "--resume").err
    Path("lazy_words.py").write_text("TEXT = 'Go away'")
    assert "reusing 0" in digline("run", "suite.py", "--resume").err


WRAPPED = """
    import json
    model = target
    def target(case): return json.loads(model(case).output)["text"]
    assertions = [Contains("Hello")]
"""


def test_a_reply_that_a_function_choked_on_is_asked_for_again(digline, write_suite, server):
    write_suite(WRAPPED, size=1)
    server.answer = script(chat("Turnips."), chat('{"text": "Hello"}'))
    assert digline("run", "suite.py").code == 2
    assert digline("run", "suite.py", "--resume").code == 0
    again = digline("run", "suite.py", "--resume")
    assert len(server.received) == 2 and "changed" not in again.err and "not inspected   target" in again.out


def test_another_environments_run_is_not_resumed(digline, write_suite):
    digline("run", "suite.py")
    write_suite("options['environment'] = 'production'")
    result = digline("run", "suite.py", "--resume")
    assert result.code == 64 and "'production'" in result.err


def test_a_price_given_or_corrected_later_reaches_the_bill_and_the_budget(digline, write_suite, server):
    priced = "target = OpenAITarget('m', prompt='{{q}}', base_url=URL, pricing={}); assertions = [CostBudget(0.015)]"
    write_suite(priced.format(None))
    assert digline("run", "suite.py").code == 2
    for price, code, usd in ((1000, 0, 0.03), (1000, 0, 0.03), (2000, 1, 0.06), (0, 0, 0)):
        write_suite(priced.format(f"Pricing({{'m': ModelPrice(0, {price})}})"))
        result = digline("run", "suite.py", "--resume", "--json")
        assert (result.code, result.json["cost"]["target"]) == (code, {"calls": 3, "usd": usd, "unanswered": 0})
    assert len(server.received) == 3


def test_a_reply_is_kept_while_it_is_being_checked_for_truncation(digline, write_suite, server):
    write_suite("cases = [Case('c', {'q': 'word ' * 900})]; assertions = [Contains('ok')]")
    server.answer = script(chat(usage=(1024, 10)), error(401), chat(usage=(1064, 1)))
    assert digline("run", "suite.py").code == 2
    for _ in range(2):
        result = digline("run", "suite.py", "--resume", "--json")
        assert (result.code, result.json["cost"]["target"]["calls"], len(server.received)) == (0, 2, 3)


def test_a_full_disk_stops_the_calls_and_loses_nothing_written(digline, write_suite, server, monkeypatch):
    write_suite(size=10)
    write, lines = Journal._write, []

    def nearly_full(journal, line):
        lines.append(line)
        write(journal, line if len(lines) <= 7 else line[:20])
        if len(lines) > 7:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "_write", nearly_full)
        result = digline("run", "suite.py", "--concurrency", 1)
    assert result.code == 2 and "No space left" in result.out and len(server.received) == 3
    resumed = digline("run", "suite.py", "--resume")
    assert resumed.code == 0 and "10 calls, $0.10; 1 unanswered, up to $0.01 more" in resumed.out
    assert len(server.received) == 21


class TestCache:
    def test_it_is_off_by_default_and_hits_are_reported_and_free(self, digline, write_suite, server):
        digline("run", "suite.py"), digline("run", "suite.py", "--cache")
        assert len(server.received) == 12
        result = digline("run", "suite.py", "--cache", "--json")
        assert (len(server.received), result.json["cache_hits"], result.json["hosts"]) == (12, 6, [])
        assert result.json["cost"]["judge"] == {"calls": 0, "usd": 0, "unanswered": 0}
        assert "6 cache hits" in digline("run", "suite.py", "--resume").out
        assert "cache" in digline("promote").err

    def test_repeats_stay_independent(self, digline, write_suite, server):
        write_suite("assertions = [Repeated(assertions[0], 2)]; options['samples'] = 2", size=1)
        digline("run", "suite.py", "--cache", "--concurrency", 1)
        assert asked(server) == {("m", "0"): 2, ("judge", "0"): 4}
        assert digline("run", "suite.py", "--cache", "--json").json["cache_hits"] == 6

    @pytest.mark.parametrize("reply", [chat("Turnips."), chat('{"supported": 0, "total": 0, "reason": "None."}')])
    def test_failures_are_never_cached(self, digline, write_suite, server, reply):
        write_suite("""
            cases = [Case("c", {"q": "Question 0"}, context="C")]
            assertions = [Faithfulness(OpenAIClaimJudge("judge", base_url=URL), threshold=1)]
        """)
        server.answer = script(chat(), reply)
        assert digline("run", "suite.py", "--cache").code == digline("run", "suite.py", "--cache").code == 2
        assert [got.json["model"] for got in server.received] == ["m", "judge", "judge"]

    def test_a_hit_does_not_slip_under_a_budget(self, digline, write_suite):
        write_suite("assertions = [CostBudget(0.001)]")
        assert digline("run", "suite.py", "--cache").code == digline("run", "suite.py", "--cache").code == 1


class TestMaxCost:
    def test_it_stops_starting_calls_and_the_run_can_be_finished(self, digline, write_suite, server):
        write_suite(size=10)
        result = digline("run", "suite.py", "--max-cost", 0.05, "--concurrency", 1)
        assert (result.code, len(server.received)) == (2, 5) and "--resume" in result.out
        assert "stopped early" in digline("promote").err
        assert digline("run", "suite.py", "--resume", "--max-cost", 0.05).code == 2 and len(server.received) == 5
        assert digline("run", "suite.py", "--resume", "--max-cost", 0.2).code == 0 and len(server.received) == 20

    def test_a_model_with_no_price_is_refused(self, digline, write_suite, server):
        write_suite("assertions = [LlmRubric('R', OpenAIJudge('judge', base_url=URL), threshold=1)]")
        result = digline("run", "suite.py", "--max-cost", 1)
        assert result.code == 64 and "openai:judge has no known price" in result.err and not server.received

    def test_a_reply_with_no_usage_stops_it(self, digline, write_suite, server):
        server.answer = script(chat(usage=None))
        result = digline("run", "suite.py", "--max-cost", 1, "--concurrency", 1)
        assert (result.code, len(server.received)) == (2, 1) and "no token counts" in result.out


class TestRejudge:
    def test_todays_assertions_grade_the_stored_answers(self, digline, write_suite, server):
        first = digline("run", "suite.py", "--json").json["run"]
        write_suite("assertions.append(Contains('Question 1'))"), asked(server)
        for arguments in ([], ["suite.py"], [first], [first, "suite.py"], ["--suite", "support"]):
            result = digline("rejudge", *arguments, "--json")
            assert (result.code, result.json["counts"]["pass"], result.json["cost"]["target"]["calls"]) == (1, 1, 0)
        assert {model for model, _ in asked(server)} == {"judge"}

    def test_it_keeps_the_warnings_on_the_answers_and_can_compare(self, digline, write_suite, server):
        server.answer = lambda got: verdict() if got.json["model"] == "judge" else chat(None, refusal="No.")
        digline("run", "suite.py"), digline("promote")
        server.answer = script(verdict(0))
        result = digline("rejudge", "--compare")
        assert result.code == 1 and "by suite.py" in result.err
        assert "3 of 3 cases compared got worse" in result.out and "refused some cases" in result.out

    def test_a_changed_question_is_refused(self, digline, write_suite, server):
        digline("run", "suite.py"), asked(server)
        write_suite("cases[1] = Case('c1', {'q': 'Another'})")
        result = digline("rejudge")
        assert result.code == 64 and "c1" in result.err and not server.received

    def test_a_new_case_has_no_answer(self, digline, write_suite):
        digline("run", "suite.py")
        write_suite(size=4)
        assert digline("rejudge", "--json").json["counts"] == {"pass": 3, "fail": 0, "error": 1, "ungraded": 0}
