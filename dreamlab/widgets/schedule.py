"""When dreams and jobs run, and how their runs went."""

import os
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import ipywidgets as w

from dreamlab.api.bot import Bot
from dreamlab.binding import Mode
from dreamlab.bots.jobs import amend
from dreamlab.dreaming.listing import schedule_of
from dreamlab.store.jobs import ScheduledJob
from dreamlab.views.run_index import URL_VARIABLE
from dreamlab.widgets.controls import field, row, show
from dreamlab.widgets.settling import SettlingPanel

if TYPE_CHECKING:
    from pandas import DataFrame

# Even a tick every hour is seen within this.
_LATELY = timedelta(minutes=70)


class SchedulePanel(SettlingPanel):
    """`value` is the frame of runs, newest first."""

    @property
    def value(self) -> "DataFrame":
        return self.bench._newest_first("runs")

    def _controls(self) -> Sequence[w.Widget]:
        self._when = self._watch(
            field(w.Text, "Dream at (cron)", 130, placeholder="the recipe's"), self._set_time
        )
        self._sources = field(
            w.Textarea, "Logs to import before each dream, one path a line", rows=1
        )
        self._watch(self._sources, self._set_sources)
        self._name = field(w.Text, "Job", 130, placeholder="python-version", continuous_update=True)
        self._path = field(
            w.Text,
            "Notebook or script",
            placeholder="jobs/python_version.py",
            continuous_update=True,
        )
        self._cron = field(w.Text, "At (cron)", 110, value="0 2 * * *", continuous_update=True)
        self._mode = field(w.Dropdown, "Mode", 90, options=get_args(Mode), value="auto")
        self._job_form = row(
            self._name, self._path, self._cron, self._mode, self._button("Save the job", self._save)
        )
        return [self._view, row(self._when, self._sources, top=True), self._job_form, self._notice]

    def _forget(self) -> None:
        self._opened = ""

    def _sync(self) -> None:
        owner = self.bench.owner
        self._set(self._when, value=owner.settings.schedule or "")
        self._set(self._sources, value="\n".join(owner.settings.sources))
        for only_for_bots in (self._sources, self._job_form):
            show(only_for_bots, isinstance(owner, Bot))

    def _html(self) -> str:
        owner, now = self.bench.owner, self._runtime.now()
        seen = owner.status().scheduler_last_seen
        page = self._page("runs", self.value, 5)
        # Deleting a conversation takes reports with it.
        reports = {
            run["report"]: file
            for run in page.rows
            if run["report"] and (file := self._lab.home / run["report"]).is_file()
        }
        opened = reports.get(self._opened)
        return self._hold() + self._render(
            "schedule",
            appointments=schedule_of(self._runtime, owner.id),
            jobs=self._jobs(),
            missing=[path for path in owner.settings.sources if not os.access(path, os.R_OK)],
            page=page,
            index_url=os.environ.get(URL_VARIABLE),
            reports=reports,
            opened=self._opened,
            report=opened and opened.read_text("utf-8"),
            now=now,
            seen=seen,
            overdue=not seen or now - seen > _LATELY,
        )

    def _jobs(self) -> dict[str, ScheduledJob]:
        owner = self.bench.owner
        return {job.name: job for job in owner.scheduled_jobs()} if isinstance(owner, Bot) else {}

    def _set_time(self, cron: str) -> None:
        self.bench.owner.configure(schedule=cron.strip() or None)
        self.bench.refresh()

    def _set_sources(self, lines: str) -> None:
        self.bench._bot.configure(
            sources=[line.strip() for line in lines.splitlines() if line.strip()]
        )

    def _save(self) -> None:
        name, path, cron = (each.value.strip() for each in (self._name, self._path, self._cron))
        old = self._jobs().get(name)
        path = self._lab.home / Path(path).expanduser()
        self.bench._bot.schedule_job(
            name, path, cron, self._mode.value, old.enabled if old else True
        )
        self._name.value = self._path.value = ""

    def _on_report(self, report: str) -> None:
        self._opened = "" if report == self._opened else report

    def _on_edit(self, name: str) -> None:
        job = self._jobs()[name]
        self._name.value, self._path.value = job.name, job.path
        self._cron.value, self._mode.value = job.cron, job.mode

    def _on_switch(self, name: str) -> None:
        amend(self._runtime, self.bench._bot.id, name, enabled=not self._jobs()[name].enabled)

    def _on_remove(self, name: str) -> None:
        self.bench._bot.unschedule_job(name)
