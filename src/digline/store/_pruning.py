"""Removing old runs."""

import secrets
import shutil
from collections import Counter, defaultdict
from collections.abc import Sequence, Set
from pathlib import Path

from digline.core.values import UNFINISHED, Pruned, Reason, StoredRun
from digline.store._layout import Layout


def prune(
    layout: Layout, tenant: str, runs: Sequence[StoredRun], suites: Set[str], keep: int, scratch: Path | None
) -> Pruned:
    """Prune one tenant, in which no other process may start a run meanwhile.

    Args:
        layout: Where the runs are.
        tenant: Whose runs to prune.
        runs: All of them, oldest first.
        suites: The suites to prune.
        keep: How many whole runs of each suite, environment and target to keep.
        scratch: Where a run is moved before it is deleted, so that none is ever seen in part. `None` removes nothing.
    """
    old, spared = _choose(runs, keep, {run.id for run in runs if layout.is_claimed(run)})
    old = [members for members in old if members[0].suite in suites]
    removed = tuple(run for members in old for run in members)
    paths = [layout.run_folder(run) for run in removed]
    paths += _unused_texts(layout, tenant, paths, runs)
    freed = sum(file.stat().st_size for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    if scratch is not None:
        trash = scratch / "pruned"
        trash.mkdir(exist_ok=True)
        for path in paths:
            path.rename(trash / secrets.token_hex(8))
        shutil.rmtree(trash)
    return Pruned(removed, freed, tuple(item for item in spared if item[0].suite in suites), scratch is None)


def _unused_texts(layout: Layout, tenant: str, leaving: Sequence[Path], runs: Sequence[StoredRun]) -> list[Path]:
    """The texts of experiments with no folder left, which includes any that a killed `prune` did not get to.

    It also goes by the folders' names, since a run whose summary is damaged still needs its texts.
    """
    folders = set(layout.run_folders(tenant)) - set(leaving)
    staying = {run.experiment for run in runs if layout.run_folder(run) in folders}
    staying |= {folder.name.rpartition("-")[0] for folder in folders}
    return [file for file in layout.shared_texts(tenant) if file.stem not in staying]


def _choose(
    runs: Sequence[StoredRun], keep: int, running: Set[str]
) -> tuple[list[list[StoredRun]], list[tuple[StoredRun, Reason]]]:
    """The experiments to remove, and the older runs that stay. A run that is in no experiment is one by itself.

    An experiment stays until each of its targets has `keep` newer runs that are whole: finished, and of every case.
    A newer run with errors, or a rejudging of old answers, counts only against older runs of the same sort.
    A side run holds the payload of the runs that it is about, and goes with them. Other side runs are counted apart.
    """
    reasons = _reasons(runs, running)
    experiments: dict[str, list[StoredRun]] = {}
    for run in reversed(runs):
        if not run.about:
            experiments.setdefault(run.experiment or run.id, []).insert(0, run)
    old: list[list[StoredRun]] = []
    spared: list[tuple[StoredRun, Reason]] = []
    newer: defaultdict[tuple[str | None, ...], Counter[frozenset[str]]] = defaultdict(Counter)
    for members in experiments.values():
        is_recent = any(_successors(run, newer[_kind(run)]) < keep for run in members)
        for run in (run for run in members if run.is_whole):
            newer[_kind(run)][_shortcomings(run)] += 1
        if is_recent and all(run.status != UNFINISHED for run in members):
            continue
        if found := [reasons[run.id] for run in members if run.id in reasons]:
            spared[:0] = [(run, reasons.get(run.id, found[0])) for run in members]
        else:
            old.append(members)
    staying = {run.id for run in runs} - {run.id for members in old for run in members}
    orphans = [[run] for run in runs if not staying.issuperset(run.about) and run.id not in running]
    return old[::-1] + orphans, spared


def _kind(run: StoredRun) -> tuple[str | None, ...]:
    return run.suite, run.purpose, run.environment, run.spec or run.model


def _shortcomings(run: StoredRun) -> frozenset[str]:
    found = {"errors": run.counts.get("error") or run.status == "error", "old answers": run.rejudged_from}
    return frozenset(name for name, is_so in found.items() if is_so)


def _successors(run: StoredRun, newer: Counter[frozenset[str]]) -> int:
    """How many of the `newer` whole runs, counted by their shortcomings, have none that this one is free of."""
    own = _shortcomings(run)
    return sum(count for theirs, count in newer.items() if theirs <= own or not run.is_whole)


def _reasons(runs: Sequence[StoredRun], running: Set[str]) -> dict[str, Reason]:
    """By a run's id, why it must stay however old it is."""
    reasons: dict[str, Reason] = {}
    completed_later = set()
    for run in reversed(runs):
        work = (run.suite, run.environment, run.source, run.spec, run.rejudged_from, run.purpose)
        if run.id in running:
            reasons[run.id] = "running"
        elif run.status == UNFINISHED:
            reasons[run.id] = "unfinished"
        elif run.stopped and work not in completed_later:
            reasons[run.id] = "resumable"
        if run.id in reasons and run.rejudged_from:
            reasons.setdefault(run.rejudged_from, "rejudging")
        if run.id in running:
            reasons |= dict.fromkeys(run.about, "running")
        if run.is_whole:
            completed_later.add(work)
    return reasons | {run.id: "baseline" for run in runs if run.is_baseline}
