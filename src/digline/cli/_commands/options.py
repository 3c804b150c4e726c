"""The options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class ErrorHandling(StrEnum):
    exclude = "exclude"
    wrong = "wrong"


Concurrency = Annotated[int, Option(min=1, max=4096, metavar="N", help="Most calls in flight at each endpoint.")]
Resume = Annotated[bool, Option("--resume", help="Finish the latest run, paying only for what is missing or errored.")]
Cache = Annotated[bool, Option("--cache", help="Reuse, and keep, the replies to identical requests.")]
MaxCost = Annotated[
    float | None, Option(metavar="USD", help="Stop starting calls once they have cost this much. Targets share it.")
]
Perimeter = Annotated[
    list[str] | None, Option(metavar="HOST", help="Narrow the hosts that may see the data. Repeatable.")
]
Enforce = Annotated[bool, Option("--enforce", help="Block connections outside the perimeter, and child processes.")]
AllowProgram = Annotated[
    list[str] | None, Option(metavar="NAME", help="A program that --enforce lets start. Repeatable.")
]
Cases = Annotated[list[str] | None, Option("--case", metavar="ID", help="Run only this case. Repeatable.")]
Failed = Annotated[bool, Option("--failed", help="Run only the cases that failed or errored in the latest run.")]
Limit = Annotated[int | None, Option(min=1, metavar="N", help="Run only the first N cases.")]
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
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Spread the cases over this Dask cluster.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
RunName = Annotated[
    str | None, Argument(metavar="[RUN]", help="A run's id, the start of one, or a run's file. Default: the latest.")
]
SuiteName = Annotated[str | None, Option("--suite", metavar="NAME", help="Only this suite's runs, by name or file.")]
Tenant = Annotated[str | None, Option(metavar="NAME", help="Only this tenant's runs.")]
Out = Annotated[Path | None, Option(metavar="FILE", help="Where to write it; - for standard output.")]
Unpaired = Annotated[
    bool, Option("--unpaired", help="Compare rates and not case with case, for runs whose cases differ.")
]
