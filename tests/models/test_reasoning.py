"""Room for reasoning, and the answer among reasoning and remarks."""

import pytest

from dreamlab import DreamError
from dreamlab.models.replies import bare_summary, without_reasoning
from tests.support.model_server import Says, edits
from tests.support.wire_providers import CLAUDE, GEMINI, GPT, RESPONSES, ROUTED
from tests.support.world import lines

TEA = edits("Prefers tea").content
NOTHING = '{"edits": []}'


def limits(server):
    return [r.get("max_tokens") or r["max_completion_tokens"] for r in server.requests]


@pytest.mark.parametrize(
    ("settings", "limit"),
    [
        ({}, 32_000),
        ({"reasoning_tokens": 1000}, 9000),
        ({"reasoning_tokens": 0}, 8000),
        ({"max_tokens": 500}, 500),
        ({"max_tokens": 120_000}, 128_000),
    ],
)
def test_a_model_that_reasons_has_room_for_it(meet, settings, limit):
    bot, server, recipe = meet(CLAUDE, edits(), **settings)
    bot.dream(recipe=recipe)
    assert limits(server) == [limit]


def test_the_room_shrinks_to_what_the_budget_has_left(meet):
    bot, server, recipe = meet(GPT, Says(None, "length"), input_price=0, output_price=250)
    with pytest.raises(DreamError, match="raise the recipe's budget"):
        bot.dream(recipe=recipe)
    assert limits(server) == [12_000]


@pytest.mark.parametrize("model", [CLAUDE, GPT, RESPONSES, GEMINI, ROUTED])
@pytest.mark.parametrize("protocol", ["json", "tools"])
def test_a_reply_that_went_on_reasoning_is_paid_for_once(meet, model, protocol):
    bot, server, recipe = meet(model, Says(None, "length"))
    with pytest.raises(DreamError, match=r"still reasoning.* was [\d,]+: raise"):
        bot.dream(recipe=recipe.change(reply={"protocol": protocol}))
    assert (len(server.requests), server.refused) == (1, [])


@pytest.mark.parametrize(
    "cut", [None, "<think>So far", "So far, with no tag", f"<think>{'Hm. ' * 50}</think>{{"]
)
def test_a_model_that_turns_out_to_reason_is_asked_again_with_room(bot, server, cut):
    server.play(Says(cut, "length"), Says(TEA))
    dream = bot.dream()
    assert limits(server) == [8000, 32_000]
    assert server.requests[0]["messages"] == server.requests[1]["messages"]
    assert [bool(call.error) for call in dream.calls] == [True, False]


def test_a_chat_and_a_replay_are_asked_again_with_room_too(bot, server, clock):
    server.play(Says(None, "length"), Says("Hello."), Says(None, "length"), Says(TEA))
    assert bot.conversation("support").reply("Hi.") == "Hello."
    clock.advance(days=1)
    assert bot.replay().status == "complete"
    assert limits(server) == [8000, 32_000] * 2


def test_the_room_ends_with_the_context(bot, server):
    server.play(Says("", "length"))
    with pytest.raises(DreamError, match="larger context"):
        bot.dream(model="ollama_chat/small", api_base=server.url)
    first, second = (request["options"]["num_predict"] for request in server.requests)
    assert first < second < server.ollama_context


@pytest.mark.parametrize(
    "text",
    [
        "Hm.</think>Tea.",
        "Hm. </think> Tea.",
        'They said "no\n</think>\n\nTea.',
        "It ends with `</think>`, so.</think>Tea.",
        "<THINKING>Hm</THINKING>\nTea.",
        "<thought>One</thought>\n<reasoning>Two</reasoning>Tea.",
        "<thinking>One<reflection>Two</reflection>Three</thinking>Tea.",
        "Tea.\n<reflection>Was that right?</reflection>",
        "[THINK]Hm[/THINK]Tea.",
        "◁think▷Hm◁/think▷Tea.",
        "<seed:think>Hm</seed:think>Tea.",
        "<think>Hm</think>\n<answer>Tea.</answer>",
        "<|channel>thought\nHm<channel|>Tea.",
        "<|START_THINKING|>Hm<|END_THINKING|><|START_TEXT|>Tea.<|END_TEXT|>",
        "<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>final<|message|>Tea.",
    ],
)
def test_reasoning_is_dropped_in_any_wrapper(text):
    assert without_reasoning(text) == "Tea."


@pytest.mark.parametrize(
    "text",
    [
        "The parser strips </think> from logs.",
        "They asked about `</think>` and '</think>' (</think>).",
        "It writes <think>this</think> first.",
        "Tags:\n- </think>\n- <think>",
        "<think> is the tag that it opens with.",
        "Like so:\n```\n<think>\nHm\n</think>\n```\nSee?",
        '{"text": "Ends with.</think>", "more": "\\"</think>"}',
        "<answer>42</answer>",
        "Here is what they said: tea.\n\nThey hope that it ships.",
    ],
)
def test_a_reply_that_quotes_a_tag_is_left_alone(text):
    assert bare_summary(without_reasoning(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        f'The form is {{"edits": [...]}}, so one add.</think>{TEA}',
        f'The form is {{"edits": [...]}}, so one add: {TEA} Done {{really}}.',
        f"Not {NOTHING} but this:\n```json\n{TEA}\n```\nElse {NOTHING} would do.",
        f"{TEA} I left out {{x}} and {NOTHING} too.",
        f'<unheard-of>An open {{ and {{"op": "add"}}</unheard-of>{TEA}',
        f"{TEA}\n{TEA}",
    ],
)
def test_the_json_is_found_among_remarks_with_braces(bot, server, text):
    server.play(Says(text))
    bot.dream()
    assert (lines(bot), len(server.requests)) == (["Prefers tea [2026-06]"], 1)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (f"Not {NOTHING} but:\n{TEA[:-1]}", "cannot be parsed"),
        (f'Not {NOTHING} but:\n{{"edits": "add that they prefer tea"}}', "wrong shape"),
        (f"{TEA}\nOr:\n{NOTHING}", "several"),
        ('{"a":' * 5000, "cannot be parsed"),
    ],
    ids=["broken", "misshapen", "two", "deep"],
)
def test_an_example_never_passes_for_the_answer(bot, server, text, reason):
    server.play(Says(text))
    with pytest.raises(DreamError, match=reason):
        bot.dream()
