import os
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from dreamlab.records import ToolCall

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


def chat(*texts):
    return [{"role": ("user", "assistant")[i % 2], "content": t} for i, t in enumerate(texts)]


@pytest.mark.parametrize("records", [[{"messages": chat("Hi", "Yo")}], chat("Hi", "Yo")])
def test_every_layout_gives_the_same_conversation(records, save, read):
    assert read(save(*records)).keys == read(save(chat("Hi", "Yo"))).keys != []


def test_each_line_can_be_a_conversation_with_its_own_id_and_title(save, read):
    first = {"id": 7, "title": "Greeting", "messages": chat("Hi")}
    result = read(save(first, {"session_id": "b", "messages": chat("Yo")}, first))
    assert [log.name for log in result.logs] == ["7", "b", "7~2"]
    assert result.logs[0].title == "Greeting"


def test_loose_messages_are_grouped_by_session(save, read):
    result = read(save(*(chat("Hi")[0] | {"session_id": name} for name in "aba")))
    assert [(log.name, len(log.messages)) for log in result.logs] == [("a", 2), ("b", 1)]


def test_tools_instructions_and_reasoning_are_not_speech(save, read):
    call = {"id": "c", "function": {"name": "date", "arguments": "{}"}}
    result = read(
        save(
            {"role": "developer", "content": "Be brief"},
            {"role": " User", "name": "Ada", "content": [{"type": "text", "text": "Day?"}]},
            {"role": "assistant", "content": None, "reasoning": "Hmm", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": {"day": 1}},
            {"role": "user", "content": [{"type": "tool_result", "content": "Sunday"}]},
            {"role": "ASSISTANT", "content": "<think>Easy</think>\nIt is Sunday"},
        )
    )
    assert result.speech == ["Day?", "It is Sunday"]
    assert [role for role, _ in result.said] == ["system", "user", *["tool"] * 3, "assistant"]
    assert result.messages[1].speaker == "Ada"
    assert result.messages[2].tool_calls == (ToolCall("c", "date", "{}"),)
    assert result.messages[3].tool_call_id == "c"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [({"role": "narrator", "content": "x"}, "narrator"), ({"role": "user", "txt": "x"}, "content")],
)
def test_a_bad_message_is_reported_and_the_rest_is_read(bad, cause, save, read):
    result = read(save(*chat("Hi"), bad))
    assert (result.speech, result.skipped[0].line, cause in result.reasons) == (["Hi"], 2, True)


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-01T12:00:00Z",
        "2026-03-01 13:00",
        "2026-03-01 12:00:00 UTC",
        "2026/03/01 13:00:00.000",
        "01.03.2026 13:00",
        "Sun, 01 Mar 2026 07:00:00 -0500",
        "March 1st, 2026 at 1:00 PM",
        "1 March 2026, 1:00\u202fPM",
        "Sun Mar 01 2026 13:00:00 GMT+0100 (Central European Standard Time)",
        "202603011300",
        20260301130000,
        NOON.timestamp(),
        int(NOON.timestamp() * 1000),
        str(int(NOON.timestamp() * 1000)),
    ],
)
def test_times_are_read_in_their_usual_spellings(spelling, save, read):
    result = read(save(chat("Hi")[0] | {"created_at": spelling}), ZoneInfo("Europe/Paris"))
    assert (result.messages[0].created_at, result.estimated) == (NOON, 0)


@pytest.mark.parametrize(
    "spelling", ["01/02/2026", "15/03/26", "1 March 2026 10:00 EST", 12.5, 10**30, True]
)
def test_an_unclear_time_is_reported_rather_than_guessed(spelling, save, read):
    result = read(save(chat("Hi")[0] | {"time": spelling}))
    assert ("unclear time" in result.reasons, result.estimated) == (True, 1)


def test_a_missing_time_is_a_neighbours_else_the_conversations_else_the_files(save, read):
    first, second = chat("Hi", "Yo")
    by_neighbour = save([first, second | {"timestamp": NOON.isoformat()}], name="a.json")
    by_conversation = save({"created_at": NOON.isoformat(), "messages": [first]}, name="b.json")
    by_file = save(first)
    os.utime(by_file, (0, NOON.timestamp()))
    for result in map(read, (by_neighbour, by_conversation, by_file)):
        assert (result.messages[0].created_at, result.estimated) == (NOON, 1)


def test_a_derived_name_survives_growth_and_a_move(save, read):
    before = read(save(chat("Hi", "Yo"), name="here/chat.json"))
    after = read(save(chat("Hi", "Yo", "More"), name="there/chat.json"))
    assert after.logs[0].name == before.logs[0].name
    assert after.keys[:2] == before.keys


def test_conversations_of_one_file_that_open_alike_get_names_of_their_own(save, read):
    first, second, third = (chat("Hi", reply) for reply in ("Yo", "Hello", "Hey"))
    names = [log.name for log in read(save(first, second, third)).logs]
    assert len(set(names)) == 3
    assert read(save(first, third)).logs[1].name == names[2]


def test_conversations_that_part_later_do_not_overwrite_each_other(save, read):
    one, other = (read(save(chat("Hi", "Yo", drink, "ok"))) for drink in ("Tea", "Coffee"))
    assert set(one.keys[2:]).isdisjoint(other.keys)


def test_a_message_that_grew_keeps_its_key_where_there_is_an_id(save, read):
    before, after = (read(save({"id": "a", "messages": chat("Hi", t)})) for t in ("He", "Hello"))
    assert before.keys == after.keys


def test_an_early_codex_log_is_not_taken_for_plain_messages(save, read):
    header = {"id": "x", "timestamp": "2025-01-01T00:00:00Z", "instructions": None}
    assert read(save(header, *chat("<environment_context>"))).format == "codex"


@pytest.mark.parametrize(
    ("other", "shared"), [(("Bye", "Yo", "Tea", "ok"), 0), (("Hi", "Yo", "Coffee", "ok"), 2)]
)
def test_files_with_one_id_share_keys_only_until_their_prompts_part(other, shared, save, read):
    first = read(save({"id": 1, "messages": chat("Hi", "Yo", "Tea", "ok")}))
    second = read(save({"id": 1, "messages": chat(*other)}))
    assert set(first.keys) & set(second.keys) == set(first.keys[:shared])


def test_text_in_a_block_of_unknown_type_is_reported(save, read):
    result = read(save(*chat("Hi", [{"type": "txt", "text": "Yo"}])))
    assert (result.speech, "unknown type 'txt'" in result.reasons) == (["Hi"], True)


@pytest.mark.parametrize("list_name", ["messages", "conversation", "conversation_history"])
@pytest.mark.parametrize("field", ["created_at", "ts", "created", "create_time"])
def test_a_time_is_found_under_its_usual_names(list_name, field, save, read):
    result = read(save({list_name: [chat("Hi")[0] | {field: NOON.timestamp()}]}))
    assert (result.messages[0].created_at, result.estimated) == (NOON, 0)


@pytest.mark.parametrize(
    ("texts", "speech"),
    [
        (["<tool_response>Rain</tool_response>", "Wet"], ["Wet"]),
        (["Hi", 'Looking\n<tool_call>{"name": "ls"}</tool_call>'], ["Hi", "Looking"]),
        (["Hi", "They greet me.\n</think>\n\nYo"], ["Hi", "Yo"]),
        (["Hi", "End it with </think> as usual"], None),
        (["Hi", "It writes `<think>x</think>` first"], None),
        (["Hi", "Like so:\n```\n<tool_call>{}</tool_call>\n</think>\n```"], None),
    ],
)
def test_markup_in_a_turn_is_not_speech_unless_it_is_talked_about(texts, speech, save, read):
    assert read(save(*chat(*texts))).speech == (speech or texts)
