"""Several targets that have just been run: what failed in each, how they compare, and what it all cost."""

from collections.abc import Iterator

from rich.console import RenderableType

from digline.analysis import Diff
from digline.report._diff_words import ranked
from digline.report._terminal.diff import diff_lines
from digline.report._terminal.run import account_lines, headline_line, line, unjudged_lines
from digline.report._words import brief


def experiment_lines(diff: Diff) -> Iterator[RenderableType]:
    """Each target has its own gate, so each gets its own headline."""
    for run in diff.runs:
        yield from unjudged_lines(run, f"{run.spec}: ")
    yield from diff_lines(diff)
    yield line()
    runs = {item.target: run for item, run in zip(diff.targets, diff.runs, strict=True)}
    for item in ranked(diff):
        run = runs[item.target]
        yield headline_line(run, run.spec or run.id)
        for verdict in run.verdicts:
            if verdict.status == "fail":
                yield line((f"  {brief(verdict.name, 60)}: {brief(verdict.reason)}", "dim"))
    yield from account_lines(diff.runs)
