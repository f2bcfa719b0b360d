import pytest

from dreamlab import widgets
from tests.support.model_server import edits
from tests.support.panels import Used
from tests.support.world import lines

PANELS = ["Owner", "Status", "Log", "Attempts", "Schedule"]


@pytest.fixture(autouse=True)
def held(bot, server):
    bot.memory.set("Tea\nCats\n<i>Leeds</i>")
    server.play(edits({"op": "remove", "ids": [1, 2, 3]}))
    return bot.dream()


@pytest.mark.parametrize("name", ["Owner", "Status", "Log", "Dream", "Schedule"])
def test_a_hold_shows_its_reason_and_the_entries_at_stake(use, name):
    panel = use(name)
    assert "It would empty the memory." in panel.text
    assert panel.texts(".hold .entry") == ["Tea", "Cats", "<i>Leeds</i>"]


@pytest.mark.parametrize("name", PANELS)
@pytest.mark.parametrize(("button", "left"), [("Apply", 0), ("Discard", 3)])
def test_a_hold_is_settled_wherever_it_shows(bot, use, name, button, left):
    panel, owner = use(name), use("Owner")
    panel.click(f"{button}: dream 1")
    assert (len(bot.memory), bot.status().held) == (left, None)
    assert not panel.errors and "is held" not in owner.text


def test_changes_that_are_unticked_stay_out_whichever_apply_is_pressed(bot, use):
    dream, owner = use("Dream"), use("Owner")
    for panel, number in ((dream, 1), (dream, 2), (owner, 1)):
        panel.click(f"Apply change {number}")
    assert not dream.control("Apply 2 of 3").disabled
    owner.click("Apply 2 of 3: dream 1")
    assert lines(bot) == ["Cats"]


def test_a_hold_that_a_hand_edit_has_overtaken_can_only_be_discarded(bot, use):
    bot.memory.add("Jazz")
    owner = use("Owner")
    assert "cannot be applied" in owner.text and owner.texts("button[disabled]") == ["Apply"]
    owner.click("Discard: dream 1")
    assert bot.status().held is None


def test_a_probe_is_marked_as_essential_in_its_form(lab, bot):
    probes = Used(widgets.ProbesPanel(widgets.Study(lab)))
    probes.fill("Its words; other phrasings after |", "peanut allergy")
    probes.fill("Essential", "yes")
    probes.press("Add")
    assert "essential" in probes.texts(".badge")
    assert lab.sql("select essential from probes")["essential"].tolist() == [True]
