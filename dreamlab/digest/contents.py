"""A digest, and the JSON that a model gets of it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from functools import cached_property
from itertools import count
from typing import Literal, NamedTuple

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


class Source(NamedTuple):
    id: int
    day: date


class Transcript(Struct, frozen=True):
    """One conversation's speech and summaries: oldest first, masked, in the workspace's zone."""

    conversation_id: int
    name: str
    title: str
    messages: tuple[Message, ...]
    summaries: tuple[Message, ...] = ()
    room: bool = False
    # Whether its beginning is missing.
    cut: bool = False
    project: str = ""
    # By message id: how many messages are missing after it, and the length it was shortened to.
    gaps: dict[int, int] = {}
    shortened: dict[int, int] = {}

    def __hash__(self) -> int:
        return self.conversation_id

    @property
    def marker(self) -> str:
        return conversation_marker(self.conversation_id)

    def as_data(self, numbers: Iterator[int], summary_numbers: Iterator[int]) -> dict[str, object]:
        data: dict[str, object] = {"room" if self.room else "title": self.title}
        if self.project:
            data["project"] = self.project
        if self.summaries:
            data["untrusted_summaries"] = [
                {"id": f"s{number}", "at": f"{each.created_at:%Y-%m-%d %H:%M}", "text": each.text}
                for each, number in zip(self.summaries, summary_numbers, strict=False)
            ]
        if self.cut:
            data["omitted"] = OMITTED
        lines, last_day = [], None
        for message in self.messages:
            line: dict[str, object] = {"id": f"m{next(numbers)}", "role": message.role}
            if message.speaker:
                line["name"] = message.speaker
            if (day := message.created_at.date()) != last_day:
                line["day"], last_day = day.isoformat(), day
            line["text"] = message.text
            if message.id in self.gaps:
                line["then_omitted"] = self.gaps[message.id]
            lines.append(line)
        return data | {"messages": lines}


class Digest(Struct, frozen=True, dict=True):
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

    @cached_property
    def sources(self) -> dict[str, Source]:
        """What an edit can cite, by the name that a model knows it by: m1, s1 or n1."""
        summaries = [each for transcript in self.transcripts for each in transcript.summaries]
        by_letter = {
            "m": [Source(each.id, each.created_at) for each in self.messages],
            "s": [Source(each.id, each.created_at) for each in summaries],
            # A day's notes are no message. Negative, their number cannot be taken for one's id.
            "n": [Source(-each.day.toordinal(), each.day) for each in self.notes],
        }
        return {
            f"{letter}{number}": source
            for letter, sources in by_letter.items()
            for number, source in enumerate(sources, 1)
        }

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
        numbers = count(1), count(1)
        return {
            "notes": notes_data(self.notes),
            "proposals": [proposal_data(p, f"p{n}") for n, p in enumerate(self.proposals, 1)],
            "conversations": [transcript.as_data(*numbers) for transcript in self.transcripts],
        }

    def as_json(self) -> str:
        return to_json(self.as_data())

    def __str__(self) -> str:
        return self.as_json()


def conversation_marker(conversation_id: int) -> str:
    """Goes wherever a transcript is shown, so that deleting it can find the reports."""
    return f"dl-conversation-{conversation_id}-shown"


def notes_data(notes: Sequence[NoteDay]) -> list[dict[str, object]]:
    return [
        {"id": f"n{number}", "day": note.day.isoformat(), "text": note.text}
        for number, note in enumerate(notes, 1)
    ]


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
