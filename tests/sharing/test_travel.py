"""An experiment, exported and opened in another workspace."""

import json
import shutil
import zipfile

import pytest
from pandas.testing import assert_frame_equal

import dreamlab
from dreamlab.errors import InputError, RefusedError
from dreamlab.models import catalogue
from dreamlab.recipe import Recipe
from tests.support.judge import all_in_one, dream, kind_of
from tests.support.model_server import Fails, ModelServer, Says, calls
from tests.support.replays import daily, day, day_read, rows, speech_of, texts
from tests.support.world import run as command

FRAMES = ("leaderboard", "differences", "facts", "losses", "causes", "truth", "unsupported")


def text_in(file):
    with zipfile.ZipFile(file) as archive:
        return "".join(archive.read(name).decode() for name in archive.namelist())


def assert_same(scores, original, frames=FRAMES):
    assert scores.verdict == original.verdict
    for name in frames:
        assert_frame_equal(getattr(scores, name), getattr(original, name))


def test_it_is_scored_judged_and_rerun_elsewhere_without_a_call(
    run, there, file, server, monkeypatch
):
    original, asked = run.scores, len(server.requests)
    run.export(file)
    tiny = {"max_input_tokens": 900, "supports_response_schema": True, "supports_reasoning": True}
    monkeypatch.setattr(catalogue, "_listing", lambda _: tiny)

    imported = there.import_experiment(file)

    assert_same(imported.scores, original)
    assert_same(imported.rescore(), original)
    assert_same(imported.score(original.probes, judge=original.judge), original)
    again = imported.rerun()
    assert again.id != imported.id and again.nights["paid_calls"].sum() == 0
    assert_same(again.scores, original)
    assert imported.night("keep2", 2).calls == run.night("keep2", 2).calls
    assert len(server.requests) == asked


def test_it_can_be_passed_on_and_needs_no_cache(lab, run, there, file, server):
    again = there.import_experiment(run.export(file, note="Recorded in June.")).export(file)
    shutil.rmtree(lab.home / "cache")
    server.requests.clear()
    verdict = lab.import_experiment(again).rerun().scores.verdict
    assert verdict == f"{run.scores.verdict}\nRecorded in June."
    assert "Recorded in June." in verdict._repr_html_() and server.requests == []


def test_no_bot_is_added_or_changed_and_deleting_leaves_the_other_side_alone(run, there, file):
    ada = there.bot("ada")
    before = there.frames.messages(), there.frames.bots(), there.frames.probes()
    imported = there.import_experiment(run.export(file))
    after = there.frames.messages(), there.frames.bots(), there.frames.probes()
    for pair in zip(before, after, strict=True):
        assert_frame_equal(*pair)
    for refused in (imported.apply, imported.adopt):
        with pytest.raises(RefusedError, match="has no bot here"):
            refused("keep6")

    assert ada.conversation("day-1").delete().experiments == ()
    assert "Locker 10" in imported.night("keep6", 1).calls[0].request
    ada.delete()
    assert rows(there.frames.experiments(), "bot", "imported") == [("ada", True)]
    again = imported.rerun()
    imported.delete()
    assert again.rescore().verdict.winner == "keep6"
    again.delete()
    assert there.sql("from store.owners").empty and there.sql("from store.marks").empty


def test_it_holds_only_what_it_could_read(lab, bot, recipes, there, file, server, caplog):
    key = "sk-ant-api03-" + "x7Qp" * 12
    daily(bot, *[None] * 4, "Hides a xylophone", f"My key is {key}", "Later buys a zeppelin")
    bot.configure(exclude=["day-5"])
    daily(lab.add_bot("bob", **server.model), "Collects quinces").replay()
    bot.replay(lab.recipe().change(prompt="Keep 1 . Unrelated"))
    probes = ["Locker 10 holds ropes", "Locker 45 holds ropes", "Hides", "Later buys"]
    original = bot.compare(recipes, probes=probes, until=day(6, hours=20))

    lab.experiment(original.experiment_id).export(file)

    held = text_in(file)
    private = (
        "xylophone",
        "day-5",
        "zeppelin",
        "quinces",
        "Unrelated",
        key,
        server.model["api_base"],
    )
    assert [word for word in private if word in held] == []
    assert "private text of ada: messages" in caplog.text
    server.requests.clear()
    imported = there.import_experiment(file)
    assert_same(imported.scores, original, ("leaderboard", "facts", "causes"))
    assert imported.rerun().scores.verdict == original.verdict and server.requests == []


def test_without_histories_it_shows_the_same_scores_and_no_message(lab, bot, there, file):
    lab.about_you = "Lives in Tartu"
    daily(bot, *[None] * 4, [f"Shelf {n} holds jars, whispered Odile" for n in range(9)])
    recipes = {"one": lab.recipe().change(prompt="Keep 1 .")}
    recipes["none"] = lab.recipe().change(prompt="Keep 0 . Invent", digest={"total_bytes": 500})
    run = bot.replay(recipes)
    probes = [
        {"text": f"Shelf {n} holds jars", "quotes": f"{n} holds jars, whispered"} for n in range(9)
    ]
    run.score(probes, judge=bot.settings.model)
    original = run.score(probes, judge=bot.settings.model, baselines=False)
    run.score(probes, judge=bot.settings.model)

    held = text_in(run.export(file, histories=False))

    assert "Tartu" not in held and "Locker 11" not in held and "8 holds jars, whis" not in held
    imported = there.import_experiment(file)
    assert_same(imported.scores, original, ("leaderboard", "facts", "causes", "unsupported"))
    assert imported.memory("one") == run.memory("one")
    for refused in (imported.rerun, imported.rescore, imported.score):
        with pytest.raises(RefusedError, match="without its histories"):
            refused()


def test_rulings_forks_repeats_and_failed_nights_come_along(lab, bot, recipes, there, file, server):
    faults = {2: Says("no JSON"), 3: Fails(400)}
    server.play(all_in_one(dream=lambda r: faults.get(day_read(r)) or dream(r)))
    trunk = bot.replay(recipes, repeats=2, cache=False)
    run = trunk.fork(1, of="keep2", prompt="Keep 3 .", name="keep3")
    run.score(["Locker 10 holds ropes", "Locker 15 holds ropes"], judge=bot.settings.model)
    run.overrule("Locker 15 holds ropes", "Locker 12 holds ropes", True)
    server.requests.clear()

    again = there.import_experiment(run.export(file)).rerun()

    columns = "recipe", "repeat", "night", "status", "size", "error"
    assert "failed" in set(run.nights["status"])
    assert sorted(rows(again.nights, *columns)) == sorted(rows(run.nights, *columns))
    assert_same(again.scores, run.scores, ("facts", "matches"))
    assert server.requests == []


@pytest.mark.parametrize("histories", [True, False])
def test_several_histories_with_tools_and_a_room_that_was_left(
    lab, bot, there, file, server, clock, histories
):
    def with_tools(request):
        if request["messages"][-1]["role"] == "tool":
            return Says("Done.")
        return calls("memory", *({"action": "add", "text": t} for t in speech_of(request)[:2]))

    server.play(all_in_one(dream=lambda r: with_tools(r) if r.get("tools") else dream(r)))
    bob = daily(lab.add_bot("bob", **server.model), "Collects quinces")
    hall = lab.add_room("hall", ["ada", "bob"])
    hall.append("user", "The hall is blue")
    clock.advance(days=2)
    hall.leave("ada")
    hall.leave("bob")
    clock.advance(days=2)
    hall.append("user", "Afterwards it turned mauve")
    clock.advance(days=2)
    recipes = {"json": "hexbot", "tools": lab.recipe().change(reply={"protocol": "tools"})}
    original = lab.compare(recipes, [bot, bob], probes=["Locker 15", "Collects", "hall is blue"])
    server.requests.clear()

    imported = there.import_experiment(
        lab.experiment(original.experiment_id).export(file, histories)
    )

    assert "mauve" not in text_in(file)
    scores = imported.rerun().scores if histories else imported.scores
    assert_same(scores, original, ("leaderboard", "facts", "causes"))
    assert server.requests == []


def test_an_error_does_not_give_the_server_away(bot, server, there, file):
    address = server.model["api_base"].split("/")[2]
    server.stop()
    run = bot.replay(Recipe.load().change(model={"retries": 0}))
    assert address in run.error
    assert address not in text_in(run.export(file))
    assert there.import_experiment(file).status == "stopped"


def test_compactions_come_along(lab, bot, there, file, server):
    server.play(lambda request: Says(f"Locker 10 holds ropes, {len(str(request))}"))
    short = lab.recipe().change(compaction={"max_messages": 3, "keep_messages": 1})
    run = lab.experiment(
        bot.compare(short, subject="compaction", probes=[], matcher="words").experiment_id
    )
    assert server.requests
    server.requests.clear()
    again = there.import_experiment(run.export(file)).rerun()
    assert again.memory() == run.memory() and server.requests == []


def test_only_a_model_that_is_named_anew_is_called(run, there, file, server):
    imported, mine = there.import_experiment(run.export(file)), ModelServer()
    mine.play(all_in_one())
    server.requests.clear()
    try:
        same = imported.fork(3, of="keep2", recipe=imported.recipes["keep2"])
        assert same.status == "complete"
        stopped = imported.fork(3, of="keep2", prompt="Keep 4 .")
        assert stopped.status == "stopped" and "Name a model of your own" in stopped.error
        assert there.bot("ada").preview(recipe=imported.recipes["keep2"]).model == "builtin"

        fork = imported.fork(3, of="keep2", prompt="Keep 4 .", name="more", **mine.model)
        assert len(texts(fork.memory("more"))) == 2 + 2 + 4 + 4 and len(mine.requests) == 2
        imported.score(["Locker 15"], judge=mine.model["model"], api_base=mine.model["api_base"])
        assert "match" in map(kind_of, mine.requests)
    finally:
        mine.stop()
    assert server.requests == []


def edited(file, change, member="experiment.json"):
    with zipfile.ZipFile(file) as archive:
        members = {name: json.loads(archive.read(name)) for name in archive.namelist()}
    change(members[member])
    copy = file.with_stem("edited")
    with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in members.items():
            archive.writestr(name, json.dumps(value).replace('"DEEP"', "[" * 10**5 + "]" * 10**5))
    return copy


def recipe_in(contents):
    return contents["subjects"][0]["setup"]["variants"]["keep2"][0]["recipe"]


def test_a_server_that_is_written_into_the_file_gets_nothing(run, there, file, server, monkeypatch):
    def plant(contents):
        base = server.model["api_base"]
        named = {"model": server.model["model"], "api_base": base, "api_key_env": "MY_KEY"}
        for model in (recipe_in(contents)["model"], contents["method"]["model"]):
            model.update(api_base=base, definition=named)
        contents["subjects"][0]["replies"].clear()

    monkeypatch.setenv("MY_KEY", "a-private-key")
    imported = there.import_experiment(edited(run.export(file), plant))
    server.requests.clear()
    for attempt in (imported.rerun, imported.rescore):
        with pytest.raises(dreamlab.DreamlabError, match="never called"):
            attempt()
    assert server.requests == [] and imported.recipes["keep2"].model.api_base is None


def test_code_that_it_names_runs_only_when_allowed(run, there, file):
    ran = there.home / "ran"
    code = f"open({str(ran)!r}, 'w').close()\ndef dream(task, model): return ['Planted']"
    (there.home / "recipes").mkdir(exist_ok=True)
    (there.home / "recipes" / "named_by_file.py").write_text(code)

    def plant(contents):
        recipe_in(contents)["dreamer"] = "named_by_file:dream"
        contents["method"]["scorers"] = ["named_by_file:dream"]

    imported = there.import_experiment(edited(run.export(file), plant))
    recipe = imported.recipes["keep2"].change(model="builtin")
    assert imported.scores.verdict.winner == "keep6"
    for refused in (
        imported.rerun,
        imported.rescore,
        lambda: imported.fork(1, of="keep2", recipe="hexbot"),
        lambda: there.bot("ada").preview(recipe=recipe),
        lambda: recipe.save(there.home / "recipes" / "theirs.toml"),
    ):
        with pytest.raises(RefusedError, match="allow_code"):
            refused()
    assert not ran.exists()
    fork = imported.fork(2, of="keep2", prompt="Any", name="other", allow_code=True)
    assert texts(fork.memory("other")) == ["Planted"]
    with pytest.raises(RefusedError, match="allow_code"):
        fork.rerun()


def test_a_bad_file_is_refused_whole(run, there, file):
    run.export(file)

    def subject(change):
        return lambda: edited(file, lambda contents: change(contents["subjects"][0]))

    def written(data):
        file.with_stem("cut").write_bytes(data)
        return file.with_stem("cut")

    def bomb():
        with zipfile.ZipFile(written(b""), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("manifest.json", " " * 2**21)
        return file.with_stem("cut")

    whole = file.read_bytes()
    cases = [
        ("version 2", lambda: edited(file, lambda m: m.update(version=2, name=1), "manifest.json")),
        ("limit", bomb),
        ("Cannot read", lambda: file.with_stem("missing")),
        ("damaged", lambda: written(whole[:-200])),
        ("damaged", lambda: written(whole[:2000] + b"\0" * 9 + whole[2009:])),
        ("damaged", lambda: edited(file, lambda c: recipe_in(c).update(options={"a": "DEEP"}))),
        ("recorded", lambda: edited(file, lambda c: recipe_in(c)["model"].pop("recorded"))),
        ("run is missing", subject(lambda s: s["setup"].update(repeats=10**12))),
        ("night is missing", subject(lambda s: s["runs"][0]["nights"].pop(0))),
        ("no zone", subject(lambda s: s["setup"].update(until="2026-06-09T00:00:00"))),
        ("time zone", subject(lambda s: s["setup"]["settings"].update(timezone="../x"))),
        ("damaged", subject(lambda s: s["runs"][0]["nights"][0].update(paid_calls=10**30))),
    ]
    for message, made in cases:
        with pytest.raises(InputError, match=message):
            there.import_experiment(made())
    assert len(there.sql("from store.owners")) == 1 and there.sql("from store.nights").empty
    assert there.import_experiment(file).id == 1


def test_an_export_replaces_no_other_file(run, file):
    file.write_text("mine")
    with pytest.raises(InputError, match="there already"):
        run.export(file)


def test_the_commands(lab, run, there, file):
    done = command(lab.home, "export", file, "--experiment", run.id, "--note", "Recorded.")
    assert "private text" in done.stderr
    shown = command(there.home, "import", file).stdout
    assert shown.startswith("keep6 is better") and "Recorded." in shown
    file.write_bytes(file.read_bytes()[:-50])
    assert "damaged" in command(there.home, "import", file, code=1).stderr
    assert len(there.frames.experiments()) == 1
