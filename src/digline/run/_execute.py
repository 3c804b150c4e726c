"""From a plan to a `Run`."""

import asyncio
import secrets
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from digline.calls._ledger import Ledger
from digline.calls._loop import LOOP, block
from digline.core import CaseResult, InputError, Run, Suite, Target
from digline.core._values.numbers import count
from digline.core._values.rule import Actor
from digline.run._driver import Driver
from digline.run._plan import Plan


def execute(suite: Suite, target: Target, *, concurrency: int = 16) -> Run:
    """Run a suite, with at most `concurrency` calls in flight at each endpoint. Nothing is stored.

    Raises `InputError`, before any request, for a model outside the perimeter or a case that cannot be
    asked. Whatever fails later is an `error` verdict.
    """
    return block(_execute(_prepared(suite, target, concurrency), concurrency, None))


async def execute_async(suite: Suite, target: Target, *, concurrency: int = 16) -> Run:
    """`execute`, awaited. Your own `async` functions run on the calling loop."""
    plan = await asyncio.to_thread(_prepared, suite, target, concurrency)
    return await asyncio.wrap_future(LOOP.submit(_execute(plan, concurrency, asyncio.get_running_loop())))


def _prepared(suite: Suite, target: Target, concurrency: int) -> Plan:
    count(concurrency, "concurrency", least=1)
    plan = Plan(suite, target)
    if problems := list(plan.problems()):
        raise InputError(*problems)
    plan.open()
    return plan


async def _execute(plan: Plan, concurrency: int, loop: asyncio.AbstractEventLoop | None) -> Run:
    started = datetime.now(UTC)
    ledger = Ledger(concurrency, plan.perimeter)
    if problem := await plan.unreachable():
        ledger.stop(problem)
    ledger.warnings.update(dict.fromkeys(plan.cautions()))
    found: dict[int, CaseResult] = {}
    await Driver(plan, ledger, loop).drive(plan.groups, found.__setitem__)
    results = [found[index] for index in range(len(found))]
    return assemble(plan, ledger, results, new_id(started), started)


def new_id(started: datetime) -> str:
    return f"{started:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def assemble(plan: Plan, ledger: Ledger, results: Sequence[CaseResult], run_id: str, started: datetime) -> Run:
    suite = plan.suite

    def resolved(actor: Actor) -> Actor:
        return replace(actor, resolved=tuple(sorted(ledger.resolved.get(actor.name, ()))))

    # A rate over half a run is not the suite's, and must neither pass nor fail.
    verdicts = tuple(
        assertion.error(f"Not run: {ledger.stopped}") if ledger.stopped else assertion(results)
        for assertion in suite.run_assertions
    )
    return Run(
        suite=suite.name,
        id=run_id,
        tenant=suite.tenant,
        environment=suite.environment,
        started=started,
        seconds=round(time.time() - started.timestamp(), 3),
        samples=suite.samples,
        verdicts=verdicts,
        max_errored=float(suite.max_errored),
        bill=ledger.bill if plan.user_actor else replace(ledger.bill, user=None),
        cache_hits=ledger.cache_hits,
        hosts=tuple(sorted(ledger.hosts)),
        uninspected=tuple(sorted(ledger.uninspected)),
        warnings=tuple(ledger.warnings),
        stopped=ledger.stopped,
        disclosure=suite.disclosure,
        results=results,
        target=resolved(plan.actor),
        user=plan.user_actor and resolved(plan.user_actor),
        assertions=tuple(replace(rule, judge=rule.judge and resolved(rule.judge)) for rule in plan.rules),
        run_assertions=plan.run_rules,
    )
