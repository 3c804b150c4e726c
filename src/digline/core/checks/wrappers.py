"""Assertions that wrap something else: the user's function, or another assertion."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from digline.core.checks.assertion import Assertion
from digline.core.checks.evidence import turns_of
from digline.core.checks.steps import Branch, Grading
from digline.core.values.case import Case
from digline.core.values.response import Response
from digline.core.values.validation import Ratio, count, ratio
from digline.core.values.verdict import Verdict, fold, worst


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
        return self._calling_own_code(self.function, response, case)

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

    def _fails_for_good(self, part: Response, case: Case | None) -> bool:
        return self.inner._fails_for_good(part, case)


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


@dataclass(init=False, eq=False, repr=False)
class EveryTurn(Wrapper):
    """The worst verdict of `assertion` over the reply to each of the user's messages, and not just the last.

    Its name and limits default to those of `assertion`.
    """

    def __init__(
        self,
        assertion: Assertion,
        *,
        name: str | None = None,
        threshold: Ratio | None = None,
        tolerance: Ratio | None = None,
        strict: bool = False,
    ) -> None:
        super().__init__(assertion, name=name, threshold=threshold, tolerance=tolerance, strict=strict)

    def _checking(self, response: Response, case: Case | None) -> Grading:
        turns = {1: response} if self._innermost()._reads_every_turn else turns_of(response, case)
        verdicts: list[Verdict] = yield Branch([self.inner._grading(turn, case) for turn in turns.values()])
        status = worst(verdicts)
        candidates = [(at, verdict) for at, verdict in zip(turns, verdicts, strict=True) if verdict.status == status]
        number, verdict = min(candidates, key=lambda candidate: candidate[1].score or 0.0)
        if len(verdicts) == 1:
            return replace(verdict, name=self.name)
        if status == "pass":
            lead = f"None of the {len(verdicts)} turns failed. The lowest score is in turn {number}"
        else:
            lead = f"Turn {number} of {max(turns)}"
        return replace(
            verdict,
            name=self.name,
            reason=f"{lead}: {verdict.reason}",
            metadata={**verdict.metadata, "turn": number},
            errored=max(verdict.errored for verdict in verdicts),
        )

    def _settings(self) -> Any:
        return {"every_turn": self.inner._settings()}

    def _fails_for_good(self, part: Response, case: Case | None) -> bool:
        return True
