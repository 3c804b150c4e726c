"""When to try a failed request again."""

import random

from digline.targets._net.failures import Kind, ModelError

_TRIES: dict[Kind, int] = {"throttled": 9, "transient": 6, "unreachable": 4, "timeout": 3}
_MOST_TRIES = 14
LONGEST_WAIT = 120.0

_jitter = random.Random()  # Its own generator, so that a user's seeded one is left alone.


class Retries:
    """One call's allowance. While the endpoint is answering other calls, a failure is bad luck and
    does not use it up."""

    def __init__(self, answered: int) -> None:
        self.tries = 0
        self._counted = 0
        self._answered = answered

    def delay(self, error: ModelError, answered: int) -> float | None:
        """Seconds to wait, or `None` to give up. `answered` is how many calls the endpoint has answered so far."""
        self.tries += 1
        self._counted += answered == self._answered or error.kind == "timeout"
        self._answered = answered
        if error.kind not in _TRIES or self._counted >= _TRIES[error.kind] or self.tries >= _MOST_TRIES:
            return None
        if error.retry_after is not None:
            return error.retry_after + _jitter.uniform(0, 0.05 * self.tries)
        longest = 16 if error.kind == "throttled" else 4
        return min(longest, 0.125 * 2.0**self.tries) * _jitter.uniform(0.5, 1)
