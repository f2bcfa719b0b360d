import pytest

from dreamlab import DreamError, Recipe
from dreamlab.models.catalogue import look_up
from dreamlab.models.gateway import request_tokens
from dreamlab.models.provider import load_litellm
from tests.support.model_server import Fails, Says, edits
from tests.support.world import free_port, tell

RECIPE = Recipe.load()
PRICED = RECIPE.change(model={"input_price": 1000, "output_price": 2000, "max_tokens": 50})


def test_retry_after_is_honoured(bot, server):
    server.play(Fails(429, headers={"Retry-After": "0.25"}), edits())
    steps = []
    dream = bot.dream(progress=steps.append)
    assert any(step.startswith("Trying again in 0.25 s") for step in steps)
    assert [bool(call.error) for call in dream.calls] == [True, False]


def test_a_wait_of_an_hour_is_left_to_the_next_dream(bot, server):
    server.play(Fails(429, headers={"Retry-After": "3600"}))
    with pytest.raises(DreamError, match="rate limit"):
        bot.dream()
    assert len(server.requests) == 1


def test_cost_comes_from_the_recipe_or_litellm_and_is_otherwise_unknown(bot, server):
    assert bot.dream().cost is None
    assert bot.dream(recipe=PRICED).cost == pytest.approx(0.14)
    listed = load_litellm().model_cost["gpt-4o-mini"]
    price = 100 * listed["input_cost_per_token"] + 20 * listed["output_cost_per_token"]
    assert bot.dream(model="openai/gpt-4o-mini", api_base=server.url).cost == pytest.approx(price)


@pytest.mark.parametrize(
    ("budget", "requests"), [({"calls": 2}, 2), ({"tokens": 500}, 0), ({"cost": 0.5}, 0)]
)
def test_a_call_that_could_pass_the_budget_is_not_made(bot, server, budget, requests):
    server.play(Says("garbage"))
    with pytest.raises(DreamError, match=f"budget.{next(iter(budget))}"):
        bot.dream(recipe=PRICED.change(budget=budget))
    assert len(server.requests) == requests


@pytest.mark.parametrize("text", ["plain words ", "語", "😀", "0123456789"])
def test_the_digest_is_fitted_to_the_context(bot, server, text):
    for _ in range(3):
        tell(bot, text * 3000)
    dream = bot.dream(recipe=RECIPE.change(model={"context_tokens": 4000}))
    (request,) = server.requests
    assert 2000 < request_tokens(request["messages"]) <= 4000 - request["max_tokens"]
    assert dream.digests[0].left_out["digest full"] == 3


def test_ollama_is_told_its_context_and_given_no_more(bot, server):
    tell(bot, "word " * 9000)
    bot.dream(model="ollama/small", api_base=server.url)
    (request,) = server.requests
    options = request["options"]
    assert options["num_ctx"] == server.ollama_context
    assert request_tokens(request["messages"]) + options["num_predict"] <= options["num_ctx"]
    assert request["format"]["properties"]["edits"]["maxItems"] == 40


def test_a_context_too_small_for_the_prompt_is_said_so(bot):
    with pytest.raises(DreamError, match="no room for a digest"):
        bot.dream(recipe=RECIPE.change(model={"context_tokens": 500}))


@pytest.mark.parametrize(
    "model", ["anthropic/claude-sonnet-4-5", "gpt-4o", "gemini/gemini-2.5-pro"]
)
def test_the_catalogue_agrees_with_litellm(model):
    listed = load_litellm().get_model_info(model)
    info = look_up(RECIPE.change(model=model).model)
    assert info.context == listed["max_input_tokens"]
    assert info.output_price == listed["output_cost_per_token"]


@pytest.mark.parametrize(
    ("model", "served", "advice"),
    [
        ("anthropic/claude-sonnet-4-5", False, "set ANTHROPIC_API_KEY"),
        ("no-such-model", False, "provider/name"),
        ("openai/local", True, "Cannot connect to http://127.0.0.1"),
        ("ollama_chat/local", True, "ollama serve"),
    ],
)
def test_a_missing_key_an_unknown_model_or_a_dead_server_gets_one_sentence(
    bot, model, served, advice
):
    dead = f"http://127.0.0.1:{free_port()}" if served else None
    with pytest.raises(DreamError, match=advice) as failure:
        bot.dream(model=model, api_base=dead, recipe=RECIPE.change(model={"retries": 0}))
    assert ". " not in str(failure.value)
    assert "\n" not in str(failure.value)


def test_azure_without_a_key_is_not_tried_again(bot, server):
    with pytest.raises(DreamError, match="check the key"):
        bot.dream(model="azure/mine", api_base=server.url)
    assert len(bot.dreams()[0].calls) == 1


def test_a_key_that_the_provider_echoes_is_not_logged(lab, bot, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "plain-looking-value")
    server.play(Says(f"You sent {key}"), Fails(401, f"Wrong key: {key}"))
    with pytest.raises(DreamError, match="check the key") as failure:
        bot.dream()
    assert key not in str(failure.value) + lab.frames.model_calls().to_csv()
