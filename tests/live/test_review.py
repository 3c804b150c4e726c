"""The viewer and the offline review page in a real browser."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from digline.store import Store
from digline.workspace import Workspace
from review_samples import SUITE, is_good, viewer
from wire import chat, said

pytestmark = pytest.mark.live

PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}
MARKUP = (
    '</script><img src="/picture" onerror="document.title=1"><script>document.title=1</script>\n\n'
    "![picture](/picture) [link](/link) <a href='/link'>link</a>\n\n[hidden]: words"
)


@pytest.fixture
def reviewer(browser):
    """`reviewer()` gives another browser's profile. The test fails on any script error."""
    errors, profiles = [], []

    def new(**options):
        profiles.append(profile := browser.new_context(**options))
        profile.on("weberror", lambda error: errors.append(error.error))
        return profile

    yield new
    for profile in profiles:
        profile.close()
    assert not errors


def learner(received):
    """A judge that passes rude answers until it is given a rule, which it writes only from the reviewer's note."""
    text = said(received)
    if '"guidelines"' in text:
        return chat(json.dumps({"guidelines": ["Fail rudeness." if "Rude: push off" in text else "Be fair."]}))
    passes = is_good(text) if "Fail rudeness." in str(received.json) else "No idea" not in text
    return chat(json.dumps({"reason": "So.", "score": int(passes)}))


def make_run(digline, text=SUITE):
    Path("suite.py").write_text(text)
    digline("run", "suite.py")


def stored():
    return Store(".").labels(Workspace().runs()[0])


def review(profile, address, name=None):
    """Opens the review screen as a person would. Only a browser's first visit asks for the name."""
    page = profile.new_page()
    page.goto(address)
    if address.startswith("http"):
        page.locator(".when a").first.click()
        page.get_by_text("Review answers").click()
    if name:
        page.get_by_label("Your name").fill(name)
        page.keyboard.press("Enter")
    expect(page.locator(".reply")).to_be_visible()
    return page


def by_keyboard(page, count):
    for _ in range(count):
        text = page.evaluate("document.querySelector('.reply').textContent")
        if "Go away" in text:
            page.keyboard.type("nRude: push off, fuss\n")
        page.keyboard.press("p" if is_good(text) else "f")


@pytest.mark.parametrize("offline", [False, True], ids=["viewer", "file"])
def test_100_answers_by_keyboard_with_the_tab_closed_halfway_make_a_better_judge(digline, serve, reviewer, offline):
    judge = f'from digline_openai import OpenAIJudge\njudge = OpenAIJudge("judge", base_url="{serve(learner).url}/v1")'
    make_run(digline, SUITE.replace("judge = lenient", judge).replace("number % 5", "number % 3"))
    digline("labels", "--out", "review.html")
    profile = reviewer(offline=offline)
    with viewer(".") as address:
        address = Path("review.html").resolve().as_uri() if offline else address
        page = review(profile, address, "Ada")
        page.keyboard.type("su")
        by_keyboard(page, 50)
        page.close()
        page = review(profile, address)
        expect(page.locator("#place")).to_have_text("51 of 100")
        by_keyboard(page, 50)
        if offline:
            with page.expect_download() as download:
                page.get_by_text("Save the labels file").click()
            download.value.save_as("saved.json")
            assert digline("agreement", "saved.json").code == 0
        else:
            expect(page.locator("#saved")).to_have_text("Saved")
    (before,) = digline("agreement", "--json").json["assertions"]
    assert before["labels"] == 100 and before["agreement"]["value"] < 0.9
    assert "Note: Rude: push off, fuss" in digline("agreement").out
    aligned = digline("align", "suite.py", "--assertion", "helpful", "--out", "rules.txt", "--json").json
    assert aligned["improved"], {name: aligned[name] for name in ("before", "after", "gain", "held_out")}
    Path("suite.py").write_text(Path("suite.py").read_text().replace('/v1")', '/v1", instructions_file="rules.txt")'))
    digline("rejudge")
    (after,) = digline("agreement", "--json").json["assertions"]
    assert (after["labels"], after["agreement"]["value"]) == (100, 1)


def test_a_keyboard_and_a_phone_at_once_lose_nothing(digline, reviewer):
    make_run(digline)
    with viewer(".") as address:
        desk, phone = review(reviewer(), address, "Ada"), review(reviewer(**PHONE), address, "Bo")
        for _ in range(15):
            by_keyboard(desk, 1)
            phone.tap("#pass" if is_good(phone.inner_text(".reply")) else "#fail")
        phone.tap("#skip"), phone.tap("#undo")
        for button in ("#pass", "#fail", "#skip", "#undo"):
            expect(phone.locator(button)).to_be_in_viewport(ratio=1)
            assert phone.locator(button).bounding_box()["height"] >= 44
        assert phone.evaluate("document.documentElement.scrollWidth") == 375
        for page in (desk, phone):
            expect(page.locator("#saved")).to_have_text("Saved")
    (two,) = digline("agreement", "--json").json["reviewers"]
    assert (two["labels"], two["differing"], sum(bool(label.mark) for label in stored())) == (15, [], 30)


def test_labels_given_while_the_viewer_is_down_are_saved_when_it_is_back(digline, reviewer):
    make_run(digline)
    profile = reviewer()
    with viewer(".") as address:
        page = review(profile, address, "Ada")
    by_keyboard(page, 3)
    expect(page.locator("#trouble")).to_contain_text("cannot save")
    page.close()
    with viewer(".", "--port", address.split(":")[2].partition("/")[0]) as address:
        page = review(profile, address)
        expect(page.locator("#saved")).to_have_text("Saved")
        expect(page.locator("#place")).to_have_text("4 of 100")
    assert len(stored()) == 3


def test_markup_in_an_answer_a_name_or_a_note_stays_text(digline, reviewer):
    make_run(digline, SUITE.replace('MARKUP = ""', f"MARKUP = {MARKUP!r}"))
    profile, requests = reviewer(), []
    profile.on("request", lambda request: requests.append(request.url))
    with viewer(".") as address:
        page = review(profile, address, "<img src=/picture>")
        for shown in ("</script><img", "Picture, not loaded", "[hidden]: words"):
            expect(page.locator(".markdown")).to_contain_text(shown)
        assert page.locator("img, #card a, #card script").count() == 0
        page.fill("#note", MARKUP)
        page.click("#pass" if "No idea" in page.inner_text(".reply") else "#fail")
        expect(page.locator("#saved")).to_have_text("Saved")
        page.click("#back")
        expect(page.locator("#agreement")).to_contain_text("Note: </script><img")
        page.locator("#agreement a").click()
        expect(page.locator(".case")).to_have_count(1)
        expect(page.locator(".case")).to_contain_text("<script>document.title=1</script>")
        assert page.locator("img, main script").count() == 0 and page.title() != "1"
    assert not [url for url in requests if "/picture?" in f"{url}?" and "reviewer=" not in url]


def test_two_runs_are_chosen_filtered_and_paged(digline, reviewer):
    make_run(digline)
    make_run(digline, SUITE.replace("judge = lenient", "judge = strict"))
    with viewer(".") as address:
        page = reviewer().new_page()
        page.goto(address)
        for box in page.get_by_role("checkbox").all():
            box.check()
        page.get_by_text("Set side by side").click()
        page.select_option("[name=pair]", "any")
        expect(page.locator("#shown")).to_contain_text("25 of 40 that match")
        page.get_by_text("Show more").click()
        expect(page.locator(".case .panel")).to_have_count(80)
        page.get_by_text("Clear").click()
        expect(page.locator("#shown")).to_have_text("Showing 25 of 200.")


def test_reload_and_back_keep_the_viewers_place_after_show_more(digline, reviewer):
    make_run(digline)
    with viewer(".") as address:
        page = reviewer().new_page()
        page.goto(address)
        page.locator(".when a").first.click()
        page.get_by_text("Show more").click()
        page.locator(".case").nth(40).scroll_into_view_if_needed()
        page.wait_for_timeout(300)
        page.reload()
        expect(page.locator(".case").nth(40)).to_be_in_viewport()
        page.evaluate("location.hash = 'status=pass'")
        expect(page.locator("#shown")).to_contain_text("25 of 160 that match")
        page.go_back()
        expect(page.locator("#shown")).to_have_text("Showing 50 of 200.")
        expect(page.locator(".case").nth(40)).to_be_in_viewport()


def test_the_viewer_and_the_review_file_in_italian(digline, reviewer):
    make_run(digline)
    digline("labels", "--out", "review.html", "--locale", "it")
    with viewer(".", "--port", 0, "--locale", "it") as address:
        served, offline = reviewer().new_page(), reviewer().new_page()
        served.goto(address)
        served.locator(".when a").first.click()
        expect(served.locator("#shown")).to_have_text("Visibili: 25 su 200.")
        served.get_by_text("Rivedi le risposte").click()
        offline.goto(Path("review.html").resolve().as_uri())
        for page, saved in ((served, "Salvato"), (offline, "Conservato in questo browser")):
            expect(page.locator("#welcome")).to_contain_text("opera di un modello linguistico")
            page.get_by_label("Nome").fill("Ada")
            page.get_by_role("button", name="Inizia").click()
            page.get_by_role("button", name="Superato").click()
            expect(page.locator("#place")).to_have_text("2 su 100")
            expect(page.locator("#saved")).to_have_text(saved)
    assert [label.mark for label in stored()] == ["pass"]
