"""What a run takes on disk, and what survives a crash or damage."""

import errno
import json
import logging
import sqlite3
from base64 import b64encode
from contextlib import closing
from dataclasses import replace
from random import Random

import pytest

from digline.calls import Lost, json_line
from digline.calls._ledger import Ledger
from digline.calls.journal.lines import LineFile
from digline.calls.journal.record import Call, Contact, Void
from digline.core import Case, CaseResult, InputError, Response, Run, Verdict
from digline.core.values import WITHHELD, PerimeterRecord, Rule
from digline.store import Store

PASSED = (Verdict("pass", name="check"),)


def noise(seed, size):
    return b64encode(Random(seed).randbytes(size * 3 // 4)).decode()


def disk(store):
    return sum(file.stat().st_size for file in store.root.rglob("*") if file.is_file())


def files(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


class TestSize:
    def test_a_text_is_stored_once_in_prompts_journals_and_the_runs_of_an_experiment(self, store, summary):
        document, picture = noise("document", 50_000), "data:image/png;base64," + noise("picture", 50_000)
        cases = [Case(f"c{n}", {"document": document}, images=[picture]) for n in range(10)]
        for target in "abc":
            with store.recording(summary(id=f"e-{target}", experiment="e", spec=target), cases=cases) as recording:
                for index, case in enumerate(cases):
                    prompt, answer = f"Read {document} and say {index}.", noise(f"{target}{index}", 5_000)
                    asked = [{"type": "text", "text": prompt}, {"type": "image_url", "image_url": {"url": picture}}]
                    transcript = [{"role": "user", "content": asked}, {"role": "assistant", "content": answer}]
                    response = Response(answer, prompt, transcript=transcript)
                    recording.append(Call(str(index), case.id, "target", response))
                    recording.add(index, CaseResult(case.id, PASSED, case=case, responses=(response,)))
                recording.finish(Run(suite="support", results=recording.results()))
        assert disk(store) < 100_000 + 30 * 5_000 + 50_000
        assert store.load(recording.stored).results[-1].responses == (response,)

    def test_instructions_that_every_prompt_repeats_are_stored_once(self, store, summary, record):
        instructions = "\n".join(noise(line, 80) for line in range(250))
        results = [
            CaseResult(f"c{n}", PASSED, responses=(Response("Yes.", f"Question {n}\n{instructions}\nAnswer {n}:"),))
            for n in range(50)
        ]
        assert tuple(record(summary(), results).results) == tuple(results)
        assert disk(store) < 50 * len(instructions) / 5

    def test_a_resume_that_changes_nothing_adds_next_to_nothing(self, store, summary, record):
        results = [CaseResult(f"c{n}", PASSED, responses=(Response(noise(n, 2_000)),)) for n in range(20)]
        record(summary(), results)
        before = disk(store)
        record(summary(), results)
        assert disk(store) - before < 100


class TestAttempts:
    def test_a_finished_run_stays_as_it_was_until_the_next_attempt_finishes(self, store, summary, record):
        first = record(summary())
        before, failed = tuple(first.results), CaseResult("a", (Verdict("fail", name="check"),))
        with store.recording(summary()) as recording:
            recording.add(0, failed)
        (stored,) = store.runs()
        assert stored.status == "pass" and tuple(store.load(stored).results) == before
        assert tuple(record(summary(), [failed]).results) == (failed,) and store.runs()[0].status == "fail"
        assert tuple(first.results) == before

    def test_a_run_is_recorded_by_one_at_a_time(self, store, summary):
        with store.recording(summary()), pytest.raises(InputError, match="still running"):
            Store(store.root).recording(summary()).__enter__()

    def test_a_journal_is_carried_over_with_its_texts(self, store, summary):
        entries = [Contact("host:1"), Call("k", "a", "target", {"text": noise(1, 900)}, 0.5), Void("j", "a")]
        with store.recording(summary(1)) as recording:
            for entry in entries:
                recording.append(entry)
        before = files(store.layout.run_folder(summary(1)))
        with store.recording(summary(2), carry_over=summary(1)):
            assert files(store.layout.run_folder(summary(1))) == before
        store.layout.run_folder(summary(1)).rename(store.root / "gone")
        with store.recording(summary(2)) as recording:
            ledger = Ledger()
            ledger.restore(recording.earlier)
            assert (dict(ledger.saved), ledger.hosts, ledger.spent) == ({"k": entries[1]}, {"host:1"}, 0.5)

    def test_results_that_a_full_disk_refuses_are_still_shown(self, store, summary, monkeypatch):
        def full(file, line):
            raise OSError(errno.ENOSPC, "No space left on device")

        result = CaseResult("a", PASSED, responses=(Response("Yes."),))
        monkeypatch.setattr(LineFile, "put", full)
        with store.recording(summary()) as recording:
            recording.add(0, result)
            run = Run(suite="support", results=recording.results())
            with pytest.raises(OSError, match="No space"):
                recording.finish(run)
        assert tuple(run.results) == (result,) and store.runs()[0].status == "unfinished"

    def test_the_summary_has_the_figures_and_the_gate(self, store, summary, record):
        scores = [
            Verdict("pass", 1.0, name="check"),
            Verdict("fail", 0.5, name="check"),
            Verdict("error", name="check"),
        ]
        run = record(summary(), [CaseResult(str(n), (verdict,)) for n, verdict in enumerate(scores)], commit="abc")
        store.note_gate(run, "worse")
        (stored,) = store.runs()
        (figures,) = stored.assertions
        assert (figures.graded, figures.passed, figures.mean, stored.gate, stored.commit) == (
            2,
            1,
            0.75,
            "worse",
            "abc",
        )

    def test_the_working_directory_does_not_matter(self, tmp_path, summary, monkeypatch):
        monkeypatch.chdir(tmp_path)
        store = Store(".")
        monkeypatch.chdir(tmp_path.parent)
        with store.recording(summary()):
            assert [run.id for run in Store(tmp_path).runs(suite="suite.py")] == ["r0"]


class TestDamage:
    @pytest.fixture(autouse=True)
    def warnings_reach_the_log(self, monkeypatch):
        """A command that ran in this process has turned them into its own notes."""
        monkeypatch.setattr(logging.getLogger("digline"), "filters", [])

    @pytest.mark.parametrize("content", [b"", b"{", b"[]", b"\xff\xfe", b'{"kind":"about","format":1}'])
    def test_a_damaged_summary_is_named_and_blocks_nothing(self, store, summary, record, caplog, content):
        record(summary(1)), record(summary(2))
        (store.layout.run_folder(summary(2)) / "about.json").write_bytes(content)
        assert [run.id for run in store.runs()] == [run.id for run in store.find()] == ["r1"]
        (warning,) = caplog.messages
        assert str(store.layout.run_folder(summary(2)) / "about.json") in warning

    @pytest.mark.parametrize("line", ["[]", "7", "null", '"text"', "{}", '{"key":1}', '{"format":"x"}', '{"$text":7}'])
    def test_a_journal_line_of_the_wrong_shape_is_named_and_passed_over(self, store, summary, line):
        with store.recording(summary()) as recording:
            with (store.layout.run_folder(summary()) / "journal.jsonl").open("a") as file:
                file.write(line + "\n")
            recording.append(Contact("host:1"))
        with store.recording(summary()) as recording:
            assert list(recording.earlier) == [Contact("host:1"), Lost(1)]

    def test_a_reply_whose_text_was_lost_stays_on_the_bill_and_is_not_reused(self, store, summary):
        with store.recording(summary()) as recording:
            recording.append(Call("k", "a", "target", {"text": "a" * 500}, 0.5))
        (store.layout.run_folder(summary()) / "texts.jsonl").write_text(json.dumps("b" * 500) + "\n")
        with store.recording(summary()) as recording:
            assert list(recording.earlier) == [Call("k", "a", "target", None, 0.5)]

    @pytest.mark.parametrize("count", [-1, 10**8 + 1, 10**30])
    def test_a_call_with_impossible_counts_is_restored_without_a_price(self, store, summary, count):
        calls = [Call("k", "a", "target", None, 9.0, count, 5), Call("j", "a", "target", None, 1.0, 7, 3)]
        store.layout.run_folder(summary()).mkdir(parents=True)
        lines = map(json_line, [{"kind": "journal", "format": 1}, *calls])
        (store.layout.run_folder(summary()) / "journal.jsonl").write_bytes(b"".join(lines))
        ledger = Ledger()
        with store.recording(summary()) as recording:
            ledger.restore(recording.earlier)
        spend = ledger.bill.target
        assert (spend.calls, spend.usd, spend.priced_usd, spend.input_tokens, spend.output_tokens) == (2, None, 1, 7, 3)

    @pytest.mark.parametrize("pattern", ["texts.jsonl", "results.jsonl", "outline-*.jsonl"])
    @pytest.mark.parametrize("damage", [lambda data: data[:-5], lambda data: data.replace(b"a", b"b"), None])
    def test_a_damaged_run_is_never_read_as_something_else(self, store, summary, record, pattern, damage):
        record(summary(), [CaseResult("a", PASSED, responses=(Response("a" * 500),))])
        (file,) = store.layout.run_folder(summary()).glob(pattern)
        file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
        with pytest.raises(InputError, match=file.name):
            list(store.load(store.runs()[0]).results)

    @pytest.mark.parametrize("row", [b"", b"{", b"\xff", b"[1]", b"{}", 7, "null"])
    def test_a_damaged_cache_row_is_dropped(self, store, row):
        with closing(store.cache("acme")) as cache:
            cache.put("key", {"text": "Yes."})
            with closing(
                sqlite3.connect(store.root / ".digline/acme/cache/replies.sqlite", isolation_level=None)
            ) as db:
                db.execute("UPDATE replies_1 SET reply = ?", [row])
                assert cache.get("key") is None and not db.execute("SELECT * FROM replies_1").fetchall()


class TestPromote:
    @pytest.mark.parametrize(
        ("fields", "why"),
        [
            ({"partial": True}, "partial"),
            ({"tenant": "../elsewhere"}, "not a folder's name"),
            ({"perimeter": PerimeterRecord(enforced=True, blocked=("host:1",))}, "perimeter was breached"),
            ({"samples": 3, "results": [CaseResult("a", (replace(PASSED[0], errored=1),))]}, "1 of the 3 repeats"),
        ],
    )
    def test_a_run_that_is_no_measure_is_refused(self, store, summary, record, fields, why):
        with pytest.raises(InputError, match=why):
            store.promote(replace(record(summary()), **fields))
        assert not store.layout.baseline("acme", "support").exists()

    @pytest.mark.parametrize("content", ["", "<<<<<<< ours", '{"kind":"baseline","format":9}', '{"my":"notes"}'])
    def test_a_file_that_cannot_be_read_is_not_overwritten(self, store, summary, record, content):
        path = store.promote(record(summary()))
        path.write_text(content)
        with pytest.raises(InputError, match=path.name):
            store.promote(record(summary(1)))
        assert path.read_text() == content

    def test_it_reads_no_payload(self, store, summary, record):
        run = record(summary(), [CaseResult("a", PASSED, responses=(Response("a" * 500),))])
        for name in ("results.jsonl", "texts.jsonl", "journal.jsonl"):
            (store.layout.run_folder(summary()) / name).unlink()
        store.promote(store.load(store.runs()[0]))
        assert store.baseline("acme", "support").results == run.outline

    def test_nothing_but_the_baseline_is_ever_in_its_folder(self, store, summary, record, monkeypatch):
        path, seen = store.promote(record(summary())), set()
        (path.parent / ".support.json.0badc0de.part").touch()
        run = record(summary(1))
        monkeypatch.setattr("os.fsync", lambda descriptor: seen.update(path.parent.iterdir()))
        store.promote(run)
        assert seen == {path}

    def test_the_baseline_knows_its_run_while_the_file_names_none(self, store, summary, record):
        rule, own = Rule("check", "Contains", 1.0, settings="5ec2e7"), Rule("own", "Regex", 1.0, settings="0dd")
        results = [CaseResult("a", (*PASSED, Verdict("pass", name="own")), rules=(own,))]
        runs = [record(summary(day), results, assertions=(rule,), commit=f"c{day}") for day in (1, 2, 3)]
        first = store.promote(runs[2]).read_bytes()
        path = store.promote(runs[1])
        assert path.read_bytes() == first and b"5ec2e7" not in first
        path.write_bytes(b"\xef\xbb\xbf" + first.replace(b"\n", b"\r\n"))
        baseline = store.baseline("acme", "support")
        assert (baseline.id, baseline.started, baseline.commit) == ("r2", runs[1].started, "c2")
        assert (baseline.assertions, baseline.results[0].rules) == ((rule,), (own,))
        assert [run.is_baseline for run in store.runs()] == [False, True, False]

        store.promote(replace(runs[1], id="elsewhere", results=[CaseResult("b", PASSED)]))
        baseline = store.baseline("acme", "support")
        assert (baseline.id, baseline.assertions[0].settings) == ("", WITHHELD)
        assert not any(run.is_baseline for run in store.runs())
