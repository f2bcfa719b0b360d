import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamlab.errors import DreamlabError, InputError
from tests.support.turns import (
    assert_acceptable,
    assistant,
    calling,
    contents,
    result,
    talk,
    user,
)
from tests.support.world import tell


def test_the_context_opens_with_soul_skills_about_you_and_the_current_memory(lab, bot, chat):
    bot.configure(soul="You are terse.", skills={"review": "Name the line."})
    lab.about_you = "I write Rust."
    bot.note("A passing thought")
    chat.append("user", "Hello")
    assert "Your memory" not in chat.context()[0]["content"]
    bot.memory.add("Prefers tabs")
    assert chat.context() == [
        {
            "role": "system",
            "content": "You are ada.\n\nYou are terse.\n\n# Your skill: review\nName the line.\n\n"
            "# About the user\nI write Rust.\n\n# Your memory\nPrefers tabs",
        },
        user("Hello"),
    ]


def test_a_conversation_without_messages_has_only_the_system_message(chat):
    assert chat.context() == [{"role": "system", "content": "You are ada."}]


def test_system_messages_come_first(chat):
    chat.append([user("Hello"), {"role": "developer", "content": "Be kind."}, assistant("Hi")])
    assert contents(chat.context()) == ["You are ada.", "Be kind.", "Hello", "Hi"]


def test_results_follow_their_calls_at_once_and_in_order(chat):
    chat.append([user("Go"), calling("a", "b"), user("Hurry"), result("b", "B"), result("a", "A")])
    assert contents(chat.context()[1:]) == ["Go", None, "A", "B", "Hurry"]


def test_a_missing_result_is_told_from_an_empty_one_and_a_stray_one_is_left_out(chat):
    chat.append([user("Go"), result("z", "stray"), calling("a", "b"), result("b", "")])
    assert contents(chat.context()[3:]) == ["(No result was recorded.)", "(The result was empty.)"]


def test_a_reused_id_keeps_each_result_with_its_own_call(chat):
    chat.append([user("Go"), calling("a"), result("a", "1st"), calling("a"), result("a", "2nd")])
    assert contents(chat.context()[1:]) == ["Go", None, "1st", None, "2nd"]
    assert_acceptable(chat.context())


IDS = st.sampled_from(["a", "b", "call_1_again", "call_2_again"])
TURNS = st.one_of(
    st.sampled_from([user("Hi"), assistant("Hello"), {"role": "system", "content": "Be kind."}]),
    st.builds(result, IDS, st.sampled_from(["", "found"])),
    st.builds(
        lambda ids, name, arguments: calling(*ids, name=name, arguments=arguments),
        st.lists(IDS, min_size=1, max_size=3),
        st.sampled_from(["search", "web.open", ""]),
        st.sampled_from(["{}", "", "[1]", '{"cut": ']),
    ),
)


def test_providers_accept_the_context_whatever_was_appended(bot):
    @given(st.lists(TURNS, max_size=12), st.uuids())
    def check(turns, name):
        chat = bot.conversation(str(name))
        chat.append(turns)
        assert_acceptable(chat.context())

    check()


def test_an_imported_log_without_call_ids_gives_an_acceptable_context(bot):
    call = {"role": "assistant", "content": None, "function_call": {"name": "f", "arguments": "x"}}
    tell(bot, call, {"role": "function", "content": "answer"}, "Thanks", name="old")
    context = bot.conversation("old").context()
    assert_acceptable(context)
    assert contents(context)[-2:] == ["answer", "Thanks"]


@pytest.fixture
def room(lab):
    lab.add_bot("ada"), lab.add_bot("bo")
    return lab.add_room("crew", ["ada", "bo"], main_bot="ada")


def test_in_a_room_others_are_named_speakers_and_their_tool_use_is_theirs(room):
    ada, bo = room.conversation("ada"), room.conversation("bo")
    room.append([user("When?", name="Sam"), user("Soon, I hope", name="Zoë Li")])
    ada.append([calling("a", text="Looking"), result("a", "private page"), assistant("Tuesday")])
    bo.append("assistant", "Agreed")
    people = ["Sam: When?", "Zoë Li: Soon, I hope"]
    assert bo.context()[1:] == [
        *map(user, [*people, "ada: Looking", "ada: Tuesday"]),
        assistant("Agreed"),
    ]
    assert contents(ada.context()[1:]) == [
        *people,
        "Looking",
        "private page",
        "Tuesday",
        "bo: Agreed",
    ]
    assert_acceptable(ada.context())


def test_a_person_who_speaks_on_one_bots_side_is_heard_by_all_and_outlasts_that_bot(lab, room):
    room.conversation("ada").append([user("When?", name="Sam"), assistant("Tuesday")])
    lab.bot("ada").delete()
    assert contents(room.conversation("bo").context()[1:]) == ["Sam: When?", "ada: Tuesday"]


def test_a_system_message_on_one_side_is_that_bots_alone(room):
    room.append("system", "For all")
    room.conversation("ada").append("system", "For ada")
    assert contents(room.conversation("ada").context()[1:]) == ["For all", "For ada"]
    assert contents(room.conversation("bo").context()[1:]) == ["For all"]


def test_room_memory_reaches_every_member_in_that_room_only(lab, room):
    room.memory.add("Releases go out on Tuesdays")
    lab.bot("ada").memory.add("Sam dislikes meetings")
    ada, bo = (room.conversation(name).context()[0]["content"] for name in ("ada", "bo"))
    assert "Tuesdays" in ada and "Tuesdays" in bo and "room crew" in bo
    assert "meetings" in ada and "meetings" not in bo
    assert "Tuesdays" not in str(lab.bot("ada").conversation("crew").context())


def test_only_a_member_has_a_side_and_only_a_side_speaks_as_a_bot(room):
    with pytest.raises(InputError, match="its own side"):
        room.append("assistant", "Who am I?")
    bo = room.conversation("bo")
    room.leave("bo")
    for use in (bo.context, lambda: bo.append("assistant", "Still here")):
        with pytest.raises(DreamlabError, match="bo"):
            use()


def test_each_side_of_a_room_is_compacted_by_itself(room):
    room.conversation("ada").append(talk(51))
    assert room.conversation("ada").context()[2:] == talk(51)[-10:]
    assert len(room.conversation("bo").context()[1:]) == 51
    assert room.conversation("bo").status().total_compactions == 0
