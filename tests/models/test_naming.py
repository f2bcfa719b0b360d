"""Models that dreamlab.toml names, and the examples that the project gives."""

import re
from pathlib import Path

import pytest

from dreamlab import DreamError, Recipe
from dreamlab.errors import DreamlabError
from dreamlab.models.catalogue import is_listed, retirement
from dreamlab.models.naming import EXAMPLE_MODELS
from tests.support.model_server import Fails, Says, define, edits
from tests.support.world import run, tell

KEY, TEAM = "plain-looking-value", "night-shift-042"
ROOT = Path(__file__).parents[2]
# Move it on when the examples are next reviewed. The real date would fail an unchanged checkout.
EXAMPLES_REVIEWED = "2026-12-26"


@pytest.fixture
def work(lab, server, monkeypatch):
    monkeypatch.setenv("WORK_PASS", KEY)
    monkeypatch.setenv("WORK_TEAM", TEAM)
    work = {
        "model": "azure/mine",
        "api_base": server.url,
        "api_key_env": "WORK_PASS",
        "headers_env": {"X-Team": "WORK_TEAM"},
        "api_version": "2025-04-01-preview",
        "reasoning_effort": "low",
        "options": {"seed": 7},
    }
    define(lab, work=work)
    return work


@pytest.fixture
def ada(lab, work, clock):
    bot = lab.add_bot("ada")
    tell(bot, "We use uv.", name="chat")
    clock.advance(days=1)
    return bot


def as_bots_model(bot):
    bot.configure(model="work")
    return bot


def compact(bot):
    chat = bot.conversation("long")
    chat.append([{"role": role, "content": "Hm."} for role in ["user", "assistant"] * 2])
    chat.compact(model="work", max_messages=2, keep_messages=1)


USES = {
    "bot": lambda bot: as_bots_model(bot).dream(),
    "call": lambda bot: bot.preview(model="work"),
    "recipe": lambda bot: bot.dream(recipe=Recipe.load().change(model="work")),
    "replay": lambda bot: bot.replay(model="work"),
    "fork": lambda bot: bot.replay().fork(1, recipe=Recipe.load().change(model="work")),
    "compaction": compact,
    "reply": lambda bot: as_bots_model(bot).conversation("live").reply("Hi."),
    "command": lambda bot: run(bot._runtime.workspace.home, "dream", "--model", "work"),
}


@pytest.mark.parametrize("use", USES)
def test_the_name_works_wherever_a_model_is_asked_for(ada, server, use):
    USES[use](ada)
    request, (path, headers) = server.requests[-1], server.addressed[-1]
    assert path == "/openai/deployments/mine/chat/completions?api-version=2025-04-01-preview"
    assert (headers["api-key"], headers["X-Team"]) == (KEY, TEAM)
    assert (request["reasoning_effort"], request["seed"]) == ("low", 7)
    assert request["max_completion_tokens"] == 32_000


def test_the_name_works_for_a_judge(ada, server, tmp_path):
    server.play(edits("Uses uv"), Says('{"pairs": []}'))
    (probes := tmp_path / "probes.csv").write_text(
        "name,text\ninstaller,Prefers a fast installer\n"
    )
    ada.replay(**server.model).score(probes, judge="work")
    assert server.addressed[-1][1]["X-Team"] == TEAM


def test_an_adopted_recipe_leaves_the_definition_in_the_settings(lab, ada):
    name = ada.replay(model="work").adopt()
    assert (ada.settings.model, ada.settings.api_base) == ("work", None)
    assert lab.recipe(name).model == Recipe.load().model


def test_the_key_and_the_headers_are_kept_nowhere(lab, ada, server):
    server.play(edits(summary=f"You sent {KEY} for {TEAM}"))
    ada.replay(model="work")
    dream = ada.dream(model="work")
    server.play(Fails(401, f"Wrong: {KEY}, {TEAM}"))
    with pytest.raises(DreamError, match="check WORK_PASS and WORK_TEAM") as failure:
        ada.dream(model="work")
    kept = f"{failure.value}{dream.recipe.model}{lab.frames.model_calls().to_csv()}".encode()
    kept += b"".join(path.read_bytes() for path in lab.home.rglob("*") if path.is_file())
    assert b"You sent" in kept
    assert KEY.encode() not in kept and TEAM.encode() not in kept


def test_a_changed_option_misses_the_cache_and_a_changed_key_does_not(
    lab, ada, work, server, monkeypatch
):
    ada.replay(model="work")
    monkeypatch.setenv("WORK_PASS", "another-value")
    ada.replay(model="work")
    assert len(server.requests) == 1
    for change in ({"reasoning_effort": "high"}, {"options": {"seed": 8}}, {"headers_env": {}}):
        define(lab, work=work | change)
        ada.replay(model="work")
    assert len(server.requests) == 4


def test_a_logged_dream_keeps_what_the_name_stood_for(lab, ada, work):
    dream = ada.dream(model="work")
    define(lab, work=work | {"model": "azure/other"})
    logged = lab.dream(dream.id)
    assert (logged.model, logged.calls[0].model) == ("work", "azure/mine")
    assert {logged.recipe: 1} == {dream.recipe: 1}
    assert ada.dream(recipe=logged.recipe).calls[0].model == "azure/other"


def test_the_call_and_the_recipe_come_before_the_table(lab, ada, work, server):
    figures = {"api_base": f"{server.url}/unused", "temperature": 0.5, "max_tokens": 100}
    define(lab, work=work | figures)
    ada.dream(
        model="work", api_base=server.url, recipe=lab.recipe().change(model={"temperature": 0})
    )
    assert server.addressed[0][0].startswith("/openai")
    assert server.requests[0]["temperature"] == 0
    assert server.requests[0]["max_completion_tokens"] == 100


def test_ollama_behind_a_proxy_gets_the_key_on_both_requests(lab, ada, work, server):
    define(lab, work={"model": "ollama/x", "api_base": server.url, "api_key_env": "WORK_PASS"})
    ada.dream(model="work")
    assert [headers["Authorization"] for _, headers in server.addressed] == [f"Bearer {KEY}"] * 2


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"api_key_env": "NOT_SET"}, "needs NOT_SET"),
        ({"api_key_env": "sk-pasted-here"}, "names of environment variables"),
        ({"headers_env": {"X-Key": "sk-pasted-here"}}, "names of environment variables"),
        ({"api_key": "sk-pasted-here"}, "api_key_env"),
        ({"headers": {"X-Key": "sk-pasted-here"}}, "headers_env"),
        ({"options": {"extra_body": {"api_key": "sk-pasted-here"}}}, "options are logged"),
        ({"options": {"stream": True}}, "dreamlab decides"),
        ({"api_base": "localhost"}, r"\[models.work\].*must be a URL"),
        ({"model": "builtin"}, "litellm name"),
    ],
)
def test_a_faulty_table_is_explained_before_anything_is_sent(
    lab, ada, work, server, change, advice
):
    define(lab, work=work | change)
    with pytest.raises(DreamlabError, match=advice) as failure:
        ada.dream(model="work")
    assert "sk-pasted" not in str(failure.value) and not server.requests


def test_a_mistyped_name_points_to_the_right_one(lab, ada, work):
    with pytest.raises(DreamlabError, match="Did you mean 'work'"):
        ada.dream(model="wrok")
    define(lab, **{"mine-3": {"5": work}})
    with pytest.raises(DreamlabError, match="needs quotes"):
        ada.dream(model="mine-3.5")


def test_no_example_is_a_retired_model():
    folders = (
        "README.md",
        "docs/*.md",
        "notebooks/*.ipynb",
        "dreamlab/**/*.py",
        "dreamlab/*/*.toml",
    )
    text = "\n".join(path.read_text("utf-8") for each in folders for path in ROOT.glob(each))
    named = set(re.findall(r"\b(?:anthropic|openai|gemini|azure|deepseek)/[\w.-]*\w", text))
    ends = {name: retirement(Recipe.load().change(model=name).model)[0] for name in named}
    assert {name for name, end in ends.items() if end and end <= EXAMPLES_REVIEWED} == set()
    assert all(is_listed(name) for name in EXAMPLE_MODELS if not name.startswith("ollama"))
