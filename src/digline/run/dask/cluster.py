"""Spreading a run's cases over a Dask cluster: the side that starts the run and keeps its journal."""

import math
import secrets
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from digline.calls import Call, Contact, Entry, Host, Ledger, Sent, Side, Stopped, Void, adapter_for, block
from digline.calls.perimeter import own_need
from digline.core import InputError
from digline.core.values import explain
from digline.run.dask.hosts import DASK, host_at, hosts_at
from digline.run.dask.worker import POLL_SECONDS, Batch, News, WorkerResult, digest_of_cases, run_batch
from digline.run.driving.driver import Driver, Sink, as_stored
from digline.run.planning.order import Group
from digline.run.planning.plan import Plan

WORKERLESS_SECONDS = 60
MOST_TRIES = 4
LAST_NEWS_SECONDS = 0.1


class Cluster:
    """Each worker gets one batch of cases at a time, asks before each request, and sends back each call's record."""

    def __init__(self, address: str, plan: Plan) -> None:
        self._plan, self._plan_name = plan, secrets.token_hex(8)
        with ExitStack() as stack:
            self._connect(address, stack)
            for worker in self._workers():
                self._allowed(worker)
            self._closer = stack.pop_all()

    def _connect(self, address: str, stack: ExitStack) -> None:
        try:
            with own_need(DASK):
                import distributed
        except ImportError:
            raise InputError("--scheduler needs Dask. Install it with: pip install distributed") from None
        try:
            self._scheduler = self._allowed(address)
            with own_need(DASK):
                hosts = hosts_at([address])
            stack.enter_context(own_need(DASK, hosts))
            self._client: Any = distributed.Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
        except InputError:
            raise
        except (OSError, ValueError):
            raise InputError(
                f"No Dask scheduler answers at {address}. Check the address, such as tcp://host:8786."
            ) from None
        stack.callback(self._client.close)

    def close(self) -> None:
        self._closer.close()

    def _workers(self) -> list[str]:
        return list(self._client.nthreads())

    def _allowed(self, address: str) -> Host | None:
        """The scheduler and workers see the payload. `None` for one on this machine."""
        host = host_at(address)
        if host.is_loopback:
            return None
        self._plan.perimeter.check("--scheduler", [host])
        return host

    def drive(self, plan: Plan, build: Callable[[], Plan], ledger: Ledger, groups: Sequence[Group], sink: Sink) -> None:
        """Ask these `groups` of the plan's cases. `build` is pickled, and makes the same plan on a worker."""
        if plan is not self._plan:
            self._plan, self._plan_name = plan, secrets.token_hex(8)
        finished = _Dispatch(self, build, ledger, groups, sink).run()
        # Any that are left were stopped, so the driver makes no call for them.
        block(Driver(plan, ledger).drive([group for group in groups if group[0] not in finished], sink))


@dataclass
class _Running:
    """A batch on a worker, with its `asks` that are still to be put in the queue of `answers`."""

    future: Any
    name: str
    groups: Sequence[Group]
    tries: int
    answers: Any
    asks: deque[Sent | Call] = field(default_factory=deque)
    in_flight: Counter[Side] = field(default_factory=Counter)


class _Dispatch:
    def __init__(
        self, cluster: Cluster, build: Callable[[], Plan], ledger: Ledger, groups: Sequence[Group], sink: Sink
    ) -> None:
        import distributed

        dask: Any = distributed
        self._cluster, self._build, self._ledger, self._sink = cluster, build, ledger, sink
        self._client, self._plan = cluster._client, cluster._plan
        self._token = f"digline-{secrets.token_hex(8)}"
        self._queue = partial(dask.Queue, client=self._client)
        self._news = self._queue(self._token)
        self._stop = dask.Event(self._token, client=self._client)
        self._read = adapter_for(News).validate_json
        self._outcome = adapter_for(WorkerResult).validate_json
        self._saved: defaultdict[str, dict[str, Call | None]] = defaultdict(dict)
        for call in ledger.saved.values():
            self._saved[call.case][call.key] = None  # It stays in the journal until its batch is sent.
        self._finished: set[int] = set()
        self._running: dict[str, _Running] = {}
        share = math.ceil(len(groups) / (4 * max(1, len(cluster._workers()))))
        size = max(1, min(8 * ledger.concurrency, max(share, ledger.concurrency // 2)))
        self._waiting: deque[tuple[Sequence[Group], int]] = deque(
            (groups[start : start + size], 1) for start in range(0, len(groups), size)
        )

    def run(self) -> set[int]:
        """Gives the positions of the cases that were finished."""
        staffed = time.monotonic()
        try:
            while self._running or (self._waiting and not self._ledger.stopped):
                workers = self._cluster._workers()
                staffed = time.monotonic() if workers else staffed
                if time.monotonic() - staffed > WORKERLESS_SECONDS:
                    raise TimeoutError(f"it has had no workers for {WORKERLESS_SECONDS} s")
                self._step(workers)
        except InputError as error:
            self._ledger.stop(str(error))
        except Exception as error:
            self._ledger.stop(f"The Dask cluster failed: {explain(error)}")
        finally:
            if self._running:
                with suppress(Exception):
                    self._stop.set()
                    time.sleep(LAST_NEWS_SECONDS)
                    self._receive()
        return self._finished

    def _step(self, workers: list[str]) -> None:
        done = [worker for worker, batch in self._running.items() if batch.future.done() or worker not in workers]
        self._receive()  # After looking, so that all of a finished batch's records are in.
        for worker in done:
            self._collect(worker, alive=worker in workers)
        for batch in self._running.values():
            self._answer(batch)
        if self._waiting:
            with suppress(Stopped):
                self._ledger.admit()
        if self._ledger.stopped:
            self._stop.set()
        for worker in workers:
            if self._waiting and worker not in self._running and not self._ledger.stopped:
                self._submit(worker, *self._waiting.popleft())
        if not done:
            time.sleep(POLL_SECONDS)

    def _submit(self, worker: str, groups: Sequence[Group], tries: int) -> None:
        ledger, cases = self._ledger, [self._plan.suite.cases[index] for group in groups for index in group]
        ledger.admit([host for host in (self._cluster._scheduler, self._cluster._allowed(worker)) if host])
        saved = [call or ledger.saved[key] for case in cases for key, call in self._saved.get(case.id, {}).items()]
        batch = Batch(
            self._token,
            self._cluster._plan_name,
            self._build,
            groups,
            digest_of_cases(self._plan, groups),
            saved,
            ledger.concurrency,
            ledger.max_cost,
            ledger.spent,
            self._plan.perimeter.is_set,
            f"{self._token}-{secrets.token_hex(4)}",
        )
        # Pinned, so that no worker outside the perimeter that joins later is handed it.
        future = self._client.submit(run_batch, batch, workers=[worker], pure=False)
        self._running[worker] = _Running(future, batch.name, groups, tries, self._queue(batch.name))

    def _receive(self) -> None:
        running = {batch.name: batch for batch in self._running.values()}
        for news in map(self._read, self._news.get(batch=True)):
            for entry in news.entries:
                self._keep(entry)
                if not (isinstance(entry, Contact) and entry.host in self._ledger.hosts):
                    self._ledger.enter(entry)
            if batch := running.get(news.batch):
                batch.asks += news.asks
                self._release(batch, news.released)

    def _keep(self, entry: Entry) -> None:
        """Remember what another worker must know if it takes over the case."""
        if isinstance(entry, Void):
            self._saved[entry.case].pop(entry.void, None)
        elif isinstance(entry, Call) and entry.reply is not None:
            self._saved[entry.case][entry.key] = entry

    def _release(self, batch: _Running, sides: Sequence[Side]) -> None:
        for side in sides:
            batch.in_flight[side] -= 1
            self._ledger.release(side)

    def _answer(self, batch: _Running) -> None:
        """Journal what a worker is waiting to start, as far as the cost limit has room, and then tell it."""
        answers: list[str | None] = []
        while batch.asks and (isinstance(batch.asks[0], Call) or self._ledger.has_room(batch.asks[0].sent)):
            entry = batch.asks.popleft()
            try:
                self._ledger.begin(entry)
            except Stopped as stopped:
                answers.append(str(stopped))
                continue
            answers.append(None)
            self._keep(entry)
            if isinstance(entry, Sent):
                batch.in_flight[entry.sent] += 1
        if answers:
            batch.answers.put(answers)

    def _collect(self, worker: str, alive: bool) -> None:
        """Take a batch's results. One whose worker died goes back in line, with the replies that it had got."""
        batch = self._running.pop(worker)
        future, groups, tries = batch.future, batch.groups, batch.tries
        self._release(batch, list(batch.in_flight.elements()))
        try:
            outcome = self._outcome(future.result(timeout=10 if alive else 0.01))
        except Exception as error:
            future.cancel()
            if tries >= MOST_TRIES or isinstance(error, ImportError):
                raise
            self._waiting.appendleft((groups, tries + 1))
            self._ledger.warn("A Dask worker was lost. Its requests in flight are on the bill as unanswered.")
            return
        outcome.add_to(self._ledger)
        for index, result in outcome.results:
            self._finished.add(index)
            self._saved.pop(result.case_id, None)
            self._sink(index, replace(result, case=as_stored(self._plan.loaded_case(index))))
