"""Assertions from data: `type` is an assertion's default name, and the other keys are its arguments."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from digline import core
from digline.core.checks import Criterion, RunAssertion, default_name
from digline.core.values import did_you_mean
from digline.datasets.formats.files import MAX_DEPTH, TOO_DEEP
from digline.datasets.formats.names import column_name
from digline.datasets.formats.values import Bare, Location, data, shown

Report = Callable[[Location, str], None]
"""Takes a problem's place and its message, which continues a sentence that starts with the place."""
ReadJudge = Callable[[Any, Location, bool], Any]
"""Makes a judge from what is written at a place, and whether it is to count claims. `None` if it reported a problem."""

_NEED_CODE = (core.Assertion, core.Judged, core.Check)
_NAMES_FOR_THE_WRAPPED = ("assertion", "inner")
_ALWAYS_TEXT = ("name", "over", "pattern")
_UNUSABLE = object()


@dataclass(frozen=True)
class AssertionReader:
    """Builds the assertions that a file describes. One that has a problem is reported and left out.

    Attributes:
        report: Takes each problem.
        judge: The judge of the assertions that ask for a score.
        claim_judge: The judge of those that count claims.
        judge_advice: How to give a judge. `{argument}` is `judge` or `claim_judge`.
        read_judge: Reads an assertion's own `judge`. Only a suite's file has one: a file of cases may come from
            anyone, and so must not choose a host or a key.
    """

    report: Report
    judge: Any = None
    claim_judge: Any = None
    judge_advice: str = "Pass {argument}= to load_cases or, in a TOML suite, set `judge`."
    read_judge: ReadJudge | None = None

    def read(self, given: Any, key: str) -> list[Any]:
        """The checks under `assertions` or `run_assertions`, the `key`, from a list of mappings or one mapping."""
        base = RunAssertion if key == "run_assertions" else core.Assertion
        if given is None:
            return []
        if isinstance(given, list):
            built = [self._one(item, (key, index), base) for index, item in enumerate(given)]
        else:
            built = [self._one(given, (key,), base)]
        return [assertion for assertion in built if assertion is not _UNUSABLE]

    def _one(self, given: Any, location: Location, base: type) -> Any:
        if len(location) > MAX_DEPTH:
            return self._refuse(location[:2], TOO_DEEP)
        if not isinstance(given, Mapping):
            advice = 'Write an assertion as a mapping, such as {"type": "contains", "needle": "30 days"}.'
            return self._refuse(location, f"is {shown(given)}. {advice}")
        kind = self._kind(given, location, base)
        if kind is _UNUSABLE:
            return kind
        arguments = self._arguments(kind, given, location)
        if any(value is _UNUSABLE for value in arguments.values()):
            return _UNUSABLE
        try:
            return kind(**arguments)
        except (TypeError, ValueError) as error:
            return self._refuse(location, f"cannot be used. {error}")

    def _kind(self, given: Mapping[str, Any], location: Location, base: type) -> Any:
        here = [name for name, kind in _kinds().items() if issubclass(kind, base)]
        choices = f"Use one of: {', '.join(here)}."
        if "type" not in given:
            return self._refuse(location, f"has no `type`. {choices}")
        name, location = given["type"], (*location, "type")
        if not isinstance(name, str):
            return self._refuse(location, f"must be text, but is {shown(name)}. {choices}")
        if name in here:
            return _kinds()[name]
        if name in _kinds() and base is RunAssertion:
            return self._refuse(location, f"is {shown(name)}, which checks one answer. Move it to `assertions`.")
        if name in _kinds():
            advice = "Move it to the suite's `run_assertions`."
            return self._refuse(location, f"is {shown(name)}, which checks a whole run. {advice}")
        suggestion = did_you_mean(column_name(name)[:100], here)
        return self._refuse(location, f"is {shown(name)}, which is not known.{suggestion} {choices}")

    def _arguments(self, kind: type, given: Mapping[str, Any], location: Location) -> dict[str, Any]:
        parameters = _parameters(kind)
        keys = list(parameters)
        wrapped = next((name for name in _NAMES_FOR_THE_WRAPPED if name in parameters), None)
        arguments = {}
        for key, value in given.items():
            place = (*location, key)
            if key == "type":
                continue
            if wrapped and key in _NAMES_FOR_THE_WRAPPED and wrapped not in arguments:
                arguments[wrapped] = self._one(value, place, core.Assertion)
            elif key == "judge" and key in keys:
                arguments[key] = self._own_judge(kind, value, place)
            elif key in keys and key != wrapped:
                arguments[key] = self._value(kind, key, value, place)
            else:
                suggestion = did_you_mean(column_name(key)[:100], [name for name in keys if name not in given])
                message = f"is not an argument of {default_name(kind)}.{suggestion} It takes: {', '.join(keys)}."
                arguments[key] = self._refuse(place, message)
        has_unknown = not set(arguments) <= set(keys)
        if "judge" in keys and "judge" not in given:
            arguments["judge"] = self._judge(kind, location)
        for name in keys:
            # A misspelt key has been reported already, and is most likely the one that is missing.
            if name not in arguments and parameters[name].default is inspect.Parameter.empty and not has_unknown:
                arguments[name] = self._refuse(location, f"is {default_name(kind)}, which needs `{name}`. Add it.")
        return arguments

    def _own_judge(self, kind: type, given: Any, location: Location) -> Any:
        if self.read_judge is None:
            return self._refuse(
                location, "cannot be named in a file of cases. Remove it, or move the case to the suite."
            )
        return self.read_judge(given, location, _counts_claims(kind)) or _UNUSABLE

    def _judge(self, kind: type, location: Location) -> Any:
        argument = "claim_judge" if _counts_claims(kind) else "judge"
        judge = getattr(self, argument)
        if judge is None:
            advice = self.judge_advice.format(argument=argument)
            return self._refuse(location, f"is {default_name(kind)}, which needs a judge. {advice}")
        return judge

    def _value(self, kind: type, key: str, value: Any, location: Location) -> Any:
        """The value, once it is known to have the argument's type: the text "false" must not pass for true."""
        try:
            readings = [data(value), _as_typed(value)]
        except ValueError as error:
            return self._refuse(location, str(error))
        if isinstance(value, str):
            readings.append([str(value)])
        failures = []
        for reading in readings:
            try:
                _adapter(kind, key).validate_python(reading)
            except ValidationError as error:
                failures.append(error)
            else:
                return reading
        wanted = " or ".join(dict.fromkeys(_wanted(finding) for finding in failures[0].errors()))
        return self._refuse(location, f"is {shown(value)}, but must be {wanted}. Correct it.")

    def _refuse(self, location: Location, message: str) -> Any:
        self.report(location, message)
        return _UNUSABLE


def _counts_claims(kind: type) -> bool:
    return getattr(kind, "reply_type", None) is core.ClaimReply


@cache
def _kinds() -> dict[str, type]:
    """Every public assertion that data alone can describe, by its default name."""
    public = [getattr(core, name) for name in core.__all__]
    kinds = [kind for kind in public if isinstance(kind, type) and issubclass(kind, Criterion)]
    return {default_name(kind): kind for kind in sorted(kinds, key=default_name) if kind not in _NEED_CODE}


@cache
def _parameters(kind: type) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(kind, eval_str=True).parameters


@cache
def _adapter(kind: type, key: str) -> TypeAdapter[Any]:
    annotation = str if key in _ALWAYS_TEXT else _parameters(kind)[key].annotation
    if annotation is inspect.Parameter.empty:
        annotation = Any
    return TypeAdapter(annotation, config=ConfigDict(strict=True, arbitrary_types_allowed=True))


def _as_typed(value: Any) -> Any:
    """Unquoted YAML as the text that was typed, so that `needle: 1.10` looks for "1.10"."""
    if isinstance(value, list):
        return [_as_typed(item) for item in value]
    return str(value) if type(value) is Bare else data(value)


def _wanted(finding: Mapping[str, Any]) -> str:
    words = {
        "string_type": "text, in quotes",
        "bool_type": "true or false, without quotes",
        "int_type": "a whole number",
        "float_type": "a number",
        "dict_type": "a mapping",
        "is_instance_of": "a list",
        "sequence_str": "a list",
    }
    if finding["type"] == "literal_error":
        return str(finding["ctx"]["expected"])
    wanted = words.get(finding["type"], "of another type")
    is_item = any(isinstance(part, int) for part in finding["loc"])
    return f"a list whose every item is {wanted}" if is_item else wanted
