"""Payload stays with its user and out of git, and what travels confirms no answer key."""

import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from digline.analysis import compare
from digline.core import Case, Check, Contains, Disclosure, Equals, JudgeReply, LlmRubric, Suite, redact
from digline.report import to_json, to_markdown
from digline.run import execute
from digline.targets import ProviderTarget
from digline.testing import FakeModel
from digline.workspace import Workspace

SECRET = "The customer's PLANTED words. " * 10


def judge(prompt):
    return JudgeReply(1, "Fine.")


def git(*arguments):
    return subprocess.run(["git", *arguments], capture_output=True, text=True, check=True).stdout


@pytest.fixture
def open_umask():
    earlier = os.umask(0)
    yield
    os.umask(earlier)


def write_everything(digline):
    suite = Suite("s", [Case("a", prompt=SECRET)], [LlmRubric("Is fine.", judge, threshold=0.5)])
    Workspace().run(suite, {name: ProviderTarget(FakeModel(SECRET)) for name in "xy"}, cache=True)
    for command in ("report", "labels", "export --out out/rows[1].csv", "report --format junit --out junit.xml"):
        assert digline(*command.split()).code == 0
    assert digline("report", "--redacted").code == 0
    found = [path for path in Path().rglob("*") if path.is_file() and b"PLANTED words" in path.read_bytes()]
    assert {".sqlite", ".jsonl", ".html", ".csv"} <= {path.suffix for path in found}
    return found


def test_only_its_user_can_read_payload_whatever_the_umask(digline, open_umask):
    assert [path for path in write_everything(digline) if path.stat().st_mode & 0o077] == []
    assert Path("digline-report.redacted.html").stat().st_mode & 0o044


def test_an_earlier_releases_folders_are_closed_by_any_command(digline, open_umask):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/audit-2/stored", ".digline")
    assert digline("list").code == 0
    still_open = {path.parts[2] for path in Path(".digline/acme").rglob("*") if path.stat().st_mode & 0o077}
    assert still_open == {"baselines"}


@pytest.mark.parametrize("repository", ["here", "above", "later"])
def test_git_picks_up_no_payload(digline, repository, monkeypatch):
    if repository != "later":
        git("init")
    if repository == "above":
        Path("my project").mkdir()
        monkeypatch.chdir("my project")
    payload = write_everything(digline)
    if repository == "later":
        git("init")
    git("add", "-A")
    added = set(map(Path, git("ls-files", "-z").split("\0")))
    assert Path("digline-report.redacted.html") in added and added.isdisjoint(payload)


def test_payload_is_not_written_to_a_file_that_git_tracks(digline):
    Workspace().run(Suite("s", [Case("a")], [Contains("own")]), lambda case: SECRET)
    Path("digline-report.html").write_text("Earlier.")
    git("init")
    git("add", "digline-report.html")
    result = digline("report", "--force")
    assert result.code == 64 and "git rm --cached" in result.err
    assert Path("digline-report.html").read_text() == "Earlier."


def suite_of(size, key="4821", **options):
    cases = [Case(f"c{n}", {"n": n}, "no") for n in range(1, size)]
    return Suite("pins", [Case("pin", expected=key), *cases], [Equals()], **options)


def wrong(case):
    return "wrong"


def travelling(folder, suite):
    folder.mkdir()
    space = Workspace(folder)
    (run,) = space.run(suite, wrong)
    (baseline,) = space.promote(run)
    return baseline.read_text().splitlines(), space.redact(run).partition('"results"')[2]


def test_a_small_suites_files_are_the_same_whatever_its_keys_and_needles(tmp_path):
    def suite(key):
        own = [Contains(key), LlmRubric(f"Says {key}.", judge, threshold=0.5), Check(lambda response, case: not key)]
        case = Case("pin", {"key": key}, key, metadata={"key": key}, assertions=own)
        return Suite("pins", [case], [Equals(), Contains(key, name="everywhere")])

    assert travelling(tmp_path / "a", suite("4821")) == travelling(tmp_path / "b", suite("4822"))


def test_a_large_suites_baseline_has_one_fingerprint_of_all_its_cases(tmp_path):
    one, other = (travelling(tmp_path / key, suite_of(132, key))[0] for key in ("4821", "4822"))
    assert {line.split('"')[1] for line in set(one) - set(other)} == {"cases_fingerprint", "crc"}


@pytest.mark.parametrize(
    ("size", "today", "same_cases", "said"),
    [
        (32, suite_of(32), True, None),
        (32, suite_of(40), True, None),
        (32, suite_of(40, "4822"), False, "answer key of at least one case changed"),
        (31, suite_of(31, "4822"), None, "answer keys have changed is not known"),
    ],
)
def test_a_fresh_machine_is_never_silent_about_other_keys(tmp_path, size, today, same_cases, said):
    space = Workspace(tmp_path)
    space.promote(space.run(suite_of(size), wrong))
    (here,) = space.run(today, wrong, compare=True).comparisons
    assert list(here.edited) == ([] if same_cases else ["pin"])
    shutil.rmtree(tmp_path / ".digline/default/runs")
    (fresh,) = space.run(today, wrong, compare=True).comparisons
    assert (fresh.same_cases, to_json(fresh)["same_cases"], list(fresh.edited)) == (same_cases, same_cases, [])
    assert said in to_markdown(fresh) if said else "answer key" not in to_markdown(fresh)


def test_two_redacted_runs_and_a_partial_one():
    run, other = (execute(suite_of(32, key), wrong) for key in ("4821", "4822"))
    assert (redact(run).has_same_cases(redact(run)), redact(run).has_same_cases(redact(other))) == (True, False)
    assert compare(replace(other, results=other.results[:5], partial=True), redact(run)).same_cases is None
    assert list(compare(other, redact(run, Disclosure(inputs=True))).edited) == ["pin"]
