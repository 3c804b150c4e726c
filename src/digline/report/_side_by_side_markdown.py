"""The sections of a Markdown report that set targets side by side: an audit's, and a diff's."""

from digline.analysis import Audit, Diff
from digline.report import _audit_words as words
from digline.report._audit_table import breakdowns, calibration_notes, figure_rows, slice_rows
from digline.report._caveat_words import caveat
from digline.report._contrast_words import MOST_PAIRS_IN_WORDS, contrast, grid_legend, pair_grid, short_names
from digline.report._diff_words import assertion_cells, ranked, target_rows
from digline.report._language import tr
from digline.report._markdown_text import Comment, prose


def add_audit(comment: Comment, audit: Audit) -> None:
    targets = [card.target for card in audit.scorecards]
    is_wide = len(audit.contrasts) > MOST_PAIRS_IN_WORDS
    names = short_names(targets) if is_wide else words.full_names(audit)
    headings = [names[target] for target in targets]
    changes = [" ".join(words.since_baseline(item, names[item.target])) for item in audit.since_baseline]
    comment.bullets(tr("Since the baseline"), changes)
    comment.table(tr("Side by side"), ["", *headings], [[title, *cells] for title, cells in figure_rows(audit)])
    if is_wide:
        in_order = [names[target] for target in audit.ranking]
        rows = zip(in_order, pair_grid(audit.ranking, audit.contrasts), strict=True)
        comment.table(tr("Between targets"), ["", *in_order], [[name, *cells] for name, cells in rows])
        comment.add(prose(grid_legend()))
    else:
        comment.bullets(tr("Between targets"), [contrast(item) for item in audit.contrasts])
    for field, slices in breakdowns(audit):
        title = prose(tr("Accuracy by {field}", field=field))
        comment.table(title, [field.capitalize(), *headings], [[value, *cells] for value, cells in slices])
    comment.bullets(tr("Accuracy against coverage"), list(calibration_notes(audit, names)))
    labels = [f"{item.case_id}: {words.wrong_label(item)}" for item in audit.likely_wrong_labels]
    comment.bullets(tr("Likely wrong labels"), labels)


def add_diff(comment: Comment, diff: Diff) -> None:
    head, *body = target_rows(diff)
    comment.table(tr("Side by side"), head, body)
    targets = ranked(diff)
    cells = {item.target: assertion_cells(item) for item in targets}
    names = list(dict.fromkeys(name for found in cells.values() for name in found))
    if len(names) > 1:
        rows = [[name, *(found.get(name, "–") for found in cells.values())] for name in names]
        comment.table(tr("Score and pass rate by assertion"), [tr("Assertion"), *cells], rows)
    for field in targets[0].by:
        rows = [[value, *rates] for value, rates in slice_rows([item.by[field] for item in targets])]
        comment.table(prose(tr("Pass rate by {field}", field=field)), [field.capitalize(), *cells], rows)
    contrasts = sorted(diff.contrasts, key=lambda item: (not item.decided, item.p))
    sentences = [f"{item.assertion}: {contrast(item, of_cases=True)}" for item in contrasts]
    comment.bullets(tr("Between targets"), sentences)
    comment.bullets(tr("Left out or not checked"), [caveat(item) for item in diff.caveats])
