"""The panels of the workbench. Each takes a shared `Bench`, or a lab, bot or room of its own."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dreamlab.widgets.attempts import AttemptsPanel
from dreamlab.widgets.bench import Bench
from dreamlab.widgets.chat import ChatPanel
from dreamlab.widgets.conversations import ConversationsPanel
from dreamlab.widgets.digest import DigestPanel
from dreamlab.widgets.dream import DreamPanel
from dreamlab.widgets.entries import EntriesPanel
from dreamlab.widgets.importing import ImportPanel
from dreamlab.widgets.log import LogPanel
from dreamlab.widgets.memory import MemoryPanel
from dreamlab.widgets.notes import NotesPanel
from dreamlab.widgets.owner import OwnerPanel
from dreamlab.widgets.panel import Columns
from dreamlab.widgets.persona import PersonaPanel
from dreamlab.widgets.proposals import ProposalsPanel
from dreamlab.widgets.recipe import RecipePanel
from dreamlab.widgets.rooms import RoomsPanel
from dreamlab.widgets.schedule import SchedulePanel
from dreamlab.widgets.sql import SqlPanel
from dreamlab.widgets.status import StatusPanel
from dreamlab.widgets.trends import TrendsPanel
from dreamlab.widgets.versions import VersionsPanel
from dreamlab.widgets.window import WindowPanel

if TYPE_CHECKING:
    from dreamlab.widgets.compaction import CompactionPanel
    from dreamlab.widgets.compare.experiments import ExperimentsPanel
    from dreamlab.widgets.compare.facts import FactsPanel, FalseEntriesPanel
    from dreamlab.widgets.compare.leaderboard import LeaderboardPanel
    from dreamlab.widgets.compare.memories import MemoriesPanel
    from dreamlab.widgets.compare.optimize import OptimizePanel
    from dreamlab.widgets.compare.probes import ProbesPanel
    from dreamlab.widgets.compare.replay import ReplayPanel
    from dreamlab.widgets.compare.study import Study

__all__ = [
    "AttemptsPanel",
    "Bench",
    "ChatPanel",
    "Columns",
    "CompactionPanel",
    "ConversationsPanel",
    "DigestPanel",
    "DreamPanel",
    "EntriesPanel",
    "ExperimentsPanel",
    "FactsPanel",
    "FalseEntriesPanel",
    "ImportPanel",
    "LeaderboardPanel",
    "LogPanel",
    "MemoriesPanel",
    "MemoryPanel",
    "NotesPanel",
    "OptimizePanel",
    "OwnerPanel",
    "PersonaPanel",
    "ProbesPanel",
    "ProposalsPanel",
    "RecipePanel",
    "ReplayPanel",
    "RoomsPanel",
    "SchedulePanel",
    "SqlPanel",
    "StatusPanel",
    "Study",
    "TrendsPanel",
    "VersionsPanel",
    "WindowPanel",
]

# Imported on first use, so that a scheduled dream does not wait for pandas.
_HOMES = {
    "CompactionPanel": "compaction",
    "ExperimentsPanel": "compare.experiments",
    "FactsPanel": "compare.facts",
    "FalseEntriesPanel": "compare.facts",
    "LeaderboardPanel": "compare.leaderboard",
    "MemoriesPanel": "compare.memories",
    "OptimizePanel": "compare.optimize",
    "ProbesPanel": "compare.probes",
    "ReplayPanel": "compare.replay",
    "Study": "compare.study",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
