"""The recorded comparison that a newcomer sees."""

import pytest
from click.testing import CliRunner

import dreamlab
from dreamlab import widgets
from dreamlab.cli import cli
from dreamlab.importing import sample
from tests.support.panels import Used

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


def panels_of(study):
    names = ("Replay", "Leaderboard", "Facts", "FalseEntries", "Memories", "Experiments")
    panels = {name: Used(getattr(widgets, f"{name}Panel")(study)) for name in names}
    assert [each.errors for each in panels.values() if each.errors] == []
    return panels


def test_a_study_of_the_sample_opens_on_it_until_there_is_another(recorded, tmp_path):
    lab = dreamlab.Lab(tmp_path / "new")
    lab.load_sample()
    study = widgets.Study(lab, bot="ada", recorded=True)

    panels = panels_of(study)

    assert NOTE in panels["Replay"].text and NOTE not in panels["Experiments"].text
    assert panels["Facts"].value.shape == (24, 4)
    assert lab.frames.experiments().empty
    assert study.run("replay").id == study.experiment.id == 1
    lab.add_bot("mine")
    assert widgets.ReplayPanel(widgets.Study(lab, bot="mine", recorded=True)).value is None


def test_a_study_shows_an_imported_experiment_of_a_bot_that_is_not_here(run, there, file):
    there.bot("ada").delete()
    there.add_bot("bob")
    there.import_experiment(run.export(file))
    panels = panels_of(widgets.Study(there))
    assert "keep6 is better" in panels["Replay"].text
    assert panels["Facts"].value.shape == (24, 4)
    assert "its replies are recorded" in panels["Experiments"].text


def test_the_demo_ends_with_its_verdict(recorded, tmp_path):
    done = CliRunner().invoke(cli, ["--home", str(tmp_path / "demo"), "demo"])
    assert done.exit_code == 0, done.output
    _, after = done.stdout.split("Report: ")
    assert "recorded" in after and "keep6 is better than keep2" in after and NOTE in after


def test_the_shipped_one_runs_again_from_its_recorded_replies(tmp_path):
    """This fails when a prompt or a request changes. Then it must be recorded anew."""
    shipped = dreamlab.Lab(tmp_path / "new", timezone="Asia/Tokyo").sample_experiment()
    again = shipped.rerun()
    assert shipped.note.startswith("Recorded")
    assert again.overview["failed"].sum() == again.overview["paid_calls"].sum() == 0
    for name, recipe in shipped.recipes.items():
        assert recipe.prompt == dreamlab.Recipe.load(name).prompt
        assert again.memory(name, bot="ada") == shipped.memory(name, bot="ada")
