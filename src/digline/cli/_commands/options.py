"""The options that several commands take."""

from collections.abc import Callable, Collection
from dataclasses import fields
from enum import StrEnum
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from digline.options import SIDE_OPTIONS, PackOptions, RunOptions


class ErrorHandling(StrEnum):
    exclude = "exclude"
    wrong = "wrong"


Compare = Annotated[bool, Option("--compare", help="Compare with the baseline.")]
FalseAlarmRate = Annotated[
    float, Option(metavar="SHARE", help="How often an unchanged suite with repeats may be called worse.")
]
By = Annotated[
    list[str] | None,
    Option(metavar="FIELD", help="Break the figures down by this field of the cases or metadata key. Repeatable."),
]
Errors = Annotated[
    ErrorHandling,
    Option(metavar="exclude|wrong", help="Leave errors out of the figures, or count them as wrong answers."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Print every failed case and table, not one short screen.")]
RunName = Annotated[
    str | None, Argument(metavar="[RUN]", help="A run's id, the start of one, or a run's file. Default: the latest.")
]
SuiteName = Annotated[str | None, Option("--suite", metavar="NAME", help="Only this suite's runs, by name or file.")]
Tenant = Annotated[str | None, Option(metavar="NAME", help="Only this tenant's runs.")]
Out = Annotated[Path | None, Option(metavar="FILE", help="Where to write it; - for standard output.")]
Locale = Annotated[str, Option(metavar="en|it", help="The language of digline's own words in the report or page.")]
Force = Annotated[bool, Option("--force", help="Replace the file even if digline did not write it, or it has changed.")]
Unpaired = Annotated[
    bool, Option("--unpaired", help="Compare rates and not case with case, for runs whose cases differ.")
]

Command = Callable[..., int]


def taking(*declarations: type, asks: bool = True, only: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command a flag for each of the declared options, in place of its `**options`.

    A command that `asks` no target hides the flags that are about asking, and refuses them with the reason. With
    `only`, it has no others.
    """

    def with_flags(command: Command) -> Command:
        *own, _ = signature(command).parameters.values()
        for field in (field for declared in declarations for field in fields(declared) if field.metadata):
            if only and field.name not in only:
                continue
            flag, name = field.metadata["flag"], f"--{field.name.replace('_', '-')}"
            option = Option(name, metavar=flag.metavar, help=flag.help, hidden=flag.asks and not asks)
            kind = Annotated[flag.kind | None if field.default is None else flag.kind, option]  # type: ignore[valid-type]
            own.append(Parameter(field.name, Parameter.KEYWORD_ONLY, default=field.default, annotation=kind))
        command.__signature__ = signature(command).replace(parameters=own)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
        return command

    return with_flags


side_run = taking(PackOptions, RunOptions, only=SIDE_OPTIONS)
"""Gives a command the flags of a side run."""
