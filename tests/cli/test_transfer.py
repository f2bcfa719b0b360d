import json

from tests.support.hexbot_home import HexbotHome
from tests.support.world import run


def test_from_a_hexbot_home_to_a_dream_and_back_into_its_memory_file(tmp_path):
    lab, hexbot = tmp_path / "lab", HexbotHome(tmp_path / ".hexbot")
    hexbot.bot("owl")
    hexbot.say("I prefer uv to pip.", hours=24 * 365)
    file = hexbot.memory("Likes tea")

    assert "nothing was stored" in run(lab, "import", hexbot.path, "--dry-run").stdout
    assert not lab.exists()
    assert "1 memory change" in run(lab, "import", ".hexbot", "--watch", cwd=tmp_path).stdout
    run(lab, "export", file, "--after-dreams")
    (settings,) = json.loads(run(lab, "bots", "--json").stdout)
    assert (settings["sources"], settings["export_to"]) == ([str(hexbot.path)], str(file))

    file.write_text("Likes tea\nSails")
    run(lab, "dream")
    assert file.read_text() == "Likes tea\nSails\nPrefers uv to pip [2025-06]"
    run(lab, "restore")
    assert file.read_text() == "Likes tea\nSails"

    file.write_bytes("Likes tea".encode("utf-16"))
    assert "not exported" in run(lab, "dream", code=1).stderr

    run(lab, "bots", "owl", "--source", "", "--export-to", "")
    assert run(lab, "export", tmp_path / "entries.csv").stdout == f"{tmp_path / 'entries.csv'}\n"
    (settings,) = json.loads(run(lab, "bots", "--json").stdout)
    assert (settings["sources"], settings["export_to"]) == ([], None)


def test_a_memory_can_be_set_from_a_hermes_file(lab, tmp_path):
    lab.add_bot("ada")
    (file := tmp_path / "notes.txt").write_text("Likes\ntea\n§\nSails", "utf-8")
    assert run(lab.home, "memory", "--set", file).stdout == "Likes tea\nSails\n"


def test_mistyped_paths_leave_nothing_behind(tmp_path):
    assert (
        "Check the path" in run(tmp_path / "lab", "import", "no.csv", "--bot", "a", code=1).stderr
    )
    assert "Name a file" in run(tmp_path / "lab", "export", "-", code=2, cwd=tmp_path).stderr
    assert not any(tmp_path.iterdir())
