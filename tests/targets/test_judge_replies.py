import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from digline.targets import ClaimCountJudge, ModelError, ScoreJudge
from digline.testing import FakeModel


def read(protocol, text):
    return (ScoreJudge if protocol == "score" else ClaimCountJudge)(FakeModel(text))("Grade this.")


CASES = Path(__file__).parents[1] / "cases"
ROWS = [
    json.loads(line)
    for name in ("judge_replies.jsonl", "more_judge_replies.jsonl")
    for line in (CASES / name).read_bytes().splitlines()
]
seeded = settings(derandomize=True, max_examples=100, deadline=None)
reasons = st.lists(st.sampled_from([*"{}[]\"'\\,:\né", "<think>", "</think>", "```", '{"score": 1}']), max_size=8).map(
    lambda parts: "Because " + "".join(parts) + "."
)
verdicts = st.fixed_dictionaries({"score": st.floats(0, 1), "reason": reasons})
wrappings = st.sampled_from(["%s", "```json\n%s\n```", "It's {x}: %s Done.", "<think>{</think>%s", "[%s]"])


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["id"])
def test_reply_is_read_as_labelled(row):
    if row["expect"] == "error":
        with pytest.raises(ModelError, match="judge"):
            read(row["protocol"], row["reply"])
    else:
        reply = read(row["protocol"], row["reply"])
        assert {name: getattr(reply, name) for name in row["expect"]} == row["expect"]


def test_unsupported_claims_are_kept_without_blanks():
    text = '{"supported": 1, "total": 2, "reason": "Half.", "unsupported": ["It is free.", " "]}'
    assert read("claims", text).unsupported == ("It is free.",)


@seeded
@given(verdicts, wrappings, st.sampled_from([json.dumps, repr]))
def test_wrapping_does_not_change_a_verdict(verdict, wrapping, write):
    reply = read("score", wrapping % write(verdict))
    assert (reply.score, reply.reason) == (verdict["score"], verdict["reason"])


@seeded
@given(verdicts, st.integers(1, 60))
def test_cut_off_verdict_is_an_error(verdict, lost):
    with pytest.raises(ModelError, match="judge"):
        read("score", json.dumps(verdict)[:-lost])


@pytest.mark.parametrize("unit", ["{", '{"a":', "[", "9", " ", '{"a":1}', "{a:}", "<think>", "\\", "':'"])
def test_long_repetitive_reply_is_refused_briefly(unit):
    with pytest.raises(ModelError, match="judge") as raised:
        read("score", '{"score": ' + unit * (20_000 // len(unit)) + "}")
    assert len(str(raised.value)) < 240
