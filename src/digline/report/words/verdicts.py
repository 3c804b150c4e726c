"""What a report says about one case or verdict. All of it is plain text, still to be escaped."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from digline.analysis.gate import Shift
from digline.core import CaseResult, Run, Verdict
from digline.core.checks import CLOSED, OPEN
from digline.core.values import STATUSES, Rule, as_text
from digline.report.words.language import numeral, tr
from digline.report.words.phrases import said

SHOWN_STATUSES = (*STATUSES, "skipped")
"""What a case can be shown as, the worst first."""


class Finding(NamedTuple):
    """One sample's or repeat's own verdict. `label` is empty where there was only one."""

    label: str
    verdict: Verdict


def status_of(result: CaseResult) -> str:
    """A case's status, with a suspended case apart from the other ungraded ones."""
    return "skipped" if result.skipped else result.status


def status_word(status: str) -> str:
    """One of `SHOWN_STATUSES`, in the report's language."""
    words = {
        "fail": tr("Failed"),
        "error": tr("Could not be judged"),
        "pass": tr("Passed"),
        "ungraded": tr("Not graded"),
        "skipped": tr("Skipped"),
    }
    return words[status]


def check_name(name: str) -> str:
    """An audit's own assertions have names that nobody chose, so a report uses plainer ones."""
    if name in (CLOSED, OPEN):
        return tr("Answer key") if name == CLOSED else tr("Expected behaviour")
    return name


def rules_of(run: Run) -> dict[str, Rule]:
    """The suite's assertions, by name."""
    return {rule.name: rule for rule in run.assertions + run.run_assertions}


def apart(one: float, other: float) -> tuple[str, str]:
    """Two scores, with enough digits that different ones never look equal."""
    digits = next((n for n in range(2, 10) if f"{one:.{n}f}" != f"{other:.{n}f}"), 2)
    return numeral(one, f".{digits}f"), numeral(other, f".{digits}f")


def scored(verdict: Verdict, rule: Rule | None) -> str:
    """Empty for a plain yes or no, where a score would add nothing."""
    if verdict.score is None or (verdict.score in (0, 1) and (rule is None or rule.threshold == 1)):
        return ""
    if rule is None:
        return tr("score {score}", score=numeral(verdict.score, ".2f"))
    score = apart(verdict.score, rule.threshold)[0]
    return tr("score {score}, needs {threshold}", score=score, threshold=numeral(rule.threshold, "g"))


def verdict_heading(verdict: Verdict, rule: Rule | None) -> str:
    """Such as `polite failed (score 0.20, needs 0.7)`."""
    name = verdict.name
    headings = {
        "fail": tr("{name} failed", name=name),
        "error": tr("{name} could not be judged", name=name),
        "pass": tr("{name} passed", name=name),
        "ungraded": tr("{name} not graded", name=name),
    }
    score = scored(verdict, rule)
    return f"{headings[verdict.status]} ({score})" if score else headings[verdict.status]


def shifted(shift: Shift) -> str:
    """Such as `polite 0.90 → 0.20: went from pass to fail.`"""
    return f"{shift_scores(shift)}: {shift_finding(shift)}."


def shift_scores(shift: Shift) -> str:
    """Such as `polite 0.90 → 0.20`."""
    before, after = apart(shift.before or 0.0, shift.after)
    return f"{shift.assertion} {after}" if shift.before is None else f"{shift.assertion} {before} → {after}"


def shift_finding(shift: Shift) -> str:
    """Such as `went from pass to fail`."""
    finding = said(shift.finding)
    return tr("{finding} (unconfirmed on its own)", finding=finding) if shift.unconfirmed else finding


def shifts_by_case(shifts: Sequence[Shift]) -> Mapping[str | None, Sequence[Shift]]:
    """Those over the whole run are under `None`."""
    found: dict[str | None, list[Shift]] = {}
    for shift in shifts:
        found.setdefault(shift.case_id, []).append(shift)
    return found


def findings(verdict: Verdict, samples: int) -> list[Finding]:
    """Every sample and repeat behind a verdict. Where all say the same, they say it once."""
    if not verdict.repeats:
        return [Finding("", verdict)]
    found = list(_leaves(verdict, (), samples > 1))
    if all(item.verdict == found[0].verdict for item in found):
        return [Finding(tr("{n} of {n} times", n=len(found)), found[0].verdict)]
    return found


def _leaves(verdict: Verdict, path: Sequence[str], are_samples: bool) -> Iterator[Finding]:
    if not verdict.repeats:
        yield Finding(", ".join(path).capitalize(), verdict)
    for number, repeat in enumerate(verdict.repeats, 1):
        step = tr("sample {n}", n=number) if are_samples else tr("repeat {n}", n=number)
        yield from _leaves(repeat, [*path, step], are_samples=False)


def why_in_error(verdict: Verdict) -> str:
    """The reason of an error whose repeats do not explain it, since some of them have a verdict. Otherwise empty."""
    if verdict.status != "error":
        return ""
    partly_judged = any(item.verdict.status != "error" for item in _leaves(verdict, (), are_samples=False))
    return verdict.reason if partly_judged else ""


def unsupported(verdict: Verdict) -> list[str]:
    """The claims that a judge found the context not to support."""
    claims = verdict.metadata.get("unsupported")
    return [as_text(claim) for claim in claims] if isinstance(claims, list | tuple) else []
