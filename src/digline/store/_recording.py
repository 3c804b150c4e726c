"""One attempt at a run, being written to its folder."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from digline.calls._journal import Journal, read_journal
from digline.calls._record import Entry
from digline.core import CaseResult, Run
from digline.store._about import StoredRun, as_begun, as_finished, write_about
from digline.store._files import run_chunks, write_atomically


class Recording:
    """Takes a run's calls and results as they come. Get one from `Store.recording`.

    Attributes:
        stored: The run's summary, which has its figures once it is finished.
    """

    def __init__(self, folder: Path, stored: StoredRun, carry_over: Path | None) -> None:
        self.stored = as_begun(stored)
        self._folder = folder
        path = folder / "journal.jsonl"
        if carry_over is not None and (carry_over / path.name).exists() and not path.exists():
            shutil.copyfile(carry_over / path.name, path)
        self._earlier = list(read_journal(path)) if path.exists() else []
        if not (folder / "run.json").exists():
            write_about(folder, self.stored)
        self._journal = Journal(path)
        self._results: dict[int, CaseResult] = {}

    @property
    def earlier(self) -> Iterator[Entry]:
        """The entries that the journal held when this attempt began."""
        return iter(self._earlier)

    def append(self, entry: Entry) -> None:
        """Write an entry to the journal. Raises `OSError` if it cannot."""
        self._journal.append(entry)

    def add(self, index: int, result: CaseResult) -> None:
        """Store the result of the case at this position. They may come in any order, and the last for one wins.

        It never raises for a full disk: `finish` does.
        """
        self._results[index] = result

    def results(self) -> Sequence[CaseResult]:
        """What has been added so far, in order of position. It stays readable after the recording ends."""
        return tuple(self._results[index] for index in sorted(self._results))

    def finish(self, run: Run) -> None:
        """Store the run, in place of any earlier attempt's. Raises `OSError` if it cannot."""
        write_atomically(self._folder / "run.json", run_chunks(run, "run"))
        self.stored = as_finished(self.stored, run)
        write_about(self._folder, self.stored)

    def note_gate(self, verdict: str) -> None:
        """Record what `--compare` found of the finished run: `not worse`, `worse` or `incomplete`."""
        self.stored = replace(self.stored, gate=verdict)
        write_about(self._folder, self.stored)

    def close(self) -> None:
        self._journal.close()
