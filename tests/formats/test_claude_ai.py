import pytest

ROOT = "00000000-0000-4000-8000-000000000000"


def turn(uuid, sender, text, **fields):
    return {
        "uuid": uuid,
        "sender": sender,
        "text": text,
        "created_at": "2026-03-01T10:00:00Z",
    } | fields


def chat(*turns, **fields):
    return [{"uuid": "c", "name": "", "summary": "About tea", "chat_messages": turns} | fields]


def test_blocks_overrule_the_flat_text_and_only_their_text_is_speech(save, read):
    blocks = [
        {"type": "thinking", "thinking": "Hmm"},
        {"type": "tool_use", "name": "search", "input": {}},
        {"type": "tool_result", "content": [{"type": "text", "text": "A page"}]},
        {"type": "text", "text": "Green"},
    ]
    reply = turn("a", "assistant", "Hmm Green", content=blocks)
    result = read(save(chat(turn("z", "human", "Which tea?"), reply)))
    assert result.speech == ["Which tea?", "Green"]
    assert (("tool", "A page") in result.said, result.keys[-1]) == (True, "c/a")


@pytest.mark.parametrize(
    "aside",
    [
        "<antThinking>Hmm</antThinking>",
        '<antArtifact type="code">x = 1</antArtifact>',
        "```\nThis block is not supported on your current device yet.\n```",
    ],
)
def test_older_text_loses_its_reasoning_artifacts_and_placeholders(aside, save, read):
    assert read(save(chat(turn("a", "assistant", f"{aside}\nHere")))).speech == ["Here"]


@pytest.mark.parametrize(("leaf", "speech"), [("b", ["Hi", "Yo"]), (None, ["Hello"])])
def test_retries_are_siblings_of_which_the_current_one_is_read(leaf, speech, save, read):
    turns = (
        turn("a", "human", "Hi", parent_message_uuid=ROOT),
        turn("b", "assistant", "Yo", parent_message_uuid="a"),
        turn("c", "human", "Hello", parent_message_uuid=ROOT),
    )
    result = read(save(chat(*turns, current_leaf_message_uuid=leaf)))
    assert (result.speech, len(result.logs[0].withdrawn)) == (speech, 3 - len(speech))


def test_an_odd_message_is_reported_and_breaks_no_branch(save, read):
    last = turn("c", "human", "Bye", parent_message_uuid="b")
    result = read(save(chat(turn("a", "human", "Hi", parent_message_uuid=ROOT), 7, last)))
    assert (result.speech, "message 2" in result.reasons) == (["Hi", "Bye"], True)
