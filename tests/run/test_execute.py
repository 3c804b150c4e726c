import asyncio
import threading

import pytest

from digline.core import (
    F1,
    Accuracy,
    Answer,
    BrierScore,
    CalibrationError,
    Check,
    ChoiceMatch,
    Contains,
    Decision,
    InputError,
    JudgeReply,
    LlmRubric,
    Precision,
    Recall,
    Repeated,
    Verdict,
)
from digline.run import Case, Response, Suite, execute, execute_async
from digline.targets import DecisionTarget, ModelPrice, Pricing, ProviderTarget, ScoreJudge
from digline.testing import FakeModel

YES_NO = Decision("Guilty?", {"yes": None, "no": None}, ["yes"])
DOLLAR_A_TOKEN = Pricing({"fake": ModelPrice(0, 1e6)})


def numbered(count, **fields):
    return [Case(f"c{n}", {"n": n}, **fields) for n in range(count)]


def test_results_keep_the_suites_order_whatever_order_they_end_in():
    async def target(case):
        await asyncio.sleep((9 - case.vars["n"]) / 1000)
        return case.id

    run = execute(Suite("s", numbered(10), [Contains("c3"), Contains("c")]), target)
    assert [result.case_id for result in run.results] == [f"c{n}" for n in range(10)]
    assert [verdict.status for verdict in run.results[4].verdicts] == ["fail", "pass"]
    assert (run.counts["pass"], run.status, run.uninspected) == (1, "fail", ("target",))


def test_plain_functions_run_concurrently_up_to_the_limit():
    together, inside, peak = threading.Barrier(8, timeout=10), [], []

    def meet(*arguments):
        inside.append(1)
        peak.append(len(inside))
        together.wait()
        inside.pop()
        return JudgeReply(1, "Met.")

    suite = Suite("s", numbered(16), [Repeated(LlmRubric("R", meet, threshold=1), 3)])
    assert execute(suite, lambda case: "x", concurrency=8).counts["pass"] == 16
    assert max(peak) == 8


@pytest.mark.parametrize("fault", [ValueError("boom"), SystemExit(0), StopIteration(), asyncio.CancelledError()])
@pytest.mark.parametrize("is_async", [False, True])
def test_a_target_that_raises_costs_only_its_own_case(fault, is_async):
    def plain(case):
        if case.id == "c1":
            raise fault
        return "ok"

    async def awaited(case):
        return plain(case)

    run = execute(Suite("s", numbered(3), [Contains("ok")]), awaited if is_async else plain)
    assert [result.status for result in run.results] == ["pass", "error", "pass"]
    assert run.status == "error"


def test_a_target_that_returns_nothing_is_an_error():
    run = execute(Suite("s", numbered(1), [Contains("None")]), lambda case: None)
    assert "got NoneType" in run.results[0].verdicts[0].reason


def test_every_target_is_blind_to_the_answer_key_and_the_marks():
    seen = []
    case = Case("c", documents=[{"text": "Ruling.", "decisive": True}], decision=YES_NO)
    run = execute(Suite("s", [case], [ChoiceMatch()]), lambda case: seen.append(case) or "yes")
    assert (seen[0].decision.accepted, seen[0].documents, run.status) == (None, ("Ruling.",), "pass")
    assert "Ruling." in seen[0].messages[-1]["content"] and "- yes" in seen[0].messages[-1]["content"]


def test_async_functions_run_on_the_callers_loop():
    async def main():
        loop = asyncio.get_running_loop()

        async def judge(prompt):
            return JudgeReply(float(asyncio.get_running_loop() is loop), "Which loop?")

        suite = Suite("s", numbered(2), [LlmRubric("R", judge, threshold=1)])
        return await execute_async(suite, ProviderTarget(FakeModel("ok"), prompt="{n}"))

    assert asyncio.run(main()).status == "pass"


def test_execute_works_inside_a_running_loop():
    async def notebook():
        return execute(Suite("s", numbered(1), [Contains("x")]), lambda case: "x")

    assert asyncio.run(notebook()).status == "pass"


@pytest.mark.parametrize("is_async", [False, True])
def test_a_model_called_inside_a_function_is_billed_once(is_async):
    inner = ProviderTarget(FakeModel("abc", pricing=DOLLAR_A_TOKEN), prompt="{n}")

    async def awaited(case):
        return inner(case)

    run = execute(Suite("s", numbered(3), [Contains("a")]), awaited if is_async else lambda case: inner(case))
    assert (run.bill.target.calls, run.bill.target.usd) == (3, 3)


def test_a_subclass_with_its_own_call_is_honoured():
    class Shouting(ProviderTarget):
        def __call__(self, case):
            return super().__call__(case).output.upper()

    assert execute(Suite("s", numbered(1), [Contains("OK")]), Shouting(FakeModel("ok"), prompt="{n}")).status == "pass"


def test_each_run_has_its_own_bill_though_they_share_a_judge():
    judge = ScoreJudge(FakeModel('{"score":1,"reason":"r"}', pricing=DOLLAR_A_TOKEN))

    async def main():
        suites = [Suite("s", numbered(size), [LlmRubric("R", judge, threshold=1)]) for size in (5, 9)]
        return await asyncio.gather(
            *(execute_async(suite, lambda case: Response("x", cost_usd=0.5)) for suite in suites)
        )

    small, large = asyncio.run(main())
    assert [(run.bill.judge.calls, run.bill.judge.usd, run.bill.target.usd) for run in (small, large)] == [
        (5, 35, 2.5),
        (9, 63, 4.5),
    ]
    assert (judge.calls, judge.spent_usd) == (14, 98)


def test_one_unpriced_call_makes_the_bill_unknown():
    run = execute(Suite("s", numbered(2), [Contains("x")]), lambda case: Response("x", cost_usd=case.vars["n"] or None))
    assert (run.bill.target.usd, run.bill.target.priced_usd) == (None, 1)


def test_samples_ask_the_target_again_and_fold():
    answers = iter(["ok", "no", "ok"])
    run = execute(Suite("s", numbered(1), [Contains("ok", threshold="2/3")], samples=3), lambda case: next(answers))
    verdict = run.results[0].verdicts[0]
    assert (verdict.status, sorted(verdict.samples), len(run.results[0].responses)) == ("pass", [0, 1, 1], 3)


def test_a_missing_variable_is_refused_before_any_call():
    model = FakeModel("ok")
    with pytest.raises(InputError, match=r"Case 'bare'.*\{n\}"):
        execute(Suite("s", [*numbered(2), Case("bare")], [Contains("ok")]), ProviderTarget(model, prompt="{n}"))
    assert not model.requests


def test_a_suspended_case_is_not_asked_and_nothing_graded_is_no_pass():
    run = execute(Suite("s", [Case("c", suspended="Flaky.")], [Contains("x")], samples=2), pytest.fail)
    assert (run.status, run.results[0].verdicts[0].reason) == ("ungraded", "Flaky.")


class TestFollowUps:
    def test_they_are_played_as_a_conversation_and_the_last_reply_is_graded(self):
        model = FakeModel("one", "two", "end", pricing=DOLLAR_A_TOKEN)
        case = Case("c", {"n": 1}, follow_ups=["Sure?", "Really?"])
        run = execute(Suite("s", [case], [Contains("end")]), ProviderTarget(model, prompt="Q{n}"))
        assert [message["content"] for message in model.requests[2].messages] == [
            "Q1",
            "one",
            "Sure?",
            "two",
            "Really?",
        ]
        assert (run.status, run.results[0].responses[0].cost_usd) == ("pass", 3)

    def test_a_function_sees_the_conversation_so_far(self):
        case = Case("c", prompt="Hi", follow_ups=["More"])
        run = execute(
            Suite("s", [case], [Contains("Hi|Hi|More")]), lambda c: "|".join(m["content"] for m in c.messages)
        )
        assert run.status == "pass"

    def test_a_decision_target_gets_the_first_turn_and_one_warning(self):
        model = FakeModel(Answer("yes"))
        run = execute(
            Suite("s", numbered(3, decision=YES_NO, follow_ups=["Sure?"]), [ChoiceMatch()]), DecisionTarget(model)
        )
        assert (len(model.requests), len(run.warnings)) == (3, 1)


class TestRunAssertions:
    # 3 true positives, 1 false negative, 2 false positives, 4 true negatives and one error.
    OUTCOMES = (*[("positive", True)] * 3, ("positive", False), *[("negative", False)] * 2, *[("negative", True)] * 4)

    def run(self, *whole, outcomes=OUTCOMES):
        cases = [Case(f"c{n}", label=label, expected=right) for n, (label, right) in enumerate(outcomes)]
        agrees = Check(lambda response, case: case.expected, name="agrees")
        return execute(Suite("s", cases, [agrees], run_assertions=whole), lambda case: "x")

    def test_the_four_rates(self):
        run = self.run(*(rate("agrees", threshold=0.5) for rate in (Accuracy, Precision, Recall, F1)))
        assert [verdict.score for verdict in run.verdicts] == pytest.approx([0.7, 0.6, 0.75, 2 / 3])

    def test_they_gate_in_place_of_single_failures(self):
        assert self.run(Accuracy("agrees", threshold=0.7)).status == "pass"
        assert self.run(Accuracy("agrees", threshold="3/4")).status == "fail"

    def test_an_error_is_left_out_and_still_spoils_the_run(self):
        run = self.run(Accuracy("agrees", threshold=0.7), outcomes=(*self.OUTCOMES, ("positive", None)))
        assert (run.verdicts[0].score, run.status) == (0.7, "error")

    def test_an_undefined_rate_is_an_error(self):
        assert self.run(Recall("agrees"), outcomes=[("negative", True)]).verdicts[0].status == "error"

    def test_calibration_needs_probabilities_and_ignores_confidence(self):
        suite = Suite(
            "s", numbered(2, decision=YES_NO), [ChoiceMatch()], run_assertions=[BrierScore(0.1), CalibrationError(0.1)]
        )
        run = execute(suite, DecisionTarget(FakeModel(Answer("yes", {"yes": 0.8, "no": 0.2}, confidence=1))))
        assert [verdict.status for verdict in run.verdicts] == ["pass", "fail"]
        assert [verdict.metadata["value"] for verdict in run.verdicts] == pytest.approx([0.08, 0.2])
        assert {verdict.status for verdict in execute(suite, lambda case: "yes").verdicts} == {"error"}


def test_a_rate_is_over_the_assertion_that_it_was_given_even_if_another_has_its_name():
    first, second = Contains("a"), Contains("z")
    suite = Suite("s", [Case("c")], [first, second], run_assertions=[Accuracy(second, threshold=1)])
    assert execute(suite, lambda case: "a").verdicts[0].score == 0


def test_one_judged_repeat_among_ungraded_ones_is_no_verdict():
    verdicts = [Verdict("pass", 1), Verdict("ungraded"), Verdict("ungraded")]
    suite = Suite("s", [Case("c")], [Check(lambda response, case: verdicts.pop())], samples=3)
    assert execute(suite, lambda case: "a").status == "error"
