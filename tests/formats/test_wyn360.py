def part(kind, content=None, **fields):
    return {"part_kind": kind, "content": content} | fields


def request(second, *parts):
    time = f"2026-03-01T10:00:{second:02}Z"
    return {"kind": "request", "parts": [each | {"timestamp": time} for each in parts]}


def response(second, *parts):
    return {"kind": "response", "timestamp": f"2026-03-01T10:00:{second:02}Z", "parts": parts}


HISTORY = [
    request(0, part("system-prompt", "Be brief"), part("user-prompt", ["Look", {"kind": "image"}])),
    response(1, part("thinking", "Hmm"), part("tool-call", tool_name="ls", args={"path": "."})),
    request(2, part("tool-return", ["a.py"]), part("retry-prompt", "Again")),
    response(3, part("text", "One file")),
    request(4, part("user-prompt", "[Auto-continue: 25% used]")),
]


def saved(history):
    return {
        "model": "m",
        "conversation_history": history,
        "timestamp": "So 1. Mär 10:01:00 CET 2026",
    }


def test_a_save_is_named_after_its_file_and_only_prompts_and_text_are_speech(save, read):
    result = read(save(saved(HISTORY), name="monday.json"))
    assert (result.logs[0].name, result.speech) == ("monday", ["Look", "One file"])
    assert [message.created_at.second for message in result.messages] == [0, 0, 1, 2, 2, 3, 4]
    assert (result.skipped, result.estimated) == ([], 0)


def test_a_later_save_that_opens_on_an_orphan_result_keeps_the_keys(save, read):
    assert read(save(saved(HISTORY[2:]), name="b.json")).keys == read(save(saved(HISTORY))).keys[3:]


def test_an_early_save_of_plain_messages_is_read(save, read):
    assert read(save(saved([{"role": "user", "content": "Hi"}]))).speech == ["Hi"]


def test_a_cookie_file_named_outright_gives_nothing_away(save, read):
    result = read(save({"cookies": [{"name": "sid", "value": "secret"}]}, name="a.session.json"))
    assert (result.logs, "secret" in result.reasons) == ([], False)
