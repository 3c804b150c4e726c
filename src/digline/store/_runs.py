"""Stored runs: a folder each, found by id or by being the latest."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from digline.core import InputError, Run
from digline.core._values.bill import Bill
from digline.core._values.errors import did_you_mean
from digline.core._values.plain import as_bytes, plain
from digline.store._files import FORMAT, read, read_run, run_chunks, write_atomically

ROOT = Path(".digline")


@dataclass(frozen=True, kw_only=True)
class StoredRun:
    """What a listing needs, without reading the results. `status` is `unfinished` until they are stored."""

    id: str
    suite: str
    tenant: str
    environment: str
    started: datetime
    source: str
    audit: str | None = None
    spec: str | None = None
    rejudged_from: str | None = None
    status: str = "unfinished"
    counts: dict[str, int] = field(default_factory=dict)
    bill: Bill = field(default_factory=Bill)

    @property
    def folder(self) -> Path:
        return ROOT / self.tenant / "runs" / self.id

    @property
    def journal(self) -> Path:
        return self.folder / "journal.jsonl"

    def load(self, verdicts_only: bool = False) -> Run:
        if self.status == "unfinished":
            raise InputError(
                f"Run {self.id} has not finished. If it is no longer running, repeat its command with --resume; "
                "or name another run (see `digline list`)."
            )
        return read_run(self.folder / "run.json", verdicts_only)

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Keep any other process from resuming this run meanwhile."""
        from filelock import FileLock, Timeout

        private_folder(self.tenant, "runs")
        self.folder.mkdir(exist_ok=True)
        lock = FileLock(self.folder / "lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"Run {self.id} is still running in another process, so it cannot be resumed.") from None
        try:
            yield
        finally:
            lock.release()

    def begin(self) -> None:
        replace(self, status="unfinished", counts={})._describe()

    def finish(self, run: Run) -> None:
        write_atomically(self.folder / "run.json", run_chunks(run, "run"))
        counts = {str(status): number for status, number in run.counts.items()}
        replace(self, status="stopped" if run.stopped else run.status, counts=counts, bill=run.bill)._describe()

    def _describe(self) -> None:
        write_atomically(self.folder / "about.json", [as_bytes({"kind": "about", "format": FORMAT, **plain(self)})])


def private_folder(tenant: str, name: str) -> Path:
    """A folder for payload, which git ignores whatever the project's own rules say."""
    folder = ROOT / tenant / name
    if not (folder / ".gitignore").exists():
        write_atomically(folder / ".gitignore", [b"*\n"])
    return folder


def stored_runs(tenant: str | None = None, suite: str | None = None) -> list[StoredRun]:
    """Oldest first. `suite` is a suite's name, or the file that it was run from."""
    found = [read(path, StoredRun, "about") for path in ROOT.glob("*/runs/*/about.json")]
    return sorted(
        (
            run
            for run in found
            if tenant in (None, run.tenant) and (suite in (None, run.suite) or Path(run.source) == source_of(suite))
        ),
        key=lambda run: (run.started, len(run.id), run.id),
    )


def source_of(file: str | Path | None) -> Path:
    """A file's name as it is stored: relative to the working directory, where it lies inside."""
    path = Path(file or "").resolve()
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def find(name: str | None, tenant: str | None = None, suite: str | None = None) -> list[StoredRun]:
    """The run with this id or the start of it, else the latest. An audit gives one run for each target."""
    runs = stored_runs(tenant, suite)
    if not runs:
        raise InputError(_nothing(tenant, suite))
    if name is not None:
        ids = [run.id for run in runs]
        runs = [run for run in runs if name in (run.id, run.audit)] or [run for run in runs if run.id.startswith(name)]
        if not runs:
            raise InputError(f"There is no run {name!r}; see `digline list`." + did_you_mean(name, ids))
        if len({run.audit or run.id for run in runs}) > 1:
            raise InputError(f"{name!r} is the start of {len(runs)} runs' ids. Give more of it; see `digline list`.")
        return runs
    for option, names in (("tenant", {run.tenant for run in runs}), ("suite", {run.suite for run in runs})):
        if len(names) > 1:
            raise InputError(
                f"Which {option}? There are runs of {', '.join(sorted(names))}. Add --{option}, or a run's id."
            )
    latest = runs[-1]
    return [run for run in runs if run is latest or (run.audit is not None and run.audit == latest.audit)]


def _nothing(tenant: str | None, suite: str | None) -> str:
    if every := stored_runs():
        asked = " and ".join(f"{kind} {name!r}" for kind, name in (("tenant", tenant), ("suite", suite)) if name)
        known = sorted({f"{run.tenant}/{run.suite}" for run in every})
        return f"There is no stored run of {asked}. There are runs of (tenant/suite): {', '.join(known)}."
    return no_runs_here()


def no_runs_here() -> str:
    above = next((folder for folder in Path.cwd().parents if (folder / ROOT).is_dir()), None)
    step = f"There are some in {above}: run this there." if above else "Run a suite first, or change to its folder."
    return f"There are no stored runs in {Path.cwd()}. {step}"
