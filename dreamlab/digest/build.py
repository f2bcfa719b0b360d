"""A window as one digest: the most recent conversations that fit."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo

from msgspec.structs import replace

from dreamlab.digest.contents import Digest, Omission, Reason, Transcript
from dreamlab.digest.history import Activity, History
from dreamlab.digest.opening import opening
from dreamlab.digest.people_first import people_first
from dreamlab.digest.transcript import cost, fit, losses, whole_transcript
from dreamlab.digest.window import Window
from dreamlab.recipe import DigestCaps


def build_digest(
    history: History, window: Window, caps: DigestCaps, zone: tzinfo, exclude: Sequence[str] = ()
) -> Digest:
    digest = opening(history, window, caps, zone)
    wanted, excluded = without_excluded(history.activity(window), exclude)
    limit = caps.conversations or len(wanted)
    wanted, over_limit = wanted[:limit], wanted[limit:]

    room = digest.budget - digest.size
    fill = people_first if caps.priority == "people" else _newest_first
    kept, cuts = fill(history, wanted, window, caps, zone, room)
    read = {transcript.conversation_id for transcript in kept}
    omissions = (
        *digest.omissions,
        *cuts,
        *left_out([each for each in wanted if each.id not in read], "digest full"),
        *left_out(over_limit, "conversation limit"),
        *left_out(excluded, "excluded"),
    )
    return replace(digest, transcripts=tuple(reversed(kept)), omissions=omissions)


def without_excluded(
    ranked: Sequence[Activity], exclude: Sequence[str]
) -> tuple[Sequence[Activity], Sequence[Activity]]:
    """The conversations to read, and those that the bot excludes."""
    if not exclude:
        return ranked, ()
    excluded = {each.id: each for each in ranked if any(map(each.matches, exclude))}
    return [each for each in ranked if each.id not in excluded], list(excluded.values())


def left_out(conversations: Sequence[Activity], reason: Reason) -> list[Omission]:
    return [
        Omission("conversation", each.name, reason, False, each.messages, each.characters, each.id)
        for each in conversations
    ]


def _newest_first(
    history: History,
    ranked: Sequence[Activity],
    window: Window,
    caps: DigestCaps,
    zone: tzinfo,
    room: int,
) -> tuple[list[Transcript], list[Omission]]:
    kept: list[Transcript] = []
    cuts: list[Omission] = []
    for activity, whole in _transcripts(history, ranked, window, caps, zone):
        if not (fitted := fit(whole, caps, room)):
            break
        transcript, reason = fitted
        kept.append(transcript)
        cuts += losses(activity, whole, transcript, reason, caps)
        room -= cost(transcript, caps)
        if reason == "digest full":
            break
    return kept, cuts


def _transcripts(
    history: History, ranked: Sequence[Activity], window: Window, caps: DigestCaps, zone: tzinfo
) -> Iterator[tuple[Activity, Transcript]]:
    """Fetched a digest's worth at a time, so that older history is never read."""
    batch: list[Activity] = []
    expected_bytes = 0
    for activity in ranked:
        batch.append(activity)
        expected_bytes += min(activity.characters, caps.conversation_chars) + 50
        if expected_bytes >= caps.total_bytes or activity is ranked[-1]:
            tails = history.tails([each.id for each in batch], window, caps.conversation_chars)
            for each in batch:
                yield each, whole_transcript(each, tails[each.id], caps, zone)
            batch, expected_bytes = [], 0
