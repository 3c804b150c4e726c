"""What differs between two runs besides their scores."""

from collections.abc import Iterator, Sequence

from digline.core import Run
from digline.core._values.rule import Actor, Rule


def some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def cases(number: int) -> str:
    return f"{number:,} case{'s' * (number != 1)}"


def changes(run: Run, baseline: Run) -> Iterator[str]:
    if run.suite != baseline.suite:
        yield f"The suite was {baseline.suite!r} and is now {run.suite!r}."
    if run.environment != baseline.environment:
        yield f"The environment was {baseline.environment} and is now {run.environment}."
    if run.samples != baseline.samples:
        yield f"The number of samples was {baseline.samples} and is now {run.samples}."
    yield from _actor("The target", run.target, baseline.target)
    before = {rule.name: rule for rule in baseline.assertions + baseline.run_assertions}
    for rule in run.assertions + run.run_assertions:
        if rule.name in before:
            yield from _rule(rule, before[rule.name])
        else:
            yield f"The assertion {rule.name} is new."
    digests = {result.case_id: result.digest for result in baseline.results}
    edited = [item.case_id for item in run.results if digests.get(item.case_id, item.digest) != item.digest]
    if edited:
        yield f"The content of {cases(len(edited))} changed: {some(edited)}."
    if added := [result.case_id for result in run.results if result.case_id not in digests]:
        yield f"{cases(len(added))} {'is' if len(added) == 1 else 'are'} new, with nothing to compare: {some(added)}."


def _actor(who: str, now: Actor, before: Actor) -> Iterator[str]:
    is_model = ":" in now.name
    if now.name != before.name:
        what = f"{who}'s model" if is_model else who
        yield f"{what} was {before.name} and is now {now.name}."
    elif now.resolved and before.resolved and now.resolved != before.resolved:
        yield f"{who}'s model {now.name} resolved to {some(before.resolved)} and now to {some(now.resolved)}."
    if now.prompt != before.prompt:
        yield f"{who}'s {'prompt' if is_model else 'code, or a prompt or value that it uses,'} changed."
    if now.settings != before.settings:
        yield f"{who}'s settings changed (temperature, token limit or extra_body)."


def _rule(now: Rule, before: Rule) -> Iterator[str]:
    if now.kind != before.kind:
        yield f"{now.name} was {before.kind} and is now {now.kind}."
    elif (now.settings, now.over) != (before.settings, before.over):
        yield f"The rubric of {now.name} changed." if now.kind == "LlmRubric" else f"What {now.name} checks changed."
    for limit in ("threshold", "tolerance"):
        if getattr(now, limit) != getattr(before, limit):
            yield f"The {limit} of {now.name} was {getattr(before, limit):g} and is now {getattr(now, limit):g}."
    if now.judge and before.judge:
        yield from _actor(f"The {now.name} judge", now.judge, before.judge)
