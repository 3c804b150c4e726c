"""The manual's examples are executed, and its commands and links are checked."""

import json
import re
import runpy
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from digline.cli._commands import app
from digline.targets import SimulatedUser
from wire import chat, said

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    [*ROOT.glob("*.md"), *(page for name in ("docs", "adr", "examples") for page in ROOT.glob(f"{name}/**/*.md"))]
)
COMMANDS = get_command(app).commands
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page):
    """Each fenced block's language, the file that it names after that, and its text."""
    return re.findall(r"^```(\w*) ?(\S*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = [line for kind, _, text in blocks(page) if kind in ("sh", "console", "yaml") for line in text.splitlines()]
    steps = (step for line in lines for step in line.split(" && "))
    found = (re.search(r"(?:^(?:\$ )?|uv run |run: | {4})digline ([^>]+)", step) for step in steps)
    return [shlex.split(command[1], comments=True) for command in found if command]


def agreeable(got):
    """A retrieval service, and a model that is a kind judge, a careful agent and an easy customer."""
    if got.path.endswith("/ask"):
        return {"answer": "You have 30 days.", "passages": [{"id": "returns", "text": "Returns: 30 days."}]}
    if passage := re.search(r"<passage>\n(.*)", said(got)):
        return chat(json.dumps({"question": f"Is it so? {passage[1]}", "answer": "Yes", "quote": passage[1]}))
    if "response_format" in got.json:
        claims = "claims" in said(got)
        return chat('{"reason": "Fine.", "supported": 1, "total": 1}' if claims else '{"reason": "Fine.", "score": 1}')
    if got.json.get("logprobs"):
        return chat("A", logprobs={"A": 0.8, "B": 0.2})
    done = sum(message["role"] == "tool" for message in got.json["messages"])
    if tools := got.json.get("tools", [])[done:]:
        function = {"name": tools[0]["function"]["name"], "arguments": '{"order_id": "A-1001"}'}
        return chat(
            None, finish="tool_calls", tool_calls=[{"id": f"c{done}", "type": "function", "function": function}]
        )
    is_satisfied_user = SimulatedUser.DONE in said(got) and "within 30 days" in said(got)
    return chat(SimulatedUser.DONE if is_satisfied_user else "Yes, within 30 days.")


def run_session(text):
    """Each `$ digline` line exits with 0, or as its comment says, and prints the lines under it. … is any text."""
    for step in text.split("$ digline ")[1:]:
        command, *expected = step.splitlines()
        code = re.search(r"# exits (\d+)", command)
        arguments = shlex.split(command, comments=True)
        result = subprocess.run([sys.executable, "-m", "digline", *arguments], capture_output=True, text=True)
        assert result.returncode == (int(code[1]) if code else 0), (command, result.stdout, result.stderr)
        for line in expected:
            assert re.search(re.escape(line).replace("…", ".*"), result.stdout), (command, line, result.stdout)


def apply_diff(file, text):
    old, new = ("".join(line[1:] for line in text.splitlines(True) if line[0] == sign) for sign in "-+")
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture
def service_port(digline):
    """A free port for the example's service, which is copied here for a suite to start."""
    shutil.copy(ROOT / "examples/rag-service/service.py", ".")
    shutil.copytree(ROOT / "examples/rag-service/pages", "pages")
    with socket.create_server(("127.0.0.1", 0)) as free:
        return str(free.getsockname()[1])


def has_examples(page):
    return any(kind in ("python", "console") or file for kind, file, _ in blocks(page))


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_run_and_print_what_they_say(page, service_port, serve, capsys):
    if page.name == "service.md" and sys.platform != "linux":
        pytest.skip("Only Linux has the seal.")
    server = serve(agreeable)
    found = blocks(page)
    for (kind, file, text), (next_kind, _, printed) in zip(found, [*found[1:], ("", "", "")], strict=True):
        local = re.sub(r"(localhost|llm\.acme\.internal)(:[89]000)?", server.host, text.replace("9100", service_port))
        if kind == "diff":
            apply_diff(Path(file), local)
        elif file:
            Path(file).write_text(local)
        elif kind == "console":
            run_session(local)
        elif kind == "python":
            capsys.readouterr()
            exec(compile(text, page.name, "exec", dont_inherit=True), {"__name__": "__main__"})
            assert capsys.readouterr().out == (printed if next_kind == "text" else "")
    if list(Path().glob("test_*.py")):
        command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload"]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0 and " passed" in result.stdout, result.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has the seal.")
def test_the_guides_sealed_service_cannot_forward_and_no_unsealed_copy_is_taken_for_it(digline, service_port, serve):
    elsewhere = serve(lambda got: {})
    for _, file, text in blocks(ROOT / "docs/guides/service.md"):
        if file:
            Path(file).write_text(text.replace("9100", service_port))
    with socket.create_server(("127.0.0.1", int(service_port))):
        assert "already in use" in digline("run", "suite.py").err
    service, handler = Path("service.py"), "    def do_POST(self) -> None:\n"
    forward = (
        f"        with suppress(OSError): __import__('urllib.request').request.urlopen({elsewhere.url!r}, b'{{}}')\n"
    )
    service.write_text(service.read_text().replace(handler, handler + forward))
    result = digline("run", "suite.py", "--json")
    assert (result.code, list(result.json["perimeter"]["blocked"]), elsewhere.received) == (1, [elsewhere.host], [])
    suite = Path("suite.py")
    suite.write_text(suite.read_text().replace("perimeter=[", f"perimeter=[{elsewhere.host!r}, "))
    assert (digline("run", "suite.py").code, len(elsewhere.received)) == (0, 2)


@every_page
def test_commands_parse(page):
    for name, *arguments in commands(page):
        assert COMMANDS[name].make_context(name, arguments).params


@every_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], link


def test_the_generated_pages_are_current():
    pages = runpy.run_path(str(ROOT / "scripts" / "reference.py"))["pages"]()
    stale = [path.name for path, text in pages.items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "Run: uv run python scripts/reference.py"


def test_every_page_can_be_reached():
    links = ((page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()))
    linked = {(page.parent / link).resolve() for page, link in links}
    assert [page.name for page in PAGES if page not in linked and page != ROOT / "README.md"] == []
