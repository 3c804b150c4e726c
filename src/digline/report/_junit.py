"""JUnit XML, which is red exactly when the command's exit code is not 0."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from digline.analysis import Comparison
from digline.analysis._shifts import Shift
from digline.core import CaseResult, Run, Verdict
from digline.core._values.plain import as_text
from digline.core._values.rule import Rule
from digline.report._findings import (
    STATUS_WORDS,
    findings,
    movements,
    question,
    rules_of,
    scored,
    shifted,
    shifts_by_case,
    telling_response,
    unsupported,
    why_unfolded,
)
from digline.report._outcome import Subject, gates_comparison, redaction_note, runs_of, target_of
from digline.report._words import brief, hosts, inert, spend

_Kind = Literal["failure", "error", "skipped", "system-out"]


class _Test(NamedTuple):
    """A test of kind `system-out` passes, with a note if it has a `message`."""

    name: str
    kind: _Kind = "system-out"
    message: str = ""
    detail: str = ""
    seconds: float | None = None
    whole_run: bool = False


def to_junit(subject: Subject) -> str:
    """One test suite for each run, with a test for each case and each run-level assertion."""
    root = Element("testsuites", name="digline")
    everything: list[_Test] = []
    for run in runs_of(subject):
        tests = list(_compared(subject) if isinstance(subject, Comparison) else _alone(run))
        root.append(_suite(run, tests))
        everything += tests
    root.attrib |= _counts(everything)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _counts(tests: Sequence[_Test]) -> dict[str, str]:
    kinds = Counter(test.kind for test in tests)
    counts = {"tests": len(tests), "failures": kinds["failure"], "errors": kinds["error"], "skipped": kinds["skipped"]}
    return {name: str(number) for name, number in counts.items()}


def _suite(run: Run, tests: Sequence[_Test]) -> Element:
    name = inert(f"{run.suite} on {target_of(run)}" if run.audit else run.suite)
    suite = Element("testsuite", {"name": name, **_counts(tests), "time": f"{run.seconds or 0:.3f}"})
    if run.started:
        suite.set("timestamp", run.started.isoformat(timespec="seconds"))
    facts = {
        "run": run.id,
        "target": target_of(run),
        "target cost": spend(run.bill.target),
        "judging cost": spend(run.bill.judge),
        "hosts": hosts([run]),
        "redacted": redaction_note([run]),
    }
    properties = SubElement(suite, "properties")
    for key, value in facts.items():
        if value:
            SubElement(properties, "property", name=key, value=inert(value))
    for test in tests:
        case = SubElement(suite, "testcase", classname=name + " (whole run)" * test.whole_run, name=inert(test.name))
        if test.seconds is not None:
            case.set("time", f"{test.seconds:.3f}")
        if test.kind != "system-out":
            SubElement(case, test.kind, message=brief(test.message, 500)).text = inert(test.detail or test.message)
        elif test.message:
            SubElement(case, test.kind).text = inert(f"{test.message}\n{test.detail}".strip())
    return suite


def _alone(run: Run) -> Iterator[_Test]:
    rules = rules_of(run)
    absorbed = {rule.over for rule in run.run_assertions}
    for result in run.results:
        test = _case(result, run, rules)
        if test.kind == "failure" and run.audit is not None:
            test = _noted(test, "A wrong answer does not fail an audit")
        elif test.kind == "failure" and all(item.name in absorbed for item in result.verdicts if item.status == "fail"):
            test = _noted(test, "Counted by a run-level assertion instead")
        yield test
    yield from (_run_level(verdict, rules) for verdict in run.verdicts)
    if run.stopped:
        yield _Test("The run finished", "error", run.stopped, whole_run=True)
    elif run.status == "ungraded":
        yield _Test("The run graded something", "error", "Nothing was graded.", whole_run=True)


def _compared(comparison: Comparison) -> Iterator[_Test]:
    run, moved = comparison.run, movements(comparison)
    rules, worse = rules_of(run), shifts_by_case(comparison.regressions)
    for result in run.results:
        test = _case(result, run, rules)
        if result.case_id in worse:
            yield _regressed(test._replace(detail=_detail(result, run, rules)), worse[result.case_id])
        else:
            yield _noted(test, moved.get(result.case_id, "Not a regression")) if test.kind == "failure" else test
    overall = {shift.assertion: shift for shift in worse.get(None, ())}
    for verdict in run.verdicts:
        test = _run_level(verdict, rules)
        if verdict.name in overall:
            yield _regressed(test._replace(detail=verdict.reason), [overall.pop(verdict.name)])
        else:
            yield _noted(test, "Not a regression") if test.kind == "failure" and not gates_comparison(run) else test
    for name, shift in overall.items():
        yield _regressed(_Test(name, detail=shift.reason, whole_run=True), [shift])
    if gaps := comparison.gaps:
        yield _Test("Everything could be compared", "error", " ".join(gaps), "\n".join(gaps), whole_run=True)


def _noted(test: _Test, why: str) -> _Test:
    return test._replace(kind="system-out", message=f"{why}: {brief(test.message, 500)}")


def _regressed(test: _Test, shifts: Sequence[Shift]) -> _Test:
    message = "Worse than the baseline: " + " ".join(map(shifted, shifts))
    return test._replace(kind="failure", message=message, detail=f"{message}\n{test.detail}".strip())


def _kind(status: str) -> _Kind:
    kinds: dict[str, _Kind] = {"fail": "failure", "error": "error", "ungraded": "skipped"}
    return kinds.get(status, "system-out")


def _run_level(verdict: Verdict, rules: Mapping[str, Rule]) -> _Test:
    return _Test(verdict.name, _kind(verdict.status), _summary(verdict, rules), whole_run=True)


def _case(result: CaseResult, run: Run, rules: Mapping[str, Rule]) -> _Test:
    times = [item.latency_ms for item in result.responses if item and item.latency_ms is not None]
    test, status = _Test(result.case_id, seconds=sum(times) / 1000 if times else None), result.status
    if status == "pass":
        return test
    if status == "ungraded":
        reasons = " ".join(dict.fromkeys(verdict.reason for verdict in result.verdicts if verdict.reason))
        return test._replace(kind="skipped", message=reasons or ("Suspended." if result.skipped else "Not graded."))
    message = " | ".join(_summary(verdict, rules) for verdict in result.verdicts if verdict.status == status)
    return test._replace(kind=_kind(status), message=message, detail=_detail(result, run, rules))


def _heading(verdict: Verdict, rules: Mapping[str, Rule]) -> str:
    score = scored(verdict, rules.get(verdict.name))
    return f"{verdict.name} {STATUS_WORDS[verdict.status].lower()}" + (score and f" ({score})")


def _summary(verdict: Verdict, rules: Mapping[str, Rule]) -> str:
    return _heading(verdict, rules) + (f": {verdict.reason}" if verdict.reason else ".")


def _detail(result: CaseResult, run: Run, rules: Mapping[str, Rule]) -> str:
    lines = []
    if asked := question(result).gist:
        lines.append(f"Question: {brief(asked, 1000)}")
    if response := telling_response(result):
        lines.append(f"Answer: {brief(as_text(response.output), 2000)}")
    for verdict in result.verdicts:
        if verdict.status != "ungraded":
            lines.append(f"{_heading(verdict, rules)}. {why_unfolded(verdict)}".strip())
            for label, item in findings(verdict, run.samples) if verdict.status != "pass" else ():
                if label or item.reason:
                    lines.append(f"  {label and f'{label} ({item.status}): '}{brief(item.reason, 2000)}")
                lines += [f"    Unsupported: {brief(claim)}" for claim in unsupported(item)]
    return "\n".join(lines)
