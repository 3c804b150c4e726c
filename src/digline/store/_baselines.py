"""Baselines: one for each tenant, suite and audited target, meant for git."""

import re
from dataclasses import replace
from pathlib import Path

from digline.core import InputError, Run, redact
from digline.core._values.bill import Bill
from digline.core._values.plain import digest
from digline.store._files import read_run, run_chunks, write_atomically
from digline.store._runs import ROOT


def baseline_path(tenant: str, suite: str, spec: str | None) -> Path:
    """A name that had to be changed to be a file's gets a fingerprint, so that two never share one."""
    name = suite if spec is None else f"{suite}--{spec}"
    safe = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")[:80]
    return ROOT / tenant / "baselines" / f"{safe if safe == name else f'{safe}.{digest([suite, spec])[:8]}'}.json"


def read_baseline(tenant: str, suite: str, spec: str | None, source: Path = Path()) -> Run:
    """`source` is the suite's file, near which the baseline may be if this is the wrong folder."""
    path = baseline_path(tenant, suite, spec)
    if path.exists():
        return read_run(path)
    which = f"{suite!r} on {spec}" if spec else repr(suite)
    for folder in (*source.resolve().parents, *Path.cwd().parents):
        if (folder / path).exists():
            raise InputError(f"There is no baseline for {which} in {Path.cwd()}. It is in {folder}: run this there.")
    raise InputError(
        f"There is no baseline for {which} yet ({path}). Run it without --compare, then `digline promote`."
    )


def check_promotable(run: Run) -> None:
    errors = run.counts["error"] + sum(verdict.status == "error" for verdict in run.verdicts)
    if run.stopped:
        why = "it stopped early, so results are missing. Finish it with --resume"
    elif errors:
        why = f"it has {errors} error{'s' * (errors > 1)}. Mend the cause, then redo them with --resume"
    elif run.cache_hits:
        why = f"{run.cache_hits} of its replies came from the cache. Run it again without --cache"
    elif any(len(result.verdicts) != len(run.assertions) for result in run.results):
        why = "results are missing from it. Run it again"
    elif run.status == "ungraded":
        why = "it graded nothing"
    else:
        return
    raise InputError(f"Run {run.id} cannot become the baseline: {why}.")


def write_baseline(run: Run) -> Path:
    """Redacted, and without what differs between two runs that gave the same results."""
    check_promotable(run)
    safe = redact(run)
    stable = replace(
        safe,
        id="",
        started=None,
        seconds=None,
        audit=safe.audit and "baseline",
        rejudged_from=None,
        hosts=(),
        bill=safe.bill if safe.disclosure.judging_bill else Bill(),
    )
    path = baseline_path(run.tenant, run.suite, run.spec)
    write_atomically(path, run_chunks(stable, "baseline"))
    return path
