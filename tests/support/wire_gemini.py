"""Gemini's generateContent. From Gemini 3 on, a function call must come back with its signature."""

import base64
import json
import re

from tests.support.wire_server import CACHED, INPUT, OUTPUT, REASONING, keywords_of, parts_of

_STOPS = {"length": "MAX_TOKENS", "content_filter": "SAFETY"}
# What Google documents for calls that no Gemini model made.
_UNSIGNED = base64.b64encode(b"skip_thought_signature_validator").decode()


def gemini(server, path, request):
    require = server.require
    require(route := re.search(r"/models/([\w.-]+):generateContent$", path), f"no route {path}")
    signs = route[1].startswith("gemini-3")
    config = {_plain(key): value for key, value in request["generationConfig"].items()}
    if schema := config.get("responsejsonschema") or config.get("responseschema"):
        require(config["responsemimetype"] == "application/json", "a schema needs the JSON type")
        check_schema(require, schema)
    declared = [each for tool in request.get("tools", ()) for each in next(iter(tool.values()))]
    for subset in [config.get("responseschema"), *(each.get("parameters") for each in declared)]:
        require("additionalProperties" not in keywords_of(subset or {}), "unknown name")
    _check_turns(server, request["contents"], signs)

    step = server.next_step(request)
    parts = [{"text": step.content}] if step.content else []
    for number, (_, name, arguments) in enumerate(server.calls_of(step)):
        signature = {"thoughtSignature": server.sign()} if signs and number == 0 else {}
        parts.append({"functionCall": {"name": name, "args": json.loads(arguments)}} | signature)
    content = {"role": "model"} | ({"parts": parts} if parts else {})
    stop = _STOPS.get(step.finish_reason, "STOP")
    return {
        "candidates": [{"content": content, "finishReason": stop}],
        "usageMetadata": {
            "promptTokenCount": INPUT,
            "cachedContentTokenCount": CACHED,
            "candidatesTokenCount": OUTPUT - REASONING,
            "thoughtsTokenCount": REASONING,
            "totalTokenCount": INPUT + OUTPUT,
        },
    }


def check_schema(require, schema):
    """Google names nested array limits as a cause of this refusal, and gives no threshold."""
    for part in parts_of(schema):
        nested = "maxItems" in part and "maxItems" in keywords_of(part["items"])
        require(not nested, "the schema has too many states for serving")


def _check_turns(server, turns, signs):
    require, unanswered = server.require, 0
    for turn in turns:
        require(turn["role"] in ("user", "model") and turn["parts"], "bad role or parts")
        parts = [{_plain(key): value for key, value in part.items()} for part in turn["parts"]]
        answers = sum("functionresponse" in part for part in parts)
        require(answers == unanswered, "each function call needs one response in the next turn")
        calls = [part for part in parts if "functioncall" in part]
        unanswered = len(calls)
        if calls and signs:
            known = calls[0].get("thoughtsignature") in (*server.signatures, _UNSIGNED)
            require(known, "a function call is missing its thought_signature")


def _plain(key):
    """The API takes a name in camel case or with underscores."""
    return key.replace("_", "").lower()
