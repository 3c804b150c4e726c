"""Single questions of an audit: what each target chose, and keys that may be wrong."""

from collections.abc import Iterator, Sequence

from digline.analysis import Audit
from digline.analysis.choices import Answers, LikelyWrongLabel
from digline.core.values import as_text, grade_of, probability_of_choice, selection_text
from digline.report.document import (
    Block,
    Link,
    Listing,
    Note,
    Section,
    Span,
    Table,
    Target,
    Words,
)
from digline.report.sections.side_by_side.wording import part_of
from digline.report.words.language import numeral, tr
from digline.report.words.phrases import brief

_MOST_QUESTIONS = 150
_MOST_OF_A_LONG_PACK = 30
_MOST_ANSWERS_ACROSS = 4


def each_question(audit: Audit, targets: Sequence[Target]) -> Iterator[Block]:
    """A row for each question, for the terminal. With many targets there is room only for a mark each."""
    rows = {key: [own.questions[key] for own in audit.answers] for key in audit.answers[0].questions}
    shown = [key for key, row in rows.items() if not all(item.skipped for item in row)]
    title, most = tr("Question"), _MOST_QUESTIONS
    if len(shown) > _MOST_QUESTIONS:
        title, most = tr("Question (only those that a target failed)"), _MOST_OF_A_LONG_PACK
        shown = [key for key in shown if any(item.case_status == "fail" for item in rows[key])]
    is_wide, run = len(targets) > _MOST_ANSWERS_ACROSS, audit.runs[0]
    places = [{result.case_id: place for place, result in enumerate(own.outline)} for own in audit.runs]
    body: list[list[Words]] = []
    for case_id in shown[:most]:
        case, key = run.results[places[0][case_id]].case, rows[case_id][0].key
        asked = case and (case.decision.instructions if case.decision else case.prompt)
        accepted = "–" if key is None or key.accepted is None else brief(selection_text(key.accepted), 60)
        if case and grade_of(case):
            accepted = brief(as_text(case.expected), 60)
        cells = [
            _answer(audit.answers[target.index], case_id, places[target.index].get(case_id), is_wide)
            for target in targets
        ]
        body.append([(Span(brief(case_id, 60), "name"), Span(brief(asked or "", 110), "muted")), accepted, *cells])
    yield Table([title, tr("Accepted"), *(target.letter if is_wide else target for target in targets)], body, None)
    if len(shown) > most:
        yield Note(tr("… and {number} more; the report has them all.", number=numeral(len(shown) - most)))
    if body and is_wide:
        yield Note(tr("✓ right, ✗ wrong, ! error, · not graded. The targets' letters are given below."))


def _answer(answers: Answers, case_id: str, place: int | None, as_mark: bool) -> Words:
    """`place` is where the target's run has the case, if it does."""
    item = answers.questions[case_id]
    status = item.case_status
    if as_mark:
        return Span({"pass": "✓", "fail": "✗", "error": "!", "ungraded": "·"}[status], status)
    said = "skipped" if item.skipped else status
    verdict = Span(part_of(item.right, item.judged) if 0 < item.right < item.judged else said, status)
    if item.status == "error":
        return verdict
    if not item.choices:
        responses = () if place is None else answers.run.results[place].responses
        return verdict, next((brief(as_text(response.output), 60) for response in responses if response), "")
    if item.choice is None:
        return verdict, tr("unreadable")
    first = answers.first_decisions[case_id]
    probability = probability_of_choice(first) if first and first.choice == item.choice else None
    return verdict, brief(item.choice, 40), "" if probability is None else numeral(probability, ".2f")


def wrong_labels(audit: Audit) -> Section:
    """The questions whose key a person should check."""
    found = audit.likely_wrong_labels
    return Section(tr("Likely wrong labels"), [Listing(map(_wrong_label, found), total=len(found))], id="wrong-labels")


def _wrong_label(item: LikelyWrongLabel) -> Words:
    name = Span(item.case_id, "name", Link({"case": item.case_id}))
    slots = {"choice": item.choice, "accepted": ", ".join(item.accepted or ["–"])}
    if item.probability is None:
        return name, tr("Every target chose {choice}. The key says {accepted}.", **slots)
    return name, tr(
        "Every target chose {choice}, with a probability of {probability} or more. The key says {accepted}.",
        probability=numeral(int(item.probability * 100 + 1e-9) / 100, ".2f"),
        **slots,
    )
