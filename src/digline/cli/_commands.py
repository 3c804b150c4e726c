"""The commands and their options. Each imports its work only when it is run, so that `--help` is quick."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from digline.cli._terms import Terms

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Exit codes: 0 fine, 1 failed or worse, 2 could not be judged, 64 refused before any work, 130 interrupted.",
)

Concurrency = Annotated[int, Option(min=1, max=4096, metavar="N", help="Most calls in flight at each endpoint.")]
Resume = Annotated[bool, Option("--resume", help="Finish the latest run, paying only for what is missing or errored.")]
Cache = Annotated[bool, Option("--cache", help="Reuse, and keep, the replies to identical requests.")]
MaxCost = Annotated[float | None, Option(metavar="USD", help="Stop starting calls once they have cost this much.")]
Perimeter = Annotated[
    list[str] | None, Option(metavar="HOST", help="Narrow the hosts that may see the data. Repeatable.")
]
Compare = Annotated[bool, Option("--compare", help="Compare with the baseline.")]
FalseAlarmRate = Annotated[
    float, Option(metavar="SHARE", help="How often an unchanged suite with repeats may be called worse.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Spread the cases over this Dask cluster.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Judge = Annotated[str | None, Option(metavar="SPEC", help="The judge of a pack's open scenarios.")]
Price = Annotated[
    list[str] | None, Option(metavar="MODEL=IN,OUT", help="A model's dollars per million tokens. Repeatable.")
]
MaxTokens = Annotated[int | None, Option(min=1, metavar="N", help="Most tokens in a model's reply.")]
RunName = Annotated[
    str | None, Argument(metavar="[RUN]", help="A run's id, the start of one, or a run's file. Default: the latest.")
]
SuiteName = Annotated[str | None, Option("--suite", metavar="NAME", help="Only this suite's runs, by name or file.")]
Tenant = Annotated[str | None, Option(metavar="NAME", help="Only this tenant's runs.")]
Out = Annotated[Path | None, Option(metavar="FILE", help="Where to write it; - for standard output.")]


class Format(StrEnum):
    html = "html"
    markdown = "markdown"
    junit = "junit"


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"digline {version('digline-eval')}")
        raise typer.Exit


@app.callback()
def _digline(
    version: Annotated[bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")] = False,
) -> None:
    """Test LLM applications and decision models without their data leaving the place where it was made."""


@app.command()
def run(
    suite: Annotated[Path, Argument(metavar="SUITE", help="A Python file that defines `suite` and `target`.")],
    concurrency: Concurrency = 16,
    resume: Resume = False,
    cache: Cache = False,
    max_cost: MaxCost = None,
    perimeter: Perimeter = None,
    compare: Compare = False,
    false_alarm_rate: FalseAlarmRate = 0.05,
    scheduler: Scheduler = None,
    json: Json = False,
) -> int:
    """Run a suite and store the run."""
    from digline.cli._running import run_suite

    terms = Terms(concurrency, resume, cache, max_cost, perimeter, compare, false_alarm_rate, scheduler, json)
    return run_suite(suite, terms)


@app.command()
def audit(
    pack: Annotated[Path, Argument(metavar="PACK", help="A pack of questions: JSON, JSON Lines, YAML or CSV.")],
    target: Annotated[
        list[str], Option(metavar="SPEC", help="PROVIDER[+text]:MODEL[@BASE_URL], such as ollama:clef. Repeatable.")
    ],
    judge: Judge = None,
    min_accuracy: Annotated[str | None, Option(metavar="SHARE", help="Fail a target under this, such as 0.8.")] = None,
    shuffle_options: Annotated[
        bool, Option("--shuffle-options", help="Ask again with the options in another order.")
    ] = False,
    price: Price = None,
    max_tokens: MaxTokens = None,
    tenant: Annotated[str, Option(metavar="NAME", help="Whose data this is.")] = "default",
    concurrency: Concurrency = 16,
    resume: Resume = False,
    cache: Cache = False,
    max_cost: MaxCost = None,
    perimeter: Perimeter = None,
    compare: Compare = False,
    scheduler: Scheduler = None,
    json: Json = False,
) -> int:
    """Put a pack's questions to several models, side by side."""
    from digline.cli._recipes import PackRecipe
    from digline.cli._running import run_audit

    terms = Terms(concurrency, resume, cache, max_cost, perimeter, compare, scheduler=scheduler, json=json)
    recipe = PackRecipe(pack, tenant, judge, price or (), max_tokens, min_accuracy, shuffle_options)
    return run_audit(recipe, target, terms)


@app.command()
def check(file: Annotated[Path, Argument(metavar="FILE", help="A pack or a suite.")], json: Json = False) -> int:
    """List every problem in a pack or suite, with no request."""
    from digline.cli._check import check_file

    return check_file(file, json)


@app.command("list")
def list_(suite: SuiteName = None, tenant: Tenant = None, json: Json = False) -> int:
    """List the stored runs."""
    from digline.cli._stored import list_runs

    return list_runs(tenant, suite, json)


@app.command()
def promote(run: RunName = None, suite: SuiteName = None, tenant: Tenant = None, json: Json = False) -> int:
    """Make a run the baseline."""
    from digline.cli._stored import promote_runs, select

    return promote_runs(select(run, tenant, suite), json)


@app.command()
def compare(
    run: RunName = None,
    other: Annotated[
        str | None, Argument(metavar="[BASELINE]", help="The run to compare it with. Default: its baseline.")
    ] = None,
    suite: SuiteName = None,
    tenant: Tenant = None,
    false_alarm_rate: FalseAlarmRate = 0.05,
    json: Json = False,
) -> int:
    """Say whether a run is worse than its baseline."""
    from digline.cli._stored import compare_runs, select

    baselines = None if other is None else select(other, tenant, None, verdicts_only=True)
    return compare_runs(select(run, tenant, suite, verdicts_only=True), baselines, false_alarm_rate, json)


@app.command()
def rejudge(
    names: Annotated[
        list[str] | None,
        Argument(metavar="[RUN] [FILE]", help="Default: the latest run, and the suite or pack that it was run from."),
    ] = None,
    suite: SuiteName = None,
    tenant: Tenant = None,
    judge: Judge = None,
    price: Price = None,
    max_tokens: MaxTokens = None,
    concurrency: Concurrency = 16,
    resume: Resume = False,
    cache: Cache = False,
    max_cost: MaxCost = None,
    perimeter: Perimeter = None,
    compare: Compare = False,
    false_alarm_rate: FalseAlarmRate = 0.05,
    json: Json = False,
) -> int:
    """Grade stored answers again, with no target call."""
    from digline.cli._rejudge import rejudge_runs

    terms = Terms(concurrency, resume, cache, max_cost, perimeter, compare, false_alarm_rate, json=json)
    return rejudge_runs(names or [], tenant, suite, judge, price or (), max_tokens, terms)


@app.command()
def report(
    run: RunName = None,
    suite: SuiteName = None,
    tenant: Tenant = None,
    format: Annotated[Format | None, Option(help="Default: by the ending of --out, else html.")] = None,
    compare: Compare = False,
    against: Annotated[str | None, Option(metavar="RUN", help="Compare with this run instead.")] = None,
    false_alarm_rate: FalseAlarmRate = 0.05,
    redacted: Annotated[bool, Option("--redacted", help="Leave out all payload.")] = False,
    out: Out = None,
) -> int:
    """Write a report on a run, a comparison or an audit."""
    from digline.cli._report import write_report
    from digline.cli._stored import baselines_for, select

    runs = select(run, tenant, suite)
    others = None if against is None else select(against, tenant, None)
    baselines = baselines_for(runs, others) if compare or others else None
    return write_report(runs, baselines, false_alarm_rate, format, redacted, out)


@app.command()
def redact(run: RunName = None, suite: SuiteName = None, tenant: Tenant = None, out: Out = None) -> int:
    """Write a run without its payload, to send to someone else."""
    from digline.cli._stored import redact_run, select

    return redact_run(select(run, tenant, suite), out)


@app.command()
def labels(
    run: RunName = None,
    suite: SuiteName = None,
    tenant: Tenant = None,
    size: Annotated[int, Option(min=1, metavar="N", help="How many answers to draw for each assertion.")] = 100,
    assertion: Annotated[str | None, Option(metavar="NAME", help="Only this assertion's answers.")] = None,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write it.")] = Path("labels.csv"),
) -> int:
    """Write a sample of judged answers for a person to mark."""
    from digline.cli._labels import write_labels
    from digline.cli._stored import select

    return write_labels(select(run, tenant, suite), size, assertion, out)


@app.command()
def agreement(
    sheet: Annotated[Path, Argument(metavar="[SHEET]", help="The marked sheet; it names its own run.")] = Path(
        "labels.csv"
    ),
    suite: SuiteName = None,
    tenant: Tenant = None,
    json: Json = False,
) -> int:
    """Check a judge against a person's marks."""
    from digline.cli._labels import read_labels

    return read_labels(sheet, tenant, suite, json)
