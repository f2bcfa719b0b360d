"""The LongMemEval benchmark: each question comes with a history of its own.

Its questions and `has_answer` flags give the answers away, so only the turns are read. So do its
ids (`answer_…`, `…_abs`), which is why they make names, which no model sees, and not titles.
"""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from dreamlab.formats.common.naming import Namer
from dreamlab.formats.io.source import Source
from dreamlab.formats.openai import to_messages
from dreamlab.records import Log


class _Question(Struct):
    question_id: str | int
    haystack_session_ids: list[str | int]
    haystack_dates: list[Any]
    haystack_sessions: list[list[Any]]

    def __post_init__(self) -> None:
        lists = self.haystack_session_ids, self.haystack_dates, self.haystack_sessions
        if len(set(map(len, lists))) > 1:
            raise ValueError("the three `haystack_` lists differ in length")


_QUESTION = Decoder(_Question)


def recognises(source: Source) -> bool:
    return any("haystack_sessions" in item for item in source.objects)


def read(source: Source) -> Iterator[Log]:
    namer = Namer(source.stem)
    for line, question in source.records(_QUESTION):
        history = str(question.question_id)
        times = [source.time(date, line) for date in question.haystack_dates]
        sessions = zip(
            times, question.haystack_session_ids, question.haystack_sessions, strict=True
        )
        for time, session, turns in sorted(sessions, key=lambda dated: dated[0]):
            name, messages = f"{history}/{session}", []
            for place, turn in enumerate(turns, start=1):
                with source.reporting(line, f"{name}, turn {place}"):
                    messages += to_messages(turn, time)
            log = namer.log(name, messages)
            yield replace(log, messages=source.dated(list(log.messages)), history=history)
