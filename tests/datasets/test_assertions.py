import json

import pytest

from digline.core import ClaimReply, Contains, InputError, JudgeReply, Repeated
from digline.datasets import load_cases


def judge(prompt):
    return JudgeReply(0.8, "Good.")


def claim_judge(prompt):
    return ClaimReply(1, 2, "One of two.")


@pytest.fixture
def built(tmp_path):
    def build(*assertions, **judges):
        path = tmp_path / "cases.json"
        path.write_text(json.dumps([{"id": "a", "context": ["Open at 9."], "assertions": assertions}]))
        return load_cases(path, **judges)[0]

    return build


def test_a_mapping_builds_the_assertion_that_it_names(built):
    case = built({"type": "contains", "needle": "30 days", "case_sensitive": False, "name": "period"})
    [check] = case.assertions
    assert isinstance(check, Contains) and check.name == "period"
    assert (check("30 DAYS").status, check("a month").status) == ("pass", "fail")


@pytest.mark.parametrize("key", ["inner", "assertion"])
def test_wrappers_nest_and_each_check_gets_its_kind_of_judge(built, key):
    rubric = {"type": "llm_rubric", "rubric": "Is polite.", "threshold": "2/3"}
    case = built(
        {"type": "repeated", "samples": 3, key: rubric},
        {"type": "faithfulness", "threshold": 0.9},
        judge=judge,
        claim_judge=claim_judge,
    )
    assert isinstance(case.assertions[0], Repeated)
    assert [(check("Hello", case).status) for check in case.assertions] == ["pass", "fail"]


@pytest.mark.parametrize(
    "given",
    [
        {"type": "tools_called", "names": ["find", "refund"], "order": "exact"},
        {"type": "tool_called_with", "tool": "find", "arguments": {"number": 7}, "match": "subset"},
        {"type": "tool_not_called", "tool": "refund"},
        {"type": "tool_precedes", "first": "find", "then": "refund"},
        {"type": "checklist", "items": ["Greets", "Gives a date"], "threshold": 0.5},
        {"type": "correctness", "threshold": 0.7, "strict": True},
        {"type": "context_recall", "threshold": 0.7},
        {"type": "context_precision", "threshold": 0.7},
        {"type": "faithfulness", "threshold": 0.7, "no_claims": "pass"},
        {"type": "recall_at_k", "k": 3},
        {"type": "reciprocal_rank"},
        {"type": "json_schema", "schema": {"type": "object"}},
        {"type": "cost_budget", "max_usd": 1},
        {"type": "pii_absent", "region": "IT"},
    ],
)
def test_each_kind_of_argument_alone_and_wrapped(built, given):
    case = built(given, {"type": "every_turn", "assertion": given}, judge=judge, claim_judge=claim_judge)
    assert case.assertions[0].name == given["type"] and type(case.assertions[1].inner) is type(case.assertions[0])


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (
            {"type": "contians", "needle": "a"},
            "assertions[1].type: is 'contians', which is not known. Did you mean 'co",
        ),
        ({"type": "contains", "neddle": "a"}, "assertions[1].neddle: is not an argument of contains. Did you mean 'ne"),
        ({"type": "contains"}, "needs `needle`"),
        ({"needle": "a"}, "has no `type`"),
        ({"type": "contains", "needle": "a", "case_sensitive": "false"}, "must be true or false"),
        ({"type": "contains", "needle": 30}, "must be text"),
        ({"type": "length", "maximum": 5, "unit": "lines"}, "must be 'characters', 'chars' or 'words'"),
        ({"type": "regex", "pattern": "("}, "cannot compile"),
        ({"type": "accuracy", "over": "equals"}, "run_assertions"),
        ({"type": "check", "function": "os.system"}, "not known"),
        ({"type": "llm_rubric", "rubric": "Polite.", "threshold": 0.5}, "Pass judge= to load_cases"),
        ({"type": "faithfulness", "threshold": 0.5}, "Pass claim_judge= to load_cases"),
        ({"type": "repeated", "samples": 2, "inner": {"type": "equal"}}, "assertions[1].inner.type: is 'equal'"),
        ("contains", "Write an assertion as a mapping"),
    ],
)
def test_a_problem_is_said_once_with_its_place(built, given, said):
    with pytest.raises(InputError) as caught:
        built(given)
    [problem] = caught.value.problems
    assert "case 1 ('a')" in problem and said in problem


def test_unquoted_yaml_is_text_where_text_is_wanted(tmp_path):
    path = tmp_path / "cases.yaml"
    path.write_text("- assertions:\n  - {type: contains, needle: 1.10, case_sensitive: false, threshold: 1}\n")
    [check] = load_cases(path)[0].assertions
    assert (check.needle, check.case_sensitive) == ("1.10", False)


def test_a_sheet_holds_assertions_relevant_ids_a_goal_and_pictures(tmp_path):
    (tmp_path / "a.png").write_bytes(b"png")
    path = tmp_path / "cases.csv"
    path.write_text(
        'assertions,relevant,goal,images\n"[{""type"": ""is_json""}]",d1 | d2,Get a refund,a.png\n,"[7, 8]",,\n,[],,\n'
    )
    first, second, third = load_cases(path)
    assert [check.name for check in first.assertions] == ["is_json"]
    assert (first.relevant, first.goal, first.images) == (("d1", "d2"), "Get a refund", (str(tmp_path / "a.png"),))
    assert (second.assertions, second.relevant, second.goal, third.relevant) == ((), ("7", "8"), None, ())
    assert "assertions" not in first.vars


def test_ids_between_commas_are_not_taken_for_one(tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text('id,relevant\na,"d1, d2"\n')
    with pytest.raises(InputError, match="could be one id or several"):
        load_cases(path)
