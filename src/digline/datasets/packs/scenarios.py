"""Checking a pack's scenarios, and making cases of them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from digline.core import Case, Decision
from digline.core.checks import alternatives, numbers_of
from digline.core.values import GRADES, as_text
from digline.datasets.cases.pictures import PictureUnavailable, picture_path
from digline.datasets.cases.schema import ScenarioFields, free_fields, validated
from digline.datasets.formats.names import id_text, misspelt
from digline.datasets.formats.records import Entry, Records
from digline.datasets.formats.values import Bare, data

_CHECKED = frozenset(ScenarioFields.__annotations__)
_AFFECT_A_RUN = _CHECKED - {"description", "schema_version"}
_DECISION_KEYS = ("instructions", "criteria", "accepted")


def pack_cases(records: Records, folder: Path) -> list[Case]:
    """Raises one `InputError` that lists every problem. Pictures must be within `folder`."""
    cases = []
    owners: dict[str, Entry] = {}
    for entry in records.entries:
        fields = _fields(entry, records)
        pictures = _pictures(fields.get("file_uri", ()), folder, entry, records)
        if records.problems:
            continue
        if "file_uri" in fields:
            fields["file_uri"] = data(entry.value["file_uri"])
        for case in _cases(fields, *pictures):
            owner = owners.setdefault(id_text(case.id), entry)
            if owner is not entry:
                records.report(entry, (), f"gives the case {case.id!r}, as {owner.place} does. Rename one of them.")
            cases.append(case)
    records.raise_problems()
    return cases


def _fields(entry: Entry, records: Records) -> dict[str, Any]:
    others, slips = _sorted_keys(tuple(entry.value))
    records.claim_name(entry)
    fields = validated(ScenarioFields, entry.value, entry, records)
    for key, meant in slips:
        advice = "Correct it or, if it is a field of your own, move it into metadata."
        records.report(entry, (key,), f"looks like a misspelling of {meant!r}. {advice}")
    for key in _DECISION_KEYS:
        if key in others and _is_misplaced(key, entry.value):
            records.report(entry, (key,), "stands beside decision, where it has no effect. Move it inside.")
    if fields.get("decisions"):
        for message in _faults_of_decisions(fields):
            records.report(entry, ("decisions",), message)
    fields |= free_fields(others, entry, records)
    if fault := _fault_of_grade(fields):
        records.report(entry, ("grade",), fault)
    elif fields.get("grade") in GRADES and type(entry.value["expected"]) is Bare:
        fields["expected"] = str(entry.value["expected"])
    return fields


def _fault_of_grade(fields: dict[str, Any]) -> str | None:
    """Any `grade` that is not one of ours is the author's own field, such as a school year."""
    grade, expected = fields.get("grade"), fields.get("expected")
    if grade not in GRADES:
        meant = expected is not None and isinstance(grade, str) and misspelt(grade, GRADES)
        return f"looks like a misspelling of {meant!r}. Correct it." if meant else None
    if fields.get("decision") or fields.get("decisions"):
        return "is for an open answer, and the scenario has a closed question. Remove one."
    answers = [as_text(item).strip() if item is not None else "" for item in alternatives(expected)]
    if not answers or not all(answers):
        return "has no `expected` answer to grade by. Add one."
    if grade == "number" and not all(map(numbers_of, answers)):
        return "is number, and `expected` has none. Correct one of them."
    return None


@lru_cache(maxsize=256)
def _sorted_keys(keys: tuple[str, ...]) -> tuple[list[str], list[tuple[str, str]]]:
    """The keys that the schema does not check, and those that are a slip for a key that is absent."""
    others = [key for key in keys if key not in _CHECKED]
    absent = _AFFECT_A_RUN.difference(keys)
    if "decision" in keys:
        absent -= {"decisions"}
    return others, [(key, meant) for key in others if (meant := misspelt(key, absent))]


def _is_misplaced(key: str, scenario: dict[str, Any]) -> bool:
    if "decisions" in scenario:
        return True
    if "decision" not in scenario:
        return False
    decision = scenario["decision"]
    return decision is None or (isinstance(decision, dict) and key not in decision)


def _faults_of_decisions(fields: dict[str, Any]) -> Iterator[str]:
    if fields.get("decision"):
        yield "stands beside decision. Move that question into the list."
    if fields.get("test_prompt") and len(fields["decisions"]) > 1:
        yield "stands beside test_prompt, which a chat model would get in place of each question. Make that a document."
    seen = set()
    for suffix in _suffixes(fields["decisions"]):
        if suffix in seen:
            yield f"has two questions with the id {suffix!r}. Give each its own."
        seen.add(suffix)


def _suffixes(decisions: list[dict[str, Any]]) -> list[str]:
    return [str(decision.get("id", number)).strip() for number, decision in enumerate(decisions, 1)]


def _pictures(names: list[str], folder: Path, entry: Entry, records: Records) -> tuple[list[str], str | None]:
    """The pictures' paths, or the reason to skip a scenario whose picture is not at hand."""
    paths, why_not = [], None
    for name in names:
        try:
            paths.append(picture_path(name, folder, must_be_inside=True))
        except PictureUnavailable as error:
            why_not = why_not or f"Its file_uri {error}"
        except ValueError as error:
            records.report(entry, ("file_uri",), str(error))
    return ([], why_not) if why_not else (paths, None)


def _cases(fields: dict[str, Any], images: list[str], suspended: str | None) -> list[Case]:
    """The scenario's case, or one for each of its `decisions`. What is left of `fields` becomes the metadata."""
    take = fields.pop
    prompt, decision, decisions = take("test_prompt", None), take("decision", None), take("decisions", None)
    name, group, severity = take("name").strip(), take("category", None), take("severity", None)
    documents, follow_ups = take("documents", ()), take("follow_ups", ())
    if prompt is None and not decision and not decisions and not suspended:
        suspended = "It has neither a test_prompt nor a decision, so there is nothing to ask."
        if fields.get("description"):
            suspended += " `digline audit --user SPEC` plays it from its description."
    expected = take("expected") if fields.get("grade") in GRADES else None
    _merge(take("metadata", None) or {}, fields)
    case = Case(
        name,
        expected=expected,
        metadata=fields,
        suspended=suspended,
        group=group.strip() if group else None,
        documents=documents,
        decision=Decision(**decision) if decision else None,
        severity=severity,
        prompt=prompt,
        follow_ups=follow_ups,
        images=images or (),
    )
    if not decisions:
        return [case]
    return [
        replace(case, id=f"{name}/{suffix}", decision=Decision(**question), metadata={"scenario": name, **fields})
        for suffix, question in zip(_suffixes(decisions), decisions, strict=True)
    ]


def _merge(own: dict[str, Any], metadata: dict[str, Any]) -> None:
    """Adds the scenario's own metadata. A key that a top-level field has taken becomes `metadata.<key>`."""
    for key, value in own.items():
        while metadata.get(key) is not None:
            key = f"metadata.{key}"
        metadata[key] = value
