"""The language of a report's own words, figures and dates.

As with gettext, the English template in the code is the key, and a language's catalogue in `locales/` gives its
translation. `scripts/catalogue.py` finds the templates, so they must be literals.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from importlib.resources import files

from digline.core import InputError


@dataclass(frozen=True)
class Catalogue:
    """One language. What it lacks is shown in English.

    Attributes:
        code: Such as `it`.
        notice: What a report says of its translation, such as who made it.
        decimal: The mark before the decimals.
        thousands: The mark between groups of three digits.
        separator: What stands between the figures of a list, which must not be taken for a decimal mark.
        dollars: How an `{amount}` of US dollars is written.
        moment: How a date and time is written, for `strftime`.
        texts: The translation of each template.
        plurals: By the template for one thing, the translations for one and for any other number.
        stored: The translation of each sentence that a run stores in English, such as a warning, by its template.
    """

    code: str = "en"
    notice: str = ""
    decimal: str = "."
    thousands: str = ","
    separator: str = ", "
    dollars: str = "${amount}"
    moment: str = "%Y-%m-%d %H:%M %Z"
    texts: Mapping[str, str] = field(default_factory=dict)
    plurals: Mapping[str, Sequence[str]] = field(default_factory=dict)
    stored: Mapping[str, str] = field(default_factory=dict)


ENGLISH = Catalogue()
_CURRENT: ContextVar[Catalogue] = ContextVar("digline_catalogue", default=ENGLISH)
_FOLDER = "locales"


def catalogue_of(locale: str) -> Catalogue:
    """The catalogue for a language such as `it`, which may also be written `IT`, `it-IT` or `it_IT.UTF-8`."""
    code = re.split(r"[-_.@]", str(locale).strip().lower())[0]
    if code not in _codes():
        raise InputError(f"There is no report in the language {locale!r}. Choose one of: {', '.join(_codes())}.")
    return ENGLISH if code == ENGLISH.code else _read(code)


@cache
def _codes() -> list[str]:
    names = [file.name for file in (files("digline.report") / _FOLDER).iterdir()]
    found = [name.removesuffix(".json") for name in names if name.endswith(".json")]
    return sorted([ENGLISH.code, *found])


@cache
def _read(code: str) -> Catalogue:
    return Catalogue(code, **json.loads((files("digline.report") / _FOLDER / f"{code}.json").read_bytes()))


@contextmanager
def language(locale: str) -> Iterator[None]:
    """Write in this language during the block, in this thread or task alone."""
    token = _CURRENT.set(catalogue_of(locale))
    try:
        yield
    finally:
        _CURRENT.reset(token)


def chunks_in(locale: str, chunks: Iterator[str]) -> Iterator[str]:
    """Take each of `chunks` in this language. What the caller does between two of them stays in its own."""
    context = copy_context()
    context.run(_CURRENT.set, catalogue_of(locale))
    return iter(lambda: context.run(next, chunks, None), None)


def current() -> Catalogue:
    """The language that is being written."""
    return _CURRENT.get()


def tr(template: str, /, **slots: object) -> str:
    """`template` in the report's language, with its `{slots}` filled."""
    return (current().texts.get(template) or template).format(**slots)


def tr_n(one: str, many: str, number: int, /, **slots: object) -> str:
    """`tr` of the template for one thing or for any other `number`, which fills `{n}`."""
    form = 0 if number == 1 else 1
    english = (one, many)
    return (current().plurals.get(one, english)[form] or english[form]).format(n=numeral(number), **slots)


def tr_stored(text: str) -> str:
    """Words that a run stored in English, in the report's language. Those that fit no template stay as they are."""
    for template, translation in current().stored.items():
        if found := re.fullmatch(re.sub(r"\\{(\w+)\\}", r"(?P<\1>.+?)", re.escape(template)), text):
            return translation.format(**{slot: tr_stored(words) for slot, words in found.groupdict().items()})
    return text


def numeral(value: float, spec: str = ",") -> str:
    """A number as `format(value, spec)` writes it, with the language's marks."""
    return with_marks(format(value, spec))


def with_marks(digits: str) -> str:
    """A number that was written the English way, with the language's marks. Never give it an id or a version."""
    catalogue = current()
    if catalogue is ENGLISH:
        return digits
    return digits.translate({ord("."): catalogue.decimal, ord(","): catalogue.thousands})


def listed(figures: Iterable[str]) -> str:
    """Figures, one after another."""
    return current().separator.join(figures)


def moment(when: datetime) -> str:
    """A date and time, to the minute."""
    return when.strftime(current().moment).strip()
