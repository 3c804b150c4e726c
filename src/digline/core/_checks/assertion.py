"""What all assertions share, and the two that wrap something else: `Check` and `Repeated`."""

import copy
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, TypedDict, Unpack

from digline.core._values.case import Case, not_blank
from digline.core._values.errors import explain
from digline.core._values.numbers import Ratio, count, is_number, meets, ratio, unit
from digline.core._values.response import Reply, Response, as_response
from digline.core._values.verdict import Verdict, fold

GRADED_TOLERANCE = 0.05


class Limits(TypedDict, total=False):
    name: str | None
    threshold: Ratio | None
    tolerance: Ratio | None


class Gate:
    """A name, the score that passes, and the drop that a comparison without repeats lets through."""

    _threshold: ClassVar[float | None] = 1.0
    _tolerance: ClassVar[float] = 0.0

    def __init__(
        self, *, name: str | None = None, threshold: Ratio | None = None, tolerance: Ratio | None = None
    ) -> None:
        kind = type(self).__name__
        threshold = self._threshold if threshold is None else threshold
        if threshold is None:
            raise TypeError(f"{kind} needs a threshold: the lowest score that passes, such as threshold=0.7.")
        if name is not None:
            not_blank(name, f"{kind}'s name")
        self.name = name or re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind).lower()
        self.threshold = ratio(threshold, f"{kind}'s threshold")
        self.tolerance = ratio(self._tolerance if tolerance is None else tolerance, f"{kind}'s tolerance")
        self._named = name is not None
        if meets(0, self.threshold):
            raise self._cannot_fail("every score meets a threshold of 0")

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name!r}, threshold={self.threshold:g})"

    def _settings(self) -> Any:
        """What it checks, beside its limits and its judge. A change is named when runs are compared."""
        return None

    def _cannot_fail(self, why: str) -> ValueError:
        return ValueError(f"This {type(self).__name__} cannot fail: {why}. Tighten it or remove it.")

    def _scored(self, score: float, reason: str, **metadata: Any) -> Verdict:
        status = "pass" if meets(score, self.threshold) else "fail"
        return Verdict(status, float(score), reason, metadata, name=self.name)  # type: ignore[arg-type]

    def _error(self, reason: str) -> Verdict:
        return Verdict("error", reason=reason, name=self.name)


class Assertion(Gate):
    """A check of one response. Whatever goes wrong inside it is an `error` verdict."""

    def __call__(self, response: Reply, case: Case | None = None) -> Verdict:
        response = as_response(response)
        try:
            return self._check(response, case)
        except Exception as error:
            return self._error(explain(error))

    def _check(self, response: Response, case: Case | None) -> Verdict:
        raise NotImplementedError


class Check(Assertion):
    """Your own `function(response, case)`, which returns a boolean, a score or a `Verdict`."""

    def __init__(self, function: Callable[[Response, Any], Any], **limits: Unpack[Limits]) -> None:
        if not callable(function):
            raise TypeError(f"Check needs a function of (response, case), got {function!r}.")
        super().__init__(**limits)
        self.function = function
        if not self._named and getattr(function, "__name__", "").isidentifier():
            self.name = function.__name__

    def _check(self, response: Response, case: Case | None) -> Verdict:
        return self._grade(settled(self.function(response, case)))

    def _grade(self, result: Any) -> Verdict:
        if isinstance(result, Verdict):
            return replace(result, name=self.name)
        if type(result).__name__ in ("bool", "bool_"):  # numpy's too
            return self._scored(float(result), f"The check returned {bool(result)}.")
        if is_number(result):
            return self._scored(unit(result, "A check's score"), f"The check returned {float(result):.3g}.")
        return self._error(f"A check must return a boolean, a score or a Verdict, got {type(result).__name__}.")


class Repeated(Assertion):
    """Puts one response to `inner` several times and folds the verdicts. Its limits default to `inner`'s."""

    def __init__(
        self, inner: Assertion, samples: int, min_agreement: Ratio | None = None, **limits: Unpack[Limits]
    ) -> None:
        if not isinstance(inner, Assertion):
            raise TypeError(f"Repeated needs an assertion to repeat, got {inner!r}.")
        inherited: Limits = {"name": inner.name, "threshold": inner.threshold, "tolerance": inner.tolerance}
        super().__init__(**(inherited | limits))
        self._named = inner._named or "name" in limits
        self.inner = copy.copy(inner)
        self.inner.threshold = self.threshold
        self.samples = count(samples, "Repeated's samples", least=1)
        self.min_agreement = None if min_agreement is None else ratio(min_agreement, "min_agreement")

    def _check(self, response: Response, case: Case | None) -> Verdict:
        return self._fold([self.inner(response, case) for _ in range(self.samples)])

    def _fold(self, repeats: list[Verdict]) -> Verdict:
        return replace(fold(repeats, self.threshold, self.min_agreement), name=self.name)


def innermost(assertion: Assertion) -> Assertion:
    return innermost(assertion.inner) if isinstance(assertion, Repeated) else assertion


def settled(result: Any) -> Any:
    """The result of a call made outside a run, where there is no event loop to await on."""
    if hasattr(result, "__await__"):
        getattr(result, "close", bool)()
        raise TypeError("An async function needs the runner: put this assertion in a Suite and execute it.")
    return result
