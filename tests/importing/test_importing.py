import json
import re
import shutil

import pandas as pd
import pytest

from dreamlab.errors import InputError
from tests.support.world import lines, said, tell


def test_importing_again_adds_only_what_is_new(bot):
    assert tell(bot, "ok", "ok", name="log").added == 2
    report = tell(bot, "ok", "ok", "ok", name="log")
    assert (report.added, report.known, report.conversations) == (1, 2, 0)
    assert said(bot.digest()) == ["ok"] * 3


def test_a_message_that_grew_is_updated_and_read_again(bot):
    tell(bot, "Hello", "I like", name="log")
    bot.dream()
    assert tell(bot, "Hello", "I like tea", name="log").updated == 1
    assert said(bot.digest()) == ["I like tea"]
    assert said(bot.digest(since="all")) == ["Hello", "I like tea"]


def test_a_copy_of_a_folder_adds_nothing(bot, shared, tmp_path):
    first = bot.import_logs(shared / "samples" / "claude-code")
    again = bot.import_logs(shutil.copytree(shared / "samples" / "claude-code", tmp_path / "copy"))
    assert (first.conversations, first.summaries) == (4, 2)
    assert (again.added, again.summaries, again.updated) == (0, 0, 0)


def test_finding_no_speech_is_an_error_that_says_what_was_seen(bot, tmp_path):
    (tmp_path / "other.json").write_text('{"shopping": ["tea"]}')
    with pytest.raises(InputError, match=r"no speech.*other\.json"):
        bot.import_logs(tmp_path / "other.json")


def test_public_logs_give_a_stamped_memory_that_can_be_restored(lab, shared):
    bot = lab.add_bot("plain")
    bot.import_logs(shared / "samples" / "claude-code", shared / "locomo" / "locomo5.json")
    dream = bot.dream()
    assert 0 < bot.memory.size <= 2200
    assert all(re.search(r" \[202\d-\d\d\]$", line) for line in lines(bot))
    assert dream.diff.counts["added"] == len(bot.memory)
    bot.restore(dream)
    assert lines(bot) == []


def test_a_dataframe_is_a_source_and_its_estimates_are_reported(bot):
    frame = pd.DataFrame(
        {
            "role": ["user", "assistant"],
            "text": ["Hello", "Hi"],
            "created_at": [pd.Timestamp("2026-06-01T09:00Z"), pd.NaT],
        }
    )
    report = bot.import_logs(frame)
    assert (report.added, report.estimated, report.estimates[0].file) == (2, 1, "DataFrame")
    assert bot.import_logs(frame).added == 0
    assert said(bot.digest()) == ["Hello", "Hi"]


@pytest.fixture
def histories(tmp_path):
    def history(name):
        turns = [{"speaker": name, "dia_id": "D1:1", "text": f"I am {name}"}]
        dated = {"session_1": turns, "session_1_date_time": "1:56 pm on 8 May, 2023"}
        return {"sample_id": name, "conversation": {"speaker_a": name, "speaker_b": "Bo"} | dated}

    (file := tmp_path / "histories.json").write_text(json.dumps([history("al"), history("cy")]))
    return file


def test_independent_histories_can_become_one_bot_each(lab, histories):
    assert "2 separate histories" in str(lab.import_logs(histories, bot="all"))
    assert lab.import_logs(histories, split=True).bots == ("al", "cy")
    assert lab.import_logs(histories, bot="all", split=True).bots == ("all-al", "all-cy")
    lab.bot("cy").delete()
    assert lab.import_logs(histories, split=True).added == 1
    assert said(lab.bot("cy").digest()) == ["I am cy"]


def test_a_dry_run_leaves_the_store_as_it_was(lab, bot, histories):
    before = (lab.home / "dreamlab.duckdb").read_bytes()
    assert bot.import_logs(histories, dry_run=True).added == 2
    assert (lab.home / "dreamlab.duckdb").read_bytes() == before
    assert bot.import_logs(histories).added == 2
    assert bot.import_logs(histories, dry_run=True).known == 2


def test_a_request_that_cannot_be_met_says_why_and_makes_no_bot(lab, histories):
    for sources, choices, cause in (
        ([histories], {}, "Say which bot"),
        ([histories], {"bot": "a", "format": "locomoo"}, "Did you mean 'locomo'"),
        ([histories, "gone"], {"bot": "a"}, "Cannot open gone"),
        ([[histories]], {"bot": "a"}, "Cannot import a list"),
    ):
        with pytest.raises(InputError, match=cause):
            lab.import_logs(*sources, **choices)
    assert lab.bots() == []


def test_a_message_is_stored_with_its_speaker_its_time_and_its_tool_calls(lab, bot):
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": '{"é": "\\n"}'}}
    tell(
        bot,
        {"content": "👩‍🔬 é", "name": "Sam", "timestamp": "2026-06-15T12:30:00.25+05:30"},
        {"role": "assistant", "content": "On it", "tool_calls": [call]},
        {"role": "tool", "content": "Done", "tool_call_id": "c"},
        name="log",
    )
    first = lab.frames.messages().iloc[0]
    assert (first.speaker, first.created_at) == ("Sam", pd.Timestamp("2026-06-15T07:00:00.25Z"))
    _, reply, result = bot.conversation("log").context()[-3:]
    assert (reply["tool_calls"], result["tool_call_id"]) == ([call], "c")


def test_a_home_without_logs_says_what_it_holds(bot, tmp_path):
    for name, text in {"sessions/site.session.json": "{}", "memory/MEMORY.md": "Tea"}.items():
        (file := tmp_path / "agent" / name).parent.mkdir(parents=True)
        file.write_text(text)
    with pytest.raises(InputError, match=r"a memory; import it by its own path.*cookie.*\.jsonl"):
        bot.import_logs(tmp_path / "agent")


def test_blank_conversations_take_one_line_of_the_report(bot, shared):
    (skip,) = bot.import_logs(shared / "samples/claude-ai/mostly-blank.json").skipped
    assert skip.reason.endswith("and 83 more")
