from datetime import timedelta

import pytest

from dreamlab import widgets
from dreamlab.threads import in_thread
from tests.optimize.test_search import BETTER, DAYS
from tests.optimize.test_search import model as proposing
from tests.support.judge import all_in_one, kind_of
from tests.support.model_server import Fails, Says, Waits, digest_of, edits, text_of
from tests.support.panels import Used
from tests.support.replays import daily
from tests.support.world import NOON, tell
from tests.test_notebooks import shown_by

STUDY_PANELS = ("Replay", "Leaderboard", "Facts", "Memories", "Probes", "Experiments", "Optimize")
FACTS = ("Uses uv", "Lints with ruff", "Deploys on Tuesdays")


def scribe(request):
    """Writes down what it reads, except that `forgetful` swaps its first entry on night 3."""
    (said,) = (m["text"] for talk in digest_of(request)["conversations"] for m in talk["messages"])
    forgets = "FORGET" in text_of(request) and said == FACTS[2]
    return edits(said, *[{"op": "remove", "ids": ["e1"], "reason": "Old news."}] * forgets)


@pytest.fixture
def bench(lab, bot, server):
    for night, fact in enumerate(FACTS):
        tell(bot, fact, at=NOON - timedelta(days=5 - night))
    lab.recipe().change(prompt="FORGET <b>things</b>").save(lab.home / "recipes/forgetful.toml")
    (lab.home / "probes.csv").write_text("text\nuv\nruff\nTuesdays\n")
    server.play(scribe)
    return widgets.Study(lab, recipes="hexbot, forgetful")


def test_an_estimate_calls_no_model_and_a_run_fills_every_panel(server, use):
    replay, board, facts, memories = map(use, ("Replay", "Leaderboard", "Facts", "Memories"))
    assert board.idle and "Compare some recipes" in board.text
    replay.press("Estimate")
    assert "6 nights: about" in replay.text and not server.requests
    replay.press("Run the replay")
    assert replay.value.status == "complete" and len(server.requests) == 6
    recall = board.value.set_index("recipe")["recall"]
    assert (recall["hexbot"], round(recall["forgetful"], 2)) == (1, 0.67)
    assert "Recall by night" in board.text
    assert all("rough" in each.text.lower() for each in (replay, board, facts))
    assert facts.value.loc["uv"].tolist() == ["held"] * 3
    assert [str(change.before[0].text) for change in memories.value.changes] == ["Uses uv"]
    memories.fill("After A's night", 2)
    assert memories.control("After B's night").value == 2 and not memories.value


def test_a_loss_opens_the_edit_the_request_and_the_reply_behind_it(bench, use):
    bench.run("replay")
    facts = use("Facts")
    facts.fill("Memory of", "forgetful")
    assert facts.value.loc["uv"].tolist() == ["held", "held", "missing"]
    facts.click("removed")
    assert "night 3" in facts.text and "Old news." in facts.text
    request, _, reply = facts.texts("pre")
    assert request == "FORGET <b>things</b>" and '"op": "remove"' in reply


def test_overruling_a_match_changes_the_leaderboard(bench, use):
    bench.run("replay")
    facts, board = use("Facts"), use("Leaderboard")
    facts.fill("Memory of", "forgetful")
    facts.click("removed")
    facts.click("This holds it")
    assert board.value.set_index("recipe")["recall"]["forgetful"] == 1
    facts.click("Take it back")
    assert board.value.set_index("recipe")["recall"]["forgetful"] < 1


def test_probes_are_added_edited_and_removed_without_a_call(lab, bench, server, use):
    bench.run("replay")
    probes, board = use("Probes"), use("Leaderboard")
    probes.fill("Its words; other phrasings after |", "=Postgres | PostgreSQL")
    probes.press("Add")
    assert board.value["facts"].max() == 4
    probes.click("Edit", probes.value["name"].tolist().index("=Postgres"))
    probes.fill("Kind", "stale")
    probes.press("Save")
    assert "“Stale from”" in probes.errors
    probes.fill("Kind", "forbidden")
    probes.press("Save")
    probes.click("Remove", probes.value["name"].tolist().index("uv"))
    kinds = dict(probes.value[["text", "kind"]].values)
    assert kinds == {"=Postgres | PostgreSQL": "forbidden", "ruff": "fact", "Tuesdays": "fact"}
    assert board.value["facts"].max() == 2 and len(server.requests) == 6


def test_the_winner_becomes_the_bots_recipe(bot, bench, use):
    bot.configure(recipe="forgetful")
    bench.run("replay")
    board = use("Leaderboard")
    board.press("Make it the bot's own")
    assert (bot.recipe, bot.model) == ("hexbot", "openai/scripted")


def test_several_caps_give_a_chart_and_bad_settings_say_why(server, use):
    replay, board = use("Replay"), use("Leaderboard")
    for label, text in (("Memory caps", "2,200"), ("Budget, $", "a lot")):
        replay.fill(label, text)
        replay.press("Run the replay")
        assert repr(text) in replay.errors and not server.requests
        replay.fill(label, "")
    replay.fill("Memory caps", "200, 2200")
    replay.press("Run the replay")
    assert "against the memory cap" in board.text


def test_a_fork_pays_only_from_its_night(bench, server, use):
    bench.recipes = ["hexbot"]
    replay = use("Replay")
    replay.press("Run the replay")
    replay.fill("Model", "openai/other")
    past = use("Experiments")
    past.fill("at night", 3)
    past.fill("to the recipe", "forgetful")
    assert f"openai/other at {server.url}" in past.text
    past.press("Fork")
    assert len(replay.value.recipes) == 2
    assert [request["model"] for request in server.requests] == ["scripted"] * 3 + ["other"]


def test_a_cancelled_replay_and_failed_nights_do_not_pass_for_results(server, use):
    replay = use("Replay")
    server.play(wait := Waits())
    replay.start("Run the replay")
    assert wait.arrived.wait(120)
    replay.press("Cancel")
    assert replay.value.status == "stopped" and "cancelled" in replay.text
    server.play(Fails(401))
    replay.press("Run the replay")
    assert replay.errors and replay.value.status == "stopped"


def test_a_judge_takes_the_place_of_the_words(bench, server, use):
    bench.run("replay")
    board = use("Leaderboard")
    server.play(all_in_one(match=Says('{"pairs": []}')))
    board.press("Judge")
    assert not board.errors
    assert board.value["recall"].max() == 0 and "judged the matches" in board.text


@pytest.mark.parametrize("name", STUDY_PANELS)
def test_a_panel_works_alone_on_an_experiment(bot, bench, name):
    run = bot.replay(model="builtin")
    bot.replay(model="builtin", name="later")
    panel = Used(getattr(widgets, f"{name}Panel")(run))
    assert panel.panel.bench.experiment.id == run.id and not (panel.errors or panel.idle)


def test_one_button_writes_probes_replays_judges_and_gives_the_verdict(lab, bot, server):
    daily(bot, *DAYS)
    server.play(all_in_one())
    study = widgets.Study(lab, recipes="hexbot")
    replay, facts, false, probes = (
        Used(getattr(widgets, f"{name}Panel")(study))
        for name in ("Replay", "Facts", "FalseEntries", "Probes")
    )
    replay.fill("Prompt", "Keep 1 . Invent")
    replay.pick("Start from", "standard")
    replay.click("hexbot-edited")
    probes.fill("What matters to you", "Ropes and lockers")
    replay.press("Compare")

    assert replay.texts(".verdict")[0].startswith("hexbot is better than hexbot-edited")
    assert "rough" not in replay.text + facts.text and bot.recipe == "hexbot"
    assert "Ropes and lockers" in text_of(server.requests[0])
    assert len(probes.value) == 48 and probes.texts(".badge").count("model-written") == 6
    assert "“LOCKER 10 HAS ROPES" in probes.text
    assert set(false.value["recipe"]) == {"hexbot-edited"} and "Owns castle" in false.text
    facts.click(f"{probes.value['name'][0]}, night 2: held")
    assert "Held wholly by: Locker 10" in facts.text and "same words" in facts.text

    asked = len(server.requests)
    facts.click("It does not")
    probes.click("Remove")
    assert study.scores.judge and "until you judge again" in probes.text
    probes.click("Undo")
    assert len(bot.probes()) == 48 and len(server.requests) == asked


def test_compaction_prompts_are_compared_too(lab, bot, server):
    turns = [{"role": "assistant", "content": f"Step {number} is done."} for number in range(60)]
    tell(bot, "I always use uv.", *turns, at=NOON - timedelta(days=2))
    bot.set_probes(["always use uv"])

    def summarize(request):
        return Says("I always use uv." if "Keep tools" in text_of(request) else "Steps were done.")

    server.play(all_in_one(dream=summarize))
    study = widgets.Study(lab, recipes="hexbot")
    panels = {name: Used(getattr(widgets, f"{name}Panel")(study)) for name in STUDY_PANELS}
    replay = panels["Replay"]
    replay.pick("What to tune", "compaction prompts")
    replay.fill("Prompt", "Keep tools.")
    replay.press("Compare")
    recall = panels["Leaderboard"].value.set_index("recipe")["recall"]
    assert recall.to_dict() == {"hexbot-edited": 1, "hexbot": 0}
    panels["Facts"].click("never written")
    assert not any(each.errors for each in panels.values())


def test_a_comparison_that_is_over_the_budget_sends_nothing(bench, server, use):
    replay = use("Replay")
    replay.fill("Model", "openai/gpt-4o")
    replay.fill("Budget, $", "0.0001")
    replay.press("Compare")
    assert "Nothing was sent" in replay.errors and not server.requests


def test_suggested_probes_add_to_those_written_meanwhile(lab, bot, bench, server, use):
    probes = use("Probes")
    (lab.home / "probes.csv").write_text("text\nuv\nwritten meanwhile\n")
    probes.fill("Its words; other phrasings after |", "typed")
    probes.press("Add")
    server.play(all_in_one())
    probes.press("Suggest probes")
    assert set(probes.value["text"]) == {"uv", "written meanwhile", "typed", *FACTS}
    assert {kind_of(request) for request in server.requests} == {"probes"}


def test_adopting_takes_the_cap_and_never_a_recipe_that_only_failed(bot, bench, server, use):
    server.play(lambda request: Says("no") if "FORGET" in text_of(request) else scribe(request))
    bench.experiment = bot.replay(["hexbot", "forgetful"], memory_cap=900)
    board = use("Leaderboard")
    board.pick("Recipe", "forgetful, cap 900")
    board.press("Make it the bot's own")
    assert "not adopted" in board.errors and bot.memory_cap == 2200
    board.pick("Recipe", "hexbot, cap 900")
    board.press("Make it the bot's own")
    assert bot.memory_cap == 900


def test_an_experiment_is_named_and_deleted_only_when_that_is_confirmed(bench, use):
    replay, past = use("Replay"), use("Experiments")
    replay.fill("Name of the experiment", "first try")
    replay.press("Run the replay")
    assert past.control("Experiment").label.startswith("1: first try, 20")
    assert "It ran on openai/scripted" in past.text
    past.fill("Its name", "second thoughts")
    past.press("Rename")
    assert "experiment 1: second thoughts, on the history of ada" in replay.text
    past.press("Delete")
    past.press("Delete")
    assert len(past.value) == 1
    past.click("Delete it")
    assert past.value.empty and replay.value is None


def test_a_function_takes_part_and_can_be_picked_again(lab, bench):
    def only_uv(task, model):
        return ["Uses uv"]

    study = widgets.Study(lab, recipes={"mine": only_uv, "hexbot": "hexbot"})
    replay, recipe = Used(widgets.ReplayPanel(study)), Used(widgets.RecipePanel(study))
    replay.click("✓ mine")
    replay.click("mine")
    replay.press("Run the replay")
    recall = study.scores.leaderboard.set_index("recipe")["recall"]
    assert (recall["hexbot"], round(recall["mine"], 2)) == (1, 0.33)
    for name in ("mine", "hexbot", "mine"):
        recipe.pick("Recipe", name)
        assert ("The function only_uv" in recipe.text) == (name == "mine") and not recipe.errors


def test_refresh_shows_how_a_running_experiment_has_ended(lab, bot, bench, server, use):
    server.play(wait := Waits(edits("Uses uv")), scribe)
    elsewhere = in_thread(lambda: bot.replay("hexbot"))
    assert wait.arrived.wait(120)
    replay, owner = use("Replay"), use("Owner")
    assert "still running" in replay.text
    wait.release.set()
    elsewhere.result(120)
    owner.press("Refresh")
    assert "still running" not in replay.text and "hexbot holds 100%" in replay.text


def test_a_replay_that_its_budget_stops_says_so_in_the_screens_words(bench, use):
    replay, past = use("Replay"), use("Experiments")
    replay.fill("Model", "openai/gpt-4o")
    replay.fill("Budget, $", "0.0001")
    replay.press("Run the replay")
    assert "with a higher budget" in replay.errors and "before its first dream" in past.text
    assert "max_cost" not in replay.text + past.text


def test_a_first_probe_for_your_own_bot_leaves_the_samples(lab):
    lab.load_sample()
    before = len(lab.bot("ada").probes())
    probes = Used(widgets.ProbesPanel(lab.add_bot("mine")))
    probes.fill("Its words; other phrasings after |", "likes tea")
    probes.press("Add")
    assert len(probes.value) == 1 and len(lab.bot("ada").probes()) == before > 0


def test_a_better_prompt_is_shown_and_kept_only_on_a_click(lab, bot, server):
    daily(bot, *DAYS)
    server.play(proposing("Be calm.", BETTER))
    search, before = Used(widgets.OptimizePanel(lab)), lab.recipes()
    search.fill("Prompts to try", "2")
    search.press("Estimate")
    assert "Estimate, at most" in search.text and not server.requests
    search.press("Optimize")
    assert "optimized is better than original" in search.texts(".verdict")[0]
    assert BETTER in search.texts("ins") and "Validation score against" in search.text
    assert "Candidate 2, from 0" in search.text
    assert (lab.recipes(), bot.recipe) == (before, "hexbot")
    search.fill("Name for the recipe", "mine")
    search.press("Save and make it the bot's own")
    assert bot.recipe == "mine" and lab.recipe("mine").prompt.startswith(BETTER)


def test_a_search_is_cancelled_and_finding_nothing_is_a_result(lab, bot, server):
    daily(bot, *DAYS)
    server.play(wait := Waits())
    study = widgets.Study(lab, rounds=1)
    search = Used(widgets.OptimizePanel(study))
    search.start("Optimize")
    assert wait.arrived.wait(120)
    search.press("Cancel")
    assert "cancelled" in search.errors and search.value is None
    server.play(proposing("Be calm."))
    assert not study.run("optimize").improved and "No better than the original" in search.text


def test_the_compaction_panel_shows_which_probes_survive(lab, bot):
    turns = [{"role": "assistant", "content": f"Step {number} is done."} for number in range(60)]
    tell(bot, "I always use uv.", *turns, "Lint with ruff.")
    (lab.home / "probes.csv").write_text("text\nuv\nruff\nPostgres\n")
    limits = Used(widgets.CompactionPanel(lab))
    assert limits.panel.survival[["probe", "drop", "summarize"]].values.tolist() == [
        ["uv", "gone", "in the summary"],
        ["ruff", "in a message", "in a message"],
    ]
    limits.fill("Compact above, messages", 100)
    assert limits.texts("td .badge") == ["in a message"] * 4


def test_the_notebook_replays_under_papermill(lab):
    lab.load_sample()
    parameters = {"bot": "*", "recipes": "hexbot,wyn360", "memory_cap": "600 2200"}
    html = shown_by(lab.home / "notebooks/compare.ipynb", lab, action="replay", **parameters)
    assert "against the memory cap" in html and "Postgres 17" in html
    assert lab.frames.experiments()["bot"].tolist() == ["ada", "juniper"]
