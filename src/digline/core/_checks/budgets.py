"""Budgets. They score cap / (cap + measured), so 0.5 is the cap and drift under it still shows."""

from typing import Any, Unpack

from digline.core._checks.assertion import GRADED_TOLERANCE, Assertion, Limits
from digline.core._values.case import Case
from digline.core._values.numbers import amount
from digline.core._values.response import Response
from digline.core._values.verdict import Verdict


class _Budget(Assertion):
    _threshold = 0.5
    _tolerance = GRADED_TOLERANCE

    def __init__(self, cap: float, what: str, **limits: Unpack[Limits]) -> None:
        super().__init__(**limits)
        self._cap = amount(cap, what)
        if not self._cap:
            raise ValueError(f"{what} must be more than 0.")

    def _settings(self) -> Any:
        return self._cap

    def _against(self, measured: float, said: str) -> Verdict:
        return self._scored(self._cap / (self._cap + measured), said)


class CostBudget(_Budget):
    """The answer cost at most `max_usd`. An unknown cost is an error."""

    def __init__(self, max_usd: float, **limits: Unpack[Limits]) -> None:
        super().__init__(max_usd, "max_usd", **limits)
        self.max_usd = max_usd

    def _check(self, response: Response, case: Case | None) -> Verdict:
        cost = response.cost_usd
        if cost is None:
            return self._error(
                "The cost is unknown, so the budget cannot be checked. Give the model `pricing`, "
                "or return a Response with `cost_usd`."
            )
        return self._against(cost, f"The answer cost ${cost:.6g}; the budget is ${self.max_usd:g}.")


class LatencyBudget(_Budget):
    """The answer took at most `max_ms`, not counting time spent queueing or retrying."""

    def __init__(self, max_ms: float, **limits: Unpack[Limits]) -> None:
        super().__init__(max_ms, "max_ms", **limits)
        self.max_ms = max_ms

    def _check(self, response: Response, case: Case | None) -> Verdict:
        latency = response.latency_ms
        if latency is None:
            return self._error("The response has no `latency_ms`, so the budget cannot be checked.")
        return self._against(latency, f"The answer took {latency:.0f} ms; the budget is {self.max_ms:g} ms.")
