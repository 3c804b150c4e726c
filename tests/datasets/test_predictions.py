import json

import pytest

from digline.core import Answer, Case, ChoiceMatch, Decision, Suite
from digline.datasets import load_predictions
from digline.run import execute, recorded

OPTIONS = {"A": "Paris", "B": "Rome", "C": "1"}
CASES = [
    Case("capital", decision=Decision("Of Italy?", OPTIONS, ["B"])),
    Case("late", decision=Decision("Late?", accepted=["no"], type="yes_no")),
    Case("cities", decision=Decision("Cities?", OPTIONS, ["A", "B"], type="multi")),
    Case("idle", suspended="Not ready."),
]
ROWS = [
    {"id": "capital", "answer": "B", "probabilities": {"B": 0.75, "A": 0.25}, "cost": 0.5, "latency_ms": 20},
    {"id": "late", "answer": True, "probabilities": {"true": 0.75}},
    {"id": "cities", "answer": ["B", "A"]},
]


def load(path):
    return load_predictions(path, CASES)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.jsonl", "\n".join(map(json.dumps, ROWS))),
        (
            "p.csv",
            "ID,Prediction,p_A,p_B,p_yes,cost_usd,latency_s\n"
            'capital,rome,.25,.75,,0.5,0.02\nlate,TRUE,,,0.75,,\ncities,"A, B",,,,,\n',
        ),
    ],
)
def test_predictions_become_recorded_replies(write, name, text):
    capital, late, cities, idle = (case.recorded for case in load(write(name, text)))
    assert capital.decision == Answer("B", {"A": 0.25, "B": 0.75, "C": 0})
    assert (capital.cost_usd, capital.latency_ms, late.cost_usd, idle) == (0.5, 20, None, None)
    assert late.decision == Answer("yes", {"yes": 0.75, "no": 0.25})
    assert cities.decision.selected == ("A", "B")


def test_they_are_graded_with_no_call_and_a_blank_is_an_error(write):
    cases = load(write("p.csv", "id,answer\ncapital,The answer is B.\nlate,yes\ncities,\n"))
    run = execute(Suite("s", cases, [ChoiceMatch()]), recorded)
    assert [result.verdicts[0].status for result in run.results] == ["pass", "fail", "error", "ungraded"]
    assert run.bill.target.calls == 0


REST = "late,no\ncities,A\n"


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        ("id,answer\ncapitol,A\n" + REST, ["no row for 1 of the 4 cases, such as 'capital'", "Did you mean 'capital'"]),
        ("id,answer\ncapital,A\ncapital,B\n" + REST, ["line 2 has the same id"]),
        ("id,answer\ncapital,1\n" + REST, ["names '1', which is not an option"]),
        ("id,guess\ncapital,A\n", ["has no 'answer' column"]),
        ("id,answer,prediction\ncapital,B,A\n", ["could each be the prediction"]),
        ("id,answer,latency\ncapital,A,2\n", ["has no unit"]),
        ("id,answer,p_A,p_B\ncapital,A,0.9,0.9\nlate,no,,\ncities,A,,\n", ["add up to 1"]),
        ("id,answer,cost\ncapital,A,-1\nlate,no,$2\ncities,A,nan\n", ["cost_usd", "plain number", "cost_usd"]),
    ],
)
def test_refusals(problems, text, causes):
    found = problems("p.csv", text, load)
    assert len(found) == len(causes) and all(cause in problem for cause, problem in zip(causes, found, strict=True))
