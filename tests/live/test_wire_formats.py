"""The Responses API, tool calls and pictures on real servers. The tiny model's answers are noise."""

import pytest

from digline.core import Case, Decision
from digline.targets import NO_KEY, ModelError
from digline_anthropic import AnthropicTarget
from digline_openai import OpenAIDecisionTarget, OpenAIJudge, OpenAITarget
from servers import LLAMA_SERVER, MODEL, OLLAMA

pytestmark = pytest.mark.live
both_servers = pytest.mark.parametrize("url", [OLLAMA, LLAMA_SERVER], ids=["ollama", "llama-server"])
every_api = pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


def target_on(url, api, **options):
    if api == "anthropic":
        return AnthropicTarget(MODEL, base_url=url, api_key=NO_KEY, extra_body={"temperature": 0}, **options)
    return OpenAITarget(MODEL, api=api, base_url=f"{url}/v1", api_key=NO_KEY, temperature=0, **options)


@both_servers
def test_a_response_that_reaches_its_limit_is_marked(url):
    response = target_on(url, "responses", system="Be thorough.", max_tokens=3)(Case("c", prompt="Tell a long story."))
    assert response.output and (response.usage["output_tokens"], response.metadata) == (3, {"stop": "length"})


@both_servers
def test_the_other_roles_on_the_responses_api(url):
    def role(kind, **options):
        return kind(MODEL, api="responses", base_url=f"{url}/v1", api_key=NO_KEY, **options)

    judge = role(OpenAIJudge, max_tokens=2)
    with pytest.raises(ModelError, match="cut off"):
        judge("Grade this.")
    case = Case("c", documents=["He was acquitted."], decision=Decision("Guilty?", {"yes": None, "no": None}))
    assert judge.calls == 1 and role(OpenAIDecisionTarget, max_tokens=80)(case).metadata["asked_by"] == "text"


@both_servers
@every_api
def test_a_model_without_vision_never_answers_about_a_picture(url, api):
    with pytest.raises(ModelError, match="see pictures"):
        target_on(url, api, max_tokens=2)(Case("c", prompt="What is it?", images=[f"data:image/png;base64,{PIXEL}"]))


@both_servers
@every_api
def test_a_history_of_tool_calls_is_taken(url, api):
    call = {"id": "call_1", "type": "function", "function": {"name": "look_up", "arguments": '{"order": 7}'}}
    history = [
        {"role": "user", "content": "Where is order 7?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_1", "content": "It was shipped."},
        {"role": "assistant", "content": "It is on its way."},
        {"role": "user", "content": "Thanks."},
    ]
    assert target_on(url, api, max_tokens=3)(Case("c", messages=history)).output
