"""Whatever the conversation and the limits, a chain of compactions keeps its guarantees."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from dreamlab import Recipe
from dreamlab.compaction.compact import simulate
from dreamlab.models.gateway import Gateway
from dreamlab.records import Message, ToolCall
from tests.support.model_server import Fails, Says
from tests.support.turns import assert_acceptable, use_recipe
from tests.support.world import NOON

WORDS = ["tide", "gauge.", "Postgres", "déjà", "潮汐。", "\n", "```", "x" * 300, "why?", "👩‍👩‍👧"]


@st.composite
def limits(draw):
    most = draw(st.integers(8, 20))
    return {
        "policy": draw(st.sampled_from(["drop", "summarize"])),
        "max_messages": most,
        "keep_messages": draw(st.integers(1, most)),
        "max_tokens": draw(st.sampled_from([0, 0, 40, 400])),
        "summary_chars": draw(st.sampled_from([50, 200, 4000])),
    }


def conversation(chance, rounds):
    """Speech, system messages, and calls made together or one by one, answered in any order."""
    messages = []

    def add(role, **fields):
        number = len(messages) + 1
        text = " ".join([f"m{number}m", *chance.choices(WORDS, k=chance.randrange(6))]).strip()
        messages.append(Message(role, text, NOON, id=number, **fields))

    for _ in range(rounds):
        add(chance.choice(["user", "user", "assistant", "assistant", "system"]))
        calls = [ToolCall(f"c{len(messages)}-{n}", "f", "{}") for n in range(chance.randrange(4))]
        for together in chance.choice([[calls], [[call] for call in calls]]) if calls else ():
            add("assistant", tool_calls=tuple(together))
        if calls and chance.random() < 0.3:
            add("user")
        for call in chance.sample(calls, len(calls)):
            if chance.random() < 0.9:
                add("tool", tool_call_id=call.id)
    return messages


@settings(max_examples=300)
@given(st.integers(), limits())
def test_no_result_is_orphaned_no_message_lost_and_no_summary_past_its_bound(seed, chosen):
    recipe = Recipe.load().change(model="builtin", compaction=chosen)
    messages = conversation(random.Random(seed), 30)
    trial = simulate(messages, "ada", recipe.compaction, Gateway(recipe.model, recipe.budget))

    turns = [message for message in messages if message.role != "system"]
    called_at = {call.id: message.id for message in turns for call in message.tool_calls}
    gone = 0
    for step in trial.compactions:
        gone += step.messages
        assert step.messages and step.through == turns[gone - 1].id
        assert all(called_at[m.tool_call_id] > step.through for m in turns[gone:] if m.tool_call_id)
        assert len(step.summary) <= chosen["summary_chars"]
        assert bool(step.summary) == (chosen["policy"] == "summarize")
    assert trial.compactions
    assert list(trial.context.messages) == [m for m in messages if m not in turns[:gone]]
    assert len(turns) - gone >= chosen["keep_messages"]


@pytest.mark.parametrize("seed", range(3))
def test_through_the_store_and_a_fickle_model_each_message_is_summarised_once_or_stays(
    lab, bot, server, seed
):
    chance, summarised = random.Random(seed), []

    def summarise(request):
        if chance.random() < 0.3:
            return chance.choice([Fails(400), Says(""), Says("Half", "length")])
        summary = " ".join(["So far."] * chance.randrange(1, 20))
        if len(summary) <= 80:
            summarised.extend(json.loads(request["messages"][1]["content"])["messages"])
        return Says(summary)

    server.play(summarise)
    use_recipe(lab, bot, compaction={"max_messages": 8, "keep_messages": 2, "summary_chars": 80})
    chat, messages = bot.conversation("chain"), conversation(chance, 10)
    for message in messages:
        calls = [call.as_json() for call in message.tool_calls]
        chat.append(message.role, message.text, tool_calls=calls, tool_call_id=message.tool_call_id)
    assert_acceptable(context := chat.context())

    seen = json.dumps([summarised, context])
    assert [seen.count(f'"m{message.id}m') for message in messages] == [1] * len(messages)
    assert [replace(m, id=0) for m in chat.messages()] == [replace(m, id=0) for m in messages]
    assert 0 < max(map(len, lab.frames.summaries().text)) <= 80
