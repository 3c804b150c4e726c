"""Asking and grading cases, many at once."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import Any

from digline.calls._ledger import SLOT, Ledger, Slot, Stopped
from digline.calls._role import JudgeRole, TargetRole
from digline.core import Case, CaseResult, Check, Repeated, Response, Verdict
from digline.core._checks.assertion import Assertion
from digline.core._checks.judged import Judged
from digline.core._present import blind, input_text, opening, transcript
from digline.core._values.case import Message
from digline.core._values.errors import explain
from digline.core._values.plain import as_text, digest
from digline.core._values.run import Rule
from digline.core._values.verdict import fold
from digline.run._functions import Functions
from digline.run._plan import Plan

Sample = tuple[Response | None, Sequence[Verdict]]
Progress = Callable[[CaseResult], None]


class NoAnswer(Exception):
    """The stored run that is being judged again has none for this case."""


def _calls_its_own(callee: Any, role: type) -> bool:
    """Whether it is a role that the runner can await. A subclass with its own `__call__` is the user's function."""
    return isinstance(callee, role) and type(callee).__call__.__module__.startswith("digline.")


class Driver:
    """Runs on the one loop. `loop` is where the user's `async` functions go."""

    def __init__(self, plan: Plan, ledger: Ledger, loop: asyncio.AbstractEventLoop | None = None) -> None:
        self._plan = plan
        self._suite = plan.suite
        self._ledger = ledger
        self._functions = Functions(ledger, loop)
        self._role: TargetRole | None = plan.target if _calls_its_own(plan.target, TargetRole) else None  # type: ignore[assignment]
        self._identity = digest(plan.actor)

    async def drive(self, cases: Sequence[Case], progress: Progress | None = None) -> list[CaseResult]:
        """The results in the cases' order. A fixed number of workers keeps memory flat however many there are."""
        results: list[Any] = [None] * len(cases)
        unfinished: dict[int, dict[int, Sample]] = {}
        samples = self._suite.samples

        async def work(units: Iterator[tuple[int, int]]) -> None:
            for turn, (index, number) in enumerate(units, 1):
                sample = await self._sample(cases[index], number)
                done = unfinished.setdefault(index, {})
                done[number] = sample
                if len(done) == samples:
                    del unfinished[index]
                    results[index] = await self._result(cases[index], [done[n] for n in range(samples)])
                    if progress is not None:
                        progress(results[index])
                if turn % 8 == 0:  # Replayed and cached cases never wait, and would starve the loop.
                    await asyncio.sleep(0)

        units = ((index, number) for index in range(len(cases)) for number in range(samples))
        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(min(self._ledger.concurrency, len(cases) * samples)):
                    workers.create_task(work(units))
        finally:
            self._functions.close()
        return results

    async def _result(self, case: Case, samples: Sequence[Sample]) -> CaseResult:
        suite = self._suite
        agreement = None if suite.min_agreement is None else float(suite.min_agreement)
        repeats = [verdicts for _, verdicts in (samples[:1] if case.suspended else samples)]
        verdicts = tuple(
            fold(column, assertion.threshold, agreement)
            for assertion, column in zip(suite.assertions, zip(*repeats, strict=True), strict=True)
        )
        return CaseResult(
            case.id,
            verdicts,
            digest=digest(case),
            severity=case.severity,
            skipped=bool(case.suspended),
            case=case,
            responses=() if case.suspended else tuple(response for response, _ in samples),
            shuffled=await self._shuffled(case) if samples[0][0] else None,
        )

    async def _sample(self, case: Case, number: int) -> Sample:
        assertions = self._suite.assertions
        if case.suspended:
            return None, [Verdict("ungraded", reason=case.suspended, name=item.name) for item in assertions]
        try:
            response = await self._respond(case, number)
        except Exception as error:
            reason = self._why(error, "The target failed: ")
            return None, [assertion._error(reason) for assertion in assertions]
        gradings = [
            self._grade(assertion, rule, response, case, (number,))
            for assertion, rule in zip(assertions, self._plan.rules, strict=True)
        ]
        if sum(rule.judge is not None for rule in self._plan.rules) > 1:
            return response, await asyncio.gather(*gradings)
        return response, [await grading for grading in gradings]

    def _why(self, error: Exception, lead: str) -> str:
        if isinstance(error, Stopped):
            return f"Not run: {error}"
        return str(error) if isinstance(error, NoAnswer) else lead + explain(error)

    async def _respond(self, case: Case, number: int, step: str = "") -> Response:
        if self._plan.answers is not None:
            stored = self._plan.answers.get(case.id)
            if stored is None or number >= len(stored.responses) or (response := stored.responses[number]) is None:
                raise NoAnswer("The stored run has no answer to this case. Run the suite again.")
            return response
        SLOT.set(slot := Slot(self._ledger, case.id, "target", step, (number,)))
        case = blind(case)
        role = self._role._for(case) if self._role else None
        most = getattr(role or self._plan.target, "max_turns", None)
        if most is not None and len(case.follow_ups) >= most:
            self._ledger.warn(f"{self._plan.actor.name} has max_turns = {most}, so later follow-ups were dropped.")
            case = replace(case, follow_ups=case.follow_ups[: most - 1])
        messages = role._opening(case) if role else opening(case)
        turns = [await self._turn(slot, role, case, messages)]
        for text in case.follow_ups:
            messages = messages or [{"role": "user", "content": turns[0].input or input_text(case)}]
            said = {"role": "assistant", "content": as_text(turns[-1].output)}
            messages = [*messages, said, {"role": "user", "content": text}]
            turns.append(await self._turn(slot, role, case, messages))
        return turns[0] if len(turns) == 1 else _conversation(turns, messages)

    async def _turn(self, slot: Slot, role: TargetRole | None, case: Case, messages: Sequence[Message]) -> Response:
        case = replace(case, messages=messages)
        if role is not None:
            return await role._answer(case)
        assert self._plan.target is not None
        return await self._functions.answer(slot, self._plan.target, self._identity, case)

    async def _shuffled(self, case: Case) -> Response | None:
        if self._plan.answers is not None:
            return self._plan.answers[case.id].shuffled
        if not self._plan.shuffle or case.decision is None:
            return None
        options = list(case.decision.criteria.items())
        order, shuffler = options[:], Random(case.id)
        while order == options:
            shuffler.shuffle(order)
        other = replace(case, decision=replace(case.decision, criteria=dict(order)))
        if case.prompt is not None and not (self._role and self._role._for(case)._lists_options):
            self._ledger.warn("Questions asked as text by their own prompt show no options, and were not shuffled.")
            return None
        try:
            return await self._respond(other, 0, "shuffled")
        except Exception as error:
            self._ledger.warn(self._why(error, "A shuffled question could not be asked: "))
            return None

    async def _grade(
        self, assertion: Assertion, rule: Rule, response: Response, case: Case, draw: tuple[int, ...]
    ) -> Verdict:
        if isinstance(assertion, Repeated):
            repeats = (self._grade(assertion.inner, rule, response, case, (*draw, n)) for n in range(assertion.samples))
            return assertion._fold(await asyncio.gather(*repeats))
        if not isinstance(assertion, Judged | Check):
            return assertion(response, case)
        SLOT.set(slot := Slot(self._ledger, case.id, "judge", rule.name, draw))
        if isinstance(assertion, Check):
            try:
                return assertion._grade(await self._functions.check(assertion.function, response, case))
            except Exception as error:
                return assertion._error(self._why(error, "The check failed: "))
        try:
            prompt = assertion._prompt(response, case)
            if isinstance(prompt, Verdict):
                return prompt
            judge: Any = assertion.judge
            if _calls_its_own(judge, JudgeRole):
                reply = await judge._judge(prompt)
            else:
                reply = await self._functions.judge(slot, judge, digest(rule.judge), prompt)
        except Exception as error:
            return assertion._error(self._why(error, "The judge failed: "))
        verdict = assertion._grade(reply)
        if verdict.status == "error":
            slot.void(*slot.used)
        return verdict


def _conversation(turns: Sequence[Response], messages: Sequence[Message]) -> Response:
    """The last reply, with the whole conversation as its input and every turn's cost and time."""

    def total(figures: list[float | None]) -> float | None:
        return None if None in figures else sum(figure or 0.0 for figure in figures)

    return replace(
        turns[-1],
        input=transcript(messages),
        cost_usd=total([turn.cost_usd for turn in turns]),
        latency_ms=total([turn.latency_ms for turn in turns]),
    )
