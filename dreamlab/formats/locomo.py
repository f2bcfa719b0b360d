"""The LoCoMo benchmark: independent histories of two people who talk over many sessions.

Its questions, observations and summaries give the answers away, so only the turns are read.
"""

import re
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

from msgspec import Struct, ValidationError, convert, json

from dreamlab.formats.common.blocks import as_text
from dreamlab.formats.io.json_file import OBJECT, explain
from dreamlab.formats.io.source import Source
from dreamlab.records import Log, Message

_SESSION = re.compile(r"session_(\d{1,9})")


class _Turn(Struct):
    speaker: str
    text: str
    blip_caption: str | None = None


def recognises(source: Source) -> bool:
    return any(_dialogue(item).keys() >= {"speaker_a", "speaker_b"} for item in source.objects)


def read(source: Source) -> Iterator[Log]:
    for line, item in source.records(OBJECT):
        dialogue = _dialogue(item)
        if not (sessions := _sessions(dialogue)):
            source.skip(line, "an item without sessions")
            continue
        history = as_text(item.get("sample_id")) or _derived_name(dialogue, sessions[0], source)
        for session in sessions:
            name = f"{history}/{session}"
            messages = list(_messages(dialogue, session, name, line, source))
            yield Log(name, source.dated(messages), history=history)


def _dialogue(item: dict[str, Any]) -> dict[str, Any]:
    """The early release has the sessions on the item itself."""
    nested = item.get("conversation")
    return nested if isinstance(nested, dict) else item


def _sessions(dialogue: dict[str, Any]) -> list[str]:
    numbered = [(int(found[1]), key) for key in dialogue if (found := _SESSION.fullmatch(key))]
    return [key for _, key in sorted(numbered)]


def _derived_name(dialogue: dict[str, Any], first_session: str, source: Source) -> str:
    fields = ("speaker_a", "speaker_b", f"{first_session}_date_time")
    mark = blake2b(json.encode([dialogue.get(field) for field in fields]), digest_size=4)
    return f"{source.stem}-{mark.hexdigest()}"


def _messages(
    dialogue: dict[str, Any], session: str, name: str, line: int, source: Source
) -> Iterator[Message]:
    time = source.time(dialogue.get(f"{session}_date_time"), line)
    turns = dialogue[session]
    for number, record in enumerate(turns if isinstance(turns, list) else [turns], start=1):
        try:
            turn = convert(record, _Turn)
        except ValidationError as fault:
            source.skip(line, f"{name}, turn {number}: {explain(fault)}")
            continue
        if text := _text(turn):
            yield Message("user", text, time, turn.speaker, key=f"{name}/{number}")


def _text(turn: _Turn) -> str:
    # Some of the benchmark's questions can be answered only from a photo's caption.
    photo = f" [shares {turn.blip_caption}]" if turn.blip_caption else ""
    return (turn.text.strip() + photo).strip()
