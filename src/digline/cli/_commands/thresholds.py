"""`digline thresholds`."""

from typing import Annotated

from typer import Argument, Option

from digline.cli._commands.options import Json, SuiteName, Tenant
from digline.cli._exit_codes import FINE


def thresholds(
    runs: Annotated[
        list[str] | None,
        Argument(metavar="[RUN]...", help="Audits, or runs of one pack. Default: the latest."),
    ] = None,
    max_error: Annotated[
        float, Option(metavar="SHARE", help="The share of the trusted answers that may be wrong.")
    ] = 0.05,
    confidence: Annotated[float, Option(metavar="SHARE", help="How sure the guarantee is.")] = 0.95,
    suite: SuiteName = None,
    tenant: Tenant = None,
    json: Json = False,
) -> int:
    """Find the probability at which to trust each target, and what a cheap one saves before a dear one."""
    from digline import analysis
    from digline.cli._client import workspace
    from digline.cli._output import present

    space = workspace()
    names: list[str | None] = [*runs] if runs else [None]
    found = [run for name in names for run in space.load_all(name, suite=suite, tenant=tenant)]
    present(analysis.thresholds(*found, max_error=max_error, confidence=confidence), json)
    return FINE
