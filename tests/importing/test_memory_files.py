import os
from pathlib import Path

import pytest

from dreamlab.errors import InputError, RefusedError
from tests.support.world import lines, tell

TEA = "Likes tea [2026-05]"


@pytest.fixture
def file(tmp_path):
    (file := tmp_path / "MEMORY.md").write_text(f"{TEA}\nHas a cat\nSails\n")
    return file


def texts(folder):
    return {file.name: file.read_text("utf-8") for file in folder.iterdir()}


def test_an_imported_memory_is_kept_whole_and_one_that_is_set_must_fit(bot, file):
    bot.memory_cap = 10
    with pytest.raises(RefusedError, match="over its cap"):
        bot.memory.set(file)
    assert bot.import_logs(file).memory_changes == 3
    assert lines(bot) == [TEA, "Has a cat", "Sails"]


def test_importing_again_merges_and_setting_replaces(bot, file):
    bot.memory.add("Was here first")
    bot.import_logs(file)
    bot.memory.remove("cat")
    bot.memory.pin("tea")
    file.write_text("Has a cat\nRows")
    bot.import_logs(file)
    assert lines(bot) == ["Was here first", TEA, "Rows"]
    assert bot.import_logs(file).memory_changes == 0
    bot.memory.set(file)
    assert lines(bot) == ["Has a cat", "Rows"]


def test_a_missing_file_or_a_lone_index_never_empties_the_memory(bot, tmp_path, file):
    bot.memory.add("Stays")
    with pytest.raises(InputError, match="does not exist"):
        bot.memory.set(tmp_path / "typo.md")
    file.write_text("- [Tea](user_tea.md) — Likes tea\n", "utf-8")
    with pytest.raises(InputError, match="only an index"):
        bot.memory.set(file)
    assert lines(bot) == ["Stays"]


@pytest.mark.parametrize(
    ("name", "format"),
    [("a.md", None), ("b.md", "hermes"), ("memories", "hermes"), ("typed", None)],
)
def test_an_export_reads_back_as_the_same_memory(lab, bot, tmp_path, name, format):
    bot.memory.set(f'{TEA}\nRule: <b> & "quotes" are text\n日本語が好き\n../../up')
    other = lab.add_bot("other")
    other.import_logs(bot.export(tmp_path / "out" / name, format))
    assert sorted(lines(other)) == sorted(lines(bot))


def test_a_hermes_file_that_only_another_bot_has_synced_is_not_written(lab, bot, file):
    file.write_text("One\n§\nTwo", "utf-8")
    bot.import_logs(file)
    with pytest.raises(RefusedError, match=r"never synced.*dreamlab import .*MEMORY.md --bot bo"):
        lab.add_bot("bo").export(file)


def test_a_file_keeps_its_format_its_mode_and_its_link(bot, tmp_path, file):
    file.write_text("One\n§\nTwo", "utf-8")
    file.chmod(0o640)
    (link := tmp_path / "link.md").symlink_to(file)
    bot.import_logs(link)
    for memory in ("One", "One\nThree"):
        bot.memory.set(memory)
        bot.export(link)
    assert file.read_text("utf-8") == "One\n§\nThree"
    assert (link.is_symlink(), file.stat().st_mode & 0o777) == (True, 0o640)


def test_a_typed_export_touches_only_the_entries_that_changed(bot, tmp_path):
    (folder := tmp_path / "memory").mkdir()
    for name in ("tea", "cat"):
        text = f"---\nname: {name}\ndescription: About: {name}\ntype: user\n---\n\nOn\n{name}\n"
        (folder / f"user_{name}.md").write_text(text)
    (folder / "README.md").write_text("Not an entry")
    (folder / "MEMORY.md").write_text("# Index\n- [t](user_tea.md) - t\n- [c](user_cat.md) - c\n")
    before = texts(folder)
    assert Path(bot.import_logs(folder).skipped[0].file).name == "README.md"
    assert {entry.kind for entry in bot.memory} == {"user"}
    bot.memory.remove("cat")
    bot.memory.add("Sails")
    bot.export(folder)
    after = texts(folder)
    assert after.keys() == {"README.md", "MEMORY.md", "user_tea.md", "project_sails.md"}
    assert all(after[name] == before[name] for name in ("README.md", "user_tea.md"))
    assert after["MEMORY.md"] == (
        "# Index\n- [t](user_tea.md) - t\n- [Sails](project_sails.md) — Sails\n"
    )
    (folder / "user_tea.md").unlink()
    bot.export(folder)
    assert lines(bot) == ["Sails"]


@pytest.mark.parametrize("written", range(3))
def test_an_export_that_was_cut_short_can_be_done_again(bot, tmp_path, monkeypatch, written):
    bot.memory.set("Old")
    folder = bot.export(tmp_path / "memory")
    bot.memory.set("First\nSecond")
    replace, done = os.replace, []

    def fail_later(*paths):
        if len(done) == written:
            raise KeyboardInterrupt
        done.append(replace(*paths))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", fail_later)
        bot.export(folder)
    bot.memory.set("Second\nThird")
    bot.export(folder)
    assert texts(folder).keys() == {"MEMORY.md", "project_second.md", "project_third.md"}
    index = texts(folder)["MEMORY.md"].splitlines()
    assert sorted(row.split(" — ")[1] for row in index) == ["Second", "Third"]


def test_a_dream_exports_when_it_is_committed_and_a_preview_does_not(bot, tmp_path):
    bot.export_to = file = tmp_path / "agent" / "MEMORY.md"
    tell(bot, "I prefer uv to pip.")
    draft = bot.preview()
    assert not file.exists()
    draft.apply()
    assert file.read_text() == "Prefers uv to pip [2026-06]"
    tell(bot, "I live in Oslo.")
    bot.dream()
    assert file.read_text().splitlines() == lines(bot) != ["Prefers uv to pip [2026-06]"]


def test_a_failed_export_is_a_warning_of_a_dream_that_stands(lab, bot, file, caplog):
    bot.export_to = file / "MEMORY.md"
    tell(bot, "I prefer uv to pip.")
    dream = bot.dream()
    assert dream.status == "complete"
    for seen in (caplog.text, str(lab.dream(dream.id)), lab.frames.dreams().warning[0]):
        assert "not exported" in seen


def test_a_new_bot_gets_a_cap_that_fits_and_another_is_told_what_to_set(lab, bot, file):
    file.write_text("\n".join(f"- Host {number} is in rack {number}" for number in range(400)))
    assert "memory_cap is now" in str(lab.import_logs(file, bot="new"))
    lab.bot("new").memory.add("There is room for this")
    bot.memory.add("Was here first")
    assert "dreamlab bots ada --memory-cap 1" in str(bot.import_logs(file))
    imported = bot.memory.version
    bot.memory.remove("Was here first")
    bot.restore(version=imported)
    assert (bot.memory_cap, len(bot.memory)) == (2200, 401)


def test_a_user_file_that_a_folders_format_leaves_out_is_reported(bot, tmp_path):
    (folder := tmp_path / "agent").mkdir()
    (folder / "MEMORY.md").write_text("Prefers uv")
    (folder / "USER.md").write_text("Likes tea")
    (skip,) = bot.import_logs(folder).skipped
    bot.import_logs(skip.file)
    assert [entry.text for entry in bot.memory] == ["Prefers uv", "Likes tea"]
