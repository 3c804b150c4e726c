"""The stored form of a run, written atomically."""

import json
import os
import re
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar

from digline.core import InputError, Run
from digline.core._values.errors import newer_format
from digline.core._values.plain import as_bytes, plain

T = TypeVar("T")

FORMAT = 1


def write_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    """A reader sees the old file or the new one, even after a crash or a full disk."""
    if path.exists() and not path.is_file():  # Such as /dev/stdout, which must not be replaced.
        with path.open("wb") as file:
            return file.writelines(chunks)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        with partial.open("wb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def run_chunks(run: Run, kind: Literal["run", "baseline"] = "run") -> Iterator[bytes]:
    """JSON with one case a line, so that a diff shows which cases changed."""
    head = {"kind": kind, "format": FORMAT, **plain(replace(run, results=()))}
    text = json.dumps(head, ensure_ascii=False, indent=1).removesuffix("\n}")
    yield f'{text},\n "results": ['.encode(errors="replace")
    for index, result in enumerate(run.results):
        yield (b",\n  " if index else b"\n  ") + as_bytes(result)
    yield b"\n ]\n}\n"


@dataclass
class _Stamp:
    kind: str
    format: int


@cache
def _adapter(shape: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(shape)


def read(path: Path, shape: type[T], *kinds: str, newest: int = FORMAT) -> T:
    """Read a stored file of one of `kinds`. One from a newer digline is refused."""
    from pydantic import ValidationError

    try:
        data = json.loads(path.read_bytes())
        stamp = _adapter(_Stamp).validate_python(data)
        if stamp.kind not in kinds:
            raise InputError(f"{path} is a digline {stamp.kind}, not a {kinds[0]}.")
        if stamp.format > newest:
            raise newer_format(path, stamp.format, newest)
        found: T = _adapter(shape).validate_python(data)  # type: ignore[arg-type]
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, first["loc"])) or "the top"
        raise InputError(f"{path} is not a digline {kinds[0]}, or is damaged: at {place}, {first['msg']}.") from None
    except (ValueError, RecursionError) as error:
        conflict = " It has git conflict markers." if re.search(rb"^<{7}", path.read_bytes(), re.MULTILINE) else ""
        raise InputError(f"{path} is damaged ({error}).{conflict} Restore it, or make it again.") from None
    return found


def read_run(path: Path) -> Run:
    return read(path, Run, "run", "baseline")
