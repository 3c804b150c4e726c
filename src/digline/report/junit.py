"""JUnit XML, which is red exactly when the command's exit code is not 0.

A CI server follows a test from build to build by its names, so those are the same in every language.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from digline.analysis import Comparison
from digline.analysis.gate import Shift
from digline.core import CaseResult, Run, Verdict
from digline.core.values import Rule
from digline.report.document import Medium
from digline.report.render.terminal import plain_lines
from digline.report.sections.account import hosts, uninspected
from digline.report.sections.cases.changes import change_words, changed_cases
from digline.report.sections.cases.excerpt import as_it_failed, evidence, failed_further
from digline.report.sections.perimeter import finding, statement
from digline.report.sections.report import Report, TargetRun
from digline.report.sections.summary import ranking, redaction_note
from digline.report.words.headlines import alarms, which_run
from digline.report.words.language import current, tr, tr_stored
from digline.report.words.phrases import brief, few, inert, said, spend, target_of, too_many_errors
from digline.report.words.verdicts import (
    findings,
    rules_of,
    shifted,
    shifts_by_case,
    status_word,
    unsupported,
    verdict_heading,
    why_in_error,
)

Kind = Literal["failure", "error", "skipped", "system-out"]

_KINDS: dict[str, Kind] = {"fail": "failure", "error": "error", "ungraded": "skipped", "pass": "system-out"}


class Test(NamedTuple):
    """A test of kind `system-out` passes, with a note if it has a `message`."""

    name: str
    kind: Kind = "system-out"
    message: str = ""
    detail: str = ""
    seconds: float | None = None
    whole_run: bool = False


def junit_of(report: Report) -> str:
    """One test suite for each run, with a test for each case and each run-level assertion."""
    root, side_by_side = Element("testsuites", name="digline"), " ".join(ranking(report))
    kinds: Counter[str] = Counter()
    for target, name in zip(report.targets, _names(report.runs), strict=True):
        tests = list(_tests_of(target.comparison or target.run))
        root.append(_suite(target, inert(name), tests, side_by_side))
        kinds.update(test.kind for test in tests)
    root.attrib |= _counts(kinds)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _names(runs: Sequence[Run]) -> list[str]:
    """A CI server merges suites of one name, so each run gets its own."""
    if len(runs) == 1 and not runs[0].spec and not runs[0].audit:
        return [runs[0].suite]
    names = [f"{run.suite} on {target_of(run)}" for run in runs]
    if len(set(names)) == len(names):
        return names
    return [f"{name} ({run.id or number})" for number, (name, run) in enumerate(zip(names, runs, strict=True), 1)]


def _counts(kinds: Counter[str]) -> dict[str, str]:
    counts = {
        "tests": kinds.total(),
        "failures": kinds["failure"],
        "errors": kinds["error"],
        "skipped": kinds["skipped"],
    }
    return {name: str(number) for name, number in counts.items()}


def _suite(target: TargetRun, name: str, tests: Sequence[Test], side_by_side: str) -> Element:
    run, summary = target.run, str(target.headline)
    counts = _counts(Counter(test.kind for test in tests))
    suite = Element("testsuite", {"name": name, **counts, "time": f"{run.seconds or 0:.3f}"})
    if run.started:
        suite.set("timestamp", run.started.isoformat(timespec="seconds"))
    facts = {
        "run": run.id,
        "summary": summary,
        "side by side": side_by_side,
        "baseline": which_run(target.comparison.baseline) if target.comparison else None,
        "commit": run.commit,
        "target": target_of(run),
        "target cost": spend(run.bill.target),
        "judging cost": spend(run.bill.judge),
        "simulated user cost": spend(run.bill.user) if run.user or run.bill.user else None,
        "hosts": hosts([run]),
        "not inspected": uninspected([run]),
        "redacted": redaction_note([run]),
        "translation": current().notice,
    }
    properties = SubElement(suite, "properties")
    for key, value in facts.items():
        if value:
            SubElement(properties, "property", name=key, value=inert(value))
    whole_run = f"{name} (whole run)"
    for test in tests:
        _add_test(suite, test, whole_run if test.whole_run else name)
    SubElement(suite, "system-out").text = inert(f"{summary}\n{_statement_text(run)}")
    return suite


def _add_test(suite: Element, test: Test, class_name: str) -> None:
    case = SubElement(suite, "testcase", classname=class_name, name=inert(test.name))
    if test.seconds is not None:
        case.set("time", f"{test.seconds:.3f}")
    if test.kind != "system-out":
        SubElement(case, test.kind, message=brief(test.message, 500)).text = inert(test.detail or test.message)
    elif test.message:
        SubElement(case, test.kind).text = inert(f"{test.message}\n{test.detail}".strip())


def _tests_of(subject: Run | Comparison) -> Iterator[Test]:
    """One for each case and each run-level assertion, and one for each other thing that can fail the run."""
    run = subject.run if isinstance(subject, Comparison) else subject
    yield from _compared(subject) if isinstance(subject, Comparison) else _alone(run)
    if run.perimeter is not None:
        kind: Kind = "failure" if run.perimeter.breached else "system-out"
        message = " ".join(alarms(run)) or finding(run.perimeter)
        yield Test("The perimeter", kind, message, _statement_text(run), whole_run=True)


def _statement_text(run: Run) -> str:
    """The perimeter's whole statement."""
    return "\n".join(plain_lines(statement([run]), Medium.VERBOSE))


def _alone(run: Run) -> Iterator[Test]:
    excuse = tr("Counted by a run-level assertion instead")
    if run.audit:
        excuse = tr("A wrong answer does not fail an audit")
    for result in run.results:
        gates = any(verdict.status == "fail" and run.gates(result, verdict) for verdict in result.verdicts)
        yield _case(run, result, None if gates else excuse)
    for result in failed_further(run):
        yield _case(run, result, None)._replace(name=f"{result.case_id} (further answer)")
    rules = rules_of(run)
    yield from (_run_level(verdict, rules.get(verdict.name)) for verdict in run.verdicts)
    if sentences := list(too_many_errors(run)):
        yield Test("Few enough repeats were errors", "error", " ".join(sentences), whole_run=True)
    if run.stopped:
        yield Test("The run finished", "error", tr_stored(run.stopped), whole_run=True)
    elif run.status == "ungraded":
        yield Test("The run graded something", "error", tr("Nothing was graded."), whole_run=True)


def _compared(comparison: Comparison) -> Iterator[Test]:
    run, worse = comparison.run, shifts_by_case(comparison.regressions)
    changed, words = changed_cases(comparison), change_words()
    excuses = {case_id: words[kind] for kind in ("passing", "still", "noise") for case_id in changed[kind]}
    for result in run.results:
        test = _case(run, result, excuses.get(result.case_id, tr("Not a regression")))
        if result.case_id in worse:
            shifts = worse[result.case_id]
            detail = _detail(run, as_it_failed(run, result, shifts), {item.assertion for item in shifts})
            test = _regressed(test._replace(detail=detail), shifts)
        yield test
    rules, overall = rules_of(run), list(worse.get(None, ()))
    for verdict in run.verdicts:
        test = _run_level(verdict, rules.get(verdict.name))
        if shifts := [shift for shift in overall if shift.assertion == verdict.name]:
            overall = [shift for shift in overall if shift.assertion != verdict.name]
            test = _regressed(test._replace(detail=verdict.reason), shifts)
        elif test.kind == "failure":
            test = _noted(test, tr("Not a regression"))
        elif test.kind == "error" and run.partial and not run.audit:
            test = _noted(test, tr("Not compared in a partial run"))
        yield test
    for shift in overall:
        yield _regressed(Test(shift.assertion, detail=said(shift.reason), whole_run=True), [shift])
    if comparison.gaps:
        message, detail = " ".join(map(said, comparison.gaps)), "\n".join(said(gap, None) for gap in comparison.gaps)
        yield Test("Everything could be compared", "error", message, detail, whole_run=True)


def _noted(test: Test, why: str) -> Test:
    return test._replace(kind="system-out", message=f"{why}: {brief(test.message, 500)}")


def _regressed(test: Test, shifts: Sequence[Shift]) -> Test:
    message = " ".join(map(shifted, shifts))
    if any(shift.fell for shift in shifts):
        message = tr("Worse than the baseline: {shifts}", shifts=message)
    lines = [message, *(tr("Cases to look at: {ids}.", ids=few(item.cases, 50)) for item in shifts if item.cases)]
    return test._replace(kind="failure", message=message, detail="\n".join([*lines, test.detail]).strip())


def _run_level(verdict: Verdict, rule: Rule | None) -> Test:
    return Test(verdict.name, _KINDS[verdict.status], _summary(verdict, rule), whole_run=True)


def _case(run: Run, result: CaseResult, excuse: str | None) -> Test:
    """`excuse` says why a failure of this case does not fail the run. Without one, it does."""
    times = [item.latency_ms for item in result.responses if item and item.latency_ms is not None]
    test, status = Test(result.case_id, seconds=sum(times) / 1000 if times else None), result.status
    if status == "pass":
        return test
    if status == "ungraded":
        reasons = " ".join(dict.fromkeys(verdict.reason for verdict in result.verdicts if verdict.reason))
        silent = tr("Suspended.") if result.skipped else tr("Not graded.")
        return test._replace(kind="skipped", message=reasons or silent)
    wrong = [verdict for kind in ("fail", "error") for verdict in result.verdicts if verdict.status == kind]
    message = " | ".join(_summary(verdict, run.rule_of(result, verdict)) for verdict in wrong)
    test = test._replace(message=message, detail=_detail(run, result, {verdict.name for verdict in wrong}))
    if status == "fail" and excuse is None:
        return test._replace(kind="failure")
    return test._replace(kind="error") if result.has_error else _noted(test, excuse or "")


def _summary(verdict: Verdict, rule: Rule | None) -> str:
    heading = verdict_heading(verdict, rule)
    return f"{heading}: {verdict.reason}" if verdict.reason else f"{heading}."


def _detail(run: Run, result: CaseResult, names: set[str]) -> str:
    """The samples that went wrong on the assertions with these `names`, and then every verdict."""
    lines = plain_lines(evidence(result, names, most_samples=5, most_steps=40, longest=2000))
    for verdict in result.verdicts:
        if verdict.status != "ungraded":
            lines.append(f"{verdict_heading(verdict, run.rule_of(result, verdict))}. {why_in_error(verdict)}".strip())
        if verdict.status in ("fail", "error") or verdict.name in names:
            lines += _reasons(verdict, run.samples)
    return "\n".join(lines)


def _reasons(verdict: Verdict, samples: int) -> Iterator[str]:
    for label, item in findings(verdict, samples):
        if label:
            yield f"  {label} ({status_word(item.status).lower()}): {brief(item.reason, 2000)}"
        elif item.reason:
            yield f"  {brief(item.reason, 2000)}"
        yield from (f"    {tr('Unsupported')}: {brief(claim)}" for claim in unsupported(item))
