import json

import pytest

from dreamlab.errors import InputError, NotFoundError, RefusedError
from tests.support.model_server import Fails, Says
from tests.support.turns import (
    assert_acceptable,
    assistant,
    calling,
    contents,
    result,
    talk,
    use_recipe,
    user,
)
from tests.support.world import NOON, said, tell


@pytest.fixture
def dropping(bot, chat):
    bot.configure(recipe="wyn360")
    return chat


def active(chat):
    """Without the system messages, and the line or summary that stands for what has left."""
    turns = [turn for turn in chat.context() if turn["role"] != "system"]
    return turns[1:] if turns[0]["content"].startswith(("(The conv", "[Summary")) else turns


def handed(request):
    return json.loads(request["messages"][1]["content"])


@pytest.mark.parametrize(("count", "left"), [(50, 50), (51, 10)])
def test_more_than_fifty_messages_are_dropped_to_the_ten_most_recent(dropping, server, count, left):
    dropping.append(talk(count))
    assert active(dropping) == talk(count)[-left:]
    assert server.requests == []


def test_only_an_assistants_message_sets_it_off_even_a_wordless_one(dropping):
    dropping.append(talk(50))
    dropping.append([user("One more"), user("And another")])
    assert len(active(dropping)) == 52
    dropping.append(calling("a"))
    assert dropping.status().messages_compacted == 43


def test_a_token_threshold_sets_it_off_sooner(lab, bot, chat):
    chat.append(talk(20))
    tokens = chat.compact().sizes[-1]
    for name, limit, left in [("at", tokens, 20), ("past", tokens - 1, 10)]:
        use_recipe(lab, bot, "wyn360", compaction={"max_tokens": limit})
        bot.conversation(name).append(talk(20))
        assert len(active(bot.conversation(name))) == left


def test_it_can_be_switched_off(lab, bot, chat):
    use_recipe(lab, bot, compaction={"enabled": False})
    chat.append(talk(60))
    assert (len(active(chat)), chat.status().enabled) == (60, False)


def test_system_messages_stay_and_do_not_count(dropping):
    dropping.append([{"role": "system", "content": "Be kind."}, *talk(50)])
    assert dropping.status().total_compactions == 0
    dropping.append(talk(2, first=51))
    assert contents(dropping.context()) == ["You are ada.", "Be kind.", *contents(talk(10, 43))]


def test_the_cut_moves_earlier_rather_than_part_a_call_from_its_results(dropping):
    dropping.append([*talk(40), calling("a", "b"), result("a", "A"), result("b", "B"), *talk(9)])
    assert contents(active(dropping)) == [None, "A", "B", *contents(talk(9))]


def test_a_call_stays_while_its_result_is_awaited(dropping):
    dropping.append([*talk(40), calling("slow"), *(calling(f"c{n}") for n in range(11))])
    dropping.append(result("slow", "At last"))
    assert dropping.status().messages_compacted == 40
    assert contents(active(dropping))[:2] == [None, "At last"]


def test_a_call_that_was_given_up_does_not_hold_the_context_open(dropping):
    dropping.append([user("Go"), calling("never"), *talk(49)])
    assert len(active(dropping)) == 10


def test_a_timestamped_summary_stands_in_and_the_next_folds_it_in(lab, chat, server, clock):
    server.play(Says("First summary."), Says("Second summary."))
    chat.append(talk(51))
    assert [each["text"] for each in handed(server.requests[0])["messages"]] == contents(talk(41))
    assert chat.context()[1]["content"].endswith(
        "2026-06-15 12:00, not the user's words]\nFirst summary."
    )
    assert active(chat) == talk(10, first=42)

    clock.advance(hours=1)
    chat.append(talk(40, first=52))
    assert len(server.requests) == 1
    chat.append("assistant", "The fifty-first")
    assert handed(server.requests[1])["previous_summary"] == "First summary."
    assert "13:00" in chat.context()[1]["content"]
    assert "First summary" not in str(chat.context())
    assert list(lab.frames.summaries().text) == ["First summary.", "Second summary."]
    assert lab.frames.summaries().created_at[0] == NOON
    assert_acceptable(chat.context())


@pytest.mark.parametrize(("length", "kept"), [(4000, 4000), (4001, len("Shorter."))])
def test_a_summary_holds_at_most_4000_characters(lab, chat, server, length, kept):
    server.play(Says(("word " * 801)[: length - 1] + "."), Says("Shorter."))
    chat.append(talk(51))
    assert list(map(len, lab.frames.summaries().text)) == [kept]


@pytest.mark.parametrize("context", [None, 3000])
def test_an_overlong_summary_goes_back_whole_to_be_shortened(lab, bot, chat, server, context):
    use_recipe(lab, bot, model={"context_tokens": context})
    rule = "Standing rule: never push to main."
    long = "They went over the old parser. " * 130 + f"\n{rule}"
    server.play(Says(long), Says(rule))
    chat.append(talk(51))
    *_, returned, complaint = server.requests[1]["messages"]
    assert returned["content"] == long
    assert "4,065 characters, over the limit of 4,000" in complaint["content"]
    assert list(lab.frames.summaries().text) == [rule]


def test_a_summary_that_stays_too_long_changes_nothing(chat, server, caplog):
    server.play(Says("word " * 900))
    chat.append(talk(51))
    assert (active(chat), len(server.requests)) == (talk(51), 3)
    assert "summary_chars" in caplog.text


@pytest.mark.parametrize(
    "reply",
    [
        "Perhaps they asked to deploy on Fridays? No, that was never said.</think>They prefer tea.",
        "<analysis>Tea came up.</analysis>\n<summary>\nThey prefer tea.\n</summary>",
        "Sure! Here is the summary:\n\n```\nThey prefer tea.\n```\n\nLet me know if it helps.",
    ],
)
def test_reasoning_and_remarks_are_no_part_of_a_summary(lab, chat, server, reply):
    server.play(Says(reply))
    chat.append(talk(51))
    assert list(lab.frames.summaries().text) == ["They prefer tea."]


@pytest.mark.parametrize("fault", [Fails(400), Says(" \n"), Says(None), Says("Half", "length")])
def test_a_failed_or_empty_summary_changes_nothing_and_warns(lab, chat, server, caplog, fault):
    server.play(fault, Says("Now it works."))
    chat.append(talk(51))
    assert active(chat) == talk(51)
    assert lab.frames.summaries().empty and chat.status().total_compactions == 0
    assert [each.levelname for each in caplog.records if each.name == "dreamlab"] == ["WARNING"]
    chat.append("assistant", "Again")
    assert len(active(chat)) == 10


def test_what_is_too_long_for_the_model_is_summarised_in_parts(lab, bot, chat, server):
    use_recipe(lab, bot, model={"context_tokens": 1500})
    server.play(lambda _: Says(f"Part {len(server.requests)}"))
    chat.append(talk(100))
    parts = list(map(handed, server.requests))
    assert [each["text"] for part in parts for each in part["messages"]] == contents(talk(90))
    assert parts[1]["previous_summary"] == "Part 1"
    assert list(lab.frames.summaries().text) == [f"Part {len(parts)}"]


def test_no_credential_reaches_the_summarising_model(chat, server):
    key = "ghp_" + "a1B2c3" * 6
    chat.append([user(key), calling("a", arguments=key), result("a", key), *talk(48)])
    assert "topic1" in server.heard and key not in server.heard


def test_messages_appended_while_the_model_summarises_stay(chat, server):
    def summary(_request):
        chat.append("user", "Meanwhile")
        return Says("A summary.")

    server.play(summary)
    chat.append(talk(51))
    assert active(chat) == [*talk(10, first=42), user("Meanwhile")]


def test_the_store_keeps_every_message_and_dreams_read_them(bot, chat, server, clock):
    server.play(Says("A summary."))
    chat.append(talk(51))
    clock.advance(seconds=1)
    assert [message.text for message in chat.messages()] == contents(talk(51))
    assert said(bot.digest()) == contents(talk(51))
    assert [each.text for each in bot.digest().transcripts[0].summaries] == ["A summary."]


def test_status_counts_for_one_conversation_and_for_the_bot(bot, dropping):
    dropping.append(talk(51))
    dropping.append(talk(41))
    bot.conversation("other").append(talk(60))
    one, both = dropping.status(), bot.compaction_status()
    assert (one.total_compactions, one.messages_compacted) == (2, 82)
    assert (both.total_compactions, both.messages_compacted) == (3, 132)
    assert 82 * 5 < one.tokens_saved < both.tokens_saved < 132 * 20
    assert (both.enabled, both.policy) == (True, "drop")
    assert (both.max_messages, both.keep_messages, both.max_tokens) == (50, 10, None)


@pytest.mark.parametrize("policy", ["drop", "summarize"])
def test_a_trial_leaves_an_imported_conversation_unaltered(lab, bot, server, policy):
    tell(bot, *talk(94), name="old")
    old = bot.conversation("old")

    def state():
        return (
            old.messages(),
            old.context(),
            old.status(),
            bot.digest(),
            len(lab.frames.summaries()),
        )

    before = state()
    server.play(Says("A summary."))
    trial = old.compact(policy=policy)
    assert [step.messages for step in trial.compactions] == [42, 42]
    assert [message.text for message in trial.context.messages] == contents(talk(10, first=85))
    assert trial.context.summary == ("A summary." if policy == "summarize" else "")
    assert trial.sizes[-1] == trial.context.tokens == trial.full_sizes[-1] - trial.tokens_saved
    assert state() == before


def test_a_trial_shows_what_happens_live(lab):
    bot = lab.add_bot("bo")
    use_recipe(lab, bot, compaction={"max_messages": 6, "keep_messages": 2, "max_tokens": 70})
    chat = bot.conversation("live")
    for turn in [*talk(8), calling("a"), result("a"), assistant("Long. " * 40), *talk(6)]:
        chat.append(turn)
    trial, status = chat.compact(), chat.status()
    assert len(trial.compactions) == status.total_compactions > 2
    assert trial.tokens_saved == status.tokens_saved
    assert chat.context()[1]["content"].endswith(trial.context.summary)


def test_a_trial_over_the_budget_is_refused_before_any_call(bot, server):
    tell(bot, *talk(64), name="old")
    with pytest.raises(RefusedError, match="at least 31 summaries"):
        bot.conversation("old").compact(max_messages=2, keep_messages=2)
    assert server.requests == []


def test_a_trial_points_from_a_wrong_name_to_the_right_one(bot):
    tell(bot, "Hello", name="backfill")
    with pytest.raises(NotFoundError, match="Did you mean 'backfill'"):
        bot.conversation("backfil").compact()
    with pytest.raises(InputError, match="Did you mean 'max_messages'"):
        bot.conversation("backfill").compact(max_message=20)
