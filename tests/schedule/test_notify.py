"""Hearing of holds and failures: the notify command, reports and the check for monitors."""

import json
import shlex
import sys
from datetime import timedelta

import pytest

import dreamlab
from dreamlab.dreaming import notify
from dreamlab.schedule import tick
from dreamlab.times import utc_now
from tests.support.model_server import Fails, edits
from tests.support.scheduling import add_job, has_ended, limit, report_of, yesterdays_lab
from tests.support.world import run, tell

KEEP = "import sys; open('heard', 'a').write(sys.stdin.read()); assert len(sys.argv) == 1"
COMMAND = shlex.join([sys.executable, "-c", KEEP])
WIPE = edits({"op": "remove", "ids": [1, 2, 3]})


def heard(lab):
    file = lab.home / "heard"
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


@pytest.fixture
def before(lab):
    return yesterdays_lab(lab.home)


def test_a_hold_and_a_failure_are_told_and_nothing_else_is(lab, server):
    name = "a $(touch owned)"
    bot = lab.add_bot(name, **server.model, notify=COMMAND)
    server.play(edits("Tea", "Cats", "Leeds"))
    bot.dream()
    server.play(WIPE)
    bot.preview()
    assert heard(lab) == []

    held = bot.dream()
    server.play(Fails(400, "No such model"))
    with pytest.raises(dreamlab.DreamError):
        bot.dream()

    first, second = heard(lab)
    assert (first["event"], first["bot"], first["dream"]) == ("held", name, held.id)
    assert "empty the memory" in first["message"] and "Leeds" not in json.dumps(first)
    assert second["event"] == "failed" and "No such model" in second["message"]
    assert not (lab.home / "owned").exists()


def test_a_room_uses_its_main_bots_command(lab, bot, server):
    bot.notify = COMMAND
    server.play(Fails(400, "No"))
    with pytest.raises(dreamlab.DreamError):
        lab.add_room("crew", ["ada"], main_bot="ada").dream()
    assert [(each["bot"], each["room"]) for each in heard(lab)] == [(None, "crew")]


@pytest.mark.parametrize(
    ("command", "fault"),
    [("echo broken; exit 4", "code 4. 'broken'"), ("sleep 600 & echo $! > pid; wait", "took over")],
)
def test_a_command_that_fails_or_hangs_is_logged(
    lab, bot, server, caplog, monkeypatch, command, fault
):
    monkeypatch.setattr(notify, "LONGEST_WAIT", 2)
    bot.notify = command
    bot.memory.set("Tea\nCats\nLeeds")
    server.play(WIPE)
    assert bot.dream().status == "held" and fault in caplog.text
    assert all(has_ended(int(file.read_text())) for file in lab.home.glob("pid"))


def test_a_missing_source_and_a_failed_job_are_told_once_and_fail_the_check(before, tmp_path):
    bot = before.add_bot("ada", sources=tmp_path / "unmounted")
    add_job(bot, "watch", "raise SystemExit(7)")
    limit(before, retry_minutes=0)
    run(before.home, "bots", "ada", "--notify", COMMAND)
    lab = dreamlab.Lab(before.home)
    assert {each.attempt for each in (*tick(lab), *tick(lab))} == {1, 2}

    job, source = heard(lab)
    assert (job["event"], job["job"], source["event"]) == ("failed", "watch", "source_missing")
    assert "unmounted" in source["message"] and job["report"].endswith(".html")
    faults = run(lab.home, "status", "--check", code=1).stdout
    assert "jobs failed: watch" in faults and "sources are missing" in faults
    run(lab.home, "bots", "ada", "--notify", "")
    assert bot.notify is None


def test_a_scheduled_hold_is_told_once_and_its_report_leads_with_it(before, server):
    bot = before.add_bot("ada", **server.model, notify=COMMAND)
    bot.memory.set("Tea\nCats\n<b>Leeds</b>")
    tell(bot, "Hello")
    server.play(WIPE)
    lab = dreamlab.Lab(before.home)
    (ended,) = tick(lab)

    assert [(each["event"], each["dream"]) for each in heard(lab)] == [("held", 1)]
    page = report_of(lab, ended).partition("<h1>")[2]
    leads = ["would empty the memory", "&lt;b&gt;Leeds", "apply 1 --discard", "What would change"]
    places = [page.index(text) for text in (*leads, "removed", "<section>")]
    assert places == sorted(places)
    assert "would empty the memory" in run(lab.home, "status", "--check", code=3).stdout


def test_the_check_fails_when_no_scheduler_has_run_lately(lab):
    assert "No scheduler has run here" in run(lab.home, "status", "--check", code=1).stdout
    tick(dreamlab.Lab(lab.home, clock=lambda: utc_now() - timedelta(hours=3)))
    assert "No scheduler has run since" in run(lab.home, "status", "--check", code=1).stdout
    assert run(lab.home, "status", "--check", "--within", 240).stdout == ""


def test_only_the_dream_itself_shows_its_traceback(lab, bot):
    bot.notify = COMMAND
    with pytest.raises(dreamlab.DreamError, match="Traceback"):
        bot.dream(recipe=lambda task, model: 1 / 0)
    for told in (heard(lab)[0]["message"], bot.status().last_error, run(lab.home, "log").stdout):
        assert "ZeroDivisionError" in told and "Traceback" not in told


def test_the_status_names_the_hold_that_can_still_be_applied(bot, server):
    server.play(WIPE)
    for memory in ("Tea\nCats\nLeeds", "Tea\nCats\nYork"):
        bot.memory.set(memory)
        latest = bot.dream()
    assert bot.status().held == latest.id
