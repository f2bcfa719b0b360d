"""All the requests of a replay slow down together when a server asks them to."""

import threading
import time

import pytest
from click.testing import CliRunner

from dreamlab.cli import cli
from tests.support.model_server import Fails
from tests.support.replays import FACTS, daily, echo


@pytest.fixture
def refusals(bot, server):
    """Of a server that takes two requests at once, and holds the first until it has refused one."""
    places, refusals = threading.Semaphore(2), []
    was_full = threading.Event()

    def two_at_once(request):
        if not places.acquire(blocking=False):
            refusals.append(request)
            was_full.set()
            return Fails(429)
        was_full.wait(30)
        time.sleep(0.02)
        places.release()
        return echo(request)

    server.play(two_at_once)
    daily(bot, *FACTS)
    return refusals


def test_a_server_that_takes_two_at_once_costs_no_night_and_is_seldom_asked_for_more(
    lab, bot, refusals
):
    plain = lab.recipe().change(model={"retries": 0})
    recipes = {name: plain.change(prompt=f"{name} {plain.prompt}") for name in "abcd"}
    assert list(bot.replay(recipes).nights["status"]) == ["complete"] * 16
    assert 1 <= len(refusals) <= 3


def test_the_flag_sets_how_many_requests_are_out_at_once(lab, bot, server):
    both, asking, counts = threading.Barrier(2), set(), []

    def in_pairs(request):
        asking.add(id(request))
        counts.append(len(asking))
        both.wait(60)
        time.sleep(0.05)
        asking.remove(id(request))
        return echo(request)

    server.play(in_pairs)
    daily(bot, FACTS[0])
    arguments = ["--home", str(lab.home), "replay", "--repeats", "6", "--concurrency", "2"]
    assert CliRunner().invoke(cli, arguments).exit_code == 0
    assert (len(counts), max(counts)) == (6, 2)
