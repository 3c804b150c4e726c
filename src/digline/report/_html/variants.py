"""Several targets' figures as rows of text, with a cell for each run."""

from collections.abc import Iterator

from digline.analysis import Diff
from digline.report._audit_table import Breakdown, Row, slice_rows
from digline.report._diff_words import assertion_cells
from digline.report._language import numeral, tr
from digline.report._scores import GroupScore, group_scores
from digline.report._words import percent


def by_assertion(diff: Diff) -> list[Row]:
    """Each assertion's mean score and pass rate."""
    columns = [assertion_cells(item) for item in diff.targets]
    names = dict.fromkeys(name for column in columns for name in column)
    return [(name, [column.get(name, "–") for column in columns]) for name in names]


def by_field(diff: Diff) -> Iterator[Breakdown]:
    """The pass rates by each field that was asked for, and by group."""
    asked_for = diff.targets[0].by
    for field in asked_for:
        if rows := slice_rows([item.by[field] for item in diff.targets]):
            yield Breakdown(field, rows)
    # A run's groups are over all its own cases and assertions, which a caveat means that the diff's figures are not.
    if "group" not in asked_for and not diff.caveats and (rows := _by_group(diff)):
        yield Breakdown(tr("group"), rows)


def _by_group(diff: Diff) -> list[Row]:
    columns = [{group.name: group for group in group_scores(run)} for run in diff.runs]
    names = dict.fromkeys(name for column in columns for name in column)
    return [
        (tr("(no group)") if name is None else name, [_pass_rate(column.get(name)) for column in columns])
        for name in names
    ]


def _pass_rate(group: GroupScore | None) -> str:
    if group is None or not group.graded:
        return "–"
    return tr("{part} of {whole}", part=percent(group.passed / group.graded), whole=numeral(group.graded))
