"""A bot's side of a conversation: what is still in its active context, and what has left it."""

import msgspec
from msgspec.structs import replace

from dreamlab.records import Compaction, Message
from dreamlab.store import conversations
from dreamlab.store.conversations import MESSAGE_COLUMNS, to_message
from dreamlab.store.session import Session


def add(db: Session, conversation_id: int, bot_id: int, compaction: Compaction) -> None:
    values = msgspec.structs.asdict(compaction)
    db.insert("compactions", conversation_id=conversation_id, bot_id=bot_id, **values)
    if compaction.summary:
        summary = Message("summary", compaction.summary, compaction.created_at)
        conversations.append(db, conversation_id, [summary], bot_id)


def latest(db: Session, conversation_id: int, bot_id: int) -> Compaction | None:
    rows = db.rows(
        f"select {', '.join(Compaction.__struct_fields__)} from store.compactions "
        "where conversation_id = ? and bot_id = ? order by through desc limit 1",
        conversation_id,
        bot_id,
    )
    return Compaction(*rows[0]) if rows else None


def totals(db: Session, bot_id: int, conversation_id: int | None) -> tuple[int, int, int]:
    """Compactions, the messages that they took out, and the tokens that this saved."""
    ((compactions, messages, tokens),) = db.rows(
        "select count(*), sum(messages), sum(tokens_saved) from store.compactions "
        "where bot_id = ? and conversation_id = coalesce(?, conversation_id)",
        bot_id,
        conversation_id,
    )
    return compactions, messages or 0, tokens or 0


def side(db: Session, conversation_id: int, bot_id: int, after: int = 0) -> list[Message]:
    """System messages, and the others with an id past `after`, as this bot sees them.

    In a room another bot is just another speaker, and its use of tools is its own affair.
    """
    rows = db.rows(
        f"select coalesce(bot_id, $2) = $2, {MESSAGE_COLUMNS} from store.messages "
        "where conversation_id = $1 and role in ('user', 'assistant', 'tool', 'system') "
        "and (id > $3 or role = 'system') order by position, id",
        conversation_id,
        bot_id,
        after,
    )
    messages = []
    for own, *columns in rows:
        message = to_message(columns)
        if own:
            messages.append(message)
        elif message.role == "assistant":
            messages.append(replace(message, role="user", tool_calls=()))
    return messages
