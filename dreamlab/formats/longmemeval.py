"""The LongMemEval benchmark: each question comes with a history of its own.

Its questions, `has_answer` flags and session ids (`answer_…`) give the answers away, so only the
turns are read, and sessions are numbered in order of time.
"""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from dreamlab.formats.naming import Namer
from dreamlab.formats.openai import to_messages
from dreamlab.formats.source import Source
from dreamlab.records import Log


class _Question(Struct):
    question_id: str | int
    haystack_dates: list[Any]
    haystack_sessions: list[list[Any]]

    def __post_init__(self) -> None:
        if len(self.haystack_dates) != len(self.haystack_sessions):
            raise ValueError("`haystack_dates` and `haystack_sessions` differ in length")


_QUESTION = Decoder(_Question)


def recognises(source: Source) -> bool:
    return any("haystack_sessions" in item for item in source.objects)


def read(source: Source) -> Iterator[Log]:
    namer = Namer(source.stem)
    for line, question in source.records(_QUESTION):
        history = str(question.question_id)
        times = [source.time(date, line) for date in question.haystack_dates]
        sessions = sorted(zip(times, question.haystack_sessions, strict=True), key=lambda s: s[0])
        for number, (time, turns) in enumerate(sessions, start=1):
            name, messages = f"{history}/session_{number}", []
            for place, turn in enumerate(turns, start=1):
                with source.reporting(line, f"{name}, turn {place}"):
                    messages += to_messages(turn, time)
            log = namer.by_id(name, messages)
            # A model sees the title in place of the name, whose `_abs` would tell it to abstain.
            title, dated = f"Session {number}", source.dated(list(log.messages))
            yield replace(log, messages=dated, title=title, history=history)
