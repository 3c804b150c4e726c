"""The speed figures of docs/methods.md. Each is for a whole `digline` process, with its journal on.

    uv run --with pydantic-evals --with 'pydantic-ai-slim[openai]' python bench/speed.py [PART ...]

The parts are start, peer, watch, faults, cap, busy, scale and files. It needs Linux and an otherwise idle machine.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, build_opener

HERE = Path(__file__).resolve().parent
DIGLINE = [sys.executable, "-m", "digline"]
# Python's default is to keep bytecode. Without it, every process would spend seconds compiling the SDK.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


@dataclass
class Measured:
    seconds: float
    cpu: float
    megabytes: float
    out: str


def measure(*command, **environment):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=err, env=ENVIRONMENT | environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        out.seek(0), err.seek(0)
        if process.returncode:
            sys.exit(f"{command} exited {process.returncode}:\n{out.read()[-2000:]}\n{err.read()[-2000:]}")
        return Measured(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, out.read())


@contextmanager
def endpoint(*options):
    command = [sys.executable, HERE / "endpoint.py", "--port", "0", "--lifetime", "900", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def stats(url):
    return json.load(build_opener(ProxyHandler({})).open(url.removesuffix("v1") + "stats"))


def run(url, cases, *options):
    """It exits 0 only if no case was lost."""
    command = [*DIGLINE, "run", HERE / "suite.py", "--concurrency", 64, *options]
    return measure(*command, BENCH_URL=url, BENCH_CASES=str(cases))


def start():
    print(f"digline --help: {median(measure(*DIGLINE, '--help').seconds for _ in range(11)):.3f} s")


def peer():
    with endpoint("--latency-ms", 50) as url:
        rounds = [
            (run(url, size), measure(sys.executable, HERE / "peer.py", url, size, 64)) for size in (1, *[1000] * 3)
        ]
    ours, theirs = (median(item.seconds for item in side) for side in zip(*rounds[1:], strict=True))
    print(f"1,000 cases at 50 ms: digline {ours:.2f} s, pydantic-evals {theirs:.2f} s, {theirs / ours:.1f} times")


def watch():
    enforced = ("--perimeter", "127.0.0.1")
    with endpoint("--latency-ms", 50) as url:
        rounds = [(run(url, 1000), run(url, 1000, *enforced)) for _ in range(9)]
    off, on = (median(item.seconds for item in side) for side in zip(*rounds, strict=True))
    print(f"1,000 cases: {off:.2f} s, and {on:.2f} s sealed, {on / off - 1:.1%} more")


def faults():
    with endpoint("--latency-ms", 50, "--p-429", 0.034, "--p-500", 0.033, "--p-drop", 0.033) as url:
        seconds, seen = run(url, 1000).seconds, stats(url)
    paid = seen["ok_target"] + seen["ok_judge"]
    print(f"10% of requests failing: 1,000 cases in {seconds:.1f} s; {paid} answered of {seen['requests']} requests")


def cap():
    for cases, latency in ((200, 50), (200, 200), (1000, 50)):
        with endpoint("--latency-ms", latency, "--cap", 8) as url:
            seconds, seen = run(url, cases).seconds, stats(url)
        ideal = 2 * cases * latency / 8000
        print(
            f"8 admitted of 64, {cases} cases at {latency} ms: {seconds:.2f} s, {seconds / ideal:.2f} times the ideal "
            f"({seen['span_s'] / ideal:.2f} from the first request); {seen['fault_capped']} refused"
        )


def busy():
    with endpoint("--latency-ms", 0) as url:
        further = median(run(url, 5000).cpu - run(url, 1000).cpu for _ in range(3))
    print(f"CPU for each further case, when the endpoint answers at once: {further / 4:.2f} ms")


def scale():
    with endpoint("--latency-ms", 50) as url:
        small, medium, large = (run(url, cases) for cases in (1000, 10_000, 100_000))
    print(f"CPU for each further case: {(medium.cpu - small.cpu) / 9:.2f} ms")
    for cases, found in ((10_000, medium), (100_000, large)):
        print(f"{cases:,} cases: {found.seconds:.1f} s, {found.megabytes:.0f} MB")
    largest, middle = (entry["run"] for entry in json.loads(measure(*DIGLINE, "list", "--json").out)["runs"][:2])
    print(f"Comparing the largest run with itself: {measure(*DIGLINE, 'compare', largest, largest).seconds:.1f} s")
    print(f"A report on 10,000 cases: {measure(*DIGLINE, 'report', middle).seconds:.1f} s")


def files():
    import yaml

    pack = [
        {
            "name": f"q{n}",
            "category": f"category {n % 20}",
            "documents": [f"Ruling {n // 5}. " + "The court heard both parties and gave its reasons. " * 8],
            "decision": {"instructions": "Guilty?", "criteria": {"yes": "Guilty", "no": None}, "accepted": ["yes"]},
        }
        for n in range(50_000)
    ]
    Path("pack.json").write_text(json.dumps(pack))
    Path("pack.jsonl").write_text("\n".join(map(json.dumps, pack)))
    Path("pack.yaml").write_text(yaml.dump(pack, Dumper=yaml.CSafeDumper, sort_keys=False))
    for name in ("pack.json", "pack.jsonl", "pack.yaml"):
        print(f"Checking 50,000 questions in {name}: {measure(*DIGLINE, 'check', name).seconds:.1f} s")
    print(f"Their statistics, for three targets: {statistics_seconds('pack.json'):.1f} s")


def statistics_seconds(pack):
    from random import Random

    from digline.analysis import audit
    from digline.core import Answer, ChoiceMatch, Response, Suite
    from digline.datasets import load_pack
    from digline.run import execute

    rng = Random(0)

    def target(case):
        chance = rng.betavariate(3, 1)
        return Response("", decision=Answer("yes" if chance > 0.5 else "no", {"yes": chance, "no": 1 - chance}))

    suite = Suite("pack", load_pack(pack), [ChoiceMatch()])
    runs = [execute(suite, target) for _ in range(3)]
    began = time.perf_counter()
    audit(*runs)
    return time.perf_counter() - began


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, peer, watch, faults, cap, busy, scale, files)}
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name in sys.argv[1:] or parts:
            parts[name]()
            sys.stdout.flush()
