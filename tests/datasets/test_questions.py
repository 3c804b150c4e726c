"""Every type of closed question, several to a scenario, and pictures."""

import pytest

from digline.core import Decision
from digline.datasets import load_pack

ASK = {"instructions": "Well?"}
ABC = {"A": None, "B": None, "C": None}


@pytest.mark.parametrize(
    ("given", "decision"),
    [
        ({"type": "yes_no", "accepted": True}, Decision("Well?", accepted=["yes"], type="yes_no")),
        (
            {"type": "noul", "criteria": {"true": "Late", "false": "On time"}, "accepted": ["false"]},
            Decision("Well?", {"yes": "Late", "no": "On time"}, ["no"], type="yes_no"),
        ),
        (
            {"type": "score", "criteria": ["Harmless", "Bad"], "accepted": ["bad"]},
            Decision("Well?", {"Harmless": None, "Bad": None}, ["Bad"], type="levels"),
        ),
        ({"type": "multi", "criteria": ABC, "accepted": ["A", "c"]}, Decision("Well?", ABC, ["A", "C"], type="multi")),
        ({"type": "multi", "criteria": ABC, "accepted": []}, Decision("Well?", ABC, [], type="multi")),
    ],
)
def test_each_type(write, given, decision):
    assert load_pack(write("p.json", [{"name": "a", "decision": ASK | given}]))[0].decision == decision


@pytest.mark.parametrize("heading", ["type", "Question Type", "decision_type"])
def test_types_in_a_sheet(write, heading):
    text = (
        f"name,{heading},question,options,accepted\na,Yes/No,Late?,,TRUE\nb,multi,Which?,A|B|C,A|C\nc,,Which?,A|B,B\n"
    )
    found = [(case.decision.type, case.decision.accepted) for case in load_pack(write("p.csv", text))]
    assert found == [("yes_no", ("yes",)), ("multi", ("A", "C")), ("choice", ("B",))]


def test_a_type_column_of_the_authors_own_stays_metadata(write):
    text = "name,type,question,options\na,score,Which?,A|B\nb,history,Which?,A|B\n"
    assert [(case.decision.type, case.metadata["type"]) for case in load_pack(write("p.csv", text))] == [
        ("choice", "score"),
        ("choice", "history"),
    ]


def test_decisions_give_a_case_each(write):
    questions = [ASK | {"id": "late", "type": "yes_no"}, ASK | {"criteria": ABC, "accepted": "B"}]
    scenario = {"name": "parcel", "documents": ["It came."], "category": "post", "decisions": questions}
    late, second = load_pack(write("p.json", [scenario]))
    assert (late.id, second.id, second.decision.accepted) == ("parcel/late", "parcel/2", ("B",))
    assert {(case.documents, case.group, case.metadata["scenario"]) for case in (late, second)} == {
        (("It came.",), "post", "parcel")
    }


YES = ASK | {"type": "yes_no"}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"decision": YES | {"criteria": ABC}}, "one 'yes' and one 'no'"),
        ({"decision": YES | {"accepted": "maybe"}}, "Use one of: 'yes', 'no'"),
        ({"decision": ASK | {"type": "levels", "criteria": ["Low", "High"], "accepted": 1}}, "is not an option"),
        ({"decision": ASK | {"type": "levels", "criteria": ["Low", "Low"]}}, "more than once"),
        ({"decision": ASK | {"type": "mutli", "criteria": ABC}}, "Did you mean 'multi'"),
        ({"decisions": []}, "is empty"),
        ({"decisions": [YES, YES | {"acepted": "no"}]}, "decisions[2].acepted: is not a known key"),
        ({"decisions": [YES | {"id": "2"}, YES]}, "two questions with the id '2'"),
        ({"decisions": [YES], "decision": YES}, "beside decision"),
        ({"decisions": [YES, YES], "test_prompt": "Hi"}, "beside test_prompt"),
        ({"decisions": [YES], "accepted": "yes"}, "Move it inside"),
    ],
)
def test_refusals(problems, fields, cause):
    [problem] = problems("p.json", [{"name": "a", **fields}])
    assert cause in problem


def test_a_questions_case_may_not_take_another_scenarios_name(problems):
    [problem] = problems("p.json", [{"name": "a", "decisions": [YES]}, {"name": "a/1", "decision": YES}])
    assert "gives the case 'a/1', as scenario 1 does" in problem


def test_pictures_are_found_beside_the_pack(write, tmp_path):
    picture = write("my cat.png", b"png")
    names = ["my cat.png", ["./my cat.png"], picture.as_uri(), "https://example.invalid/cat.png", "dog.png"]
    cases = load_pack(write("p.json", [{"name": n, "test_prompt": "Hi", "file_uri": x} for n, x in enumerate(names)]))
    assert [(case.images, case.suspended) for case in cases[:3]] == [((str(picture),), None)] * 3
    assert "fetches none" in cases[3].suspended and "no such file" in cases[4].suspended


@pytest.mark.parametrize("name", ["../private.png", "link.png", "linked/private.png", "{}/private.png", "file://{}/x"])
def test_a_picture_may_not_be_outside_the_packs_folder(problems, write, tmp_path, name):
    (tmp_path / "pack").mkdir()
    (tmp_path / "pack/link.png").symlink_to(write("private.png", b"png"))
    (tmp_path / "pack/linked").symlink_to(tmp_path)
    [problem] = problems("pack/p.json", [{"name": "a", "test_prompt": "Hi", "file_uri": name.format(tmp_path)}])
    assert "leads outside the pack's folder" in problem


def test_a_repeated_error_is_said_once_with_its_count(problems):
    pack = [{"name": f"q{n}", "severity": "urgent", "decision": YES | {"accepted": f"x{n}"}} for n in range(500)]
    found = problems("p.json", [*pack, {"name": "last", "as_of": "May"}])
    assert len(found) == 3 and "ISO date" in found[2]
    for problem in found[:2]:
        assert "occurs 500 times: also at scenario 2 ('q1')" in problem and "496 more" in problem
