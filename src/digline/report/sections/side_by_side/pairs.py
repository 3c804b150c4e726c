"""Target against target: a few pairs in words, and many in a grid."""

from collections.abc import Iterator, Sequence

from digline.analysis import Diff
from digline.analysis.ranking import ALL_ASSERTIONS, Contrast
from digline.report.document import (
    Block,
    Cell,
    Folded,
    Item,
    Link,
    Listing,
    Medium,
    Note,
    Section,
    Span,
    Table,
    Target,
    Words,
    only,
)
from digline.report.sections.side_by_side.wording import Names, counted, is_about_questions, points, signed_points
from digline.report.words.language import numeral, tr, tr_n
from digline.report.words.phrases import few

_MOST_TARGETS_IN_WORDS = 3


def contrast_sentence(item: Contrast, names: Names, are_questions: bool) -> str:
    """Which of two is better and by how much, or why that cannot be said."""
    first, second, gap = names[item.first], names[item.second], item.difference
    if gap is None:
        return tr("{first} and {second} have no graded case in common.", first=first, second=second)
    size = _amount(item, gap.value)
    slots = {
        "first": first,
        "second": second,
        "size": tr("{amount} in score", amount=size) if item.measure == "score" else tr("{amount} points", amount=size),
        "low": _amount(item, gap.low),
        "high": _amount(item, gap.high),
        "count": counted(item.questions, are_questions),
    }
    if item.open_for_errors:
        return tr(
            "{first} is ahead of {second} by {size} on the {count} graded for both (p = {p}). That is no win, since "
            "the lead does not hold with its errors counted against it. --resume asks those again.",
            p=numeral(item.p, ".2g"),
            **slots,
        )
    if gap.value < -1e-9:
        return tr_n(
            "{first} and {second} cannot be told apart fairly: {second} is ahead on the {count} graded for both, "
            "and behind once its {n} error earns nothing.",
            "{first} and {second} cannot be told apart fairly: {second} is ahead on the {count} graded for both, "
            "and behind once its {n} errors earn nothing.",
            item.errors[1],
            **slots,
        )
    if item.decided:
        sentences = [tr("{first} is better than {second} by {size}, {low} to {high}.", **slots)]
    else:
        # The interval is approximate and is for this pair alone, so it can exclude 0 where the test does not decide.
        slots["size"] += f"; {_p_value(item)}" if gap.low > 0 else f", {tr('{low} to {high}', **slots)}"
        sentences = [tr("{first} and {second} are too close to call with {count} (a difference of {size}).", **slots)]
    for name, errors in zip((first, second), item.errors, strict=True):
        if errors:
            count = counted(errors, are_questions)
            sentences.append(tr("That leaves out {count} where {name} had an error.", count=count, name=name))
    if item.questions_needed:
        count = counted(item.questions_needed, are_questions)
        sentences.append(tr("A difference of this size would take about {count} to settle.", count=count))
    return " ".join(sentences)


def _amount(item: Contrast, value: float) -> str:
    if item.measure == "pass_rate":
        return points(value)
    value = round(value, 9) + 0.0  # Adding 0.0 makes -0.0 plain.
    return numeral(value, ".3f") if 0 < abs(value) < 0.02 else numeral(value, ".2f")


def _p_value(item: Contrast) -> str:
    """The p-value that decides, with whatever makes it larger than that of the difference alone."""
    if item.p_with_errors > item.p:
        return tr("corrected p = {p}, with the leader's errors counted against it", p=numeral(item.p_corrected, ".2g"))
    if item.p_corrected > item.p:
        return tr("corrected p = {p}, allowing for the number of tests", p=numeral(item.p_corrected, ".2g"))
    return tr("p = {p}", p=numeral(item.p_corrected, ".2g"))


def between_targets(diff: Diff, targets: Sequence[Target]) -> Section:
    """Every pair on the pass rate, and then the differences on single assertions. `targets` has the best first."""
    pairs = _Pairs(diff, targets)
    is_main = {ALL_ASSERTIONS} if len(diff.marks.by_assertion) > 1 else diff.marks.by_assertion
    main = [item for item in diff.contrasts if item.assertion in is_main]
    others = sorted((item for item in diff.contrasts if item.assertion not in is_main), key=lambda item: item.p)
    blocks: list[Block] = []
    if len(targets) > _MOST_TARGETS_IN_WORDS:
        top_two = {target.name for target in targets[:2]}
        blocks += pairs.grid(main)
        blocks.append(pairs.in_words([item for item in main if {item.first, item.second} == top_two]))
        blocks.append(Folded(tr("Every pair in words"), [pairs.in_words(main, None)]))
    else:
        blocks.append(pairs.in_words(main))
    blocks.append(pairs.in_words([item for item in others if item.decided]))
    if undecided := [item for item in others if not item.decided]:
        blocks.append(Folded(tr("The other differences on single assertions"), [pairs.in_words(undecided, None)]))
    if main:
        legend = tr("A point is a hundredth. Each range is a 95% interval of the difference, for that pair alone.")
        blocks.append(only(Medium.FILES, Note(legend)))
    return Section(tr("Between targets"), blocks, id="pairs")


class _Pairs:
    """Draws the contrasts of one report."""

    def __init__(self, diff: Diff, targets: Sequence[Target]) -> None:
        self._targets, self._are_questions = targets, is_about_questions(diff)
        self._names = {target.name: target.short for target in targets}
        self._has_several_assertions = len(diff.marks.by_assertion) > 1

    def in_words(self, contrasts: Sequence[Contrast], first: int | None = 8) -> Listing:
        """A sentence for each, with a link to the cases on which the two disagree. `first` is as for a `Listing`."""
        return Listing(map(self._sentence, contrasts), first, total=len(contrasts))

    def grid(self, contrasts: Sequence[Contrast]) -> Iterator[Block]:
        """Each target's lead over each of the others. The columns have letters, since names would not fit."""
        by_pair = {frozenset((item.first, item.second)): item for item in reversed(contrasts)}
        rows: list[list[Words | Cell]] = [
            [
                f"{row.letter} {row.short}",
                *(self._cell(row, by_pair.get(frozenset((row.name, column.name)))) for column in self._targets),
            ]
            for row in self._targets
        ]
        headings = [Span(target.letter, hint=target.short) for target in self._targets]
        yield Table(["", *headings], rows, first=None, layout="matrix")
        legend = tr("The row's lead over the column, in points. * marks one that is more than chance.")
        if any(item.measure == "score" for item in contrasts):
            legend += " " + tr("Where scores say more than passes, the lead is in hundredths of the score.")
        yield Note(
            (legend, Span(tr("The small number is how often the two disagree, and opens those cases."), "small"))
        )

    def _cell(self, row: Target, item: Contrast | None) -> Cell:
        if item is None or item.difference is None:
            return Cell("·" if item is None else "–")
        is_ahead = item.first == row.name
        lead = signed_points(item.difference.value if is_ahead else -item.difference.value)
        hint = contrast_sentence(item, self._names, self._are_questions)
        count = ("" if item.all_disagreements else "≥") + numeral(len(item.disagreements))
        words = Span(lead + "*" * item.decided, hint=hint), Span(count, "small", self._link(item))
        return Cell(words, "pass" if is_ahead else "fail", shade=2 * item.decided)

    def _sentence(self, item: Contrast) -> Item:
        about = tr("All assertions") if item.assertion == ALL_ASSERTIONS else item.assertion
        count = counted(len(item.disagreements), self._are_questions)
        if item.all_disagreements:
            disagreements = tr("They disagree on {count}.", count=count)
        else:
            disagreements = tr("They disagree on at least {count}.", count=count)
        words = (
            Span(f"{about}:" if self._has_several_assertions else "", "muted"),
            contrast_sentence(item, self._names, self._are_questions),
            Span(f"({_p_value(item)})" if item.decided else "", "small"),
            Span(disagreements if item.disagreements else "", link=self._link(item)),
        )
        # The terminal has no links, so it names the first few of an audit's questions.
        ids = Span(few(item.disagreements) if self._are_questions else "", "muted")
        return Item(words, [only(Medium.TERMINAL, ids)] if ids.text else ())

    def _link(self, item: Contrast) -> Link | None:
        title = tr("{first} and {second} disagree", first=self._names[item.first], second=self._names[item.second])
        return Link(ids=item.disagreements, title=title) if item.disagreements else None
