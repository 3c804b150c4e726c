"""The ledger, which holds a run's limits and bill, and the slot of each call in it. Both live on the one loop."""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

from digline.calls._account import Account
from digline.calls._functions import Functions
from digline.calls._hosts import Host, Perimeter
from digline.calls._limiter import Limiter
from digline.calls._planted import Planted
from digline.calls.journal.record import Call, Contact, Entry, Lost, Seen, Sent, Side, Unserved, Void
from digline.calls.journal.saved import SavedCalls
from digline.core.values import Bill, NotRun, PerimeterRecord

if TYPE_CHECKING:
    from digline.calls.journal.cache import Cache


Keys = tuple[str, str]
"""A reply's journal key and cache key."""

_MOST_WITHOUT_A_PRICE = 3
"""How many requests may go unanswered under a cost limit before any reply has shown what one costs."""


class CallFailed(Exception):
    """A model call gave no reply to use."""


class Stopped(CallFailed, NotRun):
    """The run is ending early, so this call was not made."""


@dataclass(eq=False)
class Ledger:
    """`write` receives every entry as it is made. `spent_elsewhere` counts towards `max_cost` and not the bill: it is
    what other targets or workers have spent, or what is set aside for them."""

    concurrency: int = 16
    perimeter: Perimeter = field(default_factory=Perimeter)
    write: Callable[[Entry], None] | None = None
    cache: "Cache | None" = None
    max_cost: float | None = None
    spent_elsewhere: float = 0.0
    limiters: dict[object, Limiter] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.journalled = self.write is not None
        self.hosts: set[str] = set()
        self.requests: Counter[Host] = Counter()
        self.seen: list[PerimeterRecord] = []
        self.stages_seen: Counter[str | None] = Counter()
        self.resolved: defaultdict[str, set[str]] = defaultdict(set)
        self.warnings: dict[str, bool] = {}
        """Each warning, and whether it came only from judging."""
        self.uninspected: dict[str, None] = {}
        self.saved = SavedCalls()
        self.reused = 0
        self.answered = 0
        self.cache_hits = 0
        self.lost_lines = 0
        self.has_other_calls = False
        """Whether the user's code was seen to make calls that are not on the bill."""
        self.before_a_reply: Callable[[], None] | None = None
        """Enters what must be in the journal before a reply is, since a resumed run would not meet it again."""
        self.stopped: str | None = None
        self.reached_cost_limit = False
        self.functions = Functions()
        self.planted = Planted()
        self._stopping = asyncio.Event()
        self._released = asyncio.Event()
        self._accounts = {"target": Account(), "judge": Account(), "user": Account()}
        self._unanswered_before = dict.fromkeys(self._accounts, 0)

    @property
    def bill(self) -> Bill:
        return Bill(**{side: account.spend() for side, account in self._accounts.items()})

    @property
    def spent(self) -> float:
        return self.spent_elsewhere + self.spent_here

    @property
    def spent_here(self) -> float:
        """What counts against the cost limit, which unanswered requests do too."""
        return sum(account.most_usd for account in self._accounts.values())

    @property
    def has_calls(self) -> bool:
        return any(account.calls for account in self._accounts.values())

    @property
    def has_kept_replies(self) -> bool:
        """Whether a call may be answered from an earlier attempt's journal, or from the cache."""
        return bool(self.saved) or self.cache is not None

    def restore(self, entries: Iterable[Entry]) -> None:
        """Take on an earlier attempt's bill and hosts, and keep its replies for reuse."""
        for entry in entries:
            self._count(entry)
            if isinstance(entry, Void):
                self.saved.pop(entry.void, None)
            elif isinstance(entry, Call) and entry.reply is not None:
                self.saved[entry.key] = entry
        self._unanswered_before = {side: account.unanswered for side, account in self._accounts.items()}
        if self.lost_lines:
            self.warn(
                f"The journal has damaged or missing lines ({self.lost_lines:,}). Their calls were made again, and "
                "the first requests are on the bill as unanswered."
            )

    def enter(self, entry: Entry) -> None:
        if self.before_a_reply is not None and isinstance(entry, Call):
            self.before_a_reply()
        self._count(entry)
        if self.write is not None:
            try:
                self.write(entry)
            except OSError as error:
                self.write = None
                self.stop(f"The journal cannot be written ({error.strerror or error}), so no more calls were made.")

    def _count(self, entry: Entry) -> None:
        if isinstance(entry, Sent):
            self._accounts[entry.sent].add_request(entry)
        elif isinstance(entry, Unserved):
            self._accounts[entry.unserved].unsettled -= 1
        elif isinstance(entry, Lost):
            self.lost_lines += entry.lost
        elif isinstance(entry, Contact):
            self.hosts.add(entry.host)
        elif isinstance(entry, Seen):
            self.seen.append(entry.perimeter)
            self.stages_seen[entry.stage] += 1
        elif isinstance(entry, Call) and not entry.cached:
            self._accounts[entry.side].add_call(entry)
            self.answered += bool(entry.calls or entry.reply)

    def with_cache(self, action: "Callable[[Cache], Any]") -> Any:
        """A cache that fails is given up, since it must not cost a reply that was paid for."""
        try:
            return self.cache and action(self.cache)
        except OSError as error:
            self.cache = None
            self.warn(f"The run went on without --cache, because {error}.")

    def withholds(self, tool: str) -> bool:
        """Whether a tool of this name must not be run."""
        return tool in self.planted.withheld_tools

    def has_money_left(self, after: float = 0.0) -> bool:
        """Whether any of the limit would be left once `after` is spent too. A sum's rounding error is not money."""
        return self.max_cost is None or self.spent + after < self.max_cost - 1e-12

    def admit(self, route: Sequence[Host] = ()) -> None:
        """Raise `Stopped` if no call may start, and otherwise note the hosts that one is about to reach."""
        if not self.has_money_left():
            self.reached_cost_limit = self.reached_cost_limit or not self.stopped
            self.stop(f"The cost limit of ${self.max_cost:g} was reached.")
        for host in () if self.stopped else route:
            if str(host) not in self.hosts:
                self.enter(Contact(str(host)))
        if self.stopped:
            raise Stopped(self.stopped)
        for host in route:
            self.requests[host] += 1

    async def send(self, request: Sent, route: Sequence[Host] = ()) -> "InFlight":
        """Wait until the cost limit has room for a request, and journal it. Send it within the result's `with` block.

        Raises `Stopped` if it must not be sent.
        """
        if (function := FUNCTION_CALL.get()) is not None:
            function.withdraw()
        while not self.has_room(request.sent):
            self._released.clear()
            await self._released.wait()
        self.admit(route)
        await self.announce(request)
        return InFlight(self, request.sent)

    async def announce(self, entry: Sent | Call) -> None:
        """Return once the journal has an entry that must precede a request or a tool's work, or raise `Stopped`."""
        self.begin(entry)

    def begin(self, entry: Sent | Call) -> None:
        """As `announce`, in the process that keeps the journal."""
        if isinstance(entry, Sent) and self.max_cost is not None:
            account = self._accounts[entry.sent]
            unanswered = account.unanswered - self._unanswered_before[entry.sent]
            if account.has_no_price_yet and unanswered >= _MOST_WITHOUT_A_PRICE:
                self.stop(f"{unanswered} requests got no reply to show their cost, so the cost limit cannot be kept.")
        self.admit()
        self.enter(entry)
        if self.stopped:  # The journal could not take it.
            if isinstance(entry, Sent):
                self._count(Unserved(entry.sent))
            raise Stopped(self.stopped)
        if isinstance(entry, Sent):
            self._accounts[entry.sent].in_flight += 1

    def has_room(self, side: Side) -> bool:
        """Whether a request can be admitted or refused now, without waiting to see what those in flight cost."""
        if self.max_cost is None or self.stopped:
            return True
        if self._accounts[side].in_flight and self._accounts[side].has_no_price_yet:
            return False
        reserved = sum(account.in_flight * (account.dearest or 0.0) for account in self._accounts.values())
        return not reserved or self.has_money_left(after=reserved)

    def release(self, side: Side) -> None:
        """A request is no longer in flight, whatever came of it."""
        self._accounts[side].in_flight -= 1
        self._released.set()

    def limiter(self, endpoint: object, most: int | None = None) -> Limiter:
        if endpoint not in self.limiters:
            self.limiters[endpoint] = Limiter(min(self.concurrency, most or self.concurrency))
        return self.limiters[endpoint]

    def warn(self, message: str) -> None:
        """Tell the run's readers something. Redaction keeps it, so it must quote no case, answer or server."""
        slot = SLOT.get()
        self.add_warnings({message: slot is not None and slot.side == "judge"})

    def add_warnings(self, warnings: Mapping[str, bool]) -> None:
        for message, is_from_judging in warnings.items():
            self.warnings[message] = is_from_judging and self.warnings.get(message, True)

    def note_function(self, name: str) -> None:
        """Record that the user's own code takes part in the run. It may start threads, and call models from them."""
        self.uninspected[name] = None
        WATCHING.add(self)

    def stop(self, reason: str) -> None:
        """Start no more calls. Those in flight finish, since they are paid for. The first reason stands."""
        self.stopped = self.stopped or reason
        self._stopping.set()

    async def pause(self, seconds: float) -> None:
        """Sleep, unless the run stops first."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._stopping.wait()


@dataclass(slots=True)
class InFlight:
    """A request, for the length of a `with` block. Enter its `Call` straight after, with no `await` between."""

    ledger: Ledger
    side: Side
    is_withdrawn: bool = False
    _is_released: bool = False

    def __enter__(self) -> "InFlight":
        return self

    def __exit__(self, *error: object) -> None:
        if not self._is_released:
            self._is_released = True
            self.ledger.release(self.side)

    def withdraw(self) -> None:
        """Take it off the bill, since it is known to have cost nothing. After its block, this does nothing."""
        if not self._is_released:
            self.is_withdrawn = True
            self.ledger.enter(Unserved(self.side))
            self.__exit__()


@dataclass(slots=True)
class Slot:
    """One target's turn or one judging. `draw` is the sample and repeat numbers, which keep repeats independent.

    `costs` has the price of each reply that it used, fresh or not, and `None` where that is unknown.
    `revision` is the actor's, so that a tool's result or a service's reply is not reused once that has changed.
    """

    ledger: Ledger
    case: str = ""
    side: Side = "target"
    step: str = ""
    draw: tuple[int, ...] = ()
    used: list[Keys] = field(default_factory=list)
    costs: list[float | None] = field(default_factory=list)
    hit_cache: bool = False
    has_replayed: bool = False
    may_cache: bool = True
    revision: str = ""
    role_replies: list[Any] = field(default_factory=list)
    _asked: list[str] = field(default_factory=list)

    def keys(self, request: str, *, peek: bool = False) -> Keys:
        """The keys of a request's fingerprint. Asking again gives a new pair."""
        shared = f"{request}/{'.'.join(map(str, self.draw))}/{self._asked.count(request)}"
        if not peek:
            self._asked.append(request)
        place = f"{shared}/{self.side}/{self.step}/{self.case}".encode(errors="backslashreplace")
        return blake2b(place, digest_size=12).hexdigest(), shared

    def recall(self, key: str) -> Call | None:
        """The reply that an earlier attempt at this run got."""
        call = self.ledger.saved.pop(key, None)
        if call is not None:
            self.has_replayed = True
            self.ledger.reused += 1
            self.ledger.cache_hits += call.cached
            self.hit_cache |= call.cached
        return call

    def void(self, *keys: Keys) -> None:
        for key, shared in keys:
            self.ledger.enter(Void(key, self.case))
            self.ledger.with_cache(lambda cache, shared=shared: cache.drop(shared))  # type: ignore[misc]


SLOT: ContextVar[Slot | None] = ContextVar("digline_slot", default=None)

FUNCTION_CALL: ContextVar[InFlight | None] = ContextVar("digline_function_call", default=None)
"""The call of the user's function that is running. Once that asks a model, those requests are billed in its place."""

WATCHING: set[Ledger] = set()
"""The runs that are calling the user's functions. A thread that one of those starts does not inherit its slot."""

_DIRECT_LIMITERS: dict[object, Limiter] = {}


class _Direct(Ledger):
    """For a call made outside a run, which has no summary to carry a warning."""

    def admit(self, route: Sequence[Host] = ()) -> None:
        for ledger in WATCHING:
            ledger.has_other_calls = True
            ledger.perimeter.check("A call from another thread, during a run,", route)
            ledger.admit(route)
            ledger.warn(
                "The bill and the journal leave out model calls that were made from threads of your own. "
                "Start those with `contextvars.copy_context().run`."
            )

    def withholds(self, tool: str) -> bool:
        return any(ledger.withholds(tool) for ledger in tuple(WATCHING))

    def note_function(self, name: str) -> None:
        pass

    def warn(self, message: str) -> None:
        logging.getLogger("digline").warning(message)


def current_slot() -> Slot:
    """The running case's slot. A call made outside a run gets one that stores nothing."""
    return SLOT.get() or Slot(_Direct(concurrency=256, limiters=_DIRECT_LIMITERS))
