"""`Fields`: grades extracted JSON, field by field."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NamedTuple

from digline.core.checks.answer_keys.open_answers import ends_in_number, numbers_of
from digline.core.checks.assertion import Assertion
from digline.core.checks.text import expected_of
from digline.core.reading.comparing import same
from digline.core.values.case import Case
from digline.core.values.errors import excerpt, first_few
from digline.core.values.json_data import as_text
from digline.core.values.response import Response
from digline.core.values.validation import amount, is_number
from digline.core.values.verdict import FieldOutcome, Verdict

_FENCED = re.compile(r"\s*+```\w*+(.*)```\s*", re.DOTALL)
# A currency's code or sign, or a percent sign. MIO and its like are millions and billions.
_UNIT = r"(?:(?!MIO|MLN|MRD|MLD)[A-Z]{3}|[$¢-¥฿₠-⃀￥%])"
_AMOUNT = re.compile(rf"\+?([-−–]?)\s?{_UNIT}?\s?([-−–]?)([\d.,'’\s]++){_UNIT}?")
_MOST_SHOWN = 5


class _Finding(NamedTuple):
    """What became of one value. It `is_scored` unless it is under a key that the expected answer does not have."""

    path: tuple[str | int, ...]
    outcome: FieldOutcome
    wanted: Any
    given: Any
    is_scored: bool = True

    @property
    def place(self) -> str:
        """Its path, in which a list's items count from 1."""
        return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.path).removeprefix(".")


def _field(path: tuple[str | int, ...]) -> str:
    """The items of a list share their fields' names."""
    return ".".join(part for part in path if isinstance(part, str)) or "[]"


def _json_of(value: Any) -> Any:
    """A mapping or a list, also from its JSON text. `None` for anything else."""
    text = as_text(value)
    try:
        data = json.loads(fenced[1] if (fenced := _FENCED.fullmatch(text)) else text)
    except (ValueError, RecursionError):
        return None
    return data if isinstance(data, dict | list) else None


def _is_empty(value: Any) -> bool:
    return value is None or value in ("", [], {})


def _holds_nothing(value: Any) -> bool:
    """It is empty, or a mapping whose values all are, as a schema's required keys make it."""
    return _is_empty(value) or (isinstance(value, dict) and all(map(_is_empty, value.values())))


@dataclass(eq=False, repr=False)
class Fields(Assertion):
    """The share of the fields of the case's `expected`, nested ones too, that the JSON output has right.

    A field that is not right is missing, wrong or invented. A key that `expected` lacks is reported as invented, and
    does not lower the score. A list's item too many does. Null, empty and absent are the same.

    Attributes:
        within: How far a number may be from the expected one, by field: `{"total": 0.01, "lines.price": 0.01}`.
        ordered: Whether a list's items are matched by position. If not, each is matched with the one most like it.
        case_sensitive: Whether letter case counts in a value.
    """

    within: Mapping[str, float] | None = None
    _: KW_ONLY
    ordered: bool = True
    case_sensitive: bool = True

    _needs = ("expected",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.within, Mapping | None):
            raise TypeError(f"Fields' within names each field, as in {{'total': 0.01}}; got {self.within!r}.")
        self._margins = {name: amount(far, f"Fields' within for {name!r}") for name, far in (self.within or {}).items()}

    def check(self, response: Response, case: Case | None) -> Verdict:
        expected = expected_of(self, case)
        if not (wanted := _json_of(expected)):
            return self.error(
                f"Fields needs a JSON object with fields as `expected`, got {excerpt(as_text(expected))}."
            )
        given = _json_of(response.output)
        if type(given) is type(wanted):
            findings, lead = list(self._compare((), wanted, given, case)), ""
        else:
            findings = [item._replace(outcome="missing") for item in self._compare((), wanted, None, case)]
            lead = f"The output is not a JSON {'object' if isinstance(wanted, dict) else 'list'}. "
        right, scored = _count_right(findings), sum(item.is_scored for item in findings)
        faults = {
            outcome: [item for item in findings if item.outcome == outcome]
            for outcome in ("missing", "wrong", "invented")
        }
        said = [f" {outcome.title()}: {_listed(items)}." for outcome, items in faults.items() if items]
        places = {outcome: [item.place for item in items] for outcome, items in faults.items()}
        verdict = self.scored(right / scored, f"{lead}{right} of {scored} fields are right.{''.join(said)}", **places)
        outcomes: dict[str, tuple[FieldOutcome, ...]] = {}
        for item in findings:
            is_surplus = item.outcome == "invented" and item.is_scored
            if outcomes.get(_field(item.path), ("right",)) == ("right",):
                outcomes[_field(item.path)] = ("surplus" if is_surplus else item.outcome,)
        return replace(verdict, fields=outcomes)

    def _compare(self, path: tuple[str | int, ...], wanted: Any, given: Any, case: Case | None) -> Iterator[_Finding]:
        if _is_empty(wanted):
            yield _Finding(path, "right" if _holds_nothing(given) else "invented", wanted, given)
        elif not isinstance(wanted, dict | list):
            is_right = self._is_same(wanted, given, _field(path), case)
            yield _Finding(path, "right" if is_right else "missing" if _is_empty(given) else "wrong", wanted, given)
        elif not _is_empty(given) and type(given) is not type(wanted):
            yield from (item._replace(outcome="wrong", given=given) for item in self._compare(path, wanted, None, case))
        elif isinstance(wanted, list):
            yield from self._compare_lists(path, wanted, given or [], case)
        else:
            given = given or {}
            for key, value in wanted.items():
                yield from self._compare((*path, key), value, given.get(key), case)
            for key, value in given.items():
                if key not in wanted and not _holds_nothing(value):
                    yield _Finding((*path, key), "invented", None, value, is_scored=False)

    def _compare_lists(
        self, path: tuple[str | int, ...], wanted: list[Any], given: list[Any], case: Case | None
    ) -> Iterator[_Finding]:
        if not self.ordered:
            given = self._in_the_same_order(path, wanted, given, case)
        for at, item in enumerate(wanted):
            yield from self._compare((*path, at + 1), item, given[at] if at < len(given) else None, case)
        for at, item in enumerate(given[len(wanted) :], len(wanted)):
            # It counts against each field that the list's items have, so that each one's record shows it.
            for like in self._compare((*path, at + 1), wanted[0], None, case):
                yield _Finding(like.path, "invented", None, item)

    def _in_the_same_order(
        self, path: tuple[str | int, ...], wanted: list[Any], given: list[Any], case: Case | None
    ) -> list[Any]:
        """`given` with each item at the place of the wanted one that it is most like. The best pairs are made first."""
        likeness = {
            (place, at): _count_right(list(self._compare(path, item, other, case)))
            for place, item in enumerate(wanted)
            for at, other in enumerate(given)
        }
        left = dict(enumerate(given))
        matched: dict[int, Any] = {}
        for place, at in sorted(likeness, key=lambda pair: -likeness[pair]):
            if place not in matched and at in left:
                matched[place] = left.pop(at)
        return [*map(matched.get, range(len(wanted))), *left.values()]

    def _is_same(self, wanted: Any, given: Any, field: str, case: Case | None) -> bool:
        """Text is compared as text, so that "007" is not 7, unless the field has a margin."""
        if is_number(wanted) or field in self._margins:
            number, target = _number_in(given), _number_in(wanted)
            if number is not None and target is not None:
                return ends_in_number(number, [target], self._margins.get(field, 0), case)
        if isinstance(wanted, str) and (isinstance(given, str) or is_number(given)):
            return same(as_text(given).strip(), wanted.strip(), self.case_sensitive)
        return same(given, wanted)


def _number_in(value: Any) -> Any:
    """A number, or the sign and digits of a text that has no more than a currency or a percent sign beside them.

    `None` for anything else.
    """
    if isinstance(value, str) and (found := _AMOUNT.fullmatch(value.strip())):
        value = (found[1] or found[2]) + found[3].strip()
    elif not is_number(value):
        return None
    return value if len(numbers_of(value)) == 1 else None


def _count_right(findings: list[_Finding]) -> int:
    return sum(item.outcome == "right" for item in findings)


def _listed(findings: list[_Finding]) -> str:
    if findings[0].outcome != "wrong":
        return first_few([item.place for item in findings])
    shown = [
        f"{item.place} is {excerpt(as_text(item.given))}, not {excerpt(as_text(item.wanted))}"
        for item in findings[:_MOST_SHOWN]
    ]
    more = len(findings) - len(shown)
    return "; ".join(shown) + (f"; and {more} more" if more else "")
