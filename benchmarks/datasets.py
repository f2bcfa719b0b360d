"""Research-sized histories with their probes, in made-up words that are as uneven as real ones."""

import csv
import json
import random
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import accumulate, product
from pathlib import Path
from typing import Any

_FIRST_DAY = datetime(2023, 1, 1, 12, tzinfo=UTC)
_COMMONEST = re.findall(r"\w+", "the to and a of you in for is that it with your can on or as")
_ENDINGS = ("", "", "", "s", "ing", "ed")
_VOCABULARY = 30_000


class _Writer:
    """The nth commonest word is n times rarer than the first."""

    def __init__(self) -> None:
        self.chance = random.Random(1)
        syllables = list(map("".join, product("bdfgklmnprstvz", "aeiou")))
        made = (
            "".join(self.chance.choices(syllables, k=self.chance.randint(2, 3)))
            + self.chance.choice(_ENDINGS)
            for _ in range(_VOCABULARY)
        )
        self._words = [*_COMMONEST, *made]
        self._weights = list(accumulate(1 / rank for rank in range(1, len(self._words) + 1)))

    def prose(self, sentences: int) -> str:
        def sentence() -> str:
            first, *rest = self.chance.choices(self._words, cum_weights=self._weights, k=14)
            return f"{first.title()} {' '.join(rest[:5])}, {' '.join(rest[5:])}."

        return " ".join(sentence() for _ in range(sentences))

    def fact(self) -> str:
        return " ".join(self.chance.sample(self._words, 3))


def write_longmemeval(file: Path, histories: int, sessions: int = 10) -> None:
    """A session a day, each of ten turns and some 10 KB, as in the real one."""
    writer = _Writer()

    def item(number: int) -> dict[str, Any]:
        facts = [writer.fact() for _ in range(sessions)]
        haystack = [list(_session(writer, fact)) for fact in facts]
        asked = writer.chance.randrange(sessions)
        haystack[asked][0]["has_answer"] = True
        ids = [f"session_{day}" for day in range(sessions)]
        *dates, last = (f"{_noon(day):%Y/%m/%d (%a) %H:%M}" for day in range(sessions + 1))
        return {
            "question_id": f"q{number}",
            "question_type": "single-session-user",
            "question": f"What does user {number} prefer?",
            "answer": facts[asked],
            "question_date": last,
            "answer_session_ids": [ids[asked]],
            "haystack_session_ids": ids,
            "haystack_dates": dates,
            "haystack_sessions": haystack,
        }

    file.write_text(json.dumps([item(number) for number in range(histories)]))


def write_probed_history(logs: Path, probes: Path, nights: int, count: int) -> None:
    """One history, in which each of `count` probes is said once."""
    writer = _Writer()
    facts = [writer.fact() for _ in range(count)]

    def log(day: int) -> dict[str, Any]:
        turns = (
            turn
            for fact in facts[day::nights]
            for turn in (("user", f"I prefer {fact}."), ("assistant", writer.prose(2)))
        )
        at = _noon(day).isoformat()
        messages = [{"role": role, "content": text, "timestamp": at} for role, text in turns]
        return {"id": f"day-{day}", "messages": messages}

    logs.write_text("\n".join(json.dumps(log(day)) for day in range(nights)))
    with probes.open("w", newline="") as file:
        csv.writer(file).writerows([["text"], *([fact] for fact in facts)])


def _session(writer: _Writer, fact: str) -> Iterator[dict[str, Any]]:
    for turn in range(5):
        stated = "" if turn else f"I prefer {fact}. "
        yield {"role": "user", "content": stated + writer.prose(2)}
        yield {"role": "assistant", "content": writer.prose(20)}


def _noon(day: int) -> datetime:
    return _FIRST_DAY + timedelta(days=day)
