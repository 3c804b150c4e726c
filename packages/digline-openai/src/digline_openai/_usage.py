"""Token counts and reported cost, as compatible servers give them."""

from dataclasses import dataclass
from typing import Any


@dataclass
class _InputDetails:
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


@dataclass
class _CostDetails:
    upstream_inference_cost: float | None = None


@dataclass
class Usage:
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _InputDetails | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    input_tokens_details: _InputDetails | None = None
    total_tokens: int | None = None
    cost: float | None = None
    is_byok: bool | None = None
    cost_details: _CostDetails | None = None

    def counts(self) -> dict[str, Any]:
        """The matching fields of a `Completion`. A prompt of no tokens means that nothing was counted."""
        read = self.prompt_tokens or self.input_tokens or None
        written = self.output_tokens if self.completion_tokens is None else self.completion_tokens
        if read and self.total_tokens:
            # Some hosts count thinking in the total alone.
            written = max(written or 0, self.total_tokens - read)
        details = self.prompt_tokens_details or self.input_tokens_details or _InputDetails()
        return {
            "input_tokens": read,
            "output_tokens": written,
            "cache_read_tokens": details.cached_tokens or 0,
            "cache_write_tokens": details.cache_write_tokens or 0,
            "cost_usd": self._cost(),
        }

    def _cost(self) -> float | None:
        if self.cost is None or not self.is_byok:
            return self.cost
        # With the user's own provider key, OpenRouter's `cost` is only its fee.
        upstream = self.cost_details.upstream_inference_cost if self.cost_details else None
        return None if upstream is None else self.cost + upstream
