"""`digline view` over HTTP."""

import json
import re
import socket
import subprocess
import sys
from dataclasses import replace
from html import unescape
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from case_samples import answered, changed_comparison
from digline.core import Case, Contains, Suite
from digline.report.render.html.served import Address, ReportPage
from digline.report.sections import Report
from digline.store import Store
from digline.workspace import Workspace
from review_samples import SUITE, viewer

LABEL = json.dumps({"case_id": "c1", "assertion": "helpful", "answer": "0", "reviewer": "Ada", "mark": "pass"})
ROUTES = ["/", "/run", "/cases", "/review", "/labels", "/other"]


class Site:
    def __init__(self, folder, address):
        self.folder, self.url, self.store = folder, urlsplit(address), Store(folder)
        self.old, *_, self.new = self.store.runs()

    def ask(self, route, query="", body=None, token=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.url.port)
        token = self.url.query if token is None else token
        connection.request("POST" if body else "GET", f"{route}?{token}&{query}", body, headers)
        reply = connection.getresponse()
        text = reply.read().decode()
        connection.close()
        return reply.status, text

    def cases(self, query):
        """The ids on every page."""
        ids, start = [], 0
        while start is not None:
            page = json.loads(self.ask("/cases", f"{query}&from={start}")[1])
            ids, start = ids + re.findall(r'class="id" dir="ltr">(\w+)', page["html"]), page["next"]
        return ids


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    for judge in ("lenient", "strict"):
        (folder / f"{judge}.py").write_text(SUITE.replace("judge = lenient", f"judge = {judge}"))
        runs = Workspace(folder).run(f"{judge}.py")
        if judge == "lenient":
            Workspace(folder).promote(runs)
    with viewer(folder) as address:
        yield Site(folder, address)


@pytest.mark.parametrize(
    "wrong",
    [
        {"token": ""},
        {"token": "token="},
        {"token": "launch="},
        {"token": "token=%C3%A9"},
        {"Host": "example.test"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_a_request_without_the_token_or_from_elsewhere_reads_and_writes_nothing(site, wrong):
    query, before = f"id={site.new.id}", site.store.labels(site.new)
    for status, text in [
        *(site.ask(route, query, **wrong) for route in ROUTES),
        site.ask("/labels", query, LABEL, **wrong),
    ]:
        assert status == 403 and "shop" not in text and site.url.query not in text
    assert site.store.labels(site.new) == before


def test_a_label_is_stored_and_shown_only_to_its_reviewer(site):
    query = f"id={site.new.id}"
    assert site.ask("/labels", query, LABEL.replace("pass", "maybe"))[0] == 400
    assert site.ask("/labels", query, LABEL, Origin=f"http://{site.url.netloc}")[0] == 200
    found = [json.loads(site.ask("/labels", f"{query}&reviewer={name}")[1]) for name in ("Ada", "Bo")]
    assert list(map(len, found)) == [1, 0]


def test_runs_are_addressed_by_id_and_never_by_a_path(site):
    assert site.url.hostname == "127.0.0.1" and site.ask("/run", f"id={site.old.id}")[0] == 200
    for name in (".digline/default/baselines/shop.json", "strict.py", f"default/../default/{site.old.id}", ""):
        status, text = site.ask("/run", f"id={name}")
        assert status == 400 and "There is no run" in text


def test_pages_filters_and_search_give_exactly_their_cases(site):
    run, both = f"id={site.new.id}", f"id={site.old.id}&id={site.new.id}"
    rude = [f"c{number}" for number in range(1, 200, 5)]
    assert sorted(site.cases(run)) == sorted(f"c{number}" for number in range(200))
    assert len(site.cases(f"{run}&status=fail")) == 80 and site.cases(f"{run}&case=c7") == ["c7"]
    assert site.cases(f"{run}&q=go+AWAY") == site.cases(f"{both}&pair=any") == rude
    assert site.cases(f"{run}&q=%22go+away%22") == rude and site.cases(f"{run}&q=%22away+go%22") == []
    assert len(site.cases(f"{both}&target=0&status=fail")) == 40 and site.cases(f"{run}&group=none") == []


def test_every_count_in_a_report_opens_that_many_cases(site):
    for query in (f"id={site.new.id}", f"id={site.new.id}&compare=1"):
        links = re.findall(r'href="#(\w+=[^"]*)"><span[^>]*>[^<\d]*(\d+)\)?<', site.ask("/run", query)[1])
        assert links and [len(site.cases(f"{query}&{unescape(view)}")) for view, _ in links] == [
            int(n) for _, n in links
        ]


def test_the_largest_drop_comes_first_on_request():
    report = Report(changed_comparison())
    page = ReportPage(report, Address("token"), has_baseline=True).cases.page({"change": "dropped", "sort": "drop"})
    assert re.findall(r'class="id" dir="ltr">(\w+)', page["html"]) == ["large", "edited", "middle", "small"]


def test_search_ignores_accents_and_the_pages_own_words():
    answers = {"order": "Perché l\u2019ordine\nè qui", "key": "かぎ", "oyster": "かき"}
    run = answered([(Case(name), text) for name, text in answers.items()], [Contains("ok")])
    cases = ReportPage(Report(run), Address("token"), has_baseline=False).cases
    wanted = {"perche": ["order"], '"l\'ordine e"': ["order"], "answer": [], "かき": ["oyster"], "かぎ": ["key"]}
    assert {q: re.findall(r'class="id" dir="ltr">(\w+)', cases.page({"q": q})["html"]) for q in wanted} == wanted


def test_a_refusal_is_in_the_pages_language(tmp_path):
    space, checks = Workspace(tmp_path), [Contains("o", name="a"), Contains("k", name="b")]
    suites = [
        Suite("s", [Case("one")], checks),
        Suite("s", [Case("two")], checks),
        Suite("s", [Case("one", expected="edited")], checks),
        Suite("s", [Case("one")], [Contains("x", name="a"), Contains("y", name="b")]),
    ]
    first, *others = (space.run(suite, lambda case: "ok")[0].id for suite in suites)
    wanted = {
        f"id={first}&id={others[0]}": "nessun caso in comune, quindi non possono essere messe in classifica",
        f"id={first}&id={others[1]}": "un'altra domanda o un'altra risposta attesa",
        f"id={first}&id={others[2]}": "a: le esecuzioni differiscono per criteri o impostazioni; b: le esecuzioni",
        "id=gone": "Non esiste l'esecuzione 'gone'",
        f"id={first}&compare=1": "Non esiste ancora",
    }
    with viewer(tmp_path, "--port", 0, "--locale", "it") as address:
        site = Site(tmp_path, address)
        for query, words in wanted.items():
            assert words in unescape(site.ask("/run", query)[1])
        assert "Non esiste" in site.ask("/cases", "id=gone")[1]


def test_the_review_screen_holds_nothing_of_the_verdict(site):
    text = site.ask("/review", f"id={site.old.id}")[1]
    data = "".join(re.findall(r'<script class="data".*?</script>', text))
    assert "Helps with order" in data and not re.search("SECRET|badge|score|0\\.6", data)


def test_a_run_in_progress_is_followed(site):
    results = site.store.load(site.new).results
    with site.store.recording(replace(site.new, id="running")) as recording:
        assert "0 cases so far" in site.ask("/run", "id=running")[1] and "Not finished" in site.ask("/")[1]
        for index in range(30):
            recording.add(index, results[index])
        text = site.ask("/run", "id=running")[1]
    assert "30 cases so far" in text and "Failed: 12" in text and "Order 29" in text


def test_a_port_that_is_taken_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [sys.executable, "-m", "digline", "view", "--no-open", "--port", str(taken.getsockname()[1])]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert result.returncode == 64 and "Choose another --port" in result.stderr


def test_the_address_that_a_browser_is_started_with_works_once(tmp_path, monkeypatch):
    (tmp_path / "browser").write_text('#!/bin/sh\necho "$1"\n')
    (tmp_path / "browser").chmod(0o700)
    monkeypatch.setenv("BROWSER", str(tmp_path / "browser"))
    command = [sys.executable, "-m", "digline", "view", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        try:
            printed, _, launched = (urlsplit(process.stdout.readline().split()[-1]) for _ in range(3))
            replies = []
            for _ in range(2):
                connection = HTTPConnection("127.0.0.1", printed.port)
                connection.request("GET", f"/?{launched.query}")
                with connection.getresponse() as reply:
                    replies.append((reply.status, reply.headers["Location"]))
                connection.close()
        finally:
            process.terminate()
    assert replies == [(303, f"/?{printed.query}"), (403, None)] and printed.query not in launched.query
