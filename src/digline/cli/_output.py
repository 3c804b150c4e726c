"""Results go to standard output; progress and refusals to standard error."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from digline.core import InputError
from digline.report._words import inert

MOST_PROBLEMS = 200
_PLAIN_PROGRESS_SECONDS = 10


def show(lines: Iterable[Any]) -> None:
    from rich.console import Console
    from rich.text import Text

    # A log has no width, and a table squeezed into 80 columns splits its words.
    console = Console(highlight=False, markup=False, emoji=False, width=None if sys.stdout.isatty() else 200)
    for line in lines:
        console.print(line, soft_wrap=isinstance(line, Text) and not sys.stdout.isatty())


def say(text: str) -> None:
    print(inert(text))


def note(text: str) -> None:
    print(inert(text), file=sys.stderr, flush=True)


def show_json(data: Any) -> None:
    print(json.dumps(data))


def refuse(error: InputError) -> None:
    problems = list(error.problems)
    if isinstance(error.__cause__, ModuleNotFoundError):
        from digline.targets._roles.registry import install_hint

        problems[-1] = ". ".join(filter(None, [problems[-1], install_hint(error.__cause__.name or "")]))
    shown = problems if sys.argv[1:2] == ["check"] else problems[:MOST_PROBLEMS]
    for problem in shown:
        note(f"Error: {problem}")
    if len(problems) > 1:
        note(f"{len(problems):,} problems." + " `digline check` lists them all." * (len(shown) < len(problems)))
    if "--json" in sys.argv:
        show_json({"status": "refused", "problems": problems})


def write_out(path: Path, text: str) -> bool:
    """Returns whether it went to a file rather than to standard output."""
    from digline.store._files import write_atomically

    data = text.encode(errors="replace")
    if str(path) == "-":
        sys.stdout.buffer.write(data)
        return False
    write_atomically(path, [data])
    return True


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[object], None]]:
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
            task = bar.add_task(inert(title), total=total)
            yield lambda _: bar.advance(task)
        return
    done, last = 0, time.monotonic()

    def advance(_: object) -> None:
        nonlocal done, last
        done += 1
        if done == total or time.monotonic() - last > _PLAIN_PROGRESS_SECONDS:
            last = time.monotonic()
            note(f"{title}: {done:,}/{total:,}")

    note(f"{title}: 0/{total:,}")
    yield advance
