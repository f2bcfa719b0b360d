"""The part of a digest that comes before the conversations: notes, then proposals."""

from datetime import timedelta, tzinfo

from msgspec.structs import replace

from dreamlab.digest.contents import Digest, Omission, json_size, notes_data, proposal_data
from dreamlab.digest.history import History
from dreamlab.digest.window import Window
from dreamlab.memory.credentials import mask_credentials
from dreamlab.recipe import DigestCaps
from dreamlab.records import NoteDay, Proposal
from dreamlab.times import start_of


def opening(history: History, window: Window, caps: DigestCaps, zone: tzinfo) -> Digest:
    digest = Digest(window, window.end.astimezone(zone), caps.total_bytes)
    digest = _with_notes(digest, history, caps, zone)
    return _with_proposals(digest, history, caps, zone)


def proposal_fits(proposal: Proposal, caps: DigestCaps) -> bool:
    """Whether a digest with nothing else in it could hold this proposal."""
    frame = json_size({"notes": [], "proposals": [], "conversations": []})
    room = min(caps.proposals_bytes, caps.total_bytes - frame)
    return caps.proposals > 0 and json_size([proposal_data(proposal, "p1")]) <= room


def _with_notes(digest: Digest, history: History, caps: DigestCaps, zone: tzinfo) -> Digest:
    window, until = digest.window, digest.window.end
    if window.picked:
        last_day = (until - timedelta(microseconds=1)).astimezone(zone).date()
        until = start_of(last_day + timedelta(days=1), zone)
    first_day = window.start.astimezone(zone).date() if window.start else None

    room = min(caps.notes_bytes, digest.budget - digest.size)
    kept: list[NoteDay] = []
    omissions = []
    full = False
    for note in reversed(history.notes(first_day, until)):
        note = replace(note, text=mask_credentials(note.text))
        if not full and json_size(notes_data([note, *kept])) <= room:
            kept.insert(0, note)
        else:
            # A day that could never fit does not shut out the days before it.
            full = full or json_size(notes_data([note])) <= room
            omissions.append(
                Omission("notes", note.day.isoformat(), "notes cap", characters=len(note.text))
            )
    return replace(digest, notes=tuple(kept), omissions=tuple(omissions))


def _with_proposals(digest: Digest, history: History, caps: DigestCaps, zone: tzinfo) -> Digest:
    room = min(caps.proposals_bytes, digest.budget - digest.size) - len("[")
    kept: list[Proposal] = []
    omissions = list(digest.omissions)
    for proposal in history.proposals(digest.window.end):
        proposal = replace(
            proposal,
            text=mask_credentials(proposal.text),
            old_text=mask_credentials(proposal.old_text),
            created_at=proposal.created_at.astimezone(zone),
        )
        size = json_size(proposal_data(proposal, f"p{len(kept) + 1}")) + len(",")
        if len(kept) < caps.proposals and size <= room:
            kept.append(proposal)
            room -= size
        else:
            characters = len(proposal.text) + len(proposal.old_text)
            omissions.append(
                Omission("proposal", str(proposal.id), "proposals cap", characters=characters)
            )
    return replace(digest, proposals=tuple(kept), omissions=tuple(omissions))
