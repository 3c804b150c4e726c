"""How many requests one endpoint has in flight, and how often one starts."""

import asyncio
from collections import deque
from time import monotonic
from typing import Protocol

_FIRST_PATIENCE = 16
_MOST_PATIENCE = 256


class _Run(Protocol):
    async def pause(self, seconds: float) -> None: ...

    def admit(self) -> None: ...


class Pace:
    """Spaces an endpoint's requests evenly. Time that goes unused is not saved up for a burst."""

    def __init__(self) -> None:
        self._seconds_per_request = self._seconds_per_token = 0.0
        self._next_request = self._next_tokens = 0.0
        self._underestimate = 0
        self._held_until: dict[str, float] = {}
        self._turn = asyncio.Lock()

    @property
    def counts_tokens(self) -> bool:
        """Whether there is a limit on tokens, so that requests must be measured."""
        return self._seconds_per_token > 0

    def lower_to(self, requests_per_minute: float | None, tokens_per_minute: float | None) -> None:
        """The lowest rate that any role has given holds for all of them."""
        if requests_per_minute:
            self._seconds_per_request = max(self._seconds_per_request, 60 / requests_per_minute)
        if tokens_per_minute:
            self._seconds_per_token = max(self._seconds_per_token, 60 / tokens_per_minute)

    def hold(self, model: str, seconds: float) -> None:
        """The host says that a model's quota is used up. Its other models have quotas of their own."""
        self._held_until[model] = monotonic() + seconds

    async def wait(self, run: _Run, model: str, estimate: int) -> int:
        """Wait for the turn of a request of about `estimate` tokens, and return how many were reserved for it."""
        if model in self._held_until and (wait := self._held_until[model] - monotonic()) > 0:
            await run.pause(wait)
        if not self._seconds_per_request and not self._seconds_per_token:
            return 0
        async with self._turn:
            while (wait := max(self._next_request, self._next_tokens) - monotonic()) > 0:
                run.admit()
                await run.pause(min(wait, 1))  # In steps, since a call that ends may give tokens back.
            reserved, now = estimate + self._underestimate, monotonic()
            self._next_request = now + self._seconds_per_request
            self._next_tokens = now + reserved * self._seconds_per_token
            return reserved

    def settle(self, estimate: int, reserved: int, used: int | None) -> None:
        """Correct a reservation by what the call really used, and expect the next call to be like it."""
        if used is not None:
            self._next_tokens += (used - reserved) * self._seconds_per_token
            self._underestimate = max(0, used - estimate)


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
        self.pace = Pace()
        self.answered = 0
        self.given_up = 0
        """Calls that were forbidden or ran out of retries since the last answer."""

    def lower_to(self, ceiling: int) -> None:
        """The lowest ceiling that any role has given holds for all of them, whichever came first."""
        self._ceiling = min(self._ceiling, ceiling)
        self._limit = min(self._limit, ceiling)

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
        """A call was answered. After enough of those in a row, the limit climbs."""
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
        """A call was refused with 429. Say so before leaving the limiter, since that call counts as in flight."""
        self._refusals += 1
        if self._refusals < 2:
            return
        if self._step == 1:
            self._patience = min(4 * self._patience, _MOST_PATIENCE)
        self._limit = max(1, min(self._limit, self._active - 1))
        self._step = self._since_change = 0
