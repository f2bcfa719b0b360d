"""A replay's scores, as frames and as a verdict."""

from collections.abc import Mapping
from functools import cached_property
from io import BytesIO
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from click import unstyle
from msgspec.structs import replace
from pandas import DataFrame

from dreamlab.errors import InputError
from dreamlab.files import write_atomically
from dreamlab.probes.files import as_frame
from dreamlab.replay.setup import recipes_of
from dreamlab.scoring import tables, verdict
from dreamlab.scoring.judging import Judgement, Method
from dreamlab.scoring.score import LoadedExperiment, scorecards
from dreamlab.scoring.verdict import Comparison
from dreamlab.store import queries, scorings
from dreamlab.views import html, leaderboard, paging, paper, terminal
from dreamlab.views.verdict import sentences

if TYPE_CHECKING:
    from dreamlab.views.figures import Figures

_SAVED = ("leaderboard", "differences", "causes", "nights", "facts", "losses", "truth", "probes")


class Verdict(str):
    """Which recipe is better, as text. Its figures are attributes.

    `winner` is None where the `difference` (between `low` and `high`) is `within_noise`, or where
    `warnings` say why nothing can be ranked. `more_probes` or `more_histories` would settle it.
    `ranking` has each recipe's figures, and `causes` the main reasons why the second lacks facts.

    Example: scores.verdict.winner
    """

    _comparison: Comparison

    @classmethod
    def of(cls, text: str, comparison: Comparison) -> "Verdict":
        made = cls(text)
        made._comparison = comparison
        return made

    def __getattr__(self, name: str) -> Any:
        if name not in Comparison.__struct_fields__:
            raise AttributeError(f"A verdict has no {name!r}.")
        return getattr(self._comparison, name)

    def __dir__(self) -> list[str]:
        return list(Comparison.__struct_fields__)

    def __repr__(self) -> str:
        return terminal.safe(self)

    def _repr_html_(self) -> str:
        return html.view("verdict", verdict=self)


class Scores:
    """How each recipe's memory did. In each frame, `bot` is the name of the bot or the room.

    `judge` is the model that judged, or None. `experiment_id` names the replay.

    Example: scores = run.score("probes.csv")
    """

    def __init__(
        self, loaded: LoadedExperiment, judgements: Mapping[int, Judgement], method: Method
    ) -> None:
        self._loaded = loaded
        self._judgements = judgements
        self._method = method
        self._cards = scorecards(loaded, judgements, method)
        self.judge = method.judge
        self.experiment_id = loaded.record.id or None

    @cached_property
    def verdict(self) -> Verdict:
        """Which of your recipes is better, by how much, and why."""
        warnings = list(verdict.cannot_differ(list(self._loaded.inputs.values())))
        if faults := [each.truth_error for each in self._judgements.values() if each.truth_error]:
            warnings.append(f"False entries are not counted, as the judge failed. {faults[0]}")
        board, between = paging.records(self.leaderboard), paging.records(self.differences)
        found = verdict.compare(self._cards, board, between, warnings)
        has_probes = any(card.held for card in self._cards)
        said = sentences(found, self._method, has_probes)
        return Verdict.of("\n".join(filter(None, [said, self._loaded.record.note])), found)

    @cached_property
    def leaderboard(self) -> DataFrame:
        """A row for each recipe and cap, best first. `behind` is its distance from the best.

        `score` is `recall` less one fact of average weight for each `false` entry. `partly` counts
        facts of which the memory holds half or more but not all, which recall leaves out.
        `mean_recall` is over all nights and without weights, so it favours recipes that dream
        seldom. `stale` counts facts still held after they changed, unless the entry also holds the
        successor, and `forbidden` the forbidden probes held.

        `unsupported` entries had under half of their words in the prompt that wrote them, which
        misses a false claim made of words that were read. `duplicates` share 80% of their words
        with an earlier entry. `churn` counts changes other than new stamps. `cost` and `tokens`
        include cached replies.

        Histories are summed and repeats averaged. A stopped replay is scored as far as every recipe
        came.
        """
        return tables.leaderboard(self._cards, self.nights, self.differences)

    @cached_property
    def differences(self) -> DataFrame:
        """Every two recipes, with the 95% interval of their difference in score."""
        return tables.differences(self._cards)

    @cached_property
    def nights(self) -> DataFrame:
        """Every score after every night."""
        runtime, record = self._loaded.runtime, self._loaded.record
        usage = queries.night_usage(runtime.store, record.id) if record.id else {}
        return tables.nightly(self._cards, usage, runtime.zone)

    @cached_property
    def facts(self) -> DataFrame:
        """Each probe's state after each night, with the entry that matched it and why."""
        return tables.states(self._cards)

    @cached_property
    def losses(self) -> DataFrame:
        """Each time that a fact was missed or lost, with the cause, the night and the edit."""
        return tables.losses(self._cards)

    @cached_property
    def causes(self) -> DataFrame:
        """How many facts each recipe's final memories lack, by cause."""
        return tables.causes(self._cards)

    @cached_property
    def truth(self) -> DataFrame:
        """Each final entry as the judge found it, with the message that decides it."""
        return tables.truth(self._cards)

    @cached_property
    def unsupported(self) -> DataFrame:
        """The entries that had under half of their words in view when they were written."""
        return tables.unsupported(self._cards)

    @cached_property
    def matches(self) -> DataFrame:
        """Every entry that holds a probe, wholly or partly, with your rulings applied."""
        return tables.matches(self._cards)

    @cached_property
    def probes(self) -> DataFrame:
        """The probes that count."""
        facts = {card.source.setup.persona.name: card.facts for card in self._cards}
        return as_frame(replace(f.probe, bot=bot) for bot, each in facts.items() for f in each)

    @property
    def tokens(self) -> int:
        """What the judging took, cached replies included."""
        return sum(each.tokens for each in self._judgements.values())

    @property
    def cost(self) -> float | None:
        """Of the judging, in dollars, or None where the judge's price is unknown."""
        costs = [each.cost for each in self._judgements.values()]
        return None if None in costs else sum(filter(None, costs))

    @property
    def remarks(self) -> list[str]:
        """What to keep in mind when reading the figures."""
        record, counted = self._loaded.record, {f.probe for c in self._cards for f in c.facts}
        own = {probe for each in self._judgements.values() for probe in each.probes}
        return leaderboard.remarks(
            record.status,
            self._method,
            len({card.arm.owner_id for card in self._cards if card.facts}),
            max(0, self._method.probes - len(own)),
            0 if record.of_compaction else len(own - counted),
            len({probe.weight for probe in counted}) > 1,
            bool(record.id)
            and any(not (r.model.is_named or r.dreamer) for r in recipes_of(record.setups)),
            int(self.nights["tokens"].sum()),
            self.tokens,
        )

    def plot(self) -> "Figures":
        """A dict of matplotlib figures, which a notebook shows.

        They are `recall_by_night`, `recall_by_cap`, `recall_by_cost` and `losses_by_cause`.

        `recall_by_night` is at the largest cap, as the mean of histories and repeats.
        `recall_by_cost` is in tokens where a price is unknown. `losses_by_cause` sums all of a
        recipe's runs.

        Example: scores.plot()["recall_by_night"].savefig("recall.pdf")
        """
        from dreamlab.views.figures import figures

        if not any(card.held for card in self._cards):
            raise InputError("There is no fact to hold, so nothing to draw. Score with probes.")
        return figures(self.leaderboard, self.nights, self.causes)

    def save(self, folder: str | Path) -> list[Path]:
        """Write the figures, the tables and a paragraph of method into `folder`, for a paper.

        Returns the files. Those of an earlier save are replaced.

        Example: scores.save("paper/")
        """
        figures = self.plot()
        method = paper.method_of(self._loaded.record, self._method, self._judgements, self._cards)
        files: dict[str, str | bytes] = {
            "method.md": f"{paper.markdown_text(method)}\n",
            "method.tex": f"{paper.latex_text(method)}\n",
            "verdict.txt": f"{self.verdict!r}\n",
        }
        files |= {f"{name}.csv": paper.as_csv(getattr(self, name)) for name in _SAVED}
        board = self.leaderboard[paper.HEADLINE].dropna(axis="columns", how="all")
        short = {"leaderboard": board, "differences": self.differences, "causes": self.causes}
        for name, frame in short.items():
            files[f"{name}.md"] = paper.as_markdown(frame)
            files[f"{name}.tex"] = paper.as_latex(frame)
        for (name, figure), kind in product(figures.items(), ("pdf", "png")):
            figure.savefig(image := BytesIO(), format=kind, dpi=300)
            files[f"{name}.{kind}"] = image.getvalue()
        folder = Path(folder).expanduser()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for name, content in files.items():
                write_atomically(folder / name, content)
        except OSError as error:
            raise InputError(f"Cannot write into {folder}: {error.strerror}.") from None
        return [folder / name for name in files]

    def _store(self) -> None:
        runtime, found = self._loaded.runtime, self.verdict._comparison
        said = {"text": str(self.verdict), "tokens": self.tokens, "cost": self.cost}
        shared = self._method, msgspec.to_builtins(found) | said
        by_arm = tables.by_arm(self._cards)
        rows = {
            owner_id: (*shared, by_arm[owner_id], judgement)
            for owner_id, judgement in self._judgements.items()
        }
        with runtime.store.write() as db:
            scorings.put(db, self._loaded.record.id, runtime.now(), rows)

    def __repr__(self) -> str:
        board = leaderboard.as_text(paging.records(self.leaderboard), self.remarks)
        return unstyle(f"{self.verdict!r}\n\n{board}")

    def _repr_html_(self) -> str:
        rows = paging.records(self.leaderboard)
        shown = {"cells": leaderboard.cells, "remarks": self.remarks, "verdict": self.verdict}
        return html.view("leaderboard", rows=rows, **shown)
