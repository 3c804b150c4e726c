"""A run's results on disk: written as they finish, read one at a time, and outlined without their payload."""

import json
import mmap
from array import array
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, overload

from digline.calls import Address, LineFile, as_address, numbers_in, pack, read_line, unpack
from digline.core import Case, CaseResult, InputError, Verdict
from digline.core.values import STATUSES, LazyResults
from digline.store._rebuild import rebuild

Place = Address | CaseResult
"""A result's address, or the result itself if it could not be written."""

T = TypeVar("T", bound=Hashable)

RESULTS = "results.jsonl"
_NOT_STORED = -1
_MOST_SHARED = 4096
_NOTHING: dict[str, Any] = {}
_UNREADABLE = (OSError, ValueError, TypeError, KeyError)


class Places:
    """Places by position. An address is held as its two numbers, which take a fifth of the memory of its text."""

    def __init__(self, places: Iterable[Place] = ()) -> None:
        self._offsets, self._checks = array("q"), array("q")
        self._unwritten: dict[int, CaseResult] = {}
        for index, place in enumerate(places):
            self[index] = place

    def __len__(self) -> int:
        return len(self._offsets)

    def __setitem__(self, index: int, place: Place) -> None:
        """Positions may be filled in any order. Only one that has been filled can be read."""
        gap = [_NOT_STORED] * (index + 1 - len(self))
        self._checks.extend(gap)
        self._offsets.extend(gap)
        if isinstance(place, CaseResult):
            self._unwritten[index], self._offsets[index] = place, _NOT_STORED
        else:
            self._offsets[index], self._checks[index] = numbers_in(place)

    def __getitem__(self, index: int) -> Place:
        offset = self._offsets[index]
        return self._unwritten[index % len(self)] if offset == _NOT_STORED else as_address(offset, self._checks[index])

    def __iter__(self) -> Iterator[Place]:
        return (self[index] for index in range(len(self)))


class StoredResults(LazyResults):
    """The results in a run's folder.

    Args:
        file: The file of results.
        texts: The file of their long texts.
        outline: Each result without its payload.
        places: Where each whole one is.
    """

    def __init__(self, file: Path, texts: Path, outline: Sequence[CaseResult], places: Places) -> None:
        self.file = file
        self.places = places
        self._texts = texts
        self._outline = tuple(outline)

    @property
    def outline(self) -> Sequence[CaseResult]:
        return self._outline

    def __len__(self) -> int:
        return len(self.places)

    @overload
    def __getitem__(self, index: int) -> CaseResult: ...

    @overload
    def __getitem__(self, index: slice) -> "StoredResults": ...

    def __getitem__(self, index: int | slice) -> "CaseResult | StoredResults":
        if isinstance(index, slice):
            places = Places(self.places[each] for each in range(len(self))[index])
            return StoredResults(self.file, self._texts, self._outline[index], places)
        return self._read(self.places[index])

    def __iter__(self) -> Iterator[CaseResult]:
        return map(self._read, self.places)

    def _read(self, place: Place) -> CaseResult:
        if isinstance(place, CaseResult):
            return place
        run = self.file.parent.name
        try:
            return rebuild(CaseResult, unpack(read_line(self.file, place), self._texts))
        except OSError as error:
            raise InputError(
                f"The answers of run {run} cannot be read from {error.filename}: {error.strerror}. "
                "If the run was pruned, use another."
            ) from None
        except (ValueError, TypeError) as error:
            raise InputError(f"Run {run} is damaged: {error}. Restore the file, or run it again.") from None


class ResultWriter:
    """Adds results to a run's folder. One that an earlier attempt stored is not stored again."""

    def __init__(self, folder: Path, texts: LineFile) -> None:
        self._file = LineFile(folder / RESULTS)
        self._texts = texts
        self._outliner = Outliner()
        self._outline: list[CaseResult | None] = []  # By position, with `None` where a case has no result yet.
        self._places = Places()

    def add(self, index: int, result: CaseResult) -> None:
        """A result that cannot be written is kept in memory, since it was paid for."""
        try:
            self._places[index] = self._write(result)
        except OSError:
            self._places[index] = result
        self._outline += [None] * (index + 1 - len(self._outline))
        self._outline[index] = self._outliner.outline(result)

    def results(self) -> StoredResults:
        """What has been added, in order of position."""
        outline = self._outline.copy()  # A run that was interrupted may still be adding one.
        places = Places(self._places[index] for index, result in enumerate(outline) if result)
        return StoredResults(self._file.path, self._texts.path, tuple(filter(None, outline)), places)

    def flushed(self, results: Sequence[CaseResult]) -> Iterator[tuple[CaseResult, Address]]:
        """Make sure that each of these is on the disk, and give its outline and address. Raises `OSError`."""
        if isinstance(results, StoredResults) and results.file == self._file.path:
            for outline, place in zip(results.outline, results.places, strict=True):
                yield outline, self._write(place) if isinstance(place, CaseResult) else place
        else:
            for result in results:
                yield self._outliner.outline(result), self._write(result)
        self._texts.sync()
        self._file.sync()

    def _write(self, result: CaseResult) -> Address:
        return self._file.put(pack(result, self._texts))

    def close(self) -> None:
        self._file.close()


class Outliner:
    """Makes one run's outline in little memory: cases with the same verdicts, as most are, share the objects."""

    def __init__(self) -> None:
        self._verdicts: dict[Hashable, tuple[Verdict, ...]] = {}
        self._values: dict[Any, Any] = {}

    def outline(self, result: CaseResult) -> CaseResult:
        """The result as `Run.outline` describes it."""
        case = result.case
        has_tags = case is not None and (case.label is not None or case.group is not None)
        return CaseResult(
            result.case_id,
            self._bare(result.verdicts),
            digest=result.digest,
            cluster=self._shared(result.cluster),
            severity=self._shared(result.severity),
            skipped=result.skipped,
            case=Case(case.id, _NOTHING, metadata=_NOTHING, label=case.label, group=self._shared(case.group))
            if case and has_tags
            else None,
            rules=self._shared(result.rules),
            question_mark=result.question_mark,
            promoted_alone=result.promoted_alone,
        )

    def compact(self, result: CaseResult) -> CaseResult:
        """An equal result, which takes less memory if it has no payload."""
        if result.case or result.responses or result.shuffled:
            return result
        if any(verdict.reason or verdict.metadata or verdict.repeats for verdict in result.verdicts):
            return result
        return self.outline(result)

    def _bare(self, verdicts: tuple[Verdict, ...]) -> tuple[Verdict, ...]:
        key = tuple(
            [
                (item.name, item.status, item.score, item.errored, item.not_run, *item.samples, *item.fields.items())
                for item in verdicts
            ]
        )
        bare = self._verdicts.get(key)
        if bare is None:
            bare = tuple(
                replace(item, reason="", metadata=_NOTHING, repeats=(), name=self._shared(item.name))
                for item in verdicts
            )
            if len(self._verdicts) < _MOST_SHARED:
                self._verdicts[key] = bare
        return bare

    def _shared(self, value: T) -> T:
        return self._values.setdefault(value, value)  # type: ignore[no-any-return]


class Follower:
    """Reads a run's `results` file, with its long `texts`, while it is being written. A case's last result counts.

    It passes over a line that is torn or still being written. The finished run is what is checked for damage.
    """

    def __init__(self, results: Path, texts: Path) -> None:
        self._results, self._texts = results, texts
        self._statuses: dict[str, str] = {}
        self._read_up_to = 0

    def counts(self) -> dict[str, int]:
        """The cases so far, by their worst verdict. Each call reads only what is new."""
        with suppress(FileNotFoundError), self._results.open("rb") as file:
            file.seek(self._read_up_to)
            while (line := file.readline()).endswith(b"\n"):
                self._read_up_to += len(line)
                with suppress(*_UNREADABLE):
                    data = json.loads(line)
                    found = (verdict["status"] for verdict in data["verdicts"])
                    self._statuses[str(data["case_id"])] = min(found, key=STATUSES.index, default="ungraded")
        return Counter(self._statuses.values())

    def latest(self, most: int) -> list[CaseResult]:
        """The results that were written last, the newest first."""
        found: dict[str, CaseResult] = {}
        if self._results.exists() and self._results.stat().st_size:
            with self._results.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                end = data.rfind(b"\n")
                while end > 0 and len(found) < most:
                    start = data.rfind(b"\n", 0, end)
                    with suppress(*_UNREADABLE):
                        result = rebuild(CaseResult, unpack(data[start + 1 : end], self._texts))
                        found.setdefault(result.case_id, result)
                    end = start
        return list(found.values())
