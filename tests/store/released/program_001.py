"""A user's program, written against the first release (commit 2d36375), that uses all of it.

Every later release must run it unchanged: if it fails, mend dreamlab and not this file. It leaves
open what may improve, such as wording, what `builtin` picks out, and the recipe of a new bot.

python tests/store/released/program_001.py EMPTY_FOLDER
"""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from inspect import signature
from pathlib import Path

import click
import ipywidgets
import pandas as pd
import papermill
import yaml
from click.testing import CliRunner

import dreamlab
from dreamlab import DreamError, DreamlabError, Lab, Recipe, schedule, widgets
from dreamlab.cli import cli

VIEWS = """
versions: bot room version author dream created_at size entries
version_entries: bot room version created_at entry text stamp kind pinned sources
entries: bot room entry text stamp kind pinned sources added_at removed_at current
changes: bot room version author dream created_at change entry before after before_entries
dreams: id bot room status trigger started_at finished_at seconds window_start window_end model
  recipe recipe_hash version_before version_after conversations calls input_tokens output_tokens
  cost summary error warning
edits: dream bot room number op text entries sources reason rejected
model_calls: dream bot room conversation number created_at model input_tokens output_tokens cost
  seconds error request reply
proposals: id bot job action text old_text status reason created_at decided_at dream
notes: bot day created_at text
bots: bot created_at model recipe memory_cap dreaming
rooms: room main_bot created_at bots
members: room bot joined_at left_at
conversations: bot room conversation title project origin format source started_at ended_at
  messages speech
messages: id bot room conversation role speaker text created_at position tool_calls
summaries: id bot room conversation text created_at
compactions: bot room conversation created_at policy messages tokens_saved summary
jobs: bot job path cron mode enabled
runs: id bot room job slot attempt status started_at finished_at dream detail report
experiments: id bot room name created_at status recipes nights paid_calls paid_cost error
nights: experiment bot room recipe cap repeat night dreamt_at status size entries changes calls
  tokens cost paid_calls paid_cost summary error
night_changes: experiment bot room recipe cap repeat night dreamt_at change entry before after
  before_entries
"""
COMMANDS = """
dreamlab: --home --version
init: FOLDER --timezone
demo: ""
lab: JUPYTER_OPTIONS
backup: FOLDER
recover: FOLDER
sql: QUERY --json
bots: NAME --model --api-base --recipe --memory-cap --soul --exclude --source --export-to
  --dreaming --no-dreaming --json
status: --bot --room --json
rooms: NAME --join --leave --main-bot --say --json
delete: --bot --room --conversation --yes
import: PATHS --bot --format --split --watch --dry-run --json
export: PATH --bot --room --format --frame --after-dreams
digest: --bot --room --since --until --recipe --model --api-base --left-out --json
dream: --bot --room --since --until --recipe --model --api-base --sweep --preview --json
apply: DREAM_ID --bot --room --discard --json
log: DREAM_ID --bot --room --limit --calls --json
memory: --bot --room --set --pin --unpin --at --json
diff: DREAM_ID --bot --room --from --to --json
restore: DREAM_ID --bot --room --version --json
propose: --bot --add --note --remove --replace --job --mode --json
proposals: --bot --approve --reject --json
notes: --bot --add --json
compact: CONVERSATION --bot --policy --max-messages --keep-messages --max-tokens --model
  --api-base --json
replay: RECIPES --bot --all-bots --room --recipe --model --api-base --probes --judge --since
  --until --version --memory-cap --repeats --recompact --max-calls --max-tokens --max-cost
  --estimate --apply --json
schedule run: ""
schedule tick: --json
schedule install: SYSTEM
schedule dream: CRON --bot --room
schedule job: NAME --bot --file --cron --mode --on --off --remove
schedule list: --bot --room --json
"""
NOTEBOOKS = """
bots: home bot room
compaction: home bot room recipe
compare: home bot recipes probes model memory_cap repeats max_cost action
dream: home bot room since until recipe model action
history: home bot room
"""
# Each panel, and what it has beside `value` and `widget`.
PANELS = """
Owner: ""
Window: ""
Digest: request
Proposals: ""
Recipe: ""
Dream: ""
Attempts: pair diff
Log: dream
Trends: ""
Entries: sources rewrites
Versions: memory
Sql: ""
Compaction: survival
Import: ""
Status: ""
Schedule: ""
Memory: ""
Persona: ""
Notes: ""
Rooms: ""
Chat: ""
Replay: ""
Leaderboard: ""
Facts: ""
Memories: ""
Probes: ""
"""
MODEL = "openai/local"
PROBES = [{"name": "tea", "kind": "fact", "text": "tea"}]


def listed(table):
    return {name: words.split() for name, words in yaml.safe_load(table).items()}


class Model(BaseHTTPRequestHandler):
    """Answers every request with `reply`, or refuses it while that is None."""

    reply = None
    url = ""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        message = {"role": "assistant", "content": Model.reply}
        answer = {
            "id": "1",
            "model": "local",
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100},
        }
        body = json.dumps(answer if Model.reply else {"error": {"message": "No."}}).encode()
        self.send_response(200 if Model.reply else 401)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def model_adds(text):
    edit = {"op": "add", "text": text, "kind": "user", "sources": ["m1"]}
    Model.reply = json.dumps({"edits": [edit], "summary": "Learned one thing."})


class Clock:
    now = datetime(2026, 3, 10, 12, tzinfo=UTC)

    def __call__(self):
        self.now += timedelta(milliseconds=5)
        return self.now


@contextmanager
def raises(kind):
    caught = []
    try:
        yield caught
    except kind as error:
        caught.append(error)
    assert caught, f"no {kind.__name__} was raised"


def takes(function, *names):
    """The arguments can be given in this order, or by these names."""
    assert list(signature(function).parameters)[: len(names)] == list(names), function
    signature(function).bind(*names)
    signature(function).bind(**dict.fromkeys(names))


def texts(memory):
    return [entry.text for entry in memory.entries]


def long_work():
    return {"progress": [].append, "cancel": threading.Event()}


def chat_file(folder):
    path = folder / "chat.csv"
    path.write_text(
        "conversation,role,text,created_at\n"
        "drinks,user,I prefer tea.,2026-03-01T09:00\n"
        "drinks,assistant,Noted.,2026-03-01T09:01\n"
        "weather,user,Is it raining?,2026-03-03T09:00\n"
        "weather,assistant,It is.,2026-03-03T09:01\n"
    )
    return path


def set_up(lab, folder):
    lab.about_you = "Sam keeps tide gauges."
    assert (lab.about_you, lab.zone.key) == ("Sam keeps tide gauges.", "Europe/Helsinki")
    assert (lab.home / "dreamlab.toml").is_file() and (lab.home / "dreamlab.duckdb").is_file()
    settings = {
        "model": MODEL,
        "api_base": Model.url,
        "recipe": "hexbot",
        "soul": "Be brief.",
        "skills": {"review": "Read twice."},
        "memory_cap": 1500,
        "dreaming": False,
        "schedule": "0 4 * * *",
    }
    ada = lab.add_bot("ada", **settings, exclude=["private"], sources=[], export_to=None)
    for name, value in settings.items():
        assert getattr(ada, name) == getattr(ada.settings, name) == value, name
    assert (list(ada.exclude), list(ada.sources), ada.export_to) == (["private"], [], None)
    ada.configure(memory_cap=1600)
    ada.soul = "Be kind."
    assert (lab.bot().name, lab.bot(name="ada").soul, ada.memory.cap) == ("ada", "Be kind.", 1600)
    with raises(DreamlabError):
        lab.bot("nobody")
    with raises(TypeError):
        ada.digest(no_such_choice=1)

    chat = chat_file(folder)
    assert ada.import_logs(chat, format=None, dry_run=True, progress=[].append).added == 4
    report = lab.import_logs(
        chat, bot="ada", format=None, split=False, dry_run=False, progress=[].append
    )
    assert (report.added, ada.import_logs(chat).added) == (4, 0)
    assert ada.status().conversations_pending == 2
    return ada


def use_recipes(lab):
    hexbot = lab.recipe("hexbot")
    assert hexbot == Recipe.load("hexbot") and isinstance(lab.recipe(), Recipe)
    assert (hexbot.trigger.kind, lab.recipe(name="wyn360").trigger.kind) == ("daily", "activity")
    assert (hexbot.reply.protocol, hexbot.compaction.policy) == ("json", "summarize")
    assert hexbot.input and hexbot.room.prompt and hexbot.budget.calls and hexbot.model.timeout
    terse = hexbot.change(prompt="Keep little.", digest={"conversation_chars": 5000})
    terse.save(path=lab.home / "recipes/terse.toml")
    saved = Recipe.load(recipe="terse", folder=lab.home / "recipes")
    assert (saved.name, saved.prompt) == ("terse", "Keep little.")
    assert saved.digest.conversation_chars == 5000 and saved.hash == terse.hash != hexbot.hash
    assert {"hexbot", "wyn360", "terse"} <= set(lab.recipes())


def dream_and_restore(lab, ada):
    choices = {
        "since": "all",
        "until": "2026-03-05",
        "recipe": "terse",
        "prompt": "Keep what lasts.",
        "model": MODEL,
        "api_base": Model.url,
        "sweep": True,
        "exclude": ["weather"],
        "version": ada.memory.version,
        "again": None,
    }
    digest = str(ada.digest(**choices))
    assert "I prefer tea." in digest and "raining" not in digest
    for since in ("7d", "12h", "today", "yesterday", "2026-03-02T00:00"):
        assert "I prefer tea." not in str(ada.digest(since=since))

    model_adds("Prefers tea")
    preview = ada.preview(**choices, **long_work())
    assert (preview.status, preview.recipe.prompt) == ("preview", "Keep what lasts.")
    assert not ada.memory.entries and preview.discard().status == "discarded"

    dream = ada.dream(**long_work())
    assert (dream.status, dream.owner, dream.model) == ("complete", "ada", MODEL)
    assert (texts(dream.before), str(dream.after)) == ([], "Prefers tea [2026-03]")
    assert dream.diff.counts["added"] == 1 and "Learned one thing." in dream.summary
    assert [(edit.op, edit.text) for edit in dream.edits] == [("add", "Prefers tea")]
    assert (len(dream.calls), len(dream.digests), dream.tokens) == (1, 1, 100)
    assert dream.window[1] <= dream.started_at and dream.seconds >= 0
    assert not (dream.error or dream.warning or dream.cost)
    assert json.loads(json.dumps(dream.to_dict()))["id"] == lab.dream(dream_id=dream.id).id
    assert [each.id for each in ada.dreams(limit=1)] == [dream.id]
    assert "I prefer tea." in str(ada.digest(again=dream)) and ada.status().total_dreams == 1

    version = ada.memory.version
    assert ada.restore(dream=dream).counts["removed"] == 1 and not ada.memory.entries
    ada.restore(version=version)
    assert texts(ada.memory) == ["Prefers tea"]

    Model.reply = None
    with raises(DreamError) as caught:
        ada.dream(since="all")
    assert isinstance(caught[0], DreamlabError) and lab.dream(caught[0].dream_id).status == "failed"
    model_adds("Asks about rain")
    assert ada.preview(since="all").apply().status == "complete"


def edit_memory(ada, folder):
    memory, first = ada.memory, ada.memory.version
    memory.set(text="Owns a canoe\nReads on a phone")
    memory.add(text="Lives in Hull")
    memory.replace(entry="canoe", text="Owns a kayak")
    memory.remove(entry=memory.entries[1].id)
    memory.pin(entry="Hull", pinned=True)
    kept = [(entry.text, entry.stamp, entry.pinned) for entry in memory]
    assert kept == [("Owns a kayak", None, False), ("Lives in Hull", None, True)]
    assert memory.size == len("Owns a kayak\nLives in Hull")
    assert texts(memory.at(when=first)) == ["Prefers tea", "Asks about rain"]
    assert memory.diff(before=first, after=memory.version).counts["added"] == 2
    with raises(DreamlabError):
        memory.add("word " * 400)
    for kind in ("hexbot", "hermes", "typed"):
        written = ada.export(path=folder / kind, format=kind)
        files = written.rglob("*.md") if written.is_dir() else [written]
        assert any("Owns a kayak" in file.read_text("utf-8") for file in files), kind


def converse(ada):
    chat = ada.conversation(name="live")
    chat.append("user", "I prefer tea.", name="Sam", created_at="1h")
    call = {"id": "c1", "type": "function", "function": {"name": "ci", "arguments": "{}"}}
    chat.append({"role": "assistant", "content": None, "tool_calls": [call]})
    chat.append(role="tool", content="passed", tool_call_id="c1")
    chat.append([{"role": "assistant", "content": "Noted."}])
    Model.reply = "Hello."
    assert (chat.name, chat.reply(text="Hi.", **long_work())) == ("live", "Hello.")
    assert [message.text for message in chat.messages()][-2:] == ["Hi.", "Hello."]
    system, *_, last = chat.context()
    assert "Owns a kayak" in system["content"] and last["content"] == "Hello."

    Model.reply = "They prefer tea."
    limits = {"max_messages": 3, "keep_messages": 2}
    trial = chat.compact(recipe="hexbot", model=MODEL, api_base=Model.url, **limits, **long_work())
    assert trial.messages_compacted and trial.context.summary == "They prefer tea."
    assert len(chat.survival(probes=PROBES, model="builtin", **limits))
    assert chat.status().max_messages == ada.compaction_status().max_messages == 50

    gone = ada.conversation("gone")
    gone.append("user", "Forget this.")
    gone.delete()
    assert "Forget this." not in str(ada.digest(since="all"))


def note_and_propose(lab, ada):
    ada.note(text="Gauge 4 is off.")
    ada.set_notes(day="today", text="Gauge 5 is off.")
    assert ["Gauge 5" in day.text for day in ada.notes()] == [True]
    job, before = ada.job(name="watch", mode="manual"), ada.memory.version
    added = job.add(text="Prod runs Postgres 17")
    replaced = job.replace(old_text="kayak", text="Owns a raft")
    job.remove(old_text="kayak")
    job.note(text="No new releases")
    ada.approve(proposal=added, approved=True)
    ada.reject(proposal=replaced.id)
    assert [p.status for p in ada.proposals()] == ["waiting", "waiting", "rejected", "pending"]
    with job:
        ada.memory.add("Deploys on Tuesdays")
        with raises(DreamlabError):
            lab.about_you = "Someone else"
    job.run(command=[sys.executable, "-m", "dreamlab", "notes", "--add", "Checked"], check=True)
    assert (len(ada.proposals()), ada.memory.version) == (6, before)


def use_a_room(lab, ada):
    bo = lab.add_bot(name="bo", dreaming=False)
    room = lab.add_room(name="hall", bots=[ada], main_bot="ada", memory_cap=900)
    room.join(bot=bo)
    assert (room.name, room.bots, room.main_bot) == ("hall", ["ada", "bo"], "ada")
    room.append(role="user", content="I prefer mornings.", name="Ines")
    room.conversation(bot="bo").append("assistant", "Mornings it is.")
    room.leave(bot="bo")
    room.configure(dreaming=False)
    assert room.settings.memory_cap == 900 and room.status().conversations_pending == 1
    assert "I prefer mornings." in str(room.digest())
    assert room.preview(model="builtin").status == "preview"
    dream = room.dream(model="builtin")
    assert room.dreams()[0].id == dream.id and room.estimate_replay(model="builtin").calls == 0
    assert room.replay(model="builtin").status == "complete"
    room.restore(dream)
    assert not lab.room(name="hall").memory.entries and len(lab.rooms()) == 1


def replay_and_score(lab, folder):
    cy = lab.add_bot("cy", recipe="hexbot", dreaming=False)
    cy.import_logs(chat_file(folder))
    model_adds("Prefers tea")
    recipes = {"plain": "hexbot", "mine": lab.recipe("terse")}
    options = {"since": "all", "until": "2026-03-05", "version": None, "memory_cap": [800]}
    options |= {"repeats": 1, "model": MODEL, "api_base": Model.url, "recompact": False}
    assert cy.estimate_replay(recipes=recipes, **options).calls == 4
    assert lab.estimate_replay(recipes=recipes, bots=["cy"], **options).calls == 4
    limits = {"max_calls": 20, "max_tokens": 1_000_000, "max_cost": None}
    with ThreadPoolExecutor(2) as pool:
        running = {"name": "first", "executor": pool, **limits, **long_work()}
        run = lab.replay(recipes=recipes, bots=[cy], apply=False, **options, **running)
    assert (run.name, run.status, list(run.recipes)) == ("first", "complete", ["plain", "mine"])
    assert not run.error and lab.experiment(experiment_id=run.id).name == "first"
    assert (len(run.nights), list(run.changes["change"])) == (4, ["added", "added"])
    which = {"bot": "cy", "cap": 800, "repeat": 1}
    assert len(run.night(recipe="mine", night=1, **which).calls) == 1
    assert texts(run.memory(recipe="mine", night=2, **which)) == ["Prefers tea"]
    assert not run.diff(first="plain", second="mine", night=1, **which)

    Model.reply = None  # Scoring calls no model.
    scores = run.score(
        probes=PROBES, baselines=False, judge=None, api_base=None, **limits, **long_work()
    )
    assert list(scores.leaderboard["recall"]) == [1, 1] and scores.judge is None
    assert len(scores.differences) and len(scores.nights) and len(scores.facts)
    assert scores.losses.empty and scores.unsupported.empty
    run.overrule(probe="tea", entry="Prefers tea", holds=False, bot="cy")
    assert list(run.score(PROBES, baselines=False).leaderboard["recall"]) == [0, 0]

    model_adds("Asks about rain")
    fork = run.fork(night=2, of="plain", prompt="Keep all.", recipe=None, name="late", max_calls=9)
    assert texts(fork.memory("late")) == ["Prefers tea", "Asks about rain"]
    fork.delete()
    with raises(DreamlabError):
        lab.experiment(fork.id)
    assert run.apply(recipe="mine", **which).status == "complete"
    assert texts(cy.memory) == ["Prefers tea"]
    assert run.adopt(recipe="mine", bot="cy") == cy.recipe and cy.model == MODEL
    cy.memory.set("")
    assert cy.replay(recipes="hexbot", model="builtin", apply=True).status == "applied"
    return run


def run_on_schedule(lab, ada, clock):
    script = lab.home / "jobs/hello.py"
    script.write_text("print('hello')\n")
    ada.schedule_job(name="hello", path=script, cron="0 2 * * *", mode="manual", enabled=True)
    assert [job.name for job in ada.scheduled_jobs()] == ["hello"]
    clock.now += timedelta(days=1)
    told, stop = [], threading.Event()
    runs = schedule.tick(lab=lab, stop=stop, tell=told.append)
    assert runs == told and [(run.job, run.failed) for run in runs] == [("hello", False)]
    stop.set()
    schedule.serve(lab=lab, stop=stop, tell=told.append)
    ada.unschedule_job(name="hello")
    assert not ada.scheduled_jobs()


def query(lab, folder):
    for view, columns in listed(VIEWS).items():
        rows = lab.sql(f"select {', '.join(map(json.dumps, columns))} from {view}")
        frame = getattr(lab.frames, view)()
        assert len(frame[columns]) == len(rows), view
        whose = [name for name in ("bot", "room") if name in columns]
        if view != "rooms":
            takes(getattr(lab.frames, view), *whose)
    assert set(lab.frames.dreams(room="hall")["status"]) == {"complete", "preview"}
    assert set(lab.frames.versions("ada")["author"]) >= {"dream", "restore", "user"}
    said = lab.sql(query="select text from messages where speaker = ?", parameters=["Ines"])
    assert list(said["text"]) == ["I prefer mornings."]
    (file,) = lab.frames.export(folder / "e.csv", "entries", bot="ada", room=None, format="csv")
    assert "Owns a kayak" in list(pd.read_csv(file)["text"])
    assert Lab(lab.back_up(folder=folder / "backup")).bot("ada").soul == "Be kind."


def show_panels(lab, run):
    bench = widgets.Bench(
        lab, bot="ada", room=None, since="7d", until=None, recipe="hexbot", model="builtin"
    )
    bench.edit(digest={"conversation_chars": 5000})
    bench.choose(since="all")
    assert bench.run("preview").status == "preview"
    study = widgets.Study(lab, bot="cy", recipes=["hexbot"], memory_cap=[600], model="builtin")
    study.run("replay")
    assert study.experiment.status == "complete" and len(study.scores.leaderboard)
    shown = {}
    for name, members in listed(PANELS).items():
        compares = name in ("Replay", "Leaderboard", "Facts", "Memories", "Probes")
        panel = getattr(widgets, f"{name}Panel")(study if compares else bench)
        assert isinstance(panel.widget, ipywidgets.Widget), name
        assert all(hasattr(panel, member) for member in members), name
        shown[name] = panel.value
    assert shown["Owner"].name == "ada" and shown["Recipe"].digest.conversation_chars == 5000
    assert "I prefer tea." in str(shown["Digest"]) and "Owns a kayak" in str(shown["Memory"])
    assert len(widgets.LogPanel(lab.room("hall")).value)
    assert widgets.ReplayPanel(run).value.id == run.id
    for name, parameters in listed(NOTEBOOKS).items():
        notebook = str(lab.home / f"notebooks/{name}.ipynb")
        assert set(parameters) <= set(papermill.inspect_notebook(notebook)), name


def check_argument_order(lab, ada, run):
    room, memory, chat, job = lab.room("hall"), ada.memory, ada.conversation("live"), ada.job()
    takes(lab.add_room, "name", "bots", "main_bot", "memory_cap")
    takes(lab.replay, "recipes", "bots")
    takes(lab.estimate_replay, "recipes", "bots")
    takes(lab.sql, "query", "parameters")
    takes(lab.load_sample, "progress")
    takes(lab.frames.export, "path", "frame")
    takes(ada.dreams, "limit")
    takes(ada.export, "path", "format")
    takes(ada.set_notes, "day", "text")
    takes(ada.job, "name", "mode")
    takes(ada.approve, "proposal", "approved")
    takes(ada.schedule_job, "name", "path", "cron", "mode", "enabled")
    takes(room.append, "role", "content")
    takes(chat.reply, "text")
    takes(memory.diff, "before", "after")
    takes(memory.replace, "entry", "text")
    takes(memory.pin, "entry", "pinned")
    takes(job.replace, "old_text", "text")
    takes(run.night, "recipe", "night")
    takes(run.memory, "recipe", "night")
    takes(run.diff, "first", "second", "night")
    takes(run.overrule, "probe", "entry", "holds", "bot")
    takes(run.fork, "night")
    takes(run.apply, "recipe")
    takes(run.adopt, "recipe", "bot")
    takes(Recipe.load, "recipe", "folder")


def check_flags():
    for name, words in listed(COMMANDS).items():
        command = cli
        for word in name.removeprefix("dreamlab").split():
            command = command.get_command(click.Context(command), word)
        flags = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= flags, name
        arguments = [each for each in command.params if isinstance(each, click.Argument)]
        assert len(arguments) >= sum(map(str.isupper, words)), name


def use_the_command_line(folder):
    home = str(folder / "shell")

    def run(*words, code=0):
        result = CliRunner().invoke(cli, ["--home", home, *map(str, words)], catch_exceptions=False)
        assert result.exit_code == code, (words, result.output)
        return json.loads(result.stdout) if "--json" in words else result.stdout

    run("init", "--timezone", "UTC")
    assert run("import", chat_file(folder), "--bot", "ada", "--json")["added"] == 4
    run("bots", "ada", "--model", MODEL, "--api-base", Model.url, "--no-dreaming")
    assert "I prefer tea." in run("digest", "--since", "all", "--left-out")
    model_adds("Prefers tea")
    preview = run("dream", "--preview", "--json")
    assert run("apply", preview["id"], "--json")["status"] == "complete"
    assert all("Prefers tea" in run(*words) for words in (["memory"], ["diff"], ["log", 1]))
    assert "ada" in run("status") and "ada" in run("bots")
    run("export", folder / "MEMORY.md", "--format", "hexbot")
    assert "Prefers tea" in (folder / "MEMORY.md").read_text("utf-8")
    run("backup", folder / "shell-backup")
    run("restore", preview["id"])
    assert "Prefers tea" not in run("memory")
    run("recover", folder / "shell-backup")
    assert run("sql", "select text from entries where current", "--json") == [
        {"text": "Prefers tea"}
    ]
    run("notes", "--add", "Gauge 4 is off.")
    run("propose", "--add", "Owns a canoe", "--job", "watch", "--mode", "manual")
    assert "Gauge 4" in run("notes") and "Owns a canoe" in run("proposals")
    assert "drop" in run("compact", "drinks", "--policy", "drop")
    run("replay", "--recipe", "hexbot", "wyn360", "--model", "builtin", "--estimate")
    run("rooms", "hall", "--join", "ada")
    assert "hall" in run("rooms")
    run("delete", "--room", "hall", "--yes")
    run("schedule", "dream", "0 5 * * *", "--bot", "ada")
    assert "0 5 * * *" in run("schedule", "list") and run("schedule", "tick", "--json") == []

    (folder / "six.md").write_text("".join(f"Owns gauge {n}\n" for n in range(6)))
    run("memory", "--set", folder / "six.md")
    removals = [{"op": "remove", "text": "", "ids": [f"e{n}"]} for n in range(1, 7)]
    Model.reply = json.dumps({"edits": removals, "summary": "Dropped all."})
    assert run("dream", "--since", "all", "--json", code=3)["status"] == "held"
    run("dream", "--no-such-flag", code=2)
    command = [sys.executable, "-m", "dreamlab", "--home", home, "memory", "--bot", "nobody"]
    failed = subprocess.run(command, capture_output=True, text=True)
    assert (failed.returncode, failed.stdout) == (1, "") and "nobody" in failed.stderr


def main(folder):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    Model.url = f"http://127.0.0.1:{server.server_port}/v1"
    try:
        clock = Clock()
        lab = dreamlab.Lab(home=folder / "lab", timezone="Europe/Helsinki", clock=clock)
        ada = set_up(lab, folder)
        use_recipes(lab)
        dream_and_restore(lab, ada)
        edit_memory(ada, folder)
        converse(ada)
        note_and_propose(lab, ada)
        use_a_room(lab, ada)
        run = replay_and_score(lab, folder)
        run_on_schedule(lab, ada, clock)
        query(lab, folder)
        show_panels(lab, run)
        check_argument_order(lab, ada, run)
        lab.room("hall").delete()
        ada.delete()
        assert ([bot.name for bot in lab.bots()], lab.rooms()) == (["bo", "cy"], [])
        check_flags()
        use_the_command_line(folder)
    finally:
        server.shutdown()
        server.server_close()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
