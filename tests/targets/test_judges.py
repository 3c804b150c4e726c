import csv
import json
from dataclasses import dataclass

import pytest

from digline.core import Answer, Case, Contains, InputError, Judged, JudgeReply, LlmRubric, Suite, judge_prompt
from digline.run import execute
from digline.targets import ClaimCountJudge, Completion, ModelError, ProviderTarget, ScoreJudge, free
from digline.testing import FakeModel
from digline_openai import OpenAIJudge, OpenAITarget

GOOD = JudgeReply(0.9, "Polite.")
VERDICT = json.dumps({"reason": "Polite.", "score": 0.9})
PROMPT = judge_prompt("Judge it.", rubric="Is polite.", context=["Open at nine."], output="It opens at nine.")
CASES = [Case(f"c{n}", prompt=f"Question {n}?") for n in range(3)]


def hello(case):
    return "Hello."


@dataclass
class Covers(Judged):
    topics: list[str]

    def check(self, response, case):
        replies = yield [self.rubric_prompt(f"Covers {topic}.", response, case) for topic in self.topics]
        return min(reply.score for reply in replies)


@pytest.mark.parametrize("thinking", [Completion("", reasoning=VERDICT), Completion(f"<think>{VERDICT}</think>")])
class TestReasoningWithNoAnswer:
    def test_it_is_tried_without_the_schema_and_that_is_remembered(self, thinking):
        model = FakeModel(lambda request: thinking if request.schema else VERDICT)
        run = execute(Suite("s", CASES, [LlmRubric("Polite.", ScoreJudge(model), threshold=0.7)]), hello, concurrency=1)
        assert [result.verdicts[0].score for result in run.results] == [0.9] * 3
        assert [request.schema is not None for request in model.requests] == [True, False, False, False]
        assert run.bill.judge.calls == 4

    def test_it_is_an_error_if_that_does_not_help(self, thinking):
        judge = ScoreJudge(model := FakeModel(thinking, thinking, GOOD))
        with pytest.raises(ModelError, match="ends in its reasoning"):
            judge(PROMPT)
        assert judge.calls == 2
        assert judge(PROMPT) == GOOD and model.requests[2].schema


def test_a_function_that_passes_on_a_judges_reply_has_an_exact_bill():
    judge = ScoreJudge(FakeModel(GOOD, pricing=free("fake")))
    run = execute(Suite("s", CASES, [LlmRubric("Polite.", lambda prompt: judge(prompt), threshold=0.7)]), hello)
    assert (run.bill.judge.calls, run.bill.judge.unpriced_calls) == (3, 0)


def test_instructions_reach_a_chat_model_and_a_decision_model_and_count_as_a_change():
    chat, native = FakeModel(GOOD), FakeModel(Answer("yes", {"yes": 0.9, "no": 0.1}))
    levels = FakeModel(Answer("4", {"0": 0.0, "4": 1.0}))
    ScoreJudge(chat)(PROMPT)
    for role, model in ((ScoreJudge, chat), (ScoreJudge, levels), (ClaimCountJudge, native)):
        role(model, instructions="Arsyet në shqip.")(PROMPT)
        assert "Arsyet në shqip." in model.requests[-1].text
    assert chat.requests[1].system.startswith(chat.requests[0].system)
    for model in (chat, levels):
        checks = [
            LlmRubric("Polite.", ScoreJudge(model, instructions=text), threshold=0.7) for text in (None, "Be strict.")
        ]
        first, second = execute(Suite("s", CASES[:1], checks), hello).assertions
        assert first.judge.prompt != second.judge.prompt


def test_a_run_records_a_fingerprint_of_each_address():
    actors = [OpenAITarget("m", base_url=f"http://localhost:{port}/v1")._actor() for port in (1, 2)]
    assert actors[0].address != actors[1].address and "localhost" not in actors[0].address


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: OpenAITarget("m", promt="x"), "OpenAITarget has no option 'promt'. Did you mean 'prompt'"),
        (lambda: OpenAIJudge("m", instruction="x"), "OpenAIJudge has no option .* Did you mean 'instructions'"),
        (lambda: ProviderTarget(FakeModel("x"), sytem="x"), "ProviderTarget has no option .* Did you mean 'system'"),
        (lambda: Contains("x", treshold=1), "^Contains.*treshold"),
        (lambda: Covers(hello, ["x"], treshold=1), "^Covers.*treshold"),
        (lambda: Covers(hello, ["x"]), "^Covers needs a threshold"),
    ],
)
def test_a_wrong_argument_names_the_class_that_was_called(build, message):
    with pytest.raises(TypeError, match=message):
        build()


class TestYourOwnJudgedCheck:
    def test_it_asks_each_prompt_and_has_the_tolerance(self):
        model = FakeModel(lambda request: JudgeReply(0.4 if "Covers price" in request.text else 1, "So."))
        run = execute(Suite("s", CASES, [Covers(ScoreJudge(model), ["price", "time"], threshold=0.7)]), hello)
        assert [(v.name, v.status, v.score) for v in run.results[0].verdicts] == [("covers", "fail", 0.4)]
        assert (run.assertions[0].tolerance, run.assertions[0].judge.name, run.bill.judge.calls) == (
            0.05,
            "fake:fake",
            6,
        )

    def test_its_judge_is_held_to_the_perimeter_before_any_call(self, serve):
        server, target = serve(lambda received: {}), FakeModel("Hello.")
        check = Covers(OpenAIJudge("m", base_url=server.url), ["price"], threshold=0.7)
        with pytest.raises(InputError, match="perimeter"):
            execute(Suite("s", CASES, [check], perimeter=["localhost:1"]), ProviderTarget(target))
        assert not target.requests and not server.received

    def test_its_answers_can_be_labelled(self, digline, tmp_path):
        (tmp_path / "suite.py").write_text(OWN_SUITE)
        assert digline("run", "suite.py").code == digline("labels", "--out", "sheet.csv").code == 0
        (row,) = csv.DictReader((tmp_path / "sheet.csv").read_text("utf-8-sig").splitlines(keepends=True))
        assert (row["assertion"], row["output"]) == ("covers", "Hello.") and "Covers(" not in row.get("criterion", "")

    def test_a_resumed_run_pays_only_for_the_prompt_that_failed(self, digline, tmp_path):
        (tmp_path / "suite.py").write_text(OWN_SUITE)
        (tmp_path / "broken").touch()
        assert digline("run", "suite.py").code != 0
        (tmp_path / "broken").unlink()
        assert digline("run", "suite.py", "--resume").code == 0
        assert sorted((tmp_path / "asked").read_text().split()) == ["price", "time", "time"]


OWN_SUITE = """
from dataclasses import dataclass
from pathlib import Path
from digline.core import Case, Judged, Suite
from digline.targets import ProviderTarget, ScoreJudge
from digline.testing import FakeModel

@dataclass
class Covers(Judged):
    topics: list[str]

    def check(self, response, case):
        replies = yield [self.rubric_prompt(f"Covers {topic}.", response, case) for topic in self.topics]
        return min(reply.score for reply in replies)

def reply(request):
    topic = "time" if "Covers time" in request.text else "price"
    with open("asked", "a") as file:
        print(topic, file=file)
    return "?" if topic == "time" and Path("broken").exists() else '{"reason": "So.", "score": 1}'

target = ProviderTarget(FakeModel("Hello."))
suite = Suite("s", [Case("c", prompt="Q?")], [Covers(ScoreJudge(FakeModel(reply)), ["price", "time"], threshold=0.7)])
"""
