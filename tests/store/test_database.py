import os
import stat
import subprocess

import duckdb
import pytest

import dreamlab
from dreamlab.errors import InputError, StoreError
from tests.support.world import python, tell

WRITER = """
import sys, dreamlab
bot = dreamlab.Lab(sys.argv[1]).bot("ada")
for number in range(12):
    bot.memory.add(f"{sys.argv[2]} {number}")
"""
OUTSIDER = """
import sys, time, duckdb
with duckdb.connect(sys.argv[1], read_only=True) as connection:
    print(connection.sql("select text from messages").fetchall()[0][0], flush=True)
    time.sleep(0.5)
"""
FORKING = """
import contextlib, faulthandler, multiprocessing, sys, threading, dreamlab
lab = dreamlab.Lab(sys.argv[1])
done = threading.Event()

def child(number):
    faulthandler.dump_traceback_later(60, exit=True)
    with contextlib.suppress(dreamlab.errors.NotFoundError):
        lab.bot("nobody")
    lab.bot("ada").memory.add(f"From child {number}")

def keep_the_store_busy():
    while not done.wait(0.01):
        lab.bots()

(busy := threading.Thread(target=keep_the_store_busy)).start()
children = [multiprocessing.get_context("fork").Process(target=child, args=[n]) for n in range(5)]
for each in children:
    each.start()
    each.join()
done.set()
busy.join()
sys.exit(any(each.exitcode for each in children))
"""
SLOW_QUERY = """
import _thread, faulthandler, signal, sys, threading, dreamlab, dreamlab.store.queries as queries
queries.LONGEST_TURN = 0
lab = dreamlab.Lab(sys.argv[1])
lab.sql("select 1")
print(flush=True)
if "ctrl-c" in sys.argv:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(1, _thread.interrupt_main).start()
# The query takes hours, so one that is not stopped prints nothing.
faulthandler.dump_traceback_later(60, exit=True)
try:
    lab.sql("select sum(a.range * b.range % 7) from range(99999) a, range(99999999) b")
except BaseException as error:
    print(repr(error))
"""


def test_a_long_query_gives_way_to_another_process(lab, bot):
    with python(SLOW_QUERY, lab.home, stdout=subprocess.PIPE, text=True) as query:
        query.stdout.readline()
        # Asking only once could come just before the query begins.
        while query.poll() is None:
            assert len(bot.memory) == 0
        assert "another process needs the store" in query.stdout.read()


def test_ctrl_c_in_a_query_is_a_keyboard_interrupt(lab):
    with python(SLOW_QUERY, lab.home, "ctrl-c", stdout=subprocess.PIPE, text=True) as query:
        assert query.stdout.read().strip() == "KeyboardInterrupt()"


def test_processes_share_the_store_without_losing_a_write(lab, bot):
    writers = [python(WRITER, lab.home, name) for name in "abc"]
    while any(writer.poll() is None for writer in writers):
        versions = lab.frames.versions()
        assert versions.version.tolist() == versions.entries.tolist()
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len(bot.memory) == 36


def test_processes_can_create_one_workspace_together(tmp_path):
    script = "import sys, dreamlab; dreamlab.Lab(sys.argv[1]).add_bot(sys.argv[2])"
    starters = [python(script, tmp_path / "new", name) for name in "abc"]
    assert [starter.wait() for starter in starters] == [0, 0, 0]
    assert len(dreamlab.Lab(tmp_path / "new").bots()) == 3


def test_the_file_is_free_between_operations_and_an_outsider_is_waited_for(lab, bot):
    tell(bot, "Hello")
    with python(OUTSIDER, lab.home / "dreamlab.duckdb", stdout=subprocess.PIPE) as outsider:
        assert outsider.stdout.readline().strip() == b"Hello"
        bot.memory.add("Written once the outsider left")
    assert len(bot.memory) == 1


def test_a_failed_transaction_changes_nothing(lab, bot):
    with pytest.raises(ZeroDivisionError), lab._runtime.store.write():
        bot.memory.add("Half done")
        raise ZeroDivisionError
    assert len(bot.memory) == 0


def test_a_lone_surrogate_is_refused_plainly(bot):
    with pytest.raises(InputError, match="surrogate"):
        bot.memory.add("broken \ud83d")


def test_a_store_from_a_newer_dreamlab_is_refused_untouched(lab):
    file = lab.home / "dreamlab.duckdb"
    with duckdb.connect(file) as connection:
        connection.execute("insert into store.migrations (name) values ('999_future')")
    before = file.read_bytes()
    with pytest.raises(StoreError, match="newer dreamlab"):
        dreamlab.Lab(lab.home)
    assert file.read_bytes() == before


def test_a_workspace_is_readable_by_its_owner_only(lab, bot):
    for path in (lab.home, *lab.home.iterdir()):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_quotes_in_paths_and_names_stay_text(tmp_path):
    name = "x'; drop table store.owners; --"
    lab = dreamlab.Lab(tmp_path / "o'brien {lab}")
    lab.add_bot(name).dream()
    assert lab.frames.dreams(name).bot.tolist() == [name]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system does not fork")
def test_a_forked_child_outlives_an_error_and_leaves_the_store_free(lab, bot):
    with python(FORKING, lab.home) as parent:
        assert parent.wait() == 0
    assert len(bot.memory) == 5


@pytest.mark.parametrize(
    "query",
    [
        "copy (pivot bots on bot) to '{file}' (format csv, use_tmp_file false)",
        "with x as (copy bots to '{file}' (format csv, use_tmp_file false)) select 1",
        "from read_blob('{file}')",
    ],
)
def test_sql_reaches_none_of_the_files_that_duckdb_allows_itself(
    lab, bot, tmp_path, monkeypatch, query
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".tmp").mkdir()
    (tmp_path / ".tmp" / "x.csv").write_text("mine")
    store = lab.home / "dreamlab.duckdb"
    for file in (".tmp/x.csv", store):
        with pytest.raises(InputError, match="no other file"):
            lab.sql(query.format(file=file))
    assert (tmp_path / ".tmp" / "x.csv").read_text() == "mine"
    assert lab.sql("pivot bots on bot using count(*)").ada.tolist() == [1]
