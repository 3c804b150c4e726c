"""OpenAI's roles on the Responses API."""

import pickle

import pytest
from openai.types.responses.response_create_params import ResponseCreateParamsBase

from digline.core import Case, Contains, Decision, Suite
from digline.run import execute
from digline.targets import NO_KEY, ModelError, ModelPrice, Pricing, judge_from_spec
from digline_openai import OpenAIClaimJudge, OpenAIDecisionTarget, OpenAIJudge, OpenAITarget
from digline_openai._client import OpenAIModel
from wire import chat, error, responses, script

ASK = Case("ask", prompt="Hello?")
CLOSED = Case("closed", decision=Decision("Guilty?", {"yes": "Guilty", "no": "Acquitted"}, ["no"]))
VERDICT = '{"reason": "Fine.", "score": 0.8}'


def on(server, role=OpenAITarget, model="m", **options):
    return role(model, api="responses", base_url=server.url, api_key=NO_KEY, **options)


def run_on(server, **options):
    return execute(Suite("s", [ASK], [Contains("ok")]), on(server, **options))


def incomplete(reason, text="ok"):
    return responses(text, status="incomplete", incomplete_details={"reason": reason})


def test_a_conversation(serve):
    server = serve(script(responses()))
    turns = [{"role": role, "content": role} for role in ("user", "assistant", "user")]
    target = on(server, system="Be brief.", max_tokens=50, temperature=0.3)
    assert target(Case("a", messages=turns)).usage == {"input_tokens": 100, "output_tokens": 10}
    (got,) = server.received
    turns[1]["type"] = "message"
    settings = {"store": False, "instructions": "Be brief.", "max_output_tokens": 50, "temperature": 0.3}
    assert (got.path, got.json) == ("/responses", {**settings, "model": "m", "input": turns})


def test_a_judge_asks_for_a_schema_beside_the_users_settings(serve):
    server = serve(script(responses(VERDICT)))
    judge = on(server, OpenAIJudge, extra_body={"text": {"verbosity": "low"}, "instructions": "In Albanian."})
    assert judge("Grade.").score == 0.8
    body = server.received[0].json
    assert body.keys() <= ResponseCreateParamsBase.__annotations__.keys()
    assert body["text"]["verbosity"] == "low" and body["text"]["format"]["schema"]["required"] == ["reason", "score"]
    assert body["instructions"].startswith("In Albanian.\n\nYou grade")


def test_a_rejected_schema_and_temperature_are_dropped(serve):
    def answer(got):
        if "temperature" in got.json:
            return error(400, "Unsupported parameter: 'temperature' is not supported with this model.")
        claims = '{"reason": "One is new.", "unsupported": ["B"], "supported": 1, "total": 2}'
        return error(400, "Invalid text.format") if "text" in got.json else responses(claims)

    server = serve(answer)
    judge = on(server, OpenAIClaimJudge)
    assert judge("Check.").total == 2
    sent = len(server.received)
    assert judge("Check.").total == 2 and len(server.received) == sent + 1


def test_probabilities(serve):
    reply = responses("B", logprobs={"B": 0.75, "A": 0.25})
    refusal = error(400, "Unsupported parameter: 'reasoning.effort' is not supported with this model.")
    server = serve(lambda got: refusal if "reasoning" in got.json else reply)
    assert on(server, OpenAIDecisionTarget)(CLOSED).decision.probabilities == pytest.approx({"yes": 0.25, "no": 0.75})
    first = server.received[0].json
    assert (first["reasoning"], first["include"]) == ({"effort": "none"}, ["message.output_text.logprobs"])
    assert (first["max_output_tokens"], first["top_logprobs"]) == (16, 20)


def test_reasoning_and_commentary_are_no_part_of_the_answer(serve):
    thought = {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]}
    (remark,) = responses("Let me see.")["output"]
    reply = responses("ok", thought, {"type": "web_search_call", "content": 5}, remark | {"phase": "commentary"})
    response = on(serve(script(reply)))(ASK)
    assert (response.output, response.reasoning) == ("ok", "Hm.")


@pytest.mark.parametrize("reply", [incomplete("max_output_tokens", VERDICT), responses(VERDICT, usage=(100, 50))])
def test_a_reply_that_reached_the_limit_is_marked_even_if_it_is_called_complete(serve, reply):
    server = serve(script(reply))
    assert on(server, max_tokens=50)(ASK).metadata == {"stop": "length"}
    with pytest.raises(ModelError, match="cut off"):
        on(server, OpenAIJudge, max_tokens=50)("Grade.")


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (incomplete("max_output_tokens", None), "max_tokens"),
        (incomplete("content_filter"), "content filter"),
        (incomplete("reasoning_deadline_exceeded"), "reasoning_deadline_exceeded"),
        (incomplete(None), "ended early"),
        *((responses(status=status), status) for status in ("cancelled", "queued", "in_progress", "failed")),
        (responses(status="failed", error={"code": "invalid_image", "message": "Bad picture"}), "Bad picture"),
        (responses("ok", {"type": "custom_tool_call"}), "custom_tool_call"),
        (responses("ok", {"type": "message", "content": 5}), "cannot be read"),
        (responses(None), "no text"),
        (chat(), "no output"),
    ],
)
def test_an_unusable_reply_is_an_error_and_is_billed(serve, reply, said):
    run = run_on(serve(script(reply)))
    assert (run.status, run.bill.target.calls, run.bill.target.input_tokens) == ("error", 1, 100)
    assert said in run.results[0].verdicts[0].reason


def test_a_failure_that_cost_nothing_is_retried(serve):
    failed = {"status": "failed", "output": [], "error": {"code": "server_error", "message": "Try again"}}
    run = run_on(serve(script(failed, responses())))
    assert (run.status, run.bill.target.calls) == ("pass", 1)


def test_a_refusal(serve):
    server = serve(script(responses(None, {"type": "message", "content": [{"type": "refusal", "refusal": "No."}]})))
    response = on(server)(ASK)
    assert (response.output, response.metadata) == ("No.", {"stop": "refusal"})
    with pytest.raises(ModelError, match="refused"):
        on(server, OpenAIJudge)("Grade.")


def test_cached_tokens_have_their_price(serve):
    reply = responses(usage=(1000, 100))
    reply["usage"] |= {
        "input_tokens_details": {"cached_tokens": 800},
        "output_tokens_details": {"reasoning_tokens": 90},
    }
    target = on(serve(script(reply)), pricing=Pricing({"m": ModelPrice(1, 2, 0.1)}))
    assert target(ASK).cost_usd == pytest.approx(0.00048)


@pytest.mark.parametrize(
    ("fields", "usd"),
    [
        ({}, 0.00015),
        ({"service_tier": "flex"}, 0.000075),
        ({"tool_usage": {"web_search": {"num_requests": 2}}}, 0.02015),
    ],
)
def test_list_prices(serve, monkeypatch, fields, usd):
    monkeypatch.setattr(OpenAIModel, "is_vendor", True)
    server = serve(script(responses(usage=(1000, 100), model="gpt-6-luna", **fields)))
    assert on(server, model="gpt-6-luna")(ASK).cost_usd == pytest.approx(usd)


def test_it_is_a_setting_that_survives_a_pickle_and_a_spec(serve):
    server = serve(lambda got: responses(VERDICT) if got.path == "/responses" else chat(VERDICT))
    plain, other = (OpenAITarget("m", base_url=server.url, api=api) for api in ("chat", "responses"))
    assert plain._actor().settings != other._actor().settings and plain._model._identity != other._model._identity
    pickle.loads(pickle.dumps(other))(ASK)
    judge_from_spec(f"openai:m@{server.url}", api="responses")("Grade.")
    assert [got.path for got in server.received] == ["/responses"] * 2


def test_a_server_without_it_gets_advice(serve):
    url = serve(script(error(404, "Not found"))).url
    with pytest.raises(ModelError, match='leave api="responses" out'):
        OpenAITarget("m", api="responses", base_url=f"{url}/v1")(ASK)


@pytest.mark.parametrize("options", [{"api": "response"}, {"api": None}, {"api": "responses", "native": True}])
def test_an_api_that_cannot_be_used(options):
    with pytest.raises(ValueError, match="api"):
        OpenAIDecisionTarget("m", **options)
