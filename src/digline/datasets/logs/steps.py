"""What a log says of one thing that an application did, whatever the log's format, and reading a record's values."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

Kind = Literal["call", "tool", "retrieval", "application", "unknown", "other"]
Messages = list[dict[str, Any]]
Documents = list[tuple[str | None, str | None]]
_NUMBERED = re.compile(r"([0-9]{1,9})\.(.+)")


@dataclass(slots=True, eq=False)
class Step:
    """A span, an observation, or a line of a chat file. What the log does not say is `None` or empty.

    Attributes:
        id: Its id in the log.
        trace: Its trace, which is empty for a line of a chat or batch file.
        place: Its file and line.
        parent: The id of the step that it is part of.
        kind: A `call` of a model, the use of a `tool`, a `retrieval`, or a chain or agent of the `application`. An
            `other` is known to be none of these, and an `unknown` may be any.
        start: When it began, in nanoseconds since 1970.
        end: When it ended.
        sent: The messages that it was given, in the form of OpenAI's chat API.
        reply: The messages that it gave back.
        data: What it gave back, if that is JSON with no messages in it.
        shows_calls: Whether `reply` would show a call of a tool, had there been one.
        unread: What of its content is in no known form.
        events: Messages that were logged one by one, each with its time. They stand in for `sent`.
        is_cut: Whether the exporter kept only a part of its content.
        error: Why it failed.
        documents: What a retrieval found: each document's id and text.
        candidates: The documents that a reranker chose those from.
        name: The tool that was used.
        arguments: What the tool was given.
        result: What it gave back.
        metadata: The model, the session and the like.
    """

    id: str = ""
    trace: str = ""
    place: str = ""
    parent: str = ""
    kind: Kind = "other"
    start: int | None = None
    end: int | None = None
    sent: Messages | None = None
    reply: Messages | None = None
    data: Any = None
    shows_calls: bool = True
    unread: str | None = None
    events: list[tuple[int, dict[str, Any]]] = field(default_factory=list)
    is_cut: bool = False
    error: str | None = None
    cost_usd: float | None = None
    first_token_ms: float | None = None
    usage: dict[str, int] = field(default_factory=dict)
    documents: Documents | None = None
    candidates: Documents | None = None
    name: Any = None
    arguments: Any = None
    result: Any = None
    metadata: dict[str, Any] = field(default_factory=dict)

    def count(self, **tokens: Any) -> None:
        """Notes the token counts that are known."""
        self.usage |= {name: int(number) for name, given in tokens.items() if (number := amount(given)) is not None}

    def refuse(self, error: ValueError) -> None:
        """Notes what could not be read. The rest of the log is still graded, and this step's case is an error."""
        self.unread = self.unread or f"{self.place}: {error}"

    def note(self, **metadata: Any) -> None:
        self.metadata |= {name: value for name, value in metadata.items() if value and isinstance(value, str)}


class Log:
    """The steps of one or more files. A step may be described by several records, in any order."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.place = ""  # Of the record that is being read.
        self._by_id: dict[tuple[str, str], Step] = {}

    def step(self, trace: str, id: str) -> Step:
        """The step with this id, which is new if none has been seen or the id is empty."""
        step = self._by_id.get((trace, id))
        if step is None:
            step = Step(id, trace, self.place)
            self.steps.append(step)
            if id:
                self._by_id[trace, id] = step
        return step

    def ancestors(self, step: Step) -> list[str]:
        """The ids of the steps that it is part of, nearest first. The last may be missing from the log."""
        found: dict[str, None] = {}
        parent = step.parent
        while parent and parent not in found:
            found[parent] = None
            above = self.find(step.trace, parent)
            parent = above.parent if above else ""
        return list(found)

    def find(self, trace: str, id: str) -> Step | None:
        return self._by_id.get((trace, id))


def first(values: Mapping[str, Any], *names: str) -> Any:
    """The value of the first of these names that has one."""
    return next((values[name] for name in names if values.get(name) not in (None, "")), None)


def parsed(value: Any) -> Any:
    """A JSON object or list that is given as text. Anything else is left as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            return value
    return value


def mapping(value: Any) -> dict[str, Any]:
    value = parsed(value)
    return value if isinstance(value, dict) else {}


def amount(value: Any) -> float | None:
    """A cost, a time or a count. One that is negative or not finite is unknown."""
    if value is None or value == "":
        return None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"has {str(value)[:40]!r} where a number belongs. Write it plainly, such as 0.25.") from None
    return number if math.isfinite(number) and number >= 0 else None


def nanoseconds(time: Any) -> int | None:
    """From nanoseconds, or from an ISO time, which is UTC unless it has a zone."""
    if not time or time == "0":
        return None
    if isinstance(time, int | float) or time.isdecimal():
        return int(time)
    try:
        moment = datetime.fromisoformat(time)
    except ValueError:
        raise ValueError(f"has the time {time[:40]!r}. Write it as ISO does: 2026-01-31T12:00:00Z.") from None
    return round((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1e6) * 1000


def numbered(attributes: Mapping[str, Any], prefix: str) -> dict[int, dict[str, Any]]:
    """A list that is logged as attributes such as `gen_ai.prompt.0.role`: each item's own, by number, in order."""
    items: dict[int, dict[str, Any]] = {}
    for name, value in attributes.items():
        if name.startswith(prefix) and (found := _NUMBERED.fullmatch(name, len(prefix))):
            items.setdefault(int(found[1]), {})[found[2]] = value
    return dict(sorted(items.items()))


def has_gaps(items: Mapping[int, Any]) -> bool:
    """Whether some items are missing. A span keeps only so many attributes, by default 128."""
    return list(items) != list(range(len(items)))


def nested(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Attributes with dots in their names, as the objects and lists that were flattened to make them."""
    branches: dict[str, dict[str, Any]] = {}
    for name, value in attributes.items():
        if "." in name:
            head, _, rest = name.partition(".")
            branches.setdefault(head, {})[rest] = value
    tree = {name: value for name, value in attributes.items() if "." not in name}
    for head, branch in branches.items():
        inner = nested(branch)
        is_list = all(map(str.isdecimal, inner))
        tree[head] = [inner[number] for number in sorted(inner, key=int)] if is_list else inner
    return tree
