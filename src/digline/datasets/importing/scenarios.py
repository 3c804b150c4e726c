"""A row's mapped fields as a scenario: an open question, or all but the question and key of a closed one."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Set
from pathlib import Path
from typing import Any

from digline.core import InputError
from digline.core.checks import alternatives, numbers_of
from digline.core.present import state_text
from digline.core.values import paragraphs
from digline.datasets.formats import cells
from digline.datasets.formats.records import Entry
from digline.datasets.formats.values import data, shown
from digline.datasets.importing.layouts import Layout
from digline.datasets.importing.options import python_list, text_of
from digline.datasets.importing.paths import FieldPath
from digline.datasets.importing.source import Source

_DIGEST_LENGTH = 12
_IN_FEW_WORDS = "Answer in as few words as possible, and write nothing else."
_HOW_TO_ANSWER = {
    "number": "End your reply with the answer as a number.",
    "token_f1": _IN_FEW_WORDS,
    "equals": _IN_FEW_WORDS,
}
_NO_ANSWER = "unanswerable"


class Scenarios:
    """Makes scenarios of the rows of `source`, to which it reports what is wrong in one.

    Attributes:
        repeats: How many ask what an earlier one does.
    """

    def __init__(self, layout: Layout, paths: Mapping[str, FieldPath], source: Source) -> None:
        self.layout, self.paths, self.source = layout, paths, source
        in_name = layout.category_in_name and re.fullmatch(layout.category_in_name, Path(source.file).stem)
        self._category = in_name[1] if in_name else ""
        self.repeats = 0
        self._names: Counter[str] = Counter()

    def open_questions(self, chosen: Set[int], grade: str) -> Iterator[Entry]:
        """Those of the `chosen` rows. If any row of the file has no answer, every question says how to say so."""
        rows = self.source.entries
        answers = [self.field(row, "expected", lambda value: _answers(value, grade)) for row in rows]
        if all(expected == [] for expected in answers):
            raise InputError(
                "No row has an answer, as in a test set whose key is withheld. Import a split that has them."
            )
        closing = _HOW_TO_ANSWER[grade] + (f' If there is no answer, write "{_NO_ANSWER}".' if [] in answers else "")
        for row, expected in zip(rows, answers, strict=True):
            if row.position not in chosen or expected is None:
                continue
            question = paragraphs(state_text(self.group(row, "state.")), self.question(row))
            scenario = self.scenario(row, question) | {
                "test_prompt": paragraphs(question, closing),
                "expected": expected[0] if len(expected) == 1 else expected or _NO_ANSWER,
                "grade": grade,
            }
            yield row._replace(value=scenario)

    def question(self, row: Entry) -> Any:
        return self.layout.question or self.field(row, "question", _filled)

    def scenario(self, row: Entry, asked: Any) -> dict[str, Any]:
        """All but the question and its key. `asked` is the question, which names a row that has no name."""
        documents = self.field(row, "document", self._documents)
        scenario = {
            "name": self.field(row, "name", _name) if "name" in self.paths else self._digest(documents, asked),
            "category": self.field(row, "category", text_of) or self._category,
            "language": self.field(row, "language", text_of),
            "documents": documents,
            "metadata": self.group(row, "metadata."),
        }
        return {key: value for key, value in scenario.items() if value}

    def _documents(self, value: Any) -> list[str]:
        if isinstance(value, str) and value.startswith('["') and cells.is_json(value, "[]"):
            value = cells.from_json(value)
        texts = [text for item in (value if isinstance(value, list) else [value]) if (text := text_of(item))]
        if not texts and self.layout.question:
            raise ValueError("is empty, so the question would be about nothing. Fill it in.")
        return texts

    def _digest(self, documents: Any, question: Any) -> str:
        """A name from what is asked, which stays when rows are reordered or the answer key is corrected."""
        asked = unicodedata.normalize("NFC", json.dumps([documents, question], ensure_ascii=False)).replace("\xa0", " ")
        name = hashlib.sha256(asked.encode(errors="surrogatepass")).hexdigest()[:_DIGEST_LENGTH]
        self._names[name] += 1
        if self._names[name] == 1:
            return f"q-{name}"
        self.repeats += 1
        return f"q-{name}-{self._names[name]}"

    def group(self, row: Entry, prefix: str) -> dict[str, Any]:
        fields = [field for field in self.paths if field.startswith(prefix)]
        values = {field.removeprefix(prefix): self.field(row, field, data) for field in fields}
        return {name: value for name, value in values.items() if value is not None and value != ""}

    def field(self, row: Entry, field: str, read: Callable[[Any], Any]) -> Any:
        """A mapped field's value, as `read` gives it. `None` if the field is not mapped, or has a problem."""
        if field not in self.paths:
            return None
        return self.source.read(row, (field,), read, self.paths[field](row.value))


def _filled(value: Any) -> str:
    if text := text_of(value):
        return text
    raise ValueError("is empty. Fill it in, or check its path.")


def _name(value: Any) -> str:
    """Several columns make one name."""
    return "-".join(map(_filled, value)) if isinstance(value, list) and value else _filled(value)


def _answers(value: Any, grade: str) -> list[str]:
    """The answers of which any is right. An empty list says that the question has none."""
    if isinstance(value, str) and (listed := python_list(value.strip())):
        value = listed
    items = alternatives(value)
    texts = list(dict.fromkeys(filter(None, map(text_of, items))))
    if not texts and (items or grade == "number"):
        raise ValueError("is empty. Fill it in, or check its path.")
    for text in texts if grade == "number" else ():
        if len(numbers_of(text)) != 1:
            raise ValueError(
                f"is {shown(text)}, which is not one number. Map the final answer alone, or change --grade."
            )
    return texts
