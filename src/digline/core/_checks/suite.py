"""A suite: cases, assertions and the terms of their run."""

import copy
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TypeVar

from digline.core._checks.assertion import Assertion, Gate
from digline.core._checks.run_assertions import Rate, RunAssertion
from digline.core._values.case import Case, not_blank, texts
from digline.core._values.errors import InputError, did_you_mean
from digline.core._values.numbers import Ratio, count, ratio
from digline.core._values.run import Disclosure

T = TypeVar("T")
G = TypeVar("G", bound=Gate)


def check_tenant(tenant: str) -> str:
    """A tenant is a folder's name."""
    if not isinstance(tenant, str) or not re.fullmatch(r"\w(?:[\w. -]{0,62}\w)?", tenant):
        raise InputError(f"A tenant is up to 64 letters and digits, with '.', '-' or spaces between, got {tenant!r}.")
    return tenant


@dataclass(frozen=True)
class Suite:
    """`samples` asks the target that many times a case. `perimeter` lists the hosts that may see the payload."""

    name: str
    cases: Sequence[Case] = field(repr=False)
    assertions: Sequence[Assertion]
    _: KW_ONLY
    tenant: str = "default"
    environment: str = "dev"
    samples: int = 1
    min_agreement: Ratio | None = None
    run_assertions: Sequence[RunAssertion] = ()
    disclosure: Disclosure = field(default_factory=Disclosure)
    perimeter: Sequence[str] | None = None

    def __post_init__(self) -> None:
        not_blank(self.name, "A suite's name")
        not_blank(self.environment, "A suite's environment")
        check_tenant(self.tenant)
        put = object.__setattr__
        put(self, "samples", count(self.samples, "samples", least=1))
        put(self, "cases", _all_of(Case, self.cases, "cases must hold Case objects"))
        assertions = _all_of(
            Assertion,
            self.assertions,
            "assertions must hold assertions (wrap a function in Check; Accuracy and its kin go in run_assertions)",
        )
        put(self, "assertions", _named_apart(assertions))
        whole = _all_of(RunAssertion, self.run_assertions, "run_assertions must hold Accuracy and its kin")
        names = {id(given): named.name for given, named in zip(assertions, self.assertions, strict=True)}
        put(self, "run_assertions", _named_apart(tuple(_bound(item, names) for item in whole)))
        put(self, "disclosure", self.disclosure or Disclosure())
        _all_of(Disclosure, [self.disclosure], "disclosure must be a Disclosure")
        if self.min_agreement is not None:
            put(self, "min_agreement", ratio(self.min_agreement, "min_agreement"))
        if self.perimeter is not None:
            put(self, "perimeter", texts(self.perimeter, "perimeter"))
        if problems := list(self._problems()):
            raise InputError(*problems)

    def _problems(self) -> Iterator[str]:
        first: dict[str, int] = {}
        for number, case in enumerate(self.cases, 1):
            if first.setdefault(case.id, number) != number:
                yield f"Cases {first[case.id]} and {number} have the same id {case.id!r}. Give each its own."
        names = [assertion.name for assertion in self.assertions]
        for rate in self.run_assertions:
            if not isinstance(rate, Rate):
                continue
            kind = type(rate).__name__
            if rate.over not in names:
                yield f"{kind} is over {rate.over!r}, but the assertions are named {names}." + did_you_mean(
                    str(rate.over), names
                )
            unlabelled = [case.id for case in self.cases if case.label is None and not case.suspended]
            if rate._needs_labels and unlabelled:
                yield f"{kind} needs a `label` on every case, and {len(unlabelled)} lack one, first {unlabelled[0]!r}."


def _all_of(kind: type[T], items: Iterable[T], rule: str) -> tuple[T, ...]:
    if not isinstance(items, Iterable):
        raise TypeError(f"A suite's {rule}, in a list, got {items!r}.")
    items = tuple(items)
    for item in items:
        if not isinstance(item, kind):
            hint = f" Call it: {item.__name__}(...)." if isinstance(item, type) else ""
            raise TypeError(f"A suite's {rule}, got {item!r}.{hint}")
    return items


def _bound(whole: RunAssertion, names: Mapping[int, str]) -> RunAssertion:
    """A rate that was given an assertion itself is over that one, under whatever name the suite gave it."""
    if not isinstance(whole, Rate) or id(whole._over) not in names:
        return whole
    bound = copy.copy(whole)
    bound.over, bound._over = names[id(whole._over)], None
    return bound


def _named_apart(gates: tuple[G, ...]) -> tuple[G, ...]:
    """Runs are compared by name, so a second `contains` becomes `contains_2`."""
    given = Counter(gate.name for gate in gates if gate._named)
    if repeated := [name for name, times in given.items() if times > 1]:
        raise InputError(f"Two assertions are named {repeated[0]!r}. Give each its own name.")
    taken, named = set(given), []
    for gate in gates:
        name, number = gate.name, 1
        while not gate._named and name in taken:
            number += 1
            name = f"{gate.name}_{number}"
        if name != gate.name:
            gate = copy.copy(gate)
            gate.name = name
        taken.add(name)
        named.append(gate)
    return tuple(named)
