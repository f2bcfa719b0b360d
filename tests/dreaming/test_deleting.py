import pytest

from dreamlab.errors import BusyError, NotFoundError, RefusedError
from tests.support.model_server import Says, calls, edits
from tests.support.world import lines, said, tell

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
