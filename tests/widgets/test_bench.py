import pytest

import dreamlab
from dreamlab import widgets
from dreamlab.errors import InputError
from tests.support.model_server import Waits, edits
from tests.support.panels import Used
from tests.support.world import NOON, lines, run, tell

NAMES = [name for name in widgets.__all__ if name.endswith("Panel")]
# The others have nothing to show before a replay.
READY = [name for name in NAMES if ".compare." not in getattr(widgets, name).__module__]


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    lab = dreamlab.Lab(tmp_path_factory.mktemp("sample"), timezone="Asia/Kathmandu")
    lab.load_sample()
    return lab


@pytest.mark.parametrize("name", READY)
def test_a_panel_works_alone_on_a_bot_and_on_a_room(sample, name):
    on_bot = Used(getattr(widgets, name)(sample.bot("juniper")))
    on_bot.press("Refresh")
    assert on_bot.panel.bench.owner.name == "juniper"
    assert not on_bot.errors and not on_bot.idle
    on_bot.panel.value  # noqa: B018  It must not raise.
    assert 'role="alert"' not in on_bot.panel._static()

    assert not Used(getattr(widgets, name)(sample.room("harbour-crew"))).errors


def test_an_empty_workspace_says_where_to_begin_until_there_is_a_bot(lab):
    bench = widgets.Bench(lab)
    panels = {name: Used(getattr(widgets, name)(bench)) for name in NAMES}
    assert not any(each.errors for each in panels.values())
    assert "no bot yet" in panels["DigestPanel"].text and panels["DreamPanel"].idle
    assert not panels["ImportPanel"].idle

    lab.add_bot("ada")
    panels["OwnerPanel"].press("Refresh")
    assert not any(each.errors for each in panels.values())
    assert "nothing to read" in panels["DigestPanel"].text and not panels["DreamPanel"].idle


def test_it_starts_on_a_bot_with_something_unread(lab):
    lab.add_bot("idle")
    tell(lab.add_bot("talkative"), "Hello")
    assert widgets.Bench(lab).owner.name == "talkative"


def test_an_action_never_runs_on_a_bot_that_was_only_guessed(lab, bot, server):
    lab.add_bot("bea")
    with pytest.raises(InputError, match="Say which bot"):
        widgets.Bench(lab).run("dream")
    with pytest.raises(InputError, match="Did you mean 'dream'"):
        widgets.Bench(lab, bot="ada").run("draem")
    assert not server.requests


def test_each_bot_keeps_its_edits_while_another_is_picked(lab, use):
    lab.add_bot("bea")
    owner, recipe = use("Owner"), use("Recipe")
    recipe.fill("Prompt", "Half a thought {{")
    owner.pick("Bot or room", "bea")
    assert recipe.control("Prompt").value == lab.recipe("standard").prompt and not recipe.errors
    owner.pick("Bot or room", "ada")
    assert recipe.control("Prompt").value == "Half a thought {{"


def test_a_bot_deleted_elsewhere_is_let_go_on_refresh(lab, bot, use):
    lab.add_bot("bea")
    owner, dream, recipe = use("Owner"), use("Dream"), use("Recipe")
    recipe.fill("Prompt", "For ada alone.")
    bot.delete()
    dream.press("Preview")
    assert "deleted" in dream.errors
    owner.press("Refresh")
    assert owner.value.name == "bea" and owner.control("Bot or room").label == "bea"
    assert recipe.value.prompt == lab.recipe("standard").prompt


def test_a_room_without_a_main_bot_can_be_looked_at_but_not_dreamt(lab, bot, use):
    lab.add_room("crew", [bot]).append("user", "Hello", created_at=NOON.replace(hour=9))
    owner, window, compaction, dream = map(use, ("Owner", "Window", "Compaction", "Dream"))
    persona = use("Persona")
    owner.pick("Bot or room", "crew (room)")
    assert "1 messages" in window.texts("rect title") and "tokens saved" in compaction.text
    assert "no main bot" in dream.errors
    assert persona.idle and not persona.errors


def test_a_cell_that_is_run_again_shows_what_was_written_since(bot, use):
    assert use("Log").value.empty
    bot.dream(model="builtin")
    assert len(use("Log").value) == 1


def test_an_open_bench_lets_another_process_dream_and_shows_it_after_refresh(
    lab, bot, server, bench
):
    tell(bot, "I prefer tea to coffee.")
    panels = {name: Used(getattr(widgets, name)(bench)) for name in NAMES}
    server.play(thinking := Waits(edits("Likes cocoa")))
    panels["DreamPanel"].start("Preview")
    assert thinking.arrived.wait(120)

    run(lab.home, "dream", "--bot", "ada", "--model", "builtin")
    assert "no dream yet" in panels["LogPanel"].text
    panels["OwnerPanel"].press("Refresh")
    assert "tea" in lines(bot)[0] and "tea" in panels["LogPanel"].text

    thinking.release.set()
    panels["DreamPanel"].wait()
    assert "cannot be applied" in panels["DreamPanel"].text
    assert panels["DreamPanel"].control("Apply").disabled
