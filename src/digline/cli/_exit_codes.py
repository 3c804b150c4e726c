"""What the command exits with."""

from collections.abc import Iterable
from typing import Any

FINE, FAILED, UNJUDGED, REFUSED, INTERRUPTED = 0, 1, 2, 64, 130


def exit_code(subjects: Iterable[Any]) -> int:
    """That of these runs or comparisons together."""
    from digline.report import status_of

    return {"pass": FINE, "fail": FAILED, "error": UNJUDGED}[status_of(subjects)]
