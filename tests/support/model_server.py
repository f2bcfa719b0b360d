"""A model server on loopback that plays a script, in OpenAI's and Ollama's wire formats."""

import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Says:
    content: str | None = None
    finish_reason: str = "stop"
    tool_calls: list = field(default_factory=list)


@dataclass
class Fails:
    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)


@dataclass
class Waits:
    """Holds the request until `release` is set, then goes on to `then`."""

    then: object = None
    arrived: threading.Event = field(default_factory=threading.Event)
    release: threading.Event = field(default_factory=threading.Event)


def edits(*changes, summary="Tidied.", **more):
    """A json dreamer's reply. A string stands for adding it."""
    listed = [{"op": "add", "text": each} if isinstance(each, str) else each for each in changes]
    return Says(json.dumps({"edits": listed, "summary": summary, **more}))


def calls(name, *arguments):
    return Says(
        finish_reason="tool_calls",
        tool_calls=[
            {
                "id": f"call_{number}",
                "type": "function",
                "function": {
                    "name": name,
                    "arguments": each if isinstance(each, str) else json.dumps(each),
                },
            }
            for number, each in enumerate(arguments)
        ],
    )


class ModelServer(ThreadingHTTPServer):
    """Each step answers one request, and the last answers all that follow.

    A step may be a function of the request.
    """

    daemon_threads = True
    ollama_context = 4096

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.model = {"model": "openai/scripted", "api_base": self.url}
        self.requests = []
        self.addressed = []
        self.waits = []
        self.play(edits())
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def play(self, *steps):
        self._steps = deque(steps)

    def next_step(self, request):
        self.requests.append(request)
        step = self._steps.popleft() if len(self._steps) > 1 else self._steps[0]
        if isinstance(step, Waits):
            self.waits.append(step)
            step.arrived.set()
            step.release.wait(120)
            step = step.then or edits()
        return step(request) if callable(step) else step

    @property
    def heard(self):
        """The text of every request so far."""
        return "\n".join(text_of(request) for request in self.requests)

    def stop(self):
        for wait in self.waits:
            wait.release.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients that time out or are killed hang up."""


def define(lab, **models):
    """Sets the workspace's [models] tables."""
    lab._runtime.workspace.change_settings(models=models)


def text_of(request):
    return "\n".join(str(message.get("content")) for message in request["messages"])


def digest_of(request):
    return json.loads(text_of(request).split("<digest>\n")[1].split("\n</digest>")[0])


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.addressed.append((self.path, self.headers))
        if self.path.endswith("/api/show"):
            facts = {"general.architecture": "x", "x.context_length": self.server.ollama_context}
            return self._send(200, {"model_info": facts})
        step = self.server.next_step(request)
        if isinstance(step, Fails):
            return self._send(step.status, {"error": {"message": step.message}}, step.headers)
        message = {"role": "assistant", "content": step.content}
        if step.tool_calls:
            message["tool_calls"] = step.tool_calls
        if self.path.endswith("/api/chat"):
            counts = {"prompt_eval_count": 100, "eval_count": 20}
            ending = {"done": True, "done_reason": step.finish_reason}
            return self._send(200, {"model": "x", "message": message, **ending, **counts})
        choice = {"index": 0, "message": message, "finish_reason": step.finish_reason}
        usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
        reply = {"id": "1", "object": "chat.completion", "created": 1, "model": request["model"]}
        return self._send(200, {**reply, "choices": [choice], "usage": usage})

    def _send(self, status, body, headers=()):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **dict(headers)}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
