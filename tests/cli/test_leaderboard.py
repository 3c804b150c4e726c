"""Audits from the command line: breakdowns, errors, samples, a leaderboard, baselines and thresholds."""

import csv
import json
import shutil
from pathlib import Path

import pytest

MODELS = """
from itertools import count
from digline.core import Answer, Response

calls = count()

def number(case):
    return int(case.id[1:])

def sure(choice, p, cost):
    other = "no" if choice == "yes" else "yes"
    return Response(choice, decision=Answer(choice, {choice: p, other: 1 - p}), cost_usd=cost)

def small(case):
    return sure("yes", 0.95, 0.001) if number(case) % 4 else sure("no", 0.6, 0.001)

def large(case):
    return sure("yes", 0.9, 0.02)

def shy(case):
    if number(case) % 2:
        raise RuntimeError("I would rather not.")
    return "yes"

def moody(case):
    return "no" if next(calls) % 4 == 0 else "yes"
"""


@pytest.fixture
def audit(digline):
    decision = {"instructions": "Guilty?", "criteria": {"yes": None, "no": None}, "accepted": ["yes"]}
    pack = [{"name": f"q{n}", "decision": decision, "metadata": {"court": f"court {n % 2}"}} for n in range(200)]
    Path("pack.json").write_text(json.dumps(pack))
    Path("models.py").write_text(MODELS)

    def run(models, *arguments):
        targets = [part for name in models.split() for part in ("--target", f"python:models.py:{name}")]
        return digline("audit", "pack.json", *targets, *arguments)

    return run


def flat(result):
    return " ".join(result.out.split())


def test_a_breakdown_reaches_the_terminal_the_json_and_the_report(audit, digline):
    out = flat(audit("small", "--by", "court"))
    assert "court 0 50% of 100 court 1 100% of 100" in out and out.endswith("--by court")
    assert audit("small", "--by", "court", "--json").json["targets"][0]["by"]["court"]["court 0"]["right"] == 50
    assert "50% of 100" in digline("report", "--by", "court", "--format", "markdown").out
    assert "Accuracy by court" in digline("report", "--by", "court", "--out", "-").out


def test_an_unknown_field_is_refused_before_anything_is_asked(audit, digline):
    result = audit("small", "--by", "cuort")
    assert result.code == 64 and "Did you mean 'court'" in result.err and not digline("list", "--json").json["runs"]


def test_a_field_that_only_other_questions_have_does_not_cost_a_partial_audit_its_table(audit):
    pack = json.loads(Path("pack.json").read_text())
    Path("pack.json").write_text(json.dumps([*pack[:-1], pack[-1] | {"metadata": {"rare": "x"}}]))
    result = audit("small", "--by", "rare", "--limit", 4)
    assert result.code == 0 and "There is no breakdown by rare" in flat(result)


def test_the_least_accuracy_is_the_one_in_the_table(audit, digline):
    assert audit("shy", "--min-accuracy", "0.8").code == 2
    result = audit("shy", "--min-accuracy", "0.8", "--errors", "wrong", "--json")
    assert (result.code, result.json["targets"][0]["accuracy"]) == (1, 0.5)
    options = ("--samples", 4, "--concurrency", 1, "--json", "--min-accuracy")
    assert audit("moody", *options, "0.76").code == 1
    result = audit("moody", *options, "0.75")
    (entry,) = result.json["targets"]
    assert (result.code, entry["accuracy"], entry["run_assertions"][0]["score"]) == (0, 0.75, 0.75)
    assert digline("rejudge").code == 0


def test_a_leaderboard_takes_runs_from_different_audits(audit, digline):
    first, second = (audit(models, "--json").json["audit"] for models in ("small shy", "small large"))
    data = digline("diff", first, second, "--errors", "wrong", "--json").json
    names = [f"python:models.py:{name}" for name in ("large", f"small ({first}-1)", f"small ({second}-1)", "shy")]
    assert data["ranking"] == names and len(data["contrasts"]) == 6
    assert digline("report", first, second).code == 0


def test_calibration_before_comes_from_the_baselines_run_while_that_is_here(audit, digline):
    first = audit("small large", "--json").json["audit"]
    digline("promote")
    Path("models.py").write_text(MODELS.replace('return sure("yes", 0.9, 0.02)', "return small(case)"))
    result = audit("small large", "--compare")
    assert result.code == 1 and "large: accuracy 100% → 75%, on 200 questions. Brier score 0.020 → 0.184" in flat(
        result
    )
    assert "Brier score 0.020 → 0.184" in digline("report", "--compare", "--format", "markdown").out
    assert "0.020" not in digline("report", "--compare", "--redacted", "--format", "markdown").out
    for folder in Path(".digline/default/runs").glob(f"{first}*"):
        shutil.rmtree(folder)
    assert "Brier score unknown → 0.184" in flat(audit("small large", "--compare"))


def test_thresholds(audit, digline):
    audit("large small")
    data = digline("thresholds", "--max-error", "0.05", "--json").json
    assert [(entry["threshold"], entry["coverage"]) for entry in data["targets"]] == [(0.9, 1), (0.95, 0.75)]
    assert data["cascades"][0]["cost_usd"] == pytest.approx(0.006)
    result = digline("thresholds")
    assert result.code == 0 and "small: trust it at 0.95 or more" in flat(result)
    assert "Cascades" not in result.out and "Cascades" in digline("thresholds", "--verbose").out
    refused = digline("thresholds", "--max-error", "5")
    assert refused.code == 64 and "such as 0.05" in refused.err


def edit_pack(change):
    pack = json.loads(Path("pack.json").read_text())
    change(pack)
    Path("pack.json").write_text(json.dumps(pack))


def board(digline, *runs):
    result = digline("report", *runs, "--format", "csv")
    assert result.code == 0, result.err
    return list(csv.DictReader(result.out.removeprefix("\ufeff").splitlines()))


def test_a_leaderboard_has_names_ranks_ties_and_no_case(audit, digline):
    named = ["Small 1/2=python:models.py:small", "@twin=python:models.py:small", "<b>Large=python:models.py:large"]
    assert "Small 1/2" in audit("shy", *(part for spec in named for part in ("--target", spec))).out
    audit("moody", "--limit", 5)
    rows = board(digline)
    columns = ("rank", "tied", "target", "accuracy_percent", "low_percent", "high_percent", "best_rank", "worst_rank")
    assert [[row[name] for name in columns] for row in rows] == [
        ["1", "False", "<b>Large", "100.0", "98.1", "100.0", "1", "1"],
        ["2", "True", "Small 1/2", "75.0", "68.6", "80.5", "2", "3"],
        ["2", "True", "'@twin", "75.0", "68.6", "80.5", "2", "3"],
        ["4", "False", "python:models.py:shy", "50.0", "43.1", "56.9", "4", "4"],
    ]
    text = digline("report", "--leaderboard", "--format", "markdown").out
    assert "| 2= | Small 1/2 | 75.0% | 68.6% to 80.5% | 150 of 200 |" in text and "Incomplete" not in text
    assert "is a tie" in text
    assert digline("report", "--leaderboard").code == 0
    page = Path("digline-leaderboard.html").read_text()
    assert len(page) < 40_000 and "&lt;b&gt;Large" in page
    assert not any(word in page for word in ("Guilty", "q199", "rather not", "Go to the cases"))
    assert digline("report", "--leaderboard", "--compare").code == 64
    assert digline("report", "--leaderboard", "--format", "junit").code == 64


def test_a_leaderboard_is_of_the_pack_that_was_run_last_and_explains_only_a_tie_that_it_has(audit, digline):
    audit("small")
    Path("other.json").write_text(json.dumps(json.loads(Path("pack.json").read_text())[:3]))
    digline("audit", "other.json", "--target", "python:models.py:large")
    text = digline("report", "--leaderboard", "--format", "markdown").out
    assert "3 of 3" in text and "small" not in text and "a tie" not in text


def test_an_audit_of_open_answers_shows_what_was_answered(audit, digline):
    Path("open.json").write_text(
        json.dumps([{"name": "q0", "test_prompt": "Capital?", "expected": "Oslo", "grade": "token_f1"}])
    )
    Path("open.py").write_text("def answer(case):\n    return 'Bergen'")
    assert "Bergen" in digline("audit", "open.json", "--target", "python:open.py:answer", "--verbose").out


@pytest.mark.parametrize("target", ["=python:models.py:small", "Small=", "small=python:models.py:large"])
def test_a_name_needs_a_spec_and_is_given_once(audit, target):
    assert audit("", "--target", "small=python:models.py:small", "--target", target).code == 64


def test_older_models_stay_on_the_questions_that_are_the_same(audit, digline):
    old = audit("small", "--json").json["audit"]
    edit_pack(lambda pack: (pack[0]["decision"].update(instructions="At fault?"), pack.pop(4)))
    new = audit("large", "--json").json["audit"]
    data = digline("diff", old, new, "--json").json
    assert (data["questions"], data["caveats"][1]) == (198, {"kind": "cases_edited", "names": ["q0"]})
    assert digline("report", old, new, "--redacted").code == 64

    edit_pack(lambda pack: pack[1]["decision"].update(accepted=["no"]))
    new = audit("large", "--json").json["audit"]
    assert digline("diff", old, new).code == 64
    assert [(row["right"], row["questions"]) for row in board(digline)] == [("197", "197"), ("149", "197")]
    assert "3 more are left out" in digline("report", "--leaderboard", "--format", "markdown").out


def test_only_what_changed_is_asked_again_of_models_from_different_audits(audit, digline):
    counted = (
        "\ndef {0}(case):\n    with open('{0}.log', 'a') as log:\n        log.write(case.id + ' ')\n    return 'yes'\n"
    )
    Path("models.py").write_text("".join(map(counted.format, ("one", "two", "three"))))
    audit("one")
    audit("two")
    edit_pack(lambda pack: (pack[7]["decision"].update(instructions="At fault?"), pack.pop(4)))
    assert audit("one two", "--resume").code == 0
    assert [Path(f"{name}.log").read_text().split()[200:] for name in ("one", "two")] == [["q7"], ["q7"]]
    assert [row["questions"] for row in board(digline)] == ["199", "199"]
    audit("three")
    assert audit("one three", "--resume").code == 0
    assert len(Path("one.log").read_text().split()) == 201
