"""A run's judged answers, the orders in which people are shown them, and the labels that people gave them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import takewhile
from typing import NamedTuple

from digline.analysis.stats.marks import answers_passing
from digline.core import CaseResult, Response, Run, Verdict
from digline.core.checks import context_of, question_of
from digline.core.values import Label, Rule, digest, meets

_DOUBTFUL_WITHIN = 0.2


@dataclass(frozen=True, slots=True)
class JudgedAnswer:
    """One answer as one assertion's judge saw it. `verdict` is of this `sample` alone, and has the judge's reason."""

    run: Run
    result: CaseResult
    rule: Rule
    sample: int
    response: Response
    verdict: Verdict

    @property
    def fingerprint(self) -> str:
        """What a `Label` calls it. It is the same in any run with the very same answer to the same question."""
        said, case = self.response, self.result.case
        asked = [question_of(said, case), context_of(said, case), case.images if case else ()]
        return digest([self.result.case_id, self.sample, *asked, said.transcript, said.output])

    @property
    def source(self) -> str:
        """The id of the run that asked for it."""
        return self.run.answered_in or self.run.rejudged_from or self.run.id


@dataclass(frozen=True, slots=True)
class LabelledAnswer:
    """An answer that people have looked at.

    Attributes:
        answer: The answer, with the judge's verdict.
        labels: One for each reviewer, with its note. Each is a pass, a fail or a skip.
        is_random: Whether it belongs to a random sample of the run's answers, and so may stand for the rest.
    """

    answer: JudgedAnswer
    labels: Sequence[Label]
    is_random: bool

    @property
    def passed(self) -> bool | None:
        """What most reviewers said, or `None` if they skipped it or are evenly split."""
        marks = Counter(label.mark for label in self.labels)
        return None if marks["pass"] == marks["fail"] else marks["pass"] > marks["fail"]


class Place(NamedTuple):
    """Where a judged answer is: its result's position in the run, its verdict's in the result, and its sample."""

    result: int
    verdict: int
    sample: int


def judged_places(run: Run) -> dict[str, list[Place]]:
    """By each assertion that has a judge, where its answers are, in random order. No answer is read.

    It depends only on the cases' ids and the target's name, so every reviewer and every rejudged run has the same.
    """
    found: defaultdict[str, list[tuple[bytes, Place]]] = defaultdict(list)
    for position, result in enumerate(run.outline):
        for number, verdict in enumerate(result.verdicts):
            rule = run.rule_of(result, verdict)
            if rule and rule.judge and (verdict.score is not None or verdict.samples):
                for sample in range(run.samples):
                    lot = blake2b(
                        f"{run.spec} {sample} {result.case_id}".encode(errors="replace"), digest_size=8
                    ).digest()
                    found[rule.name].append((lot, Place(position, number, sample)))
    return {name: [place for _, place in sorted(lots)] for name, lots in found.items()}


def judges_passes(run: Run, assertion: str) -> tuple[int, int]:
    """How many of a run's answers an assertion passed, and how many it graded. No answer is read."""
    passes: list[bool] = []
    for result in run.outline:
        for verdict in (verdict for verdict in result.verdicts if verdict.name == assertion):
            rule = run.rule_of(result, verdict)
            if run.samples > 1 and rule and verdict.score is None:  # Some of an error's samples may be judged.
                passes += [meets(score, rule.threshold) for score in verdict.samples]
            else:
                passes += answers_passing(run, result, verdict)
    return sum(passes), len(passes)


def doubtful_places(run: Run, places: Iterable[Place]) -> list[Place]:
    """Those whose repeats disagree, and then those scored between 0 and 1 and near the threshold, the nearest first."""
    distances = {}
    for place in places:
        result = run.outline[place.result]
        verdict = result.verdicts[place.verdict]
        rule = run.rule_of(result, verdict)
        if rule and len({meets(score, rule.threshold) for score in verdict.samples}) > 1:
            distances[place] = -1.0
        elif rule and verdict.score is not None and 0 < verdict.score < 1:
            distances[place] = round(abs(verdict.score - rule.threshold), 9)
    return sorted((place for place in distances if distances[place] <= _DOUBTFUL_WITHIN), key=distances.__getitem__)


def answers_at(run: Run, places: Iterable[Place]) -> Iterator[JudgedAnswer]:
    """Read these answers, one at a time. A sample that the judge did not grade is left out."""
    for place in places:
        result = run.results[place.result]
        verdict = result.verdicts[place.verdict]
        rule, repeats = run.rule_of(result, verdict), verdict.repeats if run.samples > 1 else (verdict,)
        if rule and place.sample < min(len(result.responses), len(repeats)):
            response, repeat = result.responses[place.sample], repeats[place.sample]
            if response and repeat.score is not None:
                yield JudgedAnswer(run, result, rule, place.sample, response, repeat)


def labelled_answers(run: Run, labels: Iterable[Label]) -> list[LabelledAnswer]:
    """Those of a run's answers that these labels are about, by assertion and in random order. Only they are read."""
    given: defaultdict[tuple[str, str], list[Label]] = defaultdict(list)
    cases = set()
    for label in labels:
        if label.mark:
            given[label.assertion, label.answer].append(label)
            cases.add(label.case_id)
    found = []
    for name, places in judged_places(run).items() if given else ():
        # The start of the random order is a random sample, whatever led people to the answers in it.
        marks = ((answer.fingerprint, given[name, answer.fingerprint]) for answer in answers_at(run, places))
        start = dict(takewhile(lambda pair: pair[1], marks))
        for answer in answers_at(run, (place for place in places if run.outline[place.result].case_id in cases)):
            if own := given[name, answer.fingerprint]:
                was_drawn = any(label.drawn_from == answer.source for label in own)
                found.append(LabelledAnswer(answer, own, was_drawn or answer.fingerprint in start))
    return found
