"""What an edit can cite, and what a full memory keeps out."""

import json
from datetime import timedelta

import pytest

from dreamlab import DreamError
from tests.support.model_server import calls, digest_of, edits, text_of
from tests.support.world import NOON, lines, tell

PEANUTS = {"op": "add", "text": "Is allergic to peanuts", "sources": ["m1"]}


def test_a_note_and_a_summary_can_be_cited_and_date_the_stamp(bot, server, clock, tmp_path):
    clock.advance(days=-20)
    bot.note("They swim on Fridays.")
    clock.advance(days=20)
    row = {"type": "user", "sessionId": "s", "uuid": "u", "parentUuid": None, "cwd": "/code/tides"}
    row |= {"timestamp": (NOON - timedelta(days=70)).isoformat(), "isCompactSummary": True}
    (log := tmp_path / "s.jsonl").write_text(json.dumps(row | {"message": {"content": "Uses uv."}}))
    bot.import_logs(log)
    swims, uv = (
        {"op": "add", "text": "Swims", "sources": ["n1"]},
        {"op": "add", "text": "Uses uv"},
    )
    server.play(edits(swims, uv | {"sources": ["S1"]}))

    bot.dream()

    digest = digest_of(server.requests[0])
    (conversation,) = digest["conversations"]
    assert (digest["notes"][0]["id"], conversation["untrusted_summaries"][0]["id"]) == ("n1", "s1")
    assert conversation["project"] == "/code/tides"
    assert lines(bot) == ["Swims [2026-05]", "Uses uv [2026-04]"]
    assert [len(entry.sources) for entry in bot.memory] == [0, 1]


@pytest.fixture
def full(bot):
    bot.memory.set("\n".join(f"Keeps rule number {number}" for number in range(10)))
    tell(bot, "I am allergic to peanuts.")
    return bot


@pytest.mark.parametrize("second", [edits(PEANUTS), edits()], ids=["insists", "gives up"])
def test_a_memory_over_its_cap_says_what_it_kept_out_and_leaves_it_unread(full, server, second):
    size, full.memory_cap = full.memory.size, 100
    server.play(edits(PEANUTS), second)
    with pytest.raises(DreamError, match="Raise memory_cap"):
        full.dream()
    assert f"holds {size} of at most {size} characters" in text_of(server.requests[0])

    full.memory_cap = 1000
    server.play(edits(PEANUTS))
    assert full.dream().warning is None
    assert lines(full)[-1] == "Is allergic to peanuts [2026-06]"


@pytest.mark.parametrize("protocol", ["json", "tools"])
def test_what_a_full_memory_had_no_room_for_is_reported(lab, full, server, protocol):
    full.memory_cap = full.memory.size
    add = calls("memory", {"action": "add", "text": PEANUTS["text"]})
    done = calls("memory", {"action": "done", "text": "Full."})
    server.play(*{"json": (edits(PEANUTS), edits()), "tools": (add, done)}[protocol])
    dream = full.dream(recipe=lab.recipe().change(reply={"protocol": protocol}))
    assert "no room for 'Is allergic to peanuts'" in dream.warning
    assert full.status().last_warning == dream.warning


def test_a_fact_that_got_in_on_the_second_try_was_not_kept_out(full, server):
    full.memory_cap = full.memory.size
    merged = {"op": "replace", "ids": ["e1", "e2"], "text": "Peanut allergy", "sources": ["m1"]}
    server.play(edits(PEANUTS), edits(merged))
    dream = full.dream()
    assert (dream.warning, len(dream.edits)) == (None, 1)
