"""A function's fingerprint changes when its answers can, and at no other time."""

import json
import os
import subprocess
import sys
from itertools import count

import pytest

from digline.run._identity import identify


@pytest.fixture
def load(tmp_path, monkeypatch):
    """`load(source, files)` imports a suite afresh, with `files` under site-packages, and gives its target."""
    site, numbers = tmp_path / "site-packages", count()
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in [name for name in sys.modules if name.startswith("acme")]:
            del sys.modules[name]
        sys.path_importer_cache.pop(str(site), None)

    def loaded(source, files=None):
        for name, text in (files or {}).items():
            (site / name).parent.mkdir(exist_ok=True)
            (site / name).write_text(text)
        forget()
        module = sys.modules["acme_suite"] = type(sys)("acme_suite")
        file = tmp_path / f"suite{next(numbers)}.py"
        file.write_text(source)
        module.__file__ = str(file)
        exec(compile(source, file, "exec"), vars(module))
        return module.target

    yield loaded
    forget()


NAMES_T = "\ndef target(case): return T"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("(1, 23)", "(12, 3)"),
        ("[[1], 2]", "[1, [2]]"),
        ("[1, 2]", "(1, 2)"),
        ("{'a': 1}", "[('a', 1)]"),
        ("[A, B, A]", "[A, B, B]"),
        ("{1, 23}", "{12, 3}"),
        ("{None}", "{b'x'}"),
    ],
)
def test_values_that_read_alike_are_told_apart(load, before, after):
    first, second = (identify(load(f"A, B = [1], [2]\nT = {value}{NAMES_T}")) for value in (before, after))
    assert first.current != second.current


KEPT = [
    "import numpy; T = numpy.array([0] * 5000 + [NUMBER] + [0] * 5000)",
    "import numpy; T = numpy.array([{'a': NUMBER}])",
    "import numpy; T = numpy.float32(NUMBER)",
    "import pandas; T = pandas.DataFrame({'a': ['x', 'NUMBER']})",
    "import pandas; T = pandas.DataFrame({'NUMBER': [1]})",
    "import array; T = array.array('i', [NUMBER])",
    "import io; T = io.StringIO('NUMBER')",
    "import operator; T = operator.itemgetter(NUMBER)",
    "import collections; T = collections.defaultdict(lambda: NUMBER)",
    "import types; T = types.SimpleNamespace(key='NUMBER')",
    "import jinja2; T = jinja2.Template('Say NUMBER')",
    "import openai; T = openai.OpenAI(api_key='k', base_url='http://127.0.0.1:NUMBER')",
    "import pydantic\nclass T(pydantic.BaseModel):\n a: int = pydantic.Field(description='NUMBER')",
    "class R:\n def __init__(self, n): self.n = n\nT = {R(n) for n in (NUMBER, 5, 6, 7, 8)}",
    "class R:\n def __getitem__(self, n): return NUMBER\nT = R()",
    "class R(dict):\n def get(self): return NUMBER\nT = R()",
    "def T(): pass\nT.limit = NUMBER",
    "from digline.core import Case; T = Case('a', {'n': NUMBER})",
    "from digline.core import *; T = Suite('s', [Case('a', expected=NUMBER)], [Contains('a')])",
    "from digline_openai import OpenAITarget; T = OpenAITarget('m', prompt='NUMBER', base_url='http://127.0.0.1:1')",
    "T = {'answer_key': 'NUMBER', 'password': 'swordfish'}",
]


@pytest.mark.parametrize("setup", KEPT)
def test_a_change_is_seen_wherever_it_is_kept(load, setup):
    first, again, second = (identify(load(setup.replace("NUMBER", number) + NAMES_T)).current for number in "112")
    assert first == again != second


APP = {
    "acme/__init__.py": "from acme.bot import Bot, answer, make\nfrom acme import bot",
    "acme/bot.py": (
        "STYLE = 'plain'\n"
        "def answer(case):\n import acme_words\n return STYLE + acme_words.TEXT\n"
        "def make(prompt): return lambda case: prompt\n"
        "class Bot:\n def __init__(self, prompt): self._prompt = prompt\n def __call__(self, case): return self._prompt"
    ),
    "acme/prompt.txt": "Be kind.",
    "acme_words.py": "TEXT = 'Hello'",
}


@pytest.mark.parametrize(
    "source",
    [
        "from acme import answer as target",
        "import acme\ndef target(case): return acme.answer(case)",
        "def target(case):\n import acme\n return acme.answer(case)",
        "import acme\ntarget = acme.Bot('a')",
        "import acme\nclass Mine(acme.Bot): pass\ntarget = Mine('a').__call__",
    ],
)
@pytest.mark.parametrize("file", ["acme/bot.py", "acme/prompt.txt", "acme_words.py"])
def test_a_change_to_an_installed_application_is_seen(load, source, file):
    first, again = identify(load(source, APP)), identify(load(source))
    assert first == again
    assert identify(load(source, {file: APP[file] + "\nMORE = 1"})).current != first.current


@pytest.mark.parametrize(
    "source",
    [
        "target = acme.Bot('WORD')",
        "target = acme.make('WORD')",
        "acme.bot.STYLE = 'WORD'\ndef target(case): return acme.answer(case)",
    ],
)
def test_a_setting_given_to_an_installed_application_is_seen(load, source):
    first, again, second = (identify(load("import acme\n" + source.replace("WORD", word), APP)) for word in "aab")
    assert first.current == again.current != second.current


@pytest.mark.parametrize(
    "setup",
    [
        "T = KEY",
        "T = {'Authorization': f'Bearer {KEY}'}",
        "T = f'http://127.0.0.1/v1?code={KEY}'",
        "T = {'api_key': KEY[::-1]}",
        "import openai; T = openai.OpenAI(api_key=KEY[::-1])",
        "import anthropic; T = anthropic.Anthropic(api_key=KEY[::-1])",
        "import httpx2; T = httpx2.Client(headers={'Authorization': KEY[::-1]})",
        "import requests; T = requests.Session(); T.headers['X-Api-Key'] = KEY[::-1]; T.auth = ('me', KEY[::-1])",
        "import pydantic; T = pydantic.SecretStr(KEY[::-1])",
    ],
)
def test_a_renewed_key_is_no_change(load, monkeypatch, setup):
    found = set()
    for key in ("a1b2c3d4e5f6g7h8i9", "z9y8x7w6v5u4t3s2r1q0"):
        monkeypatch.setenv("ACME_TOKEN", key)
        found.add(identify(load(f"import os\nKEY = os.environ['ACME_TOKEN']\n{setup}{NAMES_T}")).current)
    assert len(found) == 1


def test_a_stated_version_stands_for_the_walk(load):
    def stated(value, attribute=None, argument=None):
        return identify(load(f"T = {value}{NAMES_T}\ntarget.version = {attribute!r}"), argument)

    assert stated(1, "a").current == stated(2, "a").current != stated(1, "b").current
    assert stated(1, None, "a").current == stated(2, None, "a").current != stated(1, None, "b").current
    assert stated(1, "a", "x").current != stated(1, "b", "x").current
    assert stated(1, "a").released == stated(1).released


def test_another_process_in_another_folder_finds_the_same(tmp_path):
    sources = [setup.replace("NUMBER", "1") + NAMES_T for setup in KEPT]
    program = (
        "import json, sys\nfrom digline.run._identity import identify\n"
        "for number, source in enumerate(json.loads(sys.argv[1])):\n"
        " open(f'm{number}.py', 'w').write(source); sys.path_importer_cache.clear()\n"
        " print(number, identify(__import__(f'm{number}').target).current)"
    )

    def found(seed):
        (tmp_path / seed).mkdir()
        command = [sys.executable, "-c", program, json.dumps(sources)]
        environment = {**os.environ, "PYTHONHASHSEED": seed}
        return subprocess.check_output(command, cwd=tmp_path / seed, env=environment, text=True).splitlines()

    assert found("1") == found("2")
