"""Which runs go, and which stay."""

import shutil
from pathlib import Path

import pytest

from digline.core import CaseResult, InputError, Response, Verdict
from digline.store import Store

RESULTS = [CaseResult("a", (Verdict("pass", name="check"),), responses=(Response("a" * 500),))]


def ids(runs):
    return [run.id for run in runs]


def size(store):
    return sum(file.stat().st_size for file in store.root.rglob("*") if file.is_file())


def test_the_newest_of_each_suite_and_tenant_stay(store, summary, record):
    for day in range(4):
        record(summary(day))
    record(summary(0, id="other", suite="other")), record(summary(0, id="theirs", tenant="beta"))
    before = size(store)
    planned = store.prune(2, dry_run=True)
    assert ids(planned.removed) == ["r0", "r1"] and size(store) == before
    assert store.prune(2).removed == planned.removed and size(store) == before - planned.freed_bytes
    assert ids(store.prune(0, "acme", "other").removed) == ["other"]
    assert ids(store.runs()) == ["theirs", "r2", "r3"]


def test_a_baselines_run_and_an_unfinished_or_running_one_stay(store, summary, record):
    store.promote(record(summary(0)))
    with store.recording(summary(1)):
        record(summary(2)), record(summary(3)), record(summary(4))
    with store.recording(summary(2)), store.recording(summary(5)):
        pruned = Store(store.root).prune(1)
    assert ids(pruned.removed) == ["r3"]
    reasons = {run.id: why for run, why in pruned.spared}
    assert reasons == {"r0": "baseline", "r1": "unfinished", "r2": "running", "r5": "running"}


def test_a_stopped_run_stays_until_a_later_one_has_done_all_its_work(store, summary, record):
    record(summary(0), stopped="The cost limit was reached.")
    record(summary(1, partial=True)), record(summary(2, environment="staging"))
    assert ids(store.prune(0).removed) == ["r1", "r2"]
    record(summary(3))
    assert ids(store.prune(1).removed) == ["r0"]


def test_the_answers_that_are_being_judged_again_stay(store, summary, record):
    record(summary(0)), record(summary(1))
    with store.recording(summary(2, rejudged_from="r0")):
        assert ids(store.prune(0).removed) == ["r1"]


def test_an_experiment_goes_or_stays_whole_with_its_texts(store, summary, record):
    for day in range(3):
        runs = [record(summary(day, id=f"e{day}-{name}", experiment=f"e{day}", spec=name), RESULTS) for name in "ab"]
        if day == 0:
            store.promote(runs[1])
    assert ids(store.prune(1).removed) == ["e1-a", "e1-b"]
    assert sorted(file.stem for file in store.root.glob(".digline/acme/texts/*.jsonl")) == ["e0", "e2"]
    assert [tuple(store.load(run).results) for run in store.runs()] == [tuple(RESULTS)] * 4


def test_a_run_with_a_damaged_summary_keeps_its_folder_and_texts(store, summary, record):
    _, second = [record(summary(id=f"e-{name}", experiment="e", spec=name), RESULTS) for name in "ab"]
    (store.layout.run_folder(summary(id="e-b")) / "about.json").write_text("")
    assert ids(store.prune(0).removed) == ["e-a"] and tuple(second.results) == tuple(RESULTS)


@pytest.mark.parametrize("fixture", ["format-1", "function-1", "audit-1"])
def test_the_run_of_a_baseline_from_the_first_release_stays(store, fixture):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / fixture / "stored", store.root / ".digline")
    assert all(run.is_baseline for run in store.runs()) and not store.prune(0).removed
    for baseline in store.root.glob(".digline/acme/baselines/*"):
        baseline.write_text(baseline.read_text().replace('"digest":"', '"digest":"0'))
    assert store.prune(0).removed and not store.runs()


@pytest.mark.parametrize("keep", [-1, 1.5, "3", None, True])
def test_keep_is_a_count(store, keep):
    with pytest.raises(InputError, match="whole number"):
        store.prune(keep)


def test_a_partial_or_stopped_run_is_not_counted(store, summary, record):
    record(summary(0, partial=True)), record(summary(1)), record(summary(2, partial=True))
    record(summary(3), stopped="The cost limit was reached.")
    assert ids(store.prune(1).removed) == ["r0"]


def test_each_environment_and_target_keeps_its_own(store, summary, record):
    record(summary(0, environment="staging"))
    for day, spec in enumerate("abcc", 1):
        record(summary(day, id=f"e{day}-1", experiment=f"e{day}", spec=spec))
    assert ids(store.prune(1).removed) == ["e3-1"]
