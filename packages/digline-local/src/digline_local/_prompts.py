"""A request, laid out as instruction-tuned T5 models read it best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from digline.targets import Question, Request

LAYOUT = 1
"""Raise it when a prompt changes, so that stored answers to the old one are not reused."""

_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVW"  # On T5, X and Y are two tokens each.
_YES, _NO = ("yes", "Yes"), ("no", "No")
_DEGREE = "How well does "


@dataclass(frozen=True, slots=True)
class Prompt:
    """`replies` maps an option's key to the replies that choose it. An option that it omits is not offered."""

    text: str
    replies: Mapping[str, Sequence[str]]


def conversation(request: Request) -> str:
    """A lone message as it is, and several with their speakers."""
    turns = [_text(message["content"]) for message in request.messages]
    if len(turns) > 1:
        speakers = [message["role"].capitalize() for message in request.messages]
        turns = [*(f"{speaker}: {text}" for speaker, text in zip(speakers, turns, strict=True)), "Assistant:"]
    return _paragraphs(request.system or "", *turns)


def _text(content: str | Sequence[Mapping[str, str]] | None) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return _paragraphs(*(part.get("text", "") for part in content))


def closed(state: str, question: Question) -> Prompt:
    asked, keys = question.instructions.strip(), list(question.options)
    state = "" if state.strip() == asked else state
    if question.type == "levels" and asked.startswith(_DEGREE):
        # On a scale, flan-t5 rates good and bad answers alike. Asked whether, it mostly ranks them rightly.
        return _yes_or_no(state, f"Does {asked.removeprefix(_DEGREE)}", yes=keys[-1], no=keys[0])
    if sorted(key.lower() for key in keys) == ["no", "yes"] and not any(question.options.values()):
        no, yes = sorted(keys, key=str.lower)
        return _yes_or_no(state, asked, yes=yes, no=no)
    return _listed(state, asked, question.options)


def option_text(key: str, description: str | None) -> str:
    """The description leads: a key is often a code, but may be all that ties an option to the state."""
    return f"{description} ({key})" if description else key


def _yes_or_no(state: str, asked: str, *, yes: str, no: str) -> Prompt:
    return Prompt(_paragraphs(state, f"Question: {asked}\nAnswer yes or no."), {yes: _YES, no: _NO})


def _listed(state: str, asked: str, options: Mapping[str, str | None]) -> Prompt:
    labels = [key.upper() for key in options]
    texts = [option_text(*option) for option in options.items()]
    kind = "letter"
    if len(set(labels)) == len(labels) and set(labels) <= set(_LETTERS):
        # Keys that are letters label themselves: "A. The tenant (B)" would invite the wrong one.
        texts = [description or key for key, description in options.items()]
    elif len(options) <= len(_LETTERS):
        labels = list(_LETTERS[: len(options)])
    else:
        labels, kind = [str(number) for number in range(1, len(options) + 1)], "number"
    lines = "".join(f"{label}. {text}\n" for label, text in zip(labels, texts, strict=True))
    text = _paragraphs(state, f"Question: {asked}", f"Options:\n{lines}Answer with the {kind} of one option.")
    return Prompt(text, {key: (label,) for key, label in zip(options, labels, strict=True)})


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)
