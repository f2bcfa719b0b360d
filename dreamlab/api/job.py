"""The handle that a job gets: it can propose, and bind code and processes to the same limit."""

import os
import subprocess
from collections.abc import Sequence
from typing import Any, Self

from dreamlab.binding import VARIABLE, Binding
from dreamlab.dreaming.proposals import propose
from dreamlab.dreaming.runtime import Runtime
from dreamlab.records import Action, Proposal


class Job:
    """Inside `with job:`, this whole process and those it starts may only read and propose."""

    def __init__(self, runtime: Runtime, bot_id: int, binding: Binding) -> None:
        self._runtime = runtime
        self._bot_id = bot_id
        self._binding = binding
        self._outer: list[str | None] = []

    def add(self, text: str) -> Proposal:
        return self._propose("add", text, "")

    def replace(self, old_text: str, text: str) -> Proposal:
        return self._propose("replace", text, old_text)

    def remove(self, old_text: str) -> Proposal:
        return self._propose("remove", "", old_text)

    def note(self, text: str) -> Proposal:
        return self._propose("note", text, "")

    def run(self, command: Sequence[str], **options: Any) -> "subprocess.CompletedProcess[Any]":
        """`subprocess.run`, with the process bound as this job and pointed at this workspace."""
        home = {"DREAMLAB_HOME": str(self._runtime.workspace.home)}
        environment = {**options.pop("env", os.environ), **home, **self._binding.environment()}
        return subprocess.run(command, env=environment, **options)

    def __enter__(self) -> Self:
        self._outer.append(os.environ.get(VARIABLE))
        os.environ.update(self._binding.environment())
        return self

    def __exit__(self, *_error: object) -> None:
        if outer := self._outer.pop():
            os.environ[VARIABLE] = outer
        else:
            del os.environ[VARIABLE]

    def _propose(self, action: Action, text: str, old_text: str) -> Proposal:
        job, mode = self._binding.job, self._binding.mode
        return propose(self._runtime, self._bot_id, job, mode, action, text, old_text)
