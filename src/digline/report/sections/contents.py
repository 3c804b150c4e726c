"""Which sections a report on runs has, and in what order."""

import shlex
from collections.abc import Iterator

from digline.analysis import Diff
from digline.report.document import Block, Document, Medium, Section, Span, Words, only
from digline.report.sections.account import account
from digline.report.sections.attack import attacks
from digline.report.sections.baseline import against_baselines
from digline.report.sections.perimeter import perimeter
from digline.report.sections.problems import failed_checks, failures, unjudged, whole_run
from digline.report.sections.report import Report
from digline.report.sections.scores import by_field, scores
from digline.report.sections.side_by_side.confusion import by_label
from digline.report.sections.summary import summary
from digline.report.words.language import ENGLISH, current, moment, tr, tr_n


def document_of(report: Report) -> Document:
    """The report on a run, a comparison, or several targets side by side."""
    # In text the statement stays next to the verdict, where no list of failures can crowd it out.
    beside = [*account(report.targets), only(Medium.TEXT, *perimeter(report.targets))]
    return Document(_sections(report), summary(report), beside, list(_about(report)))


def _sections(report: Report) -> Iterator[Block]:
    yield from attacks(report)
    yield Section("", failures(report), media=Medium.TEXT)
    yield from against_baselines(report)
    yield from failed_checks(report)
    yield from whole_run(report)
    if isinstance(report.subject, Diff):
        from digline.report.sections.side_by_side.contents import side_by_side

        yield from side_by_side(report.subject, report.targets)
    else:
        yield from scores(report)
        yield from by_label(report.subject, report.targets)
    yield from by_field(report)
    yield from unjudged(report)
    yield Section("", _sections_of_files(report), media=Medium.FILES)


def _sections_of_files(report: Report) -> Iterator[Block]:
    """Those that no terminal shows, so a run does not wait for their imports."""
    from digline.report.sections.agreement import against_people
    from digline.report.sections.cases.listing import all_cases
    from digline.report.sections.findings import findings
    from digline.report.sections.settings import settings
    from digline.report.sections.trend import trend

    yield Section("", findings(report), media=Medium.PAGE)
    yield Section(tr("The judge against people"), against_people(report), id="agreement")
    yield Section(tr("Over time"), trend(report), id="trend", media=Medium.PAGE)
    yield Section("", perimeter(report.targets), media=Medium.PAGE)
    yield Section("", all_cases(report), media=Medium.PAGE)
    yield Section(tr("Settings"), settings(report), id="settings", media=Medium.PAGE)


def _about(report: Report) -> Iterator[str]:
    first, number = report.runs[0], len(report.runs)
    if report.is_audit:
        cases = len({result.case_id for run in report.runs for result in run.outline})
        questions = tr_n("{n} question", "{n} questions", cases)
        yield tr_n(
            "Audit of {n} model on {questions}", "Audit of {n} models on {questions}", number, questions=questions
        )
    elif not report.is_one_run:
        yield tr_n("{n} target", "{n} targets side by side", number)
    else:
        yield tr("Comparison with the baseline") if report.comparisons else tr("Test report")
    if first.tenant != "default":
        yield first.tenant
    if first.started:
        yield moment(first.started)


def whole_report_command(report: Report) -> Words:
    """How to get the page, for the end of a comment. Empty unless the runs are stored."""
    runs, compared = report.runs, report.comparisons
    is_one_experiment = len({run.experiment for run in runs}) == 1 and (len(runs) > 1 or runs[0].audit)
    names = [runs[0].experiment] if is_one_experiment and runs[0].experiment else [run.id for run in runs]
    flags = ["--compare"] if compared else []
    if any(item.unpaired for item in compared):
        flags.append("--unpaired")
    if compared and compared[0].false_alarm_rate != 0.05:
        flags += ["--false-alarm-rate", str(compared[0].false_alarm_rate)]
    if isinstance(report.subject, Diff):
        flags += [word for field in report.subject.by for word in ("--by", shlex.quote(field))]
        if report.subject.marks.overall[0].errors_are_wrong:
            flags += ["--errors", "wrong"]
    if current() is not ENGLISH:
        flags += ["--locale", current().code]
    return (tr("The whole report:"), Span(" ".join(["digline report", *names, *flags]), "quote")) if all(names) else ""
