"""The base of every check of one answer."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

from digline.core.checks.criterion import Criterion
from digline.core.checks.slots import filled_term
from digline.core.checks.steps import Compute, Grading, grade_now
from digline.core.checks.unfinished import why_failed, why_unfinished
from digline.core.values.built_in import is_built_in
from digline.core.values.case import Case
from digline.core.values.copies import private_copy
from digline.core.values.errors import explain, failure_reason
from digline.core.values.response import Reply, Response, as_response
from digline.core.values.validation import is_number, unit
from digline.core.values.verdict import Verdict

_SHORT_OUTPUT = 5000
"""Characters that a quick check gets through in well under a millisecond."""


@dataclass(eq=False, repr=False)
class Assertion(Criterion):
    """A check of one response. Whatever goes wrong inside it is an `error` verdict.

    To write your own, declare its settings as fields and write `check`:

        @dataclass
        class StartsWith(Assertion):
            prefix: str

            def check(self, response, case):
                return response.output.startswith(self.prefix)

    Attributes:
        name: The name of its verdicts, by which runs are compared. By default, the class's in snake case.
        threshold: The lowest score that passes, as a number or a ratio such as `"2/3"`. By default, the class's
            `default_threshold`.
        tolerance: The drop that a comparison without repeats lets through. By default, its `default_tolerance`.
        strict: Fail a case if any one sample fails, and fail the run if any case does, even under `--compare`.
    """

    _is_quick: ClassVar[bool] = False
    """Whether `check` is too cheap to be worth a thread."""
    _needs: ClassVar[tuple[str, ...]] = ()
    """The fields that a case must have, which `digline check` looks for."""
    _failure_stands: ClassVar[bool] = False
    """Whether a failure on part of an answer always stands, whatever the rest had been."""
    _reads_every_turn: ClassVar[bool] = False
    """Whether it goes through a conversation's turns by itself."""

    def __call__(self, response: Reply, case: Case | None = None) -> Verdict:
        """Grade one response now, outside any run."""
        return grade_now(self._as_far_as_it_got(self._checking, as_response(response), case))

    def check(self, response: Response, case: Case | None) -> Any:
        """Return `True` or `False`, a score from 0 to 1, or a `Verdict`, such as `self.scored(score, reason)`.

        `case` is `None` only if the assertion is called by hand without one.
        """
        raise NotImplementedError(f"{type(self).__name__} must define check(self, response, case).")

    def _grading(self, response: Response, case: Case | None) -> Grading:
        """What a run carries out. A subclass's own `__call__` has the last word."""
        is_ours = is_built_in(type(self).__call__)
        checking = self._checking if is_ours else partial(self._calling_own_code, self)
        return self._as_far_as_it_got(checking, response, case)

    def _as_far_as_it_got(
        self, checking: Callable[[Response, Case | None], Grading], response: Response, case: Case | None
    ) -> Grading:
        """Part of an answer never passes. It fails if it proves a failure, and is otherwise an error."""
        if why := why_failed(response):
            return self.scored(0, why)
        why = why_unfinished(response, case)
        if why is None:
            return (yield from checking(response, case))
        if self._fails_for_good(response, case):
            verdict = yield from checking(response, case)
            if verdict.status == "fail":
                return verdict
        return self.error(why)

    def _checking(self, response: Response, case: Case | None) -> Grading:
        if not is_built_in(type(self).check):
            return (yield from self._calling_own_code(self.check, response, case))
        try:
            if self._is_quick and isinstance(response.output, str) and len(response.output) < _SHORT_OUTPUT:
                return self._verdict(self.check(response, case))
            return self._verdict((yield Compute(self.check, (response, case))))
        except Exception as error:
            return self.error(explain(error))

    def _calling_own_code(self, function: Any, response: Response, case: Case | None) -> Grading:
        try:
            arguments = private_copy(response), private_copy(case)
            return self._verdict((yield Compute(function, arguments, owner=self._own_code() or self)))
        except Exception as error:
            return self.error(failure_reason(error, "The check failed: "))

    def _verdict(self, result: Any) -> Verdict:
        if isinstance(result, Verdict):
            return result if result.name == self.name else replace(result, name=self.name)
        if type(result).__name__ in ("bool", "bool_"):  # numpy's too
            return self.scored(float(result), f"The check returned {bool(result)}.")
        if is_number(result):
            return self.scored(unit(result, "A check's score"), f"The check returned {float(result):.3g}.")
        return self.error(f"A check must return a boolean, a score or a Verdict, got {type(result).__name__}.")

    def _own_code(self) -> Any:
        """The user's function or class that decides the verdict, if any. It is fingerprinted."""
        kind = type(self)
        return None if is_built_in(kind.check) and is_built_in(kind.__call__) else kind

    def _innermost(self) -> "Assertion":
        """The assertion that does the checking, under any that only wrap it."""
        return self

    def _repeats(self) -> int:
        """How many times it grades each answer."""
        return 1

    def _cautions(self, case: Case) -> Iterator[str]:
        """What the user should be told about this check of this case, before anything is paid for."""
        yield from ()

    def _filled(self, case: Case | None) -> Any:
        """Its texts or arguments with the case's values. Raises `InputError` if nothing fills one of their slots."""
        return self._tools_named(case)

    def _fails_for_good(self, part: Response, case: Case | None) -> bool:
        """Whether a failure on this part of an answer would stand, whatever the rest had been."""
        return self._failure_stands

    def _tools_named(self, case: Case | None) -> Sequence[str]:
        """The tools that it is about. A misspelt one could never be called."""
        return [filled_term(tool, case, self.name).strip() for tool in self._tools()]

    def _tools(self) -> Sequence[str]:
        """Those tools as they were given, with any slots."""
        return ()

    def _held_to(self, threshold: float, strict: bool) -> "Assertion":
        """A copy with the limits of the assertion that wraps it."""
        twin = copy.copy(self)
        twin.threshold, twin.strict = threshold, strict
        return twin
