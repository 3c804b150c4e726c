"""What a reviewer is shown: one answer to a card, with nothing of the judge's verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from digline.analysis.labels import JudgedAnswer
from digline.report.document import Block, Field
from digline.report.extracts.cases import samples_of
from digline.report.sections.cases.asked import asked_of, quoting
from digline.report.sections.cases.conversation import conversation
from digline.report.sections.cases.view import expected_of, question_parts
from digline.report.sheets.label_sheet import criterion_of
from digline.report.words.language import tr


@dataclass(frozen=True, slots=True)
class Card:
    """One thing for a person to decide on.

    Attributes:
        subject: The fields of a `Label` that say what it is about: `case_id`, `assertion`, `answer` and `drawn_from`.
        criterion: What to decide by.
        asked: What led to the answer.
        answer: The text to decide on, which is shown as Markdown.
        references: What to check it against.
    """

    subject: Mapping[str, str]
    criterion: str
    asked: Sequence[Block]
    answer: str
    references: Sequence[Block]


def card_of(answer: JudgedAnswer, is_random: bool = True) -> Card:
    """The card for a judged answer. `is_random` says whether it was drawn at random."""
    case, sample = answer.result.case, samples_of(answer.result)[answer.sample]
    asked = asked_of(case, sample)
    subject = {
        "case_id": answer.result.case_id,
        "assertion": answer.rule.name,
        "answer": answer.fingerprint,
        "drawn_from": answer.source if is_random else "",
    }
    turns = list(conversation(asked, answer.response, case, verdicts=()))
    question = [Field(tr("Question"), list(question_parts(asked, case)))]
    sources = [Field(title, [quoting(text, ())]) for title, text in asked.sources]
    criterion = criterion_of(answer) or answer.rule.name
    return Card(subject, criterion, [*question, *turns], sample.output or "", [*expected_of(case), *sources])
