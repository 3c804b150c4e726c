"""Which target is better and how sure that is, and which one to choose."""

from collections.abc import Iterator
from math import ceil

from digline.analysis import Diff
from digline.analysis.ranking import ALL_ASSERTIONS, MARGIN, Contrast, Figures
from digline.analysis.stats import Estimate
from digline.report.sections.side_by_side.pairs import contrast_sentence
from digline.report.sections.side_by_side.wording import Names, is_about_questions, joined, part_of, points
from digline.report.words.language import numeral, tr, tr_n
from digline.report.words.phrases import few, price_of_answers, with_interval


def headline(diff: Diff, names: Names) -> str:
    """The ranking in a few sentences."""
    ranked = sorted((item for item in diff.targets if item.graded), key=lambda item: diff.ranking.index(item.target))
    if not ranked:
        if any(found.graded for item in diff.targets for found in item.assertions):
            return tr("No case was put to every target, so they are not ranked.")
        return tr("Nothing was graded.")
    leader = ranked[0]
    if len(ranked) == 1:
        result = _result(diff, leader.passed, leader.graded, leader.pass_rate)
        left_out = leader.on_all.graded - leader.graded if leader.on_all else 0
        errors = tr_n("That leaves out {n} error.", "That leaves out {n} errors.", left_out) if left_out else ""
        return f"{tr('{name} got {result}.', name=names[leader.target], result=result)} {errors}".rstrip()
    if len(diff.contrasts) == 1 and not any(diff.contrasts[0].errors) and _earned(leader) > _earned(ranked[1]):
        return contrast_sentence(diff.contrasts[0], names, is_about_questions(diff))
    return " ".join(_lead(diff, leader, ranked[1:], names))


def _earned(item: Figures) -> float:
    return item.on_all.right if item.on_all else 0


def _result(diff: Diff, passed: float, cases: int, rate: Estimate | None) -> str:
    slots = {"count": part_of(passed, cases), "rate": with_interval(rate)}
    return tr("{count} right, {rate}", **slots) if is_about_questions(diff) else tr("{count} passed, {rate}", **slots)


def _lead(diff: Diff, leader: Figures, others: list[Figures], names: Names) -> Iterator[str]:
    """How the first in rank stands against each of the others."""
    assert leader.on_all is not None
    own = [item for item in diff.contrasts if leader.target in (item.first, item.second)]
    lost = [item for item in own if item.decided and item.second == leader.target]
    told_apart = {name for item in own if item.decided for name in (item.first, item.second)}
    for_errors = {*diff.unreliable, *(item.second for item in own if item.open_for_errors)} - told_apart
    rivals = {item.first for item in lost}  # Each of these is better than the leader at something.
    beaten = [names[item.target] for item in others if item.target in told_apart - rivals]
    unsettled = [names[item.target] for item in others if item.target in for_errors]
    level = [item for item in others if item.target not in told_apart | for_errors]
    tied = [names[item.target] for item in level if _earned(item) == _earned(leader)]
    close = [names[item.target] for item in level if _earned(item) != _earned(leader)]

    name = names[leader.target]
    result = _result(diff, leader.on_all.right, leader.on_all.graded, leader.on_all.accuracy)
    beats_several = len(beaten) == len(others) > 1
    if beats_several:
        yield tr("{name} is better than each of the others, with {result}.", name=name, result=result)
    elif tied:
        yield tr("{names} are tied with {result}.", names=joined([name, *tied]), result=result)
    else:
        yield tr("{name} leads with {result}.", name=name, result=result)
    if beaten and tied:
        yield tr("{name} is better than {others}.", name=name, others=joined(beaten))
    elif beaten and not beats_several:
        yield tr("It is better than {others}.", others=joined(beaten))
    if close:
        yield tr("It is too close to call against {rivals}.", rivals=joined(close))
    if any(item.graded < diff.cases for item in (leader, *others)):
        yield tr("The ranking is on what every target was asked, and counts an error as a failure.")
    if unsettled:
        yield tr(
            "Too many errors leave the test open against {rivals}; --errors wrong counts them as wrong answers.",
            rivals=joined(unsettled),
        )
    yield from (_win(item, names) for item in own if item.decided and rivals & {item.first, item.second})


def _win(item: Contrast, names: Names) -> str:
    slots = {"assertion": item.assertion, "first": names[item.first], "second": names[item.second]}
    if item.assertion == ALL_ASSERTIONS:
        return tr("Over all assertions, {first} is better than {second}.", **slots)
    if item.measure == "score":
        return tr("On the score of {assertion}, {first} is better than {second}.", **slots)
    return tr("On {assertion}, {first} is better than {second}.", **slots)


def costs_differ(diff: Diff) -> bool:
    """Whether cost tells any of the targets apart."""
    return len({round(cost, 12) for item in diff.targets if (cost := item.cost_per_answer_usd) is not None}) > 1


def _ruled_out(diff: Diff, names: Names) -> Iterator[str]:
    """What keeps a target, or all of them, from being recommended whatever their pass rates are."""
    runs = {item.target: run for item, run in zip(diff.targets, diff.runs, strict=True)}
    strict = {names[name]: found for name in diff.disqualified if (found := runs[name].strict_failures())}
    if strict:
        checks = few(list(dict.fromkeys(verdict.name for found in strict.values() for _, verdict in found)))
        yield tr("A failed strict check ({checks}) rules out {names}.", checks=checks, names=joined(list(strict)))
    if breached := [names[name] for name in diff.disqualified if runs[name].breached]:
        yield tr("A breach of the perimeter rules out {names}.", names=joined(breached))
    if any(run.stopped for run in diff.runs) and costs_differ(diff):
        yield tr("None is recommended until every run has finished.")


def recommendation(diff: Diff, names: Names) -> Iterator[str]:
    """The cheapest target that is shown to be good enough, and how much worse it can be, or why there is none."""
    costs = {item.target: item.cost_per_answer_usd for item in diff.targets}
    if len(diff.runs) > 1:
        yield from _ruled_out(diff, names)
    eligible = [name for name in diff.contenders if name not in diff.disqualified]
    unpriced = [names[name] for name in eligible if costs[name] is None]
    has_bill = any(item.cost_usd or item.cost_per_answer_usd for item in diff.targets)
    if unpriced and len(eligible) > 1 and (has_bill or any(run.cache_hits for run in diff.runs)):
        yield tr("The cost of {names} is unknown, so none is recommended as the cheapest.", names=joined(unpriced))
    if not diff.worse_by_at_most or not costs_differ(diff):
        return
    # Rounded up, so that the sentence claims no more than was shown.
    bounds = {name: numeral(ceil(bound * 1000) / 10, "g") for name, bound in diff.worse_by_at_most.items()}
    if diff.cheapest is not None:
        slots = {"name": names[diff.cheapest], "cost": price_of_answers(costs[diff.cheapest])}
        yield tr("The cheapest that is shown to be good enough is {name}, at {cost}.", **slots)
        if diff.worse_by_at_most[diff.cheapest]:
            yield tr(
                "With 95% confidence it is at most {bound} points worse than any other.", bound=bounds[diff.cheapest]
            )
    lowest = next(iter(bounds))
    if ungraded := [names[item.target] for item in diff.targets if not item.graded]:
        yield tr("Nothing is known of how good {names} may be, so none is recommended.", names=joined(ungraded))
    elif lowest != diff.cheapest:
        yield tr(
            "{name}, at {cost}, is not recommended: it could be up to {bound} points worse than another, "
            "and the limit is {margin}. More cases would narrow that.",
            name=names[lowest],
            cost=price_of_answers(costs[lowest]),
            bound=bounds[lowest],
            margin=points(MARGIN),
        )
