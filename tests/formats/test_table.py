from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import duckdb
import pandas as pd
import pytest

import dreamlab
from dreamlab.errors import InputError
from dreamlab.formats import read_frame

CLEAN = """conversation,role,text,created_at
1,user,"Hi, Zoë",2026-03-01 09:30
1,assistant,"Two
lines",2026-03-14 09:31
2,user,NA,2026-03-15 10:00
"""


@pytest.fixture
def csv(save, read):
    return lambda text, **options: read(save(text.encode(), name="chat.csv"), **options)


def test_rows_are_grouped_and_their_times_are_local(csv):
    result = csv(CLEAN, zone=ZoneInfo("Europe/Paris"))
    assert [log.name for log in result.logs] == ["1", "2"]
    assert result.speech == ["Hi, Zoë", "Two\nlines", "NA"]
    assert result.messages[0].created_at == datetime(2026, 3, 1, 8, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("; ", ", "),
        CLEAN.replace(",", "\t").replace("\t ", ", "),
        "My chats, March\n\n" + CLEAN + ",,,\n\n",
        CLEAN.replace("conversation,role,text,created_at", "Session ID, Sender, Message, Date"),
        CLEAN.replace("\n1,", "\n1.0,").replace("user", "Human"),
        CLEAN.replace("2026-03-01", "01/03/2026").replace("2026-03-14", "14/03/2026"),
        CLEAN.replace("2026-03-01", "3/1/2026").replace("2026-03-14", "3/14/2026"),
        CLEAN.replace("created_at", "date,time").replace(" 09", ",09").replace(" 10", ",10"),
        CLEAN + CLEAN.partition("\n")[0],
    ],
)
def test_the_way_a_table_was_saved_makes_no_difference(saved, csv):
    result = csv(saved)
    assert (result.logs, result.skipped) == (csv(CLEAN).logs, [])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2,user,Tea, please,2026-03-15 10:01", "more cells"),
        ("2,user", "fewer cells"),
        ('2,user,"Tea" please,2026-03-15 10:01', "quotes"),
        ('2,user,"Never closed', "quotes"),
        ("2,narrator,Tea,2026-03-15 10:01", "narrator"),
        ("2,,Tea,2026-03-15 10:01", "without a role"),
    ],
)
def test_a_bad_row_is_reported_with_its_line_and_the_rest_is_read(row, cause, csv):
    result = csv(CLEAN + row)
    assert (result.logs, [skip.line for skip in result.skipped]) == (csv(CLEAN).logs, [6])
    assert cause in result.reasons


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN.encode("cp1252"), "UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (b"role,text,text\nuser,a,b", "two columns"),
        (b"question,answer\na,b", "needs a `text`"),
        (b"role,text,time\nuser,a,01/02/2026", "unclear time"),
        (b"chat,role,text\na,user,Hi\n,assistant,Yo", "without a conversation"),
        (b"PAR1 and no more", "Parquet"),
    ],
)
def test_what_cannot_be_told_is_reported(data, cause, save, read):
    assert cause in read(save(data, name="chat.csv")).reasons


def test_a_long_message_fits_in_a_cell(csv):
    assert len(csv("role,text\nuser," + "x" * 200_000).speech[0]) == 200_000


@pytest.mark.parametrize(
    "table",
    [
        "role,text,time\nuser,c,2026-03-02\nassistant,b,2026-03-01\nuser,a,2026-03-01",
        "role,text,turn\nassistant,b,9\nuser,c,10\nuser,a,1",
    ],
)
def test_sorted_rows_are_put_back_in_order(table, csv):
    assert csv(table).speech == ["a", "b", "c"]


def test_without_roles_speakers_are_people_and_the_report_says_so(csv):
    result = csv("speaker,text\nNan,Hi\nbot,Yo")
    assert [(m.role, m.speaker) for m in result.messages] == [("user", "Nan"), ("assistant", "")]
    assert "'Nan'" in result.reasons


def test_tables_of_overlapping_periods_share_the_keys_of_their_shared_rows(csv):
    rows = [f"a,{role},ok,2026-03-0{day}\n" for day in (1, 2) for role in ("user", "assistant")]
    header = "chat,role,text,date\n"
    assert csv(header + "".join(rows[2:])).keys == csv(header + "".join(rows)).keys[2:]


def test_a_frame_parquet_and_json_records_read_like_csv(csv, save, read, tmp_path):
    expected, file = csv(CLEAN).logs, tmp_path / "a[1].parquet"
    frame = pd.read_csv(tmp_path / "chat.csv", keep_default_na=False, parse_dates=["created_at"])
    duckdb.read_csv(tmp_path / "chat.csv").write_parquet(str(file))
    records = save(frame.to_json(orient="records", date_format="iso").encode())
    assert list(read_frame(frame.set_index("created_at"), UTC)) == expected
    assert read(file).logs == read(records).logs == expected


def test_parquet_can_hold_a_conversation_a_row(read, tmp_path):
    turns = "select 'a' as id, [{'role': 'user', 'content': 'Hi'}] as messages, 'nan'::float as n"
    duckdb.sql(turns).write_parquet(str(tmp_path / "train.parquet"))
    assert read(tmp_path / "train.parquet").speech == ["Hi"]


def test_a_frames_missing_values_are_empty_and_its_rows_are_numbered():
    now = datetime(2026, 3, 1, tzinfo=UTC)
    cells = {"role": ["user", None, "user"], "content": ["Hi", "Yo", pd.NA], "time": pd.NaT}
    reading = read_frame(pd.DataFrame(cells), UTC, now)
    assert [(m.text, m.created_at) for log in reading for m in log.messages] == [("Hi", now)]
    assert ([skip.line for skip in reading.skipped], reading.estimated) == ([2], 1)


def test_a_frame_with_two_columns_of_one_name_is_refused():
    with pytest.raises(InputError, match="two columns"):
        list(read_frame(pd.DataFrame([["user", "a", "b"]], columns=["role", "text", "text"]), UTC))


def test_a_formula_guard_is_taken_off(csv):
    assert csv("role,text\nuser,'- milk\nuser,'tis so").speech == ["- milk", "'tis so"]


def test_exported_text_comes_back_with_its_own_apostrophes(tmp_path, read):
    texts = ["=1+1", "'=1+1", "''@home", "'tis so"]
    lab = dreamlab.Lab(tmp_path / "lab")
    lab.add_bot("ada").import_logs(pd.DataFrame({"role": "user", "text": texts}))
    (file,) = lab.frames.export(tmp_path / "messages.csv")
    assert read(file).speech == texts


def test_the_messages_view_comes_back_whatever_its_order(tmp_path):
    lab = dreamlab.Lab(tmp_path / "lab")
    lab.load_sample()
    frame = lab.frames.messages().query("conversation != 'Dreams'")
    logs = list(read_frame(frame.sample(frac=1, random_state=1), UTC))
    back = {log.name: [(m.role, m.text, m.created_at) for m in log.messages] for log in logs}
    groups = frame.sort_values("position").groupby("conversation")[["role", "text", "created_at"]]
    assert back == {name: list(rows.itertuples(index=False, name=None)) for name, rows in groups}
    assert {log.history for log in logs} == {"ada", "juniper", "harbour-crew"}
    calls = sum(bool(message.tool_calls) for log in logs for message in log.messages)
    assert calls == frame.tool_calls.notna().sum() > 0


@pytest.mark.parametrize(
    ("column", "cell", "hour"),
    [
        ("timestamp_utc", "2026-03-15 09:30", 9),
        ("timestamp_ms", "1773567000000", 9),
        ("time", "3/15/26 9:30", 8),
    ],
)
def test_a_times_column_and_spelling_decide_its_zone(column, cell, hour, csv):
    (message,) = csv(f"role,text,{column}\nuser,Hi,{cell}", zone=ZoneInfo("Europe/Paris")).messages
    assert message.created_at == datetime(2026, 3, 15, hour, 30, tzinfo=UTC)


def test_a_type_column_tells_reasoning_and_tool_work_from_speech(csv):
    rows = "user,thought,Hi\nassistant,Reasoning,Hmm\nuser,tool_result,Rain\nassistant,text,Wet"
    said = csv(f"role,type,text\n{rows}").said
    assert said == [("user", "Hi"), ("tool", "Rain"), ("assistant", "Wet")]


def test_tool_calls_are_read_as_pandas_writes_them(csv):
    calls = [{"id": "c", "function": {"name": "ls", "arguments": None}}]
    frame = pd.DataFrame([{"role": "assistant", "content": "Looking", "tool_calls": calls}])
    (message,) = csv(frame.to_csv()).messages
    assert (message.text, message.tool_calls[0].name) == ("Looking", "ls")
