"""The replies of a run's earlier attempts, which stay in the journal until they are needed."""

from collections.abc import Iterator, MutableMapping
from dataclasses import fields
from typing import Protocol

from digline.calls.journal.record import Call

_FIELDS = [field.name for field in fields(Call)]


class CallSource(Protocol):
    def call_at(self, offset: int) -> Call: ...


class Replayed(Call):
    """A call that was read from a journal, and can be read from it again at `offset`."""

    __slots__ = ("offset", "source")
    source: CallSource
    offset: int

    @classmethod
    def of(cls, call: Call, source: CallSource, offset: int) -> "Replayed":
        replayed = cls(*(getattr(call, name) for name in _FIELDS))
        replayed.source, replayed.offset = source, offset
        return replayed


class SavedCalls(MutableMapping[str, Call]):
    """Calls by key. Of one that came from the run's journal, only its place there is held in memory."""

    def __init__(self) -> None:
        self._calls: dict[str, Call | int] = {}
        self._source: CallSource | None = None

    def __setitem__(self, key: str, call: Call) -> None:
        if isinstance(call, Replayed) and self._source in (None, call.source):
            self._source, self._calls[key] = call.source, call.offset
        else:
            self._calls[key] = call

    def __getitem__(self, key: str) -> Call:
        found = self._calls[key]
        if isinstance(found, Call):
            return found
        assert self._source is not None
        return self._source.call_at(found)

    def __delitem__(self, key: str) -> None:
        del self._calls[key]

    def __contains__(self, key: object) -> bool:
        return key in self._calls

    def __iter__(self) -> Iterator[str]:
        return iter(self._calls)

    def __len__(self) -> int:
        return len(self._calls)
