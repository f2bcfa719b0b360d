"""Filling a digest with people's words first, then with as much of the rest as there is room for.

Every message is offered more and more characters, in a fixed order of priority. The digest takes
the longest run of these offers that fits.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from itertools import count
from typing import Literal, NamedTuple

from msgspec.structs import replace

from dreamlab.digest.contents import Omission, Reason, Transcript
from dreamlab.digest.history import Activity, History
from dreamlab.digest.shortening import cut_middle
from dreamlab.digest.transcript import SMALLEST_PART, cost, losses, whole_transcript
from dreamlab.digest.window import Window
from dreamlab.recipe import DigestCaps
from dreamlab.records import Message

# `context` is what the assistant said last before a person spoke, or before the end.
Part = Literal["person", "context", "summary", "other"]

# Up to this length a person typed it. A longer message is mostly pasted.
TYPED_CHARACTERS = 600

_PRIORITIES: tuple[tuple[Part, int], ...] = (
    ("person", 240),
    ("context", 160),
    ("person", 600),
    ("context", 400),
    ("summary", 1000),
    ("person", 2000),
    ("context", 1000),
    ("summary", 4000),
    ("other", 200),
    ("other", 1000),
)
# How many digests' worth of one conversation is searched for people's words.
_LOOK_BACK = 100
# No message takes fewer bytes of JSON than this beside its text.
_LINE_BYTES = 34


class _Offer(NamedTuple):
    conversation: int
    message: Message
    characters: int


def people_first(
    history: History,
    ranked: Sequence[Activity],
    window: Window,
    caps: DigestCaps,
    zone: tzinfo,
    room: int,
) -> tuple[list[Transcript], list[Omission]]:
    """The transcripts within `room` bytes, most recent first, and what was cut from them."""
    wholes = _load(history, ranked, window, caps, zone, room)
    if _fit_whole(wholes, caps, room):
        kept = dict(enumerate(wholes))
        capped: set[int] = set()
    else:
        offers, capped = _offers(wholes, caps, room)

        def overflows(taken: int) -> bool:
            return sum(cost(each, caps) for each in _take(wholes, offers[:taken]).values()) > room

        taken = bisect_left(range(1, len(offers) + 1), True, key=overflows)
        kept = _take(wholes, offers[:taken])
    cuts = []
    for place, transcript in kept.items():
        reason: Reason = "conversation cap" if place in capped else "digest full"
        cuts += losses(ranked[place], wholes[place], transcript, reason, caps)
    return list(kept.values()), cuts


def _load(
    history: History,
    ranked: Sequence[Activity],
    window: Window,
    caps: DigestCaps,
    zone: tzinfo,
    room: int,
) -> list[Transcript]:
    """As far back as people's words alone would fill the digest."""
    wholes: list[Transcript] = []
    batch: list[Activity] = []
    expected_bytes = 0
    for activity in ranked:
        batch.append(activity)
        expected_bytes += activity.characters + _LINE_BYTES * activity.messages
        if expected_bytes < 2 * caps.total_bytes and activity is not ranked[-1]:
            continue
        tails = history.tails([each.id for each in batch], window, _LOOK_BACK * caps.total_bytes)
        for each in batch:
            wholes.append(whole := whole_transcript(each, tails[each.id], caps, zone))
            people = (m for m in whole.messages if m.role == "user")
            least = sum(_wanted(m, *_PRIORITIES[0]) + _LINE_BYTES for m in people)
            room -= min(least, caps.conversation_chars) + _LINE_BYTES
            if room <= 0:
                return wholes
        batch, expected_bytes = [], 0
    return wholes


def _fit_whole(wholes: Sequence[Transcript], caps: DigestCaps, room: int) -> bool:
    lengths = [sum(len(m.text) for m in (*each.summaries, *each.messages)) for each in wholes]
    return (
        sum(lengths) <= room
        and max(lengths, default=0) <= caps.conversation_chars
        and all(len(s.text) <= caps.summary_chars for each in wholes for s in each.summaries)
        and sum(cost(each, caps) for each in wholes) <= room
    )


def _offers(
    wholes: Sequence[Transcript], caps: DigestCaps, room: int
) -> tuple[list[_Offer], set[int]]:
    """In order of priority until their text alone is too much, and where a conversation's cap
    held one back."""
    parts: dict[Part, list[tuple[int, Message]]] = {part: [] for part, _ in _PRIORITIES}
    for place, whole in enumerate(wholes):
        for part, message in _newest_first(whole):
            parts[part].append((place, message))
    left = [caps.conversation_chars] * len(wholes)
    given: dict[int, int] = {}
    offers: list[_Offer] = []
    capped: set[int] = set()
    for part, limit in _priorities(room):
        for place, message in parts[part]:
            has = given.get(message.id, 0)
            wanted = _wanted(message, part, limit)
            wanted = min(wanted, caps.summary_chars) if part == "summary" else wanted
            if wanted > has + left[place]:
                wanted = has + left[place]
                capped.add(place)
            if wanted <= has or wanted < min(len(message.text), SMALLEST_PART):
                continue
            offers.append(_Offer(place, message, wanted))
            given[message.id] = wanted
            left[place] -= wanted - has
            room -= wanted - has + (0 if has else _LINE_BYTES)
            # A cut between words gives back a little, so this is only a bound for the search.
            if room < -caps.total_bytes:
                return offers, capped
    return offers, capped


def _priorities(room: int) -> Iterator[tuple[Part, int]]:
    """After the fixed ones, what room is left goes to all long messages alike."""
    yield from _PRIORITIES
    for step in count():
        limit = round(2500 * 1.3**step)
        yield from ((part, limit) for part in ("person", "context", "summary", "other"))
        if limit > room:
            return


def _wanted(message: Message, part: Part, limit: int) -> int:
    length = len(message.text)
    return length if part == "person" and length <= TYPED_CHARACTERS else min(length, limit)


def _newest_first(whole: Transcript) -> Iterator[tuple[Part, Message]]:
    yield from (("summary", summary) for summary in reversed(whole.summaries))
    is_answered = True
    for message in reversed(whole.messages):
        yield "person" if message.role == "user" else "context" if is_answered else "other", message
        is_answered = message.role == "user"


def _take(wholes: Sequence[Transcript], offers: Sequence[_Offer]) -> dict[int, Transcript]:
    """By their places in `wholes`."""
    lengths = {offer.message.id: offer.characters for offer in offers}
    places = sorted({offer.conversation for offer in offers})
    return {place: _shortened(wholes[place], lengths) for place in places}


def _shortened(whole: Transcript, lengths: dict[int, int]) -> Transcript:
    def short(message: Message) -> Message:
        return replace(message, text=cut_middle(message.text, lengths[message.id]))

    places = [place for place, message in enumerate(whole.messages) if message.id in lengths]
    kept = [whole.messages[place] for place in places]
    ends = [*places[1:], len(whole.messages)]
    return replace(
        whole,
        messages=tuple(map(short, kept)),
        summaries=tuple(short(each) for each in whole.summaries if each.id in lengths),
        cut=whole.cut or (places[0] > 0 if places else bool(whole.messages)),
        gaps={
            message.id: end - place - 1
            for message, place, end in zip(kept, places, ends, strict=False)
            if end > place + 1
        },
        shortened={m.id: lengths[m.id] for m in kept if lengths[m.id] < len(m.text)},
    )
