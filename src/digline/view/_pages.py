"""What the viewer shows, read from the workspace. Each method runs in a thread of its own."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from digline.core import InputError, Run
from digline.core.values import UNFINISHED, Label, StoredRun
from digline.report.render.html.served import (
    Address,
    ReportPage,
    home_page,
    reference,
    review_of,
    so_far_page,
    unranked_page,
)
from digline.store import Follower, Store
from digline.view._generated import GeneratedFiles
from digline.workspace import Workspace

_LARGE = 5_000
"""The report on a run with more cases takes a moment, so its latest results are shown first."""
_LATEST = 25


class Pages:
    """Keeps the runs and the report that were last asked for, for as long as the store has nothing newer on them."""

    def __init__(self, workspace: Workspace, address: Address) -> None:
        self._workspace, self._store, self._address = workspace, Store(workspace.root), address
        self._loading, self._following = threading.Lock(), threading.Lock()
        self._runs: list[tuple[StoredRun, Run]] = []
        self._report: tuple[tuple[object, ...], ReportPage] | None = None
        self._followers: dict[str, Follower] = {}
        self.generated = GeneratedFiles(self._store, address)

    def home(self) -> str:
        runs = self._store.runs()
        return home_page(runs[::-1], self._store.history(runs), self.generated.latest(), self._address)

    def run(self, ids: Sequence[str], compare: bool, wait: bool) -> str:
        """With `wait`, the whole report however long it takes."""
        runs = list(map(self._find, ids))
        is_slow = len(runs) == 1 and sum(runs[0].counts.values()) > _LARGE and not wait
        if runs[0].status == UNFINISHED or (is_slow and not self._kept(self._state(runs, compare))):
            return self._so_far(runs[0])
        return self._report_on(runs, compare).html

    def cases(self, ids: Sequence[str], compare: bool, view: Mapping[str, str]) -> dict[str, Any]:
        """They come from the report that the reader has open, even if labels or runs have been added since."""
        runs, kept = list(map(self._find, ids)), self._report
        page = kept[1] if kept and kept[0][:2] == (runs, compare) else self._report_on(runs, compare)
        return page.cases.page(view)

    def review(self, name: str, number: int) -> str:
        with self._loading:
            (run,) = self._load([self._find(name)])
        return review_of(run, number, self._address)

    def labels(self, name: str, reviewer: str) -> list[dict[str, Any]]:
        """Only this reviewer's, so that nobody is led by another's."""
        return [asdict(label) for label in self._store.labels(self._find(name)) if label.reviewer == reviewer]

    def add_label(self, name: str, label: Label) -> None:
        self._store.add_labels(self._find(name), [label])

    def _find(self, name: str) -> StoredRun:
        """A name is only ever looked up among the stored runs, so it cannot lead to a file."""
        for run in self._store.runs():
            if name in (reference(run), run.id):
                return run
        raise InputError(f"There is no run {name!r}. It may have been pruned.")

    def _so_far(self, run: StoredRun) -> str:
        with self._following:
            follower = self._followers.setdefault(reference(run), self._store.follower(run))
            counts = follower.counts() if run.status == UNFINISHED else run.counts
        return so_far_page(run, counts, follower.latest(_LATEST), self._address)

    def _load(self, wanted: Sequence[StoredRun]) -> list[Run]:
        kept = [pair for pair in self._runs if pair[0] in wanted]
        if len(kept) < len(wanted):  # The memory of the others is given back first.
            self._runs, self._report = kept, None
            self._runs += [(run, self._store.load(run)) for run in wanted if run not in [pair[0] for pair in kept]]
        return [next(run for stored, run in self._runs if stored == one) for one in wanted]

    def _state(self, runs: Sequence[StoredRun], compare: bool) -> tuple[object, ...]:
        """All that a report is made from."""
        paths = [self._store.layout.baseline(run.tenant, run.suite, run.spec) for run in runs]
        baselines = [path.exists() and path.stat().st_mtime_ns for path in paths]
        return runs, compare, baselines, [self._store.labels(run) for run in runs], self._store.runs(side_runs=True)

    def _kept(self, state: object) -> ReportPage | None:
        report = self._report
        return report[1] if report and report[0] == state else None

    def _report_on(self, runs: Sequence[StoredRun], compare: bool) -> ReportPage:
        with self._loading:
            state = self._state(runs, compare)
            if page := self._kept(state):
                return page
            self._report = None
            self._report = state, self._drawn(self._load(runs), compare)
            return self._report[1]

    def _drawn(self, runs: Sequence[Run], compare: bool) -> ReportPage:
        try:
            report = self._workspace._report_on(runs, compare=compare)
        except InputError as refusal:
            if compare or len(runs) == 1 or len({run.tenant for run in runs}) > 1:
                raise
            return unranked_page(runs, str(refusal), self._address)
        has_baseline = all(self._store.layout.baseline(run.tenant, run.suite, run.spec).exists() for run in runs)
        return ReportPage(report, self._address, has_baseline)
