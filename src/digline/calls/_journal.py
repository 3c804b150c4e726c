"""An append-only file of a run's calls, written as each returns."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from digline.calls._record import Entry
from digline.core._values.errors import newer_format
from digline.core._values.plain import as_bytes

FORMAT = 1


class Journal:
    """JSON Lines: a header, then one entry a line. A line reaches the operating system in one unbuffered
    write, so a killed process loses nothing, and the disk within a second."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = path.open("ab", buffering=0)
        self._closed = threading.Event()
        self._syncer = threading.Thread(target=self._sync, name="digline-journal", daemon=True)
        # The last line may be torn, so a journal that is reopened starts a new one.
        self._write(b"\n" if self._file.tell() else as_bytes({"kind": "journal", "format": FORMAT}) + b"\n")
        self._syncer.start()

    def append(self, entry: Entry) -> None:
        self._write(as_bytes(entry) + b"\n")

    def _write(self, line: bytes) -> None:
        while line:
            line = line[self._file.write(line) :]

    def _sync(self) -> None:
        closed = False
        while not closed:
            closed = self._closed.wait(1)
            with suppress(OSError):
                os.fsync(self._file.fileno())

    def close(self) -> None:
        self._closed.set()
        self._syncer.join()
        self._file.close()


def read_journal(path: Path) -> Iterator[Entry]:
    """Every whole entry. A line torn by a crash or a full disk is passed over."""
    from pydantic import TypeAdapter

    entries = TypeAdapter[Entry](Entry)
    with path.open("rb") as file:
        for line in file:
            try:
                data = json.loads(line)
            except ValueError:
                continue
            if data.get("format", FORMAT) != FORMAT:
                raise newer_format(path, data["format"], FORMAT)
            if "format" not in data:
                yield entries.validate_python(data)
