"""Markdown for a pull-request comment or a job summary."""

from collections.abc import Sequence

from digline.analysis import Audit, Comparison
from digline.analysis._changes import some
from digline.analysis._shifts import Shift
from digline.core import CaseResult, Run, Verdict
from digline.core._values.plain import as_text
from digline.report._audit_table import calibration_notes, figure_rows, slice_rows
from digline.report._audit_words import contrast
from digline.report._findings import (
    STATUS_WORDS,
    findings,
    question,
    rules_of,
    scored,
    shifted,
    skipped_by_reason,
    telling_response,
    unsupported,
)
from digline.report._markdown_text import Comment, code, prose
from digline.report._outcome import Subject, notes, outcome, redaction_note, runs_of, target_of
from digline.report._words import detectable, hosts, noise_note, spend

_SIGNS = {"pass": "✅ ", "fail": "❌ ", "error": "⚠️ ", "neutral": ""}
_MOST_VERDICTS = 6
_MOST_CLAIMS = 5


def to_markdown(subject: Subject) -> str:
    """The answer, the bill and then the failures, in under 65,536 characters."""
    runs, found, comment = runs_of(subject), outcome(subject), Comment()
    comment.add(f"## {_SIGNS[found.tone]}{prose(runs[0].suite, 120)}: {prose(found.answer)}")
    for paragraph in filter(None, (found.detail, redaction_note(runs))):
        comment.add(prose(paragraph, 1000))
    comment.bullets("", found.cautions)
    bills = [(target_of(run), spend(run.bill.target), spend(run.bill.judge)) for run in runs]
    comment.table("", ("Target", "Cost of answering", "Cost of judging"), bills)
    comment.add(f"**Hosts that saw the data:** {prose(hosts(runs), 1000)}")
    comment.bullets("Over the whole run", [_run_level(item, run, len(runs)) for run in runs for item in run.verdicts])
    if isinstance(subject, Audit):
        _audit(comment, subject)
    elif isinstance(subject, Comparison):
        _comparison(comment, subject)
    else:
        _cases(comment, "Failed", subject, [result for result in subject.results if result.status == "fail"])
    errors = [(run, result) for run in runs for result in run.results if result.status == "error"]
    comment.section("Could not be judged", errors, lambda item: _case(*item, named=len(runs) > 1), most=10)
    skipped = skipped_by_reason(runs)
    comment.bullets("Skipped", [f"{some(ids, 10)}. {reason}" for reason, ids in skipped.items()])
    comment.bullets("Notes", list(notes(runs)))
    if name := runs[0].audit if isinstance(subject, Audit) else runs[0].id:
        comment.add(
            f"The whole report: {code(f'digline report {name}' + ' --compare' * isinstance(subject, Comparison))}"
        )
    return str(comment)


def _run_level(verdict: Verdict, run: Run, runs: int) -> str:
    said = verdict.reason or scored(verdict, rules_of(run).get(verdict.name))
    return f"{target_of(run)}: " * (runs > 1) + f"{verdict.name} {STATUS_WORDS[verdict.status].lower()}. {said}"


def _audit(comment: Comment, audit: Audit) -> None:
    names = [card.target for card in audit.scorecards]
    comment.table("Side by side", ["", *names], [[title, *cells] for title, cells in figure_rows(audit)])
    comment.bullets("Between targets", [contrast(item) for item in audit.contrasts])
    for by in ("category", "language"):
        rows = [[title, *cells] for title, cells in slice_rows(audit, f"by_{by}")]
        comment.table(f"Accuracy by {by}", [by.capitalize(), *names], rows)
    comment.bullets("Accuracy against coverage", list(calibration_notes(audit)))


def _comparison(comment: Comment, comparison: Comparison) -> None:
    run = comparison.run
    results = {result.case_id: result for result in run.results}

    def show(shift: Shift) -> str:
        lines = [f"- **{code(shift.case_id, 120) if shift.case_id else 'Whole run'}** {prose(shifted(shift))}"]
        if shift.case_id is not None:
            result = results[shift.case_id]
            verdicts = [verdict for verdict in result.verdicts if verdict.name == shift.assertion]
            lines += _evidence(run, result, verdicts)
        elif shift.reason:
            lines.append(f"  - {prose(shift.reason)}")
        return "\n".join(lines)

    comment.section("Regressions", comparison.regressions, show)
    comment.bullets("Not compared", comparison.gaps)
    comment.bullets("What changed since the baseline", comparison.changes)
    drops = [*map(detectable, comparison.sensitivity), *noise_note(comparison)]
    comment.bullets("The smallest drop that could have been detected", drops)
    comment.section("Failing now, within noise", comparison.within_noise, show, most=10)
    _cases(comment, "Failing, with no baseline", run, [results[case_id] for case_id in comparison.new_failing], 10)
    for title, ids in (("Failing in both runs", comparison.still_failing), ("Passing now", comparison.newly_passing)):
        comment.section(title, ids, lambda case_id: f"- {code(case_id, 120)}", most=10)


def _cases(comment: Comment, title: str, run: Run, results: Sequence[CaseResult], most: int = 30) -> None:
    comment.section(title, results, lambda result: _case(run, result), most)


def _case(run: Run, result: CaseResult, named: bool = False) -> str:
    title = f"- **{code(result.case_id, 120)}**" + f" on {prose(target_of(run), 120)}" * named
    verdicts = [verdict for verdict in result.verdicts if verdict.status in ("fail", "error")]
    return "\n".join([title + f" ({result.severity})" * bool(result.severity), *_evidence(run, result, verdicts)])


def _evidence(run: Run, result: CaseResult, verdicts: Sequence[Verdict]) -> list[str]:
    lines = []
    if asked := question(result).gist:
        lines.append(f"  - Question: {code(asked, 200)}")
    if response := telling_response(result):
        lines.append(f"  - Answer: {code(as_text(response.output))}")
    for verdict in verdicts[:_MOST_VERDICTS]:
        score = scored(verdict, rules_of(run).get(verdict.name))
        said = f"{verdict.name} {STATUS_WORDS[verdict.status].lower()}{score and f' ({score})'}"
        lines.append(f"  - {prose(said, 200)}{verdict.reason and f': {code(verdict.reason, 400)}'}")
        claims = list(dict.fromkeys(claim for _, item in findings(verdict, run.samples) for claim in unsupported(item)))
        lines += [f"    - Unsupported: {code(claim, 160)}" for claim in claims[:_MOST_CLAIMS]]
        if len(claims) > _MOST_CLAIMS:
            lines.append(f"    - … and {len(claims) - _MOST_CLAIMS:,} more")
    if len(verdicts) > _MOST_VERDICTS:
        lines.append(f"  - … and {len(verdicts) - _MOST_VERDICTS:,} more")
    return lines
