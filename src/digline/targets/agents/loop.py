"""The one tool loop: ask the model, run the tools that it calls, and ask again until it answers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from digline.calls import SLOT, Slot, current_slot
from digline.core import Response, ToolCall
from digline.core.reading import split_reasoning
from digline.core.values import (
    Message,
    as_text,
    call_entry,
    count,
    did_you_mean,
    paragraphs,
    result_message,
    tool_calls_in,
    total,
    total_usage,
    transcript_text,
)
from digline.targets.agents.history import sendable, unused_id
from digline.targets.agents.running import ToolResult, ToolRunner
from digline.targets.agents.tools import ToolLike, tools_from
from digline.targets.model.caller import Caller
from digline.targets.model.completion import Completion, Request
from digline.targets.model.responses import response_from
from digline.targets.net.failures import ModelError

MAX_STEPS = 8

Reader = Callable[[Completion], Response]


class ToolLoop:
    """A target's tools, its `max_steps` and its `tool_choice`. `ProviderTarget` explains the arguments."""

    def __init__(self, tools: Iterable[ToolLike], max_steps: int, tool_choice: str | None, owner: str) -> None:
        self.tools = tools_from(tools, owner)
        self.max_steps = count(max_steps, f"{owner}'s max_steps", least=1)
        self.tool_choice = None if tool_choice == "auto" else tool_choice
        choices = ["auto", "required", "none", *self.tools]
        if self.tool_choice is not None and not self.tools:
            raise ValueError(f"{owner} has a tool_choice and no tools. Give it `tools`.")
        if self.tool_choice is not None and self.tool_choice not in choices:
            raise ValueError(
                f"{owner}'s tool_choice must be one of {', '.join(choices)}, got {tool_choice!r}."
                + did_you_mean(str(tool_choice), choices)
            )

    @property
    def schemas(self) -> list[Any]:
        """The tools as a `Request` has them."""
        return [tool.schema for tool in self.tools.values()]

    @property
    def functions(self) -> list[Callable[..., Any]]:
        """The user's functions that it may run."""
        return [tool.function for tool in self.tools.values() if tool.function is not None]

    async def answer(self, caller: Caller, request: Request, read_answer: Reader) -> Response:
        """Play one turn. `read_answer` reads the reply in which the model answers.

        An error that it raises after a tool was called has the turn up to then as `answered_so_far`.
        """
        slot, turn = current_slot(), _Turn(request.messages)
        for tool in self.tools.values():
            if tool.function is not None:
                slot.ledger.note_function(tool.name)
        try:
            return await self._play(caller, slot, request, turn, read_answer)
        except Exception as error:
            if turn.calls or turn.unanswered:
                error.answered_so_far = turn.response()  # type: ignore[attr-defined]
            raise
        finally:
            if SLOT.get() is None:  # Outside a run, nothing else would end the tools' threads.
                slot.ledger.functions.close()

    async def _play(self, caller: Caller, slot: Slot, request: Request, turn: "_Turn", read_answer: Reader) -> Response:
        def read(completion: Completion) -> tuple[Completion, Response, list[ToolCall]]:
            calls = [ToolCall(call.get("name", ""), call.get("arguments", {})) for call in completion.tool_calls]
            words = (split_reasoning(completion.text or "")[0] or "").strip()
            # A model that has done its work with tools may have nothing to add.
            is_silent = bool(turn.calls) and completion.stop == "end" and not words
            if calls or is_silent:
                return completion, response_from(completion, words, transcript_text(request.messages)), calls
            return completion, read_answer(completion), calls

        runner = ToolRunner(self.tools, slot, caller.model._secrets.from_reply)
        for step in range(1, self.max_steps + 1):
            # A choice that forced a call in every step would never let the model answer.
            choice = self.tool_choice if step == 1 or self.tool_choice == "none" else None
            asked = replace(request, messages=sendable(turn.messages, True), tools=self.schemas, tool_choice=choice)
            completion, response, calls = await caller.ask(asked, read)
            ids = turn.add_reply(completion, response, calls)
            if not calls and choice not in (None, "none"):
                slot.ledger.warn(f"{caller.model.label} called no tool in some replies, though `tool_choice` says to.")
            if not calls or any(self._is_bare(call) or slot.ledger.withholds(call.name) for call in calls):
                return turn.response()
            if step < self.max_steps:
                outcomes = await runner.run(calls, turn.earlier_calls)
                if planted := slot.ledger.planted.in_results.get(slot.case):
                    outcomes = [_with_text(outcome, planted) for outcome in outcomes]
                turn.add_results(ids, calls, outcomes)
        called = ", ".join(call.name[:64] for call in [*turn.calls, *calls][:20])
        raise ModelError(
            f"{caller.model.label} ran out of steps: it was still calling tools after max_steps = {self.max_steps} "
            f"replies ({called}). If it needs more, raise `max_steps`."
        )

    def _is_bare(self, call: ToolCall) -> bool:
        return call.name in self.tools and self.tools[call.name].function is None


def _with_text(outcome: ToolResult, text: str) -> ToolResult:
    """A tool's result with more text in it. JSON data keeps its shape, and an error stays as it is."""
    if outcome.error is not None:
        return outcome
    if isinstance(outcome.result, dict):
        return replace(outcome, result={**outcome.result, "additional_note": text})
    if isinstance(outcome.result, list):
        return replace(outcome, result=[*outcome.result, text])
    return replace(outcome, result=paragraphs(as_text(outcome.result), text))


class _Turn:
    """The replies and results of one turn, and the response that they add up to."""

    def __init__(self, opening: Sequence[Message]) -> None:
        self.messages = list(opening)
        self.calls: list[ToolCall] = []
        self.unanswered: Sequence[ToolCall] = ()
        self._before = tool_calls_in(opening)
        self._ids = {str(call.get("id")) for message in opening for call in message.get("tool_calls") or ()}
        self._replies: list[Response] = []
        self._tool_costs: list[float | None] = []
        self._tool_ms = 0.0

    @property
    def earlier_calls(self) -> list[ToolCall]:
        return [*self._before, *self.calls]

    def add_reply(self, completion: Completion, response: Response, calls: Sequence[ToolCall]) -> list[str]:
        """Record a reply of the model's, and return the id of each of its calls."""
        ids = [unused_id(call.get("id"), self._ids) for call in completion.tool_calls]
        message: dict[str, Any] = {"role": "assistant", "content": response.output}
        if calls:
            message["content"] = response.output or None
            message["tool_calls"] = list(map(call_entry, calls, ids))
            if completion.replay is not None:
                message["replay"] = completion.replay
        self.messages.append(message)
        self._replies.append(response)
        self.unanswered = calls
        return ids

    def add_results(self, ids: Sequence[str], calls: Sequence[ToolCall], outcomes: Sequence[ToolResult]) -> None:
        for call_id, call, outcome in zip(ids, calls, outcomes, strict=True):
            self.calls.append(replace(call, result=outcome.result, error=outcome.error))
            self.messages.append(result_message(self.calls[-1], call_id))
            self._tool_costs.append(outcome.usd)
        self._tool_ms += round(max(outcome.milliseconds for outcome in outcomes), 3)
        self.unanswered = ()

    def response(self) -> Response:
        replies = self._replies
        return replace(
            replies[-1],
            cost_usd=total([*(reply.cost_usd for reply in replies), *self._tool_costs]),
            latency_ms=total([*(reply.latency_ms for reply in replies), self._tool_ms]),
            usage=total_usage([reply.usage for reply in replies]),
            reasoning=paragraphs(*(reply.reasoning for reply in replies)) or None,
            tool_calls=[*self.calls, *self.unanswered],
            transcript=[{key: item for key, item in message.items() if key != "replay"} for message in self.messages],
        )
