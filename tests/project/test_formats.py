"""What a release stored opens, whole, in every later one."""

import json
import shutil
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(params=sorted(FIXTURES.glob("format-*")), ids=lambda path: path.name)
def stored(request, digline):
    shutil.copy(request.param / "suite.py", ".")
    shutil.copytree(request.param / "stored", ".digline")
    return Path(".digline/acme")


def test_the_run_opens_whole(digline, stored):
    (listed,) = digline("list", "--json").json["runs"]
    assert (listed["counts"]["fail"], listed["cost"]["judge"]) == (1, {"calls": 8, "usd": None})
    assert digline("report").code == digline("labels").code == 0
    page = Path("digline-report.html").read_text()
    assert all(text in page for text in ("Gjykata", "It is clear.", "A claim.", "Not written yet."))
    assert digline("rejudge", "--json").json["counts"] == listed["counts"]


def test_the_baseline_compares_with_the_stored_run_and_with_todays(digline, stored):
    for found in (
        digline("compare", "--json").json,
        digline("run", "suite.py", "--compare", "--json").json["comparison"],
    ):
        assert (found["status"], found["compared"], found["still_failing"]) == ("not worse", 2, ["acquitted"])
        assert not [change for change in found["changes"] if "content" in change]


def test_the_journal_resumes_with_no_new_call(digline, stored):
    before = digline("list", "--json").json["runs"][0]["cost"]
    result = digline("run", "suite.py", "--resume", "--json")
    assert (result.code, result.json["cost"]) == (0, before) and "reusing 12 replies" in result.err


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("run.json", "report"),
        ("about.json", "list"),
        ("rulings.json", "compare"),
        ("journal.jsonl", "run suite.py --resume"),
    ],
)
def test_a_newer_format_is_refused_and_left_as_it_is(digline, stored, name, command):
    (path,) = stored.rglob(name)
    path.write_text(path.read_text().replace('"format": 1', '"format": 99').replace('"format":1', '"format":99'))
    before = {file: file.read_bytes() for file in stored.rglob("*.json*")}
    result = digline(*command.split())
    assert result.code == 64 and "format 99, from a newer digline" in result.err
    assert {file: file.read_bytes() for file in stored.rglob("*.json*")} == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: f"<<<<<<< ours\n{text}", "conflict"),
        (lambda text: text.replace('"pass"', '"fine"'), "at verdicts.0.status"),
        (lambda text: json.dumps([1]), "not a digline"),
    ],
)
def test_a_damaged_baseline_is_explained(digline, stored, damage, message):
    path = stored / "baselines" / "rulings.json"
    path.write_text(damage(path.read_text()))
    result = digline("compare")
    assert result.code == 64 and message in result.err


def test_a_baseline_that_git_or_an_editor_resaved_still_reads(digline, stored):
    path = stored / "baselines" / "rulings.json"
    path.write_bytes(
        b"\xef\xbb\xbf" + json.dumps(json.loads(path.read_text()), indent=4).replace("\n", "\r\n").encode()
    )
    assert digline("compare").code == 0
