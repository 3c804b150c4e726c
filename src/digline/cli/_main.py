"""Starting the command, and turning whatever ends it into a message and an exit code."""

import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from digline.cli._exit_codes import FINE, INTERRUPTED, REFUSED, UNJUDGED
from digline.cli._output import OutputFailed, note, refuse


def main() -> NoReturn:
    # Imports and results make many objects and few cycles, so the default threshold wastes a tenth of a run.
    gc.set_threshold(100_000, 20, 100)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with _warnings_as_notes():
        code = _dispatch()
    if code == INTERRUPTED:
        os._exit(code)  # A user's function or a model may still be busy in a thread, which `exit` would wait for.
    with suppress(OSError):
        sys.stdout.flush()
    try:
        sys.stderr.flush()
    except OSError:  # Python would try again as it exits, and change the exit code.
        os._exit(code)
    gc.freeze()
    sys.exit(code)


@contextmanager
def _warnings_as_notes() -> Iterator[None]:
    """What the library logs as a warning, such as a damaged file that it passed over."""

    def as_note(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            note(f"Note: {record.getMessage()}")
        return record.levelno < logging.WARNING

    logging.getLogger("digline").addFilter(as_note)
    try:
        yield
    finally:
        logging.getLogger("digline").removeFilter(as_note)


def _dispatch() -> int:
    try:
        from typer.main import get_command

        from digline.cli._commands import app

        command = get_command(app)
        with command.make_context("digline", sys.argv[1:] or ["--help"]) as context:
            return int(command.invoke(context) or FINE)
    except KeyboardInterrupt as interruption:
        with suppress(OSError):
            print(f"\n{interruption}" if interruption.args else "\nInterrupted.", file=sys.stderr, flush=True)
        return INTERRUPTED
    except BrokenPipeError:  # From --help.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FINE
    except BaseException as error:
        return _explain(error)


def _explain(error: BaseException) -> int:
    if type(error).__module__.startswith(("typer", "click")):
        if not hasattr(error, "show"):  # --help and --version end this way.
            return int(getattr(error, "exit_code", FINE))
        error.show()
        return REFUSED
    from digline.core import InputError

    if isinstance(error, InputError):
        refuse(error)
        return REFUSED
    if isinstance(error, OutputFailed | ChildProcessError):
        note(f"Error: {error}")
        for detail in () if "--json" in sys.argv else getattr(error, "__notes__", ()):
            note(detail)
        return UNJUDGED
    if isinstance(error, OSError):
        refuse(InputError(f"{error.filename or 'A file'} cannot be used: {error.strerror or error}."))
        return REFUSED
    import traceback

    if "--json" in sys.argv:  # Such output is kept in logs, and an exception's text may quote a case.
        traceback.print_tb(error.__traceback__)
        note(f"Error: digline failed with {type(error).__name__}. Repeat the command without --json for its message.")
    else:
        traceback.print_exception(error)
    # Python's own exit code for a crash is 1, which would read as a verdict.
    return UNJUDGED
