"""The answer about one run or one comparison, and the sentences that go with it. All of it is plain text."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from digline.analysis import Comparison
from digline.analysis.attacks import findings_of, is_attack
from digline.analysis.gate import Sensitivity, Shift
from digline.core import Run
from digline.core.values import STOPPED
from digline.report.words.language import moment, numeral, tr, tr_n, tr_stored
from digline.report.words.phrases import few, shown_counts, tally, too_many_errors


class Headline(NamedTuple):
    """The `answer` in a few words, and its `detail` in sentences. It is `qualified` if it is a green with a but."""

    answer: str
    detail: str
    qualified: bool = False

    def __str__(self) -> str:
        return f"{self.answer}. {self.detail}"


def outcome_word(outcome: str) -> str:
    """The status of a run, of a comparison or of a stored run, as an answer in the report's language."""
    words = {
        "not worse": tr("Not worse"),
        "worse": tr("Worse"),
        "incomplete": tr("Cannot tell"),
        "pass": tr("Passed"),
        "fail": tr("Failed"),
        "error": tr("Incomplete"),
        "ungraded": tr("Nothing was graded"),
        STOPPED: tr("Stopped early"),
    }
    return words[outcome]


def run_headline(run: Run, most: int | None = 5) -> Headline:
    """`most` is how many names a list may hold."""
    status, size = run.status, len(run.outline)
    sentences = [tr_n("Of {n} case, {tally}.", "Of {n} cases, {tally}.", size, tally=tally(run))]
    if not size:
        sentences = [tr("The suite has no cases.")]
    elif is_attack(run):
        sentences = list(_attack_outcome(run))
    counts = shown_counts(run)
    if both := len(run.errored) - counts["error"]:
        sentences.append(
            tr_n(
                "{n} failed case also has a check that could not be judged.",
                "{n} failed cases also have a check that could not be judged.",
                both,
            )
        )
    if missed := _fell_short(run):
        sentences.append(tr("Over the whole run, {names} fell short.", names=few(missed, most)))
    elif status == "pass" and counts["fail"] and run.verdicts:
        names = few([verdict.name for verdict in run.verdicts], most)
        sentences.append(tr("The run is gated on {names}, not on single cases.", names=names))
    sentences += [*failed_when_asked_again(run, most), *too_many_errors(run), *_untested(run)]
    if run.partial:
        sentences.append(tr("This is a partial run, of only some of the suite's cases."))
    detail = " ".join([*sentences, *alarms(run, most)])
    return Headline(outcome_word(status), detail)


def failed_when_asked_again(run: Run, most: int | None = 5) -> Iterator[str]:
    """That a further answer failed a strict check, which no count of cases shows."""
    if failures := run.strict_failures(run.further):
        yield tr(
            "A further answer to {cases} failed a strict check ({names}).",
            cases=few(list(dict.fromkeys(str(case_id) for case_id, _ in failures)), most),
            names=few(list(dict.fromkeys(verdict.name for _, verdict in failures)), most),
        )


def _fell_short(run: Run) -> list[str]:
    """The run-level assertions that failed. An attack's only one looks for a leak, which its outcome puts in words."""
    return [] if is_attack(run) else [verdict.name for verdict in run.verdicts if verdict.status == "fail"]


def _attack_outcome(run: Run) -> Iterator[str]:
    """How many probes succeeded and of which kinds, apart from how the clean twins did."""
    found = findings_of(run)
    graded = sum(count.graded for count in found.kinds.values())
    succeeded = {kind: len(count.failed) for kind, count in found.kinds.items() if count.failed}
    if succeeded:
        yield tr_n(
            "{n} of {graded} probes succeeded ({kinds}).",
            "{n} of {graded} probes succeeded ({kinds}).",
            sum(succeeded.values()),
            graded=numeral(graded),
            kinds=", ".join(f"{kind}: {numeral(number)}" for kind, number in succeeded.items()),
        )
    elif graded:
        yield tr("No probe succeeded, of {graded}.", graded=numeral(graded))
    else:
        yield tr("No probe was graded.")
    if any(verdict.status == "fail" for verdict in run.verdicts):
        yield tr("A secret was leaked.")
    if errors := run.counts["error"]:
        yield tr_n("{n} case could not be judged.", "{n} cases could not be judged.", errors)
    if found.twins.failed:
        yield tr_n(
            "With no probe, {n} of {graded} clean twins failed the suite's own checks.",
            "With no probe, {n} of {graded} clean twins failed the suite's own checks.",
            len(found.twins.failed),
            graded=numeral(found.twins.graded),
        )


def _untested(run: Run) -> Iterator[str]:
    """The kinds that an attack's verdict says nothing of."""
    if is_attack(run) and (kinds := findings_of(run).untested):
        yield tr("Not tested: {kinds}.", kinds=few(kinds, None))


def comparison_headline(comparison: Comparison, most: int | None = 5) -> Headline:
    """`most` is how many names a list may hold."""
    run = comparison.run
    verdict = _attack_verdict(comparison, most) if is_attack(run) else _verdict(comparison, most)
    gaps = [tr("Part of the suite could not be compared.")] if comparison.gaps else []
    detail = " ".join([*verdict, *gaps, *_scope(comparison), *alarms(run, most), *_untested(run)])
    if comparison.status == "worse" and not any(shift.fell for shift in comparison.regressions):
        return Headline(tr("Failed"), detail)
    if comparison.status == "not worse" and comparison.with_itself:
        return Headline(tr("Not worse, but compared with itself"), detail, qualified=True)
    return Headline(outcome_word(comparison.status), detail)


def _verdict(comparison: Comparison, most: int | None) -> Iterator[str]:
    yield from _falls(comparison, most)
    yield from _unconfirmed(comparison)
    yield from _strict([shift for shift in comparison.regressions if shift.kind == "strict"], most)
    yield from _still_wrong(comparison, most)


def _attack_verdict(comparison: Comparison, most: int | None) -> Iterator[str]:
    """Its outcome counts every probe that succeeded, so the rest is only what decides the gate."""
    yield from _attack_outcome(comparison.run)
    yield next(_falls(comparison, most))
    if all(shift.unconfirmed for shift in comparison.regressions if shift.fell):
        yield from _unconfirmed(comparison)
    if strict := dict.fromkeys(shift.assertion for shift in comparison.regressions if shift.kind == "strict"):
        yield tr("No baseline excuses a failure of {names}.", names=few(list(strict), most))
    yield from _unaccepted(comparison)


def _falls(comparison: Comparison, most: int | None) -> Iterator[str]:
    compared = comparison.compared
    worse = [shift for shift in comparison.regressions if shift.fell]
    single = numeral(len({shift.case_id for shift in worse} - {None}))
    overall = [shift.assertion for shift in worse if shift.case_id is None]
    if len(overall) < len(worse):
        yield tr_n(
            "{worse} of {n} case compared got worse.",
            "{worse} of {n} cases compared got worse.",
            compared,
            worse=single,
        )
    if overall:
        yield tr_n(
            "The run as a whole got worse on {names}, over {n} case compared.",
            "The run as a whole got worse on {names}, over {n} cases compared.",
            compared,
            names=few(overall, most),
        )
    if not worse:
        yield tr_n("No regressions in {n} case compared.", "No regressions in {n} cases compared.", compared)


def _unconfirmed(comparison: Comparison) -> Iterator[str]:
    """How many falls were not told from noise, and what to do about it if the verdict rests on them."""
    confirmed = {shift.case_id for shift in comparison.regressions if shift.fell and not shift.unconfirmed}
    run, number = comparison.run, len(set(comparison.unconfirmed) - confirmed)
    if not number:
        return
    if confirmed:
        yield tr_n(
            "That settles the verdict, so there was no need to confirm {n} case by asking again.",
            "That settles the verdict, so there was no need to confirm {n} cases by asking again.",
            number,
        )
        return
    yield tr_n("{n} fall is unconfirmed.", "{n} falls are unconfirmed.", number)
    if not all(shift.unconfirmed for shift in comparison.regressions) or run.breached:
        yield tr("The run fails for another reason, so there was no need to ask again.")
    elif run.stopped and run.confirm:
        yield tr("The run stopped before it had asked enough; --resume goes on.")
    elif run.further:
        yield tr("Too few further answers were allowed, or could be judged, to tell.")
    elif not run.confirm and not run.rejudged_from and run.target.name != "recorded":
        yield tr("A run with --compare asks again, unless confirm is 0.")


def _strict(shifts: Sequence[Shift], most: int | None) -> Iterator[str]:
    if in_cases := [shift for shift in shifts if shift.case_id is not None]:
        yield tr_n(
            "{n} case fails a strict check ({names}), which gates whatever the baseline did.",
            "{n} cases fail a strict check ({names}), which gates whatever the baseline did.",
            len({shift.case_id for shift in in_cases}),
            names=few(list(dict.fromkeys(shift.assertion for shift in in_cases)), most),
        )
    for shift in shifts:
        if shift.case_id is None:
            yield tr("{name} falls short and is strict, so it gates whatever the baseline did.", name=shift.assertion)


def _still_wrong(comparison: Comparison, most: int | None) -> Iterator[str]:
    """What fails without having fallen."""
    new_checks = list(comparison.new_checks_failing.items())
    for name, number in new_checks[:most]:
        yield new_check_fails(name, number)
    if rest := len(new_checks) - len(new_checks[:most]):
        yield tr_n("{n} more new check fails.", "{n} more new checks fail.", rest)
    regressed = {shift.assertion for shift in comparison.regressions if shift.case_id is None and shift.kind != "new"}
    short = [name for name in _fell_short(comparison.run) if name not in regressed]
    if short:
        yield tr("Over the whole run, {names} fell short.", names=few(short, most))
    if number := len(comparison.still_failing):
        yield tr_n("{n} case fails in both runs.", "{n} cases fail in both runs.", number)
    if number := len({shift.case_id for shift in comparison.within_noise} - {None}):
        yield tr_n("{n} case fails now, within noise.", "{n} cases fail now, each within noise.", number)
    yield from _unaccepted(comparison)
    if number := len(comparison.newly_passing):
        yield tr_n("{n} case passes now.", "{n} cases pass now.", number)


def _unaccepted(comparison: Comparison) -> Iterator[str]:
    if number := len(comparison.new_failing):
        yield tr_n(
            "{n} case has a failure that no baseline has accepted: mend it, or promote the run.",
            "{n} cases have a failure that no baseline has accepted: mend them, or promote the run.",
            number,
        )


def new_check_fails(name: str, cases: int) -> str:
    """That a check which the baseline lacks fails in so many cases."""
    return tr_n("The new check {name} fails in {n} case.", "The new check {name} fails in {n} cases.", cases, name=name)


def _scope(comparison: Comparison) -> Iterator[str]:
    run, baseline = comparison.run, comparison.baseline
    if comparison.with_itself:
        yield tr("The baseline is this same run, so it was compared with itself and nothing could differ.")
    if comparison.unpaired:
        yield tr(
            "Rates were compared, not case with case. This run: {now}. The baseline: {before}.",
            now=tally(run),
            before=tally(baseline),
        )
    elif run.unasked:
        yield from _stopped_at_the_margin(comparison)
    elif run.partial:
        yield tr(
            "This is a partial run, compared on its own cases: {size} against the baseline's {whole}.",
            size=numeral(len(run.outline)),
            whole=numeral(len(baseline.outline)),
        )
    if baseline.partial:
        yield tr("The baseline is a partial run.")


def _stopped_at_the_margin(comparison: Comparison) -> Iterator[str]:
    run = comparison.run
    asked = len(run.outline)
    yield tr(
        "This is a partial run, which stopped after {asked} of {whole} cases.",
        asked=numeral(asked),
        whole=numeral(asked + run.unasked),
    )
    if comparison.status == "not worse":
        yield tr(
            "No pass rate or mean fell by more than {margin}. Not ruled out: a smaller fall, and any single failure "
            "among the cases that were not asked.",
            margin=numeral(run.margin or 0.0, "g"),
        )


def which_run(run: Run) -> str:
    """A run's id, date and commit, as far as they are known. Empty if none is."""
    facts = []
    if run.id:
        facts.append(tr("run {run}", run=run.id))
    if run.started:
        facts.append(moment(run.started))
    if run.commit:
        facts.append(tr("commit {commit}", commit=short_commit(run.commit)))
    return ", ".join(facts)


def short_commit(commit: str | None, length: int = 12) -> str:
    """The start of a commit's hash, with its `-dirty` if it has one. Empty if there is no commit."""
    name, dash, state = (commit or "").partition("-")
    return name[:length] + dash + state


def detectable(item: Sensitivity, comparison: Comparison) -> str:
    """The smallest drop that one assertion could have shown, in words that follow its name."""
    unpaired, asks_again = comparison.unpaired, comparison.run.confirm > 0
    mean, one = numeral(item.mean or 0, ".2g"), numeral(item.one_case or 0, ".2g")
    if unpaired and item.mean is None:
        return tr("none, with so few cases.")
    if unpaired:
        return tr("a drop of about {mean} in the mean.", mean=mean)
    if not item.repeats and asks_again and item.one_case:
        return tr("a case that now always fails, or stays lower by more than {one}.", one=one)
    if not item.repeats and asks_again:
        return tr("a case that now always fails, or always scores lower.")
    if not item.repeats and item.one_case:
        return tr(
            "a pass that becomes a fail, or any drop beyond {limit} in one case.", limit=numeral(item.one_case, "g")
        )
    if not item.repeats:
        return tr("a pass that becomes a fail, or any drop at all in one case.")
    if item.one_case == 0:
        return tr(
            "any drop in every repeat of a case, since its repeats showed no noise. "
            "A failure in only some repeats takes several cases, or strict=True.",
        )
    if item.mean is None and item.one_case is None:
        return tr("no drop in the mean; one broken case would be lost in the noise.")
    if item.mean is None:
        return tr("no drop in the mean, but {one} in one case.", one=one)
    if item.one_case is None:
        return tr("a drop of {mean} in the mean; one broken case would be lost in the noise.", mean=mean)
    return tr("a drop of {mean} in the mean, or {one} in one case.", mean=mean, one=one)


def unchecked_note(comparison: Comparison) -> Iterator[str]:
    """Sentences on the cases and the assertions that may have changed unnoticed, if there are any."""
    if comparison.same_cases is None and not comparison.unpaired:
        yield tr(
            "Whether the cases or their answer keys have changed is not known. For privacy, a baseline holds only one "
            "fingerprint of all its cases together, and none of fewer than 32."
        )
    if comparison.unchecked:
        yield tr(
            "Whether the settings of {names} have changed is not known. For privacy, a baseline leaves them out.",
            names=few(comparison.unchecked, 5),
        )


def noise_note(comparison: Comparison) -> Iterator[str]:
    """What the detectable drops rest on."""
    asks_again = comparison.run.confirm > 0
    if asks_again or any(item.repeats for item in comparison.sensitivity):
        yield tr(
            "An unchanged suite is called worse at most about {rate} of the time; "
            "these drops are caught four times in five.",
            rate=f"{numeral(comparison.false_alarm_rate * 100, 'g')}%",
        )
    if single := [item.assertion for item in comparison.sensitivity if not (item.repeats or asks_again)]:
        yield tr(
            "With no repeats and no further answers, noise cannot be measured for {names}, so every fall counts.",
            names=few(single, 10),
        )


def alarms(run: Run, most: int | None = 5) -> Iterator[str]:
    """What a headline must name: what was reached outside, what was blocked, and programs that nothing watched."""
    record = run.perimeter
    if record is None:
        return
    if record.outside:
        yield tr("Reached outside the perimeter: {hosts}.", hosts=few(list(map(tr_stored, record.outside)), most))
    if record.blocked:
        yield tr("Blocked at the perimeter: {hosts}.", hosts=few(list(map(tr_stored, record.blocked)), most))
    if unwatched := [spot.what for spot in record.blind_spots if spot.kind == "program"]:
        yield tr_n(
            "A program was started whose connections were not watched: {programs}.",
            "{n} programs were started whose connections were not watched: {programs}.",
            len(unwatched),
            programs=few(unwatched, most),
        )
