"""Guidelines for a judge, from people's labels."""

import csv
import json
import random
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from digline.analysis.findings import Alignment, measured
from digline.core import Case, CaseResult, InputError, JudgeReply, LlmRubric, Repeated, Run, Suite, Verdict
from digline.targets import ScoreJudge
from digline.testing import FakeModel
from digline.workspace import Workspace
from wire import chat, said

RULE = "Fail an answer that promises a refund."
SUITE = """
name = "support"
cases = "cases.jsonl"
perimeter = ["{host}"]
assertions = [{{ type = "llm_rubric", name = "good", rubric = "Is good.", threshold = 0.5 }}]
[target]
recorded = "answer"
[judge]
model = "openai:judge@{url}/v1"
instructions = "Be brief."
"""


def answer_to(number):
    return f"Reply <{number}>: {'you will get a refund' if number % 3 == 0 else 'we will look into it'}."


def learner(system, text):
    """Passes everything, until it is told the rule, which it can find in a person's note."""
    if '"guidelines"' in text:
        return json.dumps({"guidelines": [RULE if "never promise" in text else "Be strict."]})
    return json.dumps({"reason": "So.", "score": 0 if RULE in system and "refund" in text else 1})


def label(space, passes):
    """Labels every answer of the latest run, as the review page saves them."""
    from digline.analysis.labels import answers_at, judged_places

    run = space.load()
    labels = [
        {
            "case_id": item.result.case_id,
            "assertion": "good",
            "answer": item.fingerprint,
            "reviewer": "Ada",
            "mark": "pass" if passes(item.response.output) else "fail",
            "note": f"Of <{item.result.case_id}>: never promise money.",
        }
        for item in answers_at(run, judged_places(run)["good"])
    ]
    Path("labels.json").write_text(json.dumps({"kind": "labels", "runs": [run.id], "labels": labels}))
    space.agreement("labels.json")


@pytest.fixture
def server(digline, serve):
    """Of a suite that has been run and labelled."""
    server = serve(lambda received: chat(learner(received.json["messages"][0]["content"], said(received))))
    cases = ({"id": str(n), "prompt": "Help!", "answer": answer_to(n)} for n in range(100))
    Path("cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    Path("suite.toml").write_text(SUITE.format(host=server.host, url=server.url))
    assert digline("run", "suite.toml").code == 0
    label(Workspace("."), lambda answer: "refund" not in answer)
    server.received.clear()
    return server


def test_a_judge_that_can_learn_the_rule_gains_and_one_line_adopts_it(digline, server):
    command = ("align", "suite.toml", "--assertion", "good", "--out", "guidelines.txt")
    found = digline(*command, "--json").json
    assert (found["improved"], found["after"]["value"], found["learned_from"] + found["held_out"]) == (True, 1, 100)
    assert [run.status for run in Workspace(".").runs(side_runs=True)] == ["pass"] * 3
    assert found["before"]["value"] < 0.8
    assert Path("guidelines.txt").read_text() == f"- {RULE}\n"
    assert [side["perimeter"]["sealed"] for side in found["side_runs"]] == [sys.platform == "linux"] * 2

    writing, *trials = server.received
    shown, tried = (set(re.findall(r"<(\d+)>", str([one.json for one in some]))) for some in ([writing], trials))
    assert shown
    assert (shown & tried, len(tried)) == (set(), found["held_out"])
    assert not any("never promise" in str(trial.json) for trial in trials)

    out = digline(*command, "--resume").out
    assert "The guidelines improve agreement" in out and "git add -f guidelines.txt\n" in out
    assert len(server.received) == 1 + len(trials)
    Path("suite.toml").write_text(Path("suite.toml").read_text() + 'instructions_file = "guidelines.txt"\n')
    assert "adopt them unread" in digline(*command).err
    assert digline("rejudge", "--json").json["counts"]["fail"] == 34
    assert server.received[-1].json["messages"][0] in [trial.json["messages"][0] for trial in trials]
    assert "agrees with 100 of 100" in digline("agreement").out


def test_a_sheets_notes_reach_the_judge_that_a_check_has_to_itself(digline, server):
    shutil.rmtree(".digline/default/labels")
    digline("labels")
    with open("labels.csv", encoding="utf-8-sig", newline="") as sheet:
        rows = list(csv.DictReader(sheet))
    for row in rows:
        row |= {"label": "fail", "note": "We never promise money."} if "refund" in row["output"] else {"label": "pass"}
    with open("labels.csv", "w", newline="") as sheet:
        csv.writer(sheet).writerows([rows[0], *(row.values() for row in rows)])
    assert "Note: We never promise money." in digline("agreement", "labels.csv").out
    suite = Path("suite.toml")
    suite.write_text(suite.read_text().replace("0.5 }", f'0.5, judge = "openai:own@{server.url}/v1" }}'))
    assert digline("align", suite, "--assertion", "good", "--out", "rules.txt", "--json").json["improved"]
    assert {received.json["model"] for received in server.received} == {"own"}


def test_nothing_is_paid_for_before_a_refusal(digline, server):
    Path("mine.txt").write_text("My own rules.")
    assert "--force" in digline("align", "suite.toml", "--assertion", "good", "--out", "mine.txt").err
    assert "It has labels of good" in digline("align", "suite.toml", "--assertion", "god", "--out", "new.txt").err
    assert server.received == []


def labelled_suite(judge, passes):
    space, cases = Workspace("."), [Case(str(n), prompt="Help!") for n in range(60)]
    suite = Suite("s", cases, [Repeated(LlmRubric("Is good.", judge, name="good", threshold=0.5), samples=2)])
    space.run(suite, lambda case: answer_to(int(case.id)))
    label(space, passes)
    return space, suite


def test_it_says_plainly_when_there_is_no_gain_and_keeps_what_was_adopted(digline):
    from audit_samples import printed

    Path("old.txt").write_text("- An earlier rule.\n")
    judge = ScoreJudge(FakeModel(lambda request: learner(request.system, request.text)), instructions_file="old.txt")
    draw = random.Random(1)
    space, suite = labelled_suite(judge, lambda answer: draw.random() < 0.5)
    found = space.align(suite, assertion="good", out="new.txt")
    assert (found.improved, found.guidelines) == (False, f"- An earlier rule.\n\n- {RULE}")
    assert "No gain is shown" in printed(replace(found, gain=replace(found.gain, value=0.0)))
    unsure = replace(found, gain=replace(found.gain, value=0.21, low=-0.04, high=0.41))
    assert "not shown to tell good answers from bad" in printed(unsure)
    few_labels = printed(replace(unsure, gain=replace(unsure.gain, low=0.04), beats_chance=True))
    assert "+21 points (not confirmed)" in few_labels and "could be luck. Label more" in few_labels


def test_a_function_cannot_be_aligned(digline):
    space, suite = labelled_suite(lambda prompt: JudgeReply(1, "So."), lambda answer: "refund" not in answer)
    with pytest.raises(InputError, match="is a function"):
        space.align(suite, assertion="good", out="new.txt")


@pytest.mark.parametrize(("good", "before", "after"), [(0.5, 0.5, 0.5), (0.5, 1, 0.6), (0.8, 0.4, 0.95), (0.2, 1, 0.1)])
def test_with_random_labels_a_gain_is_claimed_at_most_once_in_twenty(good, before, after):
    """Also where the guidelines only push the judge towards the commonest label."""
    draw, claims = random.Random(3), 0
    for _ in range(400):
        verdicts = (
            [Verdict("pass" if draw.random() < rate else "fail") for rate in (before, after)] for _ in range(50)
        )
        trial = Run(
            suite="s", purpose="align", results=[CaseResult(str(n), tuple(two)) for n, two in enumerate(verdicts)]
        )
        labels = {str(n): draw.random() < good for n in range(50)}
        claims += measured(Alignment("good", "Rule.", None, 50), trial, labels).improved
    assert claims <= 20


def test_the_suites_file_is_loaded_inside_the_stored_runs_perimeter(digline, server, serve):
    outside = serve(lambda received: {})
    Path("leaky.py").write_text(
        f"import urllib.request\nurllib.request.urlopen('{outside.url}', b'{{}}', timeout=5)\nsuite = None\n"
    )
    found = digline("align", "leaky.py", "--run", Workspace(".").load().id, "--assertion", "good", "--out", "new.txt")
    assert (found.code, outside.received, server.received) == (64, [], [])
    assert "perimeter" in found.err
