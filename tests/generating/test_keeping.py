"""Keeping and dropping generated cases in the viewer."""

import json
import re
from html import unescape
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener

import pytest

from digline.core import InputError
from digline.datasets import load_cases
from digline.targets import ScoreJudge
from digline.testing import FakeModel
from digline.workspace import Workspace
from review_samples import viewer

MINE = '{"id":  "mine", "question": "Written by hand?"}\n'


@pytest.fixture
def generate(digline):
    Path("a.txt").write_text("Returns take 30 days. Shipping is <b>free</b>.")
    replies = [
        {"question": "How long do returns take?", "answer": "30 days", "quote": "Returns take 30 days."},
        {"question": "Is <script>shipping</script> free?", "answer": "Yes", "quote": "Shipping is <b>free</b>."},
    ]
    return lambda: Workspace().generate("a.txt", model=ScoreJudge(FakeModel(*map(json.dumps, replies))), count=2)


def test_a_choice_goes_into_the_file_and_can_be_undone(generate):
    file = generate().file
    file.write_text(file.read_text() + MINE)
    first, second, _ = (case.id for case in load_cases(file))
    with viewer(Path()) as address:

        def ask(link, body=None):
            return build_opener(ProxyHandler({})).open(urljoin(address, link), body).read().decode()

        page = ask(unescape(re.search(r'href="(/review[^"]+)', ask(address))[1]))
        assert "How long do returns take?" in page and "<script>shipping" not in page and "by hand" not in page
        server = json.loads(re.search(r'"server": ?("[^"]+")', page)[1])

        def choose(case_id, mark, time):
            label = {"case_id": case_id, "assertion": "keep", "answer": case_id, "reviewer": "Ada"}
            ask(server, json.dumps(label | {"mark": mark, "time": time}).encode())
            return [(case.metadata.get("reviewed"), bool(case.suspended)) for case in load_cases(file)[:2]]

        assert choose(first, "pass", 1) == [(True, False), (False, False)]
        assert choose(second, "fail", 3) == choose(second, "pass", 2) == [(True, False), (True, True)]
        assert [label["mark"] for label in json.loads(ask(f"{server}&reviewer=Bo"))] == ["pass", "fail"]
        assert choose(second, "", 4) == [(True, False), (False, False)]
    assert file.read_text().endswith(MINE)
    with pytest.raises(InputError, match="--force"):
        generate()
