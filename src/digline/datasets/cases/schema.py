"""What a scenario and a case may hold, and pydantic's findings put in the file's own terms.

Every `ValueError` here continues a sentence that starts with the field.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import Annotated, Any, NotRequired, Required

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Tag,
    ValidationError,
    ValidationInfo,
    with_config,
)
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from digline.calls import adapter_for
from digline.core.values import SEVERITIES, checked_messages, did_you_mean
from digline.datasets.cases import decisions as decision_rules
from digline.datasets.formats.cells import flag
from digline.datasets.formats.names import folded
from digline.datasets.formats.records import Entry, Records
from digline.datasets.formats.values import Bare, Location, Numbered, data, shown

_TAGS = ("<text>", "<marked>")
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_WANTED = {
    "string_type": ("text", "Put it in quotes."),
    "bool_type": ("true or false", "Write one of those, without quotes."),
    "list_type": ("a list", "Write it as one, or leave the field out."),
    "dict_type": ("a mapping", "Write it as `key: value` pairs, or leave the field out."),
}


def _filled(text: str) -> str:
    if not text or text.isspace():
        raise ValueError("is blank. Fill it in.")
    return text


def _none_if_blank(text: str | None) -> str | None:
    return None if not text or text.isspace() else text


def _spelt(value: Any) -> Any:
    """A JSON integer or boolean has one spelling, so it can stand for that text. A fraction has many."""
    return str(value).lower() if isinstance(value, int) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


def _listed_or_empty(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str) else value


def _one_of(*words: str) -> AfterValidator:
    def check(text: str | None) -> str | None:
        if text is None or text in words:
            return text
        if (word := folded(text)) and word not in words:
            raise ValueError(f"is {shown(text)}, which is not known. Use one of: {', '.join(words)}.")
        return word or None

    return AfterValidator(check)


def _iso_date(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, str) and _ISO_DATE.fullmatch(value.strip()):
        with suppress(ValueError):
            return date.fromisoformat(value.strip()).isoformat()
    raise ValueError(f"is {shown(value)}, which is not an ISO date. Write it as YYYY-MM-DD, such as 2024-01-31.")


def _in_order(until: str | None, info: ValidationInfo) -> str | None:
    if until and (since := info.data.get("valid_from")) and until < since:
        raise ValueError(f"is {until}, before valid_from ({since}). Correct one of them.")
    return until


def _usable(decisive: bool | None, info: ValidationInfo) -> bool | None:
    for mark in ("relevant", "true"):
        if decisive and info.data.get(mark) is False:
            raise ValueError(f"cannot be true while the mark {mark!r} is false. Change one of them.")
    return decisive


def _some_questions(decisions: list[Any] | None) -> list[Any] | None:
    if decisions == []:
        raise ValueError("is empty. Add a question, or leave the field out.")
    return decisions


def _reason(value: Any) -> Any:
    """`FALSE` in a column of reasons must not suspend the case."""
    value = flag(value) if isinstance(value, str) else value
    return None if value is False else "Suspended in the file." if value is True else value


Filled = Annotated[str, AfterValidator(_filled)]
Optional = Annotated[str | None, AfterValidator(_none_if_blank)]
Name = Annotated[str, BeforeValidator(_spelt), AfterValidator(_filled)]
Group = Annotated[Optional, BeforeValidator(_spelt)]
Texts = Annotated[list[Filled], BeforeValidator(_listed_or_empty)]
FreeForm = Annotated[dict[str, Any], AfterValidator(data)]
Severity = Annotated[str | None, _one_of(*SEVERITIES)]
Date = Annotated[str | None, BeforeValidator(_iso_date)]
Mark = Annotated[bool | None, BeforeValidator(lambda value: value.resolved() if type(value) is Bare else value)]
Accepted = Annotated[str, BeforeValidator(_spelt), AfterValidator(decision_rules.accepted_option)]


@with_config(ConfigDict(strict=True, extra="forbid"))
class DecisionFields(TypedDict):
    id: NotRequired[Name]
    type: NotRequired[Annotated[str, AfterValidator(decision_rules.question_type)]]
    instructions: Filled
    criteria: Annotated[
        dict[str, str | None],
        BeforeValidator(decision_rules.listed_levels),
        AfterValidator(decision_rules.checked_options),
    ]
    accepted: NotRequired[
        Annotated[list[Accepted], BeforeValidator(_listed), AfterValidator(decision_rules.some_accepted)]
    ]
    state: NotRequired[FreeForm]


Question = Annotated[DecisionFields, BeforeValidator(decision_rules.with_default_options)]


@with_config(ConfigDict(strict=True, extra="forbid"))
class DocumentFields(TypedDict, total=False):
    text: Required[Filled]
    relevant: Mark
    true: Mark
    decisive: Annotated[Mark, AfterValidator(_usable)]
    valid_from: Date
    valid_until: Annotated[Date, AfterValidator(_in_order)]
    authority: Annotated[str | None, _one_of("statute", "regulation", "guidance", "other")]
    source: str | None


Document = Annotated[
    Annotated[Filled, Tag(_TAGS[0])] | Annotated[DocumentFields, Tag(_TAGS[1])],
    Discriminator(lambda value: _TAGS[isinstance(value, dict)]),
]
Documents = Annotated[list[Document], BeforeValidator(_listed_or_empty)]


@with_config(ConfigDict(strict=True, extra="ignore"))
class ScenarioFields(TypedDict, total=False):
    name: Required[Name]
    test_prompt: Optional
    category: Group
    severity: Severity
    documents: Documents
    decision: Question | None
    decisions: Annotated[list[Question] | None, AfterValidator(_some_questions)]
    file_uri: Annotated[Texts, BeforeValidator(lambda value: value or None)]
    follow_ups: Texts
    metadata: FreeForm | None
    description: str | None
    expected_behavior: Texts
    as_of: Date
    schema_version: Annotated[Any, AfterValidator(lambda value: str(value) if type(value) is Bare else data(value))]


@with_config(ConfigDict(strict=True, extra="allow"))
class MessageFields(TypedDict):
    role: Annotated[Filled, _one_of("system", "user", "assistant", "tool")]
    content: NotRequired[Any]


def _conversation(messages: list[Any]) -> list[Any]:
    try:
        return list(checked_messages(messages, "its messages"))
    except ValueError as error:
        raise ValueError(f"cannot be read: {error}") from None


@with_config(ConfigDict(strict=True, extra="forbid"))
class CaseFields(TypedDict, total=False):
    id: Required[Name]
    vars: FreeForm | None
    expected: Annotated[Any, AfterValidator(data)]
    context: Texts
    metadata: FreeForm | None
    suspended: Annotated[Optional, BeforeValidator(_reason)]
    label: Annotated[str | None, _one_of("positive", "negative")]
    group: Group
    documents: Documents
    decision: Question | None
    severity: Severity
    prompt: Optional
    follow_ups: Texts
    messages: Annotated[list[MessageFields], BeforeValidator(_listed_or_empty), AfterValidator(_conversation)]
    assertions: Any
    relevant: Annotated[list[Name] | None, BeforeValidator(_listed)]
    goal: Optional
    images: Texts


def validated(schema: type, fields: dict[str, Any], entry: Entry, records: Records) -> dict[str, Any]:
    """The checked fields. If any is wrong, the problems are reported and nothing is returned."""
    try:
        checked: dict[str, Any] = adapter_for(schema).validator.validate_python(fields)
    except ValidationError as error:
        for finding in error.errors(include_url=False):
            location: Location = tuple(part for part in finding["loc"] if part not in _TAGS)
            documents = fields.get("documents")
            if location[:1] == ("documents",) and isinstance(documents, Numbered):
                location = ("documents", documents.numbers[int(location[1])], *location[2:])
            records.report(entry, location, _message(finding, location))
        return {}
    return checked


def free_fields(names: Iterable[str], entry: Entry, records: Records) -> dict[str, Any]:
    """The named fields of an entry, which may hold any JSON data."""
    return {name: records.read(entry, (name,), data, entry.value[name]) for name in names}


def _message(finding: Any, location: Location) -> str:
    kind, value = finding["type"], finding["input"]
    if kind == "value_error":
        return str(finding["ctx"]["error"])
    if kind == "missing":
        return "is missing. Add it." if location[-1] != "text" else "has marks but no text. Add the text."
    if kind == "extra_forbidden":
        return _unknown(location[0], str(location[-1]))
    if kind == "string_unicode":
        return "holds half of a \\u surrogate pair. Complete it or delete it."
    if kind not in _WANTED:
        return f"is {shown(value)}: {finding['msg']}."
    wanted, advice = _WANTED[kind]
    if location[-1] == "criteria":
        advice = "Map each option's key to its description, or to null."
    elif kind == "string_type" and value is None:
        advice = "Fill it in; if the word null is meant, put it in quotes."
    elif kind == "string_type" and isinstance(value, dict | list):
        advice = "Write one text; in YAML, put it in quotes if it holds ': ' or starts with a bracket."
    return f"must be {wanted}, but is {shown(value)}. {advice}"


@lru_cache(maxsize=256)
def _unknown(parent: str, key: str) -> str:
    known = list((DocumentFields if parent == "documents" else DecisionFields).__annotations__)
    return f"is not a known key.{did_you_mean(key.lower(), known)} Use only: {', '.join(known)}."
