"""What a finished run or audit prints, and its exit code."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from digline.analysis import Audit, Comparison, audit, compare
from digline.cli._exit_codes import FAILED, FINE, UNJUDGED
from digline.cli._output import note, say, show, show_json
from digline.cli._session import RESUME
from digline.cli._terms import Terms
from digline.core import Run
from digline.report._audit_json import audit_json
from digline.report._json import comparison_json, run_json
from digline.report._outcome import tone_of
from digline.report._words import without_urls


def exit_code(subjects: Sequence[Run | Comparison]) -> int:
    return {"pass": FINE, "fail": FAILED, "error": UNJUDGED}[tone_of(subjects)]


def summarise(runs: Sequence[Run], baselines: Sequence[Run] | None, terms: Terms) -> int:
    audited = audit(*(runs if terms.json else _briefly_named(runs))) if runs[0].audit else None
    comparisons = [
        compare(run, baseline, false_alarm_rate=terms.false_alarm_rate)
        for run, baseline in zip(runs, baselines or (), strict=False)
    ]
    if terms.json:
        data = audit_json(audited) if audited else run_json(runs[0])
        for entry, comparison in zip(data.get("targets", [data]), comparisons, strict=False):
            entry["comparison"] = comparison_json(comparison)
        show_json(data)
        for reason in dict.fromkeys(run.stopped for run in runs if run.stopped):
            note(f"Stopped: {reason}")
    else:
        show(_lines(runs, audited, comparisons))
    tell = note if terms.json else say
    if any(run.stopped for run in runs):
        tell(RESUME)
    elif any(run.counts["error"] for run in runs):
        tell("To redo only the errors, repeat the command with --resume.")
    # A comparison is of one run, so an audit's is reported target by target.
    name = runs[0].id if comparisons else runs[0].audit or runs[0].id
    tell(f"Report: digline report {name}{' --compare' * bool(comparisons)}")
    return exit_code(comparisons or runs)


def _briefly_named(runs: Sequence[Run]) -> list[Run]:
    names = without_urls([run.spec or "" for run in runs])
    return [replace(run, spec=name) for run, name in zip(runs, names, strict=True)]


def _lines(runs: Sequence[Run], audited: Audit | None, comparisons: Sequence[Comparison]) -> Iterator[Any]:
    from digline.report._terminal.run import account_lines, comparison_lines, line, run_lines

    if audited is not None:
        from digline.report._terminal.audit import audit_lines

        yield from audit_lines(audited)
        for comparison in comparisons:
            yield line()
            yield from comparison_lines(comparison)
    elif comparisons:
        yield from comparison_lines(comparisons[0])
        yield line()
        yield from account_lines(runs)
    else:
        yield from run_lines(runs[0])
