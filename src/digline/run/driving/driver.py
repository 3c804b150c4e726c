"""Asking and grading cases, many at once."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TypeVar

from digline.calls import Functions, Ledger, sharing_the_interpreter, take_turns
from digline.core import Case, CaseResult, Response, Verdict
from digline.core.values import NotRun, digest, fold
from digline.run.driving.answering import Answering, why_unanswered
from digline.run.driving.budget import Pacer
from digline.run.driving.grading import Grader
from digline.run.driving.own_functions import OwnFunctions
from digline.run.planning.order import Again, Group
from digline.run.planning.plan import Plan

T = TypeVar("T")

Sink = Callable[[int, CaseResult], None]
"""Takes each result as it is finished, with its case's position in the suite."""

_ROUND = 16
"""Where latency is gated, each worker gets this many answers before any of them is graded."""


@dataclass(slots=True)
class _Work:
    """A group of cases, and the samples of it that have been graded: each case's response and verdicts."""

    group: Group
    cases: Sequence[Case]
    numbers: range
    samples: dict[int, list[tuple[Response | None, Sequence[Verdict]]]] = field(default_factory=dict)


@dataclass(slots=True)
class _Sample:
    work: _Work
    number: int
    answers: Sequence[Response | Exception] = ()


def as_stored(case: Case) -> Case:
    """A case as its result holds it. Its assertions are there as rules, and its logged reply as a response."""
    return replace(case, assertions=(), recorded=None) if case.assertions or case.recorded else case


class Driver:
    """Runs on the one loop. `loop` is where the user's `async` functions go."""

    def __init__(self, plan: Plan, ledger: Ledger, loop: asyncio.AbstractEventLoop | None = None) -> None:
        self._plan = plan
        self._ledger = ledger
        ledger.functions = Functions(loop, plan.suite.timeout)
        ledger.planted = plan.planted
        self._functions = OwnFunctions(ledger)
        self._answering = Answering(plan, ledger, self._functions)
        self._grader = Grader(ledger, self._functions, plan.suite.grade_cut_answers)

    async def drive(self, groups: Sequence[Group], sink: Sink) -> None:
        """Ask and grade these groups of the plan's cases. A fixed number of workers keeps memory flat."""

        async def grade(sample: _Sample) -> None:
            await self._grade(sample, sink)

        async def ask_and_grade(sample: _Sample) -> None:
            await self._ask(sample)
            await self._grade(sample, sink)

        for model in self._plan.models:
            model._share_limits(self._ledger)
        samples = self._samples(groups)
        try:
            with sharing_the_interpreter():
                if self._plan.gates_latency:
                    # Grading competes with a timed call for the processor, and a judge may share its server.
                    while one_round := list(islice(samples, _ROUND * self._ledger.concurrency)):
                        await self._in_parallel(self._ask, one_round, len(one_round))
                        await self._in_parallel(grade, one_round, len(one_round))
                else:
                    await self._in_parallel(ask_and_grade, samples, sum(len(self._numbers(group)) for group in groups))
        finally:
            self._functions.close()
            self._grader.close()

    def _numbers(self, group: Group) -> range:
        """Which samples of a group to ask for."""
        return group.samples if isinstance(group, Again) else range(self._plan.suite.samples)

    def _samples(self, groups: Sequence[Group]) -> Iterator[_Sample]:
        for group in groups:
            work = _Work(group, [self._plan.loaded_case(index) for index in group], self._numbers(group))
            for number in work.numbers:
                yield _Sample(work, number)

    async def _in_parallel(self, handle: Callable[[T], Awaitable[None]], items: Iterable[T], count: int) -> None:
        waiting = iter(items)
        pacer = None if self._ledger.max_cost is None else Pacer(self._ledger)

        async def work() -> None:
            for item in waiting:
                if pacer is None:
                    await handle(item)
                else:
                    async with pacer.sample():
                        await handle(item)

        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(min(self._ledger.concurrency, count)):
                    workers.create_task(work())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def _ask(self, sample: _Sample) -> None:
        if not sample.work.cases[0].suspended:
            sample.answers = await self._answering.answer(sample.work.cases, sample.number)
        await take_turns()  # Also, replayed and cached cases never wait, and would starve the loop.

    async def _grade(self, sample: _Sample, sink: Sink) -> None:
        work = sample.work
        answers: Sequence[Response | Exception | None] = sample.answers or [None]
        work.samples[sample.number] = [
            (answer if isinstance(answer, Response) else None, await self._verdicts(case, answer, sample.number))
            for case, answer in zip(work.cases, answers, strict=True)
        ]
        if len(work.samples) < len(work.numbers):
            return
        await take_turns()
        if isinstance(work.group, Again):
            for number in work.numbers:
                for index, case, answer in zip(work.group, work.cases, work.samples[number], strict=True):
                    sink(index, self._result(index, case, [answer], None))
            return
        answered = [case for case, (response, _) in zip(work.cases, work.samples[0], strict=True) if response]
        shuffled = await self._answering.shuffled(answered)
        for place, (index, case) in enumerate(zip(work.group, work.cases, strict=True)):
            graded = [work.samples[number][place] for number in sorted(work.samples)]
            sink(index, self._result(index, case, graded, shuffled.get(case.id)))

    async def _verdicts(self, case: Case, answer: Response | Exception | None, sample: int) -> Sequence[Verdict]:
        checks = self._plan.checks_of(case)
        if answer is None:
            return [Verdict("ungraded", reason=case.suspended or "", name=rule.name) for _, rule in checks]
        if isinstance(answer, Exception):
            reason = why_unanswered(answer)
            names = [rule.name for _, rule in checks] or ["target"]
            return [Verdict("error", reason=reason, name=name, not_run=isinstance(answer, NotRun)) for name in names]
        return await self._grader.grade(checks, answer, case, sample)

    def _result(
        self,
        index: int,
        case: Case,
        samples: Sequence[tuple[Response | None, Sequence[Verdict]]],
        shuffled: Response | None,
    ) -> CaseResult:
        plan, checks = self._plan, self._plan.checks_of(case)
        agreement = None if plan.suite.min_agreement is None else float(plan.suite.min_agreement)
        repeats = [verdicts for _, verdicts in (samples[:1] if case.suspended else samples)]
        verdicts = [
            fold(column, rule.threshold, agreement, rule.strict, rule.repeats)
            for (_, rule), column in zip(checks, zip(*repeats, strict=False), strict=False)
        ]
        if not checks:  # Nothing grades the case, but a target that failed on it must still show.
            verdicts = [verdict for sample in repeats for verdict in sample][:1]
        stored = as_stored(case)
        return CaseResult(
            case.id,
            tuple(verdicts),
            digest=digest(stored),
            cluster=plan.clusters[index],
            severity=case.severity,
            skipped=bool(case.suspended),
            case=stored,
            responses=() if case.suspended else tuple(response for response, _ in samples),
            shuffled=shuffled,
            rules=tuple(rule for _, rule in checks[len(plan.rules) :]),
        )
