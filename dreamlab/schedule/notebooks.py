"""Running a notebook through papermill, and keeping a report of it."""

import logging
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill

from dreamlab.files import write_atomically
from dreamlab.views import html


def execute(notebook: Path, output: Path, parameters: Mapping[str, object], title: str) -> str:
    """Leaves the executed notebook at `output` and a report beside it. Returns any error."""
    logging.getLogger("papermill").setLevel(logging.ERROR)
    output.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    error = ""
    try:
        papermill.execute_notebook(
            _literal(notebook),
            _literal(output),
            parameters=dict(parameters),
            kernel_name="python3",
            progress_bar=False,
            extra_arguments=["--IPKernelApp.log_level=ERROR"],
        )
    except papermill.PapermillExecutionError as failure:
        error = failure.evalue or failure.ename
    write_report(output, title)
    return error


def write_report(executed: Path, title: str) -> Path:
    """The notebook's outputs as one page that opens offline."""
    notebook = nbformat.read(executed, as_version=4)  # type: ignore[no-untyped-call]
    report = executed.with_suffix(".html")
    write_atomically(report, html.page("report", title=title, outputs=list(_outputs(notebook))))
    return report


def _outputs(notebook: Any) -> Iterator[tuple[str, str]]:
    for output in (output for cell in notebook.cells for output in cell.get("outputs", ())):
        data = output.get("data", {})
        if output.output_type == "error":
            yield "error", f"{output.ename}: {output.evalue}"
        elif "text/html" in data:
            yield "html", data["text/html"]
        elif "image/png" in data:
            yield "image", data["image/png"]
        elif output.get("name") == "stdout":
            yield "text", output.text
        elif "text/plain" in data and not any("widget" in kind for kind in data):
            yield "text", data["text/plain"]


def _literal(path: Path) -> str:
    """papermill takes a path for a format string."""
    return re.sub(r"[{}]", r"\g<0>\g<0>", str(path))
