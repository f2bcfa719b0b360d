import csv

import duckdb
import pytest

from dreamlab.errors import InputError
from tests.support.world import NOON, tell

FORMULAS = ["=1+1", "+1", "-2+3", "@SUM(A1)", "＝1"]


def test_csv_keeps_formulas_as_text_and_parquet_keeps_everything_as_it_is(lab, bot, tmp_path):
    plain = ['a;=1,"b"\nc', "1 = 1"]
    tell(bot, *FORMULAS, *plain, at=NOON)
    tell(lab.add_bot("other"), "Not ada's")
    (file,) = lab.frames.export(tmp_path / "messages.csv", bot="ADA")
    with file.open(newline="", encoding="utf-8") as saved:
        assert [row["text"] for row in csv.DictReader(saved)] == [
            *(f"'{text}" for text in FORMULAS),
            *plain,
        ]
    (file,) = lab.frames.export(tmp_path / "it's.parquet", "messages", bot="ada")
    rows = duckdb.execute("select text, epoch(created_at) from read_parquet(?)", [str(file)])
    assert rows.fetchall() == [(text, NOON.timestamp()) for text in (*FORMULAS, *plain)]


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_folder_gets_every_frame(lab, bot, tmp_path, format):
    tell(bot, "I prefer uv to pip.")
    bot.dream()
    files = lab.frames.export(tmp_path / "out", format=format)
    assert set(files) == set((tmp_path / "out").iterdir())
    assert {file.stem for file in files} == set(lab.sql("show tables").name)
    texts = duckdb.sql(f"select text from '{tmp_path}/out/entries.{format}'").fetchall()
    assert texts == [("Prefers uv to pip",)]


@pytest.mark.parametrize(
    ("name", "choices", "cause"),
    [
        ("out.csv", {}, "no frame 'out'"),
        ("messages.xlsx", {}, "End it with"),
        ("messages.csv", {"format": "parquet"}, "as parquet"),
        ("rooms.csv", {"bot": "ada"}, "cannot be narrowed"),
    ],
)
def test_a_request_that_is_unclear_writes_nothing(lab, bot, tmp_path, name, choices, cause):
    with pytest.raises(InputError, match=cause):
        lab.frames.export(tmp_path / name, **choices)
    assert [path.name for path in tmp_path.iterdir()] == ["lab"]
