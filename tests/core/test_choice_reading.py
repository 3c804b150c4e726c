import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from digline.core import Case, ChoiceMatch, Decision, Response

CASES = Path(__file__).parents[1] / "cases"
ROWS = [
    json.loads(line)
    for name in ("choice_replies.jsonl", "more_choice_replies.jsonl")
    for line in (CASES / name).read_bytes().splitlines()
]
PARTIES = {"A": "The landlord", "B": "The tenant", "C": "The letting agent"}
seeded = settings(derandomize=True, max_examples=100, deadline=None)


def choice(reply, options):
    decision = Decision(instructions="?", criteria=options, accepted=[next(iter(options))])
    return ChoiceMatch()(Response(output=reply), Case(id="c", decision=decision)).metadata["choice"]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["id"])
def test_reply_is_read_as_labelled(row):
    assert choice(row["reply"], row["options"]) == row["expect"]


awkward = st.text("aAıİß1 _-*$\\(<>/.?\n有\u0301", min_size=1, max_size=6).filter(str.strip)


@seeded
@given(st.dictionaries(awkward, st.none() | awkward, min_size=2, max_size=3))
def test_own_output_reads_back(options):
    for key, description in options.items():
        assert choice(f"{key}: {description}" if description else key, options) == key


@seeded
@given(st.lists(st.sampled_from([*"AB1:.(){}\"'*\\ \n有", "<think>", "</think>", "Answer", '{"answer":'])))
def test_any_reply_gives_a_key_or_nothing(parts):
    assert choice("".join(parts), PARTIES) in {*PARTIES, None}


@seeded
@given(st.permutations(list(PARTIES)), st.sampled_from([" or ", "/", ", ", " and ", "\n", "; maybe "]))
def test_two_keys_are_never_a_choice(keys, joiner):
    assert choice(joiner.join(keys[:2]), PARTIES) is None


@pytest.mark.parametrize("unit", [" ", "(", "_", "**a", "<think>", "Answer: ", "\u0301\u0316", "a b "])
def test_long_repetitive_reply_is_never_read_as_another_option(unit):
    assert choice("B, " + unit * (20_000 // len(unit)), PARTIES) in ("B", None)
