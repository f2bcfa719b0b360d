import json
import sqlite3
from contextlib import closing
from datetime import UTC
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamlab.errors import InputError
from dreamlab.formats.hexbot import Catalogue, Conversations, Home
from tests.support.hexbot_home import HexbotHome, ago


@pytest.fixture
def home(tmp_path):
    home = HexbotHome(tmp_path / ".hexbot")
    home.bot("owl")
    return home


def read(hexbot):
    home = Home(hexbot.path, UTC)
    logs = list(Conversations(home, Catalogue(home)).of_bot("owl"))
    messages = [message for log in logs for message in log.messages]
    spoken = [m for m in messages if m.role in ("user", "assistant", "summary")]
    return SimpleNamespace(
        keys=[message.key for message in messages],
        said=[(m.speaker or m.role, m.text) for m in spoken],
        roles=[message.role for message in spoken],
        skipped=home.skipped,
    )


def test_only_what_people_and_bots_said_is_speech(home):
    home.say("Typed")
    home.say("A hidden prompt", display_kind="hidden")
    home.say("The todo list", custom_type="hexbot_todo")
    home.say("A fetched page", role="tool", name="web_extract")
    home.say("", role="assistant", tool_calls=[{"id": "c", "function": {"name": "terminal"}}])
    home.say("Last night I tidied.", role="assistant", dream=True)
    dead = home.say("On a dead branch")
    home.row("native_pi_journal", session_id="owl-chat", projection_seq=dead, active=0)
    live = home.say("Answered", role="assistant", reasoning="Hmm")
    home.row("native_pi_journal", session_id="owl-chat", projection_seq=live, active=1)
    home.row("native_pi_journal", session_id="elsewhere", projection_seq=live, active=0)
    assert read(home).said == [("user", "Typed"), ("assistant", "Answered")]


def test_another_bots_words_are_speech_but_never_the_users(home):
    call = {"id": "c", "function": {"name": "message_bot", "arguments": '{"to": "fox"}'}}
    home.say("", role="assistant", tool_calls=[call])
    for output in ('{"reply": "High tide at six."}', '{"status": "sent"}'):
        home.say(output, role="tool", name="message_bot", tool_call_id="c")
    home.say("No such bot", role="tool", name="message_bot", is_error=True)
    home.row("sections", id="thread", bot="owl", title="From elk", peer_bot="elk")
    home.say("@elk: I like moss.", section="thread", display_kind="hidden")
    home.say("A job has finished.", section="thread", display_kind="hidden")
    found = read(home)
    assert found.said == [("fox", "High tide at six."), ("elk", "I like moss.")]
    assert found.roles == ["assistant", "assistant"]


def test_the_pi_log_gives_its_summaries_and_nothing_else(home):
    home.say("Before", hours=3)
    home.say("After", hours=1)
    home.compact("So far.", hours=2)
    home.compact("From a backup.", hours=2, name="conversation.recovery-1.jsonl")
    assert read(home).said == [("user", "Before"), ("summary", "So far."), ("user", "After")]


def test_archived_sections_count_and_deleted_ones_do_not(home):
    home.row("sections", id="old", bot="owl", archived_at=ago(5))
    home.say("Archived", section="old")
    home.say("Deleted")
    home.row("native_deleted", session_id="owl-chat")
    assert read(home).said == [("user", "Archived")]


def test_unmarked_reports_leave_a_section_named_dreams_and_its_speech_stays(home):
    home.row("sections", id="log", bot="owl", title="Dreams")
    home.dream(9, summary="I merged two entries.")
    home.say("I merged two entries.", role="assistant", section="log")
    home.say("I dream of boats.", section="log")
    assert read(home).said == [("user", "I dream of boats.")]


def test_legacy_history_serves_until_hexbot_takes_it_over_under_the_same_keys(home, hermes_db):
    (home.path / "profiles/owl").mkdir(parents=True)
    hermes_db(
        [
            {"id": 1, "session_id": "s", "role": "user", "content": "Old", "timestamp": ago(90)},
            {"id": 2, "session_id": "x", "role": "user", "content": "Cron", "timestamp": ago(80)},
        ],
        [{"id": "s", "session_key": "owl-chat"}, {"id": "x"}],
        ".hexbot/profiles/owl/state.db",
    )
    legacy = read(home)
    home.say("Old", hours=90, row_id="legacy-1")
    assert read(home).said == legacy.said == [("user", "Old")]
    assert read(home).keys == legacy.keys


def test_rows_that_are_still_in_the_write_ahead_log_are_read(home):
    with closing(sqlite3.connect(home.path / "hexbot-runtime.db")) as running:
        running.execute("pragma journal_mode = wal")
        running.execute("select * from native_messages").fetchall()
        home.say("Just now")
        assert (home.path / "hexbot-runtime.db-wal").stat().st_size
        assert read(home).said == [("user", "Just now")]


def test_an_early_schema_and_a_torn_row_cost_only_that_row(home):
    home.sql("dreams", "drop table memory_proposals")
    home.sql("sections", "alter table sections drop column peer_bot")
    home.sql("native_deleted", "drop table native_pi_journal")
    home.row("native_messages", session_id="owl-chat", seq=0, message_json='{"role": "us')
    home.say("Whole")
    found = read(home)
    assert found.said == [("user", "Whole")]
    assert [(skip.line, skip.reason[:16]) for skip in found.skipped] == [(0, "section owl-chat")]


def test_a_file_that_is_not_the_database_is_named(home):
    home.write("hexbot.db", "not a database, though long enough to have a header " * 9)
    with pytest.raises(InputError, match=r"hexbot\.db is not Hexbot's database"):
        read(home)


def test_a_row_of_any_shape_is_read_or_reported(home):
    fields = ["role", "text", "timestamp", "row_id", "name", "tool_calls", "display_kind"]
    plain = st.none() | st.floats() | st.text() | st.sampled_from(["user", "tool", "message_bot"])
    home.say("Whole")
    torn = home.say("")

    @given(st.dictionaries(st.sampled_from(fields), plain | st.lists(plain, max_size=2)))
    def check(changes):
        row = json.dumps({"role": "assistant", "text": "Hi"} | changes)
        statement = "update native_messages set message_json = ? where seq = ?"
        home.sql("native_messages", statement, row, torn)
        assert read(home).said[0] == ("user", "Whole")

    check()
