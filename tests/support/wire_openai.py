"""OpenAI's Chat Completions and Responses, and OpenRouter's variant of the first."""

import re
from itertools import takewhile

from tests.support import wire_anthropic, wire_gemini
from tests.support.wire_server import CACHED, INPUT, OUTPUT, REASONING, parts_of

OPENROUTER_COST = 0.0123
_MESSAGE_FIELDS = {"role", "content", "name", "tool_calls", "tool_call_id", "refusal"}


def openai(server, path, request):
    require = server.require
    if re.match(r"o\d|gpt-[5-9]", request["model"]):
        require("max_tokens" not in request, "use max_completion_tokens, not max_tokens")
        require(request.get("temperature", 1) == 1, "temperature is not supported")
    if path == "/responses":
        return _responses(server, request)
    require(not request["model"].endswith(("-pro", "-codex")), "only in v1/responses")
    for turn in request["messages"]:
        require(set(turn) <= _MESSAGE_FIELDS, f"unknown fields: {set(turn) - _MESSAGE_FIELDS}")
        require(all(len(call["id"]) <= 40 for call in turn.get("tool_calls", ())), "id too long")
    _check_strict(require, request.get("response_format", {}).get("json_schema", {}))
    return _chat(server, path, request)


def openrouter(server, path, request):
    """It hands a schema on as it is, so the rules of the model's maker apply."""
    require, maker = server.require, request["model"].partition("/")[0]
    if form := request.get("response_format", {}).get("json_schema"):
        _check_strict(require, form)
        if rules := {"anthropic": wire_anthropic, "google": wire_gemini}.get(maker):
            rules.check_schema(require, form["schema"])
    # Only the calls since the user last spoke are checked.
    for turn in takewhile(lambda turn: turn["role"] != "user", reversed(request["messages"])):
        if maker == "google" and turn.get("tool_calls"):
            kept = [each["data"] in server.signatures for each in turn.get("reasoning_details", ())]
            require(any(kept), "Gemini models require reasoning details to be preserved")
    body = _chat(server, path, request)
    details = [{"type": "reasoning.encrypted", "data": server.sign()}]
    body["choices"][0]["message"]["reasoning_details"] = details
    body["usage"]["cost"] = 0 if request["model"].endswith(":free") else OPENROUTER_COST
    return body


def completion(message, finish_reason="stop", model="any", **more):
    choice = {"index": 0, "message": {"role": "assistant"} | message} | more
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [choice | {"finish_reason": finish_reason}],
        "usage": _usage("prompt", "completion"),
    }


def _chat(server, path, request):
    server.require(path == "/chat/completions", f"no route {path}")
    unanswered = []
    for turn in request["messages"]:
        expected = unanswered.pop(0) if unanswered else None
        server.require(turn.get("tool_call_id") == expected, "a tool call and its result must pair")
        unanswered += (call["id"] for call in turn.get("tool_calls", ()))
    step = server.next_step(request)
    calls = [
        {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for call_id, name, arguments in server.calls_of(step)
    ]
    message = {"content": step.content} | ({"tool_calls": calls} if calls else {})
    return completion(message, step.finish_reason, request["model"])


def _responses(server, request):
    require, items = server.require, request["input"]
    _check_strict(require, request.get("text", {}).get("format", {}))
    called = [item["call_id"] for item in items if item.get("type") == "function_call"]
    answered = [item["call_id"] for item in items if item.get("type") == "function_call_output"]
    require(called == answered, "no tool output found for a function call")
    for item in items:
        require(item.get("type") != "reasoning" or item["id"][3:] in server.signatures, "no item")

    step = server.next_step(request)
    output = [{"type": "reasoning", "id": f"rs_{server.sign()}", "summary": []}]
    if step.content:
        text = {"type": "output_text", "text": step.content, "annotations": []}
        output.append(said(text))
    output += (
        {"type": "function_call", "id": f"fc_{each}", "call_id": each, "name": name}
        | {"arguments": arguments, "status": "completed"}
        for each, name, arguments in server.calls_of(step)
    )
    stop = {"length": "max_output_tokens", "content_filter": "content_filter"}
    return response(output, stop.get(step.finish_reason), request["model"])


def said(part):
    fields = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    return fields | {"content": [part]}


def response(output, cut_by=None, model="any"):
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": model,
        "status": "incomplete" if cut_by else "completed",
        "incomplete_details": cut_by and {"reason": cut_by},
        "output": output,
        "usage": _usage("input", "output"),
    }


def _usage(read, written):
    return {
        f"{read}_tokens": INPUT,
        f"{read}_tokens_details": {"cached_tokens": CACHED},
        f"{written}_tokens": OUTPUT,
        f"{written}_tokens_details": {"reasoning_tokens": REASONING},
        "total_tokens": INPUT + OUTPUT,
    }


def _check_strict(require, form):
    for part in parts_of(form["schema"]) if form.get("strict") else ():
        if part.get("type") == "object":
            require(part["additionalProperties"] is False, "additionalProperties must be false")
            require(set(part["required"]) == set(part["properties"]), "every key must be required")
