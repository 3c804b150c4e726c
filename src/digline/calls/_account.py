"""One side of a run's bill, as its journal's entries add up."""

from dataclasses import dataclass
from math import isfinite

from digline.calls.journal.record import Call, Sent
from digline.core.values import Spend


@dataclass(slots=True)
class Account:
    """The sums of one side.

    `unsettled` counts the requests with neither a reply nor a refusal, of which `in_flight` may still get one.
    `dearest` is the highest price of one call so far, at which those are reckoned.
    """

    calls: int = 0
    usd: float = 0.0
    unpriced: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    unsettled: int = 0
    in_flight: int = 0
    dearest: float | None = None

    @property
    def unanswered(self) -> int:
        return max(0, self.unsettled - self.in_flight)

    @property
    def has_no_price_yet(self) -> bool:
        """Whether only a first reply can show what a request costs."""
        return self.dearest is None and not self.calls

    @property
    def most_usd(self) -> float:
        """What the calls cost, and the unanswered requests may have."""
        return self.usd + self.unanswered * (self.dearest or 0.0)

    def add_request(self, request: Sent) -> None:
        self.unsettled += 1
        if request.usd is not None:
            self.dearest = max(self.dearest or 0.0, request.usd)

    def add_call(self, call: Call) -> None:
        self.calls += call.calls
        self.unsettled -= call.calls
        self.input_tokens += call.input_tokens
        self.output_tokens += call.output_tokens
        self.cached_tokens += call.cached_tokens
        self.unpriced -= call.priced
        # Only a correction of an earlier price can be negative.
        if call.usd is None or not isfinite(call.usd) or (call.usd < 0 and call.calls):
            self.unpriced += 1
            return
        self.usd += call.usd
        if call.calls or call.priced:
            self.dearest = max(self.dearest or 0.0, call.usd)

    def spend(self) -> Spend:
        """The side as a bill has it. A request that is still in flight is unanswered too."""
        unanswered = max(0, self.unsettled)
        is_unknown = unanswered and self.dearest is None
        return Spend(
            self.calls,
            max(0.0, round(self.usd, 12)),
            self.unpriced,
            self.input_tokens,
            self.output_tokens,
            self.cached_tokens,
            unanswered,
            None if is_unknown else round(unanswered * (self.dearest or 0.0), 12),
        )
