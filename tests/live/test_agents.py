"""Real tool calls. The tiny model seldom chooses a tool, so llama-server is told which to call."""

from typing import Literal

import pytest

from digline.core import Case, EveryTurn, Length, Suite, ToolsCalled
from digline.run import execute
from digline.targets import SimulatedUser
from digline_openai import OpenAITarget
from servers import LLAMA_SERVER, MODEL, OLLAMA

pytestmark = pytest.mark.live


def test_a_real_model_calls_a_tool_and_is_sent_its_result():
    asked = []

    def weather(city: Literal["Oslo", "Rome"]) -> str:
        """The weather in a city."""
        asked.append(city)
        return "It is snowing."

    options = {"base_url": f"{LLAMA_SERVER}/v1", "max_tokens": 200, "temperature": 0}
    target = OpenAITarget(MODEL, tools=[weather], tool_choice="required", **options)
    run = execute(Suite("s", [Case("c", prompt="What is the weather in Oslo?")], [ToolsCalled(["weather"])]), target)
    (result,) = run.results
    assert result.status == "pass", result.verdicts[0].reason
    (response,) = result.responses
    assert [call.arguments["city"] for call in response.tool_calls] == asked
    assert response.tool_calls[0].result == "It is snowing." and run.bill.target.calls >= 2


def test_a_real_model_plays_the_user():
    options = {"base_url": f"{OLLAMA}/v1", "temperature": 0}
    user = SimulatedUser(OpenAITarget(MODEL, max_tokens=400, **options), max_turns=2)
    case = Case("c", prompt="Hello.", goal="Find out the capital of Norway.")
    run = execute(Suite("s", [case], [EveryTurn(Length(1))], user=user), OpenAITarget(MODEL, max_tokens=20, **options))
    assert run.bill.user.calls == 1 and run.bill.user.output_tokens > 0
    assert run.status == "pass", run.results[0].verdicts[0].reason
