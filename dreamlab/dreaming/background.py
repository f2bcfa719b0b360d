"""The activity trigger's dream, in a process of its own: no chat waits for it or ends it."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from dreamlab.dreaming.dream import run_dream
from dreamlab.dreaming.due import standing
from dreamlab.dreaming.locking import notice_interruptions
from dreamlab.dreaming.planning import Order
from dreamlab.dreaming.runtime import Runtime
from dreamlab.errors import DreamError, DreamlabError
from dreamlab.store.database import Store
from dreamlab.times import utc_now
from dreamlab.workspace import Workspace

# A process needs a moment to take the dream lock, and the gates look open until it has.
_started: dict[tuple[Path, int], subprocess.Popen[bytes]] = {}


def dream_if_due(runtime: Runtime, bot_id: int) -> None:
    key = (runtime.workspace.home, bot_id)
    if key in _started and _started[key].returncode is None:
        return
    with runtime.store.read() as db:
        now = standing(runtime, db, bot_id)
        # A dream that seems to run may have died, and is looked into below.
        if now.daily or (now.closed_gate() and not now.tally.running):
            return
    notice_interruptions(runtime)
    with runtime.store.read() as db:
        if standing(runtime, db, bot_id).closed_gate():
            return
    _started[key] = process = _start(runtime, bot_id)
    threading.Thread(target=process.wait, daemon=True).start()


def _start(runtime: Runtime, bot_id: int) -> subprocess.Popen[bytes]:
    stopped_clock = [] if runtime.clock is utc_now else [runtime.now().isoformat()]
    arguments = [str(runtime.workspace.home), str(bot_id), *stopped_clock]
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *arguments],
            # So that it finds the packages that this process found, installed or not.
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, filter(None, sys.path)))},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )
    except OSError as error:
        raise DreamError(f"A dream is due, but its process would not start: {error}.") from None


def _main(home: str, bot_id: str, now: str | None = None) -> None:
    workspace = Workspace(Path(home))
    runtime = Runtime(workspace, Store(workspace), utc_now)
    if now:
        runtime = runtime.at(datetime.fromisoformat(now))
    # A failure is in the dream log, and a refusal means that another process came first.
    with suppress(DreamlabError):
        run_dream(runtime, int(bot_id), Order(), "activity")


if __name__ == "__main__":
    _main(*sys.argv[1:])
