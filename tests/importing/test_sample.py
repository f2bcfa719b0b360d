from datetime import timedelta

import pytest

from dreamlab.errors import RefusedError
from tests.support.world import NOON


def test_the_sample_ends_yesterday_and_loads_only_once(lab, clock):
    lab.load_sample()
    messages = lab.frames.messages().query("conversation != 'Dreams'")
    assert messages.created_at.max().date() == (NOON - timedelta(days=1)).date()

    digest = lab.bot("ada").digest(recipe="hexbot")
    assert "conversation cap" in digest.left_out
    assert any(transcript.summaries for transcript in digest.transcripts)
    assert messages.text.str.contains("drop.example.com").any()
    assert "drop.example.com" not in digest.as_json()

    clock.advance(days=3)
    lab.load_sample()
    assert len(lab.frames.messages().query("conversation != 'Dreams'")) == len(messages)


def test_the_sample_never_mixes_with_a_users_own_bot(lab, bot):
    with pytest.raises(RefusedError, match="of its own"):
        lab.load_sample()
    assert lab.frames.messages().empty


def test_the_sample_has_a_room_notes_and_proposals(lab):
    lab.load_sample()
    lab.load_sample()
    ada, room = lab.bot("ada"), lab.room("harbour-crew")
    assert (room.bots, room.main_bot) == (["ada", "juniper"], "ada")
    assert len(lab.frames.notes()) == 3
    assert lab.frames.proposals().status.tolist() == ["pending", "pending", "waiting"]

    (digest,) = ada.dream().digests

    assert len(digest.notes) == 2
    assert any(transcript.room for transcript in digest.transcripts)
    assert {each.job: each.status for each in ada.proposals()} == {
        "release-watch": "ignored",
        "feed-reader": "ignored",
    }
    assert "paid plan" not in str(ada.memory)
    assert "afternoon shifts" in room.dream().summary
