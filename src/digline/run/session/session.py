"""Carrying out jobs. `execute`, `Workspace`, the command line and pytest all come through here."""

import asyncio
import concurrent.futures
from array import array
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from math import isnan, nan
from statistics import fmean
from typing import TYPE_CHECKING

from digline.calls import LOOP, Ledger, Limiter, block, result_of
from digline.calls.perimeter import Watch
from digline.core import CaseResult, InputError, Run
from digline.core.values import FurtherAnswer
from digline.run.driving.budget import equal_share
from digline.run.driving.driver import Driver, Sink
from digline.run.driving.watching import journalling
from digline.run.planning.job import Job, Limits, Place, Progress, Recording, log_note, no_progress
from digline.run.planning.order import Again, Group
from digline.run.session.assemble import assemble
from digline.run.session.rounds import Rounds

if TYPE_CHECKING:
    from digline.calls import Cache
    from digline.run.dask.cluster import Cluster

GRACE_SECONDS = 0.8
"""How long Ctrl-C waits for calls in flight, which are paid for either way."""


@dataclass
class _Attempt:
    """One go at a job, with its recording open until `closer` is closed.

    `costs` has each answer's, or NaN if that is unknown. `errors` has, by position, the results with an error that no
    stop caused. They stand if the job gets more of a shared cost limit, which must not buy it a second try.
    """

    job: Job
    place: Place
    recording: Recording
    ledger: Ledger
    closer: ExitStack
    run: Run | None = None
    costs: "array[float]" = field(default_factory=lambda: array("d"))
    errors: dict[int, CaseResult] = field(default_factory=dict)

    @property
    def cost_per_answer_usd(self) -> float | None:
        mean = fmean(self.costs) if self.costs else nan
        return None if isnan(mean) else mean

    @property
    def wants_money(self) -> bool:
        return self.run is None or self.ledger.reached_cost_limit


class Session(ExitStack):
    """Makes one run for each job, one after another, so that no target's latency suffers from another's calls.

    Use it as a `with` block: call `prepare`, and then `run`.

    Args:
        jobs: The runs to make, which have one perimeter.
        limits: What they keep to.
        watch: Governed here if there is a perimeter, and closed by the caller.
        loop: Where the user's `async` functions run. By default, a loop of their own.
        progress: Shows how far each run has got.
        note: Is told what the user may like to know as it happens.
    """

    def __init__(
        self,
        jobs: Sequence[Job],
        limits: Limits,
        watch: Watch,
        loop: asyncio.AbstractEventLoop | None = None,
        progress: Progress = no_progress,
        note: Callable[[str], None] = log_note,
    ) -> None:
        super().__init__()
        self._jobs, self._limits, self._watch = jobs, limits, watch
        self._loop, self._progress, self._note = loop, progress, note
        self._cluster: Cluster | None = None
        self._cache: Cache | None = None
        self._limiters: dict[object, Limiter] = {}
        self._abandoned = False
        self.has_asked = False
        """Whether any call was made, as opposed to replayed from a journal or the cache."""
        self.is_recorded = True
        """Whether every run's recording took it."""
        self._work: concurrent.futures.Future[None] | None = None

    def prepare(self) -> None:
        """Raise `InputError` for all that can be refused without a request, and then open the models."""
        plans = [job.plan for job in self._jobs]
        is_priced = self._limits.max_cost is not None
        if problems := [problem for plan in plans for problem in plan.problems(priced=is_priced)]:
            raise InputError(*dict.fromkeys(problems))
        for gap in plans[0].gaps():
            self._note(f"Note: {gap} That will be an error.")
        self._watch.govern(plans[0].perimeter, plans[0].is_enforced, plans[0].suite.allow_programs)
        if self._limits.scheduler:
            from digline.run.dask.cluster import Cluster

            self._cluster = self.enter_context(closing(Cluster(self._limits.scheduler, plans[0])))
            return
        for plan in plans:
            plan.open()

    def unreachable(self) -> str | None:
        """Why an endpoint cannot be reached from here. Workers find that out for themselves."""
        if self._cluster is not None:
            return None
        return next(filter(None, (block(job.plan.unreachable()) for job in self._jobs)), None)

    def run(self, places: Sequence[Place], cache: "Cache | None" = None, stopped: str | None = None) -> list[Run]:
        """Make each job's run in its place. With `stopped`, no call is made, for that reason."""
        self._cache = cache
        rules = self._watch.rules
        if rules and rules.enforce and rules.supervised and self._watch.peek().outside:
            stopped = "Loading the suite reached outside its perimeter, and that connection may still be open."
        attempts = [self._begin(job, place) for job, place in zip(self._jobs, places, strict=True)]
        for attempt in attempts:
            if stopped:
                attempt.ledger.stop(stopped)
            self._finish(attempt, self._allowance(attempt, attempts))
        self._share_what_is_left(attempts)
        return [attempt.run for attempt in attempts if attempt.run is not None]

    def abandon(self) -> None:
        """From any thread: cancel the calls in flight, and start no more."""
        self._abandoned = True
        if self._work is not None:
            self._work.cancel()

    def _begin(self, job: Job, place: Place) -> _Attempt:
        closer = self.enter_context(ExitStack())
        recording = closer.enter_context(place.open())
        ledger = Ledger(
            self._limits.concurrency,
            job.plan.perimeter,
            recording.append if place.journalled else None,
            self._cache,
            self._limits.max_cost,
            limiters=self._limiters,
        )
        ledger.restore(recording.earlier)
        ledger.add_warnings(dict.fromkeys([*job.warnings, *job.plan.cautions()], False))
        return _Attempt(job, place, recording, ledger, closer)

    def _allowance(self, attempt: _Attempt, attempts: Sequence[_Attempt]) -> float | None:
        """The most that `attempt` may have spent: its share of the cost limit."""
        if self._limits.max_cost is None:
            return None
        finished = [other.ledger.spent_here for other in attempts if not other.wants_money]
        unfinished = [other.ledger.spent_here for other in attempts if other.wants_money]
        return equal_share(self._limits.max_cost, [self._limits.spent, *finished], unfinished)

    def _share_what_is_left(self, attempts: list[_Attempt]) -> None:
        """Resume the targets that used up their share, for as long as cheaper ones have left some of theirs."""
        if len(attempts) == 1:
            return
        for _ in attempts:  # A share grows only when another target finishes.
            for number, earlier in enumerate(attempts):
                allowance = self._allowance(earlier, attempts) if earlier.wants_money else None
                if allowance is not None and allowance > earlier.ledger.spent_here + 1e-12:
                    attempts[number] = replace(self._begin(earlier.job, earlier.place), errors=earlier.errors)
                    self._finish(attempts[number], allowance)

    def _finish(self, attempt: _Attempt, allowance: float | None) -> None:
        job, ledger, started = attempt.job, attempt.ledger, datetime.now(UTC)
        if allowance is not None and ledger.max_cost is not None:
            ledger.spent_elsewhere = ledger.max_cost - allowance
        was_begun = bool(ledger.saved)
        with attempt.closer:
            before = ledger.answered
            with journalling(self._watch, ledger):
                unasked, further = self._ask(attempt, started)
            self.has_asked |= ledger.answered > before
            if was_begun:
                self._note(_resumed(attempt))
            run = assemble(job, attempt.place, ledger, attempt.recording.results(), started, unasked)
            further = attempt.place.further or further or run.further
            attempt.run = replace(run, further=further, cost_per_answer_usd=attempt.cost_per_answer_usd)
            try:
                attempt.recording.finish(attempt.run)
            except OSError as error:
                self.is_recorded = False
                why = f"The run could not be stored ({error.strerror or error})."
                attempt.run = replace(attempt.run, stopped=attempt.run.stopped or why)

    def _ask(self, attempt: _Attempt, started: datetime) -> tuple[int, tuple[FurtherAnswer, ...]]:
        """Ask the job's cases. Gives how many a margin left unasked, and the further answers that its gate wanted."""
        job, plan, ledger = attempt.job, attempt.job.plan, attempt.ledger
        rounds = job.gate and Rounds(plan, job.gate, ledger, partial(self._drive, attempt))
        unasked, may_go_on = 0, self._limits.max_cost is not None and len(self._jobs) > 1
        to_ask = sum(not case.suspended for case in plan.suite.cases)
        with self._progress(job.name or job.purpose or plan.suite.name, to_ask) as advance:

            def sink(index: int, result: CaseResult) -> None:
                result = attempt.errors.get(index, result)  # The rest of its batch may have been asked again.
                attempt.recording.add(index, result)
                costs = (response.cost_usd for response in result.responses if response is not None)
                attempt.costs.extend(nan if cost is None else cost for cost in costs)
                if not ledger.stopped and not result.skipped:
                    advance()
                    if may_go_on and (result.has_error or any(verdict.errored for verdict in result.verdicts)):
                        attempt.errors[index] = result

            if rounds:
                unasked = rounds.ask_first(sink)
            else:
                self._drive(attempt, plan.groups, sink)
        if not rounds or not plan.most_further or ledger.stopped:
            return unasked, ()
        so_far = assemble(job, attempt.place, ledger, attempt.recording.results(), started, unasked)
        return unasked, rounds.ask_again(so_far, self._note)

    def _drive(self, attempt: _Attempt, groups: Sequence[Group], sink: Sink) -> None:
        job = attempt.job
        if attempt.errors:
            groups = _without_errors(groups, attempt.errors, sink)
        if self._cluster is not None and job.build is not None:
            self._cluster.drive(job.plan, job.build, attempt.ledger, groups, sink)
            return
        self._work = work = LOOP.submit(Driver(job.plan, attempt.ledger, self._loop).drive(groups, sink))
        if self._abandoned:
            work.cancel()
        try:
            result_of(work)
        except KeyboardInterrupt:
            LOOP.loop.call_soon_threadsafe(attempt.ledger.stop, "The run was interrupted.")
            concurrent.futures.wait([work], GRACE_SECONDS if attempt.place.journalled else 0)
            work.cancel()
            raise


def _without_errors(groups: Sequence[Group], errors: dict[int, CaseResult], sink: Sink) -> list[Group]:
    """The groups that are still to be asked. The others' results are among `errors`, and go straight to `sink`."""
    left = []
    for group in groups:
        if isinstance(group, Again) or any(index not in errors for index in group):
            left.append(group)
            continue
        for index in group:
            sink(index, errors[index])
    return left


def _resumed(attempt: _Attempt) -> str:
    said = f"Resumed {attempt.place.id}, reusing {attempt.ledger.reused:,} replies."
    if attempt.ledger.reused or attempt.ledger.stopped:
        return said
    return f"{said} The cases, prompts, models or the project's code have changed."
