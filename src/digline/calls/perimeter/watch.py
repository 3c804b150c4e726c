"""Watching connections from inside the process: each run's `Watch`, and the `Process` that hands events to them."""

import errno
import os
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, NamedTuple

from digline.calls._hosts import Perimeter
from digline.calls._ledger import SLOT
from digline.calls.perimeter import sockets
from digline.calls.perimeter.events import Event, EventLog, Purpose, Rules, host_of
from digline.calls.perimeter.hooks import Hooks
from digline.calls.perimeter.record import OTHERS, label, record_of
from digline.calls.perimeter.sockets import Connection
from digline.core.values import BlindSpot, PerimeterRecord, blind_spot

_MOST_EVENTS = 10_000
_SAMPLE_SECONDS = 0.05
_SAMPLING_SHARE = 0.01
"""Samples are spaced so that they take at most this share of a processor."""

_host_of = lru_cache(maxsize=1024)(host_of)


class Scope(NamedTuple):
    """The watches, the need and the case that the current code belongs to. `unwatched` marks a watch's own work."""

    watches: tuple["Watch", ...] = ()
    need: Purpose | None = None
    case: str = ""
    unwatched: bool = False


class Need(NamedTuple):
    """A need of digline's own that is in progress. With `hosts`, it is for those alone."""

    purpose: Purpose
    hosts: Perimeter | None


SCOPE: ContextVar[Scope] = ContextVar("digline_scope", default=Scope())  # noqa: B039 - a tuple is immutable


@contextmanager
def scoped(scope: Scope) -> Iterator[None]:
    token = SCOPE.set(scope)
    try:
        yield
    finally:
        SCOPE.reset(token)


def current_case() -> str:
    slot = SLOT.get()
    return slot.case if slot else SCOPE.get().case


class Blocked(PermissionError):
    """Raised in the code that tried to leave an enforced perimeter. Clients take it for a failed connection."""


class Watch:
    """Notes the connections, lookups and programs of a `with` block, and judges them once `govern` is called.

    Attributes:
        seal: Under a seal, calls a method of its supervisor's `Gatekeeper`, which is given the same perimeter.
        rules: What `govern` set.
        on_event: Is given a record of each new thing that is blocked, outside or unobserved, as it happens and in
            whichever thread, so that it can be stored at once. `take` reports the same things again.
    """

    def __init__(self, log: EventLog | None = None, seal: Callable[..., None] | None = None) -> None:
        """`log` is where the seal and forked processes report to this watch, and where `hand_over` reports."""
        self.seal = seal
        self.rules: Rules | None = None
        self.on_event: Callable[[PerimeterRecord], None] | None = None
        self.is_open = False
        self.can_sample = True
        self.cleared: set[Connection] = set()
        """The connections on which it has allowed sending."""
        self.counted: set[Connection] = set()
        self._log = log
        self._keeper: int | None = os.getpid()
        """The process that keeps the counts. Any other writes what it sees to the log."""
        self._had_children = False
        self._events: Counter[Event] = Counter()
        self._at_start: Counter[Event] = Counter()
        self._counted_at_start: set[Connection] = set()
        self._vouched: set[str] = set()
        self._closed = threading.Event()

    def __enter__(self) -> "Watch":
        self.is_open = True
        self._token = SCOPE.set(Scope((*SCOPE.get().watches, self)))
        PROCESS.arm(self)
        return self

    def __exit__(self, *error: object) -> None:
        self.is_open = False
        self._closed.set()
        PROCESS.disarm(self)
        SCOPE.reset(self._token)

    def armed_if(self, is_needed: bool) -> AbstractContextManager[object]:
        """Its own block, or else one that leaves the process alone, where it is known that there is no perimeter."""
        return self if is_needed else nullcontext()

    def include(self, earlier: "Watch | None") -> None:
        """Take on what a watch that has closed saw, such as the import of a suite that is run later."""
        if earlier is None or earlier.is_open:
            return
        with PROCESS.lock:
            self._events.update(earlier._at_start)
            self._events.update(earlier._events)

    @property
    def is_governed(self) -> bool:
        return self.rules is not None

    def govern(self, perimeter: Perimeter, enforce: bool, allow_programs: Sequence[str] = ()) -> None:
        """Set the rules, or replace them. What has happened so far is judged by them, and is in every `take`.

        If `perimeter` has no list, the watch switches itself off.
        """
        if self.seal is not None:
            self.seal("govern", perimeter.allowed if perimeter.is_set else None, enforce)
        if not perimeter.is_set:
            self.rules = None
            PROCESS.disarm(self)
            return
        if self.rules is None:
            self._had_children = self.seal is None and sockets.has_children()
            threading.Thread(target=self._keep_sampling, name="digline-watch", daemon=True).start()
        self.rules = Rules(perimeter, enforce, allow_programs, supervised=self.seal is not None)
        self.cleared = set()
        PROCESS.arm(self)
        self._sample()
        with PROCESS.lock:
            self._at_start.update(self._events)
            self._events = Counter()
            self._counted_at_start = set(self.counted)

    def take(self) -> PerimeterRecord | None:
        """What was seen before the rules were set, and since the last `take`. `None` if there is no perimeter.

        What came before the rules is counted in the first `take` alone, so that the counts of several runs add up.
        """
        if self.rules is None:
            return None
        if self.is_open:
            self._sample()
        with PROCESS.lock:
            events = self._so_far()
            self._at_start, self._events = Counter(dict.fromkeys(self._at_start, 0)), Counter()
            self.cleared, self.counted = set(), set(self._counted_at_start)
        return self._record_of(events)

    def peek(self) -> PerimeterRecord:
        """What `take` would give, which is left for it."""
        with PROCESS.lock:
            events = self._so_far()
        return self._record_of(events)

    def hand_over(self) -> int:
        """From now on, write what is seen to the log. Gives the position there of all that no `take` has counted."""
        assert self._log is not None
        self._sample()
        with PROCESS.lock:
            self._keeper, position, left = None, self._log.position, self._so_far()
        for event in left.elements():
            self._log.append(event)
        return position

    def read_log(self) -> None:
        """Count what the seal, and forked processes, have reported."""
        if self._log is not None:
            with PROCESS.lock:
                for event in self._log.unread() if self._keeper == os.getpid() else ():
                    self._count(event, 1)

    def _so_far(self) -> Counter[Event]:
        events = self._at_start.copy()
        events.update(self._events)  # Unlike `+`, this keeps what was seen and not counted.
        return events

    def _record_of(self, events: Counter[Event]) -> PerimeterRecord:
        assert self.rules is not None
        with scoped(Scope(unwatched=True)):
            return record_of(events, self.rules, self._limits())

    def _limits(self) -> Iterator[BlindSpot]:
        if self.seal is None:
            yield blind_spot("native_code" if self.can_sample else "native_code_unlisted")
        if self.seal is None and self._log is None:
            yield blind_spot("after_the_run")
        if self._had_children:
            yield blind_spot("child_process")
        if any(
            value for name, value in os.environ.items() if name.lower() in ("http_proxy", "https_proxy", "all_proxy")
        ):
            yield blind_spot("proxy")

    def _sample(self) -> None:
        PROCESS.sample()
        self.read_log()

    def _keep_sampling(self) -> None:
        pause = _SAMPLE_SECONDS
        while not self._closed.wait(pause):
            start = time.thread_time()
            self._sample()
            pause = max(_SAMPLE_SECONDS, (time.thread_time() - start) / _SAMPLING_SHARE)

    def refuse(self, event: Event, case: str) -> Blocked | None:
        """The error with which to stop `event`, if it must be stopped."""
        rules = self.rules
        if rules is None or rules.allows(event) or not rules.enforce:
            return None
        self._count(event._replace(blocked=True, case=case), 1)
        remedy = "Name it in allow_programs" if event.kind == "program" else "Add it to the perimeter"
        return Blocked(
            errno.EACCES, f"digline's perimeter blocked {label(event, rules)}. {remedy} if it may see the data."
        )

    def note(self, event: Event, connection: Connection | None = None) -> None:
        """Count `event`, unless it is about a `connection` that is counted already."""
        with PROCESS.lock:
            if connection in self.counted:
                return
            if connection is not None:
                self.counted.add(connection)
        if self.seal is None or event.kind != "connection":
            self._count(event, 1)
            return
        self._count(event, 0)  # The seal counts connections, and does not see that a later run uses an old one.
        if self.rules is not None and event.name not in self._vouched:
            self._vouched.add(event.name)
            self.seal("vouch", self.rules.host(event).name, event.name)

    def _count(self, event: Event, times: int) -> None:
        rules = self.rules
        if self._log is not None and self._keeper != os.getpid():
            name, port = rules.host(event) if rules else (event.name, event.port)
            if times:
                self._log.append(event._replace(name=name, port=port))
            return
        with scoped(Scope(unwatched=True)):
            ordinary = not event.blocked and (rules is None or (rules.allows(event) and event.kind != "program"))
        with PROCESS.lock:
            if event not in self._events and len(self._events) >= _MOST_EVENTS:
                if event.kind == "lookup" and rules and ordinary:
                    return
                event = event._replace(case="") if ordinary else Event(event.kind, OTHERS, blocked=event.blocked)
            is_new = event not in self._events
            self._events[event] += times
        if rules and is_new and not ordinary and self.on_event:
            self.on_event(record_of({event: 1}, rules))


class Process:
    """Hands each event to the watch whose work it is. Work that is nobody's must satisfy every watch."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.needs: list[Need] = []
        self._armed: tuple[Watch, ...] = ()
        self._hooks = Hooks(self)
        self._opened: dict[int, tuple[Connection, Purpose | None]] = {}
        """By descriptor, the connections whose origin is known, and the need that each was opened for, if any."""
        self._listening: set[int] = set()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=lambda: setattr(self, "lock", threading.RLock()))

    def arm(self, watch: Watch) -> None:
        with self.lock:
            self._armed = tuple(dict.fromkeys((*self._armed, watch)))
            self._hooks.turn_on()

    def disarm(self, watch: Watch) -> None:
        with self.lock:
            self._armed = tuple(other for other in self._armed if other is not watch)
            if not self._armed:
                self._hooks.turn_off()
                self._listening.clear()

    def order(self, method: str, *arguments: object) -> None:
        """Pass an order on to the seal's supervisor, if the process is sealed."""
        for watch in self._armed:
            if watch.seal is not None:
                watch.seal(method, *arguments)

    def _watches(self) -> list[Watch]:
        scope = SCOPE.get()
        if scope.unwatched:
            return []
        owners = [watch for watch in scope.watches if watch.is_open]
        return [watch for watch in self._armed if watch in owners or not owners]

    def _need_for(self, event: Event) -> Purpose | None:
        for purpose, hosts in self.needs[:]:
            if hosts is None or event.kind not in ("connection", "lookup"):
                continue
            if hosts.allows_name(event.name) if event.kind == "lookup" else hosts.allows(_host_of(*event[1:3])):
                return purpose
        return None

    def _deliver(self, event: Event, watches: list[Watch], connection: Connection | None = None) -> Purpose | None:
        """Returns the need that it was for. Raises if any of the watches blocks it."""
        event = event._replace(need=event.need or SCOPE.get().need or self._need_for(event))
        case = current_case()
        with scoped(Scope(unwatched=True)):
            refusals = [refusal for watch in watches if (refusal := watch.refuse(event, case))]
            if refusals:
                raise refusals[0]
            for watch in watches:
                watch.note(event, connection)
                if connection is not None:
                    watch.cleared.add(connection)
        return event.need

    def happens(self, event: Event) -> None:
        self._deliver(event, self._watches())

    def connects(self, sock: socket.socket, address: Any) -> None:
        connection = _connection(sock, address)
        need = self._deliver(Event("connection", *connection.host), self._watches(), connection)
        self._opened[connection.descriptor] = connection, need

    def sends(self, sock: socket.socket, address: Any) -> None:
        watches = self._watches()
        if not watches:
            return
        connection = _connection(sock, address)
        watches = [watch for watch in watches if connection not in watch.cleared]
        if not watches:
            return
        opened, need = self._opened.get(connection.descriptor, (None, None))
        if opened != connection and self._was_accepted(sock):
            for watch in watches:
                watch.cleared.add(connection)
            return
        if opened != connection or current_case():
            need = None
        self._deliver(Event("connection", *connection.host, need=need), watches, connection)

    def _was_accepted(self, sock: socket.socket) -> bool:
        if sock.type != socket.SOCK_STREAM:
            return False
        port = sock.getsockname()[1]
        if port not in self._listening and (found := sockets.sample()):
            self._listening |= found.listening
        return port in self._listening

    def carried(self, function: Callable[..., Any]) -> Callable[..., Any]:
        scope = SCOPE.get()._replace(case=current_case())

        def call(*arguments: Any, **options: Any) -> Any:
            with scoped(scope):
                return function(*arguments, **options)

        return call

    def sample(self) -> None:
        """Tell every watch of the open connections that no event announced."""
        watches = [watch for watch in self._armed if watch.is_governed and watch.seal is None]
        if not watches:
            return
        in_progress = next((purpose for purpose, hosts in self.needs[:] if hosts is None), None)
        with scoped(Scope(unwatched=True)):
            for connection in self._unannounced(watches):
                event = Event("connection", *connection.host)
                need = self._need_for(event)
                if in_progress and not any(connection in watch.counted for watch in watches):
                    need = need or in_progress
                    self._opened[connection.descriptor] = connection, need
                for watch in watches:
                    watch.note(event._replace(need=need), connection)

    def _unannounced(self, watches: list[Watch]) -> list[Connection]:
        opened_before = dict(self._opened)
        found = sockets.sample()
        for watch in watches:
            watch.can_sample &= found is not None

        def is_new(connection: Connection) -> bool:
            known = (table.get(connection.descriptor, (None, None))[0] for table in (opened_before, self._opened))
            return connection not in known and not all(connection in watch.counted for watch in watches)

        new = list(filter(is_new, found.outgoing)) if found else []
        # A client's pool may keep a connection from before the run. It counts once something is sent on it.
        idle = sockets.held_by_python() if new else set()
        self._opened.update((item.descriptor, (item, None)) for item in new if item.descriptor in idle)
        new = [item for item in new if item.descriptor not in idle]
        # One that closed as it was listed may have lent its descriptor to another, so only a second look is proof.
        again = sockets.sample() if new else None
        return [connection for connection in new if again and connection in again.outgoing]


def _connection(sock: socket.socket, address: Any) -> Connection:
    name = address[0] if isinstance(address[0], str) else bytes(address[0])
    return Connection.of(sock.fileno(), _host_of(name or "0.0.0.0", address[1]))


PROCESS = Process()


@contextmanager
def own_need(purpose: Purpose, hosts: Sequence[str] | None = None) -> Iterator[None]:
    """Let digline do something for itself. What that reaches is not judged, and is named in `unobserved`.

    It covers the block's own thread and the programs that it starts, so none of the user's code may run in it. With
    `hosts`, written as in a perimeter, it covers those hosts from any thread and nothing else. With an empty list, it
    covers only the starting of programs.
    """
    need = Need(purpose, None if hosts is None else Perimeter(hosts))
    scope = SCOPE.get()
    if hosts is None:
        PROCESS.sample()  # What is open already is not this need's.
    if not hosts:
        scope = scope._replace(need=purpose)
    PROCESS.needs.append(need)
    PROCESS.order("begin_need", id(need), purpose, threading.get_native_id(), hosts)
    try:
        with scoped(scope):
            yield
    finally:
        PROCESS.order("end_need", id(need))
        PROCESS.sample()
        PROCESS.needs.remove(need)
