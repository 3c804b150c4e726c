"""Splitting an answer into the sentences that may be claims."""

import re


def sentences(text: str) -> list[str]:
    """In any script, without list markers or pieces that have no word."""
    from sentencex import segment

    lines = [re.sub(r"^\s*(?:[-*•#>]+|\d{1,3}[.)])\s+", "", line) for line in text.splitlines()]
    pieces = [piece.strip() for line in lines for piece in segment("en", line)]
    return [piece for piece in pieces if re.search(r"\w", piece)]
