"""Assertions on an output's text and shape."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NoReturn, Unpack

from digline.core._checks.assertion import GRADED_TOLERANCE, Assertion, Limits
from digline.core._reading import patterns
from digline.core._reading.comparing import composed, contains, count_words, same
from digline.core._reading.schemas import Schema
from digline.core._values.case import Case
from digline.core._values.errors import InputError, excerpt
from digline.core._values.numbers import count
from digline.core._values.plain import as_text, plain
from digline.core._values.response import Response
from digline.core._values.verdict import Verdict


def _leaves(data: Any) -> Iterator[str]:
    if isinstance(data, dict):
        data = [part for pair in data.items() for part in pair]
    if isinstance(data, list):
        for item in data:
            yield from _leaves(item)
    else:
        yield as_text(data)


def _composed(value: Any) -> str:
    return composed(as_text(value))


def searchable(response: Response) -> str:
    """The output's text. A mapping gives each key and value on a line, free of JSON's escapes."""
    return _composed("\n".join(_leaves(plain(response.output))))


def _not_json(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON value")


def _data(response: Response) -> Any:
    return json.loads(as_text(response.output), parse_constant=_not_json)


def _expected(assertion: Assertion, case: Case | None) -> Any:
    if case is None or case.expected is None:
        raise InputError(f"{type(assertion).__name__} needs the case's `expected`, and this case has none.")
    return plain(case.expected)


class Equals(Assertion):
    """The output is exactly the case's `expected`. An `expected` that is not text is compared as JSON."""

    def _check(self, response: Response, case: Case | None) -> Verdict:
        expected = _expected(self, case)
        try:
            if isinstance(expected, str):
                equal = same(as_text(response.output), expected)
            else:
                equal = same(_data(response), expected)
        except ValueError:
            equal = False
        if equal:
            return self._scored(1, "The output is the expected one.")
        return self._scored(0, f"Expected {excerpt(as_text(expected))}, got {excerpt(as_text(response.output))}.")


class _Needle(Assertion):
    _wanted: bool

    def __init__(self, needle: str, **limits: Unpack[Limits]) -> None:
        super().__init__(**limits)
        if not isinstance(needle, str) or not needle:
            raise ValueError(f"{type(self).__name__} needs some text to look for, got {needle!r}.")
        self.needle = needle

    def _settings(self) -> Any:
        return self.needle

    def _check(self, response: Response, case: Case | None) -> Verdict:
        found = contains(searchable(response), self.needle)
        verb = "contains" if found else "does not contain"
        return self._scored(found == self._wanted, f"The output {verb} {excerpt(self.needle)}.")


class Contains(_Needle):
    """The output contains `needle`. Letter case counts."""

    _wanted = True


class NotContains(_Needle):
    """The output does not contain `needle`. Letter case counts."""

    _wanted = False


def _matches_anything(pattern: re.Pattern[str]) -> bool:
    """What matches the empty string matches at the start or end of any text, unless it looks around or is
    tied to both ends. One that is tied must also match a mixed sample, and exclude and count nothing."""
    source = pattern.pattern
    if not pattern.search("") or re.search(r"\(\?<?[=!]|\\B", source):
        return False
    if re.search(r"(?<!\[)\^|\\A", source) and re.search(r"\$|\\[Zz]", source):
        return bool(pattern.search("a1 é\n字!")) and not re.search(r"\[\^|\{", source)
    return True


class Regex(Assertion):
    """`pattern` matches somewhere in the output."""

    def __init__(self, pattern: str | re.Pattern[str], **limits: Unpack[Limits]) -> None:
        super().__init__(**limits)
        try:
            self.pattern = re.compile(pattern)
        except re.error as error:
            raise ValueError(f"Regex cannot compile {pattern!r}: {error}.") from None
        if _matches_anything(self.pattern):
            raise self._cannot_fail(f"{self.pattern.pattern!r} matches any text")

    def _settings(self) -> Any:
        return [self.pattern.pattern, self.pattern.flags]

    def _check(self, response: Response, case: Case | None) -> Verdict:
        found = patterns.search(self.pattern, searchable(response))
        verb = "matches" if found else "does not match"
        return self._scored(found, f"The output {verb} {excerpt(self.pattern.pattern)}.")


class IsJson(Assertion):
    """The whole output is valid JSON."""

    def _check(self, response: Response, case: Case | None) -> Verdict:
        try:
            data = _data(response)
        except ValueError as error:
            return self._scored(0, f"The output is not JSON: {error}.")
        return self._check_data(data)

    def _check_data(self, data: Any) -> Verdict:
        return self._scored(1, "The output is JSON.")


class JsonSchema(IsJson):
    """The output is JSON that satisfies `schema`. A `$ref` is never fetched."""

    def __init__(self, schema: Mapping[str, Any], **limits: Unpack[Limits]) -> None:
        super().__init__(**limits)
        self.schema = plain(schema)
        self._schema = Schema(self.schema)
        if not self._schema.restricts_anything:
            raise self._cannot_fail("its schema has no keyword that restricts anything (IsJson checks syntax alone)")

    def _settings(self) -> Any:
        return self.schema

    def _check_data(self, data: Any) -> Verdict:
        if fault := self._schema.fault_in(data):
            return self._scored(0, fault)
        return self._scored(1, "The output satisfies the schema.")


class Length(Assertion):
    """The output has from `minimum` to `maximum` characters or words."""

    def __init__(
        self,
        minimum: int | None = None,
        maximum: int | None = None,
        unit: Literal["characters", "chars", "words"] = "characters",
        **limits: Unpack[Limits],
    ) -> None:
        super().__init__(**limits)
        if unit not in ("characters", "chars", "words"):
            raise ValueError(f"Length's unit must be 'characters' or 'words', got {unit!r}.")
        self.minimum = 0 if minimum is None else count(minimum, "Length's minimum")
        self.maximum = None if maximum is None else count(maximum, "Length's maximum", least=self.minimum)
        self.unit = "words" if unit == "words" else "characters"
        if not self.minimum and self.maximum is None:
            raise self._cannot_fail("it has no minimum above 0 and no maximum")

    def _settings(self) -> Any:
        return [self.minimum, self.maximum, self.unit]

    def _check(self, response: Response, case: Case | None) -> Verdict:
        text = _composed(response.output)
        length = count_words(text) if self.unit == "words" else len(text)
        said = f"The output has {length} {self.unit}"
        if length < self.minimum:
            return self._scored(0, f"{said}, under the minimum of {self.minimum}.")
        if self.maximum is not None and length > self.maximum:
            return self._scored(0, f"{said}, over the maximum of {self.maximum}.")
        return self._scored(1, f"{said}.")


class Levenshtein(Assertion):
    """Scores 1 - edits / length of the longer text, against the case's `expected`."""

    _threshold = 0.9
    _tolerance = GRADED_TOLERANCE

    def _check(self, response: Response, case: Case | None) -> Verdict:
        from rapidfuzz.distance.Levenshtein import normalized_similarity

        expected = _composed(_expected(self, case))
        score = normalized_similarity(_composed(response.output), expected)
        return self._scored(score, f"The output is {score:.0%} like {excerpt(expected)}.")
