"""Where things are in a project's `.digline` folder, and the locks that let processes share it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from digline.core import InputError, Run
from digline.core.values import StoredRun
from digline.store._baselines import baseline_name
from digline.store._files import write_atomically

FOLDER = ".digline"

_PRIVATE_FOLDERS = ("runs", "texts", "cache", "labels", "scratch")
_OTHERS = 0o077


class Layout:
    """The paths under `home`, which is a `.digline` folder."""

    def __init__(self, home: Path) -> None:
        self.home = home
        for name in _PRIVATE_FOLDERS:  # An earlier release, or a copy, may have left them open.
            for folder in home.glob(f"*/{name}"):
                _make_private(folder)

    def relative(self, file: str | Path) -> Path:
        """A file's name as it is stored: relative to the project's folder, where it lies inside."""
        root = self.home.parent
        path = (root / file).resolve()
        return path.relative_to(root) if path.is_relative_to(root) else path

    def run_folders(self, tenant: str | None = None) -> list[Path]:
        tenants = [folder for folder in self.home.glob("*") if tenant in (None, folder.name)]
        return [run for folder in tenants for run in folder.glob("runs/*") if run.is_dir()]

    def run_folder(self, run: StoredRun | Run) -> Path:
        """Where a run is kept."""
        return self.home / run.tenant / "runs" / run.id

    def texts(self, run: StoredRun | Run) -> Path:
        """The file of a run's long texts, which the runs of an experiment share."""
        if run.experiment is None:
            return self.run_folder(run) / "texts.jsonl"
        return self.home / run.tenant / "texts" / f"{run.experiment}.jsonl"

    def shared_texts(self, tenant: str) -> list[Path]:
        """The files of long texts of a tenant's experiments. Each is named after its experiment."""
        return list((self.home / tenant / "texts").glob("*.jsonl"))

    def baseline(self, tenant: str, suite: str, spec: str | None = None) -> Path:
        """Where the baseline of a suite, or of one of its named targets, belongs."""
        return self.home / tenant / "baselines" / baseline_name(suite, spec)

    def labels(self, run: StoredRun | Run) -> Path:
        """The file of labels that all the runs of a suite share."""
        return (self.home / run.tenant / "labels" / baseline_name(run.suite, None)).with_suffix(".jsonl")

    def opened_files(self, tenant: str, suite: str) -> Path:
        """The record of the project's files that a suite's code has read.

        It lies among the runs, so that it is kept, copied and removed with their journals.
        """
        return (self.home / tenant / "runs" / baseline_name(suite, None)).with_suffix(".opened")

    def private_folder(self, tenant: str, name: str) -> Path:
        """A folder that only this user can enter, and that git ignores whatever the project's own rules say.

        It is made if need be.
        """
        folder = self.home / tenant / name
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if not (folder / ".gitignore").exists():
            write_atomically(folder / ".gitignore", [b"*\n"])
        return folder

    @contextmanager
    def locked(self, tenant: str) -> Iterator[Path]:
        """Wait until no other process is starting, promoting or pruning a run of the tenant, and keep them waiting.

        Gives a folder for files that are not yet, or no longer, in their place.
        """
        from filelock import FileLock

        scratch = self.private_folder(tenant, "scratch")
        with FileLock(scratch / "lock"):
            yield scratch

    @contextmanager
    def claim(self, stored: StoredRun) -> Iterator[None]:
        """Keep any other process from resuming or removing a run. Raises `InputError` if one has claimed it."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.run_folder(stored) / "lock", blocking=False, thread_local=False)
        try:
            held = lock.acquire()
        except Timeout:
            raise InputError(f"Run {stored.id} is still running in another process, so it cannot be resumed.") from None
        with held:
            yield

    def is_claimed(self, stored: StoredRun) -> bool:
        try:
            with self.claim(stored):
                return False
        except InputError:
            return True


def _make_private(folder: Path) -> None:
    """If other users have any permission on a folder, take it away from the folder and from all that it holds."""
    with suppress(OSError):  # It is not there, or is not this user's to change.
        if folder.stat().st_mode & _OTHERS:
            for path in (folder, *(path for path in folder.rglob("*") if not path.is_symlink())):
                path.chmod(path.stat().st_mode & ~_OTHERS)
