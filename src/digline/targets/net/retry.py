"""When to try a failed request again."""

import random

from digline.targets.net.error_replies import Kind
from digline.targets.net.failures import ModelError

_TRIES: dict[Kind, int] = {"throttled": 9, "starting": 9, "transient": 6, "unreachable": 4, "timeout": 3}
_PASS_WITH_TIME = ("throttled", "starting")
_MOST_TRIES = 14
_LONGEST_WAIT = 120.0
_PATIENCE = 180.0
"""Seconds that a call waits on a host that answers nobody. It outlasts a quota of one minute."""
_MOST_WAITING = 900.0
"""Seconds that a throttled call waits in all, while others are answered."""

_jitter = random.Random()  # Its own generator, so that a user's seeded one is left alone.


class Retries:
    """One call's allowance. While the endpoint is answering other calls, a failure is bad luck and does not use it
    up. A call that is not `idempotent` is repeated only if it was never served."""

    def __init__(self, answered: int, idempotent: bool) -> None:
        self.tries = 0
        self._idempotent = idempotent
        self._answered = answered
        self._counted = 0
        self._waited = 0.0
        self._waited_unanswered = 0.0

    def after(self, error: ModelError, answered: int) -> float | ModelError:
        """The seconds to wait before the next try, or the error to give up with.
        `answered` is how many calls the endpoint has answered so far."""
        self.tries += 1
        others_were_answered, self._answered = answered != self._answered, answered
        if others_were_answered:
            self._waited_unanswered = 0.0
        if not others_were_answered or error.kind == "timeout":
            self._counted += 1
        if not self._may_repeat(error) or self._is_used_up(error):
            return error
        delay = self._delay(error)
        if (error.retry_after or 0) > _LONGEST_WAIT:
            return error.meaning("fatal", f"It asks for a wait of {error.retry_after:.0f} s.")
        if self._waited_unanswered + delay > _PATIENCE:
            cause = "that the model loads" if error.kind == "starting" else "its rate limit or quota"
            return error.meaning(
                "fatal",
                f"It has answered nothing for {self._waited_unanswered:.0f} s, and would have to be left for "
                f"{delay:.0f} s more. Check {cause}, and then resume the run.",
            )
        self._waited += delay
        self._waited_unanswered += delay
        return delay

    def _may_repeat(self, error: ModelError) -> bool:
        unserved = error.kind in ("unreachable", *_PASS_WITH_TIME) or error.status == 503
        return error.kind in _TRIES and (self._idempotent or unserved)

    def _is_used_up(self, error: ModelError) -> bool:
        if error.kind not in _PASS_WITH_TIME:
            return self._counted >= _TRIES[error.kind] or self.tries >= _MOST_TRIES
        # A quota passes with time, however many tries that takes. A host that says "at once" is not waiting for one.
        if error.retry_after == 0 and self._counted >= _TRIES[error.kind]:
            return True
        return self._waited > _MOST_WAITING

    def _delay(self, error: ModelError) -> float:
        longest = 16 if error.kind in _PASS_WITH_TIME else 4
        backoff = min(longest, 0.125 * 2.0 ** min(self.tries, 8)) * _jitter.uniform(0.5, 1)
        if error.retry_after is None:
            return backoff
        asked = error.retry_after + _jitter.uniform(0, 0.05 * self.tries)
        return asked if self.tries < _MOST_TRIES else max(asked, backoff)
