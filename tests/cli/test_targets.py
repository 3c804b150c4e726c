"""A suite with several targets."""

from collections import Counter
from pathlib import Path

import pytest

from wire import chat

TARGETS = """
    def priced(name, cents):
        return OpenAITarget(name, prompt="{q}", base_url=URL, pricing=Pricing({name: ModelPrice(0, 1000 * cents)}))
    del target
    targets = {name: priced(name, cents) for name, cents in %r.items()}
    assertions = [Contains("yes")]
"""


@pytest.fixture
def targets(write_suite, server):
    """Writes a suite whose targets cost so many cents a call. One named `bad` is always wrong."""
    server.answer = lambda got: chat("no" if got.json["model"] == "bad" else "yes")
    return lambda size=20, **cents: write_suite(TARGETS % cents, size=size)


def calls(server):
    return Counter(got.json["model"] for got in server.received)


def test_a_failing_variant_exits_1_and_the_cheapest_good_one_is_named(digline, targets):
    targets(size=40, dear=5, cheap=2, bad=1)
    result = digline("run", "suite.py", "--json")
    assert result.code == 1 and result.json["cheapest"] == "cheap"
    assert [(entry["target"], entry["status"]) for entry in result.json["targets"]] == [
        ("dear", "pass"),
        ("cheap", "pass"),
        ("bad", "fail"),
    ]
    decided = {(item["first"], item["second"]) for item in result.json["contrasts"] if item["decided"]}
    assert decided == {("dear", "bad"), ("cheap", "bad")}
    again = digline("diff", "--json")
    assert (again.code, again.json["contrasts"]) == (0, result.json["contrasts"])


def test_a_redacted_report_after_cache_hits_recommends_no_dearer_target(digline, targets):
    targets(size=40, dear=42, cheap=1)
    digline("run", "suite.py", "--target", "cheap", "--cache")
    assert digline("run", "suite.py", "--cache", "--json").json["cheapest"] == "cheap"
    whole, redacted = (digline("report", "--format", "markdown", *flags).out for flags in ([], ["--redacted"]))
    assert "cheap (Recommended)" in whole and "cheap (Recommended)" in redacted


def test_each_has_its_own_baseline(digline, targets, server):
    targets(one=1, two=1, bad=1)
    digline("run", "suite.py"), digline("promote")
    assert len(list(Path(".digline/default/baselines").glob("*.json"))) == 3
    assert digline("run", "suite.py", "--compare").code == 0
    server.answer = lambda got: chat("yes" if got.json["model"] == "one" else "no")
    result = digline("run", "suite.py", "--compare", "--json")
    assert [entry["comparison"]["status"] for entry in result.json["targets"]] == ["not worse", "worse", "not worse"]
    assert result.code == digline("compare").code == 1
    assert digline("run", "suite.py", "--compare", "--target", "one").code == 0


def test_diff_ends_with_the_ranking_since_it_never_gates(digline, targets):
    targets(good=1, bad=1)
    assert "Failed" in digline("run", "suite.py").out
    result = digline("diff")
    assert result.code == 0 and "Failed" not in result.out and ": good is better than" in result.out.splitlines()[-1]


def test_target_picks_some_and_runs_of_different_days_can_be_set_side_by_side(digline, targets, server):
    targets(good=1, bad=1)
    assert "Did you mean 'good'" in digline("run", "suite.py", "--target", "god").err and not server.received
    first, second = (digline("run", "suite.py", "--target", name, "--json").json for name in ("good", "bad"))
    assert calls(server) == {"good": 20, "bad": 20}
    result = digline("diff", second["targets"][0]["run"], first["targets"][0]["run"], "--json")
    assert (result.code, result.json["contrasts"][0]["first"], result.json["contrasts"][0]["decided"]) == (
        0,
        "good",
        True,
    )


@pytest.mark.parametrize("concurrency", [1, 16, 64])
def test_equal_targets_get_equal_shares_of_the_cost_limit(digline, targets, server, concurrency):
    targets(size=100, a=1, b=1, c=1)
    result = digline("run", "suite.py", "--max-cost", 0.3, "--concurrency", concurrency)
    assert (result.code, calls(server)) == (2, {"a": 10, "b": 10, "c": 10})
    assert digline("run", "suite.py", "--resume").code == 0 and calls(server) == {"a": 100, "b": 100, "c": 100}


@pytest.mark.parametrize("order", ["dear other free", "free dear other", "dear free other"])
def test_what_a_cheap_target_leaves_is_shared_whatever_the_order(digline, targets, server, order):
    targets(**{name: 0 if name == "free" else 1 for name in order.split()})
    digline("run", "suite.py", "--max-cost", 0.3)
    assert calls(server) == {"dear": 15, "other": 15, "free": 20}


@pytest.mark.parametrize("cents", range(5, 13))
def test_rounding_in_the_sum_of_costs_buys_no_further_call(digline, targets, server, cents):
    targets(only=1)
    digline("run", "suite.py", "--max-cost", cents / 100)
    assert calls(server) == {"only": cents}


def test_a_limit_that_covers_everything_stops_nobody(digline, targets, server):
    targets(dear=4, cheap=1)
    result = digline("run", "suite.py", "--max-cost", 1.01, "--json")
    assert (result.code, calls(server)) == (0, {"dear": 20, "cheap": 20})
    assert [entry["cost"]["target"]["usd"] for entry in result.json["targets"]] == [0.8, 0.2]


def test_resuming_one_target_after_the_key_changed_never_mixes_two_keys(digline, server):
    def pack(accepted):
        rows = [f"q{number},Is {number} big?,yes|no,{accepted}" for number in range(30)]
        Path("pack.csv").write_text("\n".join(["name,question,options,accepted", *rows]))

    server.answer = lambda got: chat("yes")
    one, two = (["--target", f"openai+text:{name}@{server.url}/v1"] for name in ("one", "two"))
    pack("yes")
    before = digline("audit", "pack.csv", *one, *two, "--json").json
    pack("no")
    after = digline("audit", "pack.csv", *two, "--resume", "--json").json
    assert len(server.received) == 60 and [entry["accuracy"] for entry in after["targets"]] == [0]
    assert [entry["accuracy"] for entry in digline("diff", before["audit"], "--json").json["targets"]] == [1, 1]
    assert digline("diff", before["targets"][0]["run"], after["audit"]).code == 64


def test_rejudging_and_failed_cover_every_target(digline, targets, server):
    targets(size=3, good=1, bad=1)
    digline("run", "suite.py")
    Path("suite.py").write_text(Path("suite.py").read_text().replace('Contains("yes")', 'Contains("no")'))
    result = digline("rejudge", "--json")
    assert [entry["status"] for entry in result.json["targets"]] == ["fail", "pass"] and len(server.received) == 6
    assert len(digline("run", "suite.py", "--failed", "--limit", 2, "--json").json["targets"]) == 2
    assert calls(server) == {"good": 5, "bad": 5}


def test_equal_numbers_of_cache_hits_are_not_given_as_the_total(digline, targets):
    targets(size=3, dear=2, cheap=1)
    digline("run", "suite.py", "--cache")
    out = digline("run", "suite.py", "--cache").out
    assert "dear: 3 cache hits" in out and "cheap: 3 cache hits" in out


def test_one_named_target_has_its_failed_cases_shown(digline, targets):
    targets(size=2, good=1, bad=1)
    out = digline("run", "suite.py", "--target", "bad").out
    assert "c0" in out and "c1" in out


def test_the_ranking_comes_before_the_recommendation(digline, targets):
    targets(size=40, dear=5, cheap=2, bad=1)
    out = " ".join(digline("run", "suite.py").out.split())
    assert out.index("are tied") < out.index("good enough is cheap")


@pytest.mark.parametrize("chosen", [["--target", "one"], []])
def test_at_the_cost_limit_the_rest_is_not_run_and_the_advice_is_to_raise_it(digline, targets, chosen):
    targets(size=4, one=1, two=1)
    out = " ".join(digline("run", "suite.py", *chosen, "--max-cost", 0.02, "--concurrency", 1).out.split())
    assert "raise --max-cost" in out and " not run" in out and "Not run" in out
    assert "Errors" not in out and "could not be judged" not in out
