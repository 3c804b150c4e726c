import asyncio
import gzip
import json
import pickle
import time
from dataclasses import replace
from random import Random
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from digline.core import Case, Contains, InputError, Suite, ToolCall
from digline.run import execute
from digline.targets import HttpTarget, ModelError, SimulatedUser
from digline.testing._server import Sent
from wire import script

TOKEN = "tok-9f8e7d6c5b4a39281706"
AWKWARD = 'He said "no" \\ {question} {{x}} }{ %s %2F & a+b=c?#/\n\tperché 日本語 😀'
ASK = Case("a", {"question": "Why?"})
PICTURE = "data:image/png;base64,iVBORw0KGgo="


def asking(server, **options):
    return HttpTarget(f"{server.url}/ask", **{"body": {"q": "{question}"}, "output": "answer", **options})


def suite(size=1, cases=None, **options):
    cases = cases or [Case(f"c{number}", {"question": f"q{number}"}) for number in range(size)]
    return Suite("service", cases, [Contains("ok")], **options)


def ok(received):
    return {"answer": "ok"}


def failure(target, case=ASK):
    with pytest.raises(ModelError) as raised:
        target(case)
    return str(raised.value)


# The request.


def test_values_arrive_intact_and_keep_their_type(serve):
    server = serve(ok)
    body = {
        "q": "{question}",
        "in": ["Say: {question}!"],
        "k": "{k}",
        "f": "{f}",
        "n": "{f.x}",
        "id": "{case_id}",
        "t": 1,
    }
    asking(server, body=body)(Case("a", {"question": AWKWARD, "k": 3, "f": {"x": None, "y": [True]}}))
    assert server.received[0].json == {
        "q": AWKWARD,
        "in": [f"Say: {AWKWARD}!"],
        "k": 3,
        "f": {"x": None, "y": [True]},
        "n": None,
        "id": "a",
        "t": 1,
    }


def test_values_in_the_url_are_encoded(serve):
    server = serve(ok)
    url = f"{server.url}/v1/{{question}}/ask?lang=it&q={{question}}"
    HttpTarget(url, method="get", body={"tag": "{tags}", "none": None})(
        Case("a", {"question": AWKWARD, "tags": [1, 2]})
    )
    sent = urlsplit(server.received[0].path)
    assert [unquote(part) for part in sent.path.split("/")] == ["", "v1", AWKWARD, "ask"]
    assert parse_qs(sent.query) == {"lang": ["it"], "q": [AWKWARD], "tag": ["1", "2"]}
    assert server.received[0].raw == b""


@pytest.mark.parametrize("url", ["http://{host}/a", "http://127.0.0.1:{port}/a", "http://127.0.0.1{path}", "{url}"])
def test_no_slot_can_choose_the_host(url):
    with pytest.raises(InputError, match="url"):
        HttpTarget(url)


def test_a_value_cannot_climb_out_of_the_path(serve):
    with pytest.raises(InputError, match="another path"):
        HttpTarget(serve(ok).url + "/users/{user}/ask")(Case("a", {"user": ".."}))


def test_forms_text_and_headers(serve):
    server, case = serve(ok), Case("a", {"question": AWKWARD, "user": "ada"})
    asking(server, headers={"Content-Type": "application/x-www-form-urlencoded", "X-User": "{user}"})(case)
    asking(server, body="{question}", headers={"Content-Type": "text/plain"})(case)
    form, text = server.received
    assert parse_qs(form.raw.decode()) == {"q": [AWKWARD]} and form.headers["x-user"] == "ada"
    assert text.raw.decode() == AWKWARD
    with pytest.raises(InputError, match="line break"):
        asking(server, headers={"X-Question": "{question}"})(case)


def test_documents_context_and_pictures_go_in_their_own_slots(serve):
    server = serve(ok)
    body = {
        "q": "{prompt}",
        "docs": "{documents}",
        "passages": "{context}",
        "text": "See {context}",
        "pics": "{images}",
    }
    documents = [{"text": "A ruling.", "relevant": True}]
    asking(server, body=body)(Case("a", prompt="Why?", documents=documents, context=["P", "Q"], images=[PICTURE]))
    assert server.received[0].json == {
        "q": "Why?",
        "docs": ["A ruling."],
        "passages": ["P", "Q"],
        "text": "See P\n\nQ",
        "pics": [PICTURE],
    }
    asking(server, body={"q": "{prompt}"})(Case("a", prompt="Why?", documents=documents))
    assert "A ruling." in server.received[1].json["q"]


@pytest.mark.parametrize(
    ("body", "fields", "said"),
    [
        ({"q": "{qestion}"}, {}, "Did you mean 'question'"),
        ({"q": "{question}", "key": "{expected}"}, {"expected": "x"}, "{expected}"),
        ({"q": "{question}"}, {"images": [PICTURE]}, "{images}"),
        ({"m": "{messages}"}, {"images": [PICTURE]}, "{images}"),
        ({"q": "{question}"}, {"documents": ["A ruling."]}, "{documents}"),
        ({"q": "{question}"}, {"prompt": "Something else?"}, "no slot for what the case asks"),
        ({"q": "{question}"}, {"follow_ups": ["And?"]}, "no way to carry"),
        ({"q": "{question}"}, {"messages": [{"role": "system", "content": "Be brief."}]}, "earlier messages"),
        ({"q": "{prompt}"}, {"prompt": "Hi", "follow_ups": ["And?"]}, "no way to carry"),
    ],
)
def test_what_cannot_be_sent_is_refused_before_any_request(serve, body, fields, said):
    server = serve(ok)
    with pytest.raises(InputError) as raised:
        execute(suite(cases=[replace(ASK, **fields)]), asking(server, body=body))
    assert said in str(raised.value) and not server.received


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"output": "$.answer"}, "JMESPath"),
        ({"body": '{"q": "{question}"}'}, "mapping"),
        ({"method": "FETCH"}, "method"),
        ({"session": "id"}, "{session}"),
        ({"stream": "false"}, "true or false"),
        ({"cost": -1}, "cost"),
    ],
)
def test_bad_arguments(serve, options, said):
    with pytest.raises((TypeError, ValueError)) as raised:
        asking(serve(ok), **options)
    assert said in str(raised.value)


# Conversations.

TALK = replace(ASK, follow_ups=["And?", "Sure?"])


def test_follow_ups_take_the_place_of_the_question(serve):
    server = serve(lambda received: {"answer": f"ok {received.json['q']}"})
    target = asking(server, body={"q": "{question}", "all": "{messages}", "before": "{history}"})
    (response,) = execute(suite(cases=[TALK]), target).results[0].responses
    assert [received.json["q"] for received in server.received] == ["Why?", "And?", "Sure?"]
    last = server.received[-1].json
    assert [message["content"] for message in last["all"]] == ["Why?", "ok Why?", "And?", "ok And?", "Sure?"]
    assert last["before"] == last["all"][:-1] and server.received[0].json["before"] == []
    assert response.output == "ok Sure?" and len(response.turns) == 3


def test_a_simulated_user_goes_on_from_the_cases_question(serve):
    server, user = serve(ok), SimulatedUser(lambda case: "Go on.", max_turns=2)
    target = asking(server, body={"q": "{question}", "before": "{history}"})
    execute(suite(cases=[replace(ASK, goal="Learn why.")], user=user), target)
    assert [received.json["q"] for received in server.received] == ["Why?", "Go on."]


def test_a_judge_is_shown_the_variables_that_were_sent(serve):
    case = Case("a", {"question": "Why?", "article": "Because.", "note": "Not sent."})
    assert asking(serve(ok), body={"q": "{question}", "a": "{article}"})(case).input == "article: Because.\n\nWhy?"


@pytest.mark.parametrize("chooser", ["service", "digline"])
def test_each_conversation_has_a_session_of_its_own(serve, chooser):
    sessions = {}

    def remembering(received):
        session = received.json["session"] or f"s{len(server.received)}-{id(received)}"
        sessions.setdefault(session, []).append(received.json["q"])
        return {"answer": "ok", "id": session if received.json["session"] is None else None}

    server = serve(remembering)
    body = {"q": "{question}", "session": "{session}"}
    target = asking(server, body=body, session="id" if chooser == "service" else None)
    for _ in range(2):
        run = execute(suite(cases=[TALK, replace(TALK, id="b")], samples=2), target)
    assert list(sessions.values()) == [["Why?", "And?", "Sure?"]] * 8 and not run.warnings


def test_a_conversation_without_the_services_session_id_is_an_error(serve):
    server = serve(ok)
    run = execute(suite(cases=[TALK]), asking(server, body={"q": "{question}", "s": "{session}"}, session="id"))
    assert "session = 'id'" in run.results[0].verdicts[0].reason and len(server.received) == 1


# The reply.

PATHS = {"context": "passages[].text", "sources": "passages[].id", "tool_calls": "steps", "cost": "usage.usd"}
FULL = {
    "answer": "ok",
    "passages": [{"id": 7, "text": "Seven."}, {"id": "b", "text": "Bee."}],
    "steps": [{"function": {"name": "find", "arguments": '{"q": 1}'}}, {"tool": "pay", "args": {}, "error": "No."}],
    "usage": {"usd": "0.25"},
}


def test_every_part_of_a_reply_is_read_and_billed(serve):
    server = serve(lambda received: FULL)
    run = execute(suite(2), asking(server, **PATHS))
    (response,) = run.results[0].responses
    assert (response.input, response.context, response.sources) == ("q0", ("Seven.", "Bee."), ("7", "b"))
    assert response.tool_calls == (ToolCall("find", {"q": 1}), ToolCall("pay", {}, error="No."))
    assert (run.bill.target.calls, run.bill.target.usd, run.hosts, run.uninspected) == (2, 0.5, (server.host,), ())


def test_an_empty_list_or_text_is_an_answer_and_an_unknown_cost_is_none(serve):
    reply = {"answer": "", "passages": [], "steps": []}
    response = asking(serve(lambda received: reply), **{**PATHS, "cost": None})(ASK)
    assert (response.output, response.context, response.sources, response.tool_calls) == ("", (), (), ())
    assert response.cost_usd is None


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"answer": None, "data": {"reply": "private"}}, '"data": {"reply": text}'),
        ({"passages": [{"id": 1, "body": "private"}]}, '[{"id": number, "body": text}]'),
        ({"passages": [{"text": "private"}, {"id": 2, "text": "private"}]}, "only some items"),
        ({"passages": [{"id": 1, "text": {"en": "private"}}]}, "each passage's text"),
        ({"steps": [{"action": "private"}]}, "name and arguments"),
        ({"usage": {"usd": "private"}}, "number of dollars"),
        ({"usage": {"usd": -1}}, "number of dollars"),
        ({"usage": {}}, "cost = 'usage.usd'"),
    ],
)
def test_a_path_that_does_not_fit_shows_the_shape_and_no_value(serve, change, said):
    message = failure(asking(serve(lambda received: FULL | change), **PATHS))
    assert said in message and "private" not in message and "Seven" not in message


def test_a_reply_that_cannot_be_used_is_billed(serve):
    run = execute(suite(), asking(serve(lambda received: FULL | {"answer": None}), **PATHS))
    assert (run.results[0].verdicts[0].status, run.bill.target.usd) == ("error", 0.25)


@pytest.mark.parametrize(
    ("sent", "output"),
    [
        (Sent(200, "perché".encode(), {"content-type": "text/plain"}), "perché"),
        (Sent(200, "perché".encode("latin-1"), {"content-type": "text/plain; charset=ISO-8859-1"}), "perché"),
        (Sent(200, {"label": "spam"}), {"label": "spam"}),
        (Sent(200, "spam"), "spam"),
        (Sent(200, [1, 2]), "[1, 2]"),
    ],
)
def test_without_a_path_the_whole_reply_is_the_answer(serve, sent, output):
    assert asking(serve(lambda received: sent), output=None)(ASK).output == output


@pytest.mark.parametrize(
    ("sent", "said"),
    [
        (Sent(200, b"<!DOCTYPE html><p>Log in", {"content-type": "text/html"}), "web page"),
        (Sent(200, b"data: x\n\n", {"content-type": "text/event-stream"}), "`stream`"),
        (Sent(200, b'{"answer": "o'), "not JSON"),
        (Sent(200, b"[" * 100_000), "not JSON"),
        (Sent(202, b""), "empty"),
        (Sent(200, gzip.compress(b" " * 2_000_000), {"content-encoding": "gzip"}), "max_reply_bytes"),
    ],
    ids=range(6),
)
def test_what_is_no_answer_is_an_error(serve, sent, said):
    assert said in failure(asking(serve(lambda received: sent), output=None, max_reply_bytes=1_000_000))


# Faults, keys and limits.


def test_no_case_is_lost_to_a_fifth_of_503s(serve):
    dice = Random(1)
    server = serve(lambda received: Sent(503, {"detail": "Busy"}) if dice.random() < 0.2 else ok(received))
    run = execute(suite(100), asking(server))
    assert {result.verdicts[0].status for result in run.results} == {"pass"}
    assert run.bill.target.calls == 100 < len(server.received)


@pytest.mark.parametrize("fault", [Sent(500, {"detail": "Oops"}), Sent(502), Sent(504), Sent(0)])
def test_a_request_that_may_have_been_served_is_repeated_only_if_idempotent(serve, fault):
    once, again = serve(script(fault, {"answer": "ok"})), serve(script(fault, {"answer": "ok"}))
    failure(asking(once))
    assert asking(again, idempotent=True)(ASK).output == "ok"
    assert (len(once.received), len(again.received)) == (1, 2)


@pytest.mark.parametrize("status", [401, 403])
def test_a_bad_token_stops_the_run_with_one_message(serve, status):
    server = serve(lambda received: Sent(status, {"detail": f"Invalid token {received.headers['authorization']}"}))
    run = execute(suite(50), asking(server, api_key=TOKEN), concurrency=4)
    assert f"HTTP {status}" in run.stopped and "Check the key" in run.stopped and len(server.received) <= 4
    assert TOKEN not in repr(run) + repr(list(run.results))


def test_the_token_is_sent_and_appears_nowhere(serve):
    def echo(received):
        key = received.headers["x-api-key"]
        return {"answer": {"said": key}, "passages": [{"id": key, "text": key}], "steps": [{"name": "t", "args": key}]}

    server = serve(echo)
    target = asking(server, api_key=lambda: TOKEN, key_header="X-API-Key", **{**PATHS, "cost": None})
    run = execute(suite(), target)
    assert server.received[0].headers["x-api-key"] == TOKEN and "authorization" not in server.received[0].headers
    assert TOKEN not in repr(run) + repr(list(run.results)) + repr(target) and "[hidden]" in run.warnings[0]
    assert TOKEN.encode() not in pickle.dumps(asking(server, api_key=TOKEN))


def test_a_missing_record_fails_one_case_and_a_wrong_url_stops_the_run(serve):
    server = serve(lambda received: Sent(404) if received.path in ("/q0", "/ask") else ok(received))
    run = execute(suite(3), HttpTarget(server.url + "/{question}", output="answer"), concurrency=1)
    assert [result.verdicts[0].status for result in run.results] == ["error", "pass", "pass"]
    assert "Check the url" in execute(suite(3), asking(server)).stopped


def test_a_redirect_is_not_followed(serve):
    other = serve(ok)
    server = serve(lambda received: Sent(307, headers={"location": other.url}))
    assert "Redirects are never followed" in failure(asking(server)) and not other.received


def test_the_perimeter_holds(serve):
    server = serve(ok)
    with pytest.raises(InputError, match="perimeter"):
        execute(suite(perimeter=["127.0.0.2"]), asking(server))
    assert not server.received


def test_requests_are_spaced(serve):
    arrivals = []
    server = serve(lambda received: arrivals.append(time.monotonic()) or ok(received))
    start = time.monotonic()
    execute(suite(5), asking(server, requests_per_minute=1200))
    assert max(arrivals) - start >= 4 * 0.05


def test_acall_and_a_pickled_copy(serve):
    target = asking(serve(lambda received: {"answer": json.dumps(received.json)}))
    assert asyncio.run(target.acall(ASK)).output == pickle.loads(pickle.dumps(target))(ASK).output == '{"q": "Why?"}'
