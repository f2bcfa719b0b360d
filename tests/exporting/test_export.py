"""An export changes what the memory changed, and nothing else of a person's."""

import shutil
from hashlib import sha256
from pathlib import Path

import pytest

import dreamlab
from dreamlab.errors import ExportError, InputError, RefusedError
from dreamlab.store import marks
from tests.support.model_server import Says, calls, edits, text_of
from tests.support.world import lines, tell

CASES = Path(__file__).parent / "cases"


@pytest.fixture
def case(tmp_path):
    return lambda name: shutil.copytree(CASES / name, tmp_path / name)


@pytest.fixture
def sections(bot, case):
    """A file of two projects, which the bot has imported and exports to."""
    bot.import_logs(file := case("markdown-sections") / "MEMORY.md")
    bot.export_to = file
    return file


@pytest.fixture
def typed(bot, case):
    bot.import_logs(folder := case("typed-confirm") / "memory")
    bot.export_to = folder
    return folder


def contents(folder):
    return {file.name: file.read_bytes().decode() for file in folder.iterdir()}


def dream(bot, server, *changes):
    tell(bot, "Some things have changed.")
    server.play(edits(*changes))
    return bot.dream()


def edit(op, *ids, text=""):
    return {"op": op, "ids": list(ids), "text": text, "sources": ["m1"]}


def test_an_import_and_an_export_leave_a_file_alone(bot, case):
    (file,) = case("markdown-round-trip").iterdir()
    original = file.read_bytes()
    bot.import_logs(file)
    assert bot.export(file).read_bytes() == original
    file.write_text("")
    assert bot.export(file).read_bytes() == original
    file.unlink()
    assert bot.export(file).read_bytes() == original


def test_equal_lines_under_two_headings_are_two_entries(bot, server, sections):
    original = sections.read_text()
    done = dream(
        bot,
        server,
        edit("replace", "e2", "e5", text="Deploys need a review"),
        edit("replace", "e4", text="Database: Postgres 17"),
        edit("replace", "e6", text="```sh make harbour test ```"),
        edit("add", text="Likes tea"),
    )
    assert '"under":"Projects > Harbour"' in text_of(server.requests[0]).replace('": ', '":')
    assert "different headings" in done._record.outcome.rejected[0].rejected
    above, harbour = original.split("## Harbour")
    harbour = harbour.replace("16", "17 [2026-06]").replace("harbour", "harbour test")
    added = "\n## Other notes\n- Likes tea [2026-06]\n"
    assert sections.read_text() == f"{above}## Harbour{harbour}{added}"
    bot.restore(done)
    assert sections.read_text() == original
    with pytest.raises(InputError, match="4 under 'Projects > Harbour'"):
        bot.memory.remove("Database: Postgres 16")


def test_builtin_leaves_equal_lines_under_two_headings(bot, sections):
    original = sections.read_text()
    bot.import_logs(sections.with_name("chat.csv"))
    assert bot.dream(model="builtin").status == "complete"
    assert sections.read_text() == original


def test_the_memory_as_text_shows_its_headings_and_can_be_set_again(bot, sections):
    original = sections.read_text()
    assert str(bot.memory).startswith("# Projects\n## Orchard\nDatabase")
    assert "Projects &gt; Harbour" in bot.memory._repr_html_()
    bot.memory.set(str(bot.memory).replace("Deploys need a review", "Anyone deploys", 1))
    assert sections.read_text() == original.replace("Deploys need a review", "Anyone deploys", 1)


def test_an_item_stays_in_the_file_while_others_are_nested_in_it(bot, case):
    (file,) = case("markdown-round-trip").iterdir()
    original = file.read_text()
    bot.import_logs(file)
    bot.export_to = file
    bot.memory.replace("Never touch", "Never write to")
    assert bot.memory.entries[1].under == "Notes > Never write to"
    bot.memory.remove("staging")
    assert file.read_text() == original.replace("touch", "write to")
    block = bot.export(file.with_name("AGENTS.md")).read_text()
    assert "- Never write to\n  - the billing tables\n- The staging tables: are fair" in block
    bot.memory.remove("fair game")
    assert "staging" not in file.read_text()


def test_a_confirm_changes_only_the_stamp_of_a_typed_file(bot, server, typed):
    original = contents(typed)
    server.play(Says((typed.parent / "reply.txt").read_text()))
    tell(bot, "We still ship on Tuesdays.")
    bot.dream()
    stamped = original["release-steps.md"] + "[2026-06]\n"
    assert contents(typed) == original | {"release-steps.md": stamped}


def test_a_reworded_typed_entry_keeps_its_file_and_is_whole_in_the_index(bot, typed):
    original = contents(typed)
    text = bot.memory.entries[0].text.replace("Tuesdays", "Mondays")
    bot.memory.replace("Tuesdays", text)
    assert contents(typed) == original | {
        "release-steps.md": original["release-steps.md"].replace("Tuesdays", "Mondays"),
        "MEMORY.md": original["MEMORY.md"].replace("how we ship", text),
    }
    bot.restore(version=1)
    assert contents(typed) == original


def test_a_description_that_no_longer_holds_is_replaced(bot, tmp_path):
    (folder := tmp_path / "memory").mkdir()
    head = "---\nname: home\ndescription: {}\ntype: user\n---\n"
    (folder / "home.md").write_text(head.format("Home is Oslo") + "Lives in Oslo.\n")
    bot.import_logs(folder)
    bot.memory.replace("Oslo", "Lives in Bergen.")
    assert contents(bot.export(folder))["home.md"] == (
        head.format('"Lives in Bergen."') + "Lives in Bergen.\n"
    )


def test_a_removed_typed_file_is_kept_and_comes_back_with_a_restore(lab, bot, typed):
    original = contents(typed)
    (typed / "release-steps.md").chmod(0o640)
    bot.memory.remove("Tuesdays")
    assert "release-steps" not in contents(typed)["MEMORY.md"]
    (kept,) = lab.home.glob("replaced/*/*")
    assert contents(kept) == {name: original[name] for name in ("MEMORY.md", "release-steps.md")}
    bot.memory.add("Sails")
    bot.restore(version=1)
    assert contents(typed) == original
    assert (typed / "release-steps.md").stat().st_mode & 0o777 == 0o640
    bot.delete()
    assert not kept.exists()


@pytest.mark.parametrize(
    "original", ["# Rules\n\n- Run the tests\n", "\ufeff# Rules\r\n\r\nRun the tests", ""]
)
def test_a_file_that_was_not_imported_gets_a_block_and_is_otherwise_left_alone(
    bot, tmp_path, original
):
    (file := tmp_path / "AGENTS.md").write_bytes(original.encode())
    bot.export_to = file
    bot.memory.add("Likes tea")
    bot.memory.add("<!-- dreamlab:end ada -->")
    bot.memory.replace("dreamlab:end", "Sails")
    block = "<!-- dreamlab:begin ada -->\n- Likes tea\n- Sails\n<!-- dreamlab:end ada -->"
    text = file.read_bytes().decode()
    assert text.startswith(original)
    assert text.removeprefix(original).strip() == block.replace(
        "\n", "\r\n" if "\r" in original else "\n"
    )
    bot.restore(version=0)
    assert file.read_bytes().decode() == original


def test_only_what_is_written_inside_a_bots_own_block_is_merged(lab, bot, tmp_path):
    (file := tmp_path / "notes.md").write_text("Mine\n")
    other = lab.add_bot("bo", export_to=file)
    bot.export_to = file
    bot.memory.add("Likes tea")
    other.memory.add("Likes coffee")
    file.write_text(edited := file.read_text().replace("tea\n", "tea\n- Sails\n") + "Mine too\n")
    bot.memory.remove("tea")
    assert (lines(bot), file.read_text()) == (["Sails"], edited.replace("- Likes tea\n", ""))
    file.write_text("Rewritten\n")
    assert "- Sails" in bot.export(file).read_text()
    file.write_text(file.read_text().replace("<!-- dreamlab:end ada -->", "Mine"))
    with pytest.raises(RefusedError, match="Cannot tell where the memory is"):
        bot.export(file)


def test_a_new_file_gathers_the_entries_of_a_heading_that_comes_twice(bot, tmp_path):
    (file := tmp_path / "MEMORY.md").write_text(
        "## Boats\n- Canoe\n\n## Pets\n- Hens\n\n## Boats\n- Yawl\n  - Leaks\n"
    )
    bot.import_logs(file)
    written = bot.export(tmp_path / "new.md").read_text()
    assert written == "## Boats\n- Canoe\n- Yawl\n  - Leaks\n\n## Pets\n- Hens"


def test_a_nested_item_joins_its_parent_under_the_first_of_two_equal_headings(bot, tmp_path):
    (file := tmp_path / "MEMORY.md").write_text("## Boats\n- Canoe\n\n## Boats\n- Yawl\n")
    (other := tmp_path / "CLAUDE.md").write_text("## Boats\n- Canoe\n  - Red\n")
    bot.import_logs(file)
    bot.import_logs(other)
    assert bot.export(file).read_text() == "## Boats\n- Canoe\n  - Red\n\n## Boats\n- Yawl\n"


def test_a_block_has_the_headings_and_the_code_of_the_file_that_was_imported(lab, bot, sections):
    file = bot.export(sections.with_name("CLAUDE.md"))
    assert "## Harbour\n- Database: Postgres 16\n" in file.read_text()
    assert "```sh\nmake harbour\n```\n" in file.read_text()
    lab.import_logs(file, bot="bo")
    assert lab.bot("bo").memory.entries == bot.memory.entries


def test_what_the_agent_wrote_meanwhile_is_merged_and_outlives_a_restore(bot, server, sections):
    def agent_adds(text, after):
        return text.replace(f"{after}\n", f"{after}\n* On {after[3:]}\n")

    sections.write_text(expected := agent_adds(sections.read_text(), "## Orchard"))
    done = dream(bot, server, edit("remove", "e2"), edit("add", text="Likes tea"))
    assert "On Orchard" in text_of(server.requests[0])
    sections.write_text(agent_adds(sections.read_text(), "## Harbour"))
    bot.restore(done)
    assert sections.read_text() == agent_adds(expected, "## Harbour")
    assert bot.memory.entries[4].under == "Projects > Harbour"


def test_an_entry_that_both_sides_reworded_is_kept_in_both_wordings(bot, tmp_path):
    (file := tmp_path / "MEMORY.md").write_text("Lives in Oslo\nSails\n")
    bot.import_logs(file)
    bot.memory.replace("Oslo", "Lives in Bergen")
    file.write_text("Lives in Bodø\nSails\n", "utf-8")
    assert bot.export(file).read_text("utf-8") == "Lives in Bergen\nLives in Bodø\nSails\n"


def test_an_import_from_elsewhere_reaches_the_export_unless_it_is_a_dry_run(bot, sections):
    (other := sections.with_name("USER.md")).write_text("Likes tea")
    bot.import_logs(other, dry_run=True)
    assert "tea" not in sections.read_text()
    bot.import_logs(other)
    assert "tea" in sections.read_text()


def test_the_bots_own_edit_reaches_the_export(bot, server, sections):
    server.play(calls("memory", {"action": "add", "text": "Likes tea"}), Says("Noted."))
    bot.conversation("chat").reply("I like tea.")
    assert sections.read_text().endswith("- Likes tea [2026-06]\n")


def test_a_change_that_cannot_be_exported_stands_and_says_so(bot, sections):
    sections.write_bytes(b"\xff\xfe")
    with pytest.raises(ExportError, match=r"not exported.*not UTF-8.*saved"):
        bot.memory.add("Sails")
    assert (lines(bot)[-1], sections.read_bytes()) == ("Sails", b"\xff\xfe")


def test_a_copy_of_the_workspace_writes_only_once_it_is_told_to(lab, sections, tmp_path, caplog):
    original = sections.read_text()
    copy = dreamlab.Lab(shutil.copytree(lab.home, tmp_path / "copy")).bot("ada")
    copy.import_logs(sections)
    copy.memory.add("Sails")
    with pytest.raises(RefusedError, match="--export-to"):
        copy.export(sections)
    assert sections.read_text() == original
    assert "is a copy of" in caplog.text
    copy.export_to = sections
    assert "Sails" in copy.export(sections).read_text()


def test_a_workspace_that_was_moved_goes_on_exporting(lab, sections, tmp_path):
    dreamlab.Lab(lab.home.rename(tmp_path / "moved")).bot("ada").memory.add("Sails")
    assert "Sails" in sections.read_text()


def test_an_export_warns_where_the_agent_would_not_take_it_all(bot, tmp_path, caplog):
    (home := tmp_path / ".hermes" / "memories").mkdir(parents=True)
    bot.memory_cap = 9000
    (home / "USER.md").write_text("\n§\n".join(f"Fact {n}" for n in range(100)), "utf-8")
    bot.import_logs(home)
    bot.export(home)
    bot.export(tmp_path / "typed")
    assert not caplog.text
    (home / "USER.md").write_text("\n§\n".join(f"Fact {n}" for n in range(201)), "utf-8")
    bot.export(home)
    bot.export(tmp_path / "typed")
    assert "Hermes allows 1,375" in caplog.text
    assert "has 201 lines" in caplog.text


def test_a_file_that_the_first_release_synced_is_edited_in_place(lab, bot, tmp_path):
    (file := tmp_path / "MEMORY.md").write_text(text := "# Notes\n\n- Likes tea\n- Sails\n- Rows\n")
    read = ["# Notes", "Likes tea", "Sails", "Rows"]
    bot.memory.set("# Notes\nLikes tea\nRows\nHas a cat")
    mark = {
        "format": "hexbot",
        "lines": [{"text": each, "stamp": None, "kind": None} for each in read],
        "fingerprints": [sha256(text.encode()).hexdigest()],
    }
    with lab._runtime.store.write() as db:
        marks.put(db, bot._id, "memory", {str(file): mark})
    assert bot.export(file).read_text() == "# Notes\n\n- Likes tea\n- Rows\nHas a cat\n"
    bot.import_logs(file, format="markdown")
    assert [entry.under for entry in bot.memory] == ["Notes"] * 3


def test_undoing_a_backfill_keeps_what_the_agent_wrote_before_it(bot, server, sections):
    sections.write_text(written := sections.read_text() + "- Sails on Sundays\n")
    tell(bot, "I keep bees.")
    server.play(edits("Keeps bees"))
    bot.replay(apply=True)
    (backfill,) = bot.dreams()
    assert "Keeps bees" in sections.read_text() and "0 calls" not in str(backfill)
    bot.restore(backfill)
    assert sections.read_text() == written


@pytest.mark.parametrize("sync", [lambda bot: bot.dream(), lambda bot: bot.export(bot.export_to)])
def test_an_older_copy_of_the_file_does_not_shrink_the_memory_silently(bot, tmp_path, caplog, sync):
    bot.memory.set("Tea")
    bot.export_to = file = bot.export(tmp_path / "AGENTS.md")
    older = file.read_text()
    bot.memory.set("Tea\nCats\nLeeds\nBees")
    file.write_text(older)
    sync(bot)
    assert "from 4 to 1. To undo this, restore with --version 2." in caplog.text
    bot.restore(version=2)
    assert "Bees" in file.read_text()


def test_an_import_calls_a_markdown_file_by_that_name(lab, tmp_path):
    (file := tmp_path / "CLAUDE.md").write_text("- Tea\n")
    assert "(1 markdown memory)" in str(lab.import_logs(file, bot="ada"))
