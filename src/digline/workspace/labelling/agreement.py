"""Setting a run's verdicts against people's labels."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from digline.analysis import agreement
from digline.analysis.labels import LabelledAnswer, judges_passes, labelled_answers
from digline.core import InputError, Run, Verdict
from digline.core.values import Label, Rule, StoredRun
from digline.datasets.cases import load_labels
from digline.report.sheets import Disagreement, Marked, MarkedSheet, TwoReviewers
from digline.report.words import few, plural
from digline.store import Store
from digline.workspace._runs import only
from digline.workspace.labelling.sheets import ReturnedLabels, has_marks, marked_in, own_sheet, runs_in, saved_by_a_page

SHEET = "labels.csv"
"""Where `labels` writes by default, and so where `agreement` looks for marks that are not stored yet."""


class Labelled(NamedTuple):
    """The judge's verdict on an answer, whether people `passed` it, and their notes."""

    case_id: str
    rule: Rule
    verdict: Verdict
    passed: bool
    notes: Sequence[str] = ()


def agreement_with(
    store: Store, path: Path | None, given: Sequence[Run] | None, latest: Callable[[], Sequence[Run]], name: str | None
) -> MarkedSheet:
    """What `Workspace.agreement` gives.

    Args:
        store: Where the runs and the labels are.
        path: A file of labels. Those that a sheet or the offline page holds are stored too.
        given: The runs that the user named.
        latest: Gives the latest run or experiment.
        name: The one assertion that is wanted.
    """
    if path is None:
        return _of_stored(store, given or latest(), name)
    returned = _take_in(store, path)
    if returned is None:
        return agreement_by_case(path, only(given or latest(), "A file of case ids is about one run"), name)
    runs = given or [_latest_judging(store, run) for run in returned.runs]
    found = _required(against_labels(runs, returned.labels, name), runs, returned.labels, name)
    everyone = against_labels(runs, store.labels(runs[0]), name)
    notes = [f"The labels are stored. These figures use only {path.name}; name no file to use every stored label."]
    return replace(found, unlabelled=returned.unlabelled, reviewers=everyone.reviewers, notes=notes)


def against_labels(runs: Sequence[Run], labels: Sequence[Label], assertion: str | None = None) -> MarkedSheet:
    """How the judges of `runs` agree with those of the `labels` that are about their answers. There may be none."""
    by_name: defaultdict[str, dict[str, LabelledAnswer]] = defaultdict(dict)
    every = (item for run in runs for item in labelled_answers(run, labels))
    for item in sorted(every, key=lambda item: item.is_random):  # An answer that two targets gave counts once.
        if assertion in (None, item.answer.rule.name):
            by_name[item.answer.rule.name][item.answer.fingerprint] = item
    findings, reviewers, undecided = [], [], 0
    for name, items in sorted(by_name.items()):
        decided = [item for item in items.values() if item.passed is not None]
        undecided += len(items) - len(decided)
        reviewers += [(name, two) for two in _reviewers(list(items.values()))]
        if decided:
            findings.append(_of_the_sample(name, decided, runs))
    return MarkedSheet([run.id for run in runs], {}, findings, reviewers=reviewers, undecided=undecided)


def _of_stored(store: Store, runs: Sequence[Run], assertion: str | None) -> MarkedSheet:
    sheet, notes = store.root / SHEET, []
    unlabelled: Mapping[str, int] = {}
    if sheet.is_file():
        table, stored = own_sheet(sheet), {run.id for run in store.runs(runs[0].tenant, runs[0].suite)}
        if table is None and not store.labels(runs[0]):
            return agreement_by_case(sheet, only(runs, "A file of case ids is about one run"), assertion)
        if table and has_marks(table) and set(runs_in(table)) <= stored and (returned := _take_in(store, sheet)):
            notes, unlabelled = [f"The labels in {SHEET} are stored, and counted here."], returned.unlabelled
        else:
            notes = [f"{SHEET} was left out: it holds no labels of this suite's stored runs."]
    labels = store.labels(runs[0])
    found = _required(against_labels(runs, labels, assertion), runs, labels, assertion)
    return replace(found, unlabelled=unlabelled, notes=notes)


def _take_in(store: Store, path: Path) -> ReturnedLabels | None:
    """Store the labels of a sheet or of the offline page, and give them. `None` for any other file."""
    returned = saved_by_a_page(path)
    if returned is None and (table := own_sheet(path)):
        returned = marked_in(path, table, [store.load(store.find(run)[0]) for run in runs_in(table)])
    if returned:
        run = _judgings(store, returned.runs[0])[-1]
        known = set(store.labels(run))
        store.add_labels(run, [label for label in returned.labels if label not in known])
    return returned


def _judgings(store: Store, run: str) -> list[StoredRun]:
    """The stored runs that hold all of a run's answers, oldest first: itself, and those that judged them again."""
    ids, found = {run}, []
    for stored in store.runs():
        if stored.id == run or (stored.rejudged_from in ids and stored.is_whole):
            ids.add(stored.id)
            found.append(stored)
    if not found:
        raise InputError(f"These labels are of run {run}, which is not stored in {store.root}. Run this where it is.")
    return found


def _latest_judging(store: Store, run: str) -> Run:
    return store.load(_judgings(store, run)[-1])


def _required(found: MarkedSheet, runs: Sequence[Run], labels: Sequence[Label], assertion: str | None) -> MarkedSheet:
    """Refuse findings that are empty, and say why they are."""
    if found.assertions or found.reviewers:
        return found
    marks = [label for label in labels if label.mark in ("pass", "fail")]
    names = sorted({label.assertion for label in marks})
    if not marks:
        raise InputError(
            f"The suite {runs[0].suite!r} has no labels yet. Review its answers in `digline view`, or give a reviewer "
            "the file from `digline labels --out review.html`."
        )
    if assertion not in (None, *names):
        raise InputError(f"There is no label for {assertion!r}, only for {few(names)}.")
    sources = sorted({label.drawn_from for label in marks} - {""})
    raise InputError(
        f"Run {runs[0].id} has none of the answers that were labelled for {few(names)}. Review its own, or name "
        f"another with --run{': ' + few(sources) if sources else ''}."
    )


def _of_the_sample(name: str, decided: Sequence[LabelledAnswer], runs: Sequence[Run]) -> Marked:
    """One assertion's agreement. Its figures use only the answers drawn at random; its disagreements use all."""
    sample = [item for item in decided if item.is_random]
    passed, judged = map(sum, zip(*(judges_passes(run, name) for run in runs), strict=True))
    found = marked(name, list(map(_labelled, sample or decided)), passed, judged)
    if not sample:
        return found._replace(agreement=replace(found.agreement, corrected_pass_rate=None), is_sample=False)
    disagreements = _disagreements(list(map(_labelled, decided)))
    return found._replace(disagreements=disagreements, not_random=len(decided) - len(sample))


def _labelled(item: LabelledAnswer) -> Labelled:
    notes = [label.note for label in item.labels if label.note]
    return Labelled(item.answer.result.case_id, item.answer.rule, item.answer.verdict, bool(item.passed), notes)


def _reviewers(items: Sequence[LabelledAnswer]) -> Iterator[TwoReviewers]:
    both: defaultdict[tuple[str, str], list[tuple[Label, Label]]] = defaultdict(list)
    for item in items:
        given = sorted((label for label in item.labels if label.mark != "skip"), key=lambda label: label.reviewer)
        for one, other in combinations(given, 2):
            both[one.reviewer, other.reviewer].append((one, other))
    for (first, second), pairs in sorted(both.items()):
        found = agreement((one.mark == "pass", other.mark == "pass") for one, other in pairs)
        differing = [one.case_id for one, other in pairs if one.mark != other.mark]
        yield TwoReviewers(first, second, found.labels, found.agreement, found.kappa, differing)


def marked(name: str, labelled: Sequence[Labelled], passed: int, judged: int) -> Marked:
    """`passed` and `judged` count this assertion's verdicts in the whole run, labelled or not."""
    found = agreement(
        [(item.verdict.status == "pass", item.passed) for item in labelled],
        passed=passed,
        judged=judged,
        scores=[item.verdict.score or 0.0 for item in labelled],
    )
    thresholds = {item.rule.threshold for item in labelled}
    return Marked(name, found, _disagreements(labelled), thresholds.pop() if len(thresholds) == 1 else None)


def _disagreements(labelled: Sequence[Labelled]) -> list[Disagreement]:
    differing = (item for item in labelled if (item.verdict.status == "pass") != item.passed)
    return [Disagreement(item.case_id, item.verdict, item.notes) for item in differing]


def agreement_by_case(path: Path, run: Run, assertion: str | None) -> MarkedSheet:
    """From a file of case ids and labels. A label that names no assertion is set against each one that has a judge."""
    rules = [*run.assertions, *(rule for result in run.outline for rule in result.rules)]
    names = list(dict.fromkeys(rule.name for rule in rules))
    if assertion not in (None, *names):
        raise InputError(f"Run {run.id} has no assertion named {assertion!r}; there are {few(names, 20)}.")
    labels = load_labels(path, [result.case_id for result in run.outline], names, partial=run.partial)
    if not labels.passed:
        raise InputError(f"{path} has no label for any case of run {run.id}. Put pass or fail in its `label` column.")
    named = {name for _, name in labels.passed if name is not None}
    judged = {rule.name for rule in rules if rule.judge} if any(name is None for _, name in labels.passed) else set()
    wanted = [name for name in names if name in named | judged] if assertion is None else [assertion]
    if not wanted:
        raise InputError(f"No assertion of run {run.id} has a judge. Name one with --assertion: {few(names, 20)}.")

    labelled: dict[str, list[Labelled]] = {name: [] for name in wanted}
    every: dict[str, list[bool]] = {name: [] for name in wanted}
    ungraded: dict[str, list[str]] = {name: [] for name in wanted}
    for place, result in enumerate(run.outline):
        for number, verdict in enumerate(result.verdicts):
            rule = run.rule_of(result, verdict)
            if rule is None or verdict.name not in every:
                continue
            passed = labels.passed.get((result.case_id, verdict.name), labels.passed.get((result.case_id, None)))
            if verdict.score is not None:
                every[verdict.name].append(verdict.status == "pass")
            if passed is not None and verdict.score is None:
                ungraded[verdict.name].append(result.case_id)
            elif passed is not None:
                differs = (verdict.status == "pass") != passed
                with_reason = run.results[place].verdicts[number] if differs else verdict
                labelled[verdict.name].append(Labelled(result.case_id, rule, with_reason, passed))
    findings = [marked(name, labelled[name], sum(every[name]), len(every[name])) for name in wanted if labelled[name]]
    if not findings:
        raise InputError(f"Run {run.id} has no grade by {few(wanted)} for any case that {path} labels.")

    notes = ["The labels hold only if this run gave the answers that people read, so they are not stored."]
    if len(judged) > 1 and assertion is None:
        notes.append("The file names no assertion, so each judge was set against it. Choose one with --assertion.")
    if run.samples > 1:
        notes.append(f"Each label was set against its case's verdict over all {run.samples} samples.")
    for name, ids in ungraded.items():
        if ids:
            notes.append(f"Left out, with no grade by {name}: {plural(len(ids), 'labelled case')} ({', '.join(ids)}).")
    if labels.elsewhere:
        notes.append(f"Left out, as the run is partial and lacks their cases: {plural(labels.elsewhere, 'label')}.")
    return MarkedSheet([run.id], labels.unlabelled, findings, notes)
