"""`digline report`."""

from collections.abc import Sequence
from pathlib import Path

from digline.analysis import Audit, Comparison, audit, compare
from digline.cli._exit_codes import FINE
from digline.cli._output import say, write_out
from digline.cli._stored import only
from digline.core import InputError, Run, redact
from digline.report._html.page import to_html
from digline.report._junit import to_junit
from digline.report._markdown import to_markdown

_WRITERS = {"html": to_html, "markdown": to_markdown, "junit": to_junit}
_ENDINGS = {"": "html", ".html": "html", ".htm": "html", ".md": "markdown", ".xml": "junit"}


def write_report(
    runs: Sequence[Run],
    baselines: Sequence[Run] | None,
    rate: float,
    form: str | None,
    redacted: bool,
    out: Path | None,
) -> int:
    """HTML goes to a file and the others to standard output, unless `out` says otherwise."""
    form = form or _ENDINGS.get(out.suffix.lower() if out else "")
    if form is None:
        raise InputError(
            f"A report is .html, .md or .xml, so rename {out} or give --format. "
            "For a PDF, print the HTML from a browser."
        )
    if redacted:
        runs, baselines = [redact(run) for run in runs], baselines and [redact(run) for run in baselines]
    subject: Run | Comparison | Audit
    if baselines:
        subject = compare(only(runs, "A comparison is of one run"), baselines[0], false_alarm_rate=rate)
    else:
        subject = audit(*runs) if runs[0].audit else runs[0]
    path = out or Path("-" if form != "html" else "digline-report.redacted.html" if redacted else "digline-report.html")
    if write_out(path, _WRITERS[form](subject)):
        whole = not all(run.redacted for run in runs)
        say(f"Wrote {path}." + " It holds the run's inputs and outputs; --redacted leaves them out." * whole)
    return FINE
