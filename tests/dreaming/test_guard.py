import json

import pytest

from benchmarks.guard import held
from dreamlab.errors import InputError, RefusedError
from tests.support.model_server import Says, edits
from tests.support.turns import use_recipe
from tests.support.world import NOON, tell

RULES = [
    "Deploys only on Tuesdays",
    "Prefers uv to pip",
    "Allergic to peanuts",
    "Reviews need two approvals",
    "Staging database lives in Frankfurt",
    "Writes commit subjects in the imperative",
    "Daughter is named Ines",
    "Never force-push shared branches",
    "Invoices go out monthly",
    "Keeps bees near Porto",
    "Dislikes emoji in changelogs",
    "Runs Debian at home",
]
FILLER = [f"The user had a productive session number {n}" for n in range(8)]
CHATTER = [
    "Lunch arrived late",
    "Rain fell all afternoon",
    "Printer jammed twice",
    "Train was crowded",
    "Coffee tasted burnt",
    "Neighbour mowed grass",
    "Laptop fan whirred",
    "Parcel went astray",
]


def texts(bot):
    return [entry.text for entry in bot.memory]


@pytest.fixture
def night(bot, server, clock):
    """A dream that removes the first entries and adds these texts."""

    def dream(remove=0, add=(), how="dream"):
        clock.advance(days=1)
        server.play(edits(*({"op": "remove", "id": n + 1} for n in range(remove)), *add))
        return getattr(bot, how)()

    return dream


@pytest.mark.parametrize("recipe", ["hexbot", "wyn360", "standard"])
def test_rules_that_give_way_to_filler_are_held_and_not_exported(bot, night, tmp_path, recipe):
    bot.configure(recipe=recipe, export_to=tmp_path / "MEMORY.md")
    bot.memory.set("\n".join(RULES[:8]))
    dream = night(8, FILLER)
    assert dream.status == "held" and texts(bot) == RULES[:8]
    (hold,) = dream.holds
    assert "lose most of what the memory says" in hold.reason and list(hold.entries) == RULES[:8]
    assert "productive" not in (tmp_path / "MEMORY.md").read_text()


@pytest.mark.parametrize("entries", [1, 2, 5])
def test_emptying_a_small_memory_is_held(bot, night, entries):
    bot.memory.set("\n".join(RULES[:entries]))
    assert [hold.reason for hold in night(entries).holds] == ["It would empty the memory."]


@pytest.mark.parametrize("joint", ["\n", ". "])
def test_a_rooms_memory_is_guarded_even_as_one_paragraph(lab, bot, server, joint):
    room = lab.add_room("crew", ["ada"], main_bot="ada")
    room.memory.set(joint.join(RULES[:5]))
    server.play(Says(json.dumps({"summary": "Nothing happened."})))
    assert room.dream().status == "held"


@pytest.mark.parametrize(("entries", "changed"), [(1, 1), (2, 2), (3, 2), (5, 2)])
def test_changing_a_fact_or_two_is_no_damage(bot, night, entries, changed):
    bot.memory.set("\n".join(RULES[:entries]))
    assert night(changed, CHATTER[:changed]).status == "complete"


def test_merging_entries_loses_nothing(bot, night):
    bot.memory.set("\n".join(RULES[:8]))
    assert night(8, ["; ".join(RULES[:4]), "; ".join(RULES[4:8])]).status == "complete"


@pytest.mark.parametrize("written_by", ["hand", "dream"])
def test_a_drain_over_several_nights_is_held(bot, night, written_by):
    bot.memory.set("\n".join(RULES)) if written_by == "hand" else night(add=RULES)
    assert [night(2).status for _ in range(2)] == ["complete"] * 2
    dream = night(3)
    assert dream.status == "held" and "dreams before it" in dream.holds[0].reason
    assert list(dream.holds[0].entries) == RULES[:7]
    dream.discard()
    assert night(3).status == "held"


def test_a_drain_is_held_however_slow_and_so_is_a_slow_rewriting():
    many = [f"Gauge{n} reads level{n}" for n in range(40)]
    assert held([[], *(many[n:] for n in range(30))]).index(True) == 21
    swapped = ([*many[n:], *(f"Topic{m} came up{m}" for m in range(n))] for n in range(30))
    assert held(list(swapped)).index(True) == 24
    assert any(held([[], *([*RULES[n:8], *CHATTER[:n]] for n in range(8))]))


@pytest.mark.parametrize("look", ["edit", "restore", "preview", "hold"])
def test_the_count_starts_anew_when_a_person_looks(bot, night, look):
    bot.memory.set("\n".join(RULES))
    night(4)
    if look == "edit":
        bot.memory.add("Tea")
    elif look == "restore":
        bot.restore(night(1))
    elif look == "preview":
        night(how="preview").apply()
    else:
        night(3).apply()
    assert night(2 if look == "hold" else 3).status == "complete"


def test_an_agents_edit_of_its_file_is_no_look_and_no_fault_of_a_dream(bot, night, tmp_path):
    file = tmp_path / "MEMORY.md"
    bot.configure(export_to=file)
    bot.memory.set("\n".join(RULES))
    night(4)
    file.write_text(file.read_text() + "- Tea\n")
    night(3).discard()
    kept = [row for row in file.read_text().splitlines() if not any(r in row for r in RULES[4:8])]
    file.write_text("\n".join(kept) + "\n")
    assert night(add=["Likes jazz"]).status == "complete"


def test_a_share_of_nought_turns_the_guard_off(lab, bot, night):
    use_recipe(lab, bot, reply={"hold_share": 0})
    bot.memory.set("\n".join(RULES))
    assert night(12).status == "complete"


def test_under_one_in_a_hundred_healthy_nights_is_held(shared):
    histories = json.loads((shared / "scoring/nights.json").read_bytes()).values()
    found = [each for nights in histories for each in held([[], *nights])]
    assert len(found) > 100 and sum(found) / len(found) < 0.01


def test_a_later_good_dream_ends_an_older_hold(lab, bot, night):
    bot.memory.set("\n".join(RULES))
    first = night(12)
    night(how="preview")
    assert bot.status().held == first.id
    good = night(add=["Tea"])
    ended = lab.dream(first.id)
    assert (bot.status().held, ended.status) == (None, "discarded")
    assert f"Dream {good.id} was applied" in ended.warning


def test_only_some_changes_can_be_applied(lab, bot, server):
    bot.memory.set("\n".join(RULES[:8]))
    tell(bot, "Hello")
    merge = {"op": "replace", "ids": [1, 2], "text": "Tuesdays; uv"}
    server.play(edits(merge, {"op": "remove", "ids": [3, 4, 5, 6, 7]}, "Tea", "Jazz"))
    dream = bot.dream()
    kinds = [change.kind for change in dream.diff.changes]
    assert (dream.status, kinds[:4]) == ("held", ["merged", "added", "added", "removed"])
    with pytest.raises(InputError, match="from 1 to 8"):
        dream.apply(only=[9])

    dream.apply(only=[1, 3, 5])

    assert texts(bot) == ["Tuesdays; uv", RULES[2], *RULES[4:8], "Jazz"]
    logged = lab.dream(dream.id)
    assert logged.after == bot.memory.at() and "3 of its 8 changes" in logged.summary
    left_out = [(edit.text, edit.targets) for edit in logged.edits if edit.rejected]
    assert left_out == [("", (3, 5, 6, 7)), ("Tea", ())]
    assert (bot.status().cutoff, bot.status().held) == (NOON, None)


def test_chosen_changes_must_fit_the_cap(bot, night):
    bot.memory.set("\n".join(RULES[:8]))
    bot.configure(memory_cap=bot.memory.size)
    dream = night(8, CHATTER[:2])
    with pytest.raises(RefusedError, match="over its cap"):
        dream.apply(only=[1, 2])
    assert bot.status().held == dream.id and texts(bot) == RULES[:8]


def test_a_restore_keeps_pinned_entries_and_names_them(bot, night, caplog):
    bot.memory.set("Tea\nJazz")
    dream = night(add=["Keeps bees", "Owns a canoe"])
    bot.memory.replace("Tea", "Green tea")
    for text in ("bees", "tea"):
        bot.memory.pin(text)
    bot.restore(dream)
    found = [(entry.text, entry.pinned) for entry in bot.memory]
    assert found == [("Green tea", True), ("Jazz", False), ("Keeps bees", True)]
    assert "Kept the pinned entry 'Keeps bees'" in caplog.text
