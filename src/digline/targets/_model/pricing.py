"""Prices: the user's, then the provider's own figure, then the vendor's list, then unknown."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from digline.core._values.numbers import amount
from digline.targets._model.wire import Completion


@dataclass(frozen=True, slots=True)
class ModelPrice:
    """Dollars per million tokens: read, written, read from the host's prompt cache, and written to that cache.
    Cached input costs the same as other input unless it is given a price."""

    input_per_mtok: float
    output_per_mtok: float
    cache_read_per_mtok: float | None = None
    cache_write_per_mtok: float | None = None

    def __post_init__(self) -> None:
        for name in self.__slots__:
            if getattr(self, name) is not None or not name.startswith("cache"):
                amount(getattr(self, name), name)

    def _cost(self, used: Completion) -> float | None:
        read = self.input_per_mtok if self.cache_read_per_mtok is None else self.cache_read_per_mtok
        write = self.input_per_mtok if self.cache_write_per_mtok is None else self.cache_write_per_mtok
        if (used.input_tokens is None and (self.input_per_mtok or read or write)) or (
            used.output_tokens is None and self.output_per_mtok
        ):
            return None
        fresh = max(0, (used.input_tokens or 0) - used.cache_read_tokens - used.cache_write_tokens)
        return (
            fresh * self.input_per_mtok
            + used.cache_read_tokens * read
            + used.cache_write_tokens * write
            + (used.output_tokens or 0) * self.output_per_mtok
        ) / 1e6


class Pricing(Mapping[str, ModelPrice]):
    """Your own prices, by the model's name as you give it. They outrank any other."""

    def __init__(self, prices: Mapping[str, ModelPrice]) -> None:
        self._prices = dict(prices)
        for model, price in self._prices.items():
            if not isinstance(price, ModelPrice):
                raise TypeError(f"The price of {model!r} must be a ModelPrice, got {price!r}.")

    def __getitem__(self, model: str) -> ModelPrice:
        return self._prices[model]

    def __iter__(self) -> Iterator[str]:
        return iter(self._prices)

    def __len__(self) -> int:
        return len(self._prices)

    def __repr__(self) -> str:
        return f"Pricing({self._prices!r})"


def free(*models: str) -> Pricing:
    """Declare that these models cost nothing, which is not the same as an unknown price."""
    return Pricing(dict.fromkeys(models, ModelPrice(0, 0)))


def own_price(used: Completion, model: str, pricing: Pricing | None) -> ModelPrice | None:
    """The user's price, by the name that was asked for or else the one that answered."""
    return (pricing.get(model) or pricing.get(used.model or model)) if pricing else None


def cost_of(used: Completion, model: str, pricing: Pricing | None, price_list: str | None) -> float | None:
    """`price_list` is a genai-prices provider id, given only for the vendor's own endpoint."""
    own = own_price(used, model, pricing)
    if own and (cost := own._cost(used)) is not None:
        return cost
    if used.cost_usd is not None or price_list is None:
        return used.cost_usd
    return list_price(used, model, price_list, {}, {})


def list_price(
    used: Completion, model: str, price_list: str, context: Mapping[str, str], more_usage: Mapping[str, int]
) -> float | None:
    """What genai-prices says that a call costs, or `None` if it does not know."""
    if used.input_tokens is None or used.output_tokens is None:
        return None
    from genai_prices import Usage, calc_price

    for name in (used.model or model, model):
        try:
            usage = Usage(
                input_tokens=used.input_tokens,
                output_tokens=used.output_tokens,
                cache_read_tokens=used.cache_read_tokens,
                cache_write_tokens=used.cache_write_tokens,
                **more_usage,
            )
            return float(calc_price(usage, name, provider_id=price_list, price_context=context).total_price)
        except (LookupError, ValueError):
            continue
    return None
