"""Names as people type them: in any letter case, with any spacing, sometimes misspelt."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_GAPS = re.compile(r"[\s_-]+")


def folded(text: str) -> str:
    """What two spellings of one keyword have in common."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def id_text(given: object) -> str:
    """What two spellings of one id have in common. Letter case counts."""
    return unicodedata.normalize("NFC", "" if given is None else str(given).strip())


@lru_cache(maxsize=1024)
def column_name(heading: str) -> str:
    """`Test Prompt` and `test-prompt` are `test_prompt`."""
    return _GAPS.sub("_", unicodedata.normalize("NFKC", heading).strip().lower())


def misspelt(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is clearly meant to be, if any."""
    from rapidfuzz.distance import OSA

    name = column_name(name)
    for candidate in sorted(known):
        # Two edits turn a short word into another real one: severity into security.
        edits = 2 if len(candidate) > 8 else 1 if len(candidate) > 4 else 0
        if name[:1] == candidate[0] and OSA.distance(name, candidate, score_cutoff=edits) <= edits:
            return candidate
    return None
