"""Tool calls and pictures in each API's wire format, and the ways in which servers depart from it."""

import base64
import json
from pathlib import Path

import pytest

from digline.core import Case, Contains, Decision, LlmRubric, Suite, ToolCall, ToolNotCalled
from digline.run import execute
from digline.targets import NO_KEY, ModelError
from digline.testing._server import Sent
from digline_anthropic import AnthropicDecisionTarget, AnthropicJudge, AnthropicTarget
from digline_bedrock import BedrockDecisionTarget, BedrockJudge, BedrockTarget
from digline_openai import OpenAIDecisionTarget, OpenAIJudge, OpenAITarget
from wire import chat, converse, error, responses, script

KEY = "sk-planted-4f9a1c7e2b8d4406"
ASK = Case("ask", prompt="Where are 7 and 8?")
VERDICT = '{"reason": "Fine.", "score": 1}'
PNG = b"\x89PNG\r\n\x1a\n made up"
ENCODED = base64.b64encode(PNG).decode()


def look_up(order: int) -> str:
    """Find an order."""
    if order == 8:
        raise KeyError("no such order")
    return "shipped"


class Chat:
    roles = (OpenAITarget, OpenAIJudge, OpenAIDecisionTarget)
    options = ()
    say = staticmethod(chat)
    picture = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{ENCODED}"}}  # noqa: RUF012
    forced = ("required", {"type": "function", "function": {"name": "look_up"}})

    @classmethod
    def role(cls, server, which=0, **options):
        return cls.roles[which]("m", **{"base_url": server.url, "api_key": NO_KEY, **dict(cls.options), **options})

    @staticmethod
    def call(*calls, cut=False):
        entries = [{"id": id, "type": "function", "function": {"name": "look_up", "arguments": a}} for id, a in calls]
        return chat(None, finish="length" if cut else "tool_calls", tool_calls=entries)

    @staticmethod
    def ids(body):
        """The ids of the calls, and those of the results."""
        calls = [call["id"] for message in body["messages"] for call in message.get("tool_calls", ())]
        return calls, [message["tool_call_id"] for message in body["messages"] if message["role"] == "tool"]

    @staticmethod
    def choice(body):
        return body.get("tool_choice")


class Responses(Chat):
    options = (("api", "responses"),)
    say = staticmethod(responses)
    picture = {"type": "input_image", "image_url": f"data:image/png;base64,{ENCODED}", "detail": "auto"}  # noqa: RUF012
    forced = ("required", {"type": "function", "name": "look_up"})

    @staticmethod
    def call(*calls, cut=False):
        items = [{"type": "function_call", "call_id": id, "name": "look_up", "arguments": a} for id, a in calls]
        ending = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}} if cut else {}
        return responses(None, *items, **ending)

    @staticmethod
    def ids(body):
        kinds = ("function_call", "function_call_output")
        return tuple([item["call_id"] for item in body["input"] if item.get("type") == kind] for kind in kinds)


def message(*blocks, stop="end_turn"):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return {"content": content, "stop_reason": stop, "usage": {"input_tokens": 100, "output_tokens": 10}}


def blocks_in(body):
    return [block for turn in body["messages"] if isinstance(turn["content"], list) for block in turn["content"]]


class Anthropic(Chat):
    roles = (AnthropicTarget, AnthropicJudge, AnthropicDecisionTarget)
    say = staticmethod(message)
    picture = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": ENCODED}}  # noqa: RUF012
    forced = ({"type": "any"}, {"type": "tool", "name": "look_up"})

    @staticmethod
    def call(*calls, cut=False):
        uses = [{"type": "tool_use", "id": id, "name": "look_up", "input": a} for id, a in calls]
        return message(*uses, stop="max_tokens" if cut else "tool_use")

    @staticmethod
    def ids(body):
        return tuple([block[name] for block in blocks_in(body) if name in block] for name in ("id", "tool_use_id"))


class Converse(Chat):
    roles = (BedrockTarget, BedrockJudge, BedrockDecisionTarget)
    say = staticmethod(converse)
    picture = {"image": {"format": "png", "source": {"bytes": ENCODED}}}  # noqa: RUF012
    forced = ({"any": {}}, {"tool": {"name": "look_up"}})

    @staticmethod
    def call(*calls, cut=False):
        uses = [{"toolUse": {"toolUseId": id, "name": "look_up", "input": a}} for id, a in calls]
        return converse(*uses, stop="max_tokens" if cut else "tool_use")

    @staticmethod
    def ids(body):
        kinds = ("toolUse", "toolResult")
        return tuple([block[kind]["toolUseId"] for block in blocks_in(body) if kind in block] for kind in kinds)

    @staticmethod
    def choice(body):
        return body["toolConfig"].get("toolChoice")


@pytest.mark.parametrize("api", [Chat, Responses, Anthropic, Converse])
class TestEveryApi:
    @pytest.mark.parametrize("ids", [("a", "b"), ("", ""), (None, None), ("same", "same")])
    def test_parallel_calls_whatever_their_ids_and_the_form_of_their_arguments(self, serve, api, ids):
        calling = api.call(*zip(ids, ['{"order": 7}', {"order": 8}], strict=True))
        server = serve(script(calling, calling, api.say("ok")))
        response = api.role(server, tools=[look_up])(ASK)
        assert response.tool_calls[0] == ToolCall("look_up", {"order": 7}, "shipped")
        assert "no such order" in response.tool_calls[1].error and response.output == "ok"
        calls, results = api.ids(server.received[-1].json)
        assert calls == results and len(set(calls)) == 4 and all(calls)

    def test_unreadable_arguments_stay_on_the_record_and_are_not_sent_back(self, serve, api):
        server = serve(script(api.call(("a", '{"order": 7')), api.say("ok")))
        (call,) = api.role(server, tools=[look_up])(ASK).tool_calls
        assert (call.arguments, call.result, bool(call.error)) == ('{"order": 7', None, True)
        assert any(empty in server.received[1].raw.replace(b" ", b"") for empty in (b'"arguments":"{}"', b'"input":{}'))

    def test_a_call_that_was_cut_off_is_billed_and_not_run(self, serve, api):
        server = serve(script(api.call(("a", {"order": 7}), cut=True)))
        run = execute(Suite("s", [ASK], [ToolNotCalled("refund")]), api.role(server, tools=[look_up]))
        assert (run.status, run.bill.target.calls, len(server.received)) == ("error", 1, 1)
        assert "max_tokens" in run.results[0].verdicts[0].reason

    @pytest.mark.parametrize(("which", "given"), [(0, ASK), (1, "Grade.")])
    def test_a_call_where_no_tool_was_offered_is_an_error(self, serve, api, which, given):
        with pytest.raises(ModelError, match="tool"):
            api.role(serve(script(api.call(("a", {})))), which)(given)

    @pytest.mark.parametrize(
        ("text", "status"),
        [
            ('<tool_call>\n{"name": "refund", "arguments": {"order": 7}\n</tool_call>', "error"),
            ("Sure. [TOOL_CALLS]refund{", "error"),
            ("<think>I could write <tool_call>.</think>No refund.", "pass"),
        ],
    )
    def test_a_call_that_the_server_left_in_the_text_is_no_answer(self, serve, api, text, status):
        target = api.role(serve(script(api.say(text))), tools=[look_up])
        assert execute(Suite("s", [ASK], [ToolNotCalled("refund")]), target).status == status

    @pytest.mark.parametrize(("choice", "which"), [("required", 0), ("look_up", 1)])
    def test_a_forced_choice(self, serve, api, choice, which):
        server = serve(script(api.call(("a", {"order": 7})), api.say("ok")))
        api.role(server, tools=[look_up], tool_choice=choice)(ASK)
        assert [api.choice(got.json) for got in server.received] == [api.forced[which], None]

    def test_a_history_from_another_host(self, serve, api):
        call = {"id": "functions/look up#0", "function": {"name": "look_up", "arguments": {"order": 7}}}
        history = [
            {"role": "user", "content": "Where is 7?"},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": "planted-result"},
        ]
        server = serve(script(api.say("ok")))
        for tools in ([look_up], None):
            assert api.role(server, tools=tools)(Case("a", messages=history)).output == "ok"
            calls, results = api.ids(server.received[-1].json)
            assert calls == results and all(text in server.received[-1].raw for text in (b"look_up", b"planted-result"))
            assert api in (Chat, Responses) or not any(" " in id for id in calls)

    def test_a_key_in_the_arguments_is_stored_nowhere(self, serve, api, digline):
        server = serve(script(api.call(("a", {"order": KEY})), api.say("ok")))
        role, options = api.roles[0], {"base_url": server.url, "api_key": KEY, **dict(api.options)}
        Path("suite.py").write_text(
            f"from digline.core import *\nfrom {role.__module__} import {role.__name__} as Target\n"
            "suite = Suite('s', [Case('a', prompt='?')], [Contains('ok')])\n"
            f"def look_up(order: str): return order\ntarget = Target('m', tools=[look_up], **{options!r})\n"
        )
        assert digline("run", "suite.py", "--cache").code == 0 and len(server.received) == 2
        assert not any(KEY.encode() in file.read_bytes() for file in Path(".digline").rglob("*") if file.is_file())

    def test_a_picture_reaches_the_target_the_judge_and_a_closed_question(self, serve, api, tmp_path):
        (tmp_path / "a.png").write_bytes(PNG)
        images = [str(tmp_path / "a.png")]
        server = serve(script(api.say("ok"), api.say(VERDICT), api.say("yes")))
        rubric = LlmRubric("Fits the picture.", api.role(server, 1), threshold=1)
        assert execute(Suite("s", [Case("a", prompt="?", images=images)], [rubric]), api.role(server)).status == "pass"
        api.role(server, 2)(Case("b", decision=Decision("A cat?", {"yes": None, "no": None}), images=images))
        assert all(json.dumps(api.picture) in json.dumps(got.json) for got in server.received)

    @pytest.mark.parametrize(
        "refusal",
        [
            error(500, "image input is not supported - hint: you may need to provide the mmproj"),
            error(404, "No endpoints found that support image input"),
            error(400, "m is not a multimodal model"),
        ],
    )
    def test_a_refused_picture_is_that_cases_error_at_once(self, serve, api, refusal):
        server = serve(script(refusal, api.say("ok")))
        cases = [Case("a", prompt="?", images=[Chat.picture["image_url"]["url"]]), ASK]
        run = execute(Suite("s", cases, [Contains("ok")]), api.role(server), concurrency=1)
        assert (run.stopped, run.counts["pass"], len(server.received)) == (None, 1, 2)
        assert "can see pictures" in run.results[0].verdicts[0].reason

    @pytest.mark.parametrize(
        "words",
        [
            '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set',
            "registry.ollama.ai/library/gemma:2b does not support tools",
            "This model doesn't support tool use.",
        ],
    )
    def test_a_server_without_tools_stops_the_run(self, serve, api, words):
        server = serve(script(error(400, words)))
        suite = Suite("s", [Case(name, prompt="?") for name in "abc"], [Contains("ok")])
        run = execute(suite, api.role(server, tools=[look_up]), concurrency=1)
        assert "take tools" in run.stopped and words[:20] in run.results[0].verdicts[0].reason
        assert len(server.received) == 1


@pytest.mark.parametrize(
    ("api", "mark"),
    [
        (Chat, {"system_fingerprint": "fp_ollama"}),
        (Responses, {"id": "resp_8123", "frequency_penalty": 0}),
        (Anthropic, {"id": "msg_" + "a" * 24}),
    ],
)
@pytest.mark.parametrize(
    ("shown", "status"),
    [({"capabilities": ["completion"]}, "error"), ({"capabilities": ["vision"]}, "pass"), (Sent(404, b"No"), "pass")],
)
def test_ollama_is_asked_once_whether_its_model_saw_the_picture(serve, api, mark, shown, status):
    server = serve(lambda got: shown if got.path == "/api/show" else api.say("ok") | mark)
    url = server.url if api is Anthropic else f"{server.url}/v1"
    cases = [ASK, *(Case(name, prompt="?", images=[Chat.picture["image_url"]["url"]]) for name in "ab")]
    run = execute(Suite("s", cases, [Contains("ok")]), api.role(server, base_url=url), concurrency=1)
    assert [result.verdicts[0].status for result in run.results] == ["pass", status, status]
    assert (run.bill.target.calls, len(server.received), len(run.warnings)) == (3, 4, isinstance(shown, Sent))


def test_the_probe_for_a_cut_prompt_keeps_its_picture(serve):
    server = serve(script(chat(usage=(1024, 1))))
    with pytest.raises(ModelError, match="truncated"):
        Chat.role(server)(Case("a", prompt="word " * 900, images=[Chat.picture["image_url"]["url"]]))
    assert Chat.picture in server.received[1].json["messages"][0]["content"]


def second_request(serve, api, first_reply, **options):
    server = serve(script(first_reply, api.say("ok")))
    assert api.role(server, tools=[look_up], **options)(ASK).output == "ok"
    return server.received[1].json


class TestChat:
    @pytest.mark.parametrize("finish", ["stop", "tool_calls", None])
    def test_the_whole_exchange(self, serve, finish):
        reply = Chat.call(("a", '{"order": 7}'), ("b", '{"order": 8}'))
        reply["choices"][0]["finish_reason"] = finish
        body = second_request(serve, Chat, reply, extra_body={"tools": [{"type": "web_search"}]})
        _, calling, found, failed = body["messages"]
        assert calling == reply["choices"][0]["message"]
        assert found == {"role": "tool", "tool_call_id": "a", "content": "shipped"}
        assert failed.keys() == found.keys() and failed["content"].startswith("Error: ")
        ours, theirs = body["tools"]
        assert (ours["function"]["description"], theirs) == ("Find an order.", {"type": "web_search"})

    @pytest.mark.parametrize(
        "thinking",
        [
            {"reasoning_content": "Hm."},
            {"reasoning": "Hm.", "reasoning_details": [{"type": "reasoning.encrypted", "data": "abc"}]},
            {"content": "<think>Hm.</think>"},
        ],
    )
    def test_reasoning_and_signatures_go_back(self, serve, thinking):
        reply = Chat.call(("a", '{"order": 7}'))
        sent = reply["choices"][0]["message"]
        sent |= thinking
        sent["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "sig"}}
        assert second_request(serve, Chat, reply)["messages"][1] == sent

    @pytest.mark.parametrize("calls", [None, [], [{"id": "a", "function": {"arguments": "{}"}}], "look_up"])
    def test_a_call_that_is_missing_or_malformed_is_billed_as_an_error(self, serve, calls):
        target = Chat.role(serve(script(chat("ok", finish="tool_calls", tool_calls=calls))), tools=[look_up])
        run = execute(Suite("s", [ASK], [Contains("ok")]), target)
        assert (run.status, run.bill.target.calls) == ("error", 1)

    def test_a_model_that_needs_the_responses_api_says_so(self, serve):
        words = "Function tools with reasoning_effort are not supported here. Please use /v1/responses instead."
        target = Chat.role(serve(script(error(400, words))), tools=[look_up])
        assert 'api="responses"' in execute(Suite("s", [ASK], [Contains("ok")]), target).stopped


def test_responses_reasoning_items_go_back_as_received(serve):
    reply = Responses.call(("a", '{"order": 7}'))
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAA"}
    (remark,) = responses("Looking.")["output"]
    reply["output"] = [
        reasoning | {"status": None},
        remark | {"phase": "commentary"},
        reply["output"][0] | {"id": "fc"},
    ]
    body = second_request(serve, Responses, reply)
    result = {"type": "function_call_output", "call_id": "a", "output": "shipped"}
    assert body["input"][1:] == [reasoning, *reply["output"][1:], result]
    assert (body["store"], body["include"], body["tools"][0]["strict"]) == (
        False,
        ["reasoning.encrypted_content"],
        False,
    )


class TestAnthropic:
    THINKING = (
        {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"},
        {"type": "redacted_thinking", "data": "x"},
    )

    def test_thinking_goes_back_and_all_results_go_in_one_turn(self, serve):
        uses = Anthropic.call(("a", {"order": 7}), ("b", {"order": 8}))["content"]
        reply = message(*self.THINKING, "Looking.", *uses, stop="tool_use")
        body = second_request(serve, Anthropic, reply)
        _, calling, results = body["messages"]
        assert calling == {"role": "assistant", "content": reply["content"]}
        found, failed = results["content"]
        assert found == {"type": "tool_result", "tool_use_id": "a", "content": "shipped"} and failed["is_error"] is True
        assert body["tools"][0].keys() == {"name", "description", "input_schema"}

    def test_so_it_does_from_a_stream(self, serve):
        use = {"type": "tool_use", "id": "a", "name": "look_up"}
        blocks = [
            (
                {"type": "thinking", "thinking": "", "signature": ""},
                [("thinking", "thinking", "H"), ("thinking", "thinking", "m."), ("signature", "signature", "c2ln")],
            ),
            (self.THINKING[1], []),
            ({"type": "text", "text": ""}, []),
            (use | {"input": {}}, [("input_json", "partial_json", piece) for piece in ("", '{"ord', 'er": 7}')]),
        ]
        events = [{"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 5}}}]
        for index, (block, deltas) in enumerate(blocks):
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            for kind, field, piece in deltas:
                delta = {"type": f"{kind}_delta", field: piece}
                events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 9}})
        stream = Sent(200, "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())
        body = second_request(serve, Anthropic, stream, max_tokens=64_000)
        assert body["messages"][1]["content"] == [*self.THINKING, use | {"input": {"order": 7}}]


class TestConverse:
    def test_reasoning_goes_back_and_all_results_go_in_one_turn(self, serve):
        thought = {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "c2ln"}}}
        uses = Converse.call(("a", {"order": 7}), ("b", {"order": 8}))["output"]["message"]["content"]
        _, calling, results = second_request(serve, Converse, converse(thought, " ", *uses, stop="tool_use"))[
            "messages"
        ]
        assert calling["content"] == [thought, *uses]
        found, failed = (block["toolResult"] for block in results["content"])
        assert found == {"toolUseId": "a", "content": [{"text": "shipped"}]} and failed["status"] == "error"

    def test_a_model_that_takes_no_status_is_told_of_a_failure_in_words(self, serve):
        refusal = Sent(400, {"message": "This model doesn't support the status field."})
        server = serve(script(Converse.call(("a", {"order": 8})), refusal, converse()))
        assert Converse.role(server, tools=[look_up])(ASK).output == "ok"
        result = server.received[2].json["messages"][-1]["content"][0]["toolResult"]
        assert "status" not in result and result["content"][0] == {"text": "Error:"}

    def test_tools_that_may_not_be_used_are_not_offered(self, serve):
        server = serve(script(converse()))
        Converse.role(server, tools=[look_up], tool_choice="none")(ASK)
        assert "toolConfig" not in server.received[0].json


@pytest.mark.parametrize(
    ("role", "refusals"), [(AnthropicTarget, []), (OpenAITarget, [error(400, "System role not supported")])]
)
def test_a_picture_in_a_system_message_is_never_left_out(serve, role, refusals):
    server = serve(script(*refusals, chat("Grey.")))
    messages = [{"role": "system", "content": [Chat.picture]}, {"role": "user", "content": "What colour is it?"}]
    with pytest.raises(ModelError, match="system message has a picture"):
        role("m", base_url=server.url, api_key=NO_KEY)(Case("c", messages=messages))
    assert len(server.received) == len(refusals)
