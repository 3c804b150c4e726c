"""Running the tool calls of one reply. Each is journalled as it starts and as it ends, and is never cached."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from digline.calls import SLOT, TOOL_STARTED, Call, CallFailed, FunctionFailed, Slot, Void, adapter_for
from digline.core import ToolCall
from digline.core.values import as_text, did_you_mean, digest, explain, plain, private_copy, total
from digline.targets.agents.tools import Tool

_AT_ONCE = 16


@dataclass(frozen=True)
class ToolResult:
    """What came of one call.

    Attributes:
        result: What the tool returned, as JSON data.
        error: Why it failed, or why it was not run.
        milliseconds: How long it took.
        usd: What the models that it called through digline cost, or `None` if that is unknown.
    """

    result: Any = None
    error: str | None = None
    milliseconds: float = 0.0
    usd: float | None = 0.0


class ToolRunner:
    """Runs `tools` for one case. `hide` takes the model's keys out of a text."""

    def __init__(self, tools: Mapping[str, Tool], slot: Slot, hide: Callable[[str], str]) -> None:
        self._tools = tools
        self._slot = slot
        self._hide = hide
        self._places = asyncio.Semaphore(_AT_ONCE)

    async def run(self, calls: Sequence[ToolCall], earlier: Sequence[ToolCall]) -> list[ToolResult]:
        """Run `calls` side by side. A result is reused only after the same `earlier` calls, which it may depend on."""
        history = digest([(call.name, call.arguments) for call in earlier])
        keys = [
            self._slot.keys(digest(["tool", self._slot.revision, history, call.name, call.arguments]))[0]
            for call in calls
        ]
        # A result is stale once the project has changed, but an interrupted call may have done its work all the same.
        starts = [self._slot.keys(digest(["tool start", history, call.name, call.arguments]))[0] for call in calls]
        # Every call is waited for, even after one fails, so that each is in the journal.
        found = await asyncio.gather(*map(self._recall_or_run, calls, keys, starts), return_exceptions=True)
        outcomes = []
        for outcome in found:
            if isinstance(outcome, BaseException):
                raise outcome
            outcomes.append(outcome)
        return outcomes

    async def _recall_or_run(self, call: ToolCall, key: str, start_key: str) -> ToolResult:
        slot = self._slot
        may_be_unrecorded = slot.has_replayed and bool(slot.ledger.lost_lines)
        saved = slot.recall(key)
        outcome = _restored(saved)
        if outcome is None:
            may_have_run = slot.recall(start_key) is not None or saved is not None or may_be_unrecorded
            async with self._places:
                slot.ledger.admit()
                outcome = self._without_keys(await self._run(call, key, start_key, may_have_run))
            slot.ledger.enter(Call(key, slot.case, slot.side, {"tool": vars(outcome)}, 0.0, calls=0))
            slot.ledger.enter(Void(start_key, slot.case))
        slot.costs.append(outcome.usd)
        return outcome

    async def _run(self, call: ToolCall, key: str, start_key: str, may_have_run: bool) -> ToolResult:
        tool, slot = self._tools.get(call.name), self._slot
        if tool is None:
            problem = f"There is no tool named {call.name!r}.{did_you_mean(call.name, self._tools)}"
            return ToolResult(error=f"{problem} The tools are {', '.join(self._tools)}.")
        if isinstance(call.arguments, str):
            return ToolResult(error=f"The arguments must be a JSON object, and were: {call.arguments}")
        try:
            function = tool.bound(private_copy(call.arguments))
        except Exception as error:
            return ToolResult(error=str(error) if type(error) is ValueError else explain(error))
        if not tool.is_idempotent:
            if may_have_run:
                raise CallFailed(
                    f"The tool {tool.name} was interrupted, and may have done its work, so it was not run again. "
                    "Start a new run, or mark the tool with `@idempotent` if it is safe to repeat."
                )
            await slot.ledger.announce(Call(start_key, slot.case, slot.side, TOOL_STARTED, 0.0, calls=0))
        inner = Slot(slot.ledger, slot.case, slot.side, key, slot.draw, may_cache=False, revision=slot.revision)
        token = SLOT.set(inner if SLOT.get() else None)
        clock = asyncio.get_running_loop().time
        start = clock()
        try:
            value, milliseconds = await slot.ledger.functions.call(function, name=f"The tool {tool.name}")
            return ToolResult(plain(value), None, milliseconds, total(inner.costs))
        except (FunctionFailed, CallFailed):
            raise  # A hang or a model's failure says nothing of the agent, so it is the case's error.
        except Exception as error:
            return ToolResult(None, explain(error), (clock() - start) * 1000, total(inner.costs))
        finally:
            SLOT.reset(token)

    def _without_keys(self, outcome: ToolResult) -> ToolResult:
        if outcome.error is not None:
            return replace(outcome, error=self._hide(outcome.error))
        text = as_text(outcome.result)
        hidden = self._hide(text)
        return outcome if hidden == text else replace(outcome, result=hidden)


def _restored(saved: Call | None) -> ToolResult | None:
    """The outcome in a journal's entry, or `None` if there is none that can be read."""
    if saved is None:
        return None
    try:
        reply: dict[str, ToolResult] = adapter_for(dict[str, ToolResult]).validate_python(saved.reply)
    except ValueError:
        return None
    return reply.get("tool")
