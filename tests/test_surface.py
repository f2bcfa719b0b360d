"""The reference lists the public surface, which is a promise, and `help()` explains it."""

import ast
import inspect
import re
import textwrap
from functools import cached_property, partial
from pathlib import Path

import pytest

import dreamlab.schedule
from docs.reference.generate import PAGES, text_of
from dreamlab.records import Profile
from tests.support.world import tell

DOCS = Path(__file__).parents[1] / "docs"
SOURCE = Path(dreamlab.__file__).parent
# Their keywords are another function's, or a file's.
OPEN_ENDED = {"Conversation.survival", "Job.run", "Recipe.change"}


def public(value):
    return {name for name in dir(value) if not name.startswith("_")}


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_reference_is_current(path):
    assert path.read_text("utf-8") == text_of(PAGES[path]), "Run `make docs`."


def test_every_view_has_a_frame(lab):
    assert set(lab.sql("show tables")["name"]) == public(lab.frames) - {"export"}


@pytest.fixture
def objects(lab):
    """By the names that the examples give them."""
    bot, room = lab.add_bot("ada"), lab.add_room("hall")
    tell(bot, "I prefer tea.")
    run = bot.replay()
    return {
        "dreamlab": dreamlab,
        "lab": lab,
        "bot": bot,
        "room": room,
        "memory": bot.memory,
        "dream": bot.preview(),
        "chat": bot.conversation("x"),
        "job": bot.job(),
        "run": run,
        "scores": run.score(),
        "recipe": lab.recipe(),
        "frames": lab.frames,
    }


def test_the_reference_names_every_member(objects):
    page = (DOCS / "reference" / "python.md").read_text("utf-8")
    named = set(re.findall(r"`(?:\w+\.)*(\w+)[`(]", page))
    for known_as in objects.keys() - {"frames"}:
        assert public(objects[known_as]) <= named, known_as


def check_example(code, objects):
    """Members exist, and calls fit their signatures, as far as can be told without running it."""

    def find(node):
        if isinstance(node, ast.Name):
            return objects.get(node.id)
        if isinstance(node, ast.Attribute) and (whose := find(node.value)) is not None:
            return getattr(whose, node.attr)
        return None

    for node in ast.walk(ast.parse(code)):
        find(node)
        if isinstance(node, ast.Call) and (called := find(node.func)):
            inspect.signature(called).bind(*node.args, **{each.arg: 0 for each in node.keywords})


def check_help(value, objects):
    text, name = inspect.getdoc(value) or "", value.__qualname__
    example = re.search(r"^Example:(.*(?:\n {4}.*)*)", text, re.M)
    assert example, f"{name} has no example"
    check_example(textwrap.dedent(example[1]), objects)
    if inspect.isclass(value):
        return
    for each in inspect.signature(value).parameters.values():
        assert re.search(rf"\b{each.name}\b", text), f"{name} does not explain {each.name}"
        assert each.kind != each.VAR_KEYWORD or name in OPEN_ENDED, f"{name} hides its keywords"


def test_help_is_enough_to_use_any_member(objects):
    for function in (dreamlab.schedule.tick, dreamlab.schedule.serve):
        check_help(function, objects)
    for known_as, value in objects.items():
        if value is dreamlab:
            continue
        kind = type(value)
        check_help(kind, objects)
        for name in public(value):
            member = inspect.getattr_static(kind, name, None)
            if isinstance(member, property | cached_property):
                assert member.__doc__, f"{known_as}.{name}"
            elif not inspect.ismethod(method := getattr(value, name)):
                assert f"`{name}`" in kind.__doc__ or name in Profile.__struct_fields__, name
            elif known_as == "frames" and name != "export":
                assert method.__doc__, name  # They all work as the class's example does.
            else:
                check_help(method, objects)


def test_every_setting_is_a_keyword_and_a_misspelt_one_is_named(lab):
    bot = lab.add_bot("ada")
    for method in (bot.configure, partial(lab.add_bot, "bob")):
        assert tuple(inspect.signature(method).parameters) == Profile.__struct_fields__
        with pytest.raises(TypeError, match="'memory_cap'"):
            method(memory_cp=1)


def test_messages_recommend_only_members_that_exist(objects):
    for file in SOURCE.rglob("*.py"):
        for whose, name in re.findall(r"`(lab|bot|room)\.(\w+)", file.read_text("utf-8")):
            assert hasattr(objects[whose], name), (file, name)


def private_names(package):
    """Of the methods and attributes that its classes define."""
    code = "".join(file.read_text("utf-8") for file in (SOURCE / package).rglob("*.py"))
    return set(re.findall(r"(?:def |self\.)(_[a-z]\w*[a-z])\b", code))


def test_fronts_use_no_private_member_of_the_api():
    private, found = private_names("api"), []
    for front in ("cli", "widgets", "schedule", "workbench", "views/templates"):
        for file in (SOURCE / front).rglob("*.*"):
            place = file.relative_to(SOURCE).as_posix()
            if file.suffix in (".py", ".html"):
                uses = re.findall(r"(\w*)\.(_\w+)", file.read_text("utf-8"))
                # Panels share their bench's own private members.
                found += [
                    (place, name)
                    for whose, name in uses
                    if name in private and whose not in ("self", "bench")
                ]
    assert found == []


def test_links_between_pages_lead_somewhere():
    for page in (DOCS.parent / "README.md", *DOCS.rglob("*.md")):
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.+)", linked.read_text("utf-8"), re.M)
                slugs = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in slugs, (page.name, target, anchor)
