"""Carrying out assertions' steps in a run: judges are awaited, and slow code is kept off the loop."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from digline.calls import SLOT, JudgeRole, Ledger, Slot, Threads, is_role
from digline.core import Assertion, Case, Response, Verdict
from digline.core.checks import Ask, Compute, Grading, taken_as_whole, why_failed, why_unfinished
from digline.core.values import NotRun, Rule
from digline.run.driving.own_functions import OwnFunctions
from digline.run.driving.probe_reading import unless_unread


class Grader:
    """Grades one run's responses. `grades_cut_answers` is the suite's setting."""

    def __init__(self, ledger: Ledger, functions: OwnFunctions, grades_cut_answers: bool = False) -> None:
        self._grades_cut_answers = grades_cut_answers
        self._ledger = ledger
        self._functions = functions
        self._threads = Threads()
        # More threads would grade no faster, and the loop would have to queue behind them for the interpreter.
        self._one_at_a_time = asyncio.Lock()

    def close(self) -> None:
        self._threads.close()

    async def grade(
        self, checks: Sequence[tuple[Assertion, Rule]], response: Response, case: Case, sample: int
    ) -> Sequence[Verdict]:
        """Each assertion's verdict on one response. Without assertions, one that is not whole is still an error."""
        if self._grades_cut_answers and (whole := taken_as_whole(response)) != response:
            self._ledger.warn("Some answers were cut off at the token limit, and were graded as far as they got.")
            response = whole
        if not checks and (why := why_failed(response) or why_unfinished(response, case)):
            return [Verdict("error", reason=why, name="target")]
        gradings = [
            self._follow(assertion._grading(response, case), rule, case, (sample,)) for assertion, rule in checks
        ]
        if sum(rule.judge is not None for _, rule in checks) > 1:
            return await asyncio.gather(*gradings)
        verdicts = [await grading for grading in gradings]
        if case.id in self._ledger.planted.in_case:
            return [unless_unread(verdict, response, case.id, self._ledger) for verdict in verdicts]
        return verdicts

    async def _follow(self, grading: Grading, rule: Rule, case: Case, draw: tuple[int, ...]) -> Verdict:
        """`draw` numbers the sample and the repeats, which keeps their calls apart in the journal and the cache."""
        answered: list[Slot] = []
        was_stopped = False
        try:
            step = next(grading)
            while True:
                try:
                    if isinstance(step, Ask):
                        result: Any = await self._ask(step, rule, case, draw, answered)
                    elif isinstance(step, Compute):
                        SLOT.set(Slot(self._ledger, case.id, "judge", rule.name, draw, revision=rule.version))
                        result = await self._compute(step)
                    else:
                        branches = enumerate(step.gradings)
                        result = await asyncio.gather(
                            *(self._follow(one, rule, case, (*draw, n)) for n, one in branches)
                        )
                except Exception as error:
                    answered.clear()  # The replies that did come are not what went wrong.
                    was_stopped = isinstance(error, NotRun)
                    step = grading.throw(error)
                else:
                    step = grading.send(result)
        except StopIteration as end:
            verdict: Verdict = end.value
        if verdict.status == "error" and was_stopped:
            return replace(verdict, not_run=True)
        if verdict.status == "error":
            # Replaying these replies would only lead to the same error.
            for slot in answered:
                slot.void(*slot.used)
        return verdict

    async def _ask(self, step: Ask, rule: Rule, case: Case, draw: tuple[int, ...], answered: list[Slot]) -> list[Any]:
        async def ask(prompt: str, number: int) -> Any:
            assert rule.judge is not None
            place = (*draw, number) if number else draw
            slot = Slot(self._ledger, case.id, "judge", rule.name, place, revision=rule.judge.revision)
            SLOT.set(slot)
            answered.append(slot)
            if is_role(step.judge, JudgeRole):
                return await step.judge._judge(prompt)
            return await self._functions.judge(slot, step.judge, rule.judge, prompt)

        if len(step.prompts) == 1:
            return [await ask(step.prompts[0], step.asked_before)]
        # Every call is waited for, even after one fails, so that each is on the bill.
        asking = (ask(prompt, number) for number, prompt in enumerate(step.prompts, step.asked_before))
        replies = await asyncio.gather(*asking, return_exceptions=True)
        for reply in replies:
            if isinstance(reply, BaseException):
                raise reply
        return replies

    async def _compute(self, step: Compute) -> Any:
        if step.owner is not None:
            return await self._functions.compute(step.owner, step.function, *step.arguments)
        async with self._one_at_a_time:
            return (await self._threads.run(step.function, *step.arguments)).value
