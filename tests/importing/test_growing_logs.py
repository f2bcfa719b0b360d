import json
import os
import subprocess

import pytest

from dreamlab.importing.run import import_sources
from tests.support.world import python, said


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


def write(folder, session, *turns):
    """A Claude Code log. A turn is its uuid, which is also its text, and its parent's."""
    rows = (
        {
            "type": "user" if uuid.startswith("ask") else "assistant",
            "uuid": uuid,
            "parentUuid": parent,
            "sessionId": session,
            "timestamp": "2026-06-15T10:00:00Z",
            "message": {"content": uuid},
        }
        for uuid, parent in turns
    )
    (file := folder / f"{session}.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in rows))
    return file


START = (("ask1", None), ("reply1", "ask1"), ("ask2", "reply1"))
REWOUND = (*START, ("ask2 again", "reply1"))


def test_an_unchanged_file_is_not_read_again_and_is_reported_as_before(bot, logs):
    with write(logs, "s", *START).open("a") as file:
        file.write('{"torn')
    first, steps = bot.import_logs(logs), []
    again = bot.import_logs(logs, progress=steps.append)
    assert (again.unchanged, again.known, again.added, steps) == (1, 3, 0, [])
    assert (again.skipped, again.formats) == (first.skipped, first.formats)
    assert again.skipped[0].line == 4


def test_a_torn_last_line_arrives_once_it_is_whole(bot, logs):
    whole = (file := write(logs, "s", *START)).read_bytes()
    file.write_bytes(whole[:-20])
    bot.import_logs(logs)
    file.write_bytes(whole)
    assert bot.import_logs(logs).added == 1
    assert said(bot.digest()) == ["ask1", "reply1", "ask2"]


def test_a_rewrite_that_keeps_size_and_time_is_noticed(bot, logs):
    before = (file := write(logs, "s", *START)).stat()
    bot.import_logs(logs)
    file.write_text(file.read_text().replace('"content": "reply1"', '"content": "REPLY1"'))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert bot.import_logs(logs).updated == 1


def test_another_bot_a_deleted_bot_and_another_format_read_the_file_anew(lab, bot, logs):
    write(logs, "s", *START)
    (logs / "chat.json").write_text('[{"role": "user", "content": "Hello"}]')
    assert bot.import_logs(logs, format="claude-code").added == 3
    assert bot.import_logs(logs).added == 1
    assert lab.import_logs(logs, bot="other").added == 4
    bot.delete()
    assert lab.import_logs(logs, bot="ada").added == 4


def test_a_rewound_message_leaves_and_a_vanished_file_removes_nothing(bot, logs):
    write(logs, "s", *START)
    bot.import_logs(logs)
    file = write(logs, "s", *REWOUND)
    assert bot.import_logs(logs).withdrawn == 1
    file.unlink()
    write(logs, "t", ("ask9", None))
    bot.import_logs(logs)
    assert said(bot.digest()) == ["ask1", "reply1", "ask2 again", "ask9"]


@pytest.mark.parametrize("rewinder", ["original", "fork"])
def test_a_shared_message_stays_until_every_log_that_has_it_is_rewound(bot, logs, rewinder):
    tails = {"original": (), "fork": (("reply2", "ask2"),)}
    for name, tail in tails.items():
        write(logs, name, *START, *tail)
        bot.import_logs(logs)
    for name in sorted(tails, key=lambda name: name != rewinder):
        assert said(bot.digest()).count("ask2") == 1
        write(logs, name, *START, *tails[name], (f"ask anew in {name}", "reply1"))
        bot.import_logs(logs)
    assert "ask2" not in said(bot.digest())


def test_a_fork_keeps_what_its_original_had_rewound_before_the_first_import(bot, logs):
    write(logs, "a", *REWOUND)
    write(logs, "b", *START)
    bot.import_logs(logs)
    assert sorted(said(bot.digest())) == ["ask1", "ask2", "ask2 again", "reply1"]


def test_two_states_of_a_log_in_one_import_end_as_the_later(bot, logs):
    for name, turns in (("1", START), ("2", REWOUND)):
        (logs / name).mkdir()
        write(logs / name, "s", *turns)
    bot.import_logs(logs)
    assert said(bot.digest()) == ["ask1", "reply1", "ask2 again"]


def test_a_reply_without_an_id_that_grew_is_updated(lab, bot, logs):
    opening = [{"role": role, "content": "Hi"} for role in ("user", "assistant", "user")]
    for reply in ("It is", "It is high tide"):
        turns = [*opening, {"role": "assistant", "content": reply}]
        (logs / "chat.json").write_text(json.dumps(turns))
        report = bot.import_logs(logs)
    assert (report.updated, report.added) == (1, 0)
    assert list(lab.frames.messages().text) == ["Hi", "Hi", "Hi", reply]


def test_registered_sources_import_again_without_failing(bot, logs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bot.configure(sources=["logs", tmp_path / "gone"])
    assert bot.sources == (str(logs), str(tmp_path / "gone"))
    empty = import_sources(bot._runtime, bot._id)
    assert [skip.file for skip in empty.skipped] == [str(tmp_path / "gone")]
    write(logs, "s", *START)
    assert [import_sources(bot._runtime, bot._id).added for _ in range(2)] == [3, 0]


KILLED = """
import os, sys, dreamlab
from dreamlab.store.session import Session
from dreamlab.importing import intake

intake._BATCH_MESSAGES = 1
statements, run = iter(range(int(sys.argv[3]), -1, -1)), Session.run
Session.run = lambda *given: run(*given) if next(statements) else os._exit(9)
dreamlab.Lab(sys.argv[1]).import_logs(sys.argv[2], bot="ada")
"""


def test_an_import_that_is_killed_again_and_again_ends_without_gap_or_double(lab, logs):
    expected = []
    for name in "abcd":
        expected += [f"ask {name}", f"reply {name}"]
        write(logs, name, (f"ask {name}", None), (f"reply {name}", f"ask {name}"))
    counts = []
    for statements in (3, 8, 10, 9, 11):
        process = python(KILLED, lab.home, logs, statements, stderr=subprocess.PIPE)
        assert process.communicate(timeout=120)[1] == b""
        counts.append((process.returncode, len(lab.frames.messages())))
    assert any(code == 9 and 0 < stored < len(expected) for code, stored in counts)
    lab.import_logs(logs, bot="ada")
    assert list(lab.frames.messages().text) == expected
