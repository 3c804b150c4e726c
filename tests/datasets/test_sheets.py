import pytest

from digline.core import Case, Decision, InputError
from digline.datasets import load_pack
from digline.datasets.formats import read_table

HEADER = "name,document,question,options,accepted\n"
ROWS = 'a,"One, two",Is it?,true|false,true\nb,Three,Is it?,true|false,false\n'
CLEAN = HEADER + ROWS


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace('"One; two"', "One, two"),
        CLEAN.replace(",", "\t").replace("One\t", "One,"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("One;", "One,"),
        " Name ,DOCUMENT, Question,Options,Accepted\n" + ROWS,
        "My pack,,,,\n,,,,\n" + CLEAN,
        "Name,My pack\nExported,2024-01-31\n" + CLEAN,
        CLEAN.replace("\n", ",,\n"),
        HEADER + ROWS.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n  \n,,,,\n"),
        CLEAN.replace(",true\n", ",TRUE\n").replace(",false\n", ",FALSE\n"),
        CLEAN.replace("true|false", '"true\nfalse"'),
    ],
)
def test_a_saved_sheet_reads_like_a_clean_one(write, text):
    assert load_pack(write("p.CSV", text)) == [
        Case(name, documents=[document], decision=Decision("Is it?", {"true": None, "false": None}, [accepted]))
        for name, document, accepted in [("a", "One, two", "true"), ("b", "Three", "false")]
    ]


def test_the_whole_layout(write):
    judgment = "Long. " * 50_000 + "End."
    text = (
        "name,Document 10,document 2,document 2 relevant,question,options,accepted,state.year,follow ups,Case No\n"
        f'a,{judgment},First,FALSE,When?,"10:30: Early | late\nnever",10:30|never,2024,"Sure?\nWhy?",007\n'
    )
    [case] = load_pack(write("p.csv", text))
    assert case.documents == ({"text": "First", "relevant": False}, judgment)
    assert case.decision == Decision(
        "When?", {"10:30": "Early | late", "never": None}, ["10:30", "never"], {"year": "2024"}
    )
    assert (case.follow_ups, case.metadata) == (("Sure?", "Why?"), {"case_no": "007"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "c,Text,Is it?,yes|no\n", "line 4: has 4 cells"),
        (CLEAN + "c,One, two,Is it?,yes|no,\n", "line 4: has 6 cells"),
        (CLEAN + 'c,"Text,Is it?,yes|no,yes\nd,x,y,z,w\n', "line 4: has an unclosed quote"),
        (HEADER + 'c,"Text,Is it?,yes|no,yes\n' + ROWS, "line 2: has an unclosed quote"),
        (CLEAN + HEADER, "repeats the header"),
        (CLEAN + "c,#NAME?,Is it?,yes|no,yes\n", "spreadsheet error"),
        (CLEAN + "Total,,,,\n", "totals"),
        (CLEAN + "c,x,Is it?,yes|no|yes,yes\n", "column 'options': has the key 'yes' more than once"),
        (CLEAN + "c,x,Is it?,01|02,1\n", "line 4 ('c'), column 'accepted': names '1'"),
        (CLEAN + "c,x,,yes|no,yes\n", "column 'question': is missing"),
        (CLEAN.replace("accepted", "acepted"), "looks like 'accepted'"),
        (CLEAN.replace("document", "documnet 1"), "looks like 'document_1'"),
        (CLEAN.replace("name", "title"), "no 'name' column"),
        (CLEAN.replace("document", ""), "column 2 has a value but no name"),
        (CLEAN.replace("document", "Name"), "'name' more than once"),
        (CLEAN.replace("document", "instructions"), "mean the same"),
        ("name,As Of\na,01/02/2024\n", "column 'As Of': is '01/02/2024'"),
        ("name,document,document 2,document 2 true\na,,x,maybe\n", "column 'document 2 true'"),
        ("name,document,document true\na,,yes\n", "column 'document': has marks but no text"),
        (HEADER, "no scenarios"),
    ],
)
def test_refusals(problems, text, cause):
    [problem] = problems("p.csv", text)
    assert cause in problem


def test_malformed_and_invalid_rows_are_listed_together(problems):
    found = problems("p.csv", 'name,severity\n"a\nb",bad\nc\nd,worse\n')
    assert [problem.split(", ")[1][:14] for problem in found] == ["line 2 ('a\\nb'", "line 4 (row 3)", "line 5 (row 4)"]


def test_read_table(write):
    table = read_table(write("t.csv", 'sep=;\nLabels\nCase ID;Label\n"a\nb"; pass\n;\nc;\n'), ["case_id", "label"])
    assert table.columns == {"case_id": "Case ID", "label": "Label"}
    assert table.rows == [
        (4, "line 4 (row 3)", {"case_id": "a\nb", "label": "pass"}),
        (7, "line 7 (row 5)", {"case_id": "c", "label": ""}),
    ]
    with pytest.raises(InputError, match="has 1 cell,"):
        read_table(write("t.csv", "a,b\n1\n"), [])
