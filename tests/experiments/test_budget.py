"""The estimate, and the budget that is never passed."""

import itertools

import pytest

from dreamlab.models import gateway
from tests.support.model_server import Fails, Says, Waits
from tests.support.replays import FACTS, daily, echo, texts

# What the scripted server reports for every reply, at the prices below.
TOKENS, COST = 120, 0.12
PRICED = {"input_price": 1000, "output_price": 1000, "max_tokens": 30}
TERSE = {"prompt": "", "input": "<digest>\n{{ digest }}\n</digest> {{ memory }}"}


@pytest.fixture
def bot(bot, server, monkeypatch):
    monkeypatch.setattr(gateway, "FIRST_BACKOFF", 0)
    server.play(echo)
    return daily(bot, *FACTS)


@pytest.fixture
def priced(lab):
    return lab.recipe().change(model=PRICED, **TERSE)


@pytest.mark.parametrize(
    "limit",
    [{"max_calls": n} for n in (0, 1, 2, 7, 16)] + [{"max_tokens": 1000}, {"max_cost": 1.0}],
    ids=str,
)
def test_parallel_arms_with_retries_and_repairs_stay_within_the_budget(bot, server, priced, limit):
    steps, billed = itertools.cycle([Fails(500), Says("Sorry!"), None]), []

    def troubled(request):
        step = next(steps) or echo(request)
        billed.append(not isinstance(step, Fails))
        return step

    server.play(troubled)
    run = bot.replay(priced, repeats=4, **limit)
    ((name, most),) = limit.items()
    each = {"max_calls": 1, "max_tokens": TOKENS, "max_cost": COST}[name]
    spent = each * (len(billed) if name == "max_calls" else sum(billed))
    assert most - 2 * each < spent <= most
    assert run.status == "stopped" and f"higher {name}" in run.error


def test_a_budget_of_exactly_the_estimate_is_enough(bot, server):
    guess = bot.estimate_replay(repeats=3)
    assert server.requests == [] and (guess.nights, guess.calls, guess.cost) == (12, 12, None)
    assert "unknown price" in repr(guess)
    assert bot.replay(repeats=3, max_calls=guess.calls).status == "complete"
    after = bot.estimate_replay(repeats=3)
    assert (after.calls, after.cached_calls) == (0, 12)


def test_the_estimate_is_near_what_is_then_sent(lab, server):
    lab.load_sample()
    ada, prices = lab.bot("juniper"), {"input_price": 3, "output_price": 15}
    recipe = lab.recipe().change(model=prices | {"name": "openai/x", "api_base": server.url})
    guess = ada.estimate_replay(recipe)
    server.play(
        lambda _: Says(f'{{"edits": [{{"op": "add", "text": "{len(server.requests)} {FACTS}"}}]}}')
    )
    ada.replay(recipe)
    sent = sum(gateway.request_tokens(request["messages"]) for request in server.requests)
    assert guess.calls == len(server.requests) > 10
    assert sent <= guess.input_tokens <= 1.6 * sent
    assert guess.cost == pytest.approx((3 * guess.input_tokens + 15 * guess.output_tokens) / 1e6)
    assert guess.most_cost > guess.cost


def test_without_a_budget_ten_dollars_is_the_limit(lab, bot, server):
    dear = lab.recipe().change(model={"input_price": 0, "output_price": 2e5, "max_tokens": 20})
    run = bot.replay(dear.change(budget={"cost": 100}))
    assert len(server.requests) == 2 and "budget of 10 for cost" in run.error
    assert run.nights["paid_cost"].sum() == pytest.approx(8)


def test_a_call_that_timed_out_counts_as_if_it_had_been_billed(bot, server, priced):
    bot.replay(priced, until="2026-06-02")
    server.play(Waits())
    run = bot.replay(priced.change(model={"timeout": 0.05}), max_tokens=400)
    assert run.status == "stopped" and 1 <= run.nights["paid_calls"].sum() <= 3


def test_a_model_that_fails_every_call_stops_the_replay(bot, server, priced):
    daily(bot, *FACTS, "Five", "Six", "Seven")
    server.play(Fails(503))
    run = bot.replay(priced)
    assert run.status == "stopped" and "failed 3 times in a row" in run.error
    assert list(run.nights["paid_calls"]) == [3] * 7 and set(run.nights["status"]) == {"failed"}
    assert list(run.score(baselines=False).leaderboard["cost"]) == [0]


def test_a_retry_mends_a_night_and_the_cost_is_added_up(bot, server, priced):
    server.play(Fails(429), Fails(500), echo)
    run = bot.replay(priced)
    assert texts(run.memory()) == FACTS and list(run.nights["calls"]) == [3, 1, 1, 1]
    assert run.score(baselines=False).leaderboard["cost"][0] == pytest.approx(4 * COST)
