import json
import random
import shutil
import zipfile

import pandas as pd
import pytest

from dreamlab.store.namesakes import family
from tests.support.world import said


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        (file := tmp_path / "logs" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))
        return file

    return save


def turns(texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


def chat(*texts):
    return {"id": "chat", "messages": turns(texts)}


def bare(*texts):
    return turns(texts)


def table(*days):
    rows = (f"c,user,day {day},2026-03-{day:02}T10:00Z\n" for day in days)
    return "conversation,role,text,time\n" + "".join(rows)


def claude(session, *texts, ids="u"):
    return "\n".join(
        json.dumps(
            {
                "type": turn["role"],
                "sessionId": session,
                "uuid": f"{ids}{n}",
                "parentUuid": f"{ids}{n - 1}" if n else None,
                "timestamp": f"2026-03-01T10:0{n}:00Z",
                "message": turn,
            }
        )
        for n, turn in enumerate(turns(texts))
    )


def stored(lab):
    query = "select conversation, text from messages order by position, id"
    return lab.sql(query).groupby("conversation").text.agg(tuple).to_dict()


RUNS = [
    ("Hi", "Yo", "Tea?", "Yes"),
    ("Hi", "Hello", "Tea?", "Yes"),
    ("Hi", "Yo", "Tea?", "No"),
    ("Hi", "Yo", "Coffee?", "Yes"),
    ("Bye", "Yo"),
]


@pytest.mark.parametrize("shape", [chat, bare])
@pytest.mark.parametrize("way", ["one by one", "folder", "zip"])
def test_runs_of_a_script_stay_whole_and_apart_wherever_they_move(
    lab, bot, save, tmp_path, shape, way
):
    files = [save(f"run{n}/out.json", shape(*run)) for n, run in enumerate(RUNS)]
    if way == "zip":
        with zipfile.ZipFile(tmp_path / "runs.zip", "w") as archive:
            for file in files:
                archive.write(file, file.relative_to(tmp_path))
    for source in {"one by one": files, "folder": [tmp_path / "logs"]}.get(
        way, [tmp_path / "runs.zip"]
    ):
        bot.import_logs(source)
    assert sorted(stored(lab).values()) == sorted(RUNS)
    again = bot.import_logs(shutil.move(tmp_path / "logs", tmp_path / "moved"))
    assert (again.added, again.updated, again.withdrawn, again.known) == (0, 0, 0, 18)


@pytest.mark.parametrize("seed", range(3))
def test_every_run_is_kept_as_it_was_and_nothing_else_is(lab, bot, save, seed):
    chance = random.Random(seed)
    runs = [tuple(chance.choices("ab", k=chance.randint(1, 5))) for _ in range(30)]
    files = [save(f"{n}.json", chat(*run)) for n, run in enumerate(runs)]
    for start in range(0, len(files), 10):
        bot.import_logs(*files[start : start + 10])
    longest = {run for run in runs if not any(run == o[: len(run)] != o for o in runs)}
    assert sorted(stored(lab).values()) == sorted(longest)


def test_a_namesake_is_reported_and_grows_on_its_own(lab, bot, save):
    bot.import_logs(save("a.json", chat("Hi", "Yo")))
    report = bot.import_logs(save("b.json", chat("Hi", "Hel")))
    assert "kept as 'chat (2)'" in report.skipped[0].reason
    bot.import_logs(save("b.json", chat("Hi", "Hello", "Tea?")))
    assert stored(lab) == {"chat": ("Hi", "Yo"), "chat (2)": ("Hi", "Hello", "Tea?")}


def test_a_run_that_overwrites_the_last_one_removes_nothing(lab, bot, save):
    for reply in ("Yo", "Hello"):
        bot.import_logs(save("out.json", chat("Hi", reply)))
    assert stored(lab) == {"chat": ("Hi", "Yo"), "chat (2)": ("Hi", "Hello")}


@pytest.mark.parametrize("shape", [chat, bare])
def test_an_ending_that_was_replaced_in_its_file_is_withdrawn(lab, bot, save, shape):
    bot.import_logs(save("out.json", shape("Hi", "Yo", "Tea?", "Yes")))
    assert bot.import_logs(save("out.json", shape("Hi", "Yo"))).withdrawn == 0
    assert bot.import_logs(save("out.json", shape("Hi", "Yo", "Milk?"))).withdrawn == 2
    assert list(stored(lab).values()) == [("Hi", "Yo", "Milk?")]


def test_a_log_without_ids_can_be_caught_at_any_point_and_renamed(lab, bot, save):
    for texts in (["Hi"], ["Hi", "He"], ["Hi", "Hello"], ["Hi", "Hello", "Tea?"]):
        bot.import_logs(save("out.json", bare(*texts)))
    bot.import_logs(save("out copy.json", bare("Hi", "Hello", "Tea?", "Yes")))
    assert list(stored(lab).values()) == [("Hi", "Hello", "Tea?", "Yes")]


def test_one_exchange_without_times_in_two_files_was_had_twice(bot, save):
    files = [save(name, bare("Thanks", "ok")) for name in ("monday.json", "friday.json")]
    assert bot.import_logs(*files).conversations == 2


def test_an_older_copy_takes_nothing_back(lab, bot, save):
    bot.import_logs(save("new.json", chat("Hi", "Hello", "Tea?")))
    report = bot.import_logs(save("old.json", chat("Hi", "Hel")))
    assert (report.known, stored(lab)) == (2, {"chat": ("Hi", "Hello", "Tea?")})


def test_a_backup_does_not_bring_back_what_was_rewound(bot, save):
    before = claude("s", "Hi", "Yo", "Tea?")
    anew = before.split("\n")[-1].replace("Tea?", "Milk?").replace('"u2"', '"u3"')
    for name, text in (
        ("s.jsonl", before),
        ("s.jsonl", f"{before}\n{anew}"),
        ("old.jsonl", before),
    ):
        bot.import_logs(save(name, text))
    assert said(bot.digest()) == ["Hi", "Yo", "Milk?"]


@pytest.mark.parametrize(
    "parts", [[(1, 2), (3, 4), (5, 6)], [(5, 6), (1, 2), (3, 4)], [(1, 2, 3, 4), (3, 4, 5, 6)]]
)
@pytest.mark.parametrize("at_once", [True, False])
def test_tables_that_continue_each_other_read_in_order(bot, save, parts, at_once):
    files = [save(f"{n}.csv", table(*days)) for n, days in enumerate(parts)]
    for sources in [files] if at_once else [[file] for file in files]:
        bot.import_logs(*sources)
    (transcript,) = bot.digest().transcripts
    assert [m.text for m in transcript.messages] == [f"day {n}" for n in range(1, 7)]


def test_a_join_on_the_name_alone_is_reported(bot, save):
    report = bot.import_logs(save("a.csv", table(1, 2)), save("b.csv", table(3, 4)))
    assert "joined to its namesake from" in report.skipped[0].reason


def test_tables_whose_rows_would_interleave_stay_apart(lab, bot, save):
    bot.import_logs(save("a.csv", table(1, 3)), save("b.csv", table(2, 4)))
    assert stored(lab) == {"c": ("day 1", "day 3"), "c (2)": ("day 2", "day 4")}


@pytest.mark.parametrize(("turn", "conversations"), [(1, 2), (3, 1)])
def test_a_table_without_times_continues_only_by_its_numbers(lab, bot, turn, conversations):
    for first, texts in ((1, ["Hi", "Yo"]), (turn, ["Tea?", "Yes"])):
        bot.import_logs(pd.DataFrame(turns(texts)).assign(chat="c", turn=[first, first + 1]))
    assert len(stored(lab)) == conversations
    assert sum(stored(lab).values(), ()) == ("Hi", "Yo", "Tea?", "Yes")


@pytest.mark.parametrize(("session", "ids"), [("s", "u"), ("s", "v"), ("t", "u")])
def test_logs_that_count_their_ids_lose_nothing_to_each_other(lab, bot, save, session, ids):
    save("a.jsonl", claude("s", "Hi", "Yo"))
    for texts in (("Tea?", "Yes"), ("Tea?", "Yes", "Milk?")):
        report = bot.import_logs(save("b.jsonl", claude(session, *texts, ids=ids)).parent)
        assert list(stored(lab).values()) == [("Hi", "Yo"), texts]
    assert (report.added, report.updated) == (1, 0)


def test_two_formats_that_share_an_id_stay_apart(lab, bot, shared):
    samples = shared / "samples"
    files = samples / "claude-code/rewind-then-compact.jsonl", samples / "codex/tools-no-echo.jsonl"
    bot.import_logs(*files)
    assert list(stored(lab)) == ["s1", "s1 (2)"]


def test_a_deleted_conversation_stays_so_and_blocks_no_namesake(lab, bot, save):
    bot.import_logs(save("a.json", chat("Hi", "Yo")))
    bot.conversation("chat").delete()
    report = bot.import_logs(save("b.json", chat("Hi", "Yo", "Tea?")), save("c.json", chat("Bye")))
    assert (report.deleted, stored(lab)) == (1, {"chat (2)": ("Bye",)})


@pytest.mark.parametrize("name", ["a (2)", "(2)", "two\nlines\n", "é-0123abcd~2", "'\\1"])
def test_any_name_is_found_again_with_its_namesakes(lab, bot, save, name):
    assert family(f"{name} (2)") == family(name)
    for file, reply in (("a", "Yo"), ("b", "Hello"), ("c", "Hello")):
        bot.import_logs(save(f"{file}.json", chat("Hi", reply) | {"id": name}))
    assert list(stored(lab)) == [name, f"{name} (2)"]


def test_a_later_export_rewinds_what_the_earlier_one_brought(bot, save):
    def node(parent, role, text):
        message = {"author": {"role": role}, "content": {"parts": [text]}, "create_time": 1.7e9}
        return {"parent": parent, "message": message}

    tree = {"q": node(None, "user", "Hi"), "a": node("q", "assistant", "Yo")}
    both = tree | {"b": node("q", "assistant", "Hello")}
    for n, (mapping, leaf, reply) in enumerate(
        [(tree, "a", "Yo"), (both, "b", "Hello"), (tree, "a", "Hello"), (both, "a", "Yo")]
    ):
        bot.import_logs(save(f"{n}.json", [{"id": "c", "mapping": mapping, "current_node": leaf}]))
        assert said(bot.digest()) == ["Hi", reply]
