"""Assertions that wrap something else: the user's function, or another assertion."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from digline.core._checks.assertion import Assertion
from digline.core._checks.steps import Branch, Grading
from digline.core._values.case import Case
from digline.core._values.numbers import count, ratio
from digline.core._values.response import Response
from digline.core._values.verdict import fold


@dataclass(eq=False, repr=False)
class Check(Assertion):
    """Your own function as an assertion, named after it.

    Attributes:
        function: A plain or `async` function of `(response, case)` that returns a boolean, a score or a `Verdict`.
    """

    function: Callable[[Response, Any], Any]

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"Check needs a function of (response, case), got {self.function!r}.")
        super().__post_init__()
        if not self._was_named and getattr(self.function, "__name__", "").isidentifier():
            self.name = self.function.__name__

    def _checking(self, response: Response, case: Case | None) -> Grading:
        return self._by_the_users(self.function, response, case)

    def _own_code(self) -> Any:
        return self.function

    def _settings(self) -> Any:
        return None


@dataclass(eq=False, repr=False)
class Wrapper(Assertion):
    """An assertion made of several verdicts of `inner`. Its name and limits default to `inner`'s."""

    inner: Assertion

    def __post_init__(self) -> None:
        inner = self.inner
        if not isinstance(inner, Assertion):
            raise TypeError(f"{type(self).__name__} needs an assertion to wrap, got {inner!r}.")
        was_named = inner._was_named or self.name is not None
        for limit in ("name", "threshold", "tolerance"):
            if getattr(self, limit) is None:
                setattr(self, limit, getattr(inner, limit))
        super().__post_init__()
        self._was_named = was_named
        self.strict = self.strict or inner.strict
        self.inner = inner._held_to(self.threshold, self.strict)

    def _held_to(self, threshold: float, strict: bool) -> Assertion:
        twin = copy.copy(self)
        twin.threshold, twin.strict, twin.inner = threshold, strict, self.inner._held_to(threshold, strict)
        return twin

    def _innermost(self) -> Assertion:
        return self.inner._innermost()

    def _repeats(self) -> int:
        return self.inner._repeats()

    def _settings(self) -> Any:
        return self.inner._settings()

    def _cautions(self, case: Case) -> Iterator[str]:
        return self.inner._cautions(case)


@dataclass(eq=False, repr=False)
class Repeated(Wrapper):
    """Grades one response several times, and folds the verdicts to their mean.

    Attributes:
        inner: The assertion to repeat. Its name and limits are the default ones.
        samples: How many times.
        min_agreement: The share of the repeats that must have one status, or else the verdict is an error.
    """

    samples: int
    min_agreement: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.samples = count(self.samples, "Repeated's samples", least=1)
        if self.min_agreement is not None:
            self.min_agreement = ratio(self.min_agreement, "min_agreement")

    def _checking(self, response: Response, case: Case | None) -> Grading:
        repeats = yield Branch([self.inner._grading(response, case) for _ in range(self.samples)])
        folded = fold(repeats, self.threshold, self.min_agreement, self.strict, self.inner._repeats())
        return replace(folded, name=self.name)

    def _repeats(self) -> int:
        return self.samples * self.inner._repeats()
