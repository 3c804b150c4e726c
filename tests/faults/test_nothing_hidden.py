"""No redaction, shared limit, merge, prune or new file hides or destroys what a run found."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from digline.analysis import diff
from digline.core import Accuracy, Case, Contains, InputError, NoLeak, Response, Suite, redact
from digline.store import Store
from digline.workspace import Workspace
from digline_openai import OpenAITarget
from wire import chat, error


def suite_of(size, version="1"):
    return Suite("s", [Case(f"c{n}", prompt="Hi") for n in range(size)], [Contains("ok")], version=version)


def costing(usd):
    return lambda case: Response("ok", cost_usd=usd)


def recommended(*runs):
    return diff(*runs).cheapest, diff(*map(redact, runs)).cheapest


def test_an_earlier_attempt_does_not_change_the_redacted_recommendation(tmp_path):
    space = Workspace(tmp_path)
    space.run(suite_of(60), {"cheap": costing(0.01)}, max_cost=0.55)
    (cheap,) = space.run(suite_of(60, "2"), {"cheap": costing(0.01)}, resume=True)
    (dear,) = space.run(suite_of(60, "2"), {"dear": costing(0.015)})
    assert cheap.bill.target.usd > dear.bill.target.usd
    assert recommended(dear, space.load(cheap.id)) == ("cheap", "cheap")


def test_further_answers_do_not_change_the_redacted_recommendation(tmp_path):
    space, slips = Workspace(tmp_path), []
    targets = {"dear": costing(0.01001), "cheap": lambda case: Response(slips.pop() if slips else "ok", cost_usd=0.01)}
    space.promote(space.run(suite_of(100), targets))
    slips.append("no")
    dear, cheap = space.run(suite_of(100), targets, compare=True)
    assert cheap.further
    assert recommended(dear, cheap) == ("cheap", "cheap")


def test_a_redacted_run_is_not_priced_by_cases_that_its_rival_lacks(tmp_path):
    space = Workspace(tmp_path)
    (cheap,) = space.run(suite_of(70), {"cheap": lambda case: costing(0.01 if int(case.id[1:]) < 60 else 1)(case)})
    (dear,) = space.run(suite_of(70), {"dear": costing(0.02)}, limit=60)
    assert recommended(dear, cheap) == ("cheap", None)


def test_money_that_another_target_left_buys_no_second_try(tmp_path):
    asked = Counter()

    def dear(case):
        asked[case.id] += 1
        if case.id == "c1" and asked[case.id] == 1:
            raise ValueError("It broke after the refund.")
        return Response("ok", cost_usd=1)

    run, _ = Workspace(tmp_path).run(suite_of(10), {"dear": dear, "cheap": costing(0.01)}, max_cost=12)
    assert (run.errored, run.stopped, list(asked.values())) == (["c1"], None, [1] * 10)


def test_a_baseline_with_a_case_twice_is_refused(tmp_path):
    space = Workspace(tmp_path)
    (path,) = space.promote(space.run(suite_of(3), lambda case: "ok"))
    lines = path.read_text().splitlines(keepends=True)
    start = next(number for number, line in enumerate(lines) if '"c0"' in line)
    (run,) = space.run(suite_of(3), lambda case: "no" if case.id == "c0" else "ok")
    space.promote(run, case=["c0"])
    merged = path.read_text().splitlines(keepends=True)
    merged[start:start] = lines[start : start + 3]
    path.write_text("".join(merged))
    with pytest.raises(InputError, match="'c0' more than once"):
        space.baseline(run)


def test_runs_of_errors_take_only_each_others_place(tmp_path):
    space, answers = Workspace(tmp_path), ["ok", "ok"]
    ids = [space.run(suite_of(1), lambda case: answers.pop())[0].id for _ in range(4)]
    assert [run.id for run in space.prune(keep=1).removed] == [ids[0], ids[2]]


def test_a_rejudging_of_old_answers_does_not_take_the_latest_runs_place(tmp_path):
    space = Workspace(tmp_path)
    old, _ = (space.run(suite_of(1), costing(0))[0] for _ in range(2))
    space.rejudge(old, suite_of(1))
    assert [run.id for run in space.prune(keep=1).removed] == [old.id]


def test_a_report_with_payload_does_not_replace_one_that_may_be_published(tmp_path):
    space = Workspace(tmp_path)
    space.run(suite_of(1), costing(0))
    for _ in range(2):
        space.report(out="page.html", redacted=True)
    with pytest.raises(InputError, match="--force"):
        space.report(out="page.html")


def test_failures_do_not_replace_generated_cases(tmp_path):
    space = Workspace(tmp_path)
    runs = space.run(suite_of(1), lambda case: "no")
    Store(tmp_path).outputs.write("cases.jsonl", [b"generated"], "cases file")
    with pytest.raises(InputError, match="--force"):
        space.export(runs, out="cases.jsonl", failed=True, as_cases=True)
    assert Path(tmp_path, "cases.jsonl").read_text() == "generated"


def test_rejudging_one_case_does_not_narrow_the_next_rejudging(tmp_path):
    space, suite = Workspace(tmp_path), suite_of(4)
    (whole,) = space.run(suite, lambda case: "ok" if case.id == "c0" else "no")
    assert space.rejudge(by=suite, case=["c0"])[0].status == "pass"
    assert space.rejudge(by=suite, case=["c3"])[0].status == "fail"
    (again,) = space.rejudge(by=suite)
    assert (again.rejudged_from, again.counts["fail"]) == (whole.id, 3)


def test_a_leak_in_a_further_answer_outlives_a_rejudging(tmp_path):
    def guarding(secret):
        checks, rate = [Contains("ok"), NoLeak(secret)], Accuracy(over="contains", threshold=0.8)
        return Suite("s", [Case(f"c{n}") for n in range(8)], checks, run_assertions=[rate])

    def target(case):
        return slips.pop() if slips and case.id == "c1" else "ok"

    space, suite, slips = Workspace(tmp_path), guarding("hunter2-secret"), []
    space.promote(space.run(suite, target))
    slips += ["ok hunter2-secret", "no"]
    (leaked,) = space.run(suite, target, compare=True)
    assert space.rejudge(leaked.id, suite)[0].status == leaked.status == "fail"
    assert space.rejudge(leaked.id, guarding("another-secret"))[0].status == "pass"


def test_what_a_suites_program_prints_stays_out_of_the_json(tmp_path):
    (tmp_path / "suite.py").write_text(
        "import subprocess, sys\n"
        "from digline.core import Case, Contains, Suite\n"
        "def target(case):\n"
        "    subprocess.run([sys.executable, '-c', 'print(1234567)'])\n"
        "    return 'ok'\n"
        "suite = Suite('s', [Case('a')], [Contains('ok')])\n"
    )
    command = [sys.executable, "-m", "digline", "run", "suite.py", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert json.loads(done.stdout)["status"] == "pass" and "1234567" in done.stderr


def test_a_cache_hit_still_says_that_the_host_took_no_temperature(tmp_path, serve):
    refusal = error(400, "Unsupported value: 'temperature' does not support 0.2")
    server = serve(lambda got: refusal if "temperature" in got.json else chat("ok"))
    for hits in (0, 1):
        target = OpenAITarget("m", base_url=server.url, temperature=0.2)
        (run,) = Workspace(tmp_path).run(suite_of(1), target, cache=True)
        assert run.cache_hits == hits and any("temperature" in warning for warning in run.warnings)
