"""Several targets that have just been run: what failed in each, how they compare, and what it all cost."""

from collections.abc import Iterator

from rich.console import RenderableType

from digline.analysis import Diff
from digline.report._terminal.diff import diff_lines
from digline.report._terminal.run import STYLES, account_lines, line, unjudged_lines
from digline.report._words import brief, run_headline


def experiment_lines(diff: Diff) -> Iterator[RenderableType]:
    """Each target has its own gate, so each gets its own headline."""
    for run in diff.runs:
        yield from unjudged_lines(run, f"{run.spec}: ")
    yield from diff_lines(diff)
    yield line()
    for run in diff.runs:
        word, rest = run_headline(run)
        yield line((f"{brief(run.spec or run.id)}: {word}.", f"bold {STYLES[run.status]}"), f" {rest}")
    yield from account_lines(diff.runs)
