import pytest

import dreamlab
from dreamlab import workspace
from dreamlab.errors import InputError, NotFoundError


def test_a_workspace_is_found_by_argument_then_variable_then_folder(lab, tmp_path, monkeypatch):
    other = dreamlab.Lab(tmp_path / "other")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(NotFoundError, match="dreamlab init"):
        dreamlab.Lab()
    monkeypatch.chdir(lab.home / "notebooks")
    assert dreamlab.Lab().home == lab.home
    monkeypatch.setenv("DREAMLAB_HOME", str(other.home))
    assert (dreamlab.Lab().home, dreamlab.Lab(lab.home).home) == (other.home, lab.home)


def test_a_misspelt_setting_is_named(lab):
    (lab.home / "dreamlab.toml").write_text('timezone = "UTC"\ndreeming = false')
    with pytest.raises(InputError, match=r"'dreeming'\. Did you mean 'dreaming'"):
        dreamlab.Lab(lab.home)


def test_an_upgrade_replaces_only_what_the_user_left_alone(tmp_path, monkeypatch):
    (shipped := tmp_path / "shipped" / "notebooks").mkdir(parents=True)
    monkeypatch.setattr(workspace, "SHIPPED", shipped.parent)
    for release in ("first", "second"):
        for name in ("mine", "theirs"):
            (shipped / f"{name}.ipynb").write_text(release)
        place = workspace.Workspace(tmp_path / "lab")
        place.create()
        place.install_shipped_files()
        if release == "first":
            (place.notebooks / "mine.ipynb").write_text("edited")
    assert [path.read_text() for path in sorted(place.notebooks.iterdir())] == ["edited", "second"]


def test_a_damaged_ledger_costs_no_edit(lab):
    place = lab._runtime.workspace
    (place.jobs / "python_version.py").write_text("edited")
    place.ledger.write_text("[")
    place.install_shipped_files()
    assert (place.jobs / "python_version.py").read_text() == "edited"
