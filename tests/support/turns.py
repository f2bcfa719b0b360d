"""OpenAI-style messages for live conversations, and what providers demand of them."""

import json
import re


def user(text, **fields):
    return {"role": "user", "content": text, **fields}


def assistant(text, **fields):
    return {"role": "assistant", "content": text, **fields}


def calling(*ids, name="search", arguments="{}", text=None):
    function = {"name": name, "arguments": arguments}
    return assistant(text, tool_calls=[{"id": each, "function": function} for each in ids])


def result(call_id, text="found"):
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def talk(count, first=1):
    """Numbered messages in turns, of which the last is the assistant's."""
    last = first + count - 1
    return [
        (user if (last - number) % 2 else assistant)(f"Message {number} is about topic{number}.")
        for number in range(first, last + 1)
    ]


def contents(turns):
    return [turn["content"] for turn in turns]


def use_recipe(lab, bot, base="hexbot", **changes):
    lab.recipe(base).change(**changes).save(lab.home / "recipes" / "changed.toml")
    bot.configure(recipe="changed")


def assert_acceptable(messages):
    """The strictest of OpenAI's and Anthropic's rules."""
    roles = [message["role"] for message in messages]
    turns = messages[roles.count("system") :]
    assert all(turn["role"] in ("user", "assistant", "tool") for turn in turns)
    assert not turns or turns[0]["role"] == "user"
    awaited, seen = [], set()
    for turn in turns:
        assert turn.get("content") or turn.get("tool_calls")
        if turn["role"] == "tool":
            assert awaited, "a result without a call"
            assert turn["tool_call_id"] == awaited.pop(0)
            continue
        assert not awaited, "a call without a result"
        for call in turn.get("tool_calls", ()):
            assert call["id"] and call["id"] not in seen
            assert re.fullmatch(r"[A-Za-z0-9_-]+", call["function"]["name"])
            assert isinstance(json.loads(call["function"]["arguments"]), dict)
            seen.add(call["id"])
            awaited.append(call["id"])
    assert not awaited, "a call without a result"
