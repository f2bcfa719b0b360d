"""One bot's side of a conversation, its own or a room's."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from dreamlab.bots import rooms
from dreamlab.compaction.context import Context
from dreamlab.dreaming.planning import DreamOptions, settle_recipe
from dreamlab.models.gateway import Gateway
from dreamlab.recipe import Recipe
from dreamlab.records import Progress, silent
from dreamlab.store import calls, compactions, conversations, owners
from dreamlab.store.conversations import ConversationRow
from dreamlab.store.owners import Owner
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session


@dataclass(frozen=True)
class BotConversation:
    runtime: Runtime
    bot_id: int
    name: str
    room_id: int | None = None

    def bot(self, db: Session) -> Owner:
        bot = owners.get(db, self.bot_id)
        if self.room_id:
            rooms.member(db, owners.get(db, self.room_id), bot.name)
        return bot

    def recipe(self, db: Session) -> Recipe:
        return settle_recipe(self.runtime, self.bot(db).profile, DreamOptions())

    def conversation(self, db: Session) -> ConversationRow | None:
        """None until its first message, and again once it is deleted."""
        found = conversations.find(db, self.room_id or self.bot_id, [self.name]).get(self.name)
        return None if found is None or found.deleted else found

    def context(self, db: Session) -> Context:
        if not (conversation := self.conversation(db)):
            return Context()
        last = compactions.latest(db, conversation.id, self.bot_id)
        messages = compactions.side(db, conversation.id, self.bot_id, last.through if last else 0)
        if last and last.summary:
            return Context(tuple(messages), last.summary, last.created_at)
        return Context(tuple(messages))


@contextmanager
def logged_calls(
    side: BotConversation,
    recipe: Recipe,
    progress: Progress = silent,
    cancel: threading.Event | None = None,
) -> Iterator[Gateway]:
    """A gateway whose calls go into the log, however the work ends."""
    gateway = Gateway(recipe.model, recipe.budget, progress, cancel)
    try:
        yield gateway
    finally:
        if gateway.calls:
            with side.runtime.store.write() as db:
                if conversation := side.conversation(db):
                    now = side.runtime.now()
                    calls.add(db, side.bot_id, gateway.calls, now, conversation_id=conversation.id)
