import gc
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import dreamlab
from dreamlab.store.database import Store
from dreamlab.workspace import Workspace
from tests.support.model_server import ModelServer
from tests.support.world import Clock

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# With litellm and pandas loaded, each full collection takes a good part of a second.
gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def shared():
    """The folder of public data beside the checkout, which users do not have."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "samples").is_dir():
        pytest.skip("the public sample data is not beside this checkout")
    return folder


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    """A developer's workspace and keys stay out of the tests."""
    for name in list(os.environ):
        if name.startswith("DREAMLAB_") or name.endswith(("_API_KEY", "_API_BASE", "_AUTH_TOKEN")):
            monkeypatch.delenv(name)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(scope="session")
def empty_workspace(tmp_path_factory):
    """Copying one takes a third of the time of making one."""
    return dreamlab.Lab(tmp_path_factory.mktemp("empty") / "lab", timezone="UTC").home


@pytest.fixture
def lab(empty_workspace, tmp_path, clock):
    home = shutil.copytree(empty_workspace, tmp_path / "lab")
    # The copy is sound, and reading it through for damage takes a tenth of a usual test.
    Store(Workspace(home))._set_seal()
    return dreamlab.Lab(home, clock=clock)


@pytest.fixture
def server():
    server = ModelServer()
    yield server
    server.stop()


@pytest.fixture
def bot(lab, server):
    """A bot whose model is the scripted server."""
    return lab.add_bot("ada", recipe="hexbot", **server.model)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"No test may skip in CI: {report.longrepr}"
    return report
