import pytest

from tests.support.model_server import edits
from tests.support.replays import daily, echo_but, rows, texts

FACTS = ["Tea", "Cats", "Leeds", "Jazz", "Rust", "Chess", "Bees", "Porto"]


def drop(count):
    return edits({"op": "remove", "ids": list(range(1, count + 1))})


def test_a_drain_is_flagged_as_a_live_bot_would_hold_it(bot, server):
    daily(bot, FACTS, "Hm", "Hm?", "Hm!")
    server.play(echo_but({2: drop(3), 3: drop(2), 4: drop(1)}))
    assert list(bot.replay().nights["status"]) == ["complete", "complete", "flagged", "complete"]


def test_a_replay_that_obeys_the_guard_keeps_the_memory_and_reads_the_window_again(bot, server):
    daily(bot, FACTS, "Canoes", "Opera")
    server.play(echo_but({2: drop(8)}))
    free, guarded = bot.replay(), bot.replay(guard=True)
    assert texts(free.memory()) == ["Opera"]
    assert texts(guarded.memory()) == [*FACTS, "Canoes", "Opera"]
    nights = rows(guarded.nights, "status", "entries")
    assert nights == [("complete", 8), ("held", 8), ("complete", 10)]
    board = guarded.score(["Tea"], baselines=False).leaderboard
    assert rows(board, "held", "flagged") == [(1, 1)]


@pytest.mark.parametrize("trigger", [{}, {"kind": "activity", "min_hours": 0}])
def test_a_dreamer_that_is_always_held_is_not_asked_for_ever(lab, bot, server, trigger):
    bot.memory.set("\n".join(FACTS))
    daily(bot, "Canoes", "Opera")
    server.play(drop(8))
    recipe = lab.recipe("hexbot").change(trigger=trigger | {"min_conversations": 1})
    assert list(bot.replay(recipe, version=1, guard=True).nights["status"]) == ["held"] * 2
