import json

from tests.support.model_server import edits
from tests.support.world import lines, run


def test_a_hold_shows_its_reasons_and_can_be_applied_in_part(lab, bot, server):
    bot.memory.set("Tea\nCats\nLeeds\nJazz")
    server.play(edits({"op": "remove", "ids": [1, 2, 3]}, "Had a day"))
    bot.dream()

    shown = run(lab.home, "log", 1)
    assert " 3 - Cats" in shown.stdout
    assert "1 of its 4 content words stay.\n  Tea\n  Cats\n  Leeds" in shown.stdout
    for said in (shown, run(lab.home, "log"), run(lab.home, "status")):
        assert "`dreamlab apply 1`" in said.stderr and "--discard" in said.stderr
    run(lab.home, "apply", "--only", "1,x", code=2)
    applied = json.loads(run(lab.home, "apply", "--only", "3, 4", "--json").stdout)
    assert applied["holds"][0]["entries"] == ["Tea", "Cats", "Leeds"]
    assert lines(bot) == ["Tea", "Jazz"]
