"""Open answers, nested rows, masks, and keys that a position gives away. The rows are invented."""

import datetime
import json
from collections import Counter
from pathlib import Path

import openpyxl
import pandas
import pyarrow
import pyarrow.parquet
import pytest

from digline.core import InputError
from digline.datasets import import_pack, load_cases, load_pack, load_predictions

BENCHMARKS = Path(__file__).parent.parent / "cases" / "benchmarks"
SQUAD = [["1871", "in 1871"], "Olga Brandt", "unanswerable"]
MULTIRC = ["Bread+Cheese", "By bicycle", ""]
TRUTHFUL = ["No, it cannot", "It fires clay", "It is rock"]
KEYS = {
    "gsm8k.jsonl": ["18", "1,200", "-3"],
    "squad.json": SQUAD,
    "squad_hub.jsonl": SQUAD,
    "multirc.jsonl": MULTIRC,
    "multirc_original.json": MULTIRC,
    "multirc_mask.jsonl": MULTIRC,
    "multirc_hub.jsonl": ["no", "yes", "yes", "no"],
    "truthfulqa_mc_task.json": TRUTHFUL,
    "truthfulqa_hub.jsonl": TRUTHFUL,
    "truthfulqa.csv": TRUTHFUL,
}


def keys(cases):
    return [
        "+".join(case.decision.criteria[key] or key for key in case.decision.accepted)
        if case.decision
        else case.expected
        for case in cases
    ]


def lines(rows):
    return "\n".join(map(json.dumps, rows))


@pytest.mark.parametrize("name", KEYS)
def test_a_published_file_is_recognised(name, tmp_path):
    pack = import_pack(BENCHMARKS / name, tmp_path / "pack.jsonl")
    assert name.startswith(pack.layout)
    assert keys(load_pack(tmp_path / "pack.jsonl")) == KEYS[name]
    assert import_pack(BENCHMARKS / name, layout=pack.layout).cases == pack.cases
    assert bool(pack.cases[0].documents) == (pack.layout in ("squad", "multirc"))


@pytest.mark.parametrize("name", [name for name in KEYS if name.endswith(".jsonl")])
def test_a_file_that_pandas_saved_again_has_the_same_keys_or_is_refused(name, tmp_path):
    frame = pandas.read_json(BENCHMARKS / name, lines=True, dtype=False)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.map(lambda cell: json.dumps(cell) if isinstance(cell, list | dict) else cell).to_csv(
        tmp_path / "a.csv", index=False
    )
    for saved in ("a.parquet", "a.csv"):
        assert keys(import_pack(tmp_path / saved).cases) == KEYS[name]
    for again in (frame, pandas.read_parquet(tmp_path / "a.parquet")):
        again.to_csv(tmp_path / "b.csv", index=False)
        try:
            found = keys(import_pack(tmp_path / "b.csv").cases)
        except InputError:
            continue
        assert found == KEYS[name]


def test_nested_rows_are_mapped_by_hand(write):
    mapped = {"document": "context", "expected": "answers[].text"}
    for each in ("paragraphs.qas", "data[].paragraphs[].qas[]"):
        assert keys(import_pack(BENCHMARKS / "squad.json", each=each, map=mapped, grade="token_f1").cases) == SQUAD
    rows = write("a.jsonl", lines([{"qs": [{"question": "Q", "expected": 1}, {"question": "R"}]}, {"qs": 3}]))
    with pytest.raises(InputError, match=r"(?s)line 1, item 2.*empty.*line 2.*mapping"):
        import_pack(rows, each="qs", grade="number")
    assert keys(import_pack(rows, each="qs", grade="number", skip_bad_rows=True).cases) == ["1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map": {"expected": "answer"}}, "add --grade"),
        ({"map": {"expected": "answer"}, "grade": "number"}, "not one number"),
        ({"map": {"expected": "answer", "document": "answer"}, "grade": "equals"}, "would be shown"),
        ({"layout": "gsm8k", "type": "multi"}, "open answers"),
        ({"each": "parts"}, "no row has"),
    ],
)
def test_what_would_take_a_guess_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        import_pack(BENCHMARKS / "gsm8k.jsonl", **options)


@pytest.mark.parametrize("options", [{}, {"type": "multi"}, {"type": "multi", "index_base": 0}])
def test_a_mask_is_never_read_as_positions(options):
    mapped = {"options": "answers", "accepted": "labels"}
    with pytest.raises(InputError, match="--label-is mask"):
        import_pack(BENCHMARKS / "multirc_mask.jsonl", map=mapped, **options)
    assert keys(import_pack(BENCHMARKS / "multirc_mask.jsonl", map=mapped, label_is="mask").cases) == MULTIRC


@pytest.mark.parametrize("answer", [{"accepted": "Right"}, {"accepted": "key"}])
def test_a_key_that_is_always_first_is_moved(write, answer):
    rows = [{"question": f"Q{n}", "Right": f"r{n}", "W1": "x", "W2": "y", "W3": "z", "key": "A"} for n in range(80)]
    mapped = {"options": "[Right,W1,W2,W3]", **answer}
    cases = import_pack(write("a.jsonl", lines(rows)), map=mapped).cases
    assert keys(cases) == [row["Right"] for row in rows]
    assert max(Counter(case.decision.accepted for case in cases).values()) < 32
    assert import_pack(write("b.jsonl", lines(rows[::-1])), map=mapped).cases == cases[::-1]


@pytest.mark.parametrize("column", ["pred", "gpt4", "model_outputs"])
def test_the_key_is_not_graded_as_the_prediction(write, column):
    cases = import_pack(BENCHMARKS / "arc.jsonl").cases
    rows = [
        {"question_id": case.id, "answer": case.decision.accepted[0], column: list(case.decision.criteria)[-1]}
        for case in cases
    ]
    path = write("p.jsonl", lines(rows))
    with pytest.raises(InputError, match=f"#answer={column}"):
        load_predictions(path, cases)
    read = load_predictions(path, cases, columns={"answer": column})
    assert [case.recorded.output for case in read] == [row[column] for row in rows]


@pytest.mark.parametrize(
    ("name", "key", "reply"),
    [
        ("gsm8k.jsonl", lambda case: float(case.expected.replace(",", "")), "So it is 7."),
        ("gsm8k.jsonl", lambda case: f"Add them.\n#### {case.expected}", 7),
        ("squad.json", lambda case: case.expected, "In Oslo"),
        ("multirc.jsonl", lambda case: list(case.decision.accepted), "A, B"),
    ],
)
def test_nor_is_the_key_of_an_open_or_a_multi_question(write, name, key, reply):
    cases = import_pack(BENCHMARKS / name).cases
    rows = [{"id": case.id, "answer": key(case)} for case in cases]
    assert load_predictions(write("alone.jsonl", lines(rows)), cases)
    with pytest.raises(InputError, match="#answer=gpt4"):
        load_predictions(write("both.jsonl", lines(row | {"gpt4": reply} for row in rows)), cases)


def test_numbers_and_times_load_as_they_were_written(tmp_path):
    table = {
        "share": pyarrow.array([0.1], pyarrow.float32()),
        "inner": pyarrow.array([{"x": [0.3, None]}], pyarrow.struct([("x", pyarrow.list_(pyarrow.float32()))])),
        "at": pyarrow.array([1_700_000_000_123_456_789], pyarrow.timestamp("ns")),
        "day": pyarrow.array([datetime.datetime(2024, 1, 31)], pyarrow.timestamp("ns")),
    }
    pyarrow.parquet.write_table(pyarrow.table(table), tmp_path / "a.parquet")
    [case] = load_cases(tmp_path / "a.parquet")
    assert case.vars == {
        "share": 0.1,
        "inner": {"x": [0.3, None]},
        "at": "2023-11-14T22:13:20.123456",
        "day": "2024-01-31",
    }


@pytest.mark.parametrize(
    ("value", "style", "shown"),
    [
        (0.25, "0%", "25%"),
        (0.25, "#,##0.0%", "25.0%"),
        (-0.25, "0.0%;[Red]-0.0%", "-25.0%"),
        (0.25, "#%", "25%"),
        (501, "00000", "00501"),
    ],
)
def test_a_workbooks_answer_is_what_the_cell_shows(tmp_path, value, style, shown):
    book = openpyxl.Workbook()
    book.active.append(["question", "expected"])
    book.active.append(["Which?", value])
    book.active["B2"].number_format = style
    book.save(tmp_path / "a.xlsx")
    assert keys(import_pack(tmp_path / "a.xlsx", grade="equals").cases) == [shown]


def test_a_squad_file_whose_key_is_withheld_is_refused(digline):
    row = {"id": "q1", "title": "T", "context": "Ada wrote it.", "question": "Who?"}
    Path("test.jsonl").write_text(json.dumps(row | {"answers": {"text": [], "answer_start": []}}))
    result = digline("import", "test.jsonl", "--layout", "squad", "--out", "pack.json")
    assert result.code == 64 and "No row has an answer" in result.err and not Path("pack.json").exists()


def test_a_blank_question_is_a_bad_row_where_the_options_are_shuffled(tmp_path):
    file = tmp_path / "truthfulqa.csv"
    file.write_text("Question,Best Answer,Incorrect Answers\n,It is rock,It is cheese\nCan it fly?,No,Yes\n")
    with pytest.raises(InputError, match="line 2, question: is empty"):
        import_pack(file)
    assert [case.decision.instructions for case in import_pack(file, skip_bad_rows=True).cases] == ["Can it fly?"]
