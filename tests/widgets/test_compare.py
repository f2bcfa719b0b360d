from datetime import timedelta

import pytest

from dreamlab import widgets
from tests.support.model_server import Fails, Says, Waits, digest_of, edits, text_of
from tests.support.panels import Used
from tests.support.world import NOON, tell
from tests.test_notebooks import shown_by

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
    assert board.idle and "Run a replay" in board.text
    replay.press("Estimate")
    assert "6 nights: about 6 calls" in replay.text and not server.requests
    replay.press("Run the replay")
    assert replay.value.status == "complete" and len(server.requests) == 6
    recall = board.value.set_index("recipe")["recall"]
    assert (recall["hexbot"], round(recall["forgetful"], 2)) == (1, 0.67)
    assert "favours extracts" in board.text and "Recall by night" in board.text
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


def test_probes_are_added_edited_and_removed_without_a_call(lab, bench, server, use):
    bench.run("replay")
    probes, board = use("Probes"), use("Leaderboard")
    probes.fill("Its words; other phrasings after |", "=Postgres | PostgreSQL")
    probes.press("Add")
    assert board.value["facts"].max() == 4
    assert "'=Postgres" in (lab.home / "probes.csv").read_text()
    probes.click("Edit", 3)
    probes.fill("Kind", "stale")
    probes.press("Save")
    assert "`until`" in probes.errors
    probes.fill("Kind", "forbidden")
    probes.press("Save")
    probes.click("Remove", 0)
    assert probes.value[["text", "kind"]].values.tolist()[-1] == [
        "=Postgres | PostgreSQL",
        "forbidden",
    ]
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
    replay.fill("at night", 3)
    replay.fill("to the recipe", "forgetful")
    replay.press("Fork")
    assert len(replay.value.recipes) == 2 and len(server.requests) == 4


def test_a_cancelled_replay_and_failed_nights_do_not_pass_for_results(server, use):
    replay = use("Replay")
    server.play(wait := Waits())
    replay.start("Run the replay")
    assert wait.arrived.wait(120)
    replay.press("Cancel")
    assert replay.value.status == "stopped" and "cancelled" in replay.text
    server.play(Fails(401))
    replay.press("Run the replay")
    assert "Every night failed" in replay.errors


def test_a_judge_takes_the_place_of_the_words(bench, server, use):
    bench.run("replay")
    board = use("Leaderboard")
    server.play(Says('{"pairs": []}'))
    board.fill("A model as judge", "openai/scripted")
    board.press("Judge")
    assert board.value["recall"].max() == 0 and "judged the matches" in board.text


@pytest.mark.parametrize("name", ["Replay", "Leaderboard", "Facts", "Memories", "Probes"])
def test_a_panel_works_alone_on_an_experiment(bot, bench, name):
    run = bot.replay(model="builtin")
    bot.replay(model="builtin", name="later")
    panel = Used(getattr(widgets, f"{name}Panel")(run))
    assert panel.panel.bench.experiment.id == run.id and not (panel.errors or panel.idle)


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
