import textwrap
from pathlib import Path

import pytest

from wire import target_and_judge

SUITE = """
import os
from digline.core import *
from digline.targets import *
from digline_openai import *

URL = {url!r}
PRICE = Pricing({{"m": ModelPrice(0, 1000), "judge": ModelPrice(0, 1000)}})  # A cent a call.
target = OpenAITarget("m", prompt="{{q}}", base_url=URL, pricing=PRICE)
judge = OpenAIJudge("judge", base_url=URL, pricing=PRICE)
cases = [Case(f"c{{n}}", {{"q": f"Question {{n}}"}}) for n in range({size})]
assertions = [LlmRubric("Is polite.", judge, threshold=0.7)]
name, options = "support", {{}}
{changes}
suite = Suite(name, cases, assertions, **options)
"""


@pytest.fixture
def server(serve):
    return serve(target_and_judge)


@pytest.fixture
def write_suite(server, digline):
    """Writes suite.py, with `changes` run just before the suite is built."""

    def write(changes="", size=3):
        Path("suite.py").write_text(SUITE.format(url=server.url + "/v1", size=size, changes=textwrap.dedent(changes)))

    write()
    return write
