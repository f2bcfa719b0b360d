import json
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dreamlab
from dreamlab.errors import InputError
from tests.support.model_server import Fails, Says, digest_of, edits
from tests.support.world import NOON, Clock, lines, said, tell

HOUR, DAY = timedelta(hours=1), timedelta(days=1)

steps = st.lists(
    st.one_of(
        st.integers(-3000, 3000),  # a message this many microseconds from now
        st.sampled_from(["dream", "dream", "fail", "preview", "apply", "wait", "wait", "set back"]),
    ),
    min_size=6,
    max_size=14,
)


@settings(max_examples=15)
@given(steps)
def test_default_windows_partition_the_messages(tmp_path_factory, server, steps):
    clock = Clock()
    lab = dreamlab.Lab(tmp_path_factory.mktemp("windows") / "lab", timezone="UTC", clock=clock)
    bot = lab.add_bot("ada", **server.model)
    written, draft = [], None
    for step in steps:
        server.play(Fails(400) if step == "fail" else edits())
        if isinstance(step, int):
            written.append(f"message {len(written)}")
            tell(bot, written[-1], at=clock.now + timedelta(microseconds=step))
        elif step in ("wait", "set back"):
            clock.advance(microseconds=1300 if step == "wait" else -1700)
        elif step == "preview":
            draft = bot.preview()
        else:
            with suppress(dreamlab.DreamlabError):
                draft.apply() if step == "apply" and draft else bot.dream()
    server.play(edits())
    clock.advance(days=1)
    bot.dream()

    complete = [dream for dream in bot.dreams() if dream.status == "complete"]
    read = Counter(text for dream in complete for text in said(dream.digests[0]))
    assert read == Counter(written)
    windows = sorted((dream.window for dream in complete), key=lambda w: (w[1], w[0] or NOON - DAY))
    assert [start for start, _ in windows] == [None] + [end for _, end in windows[:-1]]


@settings(max_examples=12)
@given(st.lists(st.sampled_from(["user", "assistant", "tool", "system", "developer"]), max_size=8))
def test_only_speech_reaches_a_request(lab, server, roles):
    bot = lab.add_bot(f"bot {len(lab.bots())}", **server.model)
    call = {"id": "1", "function": {"name": "NOISE", "arguments": '"NOISE"'}}
    messages, speech = ["Hello"], ["Hello"]
    for number, role in enumerate(roles):
        spoken = role in ("user", "assistant")
        speech += [f"said {number}"] * spoken
        blocks = [{"type": "text", "text": f"said {number}" if spoken else "NOISE"}]
        if role == "user":
            blocks.append({"type": "tool_result", "tool_use_id": "1", "content": "NOISE"})
        extra = {"reasoning": "NOISE", "tool_calls": [call]} if role == "assistant" else {}
        messages.append({"role": role, "content": blocks, **extra})
    tell(bot, *messages)

    bot.dream()

    assert "NOISE" not in json.dumps(server.requests[-1])
    (conversation,) = digest_of(server.requests[-1])["conversations"]
    assert [message["text"] for message in conversation["messages"]] == speech


def test_the_start_is_rounded_down_to_a_millisecond_and_excluded(bot, clock):
    tell(bot, "before", at=NOON - timedelta(microseconds=1))
    tell(bot, "at", at=NOON)
    clock.advance(microseconds=999)
    assert said(bot.dream().digests[0]) == ["before"]
    clock.advance(microseconds=1)
    assert said(bot.dream().digests[0]) == ["at"]


def test_a_message_stored_while_the_model_thinks_is_late_and_read_once(bot, server, clock):
    server.play(lambda _: tell(bot, "late") and edits(), edits())
    assert said(bot.dream().digests[0]) == []
    assert tell(bot, "also late", at=NOON - 9 * DAY).late == 1
    assert tell(bot, "on time", at=NOON).late == 0
    clock.advance(hours=1)
    assert said(bot.dream().digests[0]) == ["also late", "late", "on time"]
    assert said(bot.digest()) == []


def test_a_picked_window_goes_by_time_alone_and_its_end_is_the_clock(bot, server):
    for days in (50, 40, 1):
        tell(bot, f"{days} days ago", at=NOON - days * DAY)
    bot.dream()
    server.play(edits("Uncited"))

    dream = bot.dream(since="45d", until="2026-05-20")

    assert said(dream.digests[0]) == ["40 days ago"]
    assert "Today is 2026-05-20" in server.heard
    assert (lines(bot), bot.status().cutoff) == (["Uncited [2026-05]"], NOON)


@pytest.mark.parametrize(("since", "moves"), [(-DAY, True), (0 * DAY, True), (HOUR, False)])
def test_a_picked_window_moves_the_cutoff_only_if_it_leaves_no_gap(bot, clock, since, moves):
    bot.dream()
    tell(bot, "inside", at=NOON + 2 * HOUR)
    tell(bot, "late", at=NOON - 2 * DAY)
    clock.advance(days=1)

    bot.dream(since=NOON + since, until=NOON + 3 * HOUR)

    assert bot.status().cutoff == NOON + 3 * HOUR * moves
    assert said(bot.digest()) == ["late"] + ["inside"] * (not moves)


def test_a_first_dream_over_part_of_the_history_leaves_the_rest_unread(bot):
    tell(bot, "old", at=NOON - 30 * DAY)
    bot.dream(since="7d")
    assert said(bot.digest()) == ["old"]
    bot.dream(since="all")
    assert (said(bot.digest()), bot.status().cutoff) == ([], NOON)


def test_a_window_ends_no_later_than_now_and_starts_before_it_ends(bot):
    assert bot.dream(until="2030-01-01").window[1] == NOON
    with pytest.raises(InputError, match="not before its end"):
        bot.digest(since="1d", until="2d")


def test_dates_and_stamps_are_in_the_workspaces_zone(tmp_path, server):
    zone = ZoneInfo("Pacific/Auckland")
    lab = dreamlab.Lab(tmp_path / "lab", timezone=zone.key, clock=Clock())
    bot = lab.add_bot("ada", **server.model)
    tell(bot, "Still May in UTC", at=datetime(2026, 6, 1, 1, tzinfo=zone))
    server.play(Says('{"edits": [{"op": "add", "text": "Fact", "sources": [1]}]}'))
    bot.dream(since="2026-06-01")
    assert lines(bot) == ["Fact [2026-06]"]
    assert bot.memory.entries[0].sources
