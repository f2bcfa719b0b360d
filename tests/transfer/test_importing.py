import re
import shutil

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
