"""Prompts with `{name}` slots."""

import os
import re
from pathlib import Path

from digline.core import Case, InputError
from digline.core._present import asked_in, document_texts, opening, state_text
from digline.core._values.errors import did_you_mean
from digline.core._values.plain import as_text, paragraphs

_SLOT = re.compile(r"\{\{([^\W\d]\w*)\}\}|\{([^\W\d]\w*)\}")

PathLike = str | os.PathLike[str]


class Template:
    """A slot takes the case's variable of that name. Failing that, `{context}`, `{documents}` and `{prompt}`
    take the case's own. Other braces, such as JSON's, are plain text, and `{{name}}` gives `{name}`."""

    def __init__(self, text: str, what: str) -> None:
        self.text = text
        self._what = what
        found = _SLOT.findall(text)
        self.slots = {slot for _, slot in found if slot}
        self._escaped = {name for name, _ in found if name} - self.slots

    @classmethod
    def given(cls, text: str | None, file: PathLike | None, what: str) -> "Template | None":
        if file is None:
            return None if text is None else cls(text, what)
        if text is not None:
            raise TypeError(f"Give {what} or {what}_file, not both.")
        try:
            return cls(Path(file).read_text(encoding="utf-8-sig"), f"{what} in {file}")
        except OSError as error:
            raise InputError(f"The {what}_file {Path(file).absolute()} cannot be read: {error.strerror}.") from None
        except UnicodeError:
            raise InputError(f"The {what}_file {file} is not UTF-8. Save it as UTF-8.") from None

    def fill(self, case: Case) -> str:
        for name in self._escaped & case.vars.keys():
            raise InputError(f"The {self._what} has {{{{{name}}}}}, which is sent as it is. A slot is {{{name}}}.")
        return _SLOT.sub(lambda match: self._value(match[2], case) if match[2] else f"{{{match[1]}}}", self.text)

    def _value(self, name: str, case: Case) -> str:
        if name in case.vars:
            return as_text(case.vars[name])
        if name == "context" and case.context:
            return paragraphs(*case.context)
        if name == "documents" and case.documents:
            return state_text({"documents": list(document_texts(case))})
        if name == "prompt" and (asked := asked_in(opening(case))):
            return asked["content"]
        raise InputError(
            f"The {self._what} needs the variable {{{name}}}, and the case's vars are {list(case.vars)}."
            + did_you_mean(name, map(str, case.vars))
        )

    def around(self, case: Case) -> str:
        """The filled prompt, with whatever the case asks or attaches that no slot took."""
        text = self.fill(case)
        if "prompt" in self.slots and "prompt" not in case.vars:
            return text
        if asked := asked_in(opening(case)):
            return paragraphs(text, asked["content"])
        if case.documents and "documents" not in self.slots:
            return paragraphs(self._value("documents", case), text)
        return text
