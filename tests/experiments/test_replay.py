"""What a replay reads, what it stores, and what it leaves alone."""

import pytest

from dreamlab.errors import InputError, NotFoundError, RefusedError
from tests.support.model_server import Fails, Says, digest_of, edits, text_of
from tests.support.replays import FACTS, daily, day, echo, echo_but, rows, speech_of, texts
from tests.support.turns import talk
from tests.support.world import NOON, tell

LIVE_VIEWS = ("bots", "entries", "versions", "dreams", "messages", "proposals", "notes")
HOSTILE = "<img src=x onerror=alert(1)>'\"; drop table nights; {{ 7*7 }} \x1b[2J../%s"


@pytest.fixture(autouse=True)
def _echoing(server):
    server.play(echo)


def test_only_nights_with_something_to_read_are_dreamt_and_stored(lab, bot):
    run = daily(bot, FACTS[0], None, None, FACTS[1]).replay()
    stored = lab.experiment(run.id)
    assert rows(stored.nights, "night", "dreamt_at", "entries", "paid_calls") == [
        (1, day(2, hours=-9), 1, 1),
        (2, day(5, hours=-9), 2, 1),
    ]
    assert rows(stored.changes, "night", "change") == [(1, "added"), (2, "added")]
    assert [texts(stored.memory(night=n)) for n in (0, 1, None)] == [[], FACTS[:1], FACTS[:2]]
    assert rows(lab.sql("from experiments"), "status", "nights") == [("complete", 2)]


def test_todays_speech_is_dreamt_of_although_its_slot_is_yet_to_come(bot):
    tell(bot, FACTS[0])
    assert texts(bot.replay().memory()) == FACTS[:1]


def test_the_live_bot_is_untouched_and_keeps_its_old_notes(lab, bot, server, clock):
    daily(bot, *FACTS)
    clock.now = day(2)
    bot.dream()
    bot.note("Oiled the hinges")
    bot.job().add("Prefers rye")
    bot.memory.add("Written by hand")
    clock.now = day(90)

    def live():
        return {
            view: lab.sql(f"from {view} order by all").to_csv() for view in LIVE_VIEWS
        }, bot.status()

    before = live()
    bot.replay(["hexbot", "wyn360"]).score(FACTS)
    assert "Oiled the hinges" in server.heard and "Written by hand" not in server.heard
    assert live() == before and all(before[0].values())


def test_from_a_version_it_goes_on_where_that_versions_dream_had_stopped(bot, server, clock):
    daily(bot, *FACTS)
    clock.now = day(2)
    bot.job().add("Prefers rye")
    clock.now = day(3, hours=-9)
    bot.dream()
    clock.now = NOON
    server.requests.clear()
    run = bot.replay(version=1)
    assert texts(run.memory(night=0)) == FACTS[:2] and texts(run.memory()) == FACTS
    assert list(map(speech_of, server.requests)) == [FACTS[2:3], FACTS[3:]]
    assert "Prefers rye" not in server.heard


def test_since_and_until_bound_the_history(bot):
    run = daily(bot, *FACTS).replay(since="2026-06-02", until="2026-06-04")
    assert texts(run.memory()) == FACTS[1:3]


def test_since_all_is_the_same_as_no_since(lab, bot):
    for hour in (0, 1, 2, 30):
        tell(bot, f"Hour {hour}", at=day(1, hours=hour))
    times = [list(bot.replay("wyn360", since=x).nights["dreamt_at"]) for x in (None, "all")]
    assert times[0] == times[1] == [day(1, hours=30, milliseconds=1)]


def test_each_cap_is_an_arm_and_a_night_that_cannot_fit_fails_alone(bot):
    run = daily(bot, *FACTS[:2]).replay(memory_cap=[30, 2200])
    assert texts(run.memory(cap=30)) == FACTS[:1] and texts(run.memory(cap=2200)) == FACTS[:2]
    assert run.status == "complete" and "30" in run.night("hexbot", 2, cap=30).error
    with pytest.raises(InputError, match="Say which cap"):
        run.memory()


def test_a_drastic_dream_is_applied_and_flagged(bot, server):
    daily(bot, [f"Fact number {n}" for n in range(6)], "Forget it")
    server.play(echo_but({2: edits({"op": "remove", "ids": ["e1", "e2", "e3", "e4", "e5"]})}))
    assert rows(bot.replay().nights, "status", "entries") == [("complete", 6), ("flagged", 1)]


def test_recipes_compact_an_imported_conversation_only_when_asked(lab, bot, server):
    tell(bot, *talk(52))
    server.play(lambda r: Says("The gist.") if "previous_summary" in text_of(r) else edits())
    assert list(bot.replay().nights["calls"]) == [1]
    assert list(bot.replay(recompact=True).nights["calls"]) == [2]
    assert "The gist." in str(digest_of(server.requests[-1]))


def test_two_memories_are_compared_as_they_stood_at_one_time(lab, bot):
    weekly = lab.recipe().change(trigger={"cron": "0 3 * * 4"})
    run = daily(bot, *FACTS).replay({"daily": "hexbot", "weekly": weekly})
    assert [len(run.diff("daily", "weekly", n).changes) for n in (0, 2, 3, 4, None)] == [
        0,
        2,
        0,
        1,
        0,
    ]


@pytest.mark.parametrize("recipe", ["hexbot", "wyn360"])
def test_an_empty_history_has_no_nights_and_still_scores(bot, recipe):
    run = bot.replay(recipe)
    scores = run.score(["canoe"])
    assert run.nights.empty and run.changes.empty and not run.memory().entries
    assert scores.nights.empty and scores.facts.empty and scores.unsupported.empty
    assert set(scores.leaderboard["recall"]) == {0} and "0% (0/1)" in repr(scores)
    assert "No dream came due" in run._repr_html_() and bot.estimate_replay(recipe).nights == 0
    assert "no probe to score by" in repr(run.score())


def test_names_stay_text(lab, bot):
    run = daily(bot, FACTS[0]).replay({HOSTILE: "hexbot"}, name=HOSTILE)
    scores = lab.experiment(run.id).score([{"name": HOSTILE, "text": "oolong"}])
    assert set(run.nights["recipe"]) == {HOSTILE} and HOSTILE in set(scores.facts["probe"])
    for page in (run._repr_html_(), scores._repr_html_()):
        assert "<img" not in page and "{{ 7*7 }}" in page
    assert "\x1b[2J" not in repr(scores) + repr(run) + repr(scores.verdict)
    assert (lab.home / "recipes" / f"{run.adopt()}.toml").is_file()


@pytest.mark.parametrize(
    ("recipes", "options", "message"),
    [
        (["hexbot", "hexbot"], {}, "same name"),
        ({" ": "hexbot"}, {}, "Name each"),
        ({"(builtin)": "hexbot"}, {}, "baseline"),
        (None, {"repeats": 0}, "repeats"),
        (None, {"repeats": 20_000}, "limit"),
        (None, {"memory_cap": "2200"}, "memory_cap"),
        (None, {"version": "1"}, "version"),
        (None, {"max_calls": -1}, "0 or more"),
        (None, {"max_cost": float("nan")}, "0 or more"),
        (None, {"max_cost": 1}, "No price is known"),
        (None, {"since": "2026-06-03", "until": "2026-06-02"}, "earlier start"),
        (None, {"repeat": 2}, "repeats"),
        (["hexbot", "wyn360"], {"apply": True}, "one recipe"),
        (None, {"apply": True, "memory_cap": 5000}, "Raise that cap"),
    ],
)
def test_a_bad_argument_is_refused_before_anything_runs(lab, bot, recipes, options, message):
    with pytest.raises((InputError, TypeError), match=message):
        bot.replay(recipes, **options)
    assert lab.sql("from experiments").empty


def test_asking_for_what_a_replay_lacks_names_what_it_has(bot):
    run = daily(bot, FACTS[0]).replay()
    for night in (0, 2, "1", 1.5):
        with pytest.raises(NotFoundError, match="hexbot has 1"):
            run.night("hexbot", night)
    with pytest.raises(NotFoundError, match="Did you mean 'hexbot'"):
        run.memory("hexbo")


def test_a_job_may_not_replay(bot):
    with bot.job(), pytest.raises(RefusedError):
        bot.replay()


def test_a_winner_becomes_the_bots_recipe_without_replacing_another(lab, bot):
    shipped = lab.recipe("wyn360")
    (lab.home / "recipes" / "wyn360.toml").unlink(missing_ok=True)
    name = bot.replay({"wyn360": shipped.change(prompt="Be brisk.")}).adopt()
    assert bot.settings.recipe == name and lab.recipe(name).prompt == "Be brisk."
    assert lab.recipe("wyn360") == shipped and bot.settings.model == "openai/scripted"


def holding(lab, text):
    return [f.name for f in lab.home.rglob("*") if f.is_file() and text.encode() in f.read_bytes()]


def test_deleting_a_bot_takes_its_experiments_rulings_and_replies(lab, bot, server):
    other = daily(lab.add_bot("bob", recipe="hexbot", **server.model), FACTS[3])
    run = lab.replay(bots=[daily(bot, *FACTS[:2]), other])
    run.overrule("boat", FACTS[1], True, bot="ada")
    assert any(name.endswith(".jsonl") for name in holding(lab, "canoe"))
    bot.delete()
    assert holding(lab, "canoe") == [] and set(lab.sql("from nights")["bot"]) == {"bob"}
    with lab._runtime.store.read() as db:
        assert db.rows("from store.rulings") == []
    assert list(lab.experiment(run.id).score(["hens"], baselines=False).leaderboard["held"]) == [1]
    assert other.estimate_replay().calls == 0


def test_a_bot_that_is_deleted_during_its_replay_leaves_nothing(lab, bot):
    def delete_once(_step):
        if lab.bots():
            bot.delete()

    daily(bot, *FACTS).replay(progress=delete_once)
    assert holding(lab, "canoe") == [] and not list((lab.home / "cache").glob("*"))


def test_deleting_a_conversation_takes_it_out_of_stored_requests(lab, bot, server):
    server.play(edits(), Fails(400), edits())
    run = daily(bot, *FACTS).replay()
    bot.conversation("day-2").delete()
    stored = lab.experiment(run.id)
    requests = [stored.night("hexbot", n).calls[0].request for n in range(1, 6)]
    assert "canoe" not in "".join(requests) and "oolong" in requests[0] and "hens" in requests[4]
    assert rows(stored.score(["canoe"], baselines=False).losses, "cause") == [("never said",)]


def test_deleting_an_experiment_keeps_its_replies(lab, bot):
    run = daily(bot, *FACTS).replay()
    run.delete()
    assert lab.sql("from nights").empty and bot.estimate_replay().calls == 0
    with pytest.raises(NotFoundError):
        lab.experiment(run.id)
