"""JUnit XML, which is red exactly when the command's exit code is not 0.

A CI server follows a test from build to build by its names, so those are the same in every language.
"""

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from digline.core import Run
from digline.report.junit.tests import Test, statement_text, tests_of
from digline.report.sections.account import hosts, uninspected
from digline.report.sections.report import Report, TargetRun
from digline.report.sections.summary import ranking, redaction_note
from digline.report.words.headlines import baseline_note
from digline.report.words.language import current
from digline.report.words.phrases import brief, inert, spend, target_of


def to_junit(report: Report) -> str:
    """One test suite for each run, with a test for each case and each run-level assertion."""
    root, side_by_side = Element("testsuites", name="digline"), " ".join(ranking(report))
    kinds: Counter[str] = Counter()
    for target, name in zip(report.targets, _names(report.runs), strict=True):
        tests = list(tests_of(target.comparison or target.run))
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
        "baseline": baseline_note(target.comparison) if target.comparison else None,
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
    SubElement(suite, "system-out").text = inert(f"{summary}\n{statement_text(run)}")
    return suite


def _add_test(suite: Element, test: Test, class_name: str) -> None:
    case = SubElement(suite, "testcase", classname=class_name, name=inert(test.name))
    if test.seconds is not None:
        case.set("time", f"{test.seconds:.3f}")
    if test.kind != "system-out":
        SubElement(case, test.kind, message=brief(test.message, 500)).text = inert(test.detail or test.message)
    elif test.message:
        SubElement(case, test.kind).text = inert(f"{test.message}\n{test.detail}".strip())
