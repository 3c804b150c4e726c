"""Ollama drops the pictures of a model that cannot see, and answers without them. Only its own API tells."""

import json
from contextlib import suppress

from digline.targets._net.connection import Connection


async def is_blind(connection: Connection, model: str) -> bool:
    """Whether the host is an Ollama that lists no vision among this model's capabilities."""
    key = await connection.key()
    headers = {} if key is None else {"authorization": f"Bearer {key}"}
    root = connection.at(connection.endpoint.url.removesuffix("/v1"))
    reply = await root.send("POST", "/api/show", json.dumps({"model": model}).encode(), headers)
    with suppress(ValueError, LookupError, TypeError):
        return "vision" not in json.loads(reply.body)["capabilities"]
    return False
