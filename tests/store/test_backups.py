import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import dreamlab
from dreamlab.errors import BusyError, NotFoundError, RefusedError, StoreError
from dreamlab.schedule import tick
from dreamlab.store import backups, migrations
from dreamlab.workspace import Workspace
from tests.support.world import lines, python, run

APPENDS = """
import itertools, sys, dreamlab
chat = dreamlab.Lab(sys.argv[1]).bot().conversation(sys.argv[2])
for number in itertools.count():
    chat.append("user", str(number))
    print(number, flush=True)
"""
DIES_AFTER_ITS_COMMIT = """
import os, sys, dreamlab
lab = dreamlab.Lab(sys.argv[1])
with lab._runtime.store.write() as db:
    lab.bot().memory.add("Only in the log")
    db.run("commit")
    os._exit(0)
"""


def recover(lab, backup):
    return backups.recover(Workspace(lab.home), backup)


def test_a_backup_among_writers_has_all_that_was_acknowledged_and_costs_them_nothing(lab, bot):
    writers = {name: python(APPENDS, lab.home, name, stdout=subprocess.PIPE) for name in "ab"}
    try:
        for writer in writers.values():
            assert [int(writer.stdout.readline()) for _ in range(3)] == [0, 1, 2]
        with ThreadPoolExecutor() as pool:
            copies = set(pool.map(lambda _: lab.back_up(), range(3)))
    finally:
        for writer in writers.values():
            writer.kill()
    assert len(copies) == 3
    for name, writer in writers.items():
        acknowledged = 3 + len(writer.communicate()[0].split())
        for home, least in [*((copy, 3) for copy in copies), (lab.home, acknowledged)]:
            kept = [int(m.text) for m in dreamlab.Lab(home).bot().conversation(name).messages()]
            assert kept == list(range(max(len(kept), least)))


def test_a_backup_after_a_crash_has_the_last_commit(lab, bot):
    assert python(DIES_AFTER_ITS_COMMIT, lab.home).wait(120) == 0
    assert (lab.home / "dreamlab.duckdb.wal").exists()
    assert lines(dreamlab.Lab(lab.back_up()).bot()) == ["Only in the log"]


def test_probes_are_backed_up_and_recovered(lab):
    (probes := lab.home / "probes.csv").write_text("text\nuses uv\n")
    backup = lab.back_up()
    probes.unlink()
    recover(lab, backup)
    assert probes.read_text() == "text\nuses uv\n"


def test_the_way_back_from_a_damaged_store_keeps_what_it_replaces(lab, bot, tmp_path):
    bot.memory.add("Before")
    run(lab.home, "backup", saved := tmp_path / "saved")
    bot.memory.add("After")
    tick(lab)
    (lab.home / "dreamlab.duckdb").write_text("damaged")
    assert "dreamlab recover" in run(lab.home, "status", code=1).stderr
    run(lab.home, "recover", saved)
    assert lines(bot) == ["Before"]
    (aside,) = (lab.home / "backups").iterdir()
    assert (aside / "dreamlab.duckdb").read_text() == "damaged"
    assert (aside / "runs/index.html").exists() and tick(lab) == []


def test_a_recovery_can_be_undone(lab, bot):
    saved = lab.back_up()
    bot.memory.add("After")
    aside = recover(lab, saved)
    assert lines(bot) == []
    recover(lab, aside)
    assert lines(bot) == ["After"]


def test_a_lost_workspace_comes_back_with_its_files_and_a_newer_file_stays(lab, bot, tmp_path):
    lab.recipe().save(lab.home / "recipes/mine.toml")
    bot.configure(recipe="mine")
    lab._runtime.workspace.change_settings(note_days=5)
    saved = lab.back_up(tmp_path / "saved")
    shutil.rmtree(lab.home)
    assert recover(lab, saved) is None
    assert (bot.dream().status, lab._runtime.workspace.settings.note_days) == ("complete", 5)
    (lab.home / "jobs/python_version.py").write_text("newer")
    recover(lab, saved)
    assert (lab.home / "jobs/python_version.py").read_text() == "newer"


def test_a_recovery_is_refused_from_a_damaged_backup_or_no_backup_or_in_a_dream(lab, bot, tmp_path):
    saved = lab.back_up()
    bot.memory.add("After")

    def meanwhile(_step):
        with pytest.raises(BusyError, match="is running"):
            recover(lab, saved)

    assert bot.dream(progress=meanwhile).status == "complete"
    with pytest.raises(NotFoundError, match="is no backup"):
        recover(lab, tmp_path)
    with (saved / "dreamlab.duckdb").open("rb+") as file:
        file.truncate(20_000)
    with pytest.raises(StoreError, match="damaged"):
        recover(lab, saved)
    assert lines(bot) == ["After"]


def test_a_backup_overwrites_nothing_and_does_not_hold_itself(lab):
    for folder, why in ((lab.home, "exists already"), (lab.home / "jobs/b", "gets backed up")):
        with pytest.raises(RefusedError, match=why):
            lab.back_up(folder)


@pytest.fixture
def upgrade(tmp_path, monkeypatch):
    """Installs a dreamlab whose format has one more step."""

    def to(sql):
        folder = shutil.copytree(migrations.SQL, tmp_path / "sql")
        (folder / "900_next.sql").write_text(sql)
        monkeypatch.setattr(migrations, "SQL", folder)
        monkeypatch.setattr(migrations, "MIGRATIONS", (*migrations.MIGRATIONS, "900_next"))

    return to


def test_a_migration_backs_up_first_and_the_older_dreamlab_can_go_back(
    lab, bot, upgrade, monkeypatch
):
    bot.memory.add("Kept")
    upgrade("create table store.added as select 1 as one")
    for _ in range(2):
        assert dreamlab.Lab(lab.home).sql("from store.added").one.tolist() == [1]
    (saved,) = (lab.home / "backups").iterdir()
    assert saved.name.startswith("before-900_next")

    monkeypatch.undo()
    with pytest.raises(StoreError, match="newer dreamlab"):
        bot.memory.add("From a process that outlived the upgrade")
    recover(lab, saved)
    assert lines(bot) == ["Kept"]


def test_a_migration_that_fails_changes_nothing(lab, bot, upgrade, monkeypatch):
    upgrade("delete from store.owners; select error('halfway')")
    with pytest.raises(StoreError, match="halfway"):
        dreamlab.Lab(lab.home)
    monkeypatch.undo()
    assert len(dreamlab.Lab(lab.home).bots()) == 1
