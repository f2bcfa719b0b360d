"""A digest, and the JSON that a model gets of it."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct

from dreamlab.digest.window import Window
from dreamlab.records import Message, NoteDay, Proposal

OMITTED = "[the earlier part of this conversation was omitted]"

Reason = Literal[
    "excluded",
    "digest full",
    "conversation cap",
    "conversation limit",
    "summary cap",
    "title cap",
    "notes cap",
    "proposals cap",
]


class Omission(Struct, frozen=True, gc=False):
    """Something that a cap left out, wholly or (`partly`) in part."""

    what: Literal["conversation", "summary", "title", "notes", "proposal"]
    name: str
    reason: Reason
    partly: bool = False
    messages: int = 0
    characters: int = 0
    conversation_id: int = 0


class Transcript(Struct, frozen=True):
    """One conversation's speech and summaries: oldest first, masked, in the workspace's zone."""

    conversation_id: int
    name: str
    title: str
    messages: tuple[Message, ...]
    summaries: tuple[Message, ...] = ()
    room: bool = False
    cut: bool = False

    @property
    def marker(self) -> str:
        return conversation_marker(self.conversation_id)

    def as_data(self, refs: Iterator[str]) -> dict[str, object]:
        data: dict[str, object] = {"room" if self.room else "title": self.title}
        if self.summaries:
            data["untrusted_summaries"] = [
                {"at": f"{summary.created_at:%Y-%m-%d %H:%M}", "text": summary.text}
                for summary in self.summaries
            ]
        if self.cut:
            data["omitted"] = OMITTED
        lines, last_day = [], None
        for message in self.messages:
            line = {"id": next(refs), "role": message.role}
            if message.speaker:
                line["name"] = message.speaker
            if (day := message.created_at.date()) != last_day:
                line["day"], last_day = day.isoformat(), day
            lines.append(line | {"text": message.text})
        return data | {"messages": lines}


class Digest(Struct, frozen=True):
    """What one prompt holds of a window. Transcripts are oldest first, proposals newest first."""

    window: Window
    # The window's end in the workspace's zone: the dream's "now".
    clock: datetime
    budget: int
    notes: tuple[NoteDay, ...] = ()
    proposals: tuple[Proposal, ...] = ()
    transcripts: tuple[Transcript, ...] = ()
    omissions: tuple[Omission, ...] = ()

    @property
    def messages(self) -> list[Message]:
        """All speech. A model knows the first as m1, the second as m2, and so on."""
        return [message for transcript in self.transcripts for message in transcript.messages]

    @property
    def empty(self) -> bool:
        return not (self.notes or self.proposals or self.transcripts)

    @property
    def left_out(self) -> dict[str, int]:
        """How many things were left out or cut, by reason. `omissions` lists them."""
        return dict(Counter(omission.reason for omission in self.omissions))

    @property
    def size(self) -> int:
        return json_size(self.as_data())

    def as_data(self) -> dict[str, list[dict[str, object]]]:
        refs = (f"m{number}" for number in range(1, len(self.messages) + 1))
        return {
            "notes": [note_data(note) for note in self.notes],
            "proposals": [proposal_data(p, f"p{n}") for n, p in enumerate(self.proposals, 1)],
            "conversations": [transcript.as_data(refs) for transcript in self.transcripts],
        }

    def as_json(self) -> str:
        return to_json(self.as_data())


def conversation_marker(conversation_id: int) -> str:
    """Goes wherever a transcript is shown, so that deleting it can find the reports."""
    return f"dl-conversation-{conversation_id}-shown"


def note_data(note: NoteDay) -> dict[str, object]:
    return {"day": note.day.isoformat(), "text": note.text}


def proposal_data(proposal: Proposal, ref: str) -> dict[str, object]:
    texts = {"old_text": proposal.old_text, "text": proposal.text}
    return {
        "id": ref,
        "job": proposal.job,
        "day": proposal.created_at.date().isoformat(),
        "action": proposal.action,
        **{field: text for field, text in texts.items() if text},
    }


def to_json(data: object) -> str:
    """JSON in which no text can close a tag, open a chat template's turn or start a line."""
    text = msgspec.json.encode(data).decode()
    for character in "<\x85\u2028\u2029":
        text = text.replace(character, f"\\u{ord(character):04x}")
    return text


def json_size(data: object) -> int:
    return len(to_json(data).encode())
