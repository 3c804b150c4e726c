"""A run and a comparison in the terminal. Text is never parsed as markup, so a model's stays text."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from digline.analysis import Comparison
from digline.core import Case, CaseResult, Response, Run, Verdict
from digline.core._checks.judged import input_of
from digline.core._values.plain import as_text
from digline.report._outcome import notes
from digline.report._words import brief, comparison_headline, detectable, hosts, inert, noise_note, run_headline, spend

MOST_SHOWN = 20
STYLES = {"pass": "green", "fail": "red", "error": "yellow", "ungraded": "dim"}
_COMPARISON_STYLES = {"not worse": "green", "worse": "red", "incomplete": "yellow"}


def line(*parts: str | tuple[str, str]) -> Text:
    """Each part is text, or text and a style."""
    return Text.assemble(*(inert(part) if isinstance(part, str) else (inert(part[0]), part[1]) for part in parts))


def heading(title: str) -> Iterator[Text]:
    yield line()
    yield line((title, "bold"))


def more(total: int, what: str, shown: int = MOST_SHOWN) -> Iterator[Text]:
    if total > shown:
        yield line((f"… and {total - shown:,} more {what}; the report has them all.", "dim"))


def run_lines(run: Run) -> Iterator[Text]:
    """What failed and why, then the answer, the bill and the hosts."""
    failed = [result for result in run.results if any(verdict.status == "fail" for verdict in result.verdicts)]
    for result in failed[:MOST_SHOWN]:
        yield from _failure(result, run)
    yield from more(len(failed), "failed")
    yield from unjudged_lines(run)
    yield from whole_run_lines(run)
    word, rest = run_headline(run)
    yield line()
    yield line((f"{brief(run.suite)}: {word}.", f"bold {STYLES[run.status]}"), f" {rest}")
    yield from account_lines([run])


def _failure(result: CaseResult, run: Run) -> Iterator[Text]:
    yield line(("FAIL ", "bold red"), (brief(result.case_id), "bold"))
    failing = [
        (rule, verdict)
        for rule, verdict in zip(run.assertions, result.verdicts, strict=True)
        if verdict.status == "fail"
    ]
    sample = _failing_sample(failing[0][1]) if run.samples > 1 else 0
    if response := next(iter(result.responses[sample:]), None):
        yield line(("  asked     ", "dim"), _asked(response, result.case))
        yield line(("  answered  ", "dim"), brief(as_text(response.output), 240))
    for rule, verdict in failing:
        scored = f" {verdict.score:.2f}, needs {rule.threshold:g}" if rule.threshold < 1 or verdict.score else ""
        yield line(
            "  ", (f"{brief(verdict.name)}{scored}", "red"), verdict.reason and f": {brief(verdict.reason, 500)}"
        )
        claims = verdict.metadata.get("unsupported")
        for claim in claims[:5] if isinstance(claims, list) else ():
            yield line(("    unsupported: ", "dim"), brief(as_text(claim), 200))


def _asked(response: Response, case: Case | None) -> str:
    """A long input starts with its documents and ends with its question, so the end is what is shown."""
    own = case and not case.follow_ups and (case.prompt or (case.decision and case.decision.instructions))
    text = own if isinstance(own, str) else input_of(response, case) or ""
    return brief(text if len(text) <= 160 else f"…{text[-158:]}", 160)


def _failing_sample(verdict: Verdict) -> int:
    return next((number for number, repeat in enumerate(verdict.repeats) if repeat.status == "fail"), 0)


def unjudged_lines(run: Run, who: str = "") -> Iterator[Text]:
    """Errors, skipped and ungraded cases, each reason once. Why a run stopped is said once, and last."""
    groups: dict[tuple[str, str], dict[str, None]] = {}
    for result in run.results:
        status = result.status
        if status not in ("error", "ungraded"):
            continue
        verdicts = [verdict for verdict in result.verdicts if verdict.status == status]
        for verdict in verdicts if status == "error" else [item for item in verdicts if item.reason][-1:]:
            if not (run.stopped and run.stopped in verdict.reason):
                named = status == "error" and not verdict.reason.startswith("The target failed")
                label = "SKIPPED" if result.skipped else status.upper()
                groups.setdefault((label, f"{verdict.name}: " * named + verdict.reason), {})[result.case_id] = None
    for (label, reason), found in sorted(groups.items(), key=lambda group: group[0][0])[:MOST_SHOWN]:
        ids = [brief(case_id, 60) for case_id in list(found)[: MOST_SHOWN if label == "SKIPPED" else 3]]
        rest = f" and {len(found) - len(ids):,} more" if len(found) > len(ids) else ""
        yield line((f"{label} ", "bold yellow" if label == "ERROR" else "bold"), who, (", ".join(ids) + rest, "bold"))
        yield line(f"  {brief(reason, 900)}")
    yield from more(len(groups), "reasons")
    if run.stopped:
        yield line(("STOPPED ", "bold yellow"), who, brief(run.stopped, 900))


def whole_run_lines(run: Run, who: str = "") -> Iterator[Text]:
    for verdict in () if run.stopped else run.verdicts:
        said = verdict.reason or f"{verdict.name} scored {verdict.score}."
        yield line((f"{verdict.status.upper()} ", f"bold {STYLES[verdict.status]}"), who, brief(said))


def account_lines(runs: Sequence[Run]) -> Iterator[Text]:
    for run in runs:
        who = f"{run.spec}: " if len(runs) > 1 else ""
        yield line(("Cost   ", "dim"), f"{who}target {spend(run.bill.target)}; judge {spend(run.bill.judge)}")
    yield line(("Hosts  ", "dim"), hosts(runs))
    remarks = list(notes(runs))
    yield from (line(("Note   ", "yellow"), brief(remark, 600)) for remark in remarks[:MOST_SHOWN])
    yield from more(len(remarks), "notes")


def comparison_lines(comparison: Comparison) -> Iterator[Text]:
    """The answer, each regression, what could not be compared or changed, then what could have been detected."""
    run = comparison.run
    word, rest = comparison_headline(comparison)
    title = brief(run.suite) + (f" on {run.spec}" if run.spec else "")
    yield line((f"{title}: {word}.", f"bold {_COMPARISON_STYLES[comparison.status]}"), f" {rest}")
    for label, style, shifts in (
        ("WORSE", "bold red", comparison.regressions),
        ("NOISE", "bold", comparison.within_noise),
    ):
        for shift in shifts[:MOST_SHOWN]:
            place = brief(shift.case_id or "whole run")
            scores = f"{shift.before or 0:.3g} → {shift.after:.3g}"
            yield line((f"{label} ", style), (place, "bold"), f"  {brief(shift.assertion)} {scores}: {shift.finding}")
            if shift.reason:
                yield line(f"  {brief(shift.reason, 500)}")
        yield from more(len(shifts), "regressions" if label == "WORSE" else "within noise")
    for gap in comparison.gaps:
        yield line(("NOT COMPARED ", "bold yellow"), brief(gap, 600))
    if run.status == "error" or run.counts["error"]:
        yield from unjudged_lines(run)
    if run.audit and run.status == "fail":
        yield from whole_run_lines(run)
    for change in comparison.changes:
        yield line(("CHANGED ", "bold"), brief(change, 600))
    if comparison.sensitivity:
        yield from heading("The smallest drop that this suite could have detected")
        yield from (line(f"  {brief(detectable(item))}") for item in comparison.sensitivity)
        yield from (line((f"  {brief(note, 600)}", "dim")) for note in noise_note(comparison))
