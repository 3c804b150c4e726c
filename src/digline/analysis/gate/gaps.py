"""What could not be compared. Any of it makes a comparison `incomplete`, unless it is `worse`."""

from collections.abc import Iterator, Sequence

from digline.analysis.gate.unnamed import unmatched
from digline.analysis.stats.sentences import Sentence, digits, sentence, sentence_n
from digline.core import CaseResult, Run, Verdict

_IN_THIS_RUN = sentence("in this run")


def gaps(run: Run, baseline: Run, *, unpaired: bool) -> Iterator[Sentence]:
    """A sentence for each thing that could not be compared. A partial run is compared on its own cases alone."""
    ids, earlier = {result.case_id for result in run.outline}, baseline.outline
    if run.partial and not unpaired:
        earlier = [result for result in earlier if result.case_id in ids]
    if run.stopped:
        yield sentence("This run stopped early.")
    is_whole = not run.partial or run.audit  # Only an audit's minimum accuracy holds for a part of the cases.
    yield from _errors(run, run.outline, run.verdicts if is_whole else (), _IN_THIS_RUN)
    if baseline.stopped:
        yield sentence("The baseline stopped early.")
    yield from _errors(baseline, earlier, baseline.verdicts, sentence("in the baseline"))
    kept = {rule.name for rule in run.assertions + run.run_assertions}
    for rule in baseline.assertions + (() if run.partial else baseline.run_assertions):
        if rule.name not in kept:
            yield sentence("The assertion {name} is in the baseline but not in this run.", name=rule.name)
    if unpaired:
        yield from _no_longer_graded(run, baseline)
    else:
        yield from _lost_cases(run, earlier, {rule.name for rule in baseline.assertions} - kept)
        yield from unmatched(run, baseline)
        if ids and baseline.outline and ids.isdisjoint(result.case_id for result in baseline.outline):
            yield sentence("The runs have no case in common. To compare their rates, use `digline compare --unpaired`.")


def errored_repeats(run: Run, where: Sentence = _IN_THIS_RUN) -> Iterator[Sentence]:
    """A sentence for each assertion that lost more of its repeats to errors than the suite allows."""
    for name, (lost, total) in run.too_many_errors.items():
        yield sentence(
            "{lost} of the {total} repeats of {name} were errors {where}, and at most {limit} may be (max_errored).",
            lost=digits(lost),
            total=digits(total),
            name=name,
            where=where,
            limit=digits(run.max_errored * 100, ".3g", "%"),
        )


def _errors(run: Run, results: Sequence[CaseResult], overall: Sequence[Verdict], where: Sentence) -> Iterator[Sentence]:
    """The errors among a run's `results`, its repeats and its run-level verdicts. `where` says which run it is."""
    if ids := [result.case_id for result in results if result.has_error]:
        yield sentence_n(
            "{n} case could not be judged {where}: {ids}.",
            "{n} cases could not be judged {where}: {ids}.",
            len(ids),
            where=where,
            ids=ids,
        )
    yield from errored_repeats(run, where)
    if names := [verdict.name for verdict in overall if verdict.status == "error"]:
        yield sentence("{names} could not be computed {where}.", names=names, where=where)


def _lost_cases(run: Run, earlier: Sequence[CaseResult], removed: set[str]) -> Iterator[Sentence]:
    """`removed` are the suite's assertions that are gone, which have been named already."""
    now = {result.case_id: result for result in run.outline}
    gone, ungraded, unchecked = [], [], []
    for before in earlier:
        result = now.get(before.case_id)
        if result is None:
            gone.append(before.case_id)
            continue
        statuses = {verdict.name: verdict.status for verdict in result.verdicts}
        graded = [item.name for item in before.verdicts if item.score is not None and item.name not in removed]
        if any(statuses.get(name) == "ungraded" for name in graded) or (graded and result.skipped):
            ungraded.append(before.case_id)
        elif any(name not in statuses for name in graded):
            unchecked.append(before.case_id)
    if gone:
        yield sentence_n(
            "{n} case of the baseline vanished from this run: {ids}.",
            "{n} cases of the baseline vanished from this run: {ids}.",
            len(gone),
            ids=gone,
        )
    if ungraded:
        yield sentence_n(
            "{n} case that the baseline graded went suspended or ungraded: {ids}.",
            "{n} cases that the baseline graded went suspended or ungraded: {ids}.",
            len(ungraded),
            ids=ungraded,
        )
    if unchecked:
        yield sentence_n(
            "{n} case lost an assertion of its own that the baseline graded: {ids}.",
            "{n} cases lost an assertion of their own that the baseline graded: {ids}.",
            len(unchecked),
            ids=unchecked,
        )


def _no_longer_graded(run: Run, baseline: Run) -> Iterator[Sentence]:
    now, before = (
        {verdict.name for result in side.outline for verdict in result.verdicts if verdict.score is not None}
        for side in (run, baseline)
    )
    for rule in run.assertions:
        if rule.name in before and rule.name not in now:
            yield sentence("The assertion {name} graded nothing in this run.", name=rule.name)
