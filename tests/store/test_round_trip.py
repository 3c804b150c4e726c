"""Whatever a run accepts reads back."""

import copy
import json
import pickle
from dataclasses import replace
from random import Random

import pytest

from digline.calls.journal.record import Call
from digline.core import Answer, Case, CaseResult, Decision, Disclosure, Response, ToolCall, Verdict, redact
from digline.core.values import Actor, Rule, digest, plain
from digline.store import run_chunks

PIECES = [
    "word ",
    "😀",
    "\ud83d ",
    "x\udc00",
    "\n",
    "\r\n",
    "\u2028",
    '"',
    "\\",
    "\0",
    "ë",
    '{"$text":"0:0"}',
    "\ufeff",
]
KEYS = ["$text", "$join", "$pairs", "", "input", "content", "format", "at", "😀", 7, None, 1.5, (1, 2)]
NUMBERS = [0, -1, True, 2**64, -(10**400), 10**5000, 1e-320, -0.0, float("nan"), float("inf")]


class Maker:
    def __init__(self, seed):
        self.random = Random(seed)
        self.said = ["word"]

    def text(self):
        """Short or long, and often made of texts that came before."""
        pick = self.random
        pieces = pick.choices(PIECES, k=pick.choice([0, 3, 150])) + pick.choices(self.said, k=pick.randrange(3))
        pick.shuffle(pieces)
        self.said.append("w" + "".join(pieces)[:3000])
        return pick.choice(self.said[-2:])

    def mapping(self, depth=0):
        return {self.random.choice(KEYS): self.value(depth + 1) for _ in range(self.random.randrange(3))}

    def value(self, depth=0):
        kinds = [self.text, lambda: self.random.choice([*NUMBERS, None, b"\xff", {3}, object()])]
        if depth < 3:
            kinds += [lambda: self.mapping(depth), lambda: [self.value(depth + 1), self.value(depth + 1)]]
        return self.random.choice(kinds)()

    def messages(self):
        call = {"id": "1", "type": "function", "function": {"name": "look", "arguments": self.text()}}
        picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "QUJD" * 100}}
        return [
            {"role": "user", "content": [{"type": "text", "text": self.text()}, picture], "extra": self.value()},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": self.text()},
        ][: self.random.randrange(4)]

    def response(self, with_turns=True):
        pick = self.random.choice
        return Response(
            pick([self.text, self.mapping])(),
            self.text(),
            cost_usd=pick([None, 0, 1e-9]),
            usage=pick([None, self.mapping()]),
            metadata=self.mapping(),
            context=pick([None, [], [self.text()]]),
            decision=pick([None, Answer("a", {"a": 0.5, "b": 0.5}, 0.25)]),
            sources=pick([None, [], [7, self.text()]]),
            tool_calls=pick([None, [], [ToolCall("look", self.mapping(), self.value(), self.text())]]),
            transcript=pick([None, self.messages()]),
            reasoning=self.text(),
            turns=[self.response(False)] if with_turns else (),
        )

    def result(self, number):
        pick = self.random.choice
        case = Case(
            f"{number} {self.text()}",
            self.mapping(),
            self.value(),
            context=[self.text()],
            metadata=self.mapping(),
            label=pick([None, "positive"]),
            group=pick([None, self.text()]),
            documents=[self.text(), {"text": self.text(), "marks": self.value()}],
            decision=pick([None, Decision(self.text(), {"a": None, "b": self.text()}, ["a"], self.mapping())]),
            prompt=self.text(),
            messages=self.messages(),
        )
        once = Verdict(pick(["pass", "fail", "error"]), self.random.random(), self.text(), self.mapping(), name="check")
        verdict = replace(once, samples=(0.25, 1.0), errored=1, repeats=(once, once))
        rules = (Rule(self.text(), "LlmRubric", 0.5, judge=Actor("j", resolved=("x",)), rubric=self.text()),)
        return CaseResult(case.id, (verdict,), digest(case), case=case, responses=(self.response(), None), rules=rules)


def as_json(value):
    """Equal for equal data, NaN included."""
    return json.dumps(plain(value))


@pytest.mark.parametrize("seed", range(12))
def test_results_and_replies_read_back(store, summary, record, seed):
    maker = Maker(seed)
    results = [maker.result(number) for number in range(8)]
    run = record(summary(), results, warnings=(maker.text(),))
    assert list(map(as_json, run.results)) == list(map(as_json, results))
    assert [result.case_id for result in run.outline] == [result.case_id for result in results]
    assert [digest(result.case) for result in run.results] == [result.digest for result in results]

    calls = [Call(f"key{n}", result.case_id, "target", result.responses[0]) for n, result in enumerate(results)]
    with store.recording(summary(), cases=[result.case for result in results]) as recording:
        for call in calls:
            recording.append(call)
    with store.recording(summary()) as recording:
        assert [as_json(call.reply) for call in recording.earlier] == [as_json(call.reply) for call in calls]

    for disclosure in (Disclosure(), Disclosure(inputs=True, outputs=True, reasons=True, metadata=True)):
        safe = redact(run, disclosure)
        (store.root / "safe.json").write_bytes(b"".join(run_chunks(safe)))
        assert as_json(store.read_file("safe.json")) == as_json(safe)


def plain_results(count):
    verdicts = (Verdict("fail", 0.5, "Why.", name="check", repeats=(Verdict("pass"),)),)
    responses = (Response("answer " * 50, context=["a"], tool_calls=[ToolCall("look", {"a": 1})]),)
    return [CaseResult(f"c{n}", verdicts, case=Case(f"c{n}", group="g"), responses=responses) for n in range(count)]


def test_stored_results_are_a_sequence(summary, record):
    results = tuple(plain_results(5))
    run = record(summary(), results)
    assert tuple(run.results) == results and run.results == run.results[:] != run.results[::-1]
    assert tuple(run.results[1:4:2]) == results[1:4:2] and run.results[-1] == results[-1] and results[2] in run.results
    assert replace(run, results=run.results[:2]).counts["fail"] == 2
    with pytest.raises(IndexError):
        run.results[5]


def test_a_pickle_or_copy_needs_no_store(store, summary, record):
    run = record(summary(), plain_results(3))
    pickled, copied = pickle.dumps(run), copy.deepcopy(run)
    (store.root / ".digline").rename(store.root / "gone")
    assert pickle.loads(pickled) == copied and copied.results == tuple(plain_results(3))


def test_results_come_in_any_order_and_the_last_wins(store, summary):
    first, second, third = plain_results(3)
    with store.recording(summary()) as recording:
        for index, result in [(1, first), (0, first), (2, third), (1, second)]:
            recording.add(index, result)
    assert tuple(recording.results()) == (first, second, third)
