import pytest

HEADER = {"sessionId": "s", "projectHash": "p", "startTime": "2026-03-01T09:00:00Z"}
SNAPSHOT = "<state_snapshot>They use uv</state_snapshot>"


def turn(name, kind, content, **fields):
    return {
        "id": name,
        "type": kind,
        "timestamp": "2026-03-01T10:00:00Z",
        "content": content,
    } | fields


def call(name, output, **args):
    response = {"functionResponse": {"id": "c", "response": {"output": output}}}
    return {"id": "c", "name": name, "args": args, "result": [response]}


OPENING = [turn("u", "user", [{"text": "Hi"}]), turn("a", "gemini", "Yo")]


def test_both_layouts_give_the_same_log_with_its_title_and_project(save, read):
    save(b"/app\n", name="app/.project_root")
    whole = read(save(HEADER | {"messages": OPENING, "summary": "Tea"}, name="app/chats/s.json"))
    lines = read(save(HEADER, *OPENING, {"$set": {"summary": "Tea"}}, name="app/chats/s.jsonl"))
    assert whole.logs == lines.logs
    assert (whole.logs[0].title, whole.logs[0].project) == ("Tea", "/app")


def test_a_message_written_again_keeps_its_key_and_gains_its_calls(save, read):
    content = [{"text": "Hmm", "thought": True}, {"text": "Yo"}]
    again = turn("a", "gemini", content, thoughts=[{}], toolCalls=[call("ls", "a.py")])
    echo = turn("r", "user", [*call("ls", "a.py")["result"], {"text": "File content"}])
    result = read(save(HEADER, *OPENING, again, echo))
    assert result.said == [("user", "Hi"), ("assistant", "Yo"), ("tool", ""), ("tool", "a.py")]
    assert result.keys[:2] == read(save(HEADER, *OPENING)).keys


def test_a_rewind_withdraws_its_message_and_all_after_it(save, read):
    dead = turn("x", "user", "Use pip"), turn("y", "gemini", "Pip it is")
    result = read(save(HEADER, *OPENING, *dead, {"$rewindTo": "x"}, turn("z", "user", "Use uv")))
    assert result.speech == ["Hi", "Yo", "Use uv"]
    assert list(result.logs[0].withdrawn) == read(save(HEADER, *OPENING, *dead)).keys[2:]


def test_a_rewind_to_nowhere_is_reported_and_loses_nothing(save, read):
    result = read(save(HEADER, *OPENING, {"$rewindTo": "x"}))
    assert (result.speech, result.skipped[0].line) == (["Hi", "Yo"], 4)


COMPACTED = [
    turn("s", "user", SNAPSHOT),
    turn("k", "gemini", "Got it. Thanks for the additional context!"),
    turn("copy", "gemini", [{"text": "Yo"}]),
]


@pytest.mark.parametrize(
    "rows",
    [[{"$set": {"messages": COMPACTED}}], [*COMPACTED, {"$patch": {"removeIds": ["u", "a"]}}]],
)
def test_a_compaction_adds_its_summary_and_neither_drops_nor_repeats_speech(rows, save, read):
    result = read(save(HEADER, *OPENING, *rows, turn("again", "user", "Hi")))
    assert (result.speech, result.said[2]) == (["Hi", "Yo", "Hi"], ("summary", SNAPSHOT))


@pytest.mark.parametrize(
    ("row", "speech"),
    [
        (turn("x", "user", "<session_context>Linux</session_context>"), ["Reply"]),
        (turn("x", "user", ["Go", "<hook_context>x</hook_context>"]), ["Go", "Reply"]),
        (
            turn("x", "user", ["Go", "\n--- Content from referenced files ---", "x"]),
            ["Go", "Reply"],
        ),
        (turn("x", "user", "Expanded", displayContent=[{"text": "/go"}]), ["/go", "Reply"]),
        (turn("x", "user", "User steering update:\n<user_input>Go</user_input>"), ["Go", "Reply"]),
        (turn("x", "user", "System: Please continue."), []),
        (turn("x", "info", "Update available"), ["Reply"]),
        (
            turn("x", "gemini", "")
            | {
                "toolCalls": [
                    call("ask_user", '{"answers":{"0":"uv"}}', questions=[{"question": "?"}])
                ]
            },
            ["?", "uv", "Reply"],
        ),
    ],
)
def test_only_typed_words_and_their_answers_are_speech(row, speech, save, read):
    result = read(save(HEADER, *OPENING, row, turn("y", "gemini", "Reply")))
    assert (result.speech[2:], result.skipped) == (speech, [])


def test_a_subagents_session_is_reported_and_left_out(save, read):
    result = read(save(HEADER | {"kind": "subagent"}, *OPENING))
    assert (result.logs, result.reasons) == ([], "a subagent's own work")
