import json
import threading
from contextlib import contextmanager
from datetime import timedelta

import pytest

import dreamlab
from dreamlab.errors import BusyError, NotFoundError, RefusedError
from dreamlab.store import copying, database, migrations
from tests.support.model_server import Says, calls, edits
from tests.support.world import NOON, lines, said, tell

TURNS = [{"role": role, "content": "Chatter"} for role in ("user", "assistant") * 26]


def anywhere(lab, text):
    """Whether any row or any file of the workspace holds the text. DuckDB compresses its file."""
    with lab._runtime.store.read() as db:
        tables = db.column("select table_name from duckdb_tables() where schema_name = 'store'")
        rows = [db.rows(f"from store.{table}") for table in tables]
    files = (path.read_bytes() for path in lab.home.rglob("*") if path.is_file())
    return text in str(rows) or any(text.encode() in content for content in files)


def save_run(lab, owner, name, shown):
    path = lab._runtime.workspace.runs_of(owner._id) / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(shown._repr_html_(), "utf-8")
    return path


def test_deleting_a_bot_takes_all_that_is_its_own_and_nothing_of_anothers(lab, bot, server, clock):
    other = lab.add_bot("bo", **server.model)
    for each, word in ((bot, "GONE"), (other, "KEPT")):
        each.configure(soul=f"{word} soul")
        each.memory.add(f"{word} entry")
        each.note(f"{word} note")
        each.job().add(f"{word} proposal")
        tell(each, f"{word} import")
        server.play(Says(f"{word} summary"), edits(f"{word} fact", summary=f"{word} dream"))
        each.conversation("chat").append(TURNS)
        clock.advance(minutes=1)
        save_run(lab, each, "night.html", each.dream())
    kept = {name: getattr(lab.frames, name)("bo") for name in ("messages", "model_calls", "notes")}
    assert anywhere(lab, "GONE")

    bot.delete()

    assert not anywhere(lab, "GONE")
    assert all(getattr(lab.frames, name)().equals(frame) for name, frame in kept.items())
    assert len(list(lab.home.glob("runs/*/night.html"))) == 1
    with pytest.raises(NotFoundError, match="deleted"):
        bot.note("Too late")
    namesake = lab.add_bot("ada")
    assert (lines(namesake), namesake.dreams(), namesake.digest().empty) == ([], [], True)


def test_a_room_keeps_what_was_said_on_a_deleted_bots_side(lab, bot, clock):
    other = lab.add_bot("bo")
    room = lab.add_room("crew", [other], main_bot=bot)
    side = room.conversation(bot)
    side.append("user", "When is high tide?", name="Ines")
    side.append("assistant", "Looking.", tool_calls=calls("tides", {"at": "GONE"}).tool_calls)
    side.append("tool", "GONE output", tool_call_id="call_0")
    side.append("assistant", "At six.")
    clock.advance(minutes=1)

    bot.delete()

    assert (room.bots, room.main_bot) == (["bo"], None)
    assert [(m.speaker, m.text) for m in room.conversation(other).messages()] == [
        ("Ines", "When is high tide?"),
        ("ada", "Looking."),
        ("ada", "At six."),
    ]
    assert not anywhere(lab, "GONE")


def test_a_deleted_rooms_text_leaves_its_members_logs_and_runs(lab, bot, server, clock):
    room = lab.add_room("crew", main_bot=bot)
    room.append("user", "GONE words", name="Ines")
    server.play(Says("GONE answer"), edits("Crews a boat"))
    room.conversation(bot).reply()
    tell(bot, "KEPT words")
    clock.advance(minutes=1)
    save_run(lab, bot, "digest.html", bot.digest())
    dream = bot.dream()
    with pytest.raises(RefusedError, match="only with the room"):
        room.conversation(bot).delete()

    room.delete()

    assert not anywhere(lab, "GONE")
    assert "KEPT words" in dream.calls[0].request
    assert (lab.rooms(), lines(bot)) == ([], ["Crews a boat [2026-06]"])


def test_a_dreaming_bot_cannot_be_deleted(lab, bot):
    def meanwhile(step):
        with pytest.raises(BusyError):
            bot.delete()

    assert bot.dream(progress=meanwhile).status == "complete"


def test_a_deleted_conversation_does_not_come_back_with_the_next_import(lab, bot):
    tell(bot, "GONE words", name="diary", title="GONE title")
    bot.conversation("diary").delete()
    report = tell(bot, "GONE words", "GONE sequel", name="diary", title="GONE title")
    assert (report.added, report.deleted) == (0, 1)
    assert not anywhere(lab, "GONE")
    assert bot.digest().empty
    assert lab.frames.conversations().empty
    with pytest.raises(NotFoundError, match="no conversation 'diary'"):
        bot.conversation("diary").delete()


@pytest.mark.parametrize(
    ("changes", "replies"),
    [
        ({}, [Says("not JSON"), edits()]),
        ({"digest": {"sweep": True, "conversation_chars": 100}}, [edits()]),
        (
            {"reply": {"protocol": "tools"}},
            [calls("memory", {"action": "add", "text": "Tea"}), Says("Done.")],
        ),
    ],
    ids=["repair", "sweep", "tools"],
)
def test_its_text_leaves_every_logged_request_and_the_rest_stays(
    lab, bot, server, changes, replies
):
    tell(bot, "KEPT words")
    tell(bot, "GONE too", name="second")
    tell(bot, 'GONE "語" <b>\n\u2028\\ 😀' * 9 + " GONE", name="first", title="GONE title")
    server.play(*replies)
    dream = bot.dream(recipe=lab.recipe().change(**changes))

    for name in ("first", "second"):
        bot.conversation(name).delete()

    assert len(dream.calls) > 1
    assert not anywhere(lab, "GONE")
    assert "KEPT words" in dream.calls[0].request
    assert set(said(dream.digests[0])) == {"KEPT words", "[deleted]"}


def test_a_request_that_reshaped_the_digest_is_erased_whole(lab, bot):
    tell(bot, "gone words", name="diary")
    draft = bot.preview(recipe=lab.recipe().change(input="{{ digest | upper }}"))
    assert anywhere(lab, "GONE WORDS")
    bot.conversation("diary").delete()
    assert draft.calls[0].messages == [{"role": "user", "content": "[deleted]"}]


def test_a_live_conversation_goes_with_its_replies_and_summaries(lab, bot, server):
    chat = bot.conversation("chat")
    server.play(Says("GONE summary"), Says("GONE answer"))
    chat.append(TURNS)
    chat.reply("GONE question")
    chat.delete()
    assert len(server.requests) == 2
    assert not anywhere(lab, "GONE") and not anywhere(lab, "Chatter")
    chat.append("user", "A new start")
    assert [message.text for message in chat.messages()] == ["A new start"]


def test_a_conversation_deleted_while_the_model_thinks_is_not_logged(lab, bot, server):
    def meanwhile(request):
        bot.conversation("diary").delete()
        return edits()

    tell(bot, "GONE words", name="diary")
    server.play(meanwhile)
    assert bot.dream().status == "complete"
    assert "GONE" in server.heard
    assert not anywhere(lab, "GONE")


def test_the_runs_that_show_it_go_and_the_others_stay(lab, bot):
    tell(bot, "KEPT words")
    kept = save_run(lab, bot, "earlier.html", bot.digest())
    tell(bot, "GONE words", name="diary")
    save_run(lab, bot, "a folder/later.html", bot.digest())
    bot.conversation("diary").delete()
    assert kept.exists()
    assert not anywhere(lab, "GONE")


def test_the_user_is_told_what_still_derives_from_it(bot, server):
    tell(bot, "I have a cat", name="cat")
    tell(bot, "I like tea", name="tea")
    cited = [("Has a cat", "m1"), ("Likes tea", "m2")]
    server.play(edits(*({"op": "add", "text": text, "sources": [ref]} for text, ref in cited)))
    dream = bot.dream()
    tell(bot, "Never read", name="unread")

    remains = bot.conversation("cat").delete()

    assert ([e.text for e in remains.entries], remains.dreams) == (["Has a cat"], (dream.id,))
    assert "Has a cat" in repr(remains)
    assert len(bot.memory) == 2
    assert "Nothing derives" in repr(bot.conversation("unread").delete())


def test_experiments_and_exports_are_among_what_derives_from_it(lab, tmp_path, clock):
    bot = lab.add_bot("bo", export_to=tmp_path / "MEMORY.md")
    tell(bot, "I prefer uv to pip.", name="tools", at=NOON - timedelta(days=3))
    tell(bot, "I prefer tea to coffee.", name="drinks", at=NOON - timedelta(days=3))
    run = bot.replay()

    remains = bot.conversation("drinks").delete()

    assert (remains.dreams, remains.experiments, remains.files) == ((), (run.id,), ())
    assert f"experiments, which you can delete: {run.id}" in repr(remains)

    bot.dream()
    bot.memory.add("Likes figs")
    tell(bot, "I prefer vim to nano.", at=NOON + timedelta(hours=1))
    clock.advance(days=2)
    later = bot.replay(version=2)

    remains = bot.conversation("tools").delete()

    assert remains.experiments == (run.id, later.id)
    assert remains.files == (str(tmp_path / "MEMORY.md"), str(lab.home / "replaced" / str(bot.id)))


def test_a_deleted_experiment_leaves_the_file(lab):
    bot = lab.add_bot("bo")
    tell(bot, "I prefer uv to pip.", at=NOON - timedelta(days=3))
    run = bot.replay(name="GONE name")
    assert b"GONE nam" in (lab.home / "dreamlab.duckdb").read_bytes()
    run.delete()
    assert not anywhere(lab, "GONE")


@pytest.mark.parametrize("where", ["own", "room"])
def test_a_running_replay_sends_no_more_of_it(lab, bot, server, clock, where):
    room = lab.add_room("crew", [bot])
    for day, text in enumerate(["KEPT words", "GONE at first", "GONE later"]):
        clock.now = NOON + timedelta(days=day)
        talk = room if where == "room" and day else bot.conversation(text[:4].lower())
        talk.append("user", text)
    clock.advance(days=1)

    def meanwhile(request):
        (room if where == "room" else bot.conversation("gone")).delete()
        deleted.set()
        return edits(summary="GONE summary")

    deleted = threading.Event()
    server.play(edits(), meanwhile, edits())
    run = bot.replay()

    assert deleted.wait(60)
    assert (run.status, len(server.requests)) == ("stopped", 2)
    assert "deleted" in run.error
    assert not anywhere(lab, "GONE")


def test_a_deleted_room_leaves_its_members_cached_replies(lab, bot, server, clock):
    room = lab.add_room("crew", [bot])
    room.append("user", "Hello")
    clock.advance(days=1)
    server.play(edits())
    bot.replay()
    assert list(lab.home.glob("cache/*"))
    room.delete()
    assert not list(lab.home.glob("cache/*"))


def test_a_title_that_became_an_id_goes_and_the_conversation_stays_deleted(lab, bot, tmp_path):
    rows = ["GONE plans,user,Hello,2026-06-14 10:00", "Garden,user,KEPT words,2026-06-14 11:00"]
    table = tmp_path / "chats.csv"
    table.write_text("\n".join(["title,role,text,time", *rows]))
    bot.import_logs(table)
    save_run(lab, bot, "left out.html", bot.digest(exclude=["GONE plans"]))
    without = bot.preview(exclude=["GONE plans"])
    bot.dream()

    bot.conversation("GONE plans").delete()

    assert not anywhere(lab, "GONE")
    assert "KEPT words" in without.calls[0].request
    for more in ([], ["GONE plans,user,Again,2026-06-14 12:00"]):
        table.write_text("\n".join(["title,role,text,time", *rows, *more, ""]))
        report = bot.import_logs(table)
        assert (report.added, report.deleted) == (0, 1)
    assert not anywhere(lab, "GONE")


@pytest.mark.parametrize("file", ["GONE notes.json", "renamed.json"])
def test_a_name_that_came_from_a_file_is_hashed_and_still_known(lab, bot, tmp_path, file):
    log = json.dumps([{"role": "user", "content": "Hello", "timestamp": "2026-06-14T10:00:00Z"}])
    (tmp_path / "GONE notes.json").write_text(log)
    bot.import_logs(tmp_path / "GONE notes.json")
    (name,) = lab.frames.conversations().conversation
    bot.conversation(name).delete()
    assert not anywhere(lab, name)
    (tmp_path / file).write_text(log + "\n")
    assert bot.import_logs(tmp_path / file).added == 0


@contextmanager
def ctrl_c_before(monkeypatch, step):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(step, interrupt)
        yield


STEPS = ["dreamlab.bots.deleting._remove_files", "dreamlab.store.copying.apply"]


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("reopened", [False, True])
def test_a_retry_finishes_an_interrupted_delete(lab, bot, monkeypatch, step, reopened):
    tell(bot, "GONE words", name="diary")
    save_run(lab, bot, "night.html", bot.digest())
    dream = bot.dream()
    with ctrl_c_before(monkeypatch, step):
        bot.conversation("diary").delete()

    if reopened:
        bot = dreamlab.Lab(lab.home).bot()
        assert not anywhere(lab, "GONE")
    assert bot.conversation("diary").delete().dreams == (dream.id,)

    assert not anywhere(lab, "GONE")
    assert [file.name for file in lab.home.glob("*.duckdb*")] == ["dreamlab.duckdb"]


@pytest.mark.parametrize("retried", [False, True])
def test_an_interrupted_delete_of_a_bot_is_finished(lab, bot, tmp_path, monkeypatch, retried):
    bot.configure(export_to=tmp_path / "MEMORY.md")
    bot.memory.add("GONE entry")
    bot.memory.add("Another")
    tell(bot, "GONE words", at=NOON - timedelta(days=3))
    bot.replay()
    with ctrl_c_before(monkeypatch, STEPS[0]):
        bot.delete()
    assert list(lab.home.glob("replaced/*/*")) and list(lab.home.glob("cache/*"))

    bot.delete() if retried else dreamlab.Lab(lab.home)

    assert not anywhere(lab, "GONE") and not list(lab.home.glob("cache/*"))


def test_what_others_write_while_the_file_is_rewritten_is_kept(lab, bot, monkeypatch):
    tell(bot, "GONE words", name="diary")
    tell(bot, "First", "Second", name="edited")
    bot.note("Dropped")
    apply, expected = copying.apply, {}

    def rows():
        with lab._runtime.store.read() as db:
            tables = set(migrations.tables(db)) - {"store.marks", "store.migrations"}
            return {table: db.rows(f"from {table}") for table in tables}

    def meanwhile(db, changes):
        apply(db, changes)
        monkeypatch.setattr(copying, "apply", apply)
        monkeypatch.setattr(database, "_COPIED_UNDER_LOCK", 10**9)
        bot.conversation("chat").append("user", "Appended")
        bot.memory.add("Added")
        with lab._runtime.store.write() as other:
            other.run("update store.messages set text = 'Edited' where text = 'First'")
            other.run("delete from store.notes")
        expected.update(rows())

    monkeypatch.setattr(database, "_COPIED_UNDER_LOCK", 0)
    monkeypatch.setattr(copying, "apply", meanwhile)
    bot.conversation("diary").delete()

    assert rows() == expected
    assert set(lab.frames.messages().text) == {"Edited", "Second", "Appended"}
    assert not anywhere(lab, "GONE")
