"""What is asked: a case and its closed question."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, get_args

from digline.core._values.errors import did_you_mean

Severity = Literal["low", "medium", "high", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)

Message = Mapping[str, str]
"""`{"role": "user" | "assistant" | "system", "content": text}`"""


def texts(value: Iterable[str], what: str) -> tuple[str, ...]:
    """A tuple of strings. One string is one item, not its characters."""
    items = (value,) if isinstance(value, str) else tuple(value)
    for item in items:
        if not isinstance(item, str):
            raise ValueError(f"{what} must hold only text, got {item!r}.")
    return items


def not_blank(value: object, what: str) -> None:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{what} must be text that is not blank, got {value!r}.")


@dataclass(frozen=True, slots=True)
class Decision:
    """A closed question. `criteria` maps each option's key to its description, in order."""

    instructions: str
    criteria: Mapping[str, str | None]
    accepted: Sequence[str] | None = None
    state: Mapping[str, Any] | None = None
    id: str = "answer"
    type: Literal["choice"] = "choice"

    def __post_init__(self) -> None:
        not_blank(self.instructions, "A decision's instructions")
        not_blank(self.id, "A decision's id")
        if self.type != "choice":
            raise ValueError(f"A decision's type must be 'choice', got {self.type!r}.")
        if not isinstance(self.criteria, Mapping) or len(self.criteria) < 2:
            raise ValueError("A decision's criteria must map at least two option keys to a description or None.")
        for key, description in self.criteria.items():
            not_blank(key, "An option's key")
            if not isinstance(description, str | None):
                raise ValueError(f"The description of option {key!r} must be text or None, got {description!r}.")
        if not isinstance(self.state, Mapping | None):
            raise ValueError(f"A decision's state must be a mapping, got {type(self.state).__name__}.")
        if self.accepted is not None:
            object.__setattr__(self, "accepted", self._checked(texts(self.accepted, "accepted")))

    def _checked(self, accepted: tuple[str, ...]) -> tuple[str, ...]:
        if not accepted:
            raise ValueError("accepted is empty. Name an option, or leave it out for an ungraded question.")
        for key in accepted:
            if key not in self.criteria:
                raise ValueError(
                    f"accepted names {key!r}, which is not one of the options {list(self.criteria)}."
                    + did_you_mean(key, self.criteria)
                )
        return tuple(dict.fromkeys(accepted))


@dataclass(frozen=True, slots=True)
class Case:
    """One thing to ask a target. A document is text, or a mapping of `text` and its marks."""

    id: str
    vars: Mapping[str, Any] = field(default_factory=dict)
    expected: Any = None
    _: KW_ONLY
    context: Sequence[str] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)
    suspended: str | None = None
    label: Literal["positive", "negative"] | None = None
    group: str | None = None
    documents: Sequence[str | Mapping[str, Any]] = ()
    decision: Decision | None = None
    severity: Severity | None = None
    prompt: str | None = None
    follow_ups: Sequence[str] = ()
    messages: Sequence[Message] = ()

    def __post_init__(self) -> None:
        not_blank(self.id, "A case's id")
        try:
            self._check()
            self._freeze()
        except (TypeError, ValueError) as error:
            raise ValueError(f"Case {self.id!r}: {error}") from None

    def _check(self) -> None:
        if not isinstance(self.vars, dict | Mapping) or not isinstance(self.metadata, dict | Mapping):
            raise ValueError("vars and metadata must be mappings of names to values.")
        if self.suspended is not None:
            not_blank(self.suspended, "suspended, which gives the reason,")
        if self.prompt is not None:
            not_blank(self.prompt, "prompt")
        if not isinstance(self.group, str | None):
            raise ValueError(f"group must be text, got {self.group!r}.")
        if self.label not in (None, "positive", "negative"):
            raise ValueError(f"label must be 'positive' or 'negative', got {self.label!r}.")
        if self.severity is not None and self.severity not in SEVERITIES:
            raise ValueError(f"severity must be one of {', '.join(SEVERITIES)}, got {self.severity!r}.")

    def _freeze(self) -> None:
        put = object.__setattr__
        put(self, "context", texts(self.context or (), "context"))
        put(self, "follow_ups", texts(self.follow_ups or (), "follow_ups"))
        put(self, "messages", tuple(self.messages or ()))
        documents: Any = self.documents or ()
        put(self, "documents", (documents,) if isinstance(documents, str | dict) else tuple(documents))
        for document in self.documents:
            if not isinstance(document.get("text") if isinstance(document, dict | Mapping) else document, str):
                raise ValueError("each document must be text, or a mapping with a 'text' key.")
        for message in self.messages:
            if not isinstance(message, dict | Mapping) or not (
                isinstance(message.get("role"), str) and isinstance(message.get("content"), str)
            ):
                raise ValueError("each message must be a mapping with 'role' and 'content' as text.")
        decision: Any = self.decision
        if not isinstance(decision, Decision | None):
            put(self, "decision", Decision(**decision))
