"""A short run of the fault harness, and proof that each of its checks can fail."""

import shutil
import subprocess

import pytest

import dreamlab
from benchmarks import faults
from benchmarks.faults import actors, checks
from dreamlab.store.dream_locks import dream_lock
from tests.support.world import python

HARMS = [
    ("delete from store.messages where text = 'Step 0.0'", checks.lost_messages),
    ("insert into store.messages from store.messages where role = 'user'", checks.lost_messages),
    # A cutoff that moved without its dream, and a dream that did not move the cutoff.
    ("update store.dreams set status = 'interrupted'", checks.misread_messages),
    ("update store.owners set cursor = '{}'", checks.misread_messages),
    ("update store.dreams set status = 'interrupted'", checks.lost_proposals),
    ("update store.proposals set status = 'pending'", checks.lost_proposals),
    ("delete from store.proposals", checks.lost_proposals),
    ("delete from store.messages where speaker = 'dream'", checks.partial_dreams),
    ("update store.conversations set title = 'Secret 0 of mine'", checks.partial_deletions),
    (
        "update store.experiments set status = 'complete'; delete from store.nights",
        checks.broken_replays,
    ),
]
KILLED_BEFORE_ITS_RENAME = """
import os, pathlib, sys, dreamlab
lab, folder = dreamlab.Lab(sys.argv[1]), pathlib.Path(sys.argv[2])
pathlib.Path.replace = lambda *_: os._exit(9)
eval(sys.argv[3])
"""


@pytest.mark.parametrize(
    "work",
    [
        "lab.bot().export(folder / 'MEMORY.md')",
        "lab.frames.export(folder / 'entries.csv')",
        "lab.back_up()",
    ],
)
def test_what_a_kill_left_is_removed_when_the_work_is_done_again(lab, bot, tmp_path, work):
    bot.memory.add("Likes tea")
    (folder := tmp_path / "exports").mkdir()
    (editors := folder / ".MEMORY.md.swp").touch()
    assert python(KILLED_BEFORE_ITS_RENAME, lab.home, folder, work).wait() == 9
    assert checks.stray_files(lab.home)
    eval(work)
    assert checks.stray_files(lab.home) == [] and editors.exists()


def test_a_first_export_that_was_killed_can_be_done_again(lab, bot, tmp_path):
    bot.memory.add("Likes tea")
    (file := tmp_path / "CLAUDE.md").write_bytes(b"# Mine\r\n")
    work = "lab.bot().export(folder / 'CLAUDE.md')"
    assert python(KILLED_BEFORE_ITS_RENAME, lab.home, tmp_path, work).wait() == 9
    bot.export(file)
    assert file.read_bytes().endswith(b"-->\r\n- Likes tea\r\n<!-- dreamlab:end ada -->\r\n")


def test_nothing_is_lost_in_a_kill_of_each_kind_and_each_check_would_have_seen_it(
    tmp_path, monkeypatch
):
    rows = faults.run(tmp_path / "lab", kills=7, seed=1)
    assert [row for row in rows if row.met is False] == []
    kills = {row.work: int(row.measured) for row in rows if row.work.startswith("Kills")}
    assert sum(kills.values()) == 7
    assert any("commit" in where or "in a transaction" in where for where in kills)

    lab = dreamlab.Lab(tmp_path / "lab")
    lab.bot("ada").dream()
    lab.bot("replayer").replay()
    actors._acknowledge(lab.home, "secrets", "Secret 0 of mine")
    for number, (harm, check) in enumerate(HARMS):
        harmed = dreamlab.Lab(lab.back_up(tmp_path / f"harmed-{number}"))
        with harmed._runtime.store.write() as db:
            db.run(harm)
        assert check(harmed), harm

    actors.exported(lab.home).write_text("Someone else's words")
    assert actors.OWN_WORDS in checks.broken_exports(lab)
    for backups in tmp_path.glob("released/*/backups"):
        (backups.parent / "views.json").write_text('{"views": {"bots": []}}')
        shutil.rmtree(backups)
    assert len(checks.broken_migrations(lab)) == 2

    monkeypatch.setattr(checks, "GRACE_SECONDS", 0)
    with dream_lock(lab._runtime, lab.bot("ada")._record()):
        assert checks.stuck_locks(lab) == ["dream-1"]
    with subprocess.Popen(["cat"], cwd=lab.home, stdin=subprocess.PIPE) as stray:
        assert checks.stray_processes(lab.home) == [f"{stray.pid}: cat"]
