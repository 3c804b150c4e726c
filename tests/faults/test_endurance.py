"""Odd cases, damaged files and hosts that misbehave cost one case or give one message."""

import csv
import gzip
import json
import sqlite3
from collections import OrderedDict, deque, namedtuple
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from digline.core import Case, Check, Contains, Suite
from digline.datasets import load_cases
from digline.run import execute
from digline.testing._server import Sent
from digline_anthropic import AnthropicTarget
from digline_openai import OpenAITarget
from wire import chat

SUITE = """
from digline.core import *
from digline_openai import OpenAITarget
target = OpenAITarget("m", base_url={url!r})
suite = Suite("s", [Case(f"c{{n}}", {case}) for n in range(2)], [Contains("ok")])
"""


@pytest.fixture
def stored(digline, serve):
    """Runs a suite of two cases, and gives its server."""

    def run(*flags, case="prompt=f'Q{n}'"):
        server = serve(lambda received: chat())
        Path("suite.py").write_text(SUITE.format(url=server.url, case=case))
        assert digline("run", "suite.py", *flags).code == 0
        return server

    return run


@pytest.mark.parametrize("content", [None, "", "Looking."])
def test_a_case_with_tool_calls_reads_back(digline, stored, content):
    call = {"id": "1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Find it."},
        {"role": "assistant", "content": content, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Found."},
        {"role": "user", "content": "Well?"},
    ]
    stored(case=f"messages={messages!r}")
    for command in ("promote", "compare", "report", "rejudge", "run suite.py --resume"):
        assert digline(*command.split()).code == 0, command


@pytest.mark.parametrize(
    "content", [b"", b"null", b"[]", b'{"id": 3}', b"\xff\x00", b'{"kind": "about", "format": "x"}']
)
@pytest.mark.parametrize("tenant", ["default", "other"])
def test_a_damaged_summary_blocks_no_other_run(digline, stored, tenant, content):
    stored()
    (summary,) = Path(".digline").rglob("about.json")
    damaged = Path(str(summary).replace("default", tenant).replace(summary.parent.name, "20200101-000000-abcdef"))
    damaged.parent.mkdir(parents=True)
    damaged.write_bytes(content)
    for command in ("list", "promote", "run suite.py --resume", "compare"):
        assert digline(*command.split()).code == 0, command


@pytest.mark.parametrize(
    "line",
    ["[]", "3", "null", "{}", '{"key": []}', '{"void": {}}', '{"host": 3}', '{"key": "a", "side": "x", "usd": "1"}'],
)
def test_a_journal_line_of_the_wrong_shape_loses_no_reply(digline, stored, line):
    server = stored()
    (journal,) = Path(".digline").rglob("journal.jsonl")
    first, *rest = journal.read_text().splitlines()
    journal.write_text("\n".join([first, line, *rest, ""]))
    assert digline("run", "suite.py", "--resume").code == 0 and len(server.received) == 2


@pytest.mark.parametrize("row", ["", "{", "[]", "null", '{"text": 3}', '{"nothing": 1}', b"\xff"])
def test_a_damaged_cache_row_is_asked_for_again(digline, stored, row):
    server = stored("--cache")
    (file,) = Path(".digline").rglob("replies.sqlite")
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("update replies_1 set reply = ?", [row])
    assert digline("run", "suite.py", "--cache").code == digline("run", "suite.py", "--cache", "--resume").code == 0
    assert len(server.received) == 4


@pytest.mark.parametrize("target", [OpenAITarget, AnthropicTarget])
@pytest.mark.parametrize("status", [200, 400])
def test_a_reply_that_inflates_is_that_cases_error(serve, target, status):
    body = gzip.compress(json.dumps(chat("ok" + " " * 40_000_000)).encode(), 1)
    url = serve(lambda received: Sent(status, body, {"content-encoding": "gzip"})).url
    run = execute(Suite("s", [Case("a", prompt="Hi")], [Contains("ok")]), target("m", base_url=url, api_key="sk-test"))
    assert run.counts["error"] == 1 and "max_reply_bytes" in run.results[0].verdicts[0].reason


@pytest.mark.parametrize(
    ("value", "change"),
    [
        ([1], lambda value: value.append(2)),
        ({1}, lambda value: value.add(2)),
        (OrderedDict(a=[1]), lambda value: value["a"].append(2)),
        (deque([1]), lambda value: value.append(2)),
        (SimpleNamespace(items=[1]), lambda value: value.items.append(2)),
        (namedtuple("Basket", "items")([1]), lambda value: value.items.append(2)),
    ],
    ids=["list", "set", "mapping", "deque", "namespace", "named tuple"],
)
def test_a_target_cannot_change_its_case(value, change):
    before, seen = repr(value), []

    def target(case):
        seen.append(repr(case.vars["value"]))
        change(case.vars["value"])
        change(case.metadata["key"])
        return "ok"

    case = Case("a", {"value": value}, metadata={"key": value})
    check = Check(lambda response, case: repr(case.metadata["key"]) == before)
    assert execute(Suite("s", [case], [check], samples=3), target, concurrency=1).status == "pass"
    assert seen == [before] * 3


def test_a_sheet_of_ten_thousand_columns_is_read(tmp_path):
    names = [f"column_{number}" for number in range(10_000)]
    with (tmp_path / "wide.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["id", *names], ["a", *range(10_000)]])
    (case,) = load_cases(tmp_path / "wide.csv")
    assert list(case.vars) == names
