"""Whatever ends a command, exit code 1 means only "failed or worse"."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

FUNCTION = "def target(case): return 'yes'\nassertions = [Contains({!r})]"
DIGLINE = [sys.executable, "-m", "digline"]


@pytest.mark.parametrize(("needle", "code"), [("yes", 0), ("no", 1)])
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_closed_pipe_leaves_the_exit_code_to_the_verdict(write_suite, needle, code, options):
    write_suite(FUNCTION.format(needle))
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run([*DIGLINE, "run", "suite.py", *options], stdout=writer, stderr=writer).returncode == code
    os.close(writer)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no full device")
@pytest.mark.parametrize("command", ["compare", "compare --json", "report --format junit"])
def test_a_full_device_is_said_and_is_no_verdict(digline, write_suite, command):
    write_suite(FUNCTION.format("yes"))
    digline("run", "suite.py"), digline("promote")
    with open("/dev/full", "w") as full:
        result = subprocess.run([*DIGLINE, *command.split()], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 2 and "No space left" in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize("line", ["import pytest; pytest.importorskip('nowhere')", "raise SystemExit(1)"])
def test_a_suite_that_leaves_as_it_is_loaded_is_refused(digline, write_suite, line):
    write_suite(line)
    # In this process, a skip that escaped would only skip the test.
    result = subprocess.run([*DIGLINE, "run", "suite.py"], capture_output=True, text=True)
    assert result.returncode == 64 and "suite.py, line 14" in result.stderr


def test_timeout_makes_a_hung_function_that_cases_error(digline, write_suite):
    write_suite(
        """
        import threading
        def target(case):
            if case.id == "c1":
                threading.Event().wait()
            return "yes"
        assertions = [Contains("yes")]
        """
    )
    result = subprocess.run([*DIGLINE, "run", "suite.py", "--timeout", "2"], capture_output=True, text=True, timeout=60)
    assert result.returncode == 2 and "c1" in result.stdout and "target did not return within" in result.stdout


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("body", ["while True: pass", "time.sleep(600)"])
@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_signal_ends_a_run_whatever_its_target_is_doing(write_suite, stop, body, kind):
    write_suite(f"import time\n{kind} target(case):\n    print('begun', flush=True)\n    {body}\nassertions = []")
    with subprocess.Popen([*DIGLINE, "run", "suite.py"], stderr=subprocess.PIPE, text=True) as process:
        assert any("begun" in line for line in process.stderr)
        process.send_signal(stop)
        try:
            assert process.wait(30) == 130
        finally:
            process.kill()


def test_a_signal_that_lands_on_another_thread_ends_the_run_too(write_suite):
    write_suite(
        """
        import signal, threading, time
        def target(case):
            time.sleep(0.5)
            signal.pthread_kill(threading.get_ident(), signal.SIGINT)
            threading.Event().wait()
        """,
        size=1,
    )
    assert subprocess.run([*DIGLINE, "run", "suite.py"], capture_output=True, timeout=60).returncode == 130
