"""A run without its payload.

Every value is rebuilt from a list of what may travel, so a field added later stays behind until it is listed.
"""

from dataclasses import replace

from digline.core._values.case import Case
from digline.core._values.response import Response
from digline.core._values.run import Bill, CaseResult, Disclosure, Run
from digline.core._values.verdict import Verdict


def redact(run: Run, disclosure: Disclosure | None = None) -> Run:
    """Keep names, statuses, scores and limits, and what `disclosure` (by default the suite's) releases."""
    allowed = run.disclosure if disclosure is None else disclosure
    return Run(
        suite=run.suite,
        id=run.id,
        tenant=run.tenant,
        environment=run.environment,
        started=run.started,
        seconds=run.seconds,
        audit=run.audit,
        spec=run.spec,
        rejudged_from=run.rejudged_from,
        samples=run.samples,
        target=run.target,
        assertions=tuple(rule if allowed.inputs else replace(rule, rubric=None) for rule in run.assertions),
        run_assertions=run.run_assertions,
        verdicts=tuple(_verdict(verdict, allowed) for verdict in run.verdicts),
        bill=run.bill if allowed.judging_bill else Bill(target=run.bill.target),
        cache_hits=run.cache_hits,
        hosts=run.hosts,
        uninspected=run.uninspected,
        warnings=run.warnings if allowed.reasons else (),
        stopped=run.stopped if allowed.reasons else run.stopped and "The run stopped early.",
        disclosure=allowed,
        redacted=True,
        results=tuple(_result(result, allowed) for result in run.results),
    )


def _result(result: CaseResult, allowed: Disclosure) -> CaseResult:
    return CaseResult(
        result.case_id,
        tuple(_verdict(verdict, allowed) for verdict in result.verdicts),
        digest=result.digest,
        cluster=result.cluster,
        severity=result.severity,
        skipped=result.skipped,
        case=result.case and _case(result.case, allowed),
        responses=tuple(_response(item, allowed) for item in result.responses) if allowed.outputs else (),
        shuffled=_response(result.shuffled, allowed) if allowed.outputs else None,
    )


def _verdict(verdict: Verdict, allowed: Disclosure) -> Verdict:
    # A verdict's metadata quotes the output: the choice, the unsupported claims.
    metadata = allowed.metadata and allowed.outputs
    return Verdict(
        verdict.status,
        verdict.score,
        verdict.reason if allowed.reasons else "",
        verdict.metadata if metadata else {},
        verdict.samples,
        name=verdict.name,
        errored=verdict.errored,
        repeats=tuple(_verdict(item, allowed) for item in verdict.repeats) if allowed.reasons else (),
    )


def _case(case: Case, allowed: Disclosure) -> Case | None:
    if not allowed.inputs and not allowed.metadata:
        return None
    return replace(
        case if allowed.inputs else Case(case.id),
        metadata=case.metadata if allowed.metadata else {},
        group=case.group if allowed.metadata else None,
        suspended=case.suspended if allowed.reasons else None,
    )


def _response(response: Response | None, allowed: Disclosure) -> Response | None:
    return response and Response(
        response.output,
        input=response.input if allowed.inputs else None,
        cost_usd=response.cost_usd,
        latency_ms=response.latency_ms,
        metadata=response.metadata if allowed.metadata else {},
        context=response.context if allowed.inputs else None,
        decision=response.decision,
    )
