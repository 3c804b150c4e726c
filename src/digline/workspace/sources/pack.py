"""A pack and the options of its audit, as a suite. They hold no key, so a Dask worker can be sent them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from digline.analysis.stats import fields_in, no_such_field
from digline.core import Accuracy, Assertion, Case, InputError, Suite
from digline.core.checks import CLOSED, OPEN, ClosedQuestions, ExpectedBehavior, scenario_rubric
from digline.core.values import as_text, field_of, grade_of
from digline.datasets import load_pack
from digline.options import Options
from digline.targets import SimulatedUser
from digline.workspace.sources.least_accuracy import LeastAccuracy
from digline.workspace.sources.named_models import NamedModels
from digline.workspace.sources.suite import SUITE_ENDINGS

NO_JUDGE = "An open scenario needs a judge. Add --judge SPEC, to the audit or to `digline rejudge`."
_USER_TURNS = 4


@dataclass(frozen=True)
class Pack:
    """A pack's file, with the options that make a suite of it."""

    path: Path
    tenant: str
    options: Options

    @property
    def _samples(self) -> int:
        return self.options.samples or 1

    @property
    def models(self) -> NamedModels:
        return NamedModels(self.options)

    def cases(self) -> list[Case]:
        if self.path.suffix.lower() in SUITE_ENDINGS:
            kind = "Python" if self.path.suffix.lower() == ".py" else "TOML"
            raise InputError(f"{self.path} is a {kind} suite, not a pack. Use: digline run {self.path}")
        cases = load_pack(self.path)
        for field in (*fields_in(self.options.by), *filter(None, [self.options.cluster_by])):
            if all(field_of(case, field) is None for case in cases):
                raise no_such_field(field, cases)
        return cases if self.options.user is None else with_goals(cases)

    def suite(self, cases: Sequence[Case]) -> Suite:
        live = [case for case in cases if not case.suspended]
        assertions: list[Assertion] = [ClosedQuestions("" if self.options.judge else NO_JUDGE)]
        if self.options.judge and any(case.decision is None and not grade_of(case) for case in live):
            assertions.append(ExpectedBehavior(self.models.judge(self.options.judge)))
        gates = [] if self.options.min_accuracy is None else [self._least_accuracy(live, is_judged=len(assertions) > 1)]
        return Suite(
            self.path.stem,
            cases,
            assertions,
            tenant=self.tenant,
            samples=self._samples,
            run_assertions=gates,
            user=self._user(live),
        )

    def _user(self, live: Sequence[Case]) -> Any:
        if not isinstance(self.options.user, str):
            return self.options.user
        if not any(case.goal for case in live):
            raise InputError("--user has nothing to play: no open scenario has a `description`.")
        return SimulatedUser(self.models.writer(self.options.user), max_turns=_USER_TURNS)

    def _least_accuracy(self, live: Sequence[Case], is_judged: bool) -> Accuracy:
        has_key = any(map(_has_key, live))
        if not has_key and not (is_judged and any(map(scenario_rubric, live))):
            raise InputError("--min-accuracy has nothing to gate: no question has `accepted`, and none is judged.")
        over = CLOSED if has_key else OPEN
        try:
            if self._samples == 1 and self.options.errors != "wrong":
                return Accuracy(over, threshold=self.options.min_accuracy)
            counted = {case.id for case in live if (_has_key(case) if has_key else scenario_rubric(case))}
            return LeastAccuracy(
                over,
                name="accuracy",
                threshold=self.options.min_accuracy,
                passing_score=1.0 if has_key else ExpectedBehavior.default_threshold,
                samples=self._samples,
                wrong_on_error=counted if self.options.errors == "wrong" else (),
            )
        except ValueError:
            raise InputError(
                f"--min-accuracy must be over 0 and at most 1, such as 0.8; got {self.options.min_accuracy}."
            ) from None

    def related(self) -> Callable[[Case], Hashable] | None:
        """What `--cluster-by` links cases by."""
        name = self.options.cluster_by
        if name is None:
            return None

        def value_of(case: Case) -> Hashable:
            value = field_of(case, name)
            return None if value is None else as_text(value)

        return value_of


def _has_key(case: Case) -> bool:
    return bool(grade_of(case)) or (case.decision is not None and case.decision.accepted is not None)


def with_goals(cases: Sequence[Case]) -> list[Case]:
    """Each open scenario with its description as what a simulated user is after."""
    return [
        replace(case, goal=as_text(case.metadata["description"]), suspended=_still_suspended(case))
        if case.decision is None and case.goal is None and case.metadata.get("description")
        else case
        for case in cases
    ]


def _still_suspended(case: Case) -> str | None:
    """A scenario with no prompt can be played from its description. One that lacks its picture cannot."""
    return case.suspended if case.metadata.get("file_uri") and not case.images else None


def skipping(case: Case, why: str) -> Case:
    """The case, suspended for this reason unless it is for another already."""
    return case if case.suspended else replace(case, suspended=why)
