"""The lasting facts in a digest, in the order in which they were told."""

import re
from collections.abc import Iterator

from msgspec import Struct

from dreamlab.digest.contents import Digest, Transcript
from dreamlab.dreamers.builtin.biography import news
from dreamlab.dreamers.builtin.clauses import clauses
from dreamlab.dreamers.builtin.english import FREQUENCY, pattern
from dreamlab.dreamers.builtin.statements import statement
from dreamlab.memory.entries import month_of
from dreamlab.records import Kind, Message

LONGEST_FACT = 160

_NOTED_VERB = pattern(
    rf"(?:(?:the )?user |(?=prefers|likes|dislikes|lives|is allergic))((?:{FREQUENCY} )?)(\w+s) "
)
_PLAIN_VERB = {"is": "am", "has": "have", "does": "do", "goes": "go", "studies": "study"}


class Fact(Struct, frozen=True):
    """A fact from the notes has no sources."""

    text: str
    kind: Kind | None
    month: str | None
    sources: tuple[int, ...] = ()
    # It was told as a change.
    changed: bool = False
    # It is worth keeping only if it tells of something new.
    minor: bool = False


def noted_facts(digest: Digest) -> Iterator[Fact]:
    for note in digest.notes:
        for clause in clauses(note.text):
            spoken = _as_the_user_would_say(clause.text)
            for told in clauses(spoken):
                if (found := statement(told, "", True)) and len(found[0]) <= LONGEST_FACT:
                    yield Fact(*found, month=f"{note.day:%Y-%m}")


def spoken_facts(digest: Digest) -> Iterator[Fact]:
    for message, to_assistant in speech(digest):
        month, sources = month_of(message.created_at), (message.id,)
        for clause in clauses(message.text, only_personal=not to_assistant):
            if found := statement(clause, message.speaker, to_assistant):
                if len(found[0]) <= LONGEST_FACT:
                    yield Fact(*found, month, sources, clause.changed)
            elif not to_assistant and (entry := news(clause.text, message.speaker)):
                yield Fact(entry, "user", month, sources, minor=True)


def speech(digest: Digest) -> list[tuple[Message, bool]]:
    """What people said, oldest first, each with whether a bot was there to hear it."""
    said = [
        (message, to_assistant)
        for transcript in digest.transcripts
        for to_assistant in [_has_assistant(transcript)]
        for message in transcript.messages
        if message.role == "user"
    ]
    return sorted(said, key=lambda pair: pair[0].created_at)


def _has_assistant(transcript: Transcript) -> bool:
    """Between people, "never give up" is encouragement and "we" is no team."""
    people = {message.speaker for message in transcript.messages if message.role == "user"}
    replied = any(message.role == "assistant" for message in transcript.messages)
    return replied or transcript.room or len(people) < 2


def _as_the_user_would_say(note: str) -> str:
    """In a note, "I" is the bot, so only what is said of the user or the project counts."""
    if found := _NOTED_VERB.match(note):
        verb = found[2].lower()
        plain = _PLAIN_VERB.get(verb) or re.sub(r"(?<=[cs]h)es$|s$", "", verb)
        return f"I {found[1]}{plain} {note[found.end() :]}"
    if found := re.match(r"(?i)(?:the )?user's ", note):
        return f"My {note[found.end() :]}"
    return note if re.match(r"(?i)the ", note) else ""
