"""An append-only file of a run's calls: each request before it is sent, and each reply as it comes."""

import json
import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from digline.calls import (
    TOOL_STARTED,
    Call,
    Entry,
    LineFile,
    Lost,
    Replayed,
    Seen,
    Sent,
    Side,
    has_checksum,
    is_intact,
    json_line,
    open_privately,
    pack,
    unpack,
    with_checksum,
    write_all,
)
from digline.core import InputError
from digline.core.values import newer_format
from digline.store import upgrade
from digline.store._files import FORMAT, validated

_NOT_A_REQUEST = "other"


def _tally_of(journal: Path) -> Path:
    """The file that counts a journal's lines by kind, so that a missing line is noticed, even a last one."""
    return journal.with_name("tally.json")


def _counted_as(entry: Entry) -> str | None:
    """What the tally counts a line as. Replies are not counted: a lost one shows as a request with no answer."""
    if isinstance(entry, Sent):
        return entry.sent
    is_a_tools_start = isinstance(entry, Call) and entry.reply == TOOL_STARTED
    return _NOT_A_REQUEST if is_a_tools_start or isinstance(entry, Seen) else None


@lru_cache(maxsize=16)
def _request_line(side: Side, usd: float | None) -> bytes:
    return with_checksum(json_line(Sent(side, usd)))


def _read_tally(journal: Path) -> Counter[str]:
    """A journal's tally, or an empty one if it is missing or damaged. The journal can be read without it."""
    with suppress(OSError):
        line = _tally_of(journal).read_bytes().partition(b"\n")[0]
        if is_intact(line):
            return Counter({name: count for name, count in json.loads(line).items() if name != "crc"})
    return Counter()


class Journal:
    """JSON Lines: a header for each attempt, then one entry a line. A line reaches the operating system in one
    unbuffered write, after its long texts, so a killed process loses nothing. It reaches the disk within a second."""

    def __init__(self, path: Path, texts: LineFile) -> None:
        self._texts = texts
        self._closed = threading.Event()
        self._syncer = threading.Thread(target=self._sync, name="digline-journal", daemon=True)
        self._tally = _read_tally(path) if path.exists() else Counter()
        header = json_line({"kind": "journal", "format": FORMAT})
        with ExitStack() as opened:
            self._file = opened.enter_context(open(path, "ab", buffering=0, opener=open_privately))
            _tally_of(path).touch(0o600)
            self._tally_file = opened.enter_context(_tally_of(path).open("r+b", buffering=0))
            # The last line may be torn, so a journal that is reopened starts a new one.
            self._write(b"\n" + header if self._file.tell() else header)
            self._opened = opened.pop_all()
        self._syncer.start()

    def append(self, entry: Entry, case: Any = None) -> None:
        """Write an entry. `case` is the one that it is about, whose documents its reply may repeat."""
        if isinstance(entry, Sent):
            self._write(_request_line(entry.sent, entry.usd))
        else:
            self._write(with_checksum(pack(entry, self._texts, case)))
        if name := _counted_as(entry):
            self._tally[name] += 1
            self._tally_file.seek(0)
            self._tally_file.write(with_checksum(json_line(self._tally)))

    def _write(self, line: bytes) -> None:
        write_all(self._file.fileno(), line)

    def _sync(self) -> None:
        closed = False
        while not closed:
            closed = self._closed.wait(1)
            with suppress(OSError):
                self._texts.sync()
                os.fsync(self._file.fileno())

    def close(self) -> None:
        self._closed.set()
        self._syncer.join()
        self._opened.close()


class JournalReader:
    """The entries that a journal held when this was made. Raises `InputError` for one from a newer digline."""

    def __init__(self, path: Path, texts: Path) -> None:
        self.path = path
        self._texts = texts
        self._size = path.stat().st_size if path.exists() else 0
        self._tally = _read_tally(path)
        self._formats = {offset: found for offset, line in self._lines() if (found := _format_in(line))}
        if (newest := max(self._formats.values(), default=0)) > FORMAT:
            raise newer_format(path, newest, FORMAT)

    def __iter__(self) -> Iterator[Entry]:
        """Every intact entry, then a `Sent` for each lost request, and a `Lost` with the number of lost lines.

        A line torn by a crash or a full disk is no loss. Raises `InputError` if a loss could hide a breach.
        """
        missing, damaged, has_perimeter = self._tally.copy(), 0, False
        for offset, line in self._lines():
            if offset in self._formats or not line.strip():
                continue
            try:
                entry = self._entry(offset, line)
            except (ValueError, TypeError, RecursionError):
                damaged += line.endswith(b"\n") and offset + len(line) not in self._formats
                continue
            has_perimeter |= isinstance(entry, Seen)
            if isinstance(entry, Call) and entry.reply is not None:
                entry = Replayed.of(entry, self, offset)
            if not has_checksum(line):
                yield from upgrade.entries(entry)
                continue
            if name := _counted_as(entry):
                missing[name] -= 1
            yield entry
        missing = +missing
        if has_perimeter and missing[_NOT_A_REQUEST]:
            raise InputError(
                f"{self.path} is damaged, and may have lost what was seen at the perimeter. "
                "Restore it, or start a new run."
            )
        yield from (validated(Sent, {"sent": side}) for side in missing.elements() if side != _NOT_A_REQUEST)
        if lost := max(damaged, missing.total()):
            yield Lost(lost)

    def call_at(self, offset: int) -> Call:
        """The call on the line that starts at this byte."""
        with self.path.open("rb") as file:
            file.seek(offset)
            call = self._entry(offset, file.readline())
        assert isinstance(call, Call)
        return call

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        if not self._size:
            return
        offset = 0
        with self.path.open("rb") as file:
            while offset < self._size and (line := file.readline()):
                yield offset, line
                offset += len(line)

    def _entry(self, offset: int, line: bytes) -> Entry:
        """Raises `ValueError` or `TypeError` for a line that is not as it was written."""
        headers = (found for start, found in reversed(self._formats.items()) if start < offset)
        format = FORMAT if has_checksum(line) else next(headers, upgrade.PACKED_FROM)
        if format >= upgrade.CHECKED_FROM and not is_intact(line):
            raise ValueError("its checksum is wrong")
        try:
            data = unpack(line, self._texts) if format >= upgrade.PACKED_FROM else json.loads(line)
        except (OSError, ValueError, TypeError, AttributeError):
            # A reply whose text is lost was paid for all the same.
            data = {**json.loads(line), "reply": None}
        return validated(Entry, data)  # type: ignore[arg-type]


def _format_in(line: bytes) -> int:
    """The format that a header names, and 0 for any other line."""
    if b'"format"' not in line:
        return 0
    try:
        data = json.loads(line)
    except (ValueError, RecursionError):
        return 0
    is_header = isinstance(data, dict) and data.get("kind") == "journal" and type(data.get("format")) is int
    return data["format"] if is_header else 0
