"""A closed question as the messages that a chat model gets: in digline's English frame, or in the user's own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from string import ascii_uppercase
from typing import Any

from digline.core import Case, Decision, InputError
from digline.core.present import Shown, option_text, question_text, shown, state_text
from digline.core.template import Template
from digline.core.values import Message, paragraphs

BY_LETTER = "Reply with the letter of one option and nothing else."

_OWN_SLOTS = ("question", "options", "state", "documents", "prompt")
_WORDLESS_HEADING = "[{number}]"


def check_template(template: Template) -> None:
    """Raise `InputError` if a model would not see the question or its options."""
    if missing := [f"{{{slot}}}" for slot in ("question", "options") if slot not in template.slots]:
        raise InputError(
            f"The template has no {' or '.join(missing)}, so the model would not see what it is asked. A template "
            "needs {question} and {options}, and may have {state}, {documents}, {context} and the case's vars."
        )


def lettered(decision: Decision) -> dict[str, str] | None:
    """Each option's letter and its text, in order, or `None` if there are more options than letters.

    Keys that are letters already keep their own, since "A. B: the tenant" would invite the wrong one.
    """
    letters = [key.upper() for key in decision.criteria]
    if len(letters) > len(ascii_uppercase):
        return None
    if len(set(letters)) < len(letters) or not set(letters) <= set(ascii_uppercase):
        letters = list(ascii_uppercase[: len(letters)])
    return {
        letter: (description or key) if key.upper() == letter else option_text(key, description)
        for letter, (key, description) in zip(letters, decision.criteria.items(), strict=True)
    }


class Frame:
    """One case's closed question, with its target's `system` and `template`.

    Raises `InputError` if the case cannot fill their slots.
    """

    def __init__(self, case: Case, decision: Decision, system: Template | None, template: Template | None) -> None:
        self.decision = decision
        self.system = system.fill(case) if system else None
        self.seen: Shown = shown(case)
        self.is_own = template is not None
        self._case = case
        self._template = template
        # A template's wording cannot change with the route, so on every route it lists the options by letter.
        self.labels = lettered(decision) if template else None

    def by_key(self) -> Sequence[Message]:
        """For a reply in words or under a schema."""
        if self.labels is not None:
            return self.by_letter()
        options = "\n".join(f"- {option_text(*option)}" for option in self.decision.criteria.items())
        return self._messages(self.decision.instructions, options, question_text(self.decision))

    def by_letter(self) -> Sequence[Message]:
        """For a reply of one letter."""
        options = "\n".join(f"{letter}. {text}" for letter, text in (lettered(self.decision) or {}).items())
        return self._messages(self.decision.instructions, options, question_text(self.decision, options, BY_LETTER))

    def by_yes_or_no(self, question: str) -> Sequence[Message]:
        """For a reply of yes or no to `question`, which stands in for the case's own."""
        return self._messages(
            question, "- yes\n- no", f"Question: {question}\n\nReply with yes or no and nothing else."
        )

    def as_state(self) -> Mapping[str, Any] | str:
        """For a decision model, which takes no frame: the system prompt, and what the template's slots would add."""
        more: dict[str, Any] = {"instructions": self.system}
        if self._template is not None:
            values = self._template.values(self._case, skip=_OWN_SLOTS)
            more |= {f"_{name}" if name in ("instructions", "conversation") else name: values[name] for name in values}
        return self.seen.as_state(more)

    def _messages(self, question: str, options: str, in_english: str) -> Sequence[Message]:
        seen, template = self.seen, self._template
        if template is None:
            return seen.as_messages(state_text(seen.state), paragraphs(seen.preamble, in_english))
        state, values = dict(seen.state), {"question": question.strip(), "options": options}
        if "documents" in template.slots:
            values["documents"] = state_text({"documents": state.pop("documents", [])}, _WORDLESS_HEADING)
        before, preamble = state_text(state, _WORDLESS_HEADING), seen.preamble
        if "prompt" in template.slots:
            values["prompt"], preamble = seen.prompt or "", None
        if "state" in template.slots:
            values["state"], before, preamble = paragraphs(before, preamble), "", None
        # These outrank the case's variables, one of which could otherwise take the question's place.
        text = template.fill(replace(self._case, vars={**self._case.vars, **values}))
        return seen.as_messages(before, paragraphs(preamble, text.strip()))
