import gc
import json
import os
import signal
import sys
from contextlib import ExitStack
from dataclasses import dataclass

import pytest
from hypothesis import settings

from digline.calls.perimeter import sockets
from digline.cli import main
from digline.testing._server import Server

# The tests start many Python processes, and without bytecode each would spend seconds compiling the same SDKs.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

settings.register_profile("quick", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def no_provider_settings(monkeypatch, request):
    """A developer's own keys, addresses, proxies and terminal width stay out. Live tests need the proxy."""
    for name in list(os.environ):
        proxy = name.lower().endswith("_proxy") and not request.node.get_closest_marker("live")
        if proxy or name.startswith(("OPENAI_", "ANTHROPIC_", "OPENROUTER_", "TYPESAFE_", "AWS_", "COLUMNS")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, os.devnull)


@pytest.fixture
def serve():
    """`serve(answer)` starts a loopback server for this test."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Server(*arguments, **options))


@pytest.fixture
def no_earlier_connections(monkeypatch):
    """Hides from the watch the connections that other tests' clients left open in this process."""
    sample, earlier = sockets.sample, set(sockets.sample().outgoing)

    def later_ones():
        found = sample()
        return found._replace(outgoing=[item for item in found.outgoing if item not in earlier])

    monkeypatch.setattr(sockets, "sample", later_ones)


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def digline(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(signal, "signal", lambda *arguments: None)
    monkeypatch.setattr(gc, "freeze", lambda: None)  # This process goes on, and the watch looks through its objects.

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["digline", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        result = Result(ended.value.code, *capsys.readouterr())
        assert "Traceback" not in result.err, result.err
        return result

    return run
