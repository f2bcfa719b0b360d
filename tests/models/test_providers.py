"""The requests that each provider gets, and what is made of its replies."""

import json

import pytest

from dreamlab import Recipe
from dreamlab.errors import ModelError
from dreamlab.models.catalogue import look_up
from dreamlab.models.provider import load_litellm
from tests.support.model_server import Says, calls, define, edits
from tests.support.wire_openai import OPENROUTER_COST
from tests.support.wire_providers import (
    CLAUDE,
    GEMINI,
    GPT,
    OLDER,
    OLLAMA,
    RESPONSES,
    ROUTED,
    ROUTES,
)
from tests.support.wire_server import CACHED, INPUT, OUTPUT
from tests.support.world import lines

ADD = {"action": "add", "text": "Uses uv"}
DONE = calls("memory", {"action": "done", "text": "Tidied."})
TOOLS = {"protocol": "tools"}


def two_calls_and_a_remark():
    step = calls("memory", ADD, ADD | {"text": "Avoids pip"})
    step.content = "Noting that."
    return step


@pytest.mark.parametrize("model", ROUTES + OLDER)
def test_a_json_dream_and_its_repair_are_accepted(meet, model):
    bot, server, recipe = meet(model, Says("No JSON."), edits("Uses uv"), temperature=0)
    dream = bot.dream(recipe=recipe.change(reply={"summary_chars": 2000}))
    assert (lines(bot), server.refused) == (["Uses uv [2026-06]"], [])
    assert '"enum": ["add", "replace", "confirm", "remove"]' in json.dumps(server.requests[0])
    assert [(c.input_tokens, c.output_tokens) for c in dream.calls] == [(INPUT, OUTPUT)] * 2


@pytest.mark.parametrize("model", ROUTES)
def test_only_claude_gets_its_system_message_marked_for_caching(meet, model):
    bot, server, recipe = meet(model, edits("Uses uv"))
    bot.dream(recipe=recipe)
    (request,) = server.requests
    assert json.dumps(request).count("cache_control") == ("claude" in model)
    assert "cache_control" not in json.dumps(request.get("messages", [""])[-1])


@pytest.mark.parametrize("model", ROUTES + OLDER)
def test_a_tools_dream_is_accepted(meet, model):
    steps = Says("Let me see."), two_calls_and_a_remark(), DONE
    bot, server, recipe = meet(model, *steps, temperature=0)
    dream = bot.dream(recipe=recipe.change(reply=TOOLS))
    assert lines(bot) == ["Uses uv [2026-06]", "Avoids pip [2026-06]"]
    assert (dream.summary, server.refused) == ("Tidied.", [])


@pytest.mark.parametrize("model", [CLAUDE, RESPONSES, GEMINI, ROUTED, OLLAMA])
def test_reasoning_goes_back_with_the_tool_calls(meet, model):
    bot, server, recipe = meet(model, two_calls_and_a_remark(), calls("memory", ADD), DONE)
    bot.dream(recipe=recipe.change(reply=TOOLS))
    last = json.dumps(server.requests[-1])
    assert [last.count(signature) for signature in server.signatures] == [1, 1, 0]


@pytest.mark.parametrize("model", ROUTES + OLDER)
def test_two_turns_of_chat_are_accepted(meet, model):
    bot, server, _ = meet(model, two_calls_and_a_remark(), Says("Saved."), Says("uv."))
    chat = bot.conversation("support")
    assert chat.reply("We use uv.") == "Noting that.\n\nSaved."
    first = next(iter(server.signatures), "")
    assert first in json.dumps(server.requests[-1])
    assert chat.reply("What do we use?") == "uv."
    assert (len(lines(bot)), server.refused) == (2, [])


@pytest.mark.parametrize(("model", "path"), [(GPT, "/chat/completions"), (RESPONSES, "/responses")])
def test_openai_gets_a_strict_schema_and_a_tool_with_optional_arguments(meet, model, path):
    nulls = dict.fromkeys(["ids", "sources", "kind", "reason"])
    bot, server, recipe = meet(model, edits({"op": "add", "text": "Uses uv"} | nulls), DONE)
    bot.dream(recipe=recipe)
    bot.dream(recipe=recipe.change(reply=TOOLS))
    with_schema, with_tool = map(json.dumps, server.requests)
    assert '"strict": true' in with_schema
    assert '"strict": false' in with_tool
    assert (lines(bot), set(server.paths)) == (["Uses uv [2026-06]"], {path})


def test_an_openai_model_newer_than_litellm_gets_the_newer_token_limit(meet):
    bot, server, recipe = meet("openai/gpt-9", edits())
    bot.dream(recipe=recipe)
    assert server.requests[0]["max_completion_tokens"] == recipe.model.max_tokens


@pytest.mark.parametrize(
    ("model", "definition", "limit"),
    [
        ("azure/my-deployment", {}, "max_completion_tokens"),
        ("azure/o4-mini", {}, "max_completion_tokens"),
        ("azure/my-deployment", {"api_version": "2024-06-01"}, "max_tokens"),
        ("azure/my-deployment", {"base_model": "azure/gpt-5.4"}, "max_completion_tokens"),
    ],
)
def test_an_azure_deployment_gets_the_token_limit_that_it_takes(
    lab, bot, server, monkeypatch, model, definition, limit
):
    monkeypatch.setenv("AZURE_API_KEY", "plain-looking-value")
    define(lab, work={"model": model, "api_base": server.url} | definition)
    bot.dream(model="work")
    assert {"max_tokens", "max_completion_tokens"} & set(server.requests[0]) == {limit}


@pytest.mark.parametrize(
    ("model", "form"),
    [
        ("deepseek/deepseek-v4-flash", {"type": "json_object"}),
        ("deepseek/unlisted", {"type": "json_object"}),
        ("openai/deepseek-v4-flash", None),
    ],
)
def test_deepseek_is_sent_no_schema(bot, server, model, form):
    bot.dream(model=model, api_base=server.url)
    assert server.requests[0].get("response_format") == form


@pytest.mark.parametrize("model", ["openai/gpt-9", "anthropic/claude-unlisted-9"])
def test_the_cost_of_an_unlisted_model_is_unknown(meet, model):
    bot, _, _ = meet(model, edits())
    assert bot.dream().cost is None


def test_a_model_that_openrouter_says_is_free_costs_nothing(meet):
    bot, _, _ = meet("openrouter/someone/unlisted:free", edits())
    assert bot.dream().cost == 0


def test_ollama_is_reached_at_its_openai_address_too(meet):
    bot, server, _ = meet(OLLAMA, edits())
    bot.dream(model=OLLAMA, api_base=f"{server.url}/v1/")
    assert server.paths == ["/api/show", "/api/chat"]


@pytest.mark.parametrize("model", [OLLAMA, "openai/local"])
@pytest.mark.parametrize(
    "thoughts",
    ["<think>Say {x}?</think>", "\n<think>\n{\n</think>\n\n", "Say {x}?\n</think>\n\n", ""],
)
def test_thoughts_in_the_text_are_no_part_of_a_reply(meet, model, thoughts):
    fact = "Strips </think> from logs"
    bot, _, _ = meet(model, Says(thoughts + edits(fact).content), Says(f"{thoughts}Hello."))
    bot.dream()
    assert lines(bot) == [f"{fact} [2026-06]"]
    assert bot.conversation("support").reply("Hi.").strip() == "Hello."


def test_thoughts_that_never_end_are_no_reply(meet):
    bot, _, _ = meet("openai/local", Says("<think>They greet me, so"))
    with pytest.raises(ModelError, match="empty"):
        bot.conversation("support").reply("Hi.")


@pytest.mark.parametrize("model", [CLAUDE, GPT, GEMINI, "anthropic/claude-sonnet-latest"])
def test_cached_tokens_cost_less_and_reasoning_is_paid_for(meet, model):
    bot, _, _ = meet(model, edits())
    listed = load_litellm().get_model_info(model)
    assert bot.dream().cost == pytest.approx(
        (INPUT - CACHED) * listed["input_cost_per_token"]
        + CACHED * listed["cache_read_input_token_cost"]
        + OUTPUT * listed["output_cost_per_token"]
    )


@pytest.mark.parametrize("model", [ROUTED, "openrouter/someone/unlisted"])
def test_openrouter_reports_its_own_cost(meet, model):
    bot, _, _ = meet(model, edits())
    assert bot.dream().cost == OPENROUTER_COST


@pytest.mark.parametrize(
    ("model", "listed_as"),
    [
        ("openrouter/anthropic/claude-sonnet-4.5", "claude-sonnet-4-5"),
        ("openrouter/openai/gpt-4.1", "gpt-4.1"),
        (ROUTED, GEMINI),
        ("bedrock/converse/us.anthropic.claude-sonnet-5-5", "us.anthropic.claude-sonnet-5-5"),
        ("bedrock/invoke/us-west-2/anthropic.claude-sonnet-5-5", "anthropic.claude-sonnet-5-5"),
        ("openai/responses/gpt-5.4", "gpt-5.4"),
        ("azure/responses/gpt-5.4", "azure/gpt-5.4"),
        ("azure/o_series/o3", "azure/o3"),
        ("anthropic/claude-sonnet-latest", "claude-sonnet-latest"),
    ],
)
def test_a_routed_or_aliased_model_has_a_context_and_a_price(model, listed_as):
    listed = load_litellm().get_model_info(listed_as)
    info = look_up(Recipe.load().change(model=model).model)
    assert info.context == listed["max_input_tokens"]
    assert info.input_price == listed["input_cost_per_token"]
