import random
import re
import runpy
from pathlib import Path

import pytest

from digline.analysis import compare
from digline.core import (
    Accuracy,
    Answer,
    BrierScore,
    Case,
    Check,
    ChoiceMatch,
    Decision,
    InputError,
    Response,
    Suite,
    redact,
)
from digline.run import execute

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "bench" / "gate.py"))


def scored(*cases, whole=(), **limits):
    """A run whose cases have these scores, or these lists of repeats."""
    repeats = {f"c{n}": list(item) if isinstance(item, list) else [item] for n, item in enumerate(cases)}
    check = Check(lambda response, case: float(response.output), name="score", **{"threshold": 0.5, **limits})
    suite = Suite("s", [Case(name) for name in repeats], [check], samples=len(repeats["c0"]), run_assertions=whole)
    return execute(suite, lambda case: repr(repeats[case.id].pop()))


rate = SIMULATION["called_worse"]
UNCHANGED = [name for name in SIMULATION["SCENARIOS"] if "unchanged" in name and "margin" not in name]


def drawn(design):
    return SIMULATION["run"](design, SIMULATION["drawn"](design))


@pytest.mark.parametrize("scenario", [name for name in UNCHANGED if not re.search("[2-5]00", name)])
def test_an_unchanged_suite_is_seldom_called_worse(scenario):
    assert rate(scenario, 60) <= 0.1


@pytest.mark.parametrize("scenario", [name for name in UNCHANGED if re.search("[2-5]00", name)])
def test_nor_is_a_large_one(scenario):
    assert rate(scenario, 12) <= 0.17


@pytest.mark.parametrize("words", ["rare errors", "own checks, noise", "by group", "clusters of 5"])
def test_the_simulation_makes_the_runs_that_execute_does(words):
    design, _ = SIMULATION["SCENARIOS"][next(name for name in UNCHANGED if words in name)](random.Random(1))
    scores = SIMULATION["drawn"](design)

    def gist(run):
        verdicts = [*run.verdicts, *(verdict for result in run.results for verdict in result.verdicts)]
        return [(item.name, item.status, item.score, item.samples, item.errored) for item in verdicts]

    assert gist(SIMULATION["run"](design, scores)) == gist(SIMULATION["executed"](design, scores))


def test_the_false_alarm_rate_is_adjustable():
    scenario = "3 samples: unchanged, 10 cases, noise 0.04"
    assert rate(scenario, 300, false_alarm_rate=0.005) <= 0.01 < 0.1 <= rate(scenario, 300, false_alarm_rate=0.3) <= 0.3
    with pytest.raises(InputError):
        compare(scored(1), scored(1), false_alarm_rate=5)


@pytest.mark.parametrize(
    "scenario", [name for name in SIMULATION["SCENARIOS"] if "unchanged" not in name and "margin" not in name]
)
def test_a_real_drop_is_caught(scenario):
    assert rate(scenario, 20) >= 0.85


def test_the_stated_detectable_drop_is_caught_four_times_in_five():
    before, _ = SIMULATION["scores"](random.Random(0), 50)
    stated = [compare(drawn(before), drawn(before)).sensitivity[0] for _ in range(20)]
    mean, one_case = (sum(getattr(item, name) for item in stated) / 20 for name in ("mean", "one_case"))
    for drop in (lambda n: mean, lambda n: one_case * (n == 0)):
        pairs = (SIMULATION["scores"](random.Random(seed), 50, drop) for seed in range(100))
        assert 70 <= sum(compare(drawn(new), drawn(old)).has_regressions for old, new in pairs) <= 95


@pytest.mark.parametrize("repeats", [2, 3, 5])
@pytest.mark.parametrize("size", [1, 20])
def test_one_steady_check_that_broke_is_a_regression(repeats, size):
    steady = [[1] * repeats] * size
    (shift,) = compare(scored([0] * repeats, *steady[1:]), scored(*steady)).regressions
    assert (shift.case_id, shift.before, shift.after) == ("c0", 1, 0)


def test_a_broken_check_is_found_beside_a_few_flaky_ones():
    rest = [[1, 1, 0]] * 3 + [[1, 1, 1]] * 16
    assert compare(scored([0, 0, 0], *rest), scored([1, 1, 1], *rest)).has_regressions


def test_a_stored_case_that_went_from_always_passing_to_always_failing_is_never_a_pass():
    trials_of = SIMULATION["trials_of"]
    dead = trials_of("3 samples: one of 100 cases dead, a tenth flaky", 30, asks_again=False)
    assert {trial.status for trial in dead} == {"worse", "incomplete"}
    unchanged = trials_of("3 samples: unchanged, 100 cases, a tenth flaky", 60, asks_again=False)
    assert sum(trial.status == "not worse" for trial in unchanged) >= 51


def test_the_gap_names_a_case_that_flaky_ones_leave_undecided():
    before, after = [[1, 1, 0], [1, 0, 0]] * 3, [[1, 0, 0], [1, 1, 0]] * 3
    found = compare(scored([0, 0, 0], *after), redact(scored([1, 1, 1], *before)))
    assert (found.status, found.unconfirmed) == ("incomplete", ["c0"]) and "whether c0 broke" in found.gaps[0]
    assert compare(scored([0, 0, 0], *after), scored([1, 1, 0], *before)).status == "not worse"


@pytest.mark.parametrize(
    ("whole", "broken", "status", "cases"),
    [
        (("Recall", 0.8, False), 8, "worse", 400),
        (("Accuracy", 0.5, True), 0, "not worse", 400),
        (("Accuracy", 0.99, False), 8, "worse", 400),
        (("Accuracy", 0.5, False), 0, "not worse", 32),
    ],
)
def test_a_margin_clears_no_run_level_assertion_that_it_does_not_measure(whole, broken, status, cases):
    options = {"positives": 8, "whole": ((SIMULATION[whole[0]], *whole[1:]),), "samples": 1, "margin": 0.2}
    trial = SIMULATION["gated"](*SIMULATION["checks"](random.Random(0), 400, 1, broken=broken, **options))
    assert (trial.status, trial.cases) == (status, cases)


def test_with_repeats_tolerance_plays_no_part_and_a_flip_within_noise_is_shown():
    assert compare(scored([0.8] * 3, tolerance=0.5), scored([0.9] * 3, tolerance=0.5)).has_regressions
    found = compare(scored([0.4, 0.55, 0.5], [0.7, 0.9, 0.8]), scored([0.45, 0.6, 0.5], [0.9, 0.7, 0.8]))
    assert (found.status, [shift.case_id for shift in found.within_noise]) == ("not worse", ["c0"])


@pytest.mark.parametrize(
    ("before", "after", "worse"),
    [(0.9, 0.85, False), (0.9, 0.84, True), (0.5, 0.49, True), (0.3, 0.2, True), (0.2, 0.9, False)],
)
def test_without_repeats_a_flip_or_a_drop_beyond_tolerance_is_a_regression(before, after, worse):
    assert compare(scored(after, tolerance=0.05), redact(scored(before, tolerance=0.05))).has_regressions is worse


def test_vanished_cases_and_assertions_are_no_regression_and_no_green():
    whole = [Accuracy("score", threshold=0.5)]
    for found in (compare(scored(1), scored(1, 1)), compare(scored(1), scored(1, whole=whole))):
        assert (found.has_regressions, found.status) == (False, "incomplete")


@pytest.mark.parametrize("samples", [1, 3])
def test_calibration_can_regress_while_every_answer_stays_right(samples):
    def run(chance):
        cases = [Case(f"c{n}", decision=Decision("?", {"a": None, "b": None}, ["a"])) for n in range(4)]
        suite = Suite("s", cases, [ChoiceMatch()], samples=samples, run_assertions=[BrierScore(0.5)])
        return execute(suite, lambda case: Response("a", decision=Answer("a", {"a": chance, "b": 1 - chance})))

    assert [shift.assertion for shift in compare(run(0.7), run(0.95)).regressions] == ["brier_score"]
    assert not compare(run(0.95), run(0.7)).has_regressions


def test_a_steady_break_is_found_however_many_assertions_share_the_rate():
    def run(first):
        def check(name):
            marks = {f"c{n}": [1, 1, 0] if n in (1, 2) else [1, 1, 1] for n in range(20)}
            marks["c0"] = [first if name == "a" else 1] * 3
            return Check(lambda response, case: marks[case.id].pop(), name=name, threshold=0.6)

        cases = [Case(f"c{n}") for n in range(20)]
        return execute(Suite("s", cases, [check(name) for name in "abc"], samples=3), lambda case: "")

    assert [(shift.assertion, shift.case_id) for shift in compare(run(0), run(1)).regressions] == [("a", "c0")]


def test_a_move_between_two_marks_that_the_judge_wavers_between_is_noise():
    rest = [[1, 1, 0.9]] * 30 + [[1, 0.6, 1]]
    assert not compare(scored([0.6] * 3, *rest), scored([1] * 3, *rest)).has_regressions
    assert compare(scored([0.6] * 3, *rest[:-1]), scored([1] * 3, *rest[:-1])).has_regressions


@pytest.mark.parametrize(
    "scenario",
    [
        "1 sample: unchanged, 50 cases, chances from Beta(0.6, 0.25)",
        "1 sample: unchanged, 50 cases, a judge's scores with noise 0.1",
        "1 sample: one of 50 cases dead, a tenth flaky, a tenth failing",
        "3 samples: one of 50 checks broke, the rest at 0.97",
    ],
)
def test_the_simulation_asks_what_a_real_run_asks_and_finds_the_same(scenario):
    trials_of = SIMULATION["trials_of"]
    assert trials_of(scenario, 3) == trials_of(scenario, 3, gate=SIMULATION["really_gated"])


def test_a_quiet_suite_costs_little_more_than_one_call_a_case():
    trials = SIMULATION["trials_of"]("1 sample: unchanged, 50 cases, a tenth flaky", 50)
    assert 1 < sum(trial.calls for trial in trials) / 2500 <= 1.1


def test_a_margin_seldom_clears_a_fall_of_its_own_size():
    def cleared(dead):
        pairs = (SIMULATION["mixed"](random.Random(seed), 400, dead=dead, margin=0.1) for seed in range(40))
        return sum(trial.status == "not worse" for trial in (SIMULATION["gated"](*pair) for pair in pairs))

    assert cleared(40) <= 2 and cleared(0) >= 37


def test_one_dead_case_among_many_that_always_fail_costs_a_bounded_number_of_calls():
    trial = SIMULATION["gated"](*SIMULATION["mixed"](random.Random(0), 3000, failing_share=0.4, dead=1))
    assert trial.status == "worse" and trial.calls < 3000 + 1100


@pytest.mark.parametrize("size", [1, 2000])
def test_stored_runs_with_one_broken_case_are_worse_and_unconfirmed(size):
    found = compare(scored(0, *[1] * (size - 1)), redact(scored(*[1] * size)))
    assert (found.status, found.unconfirmed) == ("worse", ["c0"])


def test_without_repeats_a_mean_must_fall_by_a_fifth_of_its_tolerance():
    baseline = scored(*[0.8] * 20, tolerance=0.05)
    assert compare(scored(*[0.755] * 20, tolerance=0.05), baseline).status == "worse"
    assert compare(scored(*[0.795] * 20, tolerance=0.05), baseline).status == "not worse"
