"""No reply is paid for twice."""

import itertools
import threading

import pytest

from dreamlab.errors import BusyError, InputError
from tests.support.model_server import Fails, Says, Waits, calls, edits, text_of
from tests.support.replays import FACTS, daily, day_read, echo, echo_but, rows, texts
from tests.support.world import python


@pytest.fixture
def bot(bot, server):
    server.play(echo)
    return daily(bot, *FACTS)


@pytest.fixture
def tools(lab):
    return lab.recipe().change(reply={"protocol": "tools"})


def add_then_end(request):
    if request["messages"][-1]["role"] == "tool":
        return calls("memory", {"action": "done", "text": "Done."})
    return calls("memory", {"action": "add", "text": FACTS[day_read(request) - 1]})


def test_an_unchanged_rerun_makes_no_call_and_a_longer_history_pays_for_its_new_nights(
    bot, server, clock
):
    server.play(echo, Says("Sorry!"), echo)
    first = bot.replay()
    server.requests.clear()
    clock.advance(days=9)
    again = bot.replay(max_calls=0)
    assert server.requests == [] and again.status == "complete"
    assert rows(again.nights, "status", "calls") == rows(first.nights, "status", "calls")
    assert again.memory() == first.memory() and not again.nights["paid_calls"].any()
    assert list(daily(bot, *FACTS, "Rides a tandem").replay().nights["paid_calls"]) == [0] * 4 + [1]


def test_a_night_that_got_no_reply_is_asked_for_again(bot, server):
    server.play(echo_but({4: Fails(400), 5: Fails(400)}))
    assert texts(bot.replay().memory()) == FACTS[:3]
    server.play(echo)
    assert list(bot.replay().nights["paid_calls"]) == [0, 0, 0, 1]


def test_an_unusable_reply_is_not_served_again(bot, server):
    server.play(echo_but({4: Says("Sorry!"), 5: Says("Sorry!")}))
    assert texts(bot.replay().memory()) == FACTS[:3]
    server.play(echo)
    assert texts(bot.replay().memory()) == FACTS


def test_without_the_cache_a_replay_samples_afresh_and_deletes_nothing(bot, server):
    first = bot.replay()
    server.play(edits("Something else"))
    assert texts(bot.replay(cache=False).memory()) == ["Something else"]
    assert bot.replay(max_calls=0).memory() == first.memory() and len(server.requests) == 8


def test_a_repair_that_repeats_its_request_gets_a_new_reply_under_any_budget(bot, server):
    server.play(Says("Sorry!"), Says("Sorry!"), echo)
    for limit in (1, 1, 1, 3):
        run = bot.replay(max_calls=limit)
    assert server.requests[1] == server.requests[2] and len(server.requests) == 6
    assert rows(run.nights, "status", "calls")[0] == ("complete", 3)


def test_repeats_are_sampled_apart_and_each_is_cached(bot, server):
    numbers = itertools.count()
    server.play(lambda _: edits(f"Sample {next(numbers)}"))
    single, double = bot.replay(), bot.replay(repeats=2)
    assert len(server.requests) == 8 and server.requests[0] == server.requests[4]
    assert single.memory() == double.memory(repeat=1) != double.memory(repeat=2)
    assert bot.replay(repeats=2, max_calls=0).memory(repeat=2) == double.memory(repeat=2)


def test_two_identical_recipes_pay_once(bot, server, tools):
    server.play(add_then_end)
    assert bot.estimate_replay({"a": tools, "b": tools}).calls == 8
    run = bot.replay({"a": tools, "b": tools})
    assert len(server.requests) == run.nights["paid_calls"].sum() == 8
    assert texts(run.memory("a")) == texts(run.memory("b")) == FACTS


def test_another_model_or_temperature_has_replies_of_its_own(lab, bot, server):
    bot.replay()
    warm = lab.recipe().change(model={"temperature": 0.7})
    assert bot.estimate_replay(warm).calls == 4
    assert bot.estimate_replay(model="openai/other", api_base=server.url).calls == 4
    assert bot.estimate_replay(api_base=f"{server.url}/v2").calls == 4


def test_a_fork_pays_only_from_its_night(bot, server):
    trunk = bot.replay()
    server.requests.clear()
    server.play(edits())
    fork = trunk.fork(3, prompt="Be brisk.", name="brisk")
    assert [day_read(r) for r in server.requests if "Be brisk." in text_of(r)] == [3, 4]
    assert texts(fork.memory("hexbot")) == FACTS and texts(fork.memory("brisk")) == FACTS[:2]
    twig = fork.fork(4, of="brisk", prompt="Be calm.")
    assert len(server.requests) == 3 and list(twig.recipes) == ["brisk", "brisk from night 4"]
    for night, change in [(5, {"prompt": "x"}), ("2", {"prompt": "x"}), (2, {})]:
        with pytest.raises(InputError):
            trunk.fork(night, **change)


def test_a_cancelled_replay_keeps_its_nights_and_resumes(lab, bot, server):
    cancel = threading.Event()
    server.play(echo, echo, Waits(arrived=cancel), echo)
    stopped = bot.replay(cancel=cancel)
    assert (stopped.status, len(stopped.nights)) == ("stopped", 2)
    assert "scored only as far" in repr(scores := stopped.score(FACTS))
    assert rows(scores.leaderboard, "recipe", "held", "facts")[0] == ("hexbot", 2, 2)
    assert list(bot.replay().nights["paid_calls"]) == [0, 0, 1, 1]


def test_a_kill_loses_only_the_replies_that_were_under_way(lab, bot, server):
    server.play(*[echo] * 40, last := Waits(), echo)
    script = "import sys, dreamlab; dreamlab.Lab(sys.argv[1]).bot()"
    with python(f"{script}.replay(repeats=20, concurrency=4)", lab.home) as process:
        try:
            assert last.arrived.wait(120)
        finally:
            process.kill()
    assert 1 <= len(server.requests) - bot.estimate_replay(repeats=20).cached_calls <= 4


def test_a_killed_replay_resumes_in_the_middle_of_a_dream(lab, bot, server, tools):
    tools.save(lab.home / "recipes" / "tools.toml")
    server.play(*[add_then_end] * 3, stuck := Waits(), add_then_end)
    script = "import sys, dreamlab; dreamlab.Lab(sys.argv[1]).bot().replay('tools')"
    with python(script, lab.home) as process:
        try:
            assert stuck.arrived.wait(120)
            assert lab.experiment(1).status == "running"
            with pytest.raises(BusyError):
                lab.experiment(1).delete()
        finally:
            process.kill()
    assert lab.experiment(1).status == "interrupted"
    with next((lab.home / "cache").iterdir()).open("a") as file:
        file.write('\n["a line that the kill tore", {"te')
    run = bot.replay("tools")
    assert list(run.nights["paid_calls"]) == [0, 1, 2, 2] and texts(run.memory()) == FACTS
    assert bot.estimate_replay("tools").calls == 0
