import json

import pytest

REFUSAL = "The user rejected permission to use this specific tool call with the following feedback:"


def text(words, **fields):
    return {"type": "text", "text": words} | fields


def tool(name, status="completed", **state):
    return {"type": "tool", "tool": name, "callID": "c", "state": {"status": status} | state}


def turn(role, *parts, **info):
    return {"info": {"role": role} | info, "parts": parts}


def exported(*turns, prefix="m", **info):
    stamps = ({"id": f"{prefix}{n}", "time": {"created": 1.8e12 + n}} for n in range(len(turns)))
    messages = [t | {"info": t["info"] | stamp} for t, stamp in zip(turns, stamps, strict=True)]
    return {"info": {"id": "s", "title": "Tea", "directory": "/app"} | info, "messages": messages}


OPENING = turn("user", text("Hi"), summary={"diffs": []}), turn("assistant", text("Yo"))


def test_only_plain_text_parts_are_speech(save, read):
    prompt = turn("user", text("Fix a.py"), text("x = 1", synthetic=True), {"type": "file"})
    work = {"type": "reasoning", "text": "Hmm"}, tool("read", input={}, output="x = 1")
    result = read(save(exported(prompt, turn("assistant", *work, text("Fixed")))))
    assert (result.speech, result.said[3]) == (["Fix a.py", "Fixed"], ("tool", "x = 1"))
    assert (result.logs[0].title, result.logs[0].project, result.estimated) == ("Tea", "/app", 0)


@pytest.mark.parametrize(("last", "speech"), [(text("Done"), ["Done"]), (tool("ls"), ["Reply"])])
def test_the_turn_after_a_compaction_is_speech_if_the_person_was_waiting(last, speech, save, read):
    turns = (
        *(OPENING[0], turn("assistant", last), turn("user", {"type": "compaction"})),
        turn("assistant", text("So far"), summary=True),
        *(turn("user", text("Continue", synthetic=True)), turn("assistant", text("Reply"))),
    )
    result = read(save(exported(*turns)))
    assert (result.speech[1:], ("summary", "So far") in result.said) == (speech, True)


def test_answers_and_reasons_to_refuse_are_speech(save, read):
    asked = tool(
        "question", input={"questions": [{"question": "?"}]}, metadata={"answers": [["uv"]]}
    )
    refused = tool("bash", "error", error=f"{REFUSAL} Never push")
    assert read(save(exported(turn("assistant", asked, refused)))).speech == [
        "?",
        "uv",
        "Never push",
    ]


def test_what_was_undone_is_withdrawn(save, read):
    turns = *OPENING, turn("user", text("Pip")), turn("assistant", text("A"), text("B", id="p"))
    result = read(save(exported(*turns, revert={"messageID": "m2"})))
    assert result.speech == ["Hi", "Yo"]
    assert list(result.logs[0].withdrawn) == read(save(exported(*turns))).keys[2:]
    partly = exported(*turns, revert={"messageID": "m3", "partID": "p"})
    assert read(save(partly)).speech == ["Hi", "Yo", "Pip", "A"]


def test_text_in_an_unknown_part_is_reported(save, read):
    result = read(save(exported(*OPENING, turn("user", text("Bye", type="voice")))))
    assert (result.speech, "'voice'" in result.reasons) == (["Hi", "Yo"], True)


def test_a_fork_repeats_the_keys_of_its_original(save, read):
    fork = exported(*OPENING, prefix="f", id="fork")
    assert read(save(fork)).keys == read(save(exported(*OPENING))).keys != []


def test_a_subagents_session_is_reported_and_left_out(save, read):
    result = read(save(exported(*OPENING, parentID="main")))
    assert (result.logs, result.reasons) == ([], "a subagent's own work")


def test_the_commands_own_notice_above_the_export_costs_no_speech(save, read):
    data = b"Exporting session: s\n" + json.dumps(exported(*OPENING), indent=2).encode()
    assert read(save(data)).speech == ["Hi", "Yo"]
