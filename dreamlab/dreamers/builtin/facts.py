"""The lasting facts in a digest."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from dreamlab.digest.contents import Digest, Transcript
from dreamlab.dreamers.builtin.clauses import clauses
from dreamlab.dreamers.builtin.statements import statements, topic
from dreamlab.memory.edits import unsafe
from dreamlab.memory.entries import month_of, split_stamp
from dreamlab.memory.wording import restates
from dreamlab.records import Kind

# In a note, "I" is the bot, so only what is said of the user counts.
_NOTED = re.compile(r"(?i)(?:- )?(?:the )?user (prefer|like|dislike|use|live|work)s ")


class Fact(Struct, frozen=True):
    """A fact from the notes has no sources."""

    text: str
    kind: Kind
    month: str
    sources: tuple[int, ...] = ()


def facts_in(digest: Digest) -> list[Fact]:
    """The last word on each topic, with every message that said the same."""
    latest: dict[frozenset[str], Fact] = {}
    for fact in (*_noted(digest), *_spoken(digest)):
        earlier = latest.get(about := topic(fact.text))
        if earlier and restates(earlier.text, fact.text):
            fact = replace(fact, sources=tuple(dict.fromkeys(earlier.sources + fact.sources)))
        latest[about] = fact
    return [fact for fact in latest.values() if not unsafe(fact.text)]


def _noted(digest: Digest) -> Iterator[Fact]:
    for note in digest.notes:
        for clause in (clause for line in note.text.splitlines() for clause in clauses(line)):
            if found := _NOTED.match(clause):
                for text, kind in statements(f"I {found[1]} {clause[found.end() :]}", "", True):
                    yield Fact(text, kind, f"{note.day:%Y-%m}")


def _spoken(digest: Digest) -> Iterator[Fact]:
    proposed = [split_stamp(p.text)[0] for p in digest.proposals if p.action in ("add", "replace")]
    said = [
        (message, to_assistant)
        for transcript in digest.transcripts
        for to_assistant in [_has_assistant(transcript)]
        for message in transcript.messages
        if message.role == "user"
    ]
    for message, to_assistant in sorted(said, key=lambda pair: pair[0].created_at):
        for clause in clauses(message.text):
            found = statements(clause, message.speaker, to_assistant)
            if not found and not message.speaker:
                # What a job proposed and a person said word for word needs no known shape.
                found = [(text, "project") for text in proposed if restates(text, clause)]
            for text, kind in found:
                yield Fact(text, kind, month_of(message.created_at), (message.id,))


def _has_assistant(transcript: Transcript) -> bool:
    """Between people, "never ask why" is advice and "we" is no team."""
    people = {message.speaker for message in transcript.messages if message.role == "user"}
    replied = any(message.role == "assistant" for message in transcript.messages)
    return replied or transcript.room or len(people) < 2
