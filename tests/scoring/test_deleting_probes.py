"""Deleting a conversation from under probes, judges and their cached replies."""

import pytest

import dreamlab
from dreamlab.errors import CancelledError
from tests.dreaming.test_deleting import STEPS, anywhere, ctrl_c_before

QUOTE = "Locker 20 holds"


def test_an_interrupted_delete_is_finished_for_probes_findings_and_replies(
    lab, bot, keeping, monkeypatch
):
    run = lab.experiment(bot.compare(keeping(1, 2)).experiment_id)
    with ctrl_c_before(monkeypatch, STEPS[0]):
        bot.conversation("day-2").delete()
    assert anywhere(dreamlab.Lab(lab.home), QUOTE), "the experiment's memories hold it"
    assert bot.conversation("day-2").delete().experiments == (run.id,)
    run.delete()
    assert not anywhere(lab, QUOTE)


@pytest.mark.parametrize("step", ["Writing probes", "Judging"])
def test_a_model_gets_no_more_of_it_and_nothing_that_quotes_it_is_stored(lab, bot, keeping, step):
    def delete_once(told):
        if told.startswith(step) and "day-2" in set(lab.frames.conversations().conversation):
            bot.conversation("day-2").delete()

    with pytest.raises(CancelledError, match="deleted"):
        bot.compare(keeping(1, 2), progress=delete_once)

    assert QUOTE not in set(lab.sql("select left(text, 15) as text from probes").text)
    assert all(run.scores is None for run in map(lab.experiment, lab.frames.experiments().id))
    assert not list(lab.home.glob("cache/*"))


def test_an_experiment_that_was_opened_before_shows_a_judge_none_of_it(bot, server):
    run = bot.replay()
    run.score(["ropes"])
    bot.conversation("day-2").delete()
    scores = run.score(["ropes"], judge=server.model["model"])
    assert scores.tokens and len(scores._loaded.inputs[bot.id].whole.talks) == 3
