"""The sentences and figures that every kind of report shares. All of it is plain text, still to be escaped."""

import re
from collections.abc import Iterator, Sequence

from digline.analysis import Comparison
from digline.analysis._shifts import Sensitivity
from digline.analysis._intervals import Estimate
from digline.core import Run
from digline.core._values.bill import Spend

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def inert(text: str) -> str:
    """Text whose control characters, terminal escapes and direction overrides are shown instead of obeyed."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def brief(text: str, limit: int = 300) -> str:
    """One line, of at most about `limit` characters."""
    line = " ".join(inert(text[: 4 * limit]).split())
    return line if len(line) <= limit and len(text) <= 4 * limit else line[: limit - 1] + "…"


def without_urls(specs: Sequence[str]) -> Sequence[str]:
    """The targets without their addresses, unless those are what tells them apart."""
    short = [spec.partition("@http")[0] for spec in specs]
    return short if len(set(short)) == len(short) else specs


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def percent(share: float | None) -> str:
    """Never 0% or 100% by rounding."""
    if share is None:
        return "–"
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return f"{min(max(share, 0.001), 0.999):.1%}"
    return f"{share:.0%}"


def with_interval(estimate: Estimate | None) -> str:
    return (
        "–" if estimate is None else f"{percent(estimate.value)} ({percent(estimate.low)} to {percent(estimate.high)})"
    )


def money(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    if usd == 0 or usd >= 1:
        return f"${usd:,.2f}"
    return "$" + re.sub(r"(\.\d\d\d*?)0*$", r"\1", f"{float(f'{usd:.4g}'):.12f}")


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return "–"
    return f"{milliseconds:.0f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f} s"


def spend(side: Spend | None) -> str:
    if side is None:
        return "withheld"
    if not side.calls and not side.priced_usd:
        return "no calls"
    if side.usd is not None:
        cost = money(side.usd)
    elif side.unpriced_calls >= side.calls and not side.priced_usd:
        cost = "cost unknown"
    else:
        cost = f"at least {money(side.priced_usd)} ({side.unpriced_calls:,} with no known price)"
    return f"{plural(side.calls, 'call')}, {cost}"


def hosts(runs: Sequence[Run]) -> str:
    """Who saw the data."""
    seen = sorted({host for run in runs for host in run.hosts})
    own = sorted({name for run in runs for name in run.uninspected})
    said = ", ".join(seen) or ("none that digline called" if own else "none")
    return said + (f". Not inspected (your own code): {', '.join(own)}" if own else "")


def tally(run: Run) -> str:
    counts = run.counts
    skipped = sum(result.skipped for result in run.results)
    parts = [
        (counts["fail"], "failed"),
        (counts["error"], "could not be judged"),
        (counts["pass"], "passed"),
        (counts["ungraded"] - skipped, "ungraded"),
        (skipped, "skipped"),
    ]
    return ", ".join(f"{number:,} {word}" for number, word in parts if number) or "no cases"


def run_headline(run: Run) -> tuple[str, str]:
    """The answer in a word or two, and the rest of the sentence."""
    word = {"pass": "Passed", "fail": "Failed", "error": "Incomplete", "ungraded": "Nothing was graded"}[run.status]
    rest = f"Of {plural(len(run.results), 'case')}, {tally(run)}." if run.results else "The suite has no cases."
    if missed := [verdict.name for verdict in run.verdicts if verdict.status == "fail"]:
        rest += f" Over the whole run, {' and '.join(missed)} fell short."
    elif run.status == "pass" and run.counts["fail"] and run.verdicts:
        rest += f" The run is gated on {' and '.join(verdict.name for verdict in run.verdicts)}, not on single cases."
    return word, rest


def run_notes(run: Run) -> Iterator[str]:
    """What a reader should know before trusting the figures."""
    if run.rejudged_from:
        yield f"The answers are those of run {run.rejudged_from}, judged again."
    if left_out := sum(item.errored for result in run.results for item in result.verdicts if item.status != "error"):
        yield f"{plural(left_out, 'repeat')} errored and {'was' if left_out == 1 else 'were'} left out of the means."
    if run.cache_hits:
        yield f"{plural(run.cache_hits, 'cache hit')}, at no cost."
    yield from run.warnings


def comparison_headline(comparison: Comparison) -> tuple[str, str]:
    word = {"worse": "Worse", "incomplete": "Cannot tell", "not worse": "Not worse"}[comparison.status]
    sentences = [_worsened(comparison)]
    if comparison.gaps:
        sentences.append("Part of the suite could not be compared.")
    for ids, what in (
        (comparison.still_failing, "failing in both runs"),
        ({shift.case_id for shift in comparison.within_noise if shift.case_id}, "failing now, within noise"),
        (comparison.new_failing, "failing with no baseline to compare"),
        (comparison.newly_passing, "passing now"),
    ):
        if ids:
            sentences.append(f"{plural(len(ids), 'case')} {what}.")
    return word, " ".join(sentences)


def _worsened(comparison: Comparison) -> str:
    places = {shift.case_id for shift in comparison.regressions}
    compared = f"{plural(comparison.compared, 'case')} compared"
    if single := len(places - {None}):
        return f"{single:,} of {compared} got worse{', and so did the run as a whole' * (None in places)}."
    return f"The run as a whole got worse, over {compared}." if places else f"No regressions in {compared}."


def detectable(item: Sensitivity) -> str:
    """The smallest drop that one assertion could have shown."""
    if not item.repeats:
        beyond = f"beyond {item.one_case:g}" if item.one_case else "at all"
        return f"{item.assertion}: a pass that becomes a fail, or any drop {beyond} in one case."
    if item.one_case == 0:
        return f"{item.assertion}: any drop, since its repeats showed no noise."
    mean = "no drop in the mean" if item.mean is None else f"a drop of {item.mean:.2g} in the mean"
    one = "one broken case would be lost in the noise" if item.one_case is None else f"{item.one_case:.2g} in one case"
    return f"{item.assertion}: {mean}{'; ' if item.one_case is None else ', or '}{one}."


def noise_note(comparison: Comparison) -> Iterator[str]:
    if any(item.repeats for item in comparison.sensitivity):
        yield (
            f"An unchanged suite is called worse at most about {comparison.false_alarm_rate * 100:g}% of the time; "
            "these drops are caught four times in five."
        )
    if single := [item.assertion for item in comparison.sensitivity if not item.repeats]:
        yield (
            f"Without repeats, noise cannot be measured for {', '.join(single)}. "
            "Repeats (`samples` or `Repeated`) would tell noise from a real drop."
        )
