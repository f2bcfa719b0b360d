"""What holds for every panel, whichever there are."""

from datetime import timedelta

import ipywidgets as w
import pytest

from dreamlab import widgets
from dreamlab.widgets.controls import View, within
from tests.support.judge import all_in_one
from tests.support.model_server import Waits, edits
from tests.support.panels import Used
from tests.support.replays import daily
from tests.support.world import NOON, tell

NAMES = [name for name in widgets.__all__ if name.endswith("Panel")]
# What is typed in these is not for one bot.
SHARED = {"About you: shared by every bot", "A new room", "File or folder", "For the bot"}
SHARED.add("Its name")  # Of an experiment on both bots.
NOT_ABOUT_ONE_BOT = {f"{name}Panel" for name in ("Owner", "Import", "Rooms", "Sql")}


@pytest.fixture
def bench(lab, bot):
    """Two bots, and something of every kind for the first."""
    daily(bot, ["I always use uv."], ["I prefer tea to coffee."])
    tell(bea := lab.add_bot("bea"), "I prefer cocoa.")
    bot.configure(skills={"review": "Read it all.", "debug": "Reproduce it."})
    bot.set_probes(["uv", "tea", "coffee"])
    for text in ("Has a cat", "Has a dog"):
        bot.memory.add(text)
        bot.job("nightly", mode="manual").add(f"{text} too")
    (lab.home / "jobs/job.py").write_text("")
    for name in ("first", "second"):
        bot.schedule_job(name, lab.home / "jobs/job.py", "0 2 * * *")
    lab.add_room("crew", [bot])
    lab.replay(["hexbot", "standard"], [bot, bea], model="builtin")
    return widgets.Study(lab, bot="ada", recipes="hexbot", rounds=1)


def opened(name, study):
    """Alone, since each panel on a shared bench is drawn again after every change."""
    kind, own = (
        getattr(widgets, name),
        widgets.Study(study.owner, recipes="hexbot", **study.options),
    )
    return Used(kind(own if ".compare." in kind.__module__ else study.owner))


def unsaved_fields(used):
    """The others take effect as they are left."""
    texts = (each for each in within(used.panel.widget) if isinstance(each, w.Text | w.Textarea))
    return [each for each in texts if each not in used.panel._watched]


def test_typing_and_notices_stay_with_their_bot_and_each_panel_names_it(lab, bot, bench):
    panels = {name: Used(getattr(widgets, name)(bench)) for name in NAMES}
    fields = [each for used in panels.values() for each in unsaved_fields(used)]
    for used in panels.values():
        for each in unsaved_fields(used):
            used.panel._say("Old news.")
            each.value = "Half a thought"
            assert "Old news." not in used.text, each.description
        used.panel._say("Old news.")

    bench.owner = lab.bot("bea")
    assert {each.description for each in fields if each.value == "Half a thought"} == SHARED
    assert not any("Old news." in used.text or used.errors for used in panels.values())
    unnamed = {name for name, used in panels.items() if "bea" not in "".join(used.texts(".label"))}
    assert unnamed == NOT_ABOUT_ONE_BOT
    bench.owner = bot
    assert len(fields) > 15 and {each.value for each in fields} == {"Half a thought"}


def test_a_second_click_on_a_row_that_has_gone_does_nothing(lab, bench):
    def stored():
        return lab.frames.versions().shape, len(bench.owner.probes()), bench.owner.scheduled_jobs()

    gone = set()
    for name in NAMES:
        used = opened(name, bench)
        for action in dict.fromkeys(click["do"] for _, click in used.clicks):
            for view, click in [each for each in used.clicks if each[1]["do"] == action][:1]:
                view._handle_custom_msg(click, [])
                if (view, click) not in used.clicks:
                    gone.add((name, action))
                    before = stored(), used.text
                    view._handle_custom_msg(click, [])
                    assert (stored(), used.text) == before, (name, action)
                assert not used.errors, (name, action)
    removals = {(f"{name}Panel", "remove") for name in ("Memory", "Probes", "Schedule")}
    assert gone >= {*removals, ("ProposalsPanel", "approve")}


@pytest.mark.parametrize("name", ["MemoryPanel", "ProbesPanel", "SchedulePanel"])
def test_a_removal_can_be_undone(bench, name):
    used = opened(name, bench)
    rows = sorted(used.texts("tr"))
    used.click("Remove")
    assert len(used.texts("tr")) == len(rows) - 1
    used.click("Undo")
    assert sorted(used.texts("tr")) == rows


def test_every_button_that_sends_has_the_server_beside_it(bot, bench, server):
    turns = [{"role": "assistant", "content": f"Step {number}."} for number in range(60)]
    tell(bot, *turns, at=NOON - timedelta(hours=2))
    bench.options["model"], bench.options["api_base"] = bot.model, bot.api_base
    server.play(all_in_one(dream=edits("Likes tea")))
    senders = set()
    for name in NAMES:
        used = opened(name, bench)
        if name == "ChatPanel":
            used.fill("Say", "Hello")
        for line in (each for each in within(used.panel.widget) if isinstance(each, w.HBox)):
            beside = "".join(each.html for each in line.children if isinstance(each, View))
            for label in (each.description for each in line.children if isinstance(each, w.Button)):
                if label in ("Load the sample", "Dream now") or used.control(label).disabled:
                    continue
                asked = len(server.requests)
                used.press(label)
                if len(server.requests) > asked:
                    senders.add(label)
                    assert f"openai/scripted at {server.url}" in beside, label
    assert senders >= {"Preview", "Send", "Summarize with it", "Suggest probes", "Compare"}


def test_typing_a_model_never_erases_the_server(bench, server):
    pickers = 0
    for name in NAMES:
        used = opened(name, bench)
        for line in (each for each in within(used.panel.widget) if isinstance(each, w.HBox)):
            for model, address in zip(line.children, line.children[1:], strict=False):
                if isinstance(model, w.Combobox) and "builtin" in model.options:
                    pickers += 1
                    address.value = server.url
                    model.value = f"openai/private-{pickers}"
                    assert address.value == server.url, name
                    assert model.value == f"openai/private-{pickers}" and not used.errors
    assert pickers == 8


def test_work_that_ends_after_a_switch_stays_with_its_bot(lab, bot, bench, server):
    server.play(thinking := Waits(edits("Likes tea")))
    replay, before = Used(widgets.ReplayPanel(bench)), bench.experiment.id
    replay.press("Estimate")
    assert "Estimate:" in replay.text
    replay.start("Run the replay")
    assert thinking.arrived.wait(120)
    bench.owner = lab.bot("bea")
    assert "ada: " in replay.texts(".busy")[0] and "Estimate:" not in replay.text
    thinking.release.set()
    replay.wait()
    assert bench.experiment.id == before
    bench.owner = bot
    assert bench.experiment.id > before
