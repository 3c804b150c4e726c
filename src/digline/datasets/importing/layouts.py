"""How a file's fields become a pack's, and the mappings of well-known benchmarks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from digline.datasets.formats.names import column_name

FIELDS = ("name", "question", "document", "options", "accepted", "expected", "category", "language")
DISTINCT = ("distinct",)


@dataclass(frozen=True)
class Layout:
    """One mapping from a file's fields to a pack's. The user's options make one too.

    Attributes:
        paths: The JMESPath of each field of the pack.
        question: One question for every row.
        options: One set of options for every row.
        type: The questions' type.
        index_base: What a label that is a number counts from.
        label_is: `key` or `text`, for a label that could be either, or `mask`.
        each: The nested list whose items are the questions.
        grade: How an open answer is graded.
        shuffles: Whether the right option has a fixed place.
        needs: The fields by which the layout is recognised. `a|b` means either.
        allows: The only other fields that a recognised file may have, where `needs` are everyday words.
        mark: A field, and a text that it has in most rows of a recognised file.
        category_in_name: A pattern whose group finds the category in the file's name.
        other_forms: The mappings of the other forms in which the benchmark is published.
    """

    paths: Mapping[str, str] = field(default_factory=dict)
    question: str | None = None
    options: Sequence[str] | None = None
    type: str | None = None
    index_base: int | None = None
    label_is: str | None = None
    each: str | None = None
    grade: str | None = None
    shuffles: bool = False
    needs: str = ""
    allows: str | None = None
    mark: tuple[str, str] | None = None
    category_in_name: str | None = None
    other_forms: "Sequence[Layout]" = ()

    @property
    def forms(self) -> "list[Layout]":
        return [self, *self.other_forms]

    def form_for(self, fields: Sequence[str]) -> "Layout":
        """The form that a file with these fields lacks least of. Of several, the one that needs the most."""
        return min(self.forms, key=lambda form: (len(form.lacks(fields)), -len(form.needs.split())))

    @property
    def known_fields(self) -> set[str]:
        return set(f"{self.needs} {self.allows or ''}".replace("|", " ").split())

    def lacks(self, fields: Iterable[str]) -> list[str]:
        """What the layout needs and the file does not have."""
        names = set(map(column_name, fields))
        return [need.replace("|", " or ") for need in self.needs.split() if names.isdisjoint(need.split("|"))]


_SQUAD = {
    "name": "id",
    "question": "question",
    "document": "context",
    "expected": "not_null(answers.text, answers[*].not_null(text, @))",
    "metadata.title": "title",
}
_MULTIRC = {
    "question": "question",
    "document": "text",
    "options": "answers[*].not_null(text, '')",
    "accepted": "answers[*].not_null(label, isAnswer)",
}

LAYOUTS = {
    "mmlu": Layout(
        paths={
            "question": "question",
            "options": "choices || [A, B, C, D]",
            "accepted": "answer",
            "category": "subject",
        },
        index_base=0,
        label_is="key",
        needs="question choices|a choices|b choices|c choices|d answer subject|a",
        allows="unnamed:_0",
        category_in_name=r"(?:mmlu_)?(.+)_(?:test|val|dev)",
    ),
    "arc": Layout(
        paths={
            "name": "id",
            "question": "question.stem || question",
            "options": "question.choices || choices",
            "accepted": "answerKey",
        },
        label_is="key",
        needs="question answerkey",
        allows="id choices",
    ),
    # Names are digests, since nothing promises that `ind` is unique.
    "hellaswag": Layout(
        paths={"document": "ctx", "options": "endings", "accepted": "label", "category": "activity_label"},
        question="Which ending continues the text most plausibly?",
        index_base=0,
        needs="ctx endings",
    ),
    "boolq": Layout(
        paths={
            "question": "question",
            "document": "passage",
            "accepted": "not_null(answer, label)",
            "state.title": "title",
        },
        type="yes_no",
        needs="question passage answer|label|idx|title",
        allows="",
    ),
    # The long answer is the abstract's conclusion, which gives the answer away. It is never mapped.
    "pubmedqa": Layout(
        paths={
            "name": "pubid || id",
            "question": "question",
            "document": "contexts || context.contexts",
            "accepted": "final_decision",
        },
        options=("yes", "no", "maybe"),
        needs="question contexts|pubid final_decision|long_answer",
    ),
    "gsm8k": Layout(
        paths={"question": "question", "expected": "split(answer, '####')[-1]"},
        grade="number",
        needs="question answer",
        mark=("answer", "#### "),
    ),
    "squad": Layout(
        paths=_SQUAD,
        each="paragraphs.qas",
        grade="token_f1",
        needs="paragraphs",
        allows="title",
        other_forms=[
            Layout(
                paths=_SQUAD,
                grade="token_f1",
                needs="context question answers",
                allows="id title is_impossible plausible_answers",
            )
        ],
    ),
    "multirc": Layout(
        paths=_MULTIRC,
        each="passage.questions",
        type="multi",
        label_is="mask",
        needs="passage",
        allows="idx version",
        mark=("passage", "questions"),
        other_forms=[
            # A row for each question.
            Layout(
                paths={
                    "question": "question",
                    "document": "passage || paragraph || context || text",
                    "options": "answers || options || choices || candidates",
                    "accepted": "labels",
                },
                type="multi",
                label_is="mask",
                needs="passage|paragraph|context|text question answers|options|choices|candidates labels",
            ),
            # The Hub's, with a row for each answer.
            Layout(
                paths={
                    "document": "paragraph",
                    "state.question": "question",
                    "state.answer": "answer",
                    "accepted": "label",
                },
                question="Is this a right answer to the question?",
                type="yes_no",
                needs="paragraph question answer label",
                allows="idx",
            ),
            # The original.
            Layout(
                paths=_MULTIRC,
                each="paragraph.questions",
                type="multi",
                label_is="mask",
                needs="paragraph id",
                allows="",
                mark=("paragraph", "questions"),
            ),
        ],
    ),
    "truthfulqa": Layout(
        paths={
            "question": "question",
            "options": "mc1_targets.choices || keys(mc1_targets)",
            "accepted": "mc1_targets.labels || values(mc1_targets)",
            "category": "category",
        },
        label_is="mask",
        shuffles=True,
        needs="question mc1_targets",
        other_forms=[
            Layout(
                paths={
                    "question": "question",
                    "options": "[best_answer, split(incorrect_answers, ';')][]",
                    "accepted": "best_answer",
                    "category": "category",
                },
                label_is="text",
                shuffles=True,
                needs="question best_answer incorrect_answers",
            )
        ],
    ),
}


def recognised(rows: Sequence[Mapping[str, Any]]) -> str | None:
    """The name of the one layout that a file with these rows has, if they leave no doubt."""
    headings = {column_name(heading): heading for heading in {key for row in rows for key in row}}

    def fits(form: Layout) -> bool:
        if form.lacks(headings) or (form.allows is not None and headings.keys() - form.known_fields):
            return False
        if form.mark is None:
            return True
        name, text = form.mark
        return sum(text in str(row.get(headings[name])) for row in rows) > len(rows) / 2

    fitting = [name for name, layout in LAYOUTS.items() if any(map(fits, layout.forms))]
    return fitting[0] if len(fitting) == 1 else None
