"""A function works wherever a recipe does."""

import random
from functools import partial

import pytest
from click.testing import CliRunner

import dreamlab
from dreamlab import Answer, DreamError, Edit, widgets
from dreamlab.cli import cli
from dreamlab.errors import RefusedError
from tests.support.components import asking, parrot
from tests.support.model_server import Says
from tests.support.panels import Used
from tests.support.replays import FACTS, daily, texts
from tests.support.world import lines, tell

PARROT = "tests.support.components:parrot"


def saying(answer):
    """It cannot be imported, like a function in a notebook's cell."""

    def cell(task, model):
        return answer

    return cell


def test_a_function_previews_and_dreams(lab, offline):
    tell(offline, "Likes tea")
    draft = offline.preview(recipe=saying(Answer(["Likes coffee"], "Guessed.")))
    assert (texts(draft.after), draft.summary, lines(offline)) == (["Likes coffee"], "Guessed.", [])
    dream = offline.dream(recipe=lab.recipe().change(dreamer=parrot))
    assert lines(offline) == ["Likes tea [2026-06]"]
    assert dream.recipe.dreamer == PARROT


def test_any_callable_will_do_and_gets_the_options(lab, offline):
    class Fixed:
        def __call__(self, task, model, more="nothing"):
            yield from (task.options.pop("fact"), more)

    for dreamer, more in [(Fixed(), "nothing"), (partial(Fixed(), more="more"), "more")]:
        recipe = lab.recipe().change(dreamer=dreamer, options={"fact": "Likes tea"})
        assert texts(offline.preview(recipe=recipe).after) == ["Likes tea", more]
        assert recipe.options == {"fact": "Likes tea"}


def test_a_whole_memory_keeps_ids_stamps_and_pins(offline, clock):
    offline.dream(recipe=saying(["Owns a red canoe", "Plays the bassoon", "Keeps three hens"]))
    offline.memory.add("Lives in Leith")
    offline.memory.pin(4)
    clock.advance(days=40)
    new = ["Plays the bassoon [2031-01]", "Owns a red canoe and a paddle", "Speaks Welsh"]
    dream = offline.dream(recipe=saying(new))
    assert [(entry.id, str(entry)) for entry in offline.memory] == [
        (4, "Lives in Leith"),
        (2, "Plays the bassoon [2026-06]"),
        (1, "Owns a red canoe and a paddle [2026-06]"),
        (5, "Speaks Welsh [2026-07]"),
    ]
    assert ["pinned" in edit.rejected for edit in dream.edits if edit.rejected] == [True]


def test_a_printed_memory_given_back_changes_nothing(offline, tmp_path):
    (file := tmp_path / "MEMORY.md").write_text("# Tools\n- Uses uv\n  - never pip\n- Uses zsh\n")
    offline.memory.set(file)
    dream = offline.dream(recipe=lambda task, model: str(task.memory).splitlines())
    assert len(dream.before.entries) == 3 and dream.after == dream.before and not dream.edits


def test_functions_replay_beside_recipes_and_fork(offline):
    run = daily(offline, *FACTS).replay({"mine": parrot, "ours": "standard"})
    assert texts(run.memory("mine")) == FACTS
    fork = run.fork(3, of="mine", recipe=saying([Edit("add", "Forked")]), name="fork")
    assert texts(fork.memory("fork")) == [*FACTS[:2], "Forked"]


def test_a_room_dreams_with_a_function(lab, offline):
    room = lab.add_room("hall", ["bea"], main_bot="bea")
    room.dream(recipe=saying(["They plan a trip."]))
    assert lines(room) == ["They plan a trip."]


def test_an_importable_function_is_adopted_or_configured(lab, offline, clock):
    daily(offline, *FACTS).replay({"mine": parrot}).adopt()
    assert lab.recipe(offline.settings.recipe).dreamer == PARROT
    offline.configure(recipe=parrot)
    assert texts(dreamlab.Lab(lab.home, clock=clock).bot("bea").dream().after) == FACTS


def test_one_that_cannot_be_imported_is_never_saved(lab, offline):
    cell, before = saying(["Likes tea"]), (lab.recipes(), offline.settings)
    for save in (
        daily(offline, *FACTS).replay(cell).adopt,
        partial(offline.configure, recipe=cell),
        partial(lab.add_bot, "cy", recipe=cell),
        partial(lab.recipe(cell).save, lab.home / "recipes" / "cell.toml"),
    ):
        with pytest.raises(RefusedError, match=r'Put it in a file .*mine\.py.*"mine:cell"'):
            save()
    assert (lab.recipes(), offline.settings) == before


def test_the_command_line_takes_a_module_and_function(lab, offline, write):
    daily(offline, *FACTS)
    write("mine.py", "def one(task, model): return ['Likes tea']")
    arguments = ["--home", str(lab.home), "replay", "--bot", "bea", "--recipe", "mine:one"]
    done = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.stderr
    assert texts(lab.experiment(1).memory("one")) == ["Likes tea"]


def test_the_panels_show_run_and_refuse_to_save_a_function(lab, bot, server):
    tell(bot, "I like tea.")
    server.play(Says("Likes tea"))
    bench = widgets.Bench(lab, recipe=lambda task, model: asking(task, model))
    digest, recipe, dream = (
        Used(panel(bench))
        for panel in (widgets.DigestPanel, widgets.RecipePanel, widgets.DreamPanel)
    )
    shown = digest.panel.request.body["messages"]
    assert not (server.requests or digest.errors or recipe.errors)
    dream.press("Preview")
    assert texts(dream.value.after) == ["Likes tea"] and server.requests[0]["messages"] == shown
    recipe.press("Save as a recipe")
    assert "cannot be saved" in recipe.errors


def test_the_digest_panel_shows_why_a_dreamer_broke(lab, bot):
    tell(bot, "I like tea.")
    digest = Used(widgets.DigestPanel(widgets.Bench(lab, recipe=lambda task, model: 1 / 0)))
    assert "ZeroDivisionError" in digest.errors


def test_a_dreamer_that_throws_dice_runs_once_a_night(bot, server):
    server.play(lambda request: Says(request["messages"][0]["content"]))
    thrown = []

    def dice(task, model):
        thrown.append(f"Threw {random.random()}")
        return [model.ask(thrown[-1])]

    run = daily(bot, *FACTS).replay(dice)
    assert texts(run.memory()) == thrown[-1:] and len(server.requests) == len(FACTS)


def test_a_function_defined_anew_gets_its_own_result_from_the_same_replies(lab, bot, server):
    daily(bot, FACTS[0])
    server.play(Says("Likes tea"))
    hashes = set()
    for change in (str.upper, str.lower):

        def cell(task, model, change=change):
            return [change(model.ask("Name a fact."))]

        assert texts(bot.replay(cell).memory()) == [change("Likes tea")]
        hashes.add(lab.recipe(cell).hash)
    assert len(server.requests) == 1 and len(hashes) == 2


def test_an_edited_file_runs_as_it_is_now(offline, write):
    daily(offline, FACTS[0])
    for fact in ("Likes tea", "Likes gin"):
        write("mine.py", f"def one(task, model): return [{fact!r}]")
        assert texts(offline.replay("mine:one").memory()) == [fact]
    write("mine.py", "def other(task, model): return []")
    with pytest.raises(DreamError, match="no attribute 'one'"):
        offline.preview(recipe="mine:one")


def test_each_workspace_runs_its_own_file_of_one_name(tmp_path):
    labs = {name: dreamlab.Lab(tmp_path / name) for name in ("first", "second")}
    for name, lab in labs.items():
        (lab.home / "recipes" / "mine.py").write_text(f"def one(task, model): return [{name!r}]")
        lab.add_bot("ada")
    for name in (*labs, *labs):
        assert texts(labs[name].bot().preview(recipe="mine:one").after) == [name]


@pytest.mark.parametrize("error", [KeyError("tea"), SystemExit(3), ValueError("\ud800")], ids=repr)
def test_an_exception_fails_its_night_with_the_traceback(offline, error):
    def fragile(task, model):
        if len(task.memory.entries) == 1 and len(task.digest.messages) == 1:
            raise error
        return parrot(task, model)

    run = daily(offline, *FACTS).replay(fragile)
    assert run.nights["status"].tolist()[:2] == ["complete", "failed"]
    assert "in fragile\n    raise error" in run.nights["error"][1]
    assert texts(run.memory()) == FACTS


def test_a_live_failure_is_logged_without_the_credential_that_it_quotes(offline):
    key = "sk-" + "a1B2" * 12
    with pytest.raises(DreamError, match="failed with KeyError"):
        offline.dream(recipe=lambda task, model: {}[key])
    (dream,) = offline.dreams()
    assert dream.status == "failed" and "Traceback" in dream.error and key not in dream.error


@pytest.mark.parametrize("name", ["json:dreem", "jsno:dream"])
def test_a_misspelt_function_is_named_without_a_traceback(offline, name):
    with pytest.raises(DreamError, match=f"{name} was not found") as caught:
        offline.dream(recipe=name)
    assert "Traceback" not in str(caught.value)
