import pytest

from digline.core import Case, Contains, Decision, RecallAtK, Suite
from digline.datasets import load_cases
from digline.targets import SimulatedUser


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", "ID,Order,Expected,Context,Label\n1,007,yes,Policy,Positive\n"),
        ("c.tsv", 'id\torder\texpected\tcontext\tlabel\n1\t007\tyes\t["Policy"]\tpositive\n'),
        ("c.json", [{"id": 1, "order": "007", "expected": "yes", "context": ["Policy"], "label": "positive"}]),
        ("c.jsonl", {"id": "1", "vars": {"order": "007"}, "Expected": "yes", "context": "Policy", "label": "positive"}),
        ("c.yaml", "- {id: 1, order: 007, expected: yes, context: [Policy], label: positive}"),
    ],
)
def test_every_format(write, name, content):
    assert load_cases(write(name, content)) == [
        Case("1", {"order": "007"}, "yes", context=["Policy"], label="positive")
    ]


@pytest.mark.parametrize("above", ["", "Support questions\n\n", "Questions,\n,\n"])
def test_ids_count_only_the_cases(write, above):
    cases = load_cases(write("c.csv", above + "question,answer\nWhat?,label\n\nHow?,group\nWhy?,\n"))
    assert [(case.id, *case.vars.values()) for case in cases] == [
        ("row-1", "What?", "label"),
        ("row-2", "How?", "group"),
        ("row-3", "Why?", ""),
    ]


def test_one_column_is_not_split(write):
    assert [case.vars for case in load_cases(write("c.csv", "question\nA; b\nC; d\n"))] == [
        {"question": "A; b"},
        {"question": "C; d"},
    ]


def test_false_does_not_suspend(write):
    cases = load_cases(write("c.csv", "id,suspended\na,FALSE\nb,\nc,TRUE\nd,Flaky\n"))
    assert [case.suspended for case in cases] == [None, None, "Suspended in the file.", "Flaky"]


def test_structured_fields(write):
    decision = {"instructions": "Well?", "criteria": {"a": None, "b": None}}
    messages = [{"role": "user", "content": "Hi"}]
    [case] = load_cases(write("c.json", [{"decision": decision, "messages": messages, "expected": {"n": 1}, "n": 2}]))
    assert case == Case("row-1", {"n": 2}, {"n": 1}, decision=Decision(**decision), messages=messages)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("c.csv", "id,q\na,x\na,y\n", "line 2 has the same id"),
        ("c.csv", "id,q\na,x\n,y\n", "line 3, column 'id': is blank"),
        ("c.csv", "q,label\nx,spam\n", "positive, negative"),
        ("c.csv", "q,metadata\nx,note\n", "not valid JSON"),
        ("c.csv", "q,context\nx,\"['a', 'b']\"\n", "not valid JSON"),
        ("c.csv", "question\nHello, world\n", "has 2 cells"),
        ("c.csv", ",question,answer\n0,What?,label\n1,Why?,x\n", "no name on line 1"),
        ("c.csv", "Exported,today\n\nid,expected\na,b\n", "line 3: looks more like the header"),
        ("c.json", [{"id": "a"}, {"q": "x"}], "case 2, id: is missing"),
        ("c.json", [{"q": 1, "vars": {"q": 2}}], "also given in vars"),
        ("c.json", [{"id": "a", "ID": "b"}], "second spelling"),
    ],
)
def test_refusals(problems, name, content, cause):
    [problem] = problems(name, content, load_cases)
    assert cause in problem


def test_goal_and_relevant_stay_variables_until_a_suite_makes_them_a_key(tmp_path):
    (tmp_path / "cases.csv").write_text("id,goal,relevant\na,Sell a bike.,d1\nb,,\n")
    (tmp_path / "cases.jsonl").write_text('{"goal": 3, "relevant": true, "images": 2}')
    cases = load_cases(tmp_path / "cases.csv")
    assert [case.vars for case in cases] == [{"goal": "Sell a bike.", "relevant": "d1"}, {"goal": "", "relevant": ""}]
    assert load_cases(tmp_path / "cases.jsonl")[0].vars == {"goal": 3, "relevant": True, "images": 2}
    assert Suite("s", cases, [Contains("x")]).cases[0].vars == cases[0].vars
    (hidden, _) = Suite("s", cases, [RecallAtK(1)], user=SimulatedUser(lambda case: "Hello.")).cases
    assert (hidden.vars, hidden.goal, hidden.relevant) == ({}, "Sell a bike.", ("d1",))
