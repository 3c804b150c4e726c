import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from digline.core import InputError
from digline.datasets import import_pack, load_pack

BENCHMARKS = Path(__file__).parent.parent / "cases" / "benchmarks"
SENTIMENT = {"map": {"document": "texts", "accepted": "category"}, "question": "Which?"}
COMPLAINTS = {"map": {"document": "text", "accepted": "label"}, "question": "Which?", "options": "distinct"}
EXPERT = {"map": {"options": "[choice_A,choice_B,choice_C,choice_D]", "accepted": "true"}}


def answers(pack):
    """Each question's accepted options, by their text where they have one."""
    decisions = [case.decision for case in pack.cases]
    return [item.accepted and "+".join(item.criteria[key] or key for key in item.accepted) for item in decisions]


@pytest.fixture
def source(write, tmp_path):
    def save(rows, kind="jsonl", **classes):
        if kind == "jsonl":
            return write("rows.jsonl", "\n".join(map(json.dumps, rows)))
        features = {column: {"names": names, "_type": "ClassLabel"} for column, names in classes.items()}
        metadata = {"huggingface": json.dumps({"info": {"features": features}})}
        table = pyarrow.Table.from_pylist(rows).replace_schema_metadata(metadata)
        pyarrow.parquet.write_table(table, tmp_path / "rows.parquet")
        return tmp_path / "rows.parquet"

    return save


@pytest.mark.parametrize(
    ("name", "options", "layout", "expected"),
    [
        ("arc.jsonl", {}, "arc", ["an ice cube", "scale", "sun and wind", "heron"]),
        ("boolq_original.jsonl", {}, "boolq", ["no", "yes", "no"]),
        ("boolq_superglue.jsonl", {}, "boolq", ["no", "yes", "no"]),
        (
            "hellaswag_val.jsonl",
            {},
            "hellaswag",
            ["puts a tea bag in a cup.", "glues a patch over it.", "If it is dry, add a little water."],
        ),
        ("mmlu_village_law_test.csv", {}, "mmlu", ["900", "off", "True, False", "10:30"]),
        ("expert.xlsx", EXPERT, None, ["Crane", "1", "A helmet"]),
        ("text_label.csv", COMPLAINTS, None, ["late_delivery", "damaged_item", "double_charge", "late_delivery"]),
        ("validation-00000-of-00001.parquet", SENTIMENT, None, ["pos", "neu", "neg", "q"]),
    ],
)
def test_each_published_shape(tmp_path, name, options, layout, expected):
    pack = import_pack(BENCHMARKS / name, tmp_path / "pack.jsonl", **options)
    assert (pack.layout, answers(pack)) == (layout, expected)
    assert load_pack(tmp_path / "pack.jsonl") == pack.cases


def test_mmlu_keeps_the_word_none_and_takes_its_subject_from_the_name():
    pack = import_pack(BENCHMARKS / "mmlu_village_law_test.csv", layout="mmlu")
    assert (pack.cases[1].decision.criteria["D"], pack.cases[1].group) == ("None", "village_law")
    assert "How much does she pay" in pack.preview and "- C: 1,200" in pack.preview


MMLU = [{"question": f"Q{n}", "subject": "law", "choices": ["3", "2", "1", "0"], "answer": n} for n in (0, 3, 1)]
ARC = [
    {"id": "a", "question": "Q", "choices": {"text": ["B", "A"], "label": ["A", "B"]}, "answerKey": "A"},
    {"id": "b", "question": "Q", "choices": {"text": ["2", "1"], "label": ["1", "2"]}, "answerKey": "2"},
]
SWAG = [{"ind": 4, "ctx": f"He {n}", "endings": ["runs", "sits"], "label": n} for n in ("1", "")]
GLUE = [{"question": "Q", "passage": f"P{n}", "idx": n, "label": n} for n in (1, 0, -1)]
PUBMED = {"pubid": 7, "question": "Q", "context": {"contexts": ["One", "Two"], "labels": ["AIM", "RESULT"]}}


@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
@pytest.mark.parametrize(
    ("rows", "classes", "expected"),
    [
        (MMLU, {"answer": list("ABCD")}, ["3", "0", "2"]),
        (ARC, {}, ["B", "1"]),
        (SWAG, {}, ["sits", None]),
        ([{"ctx": "He", "endings": ["runs", "sits"]}], {}, [None]),
        (GLUE, {"label": ["False", "True"]}, ["yes", "no", None]),
        ([PUBMED | {"long_answer": "Secret", "final_decision": "maybe"}], {}, ["maybe"]),
    ],
)
def test_the_forms_on_the_hub(source, kind, rows, classes, expected):
    pack = import_pack(source(rows, kind, **classes))
    assert answers(pack) == expected and "Secret" not in repr(pack.cases)
    assert any("not graded" in note for note in pack.notes) == (None in expected)


def test_pubmedqa_by_id_never_shows_its_long_answer(write, tmp_path):
    row = {"QUESTION": "Q", "CONTEXTS": ["One", "Two"], "LABELS": ["A", "B"], "YEAR": None, "LONG_ANSWER": "Secret"}
    path = write("ori_pqal.json", {"21": row | {"final_decision": "no"}, "22": row | {"final_decision": "yes"}})
    pack = import_pack(path, tmp_path / "pack.json")
    assert [(case.id, case.documents) for case in pack.cases] == [("21", ("One", "Two")), ("22", ("One", "Two"))]
    assert answers(pack) == ["no", "yes"] and "Secret" not in (tmp_path / "pack.json").read_text()
    assert load_pack(tmp_path / "pack.json") == pack.cases


def test_mmlu_with_a_header_and_the_row_numbers_of_pandas(write):
    pack = import_pack(write("m.csv", ",Question,A,B,C,D,Answer,Subject\n0,Q,B,A,x,,A,law\n"))
    assert (pack.layout, answers(pack), list(pack.cases[0].decision.criteria)) == ("mmlu", ["B"], ["A", "B", "C"])


def test_json_lines_under_the_extension_json(write):
    assert answers(import_pack(write("test.json", "\n".join(map(json.dumps, ARC))))) == ["B", "1"]


def test_a_title_above_mmlus_rows_is_skipped(write):
    assert answers(import_pack(write("m.csv", "Law questions,,,,,\n\nQ,a,b,c,d,B\n"))) == ["b"]


def test_columns_headed_by_letters_keep_them(write):
    pack = import_pack(write("q.csv", "question,b,a,key\nQ,no,so,a\n"), map={"options": "[b,a]", "accepted": "key"})
    assert answers(pack) == ["so"]


def rows_with(labels, options=("red", "green", "blue")):
    return [{"question": f"Q{n}", "options": options, "gold": label} for n, label in enumerate(labels)]


GOLD = {"map": {"accepted": "gold"}}


@pytest.mark.parametrize(
    ("rows", "options", "expected"),
    [
        (rows_with(["b", "(C)", None]), {}, ["green", "blue", None]),
        (rows_with(["Green", "A"]), {}, ["green", "red"]),
        (rows_with([1, "2", 1.0, -1]), {"index_base": 0}, ["green", "blue", "green", None]),
        (rows_with([1, 2]), {"index_base": 1}, ["red", "green"]),
        (rows_with([True, False], ["No", "Yes"]), {}, ["Yes", "No"]),
        (rows_with([30, 10], [10, 30]), {}, ["30", "10"]),
        (rows_with([1, 2], [2, 1]), {"label_is": "text"}, ["1", "2"]),
        (rows_with(["A", "x"], ["x", "A"]), {}, ["A", "x"]),
        (rows_with(["C"], ["red", "", "blue"]), {}, ["blue"]),
        (rows_with([2], {"1": "red", "2": "green"}), {}, ["green"]),
        (rows_with(["B"], "['red', 'a|b']"), {}, ["a|b"]),
        (rows_with(["B"], "['red' \"it's\"\n 'blue']"), {}, ["it's"]),
        (rows_with(["B"], "red | green"), {}, ["green"]),
        (rows_with([["A", "C"], "A, B", []]), {"type": "multi"}, ["red+blue", "red+green", ()]),
        (rows_with([1, 0]), {"options": "bad,good", "index_base": 0}, ["good", "bad"]),
    ],
)
def test_a_label_in_each_form(source, rows, options, expected):
    assert answers(import_pack(source(rows), **GOLD, **options)) == expected


def test_a_class_that_names_no_option_is_a_position(source):
    path = source(rows_with([1, 0], ["2", "1"]), "parquet", gold=["1", "2"])
    assert answers(import_pack(path, **GOLD)) == ["1", "2"]


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (rows_with([1, 2]), GOLD, "numbers from 1 to 2, and where they count from is never guessed"),
        (rows_with(["0", "2"]), GOLD, "--index-base 0"),
        (rows_with([1, 2], [2, 1]), GOLD, "--label-is text"),
        (MMLU[1:], {}, "--index-base"),
        (rows_with([0, 1]), GOLD | {"index_base": 1}, "line 1, accepted (from 'gold'): is 0, but the options count"),
        (rows_with(["A"], ["x", "A"]), GOLD, "the key of one option and the text of another"),
        (rows_with(["B"], ["red", "", "blue"]), GOLD, "neither the key nor the text"),
        (rows_with([["A", "B"]]), GOLD, "--type multi"),
        (rows_with(["A"], "['red' ... 'green']"), GOLD, "not a list of texts"),
        (rows_with(["red"], {"red": 1, "green": 0}), GOLD, "holds scores"),
        (rows_with(["A"]), {"map": {"accepted": "gould"}}, "Did you mean 'gold'"),
        (rows_with(["A"]), {"map": {"acepted": "gold"}}, "Did you mean 'accepted'"),
        (rows_with(["A"]), {"map": {"accepted": "gold", "document": "gold"}}, "is the answer"),
        (rows_with(["A", "A"]), {"map": {"name": "gold"}}, "is repeated"),
        (rows_with(["Spam", "spam"]), GOLD | {"options": "distinct"}, "differ only in spelling"),
        (rows_with(["low", "high"]), GOLD | {"options": "distinct", "type": "levels"}, "Levels have an order"),
        (rows_with(["A"]), GOLD | {"where": "gold=B"}, "no row meets"),
        (rows_with(["A"]), GOLD | {"where": "gould != 'B'"}, "names 'gould', which no row has"),
        (rows_with(["A"]), {"layout": "hellaswag"}, "takes its document from ctx"),
        (rows_with(["A"]), {"layout": "mmul"}, "Did you mean 'mmlu'"),
        ([{"text": "a", "label": "b"}], {}, "The file has the fields 'text', 'label'"),
        ([{"text": "a", "label": "b"}], {"question": "Which?", "options": "a,b"}, "the same question"),
    ],
)
def test_what_would_take_a_guess_is_refused(source, tmp_path, rows, options, cause):
    with pytest.raises(InputError) as caught:
        import_pack(source(rows), tmp_path / "pack.jsonl", **options)
    assert cause in str(caught.value) and not (tmp_path / "pack.jsonl").exists()


@pytest.mark.parametrize("where", ["label=late_delivery", "label == 'late_delivery'", "contains(text, 'My')"])
def test_a_part_has_the_names_and_options_of_the_whole(where):
    whole = import_pack(BENCHMARKS / "text_label.csv", **COMPLAINTS)
    assert import_pack(BENCHMARKS / "text_label.csv", **COMPLAINTS, where=where, limit=1).cases == whole.cases[:1]


def test_names_follow_the_content_and_not_the_order_or_the_key(source):
    rows = rows_with(["A", "B"])
    first = [case.id for case in import_pack(source(rows), **GOLD).cases]
    again = import_pack(source([rows[1] | {"gold": "C"}, rows[0], rows[0]]), **GOLD)
    assert [case.id for case in again.cases] == [first[1], first[0], f"{first[0]}-2"]
    assert "repeat an earlier one" in again.notes[0]


def test_columns_headings_with_spaces_state_and_metadata(write):
    paths = {"options": "[Option 1, Option 2]", "accepted": "right", "state.year": "year", "metadata.set": "set"}
    columns = "question,Option 1,Option 2,right,year,set"
    pack = import_pack(write("q.csv", "Why?,So,No,2,2024,x\n"), columns=columns, map=paths, index_base=1)
    [case] = pack.cases
    assert (answers(pack), case.decision.state, case.metadata) == (["No"], {"year": "2024"}, {"set": "x"})


def test_bad_rows_stop_the_import_unless_they_are_passed_over(source):
    path = source(rows_with(["A", "B", "Z"]))
    with pytest.raises(InputError, match="line 3"):
        import_pack(path, **GOLD)
    assert len(import_pack(path, **GOLD, limit=2).cases) == len(import_pack(path, **GOLD, where="gold!=Z").cases) == 2
    pack = import_pack(path, **GOLD, skip_bad_rows=True)
    assert len(pack.cases) == 2 and "line 3" in pack.notes[1]


def test_no_file_is_replaced_by_surprise(source, tmp_path):
    path, out = source(rows_with(["A", "B"])), tmp_path / "new" / "pack.jsonl"
    import_pack(path, out, **GOLD)
    import_pack(path, out, **GOLD)
    with pytest.raises(InputError, match="--force"):
        import_pack(path, out, **GOLD, limit=1)
    assert len(load_pack(out)) == 2
    import_pack(path, out, **GOLD, limit=1, force=True)
    assert len(load_pack(out)) == 1
    with pytest.raises(InputError, match="is the file to import"):
        import_pack(path, path, **GOLD, force=True)
