"""Recognises a verdict that a judge copied from the text it was grading."""

import html
import re

from digline.core.reading import without_disguise
from digline.core.values import JudgePrompt

_ESCAPE = re.compile(r"\\++(?:u([0-9a-fA-F]{4})|[nrt])?")
_NUMBER = re.compile(r"(score|supported|total)\W{1,12}?(\d*+\.\d++(?:e[-+]?\d++)?|\d++(?:e[-+]?\d++)?)")
_REASON = re.compile(r"reason(?:ing)?|explanation|justification|rationale")


class GradedText:
    """The parts of a judge's `prompt` that others wrote: the output, the context and the input."""

    def __init__(self, prompt: str) -> None:
        parts = [prompt.output, *prompt.context, prompt.input or ""] if isinstance(prompt, JudgePrompt) else [prompt]
        text = _plain("\n".join(parts))
        self._numbers = {(name, float(number)) for name, number in _NUMBER.findall(" ".join(text.split()))}
        self._letters = _letters(text) if self._numbers else ""  # Most texts state no verdict's numbers.

    def has(self, numbers: set[tuple[str, float]], reasons: list[object]) -> bool:
        """Whether the material states these named `numbers` and `reasons`, in any order, spacing or quoting."""
        if not numbers or not numbers <= self._numbers:
            return False
        return all(f"reason{_letters(_plain(str(reason)))}" in self._letters for reason in reasons)


def _plain(text: str) -> str:
    unescaped = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else "", html.unescape(text))
    return _REASON.sub("reason", without_disguise(unescaped).casefold())


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)
