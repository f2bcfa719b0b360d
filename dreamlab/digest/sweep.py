"""A window as several digests, oldest first, so that no speech is left out."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo

from msgspec.structs import replace

from dreamlab.digest.build import left_out, without_excluded
from dreamlab.digest.contents import Digest, Transcript
from dreamlab.digest.history import History
from dreamlab.digest.opening import opening
from dreamlab.digest.shortening import cut_end, head
from dreamlab.digest.transcript import cost, losses, whole_transcript
from dreamlab.digest.window import Window
from dreamlab.errors import InputError
from dreamlab.recipe import DigestCaps
from dreamlab.records import Message


def sweep(
    history: History, window: Window, caps: DigestCaps, zone: tzinfo, exclude: Sequence[str] = ()
) -> list[Digest]:
    """Notes and proposals come in the first pass."""
    first = opening(history, window, caps, zone)
    blank = Digest(window, first.clock, first.budget)
    wanted, excluded = without_excluded(history.activity(window), exclude)
    everything = history.tails([each.id for each in wanted], window, None) if wanted else {}

    parts: list[Transcript] = []
    omissions = [*first.omissions, *left_out(excluded, "excluded")]
    for activity in reversed(wanted):
        whole = whole_transcript(activity, everything[activity.id], caps, zone)
        longest = min(caps.summary_chars, caps.conversation_chars - caps.transcript_chars)
        summaries = [
            replace(each, text=cut_end(each.text, longest))
            for each in whole.summaries
            if longest > 0
        ]
        capped = replace(whole, summaries=tuple(summaries))
        omissions += losses(activity, whole, capped, "conversation cap", caps)
        parts += _split(capped, caps, blank.budget - blank.size)

    passes = [replace(first, omissions=tuple(omissions))]
    room = first.budget - first.size
    for part in parts:
        size, held = cost(part, caps), passes[-1].transcripts
        # The caps on one conversation, and on how many, hold for each pass.
        is_sequel = bool(held) and held[-1].conversation_id == part.conversation_id
        if size > room or is_sequel or 0 < caps.conversations <= len(held):
            passes.append(blank)
            room = blank.budget - blank.size
        passes[-1] = replace(passes[-1], transcripts=(*passes[-1].transcripts, part))
        room -= size
    return passes


def _split(whole: Transcript, caps: DigestCaps, room: int) -> Iterator[Transcript]:
    """Consecutive parts, each within the conversation cap and `room` bytes."""
    frame = replace(whole, messages=(), summaries=())
    frame_size = cost(frame, caps)
    for_summaries = caps.conversation_chars - caps.transcript_chars
    taken: list[Message] = []
    characters, size = 0, frame_size
    for message in (*whole.summaries, *whole.messages):
        for piece, piece_size in _pieces(message, frame, caps, room):
            limit = for_summaries if piece.role == "summary" else caps.conversation_chars
            if characters + len(piece.text) > limit or size + piece_size - frame_size > room:
                yield _holding(frame, taken)
                taken, characters, size = [], 0, frame_size
            taken.append(piece)
            characters += len(piece.text)
            size += piece_size - frame_size
    if taken:
        yield _holding(frame, taken)


def _pieces(
    message: Message, frame: Transcript, caps: DigestCaps, room: int
) -> Iterator[tuple[Message, int]]:
    """The message, halved until each piece fits a pass on its own, and each piece's size there."""
    text = message.text
    if len(text) <= caps.conversation_chars:
        size = cost(_holding(frame, [message]), caps) + len(",")
        if size <= room:
            yield message, size
            return
    if len(text) <= 1:
        raise InputError("digest.total_bytes leaves no room for speech. Raise it.")
    cut = len(head(text, len(text) // 2)) or len(text) // 2
    for half in (text[:cut], text[cut:]):
        yield from _pieces(replace(message, text=half), frame, caps, room)


def _holding(frame: Transcript, messages: Sequence[Message]) -> Transcript:
    return replace(
        frame,
        messages=tuple(message for message in messages if message.role != "summary"),
        summaries=tuple(message for message in messages if message.role == "summary"),
    )
