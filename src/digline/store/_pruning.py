"""Removing old runs."""

import secrets
import shutil
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from digline.store._about import STOPPED, UNFINISHED, StoredRun
from digline.store._layout import Layout

Reason = Literal["baseline", "running", "unfinished", "resumable", "rejudging"]


@dataclass(frozen=True)
class Pruned:
    """What `prune` removed, or would remove.

    Attributes:
        removed: The runs, oldest first.
        freed_bytes: The size of their files.
        spared: The older runs that stay, each with the reason: it is the `baseline`'s, `running`, `unfinished`,
            stopped and still `resumable`, or its answers are needed for a `rejudging` that is not finished. An
            experiment stays whole if one of its runs has such a reason.
        dry_run: Whether nothing was in fact removed.
    """

    removed: tuple[StoredRun, ...] = ()
    freed_bytes: int = 0
    spared: tuple[tuple[StoredRun, Reason], ...] = ()
    dry_run: bool = False

    def __add__(self, other: "Pruned") -> "Pruned":
        return Pruned(
            self.removed + other.removed, self.freed_bytes + other.freed_bytes, self.spared + other.spared, self.dry_run
        )


def prune(layout: Layout, runs: Sequence[StoredRun], suites: Set[str], keep: int, scratch: Path | None) -> Pruned:
    """Prune one tenant, in which no other process may start a run meanwhile.

    Args:
        layout: Where the runs are.
        runs: All the tenant's runs, oldest first.
        suites: The suites to prune.
        keep: How many finished experiments of each to keep.
        scratch: Where a run is moved before it is deleted, so that none is ever seen in part. `None` removes nothing.
    """
    doomed, spared = _choose(runs, keep, {run.id for run in runs if layout.is_claimed(run)})
    doomed = [members for members in doomed if members[0].suite in suites]
    paths = [path for members in doomed for path in _held_only_by(layout, members)]
    freed = sum(file.stat().st_size for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    if scratch is not None:
        trash = scratch / "pruned"
        trash.mkdir(exist_ok=True)
        for path in paths:
            path.rename(trash / secrets.token_hex(8))
        shutil.rmtree(trash)
    removed = tuple(run for members in doomed for run in members)
    return Pruned(removed, freed, tuple(item for item in spared if item[0].suite in suites), scratch is None)


def _held_only_by(layout: Layout, members: Sequence[StoredRun]) -> list[Path]:
    """An experiment's folders, and its texts unless a run that could not be listed may still need them."""
    folders, experiment = [layout.run_folder(run) for run in members], members[0].experiment
    if experiment is None:
        return folders
    others = [path for path in folders[0].parent.iterdir() if path.name.startswith(experiment) and path not in folders]
    texts = layout.texts(members[0])
    return [*folders, texts] if texts.exists() and not others else folders


def _choose(
    runs: Sequence[StoredRun], keep: int, running: Set[str]
) -> tuple[list[list[StoredRun]], list[tuple[StoredRun, Reason]]]:
    """The experiments to remove, and the older runs that stay. A run that is in no experiment is one by itself."""
    reasons = _reasons(runs, running)
    experiments: dict[str, list[StoredRun]] = {}
    for run in reversed(runs):
        experiments.setdefault(run.experiment or run.id, []).insert(0, run)
    doomed: list[list[StoredRun]] = []
    spared: list[tuple[StoredRun, Reason]] = []
    kept: defaultdict[str, int] = defaultdict(int)
    for members in experiments.values():
        suite = members[0].suite
        if kept[suite] < keep and all(run.status != UNFINISHED for run in members):
            kept[suite] += 1
        elif found := [reasons[run.id] for run in members if run.id in reasons]:
            spared[:0] = [(run, reasons.get(run.id, found[0])) for run in members]
        else:
            doomed.append(members)
    return doomed[::-1], spared


def _reasons(runs: Sequence[StoredRun], running: Set[str]) -> dict[str, Reason]:
    reasons: dict[str, Reason] = {}
    completed_later = set()
    for run in reversed(runs):
        work = (run.suite, run.environment, run.source, run.spec, run.rejudged_from)
        if run.id in running:
            reasons[run.id] = "running"
        elif run.status == UNFINISHED:
            reasons[run.id] = "unfinished"
        elif run.status == STOPPED and work not in completed_later:
            reasons[run.id] = "resumable"
        if run.id in reasons and run.rejudged_from:
            reasons.setdefault(run.rejudged_from, "rejudging")
        if run.status not in (UNFINISHED, STOPPED) and not run.partial:
            completed_later.add(work)
    return reasons | {run.id: "baseline" for run in runs if run.is_baseline}
