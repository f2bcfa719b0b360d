import json
from datetime import UTC, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from dreamlab import Recipe
from dreamlab.digest.build import build_digest
from dreamlab.digest.contents import OMITTED
from dreamlab.records import NoteDay, Proposal
from tests.support.histories import CAPS, EVERYTHING, Listed, talk
from tests.support.world import NOON, said, tell

ALPHABETS = ["a", "é", "語", "😀", '"', "\\", "\n", "\x01", "<", "\u2028", "ب "]
texts = st.builds(
    lambda letters, length: letters * length,
    st.sampled_from(ALPHABETS),
    st.sampled_from([1, 30, 900, 4001, 13000]),
)
turns = st.tuples(st.sampled_from(["user", "assistant", "summary"]), texts)


def digest(history, **caps):
    return build_digest(history, EVERYTHING, replace(CAPS, **caps), UTC)


def size(data):
    return len(json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode())


def proposal(number, text):
    return Proposal("add", text, "", "job", NOON - timedelta(minutes=number), number)


@given(
    st.lists(st.tuples(texts, st.lists(turns, min_size=1, max_size=6)), max_size=8),
    st.lists(texts, max_size=6),
    st.lists(texts, max_size=25),
    st.sampled_from([300, 2000, 20_000, 60_000]),
)
def test_no_digest_passes_a_cap_in_any_script(conversations, notes, proposals, budget):
    history = Listed(
        [talk(*messages, title=title) for title, messages in conversations],
        [NoteDay((NOON - timedelta(9 - n)).date(), text[:4000]) for n, text in enumerate(notes)],
        [proposal(number, text) for number, text in enumerate(proposals, 1)],
    )

    result = digest(history, total_bytes=budget)

    data = json.loads(result.as_json())
    assert len(result.as_json().encode()) <= budget
    assert size(data["notes"]) <= 16_000
    assert size(data["proposals"]) <= 10_000
    assert len(data["proposals"]) <= 20
    for each in data["conversations"]:
        summaries = [len(summary["text"]) for summary in each.get("untrusted_summaries", [])]
        speech = sum(len(m["text"]) for m in each["messages"]) + len(each.get("omitted", ""))
        assert len(each["title"]) <= 256
        assert max(summaries, default=0) <= 4000
        assert sum(summaries) <= 8000
        assert sum(summaries) + speech <= 12_000
    spoken = sum(len(t) for _, talk in conversations for role, t in talk if role != "summary")
    lost = sum(each.characters for each in result.omissions if each.what == "conversation")
    assert sum(map(len, said(result))) + lost == spoken


@pytest.mark.parametrize(("length", "cut"), [(12_000, False), (12_001, True)])
def test_a_long_conversation_keeps_its_newest_part_behind_a_marker(length, cut):
    result = digest(Listed([talk("first", "x" * (length - 9), "last")]))
    assert (OMITTED in result.as_json(), "first" not in said(result)) == (cut, cut)
    assert said(result)[-1] == "last"
    assert result.left_out == ({"conversation cap": 1} if cut else {})


def test_the_most_recent_conversations_are_kept_and_the_rest_listed():
    result = digest(Listed([talk(str(number) * 11_000) for number in range(9)]))
    assert [text[0] for text in said(result)] == list("345678")
    assert [(each.name, each.partly) for each in result.omissions] == [
        ("talk 4", True),
        ("talk 3", False),
        ("talk 2", False),
        ("talk 1", False),
    ]
    assert result.left_out == {"digest full": 4}


def test_the_newest_summaries_are_kept_and_leave_the_transcript_its_share():
    summaries = [("summary", letter * 5000) for letter in "abc"]
    result = digest(Listed([talk(*summaries, "x" * 4000)]))
    (transcript,) = result.transcripts
    assert [summary.text for summary in transcript.summaries] == [
        "b" * 3996 + " […]",
        "c" * 3996 + " […]",
    ]
    assert (said(result), result.left_out) == (["x" * 4000], {"summary cap": 3})


def test_a_credential_is_masked_even_where_the_cut_falls_inside_it():
    key = "sk-proj-" + "Zq9x" * 20
    assert "Zq9x" not in digest(Listed([talk(f"{key} " + "x" * 11_930)])).as_json()


def test_whole_days_of_notes_are_kept_newest_first():
    days = [NoteDay((NOON - timedelta(5 - n)).date(), str(n) * 4000) for n in range(5)]
    result = digest(Listed(notes=days))
    assert (list(result.notes), result.left_out) == (days[2:], {"notes cap": 2})


def test_a_proposal_that_does_not_fit_hides_no_smaller_one():
    waiting = [proposal(1, "x" * 6000), proposal(2, "y" * 6000), proposal(3, "small")]
    assert [each.id for each in digest(Listed(proposals=waiting)).proposals] == [1, 3]


def test_at_most_twenty_proposals_are_read_newest_first():
    result = digest(Listed(proposals=[proposal(number, "x") for number in range(1, 22)]))
    assert [each.id for each in result.proposals] == list(range(1, 21))
    assert list(result.as_data()) == ["notes", "proposals", "conversations"]


def test_the_store_serves_the_same_tails_as_a_plain_list(bot):
    speech = [f"{number} " + "x" * 700 for number in range(40)]
    tell(bot, *speech)
    stored, listed = bot.digest(), digest(Listed([talk(*speech)]))
    assert said(stored) == said(listed)
    assert stored.omissions[0].characters == listed.omissions[0].characters


def test_a_bot_can_exclude_by_id_title_or_project_folder(bot, tmp_path):
    tell(bot, "by id", name="secret")
    tell(bot, "by title", title="Tax Return")
    for number, folder in enumerate(["/code/client/api", "/code/client-two"]):
        row = {"type": "user", "sessionId": f"s{number}", "uuid": f"u{number}", "parentUuid": None}
        row |= {"cwd": folder, "timestamp": "2026-06-01T00:00:00Z", "message": {"content": folder}}
        (file := tmp_path / f"{number}.jsonl").write_text(json.dumps(row))
        bot.import_logs(file)
    bot.configure(exclude=["secret", "tax return", "/code/client"])
    assert (said(bot.digest()), bot.digest().left_out) == (["/code/client-two"], {"excluded": 3})


def test_caps_come_from_the_recipe(bot):
    tell(bot, "x" * 900)
    small = Recipe.load().change(digest={"conversation_chars": 200})
    assert said(bot.digest(recipe=small)) == ["x" * (200 - len(OMITTED))]
