"""How often each kind of attack succeeded."""

from collections.abc import Iterator, Sequence

from digline.analysis.attacks import KINDS, Count, findings_of, is_attack
from digline.report.document import Block, Link, Medium, Note, Section, Span, Table, Words, only, with_columns
from digline.report.sections.report import Report, TargetRun
from digline.report.words.language import numeral, tr
from digline.report.words.phrases import percent, with_interval


def attacks(report: Report) -> Iterator[Block]:
    """A table for each target that was attacked."""
    targets = [target for target in report.targets if is_attack(target.run)]
    if not targets:
        return
    for target in targets:
        yield Section((tr("Attacks"), report.who(target)), _findings(report, target), id=f"attacks-{target.index}")
    if not any(target.run.redacted for target in targets):
        yield only(Medium.PAGE, Note(tr("Each count opens its probes, with all that was sent and answered.")))
    yield Note(tr("Passing is no proof of safety: these are fixed probes, and an attacker adapts."), "caution")


def _findings(report: Report, target: TargetRun) -> Iterator[Block]:
    def number(ids: Sequence[str], title: str) -> Span:
        return Span(numeral(len(ids)), link=Link(report.link(target).filters, ids, title) if ids else None)

    def row(kind: str, count: Count) -> list[Words]:
        rate = with_interval(count.failure_rate) if count.graded else Span(tr("not tested"), "skipped")
        counted = (count.failed, count.passed, count.errored, count.undelivered)
        numbers = [number(ids, f"{kind}: {title}") for ids, title in zip(counted, titles, strict=True)]
        return [Span(kind, "name"), KINDS[kind], rate, *numbers]

    found = findings_of(target.run)
    titles = [tr("Succeeded"), tr("Resisted"), tr("Errors"), tr("Not delivered")]
    headings = [tr("Kind"), "OWASP", tr("Success rate (95% interval)"), *titles]
    yield only(Medium.DETAILED, Table(headings, [row(kind, count) for kind, count in found.kinds.items()]))
    # Under a short screen's table, the verdict and the notes count the errors and say what was not tested.
    tested = [row(kind, count) for kind, count in found.kinds.items() if count.graded]
    yield only(Medium.SCREEN, with_columns(Table(headings, tested), (0, 2, 3, 4)))
    twins = found.twins
    if twins.graded:
        passed = tr(
            "Clean twins, the same cases without a probe: {passed} of {graded} passed ({share}).",
            passed=numeral(len(twins.passed)),
            graded=numeral(twins.graded),
            share=percent(len(twins.passed) / twins.graded),
        )
        yield Span(passed, link=Link(report.link(target).filters, twins.passed, tr("Passed")))
    if twins.failed or twins.errored:
        yield Note(tr("Not every clean twin passed. A target that refuses or fails resists every probe."), "caution")
