import re
import shlex
from pathlib import Path

import pytest

from wire import verdict


def test_the_steps_that_it_prints_do_what_they_say(digline):
    steps = re.findall(r": digline (.*)", digline("init", "my evals").out)
    run, promote, compare = map(shlex.split, steps)
    first = digline(*run, "--json")
    assert (first.code, first.json["counts"]["pass"], first.json["hosts"]) == (0, 3, [])
    assert digline(*promote).code == digline(*compare).code == 0
    cases = Path("my evals/cases.yaml")
    cases.write_text(cases.read_text().replace("within 30 days", "within 14 days"))
    assert digline(*compare).code == 1


def test_the_commented_settings_work(digline, serve, monkeypatch):
    service = serve(lambda received: {"answer": "30 days, 50 euros."})
    judge = serve(lambda received: verdict())
    monkeypatch.setenv("SERVICE_TOKEN", "a-token-1234")
    digline("init")
    text = re.sub(r"(?m)^# (?=\w+ = |\[\[)", "", Path("suite.toml").read_text()).replace('recorded = "answer"', "")
    text = text.replace("localhost:9000", service.host).replace("localhost:8000", judge.host)
    Path("suite.toml").write_text(text.replace("localhost", "127.0.0.1"))
    assert digline("run", "suite.toml").code == 0
    assert len(service.received) == len(judge.received) == 3


@pytest.mark.parametrize("name", ["suite.toml", "cases.yaml"])
def test_it_overwrites_nothing(digline, name):
    Path(name).write_text("mine")
    result = digline("init")
    assert result.code == 64 and name in result.err
    assert {path.name: path.read_text() for path in Path().iterdir()} == {name: "mine"}


def test_a_folder_that_is_a_file(digline):
    Path("evals").touch()
    assert digline("init", "evals").code == 64
