import json
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics
from statsmodels.stats.inter_rater import cohens_kappa

from digline.analysis import agreement
from digline.core import InputError

RECORDED = Path(__file__).parents[3] / "shared" / "data" / "llmbar_285_recorded_judges.jsonl"
PUBLISHED = {
    "GPT-4": [95.5, 86.4, 77.7, 80.4],
    "ChatGPT": [81.5, 26.6, 41.5, 34.8],
    "LLaMA2": [80.5, 30.4, 56.4, 37.0],
}


def judged(rng, size, good, sensitivity, specificity):
    truth = rng.random(size) < good
    return np.where(truth, rng.random(size) < sensitivity, rng.random(size) > specificity), truth


def test_a_judge_that_never_varies_has_a_kappa_with_no_known_interval():
    kappa = agreement([(True, True)] * 30 + [(True, False)] * 7).kappa
    assert (kappa.value, kappa.low, kappa.high) == (0, -1, 1)


def test_the_figures_match_scikit_learn_and_statsmodels():
    judge, person = judged(np.random.default_rng(0), 150, 0.6, 0.9, 0.7)
    found = agreement(zip(judge, person, strict=True))
    kappa = cohens_kappa(metrics.confusion_matrix(judge, person))
    assert (found.kappa.value, found.kappa.low, found.kappa.high) == pytest.approx(
        (kappa.kappa, kappa.kappa_low, kappa.kappa_upp)
    )
    assert found.sensitivity.value == pytest.approx(metrics.recall_score(person, judge))
    assert found.specificity.value == pytest.approx(metrics.recall_score(person, judge, pos_label=False))
    assert not found.warnings


@pytest.mark.parametrize("labels", [50, 200])
@pytest.mark.parametrize(
    "rates", [(0.6, 0.95, 0.5), (0.85, 0.7, 0.95), (0.3, 0.9, 0.7)], ids=["lenient", "harsh", "rare"]
)
def test_the_corrected_pass_rate_covers_the_truth(labels, rates):
    rng, covered, naive = np.random.default_rng(1), 0, 0
    for _ in range(1000):
        judge, person = judged(rng, 1000, *rates)
        found = agreement(zip(judge[:labels], person[:labels], strict=True), passed=judge.sum(), judged=1000)
        covered += found.corrected_pass_rate.low <= rates[0] <= found.corrected_pass_rate.high
        naive += found.corrected_pass_rate.low <= found.judged_pass_rate <= found.corrected_pass_rate.high
    assert covered >= 930 and naive < 500


def test_labels_of_one_kind_say_nothing_of_the_other():
    found = agreement([(True, True)] * 40, passed=50, judged=100)
    assert (found.kappa, found.specificity, found.corrected_pass_rate) == (None, None, None)
    assert "Too few labels say fail" in found.warnings[0]


@pytest.mark.skipif(not RECORDED.exists(), reason="LLMBar's recorded verdicts are not here")
@pytest.mark.parametrize("judge", PUBLISHED)
def test_llmbars_published_accuracies_are_reproduced(judge):
    rows = [json.loads(line) for line in RECORDED.read_text().splitlines()]
    pairs = {subset: [] for subset in ("Natural", "GPTInst", "GPTOut", "Manual")}
    for row in rows:
        first_is_better = row["label"] == 1
        for order in row["results"][f"{judge}/Vanilla"][0].values():
            said = {"1": True, "2": False}.get(order.get("winner"), not first_is_better)  # No winner counts as wrong.
            pairs[row["_subset"].rpartition("/")[2]].append((said, first_is_better))
    assert [round(100 * agreement(found).agreement.value, 1) for found in pairs.values()] == PUBLISHED[judge]


def with_scores(scores, person, threshold=0.5):
    return agreement(zip(np.array(scores) >= threshold, person, strict=True), scores=scores)


def test_a_judge_that_does_worse_than_the_commonest_label_is_told_so():
    judge, person = judged(np.random.default_rng(0), 400, 0.9, 0.8, 0.8)
    found = agreement(zip(judge, person, strict=True))
    assert (found.commonest_label, found.majority) == ("pass", person.mean())
    assert "Always saying pass" in found.warnings[0]


def test_the_best_threshold_is_the_best_of_all_and_ignores_the_order():
    rng = np.random.default_rng(0)
    person = rng.random(200) < 0.5
    scores = np.clip(rng.normal(np.where(person, 0.85, 0.65), 0.07), 0, 1).round(2)
    best = with_scores(scores, person).best_threshold
    assert np.mean((scores >= best.threshold) == person) == max(np.mean((scores >= cut) == person) for cut in scores)
    assert 0.7 < best.threshold < 0.8 and best.agreement.value > 0.85
    assert with_scores(scores[::-1], person[::-1]).best_threshold == best


def test_cross_validation_does_not_flatter_a_judge_that_guesses():
    rng, stated, fitted = np.random.default_rng(0), [], []
    for _ in range(200):
        scores, person = rng.random(40), rng.random(40) < 0.5
        best = with_scores(scores, person).best_threshold
        stated.append(best.agreement.value), fitted.append(np.mean((scores >= best.threshold) == person))
    assert np.mean(stated) == pytest.approx(0.5, abs=0.03) and np.mean(fitted) > 0.58


@pytest.mark.parametrize("scores", [[0, 0, 1, 1], [1, 1, 0, 0], [0, 1e-6, 0, 1]])
def test_a_suggested_threshold_is_one_that_an_assertion_takes(scores):
    assert 0 < with_scores(scores, [False, True, True, True]).best_threshold.threshold <= 1


def test_scores_that_are_all_alike_suggest_nothing_and_too_few_are_refused():
    assert with_scores([1, 1], [True, False]).best_threshold is None
    with pytest.raises(InputError, match="1 scores for 2 pairs"):
        agreement([(True, True)] * 2, scores=[1])
