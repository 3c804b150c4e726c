"""How many requests one endpoint has in flight."""

import asyncio
from collections import deque

_FIRST_PATIENCE = 16
_MOST_PATIENCE = 256


class Limiter:
    """Falls to what the endpoint admits when it answers 429, and climbs back to `ceiling`.

    A full endpoint refuses at once, so the next request in line is refused too. Two refusals with no
    answer between them therefore mean "full", and a lone one is noise. Each climb that is refused costs
    a `Retry-After`, so it quadruples the wait for the next; each that holds doubles the step.
    """

    def __init__(self, ceiling: int) -> None:
        self._ceiling = self._limit = ceiling
        self._active = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._refusals = 0
        self._since_change = 0
        self._step = 0
        self._patience = _FIRST_PATIENCE
        self.answered = 0
        self.given_up = 0
        """Calls that ran out of retries since the last answer."""

    async def __aenter__(self) -> None:
        if self._active < self._limit and not self._waiting:
            self._active += 1
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                await self.__aexit__()
            raise

    async def __aexit__(self, *error: object) -> None:
        self._active -= 1
        while self._waiting and self._active < self._limit:
            turn = self._waiting.popleft()
            if not turn.cancelled():
                self._active += 1
                turn.set_result(None)

    def succeeded(self) -> None:
        self.answered += 1
        self._refusals = self.given_up = 0
        self._since_change += 1
        rounds = 2 if self._step else self._patience
        if self._since_change < rounds * self._limit:
            return
        if self._step:
            self._patience = _FIRST_PATIENCE
        self._step = min(2 * self._step or 1, self._ceiling - self._limit)
        self._limit += self._step
        self._since_change = 0

    def refused(self) -> None:
        """Call this before leaving the limiter."""
        self._refusals += 1
        if self._refusals < 2:
            return
        if self._step == 1:
            self._patience = min(4 * self._patience, _MOST_PATIENCE)
        self._limit = max(1, min(self._limit, self._active - 1))
        self._step = self._since_change = 0
