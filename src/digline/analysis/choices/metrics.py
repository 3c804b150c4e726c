"""Figures of what a target chose: the confusion of options, and those of each type of question.

Questions that were answered alike are counted together, so each function takes a `Counter` of them.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import fsum

from digline.analysis.choices.answers import Answered, Key, selection_in

Confusion = Mapping[tuple[str, str | None], int]
"""How often each accepted option met each choice. An unreadable answer's choice is `None`."""

_COMMON_SET = 10
"""A set of options on this many questions has a commonest answer of its own. In a small pack fewer will do."""


@dataclass(frozen=True, slots=True)
class Detection:
    """How well a target finds what is there: the answer `yes`, or the accepted options of select-all questions.

    Attributes:
        answers: How many answers it is over. An unreadable one finds nothing.
        precision: The share of what it chose that is accepted. `None` if it chose nothing.
        recall: The share of what is accepted that it chose. `None` if nothing is accepted.
        f1: Their harmonic mean.
    """

    answers: int
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True, slots=True)
class Levels:
    """How near a target comes on questions with ordered options.

    Attributes:
        answers: How many readable answers it is over.
        mean_distance: The mean number of levels between the choice and the nearest accepted option.
        weighted_kappa: Cohen's kappa with quadratic weights. It is taken for each length of scale, and averaged by
            their answers. `None` if only one level was ever accepted or chosen.
    """

    answers: int
    mean_distance: float
    weighted_kappa: float | None


def _keyed_choices(graded: Counter[Answered], *types: str) -> Iterator[tuple[Key, Sequence[str], str | None, int]]:
    """For questions of these types: the key, the accepted options, a choice that was made, and how often."""
    for item, times in graded.items():
        if item.key is not None and item.key.type in types and item.key.accepted is not None:
            for choice in item.choices:
                yield item.key, item.key.accepted, choice, times


def confusion(graded: Counter[Answered]) -> Counter[tuple[str, str | None]]:
    """How often each accepted option met each choice."""
    pairs: Counter[tuple[str, str | None]] = Counter()
    for item, times in graded.items():
        for cell in item.confusion_cells():
            pairs[cell] += times
    return pairs


def misses(asked: Counter[Answered], samples: int) -> Counter[tuple[str, str | None]]:
    """Errors in the form of a confusion's unreadable answers."""
    pairs: Counter[tuple[str, str | None]] = Counter()
    for item, times in asked.items():
        if item.key is not None and item.key.accepted and item.key.type != "multi":
            pairs[item.key.accepted[0], None] += times * (samples - item.judged)
    return +pairs


def macro_f1(pairs: Confusion) -> float | None:
    """Over every option key that was accepted or chosen. An unreadable answer is a miss, not a class."""
    appearances: Counter[str | None] = Counter()
    for (truth, choice), times in pairs.items():
        appearances[truth] += times
        appearances[choice] += times
    scores = [2 * pairs.get((key, key), 0) / times for key, times in appearances.items() if key is not None]
    return fsum(scores) / len(scores) if scores else None


def majority(graded: Counter[Answered]) -> float | None:
    """The accuracy of always giving the commonest answer, or `None` if no answer comes twice.

    Questions with other options are another task, with a commonest answer of their own. A rare set of options would
    only learn its own key by heart, so those sets share one answer, and guess where it is not on offer.
    """
    keys: Counter[Key] = Counter()
    for item, times in graded.items():
        if item.key is None:
            return None
        keys[item.key] += times
    by_options: dict[tuple[bool, frozenset[str]], Counter[Key]] = {}
    for key, count in keys.items():
        by_options.setdefault((key.type == "multi", frozenset(key.options)), Counter())[key] = count
    enough = min(_COMMON_SET, max(3, keys.total() / _COMMON_SET))
    tasks = [task for task in by_options.values() if task.total() >= enough]
    rare = Counter(key for task in by_options.values() if task.total() < enough for key in task.elements())
    right = fsum(_commonest(task)[1] for task in tasks)
    answer, times = _commonest(rare)
    if times < 2:
        if not tasks:
            return None
        answer, times = None, 0
    guessed = fsum(_chance(key) for key in rare.elements() if answer is None or not answer <= set(key.options))
    return (right + times + guessed) / keys.total()


def _commonest(keys: Counter[Key]) -> tuple[frozenset[str] | None, int]:
    """The answer that is right most often, as the options that it chooses, and how often."""
    answers: Counter[frozenset[str]] = Counter()
    for key, times in keys.items():
        accepted = key.accepted or ()
        for answer in [accepted] if key.type == "multi" else [[one] for one in accepted]:
            answers[frozenset(answer)] += times
    return answers.most_common(1)[0] if answers else (None, 0)


def _chance(key: Key) -> float:
    return 0.5 ** len(key.options) if key.type == "multi" else len(key.accepted or ()) / len(key.options)


def yes_no(graded: Counter[Answered]) -> Detection | None:
    """Questions that accept both answers are left out."""
    return _detection(
        ({"yes"} & set(accepted), {"yes"} & {choice}, times)
        for _, accepted, choice, times in _keyed_choices(graded, "yes_no")
        if len(accepted) == 1
    )


def multi(graded: Counter[Answered]) -> Detection | None:
    """Over single options, so that a selection that is partly right earns something."""
    return _detection(
        (set(accepted), selection_in(choice or "", key.options), times)
        for key, accepted, choice, times in _keyed_choices(graded, "multi")
    )


def _detection(pairs: Iterable[tuple[set[str], set[str], int]]) -> Detection | None:
    answers = accepted = chosen = both = 0
    for truth, choice, times in pairs:
        answers += times
        accepted += times * len(truth)
        chosen += times * len(choice)
        both += times * len(truth & choice)
    if not answers:
        return None
    return Detection(
        answers,
        precision=both / chosen if chosen else None,
        recall=both / accepted if accepted else None,
        f1=2 * both / (accepted + chosen) if accepted + chosen else None,
    )


def levels(graded: Counter[Answered]) -> Levels | None:
    """Over the readable answers to `levels` questions."""
    by_length: dict[int, list[tuple[int, int]]] = {}
    for key, accepted, choice, times in _keyed_choices(graded, "levels"):
        if choice is not None and choice in key.options:
            chosen = key.options.index(choice)
            _, truth = min((abs(level - chosen), level) for level in map(key.options.index, accepted))
            by_length.setdefault(len(key.options), []).extend([(truth, chosen)] * times)
    distances = [abs(truth - chosen) for pairs in by_length.values() for truth, chosen in pairs]
    if not distances:
        return None
    kappas = [(kappa, len(pairs)) for pairs in by_length.values() if (kappa := _quadratic_kappa(pairs)) is not None]
    kappa = fsum(kappa * size for kappa, size in kappas) / sum(size for _, size in kappas) if kappas else None
    return Levels(len(distances), sum(distances) / len(distances), kappa)


def _quadratic_kappa(pairs: Sequence[tuple[int, int]]) -> float | None:
    truths, choices = Counter(truth for truth, _ in pairs), Counter(chosen for _, chosen in pairs)
    observed = sum((truth - chosen) ** 2 for truth, chosen in pairs)
    by_chance = sum((a - b) ** 2 * truths[a] * choices[b] for a in truths for b in choices) / len(pairs)
    return 1 - observed / by_chance if by_chance else None
