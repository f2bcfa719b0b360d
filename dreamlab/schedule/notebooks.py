"""Running a notebook through papermill."""

import json
import logging
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbclient.exceptions import DeadKernelError
from papermill.iorw import papermill_io

from dreamlab.errors import InputError, RefusedError
from dreamlab.files import write_atomically
from dreamlab.models.keys import scrubber, without_secrets
from dreamlab.schedule.process import MOST_OUTPUT, TOO_MUCH_OUTPUT

_SCHEME = "dreamlab-run://"


class _Files:
    """In place of papermill's, which takes a path for a format string and would write a key."""

    def __init__(self, notebook: Path, output: Path) -> None:
        self._notebook = notebook
        self._output = output

    def read(self, _path: str) -> str:
        return self._notebook.read_text("utf-8-sig")

    def write(self, content: str, _path: str) -> None:
        if len(content) > MOST_OUTPUT:
            raise RefusedError(TOO_MUCH_OUTPUT)
        write_atomically(self._output, json.dumps(_scrubbed(json.loads(content), scrubber())))

    def pretty_path(self, path: str) -> str:
        return path


def execute(notebook: Path, output: Path, parameters: Mapping[str, object]) -> str:
    """Saves it at `output` after each cell. Returns the error of a cell that failed, if one did."""
    logging.getLogger("papermill").setLevel(logging.ERROR)
    # Another environment's `python3` kernel would lack dreamlab.
    os.environ.setdefault("JUPYTER_PREFER_ENV_PATH", "1")
    output.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    papermill_io.register(_SCHEME, _Files(notebook, output))
    try:
        papermill.execute_notebook(
            f"{_SCHEME}input.ipynb",
            f"{_SCHEME}output.ipynb",
            parameters=dict(parameters),
            kernel_name="python3",
            language="python",
            progress_bar=False,
            extra_arguments=["--IPKernelApp.log_level=ERROR"],
        )
    except papermill.PapermillExecutionError as failure:
        return without_secrets(f"{failure.ename}: {failure.evalue}")
    except DeadKernelError:
        return "Its kernel died."
    except (ValueError, AttributeError, LookupError, TypeError, nbformat.ValidationError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{notebook} is no notebook that papermill can run: {reason}") from None
    return ""


def _scrubbed(value: Any, scrub: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {scrub(key): _scrubbed(each, scrub) for key, each in value.items()}
    # Text is saved as a list of its lines, and a private key has many.
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        whole = "".join(value)
        return value if (clean := scrub(whole)) == whole else [clean]
    if isinstance(value, list):
        return [_scrubbed(each, scrub) for each in value]
    return scrub(value) if isinstance(value, str) else value
