import pytest

from dreamlab.errors import InputError, NotFoundError, RefusedError
from tests.support.model_server import edits
from tests.support.world import NOON, lines


def test_what_the_user_writes_gets_no_stamp_and_survives_dreams(bot):
    bot.memory.add("Mine")
    bot.dream()
    assert lines(bot) == ["Mine"]


def test_every_change_is_a_version_that_records_its_author(lab, bot, server, clock):
    bot.memory.add("Mine")
    clock.advance(hours=1)
    server.play(edits("Dreamt"))
    bot.restore(bot.dream())

    assert lab.frames.versions().author.tolist() == ["user", "dream", "restore"]
    assert str(bot.memory.at(2)) == "Mine\nDreamt [2026-06]"
    assert str(bot.memory.at(NOON)) == "Mine"
    assert bot.memory.diff(0, 2).to_frame().change.tolist() == ["added", "added"]


def test_a_restore_moves_no_cutoff_and_can_be_undone(bot, server):
    server.play(edits("Dreamt"))
    bot.restore(bot.dream())
    assert (lines(bot), bot.status().cutoff) == ([], NOON)
    bot.restore(version=1)
    assert lines(bot) == ["Dreamt [2026-06]"]


def test_only_a_bots_own_applied_dream_can_be_undone(lab, bot):
    with pytest.raises(RefusedError, match="never applied"):
        bot.restore(bot.preview())
    with pytest.raises(RefusedError, match="other's"):
        bot.restore(lab.add_bot("other").dream())


def test_a_change_over_the_cap_is_refused_with_both_figures(bot):
    bot.memory.set("x" * 2200)
    with pytest.raises(RefusedError, match=r"2,201.*2,200"):
        bot.memory.set("x" * 2201)
    assert bot.memory.size == 2200


def test_a_memory_over_its_cap_is_kept_whole_and_may_shrink(bot, server):
    bot.memory.set("First entry\nSecond entry\nThird entry")
    bot.memory_cap = 5
    assert len(bot.memory) == 3
    with pytest.raises(RefusedError):
        bot.memory.add("More")
    bot.memory.remove("Third")
    server.play(edits({"op": "remove", "id": "e2"}))
    bot.dream()
    assert lines(bot) == ["First entry"]


def test_setting_the_text_keeps_the_entries_that_stay(bot, server):
    server.play(edits("Dreamt"))
    bot.dream()
    bot.memory.pin("Dreamt")
    (entry,) = bot.memory
    bot.memory.set(f"\r\nNew\r\n\r\n{bot.memory}\r\n")
    assert bot.memory.entries[1] == entry
    assert lines(bot) == ["New", "Dreamt [2026-06]"]


def test_text_must_name_exactly_one_entry(bot):
    bot.memory.set("Likes tea\nLikes tea cakes")
    with pytest.raises(InputError, match="2 entries"):
        bot.memory.remove("Likes")
    with pytest.raises(NotFoundError):
        bot.memory.remove("coffee")
    bot.memory.replace("likes tea", "Likes coffee")
    assert lines(bot) == ["Likes coffee", "Likes tea cakes"]


def test_about_you_holds_two_thousand_characters(lab):
    lab.about_you = "語" * 2000
    with pytest.raises(RefusedError, match=r"2,001.*2,000"):
        lab.about_you = "x" * 2001
    assert len(lab.about_you) == 2000


def test_setting_a_model_after_builtin_names_the_command_that_rereads(lab, caplog):
    bot = lab.add_bot("plain")
    bot.dream()
    bot.model = "openai/some-model"
    assert "dreamlab dream --bot plain --since all" in caplog.text
