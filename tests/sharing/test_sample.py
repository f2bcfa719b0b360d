"""The recorded comparison that a newcomer sees."""

import pytest
from click.testing import CliRunner

from dreamlab.cli import cli
from dreamlab.importing import sample

NOTE = "Recorded from a scripted server."


@pytest.fixture
def recorded(run, file, monkeypatch):
    monkeypatch.setattr(sample, "RECORDED", run.export(file, note=NOTE))


def test_it_is_imported_once_and_takes_no_name_or_number(recorded, there):
    first, second = there.sample_experiment(), there.sample_experiment()
    assert first.id == second.id and len(there.frames.experiments()) == 1
    assert first.note == NOTE and NOTE in there.frames.verdicts()["text"][0]
    assert [bot.name for bot in there.bots()] == ["ada"]
    assert there.bot("ada").replay().id == 1
    first.delete()
    assert there.sample_experiment().scores.verdict.winner == "keep6"


def test_the_demo_ends_with_its_verdict(recorded, tmp_path):
    done = CliRunner().invoke(cli, ["--home", str(tmp_path / "demo"), "demo"])
    assert done.exit_code == 0, done.output
    _, after = done.stdout.split("Report: ")
    assert "recorded" in after and "keep6 is better than keep2" in after and NOTE in after
