"""What a run that is compared with a baseline asks, round after round: up to its margin, and then again."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property

from digline.analysis.gate import Confirming, MarginTest, matched_by_question
from digline.calls import Ledger
from digline.core import CaseResult, Run
from digline.core.values import FurtherAnswer, as_text
from digline.run.driving.driver import Sink, as_stored
from digline.run.planning.job import Gate
from digline.run.planning.order import Again, Group
from digline.run.planning.plan import Plan

Drive = Callable[[Sequence[Group], Sink], None]
"""Asks and grades these groups of a plan's cases, here or on a cluster."""


class Rounds:
    """Asks one run's cases as its gate wants them. The same answers lead to the same rounds, so a resume replays them.

    Args:
        plan: The suite and its target.
        gate: What the run is compared with.
        ledger: The run's.
        drive: Carries out one round.
    """

    def __init__(self, plan: Plan, gate: Gate, ledger: Ledger, drive: Drive) -> None:
        self._plan, self._gate, self._ledger, self._drive = plan, gate, ledger, drive

    @cached_property
    def _group_of(self) -> dict[str, int]:
        """For each case's id, the number of the group that it is asked in."""
        cases = self._plan.suite.cases
        return {cases[index].id: number for number, group in enumerate(self._plan.groups) for index in group}

    def ask_first(self, sink: Sink) -> int:
        """Ask for the suite's own samples, and give how many cases were left unasked."""
        if self._gate.margin is not None and self._has_the_baselines_cases() and not self._needs_a_whole_rate():
            return self._ask_up_to(self._gate.margin, sink)
        self._drive(self._plan.groups, sink)
        return 0

    def _has_the_baselines_cases(self) -> bool:
        """If any has vanished, or has no id and has moved, only the whole run can be compared."""
        baseline = self._gate.baseline
        if not all(result.case_id in self._group_of for result in baseline.outline):
            return False
        if not any(result.is_unnamed for result in baseline.outline):
            return True
        cases = map(self._plan.loaded_case, range(len(self._plan.suite.cases)))
        planned = Run(suite=baseline.suite, results=[CaseResult(case.id, (), case=as_stored(case)) for case in cases])
        return matched_by_question(baseline, planned) is baseline

    def _needs_a_whole_rate(self) -> bool:
        """Whether a run-level assertion could gate with no fall at all: it is new, edited, or strict and failing."""
        baseline = self._gate.baseline
        if baseline.audit:  # Its minimum accuracy is held against a part of the cases too.
            return False
        earlier = {(rule.name, rule.kind, rule.threshold, rule.over, rule.by_group) for rule in baseline.run_assertions}
        failing = {verdict.name for verdict in baseline.verdicts if verdict.status == "fail"}
        return any(
            (rule.name, rule.kind, rule.threshold, rule.over, rule.by_group) not in earlier
            or (rule.strict and rule.name in failing)
            for rule in self._plan.run_rules
        )

    def _ask_up_to(self, margin: float, sink: Sink) -> int:
        """Ask cases in the seeded order until the test of the `margin` is sure."""
        plan, gate = self._plan, self._gate
        test = MarginTest(gate.baseline, plan.rules, plan.suite.samples, margin, gate.false_alarm_rate)
        left, results = set(range(len(plan.groups))), {}

        def keep(index: int, result: CaseResult) -> None:
            results[result.case_id] = CaseResult(result.case_id, result.verdicts)
            sink(index, result)

        def ask(ids: Sequence[str]) -> None:
            numbers = [number for number in dict.fromkeys(map(self._group_of.__getitem__, ids)) if number in left]
            left.difference_update(numbers)
            self._drive([plan.groups[number] for number in numbers], keep)

        ask(self._unlike_the_baseline())
        asked = 0
        while asked < len(test.order) and test.outcome is None and not self._ledger.stopped:
            size = max(self._ledger.concurrency, asked // 10)
            ask(test.order[asked : asked + size])
            test.take(results)
            asked += size
        if test.outcome is None or self._ledger.stopped:
            ask(test.order)
        return sum(len(plan.groups[number]) for number in left)

    def _unlike_the_baseline(self) -> list[str]:
        """The cases that are new or suspended, or have other checks. No sample of the rest speaks for them."""
        graded = {
            result.case_id: {verdict.name for verdict in result.verdicts}
            for result in self._gate.baseline.outline
            if not result.skipped
        }
        return [
            case.id
            for case in self._plan.suite.cases
            if case.suspended or graded.get(case.id) != {rule.name for _, rule in self._plan.checks_of(case)}
        ]

    def ask_again(self, run: Run, note: Callable[[str], None]) -> tuple[FurtherAnswer, ...]:
        """Get the further answers that could change the verdict on `run`."""
        confirming = Confirming(run, self._gate.baseline, self._gate.false_alarm_rate)
        further: list[FurtherAnswer] = []
        taken: Counter[int] = Counter()
        while not self._ledger.stopped and (wanted := confirming.wanted(further)):
            if not further:
                cases = "1 case that fell" if len(wanted) == 1 else f"{len(wanted):,} cases that fell"
                note(f"{run.spec or run.suite}: asking again about {cases}, to tell a real fall from noise.")
            # A batch is asked again whole, since a model may answer its questions jointly.
            more: dict[int, int] = {}
            for case_id, times in wanted.items():
                more[self._group_of[case_id]] = min(times, more.get(self._group_of[case_id], times))
            groups = [Again(self._plan.groups[n], run.samples + taken[n], times) for n, times in more.items()]
            taken.update(more)
            further += [answer for answer in self._answers(groups) if answer.case_id in wanted]
        return tuple(further)

    def _answers(self, groups: Sequence[Again]) -> list[FurtherAnswer]:
        """In the suite's order, and not as they finish. One that a stopped run did not get is no answer."""
        found: list[tuple[int, FurtherAnswer]] = []

        def keep(index: int, result: CaseResult) -> None:
            (response,) = result.responses
            if not (self._ledger.stopped and result.has_error):
                output = as_text(response.output) if response else None
                found.append((index, FurtherAnswer(result.case_id, result.verdicts, output)))

        self._drive(groups, keep)
        return [answer for _, answer in sorted(found, key=lambda item: item[0])]
