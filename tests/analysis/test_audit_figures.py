"""An audit's figures for each type of question and each breakdown, against scikit-learn where it has them."""

from dataclasses import replace
from itertools import cycle, product

import numpy as np
import pytest
from sklearn import metrics

from audit_samples import YES_NO, answering, as_json, printed, questions, right_on, sure
from digline.analysis import audit, diff
from digline.core import Answer, CalibrationError, Case, ChoiceMatch, Contains, Decision, InputError, Response, redact

STARS = ["1", "2", "3", "4", "5"]


def card_of(run, **options):
    return audit(run, **options).scorecards[0]


def test_levels_get_the_mean_distance_and_quadratic_kappa():
    rng = np.random.default_rng(0)
    truth = rng.choice([0, 1, 3, 4], 80)
    chosen = np.where(rng.random(80) < 0.5, truth, rng.choice([0, 1, 3, 4], 80))
    cases = [
        Case(f"q{n}", decision=Decision("?", dict.fromkeys(STARS), [STARS[x]], type="levels"))
        for n, x in enumerate(truth)
    ]
    found = audit(answering("m", cases, lambda n: STARS[chosen[n]]))
    (entry,) = as_json(found)["targets"]
    assert entry["mean_distance"] == pytest.approx(metrics.mean_absolute_error(truth, chosen))
    kappa = metrics.cohen_kappa_score(truth, chosen, labels=range(5), weights="quadratic")
    assert entry["weighted_kappa"] == pytest.approx(kappa)
    assert f"Levels: weighted kappa {kappa:.3f}" in printed(found)


def test_the_nearest_accepted_level_counts_and_one_level_has_no_kappa():
    cases = [Case("q", decision=Decision("?", dict.fromkeys(STARS), ["1", "4"], type="levels"))]
    assert card_of(answering("m", cases, lambda n: "5")).levels.mean_distance == 1
    assert card_of(answering("m", cases, lambda n: "4")).levels.weighted_kappa is None


def test_yes_no_questions_get_the_precision_and_recall_of_yes():
    truth, chosen = np.random.default_rng(1).choice(["yes", "no"], (2, 60)).tolist()
    cases = [Case(f"q{n}", decision=Decision("?", accepted=[key], type="yes_no")) for n, key in enumerate(truth)]
    found = card_of(answering("m", cases, chosen.__getitem__)).yes_no
    expected = metrics.precision_recall_fscore_support(truth, chosen, pos_label="yes", average="binary")
    assert (found.precision, found.recall, found.f1) == pytest.approx(expected[:3])


def test_select_all_questions_are_scored_as_a_whole_and_by_option():
    rng, keys = np.random.default_rng(2), np.array(["red", "red, dark", "dark", "blue"])[[0, 1, 3]]
    truth = rng.random((50, 3)) < 0.4
    chances = np.clip(truth * 0.35 + rng.uniform(0, 0.65, (50, 3)), 0.01, 0.99)
    options = dict.fromkeys(keys.tolist())
    cases = [
        Case(f"q{n}", decision=Decision("?", options, keys[row].tolist(), type="multi")) for n, row in enumerate(truth)
    ]

    def reply(n):
        selected = keys[chances[n] > 0.5].tolist()
        answer = Answer(
            ", ".join(selected) or "(none)", selected=selected, chances=dict(zip(options, chances[n], strict=True))
        )
        return Response(answer.choice, decision=answer)

    card = card_of(answering("m", cases, reply))
    assert card.accuracy.value == pytest.approx(metrics.accuracy_score(truth, chances > 0.5))
    expected = metrics.precision_recall_fscore_support(truth, chances > 0.5, average="micro")
    assert (card.multi.precision, card.multi.recall, card.multi.f1) == pytest.approx(expected[:3])
    assert (card.confusion, card.macro_f1, card.unreadable) == ({}, None, 0)
    subsets = list(product([False, True], repeat=3))
    joint = np.array([[np.where(subset, row, 1 - row).prod() for subset in subsets] for row in chances])
    labels = [subsets.index(tuple(row)) for row in truth]
    assert card.calibration.brier == pytest.approx(metrics.brier_score_loss(labels, joint, labels=range(8)))
    assert card.calibration.log_loss == pytest.approx(metrics.log_loss(labels, joint, labels=range(8)))


@pytest.mark.parametrize("times", [1, 2, 3])
def test_rare_sets_of_options_have_no_commonest_answer_of_their_own(times):
    sets = [dict.fromkeys(f"{letter}{n // times}" for letter in "abcd") for n in range(120)]
    cases = [Case(f"q{n}", decision=Decision("?", keys, [next(iter(keys))])) for n, keys in enumerate(sets)]
    majority = card_of(answering("m", cases, lambda n: "Hm.")).majority
    assert majority is None if times == 1 else majority == pytest.approx(0.25, abs=0.02)


def test_common_sets_of_options_each_have_their_own_commonest_answer():
    other = Decision("?", dict.fromkeys("abc"), ["c"])
    cases = [*questions(20), *(Case(f"x{n}", decision=other) for n in range(20))]
    assert card_of(answering("m", cases, lambda n: "no")).majority == 1


def test_probability_that_is_split_between_accepted_options_is_calibrated():
    cases = [Case(f"q{n}", decision=Decision("?", dict.fromkeys("abc"), ["a", "b"])) for n in range(4)]
    reply = Response("a", decision=Answer("a", {"a": 0.5, "b": 0.5, "c": 0.0}))
    run = answering("m", cases, lambda n: reply, run_assertions=[CalibrationError(0.1)])
    found = card_of(run).calibration
    assert (found.brier, found.ece, run.verdicts[0].status) == (0, 0, "pass")
    assert found.coverage[-1].threshold == 0.5  # Whoever acts on a threshold does not know the key.


def test_answers_without_probabilities_are_not_covered():
    found = audit(answering("m", questions(40), lambda n: sure("yes", 0.95) if n < 8 else "yes"))
    assert {point.coverage for point in found.scorecards[0].calibration.coverage} == {0.2}
    text = printed(found)
    assert "answers 20% of the questions and gets 8 of 8 right. Its accuracy there could be as low as 68%" in text
    assert "right on 100%" not in text and "With probabilities 8 of 40" in text


def test_a_row_that_one_target_needs_has_every_targets_figure():
    runs = [
        answering(name, questions(40), lambda n, some=some: sure("yes", 0.95) if n < some else "yes")
        for name, some in (("all", 40), ("some", 8), ("none", 0))
    ]
    assert "With probabilities 40 of 40 8 of 40 0 of 40" in printed(audit(*runs))
    assert "With probabilities – 8 of 40 0 of 40" in printed(audit(redact(runs[0]), *runs[1:]))


def test_a_class_derived_from_choice_match_is_audited():
    class Mine(ChoiceMatch):
        pass

    assert card_of(answering("m", questions(4), lambda n: "yes", Mine(name="mine"))).right == 4
    own = questions(4, assertions=lambda n: [Mine()])
    assert card_of(answering("m", own, lambda n: "yes", Contains("y"))).right == 4


def test_ordinary_runs_are_refused_with_a_pointer_to_diff():
    with pytest.raises(InputError, match="digline diff"):
        audit(answering("m", [Case("a")], lambda n: "yes", Contains("y")))


def test_with_samples_a_question_counts_by_its_share_of_right_answers():
    replies = cycle(["yes", "no", "yes"])
    run = answering("m", questions(30), lambda n: next(replies) if n < 15 else "yes", samples=3)
    card = card_of(run)
    assert (card.right, card.wrong, card.graded, card.varied) == (75, 15, 90, 15)
    assert card.accuracy == card_of(redact(run)).accuracy
    assert card.accuracy.value == pytest.approx(75 / 90) and card.confusion == {("yes", "yes"): 75, ("yes", "no"): 15}
    steady = [answering("m", questions(30), lambda n: "yes" if n < 20 else "no", samples=size) for size in (1, 5)]
    assert card_of(steady[0]).accuracy == card_of(steady[1]).accuracy  # Asking again is no further evidence.


@pytest.mark.parametrize(
    "side_by_side", [lambda *a, **k: audit(*a, **k).scorecards, lambda *a, **k: diff(*a, **k).targets]
)
def test_a_breakdown_by_any_field(side_by_side):
    cases = questions(
        40,
        severity=lambda n: "high" if n < 10 else None,
        vars=lambda n: {"year": 8 + n // 10},
        metadata=lambda n: {
            "source": {"court": "appeal" if n % 2 else "district"},
            "tags": ["a", "b"][: 1 + n // 20],
            "hard": n < 5,
        },
    )
    (card,) = side_by_side(right_on(20, cases=cases), by=["severity", "year", "metadata.source.court", "tags", "hard"])
    assert {
        field: [(value, item.right, item.graded) for value, item in found.items()] for field, found in card.by.items()
    } == {
        "severity": [("high", 10, 10), ("(none)", 10, 30)],
        "year": [("8", 10, 10), ("9", 10, 10), ("10", 0, 10), ("11", 0, 10)],
        "metadata.source.court": [("appeal", 10, 20), ("district", 10, 20)],
        "tags": [("a", 20, 40), ("b", 0, 20)],
        "hard": [("false", 15, 35), ("true", 5, 5)],
    }


@pytest.mark.parametrize("function", [audit, diff])
def test_a_field_that_no_case_has_is_refused_unless_it_was_redacted(function):
    run = right_on(20, cases=questions(40, metadata=lambda n: {"court": "appeal"}))
    with pytest.raises(InputError, match="Did you mean 'court'"):
        function(run, by="cuort")
    assert "There is no breakdown by court: redaction" in printed(function(redact(run), by="court"))
    with pytest.raises(InputError, match="'exclude' or 'wrong'"):
        function(run, errors="fail")


def test_errors_count_as_wrong_only_where_the_question_has_a_key():
    cases = [*questions(4), Case("no-key", decision=Decision("?", YES_NO))]
    run = right_on(4, cases=cases, refuses={0, 4})
    card = card_of(run, errors="wrong")
    assert (card.accuracy.value, card.graded, card.errors, card.macro_f1) == (0.75, 4, 2, pytest.approx(6 / 7))
    assert card_of(run).accuracy.value == 1


def test_each_target_before_and_after():
    before = answering("m", questions(40), lambda n: sure("yes", 0.9))
    cases = questions(50)
    cases[0] = replace(cases[0], group="edited")
    after = answering("m", cases, lambda n: sure("yes" if n < 20 else "no", 0.9))
    found = audit(after, baselines=[before])
    assert (
        "accuracy 100% → 50%, on 40 questions. 1 of them has been edited since. Brier score 0.020 → 0.820"
        in printed(found)
    )
    change = as_json(audit(after, baselines=[redact(before)]))["targets"][0]["since_baseline"]
    assert (change["before"]["accuracy"], change["before"]["ece"], change["probabilities_withheld"]) == (1, None, True)
    assert "calibration error unknown → 0.400" in printed(audit(after, baselines=[redact(before)]))
