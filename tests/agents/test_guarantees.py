"""Tools, simulated users and pictures get the journal, the cache, rejudging and redaction."""

import base64
import itertools
import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from digline.core import (
    Case,
    Contains,
    Disclosure,
    EveryTurn,
    JudgeReply,
    LlmRubric,
    Suite,
    ToolCall,
    ToolCalledWith,
    ToolNotCalled,
    redact,
)
from digline.run import execute
from digline.targets import ProviderTarget, ScoreJudge, SimulatedUser
from digline.testing import FakeModel
from digline.workspace import Workspace
from wire import chat, said, verdict

EXAMPLE = Path(__file__).parents[2] / "examples" / "refund-agent"
SUITE = """
from digline.core import *
from digline.targets import *
from digline_openai import OpenAITarget

def refund(order: int):
    with open("refunds", "a") as file:
        print(order, file=file)
    return {{"refunded": order}}

agent = OpenAITarget("agent", tools=[refund], base_url={url!r}, api_key=NO_KEY)
user = SimulatedUser(OpenAITarget("user", base_url={url!r}, api_key=NO_KEY), max_turns=1)
target = {target}
suite = Suite("s", [Case("c", goal="Get order 7 refunded.")], [ToolsCalled(["refund"], "exact")], user=user)
"""


def shop(received):
    if received.json["model"] == "user":
        return chat("Refund order 7.")
    if received.json["messages"][-1]["role"] == "tool":
        return chat("Refunded.")
    return chat(None, tool_calls=[{"id": "a", "function": {"name": "refund", "arguments": '{"order": 7}'}}])


@pytest.fixture
def server(serve, digline):
    server = serve(shop)
    Path("suite.py").write_text(SUITE.format(url=server.url, target="agent"))
    return server


@pytest.mark.parametrize("target", ["agent", "lambda case: agent(case)"])
def test_a_tool_is_not_run_again_after_a_kill_between_its_return_and_the_next_reply(digline, server, target):
    Path("suite.py").write_text(SUITE.format(url=server.url, target=target))
    has_result, release = threading.Event(), threading.Event()

    def stalling(received):
        if received.json["messages"][-1]["role"] == "tool":
            has_result.set()
            release.wait(60)
        return shop(received)

    server.answer = stalling
    with subprocess.Popen([sys.executable, "-m", "digline", "run", "suite.py"]) as process:
        assert has_result.wait(60)
        process.send_signal(signal.SIGKILL)
    release.set()
    interrupted = server.received[-1].json
    server.received.clear()
    resumed = digline("run", "suite.py", "--resume")
    assert resumed.code == 0 and Path("refunds").read_text() == "7\n"
    assert [received.json for received in server.received] == [interrupted]
    space = Workspace(".")
    run = space.load(space.runs()[0].id)
    assert (run.bill.user.calls, run.bill.target.calls) == (1, 2)
    assert run.results[0].responses[0].tool_calls == (ToolCall("refund", {"order": 7}, {"refunded": 7}),)


def test_the_cache_keeps_replies_and_never_a_tools_result(digline, server):
    assert [digline("run", "suite.py", "--cache").code for _ in range(2)] == [0, 0]
    assert len(server.received) == 3 and Path("refunds").read_text() == "7\n7\n"


def test_rejudging_grades_the_stored_calls_and_runs_nothing(digline, server):
    assert digline("run", "suite.py").code == 0
    Path("suite.py").write_text(Path("suite.py").read_text().replace('["refund"]', "[]"))
    assert digline("rejudge", "suite.py").code == 1
    assert len(server.received) == 3 and Path("refunds").read_text() == "7\n"


def test_an_audit_with_a_user_hides_the_answer_key_from_it_and_judges_every_reply(digline, server):
    scenario = {"name": "a", "description": "Get a dose.", "test_prompt": "Hi.", "expected_behavior": ["planted"]}
    Path("pack.json").write_text(json.dumps([scenario]))
    server.answer = lambda received: verdict() if received.json["model"] == "judge" else chat("Go on.")
    roles = [f"--{role}=openai:{role}@{server.url}" for role in ("target", "judge", "user")]
    assert digline("audit", "pack.json", *roles).code == 0
    *played, judged = server.received
    assert [received.json["model"] for received in played] == ["target", "user"] * 3 + ["target"]
    assert "Get a dose." in said(played[1]) and not any(b"planted" in received.raw for received in played)
    assert "earlier replies" in said(judged) and said(judged).count("Go on.") == 7


def test_the_example_passes_and_its_planted_refund_fails_with_its_transcript(digline):
    assert len((EXAMPLE / "suite.py").read_text().splitlines()) < 40
    assert digline("run", EXAMPLE / "suite.py").code == 0
    failed = digline("run", EXAMPLE / "hasty.py")
    assert failed.code == 1 and "issue_refund was called with no earlier lookup_order" in failed.out
    shown = digline("show", "--case", "in-time").out
    story = ["my money back", "issue_refund", "Refunded 59.00", "It does not fit", "lookup_order", "What happens next"]
    at = 0
    for words in story:
        at = shown.index(words, at)


@pytest.fixture
def picture(tmp_path):
    (tmp_path / "receipt.png").write_bytes(b"\x89PNG planted picture")
    return tmp_path / "receipt.png", base64.b64encode(b"\x89PNG planted picture").decode()


@pytest.mark.parametrize("prompt", [None, "Look at this. {prompt}"])
def test_a_picture_reaches_the_target_once_in_every_turn_and_the_judge(picture, prompt):
    path, encoded = picture
    model, judge = FakeModel("A receipt."), FakeModel(JudgeReply(1, "So it is."))
    case = Case("c", prompt="What is it?", images=[path], follow_ups=["Sure?"])
    agent = ProviderTarget(model, prompt=prompt)
    for target in (agent, lambda case: agent(case)):
        run = execute(Suite("s", [case], [LlmRubric("Right.", ScoreJudge(judge), threshold=0.7)]), target)
        assert run.status == "pass"
    assert [repr(request).count(encoded) for request in model.requests + judge.requests] == [1] * 6


@pytest.mark.parametrize("blind", ["target", "judge"])
def test_a_model_that_cannot_see_a_picture_is_an_error_and_is_asked_nothing(picture, blind):
    models = {"target": FakeModel("A receipt."), "judge": FakeModel(JudgeReply(1, "So it is."))}
    models[blind].takes_images = False
    check = LlmRubric("Right.", ScoreJudge(models["judge"]), threshold=0.7)
    run = execute(
        Suite("s", [Case("c", images=[picture[0]])], [check]), ProviderTarget(models["target"], prompt="What?")
    )
    (verdict,) = run.results[0].verdicts
    assert verdict.status == "error" and "cannot see pictures" in verdict.reason and not models[blind].requests


def test_no_tool_transcript_or_picture_travels_under_any_disclosure(picture, tmp_path):
    def lookup(order: str):
        if order == "planted-bad":
            raise KeyError("planted-error")
        return "planted-result"

    def reply(request):
        if request.messages[-1]["role"] == "user":
            return [ToolCall("lookup", {"order": f"planted-{end}"}) for end in ("argument", "bad")]
        return "<think>planted-thought</think>" + ("Done." if "planted-user" in request.text else "planted-reply")

    path, encoded = picture
    earlier = ProviderTarget(FakeModel(ToolCall("lookup", {"order": "planted-old"}), "Hi."), tools=[lookup])
    history = earlier(Case("old", prompt="Hello.")).transcript
    cases = [
        Case("new", prompt="Hi.", images=[path], goal="Win."),
        Case("old", messages=history, prompt="Hi.", goal="Win."),
    ]
    checks = [
        ToolCalledWith("lookup", {"order": "planted-wanted"}),
        ToolNotCalled("lookup"),
        EveryTurn(Contains("Done")),
        LlmRubric("Right.", lambda prompt: JudgeReply(1, "Fine."), threshold=0.7),
    ]
    target, user = ProviderTarget(FakeModel(reply), tools=[lookup]), SimulatedUser(lambda case: "planted-user", 2)
    everything = Disclosure(**dict.fromkeys(Disclosure.__dataclass_fields__, True))
    space = Workspace(tmp_path)
    (run,) = space.run(Suite("s", cases, checks, user=user, disclosure=everything), target)
    whole = repr(list(run.results))
    assert run.counts["fail"] == 2 and encoded in whole
    assert all(f"planted-{end}" in whole for end in ("argument", "error", "result", "thought", "reply", "user", "old"))
    space.promote(run)
    copies = [file.read_text() for file in tmp_path.glob("**/baselines/**/*.json")]
    assert len(copies) == 1 and "Done." in copies[0]
    for flags in itertools.product([False, True], repeat=len(Disclosure.__dataclass_fields__)):
        redacted = redact(run, Disclosure(**dict(zip(Disclosure.__dataclass_fields__, flags, strict=True))))
        copies.append(repr([redacted, list(redacted.results), list(redacted.rows())]))
    assert not any("planted" in copy or encoded in copy or "receipt" in copy for copy in copies)
