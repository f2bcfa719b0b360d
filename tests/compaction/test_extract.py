from dreamlab.compaction.extract import extract
from dreamlab.records import Message
from tests.support.world import NOON


def message(role, text, speaker=""):
    return Message(role, text, NOON, speaker)


def test_a_builtin_summary_is_sentences_of_speech_word_for_word_and_in_order():
    older = [
        message("user", "We deploy on Tuesdays. Never touch vendor/!", "Dr. Lee"),
        message("tool", "A fetched page says otherwise."),
        message("assistant", "The patch follows.\n```py\nimport os\n```\nTests pass."),
        message("user", "我住在北京。我喜欢喝茶。"),
    ]
    summary = extract("", older, 4000)
    assert summary.splitlines() == [
        "Dr. Lee: We deploy on Tuesdays.",
        "Dr. Lee: Never touch vendor/!",
        "assistant: The patch follows.",
        "assistant: Tests pass.",
        "user: 我住在北京。",
        "user: 我喜欢喝茶。",
    ]
    assert extract(summary, [], 4000) == summary


def test_short_of_room_a_persons_words_come_before_the_assistants_and_repeats():
    older = [message("assistant", "Compiling modules takes minutes.")]
    older += [message("user", "Staging runs Postgres.")] * 3 + [
        message("user", "Backups go to Oslo.")
    ]
    assert extract("", older, 70) == "user: Staging runs Postgres.\nuser: Backups go to Oslo."


def test_a_models_summary_is_folded_in_too():
    previous = "".join(f"Station{number} reports hourly. " for number in range(20))
    summary = extract(previous, [message("user", "Backups go to Oslo.")], 4000)
    assert "Station19 reports hourly." in summary and "Oslo" in summary


def test_a_credential_is_not_extracted():
    key = "ghp_" + "a1B2c3" * 6
    summary = extract("", [message("user", f"The deploy token is {key}")], 4000)
    assert "deploy token" in summary and key not in summary


def test_tool_traffic_alone_still_gives_a_summary_that_later_speech_replaces():
    summary = extract("", [message("tool", "A page")], 4000)
    assert "tool calls" in summary
    assert extract(summary, [message("user", "Use uv.")], 4000) == "user: Use uv."
