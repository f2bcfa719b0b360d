import pytest

from tests.support.model_server import Fails, Waits, define, edits
from tests.support.world import NOON, lines, tell


@pytest.fixture(autouse=True)
def _something_said(bot):
    tell(bot, "I use uv.")


def test_a_preview_changes_nothing_until_it_is_applied(bot, use, server):
    server.play(edits("Uses uv"))
    dream, digest = use("Dream"), use("Digest")
    assert dream.control("Apply").disabled
    dream.press("Preview")
    assert dream.texts(".change") == ["+ added Uses uv [2026-06]"] and not lines(bot)
    dream.press("Apply")
    assert lines(bot) == ["Uses uv [2026-06]"] and len(server.requests) == 1
    assert dream.control("Apply").disabled and digest.value.empty


def test_a_discarded_preview_cannot_be_applied(bot, use, server):
    server.play(edits("Uses uv"))
    dream = use("Dream")
    dream.press("Preview")
    dream.press("Discard")
    assert dream.value.status == "discarded" and dream.control("Apply").disabled
    assert not lines(bot)


def test_dream_now_commits_at_once(bot, use, server):
    server.play(edits("Uses uv"))
    use("Dream").press("Dream now")
    assert lines(bot) == ["Uses uv [2026-06]"] and bot.status().cutoff == NOON


def test_failed_and_rejected_look_unlike_no_change(use, server):
    dream, attempts = use("Dream"), use("Attempts")
    server.play(edits(), edits({"op": "remove", "id": "e9"}), Fails(400, "No such model"))
    dream.press("Preview")
    assert "No change" in dream.text
    dream.press("Preview")
    assert "1 edit rejected" in dream.text and "No change" not in dream.text
    dream.press("Preview")
    assert "✕ Failed" in dream.text and "No such model" in dream.text
    assert "No change" not in dream.text and dream.control("Apply").disabled
    assert ["no change" in row for row in attempts.texts("tr")[1:]] == [False, False, True]


def test_a_held_dream_waits_in_the_panel_for_a_person(bot, use, server):
    bot.memory.set("\n".join(f"Fact number {number}" for number in range(6)))
    server.play(edits(*({"op": "remove", "id": f"e{number}"} for number in range(1, 6))))
    assert bot.dream().status == "held"
    dream, owner = use("Dream"), use("Owner")
    assert "would cut most of the memory" in dream.text and "is held" in owner.text
    dream.press("Apply")
    assert lines(bot) == ["Fact number 5"] and "is held" not in owner.text


def test_a_run_shows_its_progress_and_can_be_cancelled(bot, use, server):
    server.play(thinking := Waits(edits("Uses uv")))
    dream = use("Dream")
    dream.start("Dream now")
    assert thinking.arrived.wait(120)
    assert "Asking openai/scripted" in dream.text and dream.control("Preview").disabled
    dream.press("Cancel")
    assert dream.value.status == "interrupted" and "cancelled" in dream.text
    assert not lines(bot) and not dream.control("Preview").disabled


def test_a_room_dreams_with_the_room_prompt_as_edited(lab, bot, use, server, clock):
    room = lab.add_room("crew", [bot], main_bot=bot)
    room.append("user", "We meet on Mondays.", name="Teo")
    clock.advance(minutes=1)
    server.play(edits(summary="The crew meets on Mondays."))
    use("Owner").pick("Bot or room", "crew (room)")
    use("Recipe").fill("Prompt", "Sum up {{ bot }}.")
    use("Dream").press("Dream now")
    assert server.requests[0]["messages"][0]["content"] == "Sum up crew."
    assert "Mondays" in lines(room)[0] and not lines(bot)


def test_two_attempts_are_compared_in_prompt_memory_and_spending(use, server):
    server.play(edits("Uses uv"), edits("Uses uv daily"), edits())
    recipe, dream, attempts = use("Recipe"), use("Dream"), use("Attempts")
    for prompt in ("Be brief.", "Be thorough.", "Be idle."):
        recipe.fill("Prompt", prompt)
        dream.press("Preview")
    assert [each.id for each in attempts.panel.pair] == [2, 3]
    attempts.click("Dream 1 as A")
    attempts.click("Dream 2 as B")
    assert attempts.texts("del") == ["brief"] and attempts.texts("ins") == ["thorough", "daily"]
    assert attempts.texts("dd")[:3] == ["17 of 2,200", "100 · 20", "unknown"]
    assert attempts.panel.diff.counts["reworded"] == 1

    attempts.click("Take the recipe of dream 1")
    assert recipe.control("Prompt").value == "Be brief."
    assert recipe.value.hash == attempts.panel.pair[0].recipe.hash
    attempts.click("Show dream 1")
    dream.press("Apply")
    assert attempts.value["status"].tolist() == ["preview", "preview", "complete"]


def test_running_a_dream_again_sends_the_very_request_that_it_sent(bot, use, server, clock):
    bot.memory.add("Lives in Leith")
    bot.note("An early note")
    bot.job("feed").add("Likes tea")
    clock.advance(hours=1)
    server.play(edits("Uses uv"))
    bot.dream()
    clock.advance(hours=1)
    tell(bot, "Said before that dream, but imported after it.")
    bot.note("A later note")
    bot.job("feed").add("Likes cake")
    bot.memory.add("Has a cat")

    dream, digest, attempts = use("Dream"), use("Digest"), use("Attempts")
    attempts.click("Run dream 1 again")
    assert "the same as dream 1's" in digest.text and dream.control("Dream now").disabled
    dream.press("Preview")
    assert server.requests[1] == server.requests[0]
    assert dream.control("Apply").disabled and "cannot be applied" in dream.text
    use("Recipe").fill("Prompt", "Another prompt.")
    assert "differs from dream 1's" in digest.text


def test_attempts_are_paged(bot, use):
    for _ in range(7):
        bot.preview(model="builtin")
    attempts = use("Attempts")
    assert len(attempts.texts("tr")) == 1 + 6
    attempts.click("Next page")
    assert attempts.texts("td:nth-child(2)") == ["1"]


def test_attempts_say_when_they_differ_in_more_than_the_recipe(bot, use):
    tell(bot, "A private matter", name="private")
    for choices, apart in (
        ({}, []),
        ({"exclude": ["private"]}, ["the conversations left out"]),
        ({"until": "1h"}, ["their window's end"]),
    ):
        bot.preview(model="builtin")
        bot.preview(model="builtin", **choices)
        warnings = use("Attempts").texts(".notice.warn")
        assert [each.partition("They differ in ")[2][:-1] for each in warnings] == apart


def test_a_judge_is_named_beside_preview_and_a_new_one_stops_the_click(lab, bot, use, server):
    define(lab, strict={"model": "openai/strict", "api_base": server.url})
    dream = use("Dream")
    bot.configure(judge="strict")
    dream.press("Preview")
    assert "changed since it was shown" in dream.errors and not server.requests
    for panel in (dream, use("Status")):
        assert f"{server.url} and openai/strict at {server.url}" in panel.text
