"""What a role asks of a model, and what comes back, in no provider's terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from digline.core import Answer
from digline.core._present import option_text, state_text
from digline.core._values.messages import Message, text_in
from digline.core._values.plain import paragraphs


@dataclass(frozen=True, slots=True)
class Question:
    """A closed question for a model that answers natively. `options` maps key to description, in order.

    A `yes_no` question's keys are `yes` and `no`. A `levels` question's are `0`, `1`, … from lowest to highest.
    """

    id: str
    type: Literal["choice", "yes_no", "levels"]
    instructions: str
    options: Mapping[str, str | None]


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """Either a conversation to continue, or `questions` about a `state`.

    `schema` is a JSON schema for the reply and `logprobs` asks for the first token's alternatives. Both
    are optimisations: a model may ignore them, and neither is asked for once its endpoint has rejected it.
    `messages` have the form of OpenAI's chat API, with any pictures as parts. `images` are the `data:` URLs of the
    pictures that go with `questions`. Each of `tools` has a `name`, a `description` and `parameters`, a JSON schema.
    """

    messages: Sequence[Message] = ()
    system: str | None = None
    schema: Mapping[str, Any] | None = None
    logprobs: bool = False
    max_tokens: int | None = None
    temperature: float | None = None
    state: Mapping[str, Any] | str = ""
    questions: Sequence[Question] = ()
    images: Sequence[str] = ()
    tools: Sequence[Mapping[str, Any]] = ()

    @property
    def state_text(self) -> str:
        """The state as the paragraphs that every text model is shown."""
        return self.state if isinstance(self.state, str) else state_text(self.state)

    @property
    def text(self) -> str:
        """Everything that the model must read."""
        return paragraphs(
            self.system,
            *(text_in(message) for message in self.messages),
            self.state_text,
            *(
                "\n".join([question.instructions, *(option_text(*option) for option in question.options.items())])
                for question in self.questions
            ),
        )


@dataclass(frozen=True, slots=True)
class Completion:
    """A reply that was served, and so is billed, even when `problem` says why it cannot be used.

    `input_tokens` includes the cached ones, and a count that the host did not give is `None`. `answers`
    is keyed by question id; `levels` has the expected level where a host gave no probabilities for one.
    `logprobs` is the first token's alternatives. `cost_usd` is what the provider says it charged.
    `warnings` are told to the user in every run that uses the reply, even from the journal or the cache.
    `latency_ms` is measured for you. `reasoning` is what the model thought, where the host gives it apart.
    Each of `tool_calls` has a `name`, `arguments` as text or a mapping, and an `id` if the host gave one. `replay` is
    JSON data that the host wants back with the tools' results; it returns as that assistant message's `replay`.
    """

    text: str | None = None
    stop: Literal["end", "length", "refusal"] = "end"
    problem: str | None = None
    answers: Mapping[str, Answer] = field(default_factory=dict)
    levels: Mapping[str, float] = field(default_factory=dict)
    logprobs: Sequence[tuple[str, float]] = ()
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: float | None = None
    latency_ms: float | None = None
    warnings: Sequence[str] = ()
    reasoning: str | None = None
    tool_calls: Sequence[Mapping[str, Any]] = ()
    replay: Any = None
