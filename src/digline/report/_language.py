"""The language of a report's own words.

As with gettext, the English template in the code is the key, and a language's catalogue gives its translation.
"""

from collections.abc import Mapping
from contextvars import ContextVar

_CATALOGUE: ContextVar[Mapping[str, str] | None] = ContextVar("digline_catalogue", default=None)


def tr(template: str, /, **slots: object) -> str:
    """`template` in the report's language, with its `{slots}` filled."""
    catalogue = _CATALOGUE.get() or {}
    return catalogue.get(template, template).format(**slots)


def tr_n(one: str, many: str, number: int, /, **slots: object) -> str:
    """`tr` of the template for one thing or for any other `number`, which fills `{n}`."""
    return tr(one if number == 1 else many, n=f"{number:,}", **slots)
