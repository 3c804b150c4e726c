"""A test case, and the protocol of the target that answers it."""

from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, Protocol, get_args

from digline.core.values.decision import Decision
from digline.core.values.messages import Message, checked_messages, input_items
from digline.core.values.response import Reply, Response
from digline.core.values.validation import ids, is_mapping, not_blank, texts

Severity = Literal["low", "medium", "high", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)

NO_REPLY = "why_no_reply"
"""The key of a case's metadata that says why its log holds no reply that can be graded."""

GRADES = ("number", "token_f1", "equals")


@dataclass(frozen=True, slots=True)
class Case:
    """One thing to ask a target, such as `Case("returns", {"question": "Can I return it?"}, "Within 30 days.")`.

    Attributes:
        id: Its name, unique in the suite. It appears in baselines, so keep secrets out of it.
        vars: The values of the `{name}` slots in a prompt, a rubric or a request's body.
        expected: The right answer, for checks such as `Equals` and `Correctness`.
        context: Passages that a judge checks claims against. A target gets them only through a `{context}` slot.
        metadata: Anything of yours. No model sees it.
        suspended: A reason to skip the case.
        label: `positive` or `negative`, for `Precision`, `Recall` and `F1`.
        group: A category, by which scores are broken down.
        documents: Texts that are sent with the question. Each is text, or a mapping of `text` and its marks.
        decision: A closed question.
        severity: The harm of a wrong answer: `low`, `medium`, `high` or `critical`.
        prompt: The text to send.
        follow_ups: Later messages of the user's, which are played in turn.
        messages: The conversation so far, in the form of OpenAI's chat API.
        assertions: Checks of this case alone, beside the suite's. No target sees them.
        relevant: The ids of what a retriever should find, for `RecallAtK` and `ReciprocalRank`. No target sees them.
        goal: What the suite's simulated user wants from the conversation. No target sees it.
        images: Paths of local pictures to send with the question.
        recorded: The reply that a log holds, which the target `digline.run.recorded` gives back.
    """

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
    assertions: Sequence[Any] = ()
    relevant: Sequence[str] | None = None
    goal: str | None = None
    images: Sequence[Any] = ()
    recorded: Response | None = None

    def __post_init__(self) -> None:
        not_blank(self.id, "A case's id")
        try:
            self._check()
            self._freeze()
        except (TypeError, ValueError) as error:
            raise ValueError(f"Case {self.id!r}: {error}") from None

    @property
    def input_items(self) -> list[dict[str, Any]]:
        """`messages` as items of OpenAI's Responses API, which is what the OpenAI Agents SDK takes."""
        return input_items(self.messages)

    def _check(self) -> None:
        if not is_mapping(self.vars) or not is_mapping(self.metadata):
            raise ValueError("vars and metadata must be mappings of names to values.")
        if self.suspended is not None:
            not_blank(self.suspended, "suspended, which gives the reason,")
        if self.prompt is not None:
            not_blank(self.prompt, "prompt")
        if self.goal is not None:
            not_blank(self.goal, "goal")
        if self.group is not None and not isinstance(self.group, str):
            raise ValueError(f"group must be text, got {self.group!r}.")
        if self.label not in (None, "positive", "negative"):
            raise ValueError(f"label must be 'positive' or 'negative', got {self.label!r}.")
        if self.severity is not None and self.severity not in SEVERITIES:
            raise ValueError(f"severity must be one of {', '.join(SEVERITIES)}, got {self.severity!r}.")
        if self.recorded is not None and not isinstance(self.recorded, Response):
            raise ValueError(f"recorded must be a Response, got {type(self.recorded).__name__}.")

    def _freeze(self) -> None:
        """Every list becomes a tuple. Most are empty tuples already, and a large suite makes many cases."""
        put = object.__setattr__
        if self.context != ():
            put(self, "context", texts(self.context or (), "context"))
        if self.follow_ups != ():
            put(self, "follow_ups", texts(self.follow_ups or (), "follow_ups"))
        if self.messages != ():
            put(self, "messages", checked_messages(self.messages or (), "messages"))
        if self.documents != ():
            put(self, "documents", _documents(self.documents or ()))
        if self.assertions != ():
            put(self, "assertions", tuple(self.assertions or ()))
        if self.images != ():
            put(self, "images", _paths(self.images or ()))
        if self.relevant is not None:
            put(self, "relevant", ids(self.relevant, "relevant"))
        decision: Any = self.decision
        if decision is not None and not isinstance(decision, Decision):
            put(self, "decision", Decision(**decision))


def _documents(given: Any) -> tuple[Any, ...]:
    documents = (given,) if isinstance(given, str | dict) else tuple(given)
    for document in documents:
        if not isinstance(document.get("text") if is_mapping(document) else document, str):
            raise ValueError("each document must be text, or a mapping with a 'text' key.")
    return documents


def _paths(given: Any) -> tuple[str, ...]:
    paths = [given] if isinstance(given, str) or hasattr(given, "__fspath__") else given
    return texts([path.__fspath__() if hasattr(path, "__fspath__") else path for path in paths], "images")


def grade_of(case: Case) -> str | None:
    """How a pack's open answer is compared with its `expected`. `None` for any other case."""
    grade = case.metadata.get("grade")
    return grade if case.expected is not None and isinstance(grade, str) and grade in GRADES else None


def is_logged(case: Case) -> bool:
    """Whether its messages are those of a call that was already made, with or without a reply."""
    return case.recorded is not None or NO_REPLY in case.metadata


def document_texts(case: Case) -> tuple[str, ...]:
    """The text of each document, without its marks."""
    return tuple(item if isinstance(item, str) else item["text"] for item in case.documents)


class Target(Protocol):
    """The thing under test: a plain or `async` function of a case."""

    def __call__(self, case: Case, /) -> Reply | Awaitable[Reply]: ...
