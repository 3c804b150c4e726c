"""Carrying out plans with a journal, and storing their runs."""

import concurrent.futures
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from digline.calls._ledger import Ledger
from digline.calls._loop import LOOP, block
from digline.cli._jobs import Job, places_for
from digline.cli._output import note, progress
from digline.cli._terms import Terms
from digline.core import CaseResult, InputError, Run
from digline.run._driver import Driver, Sink
from digline.run._execute import assemble
from digline.run._plan import Plan
from digline.store import Recording, Store

if TYPE_CHECKING:
    from digline.calls._cache import Cache
    from digline.run._dask.cluster import Cluster

GRACE_SECONDS = 0.8
"""How long Ctrl-C waits for calls in flight, which are paid for either way."""

RESUME = "Every answered call is kept. To finish, repeat the command with --resume."


def carry_out(jobs: Sequence[Job], source: Path, terms: Terms) -> list[Run]:
    """Everything that can be refused is, for all the jobs, before the first request."""
    _check(jobs, terms)
    places = places_for(jobs, source, terms.resume)
    with ExitStack() as stack:
        cluster = cache = None
        if terms.scheduler:
            from digline.run._dask.cluster import Cluster

            cluster = stack.enter_context(closing(Cluster(terms.scheduler, jobs[0].plan)))
        else:
            _open(jobs, knock=not (terms.resume or terms.cache))
        if terms.cache:
            cache = stack.enter_context(closing(Store(".").cache(places[0].tenant)))
        recordings = [stack.enter_context(Store(".").recording(place, cases=jobs[0].plan.suite.cases)) for place in places]
        ledgers = [_ledger(job, recording, terms, cache) for job, recording in zip(jobs, recordings, strict=True)]
        try:
            runs = []
            for job, recording, ledger in zip(jobs, recordings, ledgers, strict=True):
                ledger.spent_elsewhere = sum(
                    other.spent - other.spent_elsewhere for other in ledgers if other is not ledger
                )
                runs.append(_run(job, recording, ledger, cluster))
        except KeyboardInterrupt:
            raise KeyboardInterrupt(f"Interrupted run {places[0].audit or places[0].id}. {RESUME}") from None
    return runs


def _check(jobs: Sequence[Job], terms: Terms) -> None:
    if terms.max_cost is not None and not 0 < terms.max_cost < float("inf"):
        raise InputError(f"--max-cost must be an amount in dollars over 0, got {terms.max_cost:g}.")
    if terms.scheduler and terms.cache:
        raise InputError("--cache is kept on one machine, so it cannot be used with --scheduler.")
    if problems := [problem for job in jobs for problem in job.plan.problems(priced=terms.max_cost is not None)]:
        raise InputError(*dict.fromkeys(problems))


def _open(jobs: Sequence[Job], knock: bool) -> None:
    for job in jobs:
        job.plan.open()
    for job in jobs if knock else ():
        if problem := block(job.plan.unreachable()):
            raise InputError(problem)


def _ledger(job: Job, recording: Recording, terms: Terms, cache: "Cache | None") -> Ledger:
    ledger = Ledger(terms.concurrency, job.plan.perimeter, recording.append, cache, terms.max_cost)
    ledger.restore(recording.earlier)
    ledger.warnings.update(dict.fromkeys([*job.warnings, *job.plan.cautions()]))
    return ledger


def _run(job: Job, recording: Recording, ledger: Ledger, cluster: "Cluster | None") -> Run:
    place = recording.stored
    plan, started, kept = job.plan, datetime.now(UTC), len(ledger.saved)
    with progress(job.spec or plan.suite.name, len(plan.suite.cases)) as advance:

        def sink(index: int, result: CaseResult) -> None:
            recording.add(index, result)
            if not ledger.stopped:
                advance(result)

        if cluster is not None and job.build is not None:
            cluster.drive(plan, job.build, ledger, sink)
        else:
            _drive(plan, ledger, sink)
    results = recording.results()
    if kept:
        changed = " The cases, prompts or models have changed." * (not ledger.reused and not ledger.stopped)
        note(f"Resumed {place.id}, reusing {ledger.reused:,} replies.{changed}")
    run = replace(assemble(plan, ledger, results, place.id, started), audit=place.audit, spec=place.spec)
    if job.earlier is not None:
        run = _rejudged(run, job.earlier)
    try:
        recording.finish(run)
    except OSError as error:
        return replace(run, stopped=run.stopped or f"The run could not be stored ({error.strerror or error}).")
    return run


def _rejudged(run: Run, earlier: Run) -> Run:
    """What qualified the answers still does, but not what was said of the judges that have been replaced."""
    judges = tuple({f"{rule.judge.name} " for rule in earlier.assertions if rule.judge} - {f"{earlier.target.name} "})
    warnings = [warning for warning in earlier.warnings if not warning.startswith(judges)]
    return replace(
        run,
        rejudged_from=earlier.id,
        target=earlier.target,
        cache_hits=run.cache_hits + earlier.cache_hits,
        warnings=tuple(dict.fromkeys([*warnings, *run.warnings])),
    )


def _drive(plan: Plan, ledger: Ledger, advance: Sink) -> None:
    work = LOOP.submit(Driver(plan, ledger).drive(plan.groups, advance))
    try:
        work.result()
    except KeyboardInterrupt:
        LOOP.loop.call_soon_threadsafe(ledger.stop, "The run was interrupted.")
        concurrent.futures.wait([work], GRACE_SECONDS)
        work.cancel()
        raise
