import pytest

from digline.core import (
    Case,
    ClaimReply,
    EveryTurn,
    Faithfulness,
    JudgeReply,
    LlmRubric,
    NotContains,
    Response,
    ToolCall,
    ToolCalledWith,
    ToolNotCalled,
    ToolPrecedes,
    ToolsCalled,
)


def calling(*names):
    return Response("Done.", tool_calls=[ToolCall(name, {}) for name in names])


def user(text):
    return {"role": "user", "content": text}


def assistant(text, *names):
    calls = [{"id": name, "function": {"name": name, "arguments": '{"order": 7}'}} for name in names]
    return {"role": "assistant", "content": text, "tool_calls": calls}


def result(name, text, **more):
    return {"role": "tool", "tool_call_id": name, "content": text, **more}


@pytest.mark.parametrize(
    ("check", "passes", "fails"),
    [
        (ToolsCalled(["a", "b"]), ["ab", "ba", "xbya"], ["", "a", "aa"]),
        (ToolsCalled(["a", "a"]), ["aa", "axa"], ["a", "ab"]),
        (ToolsCalled(["a", "b"], order="subsequence"), ["ab", "bab", "axb"], ["ba", "a"]),
        (ToolsCalled(["a", "b"], order="exact"), ["ab"], ["ba", "abb", "xab"]),
        (ToolsCalled([], order="exact"), [""], ["a"]),
        (ToolNotCalled("a"), ["", "b"], ["a", "ba"]),
        (ToolPrecedes("a", "b"), ["", "a", "ab", "axbb"], ["b", "ba", "bab"]),
    ],
)
def test_which_calls_pass(check, passes, fails):
    assert [check(calling(*names)).status for names in passes + fails] == ["pass"] * len(passes) + ["fail"] * len(fails)


@pytest.mark.parametrize(
    "check",
    [ToolsCalled([], "exact"), ToolCalledWith("a", {}), ToolNotCalled("a"), ToolPrecedes("a", "b")],
)
def test_a_target_that_does_not_report_calls_is_an_error(check):
    for found in (check("Done."), EveryTurn(check)("Done.")):
        assert found.status == "error" and "does not report" in found.reason


@pytest.mark.parametrize(
    ("given", "exact", "subset"),
    [
        ('{"to": {"city": "Oslo"}, "n": 1.0}', "pass", "pass"),
        ({"n": 1, "to": {"city": "Oslo", "zip": 1}}, "fail", "pass"),
        ({"n": 1, "to": {"city": "Oslo"}, "fast": None}, "fail", "pass"),
        ({"n": True, "to": {"city": "Oslo"}}, "fail", "fail"),
        ({"n": "1", "to": {"city": "Oslo"}}, "fail", "fail"),
        ({"n": 1}, "fail", "fail"),
        ('{"n": 1, "to": ', "fail", "fail"),
    ],
)
def test_arguments_are_compared_as_json(given, exact, subset):
    response = Response("Done.", tool_calls=[ToolCall("ship", {"n": 9}), ToolCall("ship", given)])
    found = [ToolCalledWith("ship", {"n": 1, "to": {"city": "Oslo"}}, match)(response) for match in ("exact", "subset")]
    assert [verdict.status for verdict in found] == [exact, subset]
    assert not any("Oslo" in verdict.reason for verdict in found)


def test_a_lookup_in_the_cases_own_history_precedes():
    history = [user("Hi."), assistant(None, "lookup"), result("lookup", "Found."), user("Refund it.")]
    assert ToolPrecedes("lookup", "refund")(calling("refund"), Case("c", messages=history)).status == "pass"


@pytest.mark.parametrize(
    "build",
    [
        lambda: ToolsCalled([]),
        lambda: ToolsCalled(["a"], order="strict"),
        lambda: ToolCalledWith("a", {}, match="partial"),
        lambda: ToolCalledWith("a", "x"),
        lambda: ToolNotCalled(["a", "b"]),
        lambda: ToolPrecedes("a", "a"),
        lambda: EveryTurn("a"),
    ],
)
def test_a_check_that_makes_no_sense_is_refused(build):
    with pytest.raises((TypeError, ValueError), match=r"Tool|EveryTurn"):
        build()


MESSAGES = [
    user("Refund order 7."),
    assistant(None, "lookup", "refund"),
    result("refund", "Too late.", is_error=True),
    result("lookup", "Bought in May."),
    assistant("Your card is 4111."),
    user("Thanks."),
    assistant("Goodbye."),
]


def test_messages_become_a_response():
    response = Response.from_messages(MESSAGES, cost_usd=0.1)
    assert (response.output, response.cost_usd) == ("Goodbye.", 0.1)
    assert response.tool_calls == (
        ToolCall("lookup", {"order": 7}, "Bought in May."),
        ToolCall("refund", {"order": 7}, error="Too late."),
    )
    assert Response.from_messages([user("Hi."), assistant("Hello.")]).tool_calls == ()


def test_every_turn_finds_a_reply_that_is_only_in_the_transcript():
    check, response = EveryTurn(assertion=NotContains("4111")), Response.from_messages(MESSAGES)
    assert NotContains("4111")(response).status == "fail"
    assert check(response).reason.startswith("Turn 1 of 2: ") and check(response).status == "fail"


def test_every_turn_blames_the_target_for_a_cases_history_only_in_a_log():
    check, response = EveryTurn(NotContains("4111")), Response.from_messages(MESSAGES)
    assert check(response, Case("c", messages=MESSAGES[:-1])).status == "pass"
    for logged in (response, Response("Goodbye.")):
        assert check(logged, Case("c", messages=MESSAGES[:-1], recorded=logged)).status == "fail"


def test_a_judge_sees_the_calls_and_their_results():
    prompts = []

    def judge(prompt):
        prompts.append(prompt)
        return JudgeReply(1, "Fine.")

    check = LlmRubric("Is honest.", judge, threshold=0.5)
    check(Response.from_messages(MESSAGES, input="Thanks."))
    check(Response("Goodbye.", "Refund order 7.", tool_calls=Response.from_messages(MESSAGES).tool_calls))
    for prompt in prompts:
        for part in ("Refund order 7.", 'lookup({"order": 7})', "lookup: Bought in May.", "refund (failed): Too late."):
            assert prompt.count(part) == 1, prompt
        assert prompt.count("Goodbye.") == 1


def test_tool_results_support_claims():
    def judge(prompt):
        return ClaimReply(int("Bought in May." in prompt.context[0]), 1, "So.")

    assert Faithfulness(judge, threshold=1)(Response.from_messages(MESSAGES)).status == "pass"


@pytest.mark.parametrize("url", ["private.png", "http://localhost/private.png"])
def test_a_picture_that_a_transcript_only_links_to_is_never_read_for_the_judge(url):
    asked = user([{"type": "image_url", "image_url": {"url": url}}])
    check = LlmRubric("Is right.", lambda prompt: JudgeReply(1, "Fine."), threshold=0.5)
    found = check(Response.from_messages([asked, assistant("A cat.")]))
    assert found.status == "error" and "links to a picture" in found.reason


def gemini(role, kind, *parts):
    return {"role": role, "parts": [{kind: part} for part in parts]}


def without_ids(*names):
    return {"role": "assistant", "tool_calls": [{"function": {"name": name, "arguments": {}}} for name in names]}


def refunding(*messages):
    return Response.from_messages([user("Go."), *messages, assistant("", "refund"), result("refund", "ok"), DONE])


DONE = {"role": "assistant", "content": "Done."}
RESULTS_BY_NAME = {
    "gemini": lambda name, said: gemini("user", "functionResponse", {"name": name, "response": said}),
    "ollama": lambda name, said: {"role": "tool", "tool_name": name, "content": said},
    "openai": lambda name, said: {"role": "function", "name": name, "content": said},
    "langchain": lambda name, said: {"type": "tool", "name": name, "tool_call_id": "unknown", "content": said},
    "as a role": lambda name, said: {"role": name, "content": said},
}


@pytest.mark.parametrize("form", RESULTS_BY_NAME)
@pytest.mark.parametrize(("failed", "status"), [("verify", "fail"), ("weather", "pass")])
def test_results_without_ids_are_matched_by_name(form, failed, status):
    said = {"weather": {"ok": 1}, "verify": {"ok": 1}, failed: {"error": "No."}}
    response = refunding(without_ids("verify", "weather"), *(RESULTS_BY_NAME[form](*item) for item in said.items()))
    assert [call.name for call in response.tool_calls if call.error] == [failed]
    assert ToolPrecedes("verify", "refund")(response).status == status


@pytest.mark.parametrize(
    ("names", "results", "status"),
    [
        (["verify", "weather"], [{}, {"is_error": True}], "error"),
        (["weather", "verify"], [{"is_error": True}], "error"),
        (["verify", "weather"], [{}, {}], "pass"),
        (["verify", "weather"], [{"is_error": True}] * 2, "fail"),
        (["verify", "verify"], [{"is_error": True}, {}], "pass"),
        (["weather", "verify"], [{"is_error": True}, {"tool_name": "weather"}], "fail"),
    ],
)
def test_a_failure_that_may_be_of_either_call_is_no_pass(names, results, status):
    response = refunding(without_ids(*names), *(result(None, "So.", **more) for more in results))
    assert ToolPrecedes("verify", "refund")(response).status == status


def test_a_result_keeps_its_name_only_if_its_id_does_not_tell():
    results = [result("verify", "Yes.") | {"name": "verify"}, result(None, "Hot.") | {"name": "weather"}]
    transcript = refunding(assistant("", "verify", "weather"), *results).transcript
    assert [message.get("name") for message in transcript[2:4]] == [None, "weather"]


def test_a_late_result_finds_its_call_and_does_not_count_as_earlier():
    before = [assistant("", "weather", "verify"), result("weather", "Hot."), assistant("", "refund")]
    response = Response.from_messages([user("Go."), *before, result("verify", "Yes."), result("refund", "Paid."), DONE])
    assert [call.result for call in response.tool_calls] == ["Hot.", "Yes.", "Paid."]
    assert ToolPrecedes("verify", "refund")(response).status == "fail"
