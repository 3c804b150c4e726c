"""What the viewer shows, read from the workspace. Each method runs in a thread of its own."""

import threading
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from aiohttp.web import Request

from digline import analysis
from digline.core import InputError, Run
from digline.core.values import UNFINISHED, Label, StoredRun
from digline.datasets.generating import GENERATING, generated_cases, label_of, with_label
from digline.report.render.html.served import (
    Address,
    ReportPage,
    home_page,
    reference,
    review_of,
    review_of_cases,
    so_far_page,
    unranked_page,
)
from digline.store import Follower, Store, write_atomically
from digline.workspace import Runs, Workspace
from digline.workspace.reporting import report_on

_LARGE = 5_000
"""The report on a run with more cases takes a moment, so its latest results are shown first."""
_LATEST = 25


class Pages:
    """Keeps the runs and the report that were last asked for, for as long as the store has nothing newer on them."""

    def __init__(self, workspace: Workspace, address: Address) -> None:
        self._workspace, self._store, self._address = workspace, Store(workspace.root), address
        self._loading, self._following, self._writing = threading.Lock(), threading.Lock(), threading.Lock()
        self._runs: list[tuple[StoredRun, Run]] = []
        self._report: tuple[tuple[object, ...], ReportPage] | None = None
        self._followers: dict[str, Follower] = {}
        self._cases_files: dict[str, str] = {}

    def home(self, request: Request) -> str:
        """Every run, and each file of generated cases that is still there, with the latest run that began it."""
        runs = self._store.runs()
        files = {self._cases_file(run): run for run in self._store.runs(side_runs=True)}
        generated = {file: run for file, run in files.items() if (self._store.root / file).is_file()}
        return home_page(runs[::-1], self._store.history(runs), generated, self._address)

    def run(self, request: Request) -> str:
        """The report on the runs that `id` names, with `compare` against their baselines. With `whole`, it waits."""
        runs, compare = self._named(request), "compare" in request.query
        is_slow = len(runs) == 1 and sum(runs[0].counts.values()) > _LARGE and "whole" not in request.query
        if runs[0].status == UNFINISHED or (is_slow and not self._kept(self._state(runs, compare))):
            return self._so_far(runs[0])
        return self._report_on(runs, compare).html

    def cases(self, request: Request) -> dict[str, Any]:
        """They come from the report that the reader has open, even if labels or runs have been added since."""
        runs, compare, kept = self._named(request), "compare" in request.query, self._report
        page = kept[1] if kept and kept[0][:2] == (runs, compare) else self._report_on(runs, compare)
        return page.cases.page(request.query)

    def review(self, request: Request) -> str:
        """The review screen for one `round` of a run's answers, or for the cases that it generated."""
        stored, number = self._named(request)[0], request.query.get("round", "0")
        if not number.isdecimal():
            raise InputError(f"A round of the review is a whole number, got {number!r}.")
        if file := self._cases_file(stored):
            if cases := generated_cases(self._store.root / file):
                return review_of_cases(file, stored, cases, self._address)
            raise InputError(f"{file} no longer has any model-written case.")
        with self._loading:
            (run,) = self._load([stored])
        return review_of(run, int(number), self._address)

    def labels(self, request: Request) -> list[dict[str, Any]]:
        """Of an answer only this `reviewer`'s, so that nobody is led by another's. A generated case has one for all."""
        run, reviewer = self._named(request)[0], request.query.get("reviewer", "")
        if file := self._cases_file(run):
            return [asdict(label_of(case, reviewer)) for case in generated_cases(self._store.root / file)]
        return [asdict(label) for label in self._store.labels(run) if label.reviewer == reviewer]

    def add_label(self, request: Request, label: Label) -> None:
        """Stores an answer's label, or writes into its file whether a generated case is kept."""
        run = self._named(request)[0]
        if file := self._cases_file(run):
            path = (self._store.root / file).resolve()
            with self._writing:
                write_atomically(path, [line.encode(errors="replace") for line in with_label(path, label)])
        else:
            self._store.add_labels(run, [label])

    def _named(self, request: Request) -> list[StoredRun]:
        """A name is only ever looked up among the stored runs, so no path is taken from a request."""
        stored = {name: run for run in self._store.runs(side_runs=True) for name in (reference(run), run.id)}
        try:
            return [stored[name] for name in request.query.getall("id", [""])]
        except KeyError as missing:
            raise InputError(f"There is no run {missing}. It may have been pruned.") from None

    def _cases_file(self, run: StoredRun) -> str:
        """The file that a finished run of `digline generate` wrote. For any other run it is empty."""
        if run.purpose == GENERATING and run.status != UNFINISHED and run.id not in self._cases_files:
            case = self._store.load(run).results[0].case
            self._cases_files[run.id] = case.metadata["out"] if case else ""
        return self._cases_files.get(run.id, "")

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
            comparisons = [analysis.compare(run, self._workspace.baseline(run)) for run in runs if compare]
            report = report_on(self._store, Runs(runs, comparisons))
        except InputError as refusal:
            if compare or len(runs) == 1 or len({run.tenant for run in runs}) > 1:
                raise
            return unranked_page(runs, str(refusal), self._address)
        has_baseline = all(self._store.layout.baseline(run.tenant, run.suite, run.spec).exists() for run in runs)
        return ReportPage(report, self._address, has_baseline)
