"""A room: a conversation of several bots and people, with a memory of its own."""

from collections.abc import Sequence
from typing import Any

from dreamlab.api.arguments import takes
from dreamlab.api.conversation import Conversation
from dreamlab.api.owner import MemoryOwner
from dreamlab.api.turns import FIELDS, Turns, plain_turns
from dreamlab.bots import rooms
from dreamlab.chat import appending
from dreamlab.chat.side import BotConversation
from dreamlab.errors import InputError
from dreamlab.store import owners
from dreamlab.store.rooms import members
from dreamlab.times import When


class Room(MemoryOwner):
    """A conversation of several bots and people, with a `name` and a memory of its own.

    Example: room = lab.room("standup")
    """

    @property
    def bots(self) -> list[str]:
        """The names of its members."""
        with self._runtime.store.read() as db:
            return [owners.get(db, bot_id).name for bot_id in members(db, self._id)]

    @property
    def main_bot(self) -> str | None:
        """The bot on whose model and recipe the room dreams. Assign to change it."""
        with self._runtime.store.read() as db:
            bot_id = self._record().main_bot_id
            return owners.get(db, bot_id).name if bot_id else None

    @main_bot.setter
    def main_bot(self, bot: MemoryOwner | str | None) -> None:
        rooms.set_main_bot(self._runtime, self._id, name_of(bot) if bot else None)

    def join(self, bot: MemoryOwner | str) -> None:
        """Make a `bot` a member.

        Example: room.join("ada")
        """
        rooms.join(self._runtime, self._id, name_of(bot))

    def leave(self, bot: MemoryOwner | str) -> None:
        """End a `bot`'s membership.

        Example: room.leave("ada")
        """
        rooms.leave(self._runtime, self._id, name_of(bot))

    def conversation(self, bot: MemoryOwner | str) -> Conversation:
        """That `bot`'s side of the room: its context, its replies and its compactions.

        Example: room.conversation("ada").reply()
        """
        with self._runtime.store.read() as db:
            member = rooms.member(db, self._record(), name_of(bot))
        return Conversation(BotConversation(self._runtime, member.id, self.name, self._id))

    @takes(FIELDS)
    def append(
        self,
        role: Turns,
        content: Any = None,
        *,
        name: str | None = None,
        created_at: When | None = None,
        tool_calls: Sequence[Any] | None = None,
        tool_call_id: str | None = None,
    ) -> None:
        """Add what a person said. A bot speaks through its own `conversation`.

        Example: room.append("user", "Hello", name="Sam")
        """
        messages = appending.read_turns(self._runtime, plain_turns(role, content, locals()))
        if any(message.role not in ("user", "system") for message in messages):
            raise InputError("A bot speaks on its own side: room.conversation(bot).append(...).")
        appending.append_to_room(self._runtime, self._id, messages)


def name_of(bot: MemoryOwner | str) -> str:
    return bot if isinstance(bot, str) else bot.name
