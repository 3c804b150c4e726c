from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from digline.analysis import compare
from digline.analysis.stats.intervals import Clusters
from digline.analysis.stats.two_samples import lower_mean
from digline.core import Accuracy, Recall, redact
from scored_runs import positives, run_of


def day(name, rows, cluster=1, **options):
    """A run whose cases no other day has."""
    run = run_of(rows, **options)
    results = [
        replace(result, case_id=f"{name}{number}", cluster=f"{name}{number // cluster}" if cluster > 1 else None)
        for number, result in enumerate(run.results)
    ]
    return replace(run, results=results)


def passing(passed, size):
    return [[0]] * (size - passed) + [[1]] * passed


def singly(values):
    return Clusters.by_name((str(number), value) for number, value in enumerate(values))


def test_passes_and_failures_get_fishers_test():
    before, after = (singly(n < passed for n in range(size)) for passed, size in ((2700, 3000), (170, 200)))
    assert lower_mean(before, after).p == pytest.approx(stats.fisher_exact([[170, 30], [2700, 300]], "less").pvalue)


@pytest.mark.parametrize("sizes", [(12, 30), (600, 15), (15, 600)])
def test_scores_get_a_permutation_test(sizes):
    rng = np.random.default_rng(0)
    before, after = rng.beta(5, 1, sizes[0]), rng.beta(3, 1, sizes[1])
    expected = stats.permutation_test(
        (after, before), lambda a, b, axis: a.mean(axis) - b.mean(axis), alternative="less", random_state=1
    )
    assert lower_mean(singly(before), singly(after)).p == pytest.approx(expected.pvalue, abs=0.015)


def test_different_cases_are_compared_by_their_rates():
    yesterday = redact(day("y", passing(190, 200)))
    worse, same = day("t", passing(120, 150)), day("t", passing(140, 150))
    (shift,) = compare(worse, yesterday, unpaired=True).regressions
    assert (shift.before, shift.after, len(shift.cases)) == (0.95, 0.8, 30)
    found = compare(same, yesterday, unpaired=True)
    assert (found.status, found.compared, found.changes) == ("not worse", 150, [])
    assert "--unpaired" in compare(same, yesterday).gaps[-1]


def test_lower_scores_count_though_every_case_passes():
    before, after = ([[mean + n / 1000] for n in range(40)] for mean in (0.9, 0.8))
    assert compare(day("t", after), day("y", before), unpaired=True).status == "worse"
    assert compare(day("t", before), day("y", after), unpaired=True).status == "not worse"


@pytest.mark.parametrize("options", [{"cluster": 20}, {"samples": 20}])
def test_one_bad_document_or_one_bad_case_is_one_observation(options):
    def run(name, bad):
        if "samples" in options:
            return day(name, [[0] * 20] * bad + [[1] * 20] * (5 - bad))
        return day(name, passing(100 - 20 * bad, 100), cluster=20)

    assert compare(run("t", 1), run("y", 0), unpaired=True).status == "not worse"
    assert compare(run("t", 5), run("y", 0), unpaired=True).status == "worse"


def test_more_samples_alone_are_not_worse():
    once = day("y", passing(200, 300), threshold=1)
    assert compare(day("t", [[1, 1, 0]] * 300, threshold=1), once, unpaired=True).status == "not worse"


def test_errors_a_lost_assertion_and_strict_failures_still_count():
    yesterday = day("y", passing(50, 50))
    assert compare(day("t", [[None], [1]]), yesterday, unpaired=True).status == "incomplete"
    assert compare(day("t", [[("ungraded",)]]), yesterday, unpaired=True).status == "incomplete"
    assert compare(day("t", passing(49, 50), strict=True), yesterday, unpaired=True).status == "worse"


def test_run_level_assertions_are_tested_on_the_cases_that_they_count():
    def run(name, missed, kind):
        rows = [[0]] * missed + [[1]] * (30 - missed) + passing(300 + missed, 400)
        return day(name, rows, fields=positives(30), whole=[kind("score", threshold=0.76)])

    found = compare(run("t", 14, Recall), run("y", 0, Recall), unpaired=True)
    assert [shift.assertion for shift in found.regressions] == ["recall"]
    whole = [Accuracy("score", threshold=0.8)]
    found = compare(day("t", passing(79, 100), whole=whole), day("y", passing(81, 100), whole=whole), unpaired=True)
    assert (found.status, [shift.assertion for shift in found.within_noise]) == ("not worse", ["accuracy"])
