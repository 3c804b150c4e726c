"""A process that is killed at any step loses nothing, and `prune` beside it does no harm."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from digline.workspace import Workspace

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="It kills forked processes.")

SUITE = """
import os, time
from digline.core import *

def answer(case):
    while case.id == "c1" and os.path.exists("hold"):
        open("waiting", "w").close()
        time.sleep(0.01)
    with open("calls.txt", "a") as file:
        file.write(case.id + "\\n")
    return Response(case.id * 200, f"{case.documents[0]} Why?", cost_usd=1.0)

cases = [Case(f"c{n}", documents=["The ruling. " * 50]) for n in range(2)]
suite = Suite("rulings", cases, [Contains("c")])
targets = {"a": answer, "b": answer}
"""

# For each step in turn, a child dies just before that write, move or removal, or halfway through the write.
KILL_AT_EVERY_STEP = """
import itertools, os, shutil, signal, sys
import filelock, pydantic
from digline.workspace import Workspace

def die_at(last):
    steps = itertools.count()
    def guarded(name):
        real = getattr(os, name)
        def step(*arguments, **options):
            if next(steps) == last:
                if name == "write":
                    real(arguments[0], arguments[1][: len(arguments[1]) // 2])
                os.kill(os.getpid(), signal.SIGKILL)
            return real(*arguments, **options)
        setattr(os, name, step)
    for name in ("write", "replace", "rename", "unlink", "rmdir"):
        guarded(name)

for last in itertools.count():
    shutil.copytree("start", f"killed-{last}")
    if not (child := os.fork()):
        os.chdir(f"killed-{last}")
        die_at(last)
        eval(sys.argv[1], {"space": Workspace(".")})
        os._exit(0)
    if os.waitpid(child, 0)[1] != signal.SIGKILL:
        break
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """A project, as the working directory."""
    (tmp_path / "start").mkdir()
    monkeypatch.chdir(tmp_path / "start")
    Path("suite.py").write_text(SUITE)
    return Workspace(".")


def killed_at_every_step(start, action):
    """Copies of the project as `action` left it, each the working directory in its turn."""
    done = subprocess.run(
        [sys.executable, "-c", KILL_AT_EVERY_STEP, action], cwd=start.root.parent, capture_output=True
    )
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    copies = sorted(start.root.parent.glob("killed-*"))
    assert len(copies) > 3
    for copy in copies:
        os.chdir(copy)
        yield Workspace(".")


def is_whole(run):
    return [result.responses[0].output for result in run.results] == ["c0" * 200, "c1" * 200]


def calls():
    return len(Path("calls.txt").read_text().split()) if Path("calls.txt").exists() else 0


def test_a_killed_run_resumes_and_pays_again_only_for_the_call_in_flight(start):
    for space in killed_at_every_step(start, "space.run('suite.py', concurrency=1)"):
        runs = space.run("suite.py", resume=bool(space.runs()))
        assert all(is_whole(space.load(run.id)) and run.bill.target.usd == 2 for run in runs)
        assert len(space.runs()) == 2 and calls() <= 5


def test_a_finished_run_survives_a_resume_that_is_killed(start):
    start.run("suite.py")
    for space in killed_at_every_step(start, "space.run('suite.py', resume=True)"):
        assert all(map(is_whole, space.load_all())) and all(map(is_whole, space.run("suite.py", resume=True)))
        assert calls() == 4


def test_a_killed_promote_leaves_only_whole_baselines(start):
    runs = start.run("suite.py")
    for space in killed_at_every_step(start, "space.promote()"):
        files = list(space.root.glob(".digline/default/baselines/*"))
        assert all(space.load(file).counts["pass"] == 2 for file in files)
        assert sum(stored.is_baseline for stored in space.runs()) == len(files)
        assert len(space.promote(*runs)) == 2


def test_a_killed_prune_leaves_whole_runs_and_the_next_one_finishes(start):
    start.run("suite.py"), start.run("suite.py")
    for space in killed_at_every_step(start, "space.prune(1)"):
        assert all(is_whole(space.load(stored)) for stored in space.runs())
        space.prune(1)
        assert len(list(space.root.rglob("results.jsonl"))) == len(space.runs()) == 2
        assert len(list(space.root.glob(".digline/default/texts/*.jsonl"))) == 1


def test_prune_beside_a_running_run_harms_neither(start):
    start.run("suite.py")
    Path("hold").touch()
    with subprocess.Popen([sys.executable, "-m", "digline", "run", "suite.py"], stdout=subprocess.DEVNULL) as running:
        try:
            while not Path("waiting").exists() and running.poll() is None:
                time.sleep(0.01)
            pruned = start.prune(0)
        finally:
            Path("hold").unlink()
    assert len(pruned.removed) == 2 and [reason for _, reason in pruned.spared] == ["running"] * 2
    assert running.returncode == 0 and [is_whole(run) for run in start.load_all()] == [True, True]
