"""What a host says about its own reply, checked before it reaches a bill or a baseline."""

import re
from dataclasses import replace
from decimal import Decimal

from digline.core._values.numbers import is_number
from digline.targets._model.wire import Completion, Request

# Far beyond any one call, so a figure above these is a fault.
MOST_TOKENS = 100_000_000
MOST_USD = 10_000
_MOST_MS = 86_400_000

_NAME = re.compile(r"[A-Za-z\d_./\\:@+~-]{0,128}")
_ADDRESS = re.compile(r"@[\w-]+\.[A-Za-z]|://")


def _within(figure: object, most: float) -> bool:
    return figure is None or ((type(figure) is int or is_number(figure)) and 0 <= figure <= most)  # type: ignore[operator]


def has_sound_counts(completion: Completion) -> bool:
    """Whether every token count is unknown, or a whole number that one call can have."""
    totals = completion.input_tokens, completion.output_tokens
    cached = completion.cache_read_tokens, completion.cache_write_tokens
    return all(_within(count, MOST_TOKENS) and not (count or 0) % 1 for count in (*totals, *cached))


def with_sound_figures(completion: Completion) -> Completion:
    """A completion whose impossible figures are unknown. One bad count casts doubt on the others."""
    if not has_sound_counts(completion):
        completion = replace(
            completion, input_tokens=None, output_tokens=None, cache_read_tokens=0, cache_write_tokens=0
        )
    read, written = completion.input_tokens, completion.output_tokens
    return replace(
        completion,
        input_tokens=None if read is None else int(read),
        output_tokens=None if written is None else int(written),
        cache_read_tokens=int(completion.cache_read_tokens or 0),
        cache_write_tokens=int(completion.cache_write_tokens or 0),
        cost_usd=_amount(completion.cost_usd, MOST_USD),
        latency_ms=_amount(completion.latency_ms, _MOST_MS),
        model=completion.model if isinstance(completion.model, str) else None,
    )


def _amount(figure: float | None, most: float) -> float | None:
    if isinstance(figure, Decimal):
        figure = float(figure)
    return float(figure) if figure is not None and _within(figure, most) else None


def names_a_model(completion: Completion, asked_for: str, request: Request) -> bool:
    """Whether the `model` of a reply is only a name. It goes into baselines, so it must hold nothing of a case."""
    added = (completion.model or "").replace(asked_for, "", 1)
    if not _NAME.fullmatch(added) or _ADDRESS.search(added):
        return False
    if len(squeezed := _squeezed(added)) >= 6 and squeezed in _squeezed(f"{request.text} {completion.text}"):
        return False
    # A role's own instructions are left out: they are no payload, and may well share a word with a name.
    payload = f"{replace(request, system=None).text} {completion.text}".lower()
    words = set(re.findall(r"[a-z\d]{6,}", added.lower())) - set(re.findall(r"[a-z\d]+", asked_for.lower()))
    return not any(re.search(rf"(?<![a-z\d]){word}(?![a-z\d])", payload) for word in words)


def _squeezed(text: str) -> str:
    return re.sub(r"[^a-z\d]+", "", text.lower())
