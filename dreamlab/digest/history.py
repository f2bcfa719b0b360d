"""What a digest needs to know of a bot's past."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Protocol

from msgspec import Struct

from dreamlab.digest.window import Window
from dreamlab.records import Message, NoteDay, Proposal


class Activity(Struct, frozen=True, order=True, gc=False):
    """One conversation inside a window. `messages` and `characters` count its speech."""

    id: int
    name: str
    title: str
    project: str
    room: bool
    messages: int
    characters: int

    def matches(self, exclusion: str) -> bool:
        """Whether `exclusion` is its id, its title, or a folder that holds its project."""
        if exclusion == self.name or exclusion.casefold() == self.title.casefold():
            return True
        project, folder = (_as_folder(path) for path in (self.project, exclusion))
        return bool(self.project) and project.startswith(folder)


class History(Protocol):
    def activity(self, window: Window) -> Sequence[Activity]:
        """The conversations with speech or a summary in the window, most recent first."""

    def tails(
        self, conversation_ids: Sequence[int], window: Window, characters: int | None
    ) -> Mapping[int, Sequence[Message]]:
        """Their summaries and at least their last `characters` of speech, in order."""

    def notes(self, first_day: date | None, until: datetime) -> Sequence[NoteDay]:
        """Oldest day first, as the notes stood at `until`."""

    def proposals(self, until: datetime) -> Sequence[Proposal]:
        """Those pending and created before `until`, newest first."""


def _as_folder(path: str) -> str:
    return path.replace("\\", "/").rstrip("/") + "/"
