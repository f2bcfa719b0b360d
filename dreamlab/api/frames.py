"""The store's views as pandas frames: one row per thing, with times in the workspace's zone."""

from typing import TYPE_CHECKING

from dreamlab.dreaming.commit import notice_interruptions
from dreamlab.dreaming.runtime import Runtime
from dreamlab.store import owners, queries

if TYPE_CHECKING:
    from pandas import DataFrame


class Frames:
    """Each takes the name of a bot or a room, or without one covers the workspace."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def conversations(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        return self._view("conversations", bot, room)

    def messages(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        return self._view("messages", bot, room)

    def summaries(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """Compaction summaries."""
        return self._view("summaries", bot, room)

    def dreams(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        notice_interruptions(self._runtime)
        return self._view("dreams", bot, room)

    def edits(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """What dreams asked for, rejected edits included."""
        return self._view("edits", bot, room)

    def versions(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        return self._view("versions", bot, room)

    def entries(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """Every entry that there has been, as it last stood. `current` marks those in memory."""
        return self._view("entries", bot, room)

    def version_entries(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """The entries of every version."""
        return self._view("version_entries", bot, room)

    def changes(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """Each version's diff from the one before."""
        return self._view("changes", bot, room)

    def model_calls(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        return self._view("model_calls", bot, room)

    def _view(self, name: str, bot: str | None, room: str | None = None) -> "DataFrame":
        if bot or room:
            with self._runtime.store.read() as db:
                bot = bot and owners.named(db, "bot", bot).name
                room = room and owners.named(db, "room", room).name
        return queries.view(self._runtime.store, self._runtime.zone, name, bot=bot, room=room)
