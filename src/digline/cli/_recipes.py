"""From the command line's words to a plan. A recipe holds no key, so a Dask worker can be sent one."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from digline.core import Accuracy, Case, InputError, Suite
from digline.core._checks.assertion import Assertion
from digline.core._checks.pack import CLOSED, OPEN, ClosedQuestions, ExpectedBehavior, scenario_rubric
from digline.core._values.errors import did_you_mean
from digline.run._load import files_of, forget_modules_beside, load_suite
from digline.run._plan import Plan
from digline.targets import DecisionTarget, ModelPrice, Pricing, judge_from_spec, target_from_spec
from digline.targets._roles.registry import Spec

NO_JUDGE = "An open scenario needs a judge. Add --judge SPEC, to the audit or to `digline rejudge`."


@dataclass(frozen=True)
class SuiteRecipe:
    """Loads a suite file on a worker, at the same absolute path or else in its working directory."""

    paths: tuple[Path, ...]
    files: Mapping[Path, str]
    outline: str
    hosts: Sequence[str] | None

    @classmethod
    def of(cls, path: Path, plan: Plan) -> "SuiteRecipe":
        files = {name: _content(path.resolve().parent / name) for name in files_of(path)}
        return cls((path.resolve(), path), files, plan.outline(), plan.narrower)

    def __call__(self) -> Plan:
        path = next((path for path in self.paths if path.exists()), self.paths[0])
        forget_modules_beside(path)
        plan = Plan(*load_suite(path), self.hosts)
        for name, content in self.files.items():
            if _content(path.resolve().parent / name) != content:
                raise InputError(f"its {name} differs from the one here. Give every worker the same files.")
        if plan.outline() != self.outline:
            raise InputError(
                "its models, prompts or assertions differ from those here. "
                "Give every worker the same files and settings."
            )
        return plan


def _content(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else ""


@dataclass(frozen=True)
class PackRecipe:
    path: Path
    tenant: str = "default"
    judge: str | None = None
    prices: Sequence[str] = ()
    max_tokens: int | None = None
    min_accuracy: str | float | None = None
    shuffle: bool = False

    def cases(self) -> list[Case]:
        from digline.datasets import load_pack

        if self.path.suffix.lower() == ".py":
            raise InputError(f"{self.path} is a Python suite, not a pack. Use: digline run {self.path}")
        return load_pack(self.path)

    def on_worker(self, spec: Spec, hosts: Sequence[str] | None) -> Plan:
        return self.plan(self.cases(), spec, hosts)

    def plan(self, cases: Sequence[Case], spec: Spec, hosts: Sequence[str] | None) -> Plan:
        target = target_from_spec(spec, pricing=self._pricing() or None, max_tokens=self.max_tokens)
        suite = self.suite(cases)
        if isinstance(target, DecisionTarget):
            why = f"{spec.provider}'s decision models answer only closed questions."
            suite = replace(suite, cases=[skipping(case, why) if case.decision is None else case for case in cases])
        return Plan(suite, target, hosts, self.shuffle)

    def suite(self, cases: Sequence[Case]) -> Suite:
        live = [case for case in cases if not case.suspended]
        assertions: list[Assertion] = [ClosedQuestions("" if self.judge else NO_JUDGE)]
        if self.judge and any(case.decision is None for case in live):
            judge = judge_from_spec(self.judge, pricing=self._pricing() or None, max_tokens=self.max_tokens)
            assertions.append(ExpectedBehavior(judge))
        if self.min_accuracy is None:
            return Suite(self.path.stem, cases, assertions, tenant=self.tenant)
        closed = any(case.decision and case.decision.accepted for case in live)
        if not closed and not (len(assertions) > 1 and any(map(scenario_rubric, live))):
            raise InputError("--min-accuracy has nothing to gate: no question has `accepted`, and none is judged.")
        try:
            gate = Accuracy(CLOSED if closed else OPEN, threshold=self.min_accuracy)
        except ValueError:
            raise InputError(
                f"--min-accuracy must be over 0 and at most 1, such as 0.8; got {self.min_accuracy}."
            ) from None
        return Suite(self.path.stem, cases, assertions, tenant=self.tenant, run_assertions=[gate])

    def check_prices(self, specs: Sequence[Spec]) -> None:
        models = [spec.model for spec in specs] + ([Spec.parse(self.judge).model] if self.judge else [])
        for model in self._pricing().keys() - set(models):
            raise InputError(
                f"--price names {model!r}, but the models are {', '.join(models)}." + did_you_mean(model, models)
            )

    def _pricing(self) -> Pricing:
        prices = {}
        for text in self.prices:
            match = re.fullmatch(r"(.+)=\s*(\d*\.?\d+)\s*,\s*(\d*\.?\d+)", text)
            if match is None:
                raise InputError(
                    f"--price is MODEL=IN,OUT in dollars per million tokens, such as qwen3=0.1,0.4; got {text!r}."
                )
            prices[match[1]] = ModelPrice(float(match[2]), float(match[3]))
        return Pricing(prices)


def skipping(case: Case, why: str) -> Case:
    return case if case.suspended else replace(case, suspended=why)
