import json
import random
from datetime import UTC, datetime, timedelta

import pytest

import dreamlab
from tests.support.world import said

TALK = ["I like tee", "Noted", "And milk", "Fine", "No sugar", "Right"]
START = datetime(2026, 3, 5, 9, tzinfo=UTC)


def minutes(start=START):
    return [(start + timedelta(minutes=n)).isoformat() for n in range(99)]


@pytest.fixture(params=["with an id", "without"])
def load(request, bot, tmp_path):
    """Save a table over the last one, and import it."""

    def load(texts, times):
        name = "c" if request.param == "with an id" else ""
        rows = (
            f"{name},{('user', 'assistant')[n % 2]},{text},{time}\n"
            for n, (text, time) in enumerate(zip(texts, times, strict=False))
        )
        (tmp_path / "chat.csv").write_text("conversation,role,text,time\n" + "".join(rows))
        return bot.import_logs(tmp_path / "chat.csv")

    return load


def stored(lab):
    return lab.sql("from messages where role != 'system' order by conversation, position")


@pytest.mark.parametrize("length", [1, 2, 6])
def test_unclear_dates_that_were_put_right_are_updated(lab, load, length):
    assert load(TALK[:length], ["3/5/2026 9:00"] * 6).estimated == length
    report = load(TALK[:length], minutes())
    assert (report.added, report.updated) == (0, length)
    assert [time.isoformat() for time in stored(lab).created_at] == minutes()[:length]
    assert load(TALK[:length], minutes()).known == length


def test_a_message_whose_date_moves_before_the_cutoff_is_late(bot, load):
    load(TALK, minutes(START.replace(year=2027)))
    bot.dream()
    assert load(TALK, minutes()).late == 6
    assert said(bot.digest()) == TALK


@pytest.mark.parametrize("length", [2, 6])
def test_a_change_of_zone_moves_times_without_an_offset(lab, load, tmp_path, length):
    load(TALK[:length], minutes(START.replace(tzinfo=None)))
    settings = lab.home / "dreamlab.toml"
    settings.write_text(settings.read_text().replace("UTC", "Asia/Tokyo"))
    lab = dreamlab.Lab(lab.home)
    assert lab.import_logs(tmp_path / "chat.csv", bot="ada").updated == length
    assert list(stored(lab).created_at.dt.hour) == [9] * length


@pytest.mark.parametrize(("length", "row"), [(2, 0), (2, 1), (6, 0), (6, 2), (6, 3), (6, 5)])
def test_an_edited_cell_replaces_its_message(lab, load, length, row):
    load(TALK[:length], minutes())
    edited = [*TALK[:row], "Something else", *TALK[row + 1 : length]]
    for texts in (edited, TALK[:length]):
        report = load(texts, minutes())
        assert (report.added, report.updated, list(stored(lab).text)) == (0, 1, texts)


def test_one_exchange_at_another_time_was_had_again(lab, load):
    for hours in (0, 1):
        load(["Thanks", "ok"], minutes(START + timedelta(hours=hours)))
    assert len(stored(lab)) == 4


def test_new_rows_of_the_same_day_replace_nothing(bot, lab, tmp_path):
    for prompts in ("abc", "def"):
        rows = (f"c,user,{each},2026-03-05\nc,assistant,ok,2026-03-05\n" for each in prompts)
        (tmp_path / "day.csv").write_text("chat,role,text,date\n" + "".join(rows))
        bot.import_logs(tmp_path / "day.csv", format="csv")
    assert set(stored(lab).text) == {*"abcdef", "ok"}


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("name", ["chat", None])
def test_a_log_that_keeps_its_last_turns_is_stored_once(lab, bot, tmp_path, timed, name):
    chance = random.Random(1)
    texts = [chance.choice(["ok", f"turn {n}", f"line {n}"]) for n in range(40)]
    turns = [
        {"role": ("user", "assistant")[n % 2], "content": text, "time": time if timed else None}
        for n, (text, time) in enumerate(zip(texts, minutes(), strict=False))
    ]
    for end in (4, 8, 11, 11, 15, 20, 21, 26, 30, 35, 40):
        window = [{"role": "system", "content": f"Turn {end}"}, *turns[:end][-8:]]
        (tmp_path / "log.json").write_text(json.dumps({"id": name, "messages": window}))
        bot.import_logs(tmp_path / "log.json")
        assert list(stored(lab).text) == texts[:end]
    assert stored(lab).conversation.nunique() == 1


@pytest.mark.parametrize("name", ["chat", None])
def test_a_log_of_requests_gives_each_conversation_once(lab, bot, tmp_path, name):
    def request(texts):
        turns = [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]
        return json.dumps({"session_id": name, "messages": turns}) + "\n"

    other = ["Hi", "Yo", "Bye"]
    lines = map(request, [TALK[:1], other[:1], TALK[:3], other, TALK[:5], TALK])
    for line in lines:
        with (tmp_path / "requests.jsonl").open("a") as file:
            file.write(line)
        bot.import_logs(tmp_path / "requests.jsonl")
    assert sorted(stored(lab).groupby("conversation").text.agg(list)) == [other, TALK]


def test_saves_of_one_name_without_times_keep_the_words_they_share(lab, bot, tmp_path):
    for folder, reply in (("1", "Yo"), ("2", "Hello")):
        turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": reply}]
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "log.json").write_text(json.dumps({"conversation_history": turns}))
        bot.import_logs(tmp_path / folder)
    assert list(stored(lab).text) == ["Hi", "Yo", "Hi", "Hello"]
