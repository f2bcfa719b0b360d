import json

from tests.support.turns import talk
from tests.support.world import run, tell


def test_compact_shows_the_status_and_a_trial_leaves_it_as_it_was(lab):
    bot = lab.add_bot("ada", recipe="wyn360")
    bot.conversation("live").append(talk(51))
    tell(bot, *talk(40), name="old")

    shown = run(lab.home, "compact", "old", "--policy", "summarize", "--max-messages", 30).stdout
    assert "1 compaction took out 22 messages" in shown
    assert "builtin" in shown and "user: Message 1 is about topic1." in shown
    trial = json.loads(run(lab.home, "compact", "old", "--max-messages", 30, "--json").stdout)
    assert [(step["policy"], step["messages"]) for step in trial["compactions"]] == [("drop", 22)]

    status = json.loads(run(lab.home, "compact", "--bot", "ada", "--json").stdout)
    assert status.pop("tokens_saved") > 0
    assert status == {
        "name": "ada",
        "enabled": True,
        "policy": "drop",
        "total_compactions": 1,
        "messages_compacted": 41,
        "max_messages": 50,
        "keep_messages": 10,
        "max_tokens": None,
    }
    assert "messages compacted  41" in run(lab.home, "compact").stdout


def test_compact_names_what_is_wrong(lab):
    tell(lab.add_bot("ada"), "Hello", name="backfill")
    assert "Did you mean 'backfill'?" in run(lab.home, "compact", "backfil", code=1).stderr
    assert "Name a conversation" in run(lab.home, "compact", "--policy", "drop", code=2).stderr
    too_few = run(lab.home, "compact", "backfill", "--max-messages", 5, code=1)
    assert "keep_messages" in too_few.stderr
