"""The tables of a run's scores, by assertion, by group of cases and by field."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from digline.analysis.attacks import is_attack
from digline.core import Run
from digline.core.values import AssertionFigures
from digline.report.document import Block, Link, Medium, Note, Section, Span, Table, Words, only
from digline.report.extracts.scores import assertion_scores, group_scores
from digline.report.sections.report import Report, TargetRun
from digline.report.words.language import numeral, tr
from digline.report.words.phrases import errors_title, mean_score, percent
from digline.report.words.verdicts import check_name


def scores(report: Report) -> Iterator[Block]:
    """For a report on one run. An attack, and an audit that is set against its baseline, have their own figures."""
    target = report.targets[0]
    if not (target.run.audit and target.comparison) and not is_attack(target.run):
        media = Medium.DETAILED if target.comparison else Medium.ALL
        yield Section(tr("Scores"), _tables(report, target), id="scores", media=media)


def _tables(report: Report, target: TargetRun) -> Iterator[Block]:
    yield assertion_table(report, target)
    groups = sorted(group_scores(target.run), key=lambda group: group.passed / group.graded if group.graded else 2)
    if not groups:
        return
    names = [score.name for score in assertion_scores(target.run) if score.graded]
    rows: list[list[Words]] = []
    for group in groups:
        own = {score.name: score for score in group.assertions}
        title = tr("(no group)") if group.name is None else Span(group.name, link=Link({"group": group.name}))
        rows.append([title, _passed(group.passed, group.graded), *(_mean(own.get(name)) for name in names)])
    table = Table([tr("Group"), tr("Passed"), *map(check_name, names)], rows, first=10)
    legend = only(Medium.FILES, Note(tr("Under an assertion's name is its mean score.")))
    yield Section(tr("By group, the worst first"), [table, legend], media=Medium.DETAILED)


def assertion_table(report: Report, target: TargetRun) -> Table:
    """Each assertion's passes and mean score, beside the baseline's if that is of the same cases."""
    found = assertion_scores(target.run)
    columns: dict[str, list[Words]] = {
        tr("Assertion"): [
            Span(
                check_name(score.name),
                link=report.link(target, check=score.name) if score.passed < score.graded else None,
            )
            for score in found
        ],
        tr("Passed"): [_passed(score.passed, score.graded) for score in found],
        tr("Mean score"): [_mean(score) for score in found],
    }
    if any(score.errors for score in found):
        columns[errors_title(target.run)] = [numeral(score.errors or 0) for score in found]
    if target.comparison and not target.run.partial:
        by_name = {score.name: score for score in assertion_scores(target.comparison.baseline)}
        before = [by_name.get(score.name) for score in found]
        columns[tr("Passed in the baseline")] = [_passed(old.passed, old.graded) if old else "–" for old in before]
        columns[tr("Mean in the baseline")] = [_mean(old) for old in before]
    return _table(columns)


def by_field(report: Report) -> Iterator[Block]:
    """What `Fields` found, beside the baseline's if that is of the same cases. Each answer counts once for a field."""
    for target in report.targets:
        if not (found := _tallies(target.run)):
            continue
        keys = sorted(found, key=lambda key: found[key]["right"] / found[key].total())
        has_one_check = len({check for check, _ in keys}) == 1
        columns: dict[str, list[Words]] = {
            tr("Field"): [field if has_one_check else f"{check}.{field}" for check, field in keys],
            tr("Right"): [_right(found[key]) for key in keys],
            tr("Missing"): [numeral(found[key]["missing"]) for key in keys],
            tr("Wrong"): [numeral(found[key]["wrong"]) for key in keys],
            tr("Invented"): [numeral(found[key]["invented"] + found[key]["surplus"]) for key in keys],
        }
        if target.comparison and not target.run.partial:
            before = _tallies(target.comparison.baseline)
            columns[tr("Right in the baseline")] = [_right(before[key]) for key in keys]
        yield Section((tr("By field, the worst first"), report.who(target)), [_table(columns)])


def _tallies(run: Run) -> defaultdict[tuple[str, str], Counter[str]]:
    found: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for result in run.outline:
        for verdict in result.verdicts:
            for field, outcomes in verdict.fields.items():
                found[verdict.name, field].update(outcomes)
    return found


def _table(columns: Mapping[str, Sequence[Words]]) -> Table:
    return Table(list(columns), list(zip(*columns.values(), strict=True)))


def _right(tally: Counter[str]) -> str:
    return _passed(tally["right"], tally.total())


def _passed(passed: int, graded: int) -> str:
    if not graded:
        return "–"
    share = percent(passed / graded)
    return tr("{passed} of {graded} ({share})", passed=numeral(passed), graded=numeral(graded), share=share)


def _mean(score: AssertionFigures | None) -> str:
    return mean_score(score.mean if score else None)
