import json
from datetime import UTC

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from benchmarks.digest import LEAST_HEARD, heard
from dreamlab import Recipe
from dreamlab.digest.build import build_digest
from dreamlab.digest.shortening import MIDDLE_CUT, cut_end, cut_middle, missing_part, tail
from tests.support.histories import EVERYTHING, Listed, talk
from tests.support.world import said, tell

STANDARD = Recipe.load("standard").digest
CHATTER = [("assistant", f"Now step {number} of the work. " * 12) for number in range(400)]

texts = st.builds(
    lambda letters, length: letters * length,
    st.sampled_from(["word ", "語", "😀", '"', "\n", "<", "ب "]),
    st.sampled_from([1, 30, 601, 4001, 30_000]),
)
turns = st.tuples(st.sampled_from(["user", "assistant", "summary"]), texts)
sentences = st.lists(st.text("abcé", min_size=1, max_size=12), min_size=1, max_size=200)


def digest(*conversations, **caps):
    return build_digest(Listed(conversations), EVERYTHING, replace(STANDARD, **caps), UTC)


@given(
    st.lists(st.lists(turns, min_size=1, max_size=8), max_size=6),
    st.sampled_from([300, 2000, 60_000]),
    st.sampled_from([100, 3000, 60_000]),
)
def test_no_cap_is_passed_and_every_cut_is_counted(conversations, budget, each):
    result = digest(*(talk(*t) for t in conversations), total_bytes=budget, conversation_chars=each)
    assert len(result.as_json().encode()) <= budget
    for transcript in result.transcripts:
        assert sum(len(m.text) for m in (*transcript.messages, *transcript.summaries)) <= each
    spoken = sum(len(text) for t in conversations for role, text in t if role != "summary")
    lost = sum(cut.characters for cut in result.omissions if cut.what == "conversation")
    assert sum(len(text.replace(MIDDLE_CUT, "")) for text in said(result)) + lost == spoken


def test_a_person_is_heard_with_the_question_that_they_answer():
    question = ("assistant", "I tidied up. " * 900 + "Shall I always use tabs?")
    result = digest(talk(*CHATTER[:200], question, "Yes, always.", *CHATTER[200:], "Thanks."))
    asked = said(result)[said(result).index("Yes, always.") - 1]
    assert asked.endswith("Shall I always use tabs?") and MIDDLE_CUT in asked
    assert said(result)[-1] == "Thanks."
    assert 57_000 < result.size <= 60_000


def test_every_gap_is_marked():
    result = digest(talk("Start.", *CHATTER, "Stop."), total_bytes=2000)
    (conversation,) = json.loads(result.as_json())["conversations"]
    lines = conversation["messages"]
    assert len(lines) + sum(line.get("then_omitted", 0) for line in lines) == len(CHATTER) + 2


def test_a_pasted_log_keeps_the_words_around_it_and_crowds_nobody_out():
    pasted = "Why does this fail? " + "ERROR at line 7\n" * 50_000 + "Never use sudo to fix it."
    _, shortened, last = said(digest(talk("I prefer tea."), talk(pasted, "Well?")))
    assert shortened.startswith("Why does this fail?") and shortened.endswith("sudo to fix it.")
    assert last == "Well?"


def test_a_long_conversation_gets_the_room_that_others_leave():
    long = [f"Thought {number}, at some length. " * 10 for number in range(120)]
    result = digest(talk("Hello."), talk(*long))
    assert (said(result), result.omissions) == (["Hello.", *long], ())


def test_where_people_alone_say_too_much_the_newest_are_kept():
    result = digest(*(talk(f"Day {number}. " * 60) for number in range(300)))
    days = [int(text.split()[1].rstrip(".")) for text in said(result)]
    assert days == list(range(days[0], 300)) and len(days) > 80
    assert result.left_out == {"digest full": days[0]}


@given(sentences, st.integers(100, 900))
def test_cuts_fall_between_words_and_within_the_limit(words, limit):
    text = " ".join(words)
    for cut in (cut_end, cut_middle, tail):
        assert len(shown := cut(text, limit)) <= limit
        assert set(shown.replace(MIDDLE_CUT, " ").split()) <= {*words, "[…]"}
    start, _, end = (shown := cut_middle(text, limit)).partition(MIDDLE_CUT)
    assert start + missing_part(text, shown) + end == text


def test_new_bots_get_standard_and_a_replay_reads_what_a_dream_reads(lab):
    bot = lab.add_bot("ada")
    tell(bot, "I prefer tea.", *({"role": role, "content": text} for role, text in CHATTER))
    assert bot.recipe == "standard" and "I prefer tea." in said(bot.digest())
    reading = bot.replay().night("standard", 1).reading
    assert list(reading.messages) == [message.id for message in bot.digest().messages]


@pytest.mark.parametrize(("recipe", "enough"), [("standard", True), ("hexbot", False)])
def test_people_are_heard_in_real_coding_sessions(shared, tmp_path, recipe, enough):
    whole, total, size = heard(tmp_path, shared / "coding", recipe)
    assert (whole >= LEAST_HEARD * total, size <= 60_000) == (enough, True)
