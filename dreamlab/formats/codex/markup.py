"""Telling what a person typed from what Codex wrote in their name."""

import re
from contextlib import suppress
from datetime import datetime

from msgspec import Struct
from msgspec.json import Decoder

from dreamlab.formats.common.blocks import paragraphs, prompted
from dreamlab.formats.common.speech import Answer, Author, sent_by, with_typed
from dreamlab.formats.io.json_file import FAULTS, decode
from dreamlab.records import Message

SUMMARY_OPENING = "Another language model started to solve this problem"

_SUMMARY_PREAMBLE = re.compile(rf"\A{SUMMARY_OPENING}(?:[^\n]*?own analysis:|[^\n]*\n)")
# People paste XML too, so a tag with an everyday name counts only if it is closed.
_CONTEXT = re.compile(
    r"\s*(?:<(?P<own>user_instructions|environment_context|user_shell_command|turn_aborted"
    r"|hook_prompt|subagent_notification|codex_internal_context|goal_context|recommended_plugins)"
    r"(?: [^>\n]*)?>.*?(?:</(?P=own)>|\Z)"
    r"|<(?P<everyday>skill|user_action)>.*?</(?P=everyday)>"
    r"|(?:<image(?: name=[^>\n]*)?>|</image>)\Z)",
    re.DOTALL,
)
_GENERATED = (
    "# AGENTS.md instructions",
    "Warning: apply_patch was requested via",
    "Warning: The maximum number of unified exec processes",
    SUMMARY_OPENING,
)
_EDITOR_CONTEXT = ("# Context from my IDE setup:", "# Files mentioned by the user:")
_REQUEST = "## My request for Codex:"

# Keys depend on what `split_prompt` leaves, so further markers go below and not above.
_APP_CONTEXT = re.compile(
    r"\s*<(?P<tag>in-app-browser-context|app-context|external_codex_\w+|ide_\w+|system-reminder)"
    r"(?: [^>\n]*)?>.*?</(?P=tag)>",
    re.DOTALL,
)
_APP_HEADING = re.compile(
    r"##? (?:Files (?:mentioned|pasted) by the user|Context from my IDE setup|In app browser"
    r"|Selected text|(?:Browser|Diff) comments|Response annotations|Review findings"
    r"|Failing PR checks|Referenced [^\n:]*):"
)
_APP_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_COMMENT = re.compile(r"^Comment:\s(.*?)(?=^##? |^<in-app-|\Z)", re.MULTILINE | re.DOTALL)
_QUESTION_REPLY = re.compile(r"<(send_user_message_question_reply)>(.*)</\1>", re.DOTALL)
_SCHEDULED = re.compile(r"<heartbeat>\s*<automation_id>|Automation: [^\n]*\nAutomation ID: ")
_EVENT = re.compile(
    r"<(?:hook_prompt|subagent_notification|codex_internal_context|goal_context"
    r"|task-notification|codex_delegation)[ >]"
)


class _Question(Struct, rename="camel"):
    id: str = ""
    question: str = ""
    is_secret: bool = False


class _Questions(Struct):
    questions: list[_Question]


class _Choices(Struct):
    answers: list[str]


class _Answers(Struct):
    answers: dict[str, _Choices]


class _Reply(Struct):
    answer: str


_QUESTIONS, _ANSWERS, _REPLIES = Decoder(_Questions), Decoder(_Answers), Decoder(list[_Reply])


def prompt(texts: list[str], time: datetime, *, has_image: bool = False) -> list[Message]:
    """A user's message, from its blocks."""
    pieces = [split_prompt(text) for text in texts]
    messages = prompted(pieces, time)
    rest = [text for text, _ in pieces if text]
    typed = paragraphs([words for text in rest if (words := _typed(text))])
    if typed:
        is_whole = typed == messages[-1].text
        return messages if is_whole else [*messages[:-1], with_typed(messages[-1], typed)]
    author = "person" if has_image else _author(texts)
    if rest and author in (None, "person"):
        return [*messages[:-1], with_typed(messages[-1], "")]
    return sent_by(author, messages, time)


def answers(arguments: str, output: str) -> list[Answer]:
    """What a person answered to a call of `request_user_input`."""
    try:
        questions = decode(arguments.encode(), _QUESTIONS).questions
        given = decode(output.encode(), _ANSWERS).answers
    except FAULTS:
        return []
    return [
        (each.question, "\n".join(a.removeprefix("user_note: ") for a in given[each.id].answers))
        for each in questions
        if each.id in given and not each.is_secret
    ]


def _author(texts: list[str]) -> Author | None:
    if any(map(_SCHEDULED.match, texts)):
        return "schedule"
    if any(map(_EVENT.match, texts)):
        return "event"
    return "person" if any(text.startswith("<user_action>") for text in texts) else None


def _typed(text: str) -> str:
    """Without what the desktop app and its automations add."""
    if _SCHEDULED.match(text) or _EVENT.match(text):
        return ""
    if reply := _QUESTION_REPLY.fullmatch(text):
        with suppress(*FAULTS):
            return paragraphs([each.answer for each in decode(reply[2].encode(), _REPLIES)])
    start = 0
    while context := _APP_CONTEXT.match(text, start):
        start = context.end()
    text = text[start:].lstrip()
    if _APP_HEADING.match(text) and (request := _APP_REQUEST.search(text)):
        words = [*_COMMENT.findall(text[: request.start()]), text[request.end() :]]
        return paragraphs([each.strip() for each in words if each.strip()])
    request = _APP_REQUEST.match(text) if start else None
    return text[request.end() :].strip() if request else text


def split_prompt(text: str) -> tuple[str, str]:
    """One block of a user's message as (typed, injected). Either may be empty."""
    start = 0
    while context := _CONTEXT.match(text, start):
        start = context.end()
    rest = text[start:].lstrip()
    if rest.startswith(_GENERATED):
        return "", text
    if rest.startswith(_EDITOR_CONTEXT) and _REQUEST in rest:
        start = text.rindex(_REQUEST) + len(_REQUEST)
    return text[start:].strip(), text[:start]


def without_preamble(summary: str) -> str:
    return _SUMMARY_PREAMBLE.sub("", summary.strip())
