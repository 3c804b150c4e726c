"""A reply that arrives as server-sent events: in a named protocol, or in the general form that `output` describes."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

from digline.core import InputError
from digline.core.messages import UnknownShape
from digline.core.values import did_you_mean, not_blank
from digline.targets.http.draft import Draft, Parts
from digline.targets.http.outcome import finish_reason_in, raise_for_failure, raise_for_no_success
from digline.targets.http.paths import Paths, collect, require_all
from digline.targets.http.protocols import PROTOCOLS
from digline.targets.http.reply import parsed
from digline.targets.net.failures import ModelError
from digline.targets.net.transport import Event, Stream

_USUAL_ENDS = frozenset(
    {"done", "end", "final", "finish", "finished", "complete", "completed"}
    | {"message_stop", "message_end", "response.completed", "run_finished", "workflow_finished"}
)
_KEEP_ALIVES = frozenset({"ping", "heartbeat", "keepalive", "keep-alive"})
_WITHDRAWALS = frozenset({"message_replace", "text_replace"})
_REPLACEMENTS = frozenset({*_WITHDRAWALS, "values", "messages/partial", "messages/complete"})
_NEVER_THE_ANSWER = frozenset(
    {"metadata", "reasoning-delta", "TOOL_CALL_ARGS", "TOOL_CALL_CHUNK", "THINKING_TEXT_MESSAGE_CONTENT"}
    | {"REASONING_MESSAGE_CONTENT", "REASONING_MESSAGE_CHUNK", "response.function_call_arguments.delta"}
    | {"response.reasoning_text.delta", "response.reasoning_summary_text.delta"}
)
"""Events of the named protocols that have their content in the same field as the answer's."""
_MOST_EXAMPLES = 8


@dataclass(frozen=True)
class StreamForm:
    """How a stream is read. The fields are `HttpTarget`'s arguments."""

    stream: Literal[True] | str
    last_event: str | Literal[False] | None
    text_events: tuple[str, ...]

    @classmethod
    def of(cls, stream: Any, last_event: Any, text_events: Any, output: str | None) -> "StreamForm | None":
        """The form that the arguments describe, or `None` for a reply that is not streamed."""
        names = ["snapshots", *PROTOCOLS]
        if not isinstance(stream, bool) and stream not in names:
            advice = did_you_mean(str(stream), names)
            raise InputError(f"stream must be true or false, or one of {', '.join(names)}, got {stream!r}.{advice}")
        if last_event not in (None, False):
            not_blank(last_event, "last_event")
        events = [text_events] if isinstance(text_events, str) else list(text_events or ())
        for name in events:
            not_blank(name, "Each of text_events")
        if stream is False and (last_event is not None or events):
            raise InputError("`last_event` and `text_events` describe a stream, so set `stream` to true.")
        if stream in PROTOCOLS and (output is not None or events):
            raise InputError(f"The protocol {stream} says where the answer is. Leave out `output` and `text_events`.")
        return cls(stream, last_event, tuple(events)) if stream else None


class EventReader:
    """Reads one stream into `found`, with what the paths other than `output` match in any event."""

    def __init__(self, form: StreamForm, paths: Paths, found: Parts) -> None:
        self._form = form
        self._protocol = PROTOCOLS.get(str(form.stream))
        self._paths = paths
        self._other_paths = {name: path for name, path in paths.items() if name != "output"}
        self._found = found
        self._draft = Draft()
        self._matched = Draft()  # The calls that the `tool_calls` path finds, which outrank a protocol's.
        self._text_kind: str | None = None
        self._saw_last_event = False
        self._stopped_to_call = False  # Only then may a stream have no text, since `output` could be a wrong path.
        self._examples: dict[tuple[str, ...], Any] = {}

    async def read(self, stream: Stream) -> None:
        """Read to the stream's end. Raises `ModelError` for a failure that may pass, and `ValueError` for others."""
        events = 0
        async for event in stream.events():
            events += 1
            if event.data.strip() == "[DONE]":
                self._saw_last_event |= self._form.last_event == "[DONE]"
                self._draft.ended |= self._form.stream == "openai" or not self._protocol
                break
            self._take(event)
        if not events and "event-stream" not in stream.headers.get("content-type", ""):
            raise ValueError("The reply is not server-sent events. Leave out `stream`, or ask the service for them.")
        if not events:
            raise ModelError("The stream was cut off before its first event.", "transient")
        self._finish()

    def _finish(self) -> None:
        draft, found, last_event = self._draft, self._found, self._form.last_event
        if not (self._saw_last_event if last_event else draft.ended or last_event is False):
            raise ModelError(
                "The stream was cut off, or does not mark its end.",
                "transient",
                advice="Name its last event in `last_event`, or set that to false if the service sends none.",
            )
        found |= draft.parts() | self._matched.parts()
        if self._protocol and (draft.is_waiting or not (draft.text or draft.calls)):
            raise ValueError("The stream ends with no answer.")
        if not self._protocol:
            self._check_pieces()
        if self._protocol or draft.pieces or (found.get("tool_calls") and self._stopped_to_call):
            found["output"] = draft.text
        elif "output" not in self._paths:
            raise ValueError("No event of the stream has any text.")
        require_all(self._paths, found, list(self._examples.values()))

    def _check_pieces(self) -> None:
        """What can be told only from all the pieces: whether they are JSON strings, and whether they are snapshots."""
        draft = self._draft
        if "output" not in self._paths:
            decoded = [parsed(piece) for piece in draft.pieces if piece]
            if decoded and all(isinstance(piece, str) for piece in decoded):
                draft.pieces = decoded
        pieces = [piece for piece in draft.pieces if piece.strip()]
        grow = len(set(pieces)) > 1 and all(later.startswith(earlier) for earlier, later in pairwise(pieces))
        # "1" and "10" may well be the two pieces of 110.
        if grow and (len(pieces) > 2 or any(map(str.isalpha, pieces[0]))):
            raise ValueError('Each event seems to have all the text so far. If so, set `stream` to "snapshots".')

    def _take(self, event: Event) -> None:
        data = parsed(event.data)
        fields = data if isinstance(data, dict) else {}
        kinds = [event.name, *(fields[key] for key in ("event", "type") if isinstance(fields.get(key), str))]
        raise_for_failure(event.data if data is None else data, kinds)
        if event.name in _KEEP_ALIVES:
            return
        if event.data.strip() == self._form.last_event:
            self._saw_last_event = True
            return
        is_last = self._form.last_event in kinds
        self._saw_last_event |= is_last
        if data is None and (self._protocol or "output" in self._paths) and event.data.lstrip().startswith(("{", "[")):
            raise ModelError("The stream was cut off, or is damaged: an event is not whole JSON.", "transient")
        if isinstance(data, dict | list):
            if len(self._examples) < _MOST_EXAMPLES:
                self._examples.setdefault(tuple(fields), data)
            collect(self._other_paths, data, self._found, self._matched)
        self._draft.finish(reason := finish_reason_in(data))
        if reason:
            self._stopped_to_call = reason == "tool_calls"
        if self._protocol is None:
            is_end = is_last or fields.get("done") is True or any(kind.lower() in _USUAL_ENDS for kind in kinds)
            self._take_piece(event, data, kinds, is_end or bool(reason))
            match data:
                case {"choices": [{"delta": {"tool_calls": [_, *_] as calls}}]} if "tool_calls" not in self._paths:
                    self._draft.add_calls(calls)
            self._draft.ended |= is_end or bool(reason)
        elif not self._protocol(self._draft, event.name, data) and not is_last:
            advice = f"It is no part of {self._form.stream}. For another form, set `stream` to true, with `output`."
            raise UnknownShape("event", {"type": kinds[-1], **fields} if fields else data or event.data, advice)

    def _take_piece(self, event: Event, data: Any, kinds: list[str], is_end: bool) -> None:
        """The general form. Unless `text_events` names them, the pieces must all come in events of one kind."""
        draft, named = self._draft, self._form.text_events
        replaces = self._form.stream == "snapshots" or not _REPLACEMENTS.isdisjoint(kinds)
        if named and not replaces and set(named).isdisjoint(kinds):
            return
        if not named and not _NEVER_THE_ANSWER.isdisjoint(kinds):
            return
        piece = self._piece_in(event, data, is_end)
        if piece or is_end or set(kinds) <= {"message", "next"}:  # Any other may tell of one step's failure.
            raise_for_no_success(data)
        if piece is None:
            return
        if not _WITHDRAWALS.isdisjoint(kinds):
            draft.withdraw(piece)
            return
        if replaces and (piece or self._form.stream != "snapshots"):
            draft.replace(piece)
            return
        kind = " ".join(kinds).replace("agent_message", "message")
        is_of_another_kind = bool(piece) and self._text_kind not in (None, kind)
        may_be_a_copy = is_of_another_kind or (is_end and sum(map(bool, draft.pieces)) > 1)
        if may_be_a_copy and piece.strip() == draft.text.strip():
            return
        if is_of_another_kind and not named:
            raise ValueError(
                f"Events of several kinds have text, such as {kinds[-1][:40]!r}. "
                "Name those that make the answer in `text_events`, or the protocol in `stream`."
            )
        self._text_kind = self._text_kind or (kind if piece else None)
        draft.say(piece)

    def _piece_in(self, event: Event, data: Any, is_end: bool) -> str | None:
        path = self._paths.get("output")
        if path is None:
            if (
                is_end
                or (self._paths and isinstance(data, dict | list))
                or (not event.data and event.name != "message")
            ):
                return None
            if isinstance(data, dict) and data:
                raise ValueError("The events are not all pieces of text. Set `output` to the path of each one's piece.")
            return event.data
        value = None if data is None else path.find(data)
        if value is None:
            # One with a name of its own is a notice. Any other may be a lost piece.
            if not isinstance(data, dict | list) and event.name == "message" and event.data.strip():
                raise ValueError(
                    "An event is not a JSON object. If the service streams plain text, leave out `output`."
                )
            return None
        pieces = value if isinstance(value, list) else [value]
        if all(isinstance(piece, str) for piece in pieces):
            return "".join(pieces)
        if is_end and path.expression == "@":
            return None
        raise ValueError(f"{path} must give each event's piece of text, but it gives something else.")
