import pytest

from dreamlab.formats.io.compressed import zstd
from dreamlab.records import ToolCall

TIME, LATER = "2026-03-01T10:00:00Z", "2026-03-02T10:00:00Z"


def row(kind, time=TIME, **payload):
    return {"timestamp": time, "type": kind, "payload": payload}


def meta(name="s", **fields):
    return row("session_meta", id=name, cwd="/app", **fields)


def say(role, *texts, time=TIME):
    blocks = [{"type": "input_text", "text": text} for text in texts]
    return row("response_item", time, type="message", role=role, content=blocks)


def test_speech_is_read_once_and_the_first_prompt_is_the_title(save, read):
    result = read(
        save(
            meta(),
            say("developer", "Be safe"),
            say("user", "Fix it\nplease"),
            row("event_msg", type="user_message", message="Fix it\nplease"),
            row("response_item", type="reasoning", content=[{"type": "text", "text": "Hmm"}]),
            say("assistant", "Done"),
            row("event_msg", type="item_completed", item={"type": "AgentMessage"}),
            row("event_msg", type="task_complete", last_agent_message="Done"),
        )
    )
    assert result.said == [("system", "Be safe"), ("user", "Fix it\nplease"), ("assistant", "Done")]
    assert [(log.name, log.title, log.project) for log in result.logs] == [("s", "Fix it", "/app")]


def test_events_serve_where_there_is_no_other_speech(save, read):
    events = [row("event_msg", type=f"{who}_message", message=who) for who in ("user", "agent")]
    assert read(save(meta(), *events)).said == [("user", "user"), ("assistant", "agent")]


@pytest.mark.parametrize(
    ("blocks", "typed"),
    [
        (["# AGENTS.md instructions for /app\nUse tabs", "Go"], ["Go"]),
        (["<user_instructions>Use tabs</user_instructions>\n\nGo"], ["Go"]),
        (["<environment_context><cwd>/</cwd></environment_context>"], []),
        (["<user_shell_command>ls</user_shell_command>"], []),
        (["<turn_aborted>\nStopped"], []),
        (["<skill>\n<name>x</name>Body</skill>"], []),
        (['<hook_prompt hook_run_id="1">Retry</hook_prompt>'], []),
        (["<subagent_notification>Done</subagent_notification>"], []),
        (["<image name=[Image #1]>", "</image>", "See this"], ["See this"]),
        (["# Context from my IDE setup:\na.py\n## My request for Codex:\nGo"], ["Go"]),
        (["<skill> is which tag?"], ["<skill> is which tag?"]),
        (["<config>mine</config>"], ["<config>mine</config>"]),
    ],
)
def test_only_typed_words_are_speech(blocks, typed, save, read):
    assert read(save(meta(), say("assistant", "Hi"), say("user", *blocks))).speech == ["Hi", *typed]


def test_a_tools_output_is_no_speech_even_in_text_blocks(save, read):
    call = row("response_item", type="function_call", call_id="c", name="ls", arguments="{}")
    blocks = [{"type": "input_text", "text": "a.py"}]
    output = row("response_item", type="function_call_output", call_id="c", output=blocks)
    result = read(save(meta(), say("user", "Hi"), call, output))
    assert result.said[1:] == [("tool", ""), ("tool", "a.py")]
    assert result.messages[1].tool_calls == (ToolCall("c", "ls", "{}"),)


def test_a_summary_loses_its_preamble_and_its_replacement_history(save, read):
    summary = "Another language model started to solve this problem for your own analysis:\nUse uv"
    history = [say("user", "Hi")["payload"]]
    compacted = row("compacted", message=summary, replacement_history=history)
    result = read(save(meta(), say("user", "Hi"), compacted))
    assert result.said == [("user", "Hi"), ("summary", "Use uv")]


def test_a_fork_of_a_fork_repeats_the_keys_of_its_original_despite_new_times(save, read):
    original = read(save(meta(), say("user", "Hi"), say("user", "Tea")))
    headers = meta("g", forked_from_id="f"), meta("f", forked_from_id="s"), meta()
    fork = read(save(*headers, say("user", "Hi", time=LATER), say("user", "Coffee", time=LATER)))
    assert fork.logs[0].name == "g"
    assert [key in original.keys for key in fork.keys] == [True, False]


def test_unrelated_sessions_share_no_key_even_when_joined_in_one_file(save, read):
    result = read(save(meta("a"), say("user", "Hi"), meta("b"), say("user", "Hi")))
    assert ([log.name for log in result.logs], len(set(result.keys))) == (["a", "b"], 2)


def test_a_rollback_withdraws_whole_turns(save, read):
    context = say("user", "<environment_context></environment_context>")
    rows = meta(), say("user", "Hi"), say("user", "Use pip"), context, say("assistant", "Will do")
    before = read(save(*rows))
    rollback = row("event_msg", type="thread_rolled_back", num_turns=1)
    after = read(save(*rows, rollback, say("user", "Use pip")))
    assert after.speech == ["Hi", "Use pip"]
    assert list(after.logs[0].withdrawn) == before.keys[1:]
    assert after.keys[1] not in before.keys


def test_the_oldest_layout_takes_its_times_from_the_header(save, read):
    header = {"id": "old", "timestamp": TIME, "instructions": None}
    result = read(save(header, {"record_type": "state"}, say("user", "Hi")["payload"]))
    assert (result.logs[0].name, result.speech, result.estimated) == ("old", ["Hi"], 1)
    assert result.messages[0].created_at.day == 1


def test_a_subagents_session_is_reported_and_left_out(save, read):
    result = read(save(meta(source={"subagent": "review"}), say("user", "Review this")))
    assert (result.logs, result.reasons) == ([], "a subagent's own work")


def test_a_compressed_log_reads_like_a_plain_one(save, read):
    plain = save(meta(), say("user", "Hi"))
    packed = save(zstd.compress(plain.read_bytes()), name="rollout.jsonl.zst")
    assert read(packed).logs == read(plain).logs != []
