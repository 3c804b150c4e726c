"""What is valid in a pack, and yet unlikely to be what its author meant."""

from collections.abc import Iterator, Sequence

from digline.core import Case
from digline.core.values import first_few, giveaway_key

_ABOUT_A_SCENARIO = frozenset(
    {"description", "language", "as_of", "schema_version", "expected_behavior", "judge_notes", "scenario"}
)
_NAMES_FOR_A_DOCUMENT = {"text", "doc", "docs", "context", "passage", "content", "body", "input", "article", "premise"}
_PROSE_CHARACTERS = 200


def unshown_text(cases: Sequence[Case]) -> Iterator[str]:
    """Warns of a document under an unknown field name. That makes it metadata, which no model is shown."""
    names: set[str] = set()
    count = 0
    for case in cases:
        if case.decision is None or case.suspended or case.documents or case.images or case.decision.state:
            continue
        if found := [name for name, value in _own_fields(case).items() if _looks_like_a_document(name, value)]:
            names.update(found)
            count += 1
    if names:
        questions = "1 closed question" if count == 1 else f"{count:,} closed questions"
        yield (
            f"No model is shown {first_few(sorted(names))}, in {questions} with no document or state. "
            "If it is what they ask about, rename it `documents`."
        )


def missing_key(cases: Sequence[Case]) -> Iterator[str]:
    """Warns if no question has an answer key. One under an unknown field name is metadata, and grades nothing."""
    closed = [case for case in cases if case.decision and not case.suspended]
    if closed and all(case.decision and case.decision.accepted is None for case in closed):
        names = sorted({name for case in closed for name in _own_fields(case)})
        unused = f" If one of these is the answer key, rename it: {first_few(names)}." if names else ""
        yield f"No closed question has `accepted`, so none is graded.{unused}"


def fixed_position(cases: Sequence[Case]) -> Iterator[str]:
    """Warns if one option is nearly always right, so that a target which always gives it would score well."""
    decisions = [case.decision for case in cases if case.decision and case.decision.type in ("choice", "multi")]
    if key := giveaway_key((decision.criteria, decision.accepted) for decision in decisions):
        yield (
            f"Option {key} is right in nearly every question, so a target that always says {key} scores as well as "
            "any. Shuffle the options, as `digline import` does."
        )


def _own_fields(case: Case) -> dict[str, object]:
    return {name: value for name, value in case.metadata.items() if name not in _ABOUT_A_SCENARIO}


def _looks_like_a_document(name: str, value: object) -> bool:
    return name.lower() in _NAMES_FOR_A_DOCUMENT or (isinstance(value, str) and len(value) >= _PROSE_CHARACTERS)
