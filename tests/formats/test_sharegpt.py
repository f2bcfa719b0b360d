import pytest

from dreamlab.records import ToolCall


def chat(*turns, **fields):
    return {"conversations": [{"from": who, "value": text} for who, text in turns]} | fields


@pytest.mark.parametrize(
    ("turn", "speech"),
    [
        (("bard", "Yo"), ["Yo"]),
        (("gpt", "<think>Hmm</think>Yo\n<tool_call>{}</tool_call>"), ["Yo"]),
        (("gpt", "Yo\n<think>Cut short"), ["Yo"]),
        (("gpt", "Use a <think> tag"), ["Use a <think> tag"]),
        (("human", "<tool_response>Rain</tool_response>"), []),
        (("human", "Is <think>x</think> valid?"), ["Is <think>x</think> valid?"]),
        (("function_call", "{}"), []),
        (("observation", "Rain"), []),
    ],
)
def test_reasoning_calls_and_results_are_not_speech(turn, speech, save, read):
    result = read(save(chat(("human", "Hi"), turn)))
    assert (result.speech[1:], result.skipped) == (speech, [])


def test_an_embedded_call_is_kept_as_a_call(save, read):
    turn = ("gpt", 'One moment <tool_call>{"name": "sky", "arguments": {"at": 1}}</tool_call>')
    assert read(save(chat(turn))).messages[0].tool_calls == (ToolCall("", "sky", '{"at":1}'),)


def test_conversations_with_the_same_id_or_none_stay_apart(save, read):
    items = [chat(("human", "Hi"), **fields) for fields in ({"id": 0}, {"id": 0}, {}, {})]
    result = read(save(items))
    assert (len({log.name for log in result.logs}), len(set(result.keys))) == (4, 4)


def test_turns_may_have_a_role_and_a_content_instead(save, read):
    item = {"conversation_id": "a", "conversation": [{"role": "user", "content": "Hi"}]}
    result = read(save(item))
    assert (result.logs[0].name, result.speech) == ("a", ["Hi"])
