"""One call from an unlabelled history to a verdict."""

import json
from collections import Counter

import pytest

from dreamlab.errors import DreamlabError, InputError, RefusedError
from dreamlab.models.gateway import request_tokens
from examples.entry_length import entry_length
from tests.support.judge import all_in_one, data_of, dream, kind_of
from tests.support.model_server import Fails, Says, edits, text_of
from tests.support.replays import daily, day_read, rows
from tests.support.world import run


def kinds(server):
    return Counter(map(kind_of, server.requests))


def test_the_better_recipe_wins_with_no_labels_and_nothing_is_paid_for_twice(
    lab, bot, server, keeping
):
    guess = bot.estimate_compare(keeping(2, 6))
    assert server.requests == []

    scores = bot.compare(keeping(2, 6))

    verdict = scores.verdict
    assert (verdict.winner, verdict.difference) == ("keep6", pytest.approx(2 / 3))
    assert 0 < verdict.low < verdict.difference < verdict.high
    assert verdict.causes == (("never written", 16),)
    assert verdict.startswith("keep6 is better than keep2, by 67 points") and "rough" not in verdict
    assert kinds(server) == {"probes": 1, "dream": 8, "match": 1, "truth": 1}
    assert guess.calls == len(server.requests)
    assert "keep6 takes 120 tokens a night" in verdict
    assert "960 for the replay and 240 for the judge" in repr(scores)
    assert bot.compare(keeping(2, 6), max_calls=0).verdict == verdict
    assert lab.experiment(scores.experiment_id).scores.verdict == verdict
    assert rows(lab.frames.verdicts("ada"), "winner", "text")[0] == ("keep6", verdict)
    assert rows(lab.frames.scores(), "recipe", "held", "false_entries")[:2] == [
        ("keep2", 8, 0),
        ("keep6", 24, 0),
    ]


def test_false_entries_decide_between_recipes_that_hold_the_same(lab, bot):
    recipes = {"liar": lab.recipe().change(prompt="Invent."), "honest": "hexbot"}
    scores = bot.compare(recipes)
    assert rows(scores.leaderboard, "recipe", "recall", "false") == [
        ("honest", 1, 0),
        ("liar", 1, 4),
    ]
    assert scores.verdict.difference == pytest.approx(4 / 24)
    found = scores.truth.query("recipe == 'liar'").set_index("entry")
    assert Counter(found["finding"]) == {"supported": 24, "invented": 4}
    assert found["message"]["Locker 10 holds ropes"] == "Locker 10 holds ropes"


def test_within_noise_it_says_what_would_settle_it(bot, server, keeping):
    server.play(all_in_one(dream=lambda r: dream(r) if day_read(r) == 1 else edits()))
    verdict = bot.compare(keeping(5, 6)).verdict
    assert (verdict.winner, verdict.within_noise) == (None, True)
    assert verdict.more_probes > 24 and f"About {verdict.more_probes} more probes" in verdict


def test_a_part_of_a_fact_is_shown_with_the_reason_but_does_not_count(bot, server, keeping):
    server.play(all_in_one(dream=edits("Locker 10")))
    scores = bot.compare(keeping(1, 2))
    assert rows(scores.leaderboard, "held", "partly") == [(0, 1)] * 2
    assert rows(scores.facts, "state", "match", "reason")[0] == ("missing", "partly", "same words")


def test_a_recipe_that_failed_many_nights_is_not_ranked_and_no_cap_is_blamed(lab, bot, server):
    def flaky(request):
        return (
            Says("Sorry")
            if "Flaky" in text_of(request) and day_read(request) == 2
            else dream(request)
        )

    server.play(all_in_one(dream=flaky))
    one_talk = lab.recipe().change(digest={"conversations": 1})
    scores = bot.compare({"steady": one_talk, "flaky": one_talk.change(prompt="Flaky")})
    assert scores.verdict.winner is None and "flaky is not ranked" in scores.verdict
    assert set(scores.losses["cause"]) == {"unread"}


@pytest.mark.parametrize(
    ("change", "options", "why"),
    [
        ({"prompt": "Other"}, {"model": "builtin"}, "builtin ignores prompts"),
        ({"compaction": {"prompt": "Other"}}, {}, "only with recompact"),
        ({}, {}, "the same recipe"),
    ],
)
def test_recipes_that_cannot_differ_are_pointed_out(lab, bot, change, options, why):
    recipes = {"a": lab.recipe(), "b": lab.recipe().change(**change)}
    assert why in str(bot.estimate_compare(recipes, **options))
    assert why in bot.compare(recipes, **options).verdict


def test_one_budget_covers_probes_replay_and_judge(bot, server, keeping):
    with pytest.raises(RefusedError, match="max_calls"):
        bot.compare(keeping(2, 6), max_calls=10)
    assert len(server.requests) == 10
    assert bot.compare(keeping(2, 6), max_calls=1).verdict.winner == "keep6"


@pytest.mark.parametrize("reply", [Fails(401), Says("Sorry")], ids=["bad key", "useless"])
def test_a_model_that_cannot_work_stops_it_within_a_few_calls(bot, server, keeping, reply):
    server.play(reply)
    with pytest.raises(DreamlabError, match="No probes were written"):
        bot.compare(keeping(2, 6))
    assert len(server.requests) <= 3


def test_a_bad_key_stops_a_replay_at_once(bot, server, keeping):
    server.play(Fails(401))
    stopped = bot.replay(keeping(2, 6))
    assert (stopped.status, len(server.requests)) == (
        "stopped",
        2,
    ) and "key" in stopped.error.lower()


def test_an_excluded_conversation_and_a_credential_reach_no_model(bot, server, keeping):
    daily(bot, None, None, None, None, "Hidden matter", "My key is sk-proj-" + "Zq9x" * 12)
    bot.configure(exclude=["day-5"])
    bot.compare(keeping(2, 6))
    assert "Hidden" not in server.heard and "Zq9x" not in server.heard
    assert len(bot.probes()) == 24


def test_judging_takes_fewer_tokens_than_the_replay(lab, server):
    days = [[f"Shelf {day}x{n} has jar {day * n}" for n in range(5)] for day in range(1, 13)]
    bot = daily(lab.add_bot("bo", memory_cap=5000, **server.model), *days)
    server.play(all_in_one())
    bot.compare(["standard", "hexbot"])
    tokens = Counter()
    for request in server.requests:
        tokens[kind_of(request)] += request_tokens(request["messages"])
    assert tokens["match"] + tokens["truth"] < tokens["dream"]


def test_a_probe_without_a_source_is_placed_by_the_judge_or_left_out(bot, server, keeping):
    def match(request):
        data = data_of(request)
        hits = [e["entry"] for e in data["entries"] if "Locker 31" in e["text"]]
        facts = [f["fact"] for f in data["facts"] if "cord" in f["wordings"][0]]
        return Says(json.dumps({"pairs": [{"fact": f, "entry": e} for f in facts for e in hits]}))

    server.play(all_in_one(match=match))
    scores = bot.compare(keeping(1, 6), probes=["Cupboard 31 has cord", "Owns a zebra"])
    assert rows(scores.leaderboard, "held", "facts") == [(1, 1), (0, 1)]
    assert rows(scores.losses, "cause", "night", "conversation") == [("never written", 3, "day-3")]
    assert "1 probe that no dream could have read" in repr(scores)


def test_a_matcher_and_a_scorer_are_plain_functions(bot, server, keeping):
    def same_number(task, model):
        return [(p, text) for p in task.probes for text in task.texts if p.text in text]

    run = bot.replay(keeping(2, 6))
    asked = len(server.requests)
    scores = run.score(["15", "99"], matcher=same_number, scorers=[entry_length], baselines=False)
    assert rows(scores.leaderboard, "held", "entry_length") == [(1, 21), (0, 21)]
    assert rows(scores.losses.query("probe == '15'"), "recipe", "night") == [("keep2", 1)]
    assert len(server.requests) == asked and "entry_length" in repr(scores)
    with pytest.raises(DreamlabError, match=r"(?s)scorer.*ZeroDivisionError.*Traceback"):
        run.score(scorers=[lambda task, model: 1 / 0])
    with pytest.raises(InputError, match="Did you mean 'words'"):
        run.score(matcher="word")


def test_a_reader_answers_questions_from_the_memory_alone(bot, server):
    server.play(Says('{"q1": "ropes", "q2": "unknown"}'), Says('{"right": [1, 2]}'))
    probes = [{"name": f"What is in {n}?", "text": "holds ropes"} for n in (10, 11)]
    options = {"judge": "openai/scripted", "matcher": "words", "truth": False}
    scores = bot.score(
        ["Locker 10: ropes"], probes, scorers=["reader"], api_base=server.url, **options
    )
    assert rows(scores.leaderboard, "reader_accuracy", "reader_f1") == [(0.5, pytest.approx(1 / 3))]
    assert "holds ropes" not in text_of(server.requests[0])


def test_memories_made_elsewhere_are_scored(bot, server, tmp_path):
    (file := tmp_path / "MEMORY.md").write_text("# Notes\n\n- Locker 10 holds ropes\n")
    memories = {"file": file, "text": "Locker 10 holds ropes [2026-06]\nLocker 11 holds ropes"}
    scores = bot.score(memories, ["Locker 10", "Locker 11"])
    assert rows(scores.leaderboard, "recipe", "recall") == [("text", 1), ("file", 0.5)]
    assert "rough" in scores.verdict and "cannot differ" not in scores.verdict
    assert server.requests == []


def test_compaction_prompts_are_judged_on_what_survives_also_without_an_assistant(lab, bot, server):
    def summarize(request):
        data, most = data_of(request), int(text_of(request).split()[1])
        kept = [message["text"] for message in data["messages"]][:most]
        return Says("; ".join([data["previous_summary"], *kept]))

    server.play(all_in_one(dream=summarize))
    limits = {"max_messages": 4, "keep_messages": 1}
    recipes = {
        f"keep{n}": lab.recipe().change(compaction=limits | {"prompt": f"Keep {n} ."})
        for n in (1, 2, 4)
    }
    scores = bot.compare(recipes, subject="compaction")
    assert rows(scores.leaderboard, "recipe", "held", "facts") == [
        ("keep4", 16, 16),
        ("keep2", 8, 16),
        ("keep1", 4, 16),
    ]
    assert scores.verdict.causes == (("never written", 8),)

    chat = bot.conversation("day-1")
    trials = {name: chat.compact(recipe=recipe) for name, recipe in recipes.items()}
    fates = chat.survival(bot.probes(), trials=trials, judge="openai/scripted")
    assert list(fates["keep2"]) == ["in the summary"] * 2 + ["gone"] * 2 + ["in a message"] * 2


def test_the_command_estimates_and_then_answers_in_a_sentence(lab, server, keeping):
    server.play(all_in_one())
    daily(lab.add_bot("bo"), *([f"Locker {day}{n} is full" for n in range(6)] for day in (1, 2, 3)))
    for name, recipe in keeping(1, 6).items():
        recipe.save(lab.home / "recipes" / f"{name}.toml")
    model = ("--model", "openai/scripted", "--api-base", server.url)
    done = run(lab.home, "compare", "--bot", "bo", "--recipe", "keep1", "keep6", *model)
    assert done.stdout.startswith("keep6 is better than keep1") and "calls" in done.stderr


def test_changes_have_their_reasons_and_a_backfill_keeps_its_recipe_and_edits(bot, server, keeping):
    server.play(edits({"op": "add", "text": "Has lockers", "reason": "said often"}), edits())
    replay = bot.replay(keeping(1), apply=True)
    assert rows(replay.changes, "reason") == [("said often",)]
    (backfill,) = bot.dreams()
    assert (backfill.recipe.name, backfill.recipe.prompt) == ("keep1", "Keep 1 .")
    assert [edit.reason for edit in backfill.edits] == ["said often"]


def test_of_a_long_history_the_judge_sees_the_short_message_that_supports_an_entry(bot, server):
    pasted = [f"Log {n}: teal header, teal footer, code blocks fail. " * 30 for n in range(200)]
    daily(bot, None, None, None, None, [*pasted[:100], "Code blocks teal", *pasted[100:]])
    judge = {"judge": "openai/scripted", "api_base": server.url}
    assert list(bot.score(["Code blocks teal"], [], **judge).truth["finding"]) == ["supported"]
    assert len(server.heard) < 20_000


def test_one_more_probe_is_not_said_to_settle_a_wide_interval(lab, server, keeping):
    facts = ["I keep bees", "Sam likes rye", "We sail often", "Rent is due"]
    bot = daily(lab.add_bot("few", **server.model), *facts)

    def forgetful(request):
        return edits() if "Keep 1" in text_of(request) and day_read(request) > 2 else dream(request)

    server.play(all_in_one(dream=forgetful))
    verdict = bot.compare(keeping(1, 2)).verdict
    assert verdict.low < -0.2 and verdict.more_probes >= len(facts)
