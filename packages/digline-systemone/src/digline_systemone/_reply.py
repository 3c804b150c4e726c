"""A System One reply as a `Completion`. It needs pydantic, so it is imported on first use."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AliasPath, BaseModel, Field, OnErrorOmit, ValidationError
from typing_extensions import TypedDict

from digline.core import Answer
from digline.targets import Completion, Question
from digline_systemone._body import wire_type

_Count = OnErrorOmit[Annotated[int, Field(strict=True)]]
"""A negative one is passed on, since it makes the whole cost unknown."""
_Dollars = OnErrorOmit[Annotated[float, Field(ge=0, strict=True, allow_inf_nan=False)]]
_Probability = Annotated[float, Field(ge=0, le=1)]

_NO_LABEL = "uniform distribution"
_NO_LOGPROBS = "no logprobs"
_WARNINGS = {
    _NO_LABEL: "for some questions the model named no option, and the server sent a uniform distribution instead. "
    "Those answers are not the model's.",
    _NO_LOGPROBS: "the server got no logprobs from the model, so some answers have no probabilities.",
    "unreliable": "the server calls some answers unreliable, since little of the model's probability was on an option.",
    "was ignored": "the server ignored the model's name and answered with its own model.",
}
"""What an adapter over a chat model says in `meta.warnings`, in words that do not quote the model's output."""

SILENT_CAPS = (16_384, 32_000, 64_000)
"""Where vLLM, SGLang and llama.cpp cut some decision models' input without an error."""
_CONTEXTS = tuple(2**power for power in range(10, 18))


def _at(*path: str) -> Any:
    """Marks a field as read from this path in the JSON."""
    return Field(validation_alias=AliasPath(*path))


class Reply(TypedDict, total=False):
    """A field that cannot be read counts as missing, so that a bad answer is still billed."""

    answers: OnErrorOmit[dict[str, Any]]
    input_tokens: Annotated[_Count, _at("usage", "input_tokens")]
    output_tokens: Annotated[_Count, _at("usage", "output_tokens")]
    cached_tokens: Annotated[_Count, _at("usage", "input_tokens_details", "cached_tokens")]
    cost: Annotated[_Dollars, _at("usage", "cost")]
    upstream_cost: Annotated[_Dollars, _at("usage", "cost_details", "upstream_inference_cost")]
    is_byok: Annotated[Any, _at("usage", "is_byok")]
    model: OnErrorOmit[str]
    adapted_model: Annotated[OnErrorOmit[str], _at("meta", "model")]
    warnings: Annotated[OnErrorOmit[list[OnErrorOmit[str]]], _at("meta", "warnings")]
    error: Any
    detail: Any


class _Answer(BaseModel, strict=True, allow_inf_nan=False):
    type: str | None = None
    choice: str | None = None
    noul: _Probability | None = None
    score: float | None = None
    probabilities: dict[str, _Probability] | None = None
    confidence: float | None = None


def completion_of(reply: Reply, questions: Sequence[Question]) -> Completion:
    """Raises `ModelError` if nothing was served."""
    billed = _billed(reply)
    if reply.get("error") or "answers" not in reply:
        return billed.without_answer(reply.get("error") or reply.get("detail") or "The reply has no answers")
    notes = reply.get("warnings", [])
    billed = replace(billed, warnings=tuple(dict.fromkeys([*billed.warnings, *map(_in_our_words, notes)])))
    return billed.with_answers(questions, lambda question: _answer(reply["answers"], question, notes))


def _billed(reply: Reply) -> Completion:
    cost, warnings = reply.get("cost"), []
    if cost is not None and reply.get("is_byok"):
        # With the user's own provider key, OpenRouter's `cost` is only its fee.
        upstream = reply.get("upstream_cost")
        cost = None if upstream is None else cost + upstream
        if upstream is None:
            warnings.append("the host reported only its own fee, which the bill leaves out, and not the provider's.")
    return Completion(
        model=reply.get("adapted_model") or reply.get("model"),
        input_tokens=reply.get("input_tokens") or None,  # A state of no tokens means that nothing was counted.
        output_tokens=reply.get("output_tokens"),
        cache_read_tokens=reply.get("cached_tokens", 0),
        cost_usd=cost,
        warnings=warnings,
    )


def _answer(given: dict[str, Any], question: Question, notes: list[str]) -> Answer | float:
    if question.id not in given:
        raise ValueError("The reply does not answer the question.")
    try:
        fields = _Answer.model_validate(given[question.id])
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(f"The answer's {(*fault['loc'], 'form')[0]} cannot be read: {fault['msg']}.") from None
    if fields.type == "refusal":
        raise ValueError("The model refused the question.")
    if fields.type not in (None, wire_type(question)):
        raise ValueError(f"A {wire_type(question)} question got an answer of type {str(fields.type)[:80]!r}.")
    said = " ".join(note for note in notes if note.startswith(f"{question.id}: "))
    # Only a choice is named by the server. The others would be worked out here from a stand-in.
    if _NO_LABEL in said and question.type != "choice":
        raise ValueError("The model gave no valid answer, and the server sent a uniform distribution instead.")
    is_measured = _NO_LOGPROBS not in said  # Otherwise the host made its probabilities up from text.
    shares = fields.probabilities if is_measured else None
    answer = question.read(
        choice=fields.choice, yes=fields.noul, score=fields.score, probabilities=shares, confidence=fields.confidence
    )
    return answer if is_measured or not isinstance(answer, Answer) else replace(answer, probabilities=None)


def _in_our_words(note: str) -> str:
    known = next((ours for sign, ours in _WARNINGS.items() if sign in note), None)
    return known or "the server sent a warning, which is not repeated since it may quote a case. See its own log."


def checked_for_cuts(completion: Completion, questions: int, size: int) -> Completion:
    """Tell from its token count whether a server shortened the state and answered anyway.

    A count at a known cap is a problem; one just under it, or at a usual context length, is a warning.
    `size` is the request's bytes, which its tokens cannot outnumber.
    """
    if completion.input_tokens is None or completion.problem:
        return completion
    # Some hosts count the state once, and others once for each question.
    counts = (completion.input_tokens, completion.input_tokens / questions)
    for cap in SILENT_CAPS:
        if cap in counts and size > cap:
            problem = (
                f"The state was truncated: the server read exactly {cap} tokens, where some cut their input "
                "without an error. Shorten the case, or use a model with a longer context."
            )
            return replace(completion, problem=problem)
    near = [cap for cap in SILENT_CAPS if any(0.99 * cap <= count <= cap for count in counts)]
    for cap in near or [length for length in _CONTEXTS if length in counts and size > length]:
        warning = f"some states may have been truncated, since the server read about {cap} tokens, a usual limit."
        return replace(completion, warnings=(*completion.warnings, warning))
    return completion
