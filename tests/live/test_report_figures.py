"""A page's figures in a real browser, and a report on real servers and the embedded model."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from audit_samples import answering, questions
from digline.analysis import audit, compare
from digline.core import redact
from digline.report import to_html
from digline.workspace import Workspace
from figure_samples import crossed_run, eight_models, history, many_options, variants
from scored_runs import run_of
from servers import LLAMA_SERVER, MODEL, OLLAMA, SYSTEM_ONE

pytestmark = pytest.mark.live

PACK = Path(__file__).parents[2] / "examples" / "court-rulings" / "court-rulings.json"
PHONE = {"width": 340, "height": 700}


@pytest.fixture
def visit(browser, tmp_path):
    """`visit(source)` opens a page. The test fails on any console message, script error or other request."""
    path, trouble, pages = tmp_path / "page.html", [], []

    def open_page(source, **options):
        path.write_text(source, encoding="utf-8")
        pages.append(page := browser.new_page(offline=True, **options))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not trouble


@pytest.fixture(scope="module")
def eight():
    return eight_models(40)


def worse_variants(folder):
    space = Workspace(folder)
    space.promote(variants(folder))
    return space.report(variants(folder, middle=28), compare=True)


def listed(page):
    return page.locator(".case .id")


def width_when_all_is_open(page):
    page.evaluate("document.querySelectorAll('details').forEach((element) => { element.open = true; })")
    return page.evaluate("document.documentElement.scrollWidth")


def test_no_figure_makes_a_phone_scroll_sideways(visit, tmp_path, eight):
    trend = Workspace(tmp_path).report(history(tmp_path)[-1], compare=True)
    for source in (trend, worse_variants(tmp_path), *map(to_html, (eight, many_options(), crossed_run()))):
        assert width_when_all_is_open(visit(source, viewport=PHONE)) <= PHONE["width"]


def test_a_phone_shows_every_figure_of_a_leaderboard_with_its_heading(visit, tmp_path, eight):
    page = visit(Workspace(tmp_path).leaderboard(*eight.runs), viewport=PHONE)
    assert page.locator(".scroll").evaluate("(element) => element.scrollWidth <= element.clientWidth")
    label = page.locator("tbody td").nth(1).evaluate("(cell) => getComputedStyle(cell, '::before').content")
    assert label == '"Accuracy"'


def test_the_figures_need_no_script(visit, tmp_path):
    page = visit(worse_variants(tmp_path), java_script_enabled=False)
    assert page.get_by_role("heading", level=1).inner_text() == "Worse"
    for figure in (".intervals .marker", ".plot .marker", "#trend .verdict", "#perimeter b"):
        assert page.locator(figure).first.is_visible()


def test_eight_models_have_short_headings_and_their_own_colours_and_letters(visit, eight):
    page = visit(to_html(eight))
    headings = page.locator(".figures thead .model bdi").all()
    assert max(heading.bounding_box()["height"] for heading in headings) < 80  # Four lines.
    colours = page.locator(".intervals .range").evaluate_all("(all) => all.map((one) => getComputedStyle(one).stroke)")
    assert len(set(colours)) == 8
    assert sorted(page.locator(".initial").all_text_contents()) == list("ABCDEFGH")


def test_a_cell_of_the_grid_opens_the_questions_on_which_its_pair_disagrees(visit, eight):
    page = visit(to_html(eight))
    page.locator("#pairs .matrix a").first.click()
    (pair,) = (item for item in eight.contrasts if {item.first, item.second} == set(eight.ranking[:2]))
    expect(listed(page)).to_have_count(len(pair.disagreements))
    assert set(listed(page).all_text_contents()) == set(pair.disagreements)


def test_a_matrix_of_26_options_fits_a_desktop_and_opens_its_questions(visit):
    page = visit(to_html(many_options()))
    matrix = page.locator("#confusion .scroll", has=page.locator(".fail a")).last
    assert matrix.evaluate("(element) => element.scrollWidth <= element.clientWidth")
    matrix.locator(".fail a").first.click()
    expect(listed(page)).to_have_text(["q0"])


def test_an_unreadable_answer_opens_from_the_matrix(visit):
    page = visit(to_html(audit(answering("model", questions(5), lambda n: "Hard to say." if n == 3 else "yes"))))
    page.locator("#confusion .fail a").click()
    expect(listed(page)).to_have_text(["q3"])


def test_a_targets_regressions_open_from_its_baseline(visit, tmp_path):
    page = visit(worse_variants(tmp_path))
    page.get_by_role("link", name="Worse (11)").click()
    expect(listed(page)).to_have_text([f"c{number}" for number in range(28, 39)])


def test_a_drop_in_the_mean_opens_its_cases_with_the_largest_drop_first(visit):
    after = run_of([[0.85 - n / 500, 0.9 - n / 500, 0.8 - n / 500] for n in range(20)])
    page = visit(to_html(compare(after, run_of([[0.9, 0.95, 0.85]] * 20))))
    page.get_by_role("link", name="the largest drop first").click()
    expect(listed(page)).to_have_text([f"c{number}" for number in reversed(range(20))])


def test_the_perimeters_statement_prints_whole_from_a_redacted_report(visit):
    page = visit(to_html(redact(crossed_run())))
    page.emulate_media(media="print")
    printed = page.locator("#perimeter").inner_text()
    assert all(words in printed for words in ("was enforced", ":8000\t25\t2", "in the case returns", "native code"))


def test_a_report_on_real_servers_and_the_embedded_model(digline, visit, tmp_path):
    specs = [f"openai:{MODEL}@{OLLAMA}/v1", f"openai+text:{MODEL}@{LLAMA_SERVER}/v1"]
    specs += [f"systemone:{MODEL}@{SYSTEM_ONE}", "local:google/flan-t5-small"]
    result = digline("audit", PACK, "--limit", "4", "--json", *(f"--target={spec}" for spec in specs))
    assert result.code == 0, result.err
    assert digline("report").code == 0
    page = visit((tmp_path / "digline-report.html").read_text(encoding="utf-8"), viewport=PHONE)

    names = page.locator(".intervals .model").evaluate_all("(all) => all.map((one) => one.title)")
    right = page.locator(".figures tr", has=page.get_by_text("Right", exact=True)).locator("td").all_inner_texts()
    assert dict(zip(names, right, strict=True)) == {
        entry["target"]: f"{entry['right']} of 4" for entry in result.json["targets"]
    }
    assert page.get_by_text("only some of the pack's questions").first.is_visible()
    assert page.locator("#pairs .matrix tbody tr").count() == 4
    assert page.locator(".plot .marker").first.is_visible()
    statement = page.locator("#perimeter").inner_text()
    assert all(url.removeprefix("http://") in statement for url in (OLLAMA, LLAMA_SERVER, SYSTEM_ONE))
    assert width_when_all_is_open(page) <= PHONE["width"]
