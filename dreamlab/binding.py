"""How a process knows that it belongs to a job. Child processes inherit the variable.

This guards against mistakes and injected text through dreamlab's API. It is no sandbox.
"""

import os
from typing import Literal

import msgspec
from msgspec import Struct

from dreamlab.errors import RefusedError

VARIABLE = "DREAMLAB_JOB"
# The id of the scheduler's run, in the kernel of a scheduled dream.
RUN_VARIABLE = "DREAMLAB_RUN"

Mode = Literal["manual", "auto", "bypass"]


class Binding(Struct, frozen=True):
    job: str
    bot: str
    mode: Mode

    def environment(self) -> dict[str, str]:
        return {VARIABLE: msgspec.json.encode(self).decode()}


def current_binding() -> Binding | None:
    if not (value := os.environ.get(VARIABLE)):
        return None
    try:
        return msgspec.json.decode(value, type=Binding)
    except msgspec.DecodeError:
        raise RefusedError(f"{VARIABLE} is set, but not by dreamlab. Unset it.") from None


def refuse_in_job() -> None:
    if binding := current_binding():
        raise RefusedError(
            f"The job {binding.job!r} may only read and propose. "
            "Use `bot.memory.add`, `bot.note` or `dreamlab propose`."
        )
