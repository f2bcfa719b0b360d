"""A room: a conversation of several bots and people, with a memory of its own."""

from typing import Any

from dreamlab.api.conversation import Conversation
from dreamlab.api.owner import MemoryOwner
from dreamlab.api.turns import Turns, plain_turns
from dreamlab.bots import rooms
from dreamlab.chat import appending
from dreamlab.chat.side import BotConversation
from dreamlab.errors import InputError
from dreamlab.store import owners
from dreamlab.store.rooms import members


class Room(MemoryOwner):
    @property
    def bots(self) -> list[str]:
        with self._runtime.store.read() as db:
            return [owners.get(db, bot_id).name for bot_id in members(db, self._id)]

    @property
    def main_bot(self) -> str | None:
        """The bot on whose model and recipe the room dreams."""
        with self._runtime.store.read() as db:
            bot_id = self._record().main_bot_id
            return owners.get(db, bot_id).name if bot_id else None

    @main_bot.setter
    def main_bot(self, bot: MemoryOwner | str | None) -> None:
        rooms.set_main_bot(self._runtime, self._id, name_of(bot) if bot else None)

    def join(self, bot: MemoryOwner | str) -> None:
        rooms.join(self._runtime, self._id, name_of(bot))

    def leave(self, bot: MemoryOwner | str) -> None:
        rooms.leave(self._runtime, self._id, name_of(bot))

    def conversation(self, bot: MemoryOwner | str) -> Conversation:
        """That member's side of the room: its context, its replies and its compactions."""
        with self._runtime.store.read() as db:
            member = rooms.member(db, self._record(), name_of(bot))
        return Conversation(BotConversation(self._runtime, member.id, self.name, self._id))

    def append(self, role: Turns, content: Any = None, **fields: Any) -> None:
        """Add what a person said: `room.append("user", "Hello", name="Sam")`."""
        messages = appending.read_turns(self._runtime, plain_turns(role, content, fields))
        if any(message.role not in ("user", "system") for message in messages):
            raise InputError("A bot speaks on its own side: room.conversation(bot).append(...).")
        appending.append_to_room(self._runtime, self._id, messages)


def name_of(bot: MemoryOwner | str) -> str:
    return bot if isinstance(bot, str) else bot.name
