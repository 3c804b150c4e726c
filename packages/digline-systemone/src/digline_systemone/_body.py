"""A request as the bytes that are sent."""

import json
from collections.abc import Mapping
from typing import Any

from digline.targets import ModelError, Question, Request
from digline_systemone._pictures import ImageFormat, picture_fields


def encode(model: str, request: Request, extra_body: Mapping[str, Any], image_format: ImageFormat | None) -> bytes:
    """Compact and unescaped, since limits count bytes. Never sorted, since a model sees the options' order."""
    questions = {question.id: _question(question) for question in request.questions}
    body = {**extra_body, "model": model, "state": request.state, "questions": questions}
    body |= picture_fields(request, image_format)
    try:
        text = json.dumps(body, ensure_ascii=False, separators=(",", ":"), allow_nan=False, default=_as_json)
    except (TypeError, ValueError, RecursionError) as error:
        raise ModelError(f"The state cannot be sent as JSON: {error}.") from None
    return text.encode(errors="replace")


def _question(question: Question) -> dict[str, Any]:
    options = question.options
    asked: dict[str, Any] = {"type": wire_type(question), "instructions": question.instructions}
    if question.type == "choice":
        asked["criteria"] = {key: description or None for key, description in options.items()}
    elif question.type == "levels":
        asked["criteria"] = [description or key for key, description in options.items()]
    elif any(options.values()):
        asked["criteria"] = {"true": options["yes"] or "Yes", "false": options["no"] or "No"}
    return asked


def wire_type(question: Question) -> str:
    return {"choice": "choice", "yes_no": "noul", "levels": "score"}[question.type]


def _as_json(value: Any) -> Any:
    from pydantic_core import to_jsonable_python

    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    return value.tolist() if hasattr(value, "tolist") else to_jsonable_python(value, fallback=str)
