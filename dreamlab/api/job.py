"""The handle that a job gets: it can propose, and bind code and processes to the same limit."""

import os
import subprocess
from collections.abc import Sequence
from typing import Any, Self

from dreamlab.binding import VARIABLE, Binding
from dreamlab.bots.proposals import bind, propose
from dreamlab.records import Action, Proposal
from dreamlab.store.runtime import Runtime


class Job:
    """Inside `with job:`, this whole process and those it starts may only read and propose.

    It binds every thread, and is passed on through the environment, so a process that is started
    with an `env` of its own loses it. A job inside a manual job is manual too.

    Example: job = bot.job("inbox")
    """

    def __init__(self, runtime: Runtime, bot_id: int, binding: Binding) -> None:
        self._runtime = runtime
        self._bot_id = bot_id
        self._binding = binding
        self._outer: list[str | None] = []

    def add(self, text: str) -> Proposal:
        """Propose a new entry with this `text`.

        Example: job.add("Works from Lisbon")
        """
        return self._propose("add", text, "")

    def replace(self, old_text: str, text: str) -> Proposal:
        """Propose `text` in place of the entry that holds `old_text`.

        Example: job.replace("Lisbon", "Works from Porto")
        """
        return self._propose("replace", text, old_text)

    def remove(self, old_text: str) -> Proposal:
        """Propose to remove the entry that holds `old_text`.

        Example: job.remove("Lisbon")
        """
        return self._propose("remove", "", old_text)

    def note(self, text: str) -> Proposal:
        """Propose to add `text` to today's notes.

        Example: job.note("Three invoices are overdue.")
        """
        return self._propose("note", text, "")

    def run(self, command: Sequence[str], **options: Any) -> "subprocess.CompletedProcess[Any]":
        """Run a `command` that is bound as this job and pointed at this workspace.

        `options` go to `subprocess.run`.

        Example: job.run(["python", "inbox.py"], check=True)
        """
        home = {"DREAMLAB_HOME": str(self._runtime.workspace.home)}
        given = options.pop("env", None)
        environment = {**(os.environ if given is None else given), **home, **self._environment()}
        return subprocess.run(command, env=environment, **options)

    def __enter__(self) -> Self:
        environment = self._environment()
        self._outer.append(os.environ.get(VARIABLE))
        os.environ.update(environment)
        return self

    def __exit__(self, *_error: object) -> None:
        if outer := self._outer.pop():
            os.environ[VARIABLE] = outer
        else:
            os.environ.pop(VARIABLE, None)

    def __repr__(self) -> str:
        return f"<Job {self._binding.job!r} of {self._binding.bot!r}, {self._binding.mode}>"

    def _environment(self) -> dict[str, str]:
        """Bound anew, since a handle made outside a job may be used inside one."""
        return bind(self._binding.bot, self._binding.job, self._binding.mode).environment()

    def _propose(self, action: Action, text: str, old_text: str) -> Proposal:
        job, mode = self._binding.job, self._binding.mode
        return propose(self._runtime, self._bot_id, job, mode, action, text, old_text)
