"""The model is tiny and its answers are noise, so these check shapes, counts and errors."""

import pytest

from digline.core import Case, ChoiceMatch, Decision, judge_prompt
from digline.run import Suite, execute
from digline.targets import ModelError, ModelPrice, Pricing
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
