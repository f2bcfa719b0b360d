"""A `History` made of plain lists, for testing the digest without a store."""

from datetime import timedelta

from dreamlab import Recipe
from dreamlab.digest.history import Activity
from dreamlab.digest.window import Cursor, choose_window
from dreamlab.records import Message
from tests.support.world import NOON

CAPS = Recipe.load().digest
EVERYTHING = choose_window(Cursor(), NOON, 10**9)


def talk(*turns, title=""):
    """A turn is the user's text, or a role and a text."""
    return title, [("user", turn) if isinstance(turn, str) else turn for turn in turns]


class Listed:
    """Conversations are given oldest first."""

    def __init__(self, conversations=(), notes=(), proposals=()):
        self._notes, self._proposals = notes, proposals
        self._activity, self._messages = [], {}
        for number, (title, turns) in enumerate(conversations, 1):
            at = NOON - timedelta(days=1) + timedelta(minutes=number)
            self._messages[number] = [
                Message(role, text, at, id=number * 1000 + place)
                for place, (role, text) in enumerate(turns)
            ]
            speech = [len(text) for role, text in turns if role != "summary"]
            self._activity.insert(
                0, Activity(number, f"talk {number}", title, "", False, len(speech), sum(speech))
            )

    def activity(self, window):
        return self._activity

    def tails(self, conversation_ids, window, characters):
        return self._messages

    def notes(self, first_day, until):
        return self._notes

    def proposals(self, until):
        return self._proposals
