"""The examples, used as the guide says: copied into the workspace's recipes folder."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.model_server import Fails, Says, calls, text_of
from tests.support.replays import FACTS, daily, texts

EXAMPLES = Path(__file__).parents[2] / "examples"
LANGMEM = "langmem_dreamer:langmem"


@pytest.fixture(autouse=True)
def _examples(lab):
    for file in EXAMPLES.glob("*.py"):
        shutil.copy(file, lab.home / "recipes")


def remember(*facts):
    return calls("Memory", *({"content": fact} for fact in facts))


def patch(key, text):
    change = {"op": "replace", "path": "/content", "value": text}
    return calls("PatchDoc", {"json_doc_id": key, "planned_edits": "-", "patches": [change]})


def test_two_stages_make_two_calls_a_night(bot, server):
    daily(bot, *FACTS[:2])
    server.play(Says("tea"), Says(json.dumps(FACTS[:1])), Says("canoe"), Says(json.dumps(FACTS)))
    run = bot.replay("two_stage:two_stage", memory_cap=60)
    assert texts(run.memory()) == FACTS[:2]
    assert len(server.requests) == 4
    assert f"{FACTS[0]} [2026-06]\n\nNew facts:\ncanoe" in text_of(server.requests[3])


def test_the_policy_keeps_the_latest_requests_within_its_limit(bot, server):
    chat = bot.conversation("long")
    for number in range(12):
        chat.append("user", f"Please do task {number}")
        chat.append("assistant", "Done")
    limits = {"max_messages": 6, "keep_messages": 2, "summary_chars": 55}
    trial = chat.compact(policy="keep_requests:keep_requests", **limits)
    assert trial.context.summary.splitlines() == [f"Please do task {n}" for n in (6, 7, 8)]
    assert server.requests == []


def test_langmem_adds_updates_and_removes_and_is_counted_and_cached(bot, server):
    daily(bot, *FACTS[:3])
    server.play(
        remember(*FACTS[:2]),
        patch("e2", "Owns a green canoe"),
        calls("RemoveDoc", {"json_doc_id": "e1"}),
    )
    run = bot.replay(LANGMEM)
    assert list(run.nights["status"]) == ["complete"] * 3
    assert [(entry.id, str(entry)) for entry in run.memory()] == [
        (2, "Owns a green canoe [2026-06]")
    ]
    assert run.nights["calls"].sum() == len(server.requests) == 3
    assert "You are a memory subroutine" in server.heard
    assert bot.replay(LANGMEM).memory() == run.memory()
    assert len(server.requests) == 3


def test_langmem_is_held_to_the_cap(bot, server):
    daily(bot, "Hello")
    server.play(remember(*FACTS), patch("n0_0", "Tea"), Says("That is all."))
    run = bot.replay(LANGMEM, memory_cap=50)
    assert "characters too long" in text_of(server.requests[1])
    assert texts(run.memory()) == ["Tea", FACTS[1]]
    assert list(run.night("langmem", 1).outcome.kept_out) == FACTS[2:]


@pytest.mark.parametrize("fault", [Fails(400), Says("Let me", "length"), calls("Memory", "{")])
def test_a_failed_call_that_langmem_swallows_still_fails_the_night(bot, server, fault):
    daily(bot, *FACTS[:2])
    server.play(remember(FACTS[0]), fault)
    assert list(bot.replay(LANGMEM).nights["status"])[:2] == ["complete", "failed"]
