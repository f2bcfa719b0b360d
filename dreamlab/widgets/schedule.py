"""When dreams and jobs run, and how their runs went."""

import os
from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import ipywidgets as w
from msgspec.structs import asdict

from dreamlab.api.bot import Bot
from dreamlab.binding import Mode
from dreamlab.bots.jobs import amend
from dreamlab.dreaming.listing import schedule_of
from dreamlab.errors import InputError
from dreamlab.store.jobs import ScheduledJob
from dreamlab.views.run_index import URL_VARIABLE
from dreamlab.widgets.controls import field, row, show
from dreamlab.widgets.forms import Form
from dreamlab.widgets.panel import Offer
from dreamlab.widgets.settling import SettlingPanel

if TYPE_CHECKING:
    from pandas import DataFrame

# Even a tick every hour is seen within this.
_LATELY = timedelta(minutes=70)


class SchedulePanel(SettlingPanel):
    """`value` is the frame of runs, newest first."""

    _heading = "{}'s schedule"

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
        text = partial(field, w.Text, continuous_update=True)
        self._job = Form(
            name=text("Job", 130, placeholder="python-version"),
            path=text("Notebook or script", placeholder="jobs/python_version.py"),
            cron=text("At (cron)", 110, value="0 2 * * *"),
            mode=field(w.Dropdown, "Mode", 90, options=get_args(Mode), value="auto"),
        )
        self._job_form = row(
            *self._job,
            self._button("Save the job", self._save, saves=[self._job]),
            self._button("A new job", partial(self._on_edit, "")),
        )
        return [self._view, row(self._when, self._sources, top=True), self._job_form, self._notice]

    def _forget(self) -> None:
        self._opened = self._editing = ""

    def _sync(self) -> None:
        owner = self.bench.owner
        self._set(self._when, value=owner.settings.schedule or "")
        self._set(self._sources, value="\n".join(owner.settings.sources))
        job = self._jobs().get(self._editing)
        self._job.show((owner.id, self._editing), **(asdict(job) if job else {}))
        show(self._job_form.children[-1], self._editing)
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
        """Under another name, the job that is open is renamed."""
        name, path, cron, mode = (each.strip() for each in self._job.values.values())
        bot, jobs = self.bench._bot, self._jobs()
        if name in jobs and name != self._editing:
            raise InputError(f"There is a job {name!r} already. Edit it, or give another name.")
        old = jobs.get(self._editing)
        file = self._lab.home / Path(path).expanduser()
        bot.schedule_job(name, file, cron, mode, old.enabled if old else True)
        if old and old.name != name:
            bot.unschedule_job(old.name)
        self._job.clear()
        self._editing = ""

    def _on_report(self, report: str) -> None:
        self._opened = "" if report == self._opened else report

    def _on_edit(self, name: str) -> None:
        self._editing = name

    def _on_switch(self, name: str) -> None:
        amend(self._runtime, self.bench._bot.id, name, enabled=not self._jobs()[name].enabled)

    def _on_remove(self, name: str) -> Offer:
        bot, job = self.bench._bot, self._jobs()[name]
        bot.unschedule_job(name)
        file = self._lab.home / job.path
        undo = partial(bot.schedule_job, name, file, job.cron, job.mode, job.enabled)
        return Offer(f"The job {name!r} is removed.", "Undo", undo)
