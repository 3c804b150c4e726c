"""The model is tiny and its answers are noise, so these check shapes, counts and errors."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from digline.core import Case, ChoiceMatch, Decision, judge_prompt
from digline.run import Suite, execute
from digline.targets import ModelError, ModelPrice, Pricing
from digline.workspace import Workspace
from digline_systemone import SystemOneClaimJudge, SystemOneDecisionTarget, SystemOneJudge, SystemOneTarget
from servers import MODEL, OLLAMA, SYSTEM_ONE

pytestmark = pytest.mark.live

OPTIONS = {"base_url": SYSTEM_ONE, "pricing": Pricing({MODEL: ModelPrice(1, 0)})}
GUILTY = Decision("Was the defendant found guilty?", {"yes": "Found guilty", "no": None}, accepted=["no"])
CASE = Case("verdict", decision=GUILTY, documents=["The court acquitted the defendant."])


def test_a_decision_target():
    response = SystemOneDecisionTarget.ollama(MODEL, **OPTIONS)(CASE)
    assert list(response.decision.probabilities) == ["yes", "no"]
    assert sum(response.decision.probabilities.values()) == pytest.approx(1, abs=0.01)
    assert response.cost_usd == pytest.approx(response.usage["input_tokens"] / 1e6)


def test_a_classifier():
    target = SystemOneTarget(MODEL, prompt="Ruling: {text}", decision=GUILTY, **OPTIONS)
    assert target(Case("a", {"text": "Acquitted."})).output in ("yes: Found guilty", "no")


@pytest.mark.parametrize("role", [SystemOneJudge, SystemOneClaimJudge])
def test_a_judge_computes_a_verdict_or_says_that_the_model_gave_none(role):
    judge = role(MODEL, **OPTIONS)
    try:
        reply = judge(judge_prompt("Grade it.", rubric="True.", context=["It is red."], output="It is red. It is big."))
    except ModelError as error:
        assert "uniform distribution" in str(error)
    else:
        assert reply.reason.startswith("Computed")
        assert reply.total == 2 if role is SystemOneClaimJudge else 0 <= reply.score <= 1
    assert (judge.calls, judge.unpriced_calls) == (1, 0)


def test_a_run_says_that_another_model_answered():
    suite = Suite(name="live", cases=[CASE], assertions=[ChoiceMatch()])
    run = execute(suite, SystemOneDecisionTarget("absent", base_url=SYSTEM_ONE))
    assert run.results[0].verdicts[0].status in ("pass", "fail")
    assert any("ignored the model's name" in warning for warning in run.warnings)


@pytest.mark.parametrize(
    ("case", "said"),
    [
        (Case("many", decision=Decision("Which?", {f"k{n}": None for n in range(27)})), "HTTP 400.*got 27"),
        (Case("long", decision=GUILTY, documents=["ë" * 33_000]), "HTTP 413.*64 KiB"),
    ],
)
def test_the_plain_constructor_leaves_limits_to_the_server(case, said):
    with pytest.raises(ModelError, match=said):
        SystemOneDecisionTarget(MODEL, **OPTIONS)(case)


def test_an_ollama_without_the_route_says_which_version_has_it():
    with pytest.raises(ModelError, match=r"HTTP 404.*0\.35 or later"):
        SystemOneDecisionTarget.ollama(MODEL, base_url=OLLAMA)(CASE)


def test_twelve_questions_on_each_of_five_documents_take_five_requests(digline):
    rulings = ["acquitted", "fined", "jailed", "warned", "released"]
    topics = ["money", "prison", "appeal", "theft", "fraud", "oaths", "costs", "rent", "custody", "harm", "tax", "bail"]
    decisions = [
        {"instructions": f"Does the ruling mention {topic}?", "criteria": {"yes": None, "no": None}, "accepted": ["no"]}
        for topic in topics
    ]
    scenarios = [
        {"name": word, "documents": [f"The defendant was {word}."], "decisions": decisions} for word in rulings
    ]
    Path("pack.json").write_text(json.dumps(scenarios))
    audit = ["audit", "pack.json", "--target", f"ollama:{MODEL}@{SYSTEM_ONE}", "--price", f"{MODEL}=1,0"]
    space, runs = Workspace("."), []
    for flags in (["--batch"], ["--limit", "12"]):
        assert digline(*audit, "--concurrency", "2", *flags).code == 0
        runs.append(space.load(space.runs()[0].id))
    batched, alone = runs
    assert (batched.bill.target.calls, alone.bill.target.calls) == (5, 12)
    assert [result.verdicts[0].status for result in batched.results][:12] == [
        result.verdicts[0].status for result in alone.results
    ]
    assert batched.counts["pass"] + batched.counts["fail"] == 60
    assert sum(result.responses[0].cost_usd for result in batched.results) == pytest.approx(batched.bill.target.usd)


@pytest.mark.parametrize(
    "decision",
    [
        Decision("Was he found guilty?", type="yes_no"),
        Decision("How hard is the sentence?", {"none": None, "light": "A fine", "hard": "Prison"}, type="levels"),
        Decision("Who is named?", {"court": None, "defendant": None, "jury": None}, type="multi"),
    ],
    ids=lambda decision: decision.type,
)
def test_the_server_takes_each_type_of_question(decision):
    try:
        answer = SystemOneDecisionTarget(MODEL, **OPTIONS)(replace(CASE, decision=decision)).decision
    except ModelError as error:
        assert "uniform distribution" in str(error)
    else:
        assert list(answer.chances or answer.probabilities) == list(decision.criteria)


def test_a_server_that_cannot_see_a_picture_does_not_answer_without_it():
    png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
    with pytest.raises(ModelError, match="does not support images"):
        SystemOneDecisionTarget.ollama(MODEL, **OPTIONS)(replace(CASE, images=[f"data:image/png;base64,{png}"]))
