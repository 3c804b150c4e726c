"""Folds a reply and its options to one plain form, so that they can be compared."""

import re
import unicodedata
from collections.abc import Callable

# A character that continues a word: vowel signs do, and characters of scripts without spaces do not.
# Wider ranges, or ignoring case in them, would make every pattern that uses this slow to compile.
WORD = r"(?-i:[0-9A-Za-z_\xc0-\u0963\u1e00-\u1fff])"

_INVISIBLE = re.compile(r"[\xad\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0e\ufe0f\ufeff]")
_PUNCTUATION = str.maketrans("‘’‚“”„«»−‐、،؛।۔【】「」『』", '\'\'\'"""""--,,;..[]""""')
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
# Upper case loses the dot of i and the Greek accent, and Arabic and Hebrew vowel points are optional.
_LETTERS = str.maketrans("ıάέήίόύώ", "iαεηιουω", "".join(map(chr, [*range(0x64B, 0x653), *range(0x5B0, 0x5BE)])))
_MARKUP = re.compile(
    r"<\|\w{1,30}\|>|<(?:end_of_turn|eos|turn\|)>|</s>$"
    r"|</?(?:(?:final_?)?answer|choice|response|result|output|solution|verdict|strong|em|code|br)>"
    r"|<([bipu])>(?=[^<]*+</\1>)|</[bipu]>"
    r"|\\(?:boxed|fbox|text(?:bf|it|rm|tt|sf)?|math(?:bf|it|rm|tt|sf)|displaystyle|left|right|quad)\b"
    r"|\\[()\[\],;! ]|(?<!\w)_++|(?<!_)_++(?!\w)",
    re.IGNORECASE,
)
_BOLD = re.compile(r"\*\*([^*]++\*??)\*\*(?!\*)")
_ESCAPE = re.compile(r"\\(?=[_#%&$*.])")
_SLICE = 256

DECORATION = "*`${}"


def fold_form(text: str) -> str:
    """Remove the differences between ways of encoding the same characters."""
    if text.isascii():
        return text
    text = _INVISIBLE.sub("", text)
    # Normalising is quadratic in a run of combining marks, so the runs are kept short.
    slices = (unicodedata.normalize("NFKC", text[i : i + _SLICE]) for i in range(0, len(text), _SLICE))
    return _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), "".join(slices)).translate(_PUNCTUATION)


def fold_case(text: str) -> str:
    """As `fold_form`, and ignore case."""
    return fold_form(text).casefold().replace("i\u0307", "i")


def fold_letters(text: str) -> str:
    """As `fold_case`, and ignore the marks that capitals or everyday spelling leave out."""
    return fold_case(text).translate(_LETTERS)


FOLDS: tuple[Callable[[str], str], ...] = (fold_letters, fold_case, fold_form, str)
"""From the most forgiving to the least."""


def strip_markup(text: str, decoration: str) -> str:
    """Remove markdown, LaTeX, tags and the `decoration` characters, and leave single spaces."""
    # Markup becomes a space, or `1*2` would read as 12.
    text = _BOLD.sub(r" \1 ", _MARKUP.sub(" ", _ESCAPE.sub("", text)))
    for character in decoration:
        text = text.replace(character, " ")
    return " ".join(text.split())
