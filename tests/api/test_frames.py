import pytest

from dreamlab.api.frames import Frames
from dreamlab.errors import InputError, NotFoundError
from tests.support.model_server import Says, edits
from tests.support.world import NOON, tell

NAMES = [name for name in vars(Frames) if not name.startswith("_") and name != "export"]


@pytest.mark.parametrize("name", NAMES)
def test_an_empty_frame_has_its_columns(lab, name):
    frame = getattr(lab.frames, name)()
    assert frame.empty
    assert {"bot", "room"} & set(frame.columns)


def test_frames_follow_an_entry_through_its_life(lab, bot, server, clock):
    tell(bot, "I like tea")
    server.play(
        edits({"op": "add", "text": "Likes tea", "sources": ["m1"]}, "Drinks oolong"),
        edits({"op": "replace", "ids": ["e1", "e2"], "text": "Likes oolong tea"}),
    )
    bot.dream()
    clock.advance(days=1)
    bot.dream()

    entries = lab.frames.entries("ada")
    assert entries[["text", "current"]].values.tolist() == [
        ["Likes oolong tea", True],
        ["Drinks oolong", False],
    ]
    assert (entries.added_at[1], entries.removed_at[1]) == (NOON, clock.now)
    assert lab.frames.changes().change.tolist() == ["added", "added", "merged"]
    assert lab.frames.dreams().input_tokens.tolist() == [100, 100]
    assert lab.frames.model_calls().cost.isna().all()
    source = "select m.text from entries e join messages m on m.id in e.sources where e.current"
    assert lab.sql(source).text.tolist() == ["I like tea"]


def test_a_mistyped_bot_is_an_error_rather_than_an_empty_frame(lab, bot):
    with pytest.raises(NotFoundError, match="Did you mean 'ada'"):
        lab.frames.messages("adda")


def test_a_name_in_capitals_is_suggested_too(lab):
    lab.add_bot("HAL")
    with pytest.raises(NotFoundError, match="Did you mean 'HAL'"):
        lab.frames.messages("HALL")


@pytest.mark.parametrize(
    "query",
    [
        "delete from store.owners",
        "select 1; drop view messages",
        "copy (select 1) to '{folder}/out.csv'",
        "attach '{folder}/other.duckdb'",
        "select * from read_text('{folder}/lab/dreamlab.toml')",
        "pivot bots on model using count(*); copy bots to '{folder}/out.csv'",
        "select nonsense",
        "",
    ],
)
def test_sql_only_reads_and_only_the_store(lab, bot, tmp_path, query):
    with pytest.raises(InputError):
        lab.sql(query.format(folder=tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["lab"]
    assert lab.sql("select bot from bots where bot = ?", ["ada"]).bot.tolist() == ["ada"]


def test_sql_can_pivot(lab, bot):
    assert lab.sql("pivot bots on bot using count(*)").ada.tolist() == [1]


def test_notes_and_proposals_have_a_row_each(lab, bot, server, clock):
    lab.add_bot("other").note("Not ada's")
    bot.note("One")
    bot.note("Two")
    bot.job("post").replace("Leeds", "In York")
    bot.job("post", "manual").note("Three")
    clock.advance(hours=1)
    dream = bot.dream()

    notes = lab.frames.notes("ada")
    assert notes.text.tolist() == ["One", "Two"]
    assert (notes.day.dt.date.tolist(), notes.created_at[0]) == ([NOON.date()] * 2, NOON)
    decided, waiting = lab.frames.proposals("ada").itertuples()
    assert (decided.job, decided.action, decided.old_text) == ("post", "replace", "Leeds")
    assert (decided.status, decided.dream, decided.decided_at) == ("ignored", dream.id, clock.now)
    assert (waiting.status, waiting.text) == ("waiting", "Three")
    assert lab.frames.proposals("other").empty


def test_frames_follow_a_room_and_each_stay_in_it(lab, bot, clock):
    room = lab.add_room("crew", [lab.add_bot("bo")], main_bot=bot)
    room.append("user", "Hello", name="Ines")
    room.memory.add("Meets on Fridays")
    clock.advance(days=1)
    room.leave("bo")
    assert list(lab.frames.rooms().bots[0]) == ["ada"]
    room.join("bo")

    (row,) = lab.frames.rooms().itertuples()
    assert (row.room, row.main_bot, list(row.bots)) == ("crew", "ada", ["ada", "bo"])
    stays = lab.frames.members("bo")
    assert (stays.joined_at.tolist(), stays.left_at[0]) == ([NOON, clock.now], clock.now)
    assert stays.left_at.isna().tolist() == [False, True]
    assert lab.frames.messages(room="Crew").speaker.tolist() == ["Ines"]
    assert lab.frames.entries(room="crew").text.tolist() == ["Meets on Fridays"]
    assert lab.frames.messages("ada").empty


def test_a_compaction_and_its_summary_name_the_bot_whose_side_it_was(lab, bot, server):
    server.play(Says("So far, chatter."))
    turns = [{"role": "assistant", "content": "Some chatter"}] * 51
    lab.add_room("crew", [bot]).conversation(bot).append(turns)

    (row,) = lab.frames.compactions("ada").itertuples()
    assert (row.room, row.policy, row.messages, row.created_at) == ("crew", "summarize", 41, NOON)
    assert row.tokens_saved > 0
    summaries = lab.frames.summaries(room="crew")
    assert summaries[["bot", "text"]].values.tolist() == [["ada", row.summary]]
    assert row.summary == "So far, chatter."
    assert len(lab.frames.messages(room="crew")) == 51
