"""Who an audit says is better, in which words, and what it says it cannot know."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from scipy.stats import binom

from audit_samples import YES_NO, answering, as_json, printed, questions, right_on, sure
from digline.analysis import audit, diff
from digline.core import Case, CaseResult, Decision, Disclosure, InputError, Run, Verdict, redact
from digline.core.values import Rule
from digline.report import to_html, to_markdown


def test_a_model_cannot_lead_by_refusing():
    runs = right_on(17, "shy", refuses=range(22, 40)), right_on(28, "steady"), right_on(20, "weak")
    found = audit(*runs)
    assert (found.ranking, found.unreliable) == (["steady", "weak", "shy"], ["shy"])
    assert as_json(found)["summary"].startswith("Incomplete. steady leads with 28 of 40 right")
    assert as_json(audit(*runs[:2]))["summary"].startswith("Incomplete. steady leads with 28 of 40 right")
    assert "Too many errors leave the test open against shy" in as_json(found)["summary"]
    assert "Right, with errors as wrong 28 of 40 20 of 40 17 of 40" in printed(found)
    counted = audit(*runs, errors="wrong")
    assert counted.scorecards[0].accuracy.value == 17 / 40 and counted.contrasts[0].decided
    assert "steady is better than each of the others" in printed(counted) and "count as wrong" in to_html(counted)
    assert diff(*runs, errors="wrong").targets[0].pass_rate.value == 17 / 40


def test_a_model_cannot_lead_by_skipping_and_what_others_were_asked_is_not_called_skipped():
    skipping = questions(40, suspended=lambda n: "It cannot see." if n >= 30 else None)
    found = audit(right_on(25, "blind", skipping), right_on(26, "seeing"), right_on(0, "poor"))
    assert (found.questions, found.ranking[0]) == (30, "seeing")
    for report in (to_html(found), to_markdown(found)):
        assert "10 cases were not put to every target" in report
        assert "These were not asked" not in report


@pytest.mark.parametrize("is_audit", [True, False])
def test_audit_and_diff_agree_with_five_samples(is_audit):
    """One is right four times in five on every question, and the other always on 40% and never on the rest."""
    asked = count()
    runs = [
        answering("mostly", questions(50), lambda n: "yes" if next(asked) % 5 else "no", samples=5),
        answering("some", questions(50), lambda n: "yes" if n < 20 else "no", samples=5),
    ]
    runs = [replace(run, audit=is_audit) for run in runs]
    scored, plain = audit(*runs), diff(*runs)
    assert (scored.best, plain.best, scored.targets) == ("mostly", "mostly", plain.targets)
    for (item,) in (scored.contrasts, plain.contrasts):
        assert (item.first, item.decided, item.difference.value) == ("mostly", True, pytest.approx(0.4))


def test_a_tied_model_does_not_lead():
    for runs in ([right_on(30, "a"), right_on(30, "b")], [right_on(5, "c"), right_on(30, "a"), right_on(30, "b")]):
        summary = as_json(audit(*runs))["summary"]
        assert summary.startswith("a and b are tied with 30 of 40 right") and "lead" not in summary


def test_a_corrected_p_value_is_called_corrected():
    found = audit(right_on(40, "a"), right_on(34, "b"), right_on(34, "c"))
    assert found.contrasts[0].p < 0.05 < found.contrasts[0].p_corrected
    assert "corrected p = 0.094" in printed(found)
    assert {"first", "second", "assertion", "p_corrected", "decided"} <= as_json(found)["contrasts"][0].keys()


@pytest.mark.parametrize("suspended", [Case("x", suspended="No."), replace(questions(1)[0], id="x", suspended="No.")])
def test_a_suspended_case_changes_no_cluster_or_verdict(suspended):
    cases = questions(200, documents=lambda n: ["The statute."])
    found, plain = (audit(right_on(190, "a", pack), right_on(100, "b", pack)) for pack in ([*cases, suspended], cases))
    assert found.contrasts == plain.contrasts and found.contrasts[0].decided
    assert found.scorecards[0].clusters == 200


def test_a_blank_document_links_no_questions():
    cases = questions(40, documents=lambda n: [f"Ruling {n}.", " " if n % 2 else f"Annex {n}."])
    assert audit(right_on(20, cases=cases)).scorecards[0].clusters == 40


def test_runs_from_different_audits_keep_their_own_names_and_need_one_key():
    old, new = (
        replace(right_on(20), experiment="may", audit=True, id="may-1"),
        replace(right_on(35, cases=questions(52)), id="june-1"),
    )
    data = as_json(audit(old, new))
    assert (data["audit"], data["ranking"]) == (None, ["model (june-1)", "model (may-1)"])
    assert all(f"q{n}" in data["notes"][0] for n in range(40, 52)) and " more" not in data["notes"][0]
    edited = [Case("q0", decision=Decision("Guilty?", YES_NO, ["no"])), *questions(40)[1:]]
    with pytest.raises(InputError, match="never contrasted"):
        audit(old, redact(right_on(20, cases=edited)))


def test_redaction_says_what_it_changes():
    cases = [Case(f"q{n}", decision=Decision("?", dict.fromkeys(["red", "green", "blue"]), ["red"])) for n in range(4)]
    runs = [
        answering("a", cases, ["red", "green", "Hm.", "red"].__getitem__),
        answering("b", cases, ["red", "blue", "blue", "blue"].__getitem__),
    ]
    whole, redacted = audit(*runs), audit(*map(redact, runs))
    assert "Wrong 1 3 Unreadable 1 0" in printed(whole) and "They disagree on 3 questions" in printed(whole)
    assert "Wrong or unreadable 2 3" in printed(redacted) and "They disagree on at least 1 question" in printed(
        redacted
    )
    data = as_json(redacted)
    assert (data["targets"][0]["unreadable"], data["contrasts"][0]["all_disagreements"]) == (None, False)
    for text in (data["notes"][0], to_html(redacted), to_markdown(redacted)):
        assert "Redaction removed the choices" in text
    released = audit(*(redact(run, Disclosure(inputs=True, outputs=True)) for run in runs))
    assert released.contrasts == whole.contrasts and released.scorecards[0].unreadable == 1 and not released.caveats


def test_likely_wrong_labels_need_every_target_to_agree_and_be_sure():
    first = [sure("no", 0.95), sure("no", 0.99), sure("no", 0.6), sure("no", 0.9), sure("yes", 0.9), sure("no", 0.9)]
    second = [sure("no", 0.85), "no", sure("no", 0.9), sure("yes", 0.6), sure("yes", 0.9), OSError()]
    first, second = first + [sure("yes", 0.9)] * 14, second + [sure("yes", 0.9)] * 14
    runs = [answering(name, questions(20), replies.__getitem__) for name, replies in (("a", first), ("b", second))]
    found = audit(*runs)
    assert [(item.case_id, item.probability) for item in found.likely_wrong_labels] == [("q1", 0.99), ("q0", 0.85)]
    assert "q0: Every target chose no, with a probability of 0.85 or more. The key says yes." in printed(found)
    assert "Likely wrong labels" in to_html(found) and "Likely wrong labels" in to_markdown(found)
    assert not audit(runs[0]).likely_wrong_labels


def test_likely_wrong_labels_need_targets_that_are_seldom_wrong():
    rng, keys = np.random.default_rng(1), ["yes", "no"]
    cases = [Case(f"q{n}", decision=Decision("?", YES_NO, [keys[n % 2]])) for n in range(200)]

    def model(name, accuracy):
        is_wrong = (rng.random(200) > accuracy) | (np.arange(200) == 7)
        return answering(name, cases, lambda n: keys[(n + is_wrong[n]) % 2])

    weak, good = [model(name, 0.6) for name in "abc"], [model(name, 0.95) for name in "def"]
    assert not audit(*weak).likely_wrong_labels and not audit(*weak, *good[:2]).likely_wrong_labels
    assert [item.case_id for item in audit(*good).likely_wrong_labels] == ["q7"]
    lopsided = [Case(f"q{n}", decision=Decision("?", YES_NO, [keys[n < 10]])) for n in range(200)]
    assert not audit(*(answering(name, lopsided, lambda n: "yes") for name in "abc")).likely_wrong_labels


def test_eight_models_get_short_names_and_a_grid():
    found = audit(*(right_on(5 * n, f"openai:acme/model-{n}@http://localhost:8000/v1") for n in range(1, 9)))
    text = printed(found, width=100)
    assert "acme" not in text and "localhost" not in text and text.count("too close to call") == 2
    assert "H model-8 · +12 +25* +38*" in text and len(as_json(found)["contrasts"]) == 28


def marked(name, marks, together=1, samples=1):
    """A redacted run with these shares of right answers."""
    results = []
    for n, mark in enumerate(marks):
        scores = tuple(float(sample < round(mark * samples)) for sample in range(samples))
        verdict = Verdict("pass" if mark == 1 else "fail", mark, samples=scores if samples > 1 else (), name="c")
        results.append(CaseResult(f"q{n}", (verdict,), cluster=f"d{n // together}" if together > 1 else None))
    rules = (Rule("c", "ChoiceMatch", 1.0),)
    return Run(suite="s", spec=name, samples=samples, redacted=True, assertions=rules, results=results)


@pytest.mark.parametrize("samples", [(1, 1, 1), (3, 3, 3), (1, 5)])
def test_identical_models_seldom_get_a_winner(samples):
    rng, trials, winners = np.random.default_rng(3), 150, 0
    for _ in range(trials):
        ease = rng.uniform(0.4, 1, 60)
        runs = [
            marked(str(n), (rng.binomial(size, ease) / size).tolist(), samples=size) for n, size in enumerate(samples)
        ]
        winners += any(item.decided for item in audit(*runs).contrasts)
    assert winners <= binom.ppf(0.95, trials, 0.05)


@pytest.mark.parametrize(("wins", "losses", "size"), [(8, 4, 40), (14, 8, 100), (4, 0, 40)])
def test_the_questions_needed_settle_it_four_times_in_five_or_more(wins, losses, size):
    first = [1.0] * wins + [0.0] * losses + [1.0] * (size - wins - losses)
    second = [0.0] * wins + [1.0] * (size - wins)
    found = audit(marked("a", first), marked("b", second))
    needed = found.contrasts[0].questions_needed
    won, lost, _ = (
        np.random.default_rng(0).multinomial(needed, np.array([wins, losses, size - wins - losses]) / size, 4000).T
    )
    assert 0.75 <= np.mean(2 * binom.cdf(lost, won + lost, 0.5) < 0.05) <= 0.95
    assert f"would take about {needed} questions to settle" in printed(found)
