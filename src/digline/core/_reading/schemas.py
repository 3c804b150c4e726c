"""Checking data against the user's JSON schema."""

from typing import Any


class Schema:
    """A JSON schema, ready to use. Raises `ValueError` for one that is not valid. A `$ref` is never fetched."""

    def __init__(self, schema: Any) -> None:
        import jsonschema
        import referencing

        kind = jsonschema.validators.validator_for(schema)
        try:
            kind.check_schema(schema)
        except jsonschema.SchemaError as error:
            raise ValueError(f"JsonSchema's schema is not valid at {error.json_path}: {error.message}.") from None
        self.restricts_anything = isinstance(schema, dict) and bool(schema.keys() & kind.VALIDATORS.keys())
        self._validator = kind(schema, registry=referencing.Registry(), format_checker=kind.FORMAT_CHECKER)

    def fault_in(self, data: Any) -> str | None:
        """Where and how `data` breaks the schema, or `None` if it does not."""
        from jsonschema.exceptions import best_match

        error = best_match(self._validator.iter_errors(data))
        return None if error is None else f"At {error.json_path}: {error.message[:300]}."
