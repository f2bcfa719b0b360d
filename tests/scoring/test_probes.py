"""Probes that a model writes from the history."""

import json

import pytest

from benchmarks.locomo import open_lab, questions
from dreamlab.errors import InputError
from tests.support.judge import all_in_one, write_probes
from tests.support.model_server import Says
from tests.support.replays import daily, rows
from tests.support.world import run, tell


def test_the_writer_sees_the_history_and_your_focus_but_no_memory_or_recipe(lab, bot, server):
    bot.memory.add("A remembered thing")
    probes = bot.suggest_probes(focus="Storage")
    assert rows(probes, "name", "text", "author")[0] == (
        "Locker 10 what?",
        "Locker 10 holds ropes",
        "model",
    )
    assert "Storage" in server.heard and "remembered thing" not in server.heard
    cited = lab.sql(
        "select p.text, m.text as said from probes p join messages m on m.id in sources"
    )
    assert len(cited) == 24 and (cited["text"] == cited["said"]).all()


@pytest.mark.parametrize("source", [{"id": "m99"}, {"quote": "never said"}, {"quote": " "}])
def test_a_probe_whose_source_does_not_hold_is_left_out(bot, server, source, caplog):
    def careless(request):
        reply = json.loads(write_probes(request).content)
        reply["facts"][0]["sources"][0] |= source
        return Says(json.dumps(reply))

    server.play(careless)
    assert len(bot.suggest_probes()) == 23 and "Probes left out" in caplog.text


def test_probes_grow_with_the_history_and_keep_your_edits(bot, server, clock):
    probes = bot.suggest_probes()
    probes.loc[1, "text"] = "Mine | reworded"
    bot.set_probes(probes.drop(2))
    server.requests.clear()
    assert len(bot.suggest_probes()) == 23 and server.requests == []

    clock.advance(hours=2)
    tell(bot, "Locker 10 is empty", "I am allergic to nuts")
    grown = bot.suggest_probes()

    assert "Locker 40 holds ropes" not in server.heard.split("<digest>")[1]
    assert list(grown["name"][:23]) == list(probes.drop(2)["name"])
    assert rows(grown, "kind", "replaced_by", "author")[:2] == [
        ("stale", "Locker 10 what? (2)", "model"),
        ("fact", "", "user"),
    ]
    assert list(grown["weight"][-2:]) == [1, 3]
    assert len(bot.suggest_probes(again=True).query("author == 'user'")) == 1


def test_a_weight_counts_in_recall(bot):
    probes = [{"text": "Locker 10", "weight": 3}, {"text": "Locker 11"}]
    scores = bot.score(["Locker 10"], probes)
    assert rows(scores.leaderboard, "recall", "held") == [(0.75, 1)]
    assert "weights" in str(scores)
    assert "weights" not in str(bot.score(["Locker 10"], probes[1:]))


def test_a_probe_counts_from_its_source_whatever_its_words(bot, server, keeping):
    probe = {"text": "Stores cordage", "quotes": "locker 33 HOLDS"}
    scores = bot.replay(keeping(1)).score([probe], baselines=False)
    assert list(scores.nights["facts"]) == [0, 0, 1, 1]
    assert rows(scores.losses, "cause", "before") == [("never written", "Locker 33 holds ropes")]


def test_deleting_a_conversation_takes_its_probes_and_the_judges_findings(lab, bot, keeping):
    scores = bot.compare(keeping(1, 2))
    bot.conversation("day-2").delete()
    assert len(bot.probes()) == 18 and lab.experiment(scores.experiment_id).scores is None


def test_writing_probes_takes_a_model(lab):
    with pytest.raises(InputError, match="takes a model"):
        lab.add_bot("bo").suggest_probes()


def test_the_command_exports_probes_for_editing_and_takes_them_back(lab, server, tmp_path):
    server.play(all_in_one())
    bot = daily(
        lab.add_bot("bo", **server.model), ["=Likes tea | a lot", "Keeps hens", "Rows daily"]
    )
    before = bot.suggest_probes()
    run(lab.home, "probes", "--export", file := tmp_path / "probes.csv")
    listed = run(lab.home, "probes", "--set", file, "--remove", "Keeps hens what?").stdout
    assert "Rows daily" in listed and "hens" not in listed
    assert bot.probes().equals(before.drop(1).reset_index(drop=True))


def test_locomos_questions_are_placed_by_their_own_evidence(shared, tmp_path):
    lab = open_lab(tmp_path / "locomo")
    scores = lab.bot("conv-26").score([], questions(lab, ["conv-26"]))
    assert scores.causes["never written"][0] == len(scores.probes) > 80
