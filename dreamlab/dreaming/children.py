"""A module of dreamlab in a process of its own, on the same workspace and the same clock."""

import os
import subprocess
import sys
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import IO

from dreamlab.store.database import Store
from dreamlab.store.runtime import Runtime
from dreamlab.times import utc_now
from dreamlab.workspace import Workspace

_Stream = int | IO[bytes]


def start_child(
    runtime: Runtime,
    module: str,
    subject_id: int,
    environment: Mapping[str, str],
    stdin: _Stream = subprocess.DEVNULL,
    stdout: _Stream = subprocess.DEVNULL,
    stderr: _Stream = subprocess.DEVNULL,
) -> subprocess.Popen[bytes]:
    """The module calls `as_child`. `environment` is added to this process's."""
    stopped_clock = [] if runtime.clock is utc_now else [runtime.now().isoformat()]
    arguments = [str(runtime.workspace.home), str(subject_id), *stopped_clock]
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        env={**os.environ, **environment},
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        # Out of reach of the terminal's Ctrl-C: by a session, or on Windows a hidden console.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def as_child() -> tuple[Runtime, int]:
    """The runtime and the id that this process was started with."""
    home, subject_id, *stopped_clock = sys.argv[1:]
    workspace = Workspace(Path(home))
    runtime = Runtime(workspace, Store(workspace), utc_now)
    if stopped_clock:
        runtime = runtime.at(datetime.fromisoformat(stopped_clock[0]))
    return runtime, int(subject_id)
