import datetime
import logging
import pickle
import subprocess
import sys
import traceback
from importlib.metadata import entry_points
from types import MappingProxyType

import pytest

from digline.core import Case, ChoiceMatch, Decision, judge_prompt
from digline.run import Suite, execute
from digline.targets import ModelError, ModelPrice, Pricing
from digline.testing._server import Sent
from digline_systemone import SystemOneClaimJudge, SystemOneDecisionTarget, SystemOneJudge, SystemOneTarget

KEY = "ts-planted-7f3a9c1e5b2d4086"
MODEL = "jev-1.14.0"
GUILTY = Decision("A u shpall fajtor?", {"po": "Fajtor", "jo": None}, accepted=["jo"])
CASE = Case("verdict", decision=GUILTY, documents=["Gjykata e shpalli të pafajshëm."])
CHOICE = {"type": "choice", "choice": "jo", "probabilities": {"jo": 0.8, "po": 0.2}, "confidence": 0.6}
RUBRIC = judge_prompt("Grade it.", rubric="Polite.", output="Thank you.")
CLAIMS = judge_prompt("Check it.", context=["It is red."], output="It is red. It is big. It is old.")
PRICES = Pricing({MODEL: ModelPrice(1, 0)})
UNIFORM = "The model did not answer with a valid label (got 'Gjykata'); returning a uniform distribution."


def answering(answer=CHOICE, **fields):
    """Gives every question the same answer."""
    usage = {"input_tokens": 100, "output_tokens": 0}
    return lambda got: (
        {"model": MODEL, "answers": dict.fromkeys(got.json["questions"], answer), "usage": usage} | fields
    )


def with_options(count):
    return Case("many", decision=Decision("Which?", {f"k{number}": None for number in range(count)}))


def warnings_of(server, case=CASE):
    suite = Suite(name="s", cases=[case], assertions=[ChoiceMatch()])
    run = execute(suite, SystemOneDecisionTarget(MODEL, base_url=server.url))
    assert run.results[0].verdicts[0].status in ("pass", "fail")
    return run.warnings


def test_building_a_role_imports_no_http_client():
    code = (
        "import sys, digline_systemone as p; p.SystemOneJudge.ollama('m', base_url='http://127.0.0.1:1');"
        "assert not {'httpx2', 'pydantic'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_question_is_sent_compact_unescaped_in_order_and_without_its_answer(serve):
    server = serve(answering())
    response = SystemOneDecisionTarget(MODEL, base_url=server.url, extra_body={"keep_alive": "1h"})(CASE)
    (sent,) = server.received
    assert sent.raw.decode() == (
        '{"keep_alive":"1h","model":"jev-1.14.0","state":{"documents":["Gjykata e shpalli të pafajshëm."]},'
        '"questions":{"answer":{"type":"choice","instructions":"A u shpall fajtor?",'
        '"criteria":{"po":"Fajtor","jo":null}}}}'
    )
    assert sent.headers["content-type"] == "application/json" and "authorization" not in sent.headers
    assert (response.output, response.decision.confidence, response.cost_usd) == ("jo", 0.6, None)
    assert list(response.decision.probabilities.items()) == [("po", 0.2), ("jo", 0.8)]


def test_a_state_may_hold_dates_and_any_mapping(serve):
    server = serve(answering())
    state = {"due": datetime.date(2026, 1, 2), "party": MappingProxyType({"name": "Ana"})}
    SystemOneDecisionTarget(MODEL, base_url=server.url)(Case("a", decision=Decision("?", GUILTY.criteria, state=state)))
    assert server.received[0].json["state"] == {"due": "2026-01-02", "party": {"name": "Ana"}}


@pytest.mark.parametrize(
    ("ending", "path"),
    [
        ("", "/v1/systemone"),
        ("/v1/", "/v1/systemone"),
        ("/api", "/api/v1/systemone"),
        ("/v1/systemone", "/v1/systemone"),
        ("/api/alpha/decisions", "/api/alpha/decisions"),
        ("/v1?api-version=1", "/v1/systemone?api-version=1"),
    ],
)
def test_forms_of_base_url(serve, ending, path):
    server = serve(answering())
    SystemOneDecisionTarget(MODEL, base_url=server.url + ending)(CASE)
    assert server.received[0].path == path


@pytest.mark.parametrize("preset", ["ollama", "openrouter", "typesafe"])
def test_the_classifier_on_each_preset(serve, preset):
    server = serve(answering())
    build = getattr(SystemOneTarget, preset)
    target = build(MODEL, prompt="Text: {text}", decision=GUILTY, base_url=server.url, api_key=KEY, max_options=2)
    assert target(Case("a", {"text": "I lirë."})).decision.choice == "jo"
    assert server.received[0].json["state"] == "Text: I lirë."
    assert server.received[0].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("role", [SystemOneTarget, SystemOneJudge, SystemOneClaimJudge, SystemOneDecisionTarget])
@pytest.mark.parametrize("preset", ["openrouter", "typesafe"])
def test_a_hosted_preset_needs_a_key_and_does_not_look_for_one(monkeypatch, role, preset):
    variable = f"{preset.upper()}_API_KEY"
    monkeypatch.setenv(variable, KEY)
    with pytest.raises(ValueError, match=variable):
        getattr(role, preset)(MODEL)


@pytest.mark.parametrize(
    ("build", "kind", "said"),
    [
        (lambda: SystemOneJudge(MODEL), ValueError, "needs a base_url"),
        (lambda: SystemOneTarget.ollama(MODEL, prompt="{text}"), TypeError, "needs decision="),
        (lambda: SystemOneJudge.ollama(MODEL, temperature=0), TypeError, "no temperature"),
        (lambda: SystemOneJudge.ollama(MODEL, max_bytes="64k"), ValueError, "max_bytes must be"),
        (lambda: SystemOneJudge.ollama(MODEL, max_questions=0), ValueError, "max_questions must be"),
    ],
)
def test_what_is_refused_when_built(build, kind, said):
    with pytest.raises(kind, match=said):
        build()


@pytest.mark.parametrize(
    ("name", "variable"),
    [("systemone", None), ("ollama", None), ("openrouter", "OPENROUTER_API_KEY"), ("typesafe", "TYPESAFE_API_KEY")],
)
def test_entry_points(serve, name, variable):
    provider = entry_points(group="digline.providers")[name].load()
    assert (provider.target, provider.key_variable) == (None, variable)
    assert provider.decision_target(MODEL, base_url=serve(answering()).url, api_key=KEY)(CASE).output == "jo"


def test_ollama_takes_26_options_unless_told_otherwise(serve):
    server = serve(answering({"type": "choice", "choice": "k0"}))
    target = SystemOneDecisionTarget.ollama(MODEL, base_url=server.url)
    for limited in (target, pickle.loads(pickle.dumps(target))):
        with pytest.raises(ModelError, match="27 options and the limit is 26"):
            limited(with_options(27))
    assert not server.connections
    assert target(with_options(26)).decision.probabilities is None
    SystemOneDecisionTarget.ollama(MODEL, base_url=server.url, max_options=None)(with_options(27))
    SystemOneDecisionTarget(MODEL, base_url=server.url)(with_options(300))


def test_ollama_takes_64_kib_to_the_byte(serve):
    server = serve(answering(usage=None))
    target = SystemOneDecisionTarget.ollama(MODEL, base_url=server.url)
    text = "ë" * 32_000
    target(Case("a", decision=GUILTY, documents=[text]))
    text += "x" * (65_536 - len(server.received[0].raw))
    target(Case("a", decision=GUILTY, documents=[text]))
    with pytest.raises(ModelError, match="65537 bytes and the limit is 65536"):
        target(Case("a", decision=GUILTY, documents=[text + "x"]))
    assert [len(got.raw) for got in server.received[1:]] == [65_536]


@pytest.mark.parametrize(
    ("answer", "score"),
    [({"score": 3.5, "probabilities": {"3": 0.5, "4": 0.5}}, 0.875), ({"score": 3}, 0.75)],
)
def test_the_judge_asks_for_a_level(serve, answer, score):
    server = serve(answering({"type": "score", **answer}))
    assert SystemOneJudge(MODEL, base_url=server.url)(RUBRIC).score == score
    (asked,) = server.received[0].json["questions"].values()
    assert (asked["type"], asked["criteria"][0], len(asked["criteria"])) == ("score", "not at all", 5)


def test_the_claim_judge_asks_of_each_sentence_in_batches(serve):
    def answer(got):
        asked = got.json["questions"].items()
        return {"answers": {n: {"type": "noul", "noul": 1 if "red" in q["instructions"] else 0.1} for n, q in asked}}

    server = serve(answer)
    reply = SystemOneClaimJudge(MODEL, base_url=server.url, max_questions=2)(CLAIMS)
    assert (reply.supported, reply.total, list(reply.unsupported)) == (1, 3, ["It is big.", "It is old."])
    assert [len(got.json["questions"]) for got in server.received] == [2, 1]
    assert server.received[0].json["questions"]["claim_1"].keys() == {"type", "instructions"}


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ({"type": "refusal"}, "refused"),
        (CHOICE | {"choice": "ndoshta"}, "'ndoshta', which was not offered"),
        (CHOICE | {"probabilities": {"jo": 0.8, "ndoshta": 0.2}}, "not offered"),
        (CHOICE | {"choice": "po"}, "contradicts itself"),
        (CHOICE | {"probabilities": {"jo": 0.4, "po": 0.1}}, "add up to 1"),
        (CHOICE | {"probabilities": {"jo": float("nan"), "po": 0.1}}, "probabilities cannot be read"),
        ({"type": "noul", "noul": 0.9}, "of type 'noul'"),
        ({"type": "choice"}, "no choice"),
        ("jo", "cannot be read"),
    ],
)
def test_a_choice_that_cannot_be_trusted_is_an_error(serve, answer, said):
    with pytest.raises(ModelError, match=said):
        SystemOneDecisionTarget(MODEL, base_url=serve(answering(answer)).url)(CASE)


def test_a_tie_goes_to_the_hosts_choice(serve):
    server = serve(answering(CHOICE | {"probabilities": {"po": 0.5, "jo": 0.5}}))
    assert SystemOneDecisionTarget(MODEL, base_url=server.url)(CASE).decision.choice == "jo"


@pytest.mark.parametrize(
    ("role", "reply", "said"),
    [
        (SystemOneJudge, answering({"type": "refusal"}), "refused"),
        (SystemOneJudge, answering({"type": "score", "score": 5}), "from 0 to 4"),
        (SystemOneJudge, answering({"type": "score", "score": 4, "probabilities": {"0": 1}}), "contradicts"),
        (SystemOneJudge, answering({"type": "score", "probabilities": {"5": 1}}), "not offered"),
        (SystemOneJudge, answering(answers={}), "does not answer"),
        (SystemOneJudge, answering(answers=[]), "no answers"),
        (SystemOneJudge, answering({"score": 2}, meta={"warnings": [f"level: {UNIFORM}"]}), "uniform"),
        (SystemOneClaimJudge, answering({"noul": 0.5}, meta={"warnings": [f"claim_2: {UNIFORM}"]}), "uniform"),
        (SystemOneClaimJudge, answering({"type": "noul", "noul": True}), "noul cannot be read"),
        (SystemOneClaimJudge, answering({"type": "noul", "noul": 1.2}), "noul cannot be read"),
        (SystemOneClaimJudge, answering({"type": "noul"}), "no probability"),
    ],
)
def test_a_judges_unusable_reply_is_an_error_and_is_billed(serve, role, reply, said):
    judge = role(MODEL, base_url=serve(reply).url, pricing=PRICES)
    with pytest.raises(ModelError, match=said):
        judge(CLAIMS)
    assert (judge.calls, judge.spent_usd) == (1, pytest.approx(100e-6))


def test_a_stand_in_distribution_is_a_warning_that_quotes_nothing(serve):
    flat = CHOICE | {"probabilities": {"po": 0.5, "jo": 0.5}}
    (warning,) = warnings_of(serve(answering(flat, meta={"warnings": [f"answer: {UNIFORM}"]})))
    assert "uniform distribution" in warning and "Gjykata" not in warning


def test_a_text_answer_does_not_become_probability_1(serve):
    meta = {"warnings": ["answer: The model server returned no logprobs, so probabilities are 0/1 guesses."]}
    server = serve(answering(CHOICE | {"probabilities": {"po": 0, "jo": 1}}, meta=meta))
    assert SystemOneDecisionTarget(MODEL, base_url=server.url)(CASE).decision.probabilities is None


@pytest.mark.parametrize("cap", [16_384, 32_000, 64_000])
def test_a_count_at_a_silent_cap_is_an_error(serve, cap):
    server = serve(answering(usage={"input_tokens": cap}))
    with pytest.raises(ModelError, match="truncated"):
        SystemOneDecisionTarget(MODEL, base_url=server.url)(Case("a", decision=GUILTY, documents=["fjalë " * cap]))


@pytest.mark.parametrize(("read", "warned"), [(16_380, 1), (4096, 1), (4097, 0), (16_385, 0)])
def test_a_count_near_a_cap_is_a_warning(serve, read, warned):
    case = Case("a", decision=GUILTY, documents=["fjalë " * 4000])
    assert len(warnings_of(serve(answering(usage={"input_tokens": read})), case)) == warned


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"cost": 0.002}, 0.002),
        ({"cost": 0}, 0),
        ({"cost": 0.001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.02}}, 0.021),
        ({"cost": 0.001, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.02}}, 0.001),
        ({"cost": 0.001, "is_byok": True}, None),
        ({"cost": -1}, None),
    ],
)
def test_a_reported_cost(serve, usage, cost):
    target = SystemOneDecisionTarget.openrouter(MODEL, base_url=serve(answering(usage=usage)).url, api_key=KEY)
    assert target(CASE).cost_usd == pytest.approx(cost)


@pytest.mark.parametrize("usage", [None, {}, {"input_tokens": 0, "output_tokens": 0}, {"input_tokens": "many"}])
def test_missing_usage_is_an_unknown_cost(serve, usage):
    server = serve(answering(usage=usage))
    assert SystemOneDecisionTarget(MODEL, base_url=server.url, pricing=PRICES)(CASE).cost_usd is None


@pytest.mark.parametrize(("preset", "model"), [("typesafe", MODEL), ("openrouter", "typesafe/jev-1.14")])
def test_the_price_list_follows_the_host_and_not_the_preset(serve, monkeypatch, preset, model):
    target = getattr(SystemOneDecisionTarget, preset)(model, base_url=serve(answering()).url, api_key=KEY)
    assert target(CASE).cost_usd is None
    monkeypatch.setattr("digline_systemone._model.PRICE_LISTS", {"127.0.0.1": preset})
    assert target(CASE).cost_usd == pytest.approx(100 * 0.042e-6)


ECHO = "Gjykata found insufficient funds"


@pytest.mark.parametrize(
    ("status", "body", "said", "kind"),
    [
        (400, {"detail": {"error_type": "max_tokens_exceeded"}}, "too long for the model", "call"),
        (400, {"detail": {"error_type": "api_usage_error", "message": "Unknown model: x"}}, "Unknown model", "missing"),
        (400, {"detail": "Too many levels"}, "Too many levels", "rejected"),
        (422, {"detail": [{"loc": ["body", "state"], "msg": "Bad", "input": ECHO}]}, "body.state: Bad", "rejected"),
        (400, {"error": {"message": f"1 error: {{'msg': 'Extra', 'input': '{ECHO}'}}"}}, "Extra", "rejected"),
        (402, {"error": {"code": 402, "message": "Pay up"}}, "Pay up", "fatal"),
        (404, {"error": "model 'clef' not found"}, "ollama pull", "missing"),
        (404, b"404 page not found", "0.35 or later", "missing"),
        (413, {"error": "request body must not exceed 64 KiB"}, "64 KiB", "call"),
        (501, {"error": {"code": 501, "message": "Not a decision model"}}, "Not a decision model", "missing"),
        (503, {"detail": "llama-server unavailable: HTTP Error 400: Bad Request"}, "HTTP 400", "call"),
        (200, {"error": {"code": 402, "message": "Pay up"}}, "Pay up", "fatal"),
        (200, b"<html>Hello</html>", "check the base URL", "missing"),
        (200, {}, "no answers", "call"),
    ],
)
def test_error_replies_are_not_retried_counted_or_quoted(serve, status, body, said, kind):
    server = serve(lambda _: Sent(status, body))
    judge = SystemOneJudge(MODEL, base_url=server.url)
    with pytest.raises(ModelError, match=said) as caught:
        judge(RUBRIC)
    assert "Gjykata" not in str(caught.value)
    assert (caught.value.kind, len(server.received), judge.calls) == (kind, 1, 0)


def test_a_server_that_is_loading_is_asked_again_with_a_fresh_key(serve):
    keys = iter(["first-key", "second-key"])
    busy = Sent(503, {"detail": "starting"}, {"retry-after": "0"})
    server = serve(lambda got: busy if "first" in got.headers["authorization"] else answering()(got))
    assert SystemOneDecisionTarget.typesafe(MODEL, base_url=server.url, api_key=lambda: next(keys))(CASE).output == "jo"


@pytest.mark.parametrize("source", ["given", "newline", "function", "path", "query", "header"])
def test_a_key_appears_nowhere(serve, caplog, source):
    caplog.set_level(logging.DEBUG)
    replies = iter(
        [
            answering(model=KEY, meta={"warnings": [f"Your key is {KEY}"]}),
            answering(CHOICE | {"choice": KEY}),
            lambda _: Sent(401, {"detail": f"Bad key {KEY}"}, {"x-echo": KEY}),
        ]
    )
    server = serve(lambda got: next(replies)(got))
    options = {
        "given": {"api_key": KEY},
        "newline": {"api_key": f"{KEY}\n"},
        "function": {"api_key": lambda: f"{KEY}\n"},
        "path": {"base_url": f"{server.url}/{KEY}/v1"},
        "query": {"base_url": f"{server.url}?key={KEY}"},
        "header": {"headers": {"Authorization": f"Bearer {KEY}"}},
    }[source]
    target = SystemOneDecisionTarget(MODEL, **{"base_url": server.url} | options)
    told = [execute(Suite(name="s", cases=[CASE], assertions=[ChoiceMatch()]), target)]
    for said in ("not offered", "HTTP 401"):
        with pytest.raises(ModelError, match=said) as caught:
            target(CASE)
        assert caught.value.__cause__ is None and caught.value.__context__ is None
        told.append(traceback.format_exception(caught.value))
    assert KEY in str(server.received[0])
    assert caplog.text
    assert KEY not in repr([told, target, vars(target), pickle.dumps(target), caplog.text])


def test_a_redirect_is_not_followed(serve):
    elsewhere = serve(answering(), "127.0.0.2")
    server = serve(lambda _: Sent(307, headers={"location": f"{elsewhere.url}/v1/systemone"}))
    with pytest.raises(ModelError, match="Redirects are never followed"):
        SystemOneDecisionTarget(MODEL, base_url=server.url, api_key=KEY)(CASE)
    assert not elsewhere.connections
