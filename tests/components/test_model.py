"""Calls through `model` are treated like the shipped dreamers' own."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from dreamlab import DreamError
from tests.support.components import asking
from tests.support.model_server import Fails, Says, text_of
from tests.support.replays import FACTS, daily, texts
from tests.support.world import tell

KEY = "sk-" + "a1B2" * 12
TEXTS = {"type": "array", "items": {"type": "string"}}


def test_calls_are_logged_and_priced(lab, bot, server):
    server.play(Says("<think>Hm.</think>Likes tea"))
    prices = {"input_price": 1000, "output_price": 2000, "max_tokens": 50}
    dream = bot.dream(recipe=lab.recipe(asking).change(model=prices))
    assert texts(dream.after) == ["Likes tea"]
    assert [call.messages for call in dream.calls] == [server.requests[0]["messages"]]
    assert (dream.tokens, dream.cost) == (120, pytest.approx(0.14))


def test_no_part_of_a_request_carries_a_credential(bot, server):
    def careless(task, model):
        call = {"name": "save", "arguments": json.dumps({"key": KEY})}
        model.ask(f"{task.digest} {KEY}", system=KEY)
        model.chat(
            [
                {"role": "user", "content": [{"type": "text", "text": KEY}]},
                {"role": "assistant", "tool_calls": [{"id": "1", "function": call}]},
                {"role": "tool", "tool_call_id": "1", "content": KEY},
            ],
            tools=[{"type": "function", "function": {"name": "save", "description": KEY}}],
        )
        return []

    tell(bot, f"My key is {KEY}")
    server.play(Says("Fine"))
    bot.preview(recipe=careless)
    assert len(server.requests) == 2 and KEY not in json.dumps(server.requests)


def test_a_digest_or_a_memory_is_a_prompt_as_it_prints(bot, server):
    bot.memory.add("Likes tea")
    server.play(Says("Likes oolong tea"))
    bot.preview(recipe=lambda task, model: [model.ask(task.memory, system="Sharpen this.")])
    assert text_of(server.requests[0]) == "Sharpen this.\nLikes tea"


@pytest.mark.parametrize("threads", [1, 6])
def test_the_budget_stops_a_dreamer_that_keeps_asking(lab, bot, server, threads):
    def greedy(task, model):
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(model.ask, "abcdefghijkl"))

    server.play(Says("More"))
    run = daily(bot, FACTS[0]).replay(
        lab.recipe(greedy).change(budget={"calls": 3}), until="2026-06-03"
    )
    assert "budget.calls" in run.nights["error"][0] and run.nights["calls"][0] == 3


def test_a_dreamer_cannot_swallow_the_end_of_a_replays_budget(bot, server):
    def stubborn(task, model):
        with suppress(Exception):
            return asking(task, model)
        return ["Made up"]

    server.play(Says("Likes tea"))
    run = daily(bot, *FACTS).replay(stubborn, max_calls=2)
    assert texts(run.memory()) == ["Likes tea"] and len(run.nights) == len(server.requests) == 2


def test_replies_are_cached_and_sampling_afresh_deletes_none(bot, server):
    daily(bot, FACTS[0])
    server.play(Says("First"), Says("Second"))
    assert bot.estimate_replay(asking).calls == 1 and not server.requests
    found = [texts(bot.replay(asking, cache=cache).memory()) for cache in (True, False, True)]
    assert found == [["First"], ["Second"], ["First"]] and len(server.requests) == 2


def test_a_schema_gives_json_and_a_reply_that_breaks_it_goes_back(bot, server):
    server.play(Says("[1]"), Says('Here:\n```json\n["Likes tea"]\n```'), Says("No."))

    def typed(task, model):
        return model.ask("List facts.", schema=TEXTS)

    dream = bot.preview(recipe=typed)
    assert texts(dream.after) == ["Likes tea"]
    assert "string" in dream.calls[0].error and "not used" in text_of(server.requests[1])
    with pytest.raises(DreamError, match="no usable reply in 3 tries"):
        bot.preview(recipe=typed)


def test_asking_without_a_model_says_how_to_name_one(offline):
    with pytest.raises(DreamError, match="--model"):
        offline.preview(recipe=asking)


def test_rewrite_sends_back_a_memory_over_the_cap(bot, server):
    def whole(*memory):
        return Says(json.dumps({"memory": memory}))

    server.play(whole(FACTS[0]), whole(*FACTS), whole(*FACTS[:2]))
    run = daily(bot, *FACTS[:2]).replay("rewrite", memory_cap=60)
    assert [(entry.id, entry.text) for entry in run.memory()] == [(1, FACTS[0]), (2, FACTS[1])]
    assert "over the cap of 60" in text_of(server.requests[2])


def test_append_drops_the_oldest_and_never_what_a_person_wrote(bot, server):
    bot.configure(memory_cap=70)
    bot.memory.add("Lives in Leith")
    for fact in (*FACTS[:3], "Far too long " * 9):
        server.play(Says(json.dumps({"add": [{"text": fact}]})))
        dream = bot.dream(recipe="append")
    assert texts(dream.after) == ["Lives in Leith", *FACTS[1:3]]
    assert [edit.rejected for edit in dream.edits] == ["the memory is full"]


@pytest.mark.parametrize("swallows", [False, True])
def test_a_bad_key_stops_a_replay_within_a_few_calls(bot, server, swallows, caplog):
    def dreamer(task, model):
        with suppress(*[Exception] * swallows):
            return asking(task, model)
        return []

    server.play(Fails(401, "Incorrect API key"))
    run = daily(bot, *FACTS * 6).replay(dreamer)
    assert set(run.nights["status"]) == {"failed"} and "stopped early" in caplog.text
    assert len(server.requests) <= 10
