"""The manual's examples are executed, and its commands and links are checked."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from digline.cli._commands import app
from wire import chat, said

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    [*ROOT.glob("*.md"), *(page for name in ("docs", "adr", "examples") for page in ROOT.glob(f"{name}/**/*.md"))]
)
COMMANDS = get_command(app).commands
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = [line for kind, text in blocks(page) if kind in ("sh", "console", "yaml") for line in text.splitlines()]
    return [
        shlex.split(found[1], comments=True)
        for line in lines
        if (found := re.search(r"(?<![\w-])digline ([^>]+)", line))
    ]


def agreeable(got):
    if "response_format" not in got.json:
        return chat("Yes, within 30 days.")
    claims = "claims" in said(got)
    return chat('{"reason": "Fine.", "supported": 1, "total": 1}' if claims else '{"reason": "Fine.", "score": 1}')


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_python_examples_run_and_print_what_they_say(page, digline, serve, capsys):
    server = serve(agreeable)
    found = blocks(page)
    for (kind, code), (next_kind, printed) in zip(found, [*found[1:], ("", "")], strict=True):
        if kind != "python":
            continue
        name = re.match(r"# (\w+\.py)\n", code)
        if name is None:
            capsys.readouterr()
            exec(code, {"__name__": "example"})
            assert capsys.readouterr().out == (printed if next_kind == "text" else "")
        elif name[1] == "suite.py":
            local = re.sub(r"(localhost|llm\.acme\.internal)(:8000)?", server.host, code)
            Path(name[1]).write_text(local)
            assert digline("run", name[1], "--perimeter", server.host).code == 0
            for command in commands(page) if page.name == "README.md" else ():
                assert command[0] == "audit" or digline(*command).code == 0
        else:
            Path(name[1]).write_text(code)
    if list(Path().glob("test_*.py")):
        result = subprocess.run(
            [sys.executable, "-m", "pytest", "--disable-plugin-autoload"], capture_output=True, text=True
        )
        assert result.returncode == 0 and "14 passed" in result.stdout, result.stdout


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


def test_the_command_line_page_has_every_command_and_option():
    page = (ROOT / "docs" / "cli.md").read_text()
    for name, command in COMMANDS.items():
        options = [option for parameter in command.params for option in parameter.opts if option.startswith("--")]
        assert f"`digline {name}" in page and all(f"`{option}" in page for option in options), name
