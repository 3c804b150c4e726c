"""What a target gives back."""

from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from digline.core._values.case import Case, not_blank, texts
from digline.core._values.numbers import amount, unit
from digline.core._values.plain import as_text


@dataclass(frozen=True, slots=True)
class Answer:
    """A choice among options. `confidence` is the host's own figure: stored, never computed with."""

    choice: str
    probabilities: Mapping[str, float] | None = None
    confidence: float | None = None

    def __post_init__(self) -> None:
        not_blank(self.choice, "An answer's choice")
        if self.probabilities is None:
            return
        checked = {key: unit(p, f"The probability of {key!r}") for key, p in self.probabilities.items()}
        # Hosts round each probability, some to two decimals.
        if abs(sum(checked.values()) - 1) > min(0.5, 0.02 + 0.005 * len(checked)):
            raise ValueError(f"An answer's probabilities must add up to 1, got {sum(checked.values()):.3g}.")
        object.__setattr__(self, "probabilities", checked)


@dataclass(frozen=True, slots=True)
class Response:
    """A target's answer. An unknown cost or latency is `None`, never 0."""

    output: str | Mapping[str, Any]
    input: str | None = None
    cost_usd: float | None = None
    latency_ms: float | None = None
    usage: Mapping[str, Any] | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    context: Sequence[str] | None = None
    decision: Answer | None = None

    def __post_init__(self) -> None:
        put = object.__setattr__
        if not isinstance(self.output, str | Mapping):
            raise TypeError(f"A target must give text, a mapping or a Response, got {type(self.output).__name__}.")
        if not isinstance(self.metadata, dict | Mapping) or not isinstance(self.usage, dict | None | Mapping):
            raise TypeError("A response's metadata and usage must be mappings.")
        if not isinstance(self.decision, Answer | None):
            raise TypeError(f"A response's decision must be an Answer, got {type(self.decision).__name__}.")
        if self.input is not None:
            put(self, "input", as_text(self.input))
        if self.cost_usd is not None:
            put(self, "cost_usd", amount(self.cost_usd, "cost_usd"))
        if self.latency_ms is not None:
            put(self, "latency_ms", amount(self.latency_ms, "latency_ms"))
        if self.context is not None:
            put(self, "context", texts(self.context, "context"))


Reply = Response | str | Mapping[str, Any]


class Target(Protocol):
    """The thing under test: a plain or `async` function of a case."""

    def __call__(self, case: Case, /) -> Reply | Awaitable[Reply]: ...


def as_response(reply: Reply) -> Response:
    return reply if isinstance(reply, Response) else Response(reply)
