"""A replay's scores, as frames."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from click import unstyle
from pandas import DataFrame

from dreamlab.recipe import BUILTIN
from dreamlab.scoring import tables
from dreamlab.scoring.scorecards import Scorecard
from dreamlab.views import html, leaderboard, paging

if TYPE_CHECKING:
    from dreamlab.api.experiment import Experiment


class Scores:
    """In each frame, `bot` is the name of the bot or the room."""

    def __init__(
        self, run: "Experiment", cards: Sequence[Scorecard], judge: str | None, probes: int
    ) -> None:
        self._run = run
        self._cards = cards
        self.judge = judge
        self._left_out = probes - len({fact.probe for card in cards for fact in card.facts})

    @cached_property
    def leaderboard(self) -> DataFrame:
        """A row for each recipe and cap, best first. `behind` is its distance from the best."""
        return tables.leaderboard(self._cards, self.nights, self.differences)

    @cached_property
    def differences(self) -> DataFrame:
        """Every two recipes, with the 95% interval of their difference in final recall."""
        return tables.differences(self._cards)

    @cached_property
    def nights(self) -> DataFrame:
        """Every score after every night."""
        costs = self._run.nights
        costs["bot"] = costs["bot"].astype(object).fillna(costs["room"])
        return tables.nightly(self._cards, costs, self._run._runtime.zone)

    @cached_property
    def facts(self) -> DataFrame:
        """Each probe's state after each night, and the entry that matched it."""
        return tables.states(self._cards)

    @cached_property
    def losses(self) -> DataFrame:
        """Each time that a fact was missed or lost, with the cause, the night and the edit."""
        return tables.losses(self._cards)

    @cached_property
    def unsupported(self) -> DataFrame:
        """The entries that had under half of their words in view when they were written."""
        return tables.unsupported(self._cards)

    @property
    def _causes(self) -> DataFrame:
        return tables.causes(self._cards)

    @property
    def _remarks(self) -> list[str]:
        uses_builtin = any(recipe.model.name == BUILTIN for recipe in self._run.recipes.values())
        histories = len({card.arm.owner_id for card in self._cards if card.facts})
        return leaderboard.remarks(
            self._run.status, self.judge, histories, self._left_out, uses_builtin
        )

    def _styled(self) -> str:
        return leaderboard.as_text(paging.records(self.leaderboard), self._remarks)

    def __repr__(self) -> str:
        return unstyle(self._styled())

    def _repr_html_(self) -> str:
        rows = paging.records(self.leaderboard)
        return html.view("leaderboard", rows=rows, cells=leaderboard.cells, remarks=self._remarks)
