"""The folder `runs/`: a page for each run that opens offline, an index, and their retention."""

import json
import re
import shutil
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from dreamlab.digest.contents import conversation_marker
from dreamlab.files import write_atomically
from dreamlab.store import dreams, owners, runs
from dreamlab.store.runs import Run
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session
from dreamlab.views import html, phrases, run_index
from dreamlab.views.run_index import file_of

_MARKER = re.compile(conversation_marker(0).replace("0", r"(\d{1,18})"))


def write(runtime: Runtime, db: Session, run: Run, printed: str) -> None:
    """Inside the transaction that ends the run, so that neither a kill nor a deletion slips by."""
    executed = file_of(runtime, run, ".ipynb")
    if not runs.get(db, run.id):
        # Its owner was deleted while it ran, and the notebook has been saved since.
        shutil.rmtree(executed.parent, ignore_errors=True)
        return
    for draft in executed.parent.glob(f".{run.id}.*"):
        draft.unlink()
    if executed.exists():
        shown = set(map(int, _MARKER.findall(executed.read_text("utf-8"))))
        if runs.any_deleted(db, shown):
            executed.unlink()
    if run.status != "skipped":
        title = f"{owners.get(db, run.owner_id).name}'s {phrases.purpose(run)}"
        dream = dreams.get(db, run.dream_id) if run.dream_id else None
        write_report(executed, title, run=run, dream=dream, zone=runtime.zone, printed=printed)


def write_report(executed: Path, title: str, **about: object) -> Path:
    """The outputs of the notebook, if it is there, as a page beside it."""
    report = executed.with_suffix(".html")
    report.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    outputs = list(_outputs(executed)) if executed.exists() else []
    write_atomically(report, html.page("report", title=title, outputs=outputs, **about))
    return report


def tidy(runtime: Runtime) -> None:
    """Remove the runs that are past their keeping, and bring the index up to date."""
    workspace = runtime.workspace
    before = runtime.now() - timedelta(days=workspace.settings.schedule.keep_days)
    with runtime.store.write() as db:
        gone = runs.outdated(db, before)
        for run in gone:
            for suffix in (".ipynb", ".html"):
                file_of(runtime, run, suffix).unlink(missing_ok=True)
        runs.remove(db, gone)
        run_index.write(runtime, db)


def _outputs(executed: Path) -> Iterator[tuple[str, str]]:
    cells = json.loads(executed.read_bytes())["cells"]
    for output in (output for cell in cells for output in cell.get("outputs", ())):
        data = output.get("data", {})
        if output["output_type"] == "error":
            yield "error", f"{output['ename']}: {output['evalue']}"
        elif "text/html" in data:
            yield "html", "".join(data["text/html"])
        elif "image/png" in data:
            yield "image", "".join(data["image/png"])
        elif output.get("name") == "stdout":
            yield "text", "".join(output["text"])
        elif "text/plain" in data and not any("widget" in kind for kind in data):
            yield "text", "".join(data["text/plain"])
