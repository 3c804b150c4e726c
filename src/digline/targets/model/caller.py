"""Calling a model: the perimeter, journal, cache, bill and fallbacks around its `_complete`."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, TypeVar

from digline.calls import Call, Keys, Ledger, Slot, adapter_for, current_slot, take_turns
from digline.core.values import digest
from digline.targets.model.completion import Completion, Request
from digline.targets.model.figures import has_sound_counts, names_a_model, with_sound_figures
from digline.targets.model.finishing import finished
from digline.targets.model.model import Model
from digline.targets.model.truncation import fills_a_context, padded, was_cut
from digline.targets.net.failures import ModelError, ReplyTooLarge, diagnose

T = TypeVar("T")
Source = Literal["model", "journal", "cache"]


class Caller:
    """Calls a model for one role, and counts that role's calls. The counters change only on digline's event loop.

    The replies of the user's own service, marked by `is_service`, change with its code. They are never cached, and a
    resumed run reuses them only at the same revision of the project.
    """

    def __init__(self, model: Model, is_service: bool = False) -> None:
        self.model = model
        self._is_service = is_service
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
        for caveat in model._caveats():
            ledger.warn(caveat)
        completion, keys, source = await self._reply(slot, request)
        spent = [keys]
        slot.costs.append(completion.cost_usd)
        for warning in completion.warnings:
            ledger.warn(warning)
        self._note_name(ledger, request, completion)
        if source != "cache" and not completion.problem and await self._was_cut(slot, request, completion, spent):
            completion = replace(completion, problem=_cut(completion.input_tokens))
        try:
            if completion.problem:
                raise ValueError(completion.problem)
            result = read(completion)
        except ValueError as error:
            problem = str(error)
        else:
            if source == "model" and ledger.cache is not None and self._may_cache(slot):
                ledger.with_cache(lambda cache: cache.put(keys[1], completion))
            return result
        slot.void(*spent)
        raise model._named(ModelError(problem))

    def remembers(self, request: Request) -> bool:
        """Whether the journal or the cache would answer this."""
        slot = current_slot()
        if not slot.ledger.has_kept_replies:
            return False
        key, shared = slot.keys(self._fingerprint(self._with_options(request)), peek=True)
        return key in slot.ledger.saved or slot.ledger.with_cache(lambda cache: cache.get(shared)) is not None

    def _may_cache(self, slot: Slot) -> bool:
        return slot.may_cache and not self._is_service

    def _note_name(self, ledger: Ledger, request: Request, completion: Completion) -> None:
        """Record which model answered, if what the host calls it is safe to record."""
        name, label = completion.model, self.model.label
        if not name or name in ledger.resolved.get(label, ()):
            return
        if names_a_model(completion, self.model.name, request):
            ledger.resolved[label].add(name)
        else:
            ledger.warn(f"The `model` field of some replies of {label} may hold more than a name, so it was left out.")

    def _fingerprint(self, request: Request) -> str:
        revision = [current_slot().revision] if self._is_service else []
        return digest([self.model._identity, request, *revision])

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
        if (saved := slot.recall(keys[0])) and (kept := _restored(saved.reply)):
            completion, source = self._repriced(slot, saved, kept), "cache" if saved.cached else "journal"
        elif self._may_cache(slot) and (kept := _restored(ledger.with_cache(lambda cache: cache.get(keys[1])))):
            ledger.cache_hits += 1
            slot.hit_cache = True
            ledger.enter(hit := Call(keys[0], slot.case, slot.side, kept, cached=True))
            completion, source = self._repriced(slot, hit, kept), "cache"
        else:
            await take_turns()
            completion, source = await self._obtain(slot, request), "model"
            self._bill(slot, completion, keys[0])
            await take_turns()
        slot.used.append(keys)
        return completion, keys, source

    def _repriced(self, slot: Slot, call: Call, kept: Completion) -> Completion:
        """A kept reply at the user's price of today. A cache hit is not billed, but must not pass a budget for that."""
        own = self.model._prices().own_cost(kept)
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
            raise model._named(error) from None
        return await self._with_fallback(request)

    async def _was_cut(self, slot: Slot, request: Request, completion: Completion, spent: list[Keys]) -> bool:
        """Whether the server read only part of the prompt. Finding out may take a call, whose keys join `spent`."""
        model, read = self.model, completion.input_tokens or 0
        if not model._route():
            return False
        if was_cut(request, read):
            return True
        if not fills_a_context(request, read) or model._price_list():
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
        ledger.enter(Call(key, slot.case, slot.side, reply, cost, *tokens, cached_tokens=completion.cache_read_tokens))
        if cost is None and ledger.max_cost is not None:
            ledger.stop(f"{self.model.label} gave no token counts or cost to go by, so the cost limit cannot be kept.")

    async def _with_fallback(self, request: Request) -> Completion:
        """Try once without a schema that was rejected, and remember if that was the cure."""
        if request.schema is None:
            return await self._call(request)
        if not self.model._rejects_schemas:
            try:
                return await self._call(request)
            except ModelError as error:
                if error.kind != "rejected":
                    raise
        completion = await self._call(replace(request, schema=None))
        self.model._rejects_schemas = True
        return replace(completion, warnings=(*completion.warnings, without_a_schema(self.model)))

    async def _call(self, request: Request) -> Completion:
        model = self.model
        completion, latency_ms = await model._connection.call(
            lambda: self._attempt(request),
            text=lambda: request.text,
            tokens=_tokens_used,
            classify=lambda error: model._classify(error, request),
            advice=model._advice,
            usd=model._request_usd,
        )
        return finished(completion, request, model, latency_ms)

    async def _attempt(self, request: Request) -> Completion:
        try:
            return with_sound_figures(await self.model._complete(request))
        except Exception as error:
            # A reply that is too large to read was served all the same, so it goes on the bill.
            cause = diagnose(error)
            if isinstance(cause, ReplyTooLarge) and (cause.status or 0) < 300:
                return Completion(problem=str(cause))
            raise


def without_a_schema(model: Model) -> str:
    """The warning for a run in which the schema fallback was used."""
    return f"{model.label} does not work with a JSON schema, so it was asked without one, and its text was read."


def _tokens_used(completion: Completion) -> int | None:
    return None if completion.input_tokens is None else completion.input_tokens + (completion.output_tokens or 0)


def _restored(reply: Any) -> Completion | None:
    """A reply from the journal or the cache, or `None` if there is none that can be read."""
    if not isinstance(reply, dict) or reply.keys().isdisjoint(Completion.__dataclass_fields__):
        return None
    try:
        kept = adapter_for(Completion).validate_python(reply)
    except (ValueError, TypeError):
        return None
    # Its cost may have been worked out from its counts.
    return with_sound_figures(kept if has_sound_counts(kept) else replace(kept, cost_usd=None))


def _cut(read: int | None) -> str:
    return (
        f"The prompt was truncated: the server read only {read} tokens of it, and answered on those. "
        "Raise its context length (on Ollama: num_ctx or OLLAMA_CONTEXT_LENGTH)."
    )
