"""From events to the record that travels with a run."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping

from digline.calls._perimeter import Host
from digline.calls._watch.events import Event, Rules, is_address
from digline.core._values.perimeter import PerimeterRecord, Reached, Refusal

_LONGEST_NAME = 40
_MOST_LABELS = 3
_MOST_NAMES = 100
OTHERS = "…"
"""Stands for the names past the limit, since many short names can carry as much as a long one."""


def _short(text: str) -> str:
    text = re.sub(r"[^A-Za-z0-9_.:/+…-]", "?", text)
    return text if len(text) <= _LONGEST_NAME else f"…{text[-_LONGEST_NAME:]}"


def _short_name(name: str) -> str:
    """The end of a name, which says whose it is. Its start may be the user's data."""
    labels = name.split(".")
    kept = labels[-_MOST_LABELS:]
    while len(kept) > 2 and len(".".join(kept)) > _LONGEST_NAME:
        del kept[0]
    return _short(".".join(kept if kept == labels else ["…", *kept]))


def label(event: Event, rules: Rules) -> str:
    """How an event is listed."""
    if event.kind == "program":
        return f"program {_short(os.path.basename(event.name))}"
    if event.kind == "local socket":
        return _short(event.name)
    name, port = rules.host(event)
    if not is_address(name) and name not in rules.perimeter.exact_names:
        is_plain = rules.perimeter.allows_name(name) and re.fullmatch(r"[a-z0-9_.-]{1,80}", name)
        name = name if is_plain else _short_name(name)
    return str(Host(name, port)) if port else name


def record_of(events: Mapping[Event, int], rules: Rules, unobserved: Iterable[str] = ()) -> PerimeterRecord:
    """Judge `events`, each with the number of times that it happened."""
    hosts: Counter[tuple[str, bool]] = Counter()
    refusals: Counter[tuple[str, str]] = Counter()
    needs: dict[str, set[str]] = {}
    outside, programs, sentences = [], [], [*unobserved]
    names: set[str] = set()
    for event, times in events.items():
        inside = not event.blocked and rules.allows(event)
        what = label(event, rules)
        if not inside and what not in names and len(names) >= _MOST_NAMES:
            what = OTHERS
        elif not inside:
            names.add(what)
        if event.blocked:
            refusals[what, event.case] += times
        elif event.need:
            needs.setdefault(event.need, set()).add(what)
        elif event.kind == "local socket":
            sentences.append(f"The local socket {what} was used. What is behind it was not watched.")
        elif event.kind == "program":
            programs.append(what.removeprefix("program "))
            sentences.append(f"The program {programs[-1]} was started. Its connections were not watched.")
            if rules.enforce and not inside:
                outside.append(what)
        elif event.kind == "connection":
            hosts[what, inside] += times
        elif event.kind == "request" or not inside:
            hosts[what, inside] += 0
    outside += [host for host, inside in hosts if not inside]
    for need, used in needs.items():
        sentences.append(
            f"For {need}, digline itself used {', '.join(sorted(used))}. The perimeter does not bind that."
        )
    return PerimeterRecord(
        allowed=rules.perimeter.allowed,
        enforced=rules.enforce,
        outside=_each_once(outside),
        blocked=_each_once(what for what, _ in refusals),
        unobserved=tuple(dict.fromkeys(sentences)),
        hosts=tuple(Reached(host, times, inside) for (host, inside), times in sorted(hosts.items())),
        refusals=tuple(Refusal(what, case, times) for (what, case), times in sorted(refusals.items())),
        programs=_each_once(programs),
    )


def merged(*records: PerimeterRecord | None) -> PerimeterRecord | None:
    """One record for the parts of a run, such as its workers or its attempts. `None` is skipped."""
    parts = [record for record in records if record is not None]
    if not parts:
        return None
    hosts: Counter[tuple[str, bool]] = Counter()
    calls: Counter[str] = Counter()
    refusals: Counter[tuple[str, str]] = Counter()
    for part in parts:
        for reached in part.hosts:
            hosts[reached.host, reached.inside] += reached.connections
            calls[reached.host] += reached.calls
        for refusal in part.refusals:
            refusals[refusal.what, refusal.case] += refusal.times
    sentences = [sentence for part in parts for sentence in part.unobserved]
    if len({part.enforced for part in parts}) > 1:
        sentences.append("The perimeter was enforced for only a part of this run.")
    if len({frozenset(part.allowed) for part in parts}) > 1:
        sentences.append("The perimeter changed during this run. Every entry that it had is listed.")
    return PerimeterRecord(
        allowed=tuple(dict.fromkeys(entry for part in parts for entry in part.allowed)),
        enforced=any(part.enforced for part in parts),
        outside=_each_once(host for part in parts for host in part.outside),
        blocked=_each_once(what for part in parts for what in part.blocked),
        unobserved=tuple(dict.fromkeys(sentences)),
        hosts=tuple(Reached(host, times, inside, calls[host]) for (host, inside), times in sorted(hosts.items())),
        refusals=tuple(Refusal(what, case, times) for (what, case), times in sorted(refusals.items())),
        programs=_each_once(program for part in parts for program in part.programs),
    )


def _each_once(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(texts)))
