import json
import subprocess
import sys
import time
from datetime import timedelta

import pytest

import dreamlab
from dreamlab.dreaming import background
from dreamlab.dreaming.dream import run_dream
from dreamlab.dreaming.planning import DreamOptions
from dreamlab.errors import DreamError, RefusedError
from tests.support.model_server import Fails, Waits, digest_of, edits
from tests.support.turns import assistant, calling, result, use_recipe, user
from tests.support.world import NOON, lines, python, run, tell

DAY = timedelta(hours=24)
TICK = timedelta(milliseconds=1)


@pytest.fixture
def wyn(lab):
    """It dreams with builtin, so its background process starts quickly."""
    return lab.add_bot("wyn", recipe="wyn360")


def hear(bot, conversations, at=NOON - DAY):
    """Only the user speaks, so no gate is checked."""
    for number in range(conversations):
        bot.conversation(f"talk-{number}").append("user", "I prefer uv to pip.", created_at=at)


def dreams_after(bot, *turns, name="talk-0"):
    """Append, wait for the process that this may start, and return the dreams that it made."""
    before = len(bot.dreams())
    bot.conversation(name).append(turns or assistant("Noted."))
    if process := background._started.get((bot._runtime.workspace.home, bot._id)):
        assert process.wait(120) == 0
    return [dream.status for dream in bot.dreams()[::-1][before:]]


def test_the_first_dream_waits_24_hours_from_the_first_message(lab, wyn, clock):
    hear(wyn, 3, at=NOON - DAY + TICK)
    assert dreams_after(wyn) == []
    assert wyn.status().closed_gate == "23.9 of 24 hours have passed"
    clock.advance(milliseconds=1)
    assert wyn.status().closed_gate is None
    assert dreams_after(wyn) == ["complete"]
    assert [(entry.text, entry.kind) for entry in wyn.memory] == [("Prefers uv to pip", "user")]
    assert list(lab.frames.dreams().trigger) == ["activity"]


def test_a_later_dream_waits_24_hours_from_the_last_and_a_preview_is_none(wyn, clock):
    wyn.dream()
    hear(wyn, 3, at=NOON)
    clock.now = NOON + DAY - TICK
    wyn.preview()
    assert dreams_after(wyn) == []
    clock.now = NOON + DAY
    assert dreams_after(wyn) == ["complete"]


def test_it_takes_three_new_conversations_the_current_one_included(wyn):
    hear(wyn, 2)
    assert dreams_after(wyn) == []
    assert wyn.status().closed_gate == "2 of 3 conversations are new"
    assert dreams_after(wyn, user("Hello"), assistant("Hi"), name="third") == ["complete"]


def test_only_an_assistants_message_has_the_gates_checked(wyn):
    hear(wyn, 3)
    assert dreams_after(wyn, user("Anyone there?")) == []
    assert wyn.status().closed_gate is None


def test_a_conversation_is_new_while_it_has_speech_that_no_dream_has_read(lab, wyn, clock):
    wyn.configure(exclude=["private"])
    hear(wyn, 3)
    wyn.dream()
    clock.advance(hours=1)
    wyn.conversation("talk-0").append([calling("a"), result("a")])
    wyn.conversation("private").append("user", "Not for dreams")
    assert wyn.status().conversations_pending == 0
    wyn.conversation("talk-1").append("user", "Back again")
    tell(wyn, "Imported late", at=NOON - 9 * DAY)
    lab.add_room("crew", [wyn]).append("user", "Hello all")
    assert wyn.status().conversations_pending == 3


def test_a_bot_on_the_daily_trigger_does_not_dream_on_activity(lab):
    bot = lab.add_bot("hex")
    hear(bot, 3)
    assert dreams_after(bot) == []
    assert bot.status().next_run == NOON + timedelta(hours=15)


@pytest.mark.parametrize("where", ["workspace", "bot"])
def test_automatic_dreams_need_both_switches_and_dream_now_needs_neither(lab, wyn, where):
    if where == "bot":
        wyn.configure(dreaming=False)
    else:
        (lab.home / "dreamlab.toml").write_text('timezone = "UTC"\ndreaming = false')
    hear(wyn, 3)
    assert dreams_after(wyn) == []
    assert not wyn.status().enabled and where in wyn.status().closed_gate
    assert wyn.dream().status == "complete"


def test_with_nothing_unread_no_dream_starts_however_low_the_gates(lab, wyn, clock):
    use_recipe(lab, wyn, "wyn360", trigger={"min_hours": 0, "min_conversations": 0})
    assert dreams_after(wyn, calling("a")) == []
    assert wyn.status().closed_gate == "there is nothing unread"
    wyn.note("Worth a look")
    clock.advance(seconds=1)
    assert dreams_after(wyn, calling("b")) == ["complete"]


def test_after_a_failure_the_trigger_rests_for_an_hour(wyn, server, clock):
    hear(wyn, 3)
    server.play(Fails(400, "no such model"))
    with pytest.raises(DreamError):
        wyn.dream(**server.model)
    clock.now = NOON + timedelta(hours=1) - TICK
    assert dreams_after(wyn) == []
    assert wyn.status().closed_gate == "resting after a failure, until 13:00"
    assert "no such model" in wyn.status().last_error
    clock.advance(milliseconds=1)
    assert dreams_after(wyn) == ["complete"]
    assert wyn.status().last_error is None


def test_a_held_dream_pauses_the_trigger_until_it_is_settled(wyn, server):
    wyn.memory.set("\n".join(["Tea", "Cats", "Rust", "Leeds", "Chess", "Jazz"]))
    hear(wyn, 3)
    server.play(edits({"op": "remove", "ids": [1, 2, 3, 4, 5]}))
    held = wyn.dream(**server.model)
    assert dreams_after(wyn) == []
    assert wyn.status().held == held.id
    assert f"held dream {held.id}" in wyn.status().closed_gate
    held.discard()
    assert dreams_after(wyn) == ["complete"]


def test_no_second_dream_starts_while_one_runs(wyn):
    hear(wyn, 3)
    seen = []

    def meanwhile(_step):
        seen.append((dreams_after(wyn), wyn.status().running, wyn.status().closed_gate))

    wyn.dream(progress=meanwhile)
    assert seen[0] == ([], True, "a dream is running")


DIES_DREAMING = """
import os, sys, datetime, dreamlab
lab = dreamlab.Lab(sys.argv[1], clock=lambda: datetime.datetime.fromisoformat(sys.argv[2]))
lab.bot().dream(progress=lambda step: os._exit(0))
"""


def test_a_dream_whose_process_died_does_not_keep_the_gate_closed(lab, wyn, clock):
    hear(wyn, 3)
    assert python(DIES_DREAMING, lab.home, NOON.isoformat()).wait(120) == 0
    clock.advance(hours=1)
    wyn.conversation("talk-0").append("assistant", "Noted.")
    background._started[lab.home, wyn._id].wait(120)
    assert [dream.status for dream in wyn.dreams()] == ["complete", "interrupted"]


def test_of_two_processes_that_found_the_gates_open_only_one_dreams(wyn):
    hear(wyn, 3)
    run_dream(wyn._runtime, wyn._id, DreamOptions(), "activity")
    with pytest.raises(RefusedError, match="No dream is due"):
        run_dream(wyn._runtime, wyn._id, DreamOptions(), "activity")


def test_a_process_that_cannot_start_is_a_warning_and_the_message_stays(wyn, monkeypatch, caplog):
    hear(wyn, 3)
    monkeypatch.setattr(sys, "executable", str(wyn._runtime.workspace.home / "no-python"))
    assert dreams_after(wyn) == []
    assert "would not start" in caplog.text
    assert wyn.conversation("talk-0").messages()[-1].text == "Noted."


SHORT_SCRIPT = """
import sys, dreamlab
bot = dreamlab.Lab(sys.argv[1]).bot()
for number in range(11):
    bot.conversation(f"talk-{number}").append("user", "We use uv.", created_at=f"{40 - number}h")
bot.conversation("talk-10").append("assistant", "Noted.")
"""


def test_the_dream_outlives_a_short_script_and_never_blocks_the_chat(tmp_path, server):
    lab = dreamlab.Lab(tmp_path / "real", timezone="UTC")
    bot = lab.add_bot("wyn", recipe="wyn360", **server.model)
    server.play(thinking := Waits(edits({"op": "add", "text": "Uses uv", "kind": "project"})))

    # The pipes close only once no process holds them, and the model has not answered by then.
    script = python(SHORT_SCRIPT, lab.home, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert (script.communicate(timeout=100)[0], script.returncode) == (b"", 0)
    assert thinking.arrived.wait(120)
    assert dreams_after(bot, user("Meanwhile"), assistant("Yes?")) == []
    assert bot.status().running and lines(bot) == []

    thinking.release.set()
    deadline = time.monotonic() + 120
    while bot.status().running and time.monotonic() < deadline:
        time.sleep(0.05)
    assert [(entry.text, entry.kind) for entry in bot.memory] == [("Uses uv", "project")]
    (request,) = server.requests
    titles = {each["title"] for each in digest_of(request)["conversations"]}
    assert titles == {f"talk-{number}" for number in range(1, 11)}
    assert [message.text for message in bot.digest().messages] == ["Meanwhile", "Yes?"]


def test_an_entry_without_a_kind_is_not_kept_untyped(wyn, server):
    hear(wyn, 1)
    server.play(edits("Uses uv"), edits({"op": "add", "text": "Uses uv", "kind": "user"}))
    wyn.dream(**server.model)
    assert [entry.kind for entry in wyn.memory] == ["user"]


def test_status_shows_where_the_gates_stand(lab, wyn, clock):
    fresh = wyn.status()
    assert (fresh.last_run, fresh.hours_since_last_dream, fresh.total_dreams) == (None, None, 0)
    hear(wyn, 3)
    wyn.dream()
    clock.advance(hours=30)
    hear(wyn, 2, at=NOON + DAY)
    expected = {
        "enabled": True,
        "running": False,
        "last_run": NOON,
        "next_run": None,
        "last_error": None,
        "total_dreams": 1,
        "conversations_reviewed": 3,
        "conversations_pending": 2,
        "hours_since_last_dream": 30,
        "min_hours": 24,
        "min_conversations": 3,
        "closed_gate": "2 of 3 conversations are new",
    }
    status = wyn.status()
    assert {name: getattr(status, name) for name in expected} == expected
    assert (
        json.loads(run(lab.home, "status", "--bot", "wyn", "--json").stdout).keys()
        >= expected.keys()
    )
    shown = run(lab.home, "status").stdout
    assert [name for name in expected if name.replace("_", " ") not in shown] == []


def test_a_dream_under_a_clock_that_was_ahead_stops_nothing_afterwards(wyn, clock):
    clock.now = NOON + 359 * DAY
    wyn.conversation("ahead").append("user", "Dated by the wrong clock")
    clock.advance(seconds=1)
    wyn.dream()

    clock.now = NOON
    hear(wyn, 3)
    wyn.note("Written after the clock was mended")
    clock.advance(seconds=1)
    assert wyn.status().closed_gate is None
    (digest,) = wyn.dream().digests
    assert [note.text for note in digest.notes] == ["Written after the clock was mended"]
    assert (len(digest.messages), digest.clock, wyn.status().cutoff) == (3, clock.now, clock.now)

    clock.advance(hours=2)
    assert wyn.status().closed_gate == "2 of 24 hours have passed"
    wyn.dream()
    clock.advance(days=400)
    assert wyn.digest().empty


def test_a_failure_under_a_clock_that_was_ahead_needs_no_rest(lab, server, clock):
    bot = lab.add_bot("wyn", recipe="wyn360", **server.model)
    hear(bot, 3)
    server.play(Fails(401))
    clock.advance(days=359)
    with pytest.raises(DreamError):
        bot.dream()
    clock.now = NOON
    assert bot.status().closed_gate is None
