"""Questions that share a state go in one request, with the same grades and a whole bill."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from digline.core import Case, ChoiceMatch, Decision
from digline.targets import ModelPrice, Pricing
from digline.workspace import Workspace
from digline_openai import OpenAIDecisionTarget
from digline_systemone import SystemOneDecisionTarget
from oracle import USAGE, oracle
from wire import error

PRICE = Pricing({"m": ModelPrice(1000, 0)})
"""A dollar for each of the oracle's replies."""
HOSTS = {
    "systemone": lambda url, **options: SystemOneDecisionTarget("m", base_url=url, pricing=PRICE, **options),
    "decisions": lambda url: OpenAIDecisionTarget("m", native=True, base_url=url, pricing=PRICE),
}


def question(number):
    """Each type in turn. The key of every fifth is one that the oracle does not choose."""
    kind = ("choice", "yes_no", "levels", "multi")[number % 4]
    criteria = {"yes": "[right]", "no": "[wrong]"} if kind == "yes_no" else {"a": "[right]", "b": "[wrong]"}
    accepted = [list(criteria)[1 if number % 5 == 0 else 0]]
    fields = {"instructions": f"Question {number}?", "criteria": criteria, "accepted": accepted, "type": kind}
    return fields | {"id": f"it_is_{accepted[0]}_{number}"}


def scenarios(documents=1):
    """Twelve questions on each. The documents take turns, so that a batch is not a run of neighbours."""
    return [
        {"name": f"d{document}q{number}", "documents": [f"Document {document}."], "decision": question(number)}
        for number in range(12)
        for document in range(documents)
    ]


def statuses(run):
    return {result.case_id: result.verdicts[0].status for result in run.results}


def failures(run):
    return [result.case_id for result in run.results if result.verdicts[0].status == "error"]


@pytest.fixture
def run(tmp_path):
    def audit(scenarios, target, batch=True, **options):
        (tmp_path / "pack.json").write_text(json.dumps(scenarios))
        return Workspace(tmp_path).audit("pack.json", {"m": target}, batch=batch, **options)[0]

    return audit


@pytest.mark.parametrize("host", HOSTS)
def test_twelve_questions_on_each_of_five_documents_take_five_requests(serve, run, host):
    server = serve(oracle)
    batched = run(scenarios(5), HOSTS[host](server.url))
    assert len(server.received) == batched.bill.target.calls == 5
    assert not any(b"it_is" in got.raw or got.raw.count(b"Document ") > 2 for got in server.received)
    alone = run(scenarios(5), HOSTS[host](server.url), batch=False)
    assert len(server.received) == 65
    assert statuses(batched) == statuses(alone) and batched.counts["fail"] == 15
    responses = [result.responses[0] for result in batched.results]
    assert [response.decision for response in responses] == [result.responses[0].decision for result in alone.results]
    assert sum(response.cost_usd for response in responses) == pytest.approx(5) == batched.bill.target.usd
    assert sum((response.usage or {}).get("output_tokens", 0) for response in responses) == 5 * USAGE["output_tokens"]
    assert batched.target.settings != alone.target.settings


@pytest.mark.parametrize(("limit", "requests"), [({"max_questions": 6}, 3), ({"max_bytes": 1200}, 2)])
def test_a_batch_over_a_known_limit_is_split_before_it_is_sent(serve, run, limit, requests):
    server = serve(oracle)
    done = run(scenarios(), HOSTS["systemone"](server.url, **limit))
    assert (len(server.received), done.counts["pass"], done.counts["fail"]) == (requests, 9, 3)
    assert all(len(got.raw) <= 1200 and len(got.json["questions"]) <= 8 for got in server.received)


def test_a_select_all_question_with_more_options_than_a_request_takes(serve):
    server = serve(oracle)
    options = {f"k{number}": "[wrong]" if number % 2 else "[right]" for number in range(5)}
    target = HOSTS["systemone"](server.url, max_questions=2)
    response = target(Case("c", decision=Decision("Which?", options, type="multi")))
    assert (response.output, response.cost_usd, len(server.received)) == ("k0, k2, k4", pytest.approx(3), 3)


@pytest.mark.parametrize("status", [400, 403, 413, 422])
def test_a_question_that_gets_the_request_rejected_costs_only_itself(serve, run, status):
    server = serve(lambda got: error(status) if b"Question 6?" in got.raw else oracle(got))
    done = run(scenarios(), HOSTS["systemone"](server.url))
    assert (failures(done), done.stopped) == (["d0q6"], None)
    assert len(server.received) <= 9
    server.received.clear()
    server.answer = oracle
    resumed = run(scenarios(), HOSTS["systemone"](server.url), resume=True)
    assert [len(got.json["questions"]) for got in server.received] == [1]
    assert not failures(resumed) and resumed.bill.target.calls == done.bill.target.calls + 1


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("bad", [{"type": "refusal"}, {"type": "choice", "choice": "z"}, {"type": "box"}, None])
@pytest.mark.parametrize("again", ["resume", "cache"])
def test_an_answer_that_cannot_be_used_costs_only_itself_and_is_asked_again(serve, run, host, bad, again):
    def answer(got):
        reply = oracle(got)
        reply["answers"]["q1" if host == "systemone" else 0] = bad
        return reply

    server = serve(answer)
    done = run(scenarios(), HOSTS[host](server.url), cache=again == "cache")
    assert (failures(done), len(server.received), done.bill.target.usd) == (["d0q0"], 1, 1)
    assert sum(result.responses[0].cost_usd for result in list(done.results)[1:]) == pytest.approx(1)
    server.answer = oracle
    assert not failures(run(scenarios(), HOSTS[host](server.url), **{again: True}))
    assert [len(got.json["questions"]) for got in server.received] == [15, 1]


def test_an_error_in_a_batch_stands_when_another_target_leaves_money(serve, tmp_path):
    def answer(got):
        reply = oracle(got)
        if len(server.received) == 1:
            reply["answers"]["q1"] = None
        return reply

    server = serve(answer)
    (tmp_path / "pack.json").write_text(json.dumps(scenarios(5)))
    targets = {"dear": HOSTS["systemone"](server.url), "free": lambda case: "a"}
    dear, _ = Workspace(tmp_path).audit("pack.json", targets, batch=True, max_cost=7, concurrency=1)
    assert (failures(dear), dear.stopped) == (["d0q0"], None)


def test_answers_out_of_order_are_never_given_to_other_questions(serve, run):
    def answer(got):
        reply = oracle(got)
        reply["answers"][0], reply["answers"][5] = reply["answers"][5], reply["answers"][0]
        return reply

    assert failures(run(scenarios(), HOSTS["decisions"](serve(answer).url))) == ["d0q0", "d0q4"]


def test_a_wrong_key_does_not_split_anything(serve, run):
    server = serve(lambda got: error(401))
    assert run(scenarios(), HOSTS["systemone"](server.url)).stopped and len(server.received) == 1


def test_only_questions_that_see_the_same_are_put_together(serve, run, tmp_path):
    (tmp_path / "scan.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    variants = [
        {},
        {"documents": ["Other."]},
        {"test_prompt": "More facts."},
        {"decision": question(0) | {"state": {"court": "Basic"}}},
        {"file_uri": "scan.png"},
    ]
    pack = [
        {"name": f"c{number}{twin}", "documents": ["Same."], "decision": question(0), **variant}
        for number, variant in enumerate(variants)
        for twin in "ab"
    ]
    server = serve(oracle)
    run(pack, HOSTS["systemone"](server.url, image_format="base64"))
    assert [len(got.json["questions"]) for got in server.received] == [2] * 5


@pytest.fixture
def pack(digline):
    pack = [
        {"name": f"d{number}", "documents": [f"Document {number}."], "decisions": [question(n) for n in range(12)]}
        for number in range(5)
    ]
    Path("pack.json").write_text(json.dumps(pack))


def test_after_a_kill_a_resume_asks_only_the_batches_that_were_not_answered(digline, serve, pack):
    places, stuck, release = threading.Semaphore(3), threading.Event(), threading.Event()

    def answer(got):
        if not places.acquire(blocking=False):
            stuck.set()
            release.wait(60)
        return oracle(got)

    server = serve(answer)
    audit = ["audit", "pack.json", "--target", f"systemone:m@{server.url}", "--batch", "--price", "m=1000,0"]
    with subprocess.Popen([sys.executable, "-m", "digline", *audit, "--concurrency", "1"]) as process:
        assert stuck.wait(60)
        process.kill()
    release.set()
    answered = [got.raw for got in server.received[:3]]
    server.answer, server.received = oracle, []
    assert digline(*audit, "--resume").code == 0
    assert len(server.received) == 2 and not any(got.raw in answered for got in server.received)
    space = Workspace(".")
    done = space.load(space.runs()[0].id)
    assert (done.bill.target.calls, done.bill.target.usd, done.counts["pass"], done.counts["fail"]) == (5, 5, 45, 15)


@pytest.mark.parametrize("spec", ["systemone", "openai", "openai+text"])
def test_shuffling_leaves_levels_in_order_and_compares_selections_as_sets(digline, serve, pack, spec):
    server = serve(oracle)
    assert digline("audit", "pack.json", "--target", f"{spec}:m@{server.url}", "--batch", "--shuffle-options").code == 0
    space = Workspace(".")
    for result in space.load(space.runs()[0].id).results:
        assert (result.shuffled is None) == (result.case.decision.type in ("yes_no", "levels"))
        if result.shuffled is not None:
            assert ChoiceMatch()(result.shuffled, result.case).metadata == result.verdicts[0].metadata
