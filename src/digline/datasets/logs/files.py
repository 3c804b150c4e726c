"""Log files, in any mix of formats, to one log. Every `ValueError` that a reader raises continues "file, line 3: "."""

import codecs
import gzip
import json
import logging
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from digline.core import InputError
from digline.datasets.formats.files import MAX_BYTES, MAX_MIB, TOO_DEEP, check_file
from digline.datasets.formats.json_files import json_fault
from digline.datasets.formats.parquet import parquet_rows
from digline.datasets.formats.records import Entry, Problem, input_error
from digline.datasets.formats.table import SHEETS, read_table
from digline.datasets.formats.values import shown, shown_all
from digline.datasets.logs import langfuse, openai_files, otlp
from digline.datasets.logs.steps import Log

_FORMATS = "an OpenAI chat or batch file, OpenTelemetry or OpenInference spans as JSON, or a Langfuse export"
_MOST_PROBLEMS = 1000
_ENDINGS = (".json", ".jsonl", ".ndjson", ".json.gz", ".jsonl.gz", ".ndjson.gz", ".parquet", ".csv")
"""The files that are read in a folder."""

_CHARACTERS_AT_ONCE = 2**18
_GAP = re.compile(r"[\s,\ufeff]*")
_COLUMNS = frozenset({"id", "trace_id", "traceid", "type", "input", "output"})
_HALF_A_CHARACTER = "digline.half_a_character"


def read_log(paths: Sequence[Path]) -> Log:
    """Raises `InputError` for the first file that has a record which cannot be read."""
    log = Log()
    for path in {file.resolve(): file for given in paths for file in _files(given)}.values():
        problems = []
        for position, place, record in _records(path):
            log.place = f"{path.name}, {place}"
            try:
                _read(record, log)
            except ValueError as error:
                problems.append(Problem(position, place, "", str(error)))
            except (TypeError, AttributeError, LookupError, RecursionError):
                message = "has a field of another shape than its format gives it. Correct the record, or delete it."
                problems.append(Problem(position, place, "", message))
            if len(problems) == _MOST_PROBLEMS:
                break
        if problems:
            raise input_error(path, problems)
    return log


def _files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.name.lower().endswith(_ENDINGS)
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not found:
        raise InputError(f"{path}: holds no log. Its files must end in {', '.join(_ENDINGS)}.")
    yield from found


def _read(record: Any, log: Log) -> None:
    if not isinstance(record, dict):
        raise ValueError(f"is {shown(record)}, where a log has an object. Give {_FORMATS}.")
    if isinstance(record.get("data"), list) and record.keys() <= {"data", "meta"}:  # A page of Langfuse's API.
        for item in record["data"]:
            _read(item, log)
    elif not (otlp.read(record, log) or openai_files.read(record, log) or langfuse.read(record, log)):
        keys = shown_all(record, 8) or "none"
        raise ValueError(f"is in no known format of log; its keys are {keys}. Give {_FORMATS}, or use load_cases.")


def _drop_half_a_character(error: UnicodeError) -> tuple[str, int]:
    """A log that is still being written may end inside a character."""
    if isinstance(error, UnicodeDecodeError) and error.reason == "unexpected end of data":
        return "", error.end
    raise error


codecs.register_error(_HALF_A_CHARACTER, _drop_half_a_character)


class _HalfWritten(InputError):
    """The file ends inside its last record."""


def _records(path: Path) -> Iterator[Entry]:
    suffix = path.suffix.lower()
    check_file(path, is_streamed=suffix not in SHEETS)
    if suffix == ".parquet":
        yield from parquet_rows(path)
    elif suffix in SHEETS:
        yield from read_table(path, _COLUMNS).rows
    else:
        opened = gzip.open if suffix == ".gz" else open
        try:
            with opened(path, "rt", encoding="utf-8", errors=_HALF_A_CHARACTER) as file:
                yield from _JsonValues(file, path)
        except UnicodeDecodeError:
            raise InputError(f"{path}: is not UTF-8 text. Export the log as JSON, in UTF-8.") from None
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{path}: cannot be read ({error}). Check the file and its permissions.") from None


class _JsonValues:
    """The objects of JSON Lines, of a JSON list, or of indented objects in a row, as a console exporter prints."""

    def __init__(self, file: TextIO, path: Path) -> None:
        self._file, self._path = file, path
        self._text, self._at, self._line = "", 0, 1
        self._decode = json.JSONDecoder().raw_decode

    def __iter__(self) -> Iterator[Entry]:
        open_lists, is_a_series = 0, False
        while character := self._next_character():
            if character in "[]" and (character == "[" or open_lists):
                open_lists += 1 if character == "[" else -1
                self._advance(self._at + 1)
            else:
                line = self._line
                try:
                    value = self._value()
                except _HalfWritten as error:
                    # A file that is one document would be lost whole.
                    if open_lists or not (is_a_series or {".jsonl", ".ndjson"} & {*self._path.suffixes}):
                        raise InputError(*error.problems) from None
                    note = f"{self._path}, line {line}: the last record is only half written, and was passed over."
                    logging.getLogger("digline").warning(note)
                    return
                is_a_series = True
                yield Entry(line, f"line {line}", value)
        if open_lists:
            raise InputError(f"{self._path}: ends before its list does. Export it again, or close the bracket.")

    def _next_character(self) -> str:
        while True:
            gap = _GAP.match(self._text, self._at)
            self._advance(gap.end() if gap else self._at)
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _value(self) -> Any:
        while True:
            try:
                value, end = self._decode(self._text, self._at)
            except json.JSONDecodeError as error:
                # Whole lines are read, and no JSON token spans two, so only a fault at the very end may be mended.
                if self._text[error.pos :].strip() or not self._read_more():
                    line = self._line + self._text.count("\n", self._at, error.pos)
                    begins = f" The record begins on line {self._line}." if line > self._line else ""
                    kind = _HalfWritten if self._ends_the_file(error) else InputError
                    raise kind(f"{self._path}, line {line}: {json_fault(error)}{begins}") from None
            except (RecursionError, ValueError):
                raise InputError(f"{self._path}, line {self._line}: {TOO_DEEP}") from None
            else:
                self._advance(end)
                return value

    def _ends_the_file(self, error: json.JSONDecodeError) -> bool:
        """Whether the only fault is that the file ends too soon, and in its last record."""
        after = self._text[error.pos :].strip()
        is_in_a_value = error.msg.startswith("Unterminated") or re.fullmatch(r"[\w\\.+-]*", after)
        is_last = self._text[self._at] == "{" and "\n{" not in self._text[self._at :]
        return bool(is_in_a_value) and is_last and not self._read_more()

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        """Doubles what is pending, so that one long record is parsed only a few times."""
        pending = self._text[self._at :]
        more = self._file.read(max(_CHARACTERS_AT_ONCE, len(pending))) + self._file.readline(MAX_BYTES)
        if len(pending) + len(more) > MAX_BYTES:
            raise InputError(f"{self._path}, line {self._line}: is a record of over {MAX_MIB} MiB. Write one a line.")
        if more:
            self._text, self._at = pending + more, 0
        return bool(more)
