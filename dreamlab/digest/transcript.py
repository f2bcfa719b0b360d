"""One conversation, cut to its caps."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import tzinfo
from itertools import repeat

from msgspec.structs import replace

from dreamlab.digest.contents import OMITTED, Omission, Reason, Transcript, json_size
from dreamlab.digest.history import Activity
from dreamlab.digest.shortening import MIDDLE_CUT, cut_end, tail
from dreamlab.memory.credentials import mask_credentials
from dreamlab.recipe import DigestCaps
from dreamlab.records import SPEECH, Message

# Less than this of a conversation or a summary is more likely to mislead than to help.
SMALLEST_PART = 100


def whole_transcript(
    activity: Activity, messages: Sequence[Message], caps: DigestCaps, zone: tzinfo
) -> Transcript:
    """Masked before any cut, since half of a key would no longer be recognised."""
    shown = [
        Message(
            message.role,
            mask_credentials(message.text),
            message.created_at.astimezone(zone),
            message.speaker and cut_end(mask_credentials(message.speaker), caps.title_chars),
            id=message.id,
        )
        for message in messages
    ]
    speech = tuple(message for message in shown if message.role in SPEECH)
    return Transcript(
        activity.id,
        activity.name,
        cut_end(mask_credentials(activity.title), caps.title_chars),
        speech,
        tuple(message for message in shown if message.role == "summary"),
        room=activity.room,
        cut=len(speech) < activity.messages,
        project=cut_end(mask_credentials(activity.project), caps.title_chars),
    )


def fit(whole: Transcript, caps: DigestCaps, room: int) -> tuple[Transcript, Reason] | None:
    """The newest part within the caps and `room` bytes, and the cap that applied."""
    capped = _newest(whole, caps.conversation_chars, caps)
    if cost(capped, caps) <= room:
        return capped, "conversation cap"
    allowances = range(caps.conversation_chars, len(OMITTED) + SMALLEST_PART, -1)
    first_fit = bisect_left(
        allowances, True, key=lambda chars: cost(_newest(whole, chars, caps), caps) <= room
    )
    if first_fit == len(allowances):
        return None
    return _newest(whole, allowances[first_fit], caps), "digest full"


def cost(transcript: Transcript, caps: DigestCaps) -> int:
    """Bytes in a digest. Messages get their numbers last, so each counts with the widest."""
    widest = repeat(caps.total_bytes // 30)
    return json_size(transcript.as_data(widest, widest)) + len(",")


def losses(
    activity: Activity, whole: Transcript, kept: Transcript, reason: Reason, caps: DigestCaps
) -> list[Omission]:
    """What `kept` lacks of the conversation."""
    lost = []
    if kept.cut or kept.gaps or kept.shortened:
        messages = activity.messages - len(kept.messages)
        markers = len(MIDDLE_CUT) * len(kept.shortened)
        characters = max(0, activity.characters - _length(kept.messages) + markers)
        lost.append(
            Omission("conversation", activity.name, reason, True, messages, characters, activity.id)
        )
    shown = {summary.id: summary.text for summary in kept.summaries}
    for summary in whole.summaries:
        if (text := shown.get(summary.id, "")) != summary.text:
            partly, missing = bool(text), len(summary.text) - len(text)
            lost.append(
                Omission("summary", activity.name, "summary cap", partly, 0, missing, activity.id)
            )
    if (missing := len(activity.title) - caps.title_chars) > 0:
        lost.append(Omission("title", activity.name, "title cap", True, 0, missing, activity.id))
    return lost


def newest_summaries(summaries: Sequence[Message], room: int, each: int) -> tuple[Message, ...]:
    kept = []
    for summary in reversed(summaries):
        if min(each, room) < min(len(summary.text), SMALLEST_PART):
            break
        text = cut_end(summary.text, min(each, room))
        kept.append(replace(summary, text=text))
        room -= len(text)
    return tuple(reversed(kept))


def _newest(whole: Transcript, characters: int, caps: DigestCaps) -> Transcript:
    for_speech = max(caps.transcript_chars, len(OMITTED) + 1)
    summaries = newest_summaries(whole.summaries, characters - for_speech, caps.summary_chars)
    room = characters - _length(summaries)
    if not whole.cut and _length(whole.messages) <= room:
        return replace(whole, summaries=summaries)
    room -= len(OMITTED)
    speech = []
    for message in reversed(whole.messages):
        if room <= 0 or not (text := tail(message.text, room)):
            break
        speech.append(replace(message, text=text))
        room -= len(message.text)
    return replace(whole, messages=tuple(reversed(speech)), summaries=summaries, cut=True)


def _length(messages: Sequence[Message]) -> int:
    return sum(len(message.text) for message in messages)
