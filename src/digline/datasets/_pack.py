"""Scenarios to cases."""

from functools import lru_cache
from typing import Any

from digline.core import Case, Decision
from digline.datasets._formats.names import misspelt
from digline.datasets._formats.records import Records
from digline.datasets._schema import ScenarioFields
from digline.datasets._validate import free_fields, validated

_CHECKED = frozenset(ScenarioFields.__annotations__)
_AFFECT_A_RUN = (_CHECKED - {"description", "schema_version"}) | {"file_uri"}
_DECISION_KEYS = ("instructions", "criteria", "accepted")


def pack_cases(records: Records) -> list[Case]:
    cases = []
    for entry in records.mappings():
        others, slips = _sorted_keys(tuple(entry.value))
        records.claim_name(entry)
        fields = validated(ScenarioFields, entry.value, entry, records)
        for key, meant in slips:
            advice = "Correct it or, if it is a field of your own, move it into metadata."
            records.report(entry, (key,), f"looks like a misspelling of {meant!r}. {advice}")
        if others:
            decision = entry.value.get("decision", ...)
            for key in _DECISION_KEYS:
                if key in others and (decision is None or (isinstance(decision, dict) and key not in decision)):
                    records.report(entry, (key,), "stands beside decision, where it has no effect. Move it inside.")
            fields |= free_fields(others, entry, records)
        if not records.problems:
            cases.append(_case(fields))
    records.raise_problems()
    return cases


@lru_cache(maxsize=256)
def _sorted_keys(keys: tuple[str, ...]) -> tuple[list[str], list[tuple[str, str]]]:
    """The keys that the schema does not check, and those that are a slip for a key that is absent."""
    others = [key for key in keys if key not in _CHECKED]
    absent = _AFFECT_A_RUN.difference(keys)
    return others, [(key, meant) for key in others if (meant := misspelt(key, absent))]


def _case(fields: dict[str, Any]) -> Case:
    take = fields.pop
    prompt, decision, own = take("test_prompt", None), take("decision", None), take("metadata", None)
    name, group, severity = take("name"), take("category", None), take("severity", None)
    documents, follow_ups = take("documents", ()), take("follow_ups", ())
    suspended = None
    if fields.get("file_uri"):
        suspended = "It attaches an image (file_uri), and only text is sent."
    elif prompt is None and decision is None:
        suspended = "It has neither a test_prompt nor a decision, so there is nothing to ask."
    if own:
        _merge(own, fields)
    return Case(
        name.strip(),
        metadata=fields,
        suspended=suspended,
        group=group and group.strip(),
        documents=documents,
        decision=decision and Decision(**decision),
        severity=severity,
        prompt=prompt,
        follow_ups=follow_ups,
    )


def _merge(own: dict[str, Any], metadata: dict[str, Any]) -> None:
    """Adds the scenario's own metadata. A key that a top-level field has taken becomes `metadata.<key>`."""
    for key, value in own.items():
        while metadata.get(key) is not None:
            key = f"metadata.{key}"
        metadata[key] = value
