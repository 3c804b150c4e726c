"""Safe thresholds by simulation, temperature scaling against scikit-learn, and cascades."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator

from audit_samples import answering, as_json, printed, questions, sure
from digline.analysis import safe_threshold, thresholds
from digline.analysis.trust.safe_threshold import lowest_safe
from digline.analysis.trust.thresholds import assign_folds
from digline.core import Answer, Case, Decision, Disclosure, InputError, Response, redact


def test_a_thousand_calibrated_answers_come_near_the_ideal_and_seldom_pass_it():
    rng, found = np.random.default_rng(0), []
    for _ in range(400):
        confidences = rng.uniform(0.5, 1, 1000)
        found.append(safe_threshold(confidences, rng.random(1000) < confidences, 0.1) or 1.0)
    assert np.median(found) <= 0.88 and np.mean(np.array(found) < 0.8) <= 0.05


UNSAFE = {
    "spread": lambda rng: rng.uniform(0.5, 1, 400),
    "ties": lambda rng: rng.uniform(0.5, 1, 400).round(1),
    "all equal": lambda rng: np.ones(400),
}


@pytest.mark.parametrize("draw", UNSAFE.values(), ids=UNSAFE)
def test_a_model_that_is_nowhere_safe_seldom_gets_a_threshold(draw):
    rng = np.random.default_rng(1)
    found = [safe_threshold(draw(rng), rng.random(400) >= 0.105, 0.1) for _ in range(600)]
    assert np.mean([item is not None for item in found]) <= 0.05


def test_answers_that_stand_or_fall_together_count_once():
    rng, granted, as_if_independent = np.random.default_rng(2), 0, 0
    for _ in range(300):
        right = (rng.random(40) >= 0.105).repeat(10).tolist()
        granted += lowest_safe([(1.0, mark, n // 10) for n, mark in enumerate(right)], 0.1, 0.95) is not None
        as_if_independent += safe_threshold([1.0] * 400, right, 0.1) is not None
    assert granted <= 15 < as_if_independent


@pytest.mark.parametrize("size", [28, 29, 100, 500])
def test_equal_confidences_get_the_exact_binomial_test(size):
    for wrong in range(size // 10 + 1):
        found = safe_threshold([0.7] * size, [True] * (size - wrong) + [False] * wrong, 0.1)
        assert found == (0.7 if stats.binomtest(wrong, size, 0.1, alternative="less").pvalue <= 0.05 else None)


def test_ties_are_never_split_and_order_plays_no_part():
    confidences, correct = [0.9] * 200 + [0.6] * 200, [True] * 300 + [False] * 100
    assert safe_threshold(confidences, correct, 0.05) == safe_threshold(confidences[::-1], correct[::-1], 0.05) == 0.9


def test_a_few_confident_mistakes_do_not_hide_a_safe_threshold():
    confidences = np.linspace(1, 0.5, 1000)
    assert safe_threshold(confidences, np.arange(1000) >= 15, 0.05) == 0.5
    assert safe_threshold([], [], 0.05) is safe_threshold([1.0] * 9, [True] * 9, 0.05) is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0.5], [], 0.1), "one for each"),
        (([float("nan")], [True], 0.1), "finite"),
        (([None], [True], 0.1), "finite"),
        (([0.5], ["fail"], 0.1), "True or False"),
        (([0.5], [True], 5), "max_error"),
        (([0.5], [True], 0.1, 95), "confidence"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        safe_threshold(*arguments)


class Logits(ClassifierMixin, BaseEstimator):
    def fit(self, rows, labels):
        self.classes_ = np.unique(labels)
        return self

    def decision_function(self, rows):
        return np.log(rows)

    def predict(self, rows):
        return rows.argmax(axis=1)


def scaling_of(rows, truth):
    return CalibratedClassifierCV(FrozenEstimator(Logits().fit(rows, truth)), method="temperature").fit(rows, truth)


def test_temperature_scaling_matches_scikit_learn_on_held_out_folds():
    rng, keys = np.random.default_rng(3), ["a", "b", "c"]
    honest = rng.dirichlet([1, 1, 1], 300)
    truth = np.array([rng.choice(3, p=row) for row in honest])
    rows = honest**2.5 / (honest**2.5).sum(axis=1, keepdims=True)
    cases = [
        Case(f"q{n}", documents=[f"Ruling {n // 3}."], decision=Decision("?", dict.fromkeys(keys), [keys[key]]))
        for n, key in enumerate(truth)
    ]
    replies = [Response("", decision=Answer(keys[row.argmax()], dict(zip(keys, row, strict=True)))) for row in rows]
    run = answering("m", cases, replies.__getitem__)
    found = thresholds(run).targets[0].temperature
    (fitted,) = scaling_of(rows, truth).calibrated_classifiers_[0].calibrators
    assert found.value == pytest.approx(1 / fitted.beta_, rel=1e-3) and 2 < found.value < 3 and found.helps

    by_id = assign_folds({item.case_id: item.cluster for item in run.results})
    folds = np.array([by_id[case.id] for case in cases])
    assert (folds.reshape(100, 3) == folds[::3, None]).all() and set(np.bincount(folds)) == {60}
    held_out = np.empty_like(rows)
    for fold in range(5):
        held_out[folds == fold] = scaling_of(rows[folds != fold], truth[folds != fold]).predict_proba(
            rows[folds == fold]
        )
    assert found.after.log_loss == pytest.approx(metrics.log_loss(truth, held_out), rel=1e-4)
    assert found.after.brier == pytest.approx(metrics.brier_score_loss(truth, held_out), rel=1e-4)
    assert found.before.log_loss == pytest.approx(metrics.log_loss(truth, rows))


def test_a_target_that_made_no_mistake_is_not_told_to_be_surer():
    assert thresholds(answering("m", questions(20), lambda n: sure("yes", 0.7))).targets[0].temperature is None


def test_select_all_chances_are_scaled():
    decision = Decision("?", dict.fromkeys("ab"), ["a"], type="multi")
    right = Answer("a", selected=["a"], chances={"a": 0.99, "b": 0.01})
    wrong = Answer("b", selected=["b"], chances={"a": 0.01, "b": 0.99})
    cases = [Case(f"q{n}", decision=decision) for n in range(40)]
    run = answering("m", cases, lambda n: Response("", decision=wrong if n % 4 == 0 else right))
    found = thresholds(run).targets[0].temperature
    assert found.value == pytest.approx(np.log(99) / np.log(3), rel=1e-3) and found.after.log_loss < 1.3


def test_no_temperature_moves_a_zero():
    found = thresholds(answering("m", questions(40), lambda n: sure("yes" if n % 4 else "no", 1.0))).targets[0]
    assert (found.temperature.value, found.temperature.helps) == (1, False)
    assert found.temperature.after == found.temperature.before


def cheap_and_dear(size=600):
    """The cheap one is sure and right on two questions in three, and tosses a coin on the rest."""
    cheap = answering(
        "cheap",
        questions(size),
        lambda n: sure("yes", 0.97, 0.001) if n % 3 else sure(["yes", "no"][n % 2], 0.6, 0.001),
    )
    return cheap, answering("dear", questions(size), lambda n: Response("yes" if n % 20 else "no", cost_usd=0.03))


def test_a_cascade_passes_on_what_the_cheap_target_is_unsure_of():
    cheap, dear = cheap_and_dear()
    found = thresholds(dear, cheap)
    (item,) = found.cascades
    assert (item.cheap, item.dear, item.threshold) == ("cheap", "dear", pytest.approx(0.97))
    assert (item.passed_on, item.accuracy.value, item.dear_accuracy) == pytest.approx((1 / 3, 590 / 600, 0.95))
    assert (item.cost_usd, item.dear_cost_usd) == pytest.approx((0.011, 0.03))
    text = printed(found)
    assert "cheap: trust it at 0.97 or more. It then answers 67% of the questions (400 of 600, with 0 wrong)" in text
    assert "dear: no threshold, since it gave no probabilities" in text and "cheap dear 33% 98%" in text
    assert [entry["coverage"] for entry in as_json(found)["targets"]] == pytest.approx([0, 2 / 3])


def test_a_cascade_is_judged_on_questions_that_did_not_choose_its_threshold():
    """Sixty right answers show a threshold, and the 48 outside a fold do not."""
    cheap = answering("cheap", questions(60), lambda n: sure("yes", 0.9, 0.001))
    dear = answering("dear", questions(60), lambda n: Response("yes", cost_usd=0.03))
    (item,) = thresholds(cheap, dear).cascades
    assert (item.threshold, item.passed_on) == (pytest.approx(0.9), 1)


def test_answers_without_probabilities_and_errors_are_not_covered():
    run = answering("m", questions(200), lambda n: sure("yes", 0.9) if n < 100 else "yes" if n < 150 else OSError())
    (item,) = thresholds(run).targets
    assert (item.coverage, item.with_probabilities, item.questions) == (0.5, 100, 200)


def test_a_shown_threshold_trusts_the_answers_that_are_counted():
    for probability, shown in ((6 / 7, "0.857"), (0.9999912, "0.9999912"), (0.99999111, "0.99999111"), (1.0, "1")):
        found = thresholds(answering("m", questions(60), lambda n, p=probability: sure("yes", p)))
        assert f"trust it at {shown} or more" in printed(found)
    close = answering("m", questions(200), lambda n: sure("yes", 6 / 7) if n < 150 else sure("no", 0.8571))
    assert "trust it at 0.85714 or more. It then answers 75%" in printed(thresholds(close))


def test_a_cascade_is_set_against_the_better_of_its_two_targets():
    cheap = answering("cheap", questions(600), lambda n: sure("yes" if n % 12 else "no", 0.97 if n % 3 else 0.6, 0.001))
    dear = answering("dear", questions(600), lambda n: Response("yes" if n % 2 else "no", cost_usd=0.1))
    found = thresholds(cheap, dear)
    (item,) = found.cascades
    assert item.difference.value > 0 > item.gain.value and as_json(found)["cascades"][0]["instead"] == "cheap"
    assert "83% (80% to 86%) 92% 50% -8 (" in printed(found) and "cheap then dear gains nothing" in printed(found)
    assert thresholds(*cheap_and_dear()).cascades[0].instead is None


def test_why_there_is_no_threshold_is_said():
    few = answering("m", questions(9), lambda n: sure("yes", 0.99))
    assert "takes 59 answers or more, all right, and it has 9" in printed(thresholds(few))
    grouped = answering("m", questions(100, documents=lambda n: [f"Ruling {n // 5}."]), lambda n: sure("yes", 0.99))
    assert "are worth 20" in printed(thresholds(grouped))
    cheap, _ = cheap_and_dear(300)
    assert "redaction removed its probabilities" in printed(thresholds(redact(cheap)))
    assert thresholds(redact(cheap, Disclosure(outputs=True))).targets[0].threshold == pytest.approx(0.97)
