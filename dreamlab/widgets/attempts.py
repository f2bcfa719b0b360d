"""Every attempt, and any two of them side by side."""

from datetime import timedelta
from typing import TYPE_CHECKING

import msgspec

from dreamlab.api.dream import Dream
from dreamlab.api.results import Diff, shown
from dreamlab.memory.diff import diff
from dreamlab.views.comparison import recipe_diff
from dreamlab.widgets.panel import Offer
from dreamlab.widgets.settling import SettlingPanel

if TYPE_CHECKING:
    from pandas import DataFrame


class AttemptsPanel(SettlingPanel):
    """`value` is the frame of dreams, newest first. The two newest are compared until you pick."""

    _heading = "{}'s previews and dreams"

    @property
    def value(self) -> "DataFrame":
        return self.bench._newest_first("dreams")

    @property
    def pair(self) -> tuple[Dream, Dream] | None:
        ids = self._sides()
        return (self.bench._dream(ids["A"]), self.bench._dream(ids["B"])) if len(ids) == 2 else None

    @property
    def diff(self) -> Diff | None:
        """From the memory that the first of the pair leaves to that which the second does."""
        pair = self.pair
        return pair and shown(Diff, diff(pair[0].after, pair[1].after, same_lineage=False))

    def _forget(self) -> None:
        self._picked: dict[str, int] = {}
        self._newest: list[int] = []

    def _sides(self) -> dict[str, int]:
        newest = self.value["id"].head(2).tolist()
        if newest != self._newest:
            # A new attempt takes B's place, and a chosen baseline stays.
            self._picked.pop("B", None)
            self._newest = newest
        return dict(zip("BA", newest, strict=False)) | self._picked

    def _html(self) -> str:
        page, pair = self._page("attempts", self.value, 6), self.pair
        return self._render(
            "attempts",
            page=page,
            records={each["id"]: self.bench._logged(each["id"]) for each in page.rows},
            sides=self._sides(),
            pair=pair,
            logged=[self.bench._logged(each.id) for each in pair or ()],
            recipes=pair and recipe_diff(pair[0].recipe, pair[1].recipe),
            between=self.diff,
            apart=pair and self.bench._cached(f"apart {self._sides()}", lambda: self._apart(pair)),
            alone=self._alone,
        )

    def _apart(self, pair: tuple[Dream, Dream]) -> list[str]:
        """What the two differ in, besides their recipes."""
        a, b = map(self._circumstances, pair)
        return [name for name in a if a[name] != b[name]]

    def _circumstances(self, dream: Dream) -> dict[str, object]:
        record, digests = self.bench._logged(dream.id), dream.digests
        window, lost = (
            record.basis.window,
            [each for digest in digests for each in digest.omissions],
        )
        # An end left at "now" moves between attempts, which matters only if more was said.
        was_picked = record.started_at - window.end > timedelta(seconds=5)
        return {
            "the memory they began from": record.version_before,
            "their window's start": window.start,
            "their window's end": window.end if was_picked else window.span.arrivals,
            "the conversations left out": {
                e.conversation_id for e in lost if e.reason == "excluded"
            },
        }

    def _static(self) -> str:
        return ""

    def _on_compare(self, value: str) -> None:
        side, _, dream_id = value.partition(":")
        self._picked[side] = int(dream_id)

    def _on_show(self, dream_id: str) -> str:
        self.bench.attempt = self._lab.dream(int(dream_id))
        self.bench._announce("attempt")
        return f"Dream {dream_id} is now shown in full, under the Preview button."

    def _on_recipe(self, dream_id: str) -> Offer:
        """As edits to the recipe in hand, so that they can be saved or undone."""
        used = self.bench._dream(int(dream_id)).recipe
        values = msgspec.to_builtins(used.change(model={"definition": None}))
        del values["name"], values["model"]["name"], values["model"]["api_base"]
        typed = self.bench._edits
        self.bench._replace_edits(values)
        self.bench.choose(model=used.model.name, api_base=used.model.api_base)
        said = f"The prompt, model and caps are now those of dream {dream_id}."
        return Offer(said, "Back to my prompt and caps", lambda: self.bench._replace_edits(typed))

    def _on_again(self, dream_id: str) -> str:
        self._picked["A"] = int(dream_id)
        self.bench.choose(again=int(dream_id))
        return (
            f"The window and memory are now those of dream {dream_id}. Preview runs it again with "
            "the recipe in hand; for its own, take its recipe below."
        )
