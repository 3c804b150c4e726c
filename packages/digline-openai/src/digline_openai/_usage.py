"""Token counts and cost, as compatible servers give them. It needs pydantic, so it is imported on first use."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AliasPath, Field, OnErrorOmit
from typing_extensions import TypedDict

from digline.targets import Completion

_Count = Annotated[int, Field(ge=0)] | None
_Dollars = OnErrorOmit[Annotated[float, Field(ge=0, allow_inf_nan=False)]]


def at(name: str, *path: str | int) -> Any:
    """Marks a field as read from this path in the JSON."""
    return Field(validation_alias=AliasPath(name, *path))


@dataclass
class _Tokens:
    prompt_tokens: _Count = None
    completion_tokens: _Count = None
    prompt_cache_reads: Annotated[_Count, at("prompt_tokens_details", "cached_tokens")] = None
    prompt_cache_writes: Annotated[_Count, at("prompt_tokens_details", "cache_write_tokens")] = None
    input_tokens: _Count = None
    output_tokens: _Count = None
    input_cache_reads: Annotated[_Count, at("input_tokens_details", "cached_tokens")] = None
    input_cache_writes: Annotated[_Count, at("input_tokens_details", "cache_write_tokens")] = None
    total_tokens: _Count = None
    prompt_cache_hit_tokens: _Count = None  # DeepSeek
    cached_tokens: _Count = None  # Moonshot and Together
    cache_read_input_tokens: _Count = None  # Gateways to Anthropic
    cache_creation_input_tokens: _Count = None


class Served(TypedDict, total=False):
    """The fields of any reply. One that is malformed counts as missing, so that a fault in the answer does not
    lose the bill, nor one in the counts the answer."""

    id: OnErrorOmit[str]
    system_fingerprint: OnErrorOmit[str]
    usage: OnErrorOmit[_Tokens]
    cost: Annotated[_Dollars, at("usage", "cost")]
    total_cost: Annotated[_Dollars, at("usage", "cost", "total_cost")]  # Perplexity
    upstream_cost: Annotated[_Dollars, at("usage", "cost_details", "upstream_inference_cost")]
    is_byok: Annotated[Any, at("usage", "is_byok")]
    model: OnErrorOmit[str]
    service_tier: OnErrorOmit[str]
    error: Any
    kv_transfer_params: Any  # Only vLLM has it.


def billed(reply: Served, **answer: Any) -> Completion:
    """Which model answered and for how much. `answer` has the completion's other fields, if they are known yet."""
    tokens = reply.get("usage") or _Tokens()
    read = tokens.prompt_tokens or tokens.input_tokens or None  # A prompt of no tokens means that none were counted.
    written = tokens.output_tokens if tokens.completion_tokens is None else tokens.completion_tokens
    # Some gateways to Anthropic count as it does, with the cached tokens left out of the prompt's.
    cached = (tokens.cache_read_input_tokens or 0) + (tokens.cache_creation_input_tokens or 0)
    if read and (cached > read or tokens.total_tokens == read + cached + (written or 0)):
        read += cached
    if read and tokens.total_tokens:
        # Some hosts count thinking in the total alone.
        written = max(written or 0, tokens.total_tokens - read)
    hits = tokens.prompt_cache_reads or tokens.input_cache_reads or tokens.prompt_cache_hit_tokens
    writes = tokens.prompt_cache_writes or tokens.input_cache_writes
    return Completion(
        model=reply.get("model"),
        cost_usd=_cost(reply),
        input_tokens=read,
        output_tokens=written,
        cache_read_tokens=hits or tokens.cached_tokens or tokens.cache_read_input_tokens or 0,
        cache_write_tokens=writes or tokens.cache_creation_input_tokens or 0,
        **answer,
    )


def _cost(reply: Served) -> float | None:
    cost = reply.get("cost", reply.get("total_cost"))
    if cost is None or not reply.get("is_byok"):
        return cost
    # With the user's own provider key, OpenRouter's `cost` is only its fee.
    return cost + reply["upstream_cost"] if "upstream_cost" in reply else None
