"""Anthropic's Messages API. Its models of the fifth generation think unasked."""

import json
import re

from tests.support.wire_server import CACHED, INPUT, OUTPUT, keywords_of, parts_of

_FIELDS = {"model", "messages", "max_tokens", "system", "tools", "tool_choice", "temperature"}
_FIELDS |= {"output_config", "output_format", "thinking", "stream"}
_STOPS = {"length": "max_tokens", "content_filter": "refusal", "tool_calls": "tool_use"}


def anthropic(server, path, request):
    require, thinks = server.require, bool(re.match(r"claude-[a-z]+-5", request["model"]))
    require(path == "/v1/messages", f"no route {path}")
    require(set(request) <= _FIELDS, f"extra inputs: {set(request) - _FIELDS}")
    require("max_tokens" in request, "max_tokens is required")
    require(not (thinks and "temperature" in request), "temperature is not supported")
    forced = request.get("tool_choice", {}).get("type") in ("tool", "any")
    require(not (thinks and forced), "forced tool use is not supported")
    if form := request.get("output_config", {}).get("format") or request.get("output_format"):
        check_schema(require, form["schema"])
    _check_turns(server, request)

    step = server.next_step(request)
    content = []
    if thinks:
        signature = server.sign(_prefix(request, len(request["messages"])))
        content.append({"type": "thinking", "thinking": "", "signature": signature})
    if step.content:
        content.append({"type": "text", "text": step.content})
    content += (
        {"type": "tool_use", "id": f"toolu_{call_id}", "name": name, "input": json.loads(arguments)}
        for call_id, name, arguments in server.calls_of(step)
    )
    usage = {"input_tokens": INPUT - CACHED, "cache_read_input_tokens": CACHED}
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": content,
        "stop_reason": _STOPS.get(step.finish_reason, "end_turn"),
        "usage": usage | {"output_tokens": OUTPUT},
    }


def check_schema(require, schema):
    bounds = keywords_of(schema) & {"maxLength", "minLength", "maxItems", "minimum", "maximum"}
    require(not bounds, f"{bounds} is not supported in a schema")
    objects = [part for part in parts_of(schema) if part.get("type") == "object"]
    closed = all(part.get("additionalProperties") is False for part in objects)
    require(closed, "additionalProperties must be false")


def _check_turns(server, request):
    require, turns, unanswered = server.require, request["messages"], []
    require(turns and turns[-1]["role"] == "user", "the last message must be the user's")
    for place, turn in enumerate(turns):
        require(turn["role"] in ("user", "assistant") and turn["content"], "bad role or content")
        blocks = turn["content"]
        answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        require(answered == unanswered, "each tool_use needs a tool_result in the next message")
        unanswered = [block["id"] for block in blocks if block["type"] == "tool_use"]
        require(all(re.fullmatch(r"[\w-]+", each) for each in unanswered), "bad tool_use id")
        for block in blocks:
            require(block["type"] != "text" or block["text"].strip(), "text must be non-empty")
            if block["type"] == "thinking":
                signed = server.signatures.get(block["signature"])
                require(signed == _prefix(request, place), "what precedes a thinking block changed")


def _prefix(request, place):
    return request.get("system"), request.get("tools"), request["messages"][:place]
