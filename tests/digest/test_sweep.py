from collections import defaultdict
from datetime import UTC, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from dreamlab import DreamError, Recipe
from dreamlab.digest.sweep import sweep
from dreamlab.errors import InputError
from dreamlab.models.gateway import request_tokens
from dreamlab.records import NoteDay, Proposal
from tests.support.histories import CAPS, EVERYTHING, Listed, talk
from tests.support.model_server import Fails, digest_of, edits, text_of
from tests.support.world import NOON, lines, said, tell

texts = st.builds(
    lambda letters, length: (letters * length)[:length],
    st.sampled_from(["a", "two words ", "語", "😀", '"\\', "\n\x01", "<\u2028", "ب "]),
    st.sampled_from([1, 30, 900, 4001, 13000]),
)
turns = st.tuples(st.sampled_from(["user", "assistant", "summary"]), texts)
SMALL = Recipe.load().change(digest={"total_bytes": 1500, "sweep": True})


@given(
    st.lists(st.tuples(texts, st.lists(turns, min_size=1, max_size=5)), max_size=6),
    st.lists(texts, max_size=3),
    st.sampled_from([2000, 20_000, 60_000]),
    st.sampled_from([500, 12_000]),
    st.sampled_from([0, 2]),
)
def test_a_sweep_leaves_out_no_speech_and_no_pass_exceeds_a_cap(talks, notes, budget, chars, most):
    history = Listed(
        [talk(*messages, title=title) for title, messages in talks],
        [NoteDay((NOON - timedelta(9 - n)).date(), text[:4000]) for n, text in enumerate(notes)],
        [Proposal("add", text, "", "job", NOON, n) for n, text in enumerate(notes, 1)],
    )
    caps = replace(CAPS, total_bytes=budget, conversation_chars=chars, conversations=most)

    passes = sweep(history, EVERYTHING, caps, UTC)

    heard = defaultdict(str)
    for each in passes:
        assert len(each.as_json().encode()) <= budget
        ids = [transcript.conversation_id for transcript in each.transcripts]
        assert len(ids) == len(set(ids)) <= (most or len(talks))
        for transcript in each.transcripts:
            summaries = [len(summary.text) for summary in transcript.summaries]
            assert len(transcript.title) <= 256
            assert max(summaries, default=0) <= 4000
            assert sum(summaries) <= max(0, chars - 4000)
            assert sum(summaries) + sum(len(m.text) for m in transcript.messages) <= chars
        for message in each.messages:
            heard[message.id, message.role] += message.text
    spoken = [turn for _, messages in talks for turn in messages if turn[0] != "summary"]
    assert [(role, text) for (_, role), text in heard.items()] == spoken
    assert not any(each.notes or each.proposals or each.empty for each in passes[1:])


def test_a_credential_is_masked_even_where_a_split_falls_inside_it():
    text = "x" * 7000 + "=sk-proj-" + "Zq9x" * 20 + "=" + "x" * 7000
    passes = sweep(Listed([talk(text)]), EVERYTHING, CAPS, UTC)
    assert len(passes) == 2
    assert not any("Zq9x" in each.as_json() for each in passes)


def test_a_budget_with_no_room_for_speech_is_an_error():
    history = Listed([talk("Hello", title="語" * 256)])
    with pytest.raises(InputError, match="total_bytes"):
        sweep(history, EVERYTHING, replace(CAPS, total_bytes=300), UTC)


@pytest.fixture
def three_days(bot):
    """Each fills a pass of `SMALL`."""
    for days, letter in ((1, "c"), (3, "a"), (2, "b")):
        tell(bot, letter * 1000, at=NOON - timedelta(days), name=letter)


@pytest.mark.usefixtures("three_days")
def test_the_passes_go_oldest_first_and_commit_as_one_dream(bot, server):
    sharpened = {"op": "replace", "ids": ["e1"], "text": "Likes oolong", "sources": ["m1"]}
    server.play(edits("Likes tea", summary="One."), edits(sharpened, summary="Two."), edits())

    dream = bot.dream(recipe=SMALL)

    read = [digest_of(request)["conversations"] for request in server.requests]
    assert [each["messages"][0]["text"][0] for (each,) in read] == list("abc")
    assert "Likes tea" in text_of(server.requests[1])
    assert (lines(bot), dream.summary) == (["Likes oolong [2026-06]"], "One.\nTwo.\nTidied.")
    assert (len(bot.dreams()), bot.memory.version, bot.status().cutoff) == (1, 1, NOON)
    assert bot.memory.entries[0].sources == (dream.digests[1].messages[0].id,)


@pytest.mark.usefixtures("three_days")
def test_a_failure_in_a_later_pass_commits_nothing(bot, server, clock):
    bot.job().add("Likes tea")
    clock.advance(seconds=1)
    server.play(edits("Likes tea"), Fails(401))
    with pytest.raises(DreamError):
        bot.dream(recipe=SMALL)
    assert (lines(bot), bot.status().cutoff, bot.proposals()[0].status) == ([], None, "pending")


@pytest.mark.usefixtures("three_days")
@pytest.mark.parametrize("budget", [{"calls": 2}, {"tokens": 20_000}, {"cost": 0.02}])
def test_a_sweep_over_the_budget_is_refused_before_it_starts(bot, server, budget):
    recipe = SMALL.change(budget=budget, model={"input_price": 1, "output_price": 1})
    with pytest.raises(DreamError, match=f"budget.{min(budget)}"):
        bot.dream(recipe=recipe)
    assert server.requests == []
    assert bot.dream(recipe=recipe, sweep=False).status == "complete"


def test_a_window_far_past_the_budget_is_refused_with_its_least_need(bot, server):
    tell(bot, *["x" * 1000] * 100)
    with pytest.raises(DreamError, match=r"at least 6\d calls, over the budget of 30"):
        bot.dream(recipe=SMALL)
    assert server.requests == []


@pytest.mark.usefixtures("three_days")
def test_a_window_that_fits_takes_one_pass_and_exclusions_hold(bot):
    assert len(bot.preview(sweep=True).digests) == 1
    passes = bot.preview(recipe=SMALL, exclude="b").digests
    assert [said(each) for each in passes] == [["a" * 1000], ["c" * 1000]]
    assert passes[0].left_out == {"excluded": 1}


def test_passes_shrink_to_the_models_context(bot, server):
    speech = [f"{number} " + "word " * 200 + "end" for number in range(20)]
    tell(bot, *speech)
    dream = bot.dream(recipe=Recipe.load().change(model={"context_tokens": 4000}), sweep=True)
    assert [text for each in dream.digests for text in said(each)] == speech
    assert len(server.requests) > 2
    assert max(request_tokens(request["messages"]) for request in server.requests) <= 3000
