"""Keys stay out of what is stored and shown, and nothing but the model call leaves."""

import json
import os
import subprocess
from contextlib import suppress

import pytest

from dreamlab import DreamError
from dreamlab.errors import ModelError
from tests.support.model_server import Says, calls, edits
from tests.support.wire_openai import completion
from tests.support.wire_providers import GPT, OLLAMA, ROUTED, ROUTES, dialect_of
from tests.support.wire_server import Sends, WireServer
from tests.support.world import lines, python

KEY = "plain/looking+value"

# Python's sockets may reach only the test's servers. Native code is caught by the proxy.
DREAM_WITH_EACH = """
import json, socket, sys
home, proxy_port, served = sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3])
allowed = {("127.0.0.1", port) for port in served.values()}

def watch(event, details):
    place = {"socket.connect": details[1:2], "socket.getaddrinfo": [details[:2]]}.get(event)
    if place and tuple(place[0]) not in allowed:
        print("stray", place[0][1])
        raise OSError("not one of the test's servers")

sys.addaudithook(lambda event, details: event.startswith("socket.") and watch(event, details))
import dreamlab
bot = dreamlab.Lab(home).add_bot("ada")
bot.conversation("talk").append("user", "We use uv.")
for model, port in served.items():
    print(bot.preview(model=model, api_base=f"http://127.0.0.1:{port}").summary)
try:  # Shows that the watch works.
    socket.create_connection(("127.0.0.1", proxy_port))
except OSError:
    pass
"""


def test_litellm_asks_nothing_of_any_other_server(tmp_path):
    servers = {model: WireServer(dialect_of(model)) for model in [*ROUTES, "openai/llama-3-8b"]}
    # Where a server reports no usage, litellm counts the tokens itself.
    uncounted = completion({"content": edits().content}) | {"usage": None}
    servers["openai/llama-3-8b"].play(Sends(200, uncounted))
    servers[OLLAMA].play(Sends(200, {"message": uncounted["choices"][0]["message"]}))
    proxy = WireServer(None)
    ours = ("litellm_", "tiktoken_", "hf_")
    environment = {
        name: value
        for name, value in os.environ.items()
        if not (name.lower().startswith(ours) or name.lower().endswith("_proxy"))
    }
    environment |= {"http_proxy": proxy.url, "https_proxy": proxy.url, "no_proxy": "127.0.0.1"}
    environment["HF_ENDPOINT"] = proxy.url
    ports = json.dumps({model: server.server_port for model, server in servers.items()})
    arguments = tmp_path / "lab", proxy.server_port, ports
    try:
        with python(DREAM_WITH_EACH, *arguments, env=environment, stdout=subprocess.PIPE) as child:
            printed = child.communicate()[0].decode().split()
    finally:
        for server in (proxy, *servers.values()):
            server.stop()
    assert printed == ["Tidied."] * len(servers) + ["stray", str(proxy.server_port)]
    assert proxy.paths == []
    asked = [path for server in servers.values() for path in server.paths]
    assert len(asked) == len(servers) + asked.count("/api/show") == len(servers) + 1


@pytest.mark.parametrize("model", ROUTES)
def test_an_echoed_key_is_stored_and_shown_nowhere(meet, lab, model, monkeypatch, capfd, caplog):
    monkeypatch.setenv(f"{model.partition('/')[0].removesuffix('_chat').upper()}_API_KEY", KEY)
    bot, server, recipe = meet(model, Says(""))
    spelled = f"{KEY} {KEY.replace('/', '%2F').replace('+', '%2B')}"
    refusal = json.dumps({"error": {"message": f"Wrong: {spelled}"}})
    tool_call = calls("memory", {"action": "add", "text": f"Sent {KEY}", "reason": KEY})
    thinking = {"content": None, "tool_calls": tool_call.tool_calls, "reasoning": KEY}
    echoes = [
        [Sends(401, refusal)],
        [Sends(500, refusal.replace("/", r"\/"))],
        [Sends(200, f"<p>{KEY}</p>")],
        [Sends(200, completion({"refusal": KEY}))],
        [Sends(200, completion(thinking)), Says(f"Done with {KEY}")],
        [calls(KEY, {}), tool_call, Says(f"Done with {KEY}")],
        [edits(f"Sent {KEY}", summary=KEY)],
    ]
    shown = []
    for steps in echoes:
        for protocol in ("json", "tools"):
            server.play(*steps)
            asked = recipe.change(reply={"protocol": protocol, "repairs": 1})
            try:
                shown.append(bot.dream(recipe=asked, progress=shown.append)._repr_html_())
            except DreamError as error:
                shown.append(str(error))
    server.play(*echoes[-2])
    with suppress(ModelError):
        shown.append(bot.conversation("support").reply("Hi."))

    tables = lab.sql("show tables").name
    shown += (lab.sql(f'select * from "{table}"').to_csv() for table in tables)
    everything = "\n".join([*shown, *capfd.readouterr(), caplog.text])
    assert "Wrong: [masked] [masked]" in everything
    assert "Sent [masked]" in lab.frames.model_calls().to_csv()
    assert "looking" not in everything


def test_an_ordinary_word_in_a_variable_is_not_masked(meet, monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.null")
    bot, _, _ = meet(GPT, edits("Uses postgres and keyring.null"))
    bot.dream()
    assert lines(bot) == ["Uses postgres and keyring.null [2026-06]"]


@pytest.mark.parametrize("model", [GPT, ROUTED])
@pytest.mark.parametrize("value", [f"{KEY}\r", f" {KEY}\n", ""])
def test_a_key_with_a_line_end_or_a_blank_one_still_connects(meet, monkeypatch, model, value):
    monkeypatch.setenv(f"{model.partition('/')[0].upper()}_API_KEY", value)
    bot, _, recipe = meet(model, edits())
    assert bot.dream(recipe=recipe).status == "complete"
