import json

import pytest

START = 1_772_359_200


def node(parent, role, *parts, kind="text", at=0, **fields):
    content = {"content_type": kind, "parts": list(parts)}
    message = {"author": {"role": role}, "content": content, "create_time": START + at}
    return {"parent": parent, "message": message | fields}


def chat(leaf, **nodes):
    mapping = {"root": {"parent": None, "message": None}} | nodes
    return {"id": "c", "title": None, "current_node": leaf, "mapping": mapping}


RETRIED = {
    "new": node("u", "assistant", "Second", at=2),
    "u": node("root", "user", "Hi"),
    "old": node("u", "assistant", "First", at=1),
}


@pytest.mark.parametrize(
    ("leaf", "reply", "gone"), [("old", "First", "c/new"), (None, "Second", "c/old")]
)
def test_the_current_branch_is_read_else_the_newest(leaf, reply, gone, save, read):
    result = read(save([chat(leaf, **RETRIED)]))
    assert (result.speech, result.logs[0].withdrawn) == (["Hi", reply], (gone,))


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("wrap", [lambda c: c, lambda c: {"v": [1], "conversations": [c], "n": 1}])
def test_a_lone_object_and_a_wrapped_array_read_like_an_array(wrap, indent, save, read):
    item = chat("new", **RETRIED)
    result = read(save(json.dumps(wrap(item), indent=indent).encode()))
    assert (result.logs, result.skipped) == (read(save([item])).logs, [])


@pytest.mark.parametrize(
    "other",
    [
        node("u", "user", "x", metadata={"is_visually_hidden_from_conversation": True}),
        node("u", "user", "x", kind="user_editable_context"),
        node("u", "assistant", "Likes tea", recipient="bio"),
        node("u", "assistant", "x", kind="thoughts"),
        node("u", "assistant", "x", kind="reasoning_recap"),
        node("u", "assistant", "x", kind="system_error"),
        node("u", "tool", "x"),
    ],
)
def test_hidden_text_reasoning_and_tools_are_not_speech(other, save, read):
    assert read(save(chat("o", u=node("root", "user", "Hi"), o=other))).speech == ["Hi"]


def test_a_voice_is_speech_and_an_image_is_not(save, read):
    parts = {"content_type": "audio_transcription", "text": "Hi"}, {"asset_pointer": "file://x"}
    spoken = node("root", "user", *parts, kind="multimodal_text")
    assert read(save(chat("u", u=spoken))).speech == ["Hi"]


def test_citation_markers_are_removed(save, read):
    entity = '\ue200entity\ue202["city","Oslo","capital"]\ue201'
    reply = f"【注】 {entity} is cold【6†source】.\ue200cite\ue202turn0search1\ue201"
    result = read(save(chat("a", a=node("root", "assistant", reply))))
    assert result.speech == ["【注】 Oslo is cold."]


def test_a_missing_time_is_a_neighbours(save, read):
    nodes = {"u": node("root", "user", "Hi", create_time=None), "a": node("u", "assistant", "Yo")}
    result = read(save(chat("a", **nodes)))
    assert ([m.created_at.timestamp() for m in result.messages], result.estimated) == (
        [START] * 2,
        1,
    )


def test_a_broken_link_a_loop_or_an_odd_message_loses_nothing_else(save, read):
    odd = {"parent": "u", "message": {"author": 7}}
    nodes = {"u": node("odd", "user", "Hi"), "odd": odd, "a": node("gone", "assistant", "Yo", at=1)}
    result = read(save(chat("a", **nodes)))
    assert (result.speech, "message odd" in result.reasons) == (["Hi", "Yo"], True)


def test_a_chat_that_is_not_to_be_remembered_is_withdrawn(save, read):
    result = read(save(chat("u", u=node("root", "user", "Hi")) | {"is_do_not_remember": True}))
    assert (result.speech, result.logs[0].withdrawn) == ([], ("c/u",))
    assert "not to be remembered" in result.reasons
