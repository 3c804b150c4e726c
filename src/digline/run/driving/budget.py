"""Keeping to a cost limit: within one run, and between the targets that share it."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from digline.calls import Ledger


class Pacer:
    """Keeps no more samples in flight than the money that is left would pay for, judging by those that have ended.

    The ledger admits single requests. Without this, the money could all go on answers, and leave none to judge them.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._in_flight = 0
        self._ended = 0
        self._room = asyncio.Condition()

    @asynccontextmanager
    async def sample(self) -> AsyncIterator[None]:
        async with self._room:
            await self._room.wait_for(self._has_room)
            self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1
            self._ended += 1
            async with self._room:
                self._room.notify_all()

    def _has_room(self) -> bool:
        ledger = self._ledger
        if not self._in_flight or ledger.stopped:
            return True
        if not self._ended:
            return False
        each = ledger.spent_here / self._ended
        return ledger.has_money_left(after=self._in_flight * each)


def equal_share(max_cost: float, finished: Sequence[float], unfinished: Sequence[float]) -> float:
    """The most that each unfinished target may have spent, given what every target has spent so far.

    What the finished ones left is shared equally. One that is over its share already takes that from the others.
    """
    left, sharing = max_cost - sum(finished), sorted(unfinished)
    while len(sharing) > 1 and sharing[-1] > left / len(sharing):
        left -= sharing.pop()
    return left / len(sharing)
