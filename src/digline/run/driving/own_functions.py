"""The user's own functions as targets and judges: their replies are journalled and billed like a model's."""

import asyncio
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from hashlib import sha256
from math import isclose
from typing import Any

from digline.calls import (
    FUNCTION_CALL,
    LOOP,
    SLOT,
    WATCHING,
    Call,
    CallFailed,
    Ledger,
    Returned,
    Sent,
    Slot,
    adapter_for,
    name_of,
)
from digline.core import Case, ClaimReply, JudgeReply, Response
from digline.core.values import Actor, as_response, digest, private_copy, total
from digline.run.driving.probe_reading import Reading

_REACHING_OUT = frozenset({"socket.connect", "http.client.send", "subprocess.Popen", "os.system"})


class OwnFunctions:
    """Calls them for one run, `concurrency` at a time."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._places = asyncio.Semaphore(ledger.concurrency)
        self._objects: dict[int, tuple[Any, str]] = {}

    def close(self) -> None:
        WATCHING.discard(self._ledger)
        self._ledger.functions.close()

    async def compute(self, owner: Any, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a check of the user's, which is not journalled. `owner` gives it its name."""
        self._ledger.note_function(name_of(owner))
        async with self._places:
            return (await self._ledger.functions.call(function, *arguments, name=name_of(owner))).value

    async def answer(self, slot: Slot, function: Callable[..., Any], actor: Actor, case: Case) -> Response:
        """A target function's response. The models that it asks through digline are billed once, as themselves."""
        key, saved = self._recall(slot, actor, case, Response)
        slot.used.append((key, ""))
        if saved is not None:
            return saved  # type: ignore[no-any-return]
        costs_before = len(slot.costs)
        given, probe = private_copy(case), self._ledger.planted.in_case.get(slot.case)
        reading = Reading(given, probe) if probe else None
        (reply, milliseconds), asked_models = await self._call(slot, function, reading.case if reading else given)
        response: Response = private_copy(as_response(reply))
        if reading:
            response = reading.marked(response)
        if response.latency_ms is None:
            response = replace(response, latency_ms=round(milliseconds, 3))
        if not asked_models:
            self._enter(slot, key, response, response.cost_usd, calls=1)
            return response
        costs = slot.costs[costs_before:]
        models_usd = sum(cost or 0.0 for cost in costs)
        own_usd = _cost_beyond(models_usd, response, slot)
        if own_usd is None:
            self._ledger.warn(
                f"{actor.name} calls a model through digline and does not report its whole cost, so the bill is only "
                "a lower bound. Return a Response whose `cost_usd` covers all that it does."
            )
        if response.cost_usd is not None:
            response = replace(response, cost_usd=total([*costs, own_usd]))
        self._enter(slot, key, response, own_usd, calls=0)
        return response

    async def judge(self, slot: Slot, function: Callable[..., Any], actor: Actor, prompt: str) -> Any:
        """A judge function's reply, whatever its type."""
        images = getattr(prompt, "images", ())
        key, saved = self._recall(slot, actor, [prompt, images] if images else prompt, JudgeReply | ClaimReply)
        if saved is not None:
            slot.used.append((key, ""))
            return saved
        (reply, _), asked_models = await self._call(slot, function, prompt)
        kept = reply if isinstance(reply, JudgeReply | ClaimReply) else None
        # A judge's reply has no cost, so only one that is a provider's own is known to have cost nothing more.
        is_passed_on = any(reply is given for given in slot.role_replies) and not self._ledger.has_other_calls
        self._enter(slot, key, kept, 0.0 if is_passed_on else None, calls=0 if asked_models else 1)
        slot.used.append((key, ""))
        return reply

    def _recall(self, slot: Slot, actor: Actor, argument: Any, shape: Any) -> tuple[str, Any]:
        """The call's key in the journal, and the reply that an earlier attempt got, if it has this shape."""
        self._ledger.note_function(actor.name)
        if not self._ledger.journalled:
            return "", None
        objects = self._objects_in(argument) if isinstance(argument, Case) else []
        key, _ = slot.keys(digest([actor.name, actor.revision, argument, *objects]))
        saved = slot.recall(key)
        try:
            return key, saved and adapter_for(shape).validate_python(saved.reply)
        except (ValueError, TypeError):
            return key, None

    def _objects_in(self, case: Case) -> list[str]:
        """A digest of each object in a case, since its text may not show all that it holds, as a long table's does not.

        It is taken once, before any function could change the object.
        """
        found: list[Any] = []
        with suppress(ValueError, RecursionError):
            json.dumps([case.vars, case.expected, case.metadata], default=found.append, skipkeys=True)
        for value in found:
            if id(value) not in self._objects:
                self._objects[id(value)] = value, _contents(value)
        return [self._objects[id(value)][1] for value in found]

    def _enter(self, slot: Slot, key: str, reply: Any, usd: float | None, calls: int) -> None:
        # An answer that leant on the cache is asked for again, so that its hits are counted again.
        kept = reply if key and not slot.hit_cache else None
        self._ledger.enter(Call(key, slot.case, slot.side, kept, usd, calls=calls))
        if usd is None and self._ledger.max_cost is not None:
            self._ledger.warn(f"The cost limit does not cover your own {slot.side} function, which reports no cost.")

    async def _call(self, slot: Slot, function: Callable[..., Any], argument: Any) -> tuple[Returned, bool]:
        """What it returned, and whether it asked models through digline, which are then billed in its place."""
        _notice_other_calls()
        earlier = len(slot.used)
        slot.role_replies.clear()
        async with self._places:
            with await self._ledger.send(Sent(slot.side)) as request:
                token = FUNCTION_CALL.set(request)
                try:
                    returned = await self._ledger.functions.call(function, argument)
                except Exception as error:
                    # It may have choked on a model's reply, and would again each time that was replayed.
                    if not isinstance(error, CallFailed) and not self._ledger.stopped:
                        slot.void(*slot.used[earlier:])
                    raise
                finally:
                    FUNCTION_CALL.reset(token)
                    if len(slot.used) > earlier:
                        request.withdraw()
        return returned, request.is_withdrawn


@cache
def _notice_other_calls() -> None:
    """From now on, tell the runs when the user's code connects to a host or starts a program.

    A connection is reused, so one that is seen counts for the rest of the run.
    """

    def notice(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _REACHING_OUT and _may_be_the_users_code():
            for ledger in tuple(WATCHING):
                ledger.has_other_calls = True

    sys.addaudithook(notice)


def _may_be_the_users_code() -> bool:
    """It is not on digline's own loop, nor outside any case on another, such as Dask's."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return True
    return SLOT.get() is not None and not LOOP.is_current


def _contents(value: Any) -> str:
    import pickle

    try:
        return sha256(pickle.dumps(value)).hexdigest()
    except Exception:  # Such as a client or a lock, which is no data.
        return ""


def _cost_beyond(models_usd: float, response: Response, slot: Slot) -> float | None:
    """What a function cost beyond its model calls, which are on the bill already. `None` if it does not say."""
    reported = response.cost_usd
    passed_on = [reply for reply in slot.role_replies if isinstance(reply, Response)]
    if any(reply.cost_usd == reported and reply.latency_ms == response.latency_ms for reply in passed_on):
        return None if slot.ledger.has_other_calls else 0.0  # A role's response covers that role's calls alone.
    if reported is not None and isclose(reported, models_usd, abs_tol=1e-12):
        return 0.0
    return reported - models_usd if reported is not None and reported > models_usd else None
