import pytest

from dreamlab.records import ToolCall

CALL = {"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "ls"}}
RESULT = {"type": "tool_result", "tool_use_id": "t1", "content": [{"type": "text", "text": "a.py"}]}


def row(kind, uuid, parent=None, **fields):
    envelope = {"sessionId": "s", "cwd": "/app", "timestamp": "2026-03-01T10:00:00Z"}
    return envelope | {"type": kind, "uuid": uuid, "parentUuid": parent} | fields


def user(uuid, parent, content, **fields):
    return row("user", uuid, parent, message={"content": content}, **fields)


def reply(uuid, parent, content, **fields):
    return row("assistant", uuid, parent, message={"id": "m", "content": content}, **fields)


def text(words):
    return {"type": "text", "text": words}


def test_a_session_gives_the_name_the_project_and_the_keys(save, read):
    result = read(save(user("u", None, "Hi"), reply("a", "u", "Hello")))
    assert (result.logs[0].name, result.logs[0].project, result.keys) == ("s", "/app", ["u", "a"])


def test_a_reply_split_over_rows_keeps_its_text_and_calls_but_not_its_reasoning(save, read):
    thinking = {"type": "thinking", "thinking": "Hmm"}
    rows = reply("a", None, [thinking]), reply("b", "a", [text("Looking")]), reply("c", "b", [CALL])
    result = read(save(*rows))
    assert result.said == [("assistant", "Looking"), ("tool", "")]
    assert result.messages[1].tool_calls == (ToolCall("t1", "Bash", '{"command":"ls"}'),)


def test_words_typed_beside_a_tool_result_are_speech(save, read):
    result = read(save(user("u", None, [RESULT, text("Stop")], toolUseResult="a.py")))
    assert result.said == [("tool", "a.py"), ("user", "Stop")]
    assert (result.keys, result.messages[0].tool_call_id) == (["u#0", "u"], "t1")


@pytest.mark.parametrize(
    ("content", "typed"),
    [
        ("<command-name>/clear</command-name><command-args></command-args>", []),
        ("<command-message>x</command-message><command-args>use uv</command-args>", ["use uv"]),
        ("<local-command-stdout>Done</local-command-stdout>", []),
        ("<task-notification>Done</task-notification>\nRead the output file", []),
        ("<bash-stdout>a.py</bash-stdout><bash-stderr></bash-stderr>", []),
        ("[Request interrupted by user for tool use]", []),
        ("[Request interrupted by user]\nTry again", ["Try again"]),
        ("<system-reminder>Be brief</system-reminder>\nFix it", ["Fix it"]),
        ("Fix it <ide_selection>x = 1</ide_selection>", ["Fix it"]),
        ([text("<ide_opened_file>a.py</ide_opened_file>"), text("Fix it")], ["Fix it"]),
        ("<user-memory-input>I use uv</user-memory-input>", ["I use uv"]),
        ("<config>mine</config>", ["<config>mine</config>"]),
        ("Is <system-reminder> like <b>x</b>?", ["Is <system-reminder> like <b>x</b>?"]),
        (" \n", []),
    ],
)
def test_only_typed_words_are_speech(content, typed, save, read):
    assert read(save(reply("a", None, "Hi"), user("u", "a", content))).speech == ["Hi", *typed]


def test_flagged_rows_and_errors_are_system_text(save, read):
    skill = user("m", "u", "Skill body", isMeta=True)
    error = reply("e", "m", "API Error", isApiErrorMessage=True)
    result = read(save(user("u", None, "Hi"), skill, error))
    assert result.said == [("user", "Hi"), ("system", "Skill body"), ("system", "API Error")]


def test_a_prompt_queued_mid_turn_is_speech_once(save, read):
    def queued(uuid, prompt, mode="prompt"):
        attachment = {"type": "queued_command", "commandMode": mode, "prompt": prompt}
        return row("attachment", uuid, attachment=attachment)

    path = save(
        {"type": "queue-operation", "sessionId": "s", "content": "Add tests"},
        queued("a", "Add tests"),
        queued("b", "<task-notification>Done</task-notification>"),
        queued("c", "Done", mode="task-notification"),
        {"type": "last-prompt", "sessionId": "s", "lastPrompt": "Add tests"},
    )
    assert read(path).speech == ["Add tests"]


def test_the_best_kind_of_title_wins(save, read):
    titles = [
        {"type": "custom-title", "customTitle": "Mine", "sessionId": "s"},
        {"type": "ai-title", "aiTitle": "Generated", "sessionId": "s"},
        {"type": "summary", "summary": "Of this session", "leafUuid": "u"},
        {"type": "summary", "summary": "Of another", "leafUuid": "elsewhere"},
    ]
    found = [read(save(*titles[n:], user("u", None, "Hi"))).logs[0].title for n in range(4)]
    assert found == ["Mine", "Generated", "Of this session", "Of another"]


def test_a_rewound_branch_is_withdrawn_even_across_a_compaction(save, read):
    result = read(
        save(
            reply("a", None, "Ready"),
            user("old", "a", "Use pip"),
            row("system", "cut", subtype="compact_boundary", logicalParentUuid="old"),
            user("sum", "cut", "They use pip", isCompactSummary=True),
            user("new", "a", "Use uv"),
        )
    )
    assert (result.speech, result.logs[0].withdrawn) == (["Ready", "Use uv"], ("old", "sum"))


def test_a_branch_that_was_taken_up_again_stays(save, read):
    rows = user("x", "a", "One"), user("y", "a", "Two"), user("z", "x", "Three")
    assert read(save(*rows)).speech == ["One", "Two", "Three"]


def test_parallel_calls_and_missing_parents_withdraw_nothing(save, read):
    result = read(
        save(
            user("u", None, "ok"),
            user("v", None, "ok"),
            reply("a", "gone", [CALL]),
            user("r1", "a", [RESULT, text("One")]),
            user("r2", "a", [RESULT, text("Two")]),
        )
    )
    assert (result.speech, result.logs[0].withdrawn) == (["ok", "ok", "One", "Two"], ())


def test_a_row_written_twice_is_one_message(save, read):
    assert read(save(user("u", "a", "Hi"), user("u", "a", "Hi"))).speech == ["Hi"]


def test_a_fork_repeats_the_keys_of_its_original(save, read):
    original = read(save(user("u", None, "Hi")))
    assert read(save(user("u", None, "Hi", sessionId="fork"))).keys == original.keys


def test_a_subagents_work_is_reported_and_left_out(save, read):
    rows = user("u", None, "Search", isSidechain=True), reply("a", "u", "Found", isSidechain=True)
    result = read(save(*rows))
    assert (result.logs, result.reasons) == ([], "a subagent's own work (2 rows)")


@pytest.mark.parametrize("timestamp", [None, "soon"])
def test_a_summary_without_a_valid_time_is_skipped(timestamp, save, read):
    summary = user("c", "u", "Earlier", isCompactSummary=True, timestamp=timestamp)
    result = read(save(user("u", None, "Hi"), summary))
    assert result.said == [("user", "Hi")]
    assert (result.skipped[-1].line, "summary" in result.reasons) == (2, True)


def test_a_text_block_without_its_text_is_reported(save, read):
    result = read(save(user("u", None, "Hi"), reply("a", "u", [{"type": "text", "txt": "Yo"}])))
    assert (result.speech, [skip.line for skip in result.skipped]) == (["Hi"], [2])


def test_a_command_between_a_rewind_and_the_next_prompt_hides_no_rewind(save, read):
    rows = (
        reply("a", None, "Ready"),
        user("old", "a", "Use pip"),
        user("c", "a", "<command-name>/status</command-name>"),
        user("out", "c", "<local-command-stdout>Fine</local-command-stdout>"),
        user("new", "out", "Use uv"),
    )
    assert read(save(*rows)).speech == ["Ready", "Use uv"]
