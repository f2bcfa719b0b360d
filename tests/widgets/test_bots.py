import json
from datetime import timedelta

import pytest

from dreamlab import widgets
from tests.support.model_server import Fails, Says
from tests.support.panels import Used
from tests.support.world import NOON, lines

LOG = json.dumps([{"role": "user", "content": "I use uv."}])
SKILL_TEXT = "Its text; an empty one removes the skill"


def upload(panel, name, text):
    content = memoryview(text.encode())
    file = {"name": name, "type": "", "size": len(content), "last_modified": NOON}
    panel.fill("Upload", [file | {"content": content}])
    panel.wait()


def test_a_path_is_imported_for_a_new_bot_and_reported(lab, use, tmp_path):
    (tmp_path / "log.json").write_text(LOG)
    panel, owner = use("Import"), use("Owner")
    panel.fill("File or folder", f' "{tmp_path / "log.json"}" ')
    panel.fill("For the bot", "bea")
    panel.fill("Dry run", True)
    panel.press("Import")
    assert "nothing was stored" in panel.text and len(lab.bots()) == 1
    panel.fill("Dry run", False)
    panel.press("Import")
    assert "Added 1 message" in panel.text and panel.value.added == 1
    assert owner.control("Bot or room").label == "bea"


def test_an_upload_is_imported_once_and_leaves_no_file(lab, use):
    panel = use("Import")
    panel.fill("For the bot", "ada")
    upload(panel, "../../log.json", LOG)
    assert panel.value.added == 1
    upload(panel, "../../log.json", LOG)
    assert panel.value.added == 0 and len(lab.frames.messages()) == 1
    assert not list(lab.home.parent.rglob("*log.json"))


def test_a_second_upload_of_the_same_name_adds_to_the_first(lab, bot, use):
    panel = use("Import")
    panel.fill("For the bot", "ada")
    for text in ("Likes tea", "Has a cat"):
        upload(panel, "MEMORY.md", f"- {text}\n")
        upload(panel, "chat.csv", f"role,content\nuser,{text}\n")
        assert not panel.errors
    assert [entry.text for entry in bot.memory] == ["Likes tea", "Has a cat"]
    assert sorted(lab.frames.messages()["text"]) == ["Has a cat", "Likes tea"]


def test_an_upload_of_a_chat_that_has_grown_adds_only_what_is_new(lab, use):
    panel, first = use("Import"), "role,content\nuser,Likes tea\nassistant,Noted\n"
    panel.fill("For the bot", "ada")
    upload(panel, "chat.csv", first)
    upload(panel, "chat.csv", f"{first}user,Has a cat\n")
    assert len(lab.frames.messages()) == 3


def test_the_bot_that_was_picked_last_is_in_hand_in_the_next_notebook(lab, use):
    lab.add_bot("bea")
    use("Owner").pick("Bot or room", "bea")
    assert widgets.Bench(lab).owner.name == "bea"


def test_a_path_that_is_not_there_is_explained(use, tmp_path):
    panel = use("Import")
    panel.fill("File or folder", str(tmp_path / "missing"))
    panel.fill("For the bot", "ada")
    panel.press("Import")
    assert "missing" in panel.errors and panel.value is None


def test_an_empty_workspace_offers_the_sample(lab):
    panel = Used(widgets.ImportPanel(lab))
    panel.press("Load the sample")
    assert [bot.name for bot in lab.bots()] == ["ada", "juniper"]
    assert panel.control("Load the sample").layout.display == "none"


def test_entries_are_added_edited_pinned_and_removed(bot, use):
    panel = use("Memory")
    for text in ("Likes tea", "Has a cat"):
        panel.fill("Entry", text)
        panel.press("Add")
    panel.click("Edit")
    panel.fill("Entry", panel.control("Entry").value + " with milk")
    panel.press("Save")
    panel.click("Pin")
    panel.click("Remove", 1)
    assert [(entry.text, entry.pinned) for entry in bot.memory] == [("Likes tea with milk", True)]


def test_an_entry_over_the_cap_is_refused_and_stays_in_its_field(bot, use):
    panel = use("Memory")
    panel.fill("Cap, characters", 10)
    panel.fill("Entry", "Far too long for that")
    panel.press("Add")
    assert "10" in panel.errors and not lines(bot)
    assert panel.control("Entry").value == "Far too long for that"
    panel.fill("Cap, characters", 0)
    assert (
        "memory cap: Give a whole" in panel.errors and panel.control("Cap, characters").value == 10
    )


def test_saving_the_soul_keeps_what_was_changed_elsewhere(lab, bot, bench, use):
    panel = use("Persona")
    panel.fill("Soul: who the bot is", "You are dry.")
    bench.refresh()
    lab.about_you = "Written elsewhere."
    panel.press("Save")
    assert (bot.settings.soul, lab.about_you) == ("You are dry.", "Written elsewhere.")
    panel.fill("About you: shared by every bot", "x" * 2001)
    panel.press("Save")
    assert "2,000" in panel.errors and lab.about_you == "Written elsewhere."


def test_skills_are_listed_added_renamed_and_removed(bot, use):
    bot.configure(skills={"review": "Read it all.", "debug": "Reproduce it."})
    panel = use("Persona")
    panel.click("A new skill")
    panel.fill(SKILL_TEXT, "Start from the fridge.")
    panel.fill("Skill", "debug")
    panel.press("Save")
    assert "already" in panel.errors
    panel.fill("Skill", "cook")
    panel.press("Save")
    panel.click("debug")
    panel.fill("Skill", "debugging")
    panel.press("Save")
    panel.click("review")
    panel.fill(SKILL_TEXT, "")
    panel.press("Save")
    assert bot.settings.skills == {"cook": "Start from the fridge.", "debugging": "Reproduce it."}
    panel.click("Undo")
    panel.click("cook")
    panel.fill(SKILL_TEXT, "Start from the oven.")
    panel.click("review")
    panel.click("cook")
    panel.fill("Skill", "bake")
    panel.press("Save")
    assert bot.settings.skills["bake"] == "Start from the oven."
    assert set(bot.settings.skills) == {"review", "cook", "debugging", "bake"}


def test_notes_open_on_today_and_each_day_keeps_its_draft(bot, use):
    yesterday = (NOON - timedelta(days=1)).date()
    bot.set_notes(yesterday, "Old")
    bot.dream(model="builtin")
    panel = use("Notes")
    panel.fill("Notes", "Half a thought")
    panel.fill("Day", yesterday)
    assert panel.control("Notes").value == "Old" and "will not read it" in panel.text
    panel.fill("Day", NOON.date())
    assert panel.control("Notes").value == "Half a thought"


def test_saving_notes_keeps_what_the_bot_has_noted_meanwhile(bot, use):
    bot.note("A draft")
    panel = use("Notes")
    panel.fill("Notes", "A fair copy")
    bot.note("From the bot")
    panel.press("Save the notes")
    assert bot.notes()[0].text == panel.control("Notes").value == "A fair copy\nFrom the bot"


def test_a_room_is_made_staffed_and_deleted_after_a_second_click(lab, use):
    panel, owner = use("Rooms"), use("Owner")
    panel.fill("A new room", "crew")
    panel.press("Create")
    panel.press("Create")
    assert not panel.errors
    panel.click("ada")
    panel.click("ada")
    assert (lab.room("crew").bots, lab.room("crew").main_bot) == (["ada"], "ada")
    owner.pick("Bot or room", "crew (room)")
    panel.click("Delete…")
    assert lab.rooms()
    panel.click("Delete its messages and memory for good")
    assert not lab.rooms() and owner.value.name == "ada"


@pytest.mark.parametrize(
    ("switch", "gate"),
    [("Dreams by itself", "this bot"), ("Dreaming is on in the workspace", "the workspace")],
)
def test_dreaming_is_switched_off_and_on(bot, use, switch, gate):
    panel = use("Status")
    panel.fill(switch, False)
    assert f"dreaming is off for {gate}" in panel.text and not bot.status().enabled
    panel.fill(switch, True)
    assert bot.status().enabled


def test_a_first_model_comes_with_the_way_to_reread_the_history(bot, use):
    bot.model = "builtin"
    bot.dream()
    panel = use("Status")
    panel.fill("Model", "openai/gpt-5")
    assert "press All, tick Sweep, and press Dream now" in panel.text


def test_a_chat_has_the_memory_in_view_and_a_retry_does_not_repeat_the_message(bot, use, server):
    bot.memory.add("Lives in Leith")
    server.play(Fails(400, "Not today"), Says("In Leith."))
    panel = use("Chat")
    panel.fill("Say", "Where do I live?")
    panel.press("Send")
    assert "Not today" in panel.errors
    panel.press("Send")
    assert panel.texts(".line .text") == ["Where do I live?", "In Leith."]
    assert "Lives in Leith" in server.heard and not panel.control("Say").value
