"""The options that several commands take."""

from collections.abc import Callable, Collection
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from digline.options import FLAGS, Options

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

Command = Callable[..., int | None]


def taking(names: Collection[str], *, asks: bool = True) -> Callable[[Command], Command]:
    """Give a command a flag for each of these declared options, in place of its `**options`.

    A command that `asks` no target hides the flags that are about asking, and refuses them with the reason.
    """

    def with_flags(command: Command) -> Command:
        *own, _ = signature(command).parameters.values()
        for name, flag in FLAGS.items():
            if name not in names:
                continue
            default, spelling = getattr(Options, name), f"--{name.replace('_', '-')}"
            option = Option(spelling, metavar=flag.metavar, help=flag.help, hidden=flag.asks and not asks)
            kind = Annotated[flag.kind | None if default is None else flag.kind, option]  # type: ignore[valid-type]
            own.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=kind))
        command.__signature__ = signature(command).replace(parameters=own)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
        return command

    return with_flags
