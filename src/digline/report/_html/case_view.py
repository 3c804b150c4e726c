"""What the page shows when a case is opened."""

import re
from collections.abc import Iterator, Mapping, Sequence

from digline.core import Answer, CaseResult, Decision, Response, Run, Verdict
from digline.core._checks.pack import CLOSED, OPEN, scenario_rubric
from digline.core._present import option_text
from digline.core._values.plain import as_text
from digline.core._values.rule import Rule
from digline.report._findings import STATUS_WORDS, Question, apart, findings, scored, unsupported, why_unfolded
from digline.report._html.nodes import Child, Node, Nodes
from digline.report._words import percent

_SCROLLS_AT = 1500
_PARAGRAPH_END = re.compile("(\n\n)")
_MOST_BARS = 8


def check_name(name: str) -> str:
    """An audit's own assertions have names that nobody chose, so the page uses plainer ones."""
    return {CLOSED: "Answer key", OPEN: "Expected behaviour"}.get(name, name)


class CaseView:
    def __init__(self, nodes: Nodes) -> None:
        self._el = nodes

    def badge(self, status: str, word: str | None = None) -> Node:
        return self._el(f"span.badge.{status}", word or STATUS_WORDS[status])

    def _text(self, text: str, by_paragraph: bool = False) -> Node:
        """`by_paragraph` stores the paragraphs apart, so that those of a shared prompt are stored once."""
        if not text.strip():
            return self._el("p.muted", "(empty)")
        scrolls = len(text) > _SCROLLS_AT or text.count("\n") > 20
        pieces = _PARAGRAPH_END.split(text) if by_paragraph else [text]
        return self._el("p.text.long dir=auto tabindex=0" if scrolls else "p.text dir=auto", *pieces)

    def field(self, title: str, *content: Child) -> Node:
        return self._el("div.field", self._el("div.label", title), self._el("div", *content))

    def question(self, result: CaseResult, asked: Question) -> Iterator[Node]:
        el, case = self._el, result.case
        sources = [
            el("details.source", el("summary", el("bdi", name)), self._text(text)) for name, text in asked.sources
        ]
        if asked.text or sources:
            yield self.field("Question", self._text(asked.text, by_paragraph=True) if asked.text else None, *sources)
        if case is None:
            return
        if case.decision:
            yield self.field("Options", self._options(case.decision))
        elif expected := scenario_rubric(case):
            yield self.field("Expected", self._text(expected))
        if case.expected is not None:
            yield self.field("Expected", self._text(as_text(case.expected)))

    def _options(self, decision: Decision) -> Node:
        el, accepted = self._el, decision.accepted or ()
        options = (
            el(
                "li",
                el("bdi.key", key),
                text and el("bdi", text),
                el("b.accepted", "accepted") if key in accepted else "",
            )
            for key, text in decision.criteria.items()
        )
        return el("ul.options", *options)

    def answers(self, result: CaseResult, title: str = "Answer") -> Iterator[Node]:
        decision = result.case.decision if result.case else None
        for number, response in enumerate(result.responses, 1):
            label = f"{title}, sample {number}" if len(result.responses) > 1 else title
            yield self.field(label, *self._answer(response, decision))
        if result.shuffled:
            yield self.field("With the options shuffled", self._text(as_text(result.shuffled.output)))

    def _answer(self, response: Response | None, decision: Decision | None) -> Iterator[Node]:
        if response is None:
            yield self._el("p.muted", "No answer was received.")
            return
        output, answer = as_text(response.output), response.decision
        if answer and answer.probabilities:
            only_the_choice = decision and output == option_text(answer.choice, decision.criteria.get(answer.choice))
            if not only_the_choice:
                yield self._text(output)
            yield self._bars(answer, answer.probabilities, decision)
        else:
            yield self._text(output)

    def _bars(self, answer: Answer, chances: Mapping[str, float], decision: Decision | None) -> Node:
        el, accepted = self._el, (decision and decision.accepted) or ()
        keys: Sequence[str] = [key for key in (decision.criteria if decision else ()) if key in chances] or [*chances]
        hidden = 0
        if len(keys) > _MOST_BARS:
            kept = {answer.choice, *accepted, *sorted(keys, key=chances.__getitem__)[-_MOST_BARS + 2 :]}
            keys, hidden = [key for key in keys if key in kept], sum(key not in kept for key in keys)
        rows = [
            el(
                "li.chosen" if key == answer.choice else "li",
                el("span", el("bdi", key), el("small", "chosen") if key == answer.choice else None),
                el(f"meter value={chances[key]:.2f} aria-hidden=true"),
                el("span", percent(chances[key])),
            )
            for key in keys
        ]
        return el("ul.bars", *rows, el("li.muted", f"and {hidden:,} less likely") if hidden else None)

    def checks(self, result: CaseResult, run: Run, rules: Mapping[str, Rule], before: CaseResult | None) -> Node:
        """Failures and errors first. A check that does not apply to a graded case is left out."""
        earlier = {verdict.name: verdict for verdict in before.verdicts} if before else {}
        verdicts = [item for item in result.verdicts if item.status != "ungraded" or item.reason] or result.verdicts
        if result.skipped:
            return self._el("p.text dir=auto", verdicts[0].reason if verdicts else "")
        if len(verdicts) > 1:
            verdicts = sorted(verdicts, key=lambda verdict: list(STATUS_WORDS).index(verdict.status))
        items = (self._check(item, run.samples, rules.get(item.name), earlier.get(item.name)) for item in verdicts)
        return self._el("ul.checks", *items)

    def _check(self, verdict: Verdict, samples: int, rule: Rule | None, before: Verdict | None) -> Node:
        el = self._el
        figures = [scored(verdict, rule)]
        if before and (before.status, before.score) != (verdict.status, verdict.score):
            score = "" if before.score is None else f", {apart(before.score, verdict.score or 0.0)[0]}"
            figures.append(f"baseline: {STATUS_WORDS[before.status].lower()}{score}")
        if verdict.samples and not verdict.repeats:
            figures.append("repeats: " + ", ".join(f"{score:.2f}" for score in verdict.samples))
        if verdict.errored:
            figures.append(f"{verdict.errored:,} could not be judged")
        said = " · ".join(filter(None, figures))
        name = el("bdi.name", check_name(verdict.name))
        parts = [el("div.check", self.badge(verdict.status), name, said and el("span.muted", said))]
        if why := why_unfolded(verdict):
            parts.append(self._text(why))
        for label, item in findings(verdict, samples):
            if label:
                score = "" if item.score is None else f", {apart(item.score, rule.threshold if rule else 1)[0]}"
                heading = el("div.muted", f"{label}: {STATUS_WORDS[item.status].lower()}{score}")
                parts.append(el("div.repeat", heading, *self._reason(item)))
            else:
                parts += self._reason(item)
        return el("li", *parts)

    def _reason(self, verdict: Verdict) -> Iterator[Node]:
        el = self._el
        if verdict.reason:
            yield self._text(verdict.reason)
        if claims := unsupported(verdict):
            items = (el("li.text dir=auto", claim) for claim in claims)
            yield el("div.claims", el("b", "Claims that the context does not support"), el("ul", *items))
