"""A store that is damaged, a disk that is full and a workspace that cannot be written."""

import json
import os
import random
import resource
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import duckdb
import pytest

import dreamlab
from dreamlab.errors import StoreError
from dreamlab.schedule import tick
from tests.support.world import lines, python, run, tell

HEADERS, BLOCK = 3 * 4096, 256 * 1024
# Root may write anywhere, so it becomes nobody, after a tick that loads what nobody might not read.
AS_A_PLAIN_USER = """
import os, sys, tempfile
import dreamlab.api.lab, dreamlab.cli, dreamlab.schedule, dreamlab.views.terminal
home = sys.argv[1]
with tempfile.TemporaryDirectory() as scratch:
    dreamlab.schedule.tick(dreamlab.Lab(scratch, timezone="UTC"))
if os.geteuid() == 0:
    os.setuid(65534)
sys.argv[1:] = ["--home", home, *sys.argv[2:]]
dreamlab.cli.main()
"""


def noise(size):
    return random.Random(size).randbytes(size // 2).hex()


def cut(file, share):
    os.truncate(file, int(file.stat().st_size * share))


def zero(file, start, size):
    with file.open("rb+") as opened:
        opened.seek(start)
        opened.write(bytes(size))


def another_database(file, connect):
    file.unlink()
    with closing(connect(file)) as connection:
        connection.execute("create table theirs (one integer)")


DAMAGE = {
    "empty": partial(cut, share=0),
    "cut in half": partial(cut, share=0.5),
    "zeroed header": partial(zero, start=0, size=HEADERS),
    "zeroed blocks": partial(zero, start=HEADERS, size=8 * BLOCK),
    "text": lambda file: file.write_text("a,b\n1,2\n"),
    "sqlite": partial(another_database, connect=sqlite3.connect),
    "another's duckdb": partial(another_database, connect=duckdb.connect),
}


@pytest.fixture
def file(lab):
    tell(bot := lab.add_bot("ada"), *(noise(size) for size in range(40_000, 40_040, 2)))
    bot.memory.add("Kept")
    return lab.home / "dreamlab.duckdb"


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_store_is_refused_untouched_also_by_who_had_it_open(lab, file, damage):
    bot = lab.bot()
    DAMAGE[damage](file)
    before = file.read_bytes()
    for use in (partial(dreamlab.Lab, lab.home), bot.dream, lab.back_up, partial(tick, lab)):
        with pytest.raises(StoreError, match=r"damaged|not dreamlab's"):
            use()
    assert file.read_bytes() == before
    assert list(lab.home.glob("*.wal")) == list(lab.home.glob("backups/*")) == []


def test_a_hole_in_any_block_is_refused_on_opening_unless_the_block_is_unused(lab, file):
    whole, messages, refused = file.read_bytes(), lab.frames.messages(), 0
    for start in range(HEADERS, len(whole), BLOCK):
        file.write_bytes(whole)
        zero(file, start, 4096)
        try:
            opened = dreamlab.Lab(lab.home)
        except StoreError:
            refused += 1
        else:
            assert opened.frames.messages().equals(messages) and lines(opened.bot()) == ["Kept"]
    assert refused > 1


def test_a_store_that_is_gone_is_not_replaced_by_an_empty_one(lab, file):
    tick(lab)
    file.unlink()
    assert "is gone" in run(lab.home, "schedule", "tick", code=1).stderr
    assert not file.exists()


def full_at(size):
    return {"preexec_fn": partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))}


def assert_whole(lab):
    bot = dreamlab.Lab(lab.back_up()).bot()
    assert lines(bot) == ["Kept"] and len(lab.frames.messages()) == 20
    lab.bot().memory.add("Works again")


@pytest.mark.parametrize("room", [0, 100_000], ids=["no byte", "some bytes"])
def test_a_full_disk_is_named_and_leaves_the_store_whole(lab, file, tmp_path, room):
    log = tmp_path / "large.json"
    log.write_text(json.dumps([{"role": "user", "content": noise(n)} for n in (300_000, 300_002)]))
    said = run(lab.home, "import", log, "--bot", "ada", code=1, **full_at(room)).stderr
    assert "Free some space" in said and "damaged" not in said
    assert "File too large" in run(lab.home, "backup", code=1, **full_at(room)).stderr
    assert list(lab.home.glob("backups/*")) == []
    assert_whole(lab)


def test_a_commit_whose_checkpoint_finds_the_disk_full_is_kept(lab, file):
    run(lab.home, "notes", "--add", "Fits the log", **full_at(8000))
    assert (lab.home / "dreamlab.duckdb.wal").exists()
    assert "Fits the log" in lab.bot().notes()[0].text
    assert_whole(lab)


@pytest.fixture
def open_folder():
    """Unlike `tmp_path`, another user can pass through it."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o711)
        yield Path(folder)


@pytest.mark.parametrize("locked", ["everything", "the folder", "the store"])
def test_a_read_only_workspace_is_named_and_leaves_the_store_whole(open_folder, locked):
    lab = dreamlab.Lab(open_folder / "lab", timezone="UTC")
    lab.add_bot("ada").memory.add("Kept")
    file, everything = lab.home / "dreamlab.duckdb", [lab.home, *lab.home.rglob("*")]
    before = file.read_bytes()
    chosen = {"everything": everything, "the folder": [lab.home], "the store": [file]}[locked]
    for path in everything:
        if os.geteuid() == 0:
            os.chown(path, 65534, -1)
        if path in chosen:
            path.chmod(path.stat().st_mode & ~0o222)
    with python(AS_A_PLAIN_USER, lab.home, "schedule", "tick", stderr=subprocess.PIPE) as process:
        said = process.communicate()[1].decode()
    assert process.returncode == 1 and "Traceback" not in said
    assert "must be writable" in said and "damaged" not in said
    assert file.read_bytes() == before
