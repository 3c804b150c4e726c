"""`Number` and `TokenF1`: they grade an open answer in code."""

import json
import re
import string
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from math import isfinite
from typing import Any

from digline.core.checks.assertion import Assertion
from digline.core.checks.criterion import GRADED_TOLERANCE
from digline.core.checks.text import expected_of
from digline.core.reading.comparing import composed
from digline.core.reading.numbers import decimal_mark, numbers_in
from digline.core.values.case import Case
from digline.core.values.errors import InputError, excerpt
from digline.core.values.fields import field_of
from digline.core.values.json_data import as_text
from digline.core.values.response import Response
from digline.core.values.validation import amount, is_number
from digline.core.values.verdict import Verdict

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_LIST_OF_TEXTS = re.compile(r'\s*\[\s*["\]]')
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")


def alternatives(expected: Any) -> list[Any]:
    """The answers of which any is right: a list, a cell with a JSON list of texts, or else the one answer.

    A cell such as `[3, 4]` is one answer, which may be an interval.
    """
    if isinstance(expected, str) and _LIST_OF_TEXTS.match(expected):
        with suppress(ValueError):
            expected = json.loads(expected)
    return expected if isinstance(expected, list) else [expected]


def numbers_of(value: Any, mark: str = ".") -> list[Fraction]:
    """A number itself, or those in a text."""
    if is_number(value):
        return [Fraction(str(value))] if isinstance(value, int) or isfinite(value) else []
    return numbers_in(as_text(value), mark)


def ends_in_number(given: Any, wanted: Sequence[Any], within: float, case: Case | None) -> bool:
    """Whether the last number of `given` is near that of any of `wanted`.

    Raises `InputError` if that depends on how "1.234" is read, and the case's language does not say.
    """
    known = decimal_mark(field_of(case, "language")) if case else None
    outcomes = {
        any(
            abs(found - target) <= Fraction(str(within))
            for found in numbers_of(given, mark)[-1:]
            for item in wanted
            for target in numbers_of(item, mark)[-1:]
        )
        for mark in ([known] if known else [".", ""])
    }
    if len(outcomes) > 1:
        raise InputError(
            f"Whether {excerpt(as_text(given)[-40:])} gives {excerpt(as_text(wanted[0])[-40:])} depends on whether a "
            "point before three digits marks decimals or thousands. Give the case a `language`, such as en or de."
        )
    return outcomes.pop()


@dataclass(eq=False, repr=False)
class Number(Assertion):
    """The output's last number is the case's `expected`, or one of a list. "1,000", "$1000" and "1000.0" agree.

    The case's `language` says how to read "1.234". Without one, a verdict that depends on it is an error.

    Attributes:
        within: How far from the expected number it may be.
    """

    within: float = 0

    _is_quick = True
    _needs = ("expected",)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.within = amount(self.within, "Number's within")

    def check(self, response: Response, case: Case | None) -> Verdict:
        expected = expected_of(self, case)
        wanted = [item.rpartition("####")[2] if isinstance(item, str) else item for item in alternatives(expected)]
        shown = excerpt(" or ".join(as_text(item).strip() for item in wanted))
        if not wanted or any(len(numbers_of(item)) != 1 for item in wanted):
            return self.error(f"Number needs one number as the case's `expected`, and this case has {shown}.")
        if ends_in_number(response.output, wanted, self.within, case):
            return self.scored(1, "The last number is the expected one.")
        found = "the last number differs" if numbers_of(response.output) else "there is no number"
        text = as_text(response.output).strip()
        return self.scored(0, f"Expected {shown}, but {found} in {(text if len(text) <= 60 else '…' + text[-60:])!r}.")


@dataclass(eq=False, repr=False)
class TokenF1(Assertion):
    """The overlap of the output's words with the case's `expected`, or with the best of a list, as SQuAD scores it.

    Letter case, ASCII punctuation and the words "a", "an" and "the" do not count.
    """

    default_threshold = 0.8
    default_tolerance = GRADED_TOLERANCE
    _is_quick = True
    _needs = ("expected",)

    def check(self, response: Response, case: Case | None) -> Verdict:
        answers = list(map(as_text, alternatives(expected_of(self, case))))
        # As in SQuAD, an answer with no words counts only where there is no other.
        answers = [answer for answer in answers if _words(answer)] or [""]
        said = _words(as_text(response.output))
        scores = {answer: _f1(said, _words(answer)) for answer in answers}
        best = max(scores, key=scores.__getitem__)
        return self.scored(scores[best], f"The output's words have an F1 of {scores[best]:.2f} with {excerpt(best)}.")


def _words(text: str) -> Counter[str]:
    return Counter(_ARTICLE.sub(" ", composed(text).lower().translate(_NO_PUNCTUATION)).split())


def _f1(said: Counter[str], wanted: Counter[str]) -> float:
    total = said.total() + wanted.total()
    return 2 * (said & wanted).total() / total if total else 1.0
