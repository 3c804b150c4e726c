import math

import pytest

from digline.core import (
    Accuracy,
    Answer,
    Case,
    ClaimReply,
    Contains,
    Decision,
    JudgeReply,
    Precision,
    Response,
    Suite,
    Verdict,
)

OPTIONS = {"yes": None, "no": None}


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: JudgeReply(True, "r"), "score"),
        (lambda: JudgeReply(math.nan, "r"), "score"),
        (lambda: JudgeReply(0.5, " "), "reason"),
        (lambda: ClaimReply(3, 2, "r"), "exceed"),
        (lambda: ClaimReply(-1, 2, "r"), "supported"),
        (lambda: Decision("?", {"yes": None}), "two option"),
        (lambda: Decision("?", OPTIONS, ["Yes"]), "Did you mean 'yes'"),
        (lambda: Decision("?", OPTIONS, []), "empty"),
        (lambda: Decision("?", OPTIONS, type="score"), "choice"),
        (lambda: Case("c", decision={"instructions": "?", "criteria": OPTIONS, "acepted": []}), "'c'.*acepted"),
        (lambda: Case(" "), "id"),
        (lambda: Case("c", label="yes"), "label"),
        (lambda: Case("c", severity="grave"), "severity"),
        (lambda: Case("c", suspended=True), "reason"),
        (lambda: Case("c", documents=[{"content": "x"}]), "text"),
        (lambda: Answer("yes", {"yes": 0.2, "no": 0.2}), "add up"),
        (lambda: Response("x", cost_usd=-1), "cost_usd"),
        (lambda: Verdict("passed"), "status"),
        (lambda: Suite("s", [Case("a"), Case("b"), Case("a")], []), "1 and 3 have the same id 'a'"),
        (lambda: Suite("s", [], [], tenant="../other"), "tenant"),
        (lambda: Suite("s", [], [Contains("a", name="x"), Contains("b", name="x")]), "named 'x'"),
        (lambda: Suite("s", [], [Contains("a")], run_assertions=[Accuracy("contain")]), "Did you mean 'contains'"),
        (lambda: Suite("s", [Case("a")], [Contains("a")], run_assertions=[Precision("contains")]), "label"),
    ],
)
def test_a_bad_value_is_refused_with_its_cause(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_a_class_in_place_of_an_assertion_is_explained():
    with pytest.raises(TypeError, match=r"Call it: Contains\(...\)"):
        Suite("s", [], [Contains])


def test_one_string_is_one_item():
    assert Case("c", context="Returns: 30 days.").context == ("Returns: 30 days.",)
    assert Decision("?", OPTIONS, "yes").accepted == ("yes",)


def test_unnamed_assertions_of_one_kind_are_told_apart():
    shared = Contains("a")
    assert [item.name for item in Suite("s", [], [shared, shared]).assertions] == ["contains", "contains_2"]
    assert shared.name == "contains"
