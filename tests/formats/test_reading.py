import json
import os
from datetime import UTC

import pytest

from dreamlab.errors import InputError
from dreamlab.formats import Reading
from dreamlab.formats.io import json_file

TIME = "2026-03-01T10:00:00Z"
TURNS = [
    {"role": "user", "content": "Café\u2028open?", "timestamp": TIME},
    {"role": "assistant", "content": "Yes", "timestamp": TIME, "tool_calls": [{"name": "f"}]},
]
BLOCKS = [{"type": "text", "text": "Hi"}, {"type": "tool_result", "content": [{"type": "text"}]}]
ENVELOPE = {"sessionId": "s", "parentUuid": "p", "timestamp": TIME, "message": {"content": BLOCKS}}
ROWS = [ENVELOPE | {"type": kind, "uuid": kind} for kind in ("user", "assistant")]
SESSION = {"session_1": [{"speaker": "A", "text": "Hi"}], "session_1_date_time": "1 May 2023"}
ITEMS = [{"sample_id": "c", "conversation": {"speaker_a": "A", "speaker_b": "B"} | SESSION}]


def lines(records, end="\n", **options):
    return "".join(json.dumps(record, ensure_ascii=False, **options) + end for record in records)


@pytest.mark.parametrize("records", [TURNS, ROWS, ITEMS])
@pytest.mark.parametrize(
    "written",
    [
        lambda records: "\ufeff" + lines(records),
        lambda records: lines(records, "\r\n"),
        lambda records: lines(records, "\r"),
        lambda records: "\n" + lines(records, "\n \n"),
        lambda records: lines(records, indent=2),
        lambda records: "\ufeff" + json.dumps(records, indent=2, sort_keys=True),
        lambda records: "[\n" + ",\n".join(map(json.dumps, records)) + "\n]",
    ],
)
def test_the_way_a_file_was_saved_makes_no_difference(records, written, save, read):
    clean, result = read(save(*records)), read(save(written(records).encode()))
    assert result.logs == clean.logs != []
    assert result.skipped == []


def test_torn_lines_are_reported_by_number_and_the_rest_is_read(save, read):
    result = read(save(b'{"role": "us\n', *TURNS, b'{"content": "caf\xc3'))
    assert (len(result.speech), [skip.line for skip in result.skipped]) == (2, [1, 4])


def test_a_bad_item_of_an_array_is_reported_with_its_line(save, read):
    result = read(save(b"[\n", TURNS[0], b",\n\n42]"))
    assert [skip.line for skip in result.skipped] == [5]


def test_half_an_emoji_becomes_a_replacement_character(save, read):
    result = read(save({"role": "user", "content": "\ud83d 🎉 \udc00 \\ud83d"}))
    assert result.speech == ["\ufffd 🎉 \ufffd \\ud83d"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (lines(TURNS).encode("utf-16"), "UTF-8"),
        (json.dumps({"messages": TURNS}, indent=1).encode()[:-9], "truncated"),
        (b"\x89PNG\r\n", "not UTF-8 text"),
        ("role,text\nuser,Hi".encode("utf-16"), "not UTF-8 text"),
        (b'{"theme": "dark"}', "unrecognised"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=["empty", "utf-16", "cut short", "binary", "utf-16 table", "other JSON", "deep"],
)
def test_a_file_that_cannot_be_read_gives_one_skip_with_the_cause(data, cause, save, read):
    result = read(save(data))
    assert (result.logs, len(result.skipped)) == ([], 1)
    assert cause in result.reasons


def test_a_line_over_the_limit_is_passed_over(save, read, monkeypatch):
    monkeypatch.setattr(json_file, "MAX_BYTES", 200)
    result = read(save({"role": "user", "content": "x" * 999}, *TURNS))
    assert (len(result.speech), [skip.line for skip in result.skipped]) == (2, [1])
    assert "limit" in result.reasons


def test_a_vanished_file_and_a_pipe_are_reported(tmp_path, read):
    os.mkfifo(tmp_path / "pipe")
    assert "cannot be read" in read(tmp_path / "gone").reasons
    assert "not a regular file" in read(tmp_path / "pipe").reasons


def test_forcing_the_wrong_format_is_reported(save, read):
    result = read(save(*TURNS), format="claude-code")
    assert (result.logs, len(result.skipped)) == ([], 2)


def test_a_misspelt_format_gets_a_suggestion(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'claude-code'"):
        Reading(tmp_path, UTC, "claudecode")
