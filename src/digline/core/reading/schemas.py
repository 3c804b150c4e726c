"""Checking data against the user's JSON schema."""

import copy
import re
from collections.abc import Hashable, Iterator
from functools import cache
from typing import Any

from digline.core.messages.shapes import within
from digline.core.reading.patterns import matches
from digline.core.values.errors import excerpt

_ADDRESS = re.compile(r'(?:[^\s@"]++|"[^"]*+")@[^\s@.]++(?:\.[^\s@.]++)*+')


class Schema:
    """A JSON schema, ready to use. A `$ref` is never fetched.

    Raises `ValueError` for a schema that is not valid, or that names a `format` which cannot be checked.
    """

    def __init__(self, schema: Any) -> None:
        import jsonschema

        kind = jsonschema.validators.validator_for(schema)
        try:
            kind.check_schema(schema)
        except jsonschema.SchemaError as error:
            raise ValueError(f"JsonSchema's schema is not valid at {error.json_path}: {error.message}.") from None
        self.restricts_anything = isinstance(schema, dict) and bool(schema.keys() & kind.VALIDATORS.keys())
        self._kind = kind
        self._schema = copy.deepcopy(schema)
        parts = list(_subschemas(self._schema, kind))
        for part in parts:
            if "format" in part:
                _require_known(part["format"], _formats(kind))
            # On meeting this keyword again, jsonschema would go back to its own unbounded validator.
            if jsonschema.validators.validator_for(part, default=kind) is kind:
                part.pop("$schema", None)
        self._has_unevaluated = any("unevaluatedProperties" in part for part in parts)

    def fault_in(self, data: Any) -> str | None:
        """Where and how `data` breaks the schema, or `None`. Raises `ValueError` if a pattern takes too long."""
        from jsonschema.exceptions import best_match
        from referencing import Registry

        schema = self._schema
        if self._has_unevaluated:
            schema = copy.deepcopy(schema)
            names = {name for item in within(data) if isinstance(item, dict) for name in item}
            for part in _subschemas(schema, self._kind):
                if "patternProperties" in part:
                    part["patternProperties"] = _MatchedNames(part["patternProperties"], names)
        validator = _bounded(self._kind)(schema, registry=Registry(), format_checker=_formats(self._kind))
        error = best_match(validator.iter_errors(data))
        return None if error is None else f"At {error.json_path}: {error.message[:300]}."


class _MatchedNames(dict[str, Any]):
    """`patternProperties` for jsonschema's `unevaluatedProperties`, which runs `re` on whatever iterating yields.

    Iterating yields a harmless pattern that lists the `names` which match. `items()` gives the real patterns.
    """

    def __init__(self, by_pattern: dict[str, Any], names: set[str]) -> None:
        super().__init__(by_pattern)
        matched = [re.escape(name) for name in names if any(matches(pattern, name) for pattern in by_pattern)]
        self._listing = [rf"\A(?:{'|'.join(matched)})\Z"] if matched else []

    def __iter__(self) -> Iterator[str]:
        return iter(self._listing)


def _subschemas(schema: Any, kind: Any) -> Iterator[dict[str, Any]]:
    from referencing.jsonschema import specification_with

    if isinstance(schema, dict):
        children = list(specification_with(kind.ID_OF(kind.META_SCHEMA)).subresources_of(schema))
        yield schema
        for child in children:
            yield from _subschemas(child, kind)


@cache
def _formats(kind: Any) -> Any:
    """The formats of the schema's draft and of the latest one."""
    from jsonschema import Draft202012Validator, FormatChecker

    formats = FormatChecker(())
    formats.checkers = {**Draft202012Validator.FORMAT_CHECKER.checkers, **kind.FORMAT_CHECKER.checkers}
    for name in ("email", "idn-email"):  # jsonschema asks only for an @ somewhere.
        formats.checks(name)(lambda value: not isinstance(value, str) or _ADDRESS.fullmatch(value) is not None)
    return formats


def _require_known(name: str, formats: Any) -> None:
    if name not in formats.checkers:
        raise ValueError(
            f"JsonSchema cannot check the format {excerpt(name)}, so any value would pass. "
            f"Remove it, write a `pattern`, or use one of: {', '.join(sorted(formats.checkers))}."
        )


@cache
def _bounded(kind: Any) -> Any:
    """The validator class `kind`, with each keyword replaced that could hang or pass unchecked."""
    from jsonschema.validators import extend

    def known_format(validator: Any, name: str, instance: Any, schema: Any) -> Any:
        _require_known(name, validator.format_checker)
        return kind.VALIDATORS["format"](validator, name, instance, schema)

    keywords = {
        "format": known_format,
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
        "uniqueItems": _unique_items,
    }
    return extend(kind, keywords)  # type: ignore[no-untyped-call]


def _fault(message: str) -> Exception:
    from jsonschema import ValidationError

    return ValidationError(message)


def _pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Iterator[Exception]:
    if isinstance(instance, str) and not matches(pattern, instance):
        yield _fault(f"{instance!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, by_pattern: Any, instance: Any, schema: Any) -> Iterator[Exception]:
    if not isinstance(instance, dict):
        return
    for pattern, subschema in by_pattern.items():
        for name, value in instance.items():
            if matches(pattern, name):
                yield from validator.descend(value, subschema, path=name, schema_path=pattern)


def _additional_properties(validator: Any, allowed: Any, instance: Any, schema: Any) -> Iterator[Exception]:
    if not isinstance(instance, dict):
        return
    named, by_pattern = schema.get("properties", {}), schema.get("patternProperties", {}).items()
    extras = [name for name in instance if name not in named and not any(matches(p, name) for p, _ in by_pattern)]
    if isinstance(allowed, dict):
        for name in extras:
            yield from validator.descend(instance[name], allowed, path=name)
    elif extras and not allowed:
        verb = "was" if len(extras) == 1 else "were"
        yield _fault(f"Additional properties are not allowed ({', '.join(map(repr, extras))} {verb} unexpected)")


def _unique_items(validator: Any, is_required: bool, instance: Any, schema: Any) -> Iterator[Exception]:
    if is_required and isinstance(instance, list) and len(set(map(_identity, instance))) < len(instance):
        yield _fault("The list has non-unique elements")


def _identity(value: Any) -> Hashable:
    """Equal exactly for values that JSON Schema calls equal: 1 is 1.0 and is not `true`."""
    if isinstance(value, dict):
        return frozenset((name, _identity(item)) for name, item in value.items())
    if isinstance(value, list):
        return tuple(map(_identity, value))
    return (isinstance(value, bool), value)
