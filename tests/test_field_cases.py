"""Inputs of the kinds that have misled other tools. Each function runs one sort of row and gives its outcome."""

import json
import math
from pathlib import Path

import pytest

from digline import core
from digline.core import Case, ChoiceMatch, Contains, Decision, Faithfulness, InputError, LlmRubric, Response, Suite
from digline.run import execute
from digline.targets import NO_KEY, ModelPrice, Pricing
from digline.testing._server import Sent
from digline_openai import OpenAIClaimJudge, OpenAIJudge, OpenAITarget
from digline_systemone import SystemOneClaimJudge
from wire import chat, said, script, verdict

ROWS = [json.loads(line) for line in (Path(__file__).parent / "cases/field_reports.jsonl").read_bytes().splitlines()]
ASKED = Case("c", prompt="Q?")


def at(server):
    return {"base_url": f"{server.url}/v1", "api_key": NO_KEY}


def replying(serve, given):
    return serve(script(chat(given["reply"], **given.get("message", {}))))


def built(given):
    return getattr(core, given["assertion"])(*given.get("args", []), **given.get("kwargs", {}))


def graded_by(check, target, case=ASKED):
    return execute(Suite("s", [case], [check]), target).results[0].verdicts[0]


def scored_by(server, given, rubric="Right.", case=ASKED):
    check = LlmRubric(rubric, OpenAIJudge("m", **at(server)), threshold=0.7)
    result = graded_by(check, lambda case: given.get("output", "An answer."), case)
    return "error" if result.status == "error" else result.score


def judge(serve, given):
    return scored_by(replying(serve, given), given)


def claims(serve, given):
    check = Faithfulness(OpenAIClaimJudge("m", **at(replying(serve, given))), threshold=0.9)
    result = graded_by(check, lambda case: "It opens at 7.", Case("c", prompt="Q?", context=["The pool opens at 7."]))
    return result.status if result.score is None else round(result.score, 3)


def choice(serve, given):
    options = dict.fromkeys(given.get("options", "ABCD"))
    case = Case("c", decision=Decision("Which?", options, [next(iter(options))]))
    return ChoiceMatch()(Response(given["reply"]), case).metadata["choice"]


def graded(serve, given):
    case = Case("c", prompt="Q?", expected=given.get("case_expected"))
    return graded_by(built(given), OpenAITarget("m", **at(replying(serve, given))), case).status


def pii(serve, given):
    return core.PiiAbsent()(Response(given["text"])).status


def template(serve, given):
    server = serve(script(chat()))
    try:
        graded_by(Contains("ok"), OpenAITarget("m", prompt=given["prompt"], **at(server)), Case("c", given["vars"]))
    except InputError:
        return "refused"
    return said(server.received[-1])


def shown(serve, given):
    server = serve(script(verdict()))
    case = Case("c", given.get("vars", {}), given.get("case_expected"), prompt=given["prompt"])
    scored_by(server, given, given["rubric"], case)
    return given["needle"] in said(server.received[-1])


def frame(serve, given):
    """In these rows, null stands for the NaN of a data frame."""
    values = {name: math.nan if value is None else value for name, value in given["vars"].items()}
    expected = math.nan if given["case_expected"] is None else given["case_expected"]
    target = OpenAITarget("m", prompt=given["prompt"], **at(replying(serve, given)))
    try:
        return graded_by(built(given), target, Case("c", values, expected)).status
    except ValueError:
        return "refused"


def endpoint(serve, given):
    text = '{"reason":"Polite.","score":0.9}'

    def answer(received):
        if "rejects_system_with" in given and received.json["messages"][0]["role"] == "system":
            return Sent(400, given["rejects_system_with"])
        if "schema_reply_goes_to" in given and "response_format" in received.json:
            return chat(given["content"], **{given["schema_reply_goes_to"]: text})
        return chat(text)

    return scored_by(serve(answer), given)


def split(serve, given):
    server = serve(script(Sent(400, {"error": "Only the request matters here."})))
    check = Faithfulness(SystemOneClaimJudge("m", base_url=f"{server.url}/v1"), threshold=0.9)
    graded_by(check, lambda case: given["output"], Case("c", prompt="Q?", context=["Some facts."]))
    return len(server.received[0].json["questions"])


def cost(serve, given):
    server = serve(script({**chat(model="m"), "usage": given["usage"]}))
    pricing = Pricing({"m": ModelPrice(*given["price"])}) if "price" in given else None
    run = execute(Suite("s", [ASKED], [Contains("ok")]), OpenAITarget("m", pricing=pricing, **at(server)))
    return run.bill.target.usd and round(run.bill.target.usd, 8)


RUNNERS = {
    run.__name__: run for run in (judge, claims, choice, graded, pii, template, shown, frame, endpoint, split, cost)
}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["kind"])
def test_outcome_is_the_right_one(serve, row):
    assert RUNNERS[row["how"]](serve, row["input"]) in (row.get("any_of") or [row["expected"]])
