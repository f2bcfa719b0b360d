"""The store's views as pandas frames: one row per thing, with times in the workspace's zone."""

from pathlib import Path
from typing import TYPE_CHECKING

from dreamlab.api.frame_files import export_frames
from dreamlab.bots import notes
from dreamlab.store import queries
from dreamlab.store.dream_locks import notice_interruptions
from dreamlab.store.runtime import Runtime

if TYPE_CHECKING:
    from pandas import DataFrame


class Frames:
    """Each takes the name of a `bot` or a `room`, or without one covers the workspace.

    Example: lab.frames.messages("ada")
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def bots(self, bot: str | None = None) -> "DataFrame":
        """The bots and their settings."""
        return self._view("bots", bot)

    def conversations(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """One row a conversation."""
        return self._view("conversations", bot, room)

    def messages(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """One row a message, whether or not it is speech.

        `role` is user or assistant for speech, else tool or system. Dreams' summaries are system
        messages in the conversation `Dreams`, which `conversations` hides.
        """
        return self._view("messages", bot, room)

    def summaries(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """Compaction summaries."""
        return self._view("summaries", bot, room)

    def dreams(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """The dream log, previews and failures included.

        `status` is running, complete, failed, interrupted, held, preview or discarded. `trigger` is
        manual, preview, schedule, activity, import or replay. A null `window_start` is the
        beginning.
        """
        notice_interruptions(self._runtime)
        return self._view("dreams", bot, room)

    def edits(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """What dreams asked for, rejected edits included."""
        return self._view("edits", bot, room)

    def versions(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """One row a version of a memory.

        `author` is user, bot, dream, restore or import. `size` is in characters.
        """
        return self._view("versions", bot, room)

    def entries(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """Every entry that there has been, as it last stood. `current` marks those in memory.

        `sources` lists ids of `messages`.
        """
        return self._view("entries", bot, room)

    def version_entries(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """The entries of every version."""
        return self._view("version_entries", bot, room)

    def changes(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """Each version's diff from the one before.

        `change` is added, removed, reworded, merged or restamped.
        """
        return self._view("changes", bot, room)

    def model_calls(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """One row a request to a model."""
        return self._view("model_calls", bot, room)

    def notes(self, bot: str | None = None) -> "DataFrame":
        """One row an addition."""
        notes.expire_for(self._runtime, bot)
        return self._view("notes", bot)

    def proposals(self, bot: str | None = None) -> "DataFrame":
        """What jobs have proposed.

        `status` is waiting (for approval), rejected, pending (no dream has read it), applied or
        ignored.
        """
        return self._view("proposals", bot)

    def rooms(self) -> "DataFrame":
        """One row a room."""
        return self._view("rooms", None)

    def members(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """Each stay of a bot in a room."""
        return self._view("members", bot, room)

    def experiments(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """A row for each history of each replay."""
        from dreamlab.replay import running

        running.notice_interruptions(self._runtime)
        return self._view("experiments", bot, room)

    def nights(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """The dreams of replays.

        `calls`, `tokens` and `cost` count cached replies too; `paid_calls` and `paid_cost` do not.
        """
        return self._view("nights", bot, room)

    def night_changes(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """What each dream of a replay changed."""
        return self._view("night_changes", bot, room)

    def probes(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """The probes in the store. `bot.probes()` adds those in the workspace's file."""
        return self._view("probes", bot, room)

    def verdicts(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """The last verdict on each experiment, in a row for each of its histories.

        A comparison stores one, and so does a scoring with a judge.
        """
        return self._view("verdicts", bot, room)

    def scores(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """The final score of each run behind those verdicts."""
        return self._view("scores", bot, room)

    def jobs(self, bot: str | None = None) -> "DataFrame":
        """The scheduled jobs."""
        return self._view("jobs", bot)

    def runs(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """What the scheduler has started or skipped.

        `status` is running, complete, held, skipped, failed or interrupted.
        """
        return self._view("runs", bot, room)

    def compactions(self, bot: str | None = None, room: str | None = None) -> "DataFrame":
        """One row a compaction of a conversation's context."""
        return self._view("compactions", bot, room)

    def export(
        self,
        path: str | Path,
        frame: str | None = None,
        *,
        bot: str | None = None,
        room: str | None = None,
        format: str | None = None,
    ) -> list[Path]:
        """Write a `frame` to a .csv or .parquet file at `path`, or every frame to a folder.

        `bot` or `room` keeps only their rows. `format` is "csv" or "parquet".

        In CSV, text that a spreadsheet would run as a formula gets an apostrophe in front.

        Example: lab.frames.export("dreams.csv", "dreams", bot="ada")
        """
        return export_frames(self._runtime, Path(path), frame, bot, room, format)

    def _view(self, name: str, bot: str | None, room: str | None = None) -> "DataFrame":
        store = self._runtime.store
        return queries.view(store, self._runtime.zone, name, **queries.whose(store, bot, room))
