"""Runs as a table of verdicts, or as a file of cases."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from digline.core import InputError, Run
from digline.core.values import plain
from digline.report.sheets import exported
from digline.report.words import plural


def export_chunks(
    runs: Sequence[Run], out: Path, failed: bool, as_cases: bool, note: Callable[[str], None]
) -> Iterable[bytes]:
    """The file's content. Raises `InputError` at once if it cannot be made."""
    if failed and not any(run.counts["fail"] for run in runs):
        raise InputError(f"No case failed in run {runs[0].experiment or runs[0].id}. Leave out --failed.")
    if as_cases and out.suffix.lower() != ".jsonl":
        raise InputError(f"Cases are written as JSON Lines, so end --out in .jsonl; got {out.name!r}.")
    if as_cases and any(run.redacted for run in runs):
        raise InputError(f"Run {runs[0].id} is redacted, so it lacks its cases. Name the stored run.")
    places = [(run, at) for run in runs for at, item in enumerate(run.outline) if item.status == "fail" or not failed]
    if as_cases:
        return exported(_cases(places, note), out.name, note)
    return exported(
        (row for run, at in places for row in replace(run, results=[run.results[at]]).rows()), out.name, note
    )


def _cases(places: Iterable[tuple[Run, int]], note: Callable[[str], None]) -> Iterator[dict[str, object]]:
    """Each case once, however many targets were asked it, as an entry that `load_cases` reads."""
    results = {run.outline[at].case_id: (run, at) for run, at in places}
    with_own_checks = 0
    for run, at in results.values():
        result = run.results[at]
        with_own_checks += bool(result.rules)
        yield plain(result.case)
    if with_own_checks:
        note(f"Note: {plural(with_own_checks, 'case')} had assertions of their own, which a run does not store.")
