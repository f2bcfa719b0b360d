"""The demo: the sample history, and one dream over its last days through papermill."""

from pathlib import Path
from tempfile import TemporaryDirectory

from dreamlab.api.dream import Dream
from dreamlab.api.lab import Lab
from dreamlab.errors import DreamError
from dreamlab.records import Progress
from dreamlab.schedule.notebooks import execute
from dreamlab.schedule.reports import write_report
from dreamlab.workspace import Workspace

_BOT = "ada"


def recorded_verdict(progress: Progress) -> str | None:
    """From a workspace of its own, so that the demo's frames hold only what was run there."""
    progress("Opening the recorded comparison")
    with TemporaryDirectory(prefix="dreamlab-") as scratch:
        scores = Lab(scratch, timezone="UTC").sample_experiment().scores
        return scores.verdict if scores else None


def run_demo(lab: Lab, progress: Progress) -> tuple[Dream, Path]:
    """Returns the dream and its report."""
    workspace = Workspace(lab.home)
    workspace.install_shipped_files()
    lab.load_sample(progress)
    progress("Running dream.ipynb through papermill")
    bot = lab.bot(_BOT)
    output = workspace.runs_of(bot.id) / "demo.ipynb"
    parameters = {"home": str(lab.home), "bot": _BOT, "model": "builtin", "action": "dream"}
    title = f"{_BOT}'s dream over the model-written sample"
    if error := execute(lab.home / "notebooks" / "dream.ipynb", output, parameters):
        raise DreamError(f"The demo's notebook failed: {error}")
    return bot.dreams(1)[0], write_report(output, title)
