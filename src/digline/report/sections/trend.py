"""Each target's runs over time: a chart for each assertion's score and for the cost, and the runs behind them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from digline.analysis.gate import status_of
from digline.core import Run
from digline.core.values import StoredRun
from digline.report.axes import Axis, linear_axis, share_axis
from digline.report.document import Block, Columns, Folded, Note, Plot, Point, Section, Series, Span, Table, Words
from digline.report.sections.report import Report, TargetRun
from digline.report.words.headlines import outcome_word, short_commit
from digline.report.words.language import moment, numeral, tr, tr_n
from digline.report.words.phrases import mean_score, money
from digline.report.words.verdicts import check_name

_MOST_RUNS_DRAWN = 30
_MOST_ASSERTIONS = 10


class _Measure(NamedTuple):
    """One figure of each run, which is `None` where it is unknown, with its `label` and its vertical `axis`.

    `assertion` is the name of the assertion whose score it is. A cost has none.
    """

    title: str
    values: Sequence[float | None]
    label: Callable[[float | None], str]
    axis: Axis
    assertion: str | None = None


class Changes(NamedTuple):
    """The places, in a series of runs, at which the `model`, the `cases` or each of the `checks` is another."""

    model: set[int]
    cases: set[int]
    checks: dict[str, set[int]]


def trend(report: Report) -> Iterator[Block]:
    """A trend for each target that the history has both this run and an earlier one of."""
    stored = report.history.runs if report.history else ()
    found = [(target, runs) for target in report.worst_first() if len(runs := _up_to(target.run, stored)) > 1]
    for number, (target, runs) in enumerate(found):
        blocks = _trend(target, runs)
        yield Folded(target, blocks, is_open=not number) if report.who(target) else Section("", blocks)


def suite_trend(runs: Sequence[StoredRun]) -> Iterator[Block]:
    """For the viewer's list: the charts of each target that has several of a suite's `runs`, which are oldest first."""
    targets = by_series(runs)
    for own in (own for own in targets.values() if len(own) > 1):
        measures = [*(_score(name, own) for name in graded_assertions(own)[:_MOST_ASSERTIONS]), *_costs(own, False)]
        charts = [_chart(measure, own, list(map(verdict_of, own))) for measure in measures]
        which = Span(own[0].spec or own[0].environment, "name") if len(targets) > 1 else ""
        yield Folded((tr("Over time"), which), [Columns(charts, narrow=True)], is_open=len(targets) == 1)


def graded_assertions(runs: Sequence[StoredRun]) -> list[str]:
    """The names of the assertions that graded anything, those of the latest run first."""
    return list(dict.fromkeys(item.name for run in reversed(runs) for item in run.assertions if item.graded))


def changes_in(runs: Sequence[StoredRun]) -> Changes:
    """What is known to have changed from run to run. An earlier release's summary has only its model and counts."""
    model = _changed(run.model for run in runs) | _changed(run.resolved for run in runs)
    cases = _changed(run.cases_digest for run in runs) | _changed(sum(run.counts.values()) for run in runs)
    checks = {name: _changed(run.graded_by.get(name) for run in runs) for name in graded_assertions(runs)}
    return Changes(model, cases, checks)


def _changed(values: Iterable[object]) -> set[int]:
    """The place of each value that differs from the last one known. An empty one is unknown."""
    known = [(at, value) for at, value in enumerate(values) if value]
    return {at for (_, old), (at, new) in pairwise(known) if old != new}


def has_errors(run: StoredRun, assertion: str | None = None) -> bool:
    """Whether errors kept answers out of an `assertion`'s score or, if none is named, out of any."""
    errors = next((item.errors for item in run.assertions if item.name == assertion), None)
    if errors is not None:
        return errors > 0 or assertion in run.too_many_errors
    return bool(run.errored or run.counts.get("error") or run.too_many_errors)


def _up_to(run: Run, stored: Sequence[StoredRun]) -> list[StoredRun]:
    """The runs of the same suite and target, oldest first, ending with this one. Empty if it is not stored."""
    own = [item for item in stored if _series(item) == _series(run)]
    ids = [item.id for item in own]
    if run.id not in ids:
        return []
    *earlier, reported = own[: ids.index(run.id) + 1]
    # A run that was begun earlier may have been resumed since.
    return [*(item for item in earlier if item.started <= reported.started), reported]


def by_series(runs: Sequence[StoredRun]) -> dict[tuple[str, ...], list[StoredRun]]:
    """The runs of each tenant, suite, environment and named target."""
    found: dict[tuple[str, ...], list[StoredRun]] = {}
    for run in runs:
        found.setdefault(_series(run), []).append(run)
    return found


def _series(run: Run | StoredRun) -> tuple[str, ...]:
    return run.tenant, run.suite, run.environment, run.spec or ""


def _trend(target: TargetRun, runs: Sequence[StoredRun]) -> Iterator[Block]:
    verdicts = [verdict_of(run) for run in runs]
    if target.comparison:
        verdicts[-1] = Span(target.headline.answer, target.tone)
    names = graded_assertions(runs)
    costs = list(_costs(runs, target.run.redacted))
    measures = [*(_score(name, runs) for name in names[:_MOST_ASSERTIONS]), *costs]
    yield Columns([_chart(measure, runs, verdicts) for measure in measures], narrow=True)
    yield tuple(Span(text, tone) for text, tone in dict.fromkeys((item.text, item.style) for item in verdicts))
    legend = [
        tr(
            "The latest {n} runs, oldest first, ending with this one. An assertion's chart is its mean score, and a "
            "mark is the whole run's verdict.",
            n=min(len(runs), _MOST_RUNS_DRAWN),
        )
    ]
    if any(run.commit for run in runs):
        legend.append(tr("Under a run is its commit, with * if files had been changed since."))
    if any(_breaks(measure, runs) for measure in measures):
        legend.append(tr("The line is broken where the model, the cases or the check changed, or a run had errors."))
    if not costs:
        legend.append(tr("Cost is not drawn: in each run it was nothing, or is unknown."))
    if left_out := len(names[_MOST_ASSERTIONS:]):
        legend.append(
            tr_n(
                "{n} more assertion is in digline history --json.",
                "{n} more assertions are in digline history --json.",
                left_out,
            )
        )
    yield Note(" ".join(legend))
    title = tr("All {n} runs, with their commits and verdicts", n=numeral(len(runs)))
    yield Folded(title, [_table(runs, verdicts, measures)])


def verdict_of(run: StoredRun) -> Span:
    """A finished run's outcome, as a badge."""
    if run.audit and run.outcome == "pass":
        return Span(tr("Audited"), "neutral")
    return Span(outcome_word(run.outcome), status_of([run]))


def _score(name: str, runs: Sequence[StoredRun]) -> _Measure:
    means = [next((item.mean for item in run.assertions if item.name == name), None) for run in runs]
    axis = share_axis([mean for mean in means if mean is not None], lambda value: numeral(value, ".2f"))
    return _Measure(check_name(name), means, mean_score, axis, name)


def _costs(runs: Sequence[StoredRun], is_redacted: bool) -> Iterator[_Measure]:
    """Each side of the bill that some run is known to have spent anything on."""
    sides = {tr("Cost of answering"): [run.bill.target.usd if run.bill.target else None for run in runs]}
    if not is_redacted:  # Each earlier run had its own say on whether its judging bill may travel.
        sides[tr("Cost of judging")] = [run.bill.judge.usd if run.bill.judge else None for run in runs]
    for title, costs in sides.items():
        if highest := max(cost or 0.0 for cost in costs):
            yield _Measure(title, costs, money, linear_axis(0, highest, money))


def _breaks(measure: _Measure, runs: Sequence[StoredRun]) -> dict[int, str]:
    """By its place, each run whose figures cannot be read as a move from the run before, and why."""
    found, changes = {}, changes_in(runs)
    for at, run in enumerate(runs):
        reasons = {
            tr("Another model"): at in changes.model,
            tr("Cases changed"): at in changes.cases,
            tr("Check edited"): at in changes.checks.get(measure.assertion or "", ()),
            tr("Errors"): has_errors(run, measure.assertion),
        }
        if any(reasons.values()):
            found[at] = ", ".join(reason for reason, holds in reasons.items() if holds)
    return found


def _chart(measure: _Measure, runs: Sequence[StoredRun], verdicts: Sequence[Span]) -> Block:
    drawn, breaks = range(len(runs))[-_MOST_RUNS_DRAWN:], _breaks(measure, runs)
    lines: list[list[Point]] = [[]]
    for at in drawn:
        value = measure.values[at]
        if value is None or at in breaks or (at and has_errors(runs[at - 1], measure.assertion)):
            lines.append([])
        if value is not None:
            hint = f"{runs[at].id}: {measure.label(value)}, {verdicts[at].text}"
            lines[-1].append(Point(at, value, 1.2, tone=verdicts[at].style, hint=hint))
    commits = [(at, commit[:7] + "*" * ("-" in commit)) for at in drawn if (commit := runs[at].commit)]
    guides: dict[float, str] = {}
    for at in drawn:
        if labels := [label for label in (tr("Baseline") if runs[at].is_baseline else "", breaks.get(at)) if label]:
            guides[at] = ", ".join(labels)
    plot = Plot(
        tr("{name} over time. A table of the figures follows.", name=measure.title),
        Axis([(drawn[0] - 0.5, ""), *commits, (drawn[-1] + 0.5, "")]),
        measure.axis,
        [Series(line) for line in lines if line],
        guides=guides,
    )
    now = tr("now {value}", value=measure.label(measure.values[-1]))
    return Section((Span(measure.title, "name"), Span(now, "muted")), [plot])


def _table(runs: Sequence[StoredRun], verdicts: Sequence[Span], measures: Sequence[_Measure]) -> Table:
    rows: list[list[Words]] = []
    breaks = [_breaks(measure, runs) for measure in measures]
    for at, run in enumerate(runs):
        labels = {
            tr("This run"): run is runs[-1],
            tr("Baseline"): run.is_baseline,
            tr("Judged again"): run.rejudged_from,
        }
        verdict = (verdicts[at], *(Span(label, "tag") for label, holds in labels.items() if holds))
        commit = short_commit(run.commit) or tr("unknown")
        figures: list[Words] = []
        for measure, why in zip(measures, breaks, strict=True):
            figure = measure.label(measure.values[at])
            figures.append((figure, Span(why[at], "small")) if at in why else figure)
        rows.append([(run.id, Span(moment(run.started), "small")), commit, verdict, *figures])
    headings = [tr("Run"), tr("Commit"), tr("Verdict"), *(measure.title for measure in measures)]
    return Table(headings, rows[::-1], first=None, layout="records")
