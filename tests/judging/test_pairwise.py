"""Pairwise judging, and what every side run shares."""

import json
import random
import sys
from collections import Counter
from pathlib import Path

import pytest

from audit_samples import printed
from digline.core import Case, Contains, InputError, JudgeReply, Response, Suite
from digline.workspace import Workspace
from wire import chat, said, verdict

LLMBAR = Path(__file__).parents[3] / "shared" / "data" / "llmbar_285_recorded_judges.jsonl"


def stored(space, answers, **terms):
    """A run that gave these answers, by case id."""
    cases = [Case(name, prompt=f"Question {name}") for name in answers]
    (run,) = space.run(Suite("support", cases, [Contains("e")], **terms), lambda case: answers[case.id])
    return run


def old_and_new(space, size=4, **terms):
    return [stored(space, {f"c{n}": f"{word} answer {n}" for n in range(size)}, **terms) for word in ("OLD", "NEWER")]


def prefers_new(received):
    return verdict(float(said(received).index("NEWER") < said(received).index("OLD")))


@pytest.fixture
def space(digline):
    return Workspace(".")


@pytest.fixture
def diff(digline, serve):
    def run(old, new, *flags, server=None):
        spec = f"openai:judge@{(server or serve(prefers_new)).url}/v1"
        return digline("diff", old.id, new.id, "--judge", spec, "--criterion", "Is clearer.", *flags)

    return run


def test_each_outcome_is_counted_once(space):
    scores = {"win": (1, 0), "loss": (0, 1), "tie": (0.5, 0.5), "flip": (1, 1), "half": (1, 0.5), "bad": (1, None)}
    asked = []

    def judge(prompt):
        asked.append(prompt)
        name = prompt.input.split()[-1]
        return JudgeReply(scores[name][prompt.index("OLD") < prompt.index("NEWER")], "So.")

    old = stored(space, dict.fromkeys(scores, "OLD") | {"same": "Same", "gone": "OLD", "mute": "OLD"})
    new = stored(space, dict.fromkeys(scores, "NEWER") | {"same": "Same", "mute": None})
    found = space.pairwise(old, new, judge=judge, criterion="Is clearer.")
    assert found.cases == {
        "win": ["win"], "loss": ["loss"], "tie": ["tie", "same"], "flip": ["flip", "half"], "error": ["bad", "mute"]
    }  # fmt: skip
    assert (found.wins, found.losses, found.ties, found.flips, found.errors) == (1, 1, 2, 2, 2)
    assert (found.win_rate, found.longer_won, len(asked)) == (0.5, 0.5, 12)
    assert "Left out: 1 case" in found.runs[0].warnings[0]


def test_a_judge_that_always_prefers_the_first_answer_gives_one_half(space):
    found = space.pairwise(*old_and_new(space, 20), judge=lambda prompt: JudgeReply(1, "First."), criterion="Better.")
    assert (found.win_rate, found.flips, found.wins, found.longer_won) == (0.5, 20, 0, None)
    assert "choice depends on the order. Swapping the answers changed the verdict in 20 of 20" in printed(found)


def test_targets_with_names_of_their_own_are_named(space):
    def judge(prompt):
        return JudgeReply(float(prompt.index("NEWER") < prompt.index("OLD")), "So.")

    suite = Suite("s", [Case(f"c{n}", prompt="Why?") for n in range(20)], [Contains("E")])
    runs = space.run(suite, {"small": lambda case: "OLD", "large": lambda case: "NEWER"})
    found = space.pairwise(*runs, judge=judge, criterion="Better.")
    assert "The judge prefers large. The win rate of large over small" in printed(found)


def test_the_judge_is_not_shown_one_targets_own_prompt(space):
    suite, asked = Suite("s", [Case("a", prompt="Why?")], [Contains("e")]), []
    runs = [space.run(suite, lambda case, n=n: Response(f"Answer {n}", input=f"Style {n}. Why?")) for n in (1, 2)]
    space.pairwise(*runs, judge=lambda prompt: asked.append(prompt) or JudgeReply(1, "So."), criterion="Better.")
    assert [prompt.input for prompt in asked] == ["Why?", "Why?"]


def test_the_interval_covers_the_true_win_rate(space):
    from digline.analysis.findings.preference import _win_rate

    draw = random.Random(1)
    rates = [_win_rate(list(enumerate(draw.choices([1, 0, -1], [5, 3, 2], k=40)))) for _ in range(1000)]
    assert sum(rate.low <= 0.65 <= rate.high for rate in rates) >= 935


@pytest.mark.skipif(not LLMBAR.exists(), reason="LLMBar's recorded verdicts are not here")
@pytest.mark.parametrize(
    ("judge", "agreeing"), [("GPT-4", [95, 87, 44, 38]), ("ChatGPT", [71, 57, 28, 24]), ("LLaMA2", [79, 67, 34, 30])]
)
def test_llmbars_recorded_verdicts_give_its_published_counts_of_agreeing_orders(space, judge, agreeing):
    rows = map(json.loads, LLMBAR.read_text().splitlines())
    recorded = {f"{row['_subset']}-{row['_index']}": row["results"][f"{judge}/Vanilla"][0] for row in rows}

    def replay(prompt):
        is_swapped = prompt.index("Reply two") < prompt.index("Reply one")
        winner = recorded[prompt.input.split()[-1]][f"swap = {is_swapped}"].get("winner")
        return JudgeReply({"1": 1 - is_swapped, "2": int(is_swapped)}[winner], "As recorded.")

    runs = [stored(space, dict.fromkeys(recorded, text)) for text in ("Reply one", "Reply two")]
    found = space.pairwise(*runs, judge=replay, criterion="Follows the instruction.")
    counts = Counter(name.partition("-")[0].split("/")[-1] for name in (*found.cases["win"], *found.cases["loss"]))
    assert [counts[name] for name in ("Natural", "GPTInst", "GPTOut", "Manual")] == agreeing
    assert found.errors == (2 if judge == "LLaMA2" else 0)


def test_the_command_reports_a_preference_and_never_a_failure(space, diff):
    old, new = old_and_new(space, 12)
    found = diff(old, new, "--json")
    assert (found.code, found.json["preference"]["wins"], found.json["preference"]["win_rate"]) == (0, 12, 1)
    assert found.json["side_runs"][0]["cost"]["judge"]["calls"] == 24
    assert "targets" in found.json
    assert "The judge prefers the new answers" in diff(old, new).out


def test_an_unreadable_verdict_is_an_error_and_only_it_is_asked_again(space, diff, serve):
    broken = [True]

    def judge(received):
        is_the_one = broken and "OLD answer 1\n" in said(received)
        return chat("Both are nice.") if is_the_one else prefers_new(received)

    server, runs = serve(judge), old_and_new(space)
    first = diff(*runs, "--json", server=server)
    assert (first.code, first.json["preference"]["errors"], first.json["preference"]["wins"]) == (2, 1, 3)
    broken.clear()
    before = len(server.received)
    second = diff(*runs, "--json", "--resume", server=server)
    assert (second.code, second.json["preference"]["wins"], len(server.received) - before) == (0, 4, 1)
    assert second.json["side_runs"][0]["run"] == first.json["side_runs"][0]["run"]


def test_the_screen_is_about_the_preference_alone(space, diff):
    runs = old_and_new(space)
    out = diff(*runs).out
    assert out.startswith("Criterion") and out.count("Cost of judging") == 1 and "Passed" not in out
    assert "Passed" in diff(*runs, "--verbose").out


def test_it_keeps_to_max_cost(space, diff):
    runs = old_and_new(space, 30)
    assert "no known price" in diff(*runs, "--max-cost", 0.05).err
    found = diff(*runs, "--json", "--max-cost", 0.05, "--price", "judge=0,1000")
    assert found.code == 2
    assert found.json["side_runs"][0]["cost"]["judge"]["usd"] < 0.08


def test_a_side_run_is_never_the_latest_run_and_is_pruned_with_its_runs(space, diff, digline):
    old, new = old_and_new(space)
    side = diff(old, new, "--json").json["side_runs"][0]["run"]
    assert space.load().id == new.id
    assert [run.id for run in space.history().runs] == [old.id, new.id]
    assert "support (pairwise)" in " ".join(digline("list").out.split())
    for command in (["promote", side], ["compare", side, old.id]):
        assert "side run" in digline(*command).err
    assert "answer" not in space.redact(side)
    assert not space.prune(2).removed
    assert [run.id for run in space.prune(1).removed] == [old.id, side]


def test_it_keeps_to_either_runs_perimeter_and_is_sealed(space, diff, serve, no_earlier_connections):
    inside, outside = serve(prefers_new), serve(prefers_new)
    old = old_and_new(space, perimeter=[inside.host])[0]
    new = old_and_new(space)[1]
    assert (diff(old, new, server=outside).code, outside.received) == (64, [])
    found = diff(old, new, "--json", server=inside)
    assert (found.code, found.json["preference"]["wins"]) == (0, 4)
    assert found.json["side_runs"][0]["perimeter"]["sealed"] == (sys.platform == "linux")


def test_what_cannot_be_judged_is_refused(space, digline):
    old, new = old_and_new(space)
    assert "--judge" in digline("diff", old.id, new.id, "--criterion", "Better.").err
    assert "--criterion" in digline("diff", old.id, new.id, "--judge", "openai:judge").err
    with pytest.raises(InputError, match="redacted"):
        space.pairwise(space.redact(old, "old.json"), new, judge=print, criterion="Better.")
    with pytest.raises(InputError, match="two tenants"):
        space.pairwise(old_and_new(space, tenant="acme")[0], new, judge=print, criterion="Better.")
