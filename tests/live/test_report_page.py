"""The HTML report in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from digline.analysis import audit, compare
from digline.core import redact
from digline.report._html.page import to_html
from report_samples import HOSTILE, plain_run, planted, rulings_audit, support_comparison, support_run

pytestmark = pytest.mark.live

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
SUBJECTS = {
    "run": support_run,
    "comparison": support_comparison,
    "audit": rulings_audit,
    "redacted audit": lambda: audit(*map(redact, rulings_audit().runs)),
    "hostile run": lambda: planted(HOSTILE, HOSTILE)[0],
    "hostile comparison": lambda: compare(*planted(HOSTILE, HOSTILE)[:2]),
    "hostile audit": lambda: audit(*planted(HOSTILE, HOSTILE)[2]),
}


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@pytest.fixture
def visit(browser, tmp_path):
    """`visit(subject)` opens its report. The test fails on any console message, script error or other request."""
    path, trouble, pages = tmp_path / "report.html", [], []

    def open_report(subject, **options):
        path.write_text(to_html(subject), encoding="utf-8")
        pages.append(page := browser.new_page(offline=True, **options))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
        page.goto(path.as_uri())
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
    choose(page, "Category", "delivery")
    assert listed(page) == ["arabic"]
    choose(page, "Severity", "high")
    assert page.get_by_role("status").inner_text().startswith("Nothing matches. Not shown: 4 with a failure")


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
    assert page.get_by_text("Not shown: 140 with a failure").is_visible()


def test_without_javascript_the_answer_and_the_failures_can_be_read(visit):
    page = visit(support_run(), java_script_enabled=False)
    assert page.get_by_role("heading", level=1).inner_text() == "Failed"
    assert page.get_by_text("The shop pays the postage.").is_visible()
    assert not page.get_by_label("Search").is_visible()
