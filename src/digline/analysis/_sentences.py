"""Sentences that a report can translate and shorten."""

from collections.abc import Mapping


class Sentence(str):
    """English text with every list in full, which remembers how it was made.

    Attributes:
        template: The text with its `{slots}` unfilled.
        slots: What fills them. A list or a tuple is one of names, which a report may cut short.
    """

    template: str
    slots: Mapping[str, object]


def sentence(template: str, /, **slots: object) -> Sentence:
    """`template` with its `{slots}` filled."""
    filled = {name: ", ".join(value) if isinstance(value, list | tuple) else value for name, value in slots.items()}
    made = Sentence(template.format(**filled))
    made.template, made.slots = template, slots
    return made


def sentence_n(one: str, many: str, number: int, /, **slots: object) -> Sentence:
    """The `sentence` for one thing or for any other `number`, which fills `{n}`."""
    return sentence(one if number == 1 else many, n=f"{number:,}", **slots)
