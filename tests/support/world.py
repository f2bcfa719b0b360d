"""Small ways to set up a history."""

import json
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from itertools import count

NOON = datetime(2026, 6, 15, 12, tzinfo=UTC)
_numbers = count(1)


class Clock:
    def __init__(self, now=NOON):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


def tell(bot, *texts, at=NOON - timedelta(hours=1), name=None, **fields):
    """Import one conversation. A text is the user's; a dict is a message as it is."""
    name = name or f"talk-{next(_numbers)}"
    messages = [
        {"role": "user", "timestamp": at.isoformat()}
        | (text if isinstance(text, dict) else {"content": text})
        for text in texts
    ]
    file = bot._runtime.workspace.home.parent / f"{name}.json"
    file.write_text(json.dumps({"id": name, "messages": messages, **fields}))
    return bot.import_logs(file)


def said(digest):
    return [message.text for message in digest.messages]


def lines(bot):
    return [str(entry) for entry in bot.memory]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def command(home, *arguments):
    return [sys.executable, "-m", "dreamlab", "--home", str(home), *map(str, arguments)]


def run(home, *arguments, code=0, **options):
    """The real command, in a process of its own."""
    done = subprocess.run(
        command(home, *arguments), capture_output=True, text=True, timeout=300, **options
    )
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done


def python(script, *arguments, **options):
    return subprocess.Popen([sys.executable, "-c", script, *map(str, arguments)], **options)
