import pytest

REASONING = (
    '<details type="reasoning" done="true">\n<summary>Thought</summary>\n> Hmm\n</details>\n'
)


def node(number, parent, role, content, **fields):
    links = {"id": str(number), "parentId": parent and str(parent)}
    return links | {"role": role, "content": content, "timestamp": 1_800_000_000 + number} | fields


def chat(*nodes, current=None, **fields):
    history = {"currentId": current, "messages": {each["id"]: each for each in nodes}}
    inner = {"id": "", "title": "Tea", "history": history, "messages": nodes[:1]}
    return {"id": "c", "chat": inner} | fields


OPENING = node(1, None, "user", "Hi"), node(2, 1, "assistant", "Yo")


def test_only_the_current_branch_is_read_and_the_others_are_withdrawn(save, read):
    nodes = *OPENING, node(3, 2, "user", "Pip"), node(4, 3, "assistant", "Ok")
    nodes += (node(5, 1, "assistant", "Hello"),)
    first, second = (read(save([chat(*nodes, current=leaf)])) for leaf in "45")
    assert (first.speech, second.speech) == (["Hi", "Yo", "Pip", "Ok"], ["Hi", "Hello"])
    assert set(second.logs[0].withdrawn) == set(first.keys[1:])
    assert (first.logs[0].name, first.logs[0].title) == ("c", "Tea")


@pytest.mark.parametrize(
    ("content", "speech"),
    [
        (f"{REASONING}One\n{REASONING}Two", ["One\nTwo"]),
        (REASONING.partition("</details>")[0], []),
        ("<think>Hmm</think>Yo", ["Yo"]),
        ('<details type="code_interpreter" output="4">\n```py\n2+2\n```\n</details>Four', ["Four"]),
        ("<details><summary>More</summary></details>", None),
        (f"```html\n{REASONING}```", None),
    ],
)
def test_reasoning_and_tool_blocks_are_not_speech(content, speech, save, read):
    result = read(save(chat(OPENING[0], node(2, 1, "assistant", content))))
    assert result.speech[1:] == ([content] if speech is None else speech)


def test_a_reply_may_be_a_list_of_items_and_a_prompt_may_carry_a_summary(save, read):
    output = [
        {"type": "reasoning", "content": [{"type": "output_text", "text": "Hmm"}]},
        {"type": "function_call_output", "output": [{"type": "input_text", "text": "Page"}]},
        {"type": "message", "content": [{"type": "output_text", "text": "Yo"}]},
    ]
    reply, prompt = node(2, 1, "assistant", "", output=output), node(3, 2, "user", "Bye")
    result = read(save(chat(OPENING[0], reply, prompt | {"contextSummary": "So far"})))
    assert result.said[1:4] == [("tool", "Page"), ("assistant", "Yo"), ("summary", "So far")]


def test_timers_automations_and_their_replies_are_not_speech(save, read):
    later = node(3, 2, "user", "Tick"), node(4, 3, "assistant", "Tock")
    timer = later[0] | {"meta": {"internal": True}}
    assert read(save(chat(*OPENING, timer, later[1]))).speech == ["Hi", "Yo"]
    assert read(save(chat(*OPENING, *later, meta={"automation_id": "a"}))).speech == [
        "Tick",
        "Tock",
    ]


def test_the_order_of_keys_does_not_matter(save, read):
    unlinked = [each | {"parentId": None} for each in OPENING]
    for nodes in (OPENING, unlinked):
        assert read(save(chat(*reversed(nodes)))).speech == ["Hi", "Yo"]


def test_a_bad_message_is_reported_and_cuts_off_nothing(save, read):
    result = read(save(chat(*OPENING, node(3, 2, "robot", "?"), node(4, 3, "user", "Bye"))))
    assert (result.speech, "robot" in result.reasons) == (["Hi", "Yo", "Bye"], True)
