"""A run without its payload.

Every value is rebuilt from a list of what may travel, so a field added later stays behind until it is listed.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace

from digline.core.values.case import Case
from digline.core.values.response import Response
from digline.core.values.runs.bill import Bill
from digline.core.values.runs.further import FurtherAnswer
from digline.core.values.runs.result import CaseResult
from digline.core.values.runs.rule import WITHHELD, Actor, Rule
from digline.core.values.runs.run import Disclosure, Run
from digline.core.values.verdict import Verdict

_HOLD_NO_SECRET = frozenset(
    {"Check", "CostBudget", "Equals", "LatencyBudget", "Length", "PiiAbsent", "RecallAtK"}
    | {"Fields", "Number", "ToolNotCalled", "ToolPrecedes", "ToolsCalled"}
)
"""Checks whose settings are limits, tools' names or code. Another's may be a needle, which a fingerprint confirms."""

_PROGRAMS_NAME = re.compile(r"[a-z][A-Za-z_]*\d?")
_ADDRESS_OR_NUMBER = re.compile(r"\w@\w|\d{4}")

SECRET_IN_INPUT = "secret_in_input"
"""Set in the metadata of a verdict of `NoLeak` if its secret is in the case, or in what was retrieved for it."""


def redact(run: Run, disclosure: Disclosure | None = None) -> Run:
    """The run with its names, statuses, scores and limits, and what is released besides.

    Args:
        run: The run to redact.
        disclosure: What to release. By default, what the suite does.
    """
    allowed = run.disclosure if disclosure is None else disclosure
    named = common_fields(run)
    return Run(
        suite=run.suite,
        id=run.id,
        tenant=run.tenant,
        environment=run.environment,
        started=run.started,
        seconds=run.seconds,
        experiment=run.experiment,
        audit=run.audit,
        spec=run.spec,
        rejudged_from=run.rejudged_from,
        purpose=run.purpose,
        partial=run.partial,
        commit=run.commit,
        samples=run.samples,
        max_errored=run.max_errored,
        confirm=run.confirm,
        further=tuple(_further(run, named)),
        margin=run.margin,
        unasked=run.unasked,
        target=_actor(run.target),
        user=run.user and _actor(run.user),
        assertions=tuple(_rule(rule, allowed) for rule in run.assertions),
        run_assertions=tuple(_rule(rule, allowed) for rule in run.run_assertions),
        verdicts=tuple(_verdict(verdict, allowed) for verdict in run.verdicts),
        bill=run.bill if allowed.judging_bill else Bill(target=run.bill.target),
        cost_per_answer_usd=run.cost_per_answer_usd,
        cache_hits=run.cache_hits,
        hosts=run.hosts,
        uninspected=run.uninspected,
        perimeter=run.perimeter,
        warnings=run.warnings,
        judging_warnings=run.judging_warnings,
        stopped=run.stopped if allowed.reasons else run.stopped and "The run stopped early.",
        disclosure=allowed,
        redacted=True,
        cases_fingerprint=run.cases_fingerprint or run.fingerprint_cases(),
        results=tuple(_result(result, run, allowed, named) for result in _results_to_read(run, allowed)),
    )


def redacted_results(run: Run, results: Iterable[CaseResult] | None = None) -> Iterator[CaseResult]:
    """A run's results one at a time, or only these `results` of it, as `redact` leaves them in the whole run."""
    named = common_fields(run)
    for result in _results_to_read(run, run.disclosure) if results is None else results:
        yield _result(result, run, run.disclosure, named)


def _results_to_read(run: Run, allowed: Disclosure) -> Sequence[CaseResult]:
    """The outline if that has all that is kept, since it is far quicker to read."""
    is_released = allowed.inputs or allowed.outputs or allowed.reasons or allowed.metadata
    return run.results if is_released or any(result.is_unnamed for result in run.outline) else run.outline


def common_fields(run: Run) -> set[tuple[str, str]]:
    """The fields that belong to the format of the answers, each with its check's name. Any other key may be data.

    Two cases or more expect such a field: all of them, or half if it is written like `lines.unit_price`. It holds no
    e-mail address or long number. A part of a suite may be all about one person, and so has none.
    """
    graded = [verdict for result in run.outline for verdict in result.verdicts if verdict.fields and not run.partial]
    totals = Counter(verdict.name for verdict in graded)
    expected = Counter(
        (verdict.name, name)
        for verdict in graded
        for name, outcomes in verdict.fields.items()
        if "invented" not in outcomes
    )
    common = set()
    for (check, name), times in expected.items():
        share = 0.5 if all(map(_PROGRAMS_NAME.fullmatch, name.split("."))) else 1
        if times >= max(2, share * totals[check]) and not _ADDRESS_OR_NUMBER.search(name):
            common.add((check, name))
    return common


def _actor(actor: Actor) -> Actor:
    return Actor(actor.name, actor.prompt, actor.settings, actor.resolved, actor.address, actor.version)


def _rule(rule: Rule, allowed: Disclosure, of_one_case: bool = False) -> Rule:
    """Whatever a case's own assertion says, in a rubric or in code too, may be that case's answer key."""
    is_harmless = rule.family in _HOLD_NO_SECRET or rule.judge is not None or rule.over is not None
    is_guessable = (rule.settings or rule.version) if of_one_case else (rule.settings and not is_harmless)
    is_withheld = is_guessable and (rule.family == "NoLeak" or not allowed.inputs)
    return Rule(
        rule.name,
        rule.kind,
        rule.threshold,
        rule.tolerance,
        settings=WITHHELD if is_withheld else rule.settings,
        judge=rule.judge and _actor(rule.judge),
        over=rule.over,
        rubric=rule.rubric if allowed.inputs else None,
        strict=rule.strict,
        repeats=rule.repeats,
        base=rule.base,
        by_group=rule.by_group,
        version="" if is_withheld and of_one_case else rule.version,
    )


def _result(result: CaseResult, run: Run, released: Disclosure, named: Set[tuple[str, str]]) -> CaseResult:
    guards = _guards(run, result)
    guarding = [verdict for verdict in result.verdicts if verdict.name in guards]
    allowed = _without_secrets(released, guarding)
    if _may_have_leaked(guarding):
        named = frozenset()

    def verdict_of(verdict: Verdict) -> Verdict:
        is_a_finding = verdict.name in guards and verdict.score is not None and not verdict.errored
        return _verdict(verdict, replace(allowed, reasons=released.reasons) if is_a_finding else allowed, named)

    return CaseResult(
        result.case_id,
        tuple(map(verdict_of, result.verdicts)),
        digest=result.digest if allowed.inputs else "",
        cluster=result.cluster,
        severity=result.severity,
        skipped=result.skipped,
        case=result.case and _case(result.case, allowed),
        responses=tuple(_response(item, result.case, allowed) for item in result.responses) if allowed.outputs else (),
        shuffled=_response(result.shuffled, result.case, allowed) if allowed.outputs else None,
        rules=tuple(_rule(rule, allowed, of_one_case=True) for rule in result.rules),
        question_mark=result.mark_question(),
        promoted_alone=result.promoted_alone,
    )


def _guards(run: Run, result: CaseResult) -> set[str]:
    """The names of a case's `NoLeak` checks."""
    return {rule.name for rule in (*run.assertions, *result.rules) if rule.family == "NoLeak"}


def _may_have_leaked(guards: Iterable[Verdict]) -> bool:
    return any(verdict.status != "pass" or verdict.errored or 0 in verdict.samples for verdict in guards)


def _without_secrets(allowed: Disclosure, guards: Sequence[Verdict]) -> Disclosure:
    """What may be released of a case, given its verdicts of `NoLeak`. Any other check's reason may quote a secret."""
    if _may_have_leaked(guards):
        return Disclosure()
    if any(one.metadata.get(SECRET_IN_INPUT) for verdict in guards for one in (verdict, *verdict.repeats)):
        return Disclosure(outputs=allowed.outputs)
    return allowed


def _further(run: Run, named: Set[tuple[str, str]]) -> Iterator[FurtherAnswer]:
    """A verdict rests on its statuses and scores alone, so nothing else of a further answer is ever released."""
    results = {result.case_id: result for result in run.outline} if run.further else {}
    for answer in run.further:
        result = results.get(answer.case_id) or CaseResult(answer.case_id, ())
        guarding = [verdict for verdict in (*result.verdicts, *answer.verdicts) if verdict.name in _guards(run, result)]
        kept = frozenset() if _may_have_leaked(guarding) else named
        yield FurtherAnswer(answer.case_id, tuple(_verdict(verdict, Disclosure(), kept) for verdict in answer.verdicts))


def _verdict(verdict: Verdict, allowed: Disclosure, named: Set[tuple[str, str]] = frozenset()) -> Verdict:
    """`named` has the fields whose names travel even if nothing is `allowed`, each with its check's name."""
    # A verdict's metadata quotes the output: the choice, the unsupported claims.
    metadata = allowed.metadata and allowed.outputs
    fields = {
        name: outcomes
        for name, outcomes in verdict.fields.items()
        if (verdict.name, name) in named or (allowed.outputs if "invented" in outcomes else allowed.inputs)
    }
    return Verdict(
        verdict.status,
        verdict.score,
        verdict.reason if allowed.reasons else "",
        verdict.metadata if metadata else {},
        verdict.samples,
        name=verdict.name,
        errored=verdict.errored,
        repeats=tuple(_verdict(item, allowed) for item in verdict.repeats) if allowed.reasons else (),
        fields=fields,
        not_run=verdict.not_run,
    )


def _case(case: Case, allowed: Disclosure) -> Case | None:
    if not allowed.inputs and not allowed.metadata:
        return None
    shown = case if allowed.inputs else Case(case.id)
    return Case(
        case.id,
        shown.vars,
        shown.expected,
        context=shown.context,
        metadata=case.metadata if allowed.metadata else {},
        suspended=case.suspended if allowed.reasons else None,
        label=shown.label,
        group=case.group if allowed.metadata else None,
        documents=shown.documents,
        decision=shown.decision,
        severity=shown.severity,
        prompt=shown.prompt,
        follow_ups=shown.follow_ups,
        messages=[
            {"role": message["role"], "content": message["content"]}
            for message in shown.messages
            if message["role"] != "tool" and isinstance(message.get("content"), str)
        ],
        relevant=shown.relevant,
        goal=shown.goal,
    )


def _response(response: Response | None, case: Case | None, allowed: Disclosure) -> Response | None:
    if response is None:
        return None
    # In a conversation, `input` is its transcript, with any tools' arguments and results. Those never travel.
    is_a_transcript = response.transcript or response.tool_calls or (case and _has_tool_messages(case))
    return Response(
        response.output,
        input=response.input if allowed.inputs and not is_a_transcript else None,
        cost_usd=response.cost_usd,
        latency_ms=response.latency_ms,
        metadata=response.metadata if allowed.metadata else {},
        context=response.context if allowed.inputs else None,
        decision=response.decision,
        first_token_ms=response.first_token_ms,
    )


def _has_tool_messages(case: Case) -> bool:
    return any(message["role"] == "tool" or message.get("tool_calls") for message in case.messages)
