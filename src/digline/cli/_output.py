"""Results go to standard output; progress and refusals to standard error."""

import io
import json
import os
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from digline.analysis import Comparison
    from digline.core import InputError

MOST_PROBLEMS = 200
_PLAIN_PROGRESS_SECONDS = 10


class OutputFailed(Exception):
    """Standard output cannot take the result."""


@contextmanager
def _writing() -> Iterator[None]:
    """A reader that has seen enough, such as `head`, changes neither the work nor its exit code."""
    try:
        yield
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it again as it exits.
        if not isinstance(error, BrokenPipeError):
            raise OutputFailed(f"The result could not be written to standard output: {error.strerror}.") from None


def write(text: str) -> None:
    with _writing():
        sys.stdout.write(text)
        sys.stdout.flush()


class FileOutput:
    """Standard output as a stream for what would be a file's content, which is UTF-8 whatever the terminal's."""

    def write(self, text: str) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
        write(text)


def present(subject: object, as_json: bool, comparisons: Sequence["Comparison"] = (), **screen: bool) -> None:
    """Print any result, in words or as JSON. `screen` has the options of `to_terminal`."""
    from digline.report import to_json, to_terminal

    if as_json:
        show_json(to_json(subject, comparisons, gates=screen.get("gates", True)))
    else:
        show(to_terminal(subject, comparisons, **screen))


def show(lines: Iterable[Any]) -> None:
    from rich.console import Console

    # A log has no width, and a table squeezed into 80 columns splits its words.
    has_width = sys.stdout.isatty() or "COLUMNS" in os.environ
    console = Console(highlight=False, markup=False, emoji=False, width=None if has_width else 200)
    ready = list(lines)  # Making them may read a stored run, whose errors are not the output's.
    with _writing(), console.capture() as captured:
        for line in ready:
            console.print(line, soft_wrap=not sys.stdout.isatty())
    write(captured.get())


def say(text: str) -> None:
    write(f"{_printable(text)}\n")


def note(text: str) -> None:
    with suppress(OSError):
        print(_printable(text), file=sys.stderr, flush=True)


def _printable(text: str) -> str:
    from digline.report import printable

    return printable(text)


def say_how_to_commit(file: PurePath | None, as_json: bool) -> None:
    """For a file that holds payload and is to become part of a suite, which a fresh clone would otherwise lack."""
    if file:
        tell = note if as_json else say
        tell("git ignores the file, because it may quote your data, so a fresh clone or CI will not have it.")
        tell(f"To commit it with the suite: git add -f {shlex.quote(str(file))}")


def show_json(data: Any) -> None:
    write(f"{json.dumps(data)}\n")


def refuse(error: "InputError") -> None:
    problems = list(error.problems)
    shown = problems if sys.argv[1:2] == ["check"] else problems[:MOST_PROBLEMS]
    for problem in shown:
        note(f"Error: {problem}")
    if len(shown) < len(problems):
        note(f"{len(problems):,} problems. `digline check` lists them all.")
    elif len(problems) > 1:
        note(f"{len(problems):,} problems.")
    if "--json" in sys.argv:
        show_json({"status": "refused", "problems": problems})


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[], None]]:
    """Gives a function to call as each case ends: a bar in a terminal, and a line now and then in a log."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
        )
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(_printable(title), total=total)
            yield lambda: bar.advance(task)
        return
    done, last = 0, time.monotonic()

    def advance() -> None:
        nonlocal done, last
        done += 1
        if done == total or time.monotonic() - last > _PLAIN_PROGRESS_SECONDS:
            last = time.monotonic()
            note(f"{title}: {done:,}/{total:,}")

    note(f"{title}: 0/{total:,}")
    yield advance
