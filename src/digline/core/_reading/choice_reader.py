"""Reads which option of a closed question a free-text reply chose."""

import json
import re
from collections.abc import Mapping

from digline.core._reading import choice_words as words
from digline.core._reading.choice_line import LineReader, Reading
from digline.core._reading.reasoning import strip_reasoning

_FENCE = re.compile(r"(?:`{3,}+|~{3,}+)[\w+-]*+")
_JSON_START = re.compile(r"\s*+(?:```\w*+\s*+)?(?=\{\s*+[\"'])")
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str, parse_float=str, strict=False)
# How many lines are examined at the top of a reply and, for a change of mind, at the bottom.
_MAX_LINES = 40
# Likewise, how many characters at each end of a line.
_MAX_CHARACTERS = 2000


def read_choice(reply: str, options: Mapping[str, str | None]) -> str | None:
    """Return the key that the first line of `reply` commits to, or `None` if there is any real doubt.

    `options` maps each key to its description or `None`. Reasoning, markup, labels and case are read
    past. A hedge, a negation, a word that only looks like a key, a copy of the option list and a later
    change of answer are unreadable. A key alone and `"key: description"` always read as that key.
    """
    if (key := _verbatim(reply, options)) is not None:
        return key
    if (key := _verbatim(reply.strip(), options)) is not None:
        return key
    answer = strip_reasoning(reply)
    if answer is None:
        return None
    if (key := _verbatim(answer.strip(), options)) is not None:
        return key
    if start := _JSON_START.match(answer):
        return _from_json(answer[start.end() :], options)
    return _from_lines(answer, LineReader(options))


def _verbatim(text: str, options: Mapping[str, str | None]) -> str | None:
    if text in options and not (": " in text and options[text]):
        return text
    for key, description in options.items():
        if description is not None and text.startswith(key) and text == f"{key}: {description}":
            return key
    return text if text in options else None


def _from_json(text: str, options: Mapping[str, str | None]) -> str | None:
    try:
        fields, end = _DECODER.raw_decode(text if '"' in text else text.replace("'", '"'))
    except (ValueError, RecursionError):
        return None
    if "{" in text[end:]:
        return None
    values = {
        str(value).lower() if isinstance(value, bool) else value if isinstance(value, str) else ""
        for name, value in fields
        if words.ANSWER_FIELD.fullmatch(name)
    }
    if len(values) > _MAX_LINES:
        return None
    reader = LineReader(options)
    keys = {_verbatim(value, options) or _from_lines(value, reader) for value in values}
    return keys.pop() if len(keys) == 1 else None


def _from_lines(text: str, reader: LineReader) -> str | None:
    spaced = (" ".join(line.split()) for line in text.splitlines())
    lines = [line for line in spaced if line and not _FENCE.fullmatch(line)]
    for index, line in enumerate(reader.fold(_abridged(line)) for line in lines[:_MAX_LINES]):
        if first := reader.read(line):
            rest = lines[index + 1 :]
            if len(rest) > 2 * _MAX_LINES:
                del rest[_MAX_LINES:-_MAX_LINES]
            return None if _is_contradicted(first, rest, reader) else first.key
        if not reader.is_wrapping(line):
            break
    return None


def _abridged(line: str) -> str:
    if len(line) <= 2 * _MAX_CHARACTERS:
        return line
    return f"{line[:_MAX_CHARACTERS]} [omitted] {line[-_MAX_CHARACTERS:]}"


def _is_contradicted(first: Reading, lines: list[str], reader: LineReader) -> bool:
    """Whether later lines continue a list of options or give another answer. Discussing one is fine."""
    for index, line in enumerate(filter(None, map(reader.fold, map(_abridged, lines)))):
        if index == 0 and (joined := words.JOINED.match(line)):
            rest = line[joined.end() :].lstrip()
            if not rest or reader.read(rest):
                return True
        retraction = words.SECOND_THOUGHT.match(line)
        if retraction and (revised := reader.read(line[retraction.end() :])) and revised.key != first.key:
            return True
        labelled = words.ANSWER_LABEL.match(line) is not None
        other = reader.read(line) if labelled or index == 0 else None
        if other is None or other.key == first.key:
            continue
        only_discussed = other.remarked or (other.described and not first.described)
        if labelled or first.remarked or not only_discussed:
            return True
    return False
