"""Budgets. They score cap / (cap + measured), so 0.5 is the cap and drift under it still shows."""

from dataclasses import dataclass

from digline.core.checks.assertion import Assertion
from digline.core.checks.criterion import GRADED_TOLERANCE
from digline.core.values.case import Case
from digline.core.values.response import Response
from digline.core.values.validation import amount
from digline.core.values.verdict import Verdict


class _Budget(Assertion):
    default_threshold = 0.5
    default_tolerance = GRADED_TOLERANCE
    _is_quick = True
    _failure_stands = True


def _cap(value: float, what: str) -> float:
    if not amount(value, what):
        raise ValueError(f"{what} must be more than 0.")
    return float(value)


@dataclass(eq=False, repr=False)
class CostBudget(_Budget):
    """The answer cost at most `max_usd` dollars. An unknown cost is an error."""

    max_usd: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self.max_usd = _cap(self.max_usd, "max_usd")

    def check(self, response: Response, case: Case | None) -> Verdict:
        cost, cap = response.cost_usd, self.max_usd
        if cost is None:
            return self.error(
                "The cost is unknown, so the budget cannot be checked. Give the model `pricing`, "
                "or return a Response with `cost_usd`."
            )
        return self.scored(cap / (cap + cost), f"The answer cost ${cost:.6g}; the budget is ${cap:g}.")


@dataclass(eq=False, repr=False)
class LatencyBudget(_Budget):
    """The answer took at most `max_ms` milliseconds, not counting queueing, retries or grading."""

    max_ms: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self.max_ms = _cap(self.max_ms, "max_ms")

    def check(self, response: Response, case: Case | None) -> Verdict:
        latency, cap = response.latency_ms, self.max_ms
        if latency is None:
            return self.error("The response has no `latency_ms`, so the budget cannot be checked.")
        return self.scored(cap / (cap + latency), f"The answer took {latency:.0f} ms; the budget is {cap:g} ms.")
