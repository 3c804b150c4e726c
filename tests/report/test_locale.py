"""Reports in another language: the catalogues, the choice of language, and words that would bypass it."""

import ast
import json
import re
import runpy
import subprocess
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, is_dataclass, replace
from datetime import UTC, datetime
from html.parser import HTMLParser
from pathlib import Path
from string import Formatter, ascii_letters
from typing import NamedTuple
from xml.etree import ElementTree

import pytest

import case_samples
import figure_samples
from audit_samples import printed
from digline.analysis import audit, compare, diff
from digline.core import InputError, Run, redact
from digline.core.values import (
    SENTENCES,
    Bill,
    BlindSpot,
    PerimeterRecord,
    Reached,
    Refusal,
    Spend,
    blind_spot,
    merged,
    noting,
)
from digline.report import to_html, to_json, to_junit, to_markdown
from digline.report.words import language
from digline.workspace import Workspace
from report_samples import plain_run, rulings_audit, support_comparison, support_run
from scored_runs import run_of

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "catalogue.py"))
CATALOGUES = {path.stem: json.loads(path.read_bytes()) for path in SCRIPT["LOCALES"].glob("*.json")}
TEXTS, PLURALS = SCRIPT["templates"]()
FORMATS = [to_html, to_markdown, to_junit]
NOTICE = "opera di un modello linguistico"


def slots(template):
    return sorted(part[1:] for part in Formatter().parse(template) if part[1] is not None)


class TestCatalogues:
    @pytest.mark.parametrize("code", CATALOGUES)
    def test_a_translation_has_every_template_and_no_other_with_the_same_slots(self, code):
        found = CATALOGUES[code]
        assert found["notice"]
        assert (found["texts"].keys(), found["plurals"].keys()) == (TEXTS, PLURALS.keys()), "Run scripts/catalogue.py."
        pairs = list(found["texts"].items())
        for one, many in PLURALS.items():
            pairs += zip((one, many), found["plurals"][one], strict=True)
        assert [english for english, text in pairs if not text or slots(text) != slots(english)] == []

    @pytest.mark.parametrize("code", CATALOGUES)
    def test_the_stored_sentences_are_worded_as_in_the_source(self, code):
        root = SCRIPT["SOURCE"].parents[1]
        files = [*root.glob("src/**/*.py"), *root.glob("packages/*/src/**/*.py")]
        nodes = (node for file in files for node in ast.walk(ast.parse(file.read_bytes())))
        source = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
        for english, text in CATALOGUES[code]["stored"].items():
            assert slots(text) == slots(english)
            assert all(words.strip() in source for words, *_ in Formatter().parse(english)), english

    def test_no_template_is_built_at_run_time(self):
        """These calls only pass on templates that are literals elsewhere: a `Sentence`'s, and a blind spot's."""
        assert [use.path for use in SCRIPT["uses"]() if None in use.templates] == [
            "analysis/stats/sentences.py",
            "report/sections/perimeter.py",
            "report/words/phrases.py",
            "report/words/phrases.py",
        ]

    def test_a_template_for_one_thing_has_one_plural(self):
        counted = {use.templates for use in SCRIPT["uses"]() if len(use.templates) == 2 and None not in use.templates}
        assert len(counted) == len(dict(counted))

    def test_what_a_catalogue_lacks_is_in_english(self, monkeypatch):
        partial = language.Catalogue(
            "it", texts={"Passed": "Superato", "Assertion": ""}, plurals={"{n} passed": ["", ""]}
        )
        monkeypatch.setattr(language, "_read", lambda code: partial)
        text = to_markdown(plain_run({"a": "ok"}), locale="it")
        assert "plain: Superato" in text and "Of 1 case, 1 passed." in text and "| Assertion |" in text


class TestChoice:
    @pytest.mark.parametrize("locale", ["it", "IT", "it_IT", "it-IT", "it_CH.UTF-8"])
    def test_the_ways_to_write_a_language(self, locale):
        assert '<html lang="it">' in to_html(plain_run({"a": "ok"}), locale=locale)

    @pytest.mark.parametrize("write", FORMATS)
    @pytest.mark.parametrize("locale", ["fr", "", "italiano", "../locales/it", None])
    def test_another_is_refused_with_the_list(self, write, locale):
        with pytest.raises(InputError, match="Choose one of: en, it"):
            write(plain_run({"a": "ok"}), locale=locale)

    @pytest.mark.parametrize("write", FORMATS)
    def test_only_a_translation_says_that_a_model_made_it(self, write):
        run = plain_run({"a": "ok"})
        assert NOTICE in write(run, locale="it")
        assert write(run, locale="en_GB") == write(run) and NOTICE not in write(run)

    def test_a_streamed_page_keeps_its_language_to_itself(self, tmp_path):
        run = plain_run({f"c{number}": "no" for number in range(300)})
        english, chunks, between = (printed(run), to_json(run)), [], []

        class Stream:
            def write(self, text):
                chunks.append(text)
                if len(chunks) % 5 == 0:
                    between.append((printed(run), to_json(run)))

        Workspace(tmp_path).report(run, out=Stream(), locale="it")
        assert between and all(found == english for found in between)
        assert "".join(chunks) == to_html(run, locale="it")
        assert not re.search(r"\bFailed\b", "".join(chunks))

    def test_threads_keep_their_own_languages(self):
        subject = support_comparison()
        jobs = [(write, locale) for write in FORMATS for locale in ("en", "it")]
        alone = [write(subject, locale=locale) for write, locale in jobs]
        with ThreadPoolExecutor(6) as pool:
            assert list(pool.map(lambda job: job[0](subject, locale=job[1]), jobs * 4)) == alone * 4

    def test_the_command_line(self, tmp_path):
        def digline(*arguments):
            command = [sys.executable, "-m", "digline", *arguments]
            return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")

        record = noting(PerimeterRecord(("localhost",)), blind_spot("program", "true"), blind_spot("native_code"))
        run = replace(plain_run({"a": "ok"}), perimeter=record)
        assert "blind_spots" not in to_json(run)["perimeter"]
        Workspace(tmp_path).redact(run, "sent.json")
        text = digline("report", "sent.json", "--format", "markdown", "--locale", "it_IT").stdout
        assert "È stato avviato il programma true." in text and "Il codice nativo non è monitorato" in text
        assert "watched" not in text and "--locale it`" in text
        refused = digline("report", "sent.json", "--locale", "de", "--out", "page.html")
        assert refused.returncode and "en, it" in refused.stderr and not (tmp_path / "page.html").exists()


class TestItalian:
    def test_figures_and_dates_follow_the_language_and_users_text_does_not(self):
        run = plain_run({"v1.5,2": "no 1,234.5", "b": "ok", "c": "ok"})
        bill = Bill(Spend(12_345, 1234.5), Spend(1, 0.0021))
        run = replace(run, bill=bill, started=datetime(2026, 3, 4, 5, 6, tzinfo=UTC))
        page = to_html(run, locale="it")
        for text in ("12.345 chiamate, 1.234,50\xa0$", "1 chiamata, 0,0021\xa0$", "04/03/2026 05:06 UTC"):
            assert text in page
        assert "Su 3 casi: 1 fallito, 2 superati." in page and "v1.5,2" in page and "no 1,234.5" in page

    @pytest.mark.parametrize("write", FORMATS[:2])
    def test_what_a_run_stored_in_english(self, write):
        warnings = ("20 probes were not sent (markup). The target does not have the tool.", "A plugin says {this}.")
        run = replace(plain_run({"a": "ok"}), warnings=warnings, stopped="The cost limit of $2 was reached.")
        text = write(run, locale="it")
        assert "20 sonde (markup). Il target non ha lo strumento." in text and "limite di costo di 2" in text
        assert warnings[1] in text and warnings[0] in write(run)

    def test_a_comparisons_sentences(self):
        now, before = plain_run({"a": "ok", "1.5": "ok"}, max_errored=0.125), plain_run({"a": "ok"}, max_errored=0.5)
        comparison = compare(now, before)
        text = to_markdown(comparison, locale="it")
        assert "era 0,5 e ora è 0,125." in text and "1 caso è nuovo e non ha un termine di confronto: 1.5." in text
        assert "max_errored was 0.5 and is now 0.125." in comparison.changes

    def test_what_a_ci_server_reads_is_the_same(self):
        def read(text):
            found = [(item.tag, item.attrib) for item in ElementTree.fromstring(text).iter()]
            words = ("message", "value")
            kept = [(tag, {key: value for key, value in rest.items() if key not in words}) for tag, rest in found]
            return [item for item in kept if item != ("property", {"name": "translation"})]

        for subject in (watched_run(), support_comparison(), rulings_audit(6)):
            assert read(to_junit(subject, locale="it")) == read(to_junit(subject))

    def test_what_each_part_of_a_run_could_not_see_is_translated(self):
        parts = [noting(PerimeterRecord(enforced=name == "git"), blind_spot("program", name)) for name in ("git", "ls")]
        text = to_markdown(redact(replace(plain_run({"a": "ok"}), perimeter=merged(*parts, *parts))), locale="it")
        assert [text.count(words) for words in ("programma git.", "programma ls.", "solo per una parte")] == [1, 1, 1]

    def test_a_sentence_of_an_unknown_kind_stays_as_it_was_stored(self):
        record = noting(PerimeterRecord(unobserved=("An old one.",)), BlindSpot("A {new} one.", "later"))
        text = to_markdown(replace(plain_run({"a": "ok"}), perimeter=record), locale="it")
        assert "- An old one." in text and "- A {new} one." in text


def watched_run():
    record = PerimeterRecord(
        allowed=("llm.acme.internal",),
        enforced=True,
        outside=("cdn.example.com:443",),
        blocked=("telemetry.example.com:443",),
        hosts=(Reached("llm.acme.internal:8000", 2, calls=2500), Reached("cdn.example.com:443", 1, inside=False)),
        refusals=(Refusal("telemetry.example.com:443", "returns", 3),),
        programs=("curl",),
    )
    spots = [blind_spot(kind, "curl", "acme") for kind in SENTENCES]
    return replace(support_run(), perimeter=noting(record, *spots), stopped="enough", cache_hits=1200)


def repeated(marks):
    return run_of([marks] * 12)


def of_history(folder):
    runs = figure_samples.history(folder)
    return runs[3], [], Workspace(folder).history()


class About(NamedTuple):
    subject: object
    comparisons: Sequence = ()
    history: object = None


SUBJECTS = {
    "run": lambda _: (support_run(),),
    "redacted": lambda _: (redact(support_run()),),
    "comparison": lambda _: (support_comparison(),),
    "redacted comparison": lambda _: (compare(repeated([0.0, 0.25, 1.0]), repeated([1.0, 0.75, 1.0])).redacted(),),
    "changes": lambda _: (case_samples.changed_comparison(),),
    "unpaired": lambda _: (compare(run_of([[0.0]] * 30), run_of([[1.0]] * 30), unpaired=True),),
    "samples": lambda _: (compare(repeated([0.0, 0.25, 1.0]), repeated([1.0, 0.75, 1.0])),),
    "perimeter": lambda _: (watched_run(),),
    "agent": lambda _: (case_samples.varied_run(),),
    "audit": lambda _: (rulings_audit(),),
    "redacted audit": lambda _: (audit(*map(redact, rulings_audit().runs)),),
    "every type of question": lambda _: (case_samples.closed_audit(),),
    "eight models": lambda _: (figure_samples.eight_models(),),
    "variants": lambda folder: (diff(*figure_samples.variants(folder), by="group"),),
    "variants against baselines": lambda _: case_samples.variants(),
    "history": of_history,
}
NOT_LATIN = str.maketrans(ascii_letters, "ж" * len(ascii_letters))
OWN_FIELDS = {"status", "severity", "type", "role", "unobserved", "blind_spots"}
"""Fields of a run that hold digline's words, which a report must translate."""
IN_EVERY_LANGUAGE = {"ms", "UTC", "digline", "report", "compare", "unpaired", "locale", "it"}
AS_TYPED = {"Court", "Group", "by", "group", "levels", "multi"}
"""The fields that `by` names and the types of question, which are shown as a user writes them."""


def pseudo(template):
    """`template` with no Latin letter outside its slots."""
    parts = re.split(r"(\{\w+\})", template)
    return "".join(part if part.startswith("{") else part.translate(NOT_LATIN) for part in parts)


def data_in(value):
    """The texts in a run that are not digline's own words."""
    if isinstance(value, str):
        yield value
    elif is_dataclass(value):
        for field in fields(value):
            if field.name not in OWN_FIELDS:
                yield from data_in(getattr(value, field.name))
    elif isinstance(value, Mapping):
        yield from data_in([item for pair in value.items() if pair[0] != "role" for item in pair])
    elif isinstance(value, Sequence):
        for item in value:
            yield from data_in(item)


class PageText(HTMLParser):
    """What a reader can see or hear: the text, the labels, and the texts that the script draws."""

    def __init__(self, page):
        super().__init__()
        self.texts, self.inside = [], {}
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.inside = {"tag": tag, **dict(attributes)}
        self.texts += [value for name, value in attributes if name in ("title", "aria-label", "alt", "placeholder")]

    def handle_endtag(self, tag):
        self.inside = {}

    def handle_data(self, text):
        if self.inside.get("type") == "application/json":
            self.texts += drawn(json.loads(text))
        elif self.inside.get("tag") not in ("script", "style"):
            self.texts.append(text)


def drawn(batch):
    """The texts in a batch of the script's data."""
    yield from batch.get("texts", ())
    for menu in batch.get("menus", ()):
        yield from (menu["title"], *(option[1] for option in menu["options"]))
    nodes = [case["node"] for case in batch.get("cases", ())]
    while nodes:
        children = nodes.pop()
        nodes += [child for child in children if isinstance(child, list)]
        yield from (child for child in children if isinstance(child, str))


def junit_text(text):
    elements = list(ElementTree.fromstring(text).iter())
    return [part for item in elements for part in (item.text, item.get("message"), item.get("value")) if part]


@pytest.mark.parametrize("kind", SUBJECTS)
def test_no_word_or_figure_of_a_report_bypasses_the_catalogue(kind, tmp_path, monkeypatch):
    texts = {key: pseudo(key) for key in TEXTS}
    plurals = {one: [pseudo(one), pseudo(many)] for one, many in PLURALS.items()}
    catalogue = language.Catalogue("it", "ж", "٫", "٬", "؛ ", "{amount}¤", "%d/%m", texts, plurals)
    monkeypatch.setattr(language, "_read", lambda code: catalogue)
    subject, comparisons, history = About(*SUBJECTS[kind](tmp_path))
    runs = [subject] if isinstance(subject, Run) else getattr(subject, "runs", None) or [subject.run, subject.baseline]
    data = " ".join(data_in([runs, [list(run.results) for run in runs]]))
    shown = [
        *PageText(to_html(subject, comparisons, history=history, locale="it")).texts,
        *to_markdown(subject, comparisons, locale="it").replace("\u200b", "").splitlines(),
        *junit_text(to_junit(subject, comparisons, locale="it")),
    ]
    english = re.compile(r"[A-Za-z]{2,}|\d[.,]\d|\$\d|\d{4}-\d\d-\d\d")
    known = set(english.findall(data)) | IN_EVERY_LANGUAGE | AS_TYPED
    # Runs' ids are left out, and so are words of the data that were cut short.
    whole = [re.sub(r"\d{8}-\d{6}-\w+|\w+…", "", text) for text in shown]
    assert {word: text[:200] for text in whole for word in english.findall(text) if word not in known} == {}


@pytest.mark.parametrize("kind", SUBJECTS)
def test_an_italian_page_has_the_elements_of_the_english_one(kind, tmp_path):
    """A row is lost if two titles get one translation, and a chart breaks if its coordinates get a decimal comma."""
    subject, comparisons, history = About(*SUBJECTS[kind](tmp_path))
    pages = [to_html(subject, comparisons, history=history, locale=locale) for locale in ("en", "it")]
    worded = re.compile(r' (?:lang|title|aria-label|alt|placeholder|dir|content|data-label)="[^"]*"')
    english, italian = (re.findall("<[a-z][^>]*>", worded.sub("", page)) for page in pages)
    assert italian == english


def test_the_italian_perimeter_statement_has_no_english():
    record = PerimeterRecord(allowed=(), enforced=True, blocked=("program curl",))
    record = noting(record, *(blind_spot(kind, "program git", "m") for kind in SENTENCES if kind != "program"))
    page = to_html(replace(support_run(), perimeter=record), locale="it")
    statement = page.partition('id="perimeter"')[2].partition('id="cases"')[0]
    assert "programma curl" in statement and not re.search(r"\b(the|was|is|not|program)\b", statement)
