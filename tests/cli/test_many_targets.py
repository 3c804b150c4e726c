from pathlib import Path

from digline.core import Case, Contains, Suite
from digline.workspace import Workspace

SUITE = """
from digline.core import Accuracy, Case, Contains, Suite

cases = [Case(str(number)) for number in range(60)]
suite = Suite("s", cases, [Contains("yes")], run_assertions=[Accuracy("contains", threshold=0.9)])
right = {"worst": 5, "poor": 25, "fair": 40, "close": 58, "best": 59}
targets = {name: lambda case, most=most: "yes" if int(case.id) < most else "no" for name, most in right.items()}
"""


def test_many_targets_are_each_set_against_the_best(digline):
    Path("suite.py").write_text(SUITE)
    out = " ".join(digline("run", "suite.py").out.split())
    assert "It is better than fair, poor and worst. It is too close to call against close." in out
    assert out.index("worst: Failed") < out.index("best: Passed") < out.index("s: Failed.")
    assert "Score" not in out and "Cost of judging" not in out


def test_the_rows_of_several_targets_make_one_table(tmp_path):
    suite = Suite("s", [Case("a")], [Contains("yes")])
    runs = Workspace(tmp_path).run(suite, {"right": lambda case: "yes", "wrong": lambda case: "no"})
    assert [(row["target"], row["status"]) for row in runs.rows()] == [("right", "pass"), ("wrong", "fail")]
