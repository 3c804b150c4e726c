"""What is valid in a pack, and yet unlikely to be what its author meant."""

from collections.abc import Iterator, Sequence

from digline.core import Case

_ABOUT_A_SCENARIO = {"description", "language", "as_of", "schema_version", "expected_behavior", "judge_notes"}
_NAMES_FOR_A_DOCUMENT = {"text", "doc", "docs", "context", "passage", "content", "body", "input", "article", "premise"}
_PROSE_CHARACTERS = 200


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def _own_fields(case: Case) -> dict[str, object]:
    return {name: value for name, value in case.metadata.items() if name not in _ABOUT_A_SCENARIO}


def unshown_text(cases: Sequence[Case]) -> Iterator[str]:
    """A document under a name of the author's own is metadata, so every model would be guessing."""
    found = [
        [
            name
            for name, value in _own_fields(case).items()
            if name.lower() in _NAMES_FOR_A_DOCUMENT or (isinstance(value, str) and len(value) >= _PROSE_CHARACTERS)
        ]
        for case in cases
        if case.decision and not (case.documents or case.decision.state or case.suspended)
    ]
    if names := sorted({name for names in found for name in names}):
        number = sum(map(bool, found))
        yield (
            f"No model is shown {some(names)}, in {number:,} closed {'question' if number == 1 else 'questions'} with "
            "no document or state. If it is what they ask about, rename it `documents`."
        )


def missing_key(cases: Sequence[Case]) -> Iterator[str]:
    closed = [case for case in cases if case.decision and not case.suspended]
    if closed and not any(case.decision and case.decision.accepted for case in closed):
        names = sorted({name for case in closed for name in _own_fields(case)})
        unused = f" If one of these is the answer key, rename it: {some(names)}." if names else ""
        yield f"No closed question has `accepted`, so none is graded.{unused}"
