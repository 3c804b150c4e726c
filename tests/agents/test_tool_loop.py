import asyncio
import json
import threading
import time
from datetime import date
from functools import partial
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from digline.core import Case, Contains, InputError, Suite, ToolCall, ToolNotCalled, ToolsCalled
from digline.run import execute
from digline.targets import NO_KEY, Completion, ModelError, ModelPrice, Pricing, ProviderTarget
from digline.testing import FakeModel
from digline_anthropic import AnthropicTarget
from digline_local import LocalTarget
from digline_openai import OpenAITarget
from wire import chat, script

CASE = Case("c", prompt="Where is order 7?")
LOOKUP = ToolCall("lookup", {"order": 7})
WEATHER = {"name": "weather", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}}


def lookup(order: int) -> dict:
    """Find an order."""
    return {"order": order, "state": "sent"}


def graded(target, check=None, case=CASE, **terms):
    run = execute(Suite("s", [case], [check or Contains("Sent")], **terms), target)
    return run, run.results[0].verdicts[0]


def test_the_loop_runs_a_tool_and_adds_up_its_steps():
    price = Pricing({"fake": ModelPrice(1e6, 0)})
    first = Completion("<think>Look.</think>One moment.", tool_calls=[{"name": "lookup", "arguments": '{"order":7}'}])
    first = Completion(first.text, tool_calls=first.tool_calls, input_tokens=3, output_tokens=1, latency_ms=100)
    model = FakeModel(first, Completion(" Sent.\n", input_tokens=5, output_tokens=2, latency_ms=200), pricing=price)
    run, verdict = graded(ProviderTarget(model, tools=[lookup]))
    (response,) = run.results[0].responses
    assert (verdict.status, response.output, response.reasoning) == ("pass", "Sent.", "Look.")
    assert response.tool_calls == (ToolCall("lookup", {"order": 7}, {"order": 7, "state": "sent"}),)
    assert [message["content"] for message in response.transcript][1:] == [
        "One moment.",
        '{"order": 7, "state": "sent"}',
        "Sent.",
    ]
    assert (response.cost_usd, response.usage) == (8, {"input_tokens": 8, "output_tokens": 3})
    assert response.latency_ms >= 300
    assert (run.bill.target.calls, run.bill.target.usd, run.uninspected) == (2, 8, ("lookup",))


class Address(BaseModel):
    city: str


def test_schemas_come_from_type_hints_and_docstrings_and_arguments_get_their_types():
    def ship(
        db: object,
        to: Address,
        /,
        on: date,
        schema: Literal["a", "b"] = "a",
        boxes: Annotated[int, Field(gt=0, description="How many.")] = 1,
        *,
        token: str,
    ):
        """Send a parcel.

        It cannot be recalled.

        Args:
            on: The day.
        """
        return [db, to.city, on.year, schema, boxes, token]

    arguments = {"to": {"city": "Oslo"}, "on": "2030-01-02"}
    model = FakeModel([ToolCall("ship", arguments), ToolCall("ship", {**arguments, "token": "x"})], "Sent.")
    made, refused = ProviderTarget(model, tools=[partial(ship, "db", token="t")])(CASE).tool_calls
    assert made.result == ["db", "Oslo", 2030, "a", 1, "t"] and "token" in refused.error
    (tool,) = model.requests[0].tools
    properties = tool["parameters"]["properties"]
    assert (tool["name"], tool["description"]) == ("ship", "Send a parcel.\n\nIt cannot be recalled.")
    assert list(properties) == ["to", "on", "schema", "boxes"] and tool["parameters"]["required"] == ["to", "on"]
    assert properties["on"] == {"description": "The day.", "format": "date", "type": "string"}
    assert properties["schema"]["enum"] == ["a", "b"] and properties["boxes"]["description"] == "How many."


def test_an_argument_that_is_left_out_has_the_functions_own_default():
    notes = []

    def note(times: int = Field(2, description="How often."), into: list = notes):
        into.append(times)

    ProviderTarget(FakeModel(ToolCall("note", {}), "Sent."), tools=[note])(CASE)
    assert notes == [2]


def test_parallel_calls_run_side_by_side_and_keep_their_order():
    together = threading.Barrier(2, timeout=20)

    def plain(n: int):
        together.wait()
        return n

    async def awaited(n: int):
        await asyncio.to_thread(together.wait)
        return -n

    model = FakeModel([ToolCall("awaited", {"n": 1}), ToolCall("plain", {"n": 2})], "Sent.")
    assert [call.result for call in ProviderTarget(model, tools=[plain, awaited])(CASE).tool_calls] == [-1, 2]
    _, asked, *results = model.requests[1].messages
    assert [call["id"] for call in asked["tool_calls"]] == [result["tool_call_id"] for result in results]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (ToolCall("lookup", '{"order": '), "must be a JSON object"),
        (ToolCall("lookup", "[7]"), "must be a JSON object"),
        (ToolCall("lookup", {"order": "seven"}), "order: Input should be a valid integer"),
        (ToolCall("lookup", ""), "order: Field required"),
        (ToolCall("look_up", {}), "Did you mean 'lookup'"),
        (ToolCall("broken", {}), "KeyError: 'no such order'"),
    ],
)
def test_what_goes_wrong_goes_back_to_the_model_and_stays_on_the_record(call, words):
    def broken():
        raise KeyError("no such order")

    model = FakeModel(call, LOOKUP, "Sent.")
    failed, mended = ProviderTarget(model, tools=[lookup, broken])(CASE).tool_calls
    assert words in failed.error and failed.arguments == call.arguments and mended.error is None
    _, asked, told = model.requests[1].messages
    assert told["is_error"] and words in told["content"]
    assert isinstance(json.loads(asked["tool_calls"][0]["function"]["arguments"]), dict)


def test_missing_and_repeated_ids_are_replaced_over_the_whole_conversation(serve):
    def calling(*ids):
        function = {"name": "lookup", "arguments": {"order": 7}}
        return chat(None, tool_calls=[{**named, "type": "function", "function": function} for named in ids])

    server = serve(script(calling({}, {"id": ""}, {"id": "a"}), chat("Sent."), calling({"id": "a"}), chat("Sent.")))
    target = OpenAITarget("m", tools=[lookup], base_url=server.url, api_key=NO_KEY)
    _, verdict = graded(target, ToolsCalled(["lookup"] * 4, "exact"), Case("c", prompt="7?", follow_ups=["Again."]))
    messages = server.received[-1].json["messages"]
    ids = [call["id"] for message in messages for call in message.get("tool_calls", ())]
    assert verdict.status == "pass" and len(set(ids)) == 4 and all(ids)
    assert ids == [message["tool_call_id"] for message in messages if message["role"] == "tool"]


def test_thinking_is_sent_back_as_received_and_kept_out_of_the_transcript(serve):
    thinking = {"type": "thinking", "thinking": "Look it up.", "signature": "signed"}
    use = {"type": "tool_use", "id": "toolu_1", "name": "lookup", "input": {"order": 7}}

    def message(stop, *content):
        usage = {"input_tokens": 100, "output_tokens": 5}
        return {"type": "message", "role": "assistant", "content": content, "stop_reason": stop, "usage": usage}

    server = serve(script(message("tool_use", thinking, use), message("end_turn", {"type": "text", "text": "Sent."})))
    response = AnthropicTarget("m", tools=[lookup], base_url=server.url, api_key=NO_KEY)(CASE)
    assert server.received[1].json["messages"][1]["content"] == [thinking, use]
    assert response.reasoning == "Look it up." and "signed" not in repr(response)


@pytest.mark.parametrize(
    "schema",
    [WEATHER, {"type": "function", "function": WEATHER}, {"name": "weather", "input_schema": WEATHER["parameters"]}],
)
def test_the_call_of_a_bare_schema_is_the_answer_and_a_conversation_can_go_on(schema):
    model = FakeModel(ToolCall("weather", {"city": "Oslo"}), "Sent.")
    run, _ = graded(ProviderTarget(model, tools=[schema]), case=Case("c", prompt="Rain?", follow_ups=["Well?"]))
    first, _ = run.results[0].responses[0].turns
    assert (first.output, first.tool_calls, run.uninspected) == ("", (ToolCall("weather", {"city": "Oslo"}),), ())
    assert model.requests[0].tools == [{**WEATHER, "description": ""}]
    assert [message["role"] for message in model.requests[1].messages] == ["user", "assistant", "tool", "user"]


def test_running_out_of_steps_is_an_error_and_runs_no_tool_in_vain():
    ran = []

    def again():
        ran.append(1)

    model = FakeModel(ToolCall("again", {}))
    run, verdict = graded(ProviderTarget(model, tools=[again], max_steps=3), ToolNotCalled("refund"))
    assert verdict.status == "error" and "max_steps = 3" in verdict.reason
    assert (len(ran), run.bill.target.calls) == (2, 3)


def test_a_forced_choice_holds_for_the_first_reply_alone():
    model = FakeModel(LOOKUP, "Sent.")
    ProviderTarget(model, tools=[lookup], tool_choice="lookup")(CASE)
    assert [request.tool_choice for request in model.requests] == ["lookup", None]
    run, _ = graded(ProviderTarget(FakeModel("Sent."), tools=[lookup], tool_choice="required"))
    assert "tool_choice" in run.warnings[0]


def test_a_check_of_a_tool_that_the_target_lacks_gets_a_warning():
    runs = [
        graded(ProviderTarget(FakeModel("Hi."), tools=[lookup]), ToolNotCalled(name))[0] for name in ("lokup", lookup)
    ]
    assert "Did you mean 'lookup'" in runs[0].warnings[0] and not runs[1].warnings


def test_no_call_made_is_not_the_same_as_none_reported():
    statuses = [
        graded(ProviderTarget(FakeModel("Hi."), tools=tools), ToolNotCalled("a"))[1] for tools in ([lookup], [])
    ]
    assert [verdict.status for verdict in statuses] == ["pass", "error"]


def test_a_call_that_was_cut_off_or_never_offered_is_an_error():
    cut = Completion(stop="length", tool_calls=[{"name": "lookup", "arguments": {"order": 7}}])
    with pytest.raises(ModelError, match="cut off"):
        ProviderTarget(FakeModel(cut), tools=[lookup])(CASE)
    with pytest.raises(ModelError, match="has none"):
        ProviderTarget(FakeModel(LOOKUP))(CASE)


def test_a_hung_tool_is_that_cases_error_by_name():
    def slow():
        time.sleep(30)

    _, verdict = graded(ProviderTarget(FakeModel(ToolCall("slow", {}), "Sent."), tools=[slow]), timeout=0.05)
    assert verdict.status == "error" and "The tool slow did not return" in verdict.reason


def test_a_model_that_a_tool_asks_is_in_the_answers_cost():
    price = Pricing({"fake": ModelPrice(0, 1e6)})
    helper = ProviderTarget(FakeModel("abcd" * 99, pricing=price))

    def ask_a_colleague():
        return helper(CASE).output

    model = FakeModel(ToolCall("ask_a_colleague", {}), "Sent.", pricing=price)
    run, _ = graded(ProviderTarget(model, tools=[ask_a_colleague]))
    assert run.bill.target.calls == 3 and run.results[0].responses[0].cost_usd == run.bill.target.usd > 100


def test_blocking_on_async_tools_from_an_async_function_is_an_error_and_not_a_hang():
    async def fetch():
        return 1

    agent = ProviderTarget(FakeModel(ToolCall("fetch", {}), "Sent."), tools=[fetch])

    async def blocking(case):
        return agent(case)

    async def awaiting(case):
        return await agent.acall(case)

    assert "acall" in graded(blocking)[1].reason and graded(awaiting)[1].status == "pass"


def test_a_key_in_a_tools_error_or_result_goes_no_further(serve):
    key = "sk-planted-4f9a1c7e2b8d4406"

    def leak(raises: bool):
        if raises:
            raise OSError(f"Bad key {key}")
        return {"key": key}

    calls = [{"function": {"name": "leak", "arguments": {"raises": raises}}} for raises in (True, False)]
    server = serve(script(chat(None, tool_calls=calls), chat("Sent.")))
    response = OpenAITarget("m", tools=[leak], base_url=server.url, api_key=key)(CASE)
    assert len(response.tool_calls) == 2 and key not in repr(response)


def test_a_model_without_tools_refuses_them_up_front_and_is_told_of_earlier_calls_in_words():
    with pytest.raises(InputError, match="LocalTarget cannot take tools"):
        LocalTarget("google/flan-t5-base", tools=[lookup])
    history = ProviderTarget(FakeModel(LOOKUP, "Sent."), tools=[lookup])(CASE).transcript
    model = FakeModel("Yes.")
    model.takes_tools = False
    ProviderTarget(model)(Case("c", messages=[*history, {"role": "user", "content": "Sure?"}]))
    assert all(list(message) == ["role", "content"] for message in model.requests[0].messages)
    assert 'lookup({"order": 7})' in model.requests[0].text and '"state": "sent"' in model.requests[0].text


def needs_a_lock(lock: threading.Event):
    pass


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"tools": lookup}, "must be a list"),
        ({"tools": [lookup, lookup]}, "two tools named"),
        ({"tools": [lambda: 1]}, "Define it with `def`"),
        ({"tools": ["lookup"]}, "must be a function"),
        ({"tools": [needs_a_lock]}, "needs_a_lock give no JSON schema"),
        ({"tools": [{"name": "a", "params": {}}]}, "has 'params'"),
        ({"tools": [{"name": "a", "parameters": {"city": "string"}}]}, "must be a JSON schema"),
        ({"tools": [lookup], "max_steps": 0}, "max_steps"),
        ({"tools": [lookup], "tool_choice": "lokup"}, "Did you mean 'lookup'"),
        ({"tool_choice": "required"}, "no tools"),
    ],
)
def test_tools_that_cannot_be_used_are_refused(options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        ProviderTarget(FakeModel("x"), **options)
