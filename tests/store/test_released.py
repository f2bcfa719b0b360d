"""What was stored by a release, or written against one, works in every later one."""

import json
import tarfile
from datetime import datetime

import pytest

import dreamlab
from dreamlab.store import migrations
from tests.store.released import program_001
from tests.store.released.make import FOLDER, views_of
from tests.support.world import Clock

ARCHIVES = sorted(FOLDER.glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def released(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path / "lab", filter="data")
    record = json.loads((tmp_path / "lab/views.json").read_text())
    clock = Clock(datetime.fromisoformat(record["now"]))
    return dreamlab.Lab(tmp_path / "lab", clock=clock), record["views"]


def test_the_first_format_is_kept():
    assert ARCHIVES[0].name == f"{migrations.MIGRATIONS[0]}.tar.xz"


def test_every_view_has_the_rows_that_it_had(released):
    lab, then = released
    now = views_of(lab)
    for name, rows in then.items():
        assert rows, f"the workspace has nothing in {name}"
        assert [{column: row[column] for column in rows[0]} for row in now[name]] == rows, name


def test_its_log_is_readable_and_its_work_goes_on(released):
    lab, _ = released
    ada = lab.bot("ada")
    preview, failed, complete = ada.dreams()
    assert complete.diff.counts["added"] == 1 and complete.recipe.name == "hexbot"
    assert complete.digests[0].notes and complete.calls and failed.error
    assert "They counted." in str(ada.conversation("long").context())
    assert (
        lab.experiment(1).score([{"name": "gauges", "text": "uv"}]).leaderboard.loc[0, "recall"]
        == 1
    )

    preview.apply()
    assert [entry.text for entry in ada.memory] == ["Reviews on a phone", "Keeps tide gauges"]
    ada.conversation("new").append("user", "I prefer tea.", created_at="1m")
    assert ada.dream(model="builtin").diff.counts["added"] == 1
    ada.delete()
    assert [bot.name for bot in lab.bots()] == ["idle", "juniper"]


def test_values_can_still_be_keys(released):
    lab, _ = released
    first, second = (lab.bot("ada").dreams()[-1] for _ in range(2))
    assert {first.recipe, first.recipe.compaction} == {second.recipe, second.recipe.compaction}
    assert first.digests[0].transcripts and {*first.digests} == {*second.digests}


def test_a_program_written_against_the_first_release_runs(tmp_path):
    program_001.main(tmp_path)
