"""What was run, and how it was checked."""

from collections.abc import Iterator

from digline.core.values import Actor, Rule
from digline.report.document import Block, Field, Quote, Span
from digline.report.sections.report import Report
from digline.report.words.headlines import which_run
from digline.report.words.language import numeral, tr
from digline.report.words.phrases import duration, tally, target_of
from digline.report.words.verdicts import check_name


def settings(report: Report) -> Iterator[Block]:
    """Each target, and then what the first run's suite says."""
    for target in report.targets:
        run = target.run
        took = tr("took {time}", time=duration(run.seconds * 1000)) if run.seconds is not None else ""
        facts = [which_run(run), took]
        yield Field(report.who(target) or tr("Target"), [(*_actor(target_of(run), run.target), _aside(facts))])
        if report.is_one_run and target.comparison:
            baseline = target.comparison.baseline
            facts = [which_run(baseline), tally(baseline)]
            yield Field(tr("Baseline"), [(Span(target_of(baseline), "quote"), _aside(facts))])
    run = report.runs[0]
    if run.user:
        yield Field(tr("Simulated user"), [_actor(run.user.name, run.user)])
    yield Field(tr("Tenant"), [Span(run.tenant, "quote")])
    yield Field(tr("Environment"), [Span(run.environment, "quote")])
    yield Field(tr("Answers per case"), [numeral(run.samples)])
    for rule in (*run.assertions, *run.run_assertions):
        yield Field(Span(check_name(rule.name), "name"), list(_rule(rule)))


def _rule(rule: Rule) -> Iterator[Block]:
    score = numeral(rule.threshold, "g")
    terms = tr("{kind}, passing at a score of {score}", kind=rule.kind, score=score)
    if rule.over:
        over = check_name(rule.over)
        terms = tr("{kind} over {check}, passing at a score of {score}", kind=rule.kind, check=over, score=score)
    yield terms, Span(tr("strict") if rule.strict else "", "tag")
    if rule.judge:
        yield f"{tr('Judge')}:", *_actor(rule.judge.name, rule.judge)
    if rule.rubric:
        yield Quote([rule.rubric])


def _actor(name: str, actor: Actor) -> tuple[Span, Span]:
    resolved = tr("(answering as {names})", names=", ".join(actor.resolved)) if actor.resolved else ""
    return Span(name, "quote"), Span(resolved, "muted")


def _aside(facts: list[str]) -> Span:
    return Span(" ".join(f"· {fact}" for fact in facts if fact), "muted")
