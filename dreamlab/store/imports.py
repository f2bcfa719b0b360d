"""Storing logs so that importing them again adds only what is new."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from dreamlab.records import SPEECH, Log, Message
from dreamlab.store import conversations
from dreamlab.store.conversations import MESSAGE_TYPES, ConversationRow, MessageRow
from dreamlab.store.owners import Owner
from dreamlab.store.session import Session, to_text, unpacked

_OWN = "conversation_id in (select id from store.conversations where owner_id = ?)"
_LISTED = "key in (select unnest(from_json(?, '[\"text\"]')))"


class Sourced(NamedTuple):
    log: Log
    format: str
    source: str


class _Stored(NamedTuple):
    id: int
    conversation_id: int
    position: int
    role: str
    text_md5: str


def store_logs(db: Session, bot: Owner, logs: Sequence[Sourced]) -> Counter[str]:
    """Returns counts named like the fields of an import report."""
    batch = _Batch(db, bot, logs)
    for each in logs:
        batch.take(each)
    batch.write()
    return batch.counts


class _Batch:
    def __init__(self, db: Session, bot: Owner, logs: Sequence[Sourced]) -> None:
        self.counts: Counter[str] = Counter()
        self._db = db
        self._bot = bot
        self._cutoff = bot.cursor.cutoff
        self._conversations = conversations.find(db, bot.id, [e.log.name for e in logs], "import")
        self._stored = self._look_up(logs)
        self._first_id = self._next_id = db.last_id("messages") + 1
        self._first_conversation_id = db.last_id("conversations") + 1
        self._new_conversations: list[ConversationRow] = []
        self._new: dict[str, MessageRow] = {}
        self._changed: dict[str, MessageRow] = {}
        self._moved: dict[int, int] = {}
        self._withdrawn: list[str] = []

    def take(self, sourced: Sourced) -> None:
        log = sourced.log
        conversation = self._conversations.get(log.name)
        if conversation and conversation.deleted:
            self.counts["deleted"] += 1
            return
        if conversation and log.title and log.title != conversation.title:
            self._db.update("conversations", conversation.id, title=log.title)
        self._withdrawn += log.withdrawn
        for position, message in enumerate(log.messages, 1):
            if stored := self._stored.get(message.key):
                own = conversation is not None and stored.conversation_id == conversation.id
                self._compare(message, stored, position if own else None)
            elif message.key in self._new:
                self.counts["known"] += 1
            else:
                conversation = conversation or self._open(sourced)
                self._new[message.key] = self._arrive(message, conversation.id, position)
                self.counts["summaries" if message.role == "summary" else "added"] += 1
                self.counts["speech"] += message.role in SPEECH

    def write(self) -> None:
        db = self._db
        db.take_ids("conversations", len(self._new_conversations))
        db.take_ids("messages", self._next_id - self._first_id)
        conversations.add(db, self._new_conversations)
        db.insert_many("messages", MESSAGE_TYPES, list(self._new.values()))
        if self._changed:
            columns = ("arrival", "position", "role", "text", "length", "tool_calls")
            self._update(columns, list(self._changed.values()))
        if self._moved:
            moves = [{"id": each, "position": to} for each, to in self._moved.items()]
            self._update(("position",), moves)
        if self._withdrawn:
            self.counts["withdrawn"] += db.value(
                f"update store.messages set role = 'withdrawn' where {_OWN} and {_LISTED} "
                "and role not in ('withdrawn', 'deleted')",
                self._bot.id,
                to_text(self._withdrawn),
            )

    def _look_up(self, logs: Sequence[Sourced]) -> dict[str, _Stored]:
        keys = [message.key for each in logs for message in each.log.messages]
        rows = self._db.rows(
            "select key, id, conversation_id, position, role, md5(text) "
            f"from store.messages where {_OWN} and {_LISTED}",
            self._bot.id,
            to_text(keys),
        )
        return {key: _Stored(*rest) for key, *rest in rows}

    def _compare(self, message: Message, stored: _Stored, position: int | None) -> None:
        """`position` is None for a fork's copy, which never overrules the original."""
        if position is None or stored.role == "deleted":
            self.counts["known"] += 1
            return
        text_md5 = hashlib.md5(message.text.encode(), usedforsecurity=False).hexdigest()
        if (message.role, text_md5) == (stored.role, stored.text_md5):
            self.counts["known"] += 1
            if position != stored.position:
                self._moved[stored.id] = position
        else:
            row = self._arrive(message, stored.conversation_id, position)
            row.id = stored.id
            self._changed[message.key] = row
            self.counts["updated"] += 1

    def _arrive(self, message: Message, conversation_id: int, position: int) -> MessageRow:
        if self._cutoff and message.created_at < self._cutoff:
            self.counts["late"] += message.role in (*SPEECH, "summary")
        self._next_id += 1
        return conversations.to_row(message, self._next_id - 1, conversation_id, position)

    def _open(self, sourced: Sourced) -> ConversationRow:
        log, format_name, source = sourced
        number = self._first_conversation_id + len(self._new_conversations)
        conversation = ConversationRow(
            number, self._bot.id, log.name, log.title, log.project, "import", format_name, source
        )
        self._conversations[log.name] = conversation
        self._new_conversations.append(conversation)
        self.counts["conversations"] += 1
        return conversation

    def _update(self, columns: Sequence[str], rows: Sequence[object]) -> None:
        types = {name: MESSAGE_TYPES[name] for name in ("id", *columns)}
        changes = ", ".join(f"{name} = new.{name}" for name in columns)
        self._db.run(
            f"update store.messages as old set {changes} from ({unpacked(types)}) as new "
            "where old.id = new.id",
            to_text(rows),
        )
