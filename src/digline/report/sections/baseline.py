"""A run against its baseline: what got worse, what changed, and what could have been detected."""

from collections.abc import Iterator, Sequence, Set

from digline.analysis import Comparison
from digline.analysis.gate import Shift, failing_new_checks
from digline.report.document import Block, Folded, Item, Link, Listing, Medium, Note, Section, Span, Words, only
from digline.report.sections.cases.changes import change_words, changed_cases
from digline.report.sections.cases.excerpt import FIRST_CASES, failed_case, shifted_case
from digline.report.sections.report import Report, TargetRun
from digline.report.sections.scores import assertion_table
from digline.report.words.headlines import detectable, new_check_fails, noise_note, unchecked_note, which_run
from digline.report.words.language import numeral, tr
from digline.report.words.phrases import brief, few, said
from digline.report.words.verdicts import shift_finding, shifted, shifts_by_case


def against_baselines(report: Report) -> Iterator[Block]:
    """Each compared target, the worst first."""
    compared = [(target, target.comparison) for target in report.worst_first() if target.comparison]
    if report.is_one_run:
        blocks = [block for target, comparison in compared for block in _findings(report, target, comparison)]
        yield Section("", blocks, media=Medium.TEXT)
        yield Section(tr("Against the baseline"), blocks, id="baseline", media=Medium.PAGE)
    else:
        each = [Section((target, target.badge), _one_of_several(report, target, item)) for target, item in compared]
        # The summary has every target's verdict, and a short screen has room for the cases of one.
        yield only(Medium.SCREEN, *(Section(target, _findings(report, target, item)) for target, item in compared[:1]))
        yield Section(tr("Against the baseline"), each, id="baseline", media=Medium.DETAILED)


def _one_of_several(report: Report, target: TargetRun, comparison: Comparison) -> Iterator[Block]:
    if not report.is_audit:
        yield only(Medium.FILES, assertion_table(report, target))
    yield only(Medium.PAGE, Span(origin(comparison), "muted"), movements(report, target))
    findings = list(_findings(report, target, comparison))
    yield Section("", findings, media=Medium.TEXT)
    yield Folded(tr("What changed, and what could have been detected"), findings, is_open=target.badge.style != "pass")


def origin(comparison: Comparison) -> str:
    """Which run the baseline is, and what is not known of it."""
    baseline, known = comparison.baseline, which_run(comparison.baseline)
    sentences = [tr("Baseline: {facts}.", facts=known)] if known else []
    if not baseline.started and not baseline.commit:
        sentences.append(tr("The baseline's date and commit are unknown."))
    elif not baseline.started:
        sentences.append(tr("The baseline's date is unknown."))
    elif not baseline.commit:
        sentences.append(tr("The baseline's commit is unknown."))
    return " ".join(sentences)


def movements(report: Report, target: TargetRun) -> Words:
    """The ways in which cases changed, each with its count and a link to those cases."""
    words, changed = change_words(), changed_cases(target.comparison) if target.comparison else {}
    return tuple(
        Span(f"{words[change]} ({numeral(len(ids))})", "tag", report.link(target, change=change))
        for change, ids in changed.items()
        if ids
    )


def _findings(report: Report, target: TargetRun, comparison: Comparison) -> Iterator[Block]:
    if note := which_run(comparison.baseline):
        media = Medium.TEXT if report.is_one_run else Medium.VERBOSE | Medium.MARKDOWN
        yield only(media, Note(tr("Baseline: {facts}.", facts=note)))
    yield Section("", _cases(comparison), media=Medium.TEXT)
    overall = [shift for shift in (*comparison.regressions, *comparison.within_noise) if shift.case_id is None]
    yield Section(tr("Over all cases"), [Listing([_overall(report, target, comparison, shift) for shift in overall])])
    new_checks = [
        Span(new_check_fails(name, len(ids)), link=Link(report.link(target).filters, ids, name))
        for name, ids in failing_new_checks(comparison.run, comparison.baseline, comparison.unpaired).items()
    ]
    yield Section(tr("New checks that fail"), [Listing(new_checks, first=20)], media=Medium.PAGE)
    yield Section(tr("What could not be compared"), [_sentences(comparison.gaps)], marker=Span("NOT COMPARED", "error"))
    # What qualifies a verdict of "not worse" has no room on a short screen beside a regression.
    media = Medium.DETAILED if comparison.regressions else Medium.ALL
    unchecked = list(unchecked_note(comparison))
    changes: list[Block] = [_sentences(comparison.changes), only(media, *map(Note, unchecked))]
    if not comparison.changes and not unchecked:
        changes = [only(Medium.PAGE, Span(tr("No change was found in the target, the checks or the cases."), "muted"))]
    yield Section(tr("What changed since the baseline"), changes, marker=Span("CHANGED"))
    if comparison.sensitivity:
        title = tr("The smallest drop that could have been detected")
        yield Section(title, _sensitivity(comparison), media=media if report.is_one_run else Medium.DETAILED)


def _cases(comparison: Comparison) -> Iterator[Block]:
    """The single cases that moved. The page has them in its list."""
    run = comparison.run
    places = {result.case_id: place for place, result in enumerate(run.outline)}

    def shifted_cases(shifts: Sequence[Shift], first: int) -> list[Block]:
        by_case = {case_id: own for case_id, own in shifts_by_case(shifts).items() if case_id is not None}
        items = (shifted_case(run, run.results[places[case_id]], own) for case_id, own in by_case.items())
        found = _gate_findings([shift for own in by_case.values() for shift in own], set(list(by_case)[:first]))
        return [Listing(items, first, len(by_case)), only(Medium.SCREEN, *found)]

    worse = [shift for shift in comparison.regressions if shift.fell]
    strict = [shift for shift in comparison.regressions if shift.kind == "strict"]
    yield Section(tr("Regressions"), shifted_cases(worse, FIRST_CASES), marker=Span("WORSE", "fail"))
    yield Section(tr("Failing a strict check"), shifted_cases(strict, FIRST_CASES), marker=Span("STRICT", "fail"))
    yield Section(tr("Failing now, within noise"), shifted_cases(comparison.within_noise, 2), marker=Span("NOISE"))
    regressed = {shift.case_id for shift in (*worse, *strict)}
    new = [case_id for case_id in comparison.new_failing if case_id not in regressed]
    listing = Listing((failed_case(run, run.results[places[case_id]]) for case_id in new), FIRST_CASES, len(new))
    yield Section(tr("Failing, with no baseline"), [listing], marker=Span("FAIL", "fail"))
    for title, ids in (
        (tr("Failing in both runs"), comparison.still_failing),
        (tr("Passing now"), comparison.newly_passing),
    ):
        yield Section(title, [Listing([Span(case_id, "key") for case_id in ids])], media=Medium.MARKDOWN)


def _gate_findings(shifts: Sequence[Shift], shown: Set[str]) -> Iterator[Note]:
    """Each finding about the cases that are `shown`, once. A check is named with its case unless all are alike."""
    findings: dict[str, set[str]] = {}
    for shift in shifts:
        findings.setdefault(shift.assertion, set()).add(shift_finding(shift))
    names: dict[str, dict[str, None]] = {}
    for shift in shifts:
        if shift.case_id in shown:
            is_alike = len(findings[shift.assertion]) == 1
            name = shift.assertion if is_alike else f"{shift.assertion} ({shift.case_id})"
            names.setdefault(shift_finding(shift), {})[name] = None
    for finding, alike in names.items():
        yield Note(f"{few(list(alike))}: {finding}.")


def _overall(report: Report, target: TargetRun, comparison: Comparison, shift: Shift) -> Item:
    """A score over all cases that fell."""
    labels = {"strict": tr("Failing a strict check"), "new": tr("Failing, with no baseline")}
    label = Span(labels.get(shift.kind, tr("Worse")), "fail")
    if shift not in comparison.regressions:
        label = Span(tr("Within noise"), "tag")
    # A short screen that shows single cases has no room to explain the whole.
    has_cases = any(item.case_id is not None for item in comparison.regressions)
    details: list[Block] = [said(shift.reason, None)]
    if shift.cases:
        link = report.link(target, change="dropped", sort="drop")
        first = [Span(brief(case_id, 60), "name", Link({"case": case_id})) for case_id in shift.cases[:5]]
        details += [
            only(Medium.PAGE, (Span(tr("Show the cases that fell, the largest drop first"), link=link), *first)),
            only(Medium.TEXT, tr("Cases to look at: {ids}.", ids=few(shift.cases, 10))),
        ]
    return Item((label, shifted(shift)), [only(Medium.DETAILED if has_cases else Medium.ALL, *details)])


def _sentences(sentences: Sequence[str]) -> Listing:
    """A sentence whose list of names is cut short has the whole of it in a fold."""
    entries: list[Words | Item] = []
    for sentence in sentences:
        short, whole = said(sentence), said(sentence, None)
        entries.append(short if short == whole else Item(short, [Folded(tr("Show them all"), [whole])]))
    return Listing(entries)


def _sensitivity(comparison: Comparison) -> Iterator[Block]:
    """Assertions that could have shown the same drop share a sentence."""
    names: dict[str, list[str]] = {}
    for item in comparison.sensitivity:
        names.setdefault(detectable(item, comparison), []).append(item.assertion)
    yield Listing([f"{', '.join(alike)}: {drop}" for drop, alike in names.items()])
    yield only(Medium.DETAILED, *map(Note, noise_note(comparison)))
