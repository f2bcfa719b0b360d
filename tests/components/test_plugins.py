"""Code that a recipe names: when it is imported, and by which process."""

import os
import subprocess
import sys

import pytest

import dreamlab
from dreamlab import DreamError, components
from dreamlab.errors import RefusedError
from tests.support.components import talk
from tests.support.model_server import Says
from tests.support.replays import FACTS, daily, texts
from tests.support.scheduling import yesterdays_lab
from tests.support.world import run

PROJECT = """
[project]
name = "outside"
version = "1"
entry-points."dreamlab.dreamers".gist = "outside:gist"
entry-points."dreamlab.policies".tally = "outside:tally"
"""
MODULE = """
import os

def gist(task, model):
    return [each.text for talk in task.digest.transcripts for each in talk.summaries]

def tally(task, model):
    return f"{len(task.messages)} messages went by"

def where(task, model):
    return [f"Process {os.getpid()}"]

def asking(task, model):
    return [model.ask("Name a fact.")]
"""
RECIPE = 'dreamer = "gist"\n[compaction]\npolicy = "tally"\nmax_messages = 10\nkeep_messages = 2'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder into which a small package was built and installed, offline."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    backend = '[build-system]\nrequires = []\nbuild-backend = "hatchling.build"'
    (source / "pyproject.toml").write_text(backend + PROJECT)
    (source / "outside.py").write_text(MODULE)
    offline = ["--offline", "--no-cache", "--no-build-isolation", "--python", sys.executable]
    command = [sys.executable, "-m", "uv", "pip", "install", *offline, "--target", site, source]
    subprocess.run(command, check=True)
    return site


@pytest.fixture
def uninstall(site, monkeypatch):
    """Until it is called, this process and those that it starts have the package."""
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    sys.path.append(str(site))

    def uninstall():
        sys.path[:] = [each for each in sys.path if each != str(site)]
        sys.modules.pop("outside", None)
        components._entry_points.cache_clear()

    yield uninstall
    uninstall()


def test_entry_points_run_in_a_replay_whose_results_outlive_them(
    lab, offline, clock, write, uninstall
):
    talk(offline, clock=clock)
    write("theirs.toml", RECIPE)
    assert texts(offline.replay("theirs").memory()) == ["10 messages went by"]
    offline.dream(recipe="gist")

    uninstall()
    experiment, (dream,) = lab.experiment(1), offline.dreams()
    assert texts(experiment.memory()) == ["10 messages went by"]
    assert "theirs" in experiment.score(["messages went by"])._repr_html_()
    assert "theirs" in experiment._repr_html_()
    assert dream.recipe.dreamer == "gist" and dream._repr_html_()
    assert "outside" not in sys.modules


def test_entry_points_run_on_a_schedule(tmp_path, uninstall):
    """A policy runs where a conversation goes on, and the scheduled dream reads what it wrote."""
    lab = yesterdays_lab(tmp_path / "lab")
    (lab.home / "recipes" / "theirs.toml").write_text(RECIPE)
    bot = lab.add_bot("ada", recipe="theirs")
    talk(bot)
    run(lab.home, "schedule", "tick")
    assert texts(bot.memory) == ["10 messages went by"]


def test_a_package_installed_while_python_runs_is_found(lab, site, uninstall):
    uninstall()
    with pytest.raises(dreamlab.DreamlabError, match="no dreamer 'gist'"):
        lab.recipe().change(dreamer="gist")
    sys.path.append(str(site))
    assert lab.recipe("gist").dreamer == "gist"


def test_dask_workers_in_other_processes_run_functions(
    lab, offline, write, uninstall, tmp_path, server
):
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=1,
        host="127.0.0.1",
        local_directory=tmp_path,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    write("mine.py", MODULE)
    server.play(Says("Likes tea"))
    model = {"name": server.model["model"], "api_base": server.url}
    recipes = {
        "installed": "outside:where",
        "file": "mine:where",
        "cell": lambda task, model: [f"Process {os.getpid()}"],
        "asking": lab.recipe("outside:asking").change(model=model),
    }
    with cluster, Client(cluster) as client:
        (worker,) = client.run(os.getpid).values()
        replay = daily(offline, FACTS[0]).replay(recipes, executor=client)
    here = [f"Process {os.getpid()}"]
    assert {name: texts(replay.memory(name)) for name in recipes} == {
        "installed": [f"Process {worker}"],
        "file": here,
        "cell": here,
        "asking": ["Likes tea"],
    }


@pytest.mark.parametrize("line", ['dreamer = "mine:gist"', 'compaction.policy = "mine:tally"'])
def test_a_file_from_elsewhere_runs_no_code_unless_allowed(lab, offline, write, tmp_path, line):
    write("mine.py", MODULE)
    (tmp_path / "base.toml").write_text(line)
    (file := tmp_path / "theirs.toml").write_text('extends = "base"')
    talk(offline, turns=30)
    for use in (offline.preview, offline.configure, offline.conversation("long").compact):
        with pytest.raises(RefusedError, match="allow_code=True"):
            use(recipe=file)
    with pytest.raises(RefusedError, match="allow_code=True"):
        offline.replay(str(file))
    recipe = lab.recipe(file, allow_code=True)
    assert "mine" not in sys.modules
    offline.conversation("long").compact(recipe=recipe)
    offline.preview(recipe=recipe)
    assert "mine" in sys.modules


def test_reading_a_log_imports_nothing_and_needs_no_file(lab, offline, write):
    file = write("mine.py", "def one(task, model): return ['Likes tea']")
    daily(offline, *FACTS[:2]).replay("mine:one")
    offline.configure(recipe="mine:one")
    offline.dream()
    del sys.modules["mine"]
    for then in (file.unlink, lambda: None):
        experiment = lab.experiment(1)
        assert experiment._repr_html_() and experiment.score(["tea"])._repr_html_()
        assert offline.dreams()[0]._repr_html_() and offline.status().total_dreams == 1
        assert "mine" not in sys.modules
        then()
    with pytest.raises(DreamError, match="No module named 'mine'"):
        offline.dream()
