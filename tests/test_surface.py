"""The manual lists the public surface, which is a promise: nothing is missing on either side."""

import re
from pathlib import Path

import pytest

import dreamlab.schedule
from dreamlab.cli import cli
from dreamlab.records import Profile
from tests.support.world import tell

DOCS = Path(__file__).parents[1] / "docs"


def table_rows(page):
    """Each row's first cell, and the code spans of its last."""
    rows = re.findall(r"^\| (.+?) \|.*?([^|]*)\|$", (DOCS / page).read_text("utf-8"), re.M)
    return {first.strip("`"): re.findall(r"`([^`]+)`", last) for first, last in rows}


def public(value):
    return {name for name in dir(value) if not name.startswith("_")}


def test_every_view_has_a_frame_and_exactly_the_documented_columns(lab):
    documented = table_rows("frames.md")
    views = lab.sql("show tables")["name"].tolist()
    assert set(views) == public(lab.frames) - {"export"}
    for view in views:
        assert list(getattr(lab.frames, view)().columns) == documented[view], view


def test_every_object_has_exactly_the_documented_members(lab):
    bot, room = lab.add_bot("ada"), lab.add_room("hall")
    tell(bot, "I prefer tea.")
    run, listed = bot.replay(), table_rows("api.md")
    either = listed["A bot or a room"]
    assert public(bot) == {*either, *listed["A bot"]}
    assert public(room) == {*either, *listed["A room"]}
    assert set(dreamlab.schedule.__all__) == set(listed["dreamlab.schedule"])
    others = {
        "Lab": lab,
        "A memory": bot.memory,
        "A dream": bot.preview(),
        "A conversation": bot.conversation("x"),
        "A job's handle": bot.job(),
        "An experiment": run,
        "Scores": run.score(),
        "Recipe": lab.recipe(),
    }
    for name, value in others.items():
        assert public(value) == set(listed[name]), name


@pytest.mark.parametrize("names", [cli.commands, Profile.__struct_fields__])
def test_every_command_and_setting_is_documented(names):
    page = (DOCS / "api.md").read_text("utf-8")
    assert [name for name in names if f"`{name}`" not in page] == []


def test_links_between_pages_lead_somewhere():
    for page in (DOCS.parent / "README.md", *DOCS.glob("*.md")):
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            linked = page.parent / target if target else page
            assert linked.is_file(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.+)", linked.read_text("utf-8"), re.M)
                slugs = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in slugs, (page.name, target, anchor)
