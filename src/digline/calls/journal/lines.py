"""An append-only file in which each line is stored once, and found again by its address."""

import os
import threading
from collections import defaultdict
from hashlib import blake2b
from pathlib import Path

Address = str
"""`OFFSET:CHECK`: where a line starts, and the start of its fingerprint."""

_FINGERPRINT_BYTES = 12
_OFFSET_BYTES = 6
_BUCKETS = 4096


class Damaged(ValueError):
    """What is stored is not what was written."""


def _fingerprint(line: bytes) -> bytes:
    return blake2b(line, digest_size=_FINGERPRINT_BYTES).digest()


def _address(offset: int, fingerprint: bytes) -> Address:
    return as_address(offset, int.from_bytes(fingerprint[:4]))


def as_address(offset: int, check: int) -> Address:
    return f"{offset}:{check:08x}"


def numbers_in(address: Address) -> tuple[int, int]:
    """The offset and the check that `as_address` was given."""
    offset, _, check = address.partition(":")
    return int(offset), int(check, 16)


def open_privately(path: str | os.PathLike[str], flags: int) -> int:
    """An `opener` for `open`. A file that it makes can be read only by this user, whatever the umask."""
    return os.open(path, flags, 0o600)


def write_all(descriptor: int, data: bytes) -> None:
    """Hand `data` to the operating system at once, so that a killed process does not lose it."""
    while data:
        data = data[os.write(descriptor, data) :]


class _Offsets:
    """Where each line starts, by its fingerprint.

    There is an entry for every answer of a run, and a dictionary would take six times the memory. So a bucket holds
    its entries end to end: a fingerprint, then its offset.
    """

    def __init__(self) -> None:
        self._buckets: defaultdict[int, bytearray] = defaultdict(bytearray)

    def __bool__(self) -> bool:
        return bool(self._buckets)

    def add(self, fingerprint: bytes, offset: int) -> None:
        self._buckets[int.from_bytes(fingerprint) % _BUCKETS] += fingerprint + offset.to_bytes(_OFFSET_BYTES)

    def get(self, fingerprint: bytes) -> int | None:
        bucket = self._buckets.get(int.from_bytes(fingerprint) % _BUCKETS, b"")
        place = bucket.rfind(fingerprint)
        if place < 0:
            return None
        start = place + _FINGERPRINT_BYTES
        return int.from_bytes(bucket[start : start + _OFFSET_BYTES])


class LineFile:
    """Adds lines to a file. Nothing in it is ever changed, so an address holds for as long as the file exists.

    A line that a crash tore does no harm: nothing has its address.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._offsets = _Offsets()
        self._users = 1
        self._lock = threading.Lock()
        self._file = open(path, "ab", buffering=0, opener=open_privately)  # noqa: SIM115
        line, offset = b"\n", 0
        with path.open("rb") as file:
            for line in file:
                self._offsets.add(_fingerprint(line), offset)
                offset += len(line)
        if not line.endswith(b"\n"):
            write_all(self._file.fileno(), b"\n")

    @property
    def is_empty(self) -> bool:
        return not self._offsets

    def put(self, line: bytes) -> Address:
        """The address of `line`, which ends in its only line break. It is written unless it is there already."""
        fingerprint = _fingerprint(line)
        with self._lock:
            offset = self._offsets.get(fingerprint)
            if offset is None:
                write_all(self._file.fileno(), line)
                # Asked afterwards, since another process may be adding to the file too.
                offset = self._file.tell() - len(line)
                self._offsets.add(fingerprint, offset)
        return _address(offset, fingerprint)

    def find(self, line: bytes) -> Address | None:
        """The address of `line`, if it is in the file."""
        fingerprint = _fingerprint(line)
        offset = self._offsets.get(fingerprint)
        return None if offset is None else _address(offset, fingerprint)

    def sync(self) -> None:
        """Wait until every line is on the disk."""
        os.fsync(self._file.fileno())

    def retain(self) -> bool:
        """Keep it open for one more user, who closes it too. Gives false if it is closed already."""
        with self._lock:
            if self._users:
                self._users += 1
            return bool(self._users)

    def close(self) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._file.close()
                self._offsets = _Offsets()


def read_line(path: Path, address: Address) -> bytes:
    """The line that `LineFile.put` gave this address. Raises `Damaged` if anything else is there."""
    offset, _ = numbers_in(address)
    with path.open("rb") as file:
        file.seek(offset)
        line = file.readline()
    if _address(offset, _fingerprint(line)) != address:
        raise Damaged(f"{path} has been cut short or changed, at byte {offset}")
    return line
