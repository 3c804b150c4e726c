"""The lines of a journal. A run's bill and hosts are sums of these."""

from dataclasses import dataclass
from typing import Any, Literal

from digline.core.values import PerimeterRecord

Side = Literal["target", "judge", "user"]

TOOL_STARTED = {"started": True}
"""The `reply` of a tool's call, which is voided once its outcome is in the journal."""


@dataclass(slots=True)
class Sent:
    """A request of this side is about to be sent. It is unanswered until a `Call` or an `Unserved` follows.

    `usd` is its price, where that is known beforehand.
    """

    sent: Side
    usd: float | None = None


@dataclass(slots=True)
class Unserved:
    """A request of this side was refused or never arrived, and so cost nothing."""

    unserved: Side


@dataclass(slots=True)
class Call:
    """One answered call. `key` names the request and its place in the run; `reply` is what a resumed run reuses.

    With no `calls`, it only adds to the bill. `priced` then says that it gives a price to a call that had none.
    """

    key: str
    case: str
    side: Side
    reply: Any = None
    usd: float | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    calls: int = 1
    cached: bool = False
    priced: bool = False
    cached_tokens: int = 0


@dataclass(slots=True)
class Contact:
    """A host is about to receive its first request."""

    host: str


@dataclass(slots=True)
class Void:
    """A reply proved unusable, or a tool that started has ended. It stays on the bill and is never reused."""

    void: str
    case: str


@dataclass(slots=True)
class Seen:
    """What the watch saw at the perimeter. A run's record is all of these, merged.

    `stage` marks the first and the last entry of an attempt, or of a worker's share of one. The last has the counts.
    """

    perimeter: PerimeterRecord
    stage: Literal["start", "end"] | None = None


@dataclass(slots=True)
class Lost:
    """This many earlier lines of the journal were damaged or are missing."""

    lost: int


Entry = Call | Sent | Unserved | Contact | Void | Seen | Lost
