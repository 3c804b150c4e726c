"""Ollama drops the pictures of a model that cannot see, and answers without them. Only its own API tells."""

import json
from contextlib import suppress
from dataclasses import replace

from digline.core.values import pictures_in
from digline.targets.model.completion import Completion, Request
from digline.targets.net.connection import Connection


class Vision:
    """Whether one model can see. The server is asked after the first request with a picture."""

    def __init__(self) -> None:
        self._asked = False
        self._sees: bool | None = None

    async def checked(self, completion: Completion, request: Request, connection: Connection, name: str) -> Completion:
        """`completion`, with a problem if the pictures were dropped, or a warning if that cannot be found out."""
        if not any(map(pictures_in, request.messages)):
            return completion
        if not self._asked:
            self._sees = await _lists_vision(connection, name)
            self._asked = True
        if self._sees is None:
            warning = (
                f"{connection.label} seems to run on Ollama, which drops pictures for a model without vision, and "
                "its /api/show does not say whether this one has it. Check with `ollama show`."
            )
            return replace(completion, warnings=(*completion.warnings, warning))
        problem = "This model cannot see pictures, and Ollama answered without them. Use a model with vision."
        return completion if self._sees else replace(completion, problem=problem)


async def _lists_vision(connection: Connection, name: str) -> bool | None:
    reply = await connection.post_to_root("/api/show", {"model": name})
    with suppress(ValueError, LookupError, TypeError):
        return "vision" in json.loads(reply)["capabilities"]
    return None
