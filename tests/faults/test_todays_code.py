"""A green gate is about today's cases and today's code."""

import subprocess
import sys
from pathlib import Path

import pytest

from digline.core import Case, CaseResult, Contains, InputError, JudgeReply, LlmRubric, Suite, redact
from digline.datasets import load_cases
from digline.run import execute
from digline.targets import Completion, ProviderTarget, ScoreJudge
from digline.testing import FakeModel
from digline.workspace import Workspace


def command(folder, *arguments):
    program = Path(sys.executable).with_name("digline")
    return subprocess.run([program, *arguments], cwd=folder, capture_output=True, text=True)


class TestCasesWithoutIds:
    @pytest.fixture(params=["beside its run", "alone"])
    def gate(self, request, tmp_path):
        """The baseline has the rows a, b and c, and accepts that b fails."""
        space = Workspace(tmp_path)

        def run(rows, failing, **options):
            (tmp_path / "cases.csv").write_text(
                "\n".join(["question,language", *(f"{row},en" if "," not in row else row for row in rows)])
            )
            suite = Suite("s", load_cases(tmp_path / "cases.csv"), [Contains("yes")])
            return space.run(suite, lambda case: "no" if fails(case, failing) else "yes", **options)

        def fails(case, failing):
            return case.vars["question"] in failing or ",".join(case.vars.values()) in failing

        def promote(runs, **options):
            space.promote(runs, **options)
            for link in tmp_path.glob(".digline/*/runs/*/promoted.json") if run.is_alone else ():
                link.unlink()

        run.promote, run.is_alone = promote, request.param == "alone"
        promote(run("abc", "b"))
        return run

    def test_an_inserted_row_hides_no_regression(self, gate):
        [comparison] = gate("xabc", "a", compare=True).comparisons
        assert comparison.status == "worse" and [shift.case_id for shift in comparison.regressions] == ["row-2"]
        assert (comparison.added, comparison.newly_passing) == (["row-1"], ["row-3"])

    @pytest.mark.parametrize("rows", ["xabc", "cba", "bca", "abc", "Abc"])
    def test_moved_or_reworded_rows_raise_no_alarm(self, gate, rows):
        assert gate(rows, "b", compare=True).comparisons[0].status == "not worse"

    def test_a_deleted_row_leaves_its_failure_to_no_other(self, gate):
        assert gate("ac", "c", compare=True).comparisons[0].status == "worse"

    def test_a_repeated_row_cannot_be_matched(self, gate):
        assert gate("aabc", "b", compare=True).comparisons[0].status == "incomplete"

    def test_swapped_rows_that_differ_in_a_short_cell_hide_no_regression(self, gate):
        others = [f"Question {number}" for number in range(32)]
        gate.promote(gate(["a b,en", "a b,it", *others], ["a b,en"]))
        assert gate(["a b,en", "a b,it", *others], ["a b,en"], compare=True).comparisons[0].status == "not worse"
        assert gate(["a b,it", "a b,en", *others], ["a b,it"], compare=True).comparisons[0].status == "incomplete"

    def test_nor_in_a_suite_too_small_for_a_fingerprint(self, gate):
        gate.promote(gate(["a b,en", "a b,it"], ["a b,en"]))
        assert gate(["a b,it", "a b,en"], ["a b,it"], compare=True).comparisons[0].status == "incomplete"
        assert gate(["a b,en", "a b,it"], [], compare=True).comparisons[0].status == "not worse"

    def test_a_failing_row_leaves_its_acceptance_to_none_that_replaces_it(self, gate):
        assert gate("axc", "x", compare=True).comparisons[0].status == "worse"
        assert gate("axc", "", compare=True).comparisons[0].status == "not worse"

    def test_nor_to_one_that_is_known_to_have_another_short_cell(self, gate):
        status = gate(["a", "b,it", "c"], "b", compare=True).comparisons[0].status
        assert status == ("not worse" if gate.is_alone else "incomplete")

    def test_a_baseline_confirms_no_guess_at_a_short_column(self):
        def mark(question, answer):
            case = Case("row-1", {"answer": answer, "question": question}, answer)
            return redact(execute(Suite("s", [case], [Contains("a")]), str)).results[0].question_mark

        assert mark("Which code?", "4417") == mark("Which code?", "1234") != mark("Which door?", "4417")

    def test_a_baseline_from_an_earlier_release(self, gate, monkeypatch):
        with monkeypatch.context() as earlier:
            earlier.setattr(CaseResult, "mark_question", lambda result: "")
            gate.promote(gate("abc", "b"))
        assert gate("abc", "b", compare=True).comparisons[0].status == "not worse"
        assert gate("xabc", "a", compare=True).comparisons[0].status == ("incomplete" if gate.is_alone else "worse")

    @pytest.mark.parametrize("options", [{}, {"case": "row-1"}])
    def test_accepting_an_inserted_row_keeps_the_others(self, gate, options):
        gate.promote(gate("xabc", "xb", **options), case="row-1")
        assert gate("xabc", "xb", compare=True).comparisons[0].status == "not worse"
        assert gate("xabc", "xa", compare=True).comparisons[0].status == "worse"


SUITE = """
from pathlib import Path
from digline.core import Case, Contains, Suite

suite = Suite("s", [Case("a", prompt="Hi."), Case("b", prompt="Ho.")], [Contains("yes")])

LOG = Path("calls.txt")

def target(case):
    with LOG.open("a") as log:
        log.write(case.id)
    if case.id == "b" and Path("down").exists():
        raise OSError("It is down.")
    return Path("prompt.txt").read_text() if case.id == "a" else "yes"
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("suite.py").write_text(SUITE)
    Path("prompt.txt").write_text("yes")
    return Workspace(tmp_path)


def test_no_gate_passes_on_the_run_before_a_refused_one(project):
    project.promote(project.run("suite.py"))
    [green] = project.run("suite.py", compare=True)
    Path("suite.py").write_text("import no_such_module\n" + SUITE)
    assert command(project.root, "run", "suite.py", "--compare").returncode == 64
    for arguments in (
        ["report", "--compare", "--format", "markdown"],
        ["compare", "suite.py"],
        ["report", "--format", "junit"],
    ):
        done = command(project.root, *arguments)
        assert (done.returncode, done.stdout) == (64, "") and green.id in done.stderr
    assert project.report(green.id, compare=True) and project.report(green.id)
    with pytest.raises(InputError, match=green.id):
        project.report()
    Path("suite.py").write_text(SUITE)
    project.run("suite.py")
    assert project.report(compare=True)


@pytest.mark.parametrize("fault", ["refused", "damaged"])
def test_an_earlier_run_is_not_handed_on_as_the_latest(project, digline, fault):
    [earlier] = project.run("suite.py")
    if fault == "refused":
        Path("suite.py").write_text("this is not Python")
        assert digline("run", "suite.py").code == 64
    else:
        [later] = project.run("suite.py")
        Path(f".digline/default/runs/{later.id}/about.json").write_text("{")
    for line in ("redact", "report --leaderboard", "report", "export --out rows.csv"):
        done = digline(*line.split())
        assert (done.code, done.out) == (64, "") and f"name the earlier run to use that: {earlier.id}" in done.err
        assert digline(*line.split(), earlier.id).code == 0


def test_nor_after_a_suite_that_is_not_there(project):
    project.promote(project.run("suite.py"))
    for refused in (lambda: project.run("suit.py"), lambda: project.report(compare=True)):
        with pytest.raises(InputError):
            refused()
    assert project.compare("suite.py").status == "not worse"


@pytest.mark.parametrize("in_git", [True, False])
def test_resuming_after_a_changed_prompt_file_does_not_pass_on_old_answers(project, in_git):
    if in_git:
        for arguments in (
            "init -q",
            "add suite.py prompt.txt",
            "-c user.name=a -c user.email=a@b.example commit -qm a",
        ):
            subprocess.run(["git", *arguments.split()], check=True)
    project.promote(project.run("suite.py"))
    Path("down").touch()
    assert project.run("suite.py")[0].status == "error"
    Path("down").unlink()
    Path("prompt.txt").write_text("no")
    assert project.run("suite.py", resume=True, compare=True).comparisons[0].status == "worse"


@pytest.mark.parametrize("path", ['Path(__file__).parent / "prompts" / "a.md"', 'Path(f"prompts/{case.id}.md")'])
def test_a_prompt_in_a_folder_counts_and_a_log_does_not(project, path):
    Path("suite.py").write_text(SUITE.replace('Path("prompt.txt")', f"({path})"))
    Path("prompts").mkdir()
    Path("prompts/a.md").write_text("yes")
    Path("down").touch()
    project.run("suite.py")
    project.run("suite.py", resume=True)
    assert sorted(Path("calls.txt").read_text()) == ["a", "b", "b"]
    Path("prompts/a.md").write_text("no")
    assert project.run("suite.py", resume=True)[0].status == "fail"


def test_warnings_stay_in_a_redacted_report(tmp_path):
    space = Workspace(tmp_path)
    [run] = space.run(Suite("s", [Case("c", prompt="Hi.", goal="Win.")], [Contains("yes")]), lambda case: "yes")
    assert run.warnings and redact(run).warnings == run.warnings
    assert "nobody pursues" in space.report(run, redacted=True, format="markdown")


def test_rejudging_drops_the_warnings_of_the_earlier_judging_and_no_others(tmp_path):
    target = ProviderTarget(FakeModel(Completion("Hello.", warnings=["fake:fake was slow."])))
    judge = ScoreJudge(FakeModel(Completion('{"score": 1, "reason": "Fine."}', warnings=["The judge was slow."])))
    space, cases = Workspace(tmp_path), [Case("c", prompt="Hi.")]
    [run] = space.run(Suite("s", cases, [LlmRubric("Polite.", judge, threshold=0.5)]), target)
    by = Suite("s", cases, [LlmRubric("Polite.", lambda prompt: JudgeReply(1, "Fine."), threshold=0.5)])
    assert len(run.warnings) == 2 and space.rejudge(run, by)[0].warnings == ("fake:fake was slow.",)
