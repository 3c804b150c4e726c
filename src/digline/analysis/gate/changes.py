"""What differs between two runs besides their scores."""

from collections.abc import Iterator, Sequence

from digline.analysis.stats.sentences import Sentence, digits, sentence, sentence_n
from digline.core import Run
from digline.core.values import WITHHELD, Actor, Rule, comparable


def changes(run: Run, baseline: Run) -> Iterator[Sentence]:
    """The changes of the suite's terms, of who answered and of its assertions."""
    if run.suite != baseline.suite:
        yield sentence("The suite was {old} and is now {new}.", old=repr(baseline.suite), new=repr(run.suite))
    if run.environment != baseline.environment:
        yield sentence("The environment was {old} and is now {new}.", old=baseline.environment, new=run.environment)
    if run.samples != baseline.samples:
        yield sentence("The number of samples was {old} and is now {new}.", old=baseline.samples, new=run.samples)
    if run.max_errored != baseline.max_errored:
        old, new = digits(baseline.max_errored, "g"), digits(run.max_errored, "g")
        yield sentence("max_errored was {old} and is now {new}.", old=old, new=new)
    now, before = run.target, baseline.target
    if now.name != before.name and (_is_function(now) or _is_service(now)):
        yield sentence("The target was {old} and is now {new}.", old=before.name, new=now.name)
    elif now.name != before.name:
        yield sentence("The target's model was {old} and is now {new}.", old=before.name, new=now.name)
    yield from _actor(sentence("The target's"), now, before)
    if _user_differs(run.user or Actor(""), baseline.user or Actor("")):
        yield sentence("The simulated user changed.")
    earlier = {rule.name: rule for rule in baseline.assertions + baseline.run_assertions}
    for rule in run.assertions + run.run_assertions:
        if rule.name in earlier:
            yield from _rule(rule, earlier[rule.name])
        else:
            yield sentence("The assertion {name} is new.", name=rule.name)


def case_changes(run: Run, baseline: Run, edited: Sequence[str], added: Sequence[str]) -> Iterator[Sentence]:
    """The changes of single cases, given the ids of those that were `edited` and `added`."""
    if edited:
        yield sentence_n(
            "The content of {n} case changed: {ids}.",
            "The content of {n} cases changed: {ids}.",
            len(edited),
            ids=edited,
        )
    rules = {result.case_id: result.rules for result in baseline.outline}
    rechecked = [
        item.case_id for item in run.outline if item.rules and _own_differ(item.rules, rules.get(item.case_id))
    ]
    if rechecked:
        yield sentence_n(
            "{n} case has a new or changed assertion of its own: {ids}.",
            "{n} cases have a new or changed assertion of their own: {ids}.",
            len(rechecked),
            ids=rechecked,
        )
    if added:
        yield sentence_n(
            "{n} case is new, with nothing to compare: {ids}.",
            "{n} cases are new, with nothing to compare: {ids}.",
            len(added),
            ids=added,
        )


def unchecked(run: Run, baseline: Run) -> list[str]:
    """The assertions of both runs whose settings could not be compared, as redaction withheld them from either."""
    own = {result.case_id: result.rules for result in baseline.outline if result.rules}
    places = [(run.assertions, baseline.assertions)]
    places += [(result.rules, own[result.case_id]) for result in run.outline if result.case_id in own]
    names = (
        now.name
        for rules, earlier in places
        for now in rules
        for before in earlier
        if (now.name, now.kind) == (before.name, before.kind) and WITHHELD in (now.settings, before.settings)
    )
    return list(dict.fromkeys(names))


def _own_differ(rules: Sequence[Rule], earlier: Sequence[Rule] | None) -> bool:
    if earlier is None or rules == earlier:
        return False
    before = {rule.name: rule for rule in earlier}
    return any(rule.name not in before or any(_rule(rule, before[rule.name])) for rule in rules)


def _recorded_and_differ(now: object, before: object) -> bool:
    """Whether both runs recorded a value, and they differ. Older runs lack some fingerprints."""
    return bool(now and before and now != before)


def _code_differs(now: Actor | Rule, before: Actor | Rule) -> bool:
    return _recorded_and_differ(now.version, before.version) and comparable(now.version, before.version)


def _prompt_differs(now: Actor, before: Actor) -> bool:
    return now.prompt != before.prompt and comparable(now.prompt, before.prompt)


def _user_differs(now: Actor, before: Actor) -> bool:
    is_other = (now.name, now.settings) != (before.name, before.settings) or _prompt_differs(now, before)
    return is_other or _recorded_and_differ(now.address, before.address) or _code_differs(now, before)


def _is_function(actor: Actor) -> bool:
    return ":" not in actor.name and not _is_service(actor)


def _is_service(actor: Actor) -> bool:
    return actor.name == "HttpTarget"


def _actor(whose: Sentence, now: Actor, before: Actor) -> Iterator[Sentence]:
    """What changed in a target or a judge, other than its name. `whose` begins each sentence."""
    if now.name == before.name and _recorded_and_differ(now.resolved, before.resolved):
        slots = {"name": now.name, "old": before.resolved, "new": now.resolved}
        yield sentence("{whose} model {name} resolved to {old} and now to {new}.", whose=whose, **slots)
    if _recorded_and_differ(now.address, before.address):
        yield sentence("{whose} address changed: its requests go to another endpoint.", whose=whose)
    if _is_function(now):
        if _prompt_differs(now, before) or _code_differs(now, before):
            yield sentence("{whose} code or version, or a prompt or value that it uses, changed.", whose=whose)
        return
    if now.prompt != before.prompt and _is_service(now):
        yield sentence("The target's request body changed.")
    elif _prompt_differs(now, before):
        yield sentence("{whose} prompt changed.", whose=whose)
    if now.settings != before.settings and _is_service(now):
        yield sentence("How the target's reply is read changed.")
    elif now.settings != before.settings:
        yield sentence("{whose} settings changed (temperature, token limit or extra_body).", whose=whose)
    if _code_differs(now, before):
        yield sentence("{whose} code or version changed: that of its tools, or of its own class.", whose=whose)


def _rule(now: Rule, before: Rule) -> Iterator[Sentence]:
    name = now.name
    settings_differ = now.settings != before.settings and WITHHELD not in (now.settings, before.settings)
    settings_differ = settings_differ and comparable(now.settings, before.settings)
    if now.kind != before.kind:
        yield sentence("{name} was {old} and is now {new}.", name=name, old=before.kind, new=now.kind)
    elif settings_differ and now.kind == "LlmRubric":
        yield sentence("The rubric of {name} changed.", name=name)
    elif settings_differ or _code_differs(now, before) or (now.over, now.by_group) != (before.over, before.by_group):
        yield sentence("What {name} checks changed.", name=name)
    if now.threshold != before.threshold:
        old, new = digits(before.threshold, "g"), digits(now.threshold, "g")
        yield sentence("The threshold of {name} was {old} and is now {new}.", name=name, old=old, new=new)
    if now.tolerance != before.tolerance:
        old, new = digits(before.tolerance, "g"), digits(now.tolerance, "g")
        yield sentence("The tolerance of {name} was {old} and is now {new}.", name=name, old=old, new=new)
    if now.strict and not before.strict:
        yield sentence("{name} is strict now.", name=name)
    elif before.strict and not now.strict:
        yield sentence("{name} is no longer strict.", name=name)
    if now.judge and before.judge:
        was, is_now = before.judge.name, now.judge.name
        if was != is_now:
            yield sentence("The {name} judge was {old} and is now {new}.", name=name, old=was, new=is_now)
        yield from _actor(sentence("The {name} judge's", name=name), now.judge, before.judge)
