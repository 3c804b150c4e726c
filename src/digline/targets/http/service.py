"""A service as a `Model`, so that its calls get the journal, the bill and the limits that a model's do."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Unpack
from uuid import uuid4

from digline.calls import current_slot
from digline.core.reading import split_reasoning
from digline.core.values import as_text, paragraphs
from digline.targets.http.draft import Parts
from digline.targets.http.events import EventReader, StreamForm
from digline.targets.http.login import Login
from digline.targets.http.paths import Paths
from digline.targets.http.reply import read_refusal, read_reply
from digline.targets.http.request import ServiceRequest
from digline.targets.model.completion import Completion, Request
from digline.targets.model.model import Model, ModelOptions
from digline.targets.net.failures import ModelError, diagnose
from digline.targets.net.hiding import NO_KEY
from digline.targets.net.transport import Reply

NEW_SESSION = "digline-new-session-5f0c1d7a"
"""Stands for a new id until the request is sent, so that the journal knows the request whatever id it gets."""

_ABOUT_THE_KEY = re.compile(r"token|api.?key|authenticat|unauthori[sz]ed|credential|bearer", re.IGNORECASE)
_BAD_KEY = re.compile(
    r"(?:invalid|expired|missing|incorrect|bad)\W+(?:\w+\W+)?(?:token|api.?key|credential|authenticat)"
    r"|(?:token|api.?key)\W+(?:\w+\W+)?(?:invalid|expired|missing|required|not valid)"
    r"|(?:not |un)authenticated|validate credentials",
    re.IGNORECASE,
)
"""Narrower, for a status that is also an answer: a guardrail's refusal may well speak of keys."""


@dataclass(frozen=True)
class ServiceApi:
    """How a service is asked and read. The fields are `HttpTarget`'s arguments."""

    method: str
    paths: Paths
    fixed_cost: float | None
    stream: StreamForm | None
    answer_statuses: tuple[int, ...]
    key_header: str | None
    url_has_slots: bool


class Service(Model):
    """A completion's `replay` has the parts of the reply, except for an output that is text."""

    provider = "http"
    asked_by = "text"
    login: Login | None = None
    _pickled_attributes = (*Model._pickled_attributes, "api")

    def __init__(self, api: ServiceApi, idempotent: bool, **options: Unpack[ModelOptions]) -> None:
        super().__init__("service", **options)
        self.api = api
        self.idempotent = idempotent

    def _start(self) -> None:
        super()._start()
        self._sessions: set[Any] = set()

    @property
    def label(self) -> str:
        return "HttpTarget"

    def _settings(self) -> Any:
        api = self.api
        paths = {name: path.expression for name, path in api.paths.items()}
        form = api.stream
        streaming = [form.stream, form.last_event, *form.text_events] if form else [False, None]
        return [api.method, paths, api.fixed_cost, *streaming, *api.answer_statuses]

    def _reports_cost(self) -> bool:
        return "cost" in self.api.paths or self.api.fixed_cost is not None

    @property
    def _request_usd(self) -> float | None:
        return self.api.fixed_cost

    def _price_advice(self) -> str:
        return "Give it `cost`: the path of the cost in its reply, or the dollars that each request costs."

    async def _complete(self, request: Request) -> Completion:
        assert isinstance(request, ServiceRequest)
        if self.login is None:
            return await self._send(request, await self._key())
        token = self._secret(await self.login.token())
        try:
            return await self._send(request, token)
        except ModelError as error:
            if error.status != 401:
                raise
        token = self._secret(await self.login.token(refused=token))
        current_slot().ledger.admit(self._route())
        return await self._send(request, token)

    async def _send(self, request: ServiceRequest, key: str | None) -> Completion:
        session = self._session_of(request)
        found: Parts = {} if session is None else {"session": session}

        def named(text: str) -> str:
            return text.replace(NEW_SESSION, str(session)) if request.session == NEW_SESSION else text

        headers = {"accept": "text/event-stream"} if self.api.stream else {}
        if key and key != NO_KEY:
            headers |= self._key_headers(key)
        headers |= {name: named(value) for name, value in request.headers.items()}
        self._secrets.add_sdk_headers(
            {name: value for name, value in request.headers.items() if "auth" in name.lower()}
        )
        body = None if request.body is None else named(request.body).encode(errors="replace")
        path, query = request.path and named(request.path), [(name, named(value)) for name, value in request.query]
        problem = None
        reader = self.api.stream and EventReader(self.api.stream, self.api.paths, found)
        async with self._connection.request(self.api.method, path, body, headers, query=query) as stream:
            refusal = await stream.read() if stream.status >= 300 else None
            if refusal and (refusal.status not in self.api.answer_statuses or _is_about_a_bad_key(refusal, request)):
                raise self._refusal(refusal, request)
            try:
                if refusal:
                    read_refusal(refusal, self.api.paths, found)
                elif reader:
                    await reader.read(stream)
                else:
                    read_reply(await stream.read(), self.api.paths, found)
            except ValueError as error:
                problem = str(error)
            except Exception as error:
                # It was served, so it goes on the bill unless it may be asked again.
                failure = diagnose(error)
                if self.idempotent and failure.kind != "call":
                    raise
                problem = str(failure)
        return self._completion(found, problem)

    def _session_of(self, request: ServiceRequest) -> Any:
        if request.session == NEW_SESSION:
            return str(uuid4())
        if request.session is not None and request.session not in self._sessions:
            self._warn(
                "A conversation went on in a session that began before the run was resumed. "
                "If the service has forgotten it since, run the suite anew."
            )
        return request.session

    def _key_headers(self, key: str) -> Mapping[str, str]:
        return {self.api.key_header: key} if self.api.key_header else super()._key_headers(key)

    def _completion(self, found: Parts, problem: str | None) -> Completion:
        cost = found.pop("cost", self.api.fixed_cost)
        if problem is not None:
            return Completion(problem=problem, cost_usd=cost)
        if "session" in found:
            self._sessions.add(found["session"])
        stop = found.pop("stop", "end")
        if isinstance(found["output"], dict):
            return Completion(None, stop, cost_usd=cost, replay=found)
        text, thought = split_reasoning(as_text(found.pop("output")))
        reasoning = paragraphs(found.pop("reasoning", None), thought) or None
        if not text and (reasoning or text is None) and not found.get("tool_calls"):
            problem = "The reply ends in its reasoning, with no answer after it."
        return Completion(text, stop, problem, cost_usd=cost, reasoning=reasoning, replay=found)

    def _refusal(self, reply: Reply, request: Request) -> ModelError:
        """The error for a failed request. A few statuses need other advice for a service than for a model's host."""
        read = ModelError.from_http(reply.status, reply.text, reply.headers, sent=request.text)
        status = reply.status
        if status < 400:
            return read.meaning("missing", "Redirects are never followed, so set the url to the final address.")
        if status == 401 or (status == 403 and _ABOUT_THE_KEY.search(read.summary)):
            return read.meaning("fatal" if status == 401 else "missing", "Check the key.")
        if status == 404 and self.api.url_has_slots:
            return read.meaning("forbidden", "Check the url, and the case's values in it.")
        if status in (404, 405):
            return read.meaning("missing", f"Check the url, and that it takes a {self.api.method}.")
        if read.kind == "transient" and status != 503 and not self.idempotent:
            return read.meaning("call", "It may have been served, so it was not repeated (see `idempotent`).")
        return read


def _is_about_a_bad_key(reply: Reply, request: Request) -> bool:
    """Words that are also in the request are a quotation of the case."""
    return any(words.lower() not in request.text.lower() for words in _BAD_KEY.findall(reply.text[:4000]))
