"""Runs side by side: the figures, the paired tests against scipy, and false winners by simulation."""

import io
import json
from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest
from rich.console import Console
from scipy import stats

from digline.analysis import diff
from digline.analysis.ranking import leaderboard
from digline.core import Case, CaseResult, Contains, Equals, InputError, Response, Run, Suite, Verdict, redact
from digline.core.values import Actor, FurtherAnswer, PerimeterRecord, Rule
from digline.report import to_json, to_terminal
from digline.run import execute
from digline.workspace import Runs

CASES = [Case(f"c{n}", {"n": n}, "yes") for n in range(60)]


def answering(name, right, cost=None, errors=(), cases=CASES, assertions=None):
    def target(case):
        if case.vars["n"] in errors:
            raise OSError("down")
        return Response("yes" if case.vars["n"] < right else "no", cost_usd=cost, latency_ms=10 + case.vars["n"])

    return replace(execute(Suite("s", cases, assertions or [Equals()]), target), spec=name)


def scoring(name, *columns, cluster=lambda n: None, rule=None):
    rules = tuple(rule or Rule(f"a{n}", "LlmRubric", 0.5) for n in range(len(columns)))
    results = [
        CaseResult(
            f"c{n}",
            tuple(Verdict("pass" if x >= 0.5 else "fail", x, name=r.name) for r, x in zip(rules, row, strict=True)),
            cluster=cluster(n),
        )
        for n, row in enumerate(np.transpose(columns).tolist())
    ]
    return Run(suite="s", spec=name, assertions=rules, results=results)


def priced(run, cost):
    return replace(run, results=[replace(item, responses=(Response("", cost_usd=cost),)) for item in run.results])


def passing(name, passes, cost=0.001):
    """A run with a check for each of `passes`, which has the numbers of the cases that pass it."""
    return priced(scoring(name, *([float(n in own) for n in range(60)] for own in passes)), cost)


def printed(found):
    console = Console(file=io.StringIO(), width=200)
    for item in to_terminal(found, verbose=True):
        console.print(item)
    return console.file.getvalue()


def test_the_cheapest_is_recommended_with_a_bound_on_how_much_worse_it_can_be():
    found = diff(answering("poor", 20, 0.001), answering("thrifty", 54, 0.002), answering("dear", 55, 0.02))
    assert (found.best, found.contenders, found.cheapest) == ("dear", ["dear", "thrifty"], "thrifty")
    assert [(item.first, item.second, item.assertion, item.decided) for item in found.contrasts] == [
        ("thrifty", "poor", "equals", True),
        ("dear", "poor", "equals", True),
        ("dear", "thrifty", "equals", False),
    ]
    data = json.loads(json.dumps(to_json(found)))
    poor = data["targets"][0]
    interval = stats.binomtest(20, 60).proportion_ci(method="wilson")
    assert (poor["target"], poor["status"], poor["passed"]) == ("poor", "fail", 20)
    assert [poor["score"], *poor["pass_rate_interval"], poor["cost_usd"]] == pytest.approx([1 / 3, *interval, 0.06])
    assert data["contrasts"][0]["p_corrected"] == pytest.approx(2 * stats.binomtest(0, 34).pvalue)
    # With losses alone the bound is Wilson's, one-sided and with a continuity correction.
    bound = stats.binomtest(1, 60, alternative="less").proportion_ci(method="wilsoncc").high
    assert (
        data["worse_by_at_most"]["thrifty"] == pytest.approx(bound, rel=0.01)
        and "at most 8.4 points" in data["summary"]
    )


def test_a_few_cases_on_which_all_agree_recommend_nothing():
    found = diff(*(answering(name, 60, cost, cases=CASES[:20]) for name, cost in (("dear", 0.1), ("cheap", 0.01))))
    assert (found.contenders, found.cheapest) == (["dear", "cheap"], None)


def test_57_percent_is_not_recommended_beside_85_for_want_of_a_verdict():
    passes = {"dear": range(51), "cheap": range(26, 60), **{f"other{n}": range(n, 42 + n) for n in range(4)}}
    costs = {"cheap": 0.001, "dear": 0.1}
    found = diff(*(passing(name, [cases], costs.get(name, 0.2)) for name, cases in passes.items()))
    assert "cheap" in found.contenders and found.cheapest != "cheap" and found.worse_by_at_most["cheap"] > 0.4


def test_failing_a_few_cases_on_each_of_four_checks_is_a_loss_on_the_pass_rate():
    every = set(range(60))
    cheap = passing("cheap", [every - set(range(9 * n, 9 * n + 9)) for n in range(4)], 0.001)
    others = [passing(f"other{n}", [every - {40 + n, 50 + n}] * 4, 0.02) for n in range(4)]
    found = diff(passing("perfect", [every] * 4, 0.05), cheap, *others)
    assert [item.passed for item in found.targets[:2]] == [60, 24]
    assert {item.assertion for item in found.contrasts if item.decided} == {"(all)"}
    assert "cheap" not in (*found.contenders, found.cheapest)
    assert "It is better than cheap" in to_json(found)["summary"]


def test_losing_to_any_target_counts():
    found = diff(passing("top", [range(10, 60)], 0.3), passing("next", [range(49)], 0.2), passing("cheap", [range(39)]))
    assert [(item.first, item.second) for item in found.contrasts if item.decided] == [("next", "cheap")]
    assert found.contenders == ["top", "next"]


def test_targets_that_are_each_better_at_something_are_not_recommended():
    found = diff(passing("a", [range(60), range(40)], 0.2), passing("b", [range(40), range(60)], 0.1))
    assert (found.contenders, found.cheapest) == (["a", "b"], None)
    assert "On a0, a is better than b. On a1, b is better than a." in to_json(found)["summary"]


def test_a_target_that_is_15_points_worse_is_seldom_recommended_and_an_equal_one_often():
    rng, picks = np.random.default_rng(2), {0.15: [], 0: []}
    for gap, found in picks.items():
        for _ in range(30):
            ease = rng.beta(1.7, 0.3, 200)
            chances = [ease * (1 - gap / 0.85), ease, ease]
            columns = [rng.random((2, 200)) < chance**0.5 for chance in chances]
            runs = [priced(scoring(str(n), *own.astype(float)), n + 1) for n, own in enumerate(columns)]
            found.append(diff(*runs).cheapest)
    assert picks[0.15].count("0") <= 1 and picks[0].count("0") >= 15


def test_an_unknown_cost_could_be_the_lowest_so_nothing_is_recommended():
    found = diff(answering("unpriced", 55), answering("priced", 55, 0.5))
    assert found.cheapest is None and "The cost of unpriced is unknown" in printed(found)
    assert diff(answering("a", 55), answering("b", 55)).cheapest is None


def test_redaction_after_cache_hits_does_not_recommend_a_dearer_target():
    runs = [replace(answering("cheap", 60, 0.001), cache_hits=60), answering("dear", 60, 0.042)]
    assert (diff(*runs).cheapest, diff(*map(redact, runs)).cheapest) == ("cheap", "cheap")


def test_a_target_gains_nothing_by_erroring_on_the_hard_cases():
    found = diff(answering("shy", 60, 0.001, errors=range(20, 60)), answering("steady", 45, 0.002))
    assert (found.best, found.cheapest, found.unreliable) == ("steady", None, ["shy"])
    assert found.targets[0].cost_per_answer_usd == pytest.approx(0.001)
    assert (found.contrasts[0].first, found.contrasts[0].decided) == ("steady", False)


def stopped_after(run, cases):
    """`run` with its last check not run on the later cases."""
    unasked = Verdict("error", name=run.assertions[-1].name, not_run=True)
    rest = [replace(item, verdicts=(*item.verdicts[:-1], unasked)) for item in run.results[cases:]]
    return replace(run, results=[*run.results[:cases], *rest], stopped="The cost limit was reached.")


@pytest.mark.parametrize("checks", [1, 2])
@pytest.mark.parametrize("errors", ["exclude", "wrong"])
def test_a_case_that_was_not_run_is_not_wrong_and_a_stop_recommends_nothing(checks, errors):
    big = stopped_after(passing("big", [range(60)] * checks, 0.01), 40)
    runs = [big, passing("mid", [range(39)] * checks, 0.002), passing("small", [range(39)] * checks)]
    found = diff(*runs, errors=errors)
    assert (found.cases, found.best, found.cheapest, found.worse_by_at_most) == (40, "big", None, {})
    assert [(item.kind, len(item.names)) for item in found.caveats] == [("skipped_by_some", 20)]
    assert "None is recommended until every run has finished." in to_json(found)["summary"]
    first = leaderboard(runs).places[0].figures
    assert (first.target, first.on_all.accuracy.value) == ("big", 1)


@pytest.mark.parametrize("errors", [range(25), range(60)])
def test_the_bound_holds_against_a_target_with_many_errors(errors):
    found = diff(answering("big", 60, 0.01, errors), answering("mid", 40, 0.002), answering("small", 40, 0.001))
    assert (found.unreliable, found.cheapest) == (["big"], None) and found.worse_by_at_most["small"] > 0.5


@pytest.mark.parametrize("fault", ["case", "further", "whole run", "perimeter"])
def test_a_strict_failure_or_a_breach_is_never_recommended(fault):
    rule, failure = Rule("no_leak", "NoLeak", 1.0, strict=True), Verdict("fail", name="no_leak")
    clean = priced(scoring("clean", [1] * 200, rule=rule), 0.01)
    cheap = priced(scoring("cheap", [fault != "case"] + [1] * 199, rule=rule), 0.001)
    changes = {
        "further": {"further": (FurtherAnswer("c1", (failure,)),)},
        "whole run": {"run_assertions": (rule,), "verdicts": (failure,)},
        "perimeter": {"perimeter": PerimeterRecord(allowed=(), blocked=("example.com:443",))},
    }
    runs = [replace(cheap, **changes.get(fault, {})), clean]
    for found in (diff(*runs), diff(*map(redact, runs))):
        assert found.disqualified == ["cheap"] and "cheap" not in found.worse_by_at_most
    assert diff(*runs).cheapest == "clean"
    why = "A breach of the perimeter" if fault == "perimeter" else "A failed strict check (no_leak)"
    assert f"{why} rules out cheap." in to_json(diff(*runs))["summary"]


def test_a_lead_must_hold_with_the_leaders_errors_counted_against_it_and_the_sentence_says_so():
    assert diff(answering("a", 60), answering("b", 49)).contrasts[0].decided
    found = diff(answering("a", 60, errors=range(10)), answering("b", 49))
    (item,) = found.contrasts
    assert (item.first, item.errors, item.decided, item.questions_needed) == ("a", (10, 0), False, None)
    assert (item.p, item.p_with_errors) == pytest.approx((stats.binomtest(0, 11).pvalue, 1))
    assert to_json(found)["contrasts"][0]["summary"] == (
        "a is ahead of b by 22 points on the 50 cases graded for both (p = 0.00098). That is no win, since the lead "
        "does not hold with its errors counted against it. --resume asks those again."
    )


def test_with_samples_an_answer_must_pass_every_check():
    answers = cycle(["a", "b", "ab", "ab"])
    suite = Suite("s", CASES[:5], [Contains("a", name="a"), Contains("b", name="b")], samples=4)
    run = execute(suite, lambda case: next(answers), concurrency=1)
    for (item,) in (diff(run).targets, diff(redact(run)).targets):
        assert (item.pass_rate.value, [own.pass_rate.value for own in item.assertions]) == (0.5, [0.75, 0.75])


def test_scores_are_tested_where_every_case_passes():
    rng = np.random.default_rng(1)
    low = rng.uniform(0.6, 0.8, 14)
    high = low + rng.normal(0.06, 0.05, 14)
    (item,) = diff(scoring("low", low), scoring("high", high)).contrasts
    exact = stats.permutation_test([high - low], np.mean, permutation_type="samples", n_resamples=np.inf)
    assert (item.first, item.measure, item.decided) == ("high", "score", True)
    assert item.p_corrected == pytest.approx(2 * exact.pvalue, rel=0.15)
    assert (item.difference.low, item.difference.high) == pytest.approx(
        stats.ttest_rel(high, low).confidence_interval()
    )


def test_clusters_that_any_run_knows_of_are_respected():
    better, worse = [0.9] * 60, [0.2] * 20 + [0.9] * 40
    assert diff(scoring("a", better), scoring("b", worse)).contrasts[0].decided
    assert not diff(scoring("a", better), scoring("b", worse, cluster=lambda n: f"d{n // 10}")).contrasts[0].decided


@pytest.mark.parametrize(("targets", "together", "trials"), [(2, 1, 400), (6, 1, 60), (3, 5, 150)])
def test_identical_targets_seldom_get_a_winner(targets, together, trials):
    rng, winners = np.random.default_rng(5), 0
    for _ in range(trials):
        ease, runs = rng.uniform(0.2, 0.8, 60), []
        for name in range(targets):
            luck = ease + rng.normal(0, 0.2, 60 // together).repeat(together)
            columns = (rng.random(60) < luck).astype(float), np.clip(luck + rng.normal(0, 0.1, 60), 0, 1).round(1)
            runs.append(scoring(str(name), *columns, cluster=lambda n: f"d{n // together}"))
        winners += any(item.decided for item in diff(*runs).contrasts)
    assert winners <= 0.05 * trials


def test_runs_with_another_key_or_no_common_case_are_refused():
    edited = [replace(CASES[0], expected="no"), *CASES[1:]]
    with pytest.raises(InputError, match=r"answer key .* c0"):
        diff(answering("a", 60), answering("b", 60, cases=edited))
    with pytest.raises(InputError, match="answer key"):
        diff(answering("a", 60), redact(answering("b", 60, cases=edited)))
    few = Runs([answering("a", 60, cases=CASES[:5]), answering("b", 60, cases=edited[:5])])
    assert [item.kind for item in diff(*map(redact, few)).caveats] == ["cases_withheld"]
    with pytest.raises(InputError, match=r"answer key .* c0"):
        few.redacted()
    with pytest.raises(InputError, match="no case in common"):
        diff(answering("a", 60, cases=CASES[:30]), answering("b", 60, cases=CASES[30:]))


@pytest.mark.parametrize(
    "change", [{"threshold": 0.9}, {"repeats": 3}, {"settings": "x"}, {"judge": Actor("other")}, {"strict": True}]
)
def test_runs_graded_by_another_rule_are_refused(change):
    rule = Rule("a0", "LlmRubric", 0.5)
    with pytest.raises(InputError, match="a0: the runs differ in its"):
        diff(scoring("a", [1.0], rule=rule), scoring("b", [1.0], rule=replace(rule, **change)))


def test_what_not_every_run_has_is_left_out_and_said():
    one = answering("a", 30, assertions=[Equals(), Contains("y")])
    found = diff(one, answering("b", 30, cases=CASES[29::-1], assertions=[Equals(), Contains("n")]))
    assert [(item.passed, item.graded) for item in found.targets] == [(30, 30)] * 2
    assert [item.assertion for item in found.contrasts] == ["equals"]
    assert "contains is left out" in printed(found) and "30 cases are not in every run" in to_json(found)["summary"]


def test_a_case_that_one_target_skipped_is_not_another_key():
    skipping = [replace(case, suspended="It cannot.") if n >= 40 else case for n, case in enumerate(CASES)]
    found = diff(answering("all", 60), answering("some", 60, cases=skipping))
    assert (found.cases, found.contrasts[0].questions, [item.passed for item in found.targets]) == (40, 40, [40, 40])


def test_redacted_runs_of_one_target_keep_their_figures_and_are_told_apart():
    runs = [replace(answering("same", 30 + n, 0.01), id=f"run{n}") for n in range(2)]
    found, whole = diff(*map(redact, runs)), diff(*runs)
    assert [item.target for item in found.targets] == ["same (run0)", "same (run1)"]
    assert found.contrasts == whole.contrasts
    assert (found.targets[0].cost_per_answer_usd, found.targets[0].latency_median_ms) == (pytest.approx(0.01), None)
    assert diff(redact(replace(runs[0], cache_hits=5, cost_per_answer_usd=None))).targets[0].cost_per_answer_usd is None
