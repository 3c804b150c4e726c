import os
import sys
from contextlib import ExitStack

import pytest
from hypothesis import settings

from digline.testing._server import Server

# The tests start many Python processes, and without bytecode each would spend seconds compiling the same SDKs.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

settings.register_profile("quick", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def no_provider_settings(monkeypatch, request):
    """A developer's own keys, addresses and proxies stay out of the tests. Live ones need the proxy to download."""
    for name in list(os.environ):
        proxy = name.lower().endswith("_proxy") and not request.node.get_closest_marker("live")
        if proxy or name.startswith(("OPENAI_", "ANTHROPIC_", "OPENROUTER_", "TYPESAFE_")):
            monkeypatch.delenv(name)


@pytest.fixture
def serve():
    """`serve(answer)` starts a loopback server for this test."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Server(*arguments, **options))
