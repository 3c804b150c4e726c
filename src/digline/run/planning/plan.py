"""A suite and its target, described and checked before anything is paid for."""

import asyncio
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from digline.calls import (
    JudgeRole,
    KnownModel,
    Perimeter,
    Planted,
    Role,
    TargetRole,
    check_pictures,
    is_role,
    with_pictures,
)
from digline.calls.perimeter import Purpose, own_need
from digline.core import Assertion, Case, CaseResult, InputError, Judged, LatencyBudget, Run, Suite, Target
from digline.core.present import asked_in, opening
from digline.core.values import Actor, Rule, blind, did_you_mean, digest, explain, first_few, is_missing
from digline.options import RunOptions
from digline.run.identity import Describer
from digline.run.planning.order import Group, asking_order
from digline.run.planning.recorded import recorded
from digline.run.planning.shared_documents import clusters
from digline.run.planning.vendor_hosts import beside_stored_answers, beside_target


@dataclass
class Plan:
    """One run to be made.

    Attributes:
        suite: What is asked and checked.
        target: Who is asked. `None` with `answers`.
        narrower: Hosts that narrow the suite's perimeter.
        options: The command's, for whatever needs one, such as `batch` and `shuffle_options`.
        answers: Stored results by case id, whose responses are graded in place of the target's.
        related: Gives the same value for cases that are not independent evidence, or `None` for one that is.
        folder: The project's folder, which the paths of pictures are relative to.
        file: The suite's file, if it has one.
        is_kept: Whether its answers may be reused later, so that it must record which code they came from.
        comes_from: The stored runs whose payload it sends, as `answers` or in its cases.
        planted: What an attack changes inside a provider's target.
        generation: Changes once a file that the user's code read in an earlier run has changed.
    """

    suite: Suite
    target: Target | None
    narrower: Sequence[str] | None = None
    options: RunOptions = field(default_factory=RunOptions)
    answers: Mapping[str, CaseResult] | None = None
    related: Callable[[Case], Hashable] | None = None
    folder: Path = field(default_factory=Path.cwd)
    file: Path | None = None
    is_kept: bool = True
    comes_from: Sequence[Run] = ()
    planted: Planted = field(default_factory=Planted)
    generation: str = ""

    def __post_init__(self) -> None:
        suite = self.suite
        if not isinstance(suite, Suite):
            raise TypeError(f"The suite comes first and must be a Suite, got {type(suite).__name__}.")
        if self.answers is None and not callable(self.target):
            raise TypeError(f"The target must be a plugin's target or a function of a case, got {self.target!r}.")
        if isinstance(self.target, JudgeRole):
            raise InputError(f"{self.target!r} is a judge. The target must be the provider's Target.")
        if suite.user is not None and not hasattr(suite.user, "_question"):
            raise InputError(f"A suite's user must be a digline.targets.SimulatedUser, got {suite.user!r}.")
        self.perimeter = Perimeter(suite.perimeter, self.narrower)
        describe = Describer(self.folder if self.is_kept else None, self.file, self.generation)
        self.actor = self._target_actor(describe)
        self.user_actor = self._user_actor(describe)
        self.rules = tuple(describe.rule(assertion) for assertion in suite.assertions)
        self.run_rules = tuple(describe.rule(assertion) for assertion in suite.run_assertions)
        self._checks = tuple(zip(suite.assertions, self.rules, strict=True))
        self._own_checks = {
            case.id: tuple((assertion, describe.rule(assertion)) for assertion in case.assertions)
            for case in suite.cases
            if case.assertions
        }
        self.named_files = describe.named_files
        self._pictures = {case.id: case.images for case in suite.cases if case.images}

    def _target_actor(self, describe: Describer) -> Actor:
        if self.target is None or self.target is recorded:
            return Actor("recorded" if self.target else "")
        actor = describe.actor(self.target, self.suite.version)
        if any(len(group) > 1 for group in self.groups):  # Some models answer a batch's questions jointly.
            return replace(actor, settings=digest([actor.settings, "batch"]))
        return actor

    def _user_actor(self, describe: Describer) -> Actor | None:
        user = self.suite.user
        if user is None or self.answers is not None:
            return None
        actor = describe.actor(user.target)
        return replace(actor, settings=digest([actor.settings, user.max_turns])) if actor.settings else actor

    @property
    def follows_the_project(self) -> bool:
        """Whether the target is asked again whenever the project changes, as it is without a stated version."""
        return bool(self.actor.revision) and self.suite.version is None

    @property
    def most_further(self) -> int:
        """How many further answers one case may be asked for. Recorded and stored answers have none."""
        return 0 if self.answers is not None or self.target is recorded else self.suite.confirm

    @property
    def is_enforced(self) -> bool:
        """Whether what is outside the perimeter is blocked, and not only noted."""
        return self.suite.enforce is not False

    def checks_of(self, case: Case) -> Sequence[tuple[Assertion, Rule]]:
        """The suite's assertions and then the case's own, each with its rule."""
        return self._checks + self._own_checks.get(case.id, ())

    def loaded_case(self, index: int) -> Case:
        case = self.suite.cases[index]
        return case if case.suspended else with_pictures(case, self.folder)

    def picture_paths(self, case: Case) -> Sequence[str]:
        return self._pictures.get(case.id, case.images)

    def is_simulated(self, case: Case) -> bool:
        return self.suite.user is not None and case.goal is not None

    def user_speaks_first(self, case: Case) -> bool:
        if not self.is_simulated(case) or asked_in(opening(replace(case, documents=(), images=()))):
            return False
        return not (isinstance(self.target, TargetRole) and self.target._for(case)._asks_a_variable(case))

    @cached_property
    def groups(self) -> Sequence[Group]:
        return asking_order(self.suite.cases, self._batch_key)

    def _batch_key(self, case: Case) -> tuple[Hashable] | None:
        target: Any = self.target
        if not self.options.batch or not is_role(target, TargetRole) or case.suspended or self.is_simulated(case):
            return None
        key = target._for(case)._batch_key(blind(case))
        return None if key is None else (key,)

    @cached_property
    def clusters(self) -> list[str | None]:
        return clusters(self.suite.cases, self.related)

    @cached_property
    def assertions(self) -> list[Assertion]:
        """Every assertion of the suite and of its cases, without what wraps it."""
        own = (assertion for checks in self._own_checks.values() for assertion, _ in checks)
        return [assertion._innermost() for assertion in (*self.suite.assertions, *own)]

    @cached_property
    def gates_latency(self) -> bool:
        return any(isinstance(assertion, LatencyBudget) for assertion in self.assertions)

    @cached_property
    def models(self) -> list[KnownModel]:
        callees: list[object] = [self.target, self.suite.user.target if self.user_actor else None]
        callees += [assertion.judge for assertion in self.assertions if isinstance(assertion, Judged)]
        roles: list[Role] = [callee for callee in callees if isinstance(callee, Role)]
        return list(dict.fromkeys(model for role in roles for model in role._models()))

    def problems(self, *, priced: bool = False) -> Iterator[str]:
        """All that stops a run and can be known without a request. With `priced`, an unknown price does."""
        yield from by_cases((case.id, problem) for case in self.suite.cases if (problem := self._problem(case)))
        found = []
        if self.suite.enforce and not self.perimeter.is_set:
            found.append("There is no perimeter to enforce. Name its hosts in the suite, or with --perimeter HOST.")
        for model in self.models:
            try:
                self.perimeter.check(model.label, model._route())
                if priced and not model._is_priced():
                    found.append(
                        f"--max-cost cannot be kept, because {model.label} has no known price. " + model._price_advice()
                    )
            except InputError as error:
                found += error.problems
        if not found and not self.perimeter.is_set:  # A perimeter has named every host that passed its check.
            found += self._unnamed_vendors()
        yield from dict.fromkeys(found)

    def _unnamed_vendors(self) -> Iterator[str]:
        if self.comes_from:
            return (problem for run in self.comes_from for problem in beside_stored_answers(self.models, run))
        targets = self.target._models() if isinstance(self.target, Role) else ()
        return beside_target([model for model in self.models if model not in targets], targets)

    def _problem(self, case: Case) -> str | None:
        if case.suspended:
            return None
        try:
            for assertion, _ in self.checks_of(case):
                assertion._innermost()._filled(case)
        except InputError as error:
            return str(error)
        return self._problem_in_asking(case) if self.answers is None else None

    def _problem_in_asking(self, case: Case) -> str | None:
        try:
            # A logged message may link to a picture, and nobody is sent it.
            check_pictures(replace(case, messages=()) if self.target is recorded else case, self.folder)
            if self.user_speaks_first(case):
                case = replace(case, messages=[*case.messages, {"role": "user", "content": "Hello."}])
            if isinstance(self.target, TargetRole):
                self.target._for(case)._opening(case)
                if case.follow_ups or self.is_simulated(case):
                    self.target._for(case)._check_conversation(case)
        except InputError as error:
            if case.goal and self.suite.user is None:
                return f"{error} Nobody pursues its `goal`, since the suite has no simulated `user`."
            return str(error)
        return None

    def gaps(self) -> Iterator[str]:
        """Cases that lack what an assertion needs. They are run all the same, and their verdicts are errors."""
        return by_cases(
            (case.id, f"{assertion.name} needs `{need}`, and the case has none.")
            for case in self.suite.cases
            if not case.suspended
            for assertion, _ in self.checks_of(case)
            for need in assertion._innermost()._needs
            if is_missing(getattr(case, need))
        )

    def cautions(self) -> list[str]:
        """What is allowed, and yet may not be what was meant."""
        live = [case for case in self.suite.cases if not case.suspended]
        found = [text for case in live for assertion, _ in self.checks_of(case) for text in assertion._cautions(case)]
        found += self._unknown_tools(live)
        if self.suite.user is None and self.answers is None and any(case.goal for case in live):
            found.append("Some cases have a `goal`, which nobody pursues. Give the suite a SimulatedUser as `user`.")
        if self.options.batch and self.answers is None and all(len(group) == 1 for group in self.groups):
            found.append(f"{self.actor.name} was not batched: {self._why_unbatched(live)}.")
        return list(dict.fromkeys(found))

    def _why_unbatched(self, cases: Sequence[Case]) -> str:
        if any(self._batch_key(case) for case in cases):
            return "no two questions have the same documents and state"
        return "only a decision model takes several closed questions at once"

    def _unknown_tools(self, cases: Sequence[Case]) -> Iterator[str]:
        offered = self.target._tools_offered() if isinstance(self.target, TargetRole) else None
        if offered is None:
            return
        for case in cases:
            for assertion, _ in self.checks_of(case):
                inner = assertion._innermost()
                # A warning holds no payload, so it gives a slot and not its value.
                for given, name in zip(inner._tools(), inner._tools_named(case), strict=True):
                    if name not in offered:
                        problem = f"{assertion.name} names the tool {given!r}, which the target does not have."
                        yield problem + did_you_mean(given, offered)

    def open(self) -> None:
        """Find keys, build clients and load weights."""
        for model in self.models:
            is_plugin = self.perimeter.is_set and _is_from_a_plugin(type(model))
            try:
                # A plugin may download weights or fetch credentials. It has been given no case yet.
                with own_need(Purpose("for_model", model.label)) if is_plugin else nullcontext():
                    model._ensure_open()
            except Exception as error:
                label = f"{model.label}: "
                raise InputError(label + explain(error).removeprefix(label)) from None

    async def unreachable(self) -> str | None:
        """Why an endpoint cannot be reached, so that a target is not paid for answers that nobody can judge."""
        one_each = {tuple(model._route()): model for model in reversed(self.models)}
        outcomes = await asyncio.gather(
            *(model._check_reachable() for model in one_each.values()), return_exceptions=True
        )
        return next((explain(outcome) for outcome in outcomes if outcome is not None), None)

    def outline(self) -> str:
        """A digest of who is asked and by which rules, which is the same on any machine. It leaves out addresses
        and the fingerprints of the user's code, since the values that it names may be a machine's own."""

        def known(actor: Actor | None) -> object:
            return actor and ([actor.name, actor.prompt, actor.settings] if actor.settings else actor.name)

        rules = []
        for assertion, rule in (*self._checks, *(check for own in self._own_checks.values() for check in own)):
            settings = "" if assertion._innermost()._own_code() else rule.settings
            rules.append((replace(rule, judge=None, settings=settings, version=""), known(rule.judge)))
        return digest([known(self.actor), known(self.user_actor), self.suite.samples, rules])


def _is_from_a_plugin(kind: type) -> bool:
    """Whether a class is in a package that is installed as a provider."""
    from importlib.metadata import entry_points

    packages = {point.module.partition(".")[0] for point in entry_points(group="digline.providers")}
    return kind.__module__.partition(".")[0] in packages


def by_cases(problems: Iterator[tuple[str, str]]) -> Iterator[str]:
    """From case ids and their problems, one message for each problem, naming the first cases that have it."""
    found: dict[str, list[str]] = {}
    for case_id, problem in problems:
        found.setdefault(problem, []).append(case_id)
    for problem, ids in found.items():
        yield f"{'Cases' if len(ids) > 1 else 'Case'} {first_few(list(map(repr, ids)))}: {problem}"
