"""A compaction policy of one's own: live, in a trial, in a replay and in the panel."""

import pytest

from dreamlab import DreamlabError, widgets
from dreamlab.errors import InputError, RefusedError
from tests.support.components import counting, talk
from tests.support.model_server import Says
from tests.support.panels import Used
from tests.support.replays import texts

LIMITS = {"max_messages": 10, "keep_messages": 2}
KEY = "sk-" + "a1B2" * 12


def summaries(task, model):
    return [each.text for talk in task.digest.transcripts for each in talk.summaries]


def with_policy(lab, policy):
    return lab.recipe(summaries).change(compaction={"policy": policy, **LIMITS})


def test_it_compacts_a_live_conversation(lab, offline):
    lab.recipe().change(compaction={"policy": counting, **LIMITS}).save(
        lab.home / "recipes" / "counting.toml"
    )
    offline.configure(recipe="counting")
    assert "10 messages went by" in str(talk(offline).context())


def test_its_summaries_reach_the_dreams_of_a_replay(lab, offline, clock):
    talk(offline, clock=clock)
    run = offline.replay(with_policy(lab, counting))
    assert texts(run.memory()) == ["10 messages went by"]


def test_its_calls_are_counted_and_its_summary_is_masked(lab, bot, server, clock):
    talk(bot, clock=clock)
    server.play(Says(f"They used {KEY}"))
    recipe = with_policy(lab, lambda task, model: model.ask(f"Sum up {task.messages}"))
    assert list(bot.replay(recipe).nights["calls"]) == [1]
    summary = bot.conversation("long").compact(recipe=recipe).context.summary
    assert summary.startswith("They used") and KEY not in summary


@pytest.mark.parametrize(
    ("policy", "fault"),
    [
        (lambda task, model: 1 / 0, "Traceback"),
        (lambda task, model: None, "not NoneType"),
        (lambda task, model: "\ud800", "surrogates"),
        (lambda task, model: "x" * 5000, "over the limit of 4,000"),
        (lambda task, model: model.ask("Sum up.", schema=list), "JSON schema"),
    ],
)
def test_a_fault_fails_its_night_and_the_replay_goes_on(lab, offline, clock, policy, fault):
    chat = talk(offline, clock=clock)
    clock.advance(days=1)
    nights = offline.replay(with_policy(lab, policy)).nights
    assert list(nights["status"]) == ["failed", "complete"] and fault in nights["error"][0]
    with pytest.raises(DreamlabError, match=fault):
        chat.compact(policy=policy, **LIMITS)


def test_a_broken_one_loses_no_live_message(offline, write, caplog):
    write("mine.py", "def broken(task, model): return 1 / 0")
    write("broken.toml", '[compaction]\npolicy = "mine:broken"\nmax_messages = 10')
    offline.configure(recipe="broken")
    assert len(talk(offline).context()) >= 16
    assert "ZeroDivisionError" in caplog.text


def test_the_panel_shows_it_beside_the_shipped_ones(lab, offline):
    talk(offline)
    panel = Used(widgets.CompactionPanel(widgets.Bench(lab, recipe=with_policy(lab, counting))))
    assert list(panel.value) == ["drop", "summarize", "counting"]
    assert "10 messages went by" in panel.text and not panel.errors


def test_the_panel_asks_a_model_for_it_only_when_told(lab, bot, server):
    def asks(task, model):
        return model.ask("Sum up.")

    talk(bot)
    server.play(Says("They took turns."))
    panel = Used(widgets.CompactionPanel(widgets.Bench(lab, recipe=with_policy(lab, asks))))
    assert not (server.requests or panel.errors)
    panel.press("Summarize with it")
    assert panel.value["asks"].context.summary == "They took turns."


def test_survival_has_a_column_for_it(offline):
    chat = talk(offline)
    table = chat.survival(["Turn 1"], trials={"mine": chat.compact(policy=counting, **LIMITS)})
    assert "mine" in table.columns


def test_an_unknown_or_unimportable_one_is_refused(lab):
    with pytest.raises(InputError, match="Did you mean 'summarize'"):
        with_policy(lab, "summarise")
    with pytest.raises(RefusedError, match="policy lambda cannot be saved"):
        lab.recipe().change(compaction={"policy": lambda task, model: ""}).save(lab.home / "x.toml")
