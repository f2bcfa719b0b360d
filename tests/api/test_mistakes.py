"""Slips that must not pass in silence."""

import json

import pytest

from dreamlab.errors import InputError
from dreamlab.models.cache import reply_file
from tests.support.world import run, tell


def test_a_misspelt_setting_is_refused_as_an_attribute_too(bot):
    with pytest.raises(AttributeError, match="Did you mean 'model'"):
        bot.modle = "builtin"


def test_a_bot_in_place_of_its_name_is_not_blamed_on_the_store(lab, bot):
    with pytest.raises(InputError, match="name as text"):
        lab.frames.entries(bot)


@pytest.mark.parametrize("name", ["messages.json", "entries.xlsx"])
def test_memory_is_not_exported_under_a_name_that_promises_data(bot, tmp_path, name):
    with pytest.raises(InputError, match=r"\.parquet or \.csv"):
        bot.export(tmp_path / name)
    assert not (tmp_path / name).exists()


def test_columns_of_one_name_all_reach_the_json(lab):
    printed = run(lab.home, "sql", "select 1 as a, 2 as a, 3 as a", "--json").stdout
    assert json.loads(printed) == [{"a": 1, "a_1": 2, "a_2": 3}]


def test_a_mistyped_bot_and_a_missing_source_are_pointed_out(lab, bot):
    said = run(lab.home, "bots", "adaa", "--source", lab.home / "nowhere").stderr
    assert "Created a new bot, 'adaa'" in said and "which is missing" in said


def test_deleting_a_conversation_takes_the_cached_replies_that_may_quote_it(lab, bot):
    tell(bot, "Forget this.", name="private")
    bot.replay()
    cache = reply_file(lab.home, bot._id)
    assert cache.read_bytes()
    bot.conversation("private").delete()
    assert not cache.exists()


def test_a_server_without_a_model_does_not_pass_for_a_builtin_dream(lab, server):
    bot = lab.add_bot("bo")
    with pytest.raises(InputError, match="bo has no model"):
        bot.dream(api_base=server.url)
    assert not bot.dreams()


def test_a_list_is_no_memory_and_a_capital_m_no_minutes(bot):
    with pytest.raises(InputError, match="an entry on each line"):
        bot.memory.set(["Likes tea"])
    with pytest.raises(InputError, match="as a time"):
        bot.digest(since="3M")
