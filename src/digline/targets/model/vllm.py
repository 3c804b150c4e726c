"""vLLM drops the tools if the chat template has no place for them, and answers without them. Its tokenizer tells."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from digline.targets.model.completion import Completion, Request
from digline.targets.net.connection import Connection

_TOOL = {"name": "clock", "description": "Tells the time.", "parameters": {"type": "object", "properties": {}}}
_REMEDY = "Start vLLM with a --chat-template that takes tools."


class ChatTemplate:
    """Whether one model is shown its tools. The server is asked after the first request that has any."""

    def __init__(self) -> None:
        self._asking = asyncio.Lock()
        self._asked = False
        self._shows_tools: bool | None = None

    async def checked(
        self, completion: Completion, request: Request, connection: Connection, name: str, extra_body: Mapping[str, Any]
    ) -> Completion:
        """`completion`, with a warning if the tools were dropped. If it could pass for the model's own decision to call
        none, it has a problem too, or a warning where the server does not tell."""
        if not request.tools or request.tool_choice == "none":
            return completion
        async with self._asking:
            if not self._asked:
                self._shows_tools = await _shows_tools(connection, name, extra_body)
                self._asked = True
        # A call that `tool_choice` forces is made all the same, and the model then answers on its result.
        called_none = not completion.tool_calls and request.messages[-1]["role"] != "tool"
        if self._shows_tools is False:
            warning = f"The server's chat template drops the tools, so {connection.label} never saw them. {_REMEDY}"
            if called_none and not completion.problem:
                problem = f"The server's chat template dropped the tools, and it answered without them. {_REMEDY}"
                completion = replace(completion, problem=problem)
        elif self._shows_tools is None and called_none:
            warning = (
                f"{connection.label} seems to run on vLLM, which drops the tools if the chat template takes none, and "
                "its /tokenize does not say whether this one does. Check the template."
            )
        else:
            return completion
        return replace(completion, warnings=(*completion.warnings, warning))


async def _shows_tools(connection: Connection, name: str, extra_body: Mapping[str, Any]) -> bool | None:
    """Whether a fixed prompt has more tokens with a tool than without, or `None` if the server does not say."""
    own = {field: extra_body[field] for field in ("chat_template", "chat_template_kwargs") if field in extra_body}
    bare = {**own, "model": name, "messages": [{"role": "user", "content": "What time is it?"}]}
    with suppress(Exception):  # The reply is paid for, so no failure here may lose it.
        with_a_tool = {**bare, "tools": [{"type": "function", "function": _TOOL}]}
        return await _tokens(connection, bare) < await _tokens(connection, with_a_tool)
    return None


async def _tokens(connection: Connection, body: Mapping[str, Any]) -> int:
    return int(json.loads(await connection.post_to_root("/tokenize", body))["count"])
