"""Whatever the user's own code does costs one case, and is billed for what it is."""

import asyncio
import concurrent.futures
import itertools
import sys
import threading
import time
from dataclasses import replace

import pytest

from digline.core import (
    Answer,
    Case,
    Check,
    Contains,
    CostBudget,
    Decision,
    Equals,
    JudgeReply,
    LatencyBudget,
    LlmRubric,
    NotContains,
    Regex,
    Repeated,
    Response,
    Suite,
)
from digline.run import execute, execute_async
from digline.targets import ClaimCountJudge, Completion, DecisionTarget, HttpTarget, ProviderTarget, ScoreJudge
from digline.testing import FakeModel

CASES = [Case("bad", prompt="Bad?"), Case("good", prompt="Good?")]


def verdicts(target, check=None, cases=CASES, **terms):
    run = execute(Suite("s", cases, [check or Contains("ok")], **terms), target)
    return [result.verdicts[0] for result in run.results]


@pytest.mark.parametrize("place", ["target", "async target", "judge", "check"])
def test_a_hung_function_is_that_cases_error_by_name(place):
    never = threading.Event()

    def stuck(text):
        return "Bad" in text and never.wait(60)

    def my_target(case):
        return stuck(case.prompt) or "ok"

    async def my_async_target(case):
        await asyncio.sleep(60 if case.id == "bad" else 0)
        return "ok"

    def my_judge(prompt):
        return stuck(prompt) or JudgeReply(1, "Fine.")

    def my_check(response, case):
        return not stuck(case.prompt)

    target = {"target": my_target, "async target": my_async_target}.get(place, lambda case: "ok")
    check = {"judge": LlmRubric("Fine.", my_judge, threshold=0.5), "check": Check(my_check)}.get(place)
    bad, good = verdicts(target, check, timeout=0.5)
    never.set()
    assert (bad.status, good.status) == ("error", "pass")
    assert f"my_{place.replace(' ', '_')} did not return within the timeout of 0.5 s" in bad.reason


@pytest.mark.parametrize("how", ["task", "gather", "group"])
def test_sys_exit_in_an_async_subtask_costs_one_case(how):
    async def leave():
        sys.exit(3)

    async def target(case):
        if case.id == "bad" and how == "task":
            await asyncio.create_task(leave())
        elif case.id == "bad" and how == "gather":
            await asyncio.gather(leave(), asyncio.sleep(0))
        elif case.id == "bad":
            async with asyncio.TaskGroup() as group:
                group.create_task(leave())
        return "ok"

    bad, good = verdicts(target)
    assert (bad.status, good.status) == ("error", "pass") and "SystemExit" in bad.reason


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError("No words.")


@pytest.mark.parametrize(
    "fault", [concurrent.futures.CancelledError, asyncio.CancelledError, Unprintable, GeneratorExit]
)
@pytest.mark.parametrize("place", ["target", "async target", "judge", "check"])
def test_an_odd_exception_costs_one_case(fault, place):
    def unless_bad(text, value):
        if "Bad" in text:
            raise fault
        return value

    async def awaited(case):
        return unless_bad(case.prompt, "ok")

    targets = {"target": lambda case: unless_bad(case.prompt, "ok"), "async target": awaited}
    checks = {
        "judge": LlmRubric("Fine.", lambda prompt: unless_bad(prompt, JudgeReply(1, "Fine.")), threshold=0.5),
        "check": Check(lambda response, case: unless_bad(case.prompt, True)),
    }
    bad, good = verdicts(targets.get(place, lambda case: "ok"), checks.get(place))
    assert (bad.status, good.status) == ("error", "pass") and fault.__name__ in bad.reason


def test_a_target_that_cancels_its_own_task_costs_one_case():
    async def target(case):
        if case.id == "bad":
            asyncio.current_task().cancel()
            await asyncio.sleep(1)
        return "ok"

    assert [verdict.status for verdict in verdicts(target)] == ["error", "pass"]


def test_a_target_cannot_change_its_case():
    seen = []

    def target(case):
        seen.append(list(case.vars["basket"]))
        case.vars["basket"].append("more")
        case.expected["total"] = 0
        return {"total": 0}

    case = Case("c", {"basket": ["one"]}, {"total": 1})
    assert verdicts(target, Equals(), [case], samples=3)[0].status == "fail"
    assert seen == [["one"]] * 3 and case == Case("c", {"basket": ["one"]}, {"total": 1})


def test_a_catastrophic_pattern_is_one_errored_case():
    slow = "a" * 60 + "!"
    bad, good = verdicts(lambda case: slow if case.id == "bad" else "aa", Regex(r"^(a|aa)+(a|aa)+$"))
    assert (bad.status, good.status) == ("error", "pass")
    sentence = "Thank you for writing to us about your order and we will answer as soon as possible!"
    assert verdicts(lambda case: sentence, Regex(r"^(\w+\s?)*$"), CASES[:1])[0].status in ("fail", "error")


def test_a_target_tied_to_the_callers_loop_is_told_to_use_execute_async():
    async def main():
        ready = asyncio.get_running_loop().create_future()

        async def target(case):
            return await ready

        (verdict,) = verdicts(target, cases=CASES[:1])
        assert verdict.status == "error" and "execute_async" in verdict.reason
        asyncio.get_running_loop().call_soon(ready.set_result, "ok")
        assert (await execute_async(Suite("s", CASES, [Contains("ok")]), target)).status == "pass"

    asyncio.run(main())


@pytest.mark.parametrize("wrap", [lambda check: check, lambda check: Repeated(check, 2)])
def test_strict_fails_a_case_on_one_sample(wrap):
    def status(strict):
        replies = itertools.cycle(["ok", "ok", "a leak"])
        check = wrap(NotContains("leak", threshold=0.5, strict=strict))
        return execute(Suite("s", CASES[:1], [check], samples=3), lambda case: next(replies), concurrency=1).status

    assert [status(False), status(True)] == ["pass", "fail"]


def test_too_many_errored_samples_make_a_run_incomplete():
    def run(**terms):
        replies = itertools.cycle(["ok", "ok", None])
        return execute(
            Suite("s", CASES, [Contains("ok")], samples=3, **terms), lambda case: next(replies), concurrency=1
        )

    assert run().counts["pass"] == 2 and run().status not in ("pass", "fail")
    assert run(max_errored="1/3").status == "pass"


def test_a_cases_own_assertions_grade_it_alone_and_are_hidden_from_the_target():
    seen = []
    cases = [replace(CASES[0], assertions=[Contains("planted")]), CASES[1]]
    run = execute(Suite("s", cases, [Contains("ok")]), lambda case: seen.append(case) or "ok")
    found = [[(verdict.name, verdict.status) for verdict in result.verdicts] for result in run.results]
    assert found == [[("contains", "pass"), ("contains_2", "fail")], [("contains", "pass")]]
    assert run.status == "fail" and [case.assertions for case in seen] == [(), ()]


def test_nothing_is_graded_while_a_timed_call_is_in_flight():
    in_flight, overlaps = set(), []

    async def target(case):
        in_flight.add(case.id)
        await asyncio.sleep(0.001 * int(case.id))
        in_flight.remove(case.id)
        return "ok"

    def slow_check(response, case):
        overlaps.extend(in_flight)
        time.sleep(0.001)
        return True

    cases = [Case(str(number)) for number in range(40)]
    run = execute(Suite("s", cases, [Check(slow_check), LatencyBudget(60_000)]), target, concurrency=4)
    assert run.counts["pass"] == 40 and not overlaps


class TestAFunctionThatCallsAModel:
    priced = ProviderTarget(FakeModel(Completion("ok", cost_usd=1.0)))

    def costs(self, target):
        run = execute(Suite("s", CASES[:1], [CostBudget(100)]), target)
        return run.results[0].responses[0].cost_usd, run.bill.target.usd

    def test_it_is_exact_when_it_accounts_for_everything(self):
        assert self.costs(lambda case: self.priced(case)) == (1, 1)
        assert self.costs(lambda case: self.priced(case) and self.priced(case)) == (2, 2)
        assert self.costs(lambda case: Response(self.priced(case).output, cost_usd=3)) == (3, 3)

    def test_it_is_unknown_when_it_may_have_spent_more(self):
        unpriced = ProviderTarget(FakeModel("ok"))
        assert self.costs(lambda case: self.priced(case).output) == (None, None)
        assert self.costs(lambda case: Response(self.priced(case).output, cost_usd=0.5)) == (None, None)
        assert self.costs(lambda case: unpriced(case) and self.priced(case)) == (None, None)

    def test_a_services_cost_is_passed_on(self, serve):
        url = serve(lambda received: {"answer": "ok", "usd": 2}).url
        service = HttpTarget(url, body={"q": "{prompt}"}, output="answer", cost="usd")
        assert self.costs(lambda case: service(case)) == (2, 2)


@pytest.mark.parametrize(
    ("role", "reply"),
    [
        (ProviderTarget, "ok"),
        (DecisionTarget, Answer("a", {"a": 1.0})),
        (ScoreJudge, JudgeReply(1, "Fine.")),
        (ClaimCountJudge, '{"reason": "Fine.", "supported": 1, "total": 1}'),
    ],
)
def test_32_async_functions_that_await_a_role_have_32_calls_in_flight(role, reply):
    together = asyncio.Barrier(32)

    class Crowded(FakeModel):
        async def _complete(self, request):
            await asyncio.wait_for(together.wait(), 20)
            return await super()._complete(request)

    made = role(Crowded(reply))

    async def app(case):
        await made.acall(case if role in (ProviderTarget, DecisionTarget) else case.id)
        return "ok"

    cases = [Case(f"c{n}", decision=Decision(f"{n}?", {"a": None, "b": None})) for n in range(32)]
    run = execute(Suite("s", cases, [Contains("ok")]), app, concurrency=32)
    assert run.counts["pass"] == run.bill.target.calls == 32
