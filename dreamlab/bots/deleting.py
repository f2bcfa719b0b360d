"""Deleting, from the store and from the files around it.

One transaction deletes the rows and records what is left to erase: files, and the blocks in which
DuckDB keeps deleted rows. If that is cut short, whoever opens the workspace next finishes it.
"""

import logging
import shutil
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from msgspec import Struct

from dreamlab.binding import current_binding
from dreamlab.digest.contents import conversation_marker
from dreamlab.errors import DreamlabError, NotFoundError, StoreError
from dreamlab.memory.entries import Entry
from dreamlab.models.cache import reply_file
from dreamlab.store import conversations, erasure, locks, marks, owners, versions
from dreamlab.store.conversations import ConversationRow, hashed
from dreamlab.store.dream_locks import dream_lock
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session
from dreamlab.workspace import Workspace

log = logging.getLogger("dreamlab")


class Remains(Struct, frozen=True):
    """What still derives from a deleted conversation."""

    # Entries in memory that cite it. Others may rest on it without saying so.
    entries: tuple[Entry, ...]
    # Dreams that read it. Their summaries, replies and versions stay in the log.
    dreams: tuple[int, ...]
    # Experiments that read it, or began with a memory that had. Their memories stay.
    experiments: tuple[int, ...] = ()
    # The exported memory, and the copies of its earlier states, if the memory may rest on it.
    files: tuple[str, ...] = ()


class Leftovers(Struct, frozen=True):
    """The files that go with deleted rows."""

    owner_id: int | None = None
    conversation_id: int | None = None
    # Whose cached replies. Some may be summaries of it, and a request's hash does not tell which.
    readers: tuple[int, ...] = ()


def delete_owner(runtime: Runtime, owner_id: int) -> None:
    with runtime.store.write() as db:
        if not any(each.owner_id == owner_id for each in _unfinished(db).values()):
            owner = owners.get(db, owner_id)
            with dream_lock(runtime, owner):
                # A room's text is also in the logs and the runs of the bots that were in it.
                shared = conversations.of_room(db, owner) if owner.kind == "room" else None
                if shared:
                    erasure.delete_conversation(db, shared)
                readers = (owner_id, *erasure.members_ever(db, owner_id))
                erasure.delete_owner(db, owner_id)
            record(db, Leftovers(owner_id, shared.id if shared else None, readers))
    finish(runtime)


def delete_conversation(runtime: Runtime, bot_id: int, name: str) -> Remains:
    """What remains is kept until it has been returned, so that a retry can still tell it."""
    key = hashed(name)
    with runtime.store.write() as db:
        conversation = conversations.find(db, bot_id, [name]).get(name)
        if conversation and not conversation.deleted:
            marks.put(db, bot_id, "remains", {key: _remains(runtime.workspace, db, conversation)})
            erasure.delete_conversation(db, conversation)
            record(db, Leftovers(None, conversation.id, (bot_id,)))
        remains = marks.get(db, bot_id, "remains", Remains).get(key)
    if remains is None:
        raise NotFoundError(f"There is no conversation {name!r}.")
    finish(runtime)
    with runtime.store.write() as db:
        marks.remove(db, bot_id, "remains", [key])
    return remains


def record(db: Session, leftovers: Leftovers) -> None:
    """Call in the transaction that deletes, and `finish` after it."""
    marks.put(db, marks.WORKSPACE, "erasure", {uuid4().hex: leftovers})


def finish(runtime: Runtime) -> None:
    """Erase what every deletion so far has left."""
    try:
        with locks.file_lock(_lock_file(runtime)):
            with runtime.store.read() as db:
                unfinished = _unfinished(db)
            if unfinished:
                for leftovers in unfinished.values():
                    _remove_files(runtime.workspace, leftovers)
                runtime.store.rewrite()
                with runtime.store.write() as db:
                    marks.remove(db, marks.WORKSPACE, "erasure", unfinished)
    except BaseException:
        log.warning("Deleted text is still on disk. Opening the workspace again will erase it.")
        raise


def finish_if_interrupted(runtime: Runtime) -> None:
    """A full disk must not keep the workspace from opening, so a failure is only logged."""
    with runtime.store.read() as db:
        if not _unfinished(db) or current_binding() or locks.is_held(_lock_file(runtime)):
            return
    log.warning("Finishing a deletion that was interrupted.")
    try:
        finish(runtime)
    except DreamlabError as error:
        log.warning("%s", error)


def _unfinished(db: Session) -> dict[str, Leftovers]:
    return marks.get(db, marks.WORKSPACE, "erasure", Leftovers)


def _lock_file(runtime: Runtime) -> Path:
    return runtime.workspace.locks / "erasure"


def _remains(workspace: Workspace, db: Session, conversation: ConversationRow) -> Remains:
    bot = owners.get(db, conversation.owner_id)
    its_messages = erasure.message_ids(db, conversation.id)
    memory = versions.latest(db, bot.id).memory
    entries = tuple(entry for entry in memory.entries if its_messages.intersection(entry.sources))
    dreams = erasure.dreams_that_read(db, conversation.id)
    places = (bot.profile.export_to, workspace.replaced_of(bot.id)) if entries or dreams else ()
    return Remains(
        entries,
        tuple(dreams),
        tuple(erasure.experiments_that_read(db, conversation)),
        tuple(str(place) for place in places if place and Path(place).exists()),
    )


def _remove_files(workspace: Workspace, leftovers: Leftovers) -> None:
    try:
        for reader in leftovers.readers:
            reply_file(workspace.home, reader).unlink(missing_ok=True)
        if owner_id := leftovers.owner_id:
            for folder in (workspace.runs_of(owner_id), workspace.replaced_of(owner_id)):
                if folder.exists():
                    shutil.rmtree(folder)
            # It names the owner, and is written anew without.
            workspace.runs_index.unlink(missing_ok=True)
        if leftovers.conversation_id:
            marker = conversation_marker(leftovers.conversation_id).encode()
            for run in list(workspace.runs.rglob("*")):
                # A scheduler may be removing old runs.
                with suppress(FileNotFoundError):
                    if run.is_file() and marker in run.read_bytes():
                        run.unlink()
    except OSError as error:
        raise StoreError(f"Cannot erase {error.filename}: {error.strerror}.") from None
