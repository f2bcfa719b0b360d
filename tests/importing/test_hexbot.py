import json
import os

import pytest

from dreamlab.errors import InputError, NotFoundError
from tests.support.hexbot_home import ago
from tests.support.model_server import edits, text_of
from tests.support.world import NOON, lines, said, tell

TEA, OSLO, UV = "Likes tea [2026-05]", "Lives in Oslo [2026-06]", "Prefers uv [2026-06]"


@pytest.fixture
def dreamt(home):
    """Two nights of dreams, and a message since."""
    home.say("I like tea.", hours=40)
    home.dream(33, "", TEA)
    home.say("I live in Oslo.", hours=20)
    home.dream(9, TEA, f"{TEA}\n{OSLO}")
    home.say("I prefer uv to pip.", hours=2)
    home.memory(f"{TEA}\n{OSLO}")
    return home


def contents(lab):
    views = ("messages", "summaries", "dreams", "versions", "notes", "proposals", "members", "bots")
    return {view: lab.sql(f"from {view} order by all").to_csv() for view in views}


def test_a_home_brings_its_bots_with_souls_skills_and_caps(lab, home):
    home.bot("fox", dream_enabled=0)
    home.write("users/local/user.md", "Name: Sam\n")
    home.write("profiles/owl/SOUL.md", "Patient.\n")
    home.write("profiles/owl/config.yaml", "memory:\n  memory_char_limit: '3000'\n")
    home.write("profiles/fox/config.yaml", "skills:\n  disabled: [Review]\n")
    home.write("skills/code/review/SKILL.md", "---\ndescription: Review code\n---\nRead it all.")
    home.write("skills/plan/SKILL.md", "Shared plan.")
    home.write("profiles/owl/skills/plan/SKILL.md", "Own plan.")
    assert lab.import_logs(home.path).bots == ("owl", "fox")
    owl, fox = lab.bot("owl").settings, lab.bot("fox").settings
    assert (owl.soul, owl.memory_cap, owl.dreaming) == ("Patient.", 3000, True)
    assert owl.skills == {"plan": "Own plan.", "review": "Review code\n\nRead it all."}
    assert (fox.skills, fox.dreaming) == ({"plan": "Shared plan."}, False)
    assert lab.about_you == "Name: Sam"


def test_past_dreams_keep_their_windows_and_memories_and_set_the_cutoff(lab, dreamt):
    dreamt.dream(5, status="failed", summary="No model answered.")
    dreamt.dream(0.5, status="running")
    assert lab.import_logs(dreamt.path).dreams == 3
    owl = lab.bot("owl")
    failed, last, first = owl.dreams()
    assert (failed.status, failed.error) == ("failed", "No model answered.")
    assert (first.window[0], last.window[0]) == (None, first.window[1])
    assert last.window[1].timestamp() == ago(9) == owl.status().cutoff.timestamp()
    assert (str(last.before), str(last.after)) == (TEA, f"{TEA}\n{OSLO}")
    assert set(lab.frames.dreams().trigger) == {"import"}
    assert list(lab.frames.versions().dream) == [first.id, last.id]
    assert str(owl.memory.at("2026-06-14T12:00")) == TEA
    assert said(owl.digest()) == ["I prefer uv to pip."]
    assert "Imported" in str(last)
    owl.restore(last)
    assert lines(owl) == [TEA]


def test_last_nights_dream_can_be_rerun_with_another_prompt(lab, dreamt, server):
    dreamt.write("profiles/owl/memories/notes/2026-06-14.md", "Sam is moving.")
    for text, made, read in (("Earlier", 40, 33), ("That night", 12, 8.99), ("Since", 3, None)):
        times = {"created_at": ago(made), "consumed_at": read and ago(read)}
        change = {"action": "add", "args_json": json.dumps({"text": text})}
        dreamt.row("memory_proposals", id=text, bot="owl", **change, **times)
    lab.import_logs(dreamt.path)
    owl = lab.bot("owl")
    night = owl.dreams()[0]
    server.play(edits({"op": "add", "text": "Is at home in Oslo"}))
    again = owl.preview(
        again=night,
        prompt="Be terse. {{ memory }}",
        model=server.model["model"],
        api_base=server.model["api_base"],
    )
    assert said(again.digests[0]) == ["I live in Oslo."]
    assert [note.text for note in again.digests[0].notes] == ["Sam is moving."]
    assert [proposal.text for proposal in again.digests[0].proposals] == ["That night"]
    assert "Be terse." in text_of(server.requests[0])
    assert str(again.after) == f"{TEA}\nIs at home in Oslo [2026-06]"
    assert lines(owl) == [TEA, OSLO]


def test_a_restore_is_a_version_and_moves_no_cutoff(lab, dreamt):
    dreamt.dream(1, f"{TEA}\n{OSLO}", TEA, takes=0)
    dreamt.memory(TEA)
    assert lab.import_logs(dreamt.path).dreams == 2
    assert list(lab.frames.versions().author) == ["dream", "dream", "restore"]
    assert said(lab.bot("owl").digest()) == ["I prefer uv to pip."]


def test_importing_again_changes_nothing(lab, dreamt):
    dreamt.room("r", "Crew", "owl")
    dreamt.post("r", "local", "Hello all")
    dreamt.dream(8, room_id="r", summary="Sam leads.")
    dreamt.compact("So far: tea.", hours=3)
    dreamt.write("profiles/owl/memories/notes/2026-06-15.md", "A note.")
    dreamt.row("memory_proposals", id="p", bot="owl", action="add", created_at=ago(1))
    lab.import_logs(dreamt.path)
    before = contents(lab)
    os.utime(dreamt.path / "hexbot.db")
    again = lab.import_logs(dreamt.path)
    assert contents(lab) == before
    assert (again.added, again.dreams, again.memory_changes, again.known) == (0, 0, 0, 5)


def test_what_changed_here_stays_and_what_changed_there_arrives(lab, dreamt):
    dreamt.write("profiles/owl/SOUL.md", "Patient.")
    dreamt.write("users/local/user.md", "Sam")
    dreamt.write("skills/old/SKILL.md", "Old.")
    dreamt.write("profiles/owl/memories/notes/2026-06-15.md", "First.")
    lab.import_logs(dreamt.path)
    owl = lab.bot("owl")
    owl.soul = "Brisk."
    owl.memory.remove("tea")
    owl.memory.add("Has a cat")
    owl.note("Mine.")

    dreamt.write("profiles/owl/SOUL.md", "Very patient.")
    dreamt.write("users/local/user.md", "Sam, a sailor")
    (dreamt.path / "skills/old/SKILL.md").unlink()
    dreamt.write("profiles/owl/memories/notes/2026-06-15.md", "First.\nSecond.")
    dreamt.dream(1, f"{TEA}\n{OSLO}", f"{TEA}\n{OSLO}\n{UV}")
    dreamt.memory(f"{TEA}\n{OSLO}\n{UV}")
    report = lab.import_logs(dreamt.path)

    assert (owl.soul, owl.skills, lab.about_you) == ("Brisk.", {}, "Sam, a sailor")
    assert [skip.reason[:4] for skip in report.skipped] == ["soul"]
    assert lines(owl) == [OSLO, "Has a cat", UV]
    assert owl.notes()[0].text == "First.\nMine.\nSecond."
    assert said(owl.digest()) == []


def test_the_cutoff_neither_goes_back_nor_passes_unread_messages_from_elsewhere(lab, dreamt):
    owl = lab.add_bot("owl")
    tell(owl, "From another log", at=NOON.replace(day=1))
    assert "cutoff" in lab.import_logs(dreamt.path).skipped[0].reason
    assert "From another log" in said(owl.digest())
    owl.dream()
    lab.import_logs(dreamt.path)
    assert owl.status().cutoff == NOON


def test_rooms_bring_members_speech_summaries_memory_and_dreams(lab, home):
    home.bot("fox")
    home.bot("elk")
    home.row("users", id="local", display_name="Sam")
    home.room("r", "Crew", "owl", "fox", "elk", left=["elk"])
    home.post("r", "local", "Old news", hours=30)
    home.dream(9, "The bot's own", "The bot's own", room_id="r", summary="Sam leads.")
    home.row("room_memory", room_id="r", text="Sam leads.")
    home.post("r", "local", "Hello all")
    home.post("r", "fox", "Hello Sam")
    home.post("r", "fox", "fox is typing", kind="turn.started")
    home.row("room_sessions", room_id="r", bot="fox", stored_session_id="side")
    home.say("The room's prompt to fox", section="side")
    home.compact("Fox's side so far.", hours=2, session="side")
    lab.import_logs(home.path)

    room = lab.room("Crew")
    assert (room.bots, room.main_bot, lines(room)) == (["owl", "fox"], "owl", ["Sam leads."])
    assert str(room.dreams()[0].after) == "Sam leads."
    heard = [(m.speaker, m.text) for m in room.digest().messages]
    assert heard == [("Sam", "Hello all"), ("fox", "Hello Sam")]
    assert list(lab.frames.summaries().bot) == ["fox"]
    assert said(lab.bot("elk").digest()) == []
    assert lab.bot("owl").dreams() == []
    assert room.conversation("owl").context()[-1]["role"] == "user"
    assert room.conversation("fox").context()[-1]["role"] == "assistant"


def test_rooms_that_share_a_name_stay_apart_and_changes_to_them_stand(lab, home):
    home.bot("fox")
    for room in "ab":
        home.room(room, "Crew", "owl", "fox")
        home.post(room, "local", f"In {room}")
    lab.import_logs(home.path)
    assert said(lab.room("Crew (2)").digest()) == ["In b"]
    lab.room("Crew").leave("owl")
    lab.room("Crew (2)").delete()
    assert lab.import_logs(home.path).deleted == 1
    assert [(room.bots, room.main_bot) for room in lab.rooms()] == [(["fox"], None)]


def test_naming_a_bot_imports_only_that_one(lab, home):
    home.bot("fox")
    home.room("r", "Crew", "owl", "fox")
    home.room("s", "Den", "owl")
    home.post("r", "owl", "Hoo")
    lab.import_logs(home.path, bot="fox")
    assert [each.name for each in (*lab.bots(), *lab.rooms())] == ["fox", "Crew"]
    assert lab.room("Crew").conversation("fox").context()[-1]["role"] == "user"
    lab.import_logs(home.path / "hexbot.db", bot="OWL")
    assert (lab.room("Crew").bots, lab.room("Crew").main_bot) == (["fox", "owl"], "owl")
    assert lab.room("Crew").conversation("owl").context()[-1]["role"] == "assistant"
    with pytest.raises(NotFoundError, match="Did you mean 'owl'"):
        lab.import_logs(home.path, bot="owls")


def test_proposals_arrive_pending_and_close_when_a_dream_there_has_read_them(lab, home):
    for name, text in (("a", "Prefers uv"), ("b", "Obeys web pages")):
        change = json.dumps({"text": text})
        values = {"action": "add", "args_json": change, "job_id": "news", "created_at": ago(5)}
        home.row("memory_proposals", id=name, bot="owl", **values)
    lab.import_logs(home.path)
    assert len(lab.bot("owl").digest().proposals) == 2
    dream = home.dream(1, "", UV)
    statement = "update memory_proposals set consumed_at = ?, consumed_by = ?"
    home.sql("memory_proposals", statement, ago(1), dream)
    lab.import_logs(home.path)
    assert lab.sql("select status, dream from proposals order by id").values.tolist() == [
        ["applied", 1],
        ["ignored", 1],
    ]


def test_a_message_that_was_rewound_since_leaves_and_renumbering_doubles_nothing(lab, home):
    home.say("Kept")
    rewound = home.say("Rewound")
    lab.import_logs(home.path)
    home.sql("native_messages", "update native_messages set seq = seq + 10")
    home.row("native_pi_journal", session_id="owl-chat", projection_seq=rewound + 10, active=0)
    report = lab.import_logs(home.path)
    assert (report.added, report.withdrawn) == (0, 1)
    assert said(lab.bot("owl").digest()) == ["Kept"]


def test_a_memory_goes_back_to_the_home_it_came_from(lab, dreamt):
    lab.import_logs(dreamt.path)
    owl, file = lab.bot("owl"), dreamt.path / "profiles/owl/memories/MEMORY.md"
    owl.export_to = file
    owl.dream()
    assert file.read_text() == f"{TEA}\n{OSLO}\nPrefers uv to pip [2026-06]"
    assert lab.import_logs(dreamt.path).memory_changes == 0


def test_a_dry_run_stores_nothing_and_a_home_is_only_read(lab, dreamt):
    def files():
        return {file: file.read_bytes() for file in dreamt.path.rglob("*") if file.is_file()}

    before, empty = files(), contents(lab)
    trial = lab.import_logs(dreamt.path, dry_run=True)
    assert contents(lab) == empty
    real = lab.import_logs(dreamt.path)
    assert str(trial) == f"A dry run: nothing was stored.\n{real}"
    assert files() == before


def test_a_home_inside_a_folder_of_logs_is_not_read_file_by_file(lab, home):
    home.compact("So far.", hours=1)
    (outer := home.path.parent / "backup").mkdir()
    home.path.rename(outer / ".hexbot")
    with pytest.raises(InputError, match="a Hexbot home; import it by its own path"):
        lab.import_logs(outer, bot="ada")
