"""Starting a program under a seccomp filter, by which the kernel asks a supervisor before any address is reached.

It runs as a script, and imports only the standard library before it forks, so that the program starts at once.
"""

import ctypes
import errno
import json
import os
import queue
import re
import signal
import socket
import struct
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress

_CALLS = ("socket", "bind", "listen", "connect", "sendto", "sendmsg", "sendmmsg", "seccomp", "io_uring_setup")
_MACHINES = {
    "x86_64": (0xC000003E, dict(zip(_CALLS, (41, 49, 50, 42, 44, 46, 307, 317, 425), strict=True))),
    "aarch64": (0xC00000B7, dict(zip(_CALLS, (198, 200, 201, 203, 206, 211, 269, 277, 425), strict=True))),
}
"""Each processor's AUDIT_ARCH, and its numbers of the system calls."""
_OLDEST_KERNEL = (5, 5)

# From <linux/filter.h>, <linux/seccomp.h> and <linux/prctl.h>.
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER_AT, _ARCHITECTURE_AT, _FIFTH_ARGUMENT_AT = 0, 4, 48
_ALLOW, _ASK, _UNAVAILABLE = 0x7FFF0000, 0x7FC00000, 0x00050000 | errno.ENOSYS
_X32_CALLS = 0x40000000
_SET_MODE_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 8, 32
_SET_PDEATHSIG, _SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS = 1, 36, 38


def is_supported() -> bool:
    """Whether this is a system on which a seal can be tried. The kernel may still refuse."""
    if sys.platform != "linux" or os.uname().machine not in _MACHINES or sys.maxsize < 2**32:
        return False
    return tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= _OLDEST_KERNEL


def sealed(command: list[str], caller: int, log: int, path: list[str]) -> list[str]:
    """The command line that runs `command` under the seal, and exits as it did once all its processes are gone.

    Args:
        command: A program's path and its arguments. It gets one more: the descriptor of its line to the supervisor,
            or -1 if the kernel refused the seal.
        caller: The descriptor of a connection whose closing ends the whole tree.
        log: The descriptor of the `EventLog`.
        path: Where the supervisor imports from.
    """
    # With -S, a `sitecustomize` that starts an exporter runs only inside the seal.
    return [sys.executable, "-P", "-S", __file__, json.dumps([command, caller, log, path])]


def _launch(command: list[str], caller: int, log: int, path: list[str]) -> None:
    outer, inner = socket.socketpair()
    _prctl(_SET_CHILD_SUBREAPER, 1)  # A descendant whose own parent ends becomes this process's child.
    child = os.fork()
    if not child:
        outer.close()
        _prctl(_SET_PDEATHSIG, signal.SIGKILL)
        is_sealed = inner.recv(1) == b"y" and _hand_over_filter(inner)
        inner.set_inheritable(is_sealed)
        os.execv(command[0], [*command, str(inner.fileno() if is_sealed else -1)])
    inner.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The caller passes it on, as SIGTERM.
    outer.send(b"y" if _can_inspect(child) else b"n")
    _, listeners, _, _ = socket.recv_fds(outer, 1, 1)
    sys.path[:] = path
    from digline.calls.perimeter.seal.supervisor import Supervisor

    names = {number: name for name, number in _MACHINES[os.uname().machine][1].items()}
    code = Supervisor(child, next(iter(listeners), None), names, outer.detach(), caller, log).serve()
    if code < 0:
        with suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)


def _can_inspect(process: int) -> bool:
    """Whether the system lets a parent into its child's memory, where the addresses are."""
    try:
        open(f"/proc/{process}/mem", "r+b").close()
    except OSError:
        return False
    return True


def _hand_over_filter(line: socket.socket) -> bool:
    """Sending a descriptor is among the calls that the filter pauses, so a thread from before the filter does it."""
    listeners: queue.SimpleQueue[int | None] = queue.SimpleQueue()

    def send() -> None:
        if (listener := listeners.get()) is not None:
            socket.send_fds(line, [b"y"], [listener])

    sender = threading.Thread(target=send, daemon=True)
    sender.start()
    installed = _install_filter()
    listeners.put(installed)
    sender.join()
    return installed is not None


def _install_filter() -> int | None:
    """Bind this thread, and all that it starts, for good. Gives the descriptor on which the kernel asks, if it agrees.

    Once that descriptor is closed, every call that would have been asked about fails.
    """
    architecture, numbers = _MACHINES[os.uname().machine]
    steps = list(_filter(architecture, numbers))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    _prctl(_SET_NO_NEW_PRIVS, 1)
    # The second flag, new in Linux 5.19, keeps a signal from interrupting a call that is being judged.
    for flags in (_NEW_LISTENER | _WAIT_KILLABLE, _NEW_LISTENER):
        arguments = map(ctypes.c_long, (numbers["seccomp"], _SET_MODE_FILTER, flags))
        descriptor: int = _libc().syscall(*arguments, program)
        if descriptor >= 0:
            return descriptor
    return None


def _filter(architecture: int, numbers: dict[str, int]) -> Iterator[tuple[int, int, int, int]]:
    """A BPF program. Each step is an operation, how many steps to skip if it holds and if not, and a value."""

    def give(action: int, test: int, value: int) -> Iterator[tuple[int, int, int, int]]:
        yield test, 0, 1, value
        yield _RETURN, 0, 0, action

    # Another instruction set has other numbers for the same calls, and io_uring connects with no call at all.
    yield _LOAD, 0, 0, _ARCHITECTURE_AT
    yield _IF_EQUAL, 1, 0, architecture
    yield _RETURN, 0, 0, _UNAVAILABLE
    yield _LOAD, 0, 0, _NUMBER_AT
    yield from give(_UNAVAILABLE, _IF_AT_LEAST, _X32_CALLS)
    yield from give(_UNAVAILABLE, _IF_EQUAL, numbers["io_uring_setup"])
    for name in ("socket", "bind", "listen", "connect", "sendmsg", "sendmmsg"):
        yield from give(_ASK, _IF_EQUAL, numbers[name])
    # `send` is `sendto` with no address, on a connection that has been judged already. Not asking keeps runs fast.
    yield _IF_EQUAL, 1, 0, numbers["sendto"]
    yield _RETURN, 0, 0, _ALLOW
    for half in (0, 4):
        yield _LOAD, 0, 0, _FIFTH_ARGUMENT_AT + half
        yield _IF_EQUAL, 1, 0, 0
        yield _RETURN, 0, 0, _ASK
    yield _RETURN, 0, 0, _ALLOW


def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _prctl(option: int, value: int) -> None:
    _libc().prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


if __name__ == "__main__":
    _launch(*json.loads(sys.argv[1]))
