"""Writing a file atomically, and reading one that names its kind and format."""

import json
import os
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

from digline.calls import adapter_for, json_line, open_privately
from digline.core import InputError
from digline.core.values import newer_format
from digline.store import upgrade

T = TypeVar("T")

FORMAT = 3
"""The format that is written. `upgrade` knows the older ones."""


class NewerFormat(InputError):
    """A file is from a newer digline."""


def write_atomically(path: Path, chunks: Iterable[bytes], *, private: bool = True) -> None:
    """Write a file so that a reader sees the old one or the new one, even after a crash or a full disk.

    If it is `private`, no other user can read it at any moment. Otherwise the umask decides.
    """
    if path.exists() and not path.is_file():  # Such as /dev/stdout, which must not be replaced.
        with path.open("wb") as file:
            return file.writelines(chunks)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        with open(partial, "xb", opener=open_privately if private else None) as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def checked(value: Any) -> dict[str, Any]:
    """A value's JSON object with a `crc` of its content, which holds however an editor or git lays the file out."""
    data = json.loads(json_line(value))
    return {**data, "crc": _checksum(data)}


def verify(data: dict[str, Any], format: int) -> dict[str, Any]:
    """The object without its `crc`. Raises `ValueError` if that is wrong, or is missing from a format that has one."""
    content = {name: value for name, value in data.items() if name != "crc"}
    if ("crc" in data or format >= upgrade.CHECKED_FROM) and data.get("crc") != _checksum(content):
        raise ValueError("it does not match its checksum")
    return content


def _checksum(data: dict[str, Any]) -> str:
    return f"{crc32(json.dumps(data, sort_keys=True).encode()):08x}"


def write_stamped(path: Path, kind: str, fields: dict[str, Any]) -> None:
    """Write a private file for `read`."""
    write_atomically(path, [json_line(checked({"kind": kind, "format": FORMAT, **fields}))])


@dataclass
class Stamp:
    """What every stored file says of itself."""

    kind: str
    format: int


def validated(shape: type[T], data: Any) -> T:
    """JSON data as a value of this type. Raises `ValueError` or `TypeError` if it is not one."""
    return adapter_for(shape).validate_python(data)  # type: ignore[no-any-return, arg-type]


def read(path: Path, shape: type[T], *kinds: str, content: bytes | None = None) -> T:
    """Read a stored file, or raise `InputError`.

    Args:
        path: The file.
        shape: The type of what it holds.
        kinds: What it may say that it is.
        content: What to read in place of the whole file.
    """
    try:
        content = path.read_bytes() if content is None else content
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    from pydantic import ValidationError

    try:
        data = json.loads(content)
        stamp = validated(Stamp, data)
        if stamp.kind not in kinds:
            raise InputError(f"{path} is a digline {stamp.kind}, not a {kinds[0]}.")
        if stamp.format > FORMAT:
            raise NewerFormat(*newer_format(path, stamp.format, FORMAT).problems)
        # Each result has a checksum of its own, so that changes to different cases merge.
        results = [verify(dict(result), stamp.format) for result in data.pop("results", ())]
        data = verify(data, stamp.format) | ({"results": results} if results else {})
        return validated(shape, data if stamp.format == FORMAT else upgrade.fields(data))
    except InputError:
        raise
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, first["loc"])) or "the top"
        raise InputError(f"{path} is not a digline {kinds[0]}, or is damaged: at {place}, {first['msg']}.") from None
    except (ValueError, TypeError, RecursionError) as error:
        why = error if content.strip() else "it is empty"
        conflict = " It has git conflict markers." if re.search(rb"^<{7}", content, re.MULTILINE) else ""
        raise InputError(f"{path} is damaged ({why}).{conflict} Restore it, or make it again.") from None
