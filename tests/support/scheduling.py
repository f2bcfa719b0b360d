"""Things for the scheduler to run, and ways to watch it."""

import time
from datetime import timedelta

import nbformat
import psutil

import dreamlab
from dreamlab.times import utc_now

DAILY = "0 3 * * *"


def yesterdays_lab(home):
    """What is made in it has a slot due by the real clock, which is the one that kernels go by."""
    then = utc_now() - timedelta(hours=25)
    return dreamlab.Lab(home, timezone="UTC", clock=lambda: then)


def limit(lab, **settings):
    lab._runtime.workspace.change_settings(schedule=settings)


def add_job(bot, name, source, suffix=".py", cron=DAILY, mode="auto"):
    jobs = bot._runtime.workspace.jobs
    file = jobs / f"job-{len(list(jobs.iterdir()))}{suffix}"
    file.write_text(notebook(source) if suffix == ".ipynb" else source, "utf-8")
    file.chmod(0o700)
    bot.schedule_job(name, file, cron, mode)
    return file


def notebook(source):
    return nbformat.writes(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)]))


def report_of(lab, run):
    return (lab.home / "runs" / str(run.owner_id) / f"{run.id}.html").read_text("utf-8")


def files_with(text, folder):
    return [f for f in folder.rglob("*") if f.is_file() and text.encode() in f.read_bytes()]


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
