"""The panels of the workbench. Each takes a shared `Bench`, or a lab, bot or room of its own."""

from dreamlab.widgets.attempts import AttemptsPanel
from dreamlab.widgets.bench import Bench
from dreamlab.widgets.chat import ChatPanel
from dreamlab.widgets.compaction import CompactionPanel
from dreamlab.widgets.compare.experiments import ExperimentsPanel
from dreamlab.widgets.compare.facts import FactsPanel, FalseEntriesPanel
from dreamlab.widgets.compare.leaderboard import LeaderboardPanel
from dreamlab.widgets.compare.memories import MemoriesPanel
from dreamlab.widgets.compare.optimize import OptimizePanel
from dreamlab.widgets.compare.probes import ProbesPanel
from dreamlab.widgets.compare.replay import ReplayPanel
from dreamlab.widgets.compare.study import Study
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
