"""Structured output keeps to an enum's values, but not to their capitalisation."""

import json
from collections.abc import Mapping
from typing import Any


def _enums(schema: Mapping[str, Any]) -> dict[str, list[str]]:
    return {name: rule["enum"] for name, rule in schema.get("properties", {}).items() if "enum" in rule}


def differs_only_in_case(schema: Mapping[str, Any]) -> bool:
    """Whether the model could mean one of an enum's values and write another."""
    return any(len({value.casefold() for value in values}) < len(values) for values in _enums(schema).values())


def with_schema_case(text: str, schema: Mapping[str, Any]) -> str:
    """A JSON object with its enum values spelled as in the schema. Any other text is returned as it is."""
    spellings = {(name, value.casefold()): value for name, values in _enums(schema).items() for value in values}
    if not spellings or not text.lstrip().startswith("{"):
        return text
    try:
        data, pairs = json.loads(text), json.loads(text, object_pairs_hook=list)
    except (ValueError, RecursionError):
        return text
    spelled = {
        name: spellings.get((name, value.casefold()), value) if isinstance(value, str) else value
        for name, value in data.items()
    }
    # Writing it out again would hide a repeated key, and with it a second answer.
    return text if spelled == data or len(pairs) != len(data) else json.dumps(spelled, ensure_ascii=False)
