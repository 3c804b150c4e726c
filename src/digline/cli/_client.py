"""The command line's workspace, and what it prints once runs have been made."""

import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from digline.cli._exit_codes import FINE, exit_code
from digline.cli._output import note, present, progress, say
from digline.options import Options

if TYPE_CHECKING:
    from digline.core import Run
    from digline.workspace import Runs, Workspace


def workspace() -> "Workspace":
    """The workspace in the working directory, which prints its notes and progress."""
    from digline.workspace import Workspace

    return Workspace(".", note=note, progress=progress)


@contextmanager
def users_output_aside() -> Iterator[None]:
    """Send what the user's code and its programs print to standard error, so that it stays out of the JSON."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(stdout, 1)
        os.close(stdout)


def is_stdout(out: Path | None) -> bool:
    return str(out) == "-"


def _report_command(runs: "Runs") -> str:
    """The command whose report shows what was just printed."""
    words = ["digline", "report", runs[0].experiment or runs[0].id]
    if runs.comparisons:
        words.append("--unpaired" if runs.comparisons[0].unpaired else "--compare")
        if (rate := runs.comparisons[0].false_alarm_rate) != Options.false_alarm_rate:
            words += ["--false-alarm-rate", str(rate)]
    for field in runs.by or ():
        words += ["--by", field]
    if runs.errors == "wrong":
        words += ["--errors", "wrong"]
    return shlex.join(words)


def make_runs(method: str, as_json: bool, verbose: bool, *arguments: Any, **options: Any) -> int:
    """Call a `Workspace` method that makes runs, print their outcome and the next step, and give the exit code."""
    with users_output_aside():
        runs = getattr(workspace(), method)(*arguments, **options)
    present(runs.overview(), as_json, runs.comparisons, verbose=verbose or bool(runs.by))
    _advise(runs, as_json)
    (note if as_json else say)(f"Report: {_report_command(runs)}")
    return exit_code(runs.comparisons or runs)


def after_side_runs(runs: Sequence["Run"], as_json: bool) -> int:
    """Print the next step, and give the exit code. Side runs fail only by crossing their perimeter."""
    _advise(runs, as_json)
    return exit_code(runs) if runs else FINE


def refuse_without_judge(**options: Any) -> None:
    """Refuse the flags of a side run on a command that makes none, since they would do nothing."""
    from digline.core import InputError

    for name, value in options.items():
        if value != getattr(Options, name, None):
            raise InputError(f"--{name.replace('_', '-')} is for asking a model. Add --judge SPEC, or leave it out.")


def _advise(runs: Sequence["Run"], as_json: bool) -> None:
    tell = note if as_json else say
    reasons = list(dict.fromkeys(run.stopped for run in runs if run.stopped))
    if as_json:
        for reason in reasons:
            note(f"Stopped: {reason}")
    if any(run.breached for run in runs):
        tell("Turn off what went outside, or add its host to the perimeter. Then start a new run.")
    elif reasons:
        tell("Every answered call is kept. To finish, repeat the command with --resume.")
        if any(word.startswith("--max-cost") for word in sys.argv):
            tell("If it stopped at the cost limit, raise --max-cost too, or leave it out.")
    elif any(run.errored or run.too_many_errors for run in runs):
        tell("To redo only the errors, repeat the command with --resume.")
