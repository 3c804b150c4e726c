"""Stored runs: their list, their history, and what was pruned. These are for the terminal, and so in English."""

from collections.abc import Iterator, Mapping, Sequence

from rich.filesize import decimal

from digline.analysis.gate import status_of
from digline.core.values import STOPPED, History, Pruned, StoredRun
from digline.report.document import Block, Note, Section, Span, Table, Words
from digline.report.sections.trend import by_series, changes_in, graded_assertions
from digline.report.words.headlines import short_commit
from digline.report.words.phrases import brief, few, mean_score, money, plain_names, plural

_SPARED = {
    "baseline": "a baseline was made from it, or from another run of its experiment",
    "running": "it is running",
    "unfinished": "it is unfinished. Resume it, or delete its folder",
    "resumable": "it stopped early, and can still be resumed",
    "rejudging": "its answers are needed to finish a rejudging",
}

_Columns = Sequence[tuple[str, Sequence[Words]]]
"""Each column's heading and cells."""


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
    shown = [run for members in experiments.values() for run in sorted(members, key=lambda run: (len(run.id), run.id))]
    columns: _Columns = [
        ("Run", [run.id for run in shown]),
        ("Tenant", [run.tenant if has_tenants else "" for run in shown]),
        ("Suite", [brief(run.suite, 60) for run in shown]),
        ("Environment", [brief(run.environment, 20) if has_environments else "" for run in shown]),
        ("Target", [_target(run, names) for run in shown]),
        ("Model", [_model(run) if run.spec and not run.purpose else "" for run in shown]),
        ("Outcome", [_outcome(run) for run in shown]),
        ("Passed", [_passed(run) for run in shown]),
        ("Score", ["" if run.score is None or run.purpose else mean_score(run.score) for run in shown]),
        ("Cost", [_cost(run) for run in shown]),
        ("Commit", [short_commit(run.commit, 7) for run in shown]),
    ]
    spare = ["Commit", "Model", "Score", "Cost", "Passed", "Target"]
    if len({(run.suite, _target(run, names)) for run in runs}) == len({run.suite for run in runs}):
        spare.insert(3, "Target")  # It tells no run of a suite from another.
    yield _table(columns, spare)


def history_tables(history: History) -> Iterator[Block]:
    """One table for each suite and named target, oldest run first, with a column for each assertion's mean score."""
    names = _target_names(history.runs)
    has_environments = len({run.environment for run in history.runs}) > 1
    for (tenant, suite, environment, spec), runs in sorted(by_series(history.runs).items()):
        title = brief(suite if tenant == "default" else f"{tenant}/{suite}")
        title += f" on {names[spec]}" if spec else ""
        title += f" ({brief(environment)})" if has_environments else ""
        models = few(list(dict.fromkeys(map(_model, runs))), 2)
        yield Section((title, Span(models, "tag")), list(_series(runs)))
    if history.left_out:
        left_out = plural(history.left_out, "partial or unfinished run")
        yield Note(f"Left out: {left_out}; see `digline list`.")


def _series(runs: Sequence[StoredRun]) -> Iterator[Block]:
    means = [{figures.name: figures.mean for figures in run.assertions} for run in runs]
    names = graded_assertions(runs)
    has_models = len({run.model for run in runs}) > 1
    changes = changes_in(runs)
    places = {"model": changes.model, "cases": changes.cases, "check*": set().union(*changes.checks.values())}

    def scores(name: str) -> list[str]:
        return [mean_score(own.get(name)) + "*" * (at in changes.checks[name]) for at, own in enumerate(means)]

    columns: _Columns = [
        ("Run", [run.id for run in runs]),
        ("Commit", [short_commit(run.commit, 7) for run in runs]),
        ("Model", [_model(run) if has_models else "" for run in runs]),
        ("Changed", [", ".join(what for what in places if at in places[what]) for at in range(len(runs))]),
        ("Outcome", [_outcome(run) for run in runs]),
        ("Passed", [_passed(run) for run in runs]),
        *((brief(name, 24), scores(name)) for name in names),
        ("Cost", [_cost(run) for run in runs]),
    ]
    best_first = sorted(names, key=lambda name: min(own.get(name) or 0.0 for own in means), reverse=True)
    yield _table(columns, ["Cost", "Model", *(brief(name, 24) for name in best_first)])
    if places["check*"]:
        yield Note("* The check was edited since the run before.")


def pruning(pruned: Pruned) -> Iterator[Block]:
    """Each run that went, each old one that stayed and why, and the room that was freed."""
    verb = "Would remove" if pruned.dry_run else "Removed"
    for run in pruned.removed:
        yield Span(verb, "muted"), run.id, brief(run.suite, 60)
    for run, reason in pruned.spared:
        yield Span("Kept", "muted"), run.id, f"{brief(run.suite, 60)}: {_SPARED[reason]}."
    if pruned.removed:
        yield f"{verb} {plural(len(pruned.removed), 'run')}, {decimal(pruned.freed_bytes)}."
    else:
        yield "There is nothing to remove."


def _table(columns: _Columns, spare: Sequence[str]) -> Table:
    """Without the columns that are empty in every row."""
    headings, cells = zip(*(column for column in columns if any(column[1])), strict=True)
    return Table(headings, list(zip(*cells, strict=True)), first=None, layout="records", spare=spare)


def _target_names(runs: Sequence[StoredRun]) -> dict[str, str]:
    return plain_names(list({run.spec for run in runs if run.spec}))


def _target(run: StoredRun, names: Mapping[str, str]) -> str:
    """A side run tests no target, and has its purpose there."""
    return f"({run.purpose})" if run.purpose else brief(names[run.spec] if run.spec else run.model, 80)


def _model(run: StoredRun) -> str:
    """Empty if its target's name says it."""
    return "" if (run.spec or "").startswith(run.model) else brief(run.model, 60)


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
    passed, failed = run.counts.get("pass", 0), run.counts.get("fail", 0)
    errors = run.errored or run.counts.get("error", 0)  # An earlier release's summary has only the counts.
    parts = [f"{passed:,}/{passed + failed:,}"]
    if errors > run.not_run:
        parts.append(plural(errors - run.not_run, "error"))
    elif run.too_many_errors:
        parts.append("too many errors")
    if run.not_run:
        parts.append(f"{run.not_run:,} not run")
    return ", ".join(parts)


def _cost(run: StoredRun) -> str:
    unanswered = sum(side.unanswered for side in (run.bill.target, run.bill.judge, run.bill.user) if side)
    return money(run.bill.usd) + (f" + {unanswered:,} unanswered" if unanswered else "")
