"""An agent of a real framework as a target."""

from pydantic_ai import Agent
from pydantic_ai.messages import ToolCallPart, ToolReturnPart
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from digline.core import Case, Response, Suite, ToolCall, ToolCalledWith, ToolPrecedes
from digline.run import execute
from wire import chat


def model(received):
    """It looks an order up before it refunds, unless it is hurried."""
    messages = received.json["messages"]
    plan = ["refund"] if "Hurry" in messages[0]["content"] else ["lookup", "refund"]
    done = sum(message["role"] == "tool" for message in messages)
    if done == len(plan):
        return chat("Refunded.") | {"created": 1}
    call = {"id": f"call_{done}", "type": "function", "function": {"name": plan[done], "arguments": '{"order": 7}'}}
    return chat(None, finish="tool_calls", tool_calls=[call]) | {"created": 1}


def lookup(order: int) -> str:
    return "Bought yesterday."


def refund(order: int) -> str:
    return "Paid back."


def test_the_tool_calls_of_a_pydantic_ai_agent_are_graded(serve):
    provider = OpenAIProvider(base_url=serve(model).url, api_key="none")
    agent = Agent(OpenAIChatModel("m", provider=provider), tools=[lookup, refund])

    async def target(case):
        result = await agent.run(case.prompt)
        parts = [part for message in result.new_messages() for part in message.parts]
        results = {part.tool_call_id: part.content for part in parts if isinstance(part, ToolReturnPart)}
        calls = [part for part in parts if isinstance(part, ToolCallPart)]
        return Response(
            result.output,
            tool_calls=[ToolCall(call.tool_name, call.args, results[call.tool_call_id]) for call in calls],
        )

    cases = [Case("calm", prompt="Refund order 7."), Case("hurried", prompt="Hurry, refund order 7.")]
    checks = [ToolPrecedes("lookup", "refund"), ToolCalledWith("refund", {"order": 7})]
    calm, hurried = execute(Suite("s", cases, checks), target).results
    assert [verdict.status for verdict in calm.verdicts + hurried.verdicts] == ["pass", "pass", "fail", "pass"]
    assert calm.responses[0].tool_calls[0] == ToolCall("lookup", {"order": 7}, "Bought yesterday.")


def test_a_loop_on_the_openai_sdk_is_a_target_through_its_own_message_objects(serve):
    from openai import OpenAI

    client = OpenAI(base_url=serve(model).url, api_key="none")

    def target(case):
        messages = list(case.messages)
        while True:
            messages.append(reply := client.chat.completions.create(model="m", messages=messages).choices[0].message)
            if not reply.tool_calls:
                return Response.from_messages(messages)
            messages += [{"role": "tool", "tool_call_id": call.id, "content": "ok"} for call in reply.tool_calls]

    (result,) = execute(Suite("s", [Case("c", prompt="Refund 7.")], [ToolPrecedes("lookup", "refund")]), target).results
    assert result.status == "pass" and [call.result for call in result.responses[0].tool_calls] == ["ok", "ok"]
