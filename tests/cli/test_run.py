import json
import subprocess
import sys
from pathlib import Path

import pytest

from wire import chat, error, said, script, target_and_judge, verdict


def judging(by_case):
    """The judge gives these replies for these questions, and passes the rest."""

    def answer(got):
        own = [reply for number, reply in by_case.items() if f"Question {number}" in said(got)]
        return own[0] if own and got.json["model"] == "judge" else target_and_judge(got)

    return answer


def test_json_has_the_counts_the_bill_and_the_hosts(digline, write_suite, server):
    write_suite('print("Noise from the suite")')
    result = digline("run", "suite.py", "--json")
    assert result.code == 0 and "3/3" in result.err
    assert result.json["counts"] == {"pass": 3, "fail": 0, "error": 0, "ungraded": 0}
    assert result.json["cost"] == {
        "target": {"calls": 3, "usd": 0.03, "unanswered": 0},
        "judge": {"calls": 3, "usd": 0.03, "unanswered": 0},
    }
    assert result.json["hosts"] == [server.host]
    assert digline("list", "--json").json["runs"][0]["run"] == result.json["run"]
    assert result.json["run"] in digline("list").out


@pytest.mark.parametrize(
    ("replies", "code"), [({0: verdict(0.2)}, 1), ({0: chat("Turnips.")}, 2), ({0: verdict(0.2), 1: chat("")}, 1)]
)
def test_exit_codes(digline, write_suite, server, replies, code):
    server.answer = judging(replies)
    assert digline("run", "suite.py").code == code


@pytest.mark.parametrize("changes", ["cases = []", "assertions = []", "cases = [Case('c', suspended='Later.')]"])
def test_a_run_that_grades_nothing_exits_2(digline, write_suite, changes):
    write_suite(changes)
    result = digline("run", "suite.py")
    assert result.code == 2 and "Nothing was graded" in result.out


def test_the_summary_leads_with_what_failed_and_why_as_inert_text(digline, write_suite, server):
    server.answer = judging({1: verdict(0.2, "Rude [bold]x[/] [/nope] \x1b[2J\x1b]0;t\x07 \ud83d")})
    out = digline("run", "suite.py").out
    assert out.startswith("FAIL c1\n") and "Echo: Question 1" in out and "digline report" in out
    assert r"Rude [bold]x[/] [/nope] \x1b[2J" in out and "\x1b" not in out
    assert digline("report", "--format", "markdown").code == 0


def test_bad_credentials_are_one_message(digline, write_suite, server):
    write_suite(size=40)
    server.answer = script(error(401, "Bad key"))
    result = digline("run", "suite.py")
    assert result.code == 2 and (result.out + result.err).count("Bad key") == 1


def test_a_planted_key_is_in_no_output_and_no_stored_file(digline, write_suite, server):
    key = "sk-planted-0123456789abcdef"
    write_suite(f'target = OpenAITarget("m", prompt="{{q}}", base_url=URL + "?k={key}", api_key="{key}\\n")')
    server.answer = script(chat(f"Your key is {key}", model=key), verdict(0, "Leaked."), error(401, f"Bad key {key}"))
    result = digline("run", "suite.py", "--cache", "--concurrency", 1)
    stored = b"".join(path.read_bytes() for path in Path(".digline").rglob("*") if path.is_file())
    assert "[hidden]" in result.out and "planted" not in result.out + result.err and b"planted" not in stored


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ("import nowhere", "suite.py, line 14: ModuleNotFoundError: No module named 'nowhere'"),
        ("def (", "suite.py, line 14: SyntaxError"),
        ("raise SystemExit(0)", "exits while it is being loaded"),
        ("del target", "must define `target`"),
        ("target = judge", "is a judge"),
        ("cases.append(Case('c0'))", "same id 'c0'"),
        ("cases.append(Case('bare'))", "Case 'bare': The prompt needs the variable {q}"),
        ("Case('x', decision=Decision('?', {'a': None}))", "suite.py, line 14: ValueError: A decision's criteria"),
        ("OpenAIJudge('j', base_url='localhost:8000')", "must be an http:// or https:// address"),
        ("options['perimeter'] = ['127.0.0.2']", "outside the perimeter"),
    ],
)
@pytest.mark.parametrize("command", ["run", "check"])
def test_a_bad_suite_is_refused_with_its_cause_and_place(digline, write_suite, server, command, changes, message):
    write_suite(changes)
    result = digline(command, "suite.py")
    assert result.code == 64 and message in result.err
    assert not server.connections and not Path(".digline").exists()


def test_check_lists_every_problem_and_makes_no_request(digline, write_suite, server):
    assert "3 cases and 1 assertion" in digline("check", "suite.py").out
    write_suite("cases.append(Case('bare')); assertions.append(Equals()); options['perimeter'] = []")
    assert len(digline("check", "suite.py", "--json").json["problems"]) == 4
    assert not server.connections


def test_an_unreachable_endpoint_is_refused(digline, write_suite, server):
    server.__exit__()
    result = digline("run", "suite.py")
    assert result.code == 64 and f"at {server.host}: Cannot connect" in result.err


def test_the_perimeter_option_narrows_and_never_widens(digline, write_suite, server):
    assert digline("run", "suite.py", "--perimeter", "127.0.0.2").code == 64
    write_suite("options['perimeter'] = ['127.0.0.2']")
    assert digline("run", "suite.py", "--perimeter", "127.0.0.1").code == 64
    assert not server.connections
    write_suite("options['perimeter'] = ['127.0.0.1', '127.0.0.2']")
    assert digline("run", "suite.py", "--perimeter", f"localhost,{server.host}").code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "suite.py", "--concurency", "3"], "--concurrency"),
        (["run", "suite.py", "--concurrency", "0"], "--concurrency"),
        (["run", "suite.py", "--max-cost", "nan"], "over 0"),
        (["run"], "SUITE"),
        (["rnu"], "run"),
        (["run", "absent.py"], "does not exist"),
        (["run", "suite.py", "--compare"], "digline promote"),
        (["run", "suite.py", "--resume"], "no run of 'support' in the environment 'dev' to resume"),
        (["audit", "suite.py", "--target", "openai:m"], "digline run"),
        (["report"], "no stored runs"),
    ],
)
def test_usage_errors_exit_64(digline, write_suite, server, arguments, message):
    result = digline(*arguments)
    assert result.code == 64 and message in result.err and not server.received


def test_a_suite_imports_the_modules_beside_it(digline):
    for name in ("one", "two"):
        Path(name).mkdir()
        Path(name, "app.py").write_text(f"def answer(case):\n    return {name!r}\n")
        Path(name, "suite.py").write_text(
            f"from digline.core import *\nfrom app import answer as target\n"
            f"suite = Suite('s', [Case('c')], [Contains({name!r})])"
        )
        assert digline("run", f"{name}/suite.py").code == 0


def test_odd_values_are_stored_and_read_back(digline, write_suite):
    write_suite("""
        import datetime
        loop = []; loop.append(loop)
        odd = {"when": datetime.date(2026, 1, 2), (1, 2): {3}, "nan": float("nan"), "loop": loop, "half": "\\ud83d"}
        cases = [Case("c", odd, metadata=odd)]
        def target(case): return Response({"text": "ok"}, metadata=odd)
    """)
    assert (
        digline("run", "suite.py").code == digline("rejudge").code == digline("run", "suite.py", "--resume").code == 0
    )


def test_runs_are_git_ignored_and_baselines_are_not(digline, write_suite):
    subprocess.run(["git", "init", "-q"], check=True)
    digline("run", "suite.py", "--cache"), digline("promote")
    status = subprocess.check_output(["git", "status", "--porcelain", "-uall", ".digline"], text=True)
    assert status.split() == ["??", ".digline/default/baselines/support.json"]
    assert json.loads(Path(status.split()[1]).read_text())["format"] == 3


def test_help_imports_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "digline", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0 and not imported & {"digline.core", "asyncio", "pydantic", "rich.console"}


def test_show_calls_a_case_failed_though_its_judge_errored(digline, write_suite):
    write_suite("assertions = [Contains('absent'), LlmRubric('Good.', lambda prompt: 1 / 0, threshold=0.5)]", size=1)
    digline("run", "suite.py")
    assert "openai:m: Failed" in digline("show", "--case", "c0").out


def test_a_plain_run_imports_nothing_that_only_other_commands_need(tmp_path):
    source = "from digline.core import *\nsuite = Suite('s', [Case('a')], [Contains('a')])\ntarget = lambda case: 'a'"
    (tmp_path / "suite.py").write_text(source)
    command = [sys.executable, "-X", "importtime", "-m", "digline", "run", "suite.py"]
    imported = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert "digline.workspace.running" in imported
    rooms = "workspace.side workspace.attacking workspace.labelling workspace.reporting datasets report.render.html"
    rooms += " report.sheets report.junit report.sections.trend report.sections.side_by_side.contents"
    assert [room for room in rooms.split() if f"digline.{room}" in imported] == []
