"""Tool calls that must not be run, and replies that only look like answers."""

import re

from digline.core._reading.reasoning import split_reasoning
from digline.core._values.errors import excerpt
from digline.targets._model.wire import Completion, Request

_UNREAD_CALL = re.compile(r"<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<function=|<\|tool_call|<｜tool▁call")
"""How chat templates open a call. A server that cannot read the rest passes it on as text."""


def problem_with_calls(completion: Completion, request: Request) -> str | None:
    """Why a reply's tool calls cannot be used, or `None` if they can or there are none."""
    calls = completion.tool_calls
    if calls and not request.tools:
        return "The model asked to use a tool instead of answering, and was offered none. Give the target `tools`."
    if calls and completion.stop == "length":
        return "A tool call was cut off at the token limit, so it was not run. Raise `max_tokens`."
    if not all(isinstance(call["name"], str) and call["name"].strip() for call in calls):
        return "The reply has a tool call with no name."
    if request.tools and not calls:
        answer = split_reasoning(completion.text or "")[0] or ""
        if (found := _UNREAD_CALL.search(answer)) and found[0] not in request.text:
            return (
                f"The model wrote a tool call that the server did not read as one: {excerpt(answer[found.start() :])}. "
                "Check the server's tool parser and chat template."
            )
    return None
