"""The activity trigger's dream, in a process of its own: no chat waits for it or ends it."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from dreamlab.dreaming.children import as_child, start_child
from dreamlab.dreaming.dream import run_dream
from dreamlab.dreaming.due import DueState
from dreamlab.dreaming.planning import DreamOptions
from dreamlab.errors import DreamError, DreamlabError
from dreamlab.store.dream_locks import notice_interruptions
from dreamlab.store.runtime import Runtime

# A process needs a moment to take the dream lock, and the gates look open until it has.
_started: dict[tuple[Path, int], subprocess.Popen[bytes]] = {}


def dream_if_due(runtime: Runtime, bot_id: int) -> None:
    key = (runtime.workspace.home, bot_id)
    if key in _started and _started[key].returncode is None:
        return
    with runtime.store.read() as db:
        due = DueState.of(runtime, db, bot_id)
        # A dream that seems to run may have died, and is looked into below.
        if due.daily or (due.closed_gate() and not due.tally.running):
            return
    notice_interruptions(runtime)
    with runtime.store.read() as db:
        if DueState.of(runtime, db, bot_id).closed_gate():
            return
    _started[key] = process = _start(runtime, bot_id)
    threading.Thread(target=process.wait, daemon=True).start()


def _start(runtime: Runtime, bot_id: int) -> subprocess.Popen[bytes]:
    # So that it finds the packages that this process found, installed or not.
    packages = os.pathsep.join(map(str, filter(None, sys.path)))
    try:
        return start_child(runtime, __name__, bot_id, {"PYTHONPATH": packages})
    except OSError as error:
        raise DreamError(f"A dream is due, but its process would not start: {error}.") from None


def _main() -> None:
    runtime, bot_id = as_child()
    # A failure is in the dream log, and a refusal means that another process came first.
    with suppress(DreamlabError):
        run_dream(runtime, bot_id, DreamOptions(), "activity")


if __name__ == "__main__":
    _main()
