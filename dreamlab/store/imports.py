"""Storing logs so that importing them again adds only what is new.

A key is stored once for an owner. A fork that repeats a message gets a row in `copies`, so the
message can move there if its first conversation is rewound, whichever file is read when. Where
another conversation has the key for other words, the conversation's name goes in front of it.
"""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from dreamlab.records import SPEECH, Log, Message
from dreamlab.store import bulk, conversations
from dreamlab.store.conversations import MESSAGE_TYPES, ConversationRow, MessageRow, Origin
from dreamlab.store.lists import NUMBERS, TEXTS
from dreamlab.store.owners import Owner
from dreamlab.store.session import Session, to_text, unpacked

_OWN = "conversation_id in (select id from store.conversations where owner_id = ?)"
_LISTED = f"key in ({TEXTS})"
_COPY_TYPES = {
    "owner_id": "bigint",
    "conversation_id": "bigint",
    "key": "text",
    "position": "bigint",
}


class Sourced(NamedTuple):
    log: Log
    format: str
    source: str
    # By its present key, the key under which a message was stored before it changed.
    former_keys: Mapping[str, str] = {}
    # The keys of messages whose time was corrected.
    redated: frozenset[str] = frozenset()


class _Stored(NamedTuple):
    id: int
    conversation_id: int
    position: int
    role: str
    text_md5: str


def store_logs(db: Session, owner: Owner, logs: Sequence[Sourced]) -> Counter[str]:
    """One log for each conversation. Returns counts named like the fields of an import report."""
    batch = _Batch(db, owner, logs)
    for each in logs:
        batch.take(each)
    batch.write()
    return batch.counts


class _Batch:
    def __init__(self, db: Session, owner: Owner, logs: Sequence[Sourced]) -> None:
        self.counts: Counter[str] = Counter()
        self._db = db
        self._owner = owner
        self._cutoff = owner.cursor.cutoff
        origin: Origin = "room" if owner.kind == "room" else "import"
        self._conversations = conversations.find(db, owner.id, [e.log.name for e in logs], origin)
        self._stored = self._look_up(logs)
        self._first_id = self._next_id = db.last_id("messages") + 1
        self._first_conversation_id = db.last_id("conversations") + 1
        self._new_conversations: list[ConversationRow] = []
        self._new: dict[str, bulk.NewMessage] = {}
        self._changed: dict[str, MessageRow] = {}
        self._moved: dict[int, int] = {}
        self._relabelled: list[ConversationRow] = []
        self._rekeyed: list[dict[str, object]] = []
        self._copies: list[dict[str, object]] = []
        self._given_up: list[dict[str, object]] = []
        self._withdrawn: set[str] = set()
        self._redated = {key for each in logs for key in each.redated}

    def take(self, sourced: Sourced) -> None:
        log = sourced.log
        conversation = self._conversations.get(log.name)
        if conversation and conversation.deleted:
            self.counts["deleted"] += 1
            return
        if conversation:
            self._catch_up(conversation, sourced)
        copied: dict[str, int] = {}
        arrived: list[str] = []
        for position, message in enumerate(log.messages, 1):
            key = message.key
            if (key in self._new or key in self._stored) and self._is_taken(message, conversation):
                message = replace(message, key=f"{log.name}/{key}")
            stored = self._stored.get(message.key)
            if message.key in self._new or message.key in self._changed:
                copied[message.key] = position
            elif stored is None:
                conversation = conversation or self._open(sourced)
                number = self._arrive(message)
                self._new[message.key] = bulk.new_message(
                    message, number, conversation.id, position
                )
                arrived.append(message.role)
            elif stored.role == "withdrawn" or (
                conversation and conversation.id == stored.conversation_id
            ):
                conversation = conversation or self._open(sourced)
                self._compare(message, stored, conversation.id, position)
            else:
                # A fork's copy never overrules the original.
                copied[message.key] = position
        roles = Counter(arrived)
        self.counts.update(
            added=len(arrived) - roles["summary"],
            summaries=roles["summary"],
            speech=sum(roles[role] for role in SPEECH),
            known=len(copied),
        )
        if conversation:
            self._withdraw(log, conversation.id)
            self._note_copies(conversation.id, copied, log.withdrawn)

    def write(self) -> None:
        db = self._db
        db.take_ids("conversations", len(self._new_conversations))
        db.take_ids("messages", self._next_id - self._first_id)
        conversations.add(db, self._new_conversations)
        bulk.insert(db, list(self._new.values()))
        columns = [name for name in MESSAGE_TYPES if name not in ("id", "created_at", "bot_id")]
        self._update(columns, list(self._changed.values()))
        self._update(("created_at",), [r for k, r in self._changed.items() if k in self._redated])
        self._update(("title", "source"), self._relabelled, "conversations")
        self._update(("key",), self._rekeyed)
        self._update(("position",), [{"id": i, "position": to} for i, to in self._moved.items()])
        if self._copies or self._given_up:
            db.run(
                f"delete from store.copies as old using ({unpacked(_COPY_TYPES)}) as new "
                "where old.conversation_id = new.conversation_id and old.key = new.key",
                to_text(self._copies + self._given_up),
            )
            db.insert_many("copies", _COPY_TYPES, self._copies)
        if self._withdrawn:
            self._write_withdrawals()

    def _look_up(self, logs: Sequence[Sourced]) -> dict[str, _Stored]:
        query = "select count(*) from store.conversations where owner_id = ?"
        if not self._db.value(query, self._owner.id):
            return {}
        keys = [message.key for each in logs for message in each.log.messages]
        keys += [key for each in logs for key in each.log.withdrawn]
        for log, _, _, former_keys, _ in logs:
            if log.name in self._conversations:
                own = (*(message.key for message in log.messages), *log.withdrawn)
                keys += [*former_keys.values(), *(f"{log.name}/{key}" for key in own)]
        # In two steps, so that no text is read where nothing is known yet.
        ids = self._db.column(
            f"select id from store.messages where {_OWN} and {_LISTED}",
            self._owner.id,
            to_text(keys),
        )
        if not ids:
            return {}
        rows = self._db.rows(
            "select key, id, conversation_id, position, role, md5(text) from store.messages "
            f"where id between ? and ? and id in ({NUMBERS})",
            min(ids),
            max(ids),
            to_text(ids),
        )
        return {key: _Stored(*rest) for key, *rest in rows}

    def _catch_up(self, conversation: ConversationRow, sourced: Sourced) -> None:
        title = sourced.log.title or conversation.title
        if (title, sourced.source) != (conversation.title, conversation.source):
            self._relabelled.append(replace(conversation, title=title, source=sourced.source))
        # All at once, since one message may take the key that another gives up.
        given_up = set(sourced.former_keys.values())
        moves = {
            former: key
            for key, former in sourced.former_keys.items()
            if former in self._stored and (key in given_up or key not in self._stored)
        }
        moved = {key: self._stored.pop(former) for former, key in moves.items()}
        self._stored |= moved
        self._rekeyed += [{"id": stored.id, "key": key} for key, stored in moved.items()]

    def _is_taken(self, message: Message, conversation: ConversationRow | None) -> bool:
        """Whether its key stands for other words in another conversation, as a counted id does."""
        if conversation and f"{conversation.name}/{message.key}" in self._stored:
            return True
        if new := self._new.get(message.key) or self._changed.get(message.key):
            return new.text != message.text
        stored = self._stored[message.key]
        is_own = conversation and conversation.id == stored.conversation_id
        return not is_own and stored.role != "deleted" and stored.text_md5 != _md5(message.text)

    def _compare(
        self, message: Message, stored: _Stored, conversation_id: int, position: int
    ) -> None:
        is_alike = (message.role, _md5(message.text)) == (stored.role, stored.text_md5)
        if stored.role == "deleted" or (is_alike and message.key not in self._redated):
            self.counts["known"] += 1
            if position != stored.position:
                self._moved[stored.id] = position
        else:
            row = conversations.to_row(message, self._arrive(message), conversation_id, position)
            row.id = stored.id
            self._changed[message.key] = row
            self.counts["updated"] += 1

    def _withdraw(self, log: Log, conversation_id: int) -> None:
        for key in (*log.withdrawn, *(f"{log.name}/{each}" for each in log.withdrawn)):
            stored = self._stored.get(key)
            is_live = stored and stored.role not in ("withdrawn", "deleted")
            if stored and is_live and stored.conversation_id == conversation_id:
                self._withdrawn.add(key)

    def _note_copies(
        self, conversation_id: int, copied: dict[str, int], given_up: Sequence[str]
    ) -> None:
        place = {"owner_id": self._owner.id, "conversation_id": conversation_id}
        self._copies += [place | {"key": key, "position": at} for key, at in copied.items()]
        self._given_up += [place | {"key": key} for key in given_up if key in self._stored]

    def _write_withdrawals(self) -> None:
        forks = self._db.rows(
            "select key, conversation_id, position from store.copies "
            f"where owner_id = ? and {_LISTED} "
            "and conversation_id in (select id from store.conversations where not deleted) "
            "order by conversation_id desc",
            self._owner.id,
            to_text(list(self._withdrawn)),
        )
        heirs = {
            key: {"id": self._stored[key].id, "conversation_id": fork, "position": position}
            for key, fork, position in forks
            if fork != self._stored[key].conversation_id
        }
        self._update(("conversation_id", "position"), list(heirs.values()))
        gone = [self._stored[key].id for key in self._withdrawn - heirs.keys()]
        self._update(("role",), [{"id": each, "role": "withdrawn"} for each in gone])
        self.counts["withdrawn"] += len(gone)

    def _arrive(self, message: Message) -> int:
        """Its arrival number."""
        is_late = self._cutoff and message.created_at < self._cutoff
        if is_late and message.role in (*SPEECH, "summary"):
            self.counts["late"] += 1
        self._next_id += 1
        return self._next_id - 1

    def _open(self, sourced: Sourced) -> ConversationRow:
        log, format_name, source, *_ = sourced
        number = self._first_conversation_id + len(self._new_conversations)
        conversation = ConversationRow(
            number, self._owner.id, log.name, log.title, log.project, "import", format_name, source
        )
        self._conversations[log.name] = conversation
        self._new_conversations.append(conversation)
        self.counts["conversations"] += 1
        return conversation

    def _update(
        self, columns: Sequence[str], rows: Sequence[object], table: str = "messages"
    ) -> None:
        if not rows:
            return
        types = {name: MESSAGE_TYPES.get(name, "text") for name in ("id", *columns)}
        changes = ", ".join(f"{name} = new.{name}" for name in columns)
        self._db.run(
            f"update store.{table} as old set {changes} from ({unpacked(types)}) as new "
            "where old.id = new.id",
            to_text(rows),
        )


def _md5(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
