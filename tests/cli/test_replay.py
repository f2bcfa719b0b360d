"""In this process, where litellm is loaded once, and as a real command where no model is needed."""

import json

import pytest
from click.testing import CliRunner

from dreamlab.cli import cli
from tests.support.judge import all_in_one
from tests.support.model_server import Fails
from tests.support.replays import FACTS, daily, echo, texts
from tests.support.world import run


@pytest.fixture
def replay(lab, bot, server, tmp_path):
    daily(bot, *FACTS)
    server.play(echo)
    (tmp_path / "probes.csv").write_text("text\ncanoe\nkayak\n")

    def replay(*arguments, code=0):
        arguments = [tmp_path / x if x == "probes.csv" else x for x in arguments]
        command = ["--home", lab.home, "replay", *arguments]
        done = CliRunner().invoke(cli, list(map(str, command)), catch_exceptions=False)
        assert done.exit_code == code, done.stderr
        return done

    return replay


def test_it_shows_the_estimate_and_then_the_leaderboard_and_the_losses(replay):
    done = replay("--bot", "ada", "--recipe", "hexbot", "wyn360", "--probes", "probes.csv")
    assert "5 nights: about 5 calls" in done.stderr and "lab.experiment(1)" in done.stderr
    for shown in ("hexbot", "wyn360", "(builtin)", "50% (1/2)", "Rough", "never said"):
        assert shown in done.stdout


def test_json_is_all_that_goes_to_standard_output(replay, server):
    guess = json.loads(replay("--estimate", "--json").stdout)
    assert (guess["calls"], guess["cost"], server.requests) == (4, None, [])
    result = json.loads(replay("--probes", "probes.csv", "--json").stdout)
    assert (result["status"], result["error"]) == ("complete", None)
    assert (result["leaderboard"][0]["recipe"], result["leaderboard"][0]["recall"]) == (
        "hexbot",
        0.5,
    )
    assert result["losses"][0]["cause"] == "never said" and len(result["differences"]) == 6
    assert json.loads(replay("--json").stdout)["leaderboard"][0]["recall"] is None


def test_running_out_of_budget_is_a_failure_and_applies_nothing(replay, bot):
    done = replay("--max-calls", 2, "--apply", "--json", code=1)
    assert json.loads(done.stdout)["status"] == "stopped" and "max_calls" in done.stderr
    assert bot.memory.version == 0


def test_a_failed_night_is_a_warning_and_nothing_but_failures_an_error(replay, server):
    server.play(Fails(400, "no luck"))
    assert "no luck" in replay(code=1).stderr
    server.play(Fails(400), echo)
    assert "1 of 5 nights of hexbot failed" in replay().stderr


def test_the_judge_shares_the_budget_and_the_server(replay, server):
    server.play(all_in_one(dream=echo))
    judged = ("--probes", "probes.csv", "--judge", "openai/scripted")
    with pytest.raises(Exception, match="higher max_calls"):
        replay(*judged, "--max-calls", 4)
    assert len(server.requests) == 4
    assert "judged the matches" in replay(*judged, "--max-calls", 4).stdout
    replay("--model", "builtin", "--api-base", server.url, *judged[:3], "openai/judge")
    assert server.requests[-1]["model"] == "judge"
    assert "needs --probes" in replay(*judged[2:], code=2).stderr


def test_restore_undoes_a_backfill(lab):
    bot = daily(lab.add_bot("ada"), "I prefer uv to pip.", "I live in Porto.")
    bot.dream(until="2026-06-02")
    before = bot.memory.entries
    done = run(lab.home, "replay", "--bot", "ada", "--apply")
    assert "It is applied" in done.stderr and "No verdict" not in done.stdout
    assert texts(bot.memory) == ["Prefers uv to pip", "Lives in Porto"]
    run(lab.home, "restore")
    assert bot.memory.entries == before


def test_a_fault_in_the_probes_is_found_before_the_replay(lab, tmp_path):
    lab.add_bot("ada")
    (file := tmp_path / "probes.csv").write_text("text,kind\nuv,fcat\n")
    assert "line 2" in run(lab.home, "replay", "--probes", file, code=1).stderr
    assert lab.sql("from experiments").empty
