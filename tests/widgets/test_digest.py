from datetime import timedelta

import pytest

from tests.support.model_server import calls, digest_of, edits
from tests.support.world import NOON, said, tell

CAP = "Each conversation, characters"


def test_a_cap_shows_the_cut_part_beside_what_the_model_gets(bot, use):
    texts = [f"Line {number} of the talk, {'and on ' * 10}to its end." for number in range(9)]
    tell(bot, *texts, title="Long")
    digest = use("Digest")
    assert not digest.texts(".cut")
    digest.fill(CAP, 400)
    cut, sent = digest.texts(".cut .text"), said(digest.value)
    assert "cut: conversation cap" in digest.text and cut[0] == texts[0]
    assert "".join(cut + sent).replace(" ", "") == "".join(texts).replace(" ", "")
    assert digest.texts("[data-key^=sent] .text") == [text.strip() for text in sent]


def test_an_unticked_conversation_is_not_sent_and_can_be_ticked_again(bot, use, server):
    tell(bot, "Keep me", title="Public")
    tell(bot, "Hide me", title="Private")
    digest = use("Digest")
    digest.click("Read Private")
    assert "left out: excluded" in digest.text
    use("Dream").press("Preview")
    assert "Keep me" in server.heard and "Hide me" not in server.heard
    digest.click("Read Private")
    assert said(digest.value) == ["Keep me", "Hide me"] and not bot.settings.exclude


def test_a_compaction_summary_is_marked_as_untrusted(bot, use, clock):
    bot.configure(model="builtin")
    bot.conversation("long").append(
        [{"role": role, "content": "I like long talks."} for role in ("user", "assistant")] * 26
    )
    clock.advance(minutes=1)
    assert use("Digest").texts(".notice .badge") == ["untrusted summary"]


@pytest.mark.parametrize("protocol", ["json", "tools"])
def test_the_request_shown_is_the_request_sent(bot, use, server, protocol):
    tell(bot, "My key is sk-" + "a1B2" * 12, "I use <b>uv</b>.")
    bot.note("A note")
    bot.memory.add("Lives in Leith")
    digest, recipe, dream = use("Digest"), use("Recipe"), use("Dream")
    recipe.fill("Protocol", protocol)
    recipe.fill("Prompt", "Be terse, {{ bot }}.")
    shown, request = digest.texts("[data-key=request] pre"), digest.panel.request
    assert f"about {request.tokens:,} tokens" in dream.text and not server.requests

    server.play(
        edits() if protocol == "json" else calls("memory", {"action": "done", "text": "Done."})
    )
    dream.press("Preview")
    (sent,) = server.requests
    assert sent == request.body | {"model": "scripted"}
    assert shown[:-1] == [" ".join(each["content"].split()) for each in sent["messages"]]
    assert shown[0] == "Be terse, ada."


def test_a_listed_model_has_its_cost_shown_before_any_call(bot, use):
    tell(bot, "Hello")
    digest, dream = use("Digest"), use("Dream")
    assert "at an unknown price" in digest.text
    use("Recipe").fill("Model", "anthropic/claude-sonnet-4-5")
    request = digest.panel.request
    assert 0 < request.least_cost < request.most_cost
    assert f"${request.least_cost:.4f} to ${request.most_cost:.4f}" in dream.text


def test_a_bad_cap_is_explained_and_stays_to_be_mended(bot, use):
    tell(bot, "Hello")
    digest, proposals = use("Digest"), use("Proposals")
    digest.fill("Digest, bytes", 5)
    assert "total bytes: Give a whole number, 300" in digest.errors and not proposals.errors
    assert digest.control("Digest, bytes").value == 5
    digest.fill("Digest, bytes", 5000)
    assert not digest.errors and digest.value.budget == 5000


def test_a_sweep_is_shown_pass_by_pass_as_it_is_then_sent(bot, use, server):
    for number in range(3):
        at = NOON - timedelta(hours=9 - number)
        tell(bot, f"Talk {number}. " + "word " * 120, at=at, title=f"Talk {number}")
    digest, dream = use("Digest"), use("Dream")
    digest.fill("Digest, bytes", 1000)
    digest.fill("Sweep", True)
    assert "3 conversations in 3 passes" in dream.text
    assert digest.texts(".card .head") == ["Talk 0"]
    digest.click("Talk 2")
    assert "3 of 3" in digest.text and digest.texts("[data-key^=sent] .text")[0].startswith(
        "Talk 2"
    )
    dream.press("Preview")
    assert len(server.requests) == 3 and digest_of(server.requests[2]) == digest.value.as_data()


def test_conversations_and_omissions_are_paged(bot, use):
    for number in range(20):
        tell(bot, "Hello", at=NOON - timedelta(hours=30 - number), title=f"Talk {number}")
    digest = use("Digest")
    digest.fill("Conversations (0: all)", 2)
    assert digest.texts("button.link") == [f"Talk {number}" for number in range(19, 11, -1)]
    assert "1–10 of 18" in digest.text
    digest.click("Last page")
    assert digest.texts("button.link") == ["Talk 3", "Talk 2", "Talk 1", "Talk 0"]


def test_manual_proposals_are_read_only_once_approved(bot, use, clock):
    job = bot.job("calendar", "manual")
    job.add("Swims on Fridays")
    job.add("Buys ten boats")
    clock.advance(days=2)
    proposals, digest = use("Proposals"), use("Digest")
    assert "calendar 2 days waiting" in proposals.text and not proposals.value["read"].any()
    proposals.click("Reject")
    proposals.click("Approve")
    rows = proposals.value[["text", "status", "read"]].to_numpy().tolist()
    assert rows == [["Swims on Fridays", "pending", True], ["Buys ten boats", "rejected", False]]
    digest.fill("Proposals", 0)
    assert "No: over the cap" in proposals.text
