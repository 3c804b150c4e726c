"""Hosts as they really behave: their errors, finish reasons, counts and tiers."""

import json
import subprocess
import sys

import pytest

from digline.core import Case, Contains, Decision, Suite
from digline.run import execute
from digline.targets import NO_KEY, ModelError, ModelPrice, Pricing
from digline.testing._server import Sent
from digline_anthropic import AnthropicTarget
from digline_openai import OpenAIDecisionTarget, OpenAIJudge, OpenAITarget
from digline_openai._client import OpenAIModel
from wire import chat, error, said, script, verdict

KEY = "sk-proj-Zq8planted77secret19Xw"
ASK = Case("ask", prompt="Hello?")
CLOSED = Case("closed", decision=Decision("Guilty?", {"yes": "Guilty", "no": "Acquitted"}, ["no"]))


def run_on(server, prompts, role=OpenAITarget):
    suite = Suite("s", [Case(f"c{n}", prompt=prompt) for n, prompt in enumerate(prompts)], [Contains("ok")])
    return execute(suite, role("m", base_url=server.url, api_key=NO_KEY), concurrency=1)


def message(text="ok", **usage):
    usage = {"input_tokens": 1000, "output_tokens": 100} | usage
    return {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn", "usage": usage}


class TestErrors:
    @pytest.mark.parametrize(
        "refusal",
        [
            error(403, "Request blocked by a guardrail"),
            error(403, "Your input was flagged", code=403),
            error(403, "Not on this topic"),
            Sent(403, b"<html>Blocked by the firewall</html>"),
        ],
    )
    def test_a_403_for_the_first_request_is_one_error(self, serve, refusal):
        run = run_on(serve(script(refusal, chat())), "abc")
        assert (run.stopped, run.counts["error"], run.counts["pass"]) == (None, 1, 2)

    @pytest.mark.parametrize(
        ("refusal", "requests"), [(error(403, "Project p does not have access to model m"), 1), (error(403), 20)]
    )
    def test_a_403_for_every_request_stops_the_run(self, serve, refusal, requests):
        server = serve(script(refusal))
        assert "403" in run_on(server, "x" * 50).stopped
        assert len(server.received) == requests

    def test_a_guardrail_may_block_many_cases_in_a_row(self, serve):
        assert run_on(serve(script(error(403, "Blocked by a guardrail"))), "x" * 25).stopped is None

    def test_logprobs_that_are_not_allowed_fall_back_to_text(self, serve):
        refusal = error(403, "You are not allowed to request logprobs from this model")
        server = serve(lambda got: refusal if got.json.get("logprobs") else chat("no"))
        response = OpenAIDecisionTarget("m", base_url=server.url, api_key=NO_KEY)(CLOSED)
        assert (response.decision.choice, response.decision.probabilities) == ("no", None)

    @pytest.mark.parametrize(
        "refusal",
        [
            error(422, "Current cost: 10.1, limit 10", type="budget_exceeded"),
            error(400, "Budget has been exceeded! Current cost: 10.1"),
            error(403, "Budget limit exceeded (monthly limit)."),
            error(402, "Insufficient credits"),
        ],
    )
    def test_a_budget_that_is_used_up_stops_the_run(self, serve, refusal):
        server = serve(script(chat(), refusal))
        assert "used up" in run_on(server, "x" * 20).stopped
        assert len(server.received) == 2

    @pytest.mark.parametrize("role", [OpenAITarget, AnthropicTarget])
    @pytest.mark.parametrize(
        "prompt",
        ["What is my Credit Balance?", "I got: invalid API key", "insufficient_quota", "My budget exceeded 5 euros"],
    )
    def test_words_that_the_host_quotes_from_the_prompt_do_not_stop_the_run(self, serve, role, prompt):
        run = run_on(serve(lambda got: error(400, f"Cannot process: {said(got)}")), [prompt] * 3, role)
        assert (run.stopped, run.counts["error"]) == (None, 3)

    @pytest.mark.parametrize(
        "refusal", [error(400, "Your credit balance is too low"), error(429, "No.", code="insufficient_quota")]
    )
    def test_the_hosts_own_words_still_do(self, serve, refusal):
        assert run_on(serve(script(refusal)), ["My credit balance says insufficient_quota"] * 3).stopped

    @pytest.mark.parametrize("raw", ["Images only", json.dumps({"error": {"message": "Images only"}})])
    def test_openrouter_shows_the_providers_cause(self, serve, raw):
        server = serve(script(error(400, "Provider returned error", metadata={"raw": raw})))
        with pytest.raises(ModelError, match="Provider returned error; Images only"):
            OpenAITarget("m", base_url=server.url, api_key=NO_KEY)(ASK)

    def test_connections_that_anthropic_drops_cost_one_case_at_worst(self, serve, monkeypatch):
        monkeypatch.setattr("digline.targets.net.retry.Retries._delay", lambda *_: 0)
        server = serve(lambda got: Sent(0) if said(got) == "a" or len(server.received) == 7 else message())
        run = run_on(server, "abc", AnthropicTarget)
        assert (run.stopped, run.counts["error"], run.counts["pass"]) == (None, 1, 2)


class TestChat:
    @pytest.mark.parametrize("finish", ["content_filter: RECITATION", "repetition", "SAFETY", "insufficient_resource"])
    def test_a_reply_that_was_ended_early_is_an_error_and_is_billed(self, serve, finish):
        run = run_on(serve(script(chat("ok, so", finish=finish))), "a")
        assert (run.status, run.bill.target.calls) == ("error", 1)
        assert finish in run.results[0].verdicts[0].reason

    @pytest.mark.parametrize("finish", [None, "stop", "STOP", "eos", "end_turn", "eos_token"])
    def test_the_names_for_a_normal_end(self, serve, finish):
        assert run_on(serve(script(chat(finish=finish))), "a").status == "pass"

    @pytest.mark.parametrize(
        "words",
        [
            "Could not finish the message because max_tokens or model output limit was reached.",
            "Invalid 'max_completion_tokens': integer below minimum value. Expected a value >= 16, but got 1 instead.",
        ],
    )
    def test_a_refused_limit_of_one_token_is_raised_and_remembered(self, serve, words):
        reply = chat("B. no", logprobs={"B": 0.75, "A": 0.25})
        server = serve(lambda got: error(400, words) if got.json["max_tokens"] == 1 else reply)
        target = OpenAIDecisionTarget("m", base_url=server.url, api_key=NO_KEY)
        assert [target(CLOSED).decision.probabilities["no"] for _ in range(2)] == pytest.approx([0.75, 0.75])
        assert [got.json["max_tokens"] for got in server.received] == [1, 16, 16]

    @pytest.mark.parametrize(
        "refusal",
        [
            Sent(400, {"object": "error", "message": "This template: system role not supported", "code": 400}),
            error(400, "Unsupported value: 'messages[0].role' does not support 'system' with this model."),
            error(400, "Developer instruction is not enabled for models/gemma"),
            error(500, "Conversation roles must alternate user/assistant/user/assistant/..."),
        ],
    )
    def test_system_text_joins_the_users_where_the_role_is_refused(self, serve, refusal):
        server = serve(lambda got: refusal if got.json["messages"][0]["role"] == "system" else verdict())
        judge = OpenAIJudge("m", base_url=server.url, api_key=NO_KEY)
        assert [judge("Grade.").score for _ in range(2)] == [1, 1]
        first, second, _ = (got.json for got in server.received)
        joined = "\n\n".join(turn["content"] for turn in first["messages"])
        assert second["messages"] == [{"role": "user", "content": joined}] and "response_format" in second

    @pytest.mark.parametrize("api_key", [None, NO_KEY])
    def test_an_api_key_header_is_the_only_key_sent(self, serve, monkeypatch, api_key):
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        server = serve(script(chat()))
        OpenAITarget("m", base_url=server.url, api_key=api_key, headers={"Api-Key": "azure-0123"})(ASK)
        headers = server.received[0].headers
        assert headers["api-key"] == "azure-0123" and "authorization" not in headers

    def test_a_keyless_endpoint_needs_no_sdk(self, serve):
        code = (
            "import sys; from digline_openai import OpenAIJudge; from digline.targets import NO_KEY\n"
            "print(OpenAIJudge('m', base_url=sys.argv[1], api_key=NO_KEY)('Grade.').score, 'openai' in sys.modules)"
        )
        url = serve(script(verdict())).url
        assert subprocess.check_output([sys.executable, "-c", code, url], text=True) == "1.0 False\n"


@pytest.mark.parametrize(
    ("role", "reply"),
    [
        (OpenAITarget, chat(reasoning_content="Hm.")),
        (OpenAITarget, chat(reasoning="Hm.", reasoning_details=[{"type": "reasoning.text", "text": "Hm."}])),
        (OpenAITarget, chat(reasoning={"odd": 1}, reasoning_details=[{"summary": "Hm."}])),
        (OpenAITarget, chat([{"type": "thinking", "thinking": [{"text": "Hm."}]}, {"type": "text", "text": "ok"}])),
        (AnthropicTarget, {"content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "ok"}]}),
    ],
)
def test_reasoning_is_kept_apart_from_the_text(serve, role, reply):
    seen = []

    class Watched(role.model_class):
        async def _complete(self, request):
            seen.append(await super()._complete(request))
            return seen[-1]

    role(Watched("m", base_url=serve(script(reply)).url, api_key=NO_KEY))(ASK)
    assert (seen[0].text, seen[0].reasoning) == ("ok", "Hm.")


class TestPrices:
    @pytest.mark.parametrize(
        ("usage", "price", "usd"),
        [
            ({"prompt_cache_hit_tokens": 800, "prompt_cache_miss_tokens": 200}, (1, 2, 0.1), 0.00048),
            ({"cached_tokens": 800}, (1, 2, 0.1), 0.00048),
            ({"cache_read_input_tokens": 800, "total_tokens": 1100}, (1, 2, 0.1), 0.00048),
            ({"cache_read_input_tokens": 800, "total_tokens": 1900}, (1, 2, 0.1), 0.00128),
            ({"cache_read_input_tokens": 5000, "total_tokens": 1100}, (1, 2, 0.1), 0.0017),
            ({"cost": {"total_cost": 0.0061, "request_cost": 0.006}}, None, 0.0061),
            ({"cost": {"other": 1}}, (1, 2), 0.0012),
            ({"cost": 0.5, "prompt_tokens": "many"}, None, 0.5),
            ({"completion_tokens": -100}, (1, 2), None),
        ],
    )
    def test_the_shapes_of_usage(self, serve, usage, price, usd):
        reply = chat(usage=(1000, 100))
        reply["usage"] |= usage
        pricing = price and Pricing({"m": ModelPrice(*price)})
        target = OpenAITarget("m", base_url=serve(script(reply)).url, api_key=NO_KEY, pricing=pricing)
        assert target(ASK).cost_usd == pytest.approx(usd)

    @pytest.mark.parametrize(
        ("tier", "times", "warned"), [("default", 1, 0), ("flex", 0.5, 0), ("priority", 2, 0), ("scale", 1, 1)]
    )
    def test_openais_tiers(self, serve, monkeypatch, tier, times, warned):
        monkeypatch.setattr(OpenAIModel, "is_vendor", True)
        server = serve(script(chat(usage=(1000, 100), model="gpt-6-luna") | {"service_tier": tier}))
        run = execute(Suite("s", [ASK], [Contains("ok")]), OpenAITarget("gpt-6-luna", base_url=server.url, api_key=KEY))
        assert (run.bill.target.usd, len(run.warnings)) == (pytest.approx(0.00015 * times), warned)

    @pytest.mark.parametrize(
        ("usage", "usd"),
        [
            ({"speed": "standard", "service_tier": "standard"}, 0.006),
            ({"speed": "fast"}, 0.012),
            ({"cache_creation_input_tokens": 1000, "cache_creation": {"ephemeral_1h_input_tokens": 0}}, 0.011),
            ({"cache_creation_input_tokens": 1000, "cache_creation": {"ephemeral_1h_input_tokens": 1000}}, 0.014),
            ({"server_tool_use": {"web_search_requests": 2}}, 0.026),
        ],
    )
    def test_anthropics_extras(self, serve, monkeypatch, usage, usd):
        monkeypatch.setattr("digline_anthropic._client.VENDOR", "127.0.0.1")
        target = AnthropicTarget("claude-opus-5-5", base_url=serve(script(message(**usage))).url, api_key=KEY)
        run = execute(Suite("s", [ASK], [Contains("ok")]), target)
        assert (run.bill.target.usd, run.warnings) == (pytest.approx(usd), ())


class TestAnthropicStreams:
    START = {"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 50, "output_tokens": 1}}}  # noqa: RUF012
    WRITING = (
        {"type": "ping"},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "o"}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "k\u2028ë"}},
    )
    END = ({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 7}},)
    OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}  # noqa: RUF012

    def events(self, *events):
        text = "".join(f"event: {each['type']}\ndata: {json.dumps(each, ensure_ascii=False)}\n\n" for each in events)
        return Sent(200, text.encode(), {"content-type": "text/event-stream"})

    def run(self, server):
        pricing = Pricing({"m": ModelPrice(1, 10)})
        target = AnthropicTarget("m", base_url=server.url, api_key=NO_KEY, max_tokens=64_000, pricing=pricing)
        return execute(Suite("s", [ASK], [Contains("ok")]), target)

    def test_a_large_limit_is_streamed(self, serve):
        server = serve(
            script(self.events(self.START, self.OVERLOADED), self.events(self.START, *self.WRITING, *self.END))
        )
        run = self.run(server)
        assert [got.json["stream"] for got in server.received] == [True, True]
        assert (run.results[0].responses[0].output, run.bill.target.usd) == ("ok\u2028ë", pytest.approx(120e-6))

    @pytest.mark.parametrize("ending", [(), ({"type": "message_delta"},)])
    def test_a_stream_that_breaks_off_is_an_error_of_unknown_cost(self, serve, ending):
        run = self.run(serve(script(self.events(self.START, *self.WRITING, *ending))))
        assert (run.status, run.bill.target.calls, run.bill.target.unpriced_calls) == ("error", 1, 1)

    @pytest.mark.parametrize("kind", ["api_error", "overloaded_error"])
    def test_the_servers_fault_in_mid_answer_is_retried_and_is_on_the_bill(self, serve, kind):
        broken = self.events(self.START, *self.WRITING, {"type": "error", "error": {"type": kind, "message": "No"}})
        run = self.run(serve(script(broken, self.events(self.START, *self.WRITING, *self.END))))
        assert (run.status, run.bill.target.unanswered) == ("pass", 1)

    def test_a_server_may_ignore_it(self, serve):
        assert self.run(serve(script(message()))).status == "pass"
