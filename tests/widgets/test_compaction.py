import pytest

from tests.support.model_server import Says
from tests.support.world import tell


@pytest.fixture(autouse=True)
def _talks(bot):
    turns = [
        {"role": role, "content": f"I prefer option {number}, for many good reasons."}
        for number in range(15)
        for role in ("user", "assistant")
    ]
    tell(bot, *turns, name="long", title="Long talk")
    tell(bot, "Hello", name="short", title="Short talk")


def test_moving_the_limits_plays_both_policies_without_a_model(bot, use, server):
    panel = use("Compaction")
    assert [trial.tokens_saved for trial in panel.value.values()] == [0, 0]
    panel.fill("Compact above, messages", 20)
    drop, summarize = panel.value["drop"], panel.value["summarize"]
    assert drop.messages_compacted == summarize.messages_compacted == 12
    assert summarize.context.summary and not drop.context.summary
    assert f"{drop.tokens_saved} tokens saved" in panel.text and "What goes: 12" in panel.text
    assert not server.requests and bot.compaction_status().total_compactions == 0


def test_one_limit_pushes_the_other_rather_than_cross_it(use):
    panel = use("Compaction")
    panel.fill("Compact above, messages", 4)
    assert panel.control("Keep, messages").value == 4
    panel.fill("Keep, messages", 9)
    assert panel.control("Compact above, messages").value == 9 and not panel.errors


def test_a_conversation_is_found_and_opened(use):
    panel = use("Compaction")
    assert panel.panel.conversation.name == "long"
    panel.click("Short talk")
    assert "What stays: 1 message" in panel.text
    panel.fill("Find a conversation", "LONG")
    assert panel.texts("button.link") == ["Long talk"]


def test_a_model_summarizes_only_when_asked(use, server):
    server.play(Says("They went through options."))
    panel = use("Compaction")
    panel.fill("Compact above, messages", 20)
    panel.press("Summarize with it")
    assert "by openai/scripted" in panel.text and "They went through options." in panel.text
    panel.fill("Compact above, messages", 25)
    assert "by builtin" in panel.text and len(server.requests) == 1
