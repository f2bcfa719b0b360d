import json
import sqlite3
from contextlib import closing

import pytest

from dreamlab.formats.io.compressed import zstd

HEADER = {"type": "session", "id": "s", "timestamp": "2026-03-01T09:00:00Z", "cwd": "/app"}
METADATA = 'Sender (untrusted metadata):\n```json\n{"name": "Ada"}\n```\n\n'


def entry(number, parent, kind="message", **fields):
    links = {"id": str(number), "parentId": parent and str(parent)}
    return {"type": kind, "timestamp": f"2026-03-01T10:00:{number:02}Z"} | links | fields


def say(number, parent, role, text):
    return entry(number, parent, message={"role": role, "content": text})


OPENING = [HEADER, say(1, None, "user", "Hi"), say(2, 1, "assistant", "Yo")]


def test_the_last_entry_of_any_type_marks_the_live_branch(save, read):
    dead = say(3, 2, "user", "Use pip"), entry(4, 3, "compaction", summary="They use pip")
    before = read(save(*OPENING, *dead))
    after = read(save(*OPENING, *dead, entry(5, 2, "branch_summary", summary="Tried pip")))
    assert before.said[-1] == ("summary", "They use pip")
    assert after.said == [("user", "Hi"), ("assistant", "Yo"), ("system", "Tried pip")]
    assert list(after.logs[0].withdrawn) == before.keys[2:]


def test_a_torn_entry_cuts_off_nothing_before_it(save, read):
    result = read(save(*OPENING, b'{"type": "mess\n', say(4, 3, "user", "Bye")))
    assert (result.speech, result.skipped[0].line) == (["Hi", "Yo", "Bye"], 4)


def test_a_log_without_any_link_is_read_in_file_order(save, read):
    rows = say(1, None, "user", "ok"), say(2, None, "user", "ok")
    assert read(save(HEADER, *rows)).speech == ["ok", "ok"]


def test_keys_survive_the_upgrade_from_version_1_and_a_fork(save, read):
    unlinked = [
        {k: v for k, v in row.items() if k not in ("id", "parentId")} for row in OPENING[1:]
    ]
    fork = HEADER | {"id": "fork", "parentSession": "s.jsonl"}
    keys = read(save(*OPENING)).keys
    assert read(save(HEADER, *unlinked)).keys == read(save(fork, *OPENING[1:])).keys == keys != []


def test_the_latest_name_is_the_title_and_a_title_row_may_come_first(save, read):
    rows = {"type": "title", "title": "First"}, *OPENING
    assert read(save(*rows)).logs[0].title == "First"
    assert read(save(*rows, entry(3, 2, "session_info", name="Last"))).logs[0].title == "Last"


def test_a_messages_own_time_is_in_milliseconds(save, read):
    body = {"role": "user", "content": "Hi", "timestamp": 1_772_359_200_500}
    result = read(save(HEADER, {"type": "message", "message": body}))
    assert (result.messages[0].created_at.timestamp(), result.estimated) == (1_772_359_200.5, 0)


@pytest.mark.parametrize(
    ("role", "text", "speech"),
    [
        ("user", '<skill name="x" location="y">\nBody\n</skill>\n\nGo', ["Go"]),
        ("user", METADATA * 2 + "[Sun 2026-03-01 10:00 UTC] Go\n[message_id: 7]", ["Go"]),
        ("user", "System: [2026-03-01 10:00:00 UTC] Exec completed\n\nGo", ["Go"]),
        ("user", "[Sun 2026-03-01 10:00 UTC] [cron:1 daily] Check the mail", []),
        ("user", "Read HEARTBEAT.md if it exists", []),
        ("user", "[draft] What is <skill>?", ["[draft] What is <skill>?"]),
        ("assistant", "HEARTBEAT_OK", []),
        ("assistant", "[[reply_to_current]] Sure", ["Sure"]),
        ("assistant", [], []),
        ("custom", "Context", []),
    ],
)
def test_only_typed_words_and_real_replies_are_speech(role, text, speech, save, read):
    result = read(save(*OPENING, say(3, 2, role, text)))
    assert (result.speech[2:], result.skipped) == (speech, [])


def test_openclaws_database_reads_like_its_files(save, read, tmp_path):
    events = [json.dumps(row) for row in OPENING]
    rows = [
        (2, None, zstd.compress(events[2].encode())),
        (0, events[0], None),
        (1, events[1], None),
    ]
    with closing(sqlite3.connect(tmp_path / "agent.sqlite")) as db, db:
        db.execute("create table transcript_events (session_id, seq, event_json, event_zstd)")
        db.executemany("insert into transcript_events values ('s', ?, ?, ?)", rows)
    assert read(tmp_path / "agent.sqlite").logs == read(save(*OPENING)).logs != []
