import sys
import textwrap

import pytest

from dreamlab import components


@pytest.fixture(autouse=True)
def _own_modules(monkeypatch, tmp_path):
    """What a test writes and imports is gone for the next."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(components, "_folders", [])
    yield
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def write(lab):
    """Saves a file in the workspace's recipes folder."""

    def write(name, source):
        (file := lab.home / "recipes" / name).write_text(textwrap.dedent(source))
        return file

    return write


@pytest.fixture
def offline(lab):
    """A bot without a model."""
    return lab.add_bot("bea")
