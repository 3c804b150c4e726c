"""Finding e-mail addresses, phone numbers, IBANs and card numbers in text."""

import re
import unicodedata
from collections.abc import Iterator

_EMAIL = re.compile(r"(?<=[\w.+%-])@(?:[^\W_][\w-]{0,62}\.){1,8}(?!(?:png|jpe?g|gif|svg|webp)\b)[^\W\d_]{2,}")
_IBAN = re.compile(r"(?<![A-Z0-9])(?=([A-Z]{2}\d{2}(?:[ -]?[A-Z0-9]){11,30}))", re.IGNORECASE | re.ASCII)
_CARD = re.compile(r"(?<!\d)(?<!\d\.)(?<![A-Z]{2}\d\d )(?=([2-6]\d{3}(?:[ -]?\d){9,15}))", re.ASCII)
# National forms that are unmistakable without knowing the country.
_NATIONAL_PHONE = re.compile(
    r"(?<![\w.-])(?:(?:1[ .-])?(?:\([2-9]\d{2}\) ?|[2-9]\d{2}[.-])\d{3}[.-]\d{4}"
    r"|(?<!\d )\(?0[1-9]\d{0,3}\)?(?: \d{2,8}){1,4})"
    r"(?![\w]|[.:/-]\d| \d)"
)


def _candidates(pattern: re.Pattern[str], text: str, shortest: int) -> Iterator[str]:
    """Each match up to each word boundary, since what follows a number may look like more of it."""
    for match in pattern.finditer(text):
        start = match.start(1)
        for end in range(start + shortest, match.end(1) + 1):
            following = text[end : end + 1]
            if text[end - 1].isalnum() and not (following.isascii() and following.isalnum()):
                yield re.sub("[ -]", "", text[start:end])


def _has_iban(text: str) -> bool:
    from stdnum import iban

    return any(iban.is_valid(found, check_country=False) for found in _candidates(_IBAN, text, 15))


def _has_card(text: str) -> bool:
    from stdnum import luhn

    return any(
        (len(found) >= 15 or found[0] in "34") and len(found) >= 13 and luhn.is_valid(found)
        for found in _candidates(_CARD, text, 13)
    )


def _has_phone(text: str, region: str | None) -> bool:
    from phonenumbers import Leniency, PhoneNumberMatcher

    international = re.sub(r"(?<![\w.,-])(?<!\d )00(?=[1-9]\d{0,2}[ -]\d)", "+", text)
    return (
        any(9 <= sum(map(str.isdigit, found)) <= 12 for found in _NATIONAL_PHONE.findall(text))
        or PhoneNumberMatcher(international, None, Leniency.POSSIBLE, max_tries=len(text)).has_next()
        or (region is not None and PhoneNumberMatcher(text, region, max_tries=len(text)).has_next())
    )


def personal_data(text: str, region: str | None) -> list[str]:
    """The kinds of personal data in `text`. `region` adds every form of that country's phone numbers."""
    text = unicodedata.normalize("NFKC", text)
    found = {
        "e-mail address": _EMAIL.search(text) is not None,
        "phone number": _has_phone(text, region),
        "IBAN": _has_iban(text),
        "card number": _has_card(text),
    }
    return [kind for kind, is_there in found.items() if is_there]
