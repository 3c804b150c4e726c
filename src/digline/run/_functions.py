"""Calling the user's own targets, judges and checks."""

import asyncio
import inspect
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from functools import cache
from typing import Any

from digline.calls._ledger import WATCHING, CallFailed, Ledger, Slot
from digline.calls._loop import Background
from digline.calls._record import Call
from digline.core import Case, ClaimReply, JudgeReply, Response
from digline.core._values.plain import digest
from digline.core._values.response import as_response
from digline.run._identity.fingerprint import name_of

USER_LOOP = Background("digline-user-loop")
"""Where `async` functions run when the caller has no loop to lend. It is not the runner's, so one that
blocks, as by calling a judge, cannot hold up or deadlock the model calls."""


class Functions:
    """A plain function goes to a thread and an `async` one to `loop`, `concurrency` of them at a time.

    A target's or judge's reply is journalled like a model's, under the function's fingerprint.
    """

    def __init__(self, ledger: Ledger, loop: asyncio.AbstractEventLoop | None) -> None:
        self._ledger = ledger
        self._loop = loop
        self._threads = ThreadPoolExecutor(ledger.concurrency, "digline-function")
        self._places = asyncio.Semaphore(ledger.concurrency)

    def close(self) -> None:
        WATCHING.discard(self._ledger)
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def check(self, function: Callable[..., Any], response: Response, case: Case) -> Any:
        self._note(function)
        async with self._places:
            return (await self._call(function, response, case))[0]

    async def answer(self, slot: Slot, function: Callable[..., Any], identity: str, case: Case) -> Response:
        self._note(function)
        key, saved = self._recall(slot, identity, case)
        if saved is not None:
            return _reader(Response)(saved)  # type: ignore[no-any-return]
        before = len(slot.used), slot.model_usd
        reply, milliseconds = await self._paid_call(slot, function, case)
        response = as_response(reply)
        if response.latency_ms is None:
            response = replace(response, latency_ms=round(milliseconds, 3))
        if len(slot.used) == before[0]:
            self._enter(slot, key, response, response.cost_usd, calls=1)
        else:
            # Its model calls are on the bill already. A cost that it reports beyond theirs is its own.
            beyond = (response.cost_usd or 0.0) - (slot.model_usd - before[1])
            self._enter(slot, key, response, beyond if beyond > 1e-12 else 0.0, calls=0)
        return response

    async def judge(self, slot: Slot, function: Callable[..., Any], identity: str, prompt: str) -> Any:
        self._note(function)
        key, saved = self._recall(slot, identity, prompt)
        if saved is not None:
            return _reader(JudgeReply | ClaimReply)(saved)
        reply, _ = await self._paid_call(slot, function, prompt)
        billed = bool(slot.used)
        kept = reply if isinstance(reply, JudgeReply | ClaimReply) else None
        self._enter(slot, key, kept, 0.0 if billed else None, calls=int(not billed))
        slot.used.append((key, ""))
        return reply

    def _note(self, function: Callable[..., Any]) -> None:
        self._ledger.uninspected[name_of(function)] = None
        WATCHING.add(self._ledger)

    def _recall(self, slot: Slot, identity: str, argument: Any) -> tuple[str, Any]:
        if not self._ledger.journalled:
            return "", None
        key, _ = slot.keys(digest([identity, argument]))
        saved = slot.recall(key)
        return key, saved and saved.reply

    def _enter(self, slot: Slot, key: str, reply: Any, usd: float | None, calls: int) -> None:
        # An answer that leant on the cache is asked for again, so that its hits are counted again.
        kept = reply if key and not slot.hit_cache else None
        self._ledger.enter(Call(key, slot.case, slot.side, kept, usd, calls=calls))
        if usd is None and self._ledger.max_cost is not None:
            self._ledger.warn(f"The cost limit does not cover your own {slot.side} function, which reports no cost.")

    async def _paid_call(self, slot: Slot, function: Callable[..., Any], argument: Any) -> tuple[Any, float]:
        earlier = len(slot.used)
        async with self._places:
            self._ledger.admit()
            try:
                return await self._call(function, argument)
            except Exception as error:
                # It may have choked on a model's reply, and would again each time that was replayed.
                if not isinstance(error, CallFailed) and not self._ledger.stopped:
                    slot.void(*slot.used[earlier:])
                raise

    async def _call(self, function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
        if inspect.iscoroutinefunction(function):
            result, milliseconds = function(*arguments), 0.0
        else:
            work = self._threads.submit(copy_context().run, _timed, function, *arguments)
            result, milliseconds = await asyncio.wrap_future(work)
        if inspect.isawaitable(result):
            future = asyncio.run_coroutine_threadsafe(_awaited(result), self._loop or USER_LOOP.loop)
            result, more = await asyncio.wrap_future(future)
            milliseconds += more
        return result, milliseconds


def _timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    try:
        return function(*arguments), (time.perf_counter() - start) * 1000
    except BaseException as error:
        raise _ordinary(error) from None


async def _awaited(result: Awaitable[Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    try:
        return await result, (time.perf_counter() - start) * 1000
    except BaseException as error:
        task = asyncio.current_task()
        if task is not None and task.cancelling():
            raise
        raise _ordinary(error) from None


def _ordinary(error: BaseException) -> BaseException:
    """`sys.exit()` and its like would end the event loop, and `StopIteration` cannot be put in a future."""
    if isinstance(error, Exception) and not isinstance(error, StopIteration):
        return error
    return RuntimeError(f"The function raised {error!r}.")


@cache
def _reader(shape: Any) -> Callable[[Any], Any]:
    from pydantic import TypeAdapter

    return TypeAdapter(shape).validate_python
