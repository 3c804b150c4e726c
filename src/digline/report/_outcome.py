"""The answer that a report opens with, and what it has left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from digline.analysis import Audit, Comparison
from digline.core import Run
from digline.report._audit_words import audit_headline
from digline.report._words import comparison_headline, plural, run_headline, run_notes

Subject = Run | Comparison | Audit
Tone = Literal["pass", "fail", "error", "neutral"]


@dataclass(frozen=True, slots=True)
class Outcome:
    """`tone` is `fail` or `error` exactly when the command's exit code is not 0. `cautions` qualify the answer."""

    tone: Tone
    answer: str
    detail: str
    cautions: Sequence[str]


def runs_of(subject: Subject) -> Sequence[Run]:
    if isinstance(subject, Audit):
        return subject.runs
    return [subject.run if isinstance(subject, Comparison) else subject]


def target_of(run: Run) -> str:
    return run.spec or run.target.name


def gates_comparison(run: Run) -> bool:
    """An audit's minimum accuracy was asked for in so many words, so it holds under `--compare` too."""
    return bool(run.audit and run.verdicts)


def outcome(subject: Subject) -> Outcome:
    if isinstance(subject, Audit):
        return _audit(subject)
    run = runs_of(subject)[0]
    cautions = [_stopped(run)] if run.stopped else []
    if isinstance(subject, Run):
        return Outcome(tone_of([run]), *run_headline(run), cautions)
    answer, detail = comparison_headline(subject)
    if gates_comparison(run) and run.status == "fail":
        answer, detail = "Failed", f"{_short_of(run)} Against the baseline: {answer.lower()}. {detail}"
    return Outcome(tone_of([subject]), answer, detail, cautions)


def tone_of(subjects: Sequence[Run | Comparison]) -> Literal["pass", "fail", "error"]:
    statuses: set[str] = {subject.status for subject in subjects}
    statuses |= {item.run.status for item in subjects if isinstance(item, Comparison) and gates_comparison(item.run)}
    if statuses & {"fail", "worse"}:
        return "fail"
    return "pass" if statuses <= {"pass", "not worse"} else "error"


def _stopped(run: Run) -> str:
    reason = run.stopped or ""
    return reason if "stopped early" in reason else f"The run stopped early: {reason}"


def _short_of(run: Run) -> str:
    names = " and ".join(verdict.name for verdict in run.verdicts if verdict.status == "fail")
    return f"{target_of(run)} fell short on {names or 'a check'}."


def _audit(audit: Audit) -> Outcome:
    cautions = []
    for run in audit.runs:
        if run.status == "fail":
            cautions.append(_short_of(run))
        if run.stopped:
            cautions.append(f"{target_of(run)}: {_stopped(run)}")
        if errors := run.counts["error"]:
            cautions.append(f"{target_of(run)}: {plural(errors, 'question')} could not be judged.")
        elif run.status == "ungraded":
            cautions.append(f"{target_of(run)}: nothing was graded.")
    tone = tone_of(audit.runs)
    if tone == "pass":  # Wrong answers do not fail an audit, so finishing one is not a pass either.
        return Outcome("neutral", audit_headline(audit), "", cautions)
    return Outcome(tone, "Failed" if tone == "fail" else "Incomplete", audit_headline(audit), cautions)


def notes(runs: Sequence[Run]) -> Iterator[str]:
    """What holds for every run is said once, and the rest with its target's name."""
    each = [list(run_notes(run)) for run in runs]
    shared = set(each[0]).intersection(*each[1:])
    yield from (note for note in each[0] if note in shared)
    for run, own in zip(runs, each, strict=True):
        who = target_of(run)
        yield from (note if note.startswith(f"{who} ") else f"{who}: {note}" for note in own if note not in shared)


def redaction_note(runs: Sequence[Run]) -> str | None:
    """Names what was left out and what the suite released, if the runs are redacted."""
    if not all(run.redacted for run in runs):
        return None
    parts = {"inputs": "questions", "outputs": "answers", "reasons": "reasons", "metadata": "metadata"}
    released = [word for name, word in parts.items() if any(getattr(run.disclosure, name) for run in runs)]
    withheld = [word for word in parts.values() if word not in released]
    said = "This report is redacted."
    if withheld:
        said += f" It holds no {_listed(withheld, 'or')}."
    return f"{said} The suite releases its {_listed(released, 'and')}." if released else said


def _listed(words: Sequence[str], joint: str) -> str:
    return f"{', '.join(words[:-1])} {joint} {words[-1]}" if len(words) > 1 else words[0]
