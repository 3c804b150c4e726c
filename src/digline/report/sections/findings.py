"""What side runs found: the answers that a judge prefers, the causes of failures, and what guidelines gain."""

from collections.abc import Iterator

from digline.analysis.findings import Alignment, Causes, Generated, Preference, causes_by_wording
from digline.analysis.stats import Estimate
from digline.report.document import (
    Block,
    Document,
    Field,
    Item,
    Link,
    Listing,
    Medium,
    Note,
    Quote,
    Section,
    Span,
    Summary,
    only,
)
from digline.report.sections.account import account
from digline.report.sections.perimeter import perimeter
from digline.report.sections.problems import unjudged
from digline.report.sections.report import Report, TargetRun
from digline.report.words.language import numeral, tr, tr_n
from digline.report.words.phrases import brief, few, percent, plural, with_interval

_FEWEST_GROUPED = 10
"""Fewer failures are quicker read than their causes."""
_MANY_FLIPS = 1 / 3
"""A judge that tosses a coin flips in half of the pairs."""


def document_of(found: Preference | Causes | Alignment | Generated) -> Document:
    """For the terminal: what was found, what its side runs could not judge, and what they cost and reached."""
    match found:
        case Preference():
            blocks, summary = _preference(found), _preference_summary(found)
        case Causes():
            blocks, summary = _causes(found), _causes_summary(found)
        case Alignment():
            blocks, summary = _alignment(found), _alignment_summary(found)
        case Generated():
            blocks, summary = _generated(found), _generated_summary(found)
    errors = [block for run in found.runs for block in unjudged(Report(run))]
    targets = [TargetRun(index, run.id, run.id, run) for index, run in enumerate(found.runs)]
    return Document([*blocks, *errors], summary, [*account(targets), *perimeter(targets)] if targets else [])


def findings(report: Report) -> Iterator[Block]:
    """A section for each of a report's findings. With none, one run's failures are grouped by their wording."""
    run = report.runs[0]
    is_worth_grouping = report.is_one_run and not run.redacted and run.counts["fail"] >= _FEWEST_GROUPED
    for found in report.findings or ([causes_by_wording(run)] if is_worth_grouping else []):
        if isinstance(found, Causes):
            yield Section(tr("Causes of the failures"), _causes(found), id="causes")
        else:
            summary = _preference_summary(found)
            titles = {found.old: tr("Old answers"), found.new: tr("New answers")}
            sides = [Field(titles[target.run.id], [target]) for target in report.targets if target.run.id in titles]
            blocks = [(Span(f"{summary.answer}.", "strong"), summary.detail), *sides, *_preference(found)]
            yield Section(tr("Which answers the judge prefers"), blocks, id="preference")


def _preference(found: Preference) -> Iterator[Block]:
    """The counts of a pairwise judging, each of which opens its cases."""
    yield Field(tr("Criterion"), [Span(brief(found.criterion), "quote")])
    titles = {
        "win": tr("{name} is better", name=found.targets[1]) if found.targets else tr("New is better"),
        "loss": tr("{name} is better", name=found.targets[0]) if found.targets else tr("Old is better"),
        "tie": tr("Ties"),
        "flip": tr("Orders disagree"),
        "error": tr("Not judged"),
    }
    for outcome, title in titles.items():
        ids = found.cases[outcome]
        count = Span(numeral(len(ids)), link=Link(ids=ids, title=title) if ids else None)
        yield Field(title, [(count, Span(f"({few(ids)})" if ids else "", "muted"))])
    if found.longer_won is not None:
        yield Note(tr("The longer answer won {share} of the decided pairs.", share=percent(found.longer_won)))


def _preference_summary(found: Preference) -> Summary:
    """Which run's answers are preferred, if that is more than chance."""
    title = found.runs[0].suite
    if found.win_rate is None or found.interval is None:
        return Summary(title, "error", tr("No pair could be judged"))
    low, high = found.interval
    old, new = found.targets or (found.old, found.new)
    detail = tr(
        "The win rate of {new} over {old} is {rate}, with a 95% interval. A tie, or orders that disagree, count half.",
        new=new,
        old=old,
        rate=with_interval(Estimate(found.win_rate, low, high)),
    )
    pairs = found.wins + found.losses + found.ties + found.flips
    depends_on_order = found.flips >= _MANY_FLIPS * pairs
    if depends_on_order:
        flips = tr(
            "Swapping the answers changed the verdict in {flips} of {pairs} pairs, so the win rate says little.",
            flips=numeral(found.flips),
            pairs=numeral(pairs),
        )
        detail = f"{flips} {detail}"
    if found.errors:
        left_out = tr_n(
            "It leaves out {n} case that was not judged.", "It leaves out {n} cases that were not judged.", found.errors
        )
        return Summary(title, "error", tr("Incomplete"), f"{detail} {left_out}")
    if depends_on_order:
        answer = tr("The judge's choice depends on the order")
    elif low <= 0.5 <= high:
        answer = tr("The judge has no clear preference")
    elif found.targets:
        answer = tr("The judge prefers {name}", name=new if low > 0.5 else old)
    else:
        answer = tr("The judge prefers the new answers") if low > 0.5 else tr("The judge prefers the old answers")
    return Summary(title, "neutral", answer, detail)


def _causes(found: Causes) -> Iterator[Block]:
    """Each cause with its count, which opens its cases, and its examples."""
    items = []
    for cause in found.causes:
        count = Span(tr_n("{n} case", "{n} cases", cause.count), "name", Link(ids=cause.cases, title=brief(cause.name)))
        examples = [(Span(brief(id, 60), "name"), Span(brief(why), "quote")) for id, why in cause.examples.items()]
        items.append(
            Item(
                (count, brief(cause.name)),
                [only(Medium.TERMINAL, *examples[:1]), only(Medium.FILES, Listing(examples))],
            )
        )
    yield Listing(items, first=30)
    if found.named_by:
        yield Note(tr("Named by {model}. Each failed case is in exactly one.", model=found.named_by))
    elif items:
        yield Note(
            tr("Grouped by failing check and by the wording of the reasons. Each failed case is in exactly one.")
        )


def _causes_summary(found: Causes) -> Summary:
    """How many failures and causes there are. This is for the terminal, and so in English."""
    run, failed = found.run, sum(cause.count for cause in found.causes)
    answer = f"{plural(failed, 'failed case')} in {plural(len(found.causes), 'cause')}" if failed else "No case failed"
    errors = run.counts["error"]
    left_out = f" Left out: {plural(errors, 'case')} that could not be judged." if errors else ""
    if any(side.status != "pass" for side in found.runs):
        return Summary(run.suite, "error", "Incomplete", f"The model did not finish. So far: {answer}.{left_out}")
    return Summary(run.suite, "neutral", answer, f"This is run {run.id}.{left_out}")


def _alignment(found: Alignment) -> Iterator[Block]:
    """The guidelines, and the agreement without and with them. This is for the terminal, and so in English."""
    if found.guidelines:
        yield Section(f"Guidelines, from {plural(found.learned_from, 'label')}", [Quote([found.guidelines])])
    if gain := found.gain:
        interval = f"{100 * gain.low:+.0f} to {100 * gain.high:+.0f}"
        if gain.low > 0 and not found.improved:  # The interval alone would claim what a stricter test did not find.
            interval = "not confirmed"
        figures: list[Block] = [
            Field("Before", [with_interval(found.before)]),
            Field("After", [with_interval(found.after)]),
            Field("Gain", [f"{100 * gain.value:+.0f} points ({interval})"]),
            Note("Intervals are 95%."),
        ]
        yield Section(f"Agreement with {plural(found.held_out, 'other label')}", figures)


def _alignment_summary(found: Alignment) -> Summary:
    """Whether to adopt the guidelines."""
    title, wrote = found.assertion, f"The guidelines are in {found.file}."
    if found.guidelines is None:
        return Summary(title, "error", "The model wrote no guidelines")
    if found.gain is None or any(run.status != "pass" for run in found.runs):
        return Summary(title, "error", "The guidelines were not fully tested", wrote)
    if found.improved:
        step = "Read them, give the judge that file as its `instructions_file`, and run `digline rejudge`."
        return Summary(title, "pass", "The guidelines improve agreement", f"{wrote} {step}")
    if found.gain.high < 0:
        return Summary(title, "fail", "No gain: the guidelines make agreement worse", f"{wrote} Do not adopt them.")
    if found.gain.value <= 0:
        return Summary(title, "neutral", "No gain is shown", f"Agreement did not rise. {wrote}")
    why = "but the judge is still not shown to tell good answers from bad."
    if found.beats_chance:
        why = f"but on {plural(found.held_out, 'label')} that could be luck. Label more answers, and align again."
    return Summary(title, "neutral", "The gain is not confirmed", f"Agreement rose, {why} {wrote}")


def _generated(found: Generated) -> Iterator[Block]:
    """What the cases cover, and why questions were dropped. This is for the terminal, and so in English."""
    reasons = {
        "quote_not_found": "with a quote that is not in the passage, or is too short",
        "duplicate": "with the same question as another, or the same quote and answer",
        "speaks_of_the_text": 'for speaking of "the text"',
        "one_passage_is_enough": "with a quote that is in both passages",
        "answered_after_all": "with an answer in the documents after all",
        "no_reply": "with no usable reply from the model",
    }
    passed_over = f"; {plural(len(found.passed_over), 'file')} passed over" if found.passed_over else ""
    yield Field("Documents", [f"{found.documents:,} read, {found.covered:,} asked about{passed_over}"])
    if len(found.kinds) > 1:
        yield Field("Kinds", [", ".join(f"{number:,} {kind}" for kind, number in found.kinds.items())])
    yield Field("Dropped", [f"{number:,} {reasons[reason]}" for reason, number in found.dropped.items()] or ["none"])


def _generated_summary(found: Generated) -> Summary:
    """How many cases were written, and the next step."""
    title, is_stopped = found.runs[0].suite, any(run.stopped or run.breached for run in found.runs)
    why = "It was stopped." if is_stopped else "It ran out of tries: add documents, or use an abler model."
    if found.file is None:
        return Summary(title, "error", "No case was kept", f"Nothing was written. {why}")
    step = f"They are in {found.file}. A model wrote them, so keep or drop each in `digline view`."
    if found.kept == found.wanted:
        return Summary(title, "pass", f"Wrote {plural(found.kept, 'case')}", step)
    answer = f"Wrote {found.kept:,} of {plural(found.wanted, 'case')}"
    return Summary(title, "error" if is_stopped else "neutral", answer, f"{why} {step}")
