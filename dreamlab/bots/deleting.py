"""Deleting, from the store and from the files around it."""

import shutil
from pathlib import Path

from msgspec import Struct

from dreamlab.digest.contents import conversation_marker
from dreamlab.errors import NotFoundError
from dreamlab.memory.entries import Entry
from dreamlab.models.cache import reply_file
from dreamlab.store import conversations, erasure, owners, versions
from dreamlab.store.dream_locks import dream_lock
from dreamlab.store.runtime import Runtime


class Remains(Struct, frozen=True):
    """What still derives from a deleted conversation."""

    # Entries in memory that cite it. Others may rest on it without saying so.
    entries: tuple[Entry, ...]
    # Dreams that read it. Their summaries, replies and versions stay in the log.
    dreams: tuple[int, ...]


def delete_owner(runtime: Runtime, owner_id: int) -> None:
    with runtime.store.write() as db:
        owner = owners.get(db, owner_id)
        with dream_lock(runtime, owner):
            # A room's text is also in the logs and the runs of the bots that were in it.
            shared = conversations.of_room(db, owner) if owner.kind == "room" else None
            if shared:
                erasure.delete_conversation(db, shared)
            erasure.delete_owner(db, owner_id)
    runtime.store.rewrite()
    for folder in (runtime.workspace.runs_of(owner_id), runtime.workspace.replaced_of(owner_id)):
        if folder.exists():
            shutil.rmtree(folder)
    reply_file(runtime.workspace.home, owner_id).unlink(missing_ok=True)
    # It names the bot. The scheduler writes it again.
    runtime.workspace.runs_index.unlink(missing_ok=True)
    if shared:
        _delete_runs_showing(shared.id, runtime.workspace.runs)


def delete_conversation(runtime: Runtime, bot_id: int, name: str) -> Remains:
    with runtime.store.write() as db:
        conversation = conversations.find(db, bot_id, [name]).get(name)
        if conversation is None or conversation.deleted:
            raise NotFoundError(f"There is no conversation {name!r}.")
        its_messages = erasure.message_ids(db, conversation.id)
        entries = versions.latest(db, bot_id).memory.entries
        readers = erasure.delete_conversation(db, conversation)
    runtime.store.rewrite()
    _delete_runs_showing(conversation.id, runtime.workspace.runs)
    # Some may be summaries of it, and a request's hash does not tell which.
    reply_file(runtime.workspace.home, bot_id).unlink(missing_ok=True)
    citing = (entry for entry in entries if its_messages.intersection(entry.sources))
    return Remains(tuple(citing), tuple(readers))


def _delete_runs_showing(conversation_id: int, runs: Path) -> None:
    marker = conversation_marker(conversation_id).encode()
    for run in list(runs.rglob("*")):
        if run.is_file() and marker in run.read_bytes():
            run.unlink()
