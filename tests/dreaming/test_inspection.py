import pytest

from dreamlab.dreaming.inspection import cut_part, inspect, window_of
from dreamlab.dreaming.planning import DreamOptions
from tests.support.world import NOON, tell


def inspected(bot, **order):
    return inspect(bot._runtime, bot._id, DreamOptions(**order))


@pytest.mark.parametrize("characters", [100, 137, 260, 12_000])
def test_the_cut_part_and_the_kept_part_make_up_the_conversation(lab, bot, characters):
    texts = [f"Message {number}: {'ha' * 30}" for number in range(6)]
    tell(bot, *texts)
    seen = inspected(bot, recipe=lab.recipe().change(digest={"conversation_chars": characters}))
    (kept,), (talk,) = seen.digests[0].transcripts, seen.conversations
    cut = cut_part(bot._runtime, bot._id, seen.plan, talk, kept)
    assert "".join(message.text for message in (*cut, *kept.messages)) == "".join(texts)
    assert bool(cut) == kept.cut


def test_the_cut_part_is_masked_like_the_rest(bot):
    key = "sk-" + "a1B2" * 12
    tell(bot, f"My key is {key}", name="secret")
    seen = inspected(bot, exclude=("secret",))
    (message,) = cut_part(bot._runtime, bot._id, seen.plan, seen.conversations[0], None)
    assert message.text.startswith("My key is") and key not in message.text


def test_inspecting_calls_no_model_and_logs_nothing(bot, server):
    tell(bot, "I use uv.")
    (request,) = inspected(bot).requests
    assert "I use uv." in request.body["messages"][-1]["content"] and request.most_cost is None
    assert not server.requests and not bot.dreams()
    assert inspected(bot, model="builtin").requests == []


def test_cost_runs_from_the_request_alone_to_the_longest_reply(lab, bot):
    priced = lab.recipe().change(model={"input_price": 2, "output_price": 10, "max_tokens": 1000})
    (request,) = inspected(bot, recipe=priced).requests
    assert request.least_cost == pytest.approx(request.tokens * 2e-6)
    assert request.most_cost == pytest.approx(request.least_cost + 0.01)


@pytest.mark.parametrize("order", [{}, {"since": NOON.replace(day=1)}, {"again": 1}])
def test_the_window_alone_is_that_of_the_plan(bot, clock, order):
    tell(bot, "I use uv.")
    bot.dream(model="builtin")
    clock.advance(days=1)
    assert (
        window_of(bot._runtime, bot._id, DreamOptions(**order))
        == inspected(bot, **order).plan.window
    )
