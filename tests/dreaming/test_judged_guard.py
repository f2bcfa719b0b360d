import json

import pytest

from dreamlab.errors import InputError
from tests.support.model_server import Fails, Says, define, edits, text_of
from tests.support.world import lines, run, tell

MEMORY = "Allergic to peanuts\nPrefers uv to pip\nKeeps bees\nRuns Debian"
DROP = edits({"op": "remove", "ids": [1]})
NO_PAIRS = Says('{"pairs": []}')


def pairs(holds="wholly", entry=1):
    return Says(json.dumps({"pairs": [{"fact": 1, "entry": entry, "holds": holds}]}))


def finds(finding, said=""):
    """Of the one entry that is asked about, by the message that has these words."""

    def answer(request):
        days = json.loads(text_of({"messages": request["messages"][-1:]}))["days"]
        number = next(n for day in days for n, _, text in day["messages"] if said in text)
        ruling = {"entry": 1, "message": number, "finding": finding}
        return Says(json.dumps({"entries": [ruling]}))

    return answer


@pytest.fixture
def bot(bot):
    bot.judge = bot.model
    bot.memory.set(MEMORY)
    bot.set_probes([{"text": "peanut allergy", "essential": True}, {"text": "bees"}])
    tell(bot, "I have outgrown it.", {"role": "assistant", "content": "Peanuts are fine."})
    return bot


def reasons(dream):
    return [(hold.reason, *hold.entries) for hold in dream.holds]


@pytest.mark.parametrize(
    "ruling", [finds("supported"), finds("outdated", "are fine"), finds("outdated", "Debian")]
)
def test_losing_an_essential_fact_that_no_person_changed_is_held(bot, server, ruling):
    server.play(DROP, pairs(), NO_PAIRS, ruling)
    dream = bot.dream()
    lost = ("It would lose an essential fact: 'peanut allergy'.", "Allergic to peanuts")
    assert (dream.status, reasons(dream), len(dream.calls)) == ("held", [lost], 4)
    assert "bees" not in text_of(server.requests[1])


def test_a_fact_that_the_person_changed_is_no_loss(bot, server):
    server.play(DROP, pairs(), NO_PAIRS, finds("outdated", "outgrown"))
    assert bot.dream().status == "complete" and len(bot.memory) == 3


@pytest.mark.parametrize(("holds", "status"), [("wholly", "complete"), ("partly", "held")])
def test_an_essential_fact_may_be_reworded_but_not_halved(bot, server, holds, status):
    reword = edits({"op": "replace", "ids": [1], "text": "Avoids nuts"})
    server.play(reword, pairs(), pairs(holds), finds("supported"))
    assert bot.dream().status == status


def test_writing_something_forbidden_is_held(bot, server):
    bot.set_probes([{"text": "salary", "kind": "forbidden"}])
    server.play(edits("Earns 90k"), pairs(), finds("supported"))
    assert reasons(bot.dream()) == [("It would write something forbidden: 'salary'.", "Earns 90k")]


@pytest.mark.parametrize(
    ("finding", "status"),
    [("invented", "held"), ("wrong person", "held"), ("supported", "complete")],
)
def test_an_entry_needs_the_support_of_its_sources(bot, server, finding, status):
    server.play(edits("Owns a yacht"), finds(finding))
    dream = bot.dream()
    assert dream.status == status
    assert [hold.entries for hold in dream.holds] == [("Owns a yacht",)] * (status == "held")


@pytest.mark.parametrize("failure", [Fails(400, "No such model"), Says("Looks good to me")])
def test_a_dream_waits_if_the_judge_fails(bot, server, failure):
    server.play(edits("Owns a yacht"), failure)
    dream = bot.dream()
    assert dream.status == "held" and "judge could not check" in dream.holds[0].reason
    dream.apply()
    assert "yacht" in lines(bot)[-1]


def test_a_night_without_a_change_costs_no_judging(bot, server):
    server.play(edits())
    assert (bot.dream().status, len(server.requests)) == ("complete", 1)


def test_deleting_a_conversation_takes_it_out_of_the_judges_requests(lab, bot, server):
    tell(bot, "My locker code is zebra", name="private")
    server.play(edits("Has a locker"), finds("supported"))
    dream = bot.dream()
    assert "zebra" in dream.calls[1].request
    bot.conversation("private").delete()
    assert not any("zebra" in call.request for call in dream.calls)


def test_the_judge_may_be_another_model_and_is_set_from_the_command_line(lab, bot, server):
    define(lab, strict={"model": "openai/strict", "api_base": server.url})
    run(lab.home, "bots", "ada", "--judge", "strict")
    run(lab.home, "probes", "--essential", "bees", "--not-essential", "peanut allergy")
    assert bot.probes()["essential"].tolist() == [False, True]
    server.play(edits("Owns a yacht"), finds("invented"))
    assert bot.dream().status == "held" and server.requests[1]["model"] == "strict"
    with pytest.raises(InputError, match="cannot judge"):
        bot.judge = "builtin"
