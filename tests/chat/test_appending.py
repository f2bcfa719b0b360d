import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest

import dreamlab
from dreamlab.chat.appending import LONGEST_MESSAGE
from dreamlab.errors import InputError, RefusedError
from tests.support.turns import assistant, calling, contents, result, use_recipe, user
from tests.support.world import NOON, python, said, tell


def texts(chat):
    return [message.text for message in chat.messages()]


def client_object(**fields):
    return SimpleNamespace(model_dump=lambda: fields)


def test_one_message_or_many_are_stored_in_order_for_any_later_process(lab, chat):
    chat.append("user", "One")
    chat.append(assistant("Two"))
    chat.append(each for each in [user("Three"), assistant("Four")])
    again = dreamlab.Lab(lab.home).bot("ada").conversation("support")
    assert texts(again) == ["One", "Two", "Three", "Four"]
    assert {message.created_at for message in again.messages()} == {NOON}


def test_tool_use_is_stored_but_is_not_speech(lab, bot, chat, clock):
    chat.append([user("Look"), calling("a"), result("a", "a page"), assistant("Seen")])
    clock.advance(seconds=1)
    assert list(lab.frames.messages().role) == ["user", "tool", "tool", "assistant"]
    assert said(bot.digest()) == ["Look", "Seen"]


def test_client_objects_are_read_as_messages_calls_and_blocks(chat):
    call = client_object(id="a", function={"name": "search", "arguments": "{}"})
    block = client_object(type="tool_use", id="b", name="open", input={"page": 2})
    chat.append(client_object(role="user", content="Look", tool_calls=None))
    chat.append("assistant", tool_calls=[call])
    chat.append("tool", {"hits": 1}, tool_call_id="a")
    chat.append([assistant([client_object(type="thinking", thinking="Hmm"), block])])
    chat.append("user", [{"type": "tool_result", "tool_use_id": "b", "content": "Page two"}])
    assert contents(chat.context()[1:]) == ["Look", None, '{"hits":1}', None, "Page two"]
    assert chat.messages()[3].tool_calls[0].arguments == '{"page":2}'


@pytest.mark.parametrize("field", ["created_at", "timestamp"])
@pytest.mark.parametrize(
    "when", [NOON - timedelta(1), "2026-06-14T12:00", "2026-06-14T14:00+02:00", 1781438400, "1d"]
)
def test_a_message_keeps_the_time_that_it_is_given(chat, field, when):
    chat.append(user("Earlier", **{field: when}))
    assert chat.messages()[0].created_at == NOON - timedelta(1)


def test_fields_given_beside_whole_messages_apply_to_each(chat):
    chat.append([user("One"), user("Two")], name="Sam")
    assert contents(chat.context()[1:]) == ["Sam: One", "Sam: Two"]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"role": "robot", "content": "Hi"}, "unknown role 'robot'"),
        ({"content": "Hi"}, "role"),
        (None, "no message"),
        (user("  "), "needs text"),
        (user(7), "no message"),
        (user("Hi", created_at="last spring"), "as a time"),
        (user("Hi", tool_calls=calling("a")["tool_calls"]), "Only the assistant"),
        (calling(""), "needs an id"),
        ({"role": "tool", "content": "found"}, "tool_call_id"),
        (user("x" * (LONGEST_MESSAGE + 1)), "at most 20,000,000"),
        (user("\ud800"), "surrogate"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_batch_with_a_bad_message_is_refused_whole(lab, chat, bad, cause):
    with pytest.raises(InputError, match=cause):
        chat.append([user("Fine"), bad])
    assert lab.frames.conversations().empty


def test_a_misspelt_or_stray_argument_is_not_ignored(chat):
    with pytest.raises(TypeError, match="Did you mean 'tool_call_id'"):
        chat.append("tool", "found", tool_callid="a")
    with pytest.raises(InputError, match="either"):
        chat.append(user("Hi"), "there")


def test_an_empty_batch_makes_no_conversation(lab, chat):
    chat.append([])
    assert lab.frames.conversations().empty


def test_an_image_is_not_dropped_in_silence(chat, caplog):
    chat.append("user", [{"type": "text", "text": "See"}, {"type": "image_url", "image_url": {}}])
    assert texts(chat) == ["See"]
    assert "loses its image_url" in caplog.text


def test_any_text_comes_back_as_it_went_in(bot):
    text = "'); drop table store.messages; -- {{ 7 * 7 }} \0 \\u0041 👩‍👩‍👧\r\nسلام"
    bot.conversation(text).append("user", text)
    assert texts(bot.conversation(text)) == [text]


def test_an_imported_conversation_takes_no_more_messages(bot):
    tell(bot, "From a file", name="old")
    with pytest.raises(RefusedError, match="was imported"):
        bot.conversation("old").append("user", "More")


def test_a_deleted_conversations_name_starts_afresh(chat):
    chat.append("user", "Old")
    chat.delete()
    chat.append("user", "New")
    assert texts(chat) == ["New"]


def test_threads_lose_no_message_and_compact_none_twice(lab):
    bot = lab.add_bot("bo")
    use_recipe(lab, bot, compaction={"max_messages": 4, "keep_messages": 2})
    chat, lines = bot.conversation("busy"), [f"Reply {number}" for number in range(24)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda line: chat.append("assistant", line), lines))
    assert sorted(texts(chat)) == sorted(lines)
    active = [turn for turn in chat.context() if turn["role"] == "assistant"]
    assert chat.status().messages_compacted + len(active) == 24


APPENDER = """
import sys, dreamlab
chat = dreamlab.Lab(sys.argv[1]).bot("ada").conversation("busy")
for number in range(40):
    chat.append("user", f"Line {number}")
"""


def test_each_message_appended_while_dreams_start_lands_in_exactly_one_window(tmp_path):
    bot = dreamlab.Lab(tmp_path / "real", timezone="UTC").add_bot("ada")
    windows = []
    with python(APPENDER, tmp_path / "real") as appender:
        while appender.poll() is None:
            windows.append(said(bot.dream().digests[0]))
    time.sleep(0.002)
    windows.append(said(bot.dream().digests[0]))
    assert [text for window in windows for text in window] == [f"Line {n}" for n in range(40)]
    assert sum(map(bool, windows)) > 1


def test_a_message_timed_before_a_dream_and_stored_after_its_start_is_read_once(lab, clock):
    bot = lab.add_bot("bo")
    chat, before = bot.conversation("race"), NOON - timedelta(milliseconds=1)
    chat.append("user", "In time", created_at=before)

    def slip_in(_step):
        if len(chat.messages()) == 1:
            chat.append([user("Slipped", created_at=before), user("At the start")])

    assert said(bot.dream(progress=slip_in).digests[0]) == ["In time"]
    clock.advance(seconds=1)
    assert said(bot.dream().digests[0]) == ["Slipped", "At the start"]
    assert said(bot.digest()) == []
