"""A scripted server loses a known fact on a known night."""

import json

import pytest

from tests.support.model_server import Fails, Says, calls, edits, text_of
from tests.support.replays import FACTS, daily, day, echo, echo_but, rows
from tests.support.turns import assistant, user
from tests.support.world import NOON, tell

CANOE = FACTS[1]
FILLER = "We went over the figures once more. " * 12


@pytest.fixture
def lost(lab, bot, server):
    """The losses of one probe as (cause, night, regained), and the last of them in full."""

    def replay(steps=None, probe="canoe", owner=bot, options=None, **recipe):
        server.play(echo_but(steps or {}))
        run = owner.replay(lab.recipe().change(**recipe), **options or {})
        losses = run.score([probe], baselines=False).losses
        return rows(losses, "cause", "night", "regained"), losses.iloc[-1] if len(losses) else None

    return replay


def test_a_fact_that_is_kept_has_no_loss(bot, lost):
    daily(bot, *FACTS)
    assert lost()[0] == []


def test_read_but_never_written(bot, lost):
    daily(bot, *FACTS)
    found, loss = lost({2: edits()})
    assert found == [("never written", 2, False)]
    assert (loss.before, loss.conversation) == (CANOE, "day-2")


def test_written_in_an_edit_that_was_rejected(bot, lost):
    daily(bot, *FACTS)
    found, loss = lost({2: edits({"op": "replace", "ids": ["e9"], "text": CANOE})})
    assert found == [("never written", 2, False)]
    assert "rejected" in loss.detail and "unknown entry" in loss.detail and loss.after == CANOE


def test_removed_with_the_dreams_reason(bot, lost):
    daily(bot, *FACTS)
    found, loss = lost({4: edits({"op": "remove", "ids": ["e2"], "reason": "Seasonal"})})
    assert found == [("removed", 4, False)]
    assert (loss.before, loss.detail) == (CANOE, "The entry was removed. Its reason: Seasonal")


@pytest.mark.parametrize(("ids", "how"), [(["e2"], "replaced by"), (["e1", "e2"], "merged into")])
def test_reworded_or_merged_away(bot, lost, ids, how):
    daily(bot, *FACTS)
    found, loss = lost({3: edits({"op": "replace", "ids": ids, "text": "Has hobbies"})})
    assert found == [("reworded", 3, False)]
    assert (loss.before, loss.after) == (CANOE, "Has hobbies") and how in loss.detail


def test_of_several_edits_the_one_that_dropped_it_is_named(bot, lost):
    daily(bot, *FACTS)
    merge = {"op": "replace", "ids": ["e1", "e2"], "text": "Drinks oolong in a canoe"}
    _, loss = lost({3: edits(merge, {"op": "replace", "ids": ["e1"], "text": "Drinks oolong"})})
    assert (loss.before, loss.after) == ("Drinks oolong in a canoe", "Drinks oolong")


def test_written_and_removed_in_one_night(lab, bot, server):
    daily(bot, CANOE)
    server.play(
        calls("memory", {"action": "add", "text": CANOE}),
        calls("memory", {"action": "remove", "ids": ["e1"]}, {"action": "done", "text": "Done."}),
    )
    run = bot.replay(lab.recipe().change(reply={"protocol": "tools"}))
    losses = run.score(["canoe"], baselines=False).losses
    assert rows(losses, "cause", "night", "before") == [("removed", 1, CANOE)]


def test_a_loss_that_a_later_night_makes_good_is_marked_so(bot, lost):
    daily(bot, CANOE, FACTS[0], CANOE, FACTS[2])
    remove = edits({"op": "remove", "ids": ["e1"]})
    assert lost({2: remove, 4: remove})[0] == [("removed", 2, True), ("removed", 4, False)]


def test_a_loss_from_before_the_probe_counts_keeps_its_night(bot, lost):
    daily(bot, CANOE, *FACTS[2:], FACTS[0])
    steps = {2: edits({"op": "remove", "ids": ["e1"]})}
    for since in ("2026-06-04", "2026-06-10"):
        assert lost(steps, {"text": "canoe", "since": since})[0] == [("removed", 2, False)]


def test_a_failed_night_that_the_next_makes_up_for(bot, lost):
    daily(bot, *FACTS)
    found, loss = lost({2: Fails(400, "no luck")})
    assert found == [("unread", 2, True)] and "no luck" in loss.detail


def test_a_failed_night_whose_window_then_overflows(bot, lost):
    daily(bot, *FACTS)
    found, _ = lost({2: Says("Sorry!")}, digest={"conversations": 1})
    assert found == [("unread", 2, False), ("unread", 5, False)]


def test_failures_to_the_end(bot, lost):
    daily(bot, *FACTS[:2])
    assert lost({2: Fails(400), 3: Fails(400)})[0] == [("unread", 2, False)]


@pytest.mark.parametrize(
    ("reason", "caps"),
    [
        ("conversation cap", {"conversation_chars": 300, "transcript_chars": 100}),
        ("digest full", {"total_bytes": 800}),
        ("conversation limit", {"conversations": 1}),
    ],
)
def test_outside_the_digest_because_of_a_cap_on_conversations(bot, lost, server, reason, caps):
    daily(bot, FACTS[0], [CANOE, FILLER])
    tell(bot, FILLER, at=day(2, hours=1))
    found, loss = lost(digest=caps)
    assert found == [("cap", 2, False)] and "canoe" not in server.heard
    assert (loss.detail, loss.conversation) == (f"It was outside the digest: {reason}.", "day-2")
    assert lost(digest=caps | {"sweep": True})[0] == []


def test_the_part_of_a_message_that_was_cut_off_was_not_read(bot, lost):
    daily(bot, f"{CANOE}. {FILLER} Likes oolong.")
    caps = {"conversation_chars": 300, "transcript_chars": 100}
    assert lost(digest=caps)[0] == [("cap", 1, False)]
    assert lost(probe="oolong", digest=caps)[0] == [("never written", 1, False)]


def test_outside_the_digest_because_of_the_cap_on_notes(bot, lost, clock):
    daily(bot, FACTS[0])
    clock.now = day(2)
    bot.note(CANOE)
    clock.now = NOON
    found, loss = lost(digest={"notes_bytes": 20})
    assert found == [("cap", 2, False)] and "notes cap" in loss.detail
    assert lost()[0] == [("never written", 2, False)]


def test_a_proposal_waits_behind_its_cap_and_is_then_passed_over(bot, lost, clock):
    for hour, text in enumerate([CANOE, FACTS[0]]):
        clock.now = day(1, hours=hour)
        bot.job().add(text)
    clock.now = NOON
    assert lost(digest={"proposals": 1})[0] == [("cap", 1, False), ("never written", 2, False)]
    assert "proposals cap" in lost(digest={"proposals": 0})[1].detail


def test_outside_the_digest_because_of_the_cap_on_summaries(bot, lost, tmp_path):
    summary = {"type": "user", "isCompactSummary": True, "uuid": "1", "sessionId": "long"}
    message = {"role": "user", "content": f"{FILLER} {CANOE}."}
    file = tmp_path / "long.jsonl"
    file.write_text(json.dumps(summary | {"timestamp": day(1).isoformat(), "message": message}))
    bot.import_logs(file, format="claude-code")
    found, loss = lost(digest={"summary_chars": 200})
    assert found == [("cap", 1, False)] and "summary cap" in loss.detail
    assert lost()[0] == [("never written", 1, False)]


def test_in_an_excluded_conversation(bot, lost):
    daily(bot, *FACTS).configure(exclude=["day-2"])
    found, loss = lost()
    assert found == [("unread", 2, False)] and "excluded" in loss.detail


def test_said_in_a_room_that_the_bot_had_left(lab, bot, lost, clock):
    daily(bot, FACTS[0], FACTS[2])
    clock.now = day(1)
    room = lab.add_room("crew", [bot])
    clock.now = day(2)
    room.leave(bot)
    room.append("user", CANOE)
    clock.now = NOON
    found, loss = lost()
    assert found == [("unread", 2, False)] and "not in the room" in loss.detail


def test_said_after_the_last_dream_that_the_trigger_gave(bot, lost):
    daily(bot, FACTS[0], FACTS[2], FACTS[3], CANOE)
    found, loss = lost(trigger={"kind": "activity"})
    assert found == [("unread", None, False)] and loss.detail == "No dream came after it."


def test_said_before_the_start_or_after_the_end_or_never(bot, lost):
    daily(bot, *FACTS)
    found, loss = lost(options={"since": "2026-06-03"})
    assert found == [("unread", None, False)] and "before the replay's start" in loss.detail
    assert lost(options={"until": "2026-06-02"})[0] == []
    assert lost(probe="kayak")[0] == [("never said", None, False)]


def test_a_rooms_memory_is_rewritten_without_it(lab, bot, server):
    room = lab.add_room("crew", main_bot=bot)
    for number, text in enumerate([CANOE, FACTS[0]], 1):
        room.append("user", text, created_at=day(number))
    server.play(*(Says(json.dumps({"summary": text})) for text in [CANOE, FACTS[0]]))
    losses = room.replay().score(["canoe"], baselines=False).losses
    assert rows(losses, "bot", "cause", "night", "before") == [("crew", "removed", 2, CANOE)]


def test_only_the_recipe_that_lost_it_is_blamed_and_the_night_shows_why(lab, bot, server):
    daily(bot, *FACTS)
    careless = echo_but({3: edits({"op": "remove", "ids": ["e2"]})})
    server.play(lambda request: (careless if "Be brisk" in text_of(request) else echo)(request))
    run = bot.replay({"calm": "hexbot", "brisk": lab.recipe().change(prompt="Be brisk.")})
    scores = run.score(["canoe", "bassoon", "oolong"], baselines=False)
    assert rows(scores.losses, "recipe", "probe", "cause", "night") == [
        ("brisk", "canoe", "removed", 3),
        ("brisk", "bassoon", "never written", 3),
    ]
    assert scores.causes.to_dict("records") == [
        {"recipe": "brisk", "never written": 1, "removed": 1}
    ]
    (call,) = run.night("brisk", 3).calls
    assert call.messages[0]["content"] == "Be brisk." and '"remove"' in call.reply


def test_survival_tells_where_each_policy_leaves_a_fact(bot, server):
    filler = [user("And then?"), assistant("Quite.")] * 3
    tell(bot, FACTS[0], CANOE, *filler, FACTS[2], assistant("Noted."), name="long")
    server.play(Says("They own a canoe."))
    probes = ["oolong", "canoe", "bassoon", "kayak", {"name": "x", "text": "canoe", "bot": "bob"}]
    fates = bot.conversation("long").survival(probes, max_messages=4, keep_messages=2)
    assert rows(fates, "probe", "drop", "summarize") == [
        ("oolong", "gone", "gone"),
        ("canoe", "gone", "in the summary"),
        ("bassoon", "in a message", "in a message"),
    ]
