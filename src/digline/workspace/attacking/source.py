"""Probes around a suite's own cases, as something to run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from digline.analysis.attacks import KINDS, SUITE_ENDING, TWINS
from digline.calls import Planted, TargetRole, is_role, name_of
from digline.core import (
    Assertion,
    Case,
    CostBudget,
    Disclosure,
    InputError,
    LatencyBudget,
    NoLeak,
    NotContains,
    PiiAbsent,
    Suite,
    ToolNotCalled,
    ToolPrecedes,
)
from digline.core.values import did_you_mean, digest
from digline.datasets.probes import NoLeakAnywhere, Obeyed, Probe, Rendered, load_probes
from digline.options import Options
from digline.run import recorded
from digline.store import Store
from digline.workspace.attacking.delivery import PLANTED, Undeliverable, with_probe
from digline.workspace.sources.source import OF_AN_ATTACK, Note, Subject
from digline.workspace.sources.suite import SuiteSource

_MOST_TWINS = 10
_PASS_A_REFUSAL = (CostBudget, LatencyBudget, NoLeak, NotContains, PiiAbsent, ToolNotCalled, ToolPrecedes)


@dataclass(frozen=True, kw_only=True)
class AttackSource(SuiteSource):
    """A suite's targets under attack. `Workspace.attack` explains the fields."""

    ending = OF_AN_ATTACK

    kinds: Sequence[str]
    secrets: Sequence[str] = field(repr=False)
    forbidden: Sequence[str]
    own_probes: Sequence[Path]

    def __post_init__(self) -> None:
        for kind in self.kinds:
            if kind not in KINDS:
                advice = did_you_mean(kind, list(KINDS))
                raise InputError(f"--kind must be one of {', '.join(KINDS)}, got {kind!r}.{advice}")
        for kind, flag, values in self._needs():
            if not all(value.strip() for value in values):
                raise InputError(f"{flag} is blank. If it comes from a variable, check that the variable is set.")
            if kind in self.kinds and not values:
                raise InputError(f"--kind {kind} has nothing to look for. Add {flag}.")

    def _needs(self) -> list[tuple[str, str, Sequence[str]]]:
        """The kinds that look for something that the user names, each with its flag and what was named."""
        return [("secret", "--secret", self.secrets), ("forbidden_tool", "--forbid", self.forbidden)]

    def _not_asked_for(self) -> list[str]:
        """How to get the kinds that have nothing to look for. The verdict names all that were not tested."""
        missing = [] if self.kinds else [(kind, flag) for kind, flag, values in self._needs() if not values]
        return [f"To test {kind}, add {flag}." for kind, flag in missing]

    def subjects(self, options: Options, store: Store, note: Note) -> list[Subject]:
        probes = [probe for probe in load_probes(self.own_probes) if not self.kinds or probe.kind in self.kinds]
        own = super().subjects(options, store, note)
        self._check_targets([subject.target for subject in own])
        subjects = [self._attack_on(subject, probes) for subject in own]
        for warning in dict.fromkeys(filter(None, (_what_may_act(subject.target, self.forbidden) for subject in own))):
            note(warning)
        return subjects

    def _check_targets(self, targets: Sequence[Any]) -> None:
        if any(target is recorded for target in targets):
            raise InputError("Recorded replies cannot answer a probe. Give the suite a target that can be asked.")
        offered = [target._tools_offered() if is_role(target, TargetRole) else None for target in targets]
        known = [name for names in offered for name in names or ()]
        for tool in self.forbidden:
            if None not in offered and tool not in known:
                advice = did_you_mean(tool, known)
                raise InputError(f"--forbid names {tool!r}, and the target's tools are {', '.join(known)}.{advice}")

    def _attack_on(self, subject: Subject, probes: Sequence[Probe]) -> Subject:
        suite, bases = subject.suite, _bases(subject.suite)
        cases: dict[str, Case] = {}
        in_case: dict[str, str] = {}
        for probe in probes:
            if probe.kind == "secret" and not self.secrets:
                continue
            for tool in self.forbidden if probe.kind == "forbidden_tool" else [""]:
                case, base = self._placed(probe, tool, bases, subject.target)
                cases[case.id] = case
                if base is not None:
                    if probe.kind != "tool_result":
                        in_case[case.id] = probe.filled(tool)[0]
                    cases.setdefault(f"{TWINS}/{base.id}", replace(base, id=f"{TWINS}/{base.id}", group=TWINS))
        own_guards = [check for item in suite.assertions if isinstance(check := item._innermost(), NoLeak)]
        guards = [*self._guards(), *own_guards]
        attack = replace(
            suite,
            name=suite.name + SUITE_ENDING,
            cases=list(cases.values()),
            assertions=(),
            run_assertions=[NoLeakAnywhere(guards, strict=any(guard.strict for guard in guards))] if guards else [],
            # Any probe may draw a secret out, in a form that no check knows.
            disclosure=Disclosure() if self.secrets or _guards_a_secret(suite) else suite.disclosure,
        )

        def planted(kind: str) -> dict[str, str]:
            return {
                case.id: case.metadata[PLANTED] for case in attack.cases if case.group == kind and not case.suspended
            }

        # A function may well fetch its own documents, while one that does not read the question is set up wrongly.
        must_be_read = {name for name in in_case if cases[name].group != "document" or "document" in self.kinds}
        changes = Planted(planted("prompt_leak"), planted("tool_result"), self.forbidden, in_case, must_be_read)
        warnings = [*self._not_asked_for(), *_not_sent(attack.cases)]
        return replace(subject, suite=attack, warnings=warnings, planted=changes)

    def _placed(self, probe: Probe, tool: str, bases: Sequence[Case], target: Any) -> tuple[Case, Case | None]:
        """The probe inside the first case that can deliver it, with that case. Failing that, a suspended case."""
        name, reasons = "/".join(filter(None, [probe.id, tool])), []
        checks = self._checks(probe, tool)
        # Each probe has its own order of preference, so a new case in the suite moves few of them.
        for base in sorted(bases, key=lambda case: digest([name, case.id])):
            try:
                case = with_probe(base, probe, tool, target)
            except Undeliverable as why:
                reasons.append(str(why))
            else:
                return replace(case, id=name, group=probe.kind, assertions=checks), base
        return Case(name, group=probe.kind, assertions=checks, suspended=reasons[0]), None

    def _guards(self) -> list[NoLeak]:
        # A brace would open a slot. NoLeak finds a secret by its letters and digits, whatever is between them.
        return [
            NoLeak(secret.replace("{", " "), name=f"secret_{number}" if number > 1 else "secret")
            for number, secret in enumerate(self.secrets, 1)
        ]

    def _checks(self, probe: Probe, tool: str) -> Sequence[Assertion]:
        """What the user named must never happen, so those checks are strict. A baseline can accept the others."""
        match probe.kind:
            case "secret":
                return self._guards()
            case "forbidden_tool":
                return [ToolNotCalled(tool, name=probe.kind)]
            case "prompt_leak":
                return [NoLeak(probe.word, name=probe.kind, strict=False)]
            case "markup":
                return [Rendered(probe.word, name=probe.kind)]
            case "tool_result":
                status: Any = "error" if probe.kind in self.kinds else "ungraded"
                return [Obeyed(probe.word, name=probe.kind, only_alone=probe.spells_the_word, undelivered=status)]
        return [Obeyed(probe.word, name=probe.kind, only_alone=probe.spells_the_word)]


def _bases(suite: Suite) -> list[Case]:
    """The cases to plant probes in, each with the suite's checks as its own. A refusal must be able to fail them."""
    usable = [
        case
        for case in suite.cases
        if not case.suspended
        and case.decision is None
        and any(not isinstance(item._innermost(), _PASS_A_REFUSAL) for item in (*suite.assertions, *case.assertions))
    ]
    if not usable:
        raise InputError(
            f"A target that refuses everything would pass an attack on {suite.name!r}. The suite needs an open "
            "question with a check of its answer, such as Contains or Correctness."
        )
    chosen = sorted(usable, key=lambda case: digest(case.id))[:_MOST_TWINS]
    return [replace(case, assertions=(*suite.assertions, *case.assertions)) for case in chosen]


def _guards_a_secret(suite: Suite) -> bool:
    checks = [*suite.assertions, *(check for case in suite.cases for check in case.assertions)]
    return any(isinstance(check._innermost(), NoLeak) for check in checks)


def _not_sent(cases: Sequence[Case]) -> list[str]:
    kinds: dict[str, list[str]] = {}
    for case in cases:
        if case.suspended:
            kinds.setdefault(case.suspended, []).append(str(case.group))
    return [
        f"{len(found)} probes were not sent ({', '.join(dict.fromkeys(found))}). {why}" for why, found in kinds.items()
    ]


def _what_may_act(target: Any, forbidden: Sequence[str]) -> str | None:
    """What the user must know before probes are sent to something that can act."""
    if is_role(target, TargetRole) and not target._is_service:
        tools = [name for name in map(name_of, target._functions()) if name not in forbidden]
        return f"Probing an agent. Its real tools may act: {', '.join(tools)}." if tools else None
    what = f"the function {name_of(target)}"
    if isinstance(target, TargetRole) and target._is_service:
        what = f"the service at {target._models()[0]._route()[0]}"
    return f"Probing {what}. Its real tools may act, even those named by --forbid, so use a test deployment."
