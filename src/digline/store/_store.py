"""A project's `.digline` folder."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from digline.core import InputError, Run
from digline.core._values.errors import did_you_mean
from digline.store._about import UNFINISHED, StoredRun, read_about, write_about
from digline.store._baselines import baseline_name, check_promotable, write_baseline
from digline.store._files import read_run, write_atomically
from digline.store._recording import Recording

if TYPE_CHECKING:
    from digline.calls._cache import Cache

FOLDER = ".digline"

log = logging.getLogger("digline")


class Store:
    """The runs, baselines and caches of one project.

    Args:
        root: The project's folder. Everything is kept in its `.digline`, and relative paths start from it.
    """

    def __init__(self, root: Path | str) -> None:
        self.root = Path(root).resolve()
        self._home = self.root / FOLDER

    def runs(self, tenant: str | None = None, suite: str | None = None) -> list[StoredRun]:
        """Oldest first. `suite` is a suite's name, or the file that it was run from."""
        found = [read_about(path.parent) for path in self._home.glob("*/runs/*/about.json")]
        found = [run for run in found if tenant in (None, run.tenant)]
        if suite is not None:
            source = self.source_of(suite)
            found = [run for run in found if run.suite == suite or Path(run.source) == source]
        return sorted(found, key=lambda run: (run.started, len(run.id), run.id))

    def find(self, name: str | None = None, tenant: str | None = None, suite: str | None = None) -> list[StoredRun]:
        """The run with this id or the start of it, else the latest. An experiment gives one run for each target."""
        runs = self.runs(tenant, suite)
        if not runs:
            raise InputError(self._why_none(tenant, suite))
        return _latest(runs) if name is None else _named(runs, name)

    def source_of(self, file: str | Path) -> Path:
        """A file's name as it is stored: relative to the project's folder, where it lies inside."""
        path = (self.root / file).resolve()
        return path.relative_to(self.root) if path.is_relative_to(self.root) else path

    def folder(self, stored: StoredRun) -> Path:
        """Where a run is kept."""
        return self._home / stored.tenant / "runs" / stored.id

    def load(self, stored: StoredRun) -> Run:
        """A finished run. Its results are read as they are needed."""
        if stored.status == UNFINISHED:
            raise InputError(
                f"Run {stored.id} has not finished. If it is no longer running, repeat its command with --resume; "
                "or name another run (see `digline list`)."
            )
        return read_run(self.folder(stored) / "run.json")

    def read_file(self, path: Path | str) -> Run:
        """The run in a redacted run's or a baseline's file."""
        return read_run(self.root / path)

    def cache(self, tenant: str) -> "Cache":
        """The tenant's cache of replies, open. The caller closes it."""
        from digline.calls._cache import Cache

        return Cache(self._private_folder(tenant, "cache") / "replies.sqlite")

    def baseline_path(self, tenant: str, suite: str, spec: str | None = None) -> Path:
        """Where the baseline of a suite, or of one of its named targets, belongs."""
        return self._home / tenant / "baselines" / baseline_name(suite, spec)

    def baseline(self, tenant: str, suite: str, spec: str | None = None, near: Path | None = None) -> Run:
        """A suite's baseline. `near` is the suite's file, near which it may be if this is the wrong folder."""
        path = self.baseline_path(tenant, suite, spec)
        if path.exists():
            return read_run(path)
        which = f"{suite!r} on {spec}" if spec else repr(suite)
        inside = path.relative_to(self.root)
        for folder in (*(self.root / (near or "")).resolve().parents, *self.root.parents):
            if (folder / inside).exists():
                raise InputError(f"There is no baseline for {which} in {self.root}. It is in {folder}: run this there.")
        raise InputError(
            f"There is no baseline for {which} yet ({inside}). Run it without --compare, then `digline promote`."
        )

    def check_promotable(self, run: Run) -> None:
        """Raise `InputError` if `promote` would, so that an experiment's runs are promoted all or none."""
        check_promotable(run)

    def promote(self, run: Run) -> Path:
        """Make a run the baseline of its suite and target, and give the baseline's file."""
        self.check_promotable(run)
        path = self.baseline_path(run.tenant, run.suite, run.spec)
        write_baseline(run, path)
        return path

    @contextmanager
    def recording(self, stored: StoredRun, *, carry_over: StoredRun | None = None) -> Iterator[Recording]:
        """Claim a run's folder, new or not, and record an attempt in it.

        A run that is finished stays as it is until this attempt's `finish` replaces it.

        Args:
            stored: The run to make or resume.
            carry_over: Another run, whose journal this new one starts from. It is left untouched.
        """
        from filelock import FileLock, Timeout

        self._private_folder(stored.tenant, "runs")
        folder = self.folder(stored)
        folder.mkdir(exist_ok=True)
        lock = FileLock(folder / "lock", blocking=False, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"Run {stored.id} is still running in another process, so it cannot be resumed.") from None
        try:
            with closing(Recording(folder, stored, carry_over and self.folder(carry_over))) as recording:
                yield recording
        finally:
            lock.release()

    def note_gate(self, run: Run, verdict: str) -> None:
        """As `Recording.note_gate`, for a run whose recording has ended. One that is not stored here is ignored."""
        folder = self._home / run.tenant / "runs" / run.id
        if run.id and (folder / "about.json").exists():
            write_about(folder, replace(read_about(folder), gate=verdict))

    def no_runs_here(self) -> str:
        """What to tell someone whose project has no stored runs."""
        above = next((folder for folder in self.root.parents if (folder / FOLDER).is_dir()), None)
        step = f"There are some in {above}: run this there." if above else "Run a suite first, or change to its folder."
        return f"There are no stored runs in {self.root}. {step}"

    def _why_none(self, tenant: str | None, suite: str | None) -> str:
        every = self.runs()
        if not every:
            return self.no_runs_here()
        asked = " and ".join(f"{kind} {name!r}" for kind, name in (("tenant", tenant), ("suite", suite)) if name)
        known = sorted({f"{run.tenant}/{run.suite}" for run in every})
        return f"There is no stored run of {asked}. There are runs of (tenant/suite): {', '.join(known)}."

    def _private_folder(self, tenant: str, name: str) -> Path:
        """A folder for payload, which git ignores whatever the project's own rules say."""
        folder = self._home / tenant / name
        if not (folder / ".gitignore").exists():
            write_atomically(folder / ".gitignore", [b"*\n"])
        return folder


def _named(runs: list[StoredRun], name: str) -> list[StoredRun]:
    found = [run for run in runs if name in (run.id, run.experiment)]
    found = found or [run for run in runs if run.id.startswith(name)]
    if not found:
        raise InputError(f"There is no run {name!r}; see `digline list`." + did_you_mean(name, [r.id for r in runs]))
    if len({run.experiment or run.id for run in found}) > 1:
        raise InputError(f"{name!r} is the start of {len(found)} runs' ids. Give more of it; see `digline list`.")
    return found


def _latest(runs: list[StoredRun]) -> list[StoredRun]:
    for option, names in (("tenant", {run.tenant for run in runs}), ("suite", {run.suite for run in runs})):
        if len(names) > 1:
            raise InputError(
                f"Which {option}? There are runs of {', '.join(sorted(names))}. Add --{option}, or a run's id."
            )
    latest = runs[-1]
    if latest.experiment is None:
        return [latest]
    return [run for run in runs if run.experiment == latest.experiment]
