"""Stored runs: their list, their history, and what was pruned. These are for the terminal, and so in English."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from digline.analysis.gate import status_of
from digline.core.values import STOPPED, History, Pruned, StoredRun
from digline.report.document import Block, Note, Section, Span, Table, Words, text_of
from digline.report.words.phrases import brief, mean_score, money, plural, without_urls

_MOST_ASSERTIONS = 6
_SPARED = {
    "baseline": "a baseline was made from it, or from another run of its experiment",
    "running": "it is running",
    "unfinished": "it is unfinished. Resume it, or delete its folder",
    "resumable": "it stopped early, and can still be resumed",
    "rejudging": "its answers are needed to finish a rejudging",
}

_Row = Sequence[tuple[str, Words]]
"""A row, as each column's title and content."""


def listing(runs: Sequence[StoredRun]) -> Iterator[Block]:
    """One row for each run. An experiment's runs follow each other, in the order of its targets."""
    if not runs:
        return
    names = _target_names(runs)
    has_tenants = any(run.tenant != "default" for run in runs)
    has_environments = len({run.environment for run in runs}) > 1
    experiments: dict[tuple[str, str], list[StoredRun]] = {}
    for run in runs:
        experiments.setdefault((run.tenant, run.experiment or run.id), []).append(run)
    rows: list[_Row] = []
    for members in experiments.values():
        for run in sorted(members, key=lambda run: (len(run.id), run.id)):
            row: _Row = [
                ("Run", run.id),
                ("Tenant", run.tenant if has_tenants else ""),
                ("Suite", _suite(run, len(members))),
                ("Environment", brief(run.environment, 20) if has_environments else ""),
                ("Target", _target(run, names)),
                ("Outcome", _outcome(run)),
                ("Passed", _passed(run)),
                ("Score", "" if run.score is None or run.purpose else mean_score(run.score)),
                ("Cost", _cost(run)),
                ("Commit", _commit(run)),
            ]
            rows.append(row)
    targets = {(run.suite, _target(run, names)) for run in runs if not run.purpose}
    is_target_telling = len(targets) > len({suite for suite, _ in targets})
    yield replace(_table(rows), spare=["Commit", "Score", *([] if is_target_telling else ["Target"]), "Cost"])


def history_tables(history: History) -> Iterator[Block]:
    """One table for each suite and named target, oldest run first, with a column for each assertion's mean score."""

    def series(run: StoredRun) -> tuple[str, ...]:
        return run.tenant, run.suite, run.environment, run.spec or ""

    names = _target_names(history.runs)
    has_environments = len({run.environment for run in history.runs}) > 1
    for (tenant, suite, environment, spec), runs in groupby(sorted(history.runs, key=series), series):
        title = brief(suite if tenant == "default" else f"{tenant}/{suite}")
        title += f" on {names[spec]}" if spec else ""
        title += f" ({brief(environment)})" if has_environments else ""
        yield Section(title, _series(list(runs)))
    if history.left_out:
        left_out = plural(history.left_out, "partial or unfinished run")
        yield Note(f"Left out: {left_out}; see `digline list`.")


def _series(runs: Sequence[StoredRun]) -> Iterator[Block]:
    newest_first = [figures for run in reversed(runs) for figures in run.assertions if figures.graded]
    assertions = list(dict.fromkeys(figures.name for figures in newest_first))
    rows: list[_Row] = []
    for run in runs:
        means = {figures.name: figures.mean for figures in run.assertions}
        is_named_by_model = (run.spec or "").startswith(run.model)
        row: _Row = [
            ("Run", run.id),
            ("Commit", _commit(run)),
            ("Model", "" if is_named_by_model else brief(run.model, 40)),
            ("Outcome", _outcome(run)),
            ("Passed", _passed(run)),
            *((brief(name, 24), mean_score(means.get(name))) for name in assertions[:_MOST_ASSERTIONS]),
            ("Cost", _cost(run)),
        ]
        rows.append(row)
    yield replace(_table(rows), layout="rows")
    if len(assertions) > _MOST_ASSERTIONS:
        yield Note(f"--json has the scores of all {len(assertions):,} assertions.")


def pruning(pruned: Pruned) -> Iterator[Block]:
    """Each run that went, each old one that stayed and why, and the room that was freed."""
    verb = "Would remove" if pruned.dry_run else "Removed"
    for run in pruned.removed:
        yield Span(verb, "muted"), run.id, brief(run.suite, 60)
    for run, reason in pruned.spared:
        yield Span("Kept", "muted"), run.id, f"{brief(run.suite, 60)}: {_SPARED[reason]}."
    if pruned.removed:
        yield f"{verb} {plural(len(pruned.removed), 'run')}, {_size(pruned.freed_bytes)}."
    else:
        yield "There is nothing to remove."


def _table(rows: Sequence[_Row]) -> Table:
    """Without the columns that are empty in every row."""
    used = [place for place in range(len(rows[0])) if any(text_of(row[place][1]) for row in rows)]
    cells = [[row[place][1] for place in used] for row in rows]
    return Table([rows[0][place][0] for place in used], cells, first=None, layout="records")


def _target_names(runs: Sequence[StoredRun]) -> dict[str, str]:
    specs = list({run.spec for run in runs if run.spec})
    return {spec: brief(name, 80) for spec, name in zip(specs, without_urls(specs), strict=True)}


def _suite(run: StoredRun, targets: int) -> str:
    name = brief(run.suite, 60)
    if run.purpose:
        return f"{name} ({run.purpose})"
    if run.experiment is None:
        return name
    return f"{name} (audit)" if run.audit else f"{name} ({plural(targets, 'target')})"


def _target(run: StoredRun, names: Mapping[str, str]) -> str:
    model = brief(run.model, 60)
    if run.spec is None:
        return model
    return names[run.spec] if run.audit or model in ("", run.spec) else f"{names[run.spec]} ({model})"


def _outcome(run: StoredRun) -> Span:
    word = "audited" if run.audit and run.outcome == "pass" else run.outcome
    word = "done" if run.purpose and word == "pass" else word
    labels = {
        "stopped": run.stopped and word != STOPPED,
        "partial": run.partial,
        "rejudged": run.rejudged_from,
        "baseline": run.is_baseline,
    }
    return Span(", ".join([word, *(label for label, holds in labels.items() if holds)]), status_of([run]))


def _passed(run: StoredRun) -> str:
    if not run.counts or run.purpose:
        return ""
    passed, failed, errors = (run.counts.get(status, 0) for status in ("pass", "fail", "error"))
    parts = [f"{passed:,}/{passed + failed:,}"]
    if errors > run.not_run:
        parts.append(plural(errors - run.not_run, "error"))
    if run.not_run:
        parts.append(f"{run.not_run:,} not run")
    return ", ".join(parts)


def _cost(run: StoredRun) -> str:
    unanswered = sum(side.unanswered for side in (run.bill.target, run.bill.judge, run.bill.user) if side)
    return money(run.bill.usd) + (f" + {unanswered:,} unanswered" if unanswered else "")


def _commit(run: StoredRun) -> str:
    commit, dash, state = (run.commit or "").partition("-")
    return commit[:7] + dash + state


def _size(size: int) -> str:
    for unit, bytes_in_it in (("GB", 10**9), ("MB", 10**6)):
        if size >= bytes_in_it:
            return f"{size / bytes_in_it:,.1f} {unit}"
    return f"{size / 1000:,.1f} kB"
