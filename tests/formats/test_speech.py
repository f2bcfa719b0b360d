"""Automation and the replies to it are not speech. A person's words and their answer always are."""

import json
import shutil
from pathlib import Path

import pytest

from tests.formats import test_claude_code as claude
from tests.formats import test_codex as codex
from tests.formats import test_hermes as hermes
from tests.formats import test_pi as pi

CASES = Path(__file__).parent / "cases"
KETTLE = ["Find me a kettle.", "Try the steel one."]
SPEECH = {
    "openclaw-heartbeat-replies/session.jsonl": ["I am allergic to peanuts.", "Noted."],
    "codex-desktop-context/rollout.jsonl": ["Fix the footer.", "Done.", "Summarise it.", "Done."],
    "claude-question-answers/session.jsonl": [
        *("Set up the project.", "Which installer?", "We always use pnpm, never npm", "Done."),
    ],
    "open-webui/chat.json": KETTLE,
    "open-webui/export.json": KETTLE,
    "other-agents/gemini.json": ["I prefer tabs.", "Noted."],
    "other-agents/gemini.jsonl": ["I prefer tabs.", "Noted."],
    "other-agents/opencode-export.json": ["I prefer tabs."],
}
NOTIFICATION = "<task-notification>Finished</task-notification>"
REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how, the user said:\n"
HEARTBEAT = "[OpenClaw heartbeat poll]"


def stored_speech(lab):
    messages = lab.frames.messages().sort_values("position")
    return list(messages.query("role in ('user', 'assistant')")["text"])


@pytest.mark.parametrize("case", SPEECH)
def test_a_case_stores_its_speech_once(case, lab, tmp_path):
    bot = lab.add_bot("ada")
    assert bot.import_logs(CASES / case).skipped == ()
    assert bot.import_logs(shutil.copy(CASES / case, tmp_path)).added == 0
    assert stored_speech(lab) == SPEECH[case]


def test_messages_keep_the_keys_that_the_first_release_stored_them_under(read):
    for case, keys in json.loads((CASES / "released-keys.json").read_bytes()).items():
        assert [key for key in read(CASES / case).keys if key in keys] == keys


def test_a_chat_that_was_imported_as_openai_messages_is_corrected(lab):
    bot = lab.add_bot("ada")
    bot.import_logs(CASES / "open-webui/chat.json", format="openai")
    report = bot.import_logs(CASES / "open-webui/export.json")
    assert (report.conversations, report.updated, stored_speech(lab)) == (0, 1, KETTLE)


def test_an_unknown_file_is_told_the_table_route(save, read):
    assert "CSV" in (reasons := read(save({"turns": [{"who": "me"}]})).reasons)
    assert all(f"`{name}`" in reasons for name in ("role", "text", "conversation", "created_at"))


@pytest.fixture
def openclaw(save, read):
    """Prompts and replies in turn. A dict gives a message's fields."""

    def openclaw(*turns):
        bodies = (
            {"role": ("user", "assistant")[n % 2]} | (t if isinstance(t, dict) else {"content": t})
            for n, t in enumerate(turns)
        )
        entries = (pi.entry(n + 1, n or None, message=body) for n, body in enumerate(bodies))
        return read(save(pi.HEADER, *entries))

    return openclaw


@pytest.mark.parametrize(
    "prompt",
    [
        HEARTBEAT,
        "[Sun 2026-03-01 10:00 UTC] [cron:1 daily] Check the mail",
        "System: [2026-03-01 10:00:00 UTC] Exec completed",
        "System: [2026-03-01] Cron: Go\nSystem: on\n\nA scheduled reminder has been triggered.",
        {"content": "Look around", "provenance": {"kind": "internal_system"}},
        {"content": "Found it", "provenance": {"kind": "inter_session"}},
    ],
)
def test_openclaws_own_prompts_and_their_replies_are_not_speech(prompt, openclaw):
    result = openclaw("Hi", "Yo", prompt, "Nothing new", "Bye", "See you")
    assert result.speech == ["Hi", "Yo", "Bye", "See you"]
    assert ("system", "Nothing new") in result.said


@pytest.mark.parametrize(
    ("prompt", "typed"),
    [
        ([{"type": "image"}], []),
        ('<skill name="x">Body</skill>', []),
        ("Read HEARTBEAT.md and shorten it", ["Read HEARTBEAT.md and shorten it"]),
        ({"content": "Go", "provenance": {"kind": "external_user"}}, ["Go"]),
    ],
)
def test_whatever_a_person_sends_ends_the_automated_turn(prompt, typed, openclaw):
    result = openclaw(HEARTBEAT, "Nothing new", prompt, "Here")
    assert result.speech == [*typed, "Here"]
    assert all(message.text for message in result.messages)


def test_a_heartbeat_counts_unless_a_person_has_only_just_spoken(openclaw):
    assert openclaw("Hi", "NO_REPLY", HEARTBEAT, "Nothing new").speech == ["Hi"]
    assert openclaw("Hi", [], HEARTBEAT, "Yo", HEARTBEAT, "Nothing new").speech == ["Hi", "Yo"]


def test_a_log_of_automation_alone_is_reported_and_takes_back_what_it_gave(openclaw):
    result = openclaw(HEARTBEAT, "Nothing new")
    assert (result.messages, len(result.logs[0].withdrawn)) == ([], 2)
    assert "no speech" in result.reasons


@pytest.fixture
def session(save, read):
    """Claude Code's rows, each the child of the one before."""

    def session(*rows):
        links = ({"uuid": f"r{n + 1}", "parentUuid": f"r{n}"} for n in range(len(rows)))
        return read(save(*(row | link for row, link in zip(rows, links, strict=True))))

    return session


def user(content, **fields):
    return claude.user("", "", content, **fields)


def reply(content):
    return claude.reply("", "", content)


@pytest.mark.parametrize(
    "rows",
    [
        [user(NOTIFICATION)],
        [user("Stop hook feedback:\nRun the tests", isMeta=True)],
        [user("Stop hook feedback:\nRun the tests")],
        [user("Carry on", origin={"kind": "auto-continuation"})],
        [claude.row("system", "", subtype="scheduled_task_fire"), user("Check the build")],
    ],
)
def test_claude_codes_own_prompts_and_their_replies_are_not_speech(rows, session):
    work = reply([claude.CALL]), user([claude.RESULT]), user(NOTIFICATION), reply("Still green")
    result = session(user("Hi"), reply("Yo"), *rows, reply("Looking"), *work)
    assert result.speech == ["Hi", "Yo"]


def test_an_event_in_the_middle_of_a_turn_costs_no_answer(session):
    work = reply("Looking"), reply([claude.CALL]), user([claude.RESULT])
    result = session(user("Fix it"), *work, user(NOTIFICATION), user(NOTIFICATION), reply("Fixed"))
    assert result.speech == ["Fix it", "Looking", "Fixed"]


def test_a_command_or_a_chat_app_is_a_person(session):
    message = '<channel source="telegram" user="kim">\nUse uv\n</channel>'
    result = session(
        *(user(NOTIFICATION), reply("Seen"), user("<command-name>/review</command-name>")),
        *(reply("Fine"), user(message, isMeta=True, origin={"kind": "channel"}), reply("Yes")),
    )
    assert result.speech == ["Fine", "Use uv", "Yes"]


@pytest.mark.parametrize(
    ("tool", "output", "is_error", "speech"),
    [
        ("Edit", f"{REFUSAL}Use uv\n\nNote: The user's next message may help", True, ["Use uv"]),
        ("Edit", "The user doesn't want to proceed with this tool use. STOP", True, []),
        ("AskUserQuestion", f"{REFUSAL}The user wants to clarify these questions.", True, []),
        ("Read", f"{REFUSAL}Use uv", False, []),
        ("mcp__web__get", f"{REFUSAL}Use uv", True, []),
    ],
)
def test_a_reason_to_refuse_a_call_is_speech_unless_a_tool_could_have_written_it(
    tool, output, is_error, speech, session
):
    result = claude.RESULT | {"content": output, "is_error": is_error}
    echo = {"answers": {"Who?": "A tool"}} if tool == "Read" else f"Error: {output}"
    rows = reply([claude.CALL | {"name": tool}]), user([result], toolUseResult=echo)
    assert session(user("Hi"), *rows).speech == ["Hi", *speech]


def test_notes_on_an_answer_are_speech(session):
    given = {"answers": {"Which?": "(notes only)"}, "annotations": {"Which?": {"notes": "Neither"}}}
    call = reply([claude.CALL | {"name": "AskUserQuestion"}])
    assert session(call, user([claude.RESULT], toolUseResult=given)).speech == ["Which?", "Neither"]


@pytest.mark.parametrize(
    ("prompt", "speech"),
    [
        ("<heartbeat>\n  <automation_id>ci</automation_id>\n</heartbeat>", []),
        ("Automation: Triage\nAutomation ID: triage\n\nRead the inbox", []),
        ('<hook_prompt hook_run_id="1">Run the tests</hook_prompt>', []),
        ("<subagent_notification>Done</subagent_notification>", []),
        ("<environment_context>/app</environment_context>", ["Reply"]),
        ("<in-app-browser-context>Tab</in-app-browser-context>", ["Reply"]),
        (
            "# Browser comments:\n\n## User Comment 1\nPage URL: x\nComment:\nToo wide\n\n"
            "## My request:\nFix it",
            ["Too wide\n\nFix it", "Reply"],
        ),
        (
            '<send_user_message_question_reply>[{"answer": "uv"}]'
            "</send_user_message_question_reply>",
            ["uv", "Reply"],
        ),
        ("# Plan:\n## My request:\nGo", ["# Plan:\n## My request:\nGo", "Reply"]),
    ],
)
def test_only_a_persons_exchange_with_codex_is_speech(prompt, speech, save, read):
    turns = ("user", "Hi"), ("assistant", "Yo"), ("user", prompt), ("assistant", "Reply")
    assert read(save(codex.meta(), *(codex.say(*turn) for turn in turns))).speech[2:] == speech


def test_codexs_title_and_answers_are_the_persons_words(save, read):
    assert read(CASES / "codex-desktop-context/rollout.jsonl").logs[0].title == "Fix the footer."
    asked = [{"id": "a", "question": "Which?"}, {"id": "b", "question": "Key?", "isSecret": True}]
    given = {"answers": {"a": {"answers": ["user_note: uv"]}, "b": {"answers": ["hunter2"]}}}
    call = {
        "type": "function_call",
        "name": "request_user_input",
        "arguments": {"questions": asked},
    }
    output = {"type": "function_call_output", "output": json.dumps(given)}
    rows = (codex.row("response_item", call_id="c", **item) for item in (call, output))
    assert read(save(codex.meta(), *rows)).speech == ["Which?", "uv"]


@pytest.mark.parametrize(
    ("prompt", "fields", "speech"),
    [
        ("[IMPORTANT: Background process 7 completed]", {}, []),
        ("[Continuing toward your standing goal]\nGoal: ship", {}, []),
        ("Wake up", {"display_kind": "internal_notification"}, []),
        ("[System: Your previous response was truncated. Continue]", {}, ["Reply"]),
    ],
)
def test_hermes_keeps_only_the_rest_of_an_answer(prompt, fields, speech, hermes_db, read):
    rows = [hermes.say(0, "Hi"), hermes.say(1, "Yo", "assistant")]
    rows += [hermes.say(2, prompt, **fields), hermes.say(3, "Reply", "assistant")]
    result = read(hermes_db([row | {"id": n} for n, row in enumerate(rows)]))
    assert result.speech == ["Hi", "Yo", *speech]
