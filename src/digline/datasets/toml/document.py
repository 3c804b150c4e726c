"""A TOML file's data, and the problems found in it, each with its line and key."""

import datetime
import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from digline.core import InputError
from digline.core.values import did_you_mean
from digline.datasets.formats.files import MAX_DEPTH, TOO_DEEP, check_file, read_text
from digline.datasets.formats.names import column_name
from digline.datasets.formats.records import dotted
from digline.datasets.formats.values import Location, shown
from digline.datasets.toml.key_lines import key_lines
from digline.datasets.toml.keys import KEY_NAMES, SUITE_KEYS, Kind
from digline.targets.roles import UnknownOption

T = TypeVar("T")

MAX_MIB = 8
HOLDS_A_KEY = "holds a key, which a suite's file must not. Put it in an environment variable, and name that in {}."
MISPLACED = "belongs to the suite itself. Move it above the file's first [table]."

_SYNTAX = re.compile(r"(?P<what>.*) \(at (?:line (?P<line>\d+), column (?P<column>\d+)|end of document)\)", re.DOTALL)


class Document:
    """A suite's file and its problems. `data` is its content as JSON data, with a date or a time as ISO text."""

    def __init__(self, path: Path) -> None:
        check_file(path)
        if path.stat().st_size > MAX_MIB * 2**20:
            raise InputError(f"{path}: is larger than {MAX_MIB} MiB. Move its cases to a file of their own.")
        self.path = path
        self.folder = path.parent
        self._text = read_text(path)
        self._problems: list[tuple[int, str]] = []
        try:
            self.data: dict[str, Any] = _as_json(tomllib.loads(self._text))
        except RecursionError:
            raise InputError(f"{path}: {TOO_DEEP}") from None
        except ValueError as error:
            raise InputError(self._syntax_problem(str(error))) from None

    def _syntax_problem(self, refusal: str) -> str:
        """Where the syntax is wrong, and how to mend it. The line is not quoted, as it may hold an API key."""
        found = _SYNTAX.fullmatch(refusal)
        if found is None or found["line"] is None:
            return f"{self.path}: is not valid TOML. {refusal}. Check that every quote and bracket is closed."
        advice = _syntax_advice(self._text.split("\n")[int(found["line"]) - 1], int(found["column"]) - 1)
        place = f"{self.path}, line {found['line']}, column {found['column']}"
        return f"{place}: is not valid TOML. {found['what']}. {advice}".strip()

    @cached_property
    def _lines(self) -> dict[Location, int]:
        return key_lines(self._text)

    def line_of(self, location: Location) -> int:
        """The line of the key or, if the file does not have it, of the nearest table around it. 0 for none."""
        around = (location[:length] for length in range(len(location), 0, -1))
        return next((self._lines[place] for place in around if place in self._lines), 0)

    def report(self, location: Location, message: str) -> None:
        """Note a problem. `message` continues a sentence that starts with the place."""
        line = self.line_of(location)
        place = f"{self.path}, line {line}, {dotted(location)}" if line else str(self.path)
        self._problems.append((line, f"{place}: {message}"))

    def report_others(self, location: Location, error: InputError) -> None:
        """Note the problems of the file that is named at `location`. They have places of their own."""
        self._problems += [(self.line_of(location), problem) for problem in error.problems]

    def raise_problems(self) -> None:
        if self._problems:
            in_order = sorted(self._problems, key=lambda problem: problem[0])
            raise InputError(*dict.fromkeys(message for _, message in in_order))

    def table(
        self, given: Any, location: Location, keys: Mapping[str, Kind], *, is_open: bool = False
    ) -> dict[str, Any]:
        """The values that are of their key's kind. The rest are reported, except unknown keys if it `is_open`."""
        if not isinstance(given, dict):
            self.report(location, f"must be a table, such as [{dotted(location)}], but is {_kind_of(given)}.")
            return {}
        sound = {}
        for key, value in given.items():
            if column_name(key) in KEY_NAMES:
                self.report((*location, key), HOLDS_A_KEY.format("`key_variable`"))
            elif key not in keys and not is_open:
                self.report_unknown((*location, key), keys)
            elif key in keys and not keys[key].fits(value):
                self.report((*location, key), f"must be {keys[key].words}, but is {_kind_of(value)}.")
            else:
                sound[key] = value
        return sound

    def file(self, name: str, location: Location) -> Path | None:
        """The file or folder that is named at `location`, or `None` if it cannot be found."""
        path = self.folder / name
        if re.search(r"[\0-\x1f]", name):
            self.report(location, "has a backslash that TOML reads as an escape. Write the path with / instead.")
            return None
        try:
            if path.exists():
                return path
            near = did_you_mean(path.name, (file.name for file in path.parent.glob("*") if file != self.path))
            where = "" if Path(name).is_absolute() else " Paths are relative to the suite's file."
            self.report(location, f"names {path}, and there is no such file.{near or where}")
        except OSError as error:
            self.report(location, f"names a file that cannot be read ({error.strerror}). Check the path.")
        return None

    def report_unknown(self, location: Location, known: Collection[str]) -> None:
        key = str(location[-1])
        if len(location) > 1 and key in SUITE_KEYS:
            self.report(location, MISPLACED)
            return
        advice = did_you_mean(column_name(key)[:100], known) or f" Use only: {', '.join(sorted(known))}."
        self.report(location, f"is not a known key.{advice}")

    def build(
        self, make: Callable[..., T], options: Mapping[str, Any], main: Location, known: Collection[str] = ()
    ) -> T | None:
        """`make(**options)`, or `None` if it refuses them. They are then added one by one, to report each at fault.

        A fault that is in no option is reported at `main`, a key of the same table. `known` are that table's keys.
        """
        try:
            return make(**options)
        except (TypeError, ValueError) as error:
            whole = error
        if _refusal(make, {}) is not None:
            self.report(main, f"cannot be used. {whole}")
            return None
        accepted: dict[str, Any] = {}
        for name, value in options.items():
            key = "key_variable" if name == "api_key" else name
            if (refusal := _refusal(make, {**accepted, name: value})) is None:
                accepted[name] = value
            elif isinstance(refusal, UnknownOption) and key not in known:
                self.report_unknown((*main[:-1], key), known)
            else:
                self.report((*main[:-1], key), f"cannot be used. {refusal}")
        return None


def _refusal(make: Callable[..., Any], options: Mapping[str, Any]) -> Exception | None:
    try:
        make(**options)
    except (TypeError, ValueError) as error:
        return error
    return None


def _kind_of(value: Any) -> str:
    """A value as a message names it. Text is not quoted, as it may be an API key."""
    if isinstance(value, str):
        return "text in quotes"
    return "a table" if isinstance(value, dict) else shown(value)


def _syntax_advice(line: str, column: int) -> str:
    if any(quote in line[column : column + 1] for quote in "“”‘’„«"):
        return 'Replace the curly quotes with straight ones (").'
    if line[column : column + 1].isspace() and not line[column].isascii():
        return "Replace the special space there with an ordinary one."
    if "\\" in line[max(0, column - 3) : column + 1]:
        return "Put text with backslashes, such as a pattern or a Windows path, in single quotes."
    if line[column : column + 1] == ":":
        return "Write `key = value`, with an equals sign."
    if line[:column].rstrip().endswith("="):
        return "Put text in quotes, and write true and false in lower case."
    if line.count("{") > line.count("}"):
        return "A table in braces must be on one line. For a longer one, use a heading such as [target.body]."
    return ""


def _as_json(value: Any, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, dict):
        return {key: _as_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_json(item, depth + 1) for item in value]
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else value
