"""One attempt at a run, being written to its folder."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from digline.calls import Call, Entry, LineFile
from digline.core import Case, CaseResult, InputError, Run
from digline.core.values import UNFINISHED, LazyResults, StoredRun
from digline.store._about import as_begun, as_finished, read_about, write_about
from digline.store._journal import Journal, JournalReader
from digline.store._results import ResultWriter
from digline.store._run_files import write_run

JOURNAL = "journal.jsonl"


class Recording:
    """Takes a run's calls and results as they come. Get one from `Store.recording`.

    Attributes:
        stored: The run's summary, which has its figures once it is finished.
    """

    def __init__(
        self,
        folder: Path,
        stored: StoredRun,
        texts: LineFile,
        cases: Iterable[Case],
        earlier: JournalReader,
        is_sealed: bool,
    ) -> None:
        """`earlier` is the run's own journal, or another run's to start from. `is_sealed` is as for `Store`."""
        self._is_sealed = is_sealed
        self.stored = as_begun(stored)
        self._folder = folder
        self._texts = texts.path
        self._cases = {case.id: case for case in cases}
        if earlier.path != folder / JOURNAL:
            self._copy(earlier, texts)
            earlier = JournalReader(folder / JOURNAL, texts.path)
        self._earlier = earlier
        if not _is_finished(folder):
            write_about(folder, self.stored)
        with ExitStack() as opened:
            self._journal = opened.enter_context(closing(Journal(folder / JOURNAL, texts)))
            self._writer = opened.enter_context(closing(ResultWriter(folder, texts)))
            self._opened = opened.pop_all()

    def _copy(self, entries: JournalReader, texts: LineFile) -> None:
        partial = self._folder / f".{JOURNAL}.part"
        partial.unlink(missing_ok=True)
        with closing(Journal(partial, texts)) as journal:
            for entry in entries:
                journal.append(entry, self._case_of(entry))
        partial.replace(self._folder / JOURNAL)

    def _case_of(self, entry: Entry) -> Case | None:
        return self._cases.get(entry.case) if isinstance(entry, Call) else None

    @property
    def earlier(self) -> Iterator[Entry]:
        """The entries that the journal held when this attempt began, read as they are asked for."""
        return iter(self._earlier)

    def append(self, entry: Entry) -> None:
        """Write an entry to the journal. Raises `OSError` if it cannot."""
        self._journal.append(entry, self._case_of(entry))

    def add(self, index: int, result: CaseResult) -> None:
        """Store the result of the case at this position. They may come in any order, and the last for one wins.

        It never raises for a full disk: `finish` does.
        """
        self._writer.add(index, result)

    def results(self) -> LazyResults:
        """What has been added so far, in order of position. It stays readable after the recording ends."""
        return self._writer.results()

    def finish(self, run: Run) -> None:
        """Store the run, in place of any earlier attempt's. Raises `OSError` if it cannot."""
        if self._is_sealed:
            write_about(self._folder, self.stored)
        write_run(self._folder, run, self._writer.flushed(run.results), self._texts)
        if not self._is_sealed:
            self.stored = as_finished(self.stored, run)
            write_about(self._folder, self.stored)

    def close(self) -> None:
        self._opened.close()


def _is_finished(folder: Path) -> bool:
    try:
        return read_about(folder).status != UNFINISHED
    except InputError:
        return False
