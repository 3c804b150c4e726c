"""A project's stored runs, baselines and caches."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from digline.calls import Ledger, LineFile, Seen
from digline.core import Case, InputError, Run
from digline.core.values import (
    UNFINISHED,
    History,
    Label,
    PerimeterRecord,
    Pruned,
    StoredRun,
    did_you_mean,
    is_whole,
    merged,
)
from digline.store import upgrade
from digline.store._about import as_finished, read_about, summarised_again, write_about
from digline.store._baselines import (
    new_baseline,
    next_baseline,
)
from digline.store._files import NewerFormat, write_atomically
from digline.store._journal import Journal, JournalReader
from digline.store._labels import add_labels, read_labels
from digline.store._layout import FOLDER, Layout
from digline.store._outputs import Outputs
from digline.store._promotions import mark_cases_promoted, mark_promoted, restored, runs_behind, with_answers
from digline.store._pruning import prune
from digline.store._recording import JOURNAL, Recording
from digline.store._results import RESULTS, Follower
from digline.store._run_files import read_run, rewrite_head

if TYPE_CHECKING:
    from digline.calls import Cache

log = logging.getLogger("digline")

_REFUSED = "refused-since"
_TIME_IN_AN_ID = len("20260101-120000")


class Store:
    """The runs, baselines and caches of one project.

    Args:
        root: The project's folder. Everything is kept in its `.digline`, and relative paths start from it.
        is_sealed: Whether this is a suite's child process. Its runs stay unfinished until the caller has seen the last
            process end, and calls `finish_sealed`.

    Attributes:
        layout: Where each thing is kept.
        outputs: Writes the files that the user asks for.
    """

    def __init__(self, root: Path | str, *, is_sealed: bool = False) -> None:
        self._is_sealed = is_sealed
        self.root = Path(root).resolve()
        self.layout = Layout(self.root / FOLDER)
        self.outputs = Outputs(self.layout)
        self._damaged: set[Path] = set()
        self._open_texts: dict[Path, LineFile] = {}

    def runs(self, tenant: str | None = None, suite: str | None = None, *, side_runs: bool = False) -> list[StoredRun]:
        """Oldest first, and with the `side_runs` only if asked. `suite` is a name, or the file that it was run from.

        A run whose summary is damaged is left out, and named in a warning.
        """
        runs = self._listed(tenant, suite, side_runs)
        by_baseline: dict[Path, list[tuple[StoredRun, Path]]] = {}
        for run in runs:
            path = self.layout.baseline(run.tenant, run.suite, run.spec)
            by_baseline.setdefault(path, []).append((run, self.layout.run_folder(run)))
        promoted = {folder for path, candidates in by_baseline.items() for folder in runs_behind(path, candidates)}
        return [replace(run, is_baseline=True) if self.layout.run_folder(run) in promoted else run for run in runs]

    def find(self, name: str | None = None, tenant: str | None = None, suite: str | None = None) -> list[StoredRun]:
        """The run with this id or the start of it, else the latest. An experiment gives one run for each target.

        A side run is never the latest. Their `is_baseline` is not worked out.
        """
        runs = self._listed(tenant, suite, side_runs=name is not None)
        if not runs:
            raise InputError(self._why_none(tenant, suite))
        return _latest(runs) if name is None else _named(runs, name)

    def _listed(self, tenant: str | None, suite: str | None, side_runs: bool = False) -> list[StoredRun]:
        found = [run for folder in self.layout.run_folders(tenant) if (run := self._about(folder))]
        found = [run for run in found if side_runs or not run.purpose]
        if suite is not None:
            source = self.layout.relative(suite)
            found = [run for run in found if run.suite == suite or Path(run.source) == source]
        return sorted(found, key=lambda run: (run.started.timestamp(), len(run.id), run.id))

    def _about(self, folder: Path) -> StoredRun | None:
        try:
            stored = read_about(folder)
        except NewerFormat:
            raise
        except InputError as error:
            # Without the file, the run is only just starting or has just been pruned.
            if (folder / "about.json").exists() and folder not in self._damaged:
                self._damaged.add(folder)
                log.warning(f"Run {folder.name} is left out: {error} Or delete its folder.")
            return None
        self._damaged.discard(folder)
        # A run's folder may have been copied or moved, and it is the one at hand that must be read or removed.
        return replace(stored, id=folder.name, tenant=folder.parent.parent.name)

    def load(self, stored: StoredRun | Run) -> Run:
        """The finished run of a summary, whose results are read as they are needed. A `Run` is given back."""
        if isinstance(stored, Run):
            return stored
        if stored.status == UNFINISHED:
            raise InputError(
                f"Run {stored.id} has not finished. If it is no longer running, repeat its command with --resume; "
                "or name another run (see `digline list`)."
            )
        return read_run(self.layout.run_folder(stored) / "run.json")

    def follower(self, stored: StoredRun) -> Follower:
        """A reader of a run's latest results, whether it is finished or not."""
        return Follower(self.layout.run_folder(stored) / RESULTS, self.layout.texts(stored))

    def journal(self, stored: StoredRun) -> JournalReader:
        """The entries of a run's journal, whether the run is finished or not."""
        return JournalReader(self.layout.run_folder(stored) / JOURNAL, self.layout.texts(stored))

    def perimeter_of(self, run: StoredRun | Run) -> PerimeterRecord | None:
        """What a run saw at its perimeter, whether it is finished or not."""
        if isinstance(run, Run):
            return run.perimeter
        return merged(*(entry.perimeter for entry in self.journal(run) if isinstance(entry, Seen)))

    def with_bill(self, stored: StoredRun) -> StoredRun:
        """A summary with what the run has cost so far. Until a run is finished, only its journal says."""
        if stored.status == UNFINISHED:
            with suppress(InputError, OSError):  # The cost is then unknown.
                ledger = Ledger()
                ledger.restore(self.journal(stored))
                return replace(stored, bill=ledger.bill)
        return stored

    def finish_sealed(self, run: Run, late: PerimeterRecord | None) -> Run:
        """Finish a run that a child process stored, and give it with its results.

        `late` is what was seen at the perimeter while that process ended.
        """
        folder = self.layout.run_folder(run)
        stored, run = read_about(folder), read_run(folder / "run.json")
        run = replace(run, perimeter=merged(run.perimeter, late))
        with self.layout.claim(stored), self._texts(stored) as texts:
            if late is not None:
                with closing(Journal(folder / JOURNAL, texts)) as journal:
                    journal.append(Seen(late))
                rewrite_head(folder, run)
            write_about(folder, as_finished(stored, run))
        return run

    def history(self, runs: Sequence[StoredRun]) -> History:
        """Those of these runs that are finished and not partial, with their assertions' figures."""
        whole = [
            summarised_again(run, self.layout.run_folder(run)) if upgrade.lacks_figures(run) else run
            for run in runs
            if run.status != UNFINISHED and not run.partial
        ]
        return History(tuple(whole), len(runs) - len(whole))

    def read_file(self, path: Path | str) -> Run:
        """The run in a redacted run's or a baseline's file, or in a stored run's `run.json`."""
        return read_run(self.root / path)

    def cache(self, tenant: str) -> "Cache":
        """The tenant's cache of replies, open. The caller closes it."""
        from digline.calls import Cache

        file = self.layout.private_folder(tenant, "cache") / "replies.sqlite"
        file.touch(0o600)  # SQLite gives its other files this one's permissions.
        return Cache(file)

    def labels(self, run: StoredRun | Run) -> list[Label]:
        """People's labels of the answers of a run's suite, in whichever run: each reviewer's latest of each answer."""
        return read_labels(self.layout.labels(run))

    def add_labels(self, run: StoredRun | Run, labels: Iterable[Label]) -> None:
        """Keep labels with a run's suite. They are on the disk when this returns."""
        self.layout.private_folder(run.tenant, "labels")
        add_labels(self.layout.labels(run), labels)

    def baseline(self, tenant: str, suite: str, spec: str | None = None, near: Path | None = None) -> Run:
        """A suite's baseline. If its run is here, it has that run's id, date, commit and withheld fingerprints.

        `near` is the suite's file, near which the baseline may be if this is the wrong folder.
        """
        path = self.layout.baseline(tenant, suite, spec)
        if path.exists():
            return restored(path, self.layout.run_folders(tenant))
        which = f"{suite!r} on {spec}" if spec else repr(suite)
        inside = path.relative_to(self.root)
        for folder in (*(self.root / (near or "")).resolve().parents, *self.root.parents):
            if (folder / inside).exists():
                raise InputError(f"There is no baseline for {which} in {self.root}. It is in {folder}: run this there.")
        raise InputError(
            f"There is no baseline for {which} yet ({inside}). `digline promote` makes one of a stored run."
        )

    def with_answers(self, baseline: Run) -> Run:
        """The stored run that a baseline or a redacted run was made from, or else the baseline itself."""
        if not baseline.redacted or not baseline.id:
            return baseline
        if any(result.promoted_alone for result in baseline.outline):
            path = self.layout.baseline(baseline.tenant, baseline.suite, baseline.spec)
            return with_answers(path, self.layout.run_folders(baseline.tenant)) or baseline
        stored = [run for run in self._listed(baseline.tenant, None) if run.id == baseline.id]
        return self.load(stored[0]) if stored else baseline

    def promote(self, run: Run, cases: Sequence[str] = ()) -> Path:
        """Make a run, or only these cases of it, the baseline of its suite and target, and give the baseline's file."""
        self.next_baseline(run, cases)  # Before a folder is made for a tenant whose name may be a path.
        path, folder = self.layout.baseline(run.tenant, run.suite, run.spec), self.layout.run_folder(run)
        with self.layout.locked(run.tenant) as scratch:
            baseline = self.next_baseline(run, cases)  # Again: another process may have promoted cases meanwhile.
            with new_baseline(baseline, path, scratch) as draft:
                if cases:
                    mark_cases_promoted(run, cases, path, draft, self.layout.run_folders(run.tenant))
                elif (folder / "about.json").exists():
                    mark_promoted(folder, draft)
        return path

    def next_baseline(self, run: Run, cases: Sequence[str] = ()) -> Run:
        """What `promote` would write. Raises `InputError` if it would refuse."""
        return next_baseline(self.layout.baseline(run.tenant, run.suite, run.spec), run, cases)

    @contextmanager
    def recording(
        self, stored: StoredRun, *, carry_over: StoredRun | None = None, cases: Iterable[Case] = ()
    ) -> Iterator[Recording]:
        """Claim a run's folder, new or not, and record an attempt in it.

        A run that is finished stays as it is until this attempt's `finish` replaces it.

        Args:
            stored: The run to make or resume.
            carry_over: Another run, whose journal this new one starts from. It is left untouched.
            cases: The suite's cases, so that a document is recognised where a reply repeats it.
        """
        layout, folder = self.layout, self.layout.run_folder(stored)
        with ExitStack() as stack:
            with layout.locked(stored.tenant):
                layout.private_folder(stored.tenant, "runs")
                folder.mkdir(0o700, exist_ok=True)
                stack.enter_context(layout.claim(stored))
                origin = stored if carry_over is None or (folder / JOURNAL).exists() else carry_over
                earlier = self.journal(origin)
                texts = stack.enter_context(self._texts(stored))
                recording = stack.enter_context(
                    closing(Recording(folder, stored, texts, cases, earlier, self._is_sealed))
                )
            yield recording

    @contextmanager
    def _texts(self, stored: StoredRun) -> Iterator[LineFile]:
        """The file of a run's long texts. The recordings of an experiment that are open together share it."""
        path = self.layout.texts(stored)
        if stored.experiment is not None:
            self.layout.private_folder(stored.tenant, "texts")
        texts = self._open_texts.get(path)
        if texts is None or not texts.retain():
            texts = self._open_texts[path] = LineFile(path)
        with closing(texts):
            yield texts

    def note_gate(self, run: Run, verdict: str, *, overwrite: bool = True) -> None:
        """Record a comparison's status in its run's summary. A run that is not stored here is ignored.

        Without `overwrite`, a verdict that the run has already is kept.
        """
        folder = self.layout.run_folder(run)
        stored = self._about(folder) if run.id else None
        if stored is not None and stored.status != UNFINISHED and (overwrite or stored.gate is None):
            with suppress(OSError):  # The comparison is still given if it cannot be recorded.
                write_about(folder, replace(stored, gate=verdict))

    def note_refusal(self, suite: str | Path) -> None:
        """Record on a suite's latest runs that a later one was asked for and not made. `suite` is its name or file.

        If the suite has no runs, its name may be a typo or new, so the project's latest run is marked instead.
        """
        with suppress(OSError, InputError):  # The refusal itself is what the user must see.
            own = self._listed(None, str(suite))
            latest = {(run.tenant, run.suite): run for run in own or self._listed(None, None)[-1:]}
            for run in latest.values():
                write_atomically(self.layout.run_folder(run) / _REFUSED, [b"own" if own else b"other"])

    def clear_refusal(self, run: Run) -> None:
        """Remove what `note_refusal` recorded on a run that has since been resumed."""
        (self.layout.run_folder(run) / _REFUSED).unlink(missing_ok=True)

    def check_current(self, runs: Sequence[StoredRun], *, was_named: bool) -> None:
        """Raise `InputError` if a run after these, which `find` gave as the latest, was refused or cannot be read.

        If their suite `was_named`, a refusal counts only if it was of that suite.
        """
        for run in runs:
            folder, name = self.layout.run_folder(run), run.experiment or run.id
            note = folder / _REFUSED
            if note.exists() and not (was_named and note.read_bytes() == b"other"):
                raise InputError(
                    f"The last run was refused or broke off, so there is no result for today's code. Run it again, "
                    f"or name the earlier run to use that: {name}."
                )
            for other in self._damaged:
                is_as_new = other.name[:_TIME_IN_AN_ID] >= name[:_TIME_IN_AN_ID]
                if is_as_new and other.parent == folder.parent and other.exists():
                    raise InputError(
                        f"Run {other.name} may be the latest, and cannot be read. Restore or delete its folder, "
                        f"or name the earlier run to use that: {name}."
                    )

    def prune(self, keep: int, tenant: str | None = None, suite: str | None = None, dry_run: bool = False) -> Pruned:
        """Remove all but the newest runs of each suite, as `Workspace.prune` describes."""
        if not is_whole(keep) or keep < 0:
            raise InputError(f"The number of runs to keep must be a whole number, 0 or more, got {keep!r}.")
        wanted = self._listed(tenant, suite, side_runs=True)
        if not wanted and (tenant or suite):
            raise InputError(self._why_none(tenant, suite))
        pruned = Pruned(dry_run=dry_run)
        for name in sorted({run.tenant for run in wanted}):
            suites = {run.suite for run in wanted if run.tenant == name}
            with self.layout.locked(name) as scratch:
                runs = self.runs(name, side_runs=True)
                pruned += prune(self.layout, name, runs, suites, keep, None if dry_run else scratch)
        return pruned

    def no_runs_here(self) -> str:
        """What to tell someone whose project has no stored runs."""
        above = next((folder for folder in self.root.parents if (folder / FOLDER).is_dir()), None)
        step = f"There are some in {above}: run this there." if above else "Run a suite first, or change to its folder."
        return f"There are no stored runs in {self.root}. {step}"

    def _why_none(self, tenant: str | None, suite: str | None) -> str:
        every = self._listed(None, None)
        if not every:
            return self.no_runs_here()
        asked = " and ".join(f"{kind} {name!r}" for kind, name in (("tenant", tenant), ("suite", suite)) if name)
        known = sorted({f"{run.tenant}/{run.suite}" for run in every})
        return f"There is no stored run of {asked}. There are runs of (tenant/suite): {', '.join(known)}."


def _named(runs: Sequence[StoredRun], name: str) -> list[StoredRun]:
    """The run, or the experiment's runs, whose id is `name` or starts with it."""
    found = [run for run in runs if name in (run.id, run.experiment)]
    found = found or [run for run in runs if run.id.startswith(name)]
    if not found:
        ids = [run.id for run in runs]
        raise InputError(f"There is no run {name!r}; see `digline list`." + did_you_mean(name, ids))
    if len({run.experiment or run.id for run in found}) > 1:
        raise InputError(f"{name!r} is the start of {len(found)} runs' ids. Give more of it; see `digline list`.")
    return found


def _latest(runs: Sequence[StoredRun]) -> list[StoredRun]:
    """The last of these runs, with the rest of its experiment. They must all be of one tenant and suite."""
    for option, names in (("tenant", {run.tenant for run in runs}), ("suite", {run.suite for run in runs})):
        if len(names) > 1:
            raise InputError(
                f"Which {option}? There are runs of {', '.join(sorted(names))}. Add --{option}, or a run's id."
            )
    last = runs[-1]
    if last.experiment is None:
        return [last]
    return [run for run in runs if run.experiment == last.experiment]
