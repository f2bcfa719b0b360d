import pytest

from dreamlab.api.frames import Frames
from dreamlab.errors import InputError, NotFoundError
from tests.support.model_server import edits
from tests.support.world import NOON, tell

NAMES = [name for name in vars(Frames) if not name.startswith("_")]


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
