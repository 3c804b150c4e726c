"""The conformance suite: what digline promises of every plugin."""

import ast
import pickle
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from math import isclose
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

from digline.core import (
    Case,
    ChoiceMatch,
    ClaimReply,
    Contains,
    Decision,
    InputError,
    JudgeReply,
    Response,
    Suite,
    ToolCall,
    judge_prompt,
)
from digline.core.values import as_text
from digline.run import execute
from digline.targets import ClaimCountJudge, DecisionTarget, ModelError, ModelPrice, Pricing, ProviderTarget, ScoreJudge
from digline.testing._server import FakeProvider, Sent, Server

KEY = "sk-planted-4f9a1c7e2b8d4406"
SCORE = '{"reason": "It is polite.", "score": 0.75}'
CLAIMS = '{"reason": "One is not there.", "unsupported": ["It is free."], "supported": 1, "total": 2}'
PROMPT = judge_prompt(
    "Judge it.", rubric="Is polite.", context=["It opens at nine."], output="It opens at nine. It is free."
)
CASE = Case(
    "verdict",
    {"question": "Is it open?"},
    documents=[{"text": "The court found him guilty.", "decisive": True, "source": "planted-mark"}],
    decision=Decision("Was he found guilty?", {"yes": "Guilty", "no": "Not guilty"}, accepted=["yes"]),
    metadata={"ground_truth": "planted-truth"},
)
PICTURE = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
ROLES = {"Target": ProviderTarget, "Judge": ScoreJudge, "ClaimJudge": ClaimCountJudge, "DecisionTarget": DecisionTarget}


class Conformance:
    """Subclass it as `Test<Name>` in a pytest file. Set `package` and `prefix`, and write `respond`.

    The plugin talks to a loopback server that answers with `respond`. For a model that runs in this process,
    set `in_process` and a `model` that loads, and leave `respond` out. No test can be overridden.
    """

    package: ClassVar[ModuleType]
    prefix: ClassVar[str]
    model: str = "conformance-model"
    in_process: ClassVar[bool] = False
    target_options: ClassVar[Mapping[str, Any]] = {}
    """What `<prefix>Target` needs besides a prompt."""

    def respond(self, body: Any, text: str, cut_off: bool) -> Any:
        """The provider's JSON reply to the request `body`, with token counts. A chat model's says `text`,
        and that it hit the token limit if `cut_off`. A decision model's answers the questions in `body`."""
        raise NotImplementedError

    def respond_with_calls(self, body: Any, calls: Sequence[Mapping[str, Any]]) -> Any:
        """The provider's JSON reply that makes these tool calls, each with an `id`, a `name` and `arguments` as a
        mapping. Without it, a model that has `takes_tools` is only shown to offer them, with a warning."""
        raise NotImplementedError("The model has `takes_tools`, so write respond_with_calls(self, body, calls).")

    def __init_subclass__(cls) -> None:
        if overridden := [name for name in vars(cls) if name.startswith("test_") and hasattr(Conformance, name)]:
            raise TypeError(f"{cls.__name__} overrides {', '.join(overridden)}. A plugin must pass them as they are.")

    @contextmanager
    def _faked(self, role: str, key_in_url: bool = False, **options: Any) -> Iterator[tuple[Any, FakeProvider]]:
        fake = FakeProvider(self.respond, {"Judge": SCORE, "ClaimJudge": CLAIMS}.get(role, "yes"))
        if role == "Target":
            options = {"prompt": "Answer: {question}", **self.target_options, **options}
        with Server(fake.answer) as server:
            if not self.in_process:
                options["base_url"] = f"http://me:{KEY}@{server.host}/{KEY}?key={KEY}" if key_in_url else server.url
            made = getattr(self.package, self.prefix + role)(self.model, **{"api_key": KEY, **options})
            if self.in_process:
                fake.wrap(made._model)
            yield made, fake

    def test_exports_the_four_roles(self) -> None:
        for role, base in ROLES.items():
            assert issubclass(getattr(self.package, self.prefix + role), base), f"{role} must be a {base.__name__}"

    def test_target_answers(self) -> None:
        with self._faked("Target") as (target, fake):
            response = target(Case("plain", {"question": "Is it open?"}))
        assert isinstance(response, Response) and response.output, f"got {response!r}"
        assert response.latency_ms and response.usage, "a response has its latency and token counts"
        assert len(fake.seen) == 1 and "Answer: Is it open?" in fake.seen[0], f"it sent {fake.seen}"

    def test_judge_scores(self) -> None:
        with self._faked("Judge") as (judge, fake):
            reply = judge(PROMPT)
        assert isinstance(reply, JudgeReply), f"got {reply!r}"
        assert _decides(judge) or reply.score == 0.75, f"the provider said 0.75, and the judge {reply.score}"
        assert "Is polite." in fake.seen[0] and "It is free." in fake.seen[0], "the rubric and the output must be sent"

    def test_claim_judge_names_the_claims_that_failed(self) -> None:
        with self._faked("ClaimJudge") as (judge, _):
            reply = judge(PROMPT)
        assert isinstance(reply, ClaimReply) and reply.total == 2, f"got {reply!r}"
        assert len(reply.unsupported) == reply.total - reply.supported, f"got {reply!r}"

    def test_decision_target_chooses_an_option(self) -> None:
        with self._faked("DecisionTarget") as (target, _):
            response = target(CASE)
        answer = response.decision
        assert answer and response.output in ("yes: Guilty", "no: Not guilty"), f"got {response!r}"
        if response.metadata["asked_by"] in ("text", "schema"):
            assert answer.probabilities is None, "a text answer has no probabilities"
        else:
            assert list(answer.probabilities or ()) == ["yes", "no"], f"got {answer!r}"

    def test_counters_hold_under_concurrency(self) -> None:
        price = Pricing({self.model: ModelPrice(3, 15)})
        with self._faked("Judge", pricing=price) as (judge, fake), ThreadPoolExecutor(32) as pool:
            judge(PROMPT)
            one = judge.spent_usd
            list(pool.map(judge, [PROMPT] * 63))
        assert (judge.calls, judge.unpriced_calls, len(fake.seen)) == (64, 0, 64), f"{judge.calls} of {len(fake.seen)}"
        assert one > 0 and isclose(judge.spent_usd, 64 * one), f"one call cost {one}, and 64 {judge.spent_usd}"
        assert judge.latency_ms > 0

    def test_passing_faults_are_retried_and_not_counted(self) -> None:
        with self._faked("Judge") as (judge, fake):
            fake.failures = [Sent(0), *(Sent(status, {}, {"retry-after": "0"}) for status in (429, 503))]
            judge(PROMPT)
        assert (len(fake.seen), judge.calls) == (4, 1), f"{len(fake.seen)} requests were counted as {judge.calls}"

    def test_only_digline_retries(self) -> None:
        for status in (401, 409, 501):  # The SDKs retry the last two.
            with self._faked("Judge") as (judge, fake):
                fake.failures = [Sent(status, {"error": "no"})]
                _error_from(judge, PROMPT)
            assert (len(fake.seen), judge.calls) == (1, 0), f"HTTP {status} led to {len(fake.seen)} requests"

    def test_a_cut_off_reply_is_never_taken_for_a_whole_one(self) -> None:
        if self.in_process:
            with self._faked("Target", max_tokens=1) as (target, _):
                assert target(Case("long", CASE.vars)).metadata.get("stop") == "length", "the cut must be marked"
            return
        for role in ("Judge", "ClaimJudge"):
            with self._faked(role) as (judge, fake):
                if not _decides(judge):
                    fake.cut_off = True
                    _error_from(judge, PROMPT)
                    assert judge.calls == 1, "a reply that was paid for is counted, readable or not"
                fake.cut_off, fake.torn = False, True
                _error_from(judge, PROMPT)

    def test_the_answer_key_and_marks_are_in_no_request(self) -> None:
        for role in ("Target", "DecisionTarget"):
            with self._faked(role) as (target, fake):
                target(CASE)
                execute(Suite("conformance", [CASE], [ChoiceMatch()]), target)
            assert len(fake.seen) >= 2 and all("found him guilty" in sent for sent in fake.seen), "documents are sent"
            for word in ("accepted", "decisive", "planted-mark", "planted-truth"):
                assert not any(word in sent for sent in fake.seen), f"{role} sent {word!r}"

    def test_tools_are_offered_and_answered_or_refused_up_front(self) -> None:
        with self._faked("Target") as (plain, _):
            takes_tools = plain._model.takes_tools
        can_call = type(self).respond_with_calls is not Conformance.respond_with_calls
        try:
            with self._faked("Target", tools=[opening_hour]) as (target, fake):
                calls = [{"id": f"call_{day}", "name": "opening_hour", "arguments": {"day": day}} for day in (1, 9)]
                if can_call:
                    fake.calling = lambda body: self.respond_with_calls(body, calls)
                response = target(Case("tools", CASE.vars))
        except InputError:
            assert not takes_tools, "the model has `takes_tools`, and its target refused them"
            return
        if not can_call and not self.in_process:
            warnings.warn("Tool calls were not tested. Write respond_with_calls(self, body, calls).", stacklevel=1)
        elif not self.in_process:  # There, the model itself decides what to call.
            made = ToolCall("opening_hour", {"day": 1}, "planted-result")
            failed = ToolCall("opening_hour", {"day": 9}, error="ValueError: planted-error")
            assert response.tool_calls == (made, failed), f"got {response.tool_calls!r}"
            for text in ("planted-result", "planted-error"):
                assert text in fake.seen[1], f"the second request must hold {text!r}"
            for call_id in ("call_1", "call_9"):
                assert fake.seen[1].count(call_id) >= 2, "a call goes back with its result, under its id"
        for text in ("opening_hour", "When the shop opens.", "From 1 for Monday."):
            assert all(text in sent for sent in fake.seen), f"each request must hold {text!r}"

    def test_a_picture_is_sent_or_is_an_error(self) -> None:
        images = [f"data:image/png;base64,{PICTURE}"]
        prompt = judge_prompt("Judge it.", context=["It is grey."], output="It is grey. It is free.", images=images)
        for role in ROLES:
            with self._faked(role) as (made, fake):
                try:
                    made(prompt if "Judge" in role else replace(CASE, images=images))
                except (InputError, ModelError) as error:
                    assert not made._model.takes_images, f"{role} has `takes_images`, and failed: {error}"
                    assert not fake.seen, f"{role} cannot see pictures, so it must ask nothing"
                else:
                    assert fake.seen and all(PICTURE in sent for sent in fake.seen), f"{role} left the picture out"

    def test_the_source_never_reads_the_environment(self) -> None:
        source = Path(self.package.__file__ or "")
        for file in source.parent.rglob("*.py") if source.name == "__init__.py" else [source]:
            for node in ast.walk(ast.parse(file.read_bytes())):
                name = getattr(node, "attr", None) or getattr(node, "id", None) or getattr(node, "name", None)
                assert name not in ("environ", "environb", "getenv", "getenvb", "expandvars"), f"{file} uses {name}"

    def test_the_key_appears_nowhere(self) -> None:
        echo = {"error": {"message": f"Bad key {KEY}, that is {KEY[:8]}****{KEY[-4:]}"}}
        ways: list[dict[str, Any]] = [{}, {"api_key": KEY + "\n"}, {"api_key": lambda: KEY}, {"key_in_url": True}]
        for options in ways[:2] if self.in_process else ways:
            with self._faked("Target", **options) as (target, fake):
                fake.failures = [Sent(401, {} if self.in_process else echo)] * 2
                error = _error_from(target, Case("direct", CASE.vars))
                suite = Suite("conformance", [Case("run", CASE.vars)], [Contains("yes")])
                shown = [*traceback.format_exception(error), repr(error), as_text(execute(suite, target))]
                fake.text = f"Your key is {KEY}"
                shown += [repr(target(Case("echo", CASE.vars))), repr(target), repr(target._model)]
                shown.append(str(pickle.dumps(target)))
            assert error.__context__ is None and error.__cause__ is None, "the SDK's exception must not be chained"
            for text in shown:
                assert KEY[:8] not in text and f"*{KEY[-4:]}" not in text, f"the key is in {text!r}"


def opening_hour(day: int) -> str:
    """When the shop opens.

    Args:
        day: From 1 for Monday.
    """
    if day > 7:
        raise ValueError("planted-error")
    return "planted-result"


def _decides(role: Any) -> bool:
    return bool(role._model.asked_by == "questions")


def _error_from(role: Callable[[Any], Any], argument: Any) -> ModelError:
    try:
        result = role(argument)
    except ModelError as error:
        return error
    raise AssertionError(f"expected a ModelError, got {result!r}")
