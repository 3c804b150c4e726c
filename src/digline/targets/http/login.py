"""Fetching the token that a service wants."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any, Unpack
from urllib.parse import urlencode

from digline.calls import current_slot
from digline.core import InputError
from digline.core.messages import shape
from digline.core.values import plain, read_arguments
from digline.targets.http.paths import ReplyPath
from digline.targets.model.model import Model, ModelOptions
from digline.targets.net.failures import ModelError, diagnose
from digline.targets.net.secrecy import secrecy_of
from digline.targets.net.transport import Reply

_KEYS = ("url", "body", "headers", "output")


class Login(Model):
    """A model in that a run checks its host as it does any other. It is asked only by its service, and is not billed.

    Its replies may hold a token or echo a password, so no error quotes one.
    """

    provider = "http"
    asked_by = "text"

    def __init__(self, given: Mapping[str, Any], **options: Unpack[ModelOptions]) -> None:
        if not isinstance(given, Mapping) or "url" not in given or given.keys() - _KEYS:
            raise InputError(f"login must be a mapping with a url. It takes only {', '.join(_KEYS)}.")
        options |= {"base_url": given["url"], "headers": given.get("headers")}
        super().__init__("login", **options)
        self._path = ReplyPath("output", given.get("output", "access_token"))
        body = plain(given.get("body") or {})
        if not isinstance(body, dict):
            raise InputError("The login's body must be a mapping of names to values.")
        is_form = any("x-www-form-urlencoded" in value.lower() for value in self.headers.values())
        self._body = (urlencode(body) if is_form else json.dumps(body)).encode()
        self.passwords = [str(value) for name, value in body.items() if secrecy_of(name, str(value)) == "credential"]
        self._route()  # A bad url is refused here, and not in the run.

    def _start(self) -> None:
        super()._start()
        self._token: str | None = None
        self._one_at_a_time = asyncio.Lock()

    @property
    def label(self) -> str:
        return "HttpTarget's login"

    def _reports_cost(self) -> bool:
        return True

    async def token(self, refused: str | None = None) -> str:
        """The current token. A new one is fetched if there is none, or if it is the one that was `refused`."""
        async with self._one_at_a_time:
            if self._token is None or self._token == refused:
                self._token = self._token_in(await self._post_body())
            return self._token

    async def _post_body(self) -> Reply:
        ledger = current_slot().ledger
        ledger.perimeter.check(self.label, self._route())
        ledger.admit(self._route())
        try:
            async with self._connection.request("POST", None, self._body, {"accept": "application/json"}) as stream:
                return await stream.read()
        except Exception as error:
            kind = diagnose(error).kind
        raise self._failure("gave no reply", is_passing=kind != "fatal")

    def _token_in(self, reply: Reply) -> str:
        if reply.status >= 300:
            raise self._failure(f"answered HTTP {reply.status}", is_passing=reply.status >= 500 or reply.status == 429)
        data = read_arguments(reply.text)
        token = self._path.find(data)
        if not isinstance(token, str) or not token.strip():
            raise self._failure(f"has no token at {self._path}: its reply's shape is {shape(data)}", is_passing=False)
        return token.strip().removeprefix("Bearer ")

    def _failure(self, what: str, is_passing: bool) -> ModelError:
        """The service has been sent nothing, so one that may pass is tried again. Either stops the run in the end."""
        advice = f"Its login at {self._route()[0]} {what}. Check the login's url, credentials and `verify`."
        return ModelError(kind="unreachable" if is_passing else "fatal", advice=advice)
