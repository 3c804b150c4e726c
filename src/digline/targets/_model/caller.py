"""Everything that happens around a model's `_complete`."""

import asyncio
import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, Literal, TypeVar

from digline.calls._ledger import Keys, Slot, current_slot
from digline.calls._record import Call
from digline.core._values.plain import digest
from digline.targets._model.model import Model
from digline.targets._model.pricing import cost_of
from digline.targets._model.truncation import fills_a_context, padded, was_cut
from digline.targets._model.wire import Completion, Request
from digline.targets._net.failures import ModelError, diagnose
from digline.targets._net.retry import LONGEST_WAIT, Retries
from digline.targets._net.secrets import HIDDEN

T = TypeVar("T")
Source = Literal["model", "journal", "cache"]

GIVE_UP_AFTER = 20
"""Calls in a row that run out of retries before an endpoint counts as down."""


class Caller:
    """One role's way to its model, with that role's counters. They change only on the one loop."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.calls = 0
        self.unpriced_calls = 0
        self.spent_usd = 0.0
        self.latency_ms = 0.0

    async def ask(self, request: Request, read: Callable[[Completion], T]) -> T:
        """Get a reply from the journal, the cache or the model, and `read` it. One that `read` rejects
        with `ValueError` is billed, and never used again."""
        model, slot = self.model, current_slot()
        ledger = slot.ledger
        request = self._with_options(request)
        ledger.perimeter.check(model.label, model._route())
        completion, keys, source = await self._reply(slot, request)
        spent = [keys]
        slot.model_usd += completion.cost_usd or 0.0
        for warning in completion.warnings:
            ledger.warn(warning)
        if completion.model:
            ledger.resolved[model.label].add(completion.model)
        if source != "cache" and not completion.problem and await self._was_cut(slot, request, completion, spent):
            completion = replace(completion, problem=_cut(completion.input_tokens))
        try:
            if completion.problem:
                raise ValueError(completion.problem)
            result = read(completion)
        except ValueError as error:
            problem = str(error)
        else:
            if source == "model" and ledger.cache is not None:
                ledger.with_cache(lambda cache: cache.put(keys[1], completion))
            return result
        slot.void(*spent)
        raise model._own(ModelError(problem))

    def remembers(self, request: Request) -> bool:
        """Whether the journal or the cache would answer this."""
        slot = current_slot()
        if not slot.ledger.saved and slot.ledger.cache is None:
            return False
        key, shared = slot.keys(self._fingerprint(self._with_options(request)), peek=True)
        return key in slot.ledger.saved or slot.ledger.with_cache(lambda cache: cache.get(shared)) is not None

    def _fingerprint(self, request: Request) -> str:
        return digest([self.model._identity, request])

    def _with_options(self, request: Request) -> Request:
        """The user's settings outrank the role's, except that one token's logprobs need one token."""
        model = self.model
        if model.max_tokens is not None and not request.logprobs:
            request = replace(request, max_tokens=model.max_tokens)
        return request if model.temperature is None else replace(request, temperature=model.temperature)

    async def _reply(self, slot: Slot, request: Request) -> tuple[Completion, Keys, Source]:
        ledger = slot.ledger
        stored = ledger.journalled or ledger.cache is not None
        keys = slot.keys(self._fingerprint(request)) if stored else ("", "")
        source: Source
        if saved := slot.recall(keys[0]):
            completion, source = self._repriced(slot, saved), "cache" if saved.cached else "journal"
        elif (reply := ledger.with_cache(lambda cache: cache.get(keys[1]))) is not None:
            ledger.cache_hits += 1
            slot.hit_cache = True
            ledger.enter(hit := Call(keys[0], slot.case, slot.side, reply, cached=True))
            completion, source = self._repriced(slot, hit), "cache"
        else:
            completion, source = await self._obtain(slot, request), "model"
            self._bill(slot, completion, keys[0])
        slot.used.append(keys)
        return completion, keys, source

    def _repriced(self, slot: Slot, call: Call) -> Completion:
        """A kept reply at the user's price of today. A cache hit is not billed, but must not pass a budget for that."""
        kept = _completions()(call.reply)
        own = cost_of(replace(kept, cost_usd=None), self.model.name, self.model.pricing, None)
        if own is None or own == kept.cost_usd:
            return kept
        completion = replace(kept, cost_usd=own)
        if not call.cached:
            more = own - (kept.cost_usd or 0.0)
            slot.ledger.enter(
                Call(call.key, call.case, call.side, completion, more, calls=0, priced=kept.cost_usd is None)
            )
        return completion

    async def _obtain(self, slot: Slot, request: Request) -> Completion:
        model = self.model
        if model._opened_in != os.getpid():
            slot.ledger.admit()
            await asyncio.to_thread(model._ensure_open)
        try:
            model._check(request)
        except ModelError as error:
            raise model._own(error) from None
        return await self._with_fallback(slot, request)

    async def _was_cut(self, slot: Slot, request: Request, completion: Completion, spent: list[Keys]) -> bool:
        """Whether the server read only part of the prompt. Finding out may take a call, whose keys join `spent`."""
        model, read = self.model, completion.input_tokens or 0
        if not model._route():
            return False
        if was_cut(request, read):
            return True
        if model._price_list() or not fills_a_context(request, read):
            return False
        try:
            longer, keys, _ = await self._reply(slot, padded(request))
        except ModelError as error:
            if error.kind in ("call", "rejected"):  # A server that refuses a long prompt does not cut one.
                return False
            raise
        spent.append(keys)
        return (longer.input_tokens or 0) <= read

    def _bill(self, slot: Slot, completion: Completion, key: str) -> None:
        cost, ledger = completion.cost_usd, slot.ledger
        self.calls += 1
        self.unpriced_calls += cost is None
        self.spent_usd += cost or 0.0
        self.latency_ms += completion.latency_ms or 0.0
        reply = completion if key and ledger.write else None
        tokens = completion.input_tokens or 0, completion.output_tokens or 0
        ledger.enter(Call(key, slot.case, slot.side, reply, cost, *tokens))
        if cost is None and ledger.max_cost is not None:
            ledger.stop(f"{self.model.label} gave no token counts, so the cost limit cannot be kept.")

    async def _with_fallback(self, slot: Slot, request: Request) -> Completion:
        """Try once without a schema that was rejected, and remember if that was the cure."""
        if request.schema is None:
            return await self._with_retries(slot, request)
        if not self.model._rejects_schemas:
            try:
                return await self._with_retries(slot, request)
            except ModelError as error:
                if error.kind != "rejected":
                    raise
        completion = await self._with_retries(slot, replace(request, schema=None))
        self.model._rejects_schemas = True
        return completion

    async def _with_retries(self, slot: Slot, request: Request) -> Completion:
        model, ledger = self.model, slot.ledger
        route = model._route()
        limiter = ledger.limiter(route[0] if route else model.provider, model.max_in_flight)
        retries = None
        while True:
            async with limiter:
                ledger.admit(route)
                answered, start = limiter.answered, time.perf_counter()
                try:
                    completion = await model._complete(request)
                except Exception as caught:
                    error = diagnose(caught)
                else:
                    limiter.succeeded()
                    return self._finished(completion, (time.perf_counter() - start) * 1000)
                if error.kind == "throttled":
                    limiter.refused()
            retries = retries or Retries(answered)
            delay = retries.delay(error, limiter.answered)
            if delay is None or delay > LONGEST_WAIT:
                break
            await ledger.pause(delay)
        # Raised out here, so that the SDK's exception, which may hold the key, is not chained to it.
        if delay is not None:
            error = ModelError(f"{error} It asks for a wait of {delay:.0f} s.", "fatal")
        elif retries.tries > 1 and error.kind != "rejected":
            limiter.given_up += 1
        error = model._own(error)
        if (
            error.kind in ("fatal", "unreachable")
            or (error.kind == "missing" and not model._has_answered)
            or limiter.given_up >= GIVE_UP_AFTER
        ):
            ledger.stop(str(error))
        raise error

    def _finished(self, completion: Completion, latency_ms: float) -> Completion:
        model = self.model
        model._has_answered = True
        hide = model._secrets.from_reply
        text, warnings = completion.text and hide(completion.text), list(completion.warnings)
        if text != completion.text:
            warnings.append(f"Some replies of {model.label} held its key, and were graded with {HIDDEN} in its place.")
        return replace(
            completion,
            text=text,
            problem=completion.problem and model._secrets.from_error(completion.problem[:8000]),
            warnings=tuple(map(model._secrets.from_error, warnings)),
            model=completion.model and hide(completion.model),
            logprobs=completion.logprobs and [(hide(token), logprob) for token, logprob in completion.logprobs],
            cost_usd=cost_of(completion, model.name, model.pricing, model._price_list()),
            latency_ms=round(latency_ms, 3) if completion.latency_ms is None else completion.latency_ms,
        )


def _cut(read: int | None) -> str:
    return (
        f"The prompt was truncated: the server read only {read} tokens of it, and answered on those. "
        "Raise its context length (on Ollama: num_ctx or OLLAMA_CONTEXT_LENGTH)."
    )


@cache
def _completions() -> Callable[[Any], Completion]:
    from pydantic import TypeAdapter

    return TypeAdapter(Completion).validate_python
