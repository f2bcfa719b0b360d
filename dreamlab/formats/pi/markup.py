"""Telling what a person typed from what Pi and OpenClaw wrote in their name."""

import re
from datetime import datetime

from dreamlab.formats.common.blocks import prompted
from dreamlab.formats.common.speech import Author, sent_by, with_typed
from dreamlab.records import Message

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
_SCHEDULED = (
    "[cron:",
    "Read HEARTBEAT.md",
    "[OpenClaw heartbeat poll]",
    "Pre-compaction memory flush",
    "A new session was started via /new",
    "[Subagent Context]",
)
_GENERATED = (
    *_SCHEDULED,
    "[System Message]",
    "[Inter-session message]",
    "OpenClaw runtime context (internal)",
    "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>",
)
# Keys depend on `split_prompt`, so further openings go here and not in `_GENERATED`.
_WAKE_UP = re.compile(
    r"(?:System[^\n]*\n+)*(?:A scheduled (?:reminder has been|cron event was) triggered"
    r"|An async command you ran earlier has completed|\[OpenClaw (?:cron wake|exec completion)\]"
    r'|A (?:cron job|subagent task|background task) "[^\n]*" just completed'
    r"|\[Queued announce messages while agent was busy\]|Read HEARTBEAT\.md if )"
)
# The heartbeat's prompt goes on in other ways.
_ABOUT_HEARTBEAT = re.compile(r"Read HEARTBEAT\.md(?! if |\.?\Z)(?!.*HEARTBEAT_OK)", re.DOTALL)
_SILENT_REPLIES = ("HEARTBEAT_OK", "NO_REPLY")
_ROUTING_TAG = re.compile(r"\A\[\[\s*reply_to(?:_current|:[^\]\n]*)\s*\]\]")


def split_prompt(text: str) -> tuple[str, str]:
    """One block of a user's message as (typed, injected). Either may be empty."""
    start, end = _body(text)
    typed = text[start:end].strip()
    return ("", text) if typed.startswith(_GENERATED) else (typed, text[:start] + text[end:])


def prompt(texts: list[str], provenance: object, time: datetime) -> list[Message]:
    """A user's message. Newer builds of OpenClaw say where it came from."""
    messages = prompted(map(split_prompt, texts), time)
    bodies = [text[slice(*_body(text))].strip() for text in texts]
    if len(bodies) == 1 and not provenance and _ABOUT_HEARTBEAT.match(bodies[0]):
        return [with_typed(messages[0], bodies[0])]
    return sent_by(_author(bodies, provenance, messages), messages, time)


def _author(bodies: list[str], provenance: object, messages: list[Message]) -> Author | None:
    source = provenance if isinstance(provenance, dict) else {}
    if source.get("kind") in ("internal_system", "inter_session"):
        return "schedule" if source.get("sourceTool") in ("heartbeat", "cron") else "event"
    if source.get("kind") != "external_user" and any(map(_WAKE_UP.match, bodies)):
        return "schedule"
    if messages and messages[-1].role == "user":
        return None
    if any(body.startswith(_SCHEDULED) for body in bodies):
        return "schedule"
    is_notice = any(bodies) or any(each.text.startswith("System") for each in messages)
    return "event" if is_notice else "person"


def _body(text: str) -> tuple[int, int]:
    start = 0
    while preamble := _PREAMBLE.match(text, start):
        start = preamble.end()
    postscript = _POSTSCRIPT.search(text, start)
    return start, postscript.start() if postscript else len(text)


def is_silence(reply: str) -> bool:
    """Whether the reply is the token by which the bot says that it has nothing to say."""
    return reply.strip("*`. \n") in _SILENT_REPLIES


def without_routing(reply: str) -> str:
    return _ROUTING_TAG.sub("", reply)
