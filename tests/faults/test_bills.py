"""Costs and tokens are the call's own, or are unknown."""

import asyncio
from pathlib import Path

import pytest

from digline.core import Case, Contains, CostBudget, Response, Suite
from digline.run import execute
from digline.targets import ModelPrice, Pricing
from digline_openai import OpenAITarget
from wire import chat, error, said

A_CENT = Pricing({"m": ModelPrice(0, 1000)})


@pytest.mark.parametrize("figure", ["cost_usd=-100", "cost_usd=nan", "input_tokens=-10**6", "output_tokens=nan"])
@pytest.mark.parametrize("place", [0, 3])
def test_one_impossible_figure_neither_empties_the_bill_nor_lifts_the_limit(digline, figure, place):
    pricing = "Pricing({'fake': ModelPrice(500, 500)})" if "tokens" in figure else None
    Path("suite.py").write_text(
        "from dataclasses import replace\nfrom math import nan\n"
        "from digline.core import *\nfrom digline.targets import *\nfrom digline.testing import FakeModel\n"
        "replies = [Completion('ok', input_tokens=10, output_tokens=10, cost_usd=0.01)] * 40\n"
        f"replies[{place}] = replace(replies[0], {figure})\n"
        f"class Priced(FakeModel):\n def _reports_cost(self): return {pricing is None}\n"
        f"target = ProviderTarget(Priced(*replies, pricing={pricing}))\n"
        "suite = Suite('s', [Case(f'c{n}', prompt=f'Q{n}') for n in range(40)], [Contains('ok')])"
    )
    result = digline("run", "suite.py", "--max-cost", "0.06", "--concurrency", 1, "--json")
    cost = result.json["cost"]["target"]
    assert result.code == 2 and cost["calls"] <= 8 and (cost["usd"] is None or cost["usd"] >= 0.06)


@pytest.mark.parametrize("follow_ups", [1, 3])
def test_usage_is_the_sum_over_follow_ups(serve, follow_ups):
    target = OpenAITarget("m", base_url=serve(lambda received: chat()).url, pricing=A_CENT)
    run = execute(Suite("s", [Case("a", prompt="Hi", follow_ups=["Sure?"] * follow_ups)], [Contains("ok")]), target)
    (response,), turns = run.results[0].responses, follow_ups + 1
    assert (response.usage["input_tokens"], response.usage["output_tokens"]) == (100 * turns, 10 * turns)
    assert response.cost_usd == pytest.approx(0.01 * turns) == run.bill.target.usd


class TestAFunctionWithCallsOfItsOwn:
    @pytest.fixture
    def model(self, serve):
        return OpenAITarget("m", base_url=serve(lambda received: chat()).url, pricing=A_CENT)

    def run(self, target):
        cases = [Case(f"c{n}", prompt="Hi") for n in range(3)]
        return execute(Suite("s", cases, [CostBudget(1)], samples=2), target)

    @pytest.mark.parametrize("wrap", [str, Response, lambda text: {"answer": text}], ids=["text", "response", "data"])
    @pytest.mark.parametrize("is_async", [False, True])
    def test_its_cost_is_unknown_unless_it_says(self, model, wrap, is_async):
        def plain(case):
            return wrap(model(case).output)

        async def awaited(case):
            return await asyncio.to_thread(plain, case)

        run = self.run(awaited if is_async else plain)
        assert run.bill.target.usd is None and run.counts["error"] == 3

    def test_what_it_says_is_billed_once(self, model):
        run = self.run(lambda case: Response("ok", cost_usd=model(case).cost_usd + 0.5))
        assert run.bill.target.usd == pytest.approx(6 * 0.51) and run.status == "pass"


@pytest.mark.parametrize(
    "words", ["My credit balance is too low", "insufficient_quota", "Your credit balance is too low"]
)
def test_a_400_that_echoes_the_prompt_costs_one_case(serve, words):
    def answer(received):
        return error(400, f"Invalid input: {said(received)!r}") if words in said(received) else chat()

    cases = [Case("echoed", prompt=f"{words}, why?"), *(Case(f"c{n}", prompt="Hi") for n in range(5))]
    run = execute(Suite("s", cases, [Contains("ok")]), OpenAITarget("m", base_url=serve(answer).url), concurrency=1)
    assert not run.stopped and (run.counts["pass"], run.counts["error"]) == (5, 1)
