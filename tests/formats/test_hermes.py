import json
import shutil
import sqlite3
from contextlib import closing

import pytest

START = 1_772_359_200
SUMMARY = "[CONTEXT COMPACTION — REFERENCE ONLY] Earlier turns were compacted:\nThey use uv"
END = "\n\n--- END OF CONTEXT SUMMARY — see below ---\n"
PRIOR = "[PRIOR CONTEXT — for reference]\nGo\n[END OF PRIOR CONTEXT — SUMMARY BELOW]\n"
SKILL = '[IMPORTANT: The user has invoked the "x" skill.]\nBody\n'


def say(at, content, role="user", session="s", **fields):
    return {
        "session_id": session,
        "role": role,
        "content": content,
        "timestamp": START + at,
    } | fields


@pytest.fixture
def state(hermes_db, read):
    def state(*rows, sessions=(), name="state.db"):
        numbered = [{"id": n, "active": 1} | row for n, row in enumerate(rows, start=1)]
        return read(hermes_db(numbered, sessions, name))

    return state


def test_compacted_rows_stay_and_rewound_ones_are_withdrawn(state):
    before = state(say(0, "Old"), say(1, "Oops"), name="before.db")
    after = state(say(0, "Old", active=0, compacted=1), say(1, "Oops", active=0, compacted=0))
    assert (after.speech, list(after.logs[0].withdrawn)) == (["Old"], before.keys[1:])


@pytest.mark.parametrize("delay", [0, 50])
def test_rows_that_a_compaction_writes_again_are_read_once(delay, state):
    def turns(*places, later=0):
        texts = ["Hi", "Yo", "ok", "Sure", "ok", "Fine"]
        return [say(n + later, texts[n], ("user", "assistant")[n % 2]) for n in places]

    archived = [row | {"active": 0, "compacted": 1} for row in turns(*range(6))]
    copies = *turns(0, 1, later=delay), say(52, SUMMARY), *turns(4, 5, later=delay)
    result = state(*archived, *copies, say(99, "ok"))
    assert result.speech == ["Hi", "Yo", "ok", "Sure", "ok", "Fine", "ok"]
    assert result.keys[:6] == state(*turns(*range(6)), name="before.db").keys


@pytest.mark.parametrize(
    ("row", "speech"),
    [
        (say(1, SUMMARY), []),
        (say(1, "[CONTEXT SUMMARY]: They use uv", "assistant"), []),
        (say(1, "They use uv", _compressed_summary=1, display_kind="hidden"), []),
        (say(1, SUMMARY + END + "Go"), ["Go"]),
        (say(1, PRIOR + SUMMARY + END), ["Go"]),
    ],
)
def test_a_summary_is_parted_from_the_speech_in_its_row(row, speech, state):
    result = state(row)
    assert (result.said[0], result.speech) == (("summary", "They use uv"), speech)


@pytest.mark.parametrize(
    ("row", "speech"),
    [
        (say(1, "[Channel]\nBo: hello\n\n[New message]\nGo"), ["Go"]),
        (say(1, SKILL + "This is the instruction alongside the skill invocation: Go"), ["Go"]),
        (say(1, SKILL), []),
        (say(1, "<memory-context>Likes tea</memory-context>\nGo"), ["Go"]),
        (say(1, "Carry on", display_kind="hidden"), []),
        (say(1, "{}", "session_meta"), []),
        (say(1, None, "assistant", tool_calls="{torn"), []),
        (say(1, '\0json:[{"type": "text", "text": "Go"}, {"type": "image_url"}]'), ["Go"]),
    ],
)
def test_only_typed_words_are_speech(row, speech, state):
    result = state(say(0, "Hi"), row)
    assert (result.speech[1:], result.skipped) == (speech, [])


def child(name, mark=None, parent="s"):
    config = json.dumps({mark: "s"} if mark else {})
    return {"id": name, "parent_session_id": parent, "model_config": config}


def test_a_child_continues_a_compressed_session_unless_it_is_marked(state):
    sessions = [
        {"id": "s", "title": "Tea", "end_reason": "compression"},
        child("next"),
        child("reset", "_reset_from") | {"end_reason": "compression"},
        child("inherited", "_reset_from", parent="reset"),
        child("helper", "_delegate_from"),
    ]
    names = [session["id"] for session in sessions]
    rows = [say(at, name, session=name) for at, name in enumerate(names)]
    result = state(*rows, say(9, "Found", "assistant", "helper"), sessions=sessions)
    spoken = {log.name: [m.text for m in log.messages if m.role != "system"] for log in result.logs}
    assert spoken == {"s": ["s", "next"], "reset": ["reset", "inherited"], "helper": []}
    assert result.logs[0].title == "Tea"


def test_a_branch_holds_only_what_it_adds(state):
    rows = say(0, "Hi"), say(1, "Tea"), say(5, "Hi", session="b"), say(6, "Coffee", session="b")
    result = state(*rows, sessions=[{"id": "s"}, child("b", "_branched_from")])
    assert [[m.text for m in log.messages] for log in result.logs] == [["Hi", "Tea"], ["Coffee"]]


def test_an_exported_session_reads_like_the_database(state, save, read):
    rows = [say(0, "Hi", id=1, active=1), say(1, "Oops", id=2, active=0)]
    assert read(save({"id": "s", "messages": rows})).logs == state(*rows).logs != []


def test_a_database_is_read_with_its_journal_and_left_as_it_was(hermes_db, read, tmp_path):
    def files(folder):
        return {
            file.name: (file.stat().st_size, file.stat().st_mtime_ns) for file in folder.iterdir()
        }

    def speech_leaving_no_trace(path):
        before, speech = files(path.parent), read(path).speech
        assert files(path.parent) == before
        return speech

    (tmp_path / "live #1?").mkdir()
    path = hermes_db([say(0, "Hi", id=1)], name="live #1?/state.db")
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("pragma journal_mode = wal")
        writer.execute("insert into messages values (2, 's', 'user', 'New', ?)", [START + 1])
        shutil.copytree(path.parent, tmp_path / "crashed")
        shutil.copytree(path.parent, tmp_path / "copied", ignore=shutil.ignore_patterns("*-shm"))
        for folder in (path.parent, tmp_path / "crashed", tmp_path / "copied"):
            assert speech_leaving_no_trace(folder / "state.db") == ["Hi", "New"]
    assert speech_leaving_no_trace(path) == ["Hi", "New"]


def test_a_damaged_or_foreign_database_is_reported(hermes_db, save, read):
    assert "cannot be read" in read(save(b"SQLite format 3\0" + b"x" * 999)).reasons
    assert "another program" in read(hermes_db([{"cookie": "secret"}])).reasons
