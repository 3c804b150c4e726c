"""One case that has everything goes through every route of every plugin, and each request has all of it, once."""

from base64 import b64encode
from dataclasses import replace
from functools import partial

import pytest
from huggingface_hub import constants

from digline.core import Case, ChoiceMatch, Contains, Decision, InputError, Suite
from digline.run import execute
from digline.targets import DecisionTarget, ModelError, ProviderTarget, target_from_spec
from digline.testing import FakeModel
from digline.testing._server import Sent
from digline_anthropic import AnthropicDecisionTarget, AnthropicTarget
from digline_bedrock import BedrockDecisionTarget, BedrockTarget
from digline_local import LocalDecisionTarget, LocalTarget
from digline_local._engine import Engine
from digline_openai import OpenAIDecisionTarget, OpenAITarget
from digline_systemone import SystemOneDecisionTarget, SystemOneTarget
from tiny_t5 import build_tiny_t5
from wire import chat, error

PICTURE = b"\x89PNG\r\n\x1a\n the picture's bytes"
SYSTEM = "the system {variable} {context}"
TEMPLATE = "{state}\n{question}\n{options}"
EVERYTHING = Case(
    "everything",
    {"variable": "the variable"},
    "hidden expected",
    context=["the context"],
    metadata={"note": "hidden metadata"},
    documents=["the first document", {"text": "the second document", "mark": "hidden mark"}],
    decision=Decision(
        "the question?", {"one": "the first option", "two": "the last option"}, ["one"], {"a": "the state"}
    ),
    prompt="the prompt",
    messages=[
        {"role": "user", "content": "the greeting"},
        {"role": "assistant", "content": "the reply"},
        {"role": "user", "content": "the request"},
    ],
)
SHOWN = [
    f"the {part}"
    for part in (
        *("system", "variable", "context", "first document", "second document", "state", "prompt"),
        *("question", "first option", "last option", "greeting", "reply", "request"),
    )
]
FIXED = Decision("Is it polite?", type="yes_no")

ROUTES = {
    "openai chat": OpenAITarget,
    "openai chat with a prompt": partial(OpenAITarget, prompt="Be brief."),
    "openai chat with slots": partial(OpenAITarget, prompt="{documents}\nNow: {prompt}"),
    "openai responses": partial(OpenAITarget, api="responses"),
    "openai logprobs, then text": OpenAIDecisionTarget,
    "openai logprobs in a template": partial(OpenAIDecisionTarget, template=TEMPLATE),
    "openai responses logprobs": partial(OpenAIDecisionTarget, api="responses"),
    "openai decisions": partial(OpenAIDecisionTarget, native=True),
    "openai +text in a template": lambda model, **options: target_from_spec(
        f"openai+text:{model}", template=TEMPLATE, **options
    ),
    "anthropic chat": AnthropicTarget,
    "anthropic schema, then text": AnthropicDecisionTarget,
    "bedrock chat": BedrockTarget,
    "bedrock schema, then text": BedrockDecisionTarget,
    "systemone on vllm": partial(SystemOneDecisionTarget, image_format="data_url"),
    "systemone on ollama": SystemOneDecisionTarget.ollama,
    "systemone on typesafe": SystemOneDecisionTarget.typesafe,
    "systemone on openrouter": SystemOneDecisionTarget.openrouter,
    "systemone classifier": partial(SystemOneTarget.ollama, decision=FIXED),
}
"""Each takes a model's name, `base_url`, `api_key` and `system`."""


@pytest.fixture
def with_picture(tmp_path):
    (tmp_path / "scan.png").write_bytes(PICTURE)
    return replace(EVERYTHING, images=[tmp_path / "scan.png"])


def assert_has_everything(request):
    assert {part: request.count(part) for part in SHOWN} == dict.fromkeys(SHOWN, 1)
    assert "hidden" not in request and "accepted" not in request


@pytest.mark.parametrize("through_a_function", [False, True])
@pytest.mark.parametrize("route", ROUTES)
def test_every_request_has_everything(serve, with_picture, route, through_a_function):
    # A host that turns everything down gets every fallback too.
    server = serve(lambda got: error(400, "Unsupported."))
    target = ROUTES[route]("m", base_url=server.url, api_key="sk-0123456789abcdef", system=SYSTEM)
    execute(Suite("s", [with_picture], [ChoiceMatch()]), (lambda case: target(case)) if through_a_function else target)
    assert len(server.received) >= (2 if "then" in route else 1)
    for got in server.received:
        assert_has_everything(got.raw.decode())
        assert got.raw.count(b64encode(PICTURE)) == 1


@pytest.mark.parametrize("role", [LocalTarget, LocalDecisionTarget])
def test_the_embedded_model_reads_everything_but_refuses_a_picture(role, with_picture, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    read = []
    monkeypatch.setattr(
        Engine, "source", lambda engine, prompt, source=Engine.source: read.append(prompt) or source(engine, prompt)
    )
    (tmp_path / "tiny").mkdir()
    target = role(str(build_tiny_t5(tmp_path / "tiny")), system=SYSTEM)
    execute(Suite("s", [EVERYTHING], [ChoiceMatch()]), target)
    (prompt,) = read
    assert_has_everything(prompt)
    (verdict,) = execute(Suite("s", [with_picture], [ChoiceMatch()]), target).results[0].verdicts
    assert verdict.status == "error" and "cannot see pictures" in verdict.reason and len(read) == 1


class TestPictures:
    def sent(self, serve, build, case):
        server = serve(lambda got: Sent(413, {"error": "No."}))
        with pytest.raises(ModelError):
            build("m", base_url=server.url, api_key="sk-0123456789abcdef")(case)
        return [got.json for got in server.received]

    def test_each_decision_host_gets_its_own_form(self, serve, with_picture):
        data = b64encode(PICTURE).decode()
        url = f"data:image/png;base64,{data}"
        assert self.sent(serve, ROUTES["systemone on ollama"], with_picture)[0]["images"] == [data]
        assert self.sent(serve, ROUTES["systemone on vllm"], with_picture)[0]["images"] == [url]
        (body,) = self.sent(serve, ROUTES["systemone on typesafe"], with_picture)
        assert body["assets"] == {body["state"][0]: {"type": "image", "format": "png", "data_base64": data}}
        (body,) = self.sent(serve, ROUTES["openai decisions"], with_picture)
        assert body["input"][0]["content"][0] == {"type": "input_image", "image_url": url}

    def test_a_host_whose_form_is_unknown_is_not_asked(self, with_picture):
        with pytest.raises(InputError, match=r"cannot see pictures.*image_format"):
            SystemOneDecisionTarget("m", base_url="http://127.0.0.1:9")(with_picture)

    def test_a_type_of_file_that_the_host_lacks_is_not_sent(self, serve):
        case = replace(EVERYTHING, images=["data:image/gif;base64,R0lG"])
        assert self.sent(serve, ROUTES["systemone on typesafe"], case) == []

    def test_a_picture_does_not_count_against_the_limit_on_text(self, serve):
        case = replace(EVERYTHING, images=["data:image/png;base64," + "A" * 100_000])
        assert len(self.sent(serve, ROUTES["systemone on ollama"], case)) == 1

    def test_a_picture_in_the_conversation_reaches_a_decision_model(self, serve):
        parts = [
            {"type": "text", "text": "Look."},
            {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
        ]
        case = Case("c", decision=FIXED, messages=[{"role": "user", "content": parts}])
        assert self.sent(serve, ROUTES["systemone on ollama"], case)[0]["images"] == ["AAAA"]


class TestNothingIsShownTwice:
    def test_a_function_that_passes_later_turns_on(self, serve, with_picture):
        server = serve(lambda got: chat("one"))
        target = OpenAITarget("m", base_url=server.url, system=SYSTEM)
        execute(Suite("s", [replace(with_picture, follow_ups=["Sure?"])], [ChoiceMatch()]), lambda case: target(case))
        assert server.received[1].json["messages"][-1]["content"] == "Sure?"
        assert_has_everything(server.received[1].raw.decode())

    def test_a_function_that_adds_what_it_retrieved(self):
        model = FakeModel("ok")
        target = ProviderTarget(model)
        execute(
            Suite("s", [Case("c", prompt="Why?")], [Contains("ok")]),
            lambda case: target(replace(case, documents=["So."])),
        )
        assert model.requests[0].text == "Document 1:\nSo.\n\nWhy?"

    @pytest.mark.parametrize(
        ("prompt", "state"),
        [
            ("Is it polite? Say yes or no.", {"documents": ["Hello."]}),
            ("He wrote it in anger.", {"documents": ["Hello."], "prompt": "He wrote it in anger."}),
        ],
    )
    def test_a_prompt_is_left_out_only_if_it_words_the_same_question(self, prompt, state):
        model = FakeModel(ModelError("Down."), native=True)
        with pytest.raises(ModelError):
            DecisionTarget(model)(Case("c", documents=["Hello."], decision=FIXED, prompt=prompt))
        assert model.requests[0].state == state

    def test_a_state_keeps_the_names_that_digline_also_uses(self):
        model = FakeModel(ModelError("Down."), native=True)
        own = {"conversation": "a", "instructions": "b", "prompt": "c"}
        with pytest.raises(ModelError):
            DecisionTarget(model, system="Rules.")(replace(EVERYTHING, decision=replace(FIXED, state=own)))
        state = model.requests[0].state
        assert own.items() <= state.items() and len(state) == 7
