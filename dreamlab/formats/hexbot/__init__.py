"""A Hexbot home, `~/.hexbot`. A part that cannot be read is reported, and the rest is read."""

from dreamlab.formats.hexbot.catalogue import BotRow, Catalogue, DreamRow, ProposalRow, RoomRow
from dreamlab.formats.hexbot.conversations import Conversations
from dreamlab.formats.hexbot.home import Home, home_of

__all__ = [
    "BotRow",
    "Catalogue",
    "Conversations",
    "DreamRow",
    "Home",
    "ProposalRow",
    "RoomRow",
    "home_of",
]
