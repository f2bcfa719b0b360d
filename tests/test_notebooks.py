import nbformat
import papermill
import pytest

import dreamlab
from dreamlab.workspace import SHIPPED

NOTEBOOKS = sorted(SHIPPED.glob("notebooks/*.ipynb"))
each_notebook = pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)


@pytest.fixture
def empty(tmp_path):
    """On the real clock, as the kernel is."""
    return dreamlab.Lab(tmp_path / "lab", timezone="Europe/Helsinki")


@pytest.fixture
def sample(empty):
    empty.load_sample()
    return empty


def shown_by(notebook, lab, **parameters):
    """Runs it, and requires that no cell warns, shows an error or needs a live kernel."""
    executed = papermill.execute_notebook(
        notebook,
        lab.home.parent / "run.ipynb",
        {"home": str(lab.home), **parameters},
        kernel_name="python3",
        progress_bar=False,
    )
    outputs = [output for cell in executed.cells for output in cell.get("outputs", ())]
    assert [each.text for each in outputs if each.get("name") == "stderr"] == []
    assert not any("widget" in kind for each in outputs for kind in each.get("data", ()))
    html = "".join(each.get("data", {}).get("text/html", "") for each in outputs)
    assert 'role="alert"' not in html
    return html


def files_of(lab):
    """The store among them, so that any write to it shows."""
    files = (path for path in lab.home.rglob("*") if path.is_file() and ".locks" not in path.parts)
    return {path.relative_to(lab.home): hash(path.read_bytes()) for path in files}


@each_notebook
def test_a_notebook_is_stored_without_outputs_and_has_a_parameters_cell(notebook):
    stored = nbformat.read(notebook, as_version=4)
    nbformat.validate(stored)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in stored.cells)
    assert "widgets" not in stored.metadata
    assert "home" in papermill.inspect_notebook(notebook)


@each_notebook
def test_running_a_notebook_on_the_sample_changes_nothing_and_calls_no_model(
    notebook, sample, server
):
    for bot in sample.bots():
        bot.configure(**server.model)
    before = files_of(sample)
    assert "ada" in shown_by(notebook, sample)
    assert files_of(sample) == before and not server.requests


@each_notebook
def test_a_notebook_on_an_empty_workspace_says_where_to_begin(notebook, empty):
    before = files_of(empty)
    assert "There is no bot yet" in shown_by(notebook, empty)
    assert files_of(empty) == before


def test_a_parameter_makes_the_dream_notebook_dream(sample):
    room = sample.room("harbour-crew")
    html = shown_by(SHIPPED / "notebooks/dream.ipynb", sample, room=room.name, action="dream")
    (dream,) = room.dreams()
    assert dream.status == "complete" and f"Dream {dream.id} of harbour-crew" in html
