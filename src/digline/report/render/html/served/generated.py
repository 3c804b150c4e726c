"""The screen on which each generated case is kept or dropped."""

from collections.abc import Mapping, Sequence
from typing import Any

from digline.core.values import StoredRun, as_text, digest
from digline.report.document import Field, Quote
from digline.report.render.html.review import review_page
from digline.report.render.html.served.frame import Address, reference
from digline.report.sections.cases.review import Card
from digline.report.words.language import tr


def review_of_cases(file: str, run: StoredRun, cases: Sequence[Mapping[str, Any]], address: Address) -> str:
    """The review screen for the lines of a cases file."""
    words = {
        "heading": tr("Are these cases worth keeping?"),
        "task": tr("You will see one question at a time, with its answer and the quote that it rests on."),
        "purpose": tr("A model wrote them from your documents. No run asks a case that you drop."),
        "question": tr("Keep this case?"),
        "pass-word": tr("Keep"),
        "fail-word": tr("Drop"),
    }
    saving = {"server": address("labels", id=reference(run)), "storage": digest([run.tenant, run.id])}
    return "".join(review_page(file, {file: map(_card, cases)}, {**saving, "back": address(""), "words": words}))


def _card(case: Mapping[str, Any]) -> Card:
    metadata, context = case["metadata"], case.get("context") or []
    quotes = [
        Field(tr("Quote from {place}", place=metadata.get(f"{prefix}place")), [Quote([as_text(quote)])])
        for prefix in ("", "second_")
        if (quote := metadata.get(f"{prefix}quote"))
    ]
    passages = context if isinstance(context, list) else [context]
    references = [*quotes, *(Field(tr("Passage"), [Quote([as_text(text)])]) for text in passages)]
    criterion = tr("A user might ask this, and none of the documents answers it.")
    if quotes:
        criterion = tr("A user might ask this, it makes sense without the documents, and the answer is right.")
    subject = {"case_id": case["id"], "assertion": "keep", "answer": case["id"], "drawn_from": ""}
    asked = [Field(tr("Question"), [Quote([case["question"]])])]
    return Card(subject, criterion, asked, as_text(case.get("expected", "")), references)
