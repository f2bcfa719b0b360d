"""Applying a replay to the live bot."""

import json

import pytest

from dreamlab.errors import RefusedError
from tests.support.model_server import Fails, Says, edits
from tests.support.replays import FACTS, daily, day, echo, echo_but, rows, texts
from tests.support.world import NOON, said, tell


@pytest.fixture
def bot(bot, server):
    server.play(echo)
    return daily(bot, *FACTS)


def test_it_appends_each_nights_version_and_advances_the_cutoff(lab, bot):
    tell(bot, "Rides a tandem", at=day(9))
    run = bot.replay(apply=True, until="2026-06-08")
    assert run.status == lab.experiment(run.id).status == "applied"
    assert [texts(bot.memory.at(n)) for n in range(1, 5)] == [FACTS[:n] for n in range(1, 5)]
    assert texts(bot.memory.at("2026-06-03T12:00")) == FACTS[:2] and bot.memory.version == 4
    assert said(bot.digest()) == ["Rides a tandem"] and bot.status().conversations_reviewed == 4
    tell(bot, "Imported late", at=day(2))
    assert "Imported late" in said(bot.digest())


@pytest.mark.parametrize("at_once", [True, False])
def test_over_earlier_dreams_it_keeps_what_is_pinned_or_the_users_and_a_restore_undoes_it(
    bot, server, clock, at_once
):
    clock.now = day(3)
    server.play(edits("Dreamt and pinned", "Dreamt only", "Dreamt and corrected"))
    bot.dream()
    bot.memory.pin("pinned")
    bot.memory.replace("corrected", "Put right by hand")
    bot.memory.add(FACTS[0])
    clock.now, before = NOON, bot.memory.entries
    server.play(echo)
    dream = (bot.replay(apply=True) and bot.dreams()[0]) if at_once else bot.replay().apply()
    kept = tuple(entry for entry in before if entry.text != "Dreamt only")
    assert bot.memory.entries[:3] == kept and texts(bot.memory)[3:] == FACTS[1:]
    assert min(entry.id for entry in bot.memory.entries[3:]) > max(entry.id for entry in before)
    assert bot.digest().empty and not dream.warning
    bot.restore(dream)
    assert bot.memory.entries == before


def test_its_dreams_see_the_kept_entries_and_cannot_change_them(bot, server):
    bot.memory.add("Written by hand")
    server.play(edits({"op": "remove", "ids": ["e1"]}))
    bot.replay(apply=True)
    assert "Written by hand" in server.heard
    assert [(entry.text, entry.pinned) for entry in bot.memory] == [("Written by hand", False)]


def test_it_consumes_no_proposal(bot, server, clock):
    clock.now = day(2)
    bot.job().add("Prefers rye")
    clock.now = NOON
    bot.replay(apply=True)
    assert "Prefers rye" in server.heard and [p.status for p in bot.proposals()] == ["pending"]
    assert [proposal.text for proposal in bot.digest().proposals] == ["Prefers rye"]


def test_it_is_refused_if_memory_changed_meanwhile(bot):
    with pytest.raises(RefusedError, match="That change stands"):
        bot.replay(apply=True, progress=lambda _: bot.memory.set("Written meanwhile"))
    assert texts(bot.memory) == ["Written meanwhile"] and said(bot.digest()) == FACTS
    (run := bot.replay()).apply()
    with pytest.raises(RefusedError, match="changed from version"):
        run.apply()


def test_a_replay_that_stopped_or_only_failed_is_not_applied(bot, server):
    stopped = bot.replay(apply=True, max_calls=2)
    with pytest.raises(RefusedError, match="stopped"):
        stopped.apply()
    server.play(Fails(400, "no luck"))
    with pytest.raises(RefusedError, match=r"No night succeeded.*no luck"):
        bot.replay("wyn360", apply=True)
    assert bot.memory.version == 0 and bot.dreams() == []


def test_what_its_last_nights_failed_to_read_waits_for_the_next_dream(bot, server):
    server.play(echo_but({4: Fails(400), 5: Fails(400)}))
    bot.replay(apply=True)
    assert texts(bot.memory) == FACTS[:3] and said(bot.digest()) == FACTS[3:]


def test_the_rest_of_the_millisecond_in_which_it_dreamt_stays_unread(bot):
    chat = bot.conversation("live")
    chat.append("user", "Just before", created_at=day(9, microseconds=200))
    chat.append("assistant", "Noted", created_at=day(9, microseconds=700))
    recipe = bot._runtime.recipe("wyn360").change(trigger={"min_conversations": 5})
    bot.replay(recipe, apply=True)
    assert texts(bot.memory) == FACTS and said(bot.digest()) == ["Just before", "Noted"]


def test_stopping_short_of_the_cutoff_says_how_to_read_the_rest(bot):
    bot.dream()
    warning = bot.replay(until="2026-06-03T06:00").apply().warning
    assert texts(bot.memory) == FACTS[:2] and bot.digest().empty
    bot.dream(since=warning.split("--since ")[1].rstrip("."))
    assert texts(bot.memory) == FACTS


def test_nothing_is_cut_to_make_room_for_the_kept_entries(bot):
    bot.configure(memory_cap=120)
    bot.memory.add("Written by hand, and at some length")
    with pytest.raises(RefusedError, match="apply=True"):
        bot.replay().apply()
    assert bot.memory.version == 1


def test_several_histories_are_applied_although_one_is_empty(lab, bot):
    lab.add_bot("empty")
    daily(lab.add_bot("bob"), "I prefer uv to pip.")
    lab.replay("hexbot", apply=True)
    assert rows(lab.sql("select distinct bot from entries order by 1"), "bot") == [
        ("ada",),
        ("bob",),
    ]


def test_a_rooms_dreamt_memory_gives_way(lab, bot, server):
    room = lab.add_room("crew", main_bot=bot)
    room.append("user", "Hello", created_at=day(1))
    server.play(*(Says(json.dumps({"summary": text})) for text in ("Old view", "New view")))
    room.dream()
    room.memory.add("Written by hand")
    room.replay(apply=True)
    assert texts(room.memory) == ["Written by hand", "New view"]


def test_it_does_not_rewrite_what_the_memory_was_at_a_past_time(bot, clock):
    bot.memory.add("Written by hand")
    clock.advance(hours=1)
    bot.replay(apply=True)
    assert texts(bot.memory.at("30m")) == ["Written by hand"] and len(bot.memory) == 1 + len(FACTS)


def test_it_warns_when_a_late_start_loses_what_was_learned_earlier(bot, server):
    server.play(edits("Learned long ago"))
    bot.dream()
    server.play(echo)
    assert "1 of the entries are gone" in bot.replay(since=day(3)).apply().warning
    bot.restore(version=1)
    assert bot.replay(since=day(3), version=1).apply().warning is None
