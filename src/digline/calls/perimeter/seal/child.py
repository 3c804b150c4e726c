"""A child process for a suite with a perimeter: sealed where it can be, and watched until it has ended.

The caller sends pickles, and the child answers in JSON, so that none of the user's code ever runs in the caller.
"""

import gc
import json
import logging
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe, connection
from pathlib import Path
from typing import Any, TextIO

from digline.calls._hosts import Perimeter
from digline.calls.perimeter.events import EventLog, Rules
from digline.calls.perimeter.record import record_of
from digline.calls.perimeter.seal.launcher import is_supported, sealed
from digline.calls.perimeter.watch import Watch
from digline.core import InputError
from digline.core.values import PerimeterRecord

LINGER_SECONDS = 10
"""How long threads and programs may go on once the work is done."""
_DYING_SECONDS = 3
_POLL_SECONDS = 0.1

Tell = Callable[..., None]
"""Sends the caller a message: its kind, and then any JSON values."""


class Child:
    """Holds an object in a child process, whose methods can be called from here. Always `close` it.

    Args:
        make: Makes the object there, from the process's `Watch` and a `Tell`. It is pickled.
        hear: Is called here with each message that the object tells.
    """

    def __init__(self, make: Callable[[Watch, Tell], object], hear: Tell) -> None:
        self._hear = hear
        self._line, far_end = Pipe()
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 - closed by `close`
        with far_end:
            self._process = _start(far_end.fileno(), self._log.fileno())
        self._line.send((sys.argv, make))

    def call(self, method: str, *arguments: object) -> Any:
        """Call a method of the object, and give what it returned.

        Raises:
            InputError: If the method did.
            ChildProcessError: If the process died, or the method raised anything else.
        """
        try:
            self._line.send((method, arguments))
            return self._outcome()
        except KeyboardInterrupt:
            self._process.terminate()
            with suppress(ChildProcessError, InputError):
                self._outcome(time.monotonic() + _DYING_SECONDS)  # It raises the child's own, which says more.
            raise

    def _outcome(self, deadline: float = float("inf")) -> Any:
        while True:
            kind, *values = self._message(deadline)
            if kind == "returned":
                return values[0]
            if kind == "refused":
                raise InputError(*values)
            if kind == "interrupted":
                raise KeyboardInterrupt(*values)
            if kind == "crashed":
                error = ChildProcessError(f"The process that ran the suite failed with {values[0]}.")
                error.add_note(values[1])
                raise error
            if kind == "logged":
                logging.getLogger("digline").log(*values)
            else:
                self._hear(kind, *values)

    def _message(self, deadline: float) -> Any:
        with suppress(EOFError, OSError):
            while not self._line.poll(_POLL_SECONDS):
                if self._process.poll() is not None or time.monotonic() > deadline:
                    raise EOFError
            return json.loads(self._line.recv_bytes())
        self._has_ended(_DYING_SECONDS)
        code = self._process.returncode or 0
        how = f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
        raise ChildProcessError(f"The process that ran the suite {how}. Every answered call is kept for --resume.")

    def close(self) -> PerimeterRecord | None:
        """Wait until the last of its processes is gone, and give what they did that is in no run's record yet."""
        with self._log, self._line:
            ending = None
            try:
                with suppress(ChildProcessError, OSError):
                    self._line.send(None)
                    ending = self._outcome(time.monotonic() + LINGER_SECONDS)
                with suppress(KeyboardInterrupt):  # The work is done, so Ctrl-C only cuts the waiting short.
                    if not self._has_ended(LINGER_SECONDS):
                        self._hear("note", f"Note: What the suite left running was ended after {LINGER_SECONDS} s.")
            finally:
                self._end()
            if ending is None:
                return None
            position, allowed, *terms = ending
            events = Counter(EventLog(self._log.fileno(), position).unread())
            return record_of(events, Rules(Perimeter(allowed), *terms)) if events else None

    def _end(self) -> None:
        self._process.terminate()
        if not self._has_ended(_DYING_SECONDS):
            self._line.close()  # At that, a supervisor kills the whole tree.
        if not self._has_ended(_DYING_SECONDS):
            self._process.kill()
            self._process.wait()

    def _has_ended(self, within: float) -> bool:
        deadline = time.monotonic() + within
        while self._process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.005)
        return self._process.returncode is not None


def _start(line: int, log: int) -> "subprocess.Popen[bytes]":
    options: dict[str, Any] = {"pass_fds": (line, log)}
    if sys.platform == "win32":
        import msvcrt

        log = msvcrt.get_osfhandle(log)
        for handle in (line, log):
            os.set_handle_inheritable(handle, True)
        options = {"startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": [line, log]})}
    path = list(dict.fromkeys([*map(str, sys.path), str(Path(__file__).parents[4])]))
    program = f"import sys; sys.path[:] = {path!r}; from {__name__} import serve; serve({line}, {log})"
    command = [sys.executable, "-P", "-c", program]
    if is_supported():
        command = sealed(command, line, log, path)
    return subprocess.Popen(command, stdout=_descriptor(sys.stdout), stderr=_descriptor(sys.stderr), **options)


def _descriptor(stream: TextIO) -> int | None:
    """That of a stream, so that the user's code prints where it would have here. A notebook's may have none."""
    try:
        stream.flush()
        return stream.fileno()
    except (AttributeError, OSError, ValueError):
        return None


class _Teller(logging.Filter):
    """The child's end of the line. It also passes on what digline logs."""

    def __init__(self, line: Any) -> None:
        super().__init__()
        self._line, self._lock = line, threading.RLock()

    def __call__(self, *message: Any) -> None:
        try:
            with self._lock:
                self._line.send_bytes(json.dumps(message).encode())
        except OSError:  # The caller has gone, and no call may be paid for without it.
            os._exit(1)

    def filter(self, record: logging.LogRecord) -> bool:
        self("logged", record.levelno, record.getMessage())
        return False


class _SupervisorLine:
    """The sealed process's line to its supervisor."""

    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._orders, self._lock, self._process = connection.Connection(descriptor), threading.Lock(), os.getpid()

    def order(self, method: str, *arguments: object) -> None:
        """Call a method of the supervisor's `Gatekeeper`, and wait until it has. A forked process gives no orders."""
        if os.getpid() == self._process:
            with self._lock:
                self._orders.send_bytes(json.dumps([method, *arguments]).encode())
                self._orders.recv_bytes()


def serve(line_descriptor: int, log: int) -> None:
    """The child's main function. The watch that it arms is never turned off."""
    line: Any
    if sys.platform == "win32":
        import msvcrt

        line, log = connection.PipeConnection(line_descriptor), msvcrt.open_osfhandle(log, os.O_APPEND)
    else:
        line = connection.Connection(line_descriptor)
        os.set_inheritable(line_descriptor, False)
    os.set_inheritable(log, False)
    orders = int(sys.argv[1]) if sys.argv[1:] else -1
    gc.set_threshold(100_000, 20, 100)
    # Ctrl-C reaches the caller too, which passes it on as SIGTERM. A handler, unlike SIG_IGN, is not inherited.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, _interrupt)
    tell = _Teller(line)
    logging.getLogger("digline").addFilter(tell)
    watch = Watch(EventLog(log), _SupervisorLine(orders).order if orders >= 0 else None).__enter__()
    try:
        sys.argv[:], make = line.recv()
        held = make(watch, tell)
        while request := line.recv():
            _carry_out(getattr(held, request[0]), request[1], tell)
    except KeyboardInterrupt as interruption:
        tell("interrupted", *map(str, interruption.args))
        os._exit(130)  # A user's function may still be busy in a thread, which `exit` would wait for.
    except (EOFError, pickle.UnpicklingError):  # The caller has gone.
        os._exit(1)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    rules, position = watch.rules, watch.hand_over()
    tell("returned", rules and [position, rules.perimeter.allowed, rules.enforce, rules.programs, rules.supervised])
    gc.freeze()


def _carry_out(method: Callable[..., Any], arguments: tuple[Any, ...], tell: Tell) -> None:
    try:
        tell("returned", method(*arguments))
    except InputError as error:
        tell("refused", *error.problems)
    except OSError as error:
        tell("refused", f"{error.filename or 'A file'} cannot be used: {error.strerror or error}.")
    except Exception as error:
        tell("crashed", type(error).__name__, traceback.format_exc())


def _interrupt(*_: object) -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # One signal may arrive by two ways.
    raise KeyboardInterrupt
