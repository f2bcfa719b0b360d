import json

import pytest

from tests.support.model_server import edits
from tests.support.world import run


def test_from_a_log_to_a_memory_and_back(tmp_path):
    home, log = tmp_path / "lab", tmp_path / "chat.json"
    message = {"role": "user", "content": "I prefer uv to pip.", "timestamp": "2026-03-01T09:00"}
    log.write_text(json.dumps([message]))

    def data(*arguments):
        return json.loads(run(home, *arguments, "--json").stdout)

    run(home, "init", "--timezone", "Europe/Helsinki")
    assert "Added 1 message" in run(home, "import", log, "--bot", "ada").stdout
    assert data("import", log, "--bot", "ada")["added"] == 0
    assert "user: I prefer uv to pip." in run(home, "digest", "--bot", "ada").stdout
    assert data("digest", "--since", "2026-03-02")["conversations"] == []

    assert "+ Prefers uv to pip [2026-03]" in run(home, "dream", "--preview").stdout
    assert run(home, "memory").stdout == ""
    assert data("apply", 1)["status"] == "complete"
    assert run(home, "memory", "--bot", "ada").stdout == "Prefers uv to pip [2026-03]\n"
    assert [change["change"] for change in data("diff")] == ["added"]
    assert "1 added" in run(home, "log").stdout
    assert data("status", "--bot", "ada")["total_dreams"] == 1
    assert data("bots")[0]["entries"] == 1

    assert "- Prefers uv" in run(home, "restore").stdout
    assert data("memory") == []
    assert data("sql", "select role, created_at from messages where role = 'user'") == [
        {"role": "user", "created_at": "2026-03-01T09:00:00+02:00"}
    ]


def test_a_held_dream_has_an_exit_code_of_its_own(lab, server, tmp_path):
    run(lab.home, "bots", "ada", "--model", "openai/scripted", "--api-base", server.url)
    (file := tmp_path / "memory.md").write_text("\n".join(f"Fact {n} \x1b[2J" for n in range(6)))
    assert "\x1b" not in run(lab.home, "memory", "--set", file).stdout
    server.play(edits({"op": "remove", "ids": [1, 2, 3, 4, 5]}))
    assert "dreamlab apply 1" in run(lab.home, "dream", code=3).stderr
    run(lab.home, "apply", "--discard")
    assert (len(lab.bot().memory), lab.dream(1).status) == (6, "discarded")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dream", "--bot", "adda"], "Did you mean 'ada'?"),
        (["digest", "--since", "last week"], "Use a date"),
        (["dream", "--recipe", "missing"], "no recipe"),
        (["import", "/no/such/path", "--bot", "new"], "/no/such/path"),
        (["memory", "--set", "/no/such/file"], "Cannot read"),
        (["apply", "99"], "no dream 99"),
        (["sql", "drop view messages"], "read-only"),
    ],
)
def test_a_failure_is_one_message(lab, bot, arguments, message):
    done = run(lab.home, *arguments, code=1)
    assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)
    assert message in done.stderr
    assert [each.name for each in lab.bots()] == ["ada"]


def test_a_dream_is_not_applied_in_another_bots_name(lab):
    lab.add_bot("ada")
    draft = lab.add_bot("bo").preview()
    assert "is bo's" in run(lab.home, "apply", draft.id, "--bot", "ada", code=1).stderr
    assert lab.dream(draft.id).status == "preview"
    run(lab.home, "apply", draft.id, "--bot", "bo")
    assert lab.dream(draft.id).status == "complete"


def test_piped_output_is_utf8_whatever_the_systems_code_page(lab, monkeypatch):
    lab.add_bot("ada").memory.add("Drinks 緑茶 in cafés")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert run(lab.home, "memory", encoding="utf-8").stdout == "Drinks 緑茶 in cafés\n"


def test_a_mistyped_home_makes_no_workspace(tmp_path):
    assert "dreamlab init" in run(tmp_path / "typo", "status", code=1).stderr
    assert not (tmp_path / "typo").exists()


def test_the_demo_runs_twice_and_leaves_an_offline_report(tmp_path):
    home = tmp_path / "demo {1}"
    first = run(home, "demo").stdout
    assert "\n+ " in first
    report = next(home.glob("runs/*/demo.html")).read_text()
    assert all(part in report for part in ("Digest", "change added", "ignores the prompt"))
    assert not any(part in report for part in ("<script", "<link", "src="))
    assert "\n+ " in run(home, "demo").stdout
