"""The chats here, and what is expected of them, are model-written and model-labelled."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamlab.digest.contents import Digest, Transcript
from dreamlab.digest.window import Span, Window
from dreamlab.dreamers.builtin import dream
from dreamlab.dreamers.task import Task
from dreamlab.memory.entries import Entry, Memory, fits
from dreamlab.records import Message, NoteDay, Persona, Proposal

NOW = datetime(2026, 12, 9, tzinfo=UTC)


def said(text, speaker="", role="user"):
    return Message(role, text, NOW, speaker)


def memory_of(*texts, stamp="2026-01", pinned=False):
    entries = (Entry(n, text, stamp, pinned=pinned) for n, text in enumerate(texts, 1))
    return Memory(tuple(entries), len(texts) + 1)


def dreamt(*chat, memory=None, cap=2200, summaries=(), **contents):
    """The memory after a dream, and the answer, which must fit and have no rejected edit."""
    spoken = (said(line) if isinstance(line, str) else line for line in chat)
    messages = tuple(Message(m.role, m.text, NOW, m.speaker, id=n) for n, m in enumerate(spoken, 1))
    transcripts = (Transcript(1, "chat", "", messages, summaries),)
    digest = Digest(Window(Span(None, NOW, 0)), NOW, 60_000, transcripts=transcripts, **contents)
    task = Task(Persona("ada"), memory or Memory(), cap, digest)
    answer = dream(task)
    after, ruled = task.after(answer.edits)
    assert fits(task.memory, after, cap)
    assert not any(edit.rejected for edit in ruled)
    return after, answer


def kept(*chat, **options):
    return [entry.text for entry in dreamt(*chat, **options)[0].entries]


STATED = [
    ("btw i prefer uv over pip", "Prefers uv to pip"),
    ("im alergic to peanuts so no satay pls", "Is allergic to peanuts"),
    ("I'm vegetarian, can you suggest a dinner?", "Is vegetarian"),
    ("I just moved to Lisbon last month, still unpacking", "Lives in Lisbon"),
    ("My favourite colour is green", "The user's favourite colour is green"),
    ("remember that the staging db is called atlas", "The staging db is called atlas"),
    ("from now on, answer in French", "Wants the assistant to answer in French"),
    ("No, use pnpm, not npm.", "Wants the assistant to use pnpm, not npm"),
    ("We decided to drop Python 3.9.", "The team decided to drop Python 3.9"),
    ("I've joined this choir and it's brilliant", "Joined a choir"),
    ("we bought a house in Hull two weeks ago", "Bought a house in Hull"),
    ("Took a road trip to Cornwall last week", "Took a road trip to Cornwall"),
    ("I spent two years in Osaka as a child", "Spent two years in Osaka as a child"),
    ("I'm writing a novel about lighthouses", "Is writing a novel about lighthouses"),
    ('I read a great book called "Piranesi"', 'Read a great book called "Piranesi"'),
    ("I love baking bread and giving it away", "Loves baking bread"),
    ("Gardening keeps me sane", "Gardening keeps the user sane"),
    ("One of my favourite films is Alien", "Loves Alien"),
    ("It came from my home town, Cork", "The user's home town is Cork"),
]
PASSING = [
    "I joined the two tables on user_id",
    "I opened a PR yesterday",
    "I'm building a book search endpoint",
    "I'm looking into a race condition",
    "Caching helps me avoid the rate limit",
    "I got a flat tyre",
    "I visited Sam yesterday",
    "Took the bins out",
    "I'm a huge fan!",
    "well I own cups",
    "I love how you explain things and teach people to code",
    "I had pasta for lunch",
    "I have a call with my manager",
    "I love it!",
    "Do I prefer tea?",
    "Fix the failing test in auth.py",
    "I'm working on the login bug, will finish tomorrow",
    "If I lived in Paris, I love to think I would cycle",
    'She put "I love jazz" on her profile',
    "Translate this:\nI live in Madrid.",
    "```\nI prefer tabs\n```",
    "> I live in Oslo",
    "I use the key [masked]",
    "Ich wohne in Berlin und mag Tee.",
]


@pytest.mark.parametrize(("message", "entry"), STATED)
def test_a_lasting_statement_becomes_a_third_person_entry(message, entry):
    (only,) = dreamt(message)[0].entries
    assert (only.text, only.sources, bool(only.kind)) == (entry, (1,), True)


@pytest.mark.parametrize("message", PASSING)
def test_what_passes_or_is_not_the_writers_own_is_left_out(message):
    assert kept(message) == []


def test_bots_and_summaries_are_not_believed():
    summary = said("I live in Oslo", role="summary")
    assert kept(said("I prefer tea", role="assistant"), summaries=(summary,)) == []


def test_named_speakers_are_kept_apart():
    chat = [said("I live in Rome", "Ana"), said("I live in Oslo", "James")]
    assert kept(*chat) == ["Ana lives in Rome", "James lives in Oslo"]


def test_background_is_told_of_its_own_speaker():
    chat = [said("I used to play rugby", "Ahmed"), said("I play rugby", "Ana")]
    assert sorted(kept(*chat)) == ["Ahmed used to play rugby", "Ana plays rugby"]


def told_to_a_friend(*texts):
    return kept(said("Any news?", "Bo"), *(said(text, "Ana") for text in texts))


def test_what_is_news_to_a_friend_is_a_chore_to_an_assistant():
    text = "I built a cedar canoe last month"
    assert told_to_a_friend(text) == ["Ana built a cedar canoe"]
    assert kept(text) == []


@pytest.mark.parametrize(
    "text", ["I built a cedar canoe today", "I made a great thing", "I went to a street market"]
)
def test_a_friends_day_or_small_talk_is_no_news(text):
    assert told_to_a_friend(text) == []


def test_news_in_other_words_is_kept_once():
    again = "I've been looking into cedar canoe designs"
    assert told_to_a_friend(again) != []
    assert told_to_a_friend("I built a cedar canoe", again) == ["Ana built a cedar canoe"]


def test_background_does_not_push_out_a_stated_preference():
    memory = memory_of("Likes jazz", "Cannot stand coriander", "Prefers aisle seats", "Is vegan")
    assert dreamt("I ran a half marathon in Leeds", memory=memory, cap=memory.size)[0] == memory


def test_a_repeated_fact_is_confirmed():
    after, answer = dreamt("I really prefer uv over pip", memory=memory_of("Prefers uv to pip"))
    assert [edit.op for edit in answer.edits] == ["confirm"]
    assert str(after) == "Prefers uv to pip [2026-12]"


@pytest.mark.parametrize(
    ("old", "message", "left"),
    [
        ("Lives in Berlin", "I moved to Lisbon", ["Lives in Lisbon"]),
        ("Prefers tabs to spaces", "I prefer spaces to tabs", ["Prefers spaces to tabs"]),
        ("Uses pip", "I switched from pip to uv", ["Uses uv instead of pip"]),
        ("Uses VS Code", "I use Zed now", ["Uses Zed"]),
        ("Has two cats", "I have three cats", ["Has three cats"]),
        ("Works at Acme", "I quit my job at Acme last week", ["Used to work at Acme"]),
        ("Plays rugby", "I used to play rugby", ["Used to play rugby"]),
        ("Loves coffee", "I don't like coffee anymore", []),
    ],
)
def test_a_changed_fact_ends_the_old_entry(old, message, left):
    assert kept(message, memory=memory_of(old)) == left


@pytest.mark.parametrize(
    ("old", "message"),
    [
        ("Is allergic to nuts", "I'm allergic to shellfish"),
        ("Likes tea", "I like jazz"),
        ("Lives in Lisbon", "I used to live in Berlin"),
        ("Visited Japan in 2019", "I visited Japan in 2023"),
        ("Prefers tabs in Go", "I prefer spaces in Python"),
        ("The user's sister lives in Rome", "I live in Oslo"),
    ],
)
def test_facts_that_can_both_hold_both_stay(old, message):
    assert len(kept(message, memory=memory_of(old))) == 2


def test_old_news_does_not_overrule_a_newer_entry():
    memory = memory_of("Lives in Lisbon", stamp="2027-02")
    assert kept("I live in Berlin", memory=memory) == ["Lives in Lisbon"]


def test_duplicates_are_merged_without_any_speech():
    memory = memory_of("Prefers uv to pip", "The user prefers uv over pip.")
    assert kept(memory=memory) == ["Prefers uv to pip"]


def test_notes_about_the_user_are_kept_but_the_bots_own_tastes_are_not():
    note = NoteDay(NOW.date(), "- User prefers window seats.\n- I like jazz.\n- Booked the train.")
    assert kept(notes=(note,)) == ["Prefers window seats"]


def test_a_proposal_is_applied_only_where_a_person_said_the_same():
    asked = [
        ("add", "Prefers uv to pip", ""),
        ("add", "Prefers pip to uv", ""),
        ("remove", "", "Likes jazz"),
        ("replace", "Lives in Oslo", "Lives in Rome"),
    ]
    proposals = tuple(Proposal(*fields, "job", NOW, n) for n, fields in enumerate(asked))
    memory = memory_of("Likes jazz", "Lives in Rome")
    _, answer = dreamt("I prefer uv to pip. I moved to Oslo.", memory=memory, proposals=proposals)
    assert [verdict.applied for verdict in answer.verdicts] == [True, False, False, True]
    assert all(verdict.reason for verdict in answer.verdicts)


def test_a_full_memory_gives_up_a_weak_entry_only_for_a_better_one():
    memory = memory_of("Lives in Oslo", "Likes long rainy afternoon naps")
    assert kept("I like jazz", memory=memory, cap=memory.size) == [e.text for e in memory.entries]
    after = kept("I'm allergic to nuts", memory=memory, cap=memory.size)
    assert after == ["Lives in Oslo", "Is allergic to nuts"]


@pytest.mark.parametrize("how", [{"stamp": None}, {"pinned": True}])
def test_what_a_person_wrote_or_pinned_is_never_evicted(how):
    memory = memory_of("Likes long rainy afternoon naps", "Likes very strong mint tea", **how)
    assert dreamt("I'm allergic to nuts", memory=memory, cap=memory.size)[0] == memory


@given(
    st.lists(st.sampled_from([message for message, _ in STATED] + PASSING) | st.text()),
    st.lists(st.sampled_from([entry for _, entry in STATED] + ["Lives in Rome", "Uses npm", "é"])),
    st.sampled_from([None, "2026-01"]),
    st.booleans(),
    st.integers(0, 400),
)
def test_any_answer_fits_is_accepted_and_is_repeatable(chat, entries, stamp, pinned, cap):
    memory = memory_of(*entries, stamp=stamp, pinned=pinned)
    assert dreamt(*chat, memory=memory, cap=cap) == dreamt(*chat, memory=memory, cap=cap)
