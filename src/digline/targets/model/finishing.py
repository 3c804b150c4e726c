"""Preparing a plugin's completion for the journal: hiding keys, checking tool calls, and pricing it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from digline.core.messages import UNREAD_CALL
from digline.core.reading import split_reasoning
from digline.core.values import excerpt
from digline.targets.model.completion import Completion, Request
from digline.targets.model.model import Model
from digline.targets.net.hiding import HIDDEN

_CUT_CALL = "The reply was cut off at the token limit, so its tool calls were not run. Raise `max_tokens`."


def finished(completion: Completion, request: Request, model: Model, latency_ms: float) -> Completion:
    """`completion` with its keys hidden, its tool calls checked, its price and its time."""
    secrets = model._secrets
    hide = secrets.from_reply
    text, warnings = completion.text and hide(completion.text), [*completion.warnings, *_left_out(model, request)]
    tool_calls = tuple(map(secrets.from_data, completion.tool_calls))
    replay = secrets.from_data(completion.replay)
    if (text, tool_calls, replay) != (completion.text, tuple(completion.tool_calls), completion.replay):
        warnings.append(f"Some replies of {model.label} held its key, and were graded with {HIDDEN} in its place.")
    problem = completion.problem or _problem_with_calls(text, tool_calls, completion.stop == "length", request)
    return replace(
        completion,
        text=text,
        tool_calls=tool_calls,
        replay=replay,
        reasoning=completion.reasoning and hide(completion.reasoning),
        problem=problem and secrets.from_error(problem[:8000]),
        warnings=tuple(map(secrets.from_error, warnings)),
        model=completion.model and hide(completion.model),
        logprobs=completion.logprobs and [(hide(token), logprob) for token, logprob in completion.logprobs],
        cost_usd=model._prices().cost(completion),
        latency_ms=round(latency_ms, 3) if completion.latency_ms is None else completion.latency_ms,
    )


def _left_out(model: Model, request: Request) -> Iterator[str]:
    """A warning for each setting that the host has turned down. It is kept with the reply, so a cache hit has it."""
    if "temperature" in model._quirks and model.temperature is not None:
        yield f"{model.label} does not take a temperature, so it ran at its own."
    if "system" in model._quirks and (request.system or any(item["role"] == "system" for item in request.messages)):
        yield f"{model.label} takes no system message, so that text was put before the user's."


def _problem_with_calls(
    text: str | None, calls: Sequence[Mapping[str, Any]], cut_off: bool, request: Request
) -> str | None:
    """Why a reply's tool calls cannot be used, or `None` if they can or there are none."""
    if calls and not request.tools:
        return "The model called a tool instead of answering, and has none. Pass them as `tools` to a target."
    if calls and cut_off:  # Half of its arguments may still be valid ones.
        return _CUT_CALL
    if calls and not all(isinstance(call.get("name"), str) and call["name"].strip() for call in calls):
        return "The reply has a tool call with no name."
    if request.tools and not calls:
        answer = split_reasoning(text or "")[0] or ""
        if (found := UNREAD_CALL.search(answer)) and found[0] not in request.text:
            if cut_off:
                return _CUT_CALL
            return (
                f"The model wrote a tool call that the server did not read as one: {excerpt(answer[found.start() :])}. "
                "Check the server's tool parser and chat template."
            )
    return None
