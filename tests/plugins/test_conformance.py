import json
import types
from dataclasses import replace
from functools import partialmethod

import pytest
from huggingface_hub import constants

import digline_anthropic
import digline_bedrock
import digline_local
import digline_openai
import digline_systemone
from digline.core import Decision
from digline.targets import ModelError
from digline.testing import Conformance
from tiny_t5 import build_tiny_t5
from wire import chat, converse, responses, system_one


class TestOpenAI(Conformance):
    package = digline_openai
    prefix = "OpenAI"

    def respond(self, body, text, cut_off):
        logprobs = {"A": 0.7, "B": 0.2} if body.get("logprobs") else None
        return chat(text, finish="length" if cut_off else "stop", logprobs=logprobs)

    def respond_with_calls(self, body, calls):
        made = [
            {"id": call["id"], "function": {"name": call["name"], "arguments": json.dumps(call["arguments"])}}
            for call in calls
        ]
        return chat(None, finish="tool_calls", tool_calls=made)


class TestAnthropic(Conformance):
    package = digline_anthropic
    prefix = "Anthropic"

    def respond(self, body, text, cut_off):
        return {
            "type": "message",
            "model": body["model"],
            "content": [{"type": "thinking", "thinking": ""}, {"type": "text", "text": text}],
            "stop_reason": "max_tokens" if cut_off else "end_turn",
            "usage": {"input_tokens": 100, "output_tokens": 10},
        }

    def respond_with_calls(self, body, calls):
        uses = [{"type": "tool_use", "id": c["id"], "name": c["name"], "input": c["arguments"]} for c in calls]
        return {**self.respond(body, "", False), "content": uses, "stop_reason": "tool_use"}


class TestBedrock(Conformance):
    package = digline_bedrock
    prefix = "Bedrock"

    def respond(self, body, text, cut_off):
        return converse(text, stop="max_tokens" if cut_off else "end_turn")

    def respond_with_calls(self, body, calls):
        uses = [{"toolUse": {"toolUseId": c["id"], "name": c["name"], "input": c["arguments"]}} for c in calls]
        return converse(*uses, stop="tool_use")


class TestResponses(Conformance):
    package = digline_openai
    prefix = "OpenAI"

    @pytest.fixture(autouse=True)
    def on_the_responses_api(self, monkeypatch):
        model = digline_openai.OpenAITarget.model_class
        monkeypatch.setattr(model, "__init__", partialmethod(model.__init__, api="responses"))

    def respond(self, body, text, cut_off):
        assert body["store"] is False and "input" in body
        if cut_off:
            return responses(text, status="incomplete", incomplete_details={"reason": "max_output_tokens"})
        return responses(text, logprobs={"A": 0.7, "B": 0.2} if "top_logprobs" in body else None)

    def respond_with_calls(self, body, calls):
        items = [
            {"type": "function_call", "call_id": c["id"], "name": c["name"], "arguments": json.dumps(c["arguments"])}
            for c in calls
        ]
        return responses(None, *items)


class TestSystemOne(Conformance):
    package = digline_systemone
    prefix = "SystemOne"
    target_options = types.MappingProxyType({"decision": Decision("Is it a question?", {"yes": None, "no": None})})

    def respond(self, body, text, cut_off):
        return system_one(body)


class TestLocal(Conformance):
    package = digline_local
    prefix = "Local"
    in_process = True

    @pytest.fixture(autouse=True)
    def tiny_model(self, tmp_path, monkeypatch):
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
        self.model = str(build_tiny_t5(tmp_path / "tiny"))


def test_a_plugin_cannot_override_a_shared_test():
    with pytest.raises(TypeError, match="test_judge_scores"):
        type("Lax", (Conformance,), {"test_judge_scores": lambda self: None})


def test_it_catches_a_plugin_that_ignores_a_cut_off():
    class Careless(TestOpenAI):
        def respond(self, body, text, cut_off):
            return chat(text)

    with pytest.raises(AssertionError, match="expected a ModelError"):
        Careless().test_a_cut_off_reply_is_never_taken_for_a_whole_one()


def test_it_catches_a_plugin_that_drops_tools_and_pictures(monkeypatch):
    model = digline_openai.OpenAITarget.model_class
    complete = model._complete

    def text_only(self, request):
        return complete(self, replace(request, tools=(), messages=[{"role": "user", "content": request.text}]))

    monkeypatch.setattr(model, "_complete", text_only)
    with pytest.raises(AssertionError, match="left the picture out"):
        TestOpenAI().test_a_picture_is_sent_or_is_an_error()
    with pytest.raises((AssertionError, ModelError), match=r"tool|request|goes back"):
        TestOpenAI().test_tools_are_offered_and_answered_or_refused_up_front()


def test_a_class_with_no_reply_for_tool_calls_passes_with_a_warning():
    class WithoutCalls(Conformance):
        package, prefix, respond = digline_openai, "OpenAI", TestOpenAI.respond

    with pytest.warns(UserWarning, match="respond_with_calls"):
        WithoutCalls().test_tools_are_offered_and_answered_or_refused_up_front()


def test_it_catches_a_plugin_that_reads_the_environment(tmp_path):
    (tmp_path / "nosy.py").write_text("from os import getenv\n")
    suite = Conformance()
    suite.package = types.SimpleNamespace(__file__=str(tmp_path / "nosy.py"))
    with pytest.raises(AssertionError, match="getenv"):
        suite.test_the_source_never_reads_the_environment()
