"""A scripted server that speaks one provider's wire format, and refuses what that one refuses.

A dialect is a function from the server, the path and the request to the body of the answer. It
checks the request with `require`, and only then takes the script's next step.
"""

import json
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from tests.support.model_server import ModelServer

# Of every reply. The input includes the cached tokens, and the output the reasoning.
INPUT, CACHED, OUTPUT, REASONING = 1000, 400, 50, 30


@dataclass
class Sends(Exception):
    """A step that answers with exactly this."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


class WireServer(ModelServer):
    def __init__(self, dialect):
        super().__init__()
        self.RequestHandlerClass = _Handler
        self.dialect = dialect
        self.paths = []
        self.refused = []
        self.signatures = {}

    def require(self, condition, message):
        if not condition:
            self.refused.append(message)
            raise Sends(400, {"error": {"code": 400, "message": message}})

    def next_step(self, request):
        step = super().next_step(request)
        if isinstance(step, Sends):
            raise step
        return step

    def sign(self, what=None):
        signature = f"c2lnbmVk{len(self.signatures):04}"
        self.signatures[signature] = what
        return signature

    def calls_of(self, step):
        """Id, name and arguments of each tool call."""
        return [
            (f"{call['id']}_{len(self.requests)}", *call["function"].values())
            for call in step.tool_calls
        ]


def parts_of(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    for each in inner + ([schema["items"]] if "items" in schema else []):
        yield from parts_of(each)


def keywords_of(schema):
    return {keyword for part in parts_of(schema) for keyword in part}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.paths.append(self.path)
        try:
            answer = Sends(200, self.server.dialect(self.server, self.path, request))
        except Sends as sent:
            answer = sent
        data = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
        self.send_response(answer.status)
        for name, value in {"Content-Type": "application/json", **answer.headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_CONNECT(self):
        """As a proxy, it notes where a client wanted to go, and lets nothing through."""
        self.server.paths.append(self.path)
        self.send_error(403)

    do_GET = do_HEAD = do_CONNECT

    def log_message(self, *_):
        pass
