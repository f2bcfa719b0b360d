"""Log readers that are plain functions."""

import os
import subprocess
import sys
import textwrap

import pytest

from dreamlab.errors import InputError

MODULE = """
def diary(path):
    for line in path.read_text("utf-8").splitlines():
        when, role, text = line.split(" | ")
        yield {"conversation": path.stem, "created_at": when, "role": role, "text": text}

diary.recognises = lambda path: path.suffix == ".md"
"""
LINES = "2026-03-02 09:30 | user | I live in Porto.\n2026-03-02 09:31 | assistant | Noted.\n"


def diary(path):
    for line in path.read_text("utf-8").splitlines():
        when, role, text = line.split(" | ")
        yield {"conversation": path.stem, "created_at": when, "role": role, "text": text}


@pytest.fixture
def logs(tmp_path):
    folder = tmp_path / "logs"
    folder.mkdir()
    (folder / "monday.md").write_text(LINES)
    return folder


def said(lab):
    return lab.frames.messages()["text"].tolist()


def test_a_function_reads_a_file_once_however_often_it_is_imported(lab, logs):
    first = lab.import_logs(logs / "monday.md", bot="ada", format=diary)
    again = lab.bot().import_logs(logs, format=diary)
    assert (first.added, first.formats, again.added, again.known) == (2, {"diary": 1}, 0, 2)
    assert said(lab) == ["I live in Porto.", "Noted."] and not lab.bot().memory.entries


def test_an_exception_is_reported_for_its_file_and_nothing_is_lost(lab, logs):
    lab.import_logs(logs, bot="ada", format=diary)
    (logs / "monday.md").write_text(LINES.replace("| assistant |", "torn"))
    (logs / "tuesday.md").write_text("2026-03-03 08:00 | user | It rains.")
    (logs / "auth.json").write_text("never opened")
    (skip,) = lab.import_logs(logs, bot="ada", format=diary).skipped
    assert skip.file.endswith("monday.md") and 'line.split(" | ")' in skip.reason
    assert said(lab) == ["I live in Porto.", "Noted.", "It rains."]


def test_a_corrected_reader_corrects_an_unchanged_file(lab, logs):
    change = [str.upper]

    def reader(path):
        return [row | {"text": change[0](row["text"])} for row in diary(path)]

    lab.import_logs(logs, bot="ada", format=reader)
    change[0] = str
    assert lab.import_logs(logs, bot="ada", format=reader).unchanged == 0
    assert said(lab) == ["I live in Porto.", "Noted."]


@pytest.mark.parametrize(
    ("format", "cause"),
    [
        (lambda path: ["text"], "yield a dict"),
        (lambda path: None, "TypeError"),
        (lambda path: [], "no lambda conversation"),
        (lambda path: [{"words": "Hi"}], "needs a `text`"),
        ("diarry", "no format 'diarry'"),
    ],
)
def test_a_wrong_reader_is_explained(lab, logs, format, cause):
    with pytest.raises(InputError, match=cause):
        lab.import_logs(logs, bot="ada", format=format)


def run(lab, code, packages=""):
    """In a new process, which finds modules and entry points anew."""
    path = os.pathsep.join([str(packages), *sys.path])
    environment = os.environ | {"PYTHONPATH": path, "DREAMLAB_HOME": str(lab.home)}
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_command_line_finds_a_module_in_the_workspace(lab, logs):
    (lab.home / "recipes" / "mine.py").write_text(MODULE)
    (logs / "other.json").write_text("{}")
    arguments = ["import", str(logs), "--bot", "ada", "--format", "mine:diary"]
    assert "other.json" not in run(lab, f"from dreamlab.cli import cli; cli({arguments})")
    assert len(said(lab)) == 2


def test_an_installed_reader_serves_watched_sources_beside_a_broken_one(lab, logs, tmp_path):
    site = tmp_path / "site"
    (info := site / "diaries-1.dist-info").mkdir(parents=True)
    (site / "diaries.py").write_text(MODULE)
    (info / "METADATA").write_text("Name: diaries\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[dreamlab.readers]\ndiary = diaries:diary\nbroken = gone:read\n"
    )
    (logs / "table.csv").write_text("role,text,created_at\nuser,Hello,2026-03-01\n")
    lab.add_bot("ada", sources=[logs])
    script = """
        import dreamlab
        from dreamlab.importing.run import import_sources

        bot = dreamlab.Lab().bot()
        print(import_sources(bot._runtime, bot.id).skipped)
    """
    assert "reader broken was not found: No module named" in run(lab, script, site)
    assert sorted(said(lab)) == ["Hello", "I live in Porto.", "Noted."]
