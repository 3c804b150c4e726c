"""What failed, what could not be judged and what was skipped, with the checks over the whole run."""

from collections.abc import Iterator, Sequence

from digline.analysis.attacks import findings_of, is_attack
from digline.core import CaseResult, Run, Verdict
from digline.report.document import Block, Listing, Medium, Section, Span, Words
from digline.report.sections.cases.excerpt import FIRST_CASES, failed_case, failed_further
from digline.report.sections.report import Report, TargetRun
from digline.report.words.language import tr
from digline.report.words.phrases import brief, few
from digline.report.words.verdicts import rules_of, status_word, verdict_heading


def failures(report: Report) -> Iterator[Block]:
    """The failed cases of the runs that are not compared case with case. Only those that are shown are read."""
    if report.is_audit:
        return
    targets = [item for item in report.targets if item.comparison is None or item.comparison.unpaired]
    places = [(item, at) for item in targets for at in _failed_places(item.run)]
    items = (failed_case(target.run, target.run.results[at], report.who(target)) for target, at in places)
    first = 1 if is_attack(report.runs[0]) else FIRST_CASES  # An attack's table leaves room for one.
    media = Medium.TEXT if len(report.targets) == 1 else Medium.MARKDOWN
    yield Section(tr("Failed"), [Listing(items, first, len(places))], media=media, marker=Span("FAIL", "fail"))
    further = [failed_case(item.run, found, report.who(item)) for item in targets for found in failed_further(item.run)]
    yield Section(tr("Failed in a further answer"), [Listing(further, first)], media=media, marker=Span("FAIL", "fail"))


def _failed_places(run: Run) -> list[int]:
    """In the order of the cases, except that an attack's probes come before their clean twins."""
    places = [at for at, result in enumerate(run.outline) if result.status == "fail"]
    twins = findings_of(run).twins.failed if is_attack(run) else ()
    return sorted(places, key=lambda at: run.outline[at].case_id in twins)


def failed_checks(report: Report) -> Iterator[Block]:
    """For a terminal, which has no room for several targets' cases: the checks that each one fails on."""
    if len(report.targets) < 2:
        return
    failing = [item for item in report.targets if item.tone == "fail" and (item.comparison or not report.is_audit)]
    lines = [(target, checks) for target in failing if (checks := "; ".join(_checks_that_gate(target)))]
    yield Section("", [Listing(lines, first=None)], media=Medium.TERMINAL, marker=Span("FAIL", "fail"))


def _checks_that_gate(target: TargetRun) -> Iterator[str]:
    """Each with its cases, the strict ones first."""
    run = target.run
    if target.comparison:
        found = [(shift.assertion, shift.case_id) for shift in target.comparison.regressions if shift.case_id]
    else:
        found = [
            (verdict.name, result.case_id)
            for result in run.outline
            for verdict in result.verdicts
            if verdict.status == "fail" and run.gates(result, verdict)
        ]
    rules = [*run.assertions, *(rule for result in run.outline for rule in result.rules)]
    strict = {rule.name for rule in rules if rule.strict}
    cases: dict[str, list[str]] = {}
    for name, case_id in sorted(found, key=lambda item: item[0] not in strict):
        cases.setdefault(tr("{name} (strict)", name=name) if name in strict else name, []).append(brief(case_id, 60))
    return (tr("{name} in {cases}", name=name, cases=few(ids, 2)) for name, ids in cases.items())


def whole_run(report: Report) -> Iterator[Block]:
    """The run-level assertions. A run that stopped has no verdicts of them."""
    lines: list[Words] = [
        (Span(status_word(verdict.status), verdict.status), report.who(target), *_finding(target.run, verdict))
        for target in report.targets
        if not target.run.stopped
        for verdict in target.run.verdicts
    ]
    yield Section(tr("Over the whole run"), [Listing(lines, first=20)], id="whole-run")


def _finding(run: Run, verdict: Verdict) -> tuple[Span | str, ...]:
    if verdict.reason:
        return Span(verdict.name, "name"), verdict.reason
    return (f"{verdict_heading(verdict, rules_of(run).get(verdict.name))}.",)


def unjudged(report: Report) -> Iterator[Block]:
    """Each reason for a missing verdict once, with its cases. The page shows errors in its list of cases."""
    kinds = (
        ("error", tr("Could not be judged"), Span("ERROR", "error"), Medium.TEXT),
        ("repeat", tr("Errors in single repeats"), Span("ERROR IN A REPEAT", "error"), Medium.TEXT),
        ("ungraded", tr("Not graded"), Span("UNGRADED"), Medium.TEXT),
        ("skipped", tr("Skipped"), Span("SKIPPED"), Medium.ALL),
    )
    for kind, title, marker, media in kinds:
        yield Section(title, _by_reason(report, kind), media=media, marker=marker)


def _by_reason(report: Report, kind: str) -> Iterator[Block]:
    """Targets that have the same cases for the same reason share an entry."""
    groups: dict[tuple[str, tuple[str, ...]], list[TargetRun]] = {}
    for target in report.targets:
        for reason, ids in _reasons(target.run, kind).items():
            groups.setdefault((reason, tuple(ids)), []).append(target)
    most = 20 if kind == "skipped" else 3
    items: list[Words] = []
    for (reason, cases), targets in groups.items():
        who: Sequence[TargetRun] = targets if len(targets) < len(report.targets) else ()
        named = Span(few([brief(case_id, 60) for case_id in cases], most) + (":" if reason else ""), "strong")
        items.append((*who, named, Span(brief(reason, 900), "quote")))
    yield Listing(items)


def _reasons(run: Run, kind: str) -> dict[str, dict[str, None]]:
    """The ids of the cases, by reason."""
    found: dict[str, dict[str, None]] = {}
    if kind == "skipped" and is_attack(run):  # Its table counts them, and its notes give the reasons.
        return found
    for place, bare in enumerate(run.outline):
        if all(own != kind for own, _ in _missing_verdicts(bare)):
            continue  # Its payload is not read.
        for own, reason in _missing_verdicts(run.results[place]):
            if own == kind and (reason or kind != "ungraded"):
                found.setdefault(reason, {})[bare.case_id] = None
    return found


def _missing_verdicts(result: CaseResult) -> Iterator[tuple[str, str]]:
    """A kind and a reason for each error, or for the case if nothing of it was graded.

    What was not run has none, since why a run stopped is said once, with its verdict.
    """
    if result.status == "ungraded":
        reasons = [verdict.reason for verdict in result.verdicts if verdict.reason]
        yield "skipped" if result.skipped else "ungraded", reasons[-1] if reasons else ""
        return
    # Where the target gave no answer, every assertion has the same reason, and it is said once.
    is_unanswered = bool(result.responses) and not any(result.responses)
    for verdict in result.verdicts:
        if verdict.status == "error" and not verdict.not_run:
            name = "" if is_unanswered or not verdict.reason else f"{verdict.name}: "
            yield "error", name + verdict.reason
        elif verdict.status != "error" and verdict.errored:
            errors = list(_errors_within(verdict))
            reasons = [error.reason for error in errors if not error.not_run] if errors else [verdict.name]
            yield from (("repeat", reason) for reason in reasons)


def _errors_within(verdict: Verdict) -> Iterator[Verdict]:
    for repeat in verdict.repeats:
        if repeat.status == "error":
            yield repeat
        else:
            yield from _errors_within(repeat)
