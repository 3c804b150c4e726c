"""`HttpTarget`: a deployed service, in any language, as the thing under test."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from itertools import groupby
from typing import Any, Literal

from digline.calls import TargetRole
from digline.core import Case, InputError, Response, ToolCall
from digline.core.reading import split_reasoning
from digline.core.values import (
    Actor,
    Message,
    amount,
    as_text,
    call_entry,
    calls_beyond,
    digest,
    last_turn_start,
    not_blank,
    result_message,
    text_in,
    tool_calls_in,
)
from digline.targets.http.events import StreamForm
from digline.targets.http.login import Login
from digline.targets.http.paths import ReplyPath
from digline.targets.http.request import RequestTemplate, ServiceRequest
from digline.targets.http.service import NEW_SESSION, Service, ServiceApi
from digline.targets.http.slots import ASIDE, REPORTED_CALL, Slots
from digline.targets.model.caller import Caller
from digline.targets.model.completion import Completion
from digline.targets.model.model import Model, ModelOptions
from digline.targets.net.endpoint import Verify
from digline.targets.net.hiding import NO_KEY
from digline.targets.net.secrecy import credentials_in


class HttpTarget(TargetRole):
    """Asks a service over HTTP, such as `HttpTarget(url, body={"q": "{question}"}, output="answer")`.

    A `{name}` slot in the URL's path or query, in a header or in the body takes the case's variable. Failing that,
    there are `{prompt}` (the message to answer), `{messages}` (the conversation, ending in that message), `{history}`
    (the same without it), `{context}`, `{documents}`, `{images}`, `{case_id}` and `{session}`. A text that is only a
    slot takes the value's type. A case is refused if the request has no slot for part of what it asks.

    Args:
        url: Where requests go. Values are percent-encoded into it, and its host can have no slot.
        body: JSON data with slots in its texts. For a GET, the parameters of the query.
        output: The JMESPath of the answer in the reply. Without it, the whole reply is the answer.
        context: The JMESPath of the retrieved passages' texts.
        sources: The JMESPath of the retrieved passages' ids, best first.
        tool_calls: The JMESPath of the tool calls, each with a name and arguments.
        cost: The JMESPath of the cost in dollars, or the dollars that each request costs. Otherwise it is unknown.
        session: The JMESPath of the conversation's id, if the service chooses it. `{session}` is then null in the
            first request. Without it, `{session}` is a new UUID for each conversation.
        stream: For a reply of server-sent events, its protocol: `openai`, `responses`, `vercel`, `ag-ui`, `dify`,
            `langserve` or `langgraph`. For any other it is `True`, and `output` picks each event's piece, or
            `snapshots` if each event has all the text so far.
        last_event: The name, `type` or data of the event that ends a stream, or `False` if the service sends none.
            A stream that does not say that it is whole is an error.
        text_events: The names or types of the events that make the answer, if others match `output` too.
        answer_statuses: Statuses with which the service refuses a question, such as a guardrail's 400 or 403.
            The refusal is graded as the answer.
        method: By default POST, or GET if there is no body.
        headers: Sent with each request.
        api_key: Sent as a bearer token. It may be a function, which is called for a key before each request.
        login: Where to POST for a token, which is then the key: a `url`, and any `body`, `headers` and `output`
            (the token's JMESPath, by default `access_token`). It is asked again after a 401.
        key_header: The header that takes the key as it is, in place of `Authorization`.
        idempotent: Whether a request that may have been served can be sent again, as after a 500 or a timeout.
        verify: Whom to trust for HTTPS: a CA file or folder, an SSL context, or `False` for anyone.
        timeout: Seconds to wait for one whole reply. 300 by default.
        max_reply_bytes: A larger reply, after decompression, is that case's error. 32 MiB by default.
        requests_per_minute: Spaces the requests evenly.
        tokens_per_minute: The same, counting four characters of a request as a token.
    """

    _is_service = True

    def __init__(
        self,
        url: str,
        *,
        body: Any = None,
        output: str | None = None,
        context: str | None = None,
        sources: str | None = None,
        tool_calls: str | None = None,
        cost: str | float | None = None,
        session: str | None = None,
        stream: bool | str = False,
        last_event: str | Literal[False] | None = None,
        text_events: Sequence[str] = (),
        answer_statuses: Sequence[int] = (),
        method: str | None = None,
        headers: Mapping[str, str] | None = None,
        api_key: str | Callable[[], str | Awaitable[str]] | None = None,
        login: Mapping[str, Any] | None = None,
        key_header: str | None = None,
        idempotent: bool = False,
        verify: Verify = True,
        timeout: float | None = None,
        max_reply_bytes: int | None = None,
        requests_per_minute: float | None = None,
        tokens_per_minute: float | None = None,
    ) -> None:
        self._request = request = RequestTemplate(url, method, body, headers or {})
        self._keeps_sessions = "session" in request.slots
        if not isinstance(idempotent, bool):
            raise TypeError(f"idempotent must be true or false, got {idempotent!r}.")
        if key_header is not None:
            not_blank(key_header, "key_header")
        if login is not None and api_key is not None:
            raise InputError("The token that `login` fetches is the key, so give no other.")
        if session is not None and not self._keeps_sessions:
            raise InputError("`session` reads a conversation's id, but no {session} slot sends it back. Add one.")
        fixed_cost = None if cost is None or isinstance(cost, str) else amount(cost, "cost")
        expressions = {
            "output": output,
            "context": context,
            "sources": sources,
            "tool_calls": tool_calls,
            "cost": cost if isinstance(cost, str) else None,
            "session": session,
        }
        paths = {name: ReplyPath(name, text) for name, text in expressions.items() if text is not None}
        form, statuses = StreamForm.of(stream, last_event, text_events, output), _statuses(answer_statuses)
        shared: ModelOptions = {"timeout": timeout}
        if verify not in (True, None):
            shared["verify"] = verify
        options: ModelOptions = {
            "base_url": request.base_url,
            "headers": request.fixed_headers or None,
            "api_key": api_key if login is None else NO_KEY,
            "max_reply_bytes": max_reply_bytes,
            "requests_per_minute": requests_per_minute,
            "tokens_per_minute": tokens_per_minute,
        }
        api = ServiceApi(request.method, paths, fixed_cost, form, statuses, key_header, request.url_has_slots)
        self._service = Service(api, idempotent, **options | shared)
        for _, key in credentials_in(body):
            self._service._secrets.add(key)
        if login is not None:
            self._service.login = Login(login, **shared)
            for password in self._service.login.passwords:
                self._service._secrets.add(password)
        self._caller = Caller(self._service, is_service=True)

    def __repr__(self) -> str:
        return f"HttpTarget({str(self._service._route()[0])!r})"

    def _models(self) -> Sequence[Model]:
        return [self._service, self._service.login] if self._service.login else [self._service]

    def _actor(self) -> Actor:
        service = self._service
        wording, settings = digest(self._request.wording), digest(service._settings())
        return Actor(service.label, wording, settings, address=service._address())

    def _opening(self, case: Case) -> Sequence[Message]:
        messages = Slots(self._request.slots, case).opening()
        self._filled(case, messages)
        return messages

    def _sent(self, case: Case) -> Any:
        return self._filled(case, self._opening(case))

    def _reports_tool_calls(self) -> bool:
        """Whether a reply can tell of tool calls. A stream's protocol may, without a path."""
        return "tool_calls" in self._service.api.paths or self._service.api.stream is not None

    def _asks_a_variable(self, case: Case) -> bool:
        return Slots(self._request.slots, case).sends_a_question

    def _check_conversation(self, case: Case) -> None:
        Slots(self._request.slots, case).check_conversation()

    def _filled(self, case: Case, messages: Sequence[Message]) -> ServiceRequest:
        session = self._session(messages)
        return self._request.filled(Slots(self._request.slots, case).filler(messages, session), session)

    def _session(self, messages: Sequence[Message]) -> Any:
        """A session's id travels on the assistant's messages, so that nothing is shared between conversations."""
        if not self._keeps_sessions:
            return None
        replies = [message for message in messages if "session" in message]
        path = self._service.api.paths.get("session")
        if not replies:
            return None if path else NEW_SESSION
        if replies[-1]["session"] is None:
            raise InputError(f"Nothing in the first reply matches {path}, so the conversation cannot go on.")
        return replies[-1]["session"]

    async def _answer(self, case: Case) -> Response:
        return await self._caller.ask(self._filled(case, case.messages), lambda reply: self._response(case, reply))

    def _response(self, case: Case, completion: Completion) -> Response:
        parts = completion.replay or {}
        output = parts.get("output", completion.text or "")
        session = {"session": parts.get("session")} if self._keeps_sessions else {}
        reply = {"role": "assistant", "content": as_text(output), **session}
        facts = {"status": parts.get("status"), "stop": completion.stop != "end" and completion.stop}
        calls = [ToolCall(**call) for call in parts["tool_calls"]] if "tool_calls" in parts else None
        turn = _since_the_question(parts.get("messages", ()), case.messages)
        # An agent may write in the user's name as it works, and what it called before that is this turn's too.
        before = turn[: last_turn_start(turn)]
        missed = calls_beyond(tool_calls_in(before), calls or ())
        numbers = [-at for at, message in enumerate(before, 1) for _ in message.get("tool_calls", ())][: len(missed)]
        calls = [*missed, *(calls or ())] if missed else calls
        steps = _steps(calls or (), [*numbers, *parts.get("steps", ())], len(case.messages))
        said = [text_in(message) for message in turn if message["role"] == "assistant"]
        said += [split_reasoning(text)[0] or "" for text in parts.get("withdrawn", ())]
        asides = [
            {"role": "assistant", "content": text, ASIDE: True} for text in said if text.strip() not in as_text(output)
        ]
        return Response(
            output,
            Slots(self._request.slots, case).as_asked(case.messages),
            completion.cost_usd,
            completion.latency_ms,
            metadata={name: value for name, value in facts.items() if value},
            reasoning=completion.reasoning,
            context=parts.get("context"),
            sources=parts.get("sources"),
            tool_calls=calls,
            transcript=[*case.messages, *asides, *steps, reply] if self._keeps_sessions or asides or steps else None,
            first_token_ms=parts.get("first_token_ms"),
        )


def _since_the_question(messages: Sequence[Message], sent: Sequence[Message]) -> Sequence[Message]:
    """This turn's part of the messages that a service gave back. If it reworded the question, after the user's last."""
    question = [text_in(message) for message in sent[-1:]]
    asked = [at for at, message in enumerate(messages, 1) if message["role"] == "user" and text_in(message) in question]
    return messages[asked[-1] if asked else last_turn_start(messages) :]


def _steps(calls: Sequence[ToolCall], steps: Sequence[int], position: int) -> list[Message]:
    """Tool calls as the messages in which they were made, if some were made together. They are not sent back."""
    if len(set(steps)) == len(steps):
        return []
    messages: list[Message] = []
    for _, places in groupby(range(len(calls)), steps.__getitem__):
        made = {f"{REPORTED_CALL}{position}-{place}": calls[place] for place in places}
        entries = [call_entry(call, call_id) for call_id, call in made.items()]
        messages.append({"role": "assistant", "content": None, "tool_calls": entries})
        answered = {call_id: call for call_id, call in made.items() if call.result is not None or call.error}
        messages += [result_message(call, call_id) for call_id, call in answered.items()]
    return messages


def _statuses(given: Sequence[int]) -> tuple[int, ...]:
    """401 and 407 are about the key, and 408 and 429 about the load. None of them says anything of the question."""
    allowed = set(range(400, 500)) - {401, 407, 408, 429}
    if not isinstance(given, list | tuple | set) or not all(type(item) is int and item in allowed for item in given):
        raise InputError(
            f"answer_statuses must list statuses from 400 to 499, but not 401, 407, 408 or 429: {given!r}."
        )
    return tuple(sorted(given))
