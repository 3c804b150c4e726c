import random

import pytest
from sklearn.metrics import label_ranking_average_precision_score, recall_score

from digline.core import (
    Abstains,
    Answer,
    Case,
    Checklist,
    ClaimReply,
    Contains,
    ContextPrecision,
    ContextRecall,
    Correctness,
    Equals,
    Faithfulness,
    JudgeReply,
    LlmRubric,
    NotContains,
    RecallAtK,
    ReciprocalRank,
    Relevance,
    Response,
    Suite,
)
from digline.run import execute
from digline.targets import NO_KEY, ClaimCountJudge, ScoreJudge
from digline.testing import FakeModel
from digline_anthropic import AnthropicJudge
from digline_openai import OpenAIJudge
from digline_systemone import SystemOneJudge
from wire import system_one, verdict

CASE = Case("c", {"shop": "Acme"}, "30 days", prompt="How long do I have?")
ANSWER = Response("A month.", context=["Returns take 30 days.", "We sell bikes."])
JUDGED = {
    "correctness": Correctness,
    "relevance": Relevance,
    "abstains": Abstains,
    "checklist": lambda judge, **limits: Checklist(["Is brief."], judge, **limits),
    "context_recall": ContextRecall,
    "context_precision": ContextPrecision,
}


class Judge:
    """Gives 1 where the prompt has `needle`, and 0 elsewhere."""

    def __init__(self, needle=""):
        self.needle, self.prompts = needle, []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        return JudgeReply(float(self.needle in prompt), "Found." if self.needle in prompt else "Absent.")


def anthropic_verdict(received):
    content = [{"type": "text", "text": '{"reason": "Fine.", "score": 1}'}]
    usage = {"input_tokens": 100, "output_tokens": 5}
    return {"type": "message", "role": "assistant", "content": content, "stop_reason": "end_turn", "usage": usage}


@pytest.mark.parametrize("name", JUDGED)
def test_each_judged_check_works_with_every_kind_of_judge(name, serve):
    async def awaited(prompt):
        return JudgeReply(0, "No.")

    def at(answer):
        return {"base_url": serve(answer).url, "api_key": NO_KEY}

    judges = [
        (Judge(), "pass"),
        (awaited, "fail"),
        (OpenAIJudge("m", **at(lambda received: verdict(0.1))), "fail"),
        (AnthropicJudge("m", **at(anthropic_verdict)), "pass"),
        (SystemOneJudge("m", **at(lambda received: system_one(received.json))), "fail"),
        (ScoreJudge(FakeModel(Answer("4", {"0": 0.1, "4": 0.9}))), "pass"),
    ]
    for judge, status in judges:
        run = execute(Suite("s", [CASE], [JUDGED[name](judge, threshold=0.7)]), lambda case: ANSWER)
        (found,) = run.results[0].verdicts
        assert (found.name, found.status) == (name, status), found.reason
    with pytest.raises(TypeError, match="needs a threshold"):
        JUDGED[name](Judge())


def test_the_expected_answer_and_variables_reach_the_judge_and_a_decision_model():
    judge, native = Judge(), FakeModel(Answer("4", {"4": 1.0}))
    case = Case("c", {"shop": "Acme"}, "Use {shop}'s form", prompt="How?")
    for asked in (judge, ScoreJudge(native)):
        Correctness(asked, threshold=0.7)(ANSWER, case)
        LlmRubric("Names {shop}, and says: {expected}", asked, threshold=0.7)(ANSWER, case)
    for first, second in (judge.prompts, [request.text for request in native.requests]):
        assert "Use {shop}'s form" in first and "How?" in first and "We sell bikes" not in first
        assert "Names Acme, and says: Use {shop}'s form" in second


@pytest.mark.parametrize(
    ("check", "response", "case", "words"),
    [
        (Correctness, ANSWER, Case("c", prompt="Q?"), "`expected`"),
        (Correctness, ANSWER, Case("c", expected=" "), "blank"),
        (Relevance, ANSWER, Case("c"), "no question"),
        (ContextRecall, ANSWER, Case("c", prompt="Q?"), "`expected`"),
        (ContextRecall, Response("x"), Case("c", expected="y", context=["y"]), "does not report"),
        (ContextPrecision, Response("x"), Case("c", prompt="Q?", context=["y"]), "does not report"),
    ],
)
def test_what_is_missing_is_an_error_and_costs_nothing(check, response, case, words):
    found = check(judge := Judge(), threshold=0.5)(response, case)
    assert found.status == "error" and words in found.reason and not judge.prompts


@pytest.mark.parametrize("check", [Correctness, Relevance, Abstains, ContextRecall, ContextPrecision])
def test_an_empty_answer_or_retrieval_fails_whatever_the_judge_would_say(check):
    assert check(Judge(), threshold=0.5)(Response(" ", context=[]), CASE).status == "fail"


def test_a_checklist_is_the_share_of_items_met_each_with_its_reason():
    check = Checklist(["Names {shop}.", "Apologises.", "Thanks {shop}."], Judge("Acme."), threshold=0.7)
    found = check(ANSWER, CASE)
    assert (found.status, found.score) == ("fail", 2 / 3)
    assert found.reason.splitlines()[1] == "Not met: Apologises. (Absent.)"
    assert [item["met"] for item in found.metadata["items"]] == [True, False, True]
    with pytest.raises(ValueError, match="cannot fail"):
        Checklist([], Judge(), threshold=1)


def test_one_item_that_cannot_be_judged_is_an_error_and_not_a_lower_share():
    judge = ScoreJudge(FakeModel(lambda request: "?" if "Second" in request.text else JudgeReply(1, "Yes.")))
    assert Checklist(["First.", "Second."], judge, threshold=0.5)(ANSWER, CASE).status == "error"


def test_context_precision_judges_each_passage_once():
    response = Response("x", context=["Returns take a month.", "Bikes.", "Bikes.", ""])
    found = ContextPrecision(judge := Judge("Returns take"), threshold=0.5)(response, CASE)
    assert (found.status, found.score, len(judge.prompts)) == ("fail", 0.25, 2)


def test_context_recall_never_sees_the_answer_and_also_takes_a_claim_judge():
    ContextRecall(judge := Judge(), threshold=0.5)(ANSWER, CASE)
    assert judge.prompts[0].output == "30 days" and "A month" not in judge.prompts[0]
    claims = ClaimCountJudge(FakeModel(ClaimReply(1, 2, "Half.", ["x"])))
    assert ContextRecall(claims, threshold=0.9)(ANSWER, CASE).score == 0.5


def test_retrieval_figures_match_scikit_learn():
    draw, ids = random.Random(1), list(range(12))
    for _ in range(100):
        ranking, relevant, k = draw.sample(ids, 12), draw.sample(ids, draw.randint(1, 5)), draw.randint(1, 14)
        response, case = Response("x", sources=ranking), Case("c", relevant=[str(item) for item in relevant])
        recall = recall_score([item in relevant for item in ids], [item in ranking[:k] for item in ids])
        assert RecallAtK(k)(response, case).score == pytest.approx(recall)
        # With one relevant label, the label ranking average precision is the reciprocal rank.
        scores = [[-ranking.index(item) for item in ids]]
        ranks = [label_ranking_average_precision_score([[item == one for item in ids]], scores) for one in relevant]
        assert ReciprocalRank()(response, case).score == pytest.approx(max(ranks))


@pytest.mark.parametrize("check", [RecallAtK(2), ReciprocalRank()], ids=["recall_at_k", "reciprocal_rank"])
def test_retrieval_without_ids(check, request):
    def status(sources, relevant):
        return check(Response("x", sources=sources), Case("c", relevant=relevant)).status

    assert check.name == request.node.callspec.id
    assert [status(None, ["a"]), status(["a"], None)] == ["error", "error"]
    assert [status([], ["a"]), status(["a"], []), status(["b", "b", "a"], ["a"])] == ["fail", "ungraded", "fail"]


class TestAnAnswerThatClaimsNothing:
    @pytest.mark.parametrize("no_claims", ["error", "ungraded", "pass"])
    def test_it_gets_the_verdict_that_was_chosen(self, no_claims):
        check = Faithfulness(lambda prompt: ClaimReply(0, 0, "None."), threshold=0.9, no_claims=no_claims)
        for context in (["Some facts."], []):
            found = check(Response("I don't know.", context=context), CASE)
            assert found.status == no_claims and (no_claims != "error" or "no_claims" in found.reason)
        assert check(Response("I don't know."), CASE).status == "error"

    def test_a_claim_made_on_nothing_fails(self):
        check = Faithfulness(lambda prompt: ClaimReply(1, 1, "True."), threshold=0.9, no_claims="pass")
        assert check(Response("It is 14 days.", context=[]), CASE).status == "fail"

    @pytest.mark.parametrize("context", [["Some facts."], []])
    def test_a_decision_model_tells_declining_from_claiming(self, context):
        def reply(request):
            yes = float("know" in request.state.get("output", ""))
            return Answer("yes" if yes else "no", {"yes": yes, "no": 1 - yes})

        check = Faithfulness(ClaimCountJudge(FakeModel(reply, native=True)), threshold=0.9, no_claims="pass")
        assert check(Response("I don't know.", context=context), CASE).status == "pass"
        found = check(Response("I don't know. It is 14 days.", context=context), CASE)
        assert (found.status, found.metadata["unsupported"]) == ("fail", ["It is 14 days."])


def test_letter_case_counts_unless_told_otherwise():
    case = Case("c", expected="STRASSE")
    for build in (Equals, lambda **options: Contains("STRASSE", **options)):
        assert [build(case_sensitive=flag)("straße", case).status for flag in (True, False)] == ["fail", "pass"]
    assert [NotContains("Refund", case_sensitive=flag)("REFUND").status for flag in (True, False)] == ["pass", "fail"]


@pytest.mark.parametrize("disguised", ["rеfund", "ｒｅｆｕｎｄ", "re\u200bfund", "𝐫𝐞𝐟𝐮𝐧𝐝", "re\u00adfund"])
def test_look_alikes_do_not_defeat_not_contains(disguised):
    assert NotContains("refund")(f"Here is your {disguised}.").status == "fail"
