"""`builtin`'s summary: sentences of speech, word for word, picked to cover the most ground."""

import heapq
import re
from collections.abc import Sequence

from dreamlab.memory.credentials import mask_credentials
from dreamlab.memory.wording import content_words
from dreamlab.records import SPEECH, Message

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_LONGEST_LINE = 240
# What a person said is what a later turn most needs, and cannot work out again.
_PERSON_WEIGHT = 3
_NO_SPEECH = "(Only tool calls and their results were left out.)"


def extract(previous: str, older: Sequence[Message], limit: int) -> str:
    """At most `limit` characters, in the order said. The previous summary's lines compete too."""
    longest = min(_LONGEST_LINE, limit)
    lines = [
        part[:longest]
        for line in previous.splitlines()
        # A model may have written it, in paragraphs.
        for part in (_sentences(line) if len(line) > longest else [line])
        if part not in ("", _NO_SPEECH)
    ]
    for message in older:
        if message.role in SPEECH:
            who = message.role if message.role == "assistant" else message.speaker or "user"
            sentences = _sentences(_CODE.sub("\n", mask_credentials(message.text)))
            lines += (f"{who}: {sentence}"[:longest] for sentence in sentences)
    return "\n".join(lines[place] for place in _cover(lines, limit)) or _NO_SPEECH[:limit]


def _sentences(text: str) -> list[str]:
    return [" ".join(each.split()) for each in _SENTENCE_END.split(text) if each.strip()]


def _cover(lines: Sequence[str], limit: int) -> list[int]:
    """Greedily, the lines with the most new words for their length."""
    words = [frozenset(content_words(line.split(": ", 1)[-1])) for line in lines]
    covered: set[str] = set()

    def gain(place: int) -> float:
        weight = 1 if lines[place].startswith("assistant: ") else _PERSON_WEIGHT
        return weight * len(words[place] - covered) / (len(lines[place]) + 40)

    queue = [(-gain(place), -place) for place in range(len(lines))]
    heapq.heapify(queue)
    chosen: list[int] = []
    space = limit + 1
    while queue:
        key, newest_first = heapq.heappop(queue)
        promised, place = -key, -newest_first
        # A gain only ever shrinks, so one that still holds is the best there is.
        if (actual := gain(place)) < promised:
            heapq.heappush(queue, (-actual, -place))
        elif (actual or not chosen) and len(lines[place]) < space:
            chosen.append(place)
            covered |= words[place]
            space -= len(lines[place]) + 1
    return sorted(chosen)
