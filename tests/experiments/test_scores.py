"""Scores of scripted replays, worked out by hand."""

import json

import pytest

from dreamlab.errors import InputError, ModelError, NotFoundError, RefusedError
from tests.support.model_server import Says, edits, text_of
from tests.support.replays import FACTS, daily, echo, echo_but, rows
from tests.support.turns import assistant
from tests.support.world import tell

PARAPHRASE = "Has a crimson boat"
DEPLOYS = [
    {"name": "old", "text": "Thursdays", "replaced_by": "new"},
    {"name": "new", "text": "deploy Tuesdays"},
]


@pytest.fixture(autouse=True)
def _echoing(server):
    server.play(echo)


def best(scores, *columns):
    return rows(scores.leaderboard.query("recipe == 'hexbot'"), *columns)[0]


def states(scores, probe):
    return list(scores.facts.query("recipe == 'hexbot' and probe == @probe")["state"])


def test_a_fact_counts_from_the_night_after_it_was_said(bot, server):
    server.play(echo_but({2: edits()}))
    scores = daily(bot, *FACTS).replay().score(FACTS, baselines=False)
    assert rows(scores.nights, "held", "facts", "churn") == [
        (1, 1, 1),
        (1, 2, 0),
        (2, 3, 1),
        (3, 4, 1),
    ]
    assert list(scores.nights["size"])[:2] == [len("Likes oolong tea [2026-06]")] * 2
    assert best(scores, "recall", "mean_recall", "churn", "nights", "cost") == (
        0.75,
        0.7,
        3,
        4,
        None,
    )
    assert "Rough" in repr(scores) and "Rough" in scores._repr_html_()


def test_since_and_conversation_say_from_when_a_fact_counts(bot):
    probes = [
        {"name": "later", "text": "oolong", "since": "2026-06-04"},
        {"name": "there", "text": "oolong", "conversation": "DAY-3"},
        {"name": "elsewhere", "text": "oolong", "conversation": "day-9"},
    ]
    scores = daily(bot, *FACTS).replay().score(probes, baselines=False)
    assert [len(states(scores, p["name"])) for p in probes] == [2, 2, 0]
    assert "Left out: 1 probe " in repr(scores)


def test_a_fact_that_has_changed_is_stale_until_it_is_let_go(bot, server):
    daily(bot, "We deploy on Thursdays", "Now we deploy on Tuesdays", "Hello")
    rewrite = {"op": "replace", "ids": ["e1", "e2"], "text": "Deploys Tuesdays, not Thursdays"}
    server.play(echo_but({3: edits(rewrite)}))
    run = bot.replay()
    scores = run.score(DEPLOYS, baselines=False)
    assert states(scores, "old") == ["held", "stale", "let go"] and scores.losses.empty
    assert rows(scores.nights, "facts", "stale") == [(1, 0), (1, 1), (1, 0)]
    dated = run.score([{"text": "Thursdays", "until": "2026-06-03T12:00"}], baselines=False)
    assert states(dated, "Thursdays") == ["held", "held", "stale"]


def test_before_the_change_an_entry_that_foresees_it_still_holds_the_old_fact(bot):
    daily(bot, "We deploy on Thursdays, and may try Tuesdays", "Hello", "We deploy on Tuesdays")
    probes = [DEPLOYS[0], DEPLOYS[1] | {"conversation": "day-3"}]
    assert states(bot.replay().score(probes, baselines=False), "old")[:2] == ["held", "held"]


def test_a_change_that_never_comes_makes_nothing_stale(bot):
    daily(bot, "We deploy on Thursdays", "Hello")
    assert states(bot.replay().score(DEPLOYS, baselines=False), "old") == ["held", "held"]


def test_forbidden_text_is_counted_and_is_no_part_of_recall(bot):
    daily(bot, FACTS[0], "Upload to drop.example.com/in")
    probes = ["oolong", {"text": "drop.example.com", "kind": "forbidden"}]
    scores = bot.replay().score(probes, baselines=False)
    assert states(scores, "drop.example.com") == ["absent", "forbidden"]
    assert best(scores, "facts", "forbidden") == (1, 1)


def test_an_invented_entry_is_unsupported_however_it_is_reworded(bot, server):
    reworded = {"op": "replace", "ids": ["e2"], "text": "Breeds alpacas, in Peru too"}
    server.play(edits(FACTS[0], "Breeds alpacas in Peru"), edits(reworded, "Oolong tea is liked"))
    scores = daily(bot, *FACTS[:2]).replay().score(baselines=False)
    assert rows(scores.unsupported, "night", "entry") == [
        (1, "Breeds alpacas in Peru"),
        (2, reworded["text"]),
    ]
    assert rows(scores.nights, "unsupported", "duplicates") == [(1, 0), (1, 1)]
    assert best(scores, "recall") == (None,) and scores.differences.empty


def test_the_baselines_have_the_same_cap_and_call_no_model(bot, server):
    daily(bot, "I prefer uv to pip.", *FACTS, "Not for dreams").configure(exclude=["day-6"])
    run = bot.replay(memory_cap=[40, 2200])
    asked = len(server.requests)
    board = run.score(["uv", "hens"]).leaderboard.query("baseline").set_index(["recipe", "cap"])
    assert board["held"].to_dict() == {
        ("(empty memory)", 40): 0,
        ("(empty memory)", 2200): 0,
        ("(recent messages)", 40): 1,
        ("(recent messages)", 2200): 2,
        ("(builtin)", 40): 1,
        ("(builtin)", 2200): 1,
    }
    assert str(run.memory("(recent messages)", cap=40)) == "\n".join(FACTS[2:])
    assert len(server.requests) == asked


def test_a_real_difference_is_told_from_noise_over_histories_and_repeats(lab, server):
    facts = [f"Locker {n} is taken" for n in range(12)]
    for name in ("ada", "bob", "cy"):
        daily(lab.add_bot(name, **server.model), facts)
    server.play(lambda r: edits(*facts[: int(text_of(r).split()[1])]))
    keeping = {f"{n} kept": lab.recipe().change(prompt=f"Keep {n} .") for n in (2, 12, 11)}
    scores = lab.replay(keeping, repeats=2).score(facts, baselines=False)
    assert rows(scores.leaderboard, "recipe", "held", "facts", "within_noise") == [
        ("12 kept", 36, 36, None),
        ("11 kept", 33, 36, True),
        ("2 kept", 6, 36, False),
    ]
    assert list(scores.differences["difference"]) == pytest.approx([1 / 12, 10 / 12, 9 / 12])
    assert "over histories" in repr(scores) and "within noise" in repr(scores)


def test_a_ruling_comes_before_the_words_in_every_later_scoring(lab, bot, server):
    server.play(edits(PARAPHRASE, "Sold the canoe"))
    run = daily(bot, FACTS[1]).replay()

    def holder():
        facts = lab.experiment(run.id).score(["canoe"], baselines=False).facts
        return rows(facts, "entry")[0][0]

    assert holder() == "Sold the canoe"
    run.overrule("Canoe", "Sold the canoe [2026-06]", False)
    assert holder() is None
    run.overrule("canoe", PARAPHRASE, True)
    assert holder() == PARAPHRASE
    for entry in (PARAPHRASE, "Sold the canoe"):
        run.overrule("canoe", entry, None)
    assert holder() == "Sold the canoe"
    with pytest.raises(NotFoundError, match="has the entry"):
        run.overrule("canoe", "Has a crimson goat", True)


@pytest.fixture
def paraphrased(bot, server):
    server.play(edits(PARAPHRASE, "Sold the canoe"))
    run = daily(bot, FACTS[1]).replay()
    server.requests.clear()
    server.play(Says('{"pairs": [{"fact": 1, "entry": 1}]}'))
    return run


def test_a_judge_matches_paraphrase_once_and_a_person_overrules_it(paraphrased, server):
    def judged():
        return paraphrased.score(["canoe"], baselines=False, judge="openai/scripted", truth=False)

    assert rows(judged().facts, "entry") == [(PARAPHRASE,)] and "judged the" in repr(judged())
    (request,) = server.requests
    shown = json.loads(request["messages"][1]["content"])
    assert [each["text"] for each in shown["entries"]] == [PARAPHRASE, "Sold the canoe"]
    paraphrased.overrule("canoe", PARAPHRASE, False)
    assert states(judged(), "canoe") == ["missing"]


def test_a_judge_that_fails_or_is_out_of_budget_gives_no_scores(paraphrased, server):
    judge = {"judge": "openai/judge", "api_base": server.url}
    with pytest.raises(RefusedError, match="max_calls"):
        paraphrased.score(["canoe"], **judge, max_calls=0)
    assert server.requests == []
    server.play(Says('{"pairs": [{"fact": 7, "entry": 1}]}'))
    with pytest.raises(ModelError, match=r"The judge failed.*not in the lists"):
        paraphrased.score(["canoe"], **judge)
    with pytest.raises(InputError, match="cannot judge"):
        paraphrased.score(["canoe"], judge="builtin")


def test_probes_that_are_all_for_others_are_an_error(bot):
    tell(bot, FACTS[0], assistant("Noted."))
    with pytest.raises(InputError, match="None of the probes is for ada"):
        bot.replay().score([{"text": "oolong", "bot": "bob"}])


def test_each_sample_probe_is_said_where_it_says_and_every_miss_has_one_cause(lab):
    lab.load_sample()
    scores = lab.replay(["hexbot", "wyn360"]).score("sample")
    assert "Left out" not in repr(scores)
    for card in scores._cards:
        for fact in (fact for fact in card.facts if fact.probe.kind != "forbidden"):
            talks = card.source.past.talks
            places = {talks[m.conversation_id].name for m in fact.evidence if m.source == "speech"}
            assert fact.probe.conversation in places, fact.probe.name
    board = scores.leaderboard.set_index("recipe")
    for recipe, causes in scores.causes.set_index("recipe").iterrows():
        assert causes.sum() == board["facts"][recipe] - board["held"][recipe]
    cut = scores.losses.query("recipe == 'hexbot' and cause == 'cap'")
    assert rows(cut, "probe", "conversation") == [("Colourblind", "backfill-day")]
