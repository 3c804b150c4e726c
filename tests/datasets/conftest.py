import json

import pytest

from digline.core import InputError
from digline.datasets import load_pack


@pytest.fixture
def write(tmp_path):
    """Writes bytes and text as they are, and anything else as JSON."""

    def write(name, content):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture
def problems(write):
    """The problems that a loader finds in a file, without the file's folder."""

    def problems(name, content, load=load_pack):
        path = write(name, content)
        with pytest.raises(InputError) as caught:
            load(path)
        assert all(problem.startswith(str(path)) for problem in caught.value.problems)
        return [problem.replace(str(path), name) for problem in caught.value.problems]

    return problems
