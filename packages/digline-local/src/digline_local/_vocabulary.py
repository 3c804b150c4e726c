"""Text to tokens with nothing lost.

A tokenizer turns all that it does not know into one token, so that "x < 5" and "x ≥ 5" read alike.
Here a stray character is spelt out instead, and text in a language that the tokenizer lacks is refused.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from digline.targets import ModelError

UNKNOWN = "<unk>"

MOST_FOREIGN_SHARE = 0.1
MOST_FOREIGN_LETTERS = 40
"""A paragraph is refused when it reaches either."""

_STAND_INS = {
    **dict(zip("{}`‘’“”–—−ıłŁøØđĐ", "()'''\"\"---ilLoOdD", strict=True)),
    "<": " less than ",
    "≤": " at most ",
    "≥": " at least ",
    "\\": " backslash ",
    "^": " caret ",
    "×": " x ",
    "§": " section ",
    "æ": "ae",
    "Æ": "Ae",
}
_WORD = re.compile(r"[^\W\d_]+")
_PHRASE_END = re.compile(r'[.!?:]\s|["“”\n]')


class Vocabulary:
    def __init__(self, path: Path) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(path))
        # A tokenizer's file can ask for both.
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._unknown = self._tokenizer.token_to_id(UNKNOWN)
        self._known: dict[str, bool] = {}

    def encode(self, text: str) -> list[int]:
        """The tokens of `text`, none of them unknown, without an end token."""
        text = unicodedata.normalize("NFC", text)
        spelt = text.translate({ord(sign): _spell(sign) for sign in set(text) if not self._knows(sign)})
        ids = self._ids(spelt)
        if self._unknown in ids:
            lacking = "".join(sorted(sign for sign in set(spelt) if not self._knows(sign)))
            raise ModelError(f"Its tokenizer cannot read the characters {lacking[:20]!r}. Use another model.")
        return ids

    def decode(self, ids: Sequence[int]) -> str:
        """A character that the model cannot write stays visible, as `<unk>`."""
        return str(self._tokenizer.decode(list(ids), skip_special_tokens=False)).strip()

    def names(self, ids: Sequence[int]) -> list[str]:
        return [self._tokenizer.id_to_token(token) or UNKNOWN for token in ids]

    def check_language(self, text: str) -> None:
        """Raise `ModelError` if much of any paragraph is foreign, however long the others are."""
        for paragraph in unicodedata.normalize("NFC", text).split("\n\n"):
            if paragraph.isascii():
                continue
            foreign = [word for phrase in _PHRASE_END.split(paragraph) for word in self._foreign_words(phrase)]
            letters = _weight(foreign)
            if foreign and letters >= min(MOST_FOREIGN_LETTERS, MOST_FOREIGN_SHARE * _weight(_WORD.findall(paragraph))):
                raise ModelError(
                    f"Its tokenizer does not know the language or script of {' '.join(foreign)[:60]!r}, so an "
                    "answer would be a guess. Ask in English, or use a model that reads this language."
                )

    def looks_foreign(self, text: str) -> bool:
        """Whether a paragraph is mostly words that the tokenizer lacks, though it may know every letter."""
        paragraphs = ([word for word in _WORD.findall(part) if _is_common(word)] for part in text.split("\n\n"))
        return any(len(words) >= 6 and self._in_pieces(words) for words in paragraphs)

    def _foreign_words(self, phrase: str) -> Iterator[str]:
        words = _WORD.findall(phrase)
        damaged = {word for word in words if not all(map(self._knows, word))}
        # T5 knows some Cyrillic letters and no Cyrillic word, so known letters do not make a script known.
        other_script = {
            word for word in words if _in_other_script(word) and (word in damaged or len(self._ids(word)) > 1)
        }
        accented = {word for word in damaged - other_script if not _is_symbol(word)}
        rest = [word for word in words if word not in damaged and _is_common(word)]
        # An accent alone says little: "Zoë is naïve" is English. The words around it tell.
        if accented and (self._in_pieces(rest) if rest else any(word.islower() for word in accented)):
            yield from words
        else:
            yield from (word for word in words if word in other_script)

    def _in_pieces(self, words: Sequence[str]) -> bool:
        """Most English words are one token. Few are, in a language that the tokenizer was not made for."""
        return 3 * sum(len(self._ids(word)) == 1 for word in words) <= len(words)

    def _knows(self, sign: str) -> bool:
        if sign not in self._known:
            self._known[sign] = unicodedata.category(sign) != "Cs" and self._unknown not in self._ids(sign)
        return self._known[sign]

    def _ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)


def _is_common(word: str) -> bool:
    """Names are rare words in any language, so they say nothing about which one it is."""
    return word.islower() and len(word) > 1


def _is_symbol(word: str) -> bool:
    """One Greek letter, as in "α" or "µm", or one that is a sign, as in "º"."""
    odd = [sign for sign in word if not sign.isascii()]
    return len(odd) == 1 and (odd[0] in "ªºʼ" or unicodedata.name(odd[0], "").startswith(("GREEK", "MICRO")))


def _in_other_script(word: str) -> bool:
    names = (unicodedata.name(sign, "") for sign in unicodedata.normalize("NFKC", word) if sign.isalpha())
    return not _is_symbol(word) and not all("LATIN" in name for name in names)


def _weight(words: Sequence[str]) -> int:
    """Letters. One of a script without case, such as Chinese, says as much as two."""
    return sum(2 if unicodedata.category(sign) == "Lo" else 1 for word in words for sign in word)


def _spell(sign: str) -> str:
    if sign in _STAND_INS:
        return _STAND_INS[sign]
    name = unicodedata.name(sign, f"U+{ord(sign):04X}")
    if sign.isspace():
        return " "
    if unicodedata.category(sign) in ("Cc", "Cf") or name.startswith("VARIATION SELECTOR"):
        return ""
    if sign.isdecimal():
        return str(int(sign))
    bare = unicodedata.normalize("NFD", sign)[0]
    if bare.isascii() and bare.isalpha():
        return bare
    return f" {re.split('LETTER |IDEOGRAPH-|SYLLABLE ', name)[-1].removesuffix(' SIGN').lower()} "
