"""The model is tiny and its answers are noise, so these check shapes, counts and errors."""

import pytest

from digline.core import Case, Decision, judge_prompt
from digline.targets import NO_KEY, ModelError, ModelPrice, Pricing
from digline_anthropic import AnthropicClaimJudge, AnthropicDecisionTarget, AnthropicJudge, AnthropicTarget
from servers import LLAMA_SERVER, MODEL, OLLAMA

pytestmark = pytest.mark.live

OPTIONS = {"api_key": NO_KEY, "max_tokens": 8, "pricing": Pricing({MODEL: ModelPrice(1, 1)})}
HELLO = Case("hello", prompt="Say hello.")
both_servers = pytest.mark.parametrize("url", [OLLAMA, LLAMA_SERVER], ids=["ollama", "llama-server"])


@both_servers
def test_a_target_counts_the_same_prompt_alike_when_it_is_cached(url):
    target = AnthropicTarget(MODEL, system="Be brief.", base_url=url, extra_body={"temperature": 0}, **OPTIONS)
    first, second = target(HELLO), target(HELLO)
    assert first.output.strip()
    assert first.usage["input_tokens"] == second.usage["input_tokens"] > 10
    assert 1 <= first.usage["output_tokens"] <= 8
    assert first.cost_usd == pytest.approx((first.usage["input_tokens"] + first.usage["output_tokens"]) / 1e6)


@both_servers
@pytest.mark.parametrize("role", [AnthropicJudge, AnthropicClaimJudge])
def test_a_judge_with_no_room_for_a_verdict_is_an_error_and_is_billed(url, role):
    judge = role(MODEL, base_url=url, **OPTIONS | {"max_tokens": 2})
    with pytest.raises(ModelError) as caught:
        judge(judge_prompt("Grade it.", rubric="Polite.", context=["It is red."], output="It is red."))
    assert "HTTP" not in str(caught.value)
    assert (judge.calls, judge.unpriced_calls) == (1, 0)
    assert judge.spent_usd > 0


@both_servers
def test_a_decision_target_gives_no_probabilities(url):
    case = Case("sky", decision=Decision("Is the sky blue?", {"yes": None, "no": None}))
    try:
        response = AnthropicDecisionTarget(MODEL, base_url=url, **OPTIONS)(case)
    except ModelError as error:
        assert "cut off" in str(error)
    else:
        assert response.usage["input_tokens"] > 10
        assert response.decision is None or response.decision.probabilities is None


@both_servers
def test_a_base_url_that_ends_in_v1_gets_advice(url):
    with pytest.raises(ModelError, match=r"HTTP 404.*Leave /v1 out"):
        AnthropicTarget(MODEL, base_url=f"{url}/v1", **OPTIONS)(HELLO)


def test_ollama_names_a_model_that_it_does_not_have():
    with pytest.raises(ModelError, match="'absent' not found"):
        AnthropicTarget("absent", base_url=OLLAMA, **OPTIONS)(HELLO)


def test_llama_server_refuses_a_prompt_over_its_context():
    with pytest.raises(ModelError, match="context size"):
        AnthropicTarget(MODEL, base_url=LLAMA_SERVER, **OPTIONS)(Case("long", prompt="word " * 9000))
