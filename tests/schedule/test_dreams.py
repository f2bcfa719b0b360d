"""Scheduled dreams, through papermill and a real kernel."""

import html
import json
import re
import shlex
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest

import dreamlab
from dreamlab.schedule import tick
from dreamlab.times import utc_now
from dreamlab.workspace import cell_sources
from tests.support.model_server import Fails, edits
from tests.support.scheduling import (
    eventually,
    files_with,
    notebook,
    report_of,
    yesterdays_lab,
)
from tests.support.world import command, lines, run, tell

ODD_NAME = 'o\'b "{pm}" {{7*7}} <i>\\n ../é'
DOCS = Path(__file__).parents[2] / "docs" / "scheduling.md"


@pytest.fixture
def before(tmp_path):
    return yesterdays_lab(tmp_path / "lab")


@pytest.fixture
def lab(before):
    return dreamlab.Lab(before.home)


def write_log(folder, name, text):
    at = (utc_now() - timedelta(days=2)).isoformat()
    folder.mkdir(exist_ok=True)
    messages = [{"role": "user", "content": text, "timestamp": at}]
    (folder / f"{name}.json").write_text(json.dumps({"id": name, "messages": messages}))


def test_two_ticks_at_once_import_and_dream_once_and_odd_names_stay_text(tmp_path):
    before = yesterdays_lab(tmp_path / 'it\'s {home}\n"lab"')
    write_log(tmp_path / "logs", "tools", "I prefer uv to pip.")
    bot = before.add_bot(ODD_NAME, sources=[tmp_path / "logs"])
    both = [command(before.home, "schedule", "tick", "--json")] * 2
    ticks = [subprocess.Popen(each, stdout=subprocess.PIPE) for each in both]
    (ran,) = [row for each in ticks for row in json.loads(each.communicate()[0])]
    assert [each.returncode for each in ticks] == [0, 0]
    assert (ran["bot"], ran["status"], ran["report"]) == (ODD_NAME, "complete", "runs/1/1.html")
    assert [entry.text for entry in bot.memory] == ["Prefers uv to pip"]
    assert list(before.frames.dreams().trigger) == ["schedule"]

    given = {}
    exec(cell_sources(before.home / "runs/1/1.ipynb")[2], {}, given)
    assert given == dict.fromkeys(("room", "since", "until")) | {
        "home": str(before.home),
        "bot": ODD_NAME,
        "recipe": "standard",
        "model": "builtin",
        "action": "dream",
    }
    report, index = ((before.home / "runs" / f).read_text() for f in ("1/1.html", "index.html"))
    assert "Prefers uv to pip" in report and 'href="1/1.html"' in index
    for page in (report, index):
        assert ODD_NAME in html.unescape(page) and "<i>\\n" not in page
        assert not re.search(r"<script|<link|(src|href)=.https?:", page)

    bot.conversation("tools").delete()
    assert files_with("I prefer uv", before.home) == []
    tick(dreamlab.Lab(before.home))
    assert "1/1.html" not in (before.home / "runs/index.html").read_text()


def test_a_broken_recipe_stops_neither_a_room_nor_the_tick_and_deleting_removes_runs(before, lab):
    lab.recipe().save(recipe := lab.home / "recipes" / "mine.toml")
    broken = before.add_bot("broken", recipe="mine")
    tell(broken, "Hello")
    recipe.write_text("prompt = ")
    before.add_bot("ada", exclude=["crew"])
    room = before.add_room("crew", ["ada"], main_bot="ada")
    room.append("user", "We deploy on Tuesdays.", name="Sam")

    done = run(lab.home, "schedule", "tick", code=1)
    assert "broken, dream: failed" in done.stdout and "crew, dream: complete" in done.stdout
    assert "1 of 3 runs failed" in done.stderr
    assert "mine.toml is not valid TOML" in broken.status().last_error
    assert files_with("not valid TOML", lab.home / "runs" / str(broken._id))
    assert "Tuesdays" in str(room.memory)

    room.delete()
    broken.delete()
    assert list(lab.frames.runs().bot) == ["ada"]
    (index,) = (file for file in (lab.home / "runs").rglob("*") if file.is_file())
    assert "<td>ada" in index.read_text() and not re.search("<td>(broken|crew)", index.read_text())


def test_a_failed_dream_shows_without_its_key_and_a_held_one_exits_with_3(
    before, lab, server, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", key := "zq81-no-known-shape-77")
    bot = before.add_bot("ada", **server.model)
    bot.memory.set("Tea\nCats\nRust\nLeeds\nChess\nJazz")
    tell(bot, "Forget most of it")
    server.play(Fails(400, f"Bad request for {key}, sorry"))
    lab._runtime.workspace.change_settings(schedule={"retry_minutes": 0})
    done = run(lab.home, "schedule", "tick", code=1)
    assert "Bad request for" in done.stdout and key not in done.stdout + done.stderr
    assert "Bad request for" in lab.bot().status().last_error
    assert "Bad request for" in (lab.home / "runs/1/1.html").read_text()
    assert files_with(key, lab.home) == []

    server.play(edits({"op": "remove", "ids": [1, 2, 3, 4, 5]}))
    assert "dream 2" in run(lab.home, "schedule", "tick", code=3).stderr
    assert (bot.status().held, len(lines(bot))) == (2, 6)
    assert "badge held" in (lab.home / "runs/1/2.html").read_text()


def test_an_activity_bot_dreams_once_its_logs_open_the_gates(before, lab, tmp_path):
    logs, missing = tmp_path / "logs", tmp_path / "unmounted"
    bot = before.add_bot("wyn", recipe="wyn360", sources=[logs])
    for name in ("first", "second"):
        write_log(logs, name, "I prefer uv to pip.")
    assert [each.detail for each in tick(lab)] == ["No dream is due: 2 of 3 conversations are new."]

    write_log(logs, "third", "I prefer ruff to black.")
    bot.configure(sources=[logs, missing])
    (ran,) = tick(lab)
    assert list(lab.frames.dreams().trigger) == ["activity"] and len(lines(bot)) == 2
    assert ran.status == "failed" and "The dream went ahead: 2 added" in ran.detail
    assert str(missing) in lab.bot().status().last_error
    assert len(lab.frames.runs()) == 1 and tick(lab) == []


def test_a_log_folder_that_is_gone_fails_the_run_though_nothing_is_unread(before, lab, tmp_path):
    before.add_bot("ada", sources=[gone := tmp_path / "gone"])
    (ran,) = tick(lab)
    assert ran.status == "failed"
    assert f"Cannot open {gone}" in report_of(lab, ran)
    assert str(gone) in lab.bot().status().last_error


def test_it_is_the_workspaces_own_notebook_that_runs_and_it_must_dream(before, lab):
    tell(before.add_bot("ada"), "Hello")
    (lab.home / "notebooks/dream.ipynb").write_text(notebook("print('Mine, for', bot)"))
    (ran,) = tick(lab)
    assert ran.status == "failed" and "ran no dream" in ran.detail
    assert "Mine, for ada" in report_of(lab, ran)


def test_a_conversation_deleted_during_a_run_is_not_in_what_the_run_leaves(before, lab):
    bot = before.add_bot("ada")
    tell(bot, "My diagnosis is private", name="clinic")
    waits = """
        import dreamlab, pathlib, time
        display(dreamlab.Lab(home).bot(bot).digest())
        pathlib.Path("shown").touch()
        while not pathlib.Path("deleted").exists(): time.sleep(0.05)"""
    (lab.home / "notebooks/dream.ipynb").write_text(notebook(waits.strip("\n")))
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        ticking = pool.submit(tick, lab, stop=stop)
        try:
            eventually((lab.home / "shown").exists)
            bot.conversation("clinic").delete()
            (lab.home / "deleted").touch()
            assert len(ticking.result(120)) == 1
        finally:
            stop.set()
    assert files_with("diagnosis", lab.home) == []


def test_plain_papermill_dreams_as_the_docs_show(lab):
    tell(bot := lab.add_bot("ada"), "I prefer uv to pip.")
    (line,) = re.findall(r"^papermill .*action dream$", DOCS.read_text(), re.MULTILINE)
    subprocess.run([sys.executable, "-m", *shlex.split(line)], cwd=lab.home, check=True)
    assert [entry.text for entry in bot.memory] == ["Prefers uv to pip"]
    assert "Prefers uv to pip" in (lab.home / "out.ipynb").read_text()


def test_an_export_that_fails_fails_the_run_and_leaves_the_dream(before, lab, tmp_path):
    (tmp_path / "file").touch()
    bot = before.add_bot("ada", export_to=tmp_path / "file" / "MEMORY.md")
    tell(bot, "I prefer uv to pip.", at=utc_now() - timedelta(days=2))
    (ended,) = tick(lab)
    assert (ended.status, bot.dreams()[0].status) == ("failed", "complete")
    assert "not exported" in ended.detail


def test_a_scheduled_dream_does_not_wait_for_pandas(before, lab):
    tell(before.add_bot("ada"), "I prefer uv to pip.")
    file = lab.home / "notebooks" / "dream.ipynb"
    whole = json.loads(file.read_bytes())
    check = notebook("import sys; assert 'pandas' not in sys.modules")
    whole["cells"] += json.loads(check)["cells"]
    file.write_text(json.dumps(whole))
    (ran,) = tick(lab)
    assert (ran.status, ran.detail.partition("After that")[2]) == ("complete", "")
