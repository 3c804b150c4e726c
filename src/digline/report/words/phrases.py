"""The sentences and figures that every kind of report shares. All of it is plain text, still to be escaped."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from digline.analysis.gate import errored_repeats
from digline.analysis.stats import Digits, Estimate, Sentence
from digline.core import Run
from digline.core.values import Spend
from digline.report.words.language import current, numeral, tr, tr_n, tr_stored, with_marks

_SMALL_USD = 0.001
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def inert(text: str) -> str:
    """Text whose control characters, terminal escapes and direction overrides are shown instead of obeyed."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def brief(text: str, limit: int = 300) -> str:
    """One line, of at most about `limit` characters."""
    line = " ".join(inert(text[: 4 * limit]).split())
    return line if len(line) <= limit and len(text) <= 4 * limit else line[: limit - 1] + "…"


def target_of(run: Run) -> str:
    """What a run's target is called: as the user named it, or else by its model or function."""
    return run.spec or run.target.name


def plain_names(targets: Sequence[str]) -> dict[str, str]:
    """Targets without their addresses, unless those are what tells them apart."""
    short = [target.partition("@http")[0] for target in targets]
    return dict(zip(targets, short if len(set(short)) == len(short) else targets, strict=True))


def short_names(targets: Sequence[str]) -> dict[str, str]:
    """Each model without its provider, owner and address, as far as that leaves it a name of its own."""
    forms = [_forms(target) for target in targets]
    names = {}
    for target, own in zip(targets, forms, strict=True):
        taken = {form for others in forms if others is not own for form in others}
        names[target] = next((form for form in own if form and form not in taken), target)
    return names


def _forms(target: str) -> list[str]:
    """The shortest first. What `target_names` added to tell two runs of one target apart stays."""
    spec, space, mark = target.partition(" (")
    plain = spec.partition("@http")[0]
    if not (model := plain.partition(":")[2]):  # The user chose this name.
        return [target]
    last = model.rpartition(":" if plain.startswith("python:") else "/")[2]
    return [form + space + mark for form in (last, model, plain)]


def plural(number: int, noun: str) -> str:
    """A count of an English noun, for what only the terminal shows. A report uses `tr_n`."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def few(names: Sequence[str], most: int | None = 5) -> str:
    """The first `most` names, and how many more there are. With `None`, all of them."""
    if most is None or len(names) <= most:
        return ", ".join(names)
    return tr("{names} and {n} more", names=", ".join(names[:most]), n=numeral(len(names) - most))


def said(text: str, most: int | None = 5) -> str:
    """A sentence of a comparison in the report's language, with at most `most` names in each of its lists."""
    if not isinstance(text, Sentence):
        return text
    slots = {name: _slot(value, most) for name, value in text.slots.items()}
    if text.counted is None:
        return tr(text.template, **slots)
    many, number = text.counted
    return tr_n(text.template, many, number, **slots)


def _slot(value: object, most: int | None) -> object:
    if isinstance(value, list | tuple):
        return few(value, most)
    if isinstance(value, Sentence):
        return said(value, most)
    return with_marks(value) if isinstance(value, Digits) else value


def percent(share: float | None) -> str:
    """Never 0% or 100% by rounding."""
    if share is None:
        return "–"
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return numeral(min(max(share, 0.001), 0.999), ".1%")
    return numeral(share, ".0%")


def mean_score(mean: float | None) -> str:
    """Never 0.000 or 1.000 by rounding."""
    if mean is None:
        return "–"
    return numeral(mean if mean in (0, 1) else min(max(mean, 0.001), 0.999), ".3f")


def with_interval(estimate: Estimate | None, spec: str = "") -> str:
    """A share with its interval, in percent. With a `spec` for `numeral`, any other figure."""
    if estimate is None:
        return "–"
    figures = (estimate.value, estimate.low, estimate.high)
    value, low, high = (numeral(figure, spec) if spec else percent(figure) for figure in figures)
    return tr("{value} ({low} to {high})", value=value, low=low, high=high)


def money(usd: float | None) -> str:
    if usd is None:
        return tr("unknown")
    if usd == 0 or usd >= 1:
        return current().dollars.format(amount=numeral(usd, ",.2f"))
    amount = re.sub(r"(\.\d\d\d*?)0*$", r"\1", f"{float(f'{usd:.4g}'):.12f}")
    return current().dollars.format(amount=with_marks(amount))


def unit_price(usd: float | None) -> str:
    """What one answer costs. Below a tenth of a cent, it is what a thousand do."""
    if usd is None or not 0 < usd < _SMALL_USD:
        return money(usd)
    return tr("{cost} per {n}", n=numeral(1000), cost=money(1000 * usd))


def price_of_answers(usd: float | None) -> str:
    """`unit_price` for a sentence."""
    if usd is None or not 0 < usd < _SMALL_USD:
        return tr("{cost} an answer", cost=money(usd))
    return tr("{cost} for {n} answers", n=numeral(1000), cost=money(1000 * usd))


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return "–"
    return f"{numeral(milliseconds, '.0f')} ms" if milliseconds < 1000 else f"{numeral(milliseconds / 1000, '.1f')} s"


def spend(side: Spend | None) -> str:
    """One side of a bill."""
    if side is None:
        return tr("withheld")
    parts = [_answered(side)] if side.calls or side.priced_usd or not side.unanswered else []
    if side.unanswered_usd:
        cost = money(side.unanswered_usd)
        parts.append(
            tr_n("{n} unanswered, up to {cost} more", "{n} unanswered, up to {cost} more", side.unanswered, cost=cost)
        )
    elif side.unanswered and side.unanswered_usd is None:
        parts.append(tr_n("{n} unanswered, cost unknown", "{n} unanswered, cost unknown", side.unanswered))
    elif side.unanswered:
        parts.append(tr_n("{n} unanswered", "{n} unanswered", side.unanswered))
    if side.cached_tokens:
        cached, read = numeral(side.cached_tokens), numeral(side.input_tokens)
        parts.append(tr("{cached} of {read} input tokens cached", cached=cached, read=read))
    return "; ".join(parts)


def _answered(side: Spend) -> str:
    if not side.calls and not side.priced_usd:
        return tr("no calls")
    if side.usd is not None:
        return tr_n("{n} call, {cost}", "{n} calls, {cost}", side.calls, cost=money(side.usd))
    if side.unpriced_calls >= side.calls and not side.priced_usd:
        return tr_n("{n} call, cost unknown", "{n} calls, cost unknown", side.calls)
    return tr_n(
        "{n} call, at least {cost} ({unpriced} with no known price)",
        "{n} calls, at least {cost} ({unpriced} with no known price)",
        side.calls,
        cost=money(side.priced_usd),
        unpriced=numeral(side.unpriced_calls),
    )


def severity_words() -> dict[str, str]:
    return {"low": tr("low"), "medium": tr("medium"), "high": tr("high"), "critical": tr("critical")}


def shown_counts(run: Run) -> Counter[str]:
    """`Run.counts`, with the suspended cases apart from the other ungraded ones."""
    return Counter("skipped" if result.skipped else result.status for result in run.outline)


def errors_title(run: Run) -> str:
    """What to call a count of a run's missing verdicts, which includes those that a stop left out."""
    if not run.not_run:
        return tr("Errors")
    return tr("Not run") if run.not_run == len(run.errored) else tr("Errors or not run")


def tally(run: Run) -> str:
    """Such as `3 failed, 12 passed`."""
    counts = shown_counts(run)
    counts["not run"] = run.not_run
    counts["error"] -= counts["not run"]
    parts = {
        "fail": tr_n("{n} failed", "{n} failed", counts["fail"]),
        "error": tr_n("{n} could not be judged", "{n} could not be judged", counts["error"]),
        "pass": tr_n("{n} passed", "{n} passed", counts["pass"]),
        "not run": tr_n("{n} not run", "{n} not run", counts["not run"]),
        "ungraded": tr_n("{n} ungraded", "{n} ungraded", counts["ungraded"]),
        "skipped": tr_n("{n} skipped", "{n} skipped", counts["skipped"]),
    }
    return ", ".join(words for status, words in parts.items() if counts[status]) or tr("no cases")


def too_many_errors(run: Run) -> Iterator[str]:
    """A sentence for each assertion that lost more of its repeats to errors than the suite allows."""
    return map(said, errored_repeats(run))


def run_notes(run: Run) -> Iterator[str]:
    """What a reader should know before trusting the figures."""
    if run.rejudged_from:
        yield tr("The answers are those of run {run}, judged again.", run=run.rejudged_from)
    yield from counting_notes(run)
    yield from map(tr_stored, run.warnings)


def counting_notes(run: Run) -> Iterator[str]:
    """The notes that count something in this run alone."""
    if left_out := sum(item.errored for result in run.outline for item in result.verdicts if item.status != "error"):
        yield tr_n(
            "{n} repeat errored and was left out of the means.",
            "{n} repeats errored and were left out of the means.",
            left_out,
        )
    if run.further:
        yield tr_n(
            "{n} further answer, to tell a real fall from noise, is billed but in no rate.",
            "{n} further answers, to tell a real fall from noise, are billed but in no rate.",
            len(run.further),
        )
    if run.cache_hits:
        yield tr_n("{n} cache hit, at no cost.", "{n} cache hits, at no cost.", run.cache_hits)
