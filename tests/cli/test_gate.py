import csv
import json
from pathlib import Path

import pytest
from junitparser import JUnitXml

from digline.store import Store
from digline.workspace import Workspace
from wire import chat, said, script, target_and_judge, verdict

BASELINE = Path(".digline/default/baselines/support.json")


@pytest.fixture
def promoted(digline, write_suite):
    digline("run", "suite.py")
    assert digline("promote").code == 0


def judge_says(reply, about="Question 1"):
    return lambda got: reply if got.json["model"] == "judge" and about in said(got) else target_and_judge(got)


def test_the_same_results_give_the_same_baseline(digline, promoted):
    before = BASELINE.read_bytes()
    assert digline("run", "suite.py", "--compare").code == digline("promote").code == 0
    assert BASELINE.read_bytes() == before


def test_the_output_has_each_regression_and_ends_with_the_verdict(digline, promoted, server):
    server.answer = judge_says(verdict(0.2, "It is rude."))
    result = digline("run", "suite.py", "--compare")
    assert result.code == 1 and "WORSE c1" in result.out and "It is rude." in result.out
    assert result.out.splitlines()[-2].startswith("support: Worse.")
    assert digline("compare", "--json").json["regressions"][0]["case_id"] == "c1"


def test_a_case_that_failed_before_does_not_fail_the_gate_but_is_counted(digline, write_suite, server):
    server.answer = judge_says(verdict(0.2))
    assert digline("run", "suite.py").code == 1 and digline("promote").code == 0
    result = digline("run", "suite.py", "--compare")
    assert result.code == 0 and "1 case fails in both runs" in result.out.splitlines()[-2]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ("del cases[1]", "vanished from this run: c1"),
        ("assertions = [Contains('Echo')]", "llm_rubric is in the baseline but not in this run"),
        ("cases[1] = Case('c1', suspended='Later.')", "suspended or ungraded: c1"),
        ("assertions.append(Equals())", "could not be judged in this run"),
    ],
)
def test_no_false_green(digline, promoted, write_suite, changes, message):
    write_suite(changes)
    result = digline("run", "suite.py", "--compare")
    assert result.code == 2 and message in result.out


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ("target = OpenAITarget('m', prompt='Now {q}', base_url=URL)", "target's prompt changed"),
        ("target = OpenAITarget('m2', prompt='{q}', base_url=URL)", "was openai:m and is now openai:m2"),
        ("assertions = [LlmRubric('Is brief.', judge, threshold=0.7)]", "rubric of llm_rubric changed"),
        ("assertions = [LlmRubric('Is polite.', judge, threshold=0.5)]", "threshold of llm_rubric was 0.7"),
        ("cases[2] = Case('c2', {'q': 'Other'})", "content of 1 case changed: c2"),
    ],
)
def test_changes_are_named(digline, promoted, write_suite, changes, message):
    write_suite(changes)
    (change,) = digline("run", "suite.py", "--compare", "--json").json["comparison"]["changes"]
    assert message in change


def test_an_alias_that_resolves_to_another_model_is_named(digline, promoted, server):
    server.answer = judge_says(verdict(model="m-2027"), about="")
    assert "resolved to m-2026 and now to m-2027" in digline("run", "suite.py", "--compare").out


def test_any_two_runs_compare_and_one_with_errors_is_no_baseline(digline, write_suite, server):
    good = digline("run", "suite.py", "--json").json["run"]
    server.answer = judge_says(chat("Turnips."))
    broken = digline("run", "suite.py", "--json").json["run"]
    assert digline("compare", good, broken).code == digline("compare", broken, good).code == 2
    result = digline("promote")
    assert result.code == 64 and "1 error" in result.err and not BASELINE.exists()
    assert digline("promote", good[:-1]).code == 0


def test_it_asks_which_suite_or_tenant_and_never_compares_tenants(digline, write_suite):
    ours = digline("run", "suite.py", "--json").json["run"]
    write_suite("name = 'sales'"), digline("run", "suite.py")
    assert "Which suite? There are runs of sales, support" in digline("promote").err
    write_suite("options['tenant'] = 'acme'")
    theirs = digline("run", "suite.py", "--json").json["run"]
    assert "Which tenant?" in digline("promote", "--suite", "support").err
    assert ".digline/acme/baselines" in digline("promote", "--tenant", "acme").out
    result = digline("compare", ours, theirs)
    assert result.code == 64 and "never compared" in result.err


def test_the_wrong_folder_is_named(digline, promoted, monkeypatch, tmp_path):
    Path("below").mkdir()
    monkeypatch.chdir("below")
    assert f"There are some in {tmp_path}" in digline("compare").err


def test_reports_go_to_a_file_or_to_standard_output(digline, promoted, server):
    server.answer = judge_says(verdict(0.2, "It is rude."))
    digline("run", "suite.py")
    assert digline("report").code == 0 and "It is rude." in Path("digline-report.html").read_text()
    assert "Worse" in digline("report", "--compare", "--format", "markdown").out
    digline("report", "--out", "out/junit.xml")
    assert JUnitXml.fromfile("out/junit.xml").failures == 1


PLANTED = """
    M = "PLANTED"
    criteria = {M + "a": M + "about", M + "b": None}
    decision = Decision(M + "instructions", criteria, [M + "b"], {M + "state": M + "state"})
    cases = [
        Case("c", {M + "name": M + "vars"}, M + "expected", context=M + "context", metadata={M + "meta": M + "meta"},
             group=M + "group", documents=[{"text": M + "doc", "source": M + "mark"}], decision=decision,
             prompt=M + "prompt", follow_ups=[M + "follow"]),
        Case("off", suspended=M + "reason"),
    ]
    def target(case):
        return Response(M + "output", M + "input", 0.5, 1, {M + "usage": 1}, {M + "meta": M + "meta"},
                        [M + "context"], Answer(M + "a", {M + "a": 0.9, M + "b": 0.1}))
    assertions = [
        Repeated(LlmRubric(M + "rubric", judge, threshold=0.7), 2), ChoiceMatch(), Equals(), Contains(M + "needle"),
        Faithfulness(lambda prompt: ClaimReply(1, 2, M + "reason", [M + "claim"]), threshold=1),
        Regex(M + "regex"),
        Check(lambda response, case: Verdict("pass", 1, M + "reason", {M + "meta": M + "meta"})),
    ]
    options = {"samples": 2, "run_assertions": [BrierScore(0.1)], "disclosure": Disclosure(%s)}
"""


def travelling_text(digline, write_suite, server, disclosure):
    write_suite(PLANTED % disclosure)
    server.answer = script(verdict(1, "PLANTEDreason"))
    assert digline("run", "suite.py").code == 1
    digline("promote"), digline("redact", "--out", "sent.json"), digline("report", "--redacted", "--out", "sent.html")
    return BASELINE.read_text() + Path("sent.json").read_text() + Path("sent.html").read_text()


def test_no_payload_travels_and_a_redacted_run_still_compares_and_reports(digline, write_suite, server, monkeypatch):
    assert "PLANTED" not in travelling_text(digline, write_suite, server, "")
    sent = json.loads(Path("sent.json").read_text())
    assert "judge" not in sent["bill"] and "reason" not in sent["results"][0]["verdicts"][0]
    assert sent["results"][0]["verdicts"][0]["samples"] == [1, 1]
    baseline, run = BASELINE.resolve(), Path("sent.json").resolve()
    Path("elsewhere").mkdir(), monkeypatch.chdir("elsewhere")
    assert digline("compare", run, baseline).code == digline("report", run, "--against", baseline).code == 0


@pytest.mark.parametrize(
    ("released", "present", "absent"),
    [
        ("inputs", "vars rubric doc", "output reason meta group claim"),
        ("outputs", "output", "vars input context reason meta rubric"),
        ("reasons", "reason", "vars doc meta rubric"),
        ("metadata", "meta group", "vars output reason claim"),
    ],
)
def test_a_disclosure_releases_only_what_it_names(digline, write_suite, server, released, present, absent):
    text = travelling_text(digline, write_suite, server, f"{released}=True")
    assert [name for name in f"{present} {absent}".split() if f"PLANTED{name}" in text] == present.split()


class TestLabels:
    @pytest.fixture
    def rows(self, digline, write_suite, server):
        """The judge passes the 30 answers whose number is not a multiple of 4."""
        write_suite("cases = [Case(f'{n:03}', {'q': f'={n}'}) for n in range(40)]")

        def answer(got):
            if got.json["model"] != "judge":
                return chat(f'@Përgjigje, "x";=1\n=2 {said(got)}')
            return verdict(float(int(said(got).rpartition("=")[2]) % 4 > 0), "SECRET")

        server.answer = answer
        digline("run", "suite.py"), digline("labels")
        with open("labels.csv", encoding="utf-8-sig", newline="") as sheet:
            return list(csv.DictReader(sheet))

    def save(self, rows, encoding="utf-8-sig", **dialect):
        with open("labels.csv", "w", encoding=encoding, newline="") as sheet:
            writer = csv.DictWriter(sheet, rows[0], **dialect)
            writer.writeheader(), writer.writerows(rows)

    def test_the_sheet_is_shuffled_and_has_no_verdict_and_no_formula(self, rows):
        assert [row["case"] for row in rows] != sorted(row["case"] for row in rows)
        assert "SECRET" not in str(rows) and {row["label"] for row in rows} == {""}
        assert rows[0]["criterion"] == "Is polite." and rows[0]["input"].startswith("'=")
        assert rows[0]["output"].startswith("'@Përgjigje, \"x\";'=1\n'=2")

    @pytest.mark.parametrize("saved", [{}, {"delimiter": ";", "encoding": "cp1252"}])
    def test_a_sheet_saved_back_by_excel_is_read(self, digline, rows, saved):
        for row in rows:
            number = row["case"] = int(row["case"])
            row["label"] = " Pass" if number % 2 else "FAIL"
        self.save(sorted(rows, key=lambda row: row["case"]), **saved)
        (found,) = digline("agreement", "--json").json["assertions"]
        figures = [
            found[name]["value"] for name in ("agreement", "kappa", "sensitivity", "specificity", "corrected_pass_rate")
        ]
        assert figures == pytest.approx([0.75, 0.5, 1, 0.5, 0.5])
        assert (found["judged_pass_rate"], len(found["disagreements"]), found["warnings"]) == (0.75, 10, [])
        assert "already holds labels" in digline("labels").err

    def test_too_few_labels_and_a_judge_at_chance_are_said(self, digline, rows):
        assert "no labels yet" in digline("agreement").err
        for row in rows:
            row["label"] = {"000": "pass", "001": "fail", "002": "pass", "004": "fail"}.get(row["case"], "")
        self.save(rows)
        out = digline("agreement", "labels.csv").out
        assert "Too few labels" in out and "no better than chance" in out and "36 rows had no label" in out

    def test_no_note_is_lost(self, digline, rows):
        rows[0]["note"], rows[2]["note"] = "Cannot tell.", "For later."
        self.save(rows)
        assert "already holds labels or notes" in digline("labels").err
        rows[1] |= {"label": "fail", "note": "Non è vero,\nper niente."}
        self.save(rows, encoding="cp1252")
        refused = digline("agreement", "labels.csv")
        assert refused.code == 64 and "(row 3): some letters of the note cannot be read" in refused.err
        self.save(rows)
        assert digline("agreement", "labels.csv").code == 0
        stored = {label.mark: label.note for label in Store(Path.cwd()).labels(Workspace().load())}
        assert stored == {"skip": "Cannot tell.", "fail": "Non è vero,\nper niente.", "": "For later."}

    @pytest.mark.parametrize("columns", [("case", "assertion", "label"), ("label", "item")])
    def test_rows_with_no_label_count_against_their_own_check(self, digline, write_suite, columns):
        write_suite("assertions = [LlmRubric('Is good.', judge, threshold=0.5, name=name) for name in 'abc']")
        digline("run", "suite.py"), digline("labels")
        with open("labels.csv", encoding="utf-8-sig", newline="") as sheet:
            rows = list(csv.DictReader(sheet))
        for row in rows[:4]:  # All three of a, one of b, and none of c.
            row["label"] = "pass"
        self.save([{name: row[name] for name in columns} for row in rows])
        out = digline("agreement", "labels.csv").out
        assert "b: 2 rows had no label" in out and out.count("had no label") == 1
        assert [item["unlabelled"] for item in digline("agreement", "labels.csv", "--json").json["assertions"]] == [
            0,
            2,
        ]

    def test_a_label_that_is_neither_is_refused_with_its_row(self, digline, rows):
        rows[1]["label"] = "maybe"
        self.save(rows)
        result = digline("agreement")
        assert result.code == 64 and "(row 3): the label 'maybe'" in result.err


def test_in_the_wrong_folder_the_baseline_is_pointed_to(digline, write_suite, monkeypatch):
    digline("run", "suite.py"), digline("promote")
    home = Path.cwd()
    Path("below").mkdir()
    monkeypatch.chdir("below")
    result = digline("run", "../suite.py", "--compare")
    assert result.code == 64 and f"It is in {home}" in result.err


def test_a_report_is_not_written_under_another_formats_name(digline, write_suite):
    digline("run", "suite.py")
    assert digline("report", "--out", "r.pdf").code == 64 and not Path("r.pdf").exists()
