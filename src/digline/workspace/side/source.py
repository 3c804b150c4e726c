"""What every side run shares. It is a `Source` like any other, so it has the seal, the journal and the bill."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from digline.analysis.findings import WRITING
from digline.core import Assertion, Case, CaseResult, InputError, Judged, Response, Run, Suite, Verdict
from digline.core.checks import Judging
from digline.core.values import compact
from digline.options import Options
from digline.store import Store, StoredRun
from digline.targets.roles import JsonWriter
from digline.workspace._runs import Runs
from digline.workspace.sources.named_models import NamedModels
from digline.workspace.sources.source import Note, Source, Subject


@dataclass(frozen=True, kw_only=True)
class SideSource(Source):
    """The source of a side run. A subclass names its `purpose`, and writes `subject`.

    It is pickled for a sealed process, so its fields hold only plain data, unless `model` is an object.

    Attributes:
        about: The runs whose payload it sends. It keeps to their perimeters, and is pruned with them.
        model: The spec of the model to ask, or a judge of this process.
        file: The suite's file, if `subject` loads one.
        purpose: On the class: what it is for, in a word or two. `digline list` shows it, and `--resume` goes by it.
    """

    purpose: ClassVar[str]

    about: Sequence[StoredRun | Run] = ()
    model: Any = None
    file: Path | None = None

    def subject(self, about: Sequence[Run], options: Options) -> Subject:
        """What to run, given the runs that it is `about`. Its suite has their name and tenant."""
        raise NotImplementedError

    def judge(self, options: Options) -> Any:
        """`model` as a judge."""
        models = NamedModels(options)
        models.check([self.model])
        return models.judge(self.model)

    @property
    def can_travel(self) -> bool:
        return isinstance(self.model, str | None) and all(isinstance(run, StoredRun) for run in self.about)

    def subjects(self, options: Options, store: Store, note: Note) -> list[Subject]:
        about = [store.load(run) for run in self.about]
        return [replace(self.subject(about, options), purpose=self.purpose, about=about)]

    def goes_on_from(self, options: Options, store: Store) -> Sequence[StoredRun | Run]:
        return [*self.about, *(self.earlier(store)[-1:] if options.resume else ())]

    def earlier(self, store: Store) -> list[StoredRun]:
        """The stored side runs with this purpose and about these runs, oldest first."""
        about = tuple(run.id for run in self.about)
        return [run for run in store.runs(side_runs=True) if (run.purpose, run.about) == (self.purpose, about)]


class Steps:
    """Makes one command's side runs, one after another. They share `--max-cost`, and `--resume` covers them all.

    Args:
        options: The command's options.
        store: Where runs are kept.
        carry_out: Does as `SealedRunner.run`.

    Attributes:
        runs: Those made so far.
    """

    def __init__(self, options: Options, store: Store, carry_out: Callable[[Source, Options, float], Runs]) -> None:
        self._options, self._store, self._carry_out = options, store, carry_out
        self.runs: list[Run] = []

    def run(self, source: SideSource) -> Run:
        """Make the next one."""
        options = self._options
        if self.runs and not source.earlier(self._store):
            options = replace(options, resume=False)
        spent = sum(run.bill.usd or 0.0 for run in self.runs)
        (run,) = self._carry_out(source, options, spent)
        self.runs.append(run)
        return run


def side_suite(run: Run, cases: Sequence[Case] = (), checks: Sequence[Assertion] = ()) -> Suite:
    """A suite for a side run about `run`, under whose name it is listed."""
    return Suite(run.suite, cases, checks, tenant=run.tenant, environment=run.environment)


def check_has_payload(run: Run) -> None:
    """Refuse a run that has nothing to show a model."""
    if run.redacted:
        raise InputError(f"Run {run.id} is redacted, so it lacks its answers and reasons. Name the stored run.")


def json_subject(judge: Any, cases: Sequence[Case], terms: Suite, **properties: Mapping[str, Any]) -> Subject:
    """A side run that asks a judge's model each case's `prompt`. The JSON reply is its verdict's `metadata`.

    Args:
        judge: Whose model to ask.
        cases: The prompts.
        terms: A suite whose name, tenant and perimeter the run has.
        properties: The JSON schema of each of the reply's keys.
    """
    nothing = {case.id: CaseResult(case.id, (), responses=(Response(""),)) for case in cases}
    suite = replace(terms, cases=cases, assertions=[Written(JsonWriter(judge, **properties), name=WRITING)])
    return Subject(None, suite, None, answers=nothing)


@dataclass(eq=False, repr=False)
class Written(Judged):
    """Passes once the model has replied in the form that it was asked for."""

    default_threshold = 1.0
    reply_type = dict

    def _failure_lead(self) -> str:
        return "The model gave no usable reply: "

    def check(self, response: Response, case: Case | None) -> Judging:
        assert case is not None
        reply = yield case.prompt
        return Verdict("pass", reason=compact(reply), metadata=reply)
