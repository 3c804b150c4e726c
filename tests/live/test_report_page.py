"""The HTML report in a real browser."""

import re
from dataclasses import replace
from random import Random

import pytest
from playwright.sync_api import expect

from audit_samples import answering, questions, sure
from case_samples import (
    LONG_QUESTION,
    agent_reply,
    answered,
    changed_comparison,
    closed_audit,
    scored_run,
    variants,
    varied_run,
)
from digline.analysis import audit, compare, diff
from digline.core import Case, Check, Contains, Response, redact
from digline.report import to_html
from digline.report.render.html.served import Address, ReportPage
from digline.report.sections import Report
from report_samples import HOSTILE, plain_run, planted, rulings_audit, support_comparison, support_run

pytestmark = pytest.mark.live

SUBJECTS = {
    "run": support_run,
    "comparison": support_comparison,
    "audit": rulings_audit,
    "closed questions": closed_audit,
    "redacted audit": lambda: audit(*map(redact, rulings_audit().runs)),
    "hostile run": lambda: planted(HOSTILE, HOSTILE)[0],
    "hostile comparison": lambda: compare(*planted(HOSTILE, HOSTILE)[:2]),
    "hostile audit": lambda: audit(*planted(HOSTILE, HOSTILE)[2]),
}


@pytest.fixture
def visit(browser, tmp_path):
    """`visit(subject)` opens its report. The test fails on any console message, script error or other request."""
    path, trouble, pages = tmp_path / "report.html", [], []
    own = (path.as_uri(), "data:image/")

    def open_report(subject, comparisons=(), fragment="", **options):
        path.write_text(to_html(subject, comparisons), encoding="utf-8")
        pages.append(page := browser.new_page(offline=True, **options))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))
        page.goto(path.as_uri() + fragment)
        return page

    yield open_report
    for page in pages:
        page.close()
    assert not trouble


def listed(page):
    return page.locator(".case .id").all_text_contents()


def opened(page):
    return page.locator(".case[open] .id").all_text_contents()


def choose(page, menu, value):
    menu = page.get_by_label(menu, exact=True)
    menu.select_option(menu.locator("option", has_text=value).first.get_attribute("value"))


def options(page, menu):
    return page.get_by_label(menu, exact=True).locator("option").all_text_contents()


def search(page, words):
    page.get_by_label("Search").fill(words)
    return listed(page)


def printed(page):
    """The text that a printout has, with its white space made plain."""
    page.emulate_media(media="print")
    page.evaluate("addEventListener('beforeprint', () => { window.printed = document.body.innerText; })")
    page.pdf()
    page.emulate_media(media="screen")
    return " ".join(page.evaluate("window.printed").split())


def many_failures():
    return plain_run({f"case-{number}": "bad" if number < 140 else "ok" for number in range(150)})


@pytest.mark.parametrize("name", SUBJECTS)
def test_nothing_runs_or_overflows_at_phone_width(visit, name):
    page = visit(SUBJECTS[name](), viewport={"width": 340, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach((element) => { element.open = true; })")
    assert page.get_by_label("Search").is_visible()
    assert page.evaluate("window.planted") is None
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_filters_combine(visit):
    page = visit(support_run())
    choose(page, "Status", "Failed")
    assert listed(page) == ["returns", "arabic", "rude"]
    choose(page, "Check not met", "faithful")
    assert listed(page) == ["returns", "arabic"]
    choose(page, "Group", "delivery")
    assert listed(page) == ["arabic"]
    choose(page, "Severity", "high")
    assert (
        page.get_by_role("status").inner_text().startswith("Nothing matches. Hidden by the filters: 4 with a failure")
    )


def test_search_reads_questions_answers_and_reasons_in_any_script(visit):
    page = visit(support_run())
    for words, found in {
        "JACKET postage": ["returns"],
        "curt": ["rude"],
        "営業日": ["japanese"],
        "يومًا": ["arabic"],
    }.items():
        page.get_by_label("Search").fill(words)
        assert listed(page) == found
    assert page.locator(".case .text").first.evaluate("(element) => getComputedStyle(element).direction") == "rtl"


def test_it_works_by_keyboard(visit):
    page = visit(many_failures())
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("case-14")
    assert listed(page) == ["case-14", *(f"case-{number}" for number in range(140, 150))]
    for key in ("Tab", "ArrowDown", "ArrowDown", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert listed(page)[0] == "case-140"
    assert opened(page) == [f"case-{number}" for number in range(141, 145)]


def test_show_more_moves_the_focus_to_the_first_new_case(visit):
    page = visit(many_failures())
    page.get_by_role("button", name="Show more").press("Enter")
    assert len(listed(page)) == 125
    assert "case-25" in page.locator(":focus").inner_text()


def test_a_comparison_filters_by_change(visit):
    page = visit(support_comparison())
    choose(page, "Since the baseline", "Worse")
    assert listed(page) == ["returns", "arabic"]


def test_an_audit_filters_by_disagreement(visit):
    subject = rulings_audit(20)
    page = visit(subject)
    choose(page, "Disagreement between", "Any two")
    assert set(listed(page)) == {case_id for item in subject.contrasts for case_id in item.disagreements}
    assert page.locator(".case[open] meter").first.is_visible()


def test_printing_opens_every_failure_and_then_puts_the_page_back(visit):
    page = visit(many_failures())
    page.evaluate(
        "addEventListener('beforeprint', () => { window.printed = document.querySelectorAll('.case[open]').length; })"
    )
    page.pdf()
    assert page.evaluate("window.printed") == 140
    assert (len(listed(page)), page.locator(".case[open]").count()) == (25, 5)


def test_a_filtered_printout_counts_the_failures_it_leaves_out(visit):
    page = visit(many_failures())
    choose(page, "Status", "Passed")
    page.emulate_media(media="print")
    assert page.get_by_text("Hidden by the filters: 140 with a failure").is_visible()


def test_without_javascript_the_answer_and_the_failures_can_be_read(visit):
    page = visit(support_run(), java_script_enabled=False)
    assert page.get_by_role("heading", level=1).inner_text() == "Failed"
    assert page.get_by_text("The shop pays the postage.").is_visible()
    assert not page.get_by_label("Search").is_visible()


def test_reloading_keeps_the_search_the_filters_and_the_open_case(visit):
    page = visit(many_failures())
    search(page, "case-1")
    choose(page, "Status", "Failed")
    page.locator("summary", has_text="case-17").click()
    before = listed(page)
    page.reload()
    assert (listed(page), opened(page)[-1]) == (before, "case-17")
    assert page.get_by_label("Search").input_value() == "case-1"
    assert page.get_by_label("Status", exact=True).input_value() == "fail"
    expect(page.locator("summary", has_text="case-17")).to_be_in_viewport()


def test_back_undoes_one_step_and_a_whole_search_is_one(visit):
    page = visit(varied_run())
    page.get_by_label("Search").press_sequentially("gare")
    choose(page, "Status", "Passed")
    page.get_by_role("button", name="Clear").click()
    page.locator("summary", has_text="calls").click()
    page.go_back()
    expect(page.locator(".case[open] .id")).to_have_text(["agent", "long", "arabic", "french"])
    for ids in (["passing"], ["french", "passing"], ["agent", "long", "arabic", "french", "calls", "passing"]):
        page.go_back()
        expect(page.locator(".case .id")).to_have_text(ids)
    assert page.get_by_label("Search").input_value() == ""
    page.go_forward()
    expect(page.get_by_label("Search")).to_have_value("gare")


def test_a_link_opens_its_case_wherever_that_is_in_the_list(visit):
    page = visit(many_failures(), fragment="#case=case-60")
    expect(page.locator(".case[open]", has_text="About case-60?")).to_be_in_viewport()
    page.evaluate("location.hash = 'case=case-149'")
    expect(page.get_by_role("status")).to_contain_text("The linked case, case-149, is shown first.")
    assert opened(page)[0] == "case-149"
    page.evaluate("location.hash = 'case=gone&status=unheard-of'")
    expect(page.get_by_role("status")).to_contain_text("This report has no case gone.")
    assert listed(page) == []


def test_a_case_s_own_link_works_whatever_its_id(visit):
    name = "a&b=c #1/å+%20"
    page = visit(plain_run({"other": "bad", name: "ok"}))
    page.locator("summary", has_text=name).click()
    address = page.locator(".case", has_text=name).get_by_role("link").get_attribute("href")
    assert opened(visit(plain_run({"other": "bad", name: "ok"}), fragment=address)) == ["other", name]


def test_a_link_in_the_figures_filters_the_list_and_goes_to_it(visit):
    page = visit(support_run(), viewport={"width": 400, "height": 400})
    page.get_by_role("link", name="Passed: 2").click()
    expect(page.locator(".case .id")).to_have_text(["japanese", "receipt"])
    expect(page.get_by_label("Search")).to_be_in_viewport()
    page.get_by_role("link", name="Go to the cases").click()
    assert listed(page) == ["japanese", "receipt"]


def test_a_printout_has_the_whole_question_every_context_and_the_filter(visit):
    page = visit(varied_run())
    choose(page, "Status", "Failed")
    search(page, "lamp")
    text = printed(page)
    assert "Filtered by Status: Failed; Search: lamp." in text
    for part in (LONG_QUESTION, "Lamps are covered.", "Bulbs are not.", "I shall not mention the card."):
        assert part in text
    assert not page.get_by_text("Bulbs are not.").is_visible()


def test_a_long_document_that_cases_share_is_printed_once(visit):
    document = "The court has heard the witnesses. " * 60 + "So ordered."
    text = printed(visit(answered([(Case(name, prompt="Guilty?", documents=[document]), "no") for name in "ab"])))
    assert text.count(document) == text.count("Printed in full above, in a.") == 1


def test_search_has_phrases_ignores_accents_and_skips_the_page_s_own_words(visit):
    page = visit(varied_run())
    assert search(page, "answer") == ["long"]
    assert search(page, "failed") == search(page, "context") == search(page, "base64") == search(page, ".*") == []
    assert search(page, "gare cafe") == ["french", "passing"]
    assert search(page, '"cafe de la gare"') == ["french"]
    assert page.locator("mark").all_text_contents() == ["Café de la Gare"]
    assert search(page, "متوفر") == ["arabic"]
    assert "مُتَوَفِّرٌ" in page.locator("mark").all_text_contents()
    assert search(page, "bulbs") == ["long"]
    assert page.locator("mark").is_visible()


def test_each_line_runs_the_way_of_most_of_its_words(visit):
    page = visit(varied_run())
    for start, way in (("iPhone", "rtl"), ("It is in every branch", "ltr")):
        assert page.get_by_text(start).evaluate("(element) => getComputedStyle(element).direction") == way


def test_a_menu_s_counts_respect_the_other_filters(visit):
    page = visit(support_run())
    choose(page, "Group", "returns")
    assert options(page, "Status")[1:4] == ["Failed (1)", "Could not be judged (0)", "Passed (1)"]
    search(page, "parcel")
    assert options(page, "Group") == ["All", "delivery (0)", "returns (0)", "tone (1)"]


def test_the_failed_filter_has_a_case_that_also_errored(visit):
    checks = [Contains("ok"), Check(lambda response, case: 1 / 0)]
    page = visit(answered([(Case("errored"), "ok"), (Case("both"), "no")], checks))
    choose(page, "Status", "Failed")
    assert listed(page) == ["both"]


def test_a_comparison_sorts_by_drop_and_finds_edited_new_and_newly_erroring_cases(visit):
    page = visit(changed_comparison())
    choose(page, "Order", "Largest drop first")
    assert listed(page)[:4] == ["large", "edited", "middle", "small"]
    for change, ids in (("Edited", ["edited"]), ("New (", ["added"]), ("Newly erroring", ["erroring"])):
        choose(page, "Since the baseline", change)
        assert listed(page) == ids


def test_each_target_s_regressions_can_be_found(visit):
    page = visit(*variants(), fragment="#change=worse")
    assert listed(page) == ["b", "c"]
    assert options(page, "Target") == ["All", "A plain (0)", "B terse (1)", "C warm (1)"]
    choose(page, "Target", "warm")
    assert (listed(page), page.locator(".panel .model bdi").all_text_contents()) == (["c"], ["warm"])
    assert search(page, "terse") == []


def test_variants_filter_by_the_pair_that_disagrees(visit):
    page = visit(variants()[0])
    choose(page, "Disagreement between", "A plain and C warm")
    assert (listed(page), page.locator(".panel .model bdi").all_text_contents()) == (["c"], ["plain", "warm"])


def test_an_audit_filters_by_shuffling_and_by_a_cell_of_its_matrix(visit):
    page = visit(closed_audit())
    choose(page, "Order of the options", "Changed when shuffled")
    assert listed(page) == ["upheld"]
    choose(page, "Model", "steady")
    assert listed(page) == []
    page.evaluate("location.hash = 'target=0&accepted=topic-3&chosen=topic-3'")
    expect(page.locator(".case .id")).to_have_text(["topic"])
    page.get_by_text("14 less likely options").click()
    assert page.locator("meter:visible").count() == 20


def test_a_picture_is_drawn_and_hostile_text_beside_it_stays_text(visit):
    run = answered([(Case("a", prompt="See."), agent_reply(HOSTILE))])
    page = visit(run, fragment="#q=script", viewport={"width": 340, "height": 700})
    expect(page.locator("img")).to_have_js_property("naturalWidth", 120)
    assert page.evaluate("window.planted") is None
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_a_picture_is_enlarged_by_a_click(visit):
    picture = visit(answered([(Case("a", prompt="See."), agent_reply())])).locator("img")
    picture.click()
    assert picture.bounding_box()["width"] > 500


def test_the_viewer_s_search_finds_what_the_file_s_does(visit):
    texts = [
        "Perché l\u2019ordine",
        "Straße Øl Æther œuf Łódź đi",
        "\u0131ş ΟΔΟΣ",
        "かぎ",
        "かき",
        "مُتَوَفِّر عل\u0649",
        "שָׁלוֹם",
        "कुल",
        "ﬁn\nhere",
    ]
    subject = diff(
        *(
            replace(answered([(Case(f"c{n}"), text) for n, text in enumerate(order)], [Contains("ok")]), spec=name)
            for name, order in (("one", texts), ("two", texts[::-1]))
        )
    )
    page, served = visit(subject), ReportPage(Report(subject), Address("token"), has_baseline=False).cases
    queries = ["perche", "l'ordine", "strasse ol aether oeuf lodz di", "is οδοσ", "かぎ", "かき", "متوفر علي", "שלום"]
    queries += ["कल", "«fin here»", '"fin  he', '"here fin"', "answer", "failed", "contains", ".*"]
    for target in ("", "1"):
        page.goto(f"{page.url.partition('#')[0]}#target={target}")
        page.reload()
        for query in queries:
            found = re.findall(r'class="id" dir="ltr">(\w+)', served.page({"q": query, "target": target})["html"])
            assert found == search(page, query), query


def test_search_finds_a_check_s_name_and_tells_voiced_kana_apart(visit):
    page = visit(answered([(Case("key"), "かぎ"), (Case("oyster"), "かき")], [Contains("ok", name="courtesy")]))
    assert (search(page, "かき"), search(page, "かぎ")) == (["oyster"], ["key"])
    assert search(page, "courtesy") == ["key", "oyster"]


@pytest.mark.parametrize("fragment", ["", "#status=fail"])
def test_reload_and_back_keep_the_place_after_show_more(visit, fragment):
    page = visit(many_failures(), fragment=fragment)
    page.get_by_role("button", name="Show more").click()
    far = page.locator("summary", has_text="case-110")
    far.scroll_into_view_if_needed()
    page.reload()
    expect(far).to_be_in_viewport()
    choose(page, "Status", "Passed")
    page.go_back()
    expect(page.locator(".case")).to_have_count(125)


def test_a_printout_has_the_groups_that_the_page_folds(visit):
    run = answered([(Case(f"c{number}", group=f"group-{number:02}"), "ok") for number in range(30)])
    assert "group-29 1 of 1" in printed(visit(run))


def random_audit(seed, models):
    """Two sets of options that share keys, with samples, errors, unreadable answers and shuffled options."""
    random, cases = Random(seed), questions(40)
    options = dict.fromkeys(("yes", "no", "maybe"))
    cases[25:] = [replace(case, decision=replace(case.decision, criteria=options)) for case in cases[25:]]
    replies = ["yes"] * 5 + ["no", "no", "maybe", "Hard to say.", sure("no", 0.8), RuntimeError("down")]

    def run(number):
        found = answering(f"model-{number}", cases, lambda _: random.choice(replies), samples=1 + 2 * (seed % 2))
        results = [replace(item, shuffled=Response(random.choice(["yes", "no"]))) for item in found.results]
        return replace(found, results=results)

    return (audit(*map(run, range(models))),)


def random_variants(seed):
    """Three targets with failures and errors, each against its baseline."""
    random = Random(seed)

    def run(spec):
        return scored_run({f"c{n}": random.choice([1.0, 1.0, 0.7, 0.0, None]) for n in range(60)}, spec=spec)

    comparisons = [compare(run(spec), run(spec)) for spec in ("plain", "terse", "warm")]
    return diff(*(item.run for item in comparisons)), comparisons


COUNTED = {
    "run": lambda: (support_run(),),
    "comparison": lambda: (support_comparison(),),
    "edited comparison": lambda: (changed_comparison(),),
    "long run": lambda: (random_variants(1)[1][0].run,),
    "variants": lambda: random_variants(2),
    "audit with samples": lambda: random_audit(1, models=2),
    "audit with a grid": lambda: random_audit(2, models=4),
}
FOLLOW = """async (link) => {
    if (link.hash !== location.hash) {
        await new Promise((done) => { addEventListener("hashchange", done, { once: true }); link.click(); });
    }
    const more = document.getElementById("more");
    while (!more.hidden) more.click();
    return document.querySelectorAll(".case").length;
}"""


@pytest.mark.parametrize("name", COUNTED)
def test_every_count_opens_as_many_cases_as_it_says(visit, name):
    page = visit(*COUNTED[name]())
    links = page.locator("a[href*='=']:not(.permalink, [href*='case='])").element_handles()
    said, found = [], []
    for link in links:
        if number := re.search(r"(?<![\w-])\d+\b", text := link.text_content()):
            said.append((text, int(number[0])))
            found.append((text, link.evaluate(FOLLOW)))
    assert said and found == said
