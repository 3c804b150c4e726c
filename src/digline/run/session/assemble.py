"""From a job's results and accounts to its `Run`."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from digline.calls import Ledger
from digline.core import CaseResult, Run, Verdict
from digline.core.values import Actor, LazyResults, not_run
from digline.run.driving.watching import perimeter_record
from digline.run.planning.job import Job, Place
from digline.run.planning.plan import Plan


def assemble(
    job: Job, place: Place, ledger: Ledger, results: Sequence[CaseResult], started: datetime, unasked: int = 0
) -> Run:
    """`unasked` is how many cases were left when the run stopped at its margin."""
    plan, suite = job.plan, job.plan.suite
    # As in any partial run, a rate over some of the cases is not the suite's.
    left_out = plan.run_rules if unasked and not place.is_audit else ()
    warnings = [f"The run stopped at its margin, so {rule.name} was left out." for rule in left_out]

    def resolved(actor: Actor) -> Actor:
        return replace(actor, resolved=tuple(sorted(ledger.resolved.get(actor.name, ()))))

    run = Run(
        suite=suite.name,
        id=place.id,
        tenant=suite.tenant,
        environment=suite.environment,
        started=started,
        seconds=round(time.time() - started.timestamp(), 3),
        experiment=place.experiment,
        audit=place.is_audit,
        spec=job.name,
        partial=job.partial or bool(unasked),
        purpose=job.purpose,
        commit=place.commit,
        samples=suite.samples,
        confirm=plan.most_further if job.gate else 0,
        margin=job.gate.margin if job.gate else None,
        unasked=unasked,
        verdicts=() if left_out else _run_verdicts(plan, ledger, results),
        max_errored=float(suite.max_errored),
        bill=ledger.bill if plan.user_actor else replace(ledger.bill, user=None),
        cache_hits=ledger.cache_hits,
        hosts=tuple(sorted(ledger.hosts)),
        uninspected=tuple(sorted(ledger.uninspected)),
        perimeter=perimeter_record(ledger, job.earlier),
        warnings=(*ledger.warnings, *warnings),
        judging_warnings=tuple(text for text, is_from_judging in ledger.warnings.items() if is_from_judging),
        stopped=ledger.stopped,
        disclosure=suite.disclosure,
        results=results,
        target=resolved(plan.actor),
        user=plan.user_actor and resolved(plan.user_actor),
        assertions=tuple(replace(rule, judge=rule.judge and resolved(rule.judge)) for rule in plan.rules),
        run_assertions=() if left_out else plan.run_rules,
    )
    return run if job.earlier is None else _rejudged(run, job.earlier)


def _run_verdicts(plan: Plan, ledger: Ledger, results: Sequence[CaseResult]) -> tuple[Verdict, ...]:
    verdicts = []
    for assertion in plan.suite.run_assertions:
        if ledger.stopped:  # A rate over half a run is not the suite's, and must neither pass nor fail.
            verdicts.append(assertion.error(not_run(ledger.stopped)))
        elif isinstance(results, LazyResults) and not assertion._needs_payload:
            verdicts.append(assertion(results.outline))
        else:
            verdicts.append(assertion(results))
    return tuple(verdicts)


def _rejudged(run: Run, earlier: Run) -> Run:
    """What qualified the answers still does, and what qualified their earlier judging does not."""
    warnings = [text for text in earlier.warnings if text not in earlier.judging_warnings]
    # Further answers are not judged again, so one that failed a strict assertion stands unless that was edited.
    edited = {rule.name for rule in run.assertions if rule not in earlier.assertions}
    failed = {case_id for case_id, verdict in run.strict_failures(earlier.further) if verdict.name not in edited}
    return replace(
        run,
        rejudged_from=earlier.id,
        answered_in=earlier.answered_in or earlier.rejudged_from or earlier.id,
        further=tuple(answer for answer in earlier.further if answer.case_id in failed),
        target=earlier.target,
        user=earlier.user,
        cache_hits=run.cache_hits + earlier.cache_hits,
        warnings=tuple(dict.fromkeys([*warnings, *run.warnings])),
        judging_warnings=tuple(text for text in run.judging_warnings if text not in warnings),
    )
