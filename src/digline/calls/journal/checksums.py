"""A checksum as the last field of a line of JSON, so that a damaged line is never read as something else."""

from zlib import crc32

_FIELD = b',"crc":"'
_LENGTH = len(_FIELD + b'00000000"}')


def with_checksum(line: bytes, key: bytes = b"") -> bytes:
    """A line that holds an object with at least one field, with a checksum of that and of `key`."""
    return _closed(line[:-2], key) + b"\n"


def has_checksum(line: bytes) -> bool:
    """Whether a line ends in a checksum, right or wrong."""
    return line.rstrip()[-_LENGTH:].startswith(_FIELD)


def is_intact(line: bytes, key: bytes = b"") -> bool:
    """Whether a line is as `with_checksum` gave it."""
    line = line.rstrip()
    return line == _closed(line[:-_LENGTH], key)


def _closed(fields: bytes, key: bytes) -> bytes:
    return b'%b%b%08x"}' % (fields, _FIELD, crc32(fields, crc32(key)))
