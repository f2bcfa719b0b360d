"""Ollama's own chat API, which turns a schema into a grammar of at most 2,000 repetitions."""

import json

from tests.support.wire_server import INPUT, OUTPUT, parts_of


def ollama(server, path, request):
    require = server.require
    if path == "/api/show":
        return {"model_info": {"general.architecture": "x", "x.context_length": 131_072}}
    require(path == "/api/chat", f"no route {path}")
    require(request["stream"] is False, "this server does not stream")
    for part in parts_of(request.get("format", {})):
        longest = max(part.get("maxLength", 0), part.get("maxItems", 0))
        require(longest < 2000, "failed to parse grammar")
    for turn in request["messages"]:
        for call in turn.get("tool_calls", ()):
            require(isinstance(call["function"]["arguments"], dict), "arguments must be an object")

    step = server.next_step(request)
    message = {"role": "assistant", "content": step.content or ""}
    if step.tool_calls:
        message["thinking"] = server.sign()
        message["tool_calls"] = [
            {"function": {"name": name, "arguments": json.loads(arguments)}}
            for _, name, arguments in server.calls_of(step)
        ]
    ending = {"done": True, "done_reason": "length" if step.finish_reason == "length" else "stop"}
    counts = {"prompt_eval_count": INPUT, "eval_count": OUTPUT}
    return {"model": request["model"], "message": message, **ending, **counts}
