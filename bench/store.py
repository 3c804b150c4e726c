"""The time, memory and disk that each command takes with real payloads. Each figure is for a whole `digline` process.

    uv run python bench/store.py [--scale N] [--function] [PART ...]

The workload is 10,000 cases times --scale, each asked three times, over 20 KB documents that 50 cases share. Every
answer is 2 KB of random text, and one has an emoji. The parts are suite and audit. Above a scale of 2, the
audit's pack is larger than a file may be. It needs Linux.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path
from random import Random

from speed import DIGLINE, measure

SHARING = 50

SUITE = """
import sys
sys.path.insert(0, {bench!r})
import store as workload
from digline.core import Case, Contains, Length, Response, Suite

def answer(case):
    return Response(workload.answer(), f"{{case.documents[0]}}\\n\\n{{case.prompt}}", cost_usd=0.0)

if {function}:
    target = answer
else:
    from digline_openai import OpenAITarget
    target = OpenAITarget("target", base_url={url!r})
cases = [Case(name, prompt=question, documents=[document]) for name, question, document in workload.questions({size})]
suite = Suite("store", cases, [Contains("yes"), Length(maximum=3000)], samples=3)
"""

_answers = Random()
_emoji = ["😀"]


def words(random, size):
    """About `size` characters, in words of eight."""
    return random.randbytes(size * 4 // 9).hex(" ", 4)


def answer():
    return f"yes\n{words(_answers, 2_000)}{_emoji.pop() if _emoji else ''}"


def questions(size):
    """Each case's id, question and document. Those that share a document are far apart."""
    documents = [words(Random(number), 20_000) for number in range(max(1, size // SHARING))]
    for number in range(size):
        yield f"c{number}", f"Question {number}: does the ruling uphold the claim?", documents[number % len(documents)]


def serve():
    """Be an OpenAI endpoint that gives `answer`s, and print its address."""
    import socket

    from aiohttp import web

    async def complete(request):
        body = await request.read()
        choice = {"index": 0, "message": {"role": "assistant", "content": answer()}, "finish_reason": "stop"}
        usage = {"prompt_tokens": len(body) // 4, "completion_tokens": 500}
        return web.json_response({"id": "1", "object": "chat.completion", "choices": [choice], "usage": usage})

    app, listener = web.Application(), socket.create_server(("127.0.0.1", 0))
    app.router.add_post("/v1/chat/completions", complete)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/v1", flush=True)
    web.run_app(app, sock=listener, print=None, access_log=None)


@contextmanager
def endpoint():
    with subprocess.Popen([sys.executable, __file__, "--serve"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def megabytes(path):
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file()) / 1e6


def step(command, title=None):
    """Run a command, and print its row. The disk is that of the file that it wrote, or else of all that is stored."""
    arguments = command.split()
    found = measure(*DIGLINE, *arguments)
    written = Path(arguments[-1] if "--out" in arguments else ".digline")
    figures = f"{found.seconds:8.1f} {found.cpu:8.1f} {found.megabytes:8.0f} {megabytes(written):8.0f}"
    print(f"{title or command:32}{figures}", flush=True)
    if "--out" in arguments:
        written.unlink()


def suite(size, url, function):
    bench = str(Path(__file__).resolve().parent)
    Path("suite.py").write_text(SUITE.format(bench=bench, function=function, url=url, size=size))
    for command in ("run suite.py", "run suite.py --resume", "promote", "compare", "list", "history"):
        step(command)
    step(f"show --case c{size - 1}")
    for name in ("report.html", "report.md", "report.xml"):
        step(f"report --out {name}")
    for name in ("rows.csv", "rows.jsonl", "rows.parquet"):
        step(f"export --out {name}")
    for command in ("redact --out redacted.json", "rejudge", "prune --keep 1"):
        step(command)


def audit(size, url, function):
    decision = {"criteria": {"yes": "Upheld", "no": "Dismissed"}, "accepted": ["yes"]}
    with Path("pack.jsonl").open("w") as pack:
        for name, question, document in questions(size):
            scenario = {"name": name, "documents": [document], "decision": {"instructions": question, **decision}}
            print(json.dumps(scenario), file=pack)
    targets = " ".join(f"--target openai+text:{model}@{url}" for model in ("one", "two", "three"))
    step(f"audit pack.jsonl {targets}", "audit of three targets")
    step("report --out audit.html")


def main():
    parts = {part.__name__: part for part in (suite, audit)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of cases")
    parser.add_argument("--function", action="store_true", help="the suite's target is a function, not a plugin")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve()
        return
    print(f"{'':32}{'s':>8} {'CPU s':>8} {'peak MB':>8} {'disk MB':>8}")
    with endpoint() as url:
        for name in options.parts or parts:
            with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
                parts[name](round(10_000 * options.scale), url, options.function)


if __name__ == "__main__":
    main()
