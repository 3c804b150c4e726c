import random
import socket
import threading
import time

import pytest

from digline.core import Case, Contains, LlmRubric, Suite
from digline.run import execute
from digline.targets import ModelError
from digline.testing._server import Sent
from digline_openai import OpenAIJudge, OpenAITarget
from wire import chat, error, script, target_and_judge, verdict

AT_ONCE = {"retry-after": "0"}
ASK = Case("ask", prompt="Hello?")


def judged_run(url, size, judge_url=None, **options):
    judge = OpenAIJudge("judge", base_url=judge_url or url)
    cases = [Case(f"c{n}", prompt=f"Question {n}") for n in range(size)]
    return execute(Suite("s", cases, [LlmRubric("R", judge, threshold=1)]), OpenAITarget("m", base_url=url), **options)


@pytest.mark.parametrize("fault", [Sent(0), *(error(status, headers=AT_ONCE) for status in (408, 429, 500, 502, 529))])
def test_a_passing_fault_is_retried(serve, fault):
    server = serve(script(fault, chat()))
    assert OpenAITarget("m", base_url=server.url)(ASK).output == "ok"
    assert len(server.received) == 2


@pytest.mark.parametrize(
    "fault",
    [
        error(500, "Failed to load the parameters", AT_ONCE),
        error(429, "You exceeded your current quota. Please retry in 0.2s."),
        error(429, "You exceeded your current quota.", AT_ONCE),
    ],
)
def test_a_passing_fault_is_retried_as_it_was_asked_whatever_its_words(serve, fault):
    server = serve(script(fault, verdict()))
    assert OpenAIJudge("m", base_url=server.url)("Grade.").score == 1
    assert server.received[0].json == server.received[1].json


def test_a_timeout_is_retried(serve):
    release = threading.Event()
    server = serve(lambda got: (len(server.received) > 1 or release.wait(10)) and chat())
    assert OpenAITarget("m", base_url=server.url, timeout=0.3)(ASK).output == "ok"
    release.set()


def test_retry_after_is_waited_for_and_is_not_latency(serve):
    times = []
    reply = script(error(429, headers={"retry-after-ms": "400"}), chat())
    server = serve(lambda got: times.append(time.monotonic()) or reply(got))
    response = OpenAITarget("m", base_url=server.url)(ASK)
    assert times[1] - times[0] >= 0.4
    assert response.latency_ms <= (time.monotonic() - times[0] - 0.4) * 1000


def test_retries_end(serve):
    server = serve(script(error(503, "Busy", AT_ONCE)))
    with pytest.raises(ModelError, match="HTTP 503: Busy"):
        OpenAITarget("m", base_url=server.url)(ASK)
    assert len(server.received) == 6


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (error(401), "API key"),
        (error(429, "You exceeded your current quota", code="insufficient_quota"), "quota"),
        (error(404, "model 'm' not found"), "ollama pull"),
        (Sent(404, b"404 page not found"), "/v1"),
        (error(429, headers={"retry-after": "3600"}), "3600 s"),
    ],
)
def test_what_no_retry_can_mend_stops_the_run(serve, fault, message):
    server = serve(script(fault))
    run = judged_run(server.url, 50, concurrency=2)
    assert len(server.received) <= 2
    assert message in run.stopped and (run.status, run.counts["error"]) == ("error", 50)


def test_one_bad_case_does_not_stop_the_run(serve):
    server = serve(
        lambda got: error(400, "maximum context length") if b"Question 0" in got.raw else target_and_judge(got)
    )
    run = judged_run(server.url, 5, concurrency=1)
    assert (run.stopped, run.counts["error"], run.counts["pass"]) == (None, 1, 4)


def test_an_unreachable_judge_is_found_before_the_target_is_paid(serve):
    server = serve(target_and_judge)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        run = judged_run(server.url, 3, judge_url=f"http://127.0.0.1:{unused.getsockname()[1]}")
    assert "server is running" in run.stopped and not server.received


def test_no_case_is_lost_when_a_tenth_of_requests_fail(serve):
    luck = random.Random(1)
    faults = [Sent(0), error(429, headers=AT_ONCE), error(500, headers=AT_ONCE)]
    server = serve(lambda got: luck.choice(faults) if luck.random() < 0.1 else target_and_judge(got))
    run = judged_run(server.url, 150, concurrency=32)
    assert (run.counts["pass"], run.bill.target.calls, run.bill.judge.calls) == (150, 150, 150)
    assert len(server.received) > 310


def test_concurrency_falls_to_what_the_endpoint_admits(serve):
    places, refused = threading.Semaphore(4), []

    def answer(got):
        if not places.acquire(blocking=False):
            refused.append(got)
            return error(429, headers=AT_ONCE)
        time.sleep(0.01)
        places.release()
        return target_and_judge(got)

    run = judged_run(serve(answer).url, 100, concurrency=32)
    assert run.counts["pass"] == 100
    assert 0 < len(refused) < 80  # With no limit it would be many hundreds.


def test_concurrency_climbs_again(serve):
    active, peaks = [], []

    def answer(got):
        if len(server.received) <= 8:
            return error(429, headers=AT_ONCE)
        active.append(1)
        peaks.append(len(active))
        time.sleep(0.01)
        active.pop()
        return chat()

    server = serve(answer)
    cases = [Case(f"c{n}", prompt="?") for n in range(160)]
    execute(Suite("s", cases, [Contains("ok")]), OpenAITarget("m", base_url=server.url), concurrency=8)
    assert max(peaks[:8]) < 5 < max(peaks[-60:])


def test_a_target_and_its_judges_share_one_limit(serve):
    active, peaks = [], []

    def answer(got):
        active.append(1)
        peaks.append(len(active))
        time.sleep(0.005)
        active.pop()
        return chat() if got.json["model"] == "m" else verdict()

    url = serve(answer).url
    rubrics = [LlmRubric(f"R{n}", OpenAIJudge(f"judge{n}", base_url=url), threshold=1) for n in range(3)]
    cases = [Case(f"c{n}", prompt="?") for n in range(12)]
    assert execute(Suite("s", cases, rubrics), OpenAITarget("m", base_url=url), concurrency=3).status == "pass"
    assert max(peaks) <= 3
