"""The verdict that a report opens with, and what must be read with it."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from digline.analysis import Diff
from digline.analysis.attacks import is_attack
from digline.core import Run
from digline.report.document import Block, Link, Listing, Medium, Note, Span, Summary, Tally, Words, only
from digline.report.sections.baseline import movements, origin
from digline.report.sections.report import Report
from digline.report.sections.side_by_side.wording import joined
from digline.report.words.headlines import alarms, failed_when_asked_again, outcome_word
from digline.report.words.language import numeral, tr, tr_n, tr_stored
from digline.report.words.phrases import few, shown_counts, tally, too_many_errors
from digline.report.words.verdicts import SHOWN_STATUSES, status_word


def summary(report: Report) -> Summary:
    """The worst of the targets' verdicts, which is what the command exits with, and for several their ranking."""
    subject, worst = report.subject, report.worst_first()[0]
    answer, detail, title = worst.headline.answer, worst.headline.detail, worst.run.suite
    tone = "qualified" if worst.tone == "pass" and worst.headline.qualified else worst.tone
    blocks: list[Block] = [
        Note((report.who(target), _stopped_note(target.run)), "caution")
        for target in report.targets
        if target.run.stopped
    ]
    if isinstance(subject, Run):
        blocks.append(only(Medium.PAGE, *_one_run(report)))
        title = tr("{suite} on {target}", suite=subject.suite, target=subject.spec) if subject.spec else title
    else:
        from digline.report.sections.side_by_side.contents import beside_verdict

        lead, *advice = ranking(report)
        if not report.comparisons and (report.is_audit or not report.gates):
            blocks += [Note((item, text), "caution") for item in report.targets for text in _cautions(item.run)]
            if worst.tone == "pass" or not report.gates:  # A ranking is neither a pass nor a failure.
                tone, answer, detail = "neutral", lead, " ".join(advice)
            else:
                answer, detail = outcome_word(tone), " ".join([lead, *advice])
        elif len(report.targets) > 1:
            blocks.append(Listing(list(_each_verdict(report)), None))
            detail = " ".join([_holds_for(report, answer), lead, *advice])
        blocks += beside_verdict(subject, report.targets)
    if redacted := redaction_note(report.runs):
        blocks.append(Note(redacted, "caution"))
    return Summary(title, tone, answer, detail, blocks)


def ranking(report: Report) -> list[str]:
    """For targets side by side, which is best and then which to choose."""
    from digline.report.sections.side_by_side.headline import headline, recommendation

    subject, names = report.subject, {target.name: target.short for target in report.targets}
    return [headline(subject, names), *recommendation(subject, names)] if isinstance(subject, Diff) else []


def _each_verdict(report: Report) -> Iterator[Words]:
    """Targets whose verdicts read the same share a line."""
    for verdict, alike in groupby(report.worst_first(), lambda target: (target.badge, target.headline.detail)):
        yield *alike, *verdict


def _holds_for(report: Report, answer: str) -> str:
    alike = [target.short for target in report.targets if target.headline.answer == answer]
    if len(alike) < len(report.targets):
        return tr("That is because of {names}.", names=few(alike))
    if len(alike) == 2:
        return tr("That goes for both targets.")
    return tr("That goes for all {n} targets.", n=numeral(len(alike)))


def _stopped_note(run: Run) -> str:
    """That a run stopped early, and why if that may be shown."""
    if run.redacted and not run.disclosure.reasons:
        return tr("The run stopped early.")
    return tr("The run stopped early: {reason}", reason=tr_stored(run.stopped or ""))


def _cautions(run: Run) -> Iterator[str]:
    """What a ranking does not show of a run."""
    if short := [verdict.name for verdict in run.verdicts if verdict.status == "fail"]:
        yield tr("It fell short on {names}.", names=few(short))
    yield from failed_when_asked_again(run)
    yield from alarms(run)
    errors = len(run.errored) - run.not_run
    if errors and run.audit:
        yield tr_n("{n} question could not be judged.", "{n} questions could not be judged.", errors)
    elif errors:
        yield tr_n("{n} case could not be judged.", "{n} cases could not be judged.", errors)
    elif run.status == "ungraded":
        yield tr("Nothing was graded.")
    yield from too_many_errors(run)


def _one_run(report: Report) -> Iterator[Block]:
    target = report.targets[0]
    if target.comparison is None:
        if not is_attack(target.run):  # One count of failures would mix its probes with their clean twins.
            yield from _counts(target.run)
    else:
        yield movements(report, target)
        yield Span(f"{tr('This run alone: {tally}.', tally=tally(target.run))} {origin(target.comparison)}", "muted")


def _counts(run: Run) -> Iterator[Block]:
    found = shown_counts(run)
    counts = {status: found[status] for status in SHOWN_STATUSES if found[status]}
    yield Tally(counts)
    yield tuple(
        Span(f"{status_word(status)}: {numeral(count)}", status, Link({"status": status}))
        for status, count in counts.items()
    )


def redaction_note(runs: Sequence[Run]) -> str | None:
    """Names what was left out and what the suite released, if the runs are redacted."""
    if not all(run.redacted for run in runs):
        return None
    parts = {"inputs": tr("questions"), "outputs": tr("answers"), "reasons": tr("reasons"), "metadata": tr("metadata")}
    released = [word for name, word in parts.items() if any(getattr(run.disclosure, name) for run in runs)]
    withheld = [word for word in parts.values() if word not in released]
    sentences = [tr("This report is redacted.")]
    if len(withheld) > 1:
        sentences.append(tr("It holds no {some} or {last}.", some=", ".join(withheld[:-1]), last=withheld[-1]))
    elif withheld:
        sentences.append(tr("It holds no {part}.", part=withheld[0]))
    if released:
        sentences.append(tr("The suite releases its {part}.", part=joined(released)))
    return " ".join(sentences)
