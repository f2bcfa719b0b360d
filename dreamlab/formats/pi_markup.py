"""Telling what a person typed from what Pi and OpenClaw wrote in their name."""

import re

# Each of these is written ahead of the typed words.
_PREAMBLE = re.compile(
    r"""\s*(?:
        <skill\ name=.*?</skill>
      | <relevant-memories>.*?</relevant-memories>
      | [A-Z][^\n(]{0,80}\(untrusted[^\n)]*\):\s*```json\s.*?\n```
      | System(?:\ \(untrusted\))?:\ \[(?:[A-Z][a-z]{2}\ )?\d{4}-\d\d-\d\d[^\n]*
      | \[media\ attached[^\n]*
      | To\ send\ an\ image\ back,\ prefer\ the\ message\ tool[^\n]*
      | \[[A-Z][a-z]{2}\ \d{4}-\d\d-\d\d\ \d\d:\d\d[^\]\n]{0,16}\]
      | \[(?:Telegram|WhatsApp|Discord|Slack|Signal|iMessage)\ [^\]\n]*\d{4}-\d\d-\d\d[^\]\n]*\]
    )""",
    re.DOTALL | re.VERBOSE,
)
_POSTSCRIPT = re.compile(r"\n(?:\[message_id: [^\]\n]*\]\Z|Untrusted context \(metadata, do not)")
_GENERATED = (
    "[cron:",
    "Read HEARTBEAT.md",
    "[OpenClaw heartbeat poll]",
    "Pre-compaction memory flush",
    "A new session was started via /new",
    "[Subagent Context]",
    "[System Message]",
    "[Inter-session message]",
    "OpenClaw runtime context (internal)",
    "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>",
)
_SILENT_REPLIES = ("HEARTBEAT_OK", "NO_REPLY")
_ROUTING_TAG = re.compile(r"\A\[\[\s*reply_to(?:_current|:[^\]\n]*)\s*\]\]")


def split_prompt(text: str) -> tuple[str, str]:
    """One block of a user's message as (typed, injected). Either may be empty."""
    start = 0
    while preamble := _PREAMBLE.match(text, start):
        start = preamble.end()
    postscript = _POSTSCRIPT.search(text, start)
    end = postscript.start() if postscript else len(text)
    typed = text[start:end].strip()
    return ("", text) if typed.startswith(_GENERATED) else (typed, text[:start] + text[end:])


def is_silence(reply: str) -> bool:
    """Whether the reply is the token by which the bot says that it has nothing to say."""
    return reply.strip("*`. \n") in _SILENT_REPLIES


def without_routing(reply: str) -> str:
    return _ROUTING_TAG.sub("", reply)
