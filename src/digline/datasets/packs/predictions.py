"""Answers that were made elsewhere, as the recorded replies of a pack's cases."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from digline.core import Answer, Case, Decision, InputError, Response
from digline.core.checks import alternatives, numbers_of
from digline.core.present import input_text
from digline.core.values import as_text, did_you_mean, grade_of, selection_text
from digline.datasets.cases.decisions import YES_NO, YES_NO_OR_DIGIT, option_key
from digline.datasets.formats import cells
from digline.datasets.formats.names import column_name, folded, id_text, misspelt
from digline.datasets.formats.reading import read_records
from digline.datasets.formats.records import Problem, Records
from digline.datasets.formats.values import Bare, data, shown, shown_all

_NAMES: dict[str, tuple[str, ...]] = {
    "id": ("id", "case_id", "case", "name", "question_id"),
    "answer": ("answer", "prediction", "choice", "output", "pred", "predicted", "predicted_answer", "model_answer"),
    "probabilities": ("probabilities", "probs"),
    "cost_usd": ("cost_usd", "cost"),
    "latency_ms": ("latency_ms",),
    "latency_s": ("latency_s", "latency_seconds"),
}
_KNOWN = frozenset(name for names in _NAMES.values() for name in names)
_ONE_PROBABILITY = re.compile(r"(?:p|prob|probability|probabilities)[._ -](.+)", re.IGNORECASE)
_LIKE_A_REPLY = re.compile("pred|respon|output|complet|generat|guess|reply")
_SUGGESTIONS = 10
_LONGEST_SPAN = 30
"""A longer text that the case has too is taken for its question or document, and not for an answer from them."""


def load_predictions(
    path: str | PathLike[str], cases: Sequence[Case], *, columns: Mapping[str, str] | None = None
) -> list[Case]:
    """The cases, each with its prediction as `recorded`, for the target `digline.run.recorded`.

    Args:
        path: A file in any of a pack's formats, with a row for each case. A row has `id` and `answer`, and may have
            `probabilities`, `cost_usd` and `latency_ms`. A blank answer makes that case an error.
        cases: All of the pack's cases. A suspended one needs no row.
        columns: The file's own name for any of those fields, as in `{"answer": "pred"}`.

    Raises:
        InputError: It lists the ids that are unknown, repeated or missing, and every answer that cannot be used.
    """
    named = columns or {}
    known = _KNOWN | set(map(column_name, named.values()))
    records = read_records(Path(path), Records(str(path), "prediction", "id"), known)
    columns = _columns(records, named)
    by_id = {id_text(case.id): case for case in cases}
    if "answer" not in named:
        _refuse_the_key(records, columns, by_id)
    responses: dict[str, Response | None] = {}
    for given in records.entries:
        row = {field: given.value.get(column) for field, column in columns.items()}
        entry = given._replace(value=row)
        records.claim_name(entry)
        case = by_id.get(id_text(row["id"]))
        if case is None:
            hint = did_you_mean(str(row["id"]), by_id) if len(records.problems) < _SUGGESTIONS else ""
            records.report(entry, (), f"has an id that no case has. Correct it, or delete the row.{hint}")
            continue
        read = partial(_response, by_option=_probability_cells(given.value), decision=case.decision)
        responses[case.id] = records.read(entry, (), read, row)
    if missing := [case.id for case in cases if case.id not in responses and not case.suspended]:
        advice = "Add a row for each, with a blank answer where there is none."
        message = (
            f"has no row for {len(missing):,} of the {len(cases):,} cases, such as {shown_all(missing, 5)}. {advice}"
        )
        records.problems.append(Problem(0, "", "", message))
    records.raise_problems()
    return [replace(case, recorded=responses.get(case.id)) for case in cases]


def _columns(records: Records, named: Mapping[str, str]) -> dict[str, str]:
    """The column that holds each field."""
    present = {column_name(heading): heading for heading in records.fields}
    columns = {}
    for field, heading in named.items():
        if field not in _NAMES:
            raise InputError(f"A prediction has no field {field!r}. Use one of: {', '.join(_NAMES)}.")
        if column_name(heading) not in present:
            raise InputError(f"{records.file}: has no column {heading!r}.{did_you_mean(heading, present)}")
    wanted = _NAMES | {field: (column_name(heading),) for field, heading in named.items()}
    for field, names in wanted.items():
        found = [present[name] for name in names if name in present]
        # A file with both may well hold the answer key under `answer`, which would score 100%.
        if field == "answer" and len(found) > 1:
            raise _ambiguous(records.file, *found[:2])
        if found:
            columns[field] = found[0]
    for field in ("id", "answer"):
        if field not in columns:
            advice = f"Name the one that is, as in recorded:FILE#{field}=COLUMN."
            raise InputError(f"{records.file}: has no {field!r} column, only {shown_all(records.fields, 12)}. {advice}")
    if "latency" in present and not {"latency_ms", "latency_s"} & columns.keys():
        raise InputError(f"{records.file}: 'latency' has no unit. Rename the column latency_ms or latency_s.")
    for name, heading in present.items():
        if "probabilities" not in columns and misspelt(name, ["probabilities"]):
            raise InputError(f"{records.file}: the column {heading!r} looks like 'probabilities'. Correct it.")
    return columns


def _ambiguous(file: str, first: str, second: str) -> InputError:
    return InputError(
        f"{file}: {first!r} and {second!r} could each be the prediction. "
        f"Name the one that is, as in recorded:FILE#answer={second}."
    )


def _refuse_the_key(records: Records, columns: Mapping[str, str], cases: Mapping[str, Case]) -> None:
    """Answers that are all right may be the answer key, if another column looks like a model's replies."""
    rows = [(row, case) for _, _, row in records.entries if (case := cases.get(id_text(row.get(columns["id"]))))]

    def is_mostly(column: str, holds: Callable[[str, Case], bool], share: float) -> bool:
        return sum(holds(as_text(row.get(column)).strip(), case) for row, case in rows) > share * len(rows)

    if not is_mostly(columns["answer"], _is_the_key, 0.95):
        return
    for column in dict.fromkeys(key for row, _ in rows for key in row if key not in columns.values()):
        has_other_choices = is_mostly(column, _may_be_an_answer, 0.5) and not is_mostly(column, _is_the_key, 0.95)
        if has_other_choices or _LIKE_A_REPLY.search(column_name(column)):
            raise _ambiguous(records.file, columns["answer"], column)


def _is_the_key(text: str, case: Case) -> bool:
    if case.decision is not None:
        chosen, accepted = _chosen(text, case.decision), set(case.decision.accepted or ())
        return chosen is not None and (chosen == accepted if case.decision.type == "multi" else chosen <= accepted)
    if grade_of(case) == "number":
        return any(numbers_of(text)[-1:] == numbers_of(item) for item in alternatives(case.expected))
    return text == as_text(case.expected) or text.endswith(tuple(map(as_text, alternatives(case.expected))))


def _may_be_an_answer(text: str, case: Case) -> bool:
    """It names options or, for an open question, is anything but what was asked."""
    if case.decision is not None:
        return _chosen(text, case.decision) is not None
    is_of_its_kind = bool(numbers_of(text)) if grade_of(case) == "number" else text not in ("", "null")
    return is_of_its_kind and not (len(text) > _LONGEST_SPAN and text in input_text(case))


def _chosen(text: str, decision: Decision) -> set[str] | None:
    """The keys that a cell names. `None` if it holds anything else."""
    try:
        return {_option(item, decision) for item in (_several(text, decision) if decision.type == "multi" else [text])}
    except ValueError:
        return None


def _probability_cells(row: Mapping[str, Any]) -> dict[str, Any]:
    """The cells of columns such as `p_yes`, by what follows the prefix."""
    matches = ((_ONE_PROBABILITY.fullmatch(column), cell) for column, cell in row.items())
    return {found[1]: cell for found, cell in matches if found and not _is_blank(cell)}


def _is_blank(value: Any) -> bool:
    return value is None or value == ""


def _response(row: Mapping[str, Any], by_option: Mapping[str, Any], decision: Decision | None) -> Response | None:
    answer = str(row["answer"]) if type(row["answer"]) is Bare else data(row["answer"])
    if _is_blank(answer):
        return None
    cost, latency = _number(row.get("cost_usd"), "cost"), _number(row.get("latency_ms"), "latency")
    if latency is None and (seconds := _number(row.get("latency_s"), "latency")) is not None:
        latency = seconds * 1000
    if decision is None:
        return Response(answer if isinstance(answer, str | dict) else str(answer), cost_usd=cost, latency_ms=latency)
    probabilities = _probabilities(row.get("probabilities"), by_option, decision)
    chosen = _answer(answer, probabilities, decision)
    return Response(answer if chosen is None else chosen.choice, cost_usd=cost, latency_ms=latency, decision=chosen)


def _answer(answer: Any, probabilities: dict[str, float] | None, decision: Decision) -> Answer | None:
    """`None` for a reply in free text, which is read as a model's would be."""
    try:
        if decision.type != "multi":
            return Answer(_option(answer, decision), probabilities)
        chosen = {_option(item, decision) for item in _several(answer, decision)}
    except _NotAnOption:
        if probabilities is None and isinstance(answer, str) and not re.fullmatch(r"[-\d.,|\s]+", answer):
            return None
        raise
    selected = [key for key in decision.criteria if key in chosen]
    return Answer(selection_text(selected), selected=selected, chances=probabilities)


def _several(answer: Any, decision: Decision) -> list[Any]:
    if isinstance(answer, list):
        return answer
    if not isinstance(answer, str) or answer in decision.criteria:
        return [answer]
    return [] if answer == selection_text(()) else cells.several(answer)


class _NotAnOption(ValueError):
    pass


def _option(given: Any, decision: Decision) -> str:
    """The option with this key or, failing that, this description."""
    if isinstance(given, float) and given.is_integer():
        given = int(given)
    text = str(given).strip()
    if decision.type == "yes_no":
        text = YES_NO_OR_DIGIT.get(folded(text), text)
    try:
        return option_key(text, decision.criteria)
    except ValueError as error:
        described = [key for key, words in decision.criteria.items() if words and folded(words) == folded(text)]
        # A number may as well be a position.
        if len(described) == 1 and not text.isdecimal():
            return described[0]
        raise _NotAnOption(str(error)) from None


def _probabilities(given: Any, by_option: Mapping[str, Any], decision: Decision) -> dict[str, float] | None:
    if _is_blank(given):
        keys = {folded(key) for key in (YES_NO if decision.type == "yes_no" else decision.criteria)}
        given = {key: cell for key, cell in by_option.items() if folded(key) in keys}
    elif isinstance(given, str):
        given = cells.from_json(given)
    if isinstance(given, list) and len(given) == len(decision.criteria) and decision.type != "yes_no":
        given = dict(zip(decision.criteria, given, strict=True))
    if not isinstance(given, dict):
        raise ValueError(
            'has probabilities that do not fit the options. Write them by key, such as {"A": 0.7, "B": 0.3}.'
        )
    numbers = {key: _number(value, "probability") for key, value in given.items()}
    found = {_option(key, decision): number for key, number in numbers.items() if number is not None}
    if decision.type == "yes_no" and len(found) == 1:
        [(key, number)] = found.items()
        found["no" if key == "yes" else "yes"] = 1 - number
    if decision.type == "multi" and found and len(found) < len(decision.criteria):
        raise ValueError("lacks the probability of some options. Give one for each.")
    return {key: found.get(key, 0.0) for key in decision.criteria} if found else None


def _number(given: Any, what: str) -> float | None:
    if _is_blank(given):
        return None
    try:
        return float(text[:-1]) / 100 if (text := str(given)).endswith("%") else float(text)
    except ValueError:
        raise ValueError(f"has the {what} {shown(given)}. Write a plain number with a point, such as 0.25.") from None
