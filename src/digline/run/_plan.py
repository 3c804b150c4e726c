"""A suite and its target, described and checked before anything is paid for."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from digline.calls._ledger import Ledger
from digline.calls._perimeter import Perimeter
from digline.calls._role import JudgeRole, KnownModel, Role, TargetRole
from digline.core import CaseResult, Check, ChoiceMatch, Equals, InputError, Levenshtein, Suite, Target
from digline.core._checks.assertion import Assertion, Gate, innermost
from digline.core._checks.judged import Judged
from digline.core._values.errors import explain
from digline.core._values.plain import digest
from digline.core._values.run import Actor, Rule
from digline.run._identity.fingerprint import actor_of, fingerprint


@dataclass
class Plan:
    """With `answers`, the stored results by case id, the target is not called. `shuffle` asks each closed
    question again with its options in another order."""

    suite: Suite
    target: Target | None
    narrower: Sequence[str] | None = None
    shuffle: bool = False
    answers: Mapping[str, CaseResult] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.suite, Suite):
            raise TypeError(f"The suite comes first and must be a Suite, got {type(self.suite).__name__}.")
        if self.answers is None and not callable(self.target):
            raise TypeError(f"The target must be a plugin's target or a function of a case, got {self.target!r}.")
        if isinstance(self.target, JudgeRole):
            raise InputError(f"{self.target!r} is a judge. The target must be the provider's Target.")
        self.perimeter = Perimeter(self.suite.perimeter, self.narrower)
        # Taken now, before any function has run and changed the values that it names.
        self.actor = Actor("") if self.target is None else actor_of(self.target)
        self.rules = tuple(_rule(assertion) for assertion in self.suite.assertions)

    @cached_property
    def models(self) -> list[KnownModel]:
        judged = (innermost(assertion) for assertion in self.suite.assertions)
        callees: list[object] = [
            self.target,
            *(assertion.judge for assertion in judged if isinstance(assertion, Judged)),
        ]
        roles: list[Role] = [callee for callee in callees if isinstance(callee, Role)]
        return list(dict.fromkeys(model for role in roles for model in role._models()))

    def check(self) -> None:
        if problems := list(self.problems()):
            raise InputError(*problems)

    def problems(self, *, priced: bool = False) -> Iterator[str]:
        """All that stops a run and can be known without a request. With `priced`, an unknown price does."""
        yield from self._case_problems()
        found = []
        for model in self.models:
            try:
                self.perimeter.check(model.label, model._route())
                if priced and not model._is_priced():
                    found.append(
                        f"--max-cost cannot be kept, because {model.label} has no known price. Give it one: "
                        "`pricing=` in a suite, or --price MODEL=IN,OUT in an audit."
                    )
            except InputError as error:
                found += error.problems
        yield from dict.fromkeys(found)

    def open(self) -> None:
        """Find keys, build clients and load weights."""
        for model in self.models:
            try:
                model._ensure_open()
            except Exception as error:
                raise InputError(f"{model.label}: {explain(error)}") from None

    async def unreachable(self) -> str | None:
        """Why an endpoint cannot be reached, so that a target is not paid for answers that nobody can judge."""
        one_each = {tuple(model._route()): model for model in reversed(self.models)}
        outcomes = await asyncio.gather(*(model._knock() for model in one_each.values()), return_exceptions=True)
        return next((explain(outcome) for outcome in outcomes if outcome is not None), None)

    def _case_problems(self) -> Iterator[str]:
        """One message for each kind of fault, naming the first cases that have it."""
        found: dict[str, list[str]] = {}
        for case in self.suite.cases:
            if isinstance(self.target, TargetRole) and not case.suspended:
                try:
                    self.target._for(case)._opening(case)
                except InputError as error:
                    found.setdefault(str(error), []).append(case.id)
        for problem, ids in found.items():
            more = f" and {len(ids) - 3} more" if len(ids) > 3 else ""
            yield f"Case{'s' * (len(ids) > 1)} {', '.join(map(repr, ids[:3]))}{more}: {problem}"

    def gaps(self) -> Iterator[str]:
        """Cases that lack what an assertion needs. They are run all the same, and their verdicts are errors."""
        for assertion in self.suite.assertions:
            inner = innermost(assertion)
            need = (
                "expected" if isinstance(inner, Equals | Levenshtein) else isinstance(inner, ChoiceMatch) and "decision"
            )
            for case in self.suite.cases if need else ():
                if getattr(case, str(need)) is None and not case.suspended:
                    yield f"Case {case.id!r}: {assertion.name} needs `{need}`, and the case has none."

    def outline(self) -> str:
        """A digest of who is asked and by which rules, which is the same on any machine. It leaves out the
        fingerprints of the user's functions, since the values that those name may be a machine's own."""

        def known(actor: Actor | None) -> object:
            return actor and (actor if actor.settings else actor.name)

        rules = [
            (replace(rule, judge=None, settings=rule.settings * (rule.kind != "Check")), known(rule.judge))
            for rule in self.rules
        ]
        return digest([known(self.actor), self.suite.samples, rules])

    def described(self, ledger: Ledger) -> dict[str, Any]:
        """The fields of a `Run` that say who was asked and by which rules."""

        def resolved(actor: Actor) -> Actor:
            return replace(actor, resolved=tuple(sorted(ledger.resolved.get(actor.name, ()))))

        return {
            "target": resolved(self.actor),
            "assertions": tuple(replace(rule, judge=rule.judge and resolved(rule.judge)) for rule in self.rules),
            "run_assertions": tuple(_rule(assertion) for assertion in self.suite.run_assertions),
        }


def _rule(gate: Gate) -> Rule:
    inner = innermost(gate) if isinstance(gate, Assertion) else gate
    settings = fingerprint(inner.function) if isinstance(inner, Check) else inner._settings()
    return Rule(
        gate.name,
        type(inner).__name__,
        gate.threshold,
        gate.tolerance,
        settings="" if settings is None else digest(settings),
        judge=actor_of(inner.judge) if isinstance(inner, Judged) else None,
        over=getattr(gate, "over", None),
        rubric=getattr(inner, "rubric", None),
    )
