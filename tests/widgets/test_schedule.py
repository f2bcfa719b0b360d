from bs4 import BeautifulSoup

from dreamlab.schedule import tick
from tests.support.scheduling import add_job


def test_it_warns_until_a_scheduler_has_run_and_again_when_none_has_lately(lab, bench, use, clock):
    panel = use("Schedule")
    assert "No scheduler has run here yet" in panel.text
    tick(lab)
    bench.refresh()
    assert "No scheduler" not in panel.text
    clock.advance(hours=2)
    bench.refresh()
    assert "No scheduler has run since 2026-06-15 12:00" in panel.text


def test_the_dreams_time_is_set_and_a_wrong_one_is_refused_in_place(bot, use):
    panel = use("Schedule")
    panel.fill("Dream at (cron)", "30 4 * * *")
    assert "2026-06-16 04:30" in panel.text
    panel.fill("Dream at (cron)", "at night")
    assert "no cron expression" in panel.errors and bot.schedule == "30 4 * * *"


def test_a_log_folder_that_is_not_there_is_pointed_out(bot, use, tmp_path):
    panel, gone = use("Schedule"), tmp_path / "<b>gone"
    panel.fill("Logs to import before each dream, one path a line", f"{tmp_path}\n\n{gone}")
    assert bot.sources == (str(tmp_path), str(gone))
    assert panel.text.count("is gone") == 1 and f"{gone} is gone" in panel.text


def test_a_job_is_saved_switched_edited_and_removed(bot, use):
    panel, name = use("Schedule"), 'it\'s "<b>" {x}'
    panel.fill("Job", name)
    panel.fill("Notebook or script", "jobs/python_version.py")
    panel.press("Save the job")
    assert name in panel.text
    panel.click("Switch off")
    panel.click("Edit")
    panel.fill("Mode", "manual")
    panel.press("Save the job")
    (job,) = bot.scheduled_jobs()
    assert (job.name, job.mode, job.enabled) == (name, "manual", False)
    panel.click("Remove")
    assert bot.scheduled_jobs() == []


def test_runs_are_listed_and_a_report_opens_in_place_while_it_exists(lab, bot, bench, use, clock):
    add_job(bot, "feeds", "print('<script>Fetched'); raise SystemExit(2)")
    clock.advance(days=1)
    tick(lab)
    panel = use("Schedule")
    assert list(panel.value.status) == ["skipped", "failed"]
    assert "ended with code 2" in panel.text
    panel.click("Report")
    (frame,) = BeautifulSoup(panel.panel._view.html, "html.parser").select("iframe[sandbox]")
    assert "&lt;script&gt;Fetched" in frame["srcdoc"]
    (lab.home / panel.value.report[1]).unlink()
    bench.refresh()
    assert "Report" not in panel.texts("button") and panel.texts("iframe") == []


def test_under_dreamlab_lab_it_links_to_the_index_of_runs(lab, bot, use, clock, monkeypatch):
    monkeypatch.setenv("DREAMLAB_RUNS_URL", "/files/runs/index.html")
    clock.advance(days=1)
    tick(lab)
    (link,) = BeautifulSoup(use("Schedule").panel._view.html, "html.parser").select("a[href]")
    assert link["href"] == "/files/runs/index.html"


def test_a_job_under_a_new_name_is_renamed(bot, use):
    add_job(bot, "feeds", "")
    panel = use("Schedule")
    panel.click("Edit")
    panel.fill("Job", "news")
    panel.press("Save the job")
    assert [job.name for job in bot.scheduled_jobs()] == ["news"]
