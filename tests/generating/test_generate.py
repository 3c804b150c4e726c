"""Cases from documents, with scripted writers."""

import json
import re
import subprocess
import sys
from collections import Counter
from itertools import count
from pathlib import Path

import pytest

from digline.core import ClaimReply, Correctness, Faithfulness, InputError, JudgeReply, RecallAtK, Response, Suite
from digline.datasets import load_cases
from digline.targets import ScoreJudge
from digline.testing import FakeModel
from digline.workspace import Workspace
from document_samples import PAGES, mixed_folder, write_pdf
from wire import chat, said


def passages_in(prompt):
    return re.findall(r"<passage>\n(.*?)\n</passage>", prompt, re.DOTALL)


def honest(prompt):
    """Asks about the sentence that it is pointed to, or else the first."""
    pointed = re.search(r"part of it:\n(.*)", prompt)
    quotes = [re.split(r"(?<=[.。])", " ".join(text.split()))[0] for text in passages_in(prompt)]
    quote = pointed[1] if pointed else quotes[0]
    return {"question": f"Is it so that {quote}?", "answer": "Yes", "quote": quote, "second_quote": quotes[-1]}


def writer(reply=honest):
    return ScoreJudge(FakeModel(lambda request: json.dumps(reply(request.text))))


def rows(file="cases.jsonl"):
    return [json.loads(line) for line in Path(file).read_text(encoding="utf-8").splitlines()]


def lockers(number):
    Path("docs").mkdir()
    for n in range(number):
        Path(f"docs/d{n}.txt").write_text(f"The locker of room{n} opens with code {1000 + n}. It is on floor {n}.")


@pytest.fixture
def space(digline):
    return Workspace(".")


@pytest.fixture
def generate(digline, serve):
    def run(*flags, reply=honest):
        run.server = run.server or serve(lambda got: chat(json.dumps(reply(said(got)))))
        return digline("generate", "docs", "--model", f"openai:writer@{run.server.url}/v1", *flags)

    run.server = None
    return run


def test_every_format_gives_cases_that_the_checks_take_at_once(generate, space):
    docs = mixed_folder(Path("docs"))
    write_pdf(docs / "scan.pdf", "")
    (docs / "broken.docx").write_text("no zip")
    (docs / "latin.txt").write_bytes("Perché".encode("latin-1"))
    (docs / "photo.png").write_bytes(b"png")
    (docs / ".hidden.txt").write_text("Nobody should read this.")
    result = generate("--count", 12)
    assert result.code == 0, result.err
    assert re.findall(r"Passed over docs/(\S+):", result.err) == ["broken.docx", "latin.txt", "photo.png", "scan.pdf"]
    assert "hidden" not in Path("cases.jsonl").read_text()
    cases = load_cases("cases.jsonl")
    assert Counter(case.relevant for case in cases) == {(page.stem,): 2 for page in PAGES.iterdir()}
    assert {"docs/payment.pdf, page 1", "docs/support.md, line 1"} < {case.metadata["place"] for case in cases}
    assert all(case.metadata["model_written"] and not case.metadata["reviewed"] for case in cases)
    checks = [
        Correctness(lambda prompt: JudgeReply(1, "Yes."), threshold=0.5),
        Faithfulness(lambda prompt: ClaimReply(1, 1, "Yes."), threshold=0.5),
        RecallAtK(1),
    ]
    (run,) = space.run(Suite("s", cases, checks), lambda case: Response("Yes", sources=["returns"]))
    assert (run.counts["pass"], run.counts["fail"], run.errored) == (2, 10, [])


def test_no_invented_quote_is_kept_and_the_documents_are_asked_about_again(generate):
    lockers(30)
    calls = count(1)

    def invents_a_third(prompt):
        reply = honest(prompt)
        return (
            reply
            if next(calls) % 3
            else reply | {"quote": reply["quote"].replace("code 1", "code 9").replace("on", "off")}
        )

    found = generate("--count", 30, "--json", reply=invents_a_third).json
    assert (found["kept"], found["dropped"]) == (30, {"quote_not_found": 14})
    assert found["covered"] >= 28 and sum(run["cost"]["judge"]["calls"] for run in found["side_runs"]) == 44
    assert all(row["metadata"]["quote"] in Path(f"docs/{row['relevant'][0]}.txt").read_text() for row in rows())


@pytest.mark.parametrize(
    ("text", "quote", "stored"),
    [
        ("Kthimi bëhet brenda 30 ditëve.", "Kthimi be\u0308het brenda 30 ditëve", "Kthimi bëhet brenda 30 ditëve"),
        (
            "返品は３０日\n以内に可能です。送料は無料です。",
            "「返品は30日以内に可能です。」",
            "返品は３０日\n以内に可能です",
        ),
        ("It’s free for **30 days** after de-\nlivery.", "it's free for 30 days after delivery.", ...),
        ("The deposit is 130 euros a day.", "30 euros a day", None),
        ("The deposit is 130.50 euros.", "The deposit is 130.", None),
        ("The fee is 1.5 euros.", "The fee is 15 euros.", None),
        ("Sizes are 1 5 and 7.", "Sizes are 15 and 7.", None),
        ("Keep it at -5 degrees.", "Keep it at 5 degrees.", None),
        ("Helmets cannot be returned.", "Helmets can be returned.", None),
        ("It is illegal to park here.", "legal to park here.", None),
        ("Tickets are non-refundable after purchase.", "Refundable after purchase.", None),
        ("Keep it at -5 degrees always.", "5 degrees always.", None),
        ("The fee is 10 000 euros.", "The fee is 10", None),
        ("The box is 2*3 metres.", "The box is 23 metres.", None),
        ("返品は可能です送料は無料です", "送料は無料です", "送料は無料です"),
        ("Helmets cannot be returned.", "be", None),
        ("Helmets cannot be returned.", "", None),
    ],
)
def test_a_quote_may_differ_only_in_its_layout(space, text, quote, stored):
    Path("a.md").write_text(text, encoding="utf-8")
    made = space.generate("a.md", model=writer(lambda _: {"question": "Sa?", "answer": "30", "quote": quote}), count=1)
    if stored is None:
        assert (made.file, made.dropped, Path("cases.jsonl").exists()) == (None, {"quote_not_found": 3}, False)
    else:
        assert rows()[0]["metadata"]["quote"] == (text if stored is ... else stored)


def test_questions_about_the_text_and_duplicates_are_dropped(space):
    bad = ["What is the purpose of the document?", "According to the passage, which code?", "Secondo il testo, quale?"]
    bad += ["Sipas tekstit, cili është kodi?", "本文によると、コードは何ですか。", "WHICH document do I need"]
    good = ["Which document do I need?", "What is the text of the oath?", "日本文化の部屋はどこですか。"]
    questions = iter([*good, *bad, *(f"Question {n}?" for n in range(6))])
    lockers(9)
    made = space.generate(
        "docs", model=writer(lambda prompt: honest(prompt) | {"question": next(questions)}), count=9, concurrency=1
    )
    assert made.dropped == {"speaks_of_the_text": 5, "duplicate": 1}
    assert [row["question"] for row in rows()[:3]] == good


def test_it_stops_asking_and_says_that_it_fell_short(generate):
    lockers(1)
    result = generate("--count", 10)
    assert (result.code, len(rows()), len(generate.server.received)) == (0, 2, 30)
    assert "2 of 10" in result.out and "28" in result.out
    assert "git ignores the file" in result.out and "git add -f cases.jsonl\n" in result.out
    assert "Cost of writing" in result.out and "judg" not in result.out


def test_a_writer_that_gives_nothing_usable_writes_no_file(generate):
    lockers(2)
    result = generate("--count", 2, "--json", reply=lambda prompt: "Sure!")
    assert (result.code, result.json["dropped"], Path("cases.jsonl").exists()) == (2, {"no_reply": 6}, False)


def test_two_passages_are_on_one_subject_and_both_needed(space):
    Path("docs").mkdir()
    for n in range(4):
        Path(f"docs/who{n}.txt").write_text(f"Manager{n} runs shop{n} of town{n}.")
        Path(f"docs/when{n}.txt").write_text(f"In town{n}, shop{n} opens at {n + 5}.")
    made = space.generate("docs", model=writer(), count=2, kind="two_passages")
    assert made.kept == 2 and all(
        len({name[-1] for name in row["relevant"]}) == 1 < len(row["relevant"]) for row in rows()
    )
    invents = writer(lambda prompt: honest(prompt) | {"second_quote": "It never opens."})
    assert space.generate("docs", model=invents, count=1, kind="two_passages").dropped == {"quote_not_found": 3}


@pytest.mark.parametrize(
    ("fact", "answered"),
    [
        ("Bicycles are parked in the cellar.", "Where is bicycle parking?"),
        ("自転車は地下に置けます。", "自転車はどこ？"),
    ],
)
def test_a_question_that_any_document_answers_is_not_unanswerable(space, fact, answered):
    lockers(60)
    Path("docs/other.txt").write_text(fact, encoding="utf-8")
    questions = iter([answered, "Who cleans the lockers?"])

    def reply(prompt):
        if "Question: " not in prompt:
            assert fact not in prompt
            return {"question": next(questions)}
        return {"reason": "So.", "answered": fact in prompt and answered in prompt}

    made = space.generate("docs", model=writer(reply), count=1, kind="unanswerable")
    (case,) = load_cases(made.file, judge=lambda prompt: JudgeReply(1, "Yes."))
    assert (made.dropped, case.vars["question"]) == ({"answered_after_all": 1}, "Who cleans the lockers?")
    assert (case.relevant, case.assertions[0].name) == ((), "abstains")


def test_a_long_document_is_asked_about_throughout_and_crowds_out_no_other(space):
    lockers(3)
    Path("docs/d0.md").write_text("\n\n".join(f"Rule {n} applies. {'So it is. ' * 120}" for n in range(20)))
    space.generate("docs", model=writer(), count=10)
    assert Counter(row["relevant"][0] for row in rows()) == {"docs/d0.md": 7, "docs/d0.txt": 1, "d1": 1, "d2": 1}
    for row in rows():
        file, line = row["metadata"]["place"].split(", line ")
        assert row["metadata"]["quote"] in Path(file).read_text().splitlines()[int(line) - 1]


def test_it_is_capped_and_resumed_without_paying_twice(generate):
    lockers(12)

    def reply(prompt):
        return honest(prompt) | (
            {"quote": "Invented words."} if re.search(r"room[1-4] ", prompt) and "part of it" not in prompt else {}
        )

    flags = "--count", 12, "--price", "writer=10000,0", "--json"
    for cap, resume in ((5, ()), (14, ("--resume",))):
        stopped = generate(*flags, "--max-cost", cap, *resume, reply=reply)
        assert (stopped.code, len(generate.server.received)) == (2, cap) and "no_reply" not in stopped.json["dropped"]
    done = generate(*flags, "--resume")
    assert (done.code, len(rows()), len(generate.server.received)) == (0, 12, 16)


def test_nothing_is_paid_for_what_can_be_refused(generate, space):
    lockers(1)
    Path("mine.jsonl").write_text('{"question": "Mine"}\n')
    Path("tracked.jsonl").touch()
    for command in (["init", "-q"], ["add", "tracked.jsonl"]):
        subprocess.run(["git", *command], check=True)
    assert "git tracks" in generate("--out", "tracked.jsonl", "--force").err
    mistakes = [("--out", "mine.jsonl"), ("--out", "a.csv"), ("--kind", "plane"), ("--count", 0), ("missing",)]
    for flags in [*mistakes, ("--kind", "two_passages"), ("--resume",)]:
        assert generate(*flags).code == 64, flags
    assert not generate.server.received
    with pytest.raises(InputError, match="no document"):
        space.generate(model=writer())


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has the seal")
def test_it_is_sealed_under_a_perimeter(generate):
    lockers(2)
    assert generate("--perimeter", "llm.example").code == 64 and not generate.server.received
    made = generate("--count", 2, "--perimeter", "127.0.0.1", "--json")
    assert (made.code, len(rows()), made.json["side_runs"][0]["perimeter"]["sealed"]) == (0, 2, True)
