"""A history is lived on a controlled clock, with its dreams, and then replayed."""

import json
import random
import zlib
from contextlib import suppress
from datetime import timedelta

import pytest

import dreamlab
from dreamlab.chat import appending
from dreamlab.dreaming.dream import run_dream
from dreamlab.dreaming.due import DueState
from dreamlab.dreaming.planning import DreamOptions
from dreamlab.errors import DreamError
from dreamlab.schedule import agenda
from tests.support.model_server import Fails, Says, calls, edits, text_of
from tests.support.replays import day
from tests.support.turns import assistant, calling, result, use_recipe, user
from tests.support.world import Clock, tell

WORDS = ["kayak", "oboe", "lentil", "harbour", "quartz", "violet", "ledger", "fjord", "thé"]
SMALL = {
    "compaction": {"policy": "summarize", "max_messages": 4, "keep_messages": 2},
    "model": {"retries": 0},
}
ACTIVITY = {"kind": "activity", "min_hours": 10, "min_conversations": 2, "rest_hours": 3}


def by_request(request):
    """The same request always gets the same reply, and any other most likely another."""
    chance = random.Random(zlib.crc32(json.dumps(request["messages"]).encode()))
    text = f"Has {' '.join(chance.sample(WORDS, 3))} {chance.randrange(1000)}"
    if (luck := chance.random()) < 0.15:
        return Fails(400) if luck < 0.1 else Says("")
    if "previous_summary" in text_of(request):
        return Says(text)
    if "shared memory" in text_of(request):
        return Says(json.dumps({"summary": text}))
    if "tools" not in request:
        change = {"op": chance.choice(["replace", "confirm", "remove"]), "ids": ["e1"]}
        return edits(change | {"text": f"{text} now", "sources": ["m1"]}, text, f"{text} twice")
    if request["messages"][-1]["role"] == "tool":
        return calls("memory", {"action": "done", "text": "Done."})
    return calls("memory", {"action": "add", "text": text, "sources": ["m1"]})


class Life:
    """Stands in for the scheduler and the background process, and asks what they ask."""

    def __init__(self, folder, server, monkeypatch, zone="UTC", **recipe):
        self.clock, self.server = Clock(day(1)), server
        self.lab = dreamlab.Lab(folder / "lab", timezone=zone, clock=self.clock)
        self.bot = self.lab.add_bot("ada", **server.model, soul="Dry.", exclude=["private"])
        self.lab.add_bot("bob")
        self.room = self.lab.add_room("crew", ["bob"])
        self.dreamer, self.is_member, self.count = self.bot, False, 0
        use_recipe(self.lab, self.bot, **SMALL | recipe)
        self.is_daily = "trigger" not in recipe
        server.play(by_request)
        monkeypatch.setattr(appending, "dream_if_due", self.check_gates)

    def standing(self, ask):
        with self.bot._runtime.store.read() as db:
            return ask(DueState.of(self.bot._runtime, db, self.dreamer.id))

    def check_gates(self, runtime, bot_id):
        if bot_id == self.bot._id and not (
            self.is_daily or self.standing(lambda s: s.closed_gate())
        ):
            self.dream("activity")

    def dream(self, trigger):
        with suppress(DreamError):
            record = run_dream(self.bot._runtime, self.dreamer._id, DreamOptions(), trigger)
            if record.status == "held":
                self.lab.dream(record.id).apply()

    def tick(self):
        """As the scheduler does, but in this process."""
        runtime = self.bot._runtime
        with runtime.store.write() as db:
            due = [x for x in agenda.due(runtime, db, ()) if x.owner_id == self.dreamer.id]
            if not due:
                return
            (run,) = agenda.claim(runtime, db, due[:1])
        if not due[0].idle:
            self.dream("schedule")
        failed = not due[0].idle and self.dreamer.dreams(1)[0].status == "failed"
        with runtime.store.write() as db:
            agenda.close(runtime, db, run, agenda.Ending("failed" if failed else "skipped"))

    def next_look(self, due):
        """An activity bot's scheduler is only heard from after an import, and after its failure."""
        if self.is_daily:
            return max(due.next_attempt.at, self.clock.now)
        run, success = due.last_runs.get(""), due.tally.last_success
        if not (run and run.failed) or (success and success > run.started_at):
            return None
        rested = due.tally.last_end + timedelta(hours=ACTIVITY["rest_hours"])
        looks = (rested, run.finished_at + timedelta(days=1))
        return min((at for at in looks if at > self.clock.now), default=None)

    def wait(self, **span):
        end = self.clock.now + timedelta(**span)
        while (look := self.standing(self.next_look)) and look <= end:
            self.clock.now = look
            self.tick()
        self.clock.now = end

    def words(self):
        self.count += 1
        return f"Line {self.count} is on {WORDS[self.count % len(WORDS)]}. " * 4

    def say(self, chat, *turns):
        for turn in turns:
            self.wait(seconds=7, microseconds=300)
            chat.append(turn)

    def chat(self, name="work"):
        self.say(self.bot.conversation(name), user(self.words()), assistant(self.words()))

    def other_chat(self):
        self.chat("home")

    def excluded_chat(self):
        self.say(self.bot.conversation("private"), *[user("Hush"), assistant("Hush")] * 3)

    def use_a_tool(self):
        call = f"call-{self.count}"
        self.say(self.bot.conversation("work"), user(self.words()), calling(call), result(call))

    def import_log(self):
        summary = {"role": "user", "content": f"[CONTEXT SUMMARY]: {self.words()}"}
        tell(self.bot, self.words(), summary, self.words(), at=self.clock.now)
        self.wait(milliseconds=1)
        self.tick()

    def note(self):
        self.bot.note(self.words())

    def propose(self):
        self.bot.job("watch").add(self.words())
        self.bot.job("watch", "manual").note(self.words())

    def approve(self):
        for proposal in self.bot.proposals():
            if proposal.status == "waiting":
                self.bot.approve(proposal)

    def join_or_leave(self):
        (self.room.leave if self.is_member else self.room.join)(self.bot)
        self.is_member = not self.is_member

    def talk_in_room(self):
        self.room.append("user", self.words(), name="Sam")
        self.say(self.room.conversation("bob"), assistant(self.words()))
        if self.is_member:
            self.say(self.room.conversation("ada"), assistant(self.words()))

    def assert_replays_alike(self, days=2):
        self.wait(days=days)
        lived = [each for each in self.server.requests if "Hush" not in text_of(each)]
        dreams = self.dreamer.dreams()[::-1]
        self.server.requests.clear()
        run = self.dreamer.replay()
        assert rows_of(run.nights) == [(d.window[1], d.status == "failed") for d in dreams]
        assert len(self.server.requests) <= len(lived)
        # A compaction and the dream that one reply sets off do not depend on each other.
        for is_dream in (True, False):
            replayed, live = (
                distinct(each for each in sent if ("<digest>" in text_of(each)) == is_dream)
                for sent in (self.server.requests, lived)
            )
            # Those after the last dream would make no difference to any night.
            assert replayed == (live if is_dream else live[: len(replayed)])
        assert run.memory() == self.dreamer.memory.at()
        return run


def distinct(requests):
    """A replay's retry takes the passes that had succeeded from the cache."""
    return list(dict.fromkeys(map(json.dumps, requests)))


def rows_of(nights):
    return list(zip(nights["dreamt_at"], nights["status"] == "failed", strict=True))


DEEDS = {
    Life.chat: 4,
    Life.other_chat: 2,
    Life.excluded_chat: 1,
    Life.use_a_tool: 2,
    Life.import_log: 2,
    Life.note: 1,
    Life.propose: 1,
    Life.approve: 1,
    Life.join_or_leave: 2,
    Life.talk_in_room: 3,
}
RECIPES = {
    "daily": {},
    "activity": {"trigger": ACTIVITY},
    "tools and sweep": {
        "reply": {"protocol": "tools"},
        "digest": {"sweep": True, "total_bytes": 900, "proposals": 1},
    },
    "tight caps on activity": {
        "trigger": ACTIVITY,
        "digest": {"conversations": 2, "conversation_chars": 300, "transcript_chars": 150},
    },
}


def live_at_random(life, seed):
    chance = random.Random(seed)
    deeds = [deed for deed, times in DEEDS.items() for _ in range(times)]
    for deed in chance.sample(deeds, len(deeds)):
        life.wait(
            minutes=chance.choice([1, 90, 400, 900, 2500]), microseconds=chance.randrange(999)
        )
        deed(life)


@pytest.mark.parametrize(("seed", "recipe"), list(enumerate(RECIPES)))
def test_a_random_history_replays_with_the_requests_that_were_sent_live(
    tmp_path, server, monkeypatch, seed, recipe
):
    life = Life(tmp_path, server, monkeypatch, "Asia/Kolkata", **RECIPES[recipe])
    live_at_random(life, seed)
    assert len(life.assert_replays_alike().nights) >= 2
    assert "untrusted_summaries" in server.heard and "Hush" not in server.heard


def test_a_failed_night_is_made_up_for_on_the_next_even_if_it_was_the_last(
    tmp_path, server, monkeypatch
):
    life = Life(tmp_path, server, monkeypatch)
    failing = ("Today is 2026-06-02", "Today is 2026-06-06")
    server.play(lambda r: Fails(400) if any(x in text_of(r) for x in failing) else edits())
    life.chat()
    life.wait(days=4)
    life.other_chat()
    nights = life.assert_replays_alike().nights
    assert list(nights["status"]) == ["failed", "failed", "failed", "complete"] * 2


def test_a_retry_reads_what_was_said_since_the_failure(tmp_path, server, monkeypatch):
    life = Life(tmp_path, server, monkeypatch)
    life.lab._runtime.workspace.change_settings(schedule={"retries": 1, "retry_minutes": 90})
    server.play(lambda request: edits() if "Line 3" in text_of(request) else Fails(400))
    life.chat()
    life.wait(hours=16)
    life.other_chat()
    nights = life.assert_replays_alike().nights
    assert rows_of(nights) == [(day(2, hours=-9), True), (day(2, hours=-7.5), False)]


def test_after_its_retries_an_imported_history_is_left_for_a_day(tmp_path, server, monkeypatch):
    life = Life(tmp_path, server, monkeypatch, trigger=ACTIVITY)
    server.play(
        lambda request: edits() if "Today is 2026-06-03" in text_of(request) else Fails(400)
    )
    for _ in range(15):
        life.wait(hours=4)
        life.import_log()
    life.wait(seconds=1)
    statuses = list(life.assert_replays_alike(days=0).nights["status"])
    assert statuses[:4] == ["failed", "failed", "failed", "complete"]


@pytest.mark.parametrize(("recipe", "tries"), [({}, 6), ({"trigger": ACTIVITY}, 3)])
def test_a_model_that_always_fails_is_not_asked_long_after_the_history(
    tmp_path, server, monkeypatch, recipe, tries
):
    life = Life(tmp_path, server, monkeypatch, **recipe)
    server.play(Fails(400))
    for hours in (0, 11):
        tell(life.bot, life.words(), at=day(1, hours=hours))
    life.clock.now = day(300)
    assert len(life.bot.replay().nights) == len(server.requests) == tries


def test_joining_a_room_brings_a_dream_about_what_was_said_there(tmp_path, server, monkeypatch):
    life = Life(tmp_path, server, monkeypatch)
    server.play(edits())
    life.talk_in_room()
    life.wait(days=3)
    life.join_or_leave()
    assert list(life.assert_replays_alike().nights["dreamt_at"]) == [day(5, hours=-9)]


def test_proposals_that_had_to_wait_are_read_after_the_history_ends(tmp_path, server, monkeypatch):
    life = Life(tmp_path, server, monkeypatch, digest={"proposals": 1})
    server.play(edits())
    life.propose()
    life.approve()
    assert len(life.assert_replays_alike().nights) == 2


def test_a_tool_call_has_the_gates_checked_and_another_bots_reply_does_not(
    tmp_path, server, monkeypatch
):
    life = Life(tmp_path, server, monkeypatch, trigger=ACTIVITY)
    server.play(edits())
    life.join_or_leave()
    life.other_chat()
    life.wait(days=1)
    life.say(life.room.conversation("bob"), assistant("Morning."))
    life.use_a_tool()
    assert len(life.assert_replays_alike().nights) == 1


def test_a_room_replays_as_it_dreamt(tmp_path, server, monkeypatch):
    life = Life(tmp_path, server, monkeypatch)
    life.room.main_bot, life.dreamer = "ada", life.room
    for _ in range(3):
        life.talk_in_room()
        life.wait(days=1)
    assert life.assert_replays_alike().memory().entries
    assert "Dry." not in server.heard
