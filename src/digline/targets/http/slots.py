"""What fills a request's slots at each turn, and whether they can carry all that a case holds."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from digline.core import Case, InputError
from digline.core.present import asked_in, input_text, opening
from digline.core.template import Template
from digline.core.values import Message, as_text, document_texts, paragraphs, pictures_in, text_in, transcript_text
from digline.targets.http.request import Fill

_QUESTION_NAMES = ("question", "prompt", "query", "q", "message", "input", "text")
REPORTED_CALL = "reported-"
"""How the id of a tool call begins that the service told of. Such a call is no part of what the service is sent."""
ASIDE = "aside"
"""Marks what the service said on the way to its answer, which it is not sent either."""


class Slots:
    """The slots of one request, for one case. A case's variable outranks a slot of digline's with its name."""

    def __init__(self, names: Collection[str], case: Case) -> None:
        self._names = names
        self._case = case
        self._variable = self._question_variable()

    @property
    def sends_a_question(self) -> bool:
        """Whether the request has a slot for the variable that holds the question."""
        return self._variable is not None and self._variable in self._names

    def _has(self, *names: str) -> bool:
        """Whether the request has one of these slots of digline's."""
        return any(name in self._names and name not in self._case.vars for name in names)

    def _question_variable(self) -> str | None:
        """The variable that holds what the user asks, if that can be told."""
        texts = [name for name, value in self._case.vars.items() if isinstance(value, str) and value.strip()]
        sent = [name for name in texts if name in self._names]
        if named := [name for name in _QUESTION_NAMES if name in sent]:
            return named[0]
        if self._has("prompt", "question", "messages"):
            return next((name for name in _QUESTION_NAMES if name in texts), None)
        return sent[0] if len(sent) == 1 else None

    def opening(self) -> Sequence[Message]:
        """The conversation up to the first answer. Raises `InputError` if part of the case would not be sent."""
        case = replace(self._case, images=(), documents=() if self._has("documents") else self._case.documents)
        asks_by_variable = not asked_in(opening(replace(case, documents=())))
        if asks_by_variable and self._variable is not None:
            case = replace(case, prompt=case.vars[self._variable])
        messages = opening(case)
        sends_message = self._has("prompt", "question", "messages") and asked_in(messages) is not None
        if self._case.images and not self._has("images"):
            raise InputError("The case has a picture, and the request has no {images} slot. Add one to its body.")
        if any(map(pictures_in, messages)) and not self._has("messages"):
            raise InputError("A message has a picture, and the request has no {messages} slot. Add one to its body.")
        if case.documents and not sends_message:
            raise InputError("The case has documents, and the request has no {documents} slot. Add one to its body.")
        if not asks_by_variable and not sends_message and not self._variable_says(messages):
            raise InputError("The request has no slot for what the case asks. Add {prompt} or {messages} to its body.")
        if len(case.messages) > (1 if asked_in(case.messages) else 0) and not self._has("messages", "history"):
            raise InputError("The case has earlier messages, and the request has no {messages} or {history} slot.")
        if self._has("messages") and not messages:
            raise InputError("The request needs {messages}, and the case has no prompt, messages or `question`.")
        return messages

    def check_conversation(self) -> None:
        """Raise `InputError` unless a later message would reach the service together with what came before."""
        if self._has("messages"):
            return
        if not self._has("history", "session"):
            raise InputError(
                "The case is a conversation, and the request has no way to carry one. Add {messages} or {history} "
                "to its body, or {session} if the service remembers conversations."
            )
        if not self._has("prompt", "question") and not self._variable_says(self.opening()):
            raise InputError("The case is a conversation, and no slot would take its later messages. Use {prompt}.")

    def _variable_says(self, messages: Sequence[Message]) -> bool:
        """Whether the request sends a variable that is one of the user's messages. It takes the later ones too."""
        if not self.sends_a_question:
            return False
        question = self._case.vars[str(self._variable)]
        said = [text_in(message) for message in messages if message["role"] == "user"]
        return any(text == question or (self._case.documents and text.endswith(question)) for text in said)

    def as_asked(self, messages: Sequence[Message]) -> str:
        """What a judge is shown as the question: the variables that are sent beside it, and the messages."""
        case = self._case
        beside = [name for name in case.vars if name in self._names]
        if self._variable_says(messages):
            beside.remove(str(self._variable))
        lines = [f"{name}: {as_text(case.vars[name])}" for name in beside]
        return paragraphs("\n".join(lines), transcript_text(messages)) or input_text(case)

    def filler(self, messages: Sequence[Message], session: Any) -> Fill:
        """What fills the templates of the request that asks for an answer to `messages`."""
        case = self._case
        messages = [message for message in messages if not _is_reported(message)]
        sent = [{key: value for key, value in message.items() if key != "session"} for message in messages]
        values = {"id": case.id, "case_id": case.id, "images": list(case.images), "messages": sent, "history": sent}
        if asked := asked_in(sent):
            values |= {"prompt": text_in(asked), "question": text_in(asked), "history": sent[:-1]}
            if self._variable_says(messages[:-1]):
                case = replace(case, vars={**case.vars, str(self._variable): text_in(asked)})
        lists = {"context": case.context, "documents": document_texts(case)}

        def fill(template: Template) -> Any:
            """Passages and documents are a list where they stand alone, and paragraphs inside a text."""
            alone = {name: list(texts) for name, texts in lists.items() if texts and template.text == f"{{{name}}}"}
            return template.fill_as_value(case, **values, **alone, session=session)

        return fill


def _is_reported(message: Message) -> bool:
    if message.get(ASIDE):
        return True
    calls = message.get("tool_calls")
    return str(calls[0].get("id") if calls else message.get("tool_call_id")).startswith(REPORTED_CALL)
