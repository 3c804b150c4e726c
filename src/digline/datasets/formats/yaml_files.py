"""YAML to entries, built from libyaml's events by YAML 1.2's rules.

A ready-made loader would turn the keys `1.10` and `1.1` into one number, keep the last of two equal keys, and expand
aliases without limit.
"""

import re
from collections.abc import Callable
from typing import Any

import yaml

from digline.core import InputError
from digline.datasets.formats.files import MAX_ALIASED_VALUES, MAX_BYTES, MAX_DEPTH, MAX_MIB, TOO_DEEP, line_of
from digline.datasets.formats.records import Entry, Records
from digline.datasets.formats.values import Bare, Repeats, shown

_NUMBER_SIGN = re.compile(r" #[0-9]")
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_MAY_NOT_BE_TEXT = frozenset({"", *"~nNtTfF+-.0123456789<"})
_HARMLESS_TAGS = frozenset({"!", "tag:yaml.org,2002:str", "tag:yaml.org,2002:seq", "tag:yaml.org,2002:map"})
# The list, the scenario, its decision and the state lie above a free-form value.
_MAX_OPEN = MAX_DEPTH + 4
_ITEM, _MERGE = object(), object()


def read_yaml(text: str, records: Records) -> None:
    for character in "\x85\u2028\u2029":
        # YAML 1.1 and libyaml break a line here, and YAML 1.2 does not, so the writer may have meant either.
        if (at := text.find(character)) >= 0:
            raise InputError(
                f"{records.file}, line {line_of(text, at)}: holds the invisible line separator U+{ord(character):04X}."
                f" Replace it with a line break, or write \\u{ord(character):04x} inside double quotes."
            )
    builder = _Builder()
    try:
        values = records.top_level(builder.build(_events(text)))
    except _Refused as error:
        event, message = error.args
        raise InputError(f"{records.file}, line {event.start_mark.line + 1}: {message}") from None
    except yaml.MarkedYAMLError as error:
        raise InputError(f"{records.file}, {_syntax(error, text)}") from None
    except yaml.reader.ReaderError as error:
        code = int(error.character)
        raise InputError(
            f"{records.file}, line {line_of(text, text.find(chr(code)))}: holds the control character U+{code:04X}. "
            f"Delete it, or write \\u{code:04x} inside double quotes."
        ) from None
    records.entries = [
        Entry(number, f"line {line}, {records.noun} {number}", value)
        for number, (line, value) in enumerate(zip(builder.lines, values, strict=False), 1)
    ]
    if builder.saw_repeats:
        records.report_repeated_keys()


def _events(text: str) -> Callable[[], Any]:
    """A function that gives the next event. It refuses `Was case #12 heard?`, which YAML reads as `Was case`."""
    next_event: Callable[[], Any] = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(text).get_event
    if not _NUMBER_SIGN.search(text):
        return next_event
    suspects = {number: line for number, line in enumerate(text.split("\n")) if " #" in line}

    def checked() -> Any:
        event = next_event()
        end = event and event.end_mark
        if type(event) is yaml.ScalarEvent and end.line in suspects and event.value and not event.style:
            rest = suspects[end.line][end.column :]
            if _NUMBER_SIGN.match(" " + rest.lstrip()):
                advice = "Put the whole text in quotes or, for a comment, a space after the #."
                raise _Refused(event, f"{shown(rest.strip())} would be dropped as a comment. {advice}")
        return event

    return checked


def _syntax(error: yaml.MarkedYAMLError, text: str) -> str:
    line, column = (error.problem_mark.line, error.problem_mark.column) if error.problem_mark else (0, 0)
    if "nesting depth" in str(error.problem):
        return f"line {line + 1}: {TOO_DEEP}"
    start = error.context_mark.line if error.context_mark else line
    near = "\n".join(text.split("\n", line + 1)[max(0, line - 1) : line + 1])
    if "\t" in near:
        advice = "Indent with spaces, not tabs."
    elif ":\xa0" in near:
        advice = "Replace the no-break space after the colon with a plain one."
    else:
        advice = "Check the indentation, close every quote, and put text that holds ': ' in quotes."
    since = f" {error.context} from line {start + 1}" if start != line else ""
    return f"line {line + 1}, column {column + 1}: is not valid YAML ({error.problem}{since}). {advice}"


class _Refused(Exception):
    """Its arguments are the event at fault and the message."""


class _Builder:
    """Builds one stream. `lines` gets the line on which each item of the top-level list starts."""

    def __init__(self) -> None:
        self.lines: list[int] = []
        self.saw_repeats = False
        self._anchors: dict[str, Any] = {}
        self._sizes: dict[int, tuple[int, int, Any]] = {}
        self._values = self._characters = 0

    def build(self, next_event: Callable[[], Any]) -> Any:
        """The stream's one document. This loop runs for every value in the file, so its common path calls nothing."""
        scalar, mapping_start, mapping_end = yaml.ScalarEvent, yaml.MappingStartEvent, yaml.MappingEndEvent
        list_start, list_end = yaml.SequenceStartEvent, yaml.SequenceEndEvent
        opened: list[tuple[Any, Any, Any, Any]] = []
        documents: list[Any] = []
        into: Any = documents
        root: Any = None
        key: Any = _ITEM  # _ITEM within a list; within a mapping, the key that awaits its value, or else None
        extra: Any = None  # the mapping's repeated and merged pairs
        value: Any
        for event in iter(next_event, None):
            kind = type(event)
            if kind is scalar:
                value = event.value
                if event.tag is not None or event.anchor is not None:
                    value = self._marked_scalar(event, key is None)
                elif key is None:
                    key = value if value != "<<" or event.style else _MERGE
                    continue
                elif value[:1] in _MAY_NOT_BE_TEXT and not event.style:
                    if not value and opened and opened[-1][3].flow_style and key is not _ITEM:
                        _check_not_cut(into, key, event)
                    value = None if value in _NULLS else Bare(value)
            elif kind is mapping_start or kind is list_start:
                if event.tag is not None:
                    _check_tag(event)
                if len(opened) > _MAX_OPEN:
                    raise _Refused(event, TOO_DEEP)
                opened.append((into, key, extra, event))
                into, key, extra = ({}, None, None) if kind is mapping_start else ([], _ITEM, None)
                if root is None:
                    root = into
                continue
            elif kind is mapping_end or kind is list_end:
                value = into if extra is None else self._completed(into, extra, opened[-1][3])
                into, key, extra, event = opened.pop()
                if event.anchor is not None:
                    self._anchors[event.anchor] = value
            elif kind is yaml.AliasEvent:
                value = self._aliased(event)
            else:
                continue

            if key is _ITEM:
                into.append(value)
                if into is root:
                    self.lines.append(event.start_mark.line + 1)
                elif into is documents and len(documents) > 1 and value is not None:
                    raise _Refused(event, "starts a second YAML document. Remove the --- before it, and keep one list.")
            elif key is None:
                if not isinstance(value, str):
                    raise _Refused(event, "has a key that is not text. Put text that starts with { or [ in quotes.")
                key = str(value)
            elif key in into or key is _MERGE:
                extra = extra or []
                extra.append((key, value))
                key = None
            else:
                into[key] = value
                key = None
        return documents[0] if documents else None

    def _marked_scalar(self, event: Any, is_key: bool) -> str | None:
        value: str | None = event.value
        if event.tag is not None:
            _check_tag(event)
        elif not event.style and not is_key:
            value = None if value in _NULLS else Bare(value)
        if event.anchor is not None:
            self._anchors[event.anchor] = value
        return value

    def _completed(self, own: dict[str, Any], extra: list[tuple[Any, Any]], start: Any) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for sources in (value for key, value in extra if key is _MERGE):
            for source in sources if isinstance(sources, list) else [sources]:
                if not isinstance(source, dict) or isinstance(source, Repeats):
                    raise _Refused(start, "<< needs a mapping without repeated keys. Give it an alias of one.")
                merged |= {key: value for key, value in source.items() if key not in merged}
        # Keys stay in the order in which they were typed, with the merged ones first.
        merged |= own
        if repeated := [pair for pair in extra if pair[0] is not _MERGE]:
            self.saw_repeats = True
            return Repeats([*merged.items(), *repeated])
        return merged

    def _aliased(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            advice = "Define it first, or put text that starts with * in quotes."
            raise _Refused(event, f"the alias *{event.anchor} has no finished &{event.anchor} above it. {advice}")
        value = self._anchors[event.anchor]
        values, characters, _ = self._size(value)
        self._values += values
        self._characters += characters
        if self._values > MAX_ALIASED_VALUES or self._characters > MAX_BYTES:
            limits = f"{MAX_ALIASED_VALUES:,} values or {MAX_MIB} MiB"
            raise _Refused(event, f"aliases expand to more than {limits}. Use fewer aliases, or split the file.")
        return value

    def _size(self, value: Any) -> tuple[int, int, Any]:
        """Values and characters once expanded, and the value itself, which keeps its `id` taken."""
        if not isinstance(value, dict | list):
            return 1, len(value or ""), value
        if id(value) not in self._sizes:
            sizes = [self._size(item) for item in (value if isinstance(value, list) else [*value, *value.values()])]
            self._sizes[id(value)] = 1 + sum(size[0] for size in sizes), sum(size[1] for size in sizes), value
        return self._sizes[id(value)]


def _check_tag(event: Any) -> None:
    if event.tag not in _HARMLESS_TAGS:
        raise _Refused(event, f"the tag {event.tag} is not read. Remove it, or put text that starts with ! in quotes.")


def _check_not_cut(mapping: dict[str, Any], key: Any, event: Any) -> None:
    """In `{yes: Guilty, and fined, no: Acquitted}` the comma makes an option of `and fined`."""
    if mapping and isinstance(before := mapping[next(reversed(mapping))], str):
        raise _Refused(
            event,
            f"a comma ends the text {shown(before)} and makes {shown(key)} a key. "
            "Put the whole text in quotes, or give the key the value null.",
        )
