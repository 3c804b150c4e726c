"""A run's `about.json`: what a listing needs, without reading the results."""

from dataclasses import replace
from pathlib import Path

from digline.core import InputError, Run
from digline.core.values import STOPPED, UNFINISHED, Bill, Rule, StoredRun, assertion_figures, digest, plain
from digline.store import upgrade
from digline.store._files import FORMAT, Stamp, read, write_stamped
from digline.store._run_files import read_run


def as_begun(stored: StoredRun) -> StoredRun:
    """`stored` before it has any results."""
    return replace(
        stored,
        status=UNFINISHED,
        stopped=False,
        counts={},
        not_run=0,
        errored=0,
        too_many_errors=(),
        bill=Bill(),
        assertions=(),
        gate=None,
    )


def as_finished(stored: StoredRun, run: Run) -> StoredRun:
    """`stored` with the figures of its finished run."""
    status = run.status
    return replace(
        stored,
        commit=run.commit or stored.commit,
        partial=run.partial or stored.partial,
        model=run.target.name,
        resolved=run.target.resolved,
        status=STOPPED if run.stopped and status != "fail" else status,
        stopped=bool(run.stopped),
        counts={str(status): number for status, number in run.counts.items()},
        not_run=run.not_run,
        errored=len(run.errored),
        too_many_errors=tuple(run.too_many_errors),
        bill=run.bill,
        assertions=tuple(assertion_figures(run.assertions, run.outline)),
        graded_by={rule.name: _fingerprint(rule) for rule in run.assertions},
        cases_digest=_cases_digest(run),
        gate=None,
    )


def _cases_digest(run: Run) -> str:
    """A fingerprint of the cases that were asked, in any order, with their answer keys and their own assertions."""
    asked = (result for result in run.outline if not result.skipped)
    # A sum is the same in any order, and needs no list of all the cases.
    return digest(sum(int(digest([result.digest, *map(_fingerprint, result.rules)]), 16) for result in asked))


def _fingerprint(rule: Rule) -> str:
    """A fingerprint of what decides a check's scores. Its threshold only decides which of them pass."""
    judge = rule.judge and (rule.judge.name, rule.judge.prompt, rule.judge.settings, rule.judge.version)
    return digest([rule.kind, rule.settings, rule.version, judge])


def read_about(folder: Path) -> StoredRun:
    """A run's summary. One from an older release is judged by today's rules."""
    file = folder / "about.json"
    stored, stamp = read(file, StoredRun, "about"), read(file, Stamp, "about")
    is_stale = stamp.format < FORMAT and upgrade.may_be_misjudged(stored, folder / "run.json")
    return summarised_again(stored, folder) if is_stale else stored


def summarised_again(stored: StoredRun, folder: Path) -> StoredRun:
    """An older summary, made anew from its run. If that cannot be read, it stays as it is."""
    try:
        # Only the verdicts' reasons tell which cases a stop left out.
        run = read_run(folder / "run.json", outline_only=stored.status != STOPPED)
        summary = as_finished(stored, run)
    except InputError:
        return stored
    # An earlier release made its fingerprints in another way, so they would read as edits.
    return replace(summary, gate=upgrade.gate(stored, run), graded_by={}, cases_digest="")


def write_about(folder: Path, stored: StoredRun) -> None:
    write_stamped(folder / "about.json", "about", plain(replace(stored, is_baseline=False)))
