"""What a page shows above its list of cases."""

import html
import json
import re
import shlex
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from audit_samples import answering, printed, questions, right_on, sure
from digline.analysis import audit, compare, diff
from digline.core import Case, Check, Contains, Decision, JudgeReply, LlmRubric, Suite, redact
from digline.core.values import Bill, PerimeterRecord, Reached, Spend
from digline.report import to_html
from digline.run import execute
from digline.workspace import Workspace
from figure_samples import crossed_run, eight_models, history, many_options, model, shop, variant, variants
from report_samples import HOSTILE, plain_run, rulings_audit, support_run
from scored_runs import run_of


class Part:
    """Some of a page's markup, and its `text`."""

    def __init__(self, source):
        self.source = source
        self.text = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", source)).split())
        self.links = [html.unescape(link) for link in re.findall(r'href="([^"]*)"', source)]

    def section(self, name):
        return Part(re.search(f'<section id="{name}">.*?</section>', self.source, re.DOTALL)[0])

    def reads(self, *parts):
        """Whether the parts come in this order."""
        return re.search(".*?".join(map(re.escape, parts)), self.text) is not None


def figures(page):
    """The part above the cases, of a page or of the page on a subject."""
    source = page if isinstance(page, str) else to_html(page)
    return Part(source[source.index("<main") : source.index('<section id="cases"')])


MODEL = """
from pathlib import Path
from digline.core import Answer, Response

def reply(case, right):
    choice, other = ("yes", "no") if int(case.id[1:]) < right else ("no", "yes")
    return Response(choice, decision=Answer(choice, {choice: 0.8, other: 0.2}))

def first(case): return reply(case, 18)
def second(case): return reply(case, int(Path("right.txt").read_text()))
def third(case): return reply(case, 10)
"""


@pytest.mark.parametrize("names", [("first", "second", "third"), ("second",)])
def test_the_report_that_a_worse_audit_names_is_red_and_shows_every_target(digline, tmp_path, names):
    decision = {"instructions": "Guilty?", "criteria": {"yes": None, "no": None}, "accepted": ["yes"]}
    pack = [{"name": f"q{n}", "description": f"Ruling {n}.", "decision": decision} for n in range(20)]
    (tmp_path / "pack.json").write_text(json.dumps(pack))
    (tmp_path / "models.py").write_text(MODEL)
    command = ["audit", "pack.json", *(f"--target=python:models.py:{name}" for name in names)]
    (tmp_path / "right.txt").write_text("16")
    assert (digline(*command).code, digline("promote").code) == (0, 0)
    (tmp_path / "right.txt").write_text("5")
    result = digline(*command, "--compare")
    assert result.code == 1
    digline(*shlex.split(result.out.rpartition("Report: digline ")[2]))

    page = figures((tmp_path / "digline-report.html").read_text())
    assert re.search(r'class="answer fail[^>]*>\s*<h1>Worse', page.source)
    against = page.section("baseline")
    assert against.reads("second Worse Baseline: run", "Worse (11)")
    assert page.section("since-baseline").reads("accuracy 80% → 25%", "Brier score 0.320 → 0.980")
    if len(names) > 1:
        assert against.reads("first Not worse", "third Not worse")
        assert "#change=worse&target=1" in against.links


def test_the_report_that_a_run_names_keeps_its_false_alarm_rate(digline):
    assert [digline(*words).code for words in (["init", "."], ["run", "suite.toml"], ["promote"])] == [0, 0, 0]
    result = digline("run", "suite.toml", "--compare", "--false-alarm-rate", "0.2")
    assert result.out.endswith("--compare --false-alarm-rate 0.2\n")


def test_each_of_a_suites_targets_is_set_against_its_own_baseline(tmp_path):
    space = Workspace(tmp_path)
    space.promote(variants(tmp_path))
    page = figures(space.report(variants(tmp_path, middle=28), compare=True))
    assert 'class="answer fail' in page.source
    assert page.section("baseline").reads(
        "medium Worse", "correct 28 of 40 (70%) 0.700 39 of 40 (98%) 0.975", "large Not worse", "small Not worse"
    )


def test_variants_are_drawn_by_quality_and_cost(tmp_path):
    page = figures(Workspace(tmp_path).report(variants(tmp_path)))
    chart = page.source[page.source.index("Quality against cost") :].partition("</svg>")[0]
    points = re.findall(r'class="marker" d="[^"]*" transform="translate\((\S+) (\S+)\)', chart)
    by_letter = dict(zip(re.findall(r'class="initial"[^>]*>(\w)<', chart), points, strict=True))
    large, medium, small = (tuple(map(float, by_letter[letter])) for letter in "ABC")
    assert large[0] > medium[0] > small[0] and large[1] < medium[1] < small[1]


def test_equal_costs_name_no_cheapest_and_an_unknown_cost_is_not_drawn_as_nothing():
    def runs(*costs):
        return [replace(execute(shop(), variant(40, cost)), spec=f"t{n}") for n, cost in enumerate(costs)]

    alike = figures(diff(*runs(0.0, 0.0)))
    assert "heapest" not in alike.text and "against cost" not in alike.text
    cases = questions(20)
    priced = [answering(name, cases, model(0.8, cost)) for name, cost in {"a": 0.1, "b": 0.2, "c": None}.items()]
    assert figures(audit(*priced)).reads("Quality against cost", "Not drawn, since a figure is unknown: c.")


def test_one_run_can_be_broken_down_by_a_field(tmp_path):
    space = Workspace(tmp_path)
    page = figures(space.report(space.run(shop(), variant(30, 0.001)), by="group"))
    assert page.reads("Pass rate by group", "billing 100% of 20 delivery 50% of 20")


def test_a_tie_is_no_lead_and_a_corrected_p_value_says_so():
    page = figures(audit(right_on(30, "a"), right_on(30, "b"), right_on(10, "c")))
    assert "a and b are tied" in page.text and "leads" not in page.text
    assert page.section("pairs").reads("a is better than c", "(corrected p = ")
    assert "(p = " not in page.text


def test_a_close_pair_says_how_many_questions_would_settle_it():
    page = figures(audit(right_on(30, "a"), right_on(27, "b")))
    assert page.reads("too close to call", "questions to settle", "They disagree on 3 questions.")


def test_a_scenario_that_one_model_was_asked_is_not_listed_as_skipped():
    cases = questions(4)
    asked = answering("asked", cases, lambda n: "no")
    spared = answering("spared", [*cases[:3], replace(cases[3], suspended="It needs a chat model.")], lambda n: "no")
    source = to_html(audit(asked, spared))
    assert "count neither for nor against" not in source
    assert figures(source).reads("1 case was not put to every target", "Skipped not put to this model")


def test_redaction_says_which_counts_it_changes():
    whole = rulings_audit(20)
    page = figures(audit(*map(redact, whole.runs)))
    assert page.reads("Redaction removed the choices", "They disagree on at least", "Wrong or unreadable")
    compared = to_html(audit(*map(redact, whole.runs)), [compare(run, run).redacted() for run in whole.runs])
    assert "Redaction removed the choices" in figures(compared).text


def test_the_baselines_date_and_commit_are_shown_or_said_to_be_unknown():
    run, baseline = plain_run({"a": "ok"}), plain_run({"a": "ok"})
    known = replace(baseline, started=datetime(2026, 3, 1, 9, 30, tzinfo=UTC), commit="0123456789abcdef")
    assert "2026-03-01 09:30 UTC, commit 0123456789ab." in figures(compare(run, known)).text
    unknown = replace(baseline, id="", started=None, commit=None)
    assert "The baseline's date and commit are unknown." in figures(compare(run, unknown)).text
    assert "Not worse, but compared with itself" in figures(compare(run, run)).text


def test_new_checks_that_fail_are_in_the_headline_and_all_listed():
    def run(checks):
        new = [Contains("absent", name=f"new{n}") for n in range(checks)]
        return execute(Suite("s", [Case("a")], [Contains("ok", name="ok"), *new]), lambda case: "ok")

    page = figures(compare(run(8), run(0)))
    assert page.reads("Failed", "3 more new checks fail", "The new check new7 fails")
    assert len({link for link in page.section("baseline").links if link.startswith("#set=")}) == 8


def test_a_drop_in_the_mean_leads_to_its_cases():
    before = run_of([[0.9, 0.95, 0.85]] * 30)
    after = run_of([[0.85 - n / 500, 0.9 - n / 500, 0.8 - n / 500] for n in range(30)])
    links = figures(compare(after, before)).section("baseline").links
    assert links[:3] == ["#change=dropped&sort=drop", "#case=c29", "#case=c28"]


def test_a_long_list_can_be_opened_in_full():
    page = figures(compare(plain_run({f"c{n}": "ok" for n in range(40)}), plain_run({"c0": "ok"})))
    assert page.reads("39 cases are new", "and 34 more", "Show them all", "c38, c39")


def test_scores_by_assertion_and_group_lead_to_their_cases():
    scores = figures(support_run()).section("scores")
    assert scores.reads("polite 4 of 5 (80%) 0.760", "the worst first", "tone 0 of 1 (0%)")
    assert {"#check=polite", "#group=tone"} <= set(scores.links)


def test_eight_models_are_sorted_short_and_distinct_with_a_grid_of_pairs():
    subject = eight_models(40)
    page = figures(subject)
    chart = re.search(r'<div class="intervals">.*?</div>', page.source, re.DOTALL)[0]
    assert re.findall(r'class="model" title="([^"]*)"', chart) == list(subject.ranking)
    assert len(set(re.findall(r'<path (class="marker[^"]*" d="[^"]*")', chart))) == 8
    assert "localhost" not in Part(page.source[: page.source.index('<div class="intervals">')]).text
    assert len(Part(re.search(r'<table class="matrix">.*?</table>', page.source, re.DOTALL)[0]).links) == 8 * 7
    assert "Accuracy by court" in page.text


def test_26_options_have_a_matrix_and_40_a_whole_list_of_mix_ups():
    matrix = figures(many_options(26)).section("confusion")
    assert matrix.source.count("<td class=") == 2 * 26 * 26
    mix_ups = figures(many_options(41)).section("confusion")
    assert mix_ups.reads("No mistakes.", "Accepted Chosen instead Times", "Show the other 6")
    assert len(mix_ups.links) == 16


def test_levels_and_likely_wrong_labels():
    levels = dict.fromkeys(("low", "middle", "high"))
    keys = [list(levels)[n % 3] for n in range(9)]
    cases = [Case(f"q{n}", decision=Decision("How bad?", levels, [key], type="levels")) for n, key in enumerate(keys)]
    runs = [answering(name, cases, lambda n: sure(keys[n] if n else "high", 0.97, options=levels)) for name in "abc"]
    page = figures(audit(*runs))
    assert page.reads("Levels: mean distance", "0.22", "Levels: weighted kappa", "q0 Every target chose high")
    assert page.section("wrong-labels").links == ["#case=q0"]


def test_thresholds_and_cascades():
    cases = questions(300)
    cheap = answering("cheap", cases, lambda n: sure("yes", 0.99, 0.001) if n % 3 else sure("no", 0.6, 0.001))
    dear = answering("dear", cases, lambda n: sure("yes", 0.9, 0.01))
    trust = figures(audit(cheap, dear)).section("thresholds")
    assert trust.reads("cheap: trust it at 0.99 or more", "95% confidence", "Cascades", "cheap dear 33% 100%")


def test_the_trend_ends_at_the_run_and_keeps_to_its_tenant(tmp_path):
    runs, space = history(tmp_path), Workspace(tmp_path)
    assert 'id="trend"' not in space.report(runs[0])
    (other,) = space.run(shop("other"), variant(1, 0.5))
    (last,) = space.run(shop(), variant(40, 0.002))
    trend = figures(space.report(runs[3])).section("trend")
    assert trend.reads(
        "correct now 0.625", "Cost of answering now $0.08", runs[3].id, "Worse This run 0.625", "Not worse 0.925"
    )
    assert trend.reads(runs[1].id, "Failed Baseline 0.900 0.800 $0.04", runs[0].id)
    assert runs[4].id not in trend.source and last.id not in trend.source
    assert other.id not in space.report(last)


def test_the_trend_shows_commits_and_withholds_the_judging_bill_when_redacted(tmp_path):
    space = Workspace(tmp_path)
    suite = Suite("s", [Case("a")], [LlmRubric("Good.", lambda prompt: JudgeReply(1, "Fine."), threshold=0.5)])
    run = [space.run(suite, lambda case: "ok")[0] for _ in range(2)][-1]
    bill = Bill(Spend(1, 0.0, unpriced_calls=1), Spend(1, 7.77))
    known = [replace(item, bill=bill, commit="abcdef0123456789-dirty") for item in space.history().runs]
    past = replace(space.history(), runs=tuple(known))
    assert figures(to_html(run, history=past)).section("trend").reads("Cost of judging now $7.77", "abcdef0*")
    redacted = figures(to_html(redact(run), history=past)).section("trend")
    assert "7.77" not in redacted.source and "$0.00" not in redacted.text


def test_the_perimeters_statement_survives_redaction():
    run = crossed_run()
    whole, redacted = (figures(item).section("perimeter") for item in (run, redact(run)))
    assert whole.source == redacted.source
    assert whole.reads(
        "allows llm.acme.internal",
        "llm.acme.internal:8000 25 2 inside",
        "telemetry.example.com:443, 3 times, in the case returns.",
        "What could not be observed Connections that native code",
    )


def test_the_statement_names_every_outside_host_and_never_claims_a_whole_list():
    outside = tuple(f"h{n}.example.com:443" for n in range(30))
    record = PerimeterRecord(("a",), outside=outside, hosts=tuple(Reached(host, 1, False) for host in outside))
    first, second = right_on(3, "clean"), replace(right_on(3, "leaky"), perimeter=record)
    source = to_html(audit(first, second))
    statement = figures(source).section("perimeter")
    assert statement.reads("clean No perimeter was recorded", "may have reached any host", "leaky", ", ".join(outside))
    assert "saw the data" not in source


def test_hostile_names_add_no_element_to_variants_trends_or_the_perimeter(tmp_path):
    def markup(name):
        (tmp_path / name[0].encode().hex()).mkdir()
        space = Workspace(tmp_path / name[0].encode().hex())
        suite = Suite("s", [Case(name, {"n": 1}, group=name)], [Check(lambda response, case: False, name=name)])
        targets = {f"t{n}": variant(1, n / 100) for n in range(4)}
        space.promote(space.run(suite, targets))
        record = PerimeterRecord((name,), True, (name,), (name,), (name,), (Reached(name),), programs=(name,))
        runs = [replace(run, spec=run.spec + name, perimeter=record) for run in space.run(suite, targets)]
        past = space.history()
        past = replace(past, runs=tuple(replace(item, spec=item.spec + name, commit=name) for item in past.runs))
        page = figures(to_html(diff(*runs), [compare(run, run) for run in runs], history=past))
        assert 'id="trend"' in page.source
        return [re.sub(r'"[^"]*"', "", tag) for tag in re.findall(r"<[^>]*>", page.source)]

    assert markup(HOSTILE[:130] + '"') == markup("w")


def test_the_trend_labels_every_commit_and_breaks_at_a_new_model_or_errors(tmp_path):
    run, past = history(tmp_path)[-1], Workspace(tmp_path).history()
    stored = [replace(past.runs[0], id=f"r{n}", commit=f"{n:07}abc") for n in range(24)] + [past.runs[-1]]
    uncounted = tuple(replace(item, errors=None) for item in stored[5].assertions)
    stored[5] = replace(stored[5], counts={"pass": 39, "error": 1}, assertions=uncounted)
    stored[20:] = [replace(item, model="newer") for item in stored[20:]]
    page = to_html(run, history=replace(past, runs=tuple(stored)))
    chart = Part(figures(page).section("trend").source.partition("</svg>")[0])
    assert chart.reads(*(f"{n:07}" for n in range(24)), "Errors", "Another model")
    assert [line.count(",") for line in re.findall('points="([^"]*)"', chart.source)] == [5, 1, 14, 5]


def test_the_trend_breaks_only_the_line_of_a_check_that_was_edited(tmp_path):
    space = Workspace(tmp_path)
    for needle in ("o", "o", "ok", "ok"):
        suite = Suite("s", [Case("a")], [Contains(needle, name="edited"), Contains("k", name="same")])
        (run,) = space.run(suite, lambda case: "ok")
    edited, same, _ = figures(space.report(run)).section("trend").source.split("</svg>")
    assert "Check edited" in edited and "Check edited" not in same
    assert [line.count(",") for line in re.findall('points="([^"]*)"', edited)] == [2, 2]


def test_the_table_by_group_has_every_assertion():
    checks = [Contains("ok", name=f"check{number}") for number in range(9)]
    run = execute(Suite("s", [Case("a", group="g")], checks), lambda case: "ok")
    for text in (figures(run).text, printed(run, width=80)):
        assert all(check.name in text.partition("By group")[2] for check in checks)
