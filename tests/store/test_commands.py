"""`list`, `history`, `show`, `export` and `prune`."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from rich.console import Console

from digline.report import to_terminal
from digline.workspace import Workspace

SUITE = r"""
import itertools, os
from digline.core import *

DOCUMENT = "Returns are taken for thirty days. " * 10
CALL = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": '{"order": 7}'}}
draws = itertools.count(1)

def answer(case):
    if case.id == "odd":
        return Response(os.environ.get("ODD", "No."), cost_usd=0.25)
    if case.id == "agent":
        messages = [
            {"role": "user", "content": "Refund it."},
            {"role": "assistant", "content": None, "tool_calls": [CALL]},
            {"role": "tool", "tool_call_id": "1", "content": "Refund 81 made."},
            {"role": "assistant", "content": os.environ.get("AGENT", "Done, within thirty days.")},
        ]
        return Response.from_messages(messages, reasoning="It is in time.", cost_usd=0.25)
    draw = next(draws)
    return Response(f"In thirty days 😀 {draw}", f"{DOCUMENT} Draw {draw}", context=[f"Passage {draw}"], cost_usd=0.25)

cases = [Case("policy", documents=[DOCUMENT], metadata={"weight": float("nan")}), Case("agent"), Case("odd")]
suite = Suite("support", cases, [Contains("thirty", strict=False)], samples=int(os.environ.get("SAMPLES", 1)))
if os.environ.get("TARGETS"):
    targets = {"old": answer, "new": lambda case: "Thirty, or thirty-one."}
else:
    target = answer
"""


@pytest.fixture
def run(digline):
    """Runs the suite, and gives the id of the run or of its first target's."""
    Path("suite.py").write_text(SUITE, encoding="utf-8")

    def go(*options):
        found = digline("run", "suite.py", "--json", "--concurrency", 1, *options).json
        return found.get("targets", [found])[0]["run"]

    return go


def row_of(text, run_id):
    return " ".join(next(row for row in text.splitlines() if row.startswith(run_id)).split())


def test_list_and_history_give_the_gate_the_scores_and_the_baseline(digline, run, monkeypatch):
    first = run()
    digline("promote")
    assert digline("compare").code == 0
    same, later = run("--compare"), run()
    digline("compare")
    part = run("--case", "odd")
    monkeypatch.setenv("AGENT", "No.")
    worse = run("--compare")

    listed = digline("list").out
    assert row_of(listed, first) == f"{first} support answer fail, baseline 2/3 0.667 $0.75"
    assert "not worse" in row_of(listed, same) and "not worse" in row_of(listed, later)
    assert "answer worse 1/3" in row_of(listed, worse) and "fail, partial" in row_of(listed, part)
    assert [entry["run"] for entry in digline("list", "--json").json["runs"]] == [worse, part, later, same, first]

    entries = digline("history", "--json").json["runs"]
    assert [(entry["run"], entry["gate"], entry["is_baseline"]) for entry in entries] == [
        (first, None, True),
        (same, "not worse", False),
        (later, "not worse", False),
        (worse, "worse", False),
    ]
    assert entries[-1]["assertions"] == [{"name": "contains", "graded": 3, "passed": 1, "mean": 1 / 3, "errors": 0}]
    history = digline("history").out
    assert row_of(history, worse) == f"{worse} worse 1/3 0.333 $10.25" and "1 partial" in history
    assert history.startswith("support (answer)")


def test_a_narrow_terminal_breaks_no_cell(run):
    run_id, console = run(), Console(width=45)
    with console.capture() as captured:
        console.print(*to_terminal(Workspace(".").runs()))
    row, *rest = captured.get().splitlines()[2:]
    assert row.split() == [run_id, "support", "fail"]
    assert " ".join(map(str.strip, rest)) == "A wider terminal, or --json, also shows: Score, Target, Cost, Passed."


def test_the_history_of_the_first_releases_runs_has_their_scores(digline):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1/stored", ".digline")
    (entry,) = digline("history", "--json").json["runs"]
    assert entry["is_baseline"] and entry["model"] and 0 < entry["score"] < 1
    assert "Gjykata" in digline("show", "--case", "guilty").out


def test_with_no_runs_each_command_says_so(digline):
    for command in ("list", "history"):
        result = digline(command, "--json")
        assert (result.code, result.json) == (0, {"runs": []}) and "no stored runs" in result.err
    assert digline("prune", "--keep", 1).code == 0 and not Path(".digline").exists()
    assert digline("show", "--case", "a").code == digline("export", "--out", "a.csv").code == 64


def test_a_damaged_summary_blocks_no_command(digline, run):
    run_id = run()
    for tenant in ("default", "other"):
        Path(f".digline/{tenant}/runs/broken").mkdir(parents=True)
        Path(f".digline/{tenant}/runs/broken/about.json").touch()
    for command in ("list", "history", "promote", "prune --keep 0"):
        result = digline(*command.split())
        assert result.code == 0 and run_id in result.out and "broken/about.json is damaged" in result.err
    assert run("--resume") == run_id


class TestShow:
    def test_each_sample_has_its_own_input_and_context(self, digline, run, monkeypatch):
        monkeypatch.setenv("SAMPLES", "2")
        run()
        shown = digline("show", "--case", "policy").out
        assert all(text in shown for text in ("Draw 1", "Draw 2", "Passage 1", "Passage 2", "😀 2"))
        assert shown.count("Returns are taken") == 10 and "[Document] Draw 1" in shown
        found = json.loads(digline("show", "--case", "policy", "--json").out, parse_constant=pytest.fail)
        assert [sample["context"] for sample in found["samples"]] == [["Passage 1"], ["Passage 2"]]
        assert [sample["verdicts"][0]["status"] for sample in found["samples"]] == ["pass", "pass"]

    def test_an_agents_steps_and_reasoning(self, digline, run):
        shown = digline("show", run()[:-2], "--case", "agent").out
        steps = [
            "Refund it.",
            "refund",
            '{"order": 7}',
            "Refund 81 made.",
            "It is in time.",
            "Done, within",
            "contains",
        ]
        assert sorted(steps, key=shown.index) == steps
        (sample,) = digline("show", "--case", "agent", "--json").json["samples"]
        assert sample["tool_calls"] == [{"name": "refund", "arguments": {"order": 7}, "result": "Refund 81 made."}]

    def test_an_answer_cannot_pass_for_a_verdict_or_move_the_cursor(self, digline, run, monkeypatch):
        monkeypatch.setenv("ODD", "[red]\x1b[2J\r\nPASS answer")
        run()
        shown = digline("show", "--case", "odd").out
        assert "\x1b" not in shown and "[red]" in shown and "\nPASS" not in shown and "\nanswer: Failed" in shown

    def test_an_experiment_shows_each_target_and_a_wrong_id_is_helped(self, digline, run, monkeypatch):
        monkeypatch.setenv("TARGETS", "1")
        run()
        entries = digline("show", "--case", "odd", "--json").json["targets"]
        assert [(entry["target"], entry["status"]) for entry in entries] == [("old", "fail"), ("new", "pass")]
        result = digline("show", "--case", "polcy")
        assert result.code == 64 and "Did you mean 'policy'?" in result.err

    def test_a_redacted_run_shows_its_verdicts(self, digline, run):
        run()
        digline("redact", "--out", "safe.json")
        shown = digline("show", "safe.json", "--case", "odd").out
        assert "Failed" in shown and "contains" in shown and "redacted" in shown


class TestExport:
    def test_every_format_has_the_rows_of_every_target(self, digline, run, monkeypatch):
        parquet = pytest.importorskip("pyarrow.parquet")
        monkeypatch.setenv("TARGETS", "1")
        monkeypatch.setenv("ODD", 'One, "two"\nthree\u2028four')
        run()
        rows = [row for found in Workspace(".").load_all() for row in found.rows()]
        assert len(rows) == 6 and {digline("export", "--out", f"a.{e}").code for e in ("csv", "JSONL", "parquet")} == {
            0
        }
        assert [json.loads(line) for line in Path("a.JSONL").read_text("utf-8").splitlines()] == rows
        assert parquet.read_table("a.parquet").to_pylist() == rows
        with open("a.csv", encoding="utf-8-sig", newline="") as file:
            as_text = [{name: "" if cell is None else str(cell) for name, cell in row.items()} for row in rows]
            assert list(csv.DictReader(file)) == as_text

    @pytest.mark.parametrize(
        ("answer", "cell"),
        [
            ("=SUM(A1)", "'=SUM(A1)"),
            (" +1", "' +1"),
            ("@x", "'@x"),
            ("\t-2+3", "'\t'-2+3"),
            ("a;=b\n- a list", "a;'=b\n- a list"),
        ],
    )
    def test_no_cell_of_a_csv_is_a_formula(self, digline, run, monkeypatch, answer, cell):
        monkeypatch.setenv("ODD", answer)
        run()
        digline("export", "--out", "a.csv")
        with open("a.csv", encoding="utf-8-sig", newline="") as file:
            assert list(csv.DictReader(file))[-1]["output"] == cell

    def test_a_cell_too_long_for_excel_is_whole_and_noted(self, digline, run, monkeypatch):
        monkeypatch.setenv("ODD", "x" * 40_000)
        run()
        assert "Excel" in digline("export", "--out", "a.csv").err and "x" * 40_000 in Path("a.csv").read_text("utf-8")

    def test_another_ending_is_refused_and_nothing_is_written(self, digline, run):
        run()
        result = digline("export", "--out", "a.xlsx")
        assert result.code == 64 and ".parquet" in result.err and not list(Path().glob("*a.xlsx*"))


def test_prune_says_what_went_and_what_stayed(digline, run):
    ids = [run()]
    digline("promote")
    ids += [run(), run()]
    planned = digline("prune", "--keep", 1, "--dry-run").out
    assert f"Would remove {ids[1]}" in planned and f"Kept {ids[0]}" in planned and len(Workspace(".").runs()) == 3
    pruned = digline("prune", "--keep", 1, "--json").json
    assert (pruned["removed"], pruned["spared"]) == ([ids[1]], [{"run": ids[0], "reason": "baseline"}])
    assert "nothing to remove" in digline("prune", "--keep", 1).out
    assert digline("prune", "--keep", 0, "--suite", "suport").code == digline("prune").code == 64


def test_the_suggested_report_compares_as_the_run_did(digline, run):
    run()
    digline("promote")
    assert digline("run", "suite.py", "--unpaired").out.split()[-1] == "--unpaired"
