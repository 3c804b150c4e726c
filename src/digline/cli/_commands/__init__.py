"""The commands. Each gives its exit code, or `None` for 0. The library is imported only when one is run, so that
`--help` is quick."""

from typing import Annotated

import typer

from digline.cli._commands import comparing, datasets, judges, listing, making, reporting, starting

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Exit codes: 0 fine, 1 failed or worse, 2 could not be judged, 64 refused before any work, 130 interrupted.",
)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"digline {version('digline-eval')}")
        raise typer.Exit


@app.callback()
def _digline(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Test LLM applications and decision models without their data leaving the place where it was made."""


# In the order of --help.
app.command()(starting.init)
app.command("import")(datasets.import_benchmark)
app.command()(datasets.generate)
app.command()(making.check)

app.command()(making.run)
app.command()(making.audit)
app.command()(making.rejudge)
app.command()(making.attack)

app.command()(comparing.promote)
app.command()(comparing.compare)
app.command()(comparing.diff)
app.command()(comparing.thresholds)

app.command("list")(listing.list_runs)
app.command()(listing.history)
app.command()(listing.show)
app.command()(listing.export)
app.command()(listing.prune)

app.command()(reporting.report)
app.command()(reporting.redact)

app.command()(judges.labels)
app.command()(judges.agreement)
app.command()(judges.align)
app.command()(judges.causes)

app.command()(reporting.view)
app.command()(reporting.mcp)

for command in app.registered_commands:  # Otherwise --help cuts off a summary that is longer than its line.
    command.short_help = (command.callback.__doc__ or "").partition("\n")[0]
