"""The two layouts of a finished run.

A stored run has a folder, whose `run.json` is written last and names the outline, which addresses each result.
A baseline or a redacted run is one JSON file.
"""

import json
import os
import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import blake2b
from pathlib import Path
from typing import Any, BinaryIO, Literal

from digline.calls import Address, json_line
from digline.core import CaseResult, InputError, Run
from digline.core.values import plain
from digline.store import upgrade
from digline.store._files import FORMAT, Stamp, checked, read, validated, verify, write_atomically
from digline.store._rebuild import rebuild
from digline.store._results import RESULTS, Outliner, Places, StoredResults

_OPENING = b' "results": ['


@dataclass(frozen=True)
class _Pointer:
    """What `run.json` says beside the run's own fields."""

    format: int
    outline: str = ""
    outline_digest: str = ""
    texts: str = ""


def write_run(folder: Path, run: Run, results: Iterable[tuple[CaseResult, Address]], texts: Path) -> None:
    """Store a run whose results are on the disk. Until the last step, any earlier run there stays whole."""
    outline, fingerprint = folder / f"outline-{secrets.token_hex(4)}.jsonl", blake2b(digest_size=12)

    def lines() -> Iterator[bytes]:
        for result, address in results:
            line = json_line({"at": address, "result": result})
            fingerprint.update(line)
            yield line

    write_atomically(outline, lines())
    pointer = _Pointer(FORMAT, outline.name, fingerprint.hexdigest(), Path(os.path.relpath(texts, folder)).as_posix())
    _write_head(folder, pointer, run)
    for file in (*folder.glob("outline-*.jsonl"), *folder.glob(".*.part")):
        if file != outline:
            with suppress(OSError):
                file.unlink()


def rewrite_head(folder: Path, run: Run) -> None:
    """Store a run's own fields again, beside the results that it has there."""
    _write_head(folder, read(folder / "run.json", _Pointer, "run"), run)


def _write_head(folder: Path, pointer: _Pointer, run: Run) -> None:
    write_atomically(folder / "run.json", [_head_text({"kind": "run", **plain(pointer)}, run), b"\n}\n"])


def read_run(path: Path, outline_only: bool = False) -> Run:
    """The run in a `run.json`, a redacted run's file or a baseline. With `outline_only`, it may lack its payload."""
    if upgrade.holds_its_results(path):
        return _with_each_case_once(_read_single_file(path, outline_only), path)
    pointer = read(path, _Pointer, "run")
    run = read(path, Run, "run")
    outline_path = path.with_name(Path(pointer.outline).name or "outline.jsonl")
    outliner, fingerprint = Outliner(), blake2b(digest_size=12)
    outline: list[CaseResult] = []
    places = Places()
    try:
        with outline_path.open("rb") as file:
            for line in file:
                fingerprint.update(line)
            if fingerprint.hexdigest() != pointer.outline_digest:
                raise InputError(f"{outline_path} is damaged. Restore it, or make the run again with --resume.")
            file.seek(0)
            for line in file:
                data = json.loads(line)
                places[len(outline)] = data["at"]
                outline.append(outliner.outline(rebuild(CaseResult, data["result"])))
    except OSError as error:
        raise InputError(
            f"{outline_path} cannot be read: {error.strerror}. A run.json needs the rest of its folder; "
            "`digline redact` writes a run as one file."
        ) from None
    return replace(run, results=StoredResults(path.with_name(RESULTS), path.parent / pointer.texts, outline, places))


def run_chunks(
    run: Run, kind: Literal["run", "baseline"] = "run", results: Iterable[CaseResult] | None = None
) -> Iterator[bytes]:
    """A run as JSON with three lines for each case: its id, all that can change, and a closing brace.

    git merges two changes only if a line that neither touched lies between them.

    Args:
        run: The run.
        kind: What the file says that it is.
        results: What to write in place of the run's own.
    """
    yield _head_text({"kind": kind, "format": FORMAT}, run) + b",\n" + _OPENING
    separator = b"\n  "
    for result in run.results if results is None else results:
        fields = checked(result)
        name, rest = json_line({"case_id": fields.pop("case_id")}), json_line(fields)
        yield b"%b%b,\n   %b\n  }" % (separator, name[:-2], rest[1:-2])
        separator = b",\n  "
    yield b"\n ]\n}\n"


def _read_single_file(path: Path, outline_only: bool = False) -> Run:
    """The run or baseline in a file. With `outline_only`, its results may lack their payload."""
    keep = Outliner().outline if outline_only else Outliner().compact
    try:
        with path.open("rb") as file:
            head = _head(file)
            run, stamp = read(path, Run, "run", "baseline", content=head), validated(Stamp, json.loads(head))
            return replace(run, results=tuple(map(keep, _results(file, stamp.format))))
    except (OSError, ValueError, TypeError, RecursionError):
        # Reading it by lines takes far less memory. This reads any layout, and says where a damaged file is wrong.
        return read(path, Run, "run", "baseline")


def _with_each_case_once(run: Run, path: Path) -> Run:
    """Two branches can add the same case at different places, which git merges. One result would hide the other."""
    counts = Counter(result.case_id for result in run.results)
    if twice := [case_id for case_id, count in counts.items() if count > 1]:
        raise InputError(
            f"{path} has the case {twice[0]!r} more than once, as after a merge. "
            "Keep one result, and delete the three lines of the other."
        )
    return run


def _head_text(stamp: Mapping[str, Any], run: Run) -> bytes:
    """A JSON object of `stamp` and all of the run but its results, without the closing brace."""
    head = plain(replace(run, results=()))
    text = json.dumps(checked({**stamp, **head}), ensure_ascii=False, indent=1)
    return text.removesuffix("\n}").encode(errors="backslashreplace")


def _head(file: BinaryIO) -> bytes:
    """The JSON object before the results."""
    lines: list[bytes] = []
    for line in file:
        if line.rstrip() == _OPENING:
            return b"".join(lines).rstrip().removesuffix(b",") + b"}"
        lines.append(line)
    raise ValueError("its results are not laid out as they were written")


def _results(file: BinaryIO, format: int) -> Iterator[CaseResult]:
    text = b""
    for line in file:
        if line.strip() == b"]" and not text:
            break
        text += line
        if (whole := text.rstrip().removesuffix(b",")).endswith(b"}"):
            yield validated(CaseResult, verify(dict(json.loads(whole)), format))
            text = b""
    if file.read().strip() != b"}":
        raise ValueError("it does not end after its results")
