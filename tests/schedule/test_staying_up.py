"""`dreamlab schedule run`."""

import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from dreamlab.schedule import scheduler, serve
from tests.support.scheduling import add_job, eventually, has_ended, yesterdays_lab
from tests.support.world import command

SLEEPS = "#!/bin/sh\necho $$ > pid.new && mv pid.new pid\nexec sleep 600"


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_signal_ends_the_scheduler_and_its_runs(tmp_path, sent):
    lab = yesterdays_lab(tmp_path)
    add_job(lab.add_bot("ada", dreaming=False), "sleeps", SLEEPS, ".sh")
    with subprocess.Popen(command(lab.home, "schedule", "run"), stderr=subprocess.PIPE) as process:
        try:
            eventually((lab.home / "pid").exists)
        finally:
            process.send_signal(sent)
        assert b"Traceback" not in process.communicate(timeout=100)[1]
    eventually(lambda: has_ended(int((lab.home / "pid").read_text())))
    if sent != signal.SIGKILL:
        assert process.returncode == 0
        assert list(lab.frames.runs().detail) == ["The scheduler was stopped."]


@contextmanager
def serving(lab, monkeypatch):
    monkeypatch.setattr(scheduler, "_LOOK_SECONDS", 0.05)
    stop, told = threading.Event(), []
    with ThreadPoolExecutor() as pool:
        served = pool.submit(serve, lab, stop=stop, tell=told.append)
        try:
            eventually((lab.home / "runs/index.html").exists)
            yield told
        finally:
            stop.set()
        served.result()


def test_it_outlives_broken_settings_and_follows_a_new_zone(lab, clock, monkeypatch, caplog):
    lab.add_bot("ada")
    with serving(lab, monkeypatch) as told:
        (lab.home / "dreamlab.toml").write_text("timezone = ")
        eventually(lambda: "not valid TOML" in caplog.text)
        (lab.home / "dreamlab.toml").write_text('timezone = "Asia/Tokyo"')
        clock.advance(hours=6)
        assert eventually(lambda: told)[0].slot == clock.now


def test_it_makes_no_empty_store_in_place_of_one_that_is_gone(lab, monkeypatch, caplog):
    with serving(lab, monkeypatch):
        with lab._runtime.store.detached():
            (lab.home / "dreamlab.duckdb").unlink()
        eventually(lambda: "is gone" in caplog.text)
    assert not (lab.home / "dreamlab.duckdb").exists()
